#include "lib/diagnosis/load/rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/outcome_findings.hpp"

namespace ibmedic::load {
namespace {

using paths::Part;

// Below this rate a CPU may be the limit, as on Soft-RoCE, and like ports differ widely.
constexpr double kSlowestJudgedLink = 25;
constexpr double kLeastShare = 0.8;
constexpr double kLeastShareOfSlowLink = 0.3;
constexpr double kLeastLoss = 5e-4;
constexpr double kFewestLost = 8;

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.empty()
             ? 0
             : values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
}

// Flows that should be as fast as each other.
struct Like {
  double link_gbps = 0;  // of the slowest link on the way
  std::pair<std::string, std::string> kinds;
  auto operator<=>(const Like&) const = default;
};

struct Judged {
  const Flow* flow = nullptr;
  Like like;
  std::vector<Way> ways;
  bool slow = false;
  bool lossy = false;

  [[nodiscard]] bool is_bad() const { return slow || lossy || flow->outcome.failed(); }
};

class Judge {
 public:
  Judge(const Site& site, std::span<const Flow> flows) : site_(site) {
    for (const Flow& flow : flows) {
      if (flow.outcome.result != Result::kSkipped) {
        flows_.push_back({&flow, like_of(flow.pair), ways_of(site, flow.pair)});
      }
    }
  }

  Rates run() {
    compare_rates();
    compare_losses();
    std::set<std::size_t> open;
    for (std::size_t index = 0; index < flows_.size(); ++index) {
      if (flows_[index].is_bad()) {
        open.insert(index);
      } else {
        result_.sound.insert(flows_[index].ways.begin(), flows_[index].ways.end());
      }
    }
    while (explain_most(open)) {
    }
    for (const std::size_t index : open) {
      leave_unplaced(flows_[index]);
    }
    return std::move(result_);
  }

 private:
  using Suspect = std::pair<std::uint32_t, Part>;

  [[nodiscard]] Like like_of(paths::Pair pair) const {
    const Port& from = site_.ports[pair.src];
    const Port& to = site_.ports[pair.dst];
    Like like{std::min(from.peer.gbps, to.peer.gbps), std::minmax(from.kind, to.kind)};
    std::vector<paths::Exit> path;
    site_.trace(pair, path);
    for (const paths::Exit& exit : path) {
      like.link_gbps = site_.gbps_of(exit.arc) > 0
                           ? std::min(like.link_gbps, site_.gbps_of(exit.arc))
                           : like.link_gbps;
    }
    return like;
  }

  // By each port's best, since a slow port slows as many others as it has partners.
  void compare_rates() {
    std::map<Like, std::map<paths::EndpointId, double>> bests;
    for (const Judged& one : flows_) {
      if (!one.flow->is_retest && !one.flow->outcome.failed()) {
        double& best = bests[one.like][one.flow->pair.src];
        best = std::max(best, one.flow->figure(kGbps));
      }
    }
    for (const auto& [like, by_port] : bests) {
      std::vector<double> rates;
      std::ranges::transform(by_port, std::back_inserter(rates),
                             [](const auto& best) { return best.second; });
      const double usual = usual_[like] = quantile(rates, 0.75);
      result_.is_held_to_links |= like.link_gbps >= kSlowestJudgedLink;
      if (like.link_gbps >= kSlowestJudgedLink && usual < kLeastShare * like.link_gbps) {
        blame_fleet(like, usual, by_port);
      }
    }
    for (Judged& one : flows_) {
      const double share =
          one.like.link_gbps >= kSlowestJudgedLink ? kLeastShare : kLeastShareOfSlowLink;
      one.slow = one.flow->figure(kGbps) < share * usual_[one.like];
    }
  }

