#include "lib/diagnosis/audit/slow_ports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::diagnosis {
namespace {

constexpr double kSlowestLink = 25;  // below it a CPU may be the limit, as on Soft-RoCE
constexpr std::size_t kFewestPorts = 4;
constexpr std::size_t kFewestPeers = 2;
constexpr double kShareOfFellows = 0.7;
constexpr double kShareOfPast = 0.8;
constexpr const char* kLookBack = "Look in `ibmedic history --since 7d` for what has changed.";

// A link that has come back slower is a finding of its own.
bool has_past(const PortRecord& port) {
  return port.usual_gbps > 0 && port.usual_gbps <= port.gbps;
}

bool has_fallen(const PortRecord& port) {
  return has_past(port) && port.best_gbps() < kShareOfPast * port.usual_gbps;
}

class Comparer {
 public:
  Comparer(const Evidence& evidence, const Membership& membership)
      : evidence_(evidence), membership_(membership) {}

  // One that is slower than `least` with peers that are not.
  void judge(const PortRecord& port, double least, const std::string& beside, const char* action) {
    const MemberRef ref = *membership_.find_port(port.id);
    std::set<PortId> witnesses;
    bool near = false;
    for (const Transfer& transfer : port.transfers) {
      const MemberRef* peer = membership_.find_port(transfer.peer);
      if (peer != nullptr && evidence_.port(transfer.peer).best_gbps() >= least) {
        witnesses.insert(transfer.peer);
        near = near || membership_.are_near(ref, *peer);
      }
    }
    if (witnesses.size() >= kFewestPeers) {
      findings.push_back(
          {.code = "low_bandwidth",
           .severity = Severity::kWarning,
           .subject = host_subject(membership_.end(ref)),
           .alternatives = near ? std::vector<Subject>() : std::vector{Subject{}},
           .summary = fmt::format("{} reaches {:.0f} Gb/s at best with {} peers, and {}.",
                                  describe(membership_.end(ref)), port.best_gbps(),
                                  witnesses.size(), beside),
           .action = action});
    }
  }

  // Jobs slow what crosses a trunk, so only ports that have had a near peer count.
  bool judge_fleet(const std::vector<const PortRecord*>& ports) {
    std::size_t judged = 0;
    std::vector<double> shares;
    std::set<std::string> hosts;
    for (const PortRecord* port : ports) {
      if (has_past(*port) && port->transfers.size() > kFewestPeers && has_had_near_peer(*port)) {
        ++judged;
        if (has_fallen(*port)) {
          shares.push_back(port->best_gbps() / port->usual_gbps);
          hosts.insert(port->host->status->name);
        }
      }
    }
    if (shares.size() < kFewestPorts || 2 * shares.size() < judged) {
      return false;
    }
    std::ranges::sort(shares);
    findings.push_back(
        {.code = "low_bandwidth",
         .severity = Severity::kWarning,
         .summary =
             fmt::format("{} of {} measured ports are slower than they were, by {} as a rule.",
                         shares.size(), judged, format_percent(1 - shares[shares.size() / 2])),
         .action = kLookBack,
         .evidence = {fmt::format("On {}.", name_hosts({hosts.begin(), hosts.end()}))}});
    return true;
  }

  std::vector<Finding> findings;

 private:
  bool has_had_near_peer(const PortRecord& port) const {
    return std::ranges::any_of(port.transfers, [&](const Transfer& transfer) {
      const MemberRef* peer = membership_.find_port(transfer.peer);
      return peer != nullptr && membership_.are_near(*membership_.find_port(port.id), *peer);
    });
  }

  const Evidence& evidence_;
  const Membership& membership_;
};

}  // namespace

std::vector<Finding> find_slow_ports(const Evidence& evidence, const Membership& membership) {
  std::vector<const PortRecord*> all;
  std::map<std::pair<std::string, double>, std::vector<const PortRecord*>> classes;
  for (const Group& group : membership.groups()) {
    for (const Member& member : group.members) {
      if (member.port->gbps >= kSlowestLink && !member.port->transfers.empty()) {
        const PortInfo& info = info_of(member);
        classes[{trait::of(info, trait::kBoard), info.gbps}].push_back(member.port);
        all.push_back(member.port);
      }
    }
  }
  Comparer comparer(evidence, membership);
  const bool is_fleet = comparer.judge_fleet(all);
  for (auto& [kind, ports] : classes) {
    std::ranges::sort(ports, {}, &PortRecord::best_gbps);
    const double usual = ports.size() < kFewestPorts ? 0 : ports[ports.size() / 2]->best_gbps();
    for (const PortRecord* port : ports) {
      if (port->best_gbps() < kShareOfFellows * usual) {
        comparer.judge(*port, kShareOfFellows * usual,
                       fmt::format("like ports reach {:.0f} Gb/s", usual),
                       "Compare its PCIe link, IOMMU and BIOS settings with another host's.");
      } else if (!is_fleet && has_fallen(*port)) {
        comparer.judge(*port, kShareOfPast * port->usual_gbps,
                       fmt::format("it used to reach {:.0f} Gb/s", port->usual_gbps), kLookBack);
      }
    }
  }
  return std::move(comparer.findings);
}

}  // namespace ibmedic::diagnosis
