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

#include "daemon/common/service.hpp"
#include "lib/async/worker.hpp"
#include "lib/fabric/load.hpp"
#include "lib/fabric/names.hpp"
#include "lib/host/limits.hpp"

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
void try_configuration(const std::string& file, const std::string& role) {
  const Config config = load_config(file);
  net::Secrets::load_keys(config.key_file);
  http_access(config);
  const Config::Collector& own = config.collector;
  if (role == "collector" && !own.topology.empty()) {
    fabric::load_fabric({own.topology, own.routes, own.node_name_map});
  } else if (role == "collector" && !own.node_name_map.empty()) {
    fabric::read_node_name_map(own.node_name_map);
  } else if (role == "agent" && !config.agent.cpus.empty()) {
    host::confine_to(config.agent.cpus);  // only the thread that reads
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
      co_await reader.run(
          "reading the configuration",
          [file = config.file, role] { try_configuration(file, role); }, 1min);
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
  closefrom(STDERR_FILENO + 1);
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
