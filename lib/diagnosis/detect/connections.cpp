// One failed connection convicts nobody. A port is convicted when it fails in one role with two
// other hosts, and has succeeded in that role with none since.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/detection.hpp"
#include "lib/diagnosis/outcome_findings.hpp"
#include "lib/diagnosis/paths/traffic.hpp"

namespace ibmedic::diagnosis {
namespace {

enum class Role : std::uint8_t { kSource, kTarget };
constexpr std::size_t kMostQuoted = 3;

struct Failed {
  const Attempts* attempts;
  MemberRef from;
  MemberRef to;

  const Outcome& outcome() const { return attempts->last; }
  Epoch port(Role role) const { return role == Role::kSource ? outcome().from : outcome().to; }
  MemberRef other(Role role) const { return role == Role::kSource ? to : from; }
};
using Failures = std::vector<Failed>;

// The probes that test the same thing, so that one's success answers another's failure.
Probe purpose_of(Probe probe) {
  switch (probe) {
    case Probe::kRetry:
    case Probe::kRnr:
      return Probe::kConnect;
    case Probe::kSoak:
      return Probe::kTransfer;
    default:
      return probe;
  }
}

class FailedConnections {
 public:
  FailedConnections(const Inputs& inputs, Detection& detection)
      : inputs_(inputs), detection_(detection) {
    for (const auto& [key, attempts] : inputs.evidence.failures()) {
      admit(attempts);
    }
    gather_successes();
  }

  void judge() {
    for (const auto& [code, failures] : failures_) {
      const auto accused = accuse(failures);
      std::set<Epoch> accused_ports;
      for (const auto& [side, own] : accused) {
        accused_ports.insert(side.first);
      }
      std::set<Epoch> convicted;
      for (const auto& [side, own] : accused) {
        // Where its partners all fail as well, the fault is nobody's own.
        const bool stands_out = std::ranges::any_of(own, [&](const Failed& failed) {
          return !accused_ports.contains(
              inputs_.membership.member(failed.other(side.second)).peer.epoch);
        });
        if (stands_out && convicted.insert(side.first).second) {
          convict(side.first, side.second, own);
        }
      }
      Failures rest;
      std::ranges::copy_if(failures, std::back_inserter(rest), [&](const Failed& failed) {
        return !convicted.contains(failed.outcome().from) &&
               !convicted.contains(failed.outcome().to);
      });
      leave_open(rest);
    }
  }

 private:
  using Side = std::pair<Epoch, Role>;

  // On a routed fabric a connection has a source port of its own, and so may take any shortest
  // path.
  bool may_cross(MemberRef from, MemberRef to, const Symptom& known) const {
    const Membership& membership = inputs_.membership;
    if (known.crossing.pairs && has_ports(*known.crossing.pairs, membership.ports_of(from, to))) {
      return true;
    }
    const paths::PathModel& model = membership.model();
    const auto part = inputs_.probed[from.group].is_traced() && !known.unchecked
                          ? paths::find_part(model, {}, known.subject)
                          : std::nullopt;
    const paths::Endpoints endpoints = membership.groups()[from.group].endpoints;
    return part && paths::lies_between(model, *part, model.leaf_of(endpoints[from.id].place),
                                       model.leaf_of(endpoints[to.id].place));
  }

  bool is_lossy(MemberRef from, MemberRef to, const Outcome& outcome) const {
    const Membership& membership = inputs_.membership;
    const Pings pings(membership, membership.groups()[from.group]);
    std::vector<PingFailure> failures;
    for (Flow flow = 0; flow < kMostFlows; ++flow) {
      pings.add_failures({from.id, to.id, flow}, outcome.started - 1s, failures);
      pings.add_failures({to.id, from.id, flow}, outcome.started - 1s, failures);
    }
    return std::ranges::any_of(failures,
                               [&](const PingFailure& one) {
                                 return one.lost > 0 && one.first <= outcome.ended;
                               }) ||
           std::ranges::any_of(detection_.before(), [&](const Symptom& known) {
             return known.source == Source::kPings && known.kind != Kind::kOther &&
                    may_cross(from, to, known);
           });
  }