  void blame_fleet(const Like& like, double usual,
                   const std::map<paths::EndpointId, double>& ports) {
    std::set<std::string> hosts;
    for (const auto& [port, best] : ports) {
      hosts.insert(site_.ports[port].peer.host);
    }
    result_.blames.push_back(
        {{.code = "low_bandwidth",
          .severity = Severity::kWarning,
          .summary =
              fmt::format("Even the faster of {} send only {:.3g} Gb/s over links of {:g} Gb/s.",
                          count_of(ports.size(), "like port"), usual, like.link_gbps),
          .action = "Check what they share: PCIe generation, ACS and IOMMU, MTU and firmware.",
          .evidence = {fmt::format("They are on {}.", name_hosts({hosts.begin(), hosts.end()}))}}});
  }

  void compare_losses() {
    std::vector<double> rates;
    rates.reserve(flows_.size());
    for (const Judged& one : flows_) {
      rates.push_back(one.flow->figure(kLostPings) / std::max(one.flow->figure(kPings), 1.0));
    }
    const double limit = std::max(kLeastLoss, 4 * quantile(rates, 0.25));
    for (Judged& one : flows_) {
      one.lossy = one.flow->figure(kLostPings) >= std::max(2.0, limit * one.flow->figure(kPings));
    }
  }

  // Takes the flows of the part that explains most out of `open`. False where none is left.
  bool explain_most(std::set<std::size_t>& open) {
    std::map<Suspect, std::vector<std::size_t>> suspects;
    for (const std::size_t index : open) {
      for (const Way& way : flows_[index].ways) {
        if (!result_.sound.contains(way)) {
          suspects[{way.group, way.part}].push_back(index);
        }
      }
    }
    if (suspects.empty()) {
      return false;
    }
    const auto& [best, own] =
        *std::ranges::max_element(suspects, {}, [](const auto& one) { return one.second.size(); });
    Blame blame{.parts = {best.second}};
    for (const auto& [other, theirs] : suspects) {
      if (other != best && other.second.kind != Part::Kind::kSwitch && theirs == own) {
        blame.parts.push_back(other.second);
      }
    }
    if (own.size() < 2 || blame.parts.size() > 1) {
      std::ranges::copy_if(blame.parts, std::back_inserter(result_.doubtful),
                           [](const Part& part) { return part.kind != Part::Kind::kSwitch; });
    }
    if (own.size() < 2) {
      leave_unplaced(flows_[own[0]]);
      open.erase(own[0]);
      return true;
    }
    // Acknowledgements and replies come back across it too.
    const auto crosses = [&](paths::Pair pair) {
      return std::ranges::any_of(ways_of(site_, pair), [&](const Way& way) {
        return Suspect(way.group, way.part) == best;
      });
    };
    std::erase_if(open, [&](std::size_t index) {
      const paths::Pair pair = flows_[index].flow->pair;
      return crosses(pair) || crosses({pair.dst, pair.src});
    });
    if (describe_fault(own, blame)) {
      result_.blames.push_back(std::move(blame));
    }
    return true;
  }

