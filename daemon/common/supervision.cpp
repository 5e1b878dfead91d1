#include "daemon/common/supervision.hpp"

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "daemon/common/process.hpp"
#include "daemon/common/service.hpp"
#include "lib/async/worker.hpp"
#include "lib/base/secret_file.hpp"
#include "lib/fabric/load.hpp"
#include "lib/fabric/names.hpp"
#include "lib/host/limits.hpp"
#include "lib/net/channel.hpp"

namespace ibmedic {
namespace {

// The journal reads a line's priority from its start.
class Priority final : public spdlog::custom_flag_formatter {
 public:
  void format(const spdlog::details::log_msg& message, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    constexpr std::array kPrefixes = {SD_DEBUG, SD_DEBUG, SD_INFO, SD_WARNING, SD_ERR, SD_CRIT};
    line.append(std::string_view(kPrefixes.at(message.level)));
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<Priority>();
  }
};

Task<> feed_watchdog(std::function<bool()> is_working) {
  std::uint64_t microseconds = 0;
  while (sd_watchdog_enabled(0, &microseconds) > 0) {
    if (is_working()) {
      sd_notify(0, "WATCHDOG=1");
    }
    co_await sleep_for(std::chrono::microseconds(microseconds / 3));
  }
}

// Reads all that a new start would, and throws where that would fail.
Config try_configuration(const std::string& file, const std::string& role) {
  Config config = load_config(file);
  cluster_keys(config);
  if (role == "collector") {
    http_access(config);
    require_private(config.sweep.m_key_file);
  }
  const Config::Collector& own = config.collector;
  if (role == "collector" && !own.topology.empty()) {
    fabric::load_fabric({own.topology, own.routes, own.node_name_map});
  } else if (role == "collector" && !own.node_name_map.empty()) {
    fabric::read_node_name_map(own.node_name_map);
  } else if (role == "agent" && !config.agent.cpus.empty()) {
    host::confine_to(config.agent.cpus);  // only the thread that reads
  }
  return config;
}

// Throws where a new start could not listen.
void try_listening(const Executor& executor, const Config& old, const Config& next, bool agent) {
  const auto ports_of = [agent](const Config& config) {
    return agent ? std::array{config.agent.http_port, config.agent.cluster_port}
                 : std::array{config.collector.http_port, config.collector.cluster_port};
  };
  const auto [http, cluster] = ports_of(next);
  if (http == cluster) {
    throw Error("http_port and cluster_port are the same");
  }
  // One that this process holds will be free by then, and any port tries the address.
  const auto unless_held = [&](std::uint16_t port) -> std::uint16_t {
    return std::ranges::count(ports_of(old), port) > 0 ? 0 : port;
  };
  net::require_free(executor, next.http.address, unless_held(http));
  net::require_free(executor, "", unless_held(cluster));
  if (agent && next.agent.socket != old.agent.socket) {
    net::require_free(executor, next.agent.socket);
  }
}

}  // namespace

void prepare_daemon() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("ibmedic"));
  auto formatter = std::make_unique<spdlog::pattern_formatter>();
  formatter->add_flag<Priority>('*').set_pattern(secure_getenv("JOURNAL_STREAM") != nullptr &&
                                                         isatty(STDERR_FILENO) == 0
                                                     ? "%*%v"
                                                     : "%Y-%m-%d %H:%M:%S.%e %l: %v");
  spdlog::set_formatter(std::move(formatter));
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  host::raise_limits();
}

Task<bool> supervise(const Config& config, std::string role, Interrupts& interrupts,
                     std::function<bool()> is_working) {
  sd_notify(0, "READY=1");
  spawn(co_await asio::this_coro::executor, feed_watchdog(std::move(is_working)));
  const Worker reader(1);
  while (co_await interrupts.next() == SIGHUP) {
    try {
      const Config next = co_await reader.run(
          "reading the configuration",
          [file = config.file, role] { return try_configuration(file, role); }, 1min);
      try_listening(co_await asio::this_coro::executor, config, next, role == "agent");
      sd_notify(0, "RELOADING=1");
      spdlog::info("reloading");
      co_return true;
    } catch (const Error& error) {
      spdlog::error("not reloaded, and running as before: {}", error.what());
    }
  }
  sd_notify(0, "STOPPING=1");
  co_return false;
}

void start_anew(const Config& config, const char* role) {
  const std::string program = own_program();
  hide_descriptors();
  execl(program.c_str(), program.c_str(), role, config.file.empty() ? nullptr : "--config",
        config.file.c_str(), nullptr);
  throw Error(fmt::format("cannot run {}: {}", program, std::generic_category().message(errno)));
}

std::string own_program() {
  // The kernel's mark on a file that an upgrade has replaced.
  constexpr std::string_view kDeleted = " (deleted)";
  const std::string path = std::filesystem::read_symlink("/proc/self/exe");
  return path.ends_with(kDeleted) ? path.substr(0, path.size() - kDeleted.size()) : path;
}

}  // namespace ibmedic