  void admit(const Attempts& attempts) {
    const Outcome& outcome = attempts.last;
    const MemberRef* from = inputs_.membership.find(outcome.from);
    const MemberRef* to = inputs_.membership.find(outcome.to);
    if (from == nullptr || to == nullptr || from->group != to->group) {
      return;
    }
    const Member& source = inputs_.membership.member(*from);
    const Member& target = inputs_.membership.member(*to);
    const std::string code = finding_of(outcome).code;
    const bool corrupt = outcome.result == Result::kCorrupt;
    // Lost pings take a while to be known, and would explain it.
    const bool ripe = inputs_.now - attempts.failing_since >= kLossDeadline;
    const bool lossy = is_lossy(*from, *to, outcome);
    const bool attended = source.host->attentive_since <= outcome.started &&
                          target.host->attended(outcome.started, outcome.ended - 3s);
    const bool judged = code != "drill_failed" && code != "receiver_not_ready" &&
                        (code != "retry_exceeded" || attempts.failures >= 2);
    if (judged &&
        (corrupt || (ripe && !lossy && attended && target.host->reporting(inputs_.now)))) {
      failures_[code].push_back({&attempts, *from, *to});
    }
  }

  // Only those of the ports that have failed.
  void gather_successes() {
    for (const auto& [code, failures] : failures_) {
      for (const Failed& failed : failures) {
        for (const Role role : {Role::kSource, Role::kTarget}) {
          successes_.try_emplace({failed.port(role), role});
        }
      }
    }
    if (successes_.empty()) {
      return;
    }
    for (const auto& [run, success] : inputs_.evidence.successes()) {
      const auto& [from, to, probe] = run;
      for (const Side& side : {Side(from, Role::kSource), Side(to, Role::kTarget)}) {
        if (const auto wanted = successes_.find(side); wanted != successes_.end()) {
          wanted->second.emplace_back(probe, success);
        }
      }
    }
  }

  bool is_answered(const Failed& failed, Role role) const {
    const Outcome& outcome = failed.outcome();
    return std::ranges::any_of(successes_.at({failed.port(role), role}), [&](const auto& one) {
      const auto& [probe, success] = one;
      return purpose_of(probe) == purpose_of(outcome.probe) && success.ended >= outcome.started &&
             success.size >= outcome.size;
    });
  }

  std::vector<std::string> partners(const Failures& failures, Role role) const {
    std::set<std::string> hosts;
    for (const Failed& failed : failures) {
      hosts.insert(inputs_.membership.end(failed.other(role)).host);
    }
    return {hosts.begin(), hosts.end()};
  }

  std::map<Side, Failures> accuse(const Failures& failures) const {
    std::map<Side, Failures> accused;
    for (const Failed& failed : failures) {
      for (const Role role : {Role::kSource, Role::kTarget}) {
        if (!is_answered(failed, role)) {
          accused[{failed.port(role), role}].push_back(failed);
        }
      }
    }
    std::erase_if(accused, [&](const auto& entry) {
      return partners(entry.second, entry.first.second).size() < 2;
    });
    return accused;
  }

  Finding with_evidence(const Failures& failures) const {
    const auto smallest = std::ranges::min_element(
        failures, {}, [](const Failed& failed) { return failed.outcome().size; });
    Finding finding = finding_of(smallest->outcome());
    for (const Failed& failed : std::span(failures).first(std::min(failures.size(), kMostQuoted))) {
      finding.evidence.push_back(
          fmt::format("{} to {}: {}.", inputs_.membership.end(failed.from).host,
                      inputs_.membership.end(failed.to).host, failed.outcome().detail));
    }
    return finding;
  }