  // False where it has shown too little.
  bool describe_fault(const std::vector<std::size_t>& indices, Blame& blame) const {
    const Judged* failed = nullptr;
    const Judged* fastest = &flows_[indices[0]];
    double pings = 0;
    double lost = 0;
    bool slow = false;
    std::set<std::string> hosts;
    for (const std::size_t index : indices) {
      const Judged& one = flows_[index];
      failed = one.flow->outcome.failed() &&
                       (failed == nullptr || one.flow->outcome.result == Result::kCorrupt)
                   ? &one
                   : failed;
      fastest = one.flow->figure(kGbps) > fastest->flow->figure(kGbps) ? &one : fastest;
      pings += one.flow->figure(kPings);
      lost += one.lossy ? one.flow->figure(kLostPings) : 0;
      slow = slow || one.slow;
      hosts.insert(
          {site_.ports[one.flow->pair.src].peer.host, site_.ports[one.flow->pair.dst].peer.host});
    }
    Finding& finding = blame.finding;
    const std::string rate =
        fmt::format("The best of {} across it ran at {:.3g} Gb/s, and like ones at {:.3g}.",
                    count_of(indices.size(), "transfer"), fastest->flow->figure(kGbps),
                    usual_.at(fastest->like));
    if (failed != nullptr) {
      finding = finding_of(failed->flow->outcome);
      finding.summary += " under load.";
      finding.evidence = {name_flow(*failed->flow)};
    } else if (lost >= kFewestLost) {
      finding = {.code = "packet_loss",
                 .severity = Severity::kWarning,
                 .summary = fmt::format("Under load it loses {} of round trips: {} of {} pings.",
                                        format_percent(lost / pings), lost, pings),
                 .evidence = {rate},
                 .loss_rate = lost / pings};
    } else {
      finding = {.code = "low_bandwidth", .severity = Severity::kWarning, .summary = rate};
      if (blame.parts[0].kind != Part::Kind::kOwnCable) {
        finding.action = "Read the counters of its ports, and reseat or replace the cable.";
      }
    }
    finding.subject = paths::subject_of(*site_.model, site_.endpoints, blame.parts[0]);
    for (const Part& other : std::span(blame.parts).subspan(1)) {
      finding.alternatives.push_back(paths::subject_of(*site_.model, site_.endpoints, other));
    }
    finding.evidence.push_back(
        fmt::format("The transfers were among {}.", name_hosts({hosts.begin(), hosts.end()})));
    finding.fabric = fabric_of(*fastest->flow);
    return failed != nullptr || lost >= kFewestLost || slow;
  }

  // A transfer that fails even once is a fault.
  void leave_unplaced(const Judged& one) {
    if (!one.flow->outcome.failed()) {
      result_.slow_for_no_part += one.slow ? 1 : 0;
      return;
    }
    Blame blame{finding_of(one.flow->outcome)};
    leave_between(blame.finding, {site_.ports[one.flow->pair.src].peer.host,
                                  site_.ports[one.flow->pair.dst].peer.host});
    blame.finding.evidence = {name_flow(*one.flow)};
    blame.finding.fabric = fabric_of(*one.flow);
    std::ranges::transform(one.ways, std::back_inserter(blame.parts), &Way::part);
    result_.blames.push_back(std::move(blame));
  }

  [[nodiscard]] std::string name_flow(const Flow& flow) const {
    return fmt::format("From {} to {}: {}.", describe(site_.endpoints[flow.pair.src].end),
                       describe(site_.endpoints[flow.pair.dst].end), flow.outcome.detail);
  }

  [[nodiscard]] std::string fabric_of(const Flow& flow) const {
    const auto& place = site_.endpoints[flow.pair.src].place;
    return place ? site_.model->topology().fabric_of(place->node) : "";
  }

  const Site& site_;
  std::vector<Judged> flows_;
  std::map<Like, double> usual_;
  Rates result_;
};

}  // namespace

std::vector<Way> ways_of(const Site& site, paths::Pair flow) {
  const std::uint32_t group = site.ports[flow.src].group;
  std::vector<Way> ways = {{group, {Part::Kind::kOwnCable, flow.src}, 0},
                           {group, {Part::Kind::kOwnCable, flow.dst}, 1}};
  std::vector<paths::Exit> path;
  site.trace(flow, path);
  ways.reserve(path.size() + 4);
  for (const paths::Exit& exit : path) {
    ways.push_back({group, {Part::Kind::kTrunk, paths::link_of(exit.arc)}, exit.arc % 2});
  }
  // A leaf stands for its uplinks, where traffic spreads over them.
  const std::array leaves{site.leaf_of(flow.src), site.leaf_of(flow.dst)};
  if (leaves[0] != leaves[1] && std::ranges::count(leaves, paths::kNoSwitch) == 0) {
    ways.insert(ways.end(), {{group, {Part::Kind::kSwitch, leaves[0]}, 0},
                             {group, {Part::Kind::kSwitch, leaves[1]}, 1}});
  }
  return ways;
}

Rates judge_rates(const Site& site, std::span<const Flow> flows) {
  return Judge(site, flows).run();
}

}  // namespace ibmedic::load
