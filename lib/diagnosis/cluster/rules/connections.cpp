// One failed connection convicts nobody. A port is convicted when it fails in one role with two
// other hosts, and has succeeded in that role with none since.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/cluster/judges.hpp"
#include "lib/diagnosis/outcome_findings.hpp"

namespace ibmedic::cluster {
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
Probe kind_of(Probe probe) {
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

bool lost_pings(const Member& source, Epoch target, const Outcome& during) {
  return std::ranges::any_of(
      source.host->batches_of(source.peer.epoch), [&](const TallyBatch& batch) {
        return batch.last + 1s >= during.started && batch.first <= during.ended &&
               std::ranges::any_of(batch.tallies,
                                   [&](const Tally& t) { return t.peer == target && t.lost > 0; });
      });
}

class Court {
 public:
  Court(const Scene& scene, Verdicts& verdicts) : scene_(scene), verdicts_(verdicts) {
    for (const auto sightings : {scene.held, std::span<const Sighting>(verdicts.sightings)}) {
      for (const Sighting& sighting : sightings) {
        if (sighting.finding.loss_rate) {
          lossy_.insert(sighting.pairs.begin(), sighting.pairs.end());
        }
      }
    }
    for (const auto& [key, attempts] : scene.evidence.failures()) {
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
              scene_.membership.member(failed.other(side.second)).peer.epoch);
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

  void admit(const Attempts& attempts) {
    const Outcome& outcome = attempts.last;
    const MemberRef* from = scene_.membership.find(outcome.from);
    const MemberRef* to = scene_.membership.find(outcome.to);
    if (from == nullptr || to == nullptr || from->group != to->group) {
      return;
    }
    const Member& source = scene_.membership.member(*from);
    const Member& target = scene_.membership.member(*to);
    const std::string code = finding_of(outcome).code;
    const bool corrupt = outcome.result == Result::kCorrupt;
    // Lost pings take a while to be known, and would explain it.
    const bool ripe = scene_.now - attempts.failing_since >= kLossDeadline;
    const bool lossy = lossy_.contains(pair_of(outcome.from, outcome.to)) ||
                       lost_pings(source, outcome.to, outcome) ||
                       lost_pings(target, outcome.from, outcome);
    const bool attended = source.host->attentive_since <= outcome.started &&
                          target.host->attended(outcome.started, outcome.ended - 3s);
    const bool judged = code != "drill_failed" && code != "receiver_not_ready" &&
                        (code != "retry_exceeded" || attempts.failures >= 2);
    if (judged && (corrupt || (ripe && !lossy && attended && target.host->reporting(scene_.now)))) {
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
    for (const auto& [run, success] : scene_.evidence.successes()) {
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
      return kind_of(probe) == kind_of(outcome.probe) && success.ended >= outcome.started &&
             success.size >= outcome.size;
    });
  }

  std::vector<std::string> partners(const Failures& failures, Role role) const {
    std::set<std::string> hosts;
    for (const Failed& failed : failures) {
      hosts.insert(scene_.membership.end(failed.other(role)).host);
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
          fmt::format("{} to {}: {}.", scene_.membership.end(failed.from).host,
                      scene_.membership.end(failed.to).host, failed.outcome().detail));
    }
    return finding;
  }

  void convict(Epoch port, Role role, const Failures& own) {
    Finding finding = with_evidence(own);
    convict_port(finding, scene_.membership.end(*scene_.membership.find(port)),
                 partners(own, role));
    verdicts_.sightings.push_back({.finding = std::move(finding), .last_seen = scene_.now});
    if (role == Role::kTarget) {
      verdicts_.orders.retest.insert(port);
    }
  }

  // A repair ends a port's conviction at its first success, before its other pairs are retested.
  bool was_explained(const Failed& failed) const {
    const std::string code = finding_of(failed.outcome()).code;
    return std::ranges::any_of(scene_.held, [&](const Sighting& held) {
      const auto names = [&](MemberRef ref) {
        return held.finding.subject == host_subject(scene_.membership.end(ref));
      };
      return held.finding.code == code && failed.outcome().started <= held.last_seen &&
             (names(failed.from) || names(failed.to));
    });
  }

  void leave_open(const Failures& failures) {
    // The tests that could settle it take about this long.
    constexpr Duration kInquiry = 25s;
    constexpr std::size_t kMostPairs = 4;
    std::map<std::set<std::string>, Failures> pairs;
    Failures lasting;
    for (const Failed& failed : failures) {
      verdicts_.orders.retest.insert(failed.outcome().to);
      const Attempts& attempts = *failed.attempts;
      if (attempts.last.ended - attempts.failing_since >= kInquiry && !was_explained(failed)) {
        pairs[{scene_.membership.end(failed.from).host, scene_.membership.end(failed.to).host}]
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
      verdicts_.sightings.push_back({.finding = std::move(finding), .last_seen = scene_.now});
    }
  }

  const Scene& scene_;
  Verdicts& verdicts_;
  std::set<EpochPair> lossy_;
  std::map<Side, std::vector<std::pair<Probe, Success>>> successes_;
  std::map<std::string, Failures> failures_;  // by the finding's code
};

}  // namespace

void judge_connections(const Scene& scene, Verdicts& verdicts) { Court(scene, verdicts).judge(); }

}  // namespace ibmedic::cluster