  void convict(Epoch port, Role role, const Failures& own) {
    Finding finding = with_evidence(own);
    convict_port(finding, inputs_.membership.end(*inputs_.membership.find(port)),
                 partners(own, role));
    detection_.add(reported(std::move(finding), Source::kConnections));
    if (role == Role::kTarget) {
      detection_.orders.retest.insert(port);
    }
  }

  // A repair ends a port's conviction at its first success, before its other pairs are retested.
  bool was_explained(const Failed& failed) const {
    const std::string code = finding_of(failed.outcome()).code;
    return std::ranges::any_of(detection_.before(), [&](const Symptom& known) {
      const auto names = [&](MemberRef ref) {
        return known.subject == host_subject(inputs_.membership.end(ref));
      };
      return known.source == Source::kConnections && code_of(known) == code &&
             (names(failed.from) || names(failed.to));
    });
  }

  void leave_open(const Failures& failures) {
    // The tests that could settle it take about this long.
    constexpr Duration kRetests = 25s;
    constexpr std::size_t kMostPairs = 4;
    std::map<std::set<std::string>, Failures> pairs;
    Failures lasting;
    for (const Failed& failed : failures) {
      detection_.orders.retest.insert(failed.outcome().to);
      const Attempts& attempts = *failed.attempts;
      if (was_explained(failed)) {
        const PortPair ports = inputs_.membership.ports_of(failed.from, failed.to);
        detection_.explained.push_back(
            {std::make_shared<const std::vector<PortPair>>(1, ports), attempts.last.started});
      } else if (attempts.last.ended - attempts.failing_since >= kRetests) {
        pairs[{inputs_.membership.end(failed.from).host, inputs_.membership.end(failed.to).host}]
            .push_back(failed);
        lasting.push_back(failed);
      }
    }
    if (pairs.size() > kMostPairs) {
      std::set<std::string> all;
      for (const auto& [hosts, own] : pairs) {
        all.insert(hosts.begin(), hosts.end());
      }
      pairs = {{all, lasting}};
    }
    for (const auto& [hosts, own] : pairs) {
      Finding finding = with_evidence(own);
      leave_between(finding, {hosts.begin(), hosts.end()});
      detection_.add(reported(std::move(finding), Source::kConnections));
    }
  }

  const Inputs& inputs_;
  Detection& detection_;
  std::map<Side, std::vector<std::pair<Probe, Success>>> successes_;
  std::map<std::string, Failures> failures_;  // by the finding's code
};

// Only a probe of the same purpose that has passed there since shows that it is over.
bool has_passed(const Inputs& inputs, const Symptom& old) {
  const std::string_view code = code_of(old);
  const bool of_transfers = code == "transfer_stalls" || code == "low_bandwidth";
  const auto is_its = [&](Epoch epoch) {
    const MemberRef* ref = inputs.membership.find(epoch);
    return ref != nullptr &&
           (old.subject.kind == Subject::Kind::kFabric ||
            old.subject == host_subject(inputs.membership.end(*ref)) ||
            std::ranges::count(old.subject.hosts, inputs.membership.end(*ref).host) > 0);
  };
  return std::ranges::any_of(inputs.evidence.successes(), [&](const auto& entry) {
    const auto& [from, to, probe] = entry.first;
    return entry.second.ended >= old.last_seen - 15s &&
           (purpose_of(probe) == Probe::kTransfer || !of_transfers) && (is_its(from) || is_its(to));
  });
}

}  // namespace

void detect_connections(const Inputs& inputs, Detection& detection) {
  if (!inputs.evidence.failures().empty()) {
    FailedConnections(inputs, detection).judge();
  }
  detection.keep_unless(Source::kConnections, [&](const Symptom& old) {
    if ((!old.unchecked || inputs.is_due(2s)) && has_passed(inputs, old)) {
      return true;
    }
    if (const PortRecord* port = inputs.evidence.find_port(old.subject)) {
      detection.orders.retest.insert(port->epoch);
    }
    return false;
  });
}

}  // namespace ibmedic::diagnosis
