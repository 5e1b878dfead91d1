#include "daemon/cli/local_check.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <algorithm>

#include "daemon/cli/child.hpp"
#include "daemon/cli/sysfs_check.hpp"
#include "daemon/common/expectations.hpp"
#include "daemon/common/service.hpp"
#include "daemon/protocol/messages.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/port_roles.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/host/limits.hpp"
#include "lib/host/sysfs.hpp"
#include "lib/report/json.hpp"
#include "probes/discovery.hpp"
#include "probes/qp_creation.hpp"
#include "probes/ranks.hpp"

namespace ibmedic::cli {
namespace {

// The step that follows the child's last report.
constexpr std::string_view kDone = "done";

// The child's side. It tells what it has found after each stage, so that a later stage that hangs
// loses nothing.
class Examination {
 public:
  Examination(const Config& config, int socket)
      : config_(config), socket_(socket), host_{.name = config.agent.name, .needs_fabric = true} {}

  void run(int ranks) {
    step("listing the adapters");
    std::vector<std::string> devices;
    for (const auto& [name, visible] : probes::find_adapters(config_.agent.exclude)) {
      if (!host::Sysfs().manages_switches(name)) {
        devices.push_back(name);
        test_adapter(name);
      }
    }
    audit::mark_auxiliary(host_.ports, config_.agent.fabric_ports);
    tell_report();
    step("reading sysfs");
    run_audit(devices);
    tell_report();
    if (ranks > 0 && !host_.ports.empty()) {
      step(fmt::format("starting {}", count_of(ranks, "rank")));
      add(probes::probe_ranks(host_.name, passed_, ranks));
    }
    if (!host_.ports.empty()) {
      add_new(audit::audit_limits(host_.name, host::memlock_limit(), host::free_shared_memory()));
    }
    tell_report();
    step(std::string(kDone));
  }

  void step(std::string what) const { tell(protocol::Progress{std::move(what)}); }

 private:
  void tell(const protocol::Message& message) const {
    const std::string bytes = protocol::encode(message);
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  void tell_report() const {
    const auto in_service = std::ranges::count_if(host_.ports, &PortStatus::in_use);
    tell(protocol::ReportReply{
        render_json({.has_evidence = tested_ > 0,
                     .scope = count_of(tested_, "port"),
                     .findings = judge_host(host_),
                     .coverage = Coverage{.ports = static_cast<std::uint32_t>(in_service)},
                     .probes = lines_})});
  }

  // The first word on a subject stands: a call that failed says more than a limit that looks low.
  void add_new(std::vector<Finding> findings) {
    for (Finding& finding : findings) {
      if (!has_alike(host_.findings, finding)) {
        host_.findings.push_back(std::move(finding));
      }
    }
  }

  void add(probes::LocalResult result) {
    lines_.push_back(std::move(result.line));
    add_new(std::move(result.findings));
  }

  void test_adapter(const std::string& name) {
    const auto on_step = [&](const char* call) { step(fmt::format("{} on {}", call, name)); };
    const rdma::PathOptions path = path_options(config_);
    std::vector<PortInfo> ports;
    try {
      on_step("ibv_open_device");
      ports = probes::query_ports(rdma::Device(name), path, config_.agent.exclude);
      for (const PortInfo& port : ports) {
        if (port.in_service()) {
          ++tested_;
          add(probes::probe_qp_creation(host_.name, port, path, on_step));
          if (lines_.back().result == "ok") {
            passed_.push_back(port);
          }
        }
      }
    } catch (const rdma::VerbsError& error) {
      ports = probes::read_ports(name, config_.agent.exclude);
      if (std::ranges::any_of(ports, &PortInfo::active)) {
        ++tested_;
        add(probes::local_failure({.host = host_.name, .device = name}, error,
                                  host::memlock_limit()));
      }
    }
    for (const PortInfo& port : ports) {
      host_.ports.push_back({.info = port, .in_use = port.in_service()});
    }
  }

  void run_audit(const std::vector<std::string>& devices) {
    const host::Sysfs sysfs;
    audit::HostFacts facts = configured_facts(config_);
    facts.surroundings =
        probes::read_surroundings(sysfs, probes::kDeviceNodeFolder, config_.agent.exclude);
    for (const std::string& device : devices) {
      facts.adapters[device] = probes::read_facts(device);
    }
    for (PortStatus& port : host_.ports) {
      add_facts(sysfs, facts.adapters[port.info.device], port);
    }
    add_new(audit::audit_host(host_, facts));
    add_new(audit::audit_idle_cards(host_, facts));
  }

  const Config& config_;
  int socket_;
  HostStatus host_;
  std::vector<ProbeLine> lines_;
  std::vector<PortInfo> passed_;
  std::size_t tested_ = 0;
};

}  // namespace

LocalCheck::LocalCheck(const Config& config, int ranks) : host_(config.agent.name) {
  if (ranks < 0 || ranks > probes::kMostRanks) {
    throw Error(fmt::format("--ranks counts the ranks on this host, and can be at most {}",
                            probes::kMostRanks));
  }
  const Child child = start_child([&](int socket) { Examination(config, socket).run(ranks); });
  child_ = child.pid;
  socket_ = child.socket;
}

LocalCheck::~LocalCheck() { abandon({child_, socket_}); }

Task<Report> LocalCheck::collect(Instant deadline) {
  Readable readable(co_await asio::this_coro::executor, socket_);
  std::string buffer(256 << 10, '\0');
  Report report;
  std::string step = "starting";
  while (co_await readable.wait_until(deadline)) {
    const ssize_t size = recv(socket_, buffer.data(), buffer.size(), 0);
    if (size < 0 && errno == EAGAIN) {
      continue;
    }
    if (size <= 0) {
      report.findings.push_back(unfinished("ended early", step));
      co_return report;
    }
    const protocol::Message message = protocol::decode(std::string_view(buffer).substr(0, size));
    if (const auto* reply = std::get_if<protocol::ReportReply>(&message)) {
      report = parse_report(reply->json);
      continue;
    }
    step = std::get<protocol::Progress>(message).step;
    if (step == kDone) {
      co_return report;
    }
  }
  report.findings.push_back(unfinished("ran out of time", step));
  co_return report;
}

// A loaded host or adapter must not drain a node. Only the agent sees a hang last.
Finding LocalCheck::unfinished(std::string_view how, const std::string& step) const {
  return {.code = "check_incomplete",
          .severity = Severity::kWarning,
          .subject = {.kind = Subject::Kind::kHost, .host = host_},
          .summary = fmt::format("The local probes {} at: {}.", how, step),
          .action = "Run `ibmedic check` again, with a longer --timeout."};
}

}  // namespace ibmedic::cli
