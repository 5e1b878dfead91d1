#include "lib/diagnosis/check_verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/detect/loss/symptoms.hpp"
#include "lib/diagnosis/outcome_findings.hpp"

namespace ibmedic {
namespace {

using Peers = std::vector<const PeerCheck*>;

// Silence is evidence only from a peer whose agent is there to answer, and that should be in reach.
bool counts(const PeerCheck& check) {
  const bool answered = check.tally.lost < check.tally.sent;
  return answered || (check.tally.sent > 0 && !check.peer.trial && check.testimony &&
                      check.testimony->same_port);
}

template <typename Test>
Peers peers_where(const PortCheck& check, Test test) {
  Peers peers;
  for (const PeerCheck& peer : check.peers) {
    if (counts(peer) && test(peer)) {
      peers.push_back(&peer);
    }
  }
  return peers;
}

Peers counted(const PortCheck& check) {
  return peers_where(check, [](const PeerCheck&) { return true; });
}

Tally sum_of(const Peers& peers) {
  Tally sum;
  for (const PeerCheck* peer : peers) {
    sum.add(peer->tally);
  }
  return sum;
}

std::vector<std::string> hosts_of(const Peers& peers) {
  std::set<std::string> hosts;
  for (const PeerCheck* peer : peers) {
    hosts.insert(peer->peer.host);
  }
  return {hosts.begin(), hosts.end()};
}

Finding loss_to_peer(const PortCheck& check, const PeerCheck& peer, bool others_fare_better) {
  const Tally& tally = peer.tally;
  return {.code = tally.lost == tally.sent ? "link_down" : "packet_loss",
          .severity = Severity::kWarning,
          .subject = {.kind = Subject::Kind::kPair,
                      .hosts = {std::min(check.end.host, peer.peer.host),
                                std::max(check.end.host, peer.peer.host)}},
          .summary = fmt::format("{} of {} from {} to {} were lost{}.", tally.lost,
                                 count_of(tally.sent, "probe"), describe(check.end), peer.peer.host,
                                 others_fare_better ? ", while other peers answer" : ""),
          .action = fmt::format("Run `ibmedic check` on {}, or `ibmedic report`.", peer.peer.host),
          .loss_rate = static_cast<double>(tally.lost) / tally.sent};
}

// A peer on the same switch that gets along with others clears the switch too.
bool has_witness(const Peers& lossy) {
  const bool any_near = std::ranges::any_of(lossy, [](const auto* one) { return one->peer.near; });
  return std::ranges::any_of(lossy, [&](const PeerCheck* one) {
    return (one->peer.near || !any_near) && one->testimony && one->testimony->clean_peers > 0;
  });
}

Finding loss_of_own_link(const PortCheck& check, const Peers& lossy) {
  const Tally sum = sum_of(lossy);
  const bool total = sum.lost == sum.sent;
  const bool large_only = !total && sum.lost == sum.lost_large && sum.lost >= 12;
  const double rate = static_cast<double>(sum.lost) / (large_only ? sum.sent_large : sum.sent);
  const bool own = has_witness(lossy);
  const bool grave = total || (own && !(check.busy && diagnosis::may_be_load(rate)) &&
                               diagnosis::is_critical_loss(rate, sum.lost));
  Finding finding{.code = total ? "link_down" : "packet_loss",
                  .severity = grave ? Severity::kCritical : Severity::kWarning,
                  .subject = {.kind = Subject::Kind::kLink, .ends = {check.end}},
                  .summary = fmt::format(
                      "{} loses {} of round trips{} to each of {}{}.", describe(check.end),
                      format_percent(rate), large_only ? " of " + format_bytes(check.mtu) : "",
                      name_hosts(hosts_of(lossy)),
                      own ? ", which reach other hosts" : ", which fare no better"),
                  .action = own ? "Reseat the cable at both ends; replace it if the loss goes on."
                                : "Run `ibmedic report`: the switch may be at fault.",
                  .loss_rate = rate};
  if (large_only) {
    finding.size_bytes = check.mtu;
  }
  if (!own) {
    finding.alternatives.emplace_back();
    finding.cut_off_hosts = total ? std::vector{check.end.host} : std::vector<std::string>{};
  }
  for (const PeerCheck* peer : lossy) {
    std::string line =
        fmt::format("To {}: {} of {} lost", peer->peer.host, peer->tally.lost, peer->tally.sent);
    for (const Outcome& outcome : peer->outcomes) {
      line += outcome.failed() ? "; " + outcome.detail : "";
    }
    finding.evidence.push_back(line + ".");
  }
  return finding;
}

void judge_loss(const PortCheck& check, std::vector<Finding>& findings) {
  constexpr std::uint32_t kFewest = 3;
  const Peers lossy = peers_where(check, [](const PeerCheck& one) { return one.tally.lost > 0; });
  const Tally sum = sum_of(lossy);
  if (sum.lost < kFewest) {
    return;
  }
  // Every probe crosses this port's cable, so one peer that fares far better clears it.
  const double rate = static_cast<double>(sum.lost) / sum.sent;
  const bool cleared = !peers_where(check, [&](const PeerCheck& one) {
                          const double expected = rate * one.tally.sent;
                          return (one.tally.lost == 0 && (one.peer.near || expected >= 3)) ||
                                 4 * (one.tally.lost + 1) < expected;
                        }).empty();
  if (!cleared && hosts_of(lossy).size() >= 2) {
    findings.push_back(loss_of_own_link(check, lossy));
    return;
  }
  for (const PeerCheck* peer : lossy) {
    if (peer->tally.lost >= kFewest) {
      findings.push_back(loss_to_peer(check, *peer, cleared));
    }
  }
}

// Pings with wrong content stand beside the probes over connections, as one more that failed.
std::vector<Outcome> outcomes_of(const PeerCheck& peer) {
  const Tally& tally = peer.tally;
  std::vector<Outcome> outcomes;
  if (tally.lost < tally.sent) {
    outcomes.push_back({.result = tally.corrupt > 0 ? Result::kCorrupt : Result::kOk,
                        .detail = fmt::format("{} of {} arrived with wrong content", tally.corrupt,
                                              count_of(tally.sent, "ping"))});
  }
  std::ranges::copy_if(peer.outcomes, std::back_inserter(outcomes), [&](const Outcome& outcome) {
    return tally.lost == 0 && outcome.result != Result::kSkipped;
  });
  return outcomes;
}

void judge_outcomes(const PortCheck& check, std::vector<Finding>& findings) {
  struct Case {
    Finding finding;
    Probe probe;
    Peers peers;
  };
  std::map<std::pair<std::string, std::uint64_t>, Case> cases;
  std::set<Probe> passed;
  for (const PeerCheck* peer : counted(check)) {
    for (const Outcome& outcome : outcomes_of(*peer)) {
      if (!outcome.failed()) {
        passed.insert(outcome.probe);
        continue;
      }
      const Finding finding = finding_of(outcome);
      Case& open = cases
                       .try_emplace({finding.code, finding.size_bytes.value_or(0)},
                                    Case{finding, outcome.probe})
                       .first->second;
      open.peers.push_back(peer);
      open.finding.evidence.push_back(fmt::format("To {}: {}.", peer->peer.host, outcome.detail));
    }
  }
  for (auto& [key, open] : cases) {
    std::vector<std::string> hosts = hosts_of(open.peers);
    if (hosts.size() >= 2 && !passed.contains(open.probe)) {
      convict_port(open.finding, check.end, hosts);
    } else {
      hosts.push_back(check.end.host);
      leave_between(open.finding, hosts);
      open.finding.severity = std::min(open.finding.severity, Severity::kWarning);
    }
    findings.push_back(std::move(open.finding));
  }
}

// A skipped transfer is no pass. Where pings are lost, they say more than one would.
void require_transfer(const PortCheck& check, std::vector<Finding>& findings) {
  Outcome last{.probe = Probe::kTransfer, .detail = "the time ran out"};
  const Peers clean = peers_where(check, [](const PeerCheck& one) { return one.tally.lost == 0; });
  for (const PeerCheck* peer : counted(check)) {
    for (const Outcome& outcome : peer->outcomes) {
      if (outcome.probe == Probe::kTransfer && last.result == Result::kSkipped) {
        last = outcome;
      }
    }
  }
  if (!clean.empty() && last.result == Result::kSkipped && findings.empty()) {
    findings.push_back(not_run(check.end, last));
  }
}

bool passed(const PortCheck& check, Probe probe, std::uint64_t size) {
  return std::ranges::any_of(check.peers, [&](const PeerCheck& peer) {
    return std::ranges::any_of(peer.outcomes, [&](const Outcome& outcome) {
      return outcome.probe == probe && outcome.result == Result::kOk && outcome.size >= size;
    });
  });
}

bool refutes(const PortCheck& check, const Finding& finding) {
  const std::string& code = finding.code;
  const Tally sum = sum_of(counted(check));
  if (code == "transfer_stalls") {
    return passed(check, Probe::kTransfer, finding.size_bytes.value_or(0));
  }
  if (code == "retry_exceeded") {
    return passed(check, Probe::kConnect, 0);
  }
  // One answer shows that the host's own cable is not dead. A way out must carry them all.
  if (code.ends_with("_down")) {
    return finding.subject.own_host().empty() ? sum.sent > 0 && sum.lost == 0 : sum.lost < sum.sent;
  }
  const std::uint32_t sent = finding.size_bytes ? sum.sent_large : sum.sent;
  return code == "packet_loss" && sum.lost == 0 &&
         std::pow(1 - finding.loss_rate.value_or(0), sent) < 0.001;
}

}  // namespace

std::vector<Finding> judge_check(const PortCheck& check) {
  std::vector<Finding> findings;
  judge_loss(check, findings);
  judge_outcomes(check, findings);
  require_transfer(check, findings);
  return findings;
}

bool refutes(const std::vector<PortCheck>& checks, const Finding& finding) {
  const Subject& subject = finding.subject;
  const LinkEnd named = subject.ends.empty()
                            ? LinkEnd{.port = subject.port, .device = subject.device}
                            : subject.ends.front();
  const bool whole_host = subject.own_host().empty() || named.device.empty();
  bool tested = false;
  for (const PortCheck& check : checks) {
    // A port with nobody to probe, such as one for management, says nothing either way.
    const bool has_peers = std::ranges::any_of(
        check.peers, [](const PeerCheck& one) { return !one.peer.trial || counts(one); });
    if (has_peers &&
        (whole_host || (check.end.device == named.device && check.end.port == named.port))) {
      if (!refutes(check, finding)) {
        return false;
      }
      tested = true;
    }
  }
  return tested;
}

}  // namespace ibmedic
