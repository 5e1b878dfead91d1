// A short window names a dead cable in seconds, and a long one finds a slight loss. What a window
// has explained is not named again by the longer ones, where its age dilutes it.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/cluster/judges.hpp"
#include "lib/diagnosis/cluster/loss_details.hpp"
#include "lib/diagnosis/cluster/loss_gauge.hpp"
#include "lib/diagnosis/cluster/loss_window.hpp"
#include "lib/diagnosis/localise/findings.hpp"
#include "lib/diagnosis/localise/localise.hpp"
#include "lib/diagnosis/plan/extra_probes.hpp"
#include "lib/diagnosis/plan/plan.hpp"

namespace ibmedic::cluster {
namespace {

struct Window {
  Duration length;
  Duration quiet;
};
constexpr Window kShort{2500ms, 2500ms};
constexpr Window kMiddle{20s, 6s};
constexpr Window kLong{kLongestWindow, 30s};
constexpr std::array kWindows = {kShort, Window{7s, 4s}, kMiddle, kLong};

// A trunk that the topology lacks looks like the cables of all the hosts behind it. Those still
// reach their neighbours, and a host with a bad cable does not.
bool neighbours_agree(const Scene& scene, const Group& group, const localise::Fault& fault,
                      const Sum& sum) {
  if (fault.subject.own_host().empty()) {
    return true;
  }
  const auto suspect =
      std::ranges::find(group.endpoints, fault.subject.ends.front(), &paths::Endpoint::end);
  if (suspect == group.endpoints.end()) {
    return true;
  }
  const Member& member = group.members[suspect - group.endpoints.begin()];
  int present = 0;
  int failing = 0;
  for (const paths::EndpointId id : member.neighbours) {
    const Member& neighbour = group.members[id];
    present += neighbour.host->attended(scene.now - 5s, scene.now - 5s);
    failing += sum.pairs.contains(pair_of(member.peer.epoch, neighbour.peer.epoch));
  }
  return failing >= std::min(present, 3);
}

// One kind of failure in one group.
class Inquiry {
 public:
  Inquiry(const Scene& scene, const Group& group, Failure kind, Verdicts& verdicts)
      : scene_(scene), group_(group), kind_(kind), verdicts_(verdicts), gauge_(scene, group) {}

  void examine(std::span<const Sample> samples, const Window& window) {
    const localise::Localisation found = locate(scene_, group_, samples, kind_);
    by_tables_ = by_tables_ && found.by_tables;
    verdicts_.cut_short = verdicts_.cut_short || found.cut_short;
    std::set<std::size_t> doubtful;
    for (const localise::Fault& fault : found.faults) {
      Sum sum = add_up(group_, samples, fault.explains);
      if (named_.contains(fault.subject) || mostly_among(sum.pairs, explained_)) {
        explained_.merge(sum.pairs);
        continue;
      }
      // The losses of a newer fault on its paths do not show that this one goes on.
      std::vector<std::size_t> own;
      std::ranges::copy_if(fault.explains, std::back_inserter(own), [&](std::size_t index) {
        return !explained_.contains(pair_of(group_, samples[index]));
      });
      sum.last_failure = add_up(group_, samples, own).last_failure;
      if (neighbours_agree(scene_, group_, fault, sum)) {
        name(fault, sum, window);
      } else {
        doubtful.insert(fault.explains.begin(), fault.explains.end());
      }
    }
    for (const localise::Fault& fault : found.suspected) {
      doubtful.insert(fault.explains.begin(), fault.explains.end());
      separate(fault);
    }
    if (kind_ == Failure::kCorruption) {
      doubtful.insert(found.unexplained.begin(), found.unexplained.end());
    }
    const bool decides = window.length == (kind_ == Failure::kLoss ? kMiddle : kLong).length;
    if (decides) {
      unplaced_ = add_up(group_, samples, std::vector(doubtful.begin(), doubtful.end()));
    }
  }

  void confirm_repair(const Sighting& held) {
    if (held.finding.subject.own_host().empty() && !held.pairs.empty() && !is_full_mesh()) {
      order(plan::crossing_pairs(scene_.roster.model(), group_.endpoints, held.finding.subject,
                                 by_tables_));
    }
  }

  void conclude() {
    std::set<EpochPair> named = explained_;
    for (Sighting& sighting : sightings_) {
      if (!sighting.is_vague() || !mostly_among(sighting.pairs, named)) {
        named.insert(sighting.pairs.begin(), sighting.pairs.end());
        verdicts_.sightings.push_back(std::move(sighting));
      }
    }
    // No amount of corruption is normal, and some loss is.
    const std::uint32_t fewest = kind_ == Failure::kLoss ? 30 : 3;
    // A slight loss takes the localiser a while to place, and this must not get ahead of it.
    const Duration wait = kind_ == Failure::kLoss && unplaced_.tally.lost < 10 * fewest ? 16s : 5s;
    if (failures_in(unplaced_.tally, kind_) >= fewest && !mostly_among(unplaced_.pairs, named) &&
        unplaced_.last_failure - unplaced_.first_failure >= wait) {
      verdicts_.sightings.push_back({.finding = describe_unplaced(kind_, unplaced_),
                                     .last_seen = unplaced_.last_failure,
                                     .quiet = kMiddle.quiet,
                                     .pairs = unplaced_.pairs});
    }
  }

 private:
  bool is_full_mesh() const { return group_.members.size() <= plan::kMaxPeers + 1; }

  void name(const localise::Fault& fault, const Sum& sum, const Window& window) {
    Sighting sighting{.finding = kind_ == Failure::kLoss ? describe_loss(scene_, fault, sum)
                                                         : describe_corruption(fault, sum),
                      .last_seen = sum.last_failure,
                      .quiet = window.quiet,
                      .pairs = sum.pairs};
    if (sighting.is_vague()) {
      separate(fault);
    } else {
      if (kind_ == Failure::kLoss && !fault.total) {
        sighting.finding = gauge_.measure(fault, sum, window.length);
      }
      named_.insert(fault.subject);
      explained_.insert(sighting.pairs.begin(), sighting.pairs.end());
    }
    sightings_.push_back(std::move(sighting));
  }

  void separate(const localise::Fault& fault) {
    if (!fault.alternatives.empty() && !is_full_mesh()) {
      order(plan::separating_pairs(scene_.roster.model(), group_.endpoints, fault.subject,
                                   fault.alternatives, by_tables_));
    }
  }

  void order(const std::vector<paths::Pair>& pairs) {
    for (const paths::Pair pair : pairs) {
      verdicts_.orders.extra_pairs.emplace(group_.members[pair.src].peer.epoch,
                                           group_.members[pair.dst].peer.epoch);
    }
  }

  const Scene& scene_;
  const Group& group_;
  Failure kind_;
  Verdicts& verdicts_;
  LossGauge gauge_;
  bool by_tables_ = true;
  std::vector<Sighting> sightings_;
  std::set<Subject> named_;        // with no alternatives
  std::set<EpochPair> explained_;  // by those
  Sum unplaced_;
};

// With no topology, the hosts of a dead switch each look like a dead cable.
void fold_dead_cables(std::vector<Sighting>& sightings) {
  constexpr std::ptrdiff_t kFewest = 4;
  const auto dead = std::ranges::partition(sightings, [](const Sighting& sighting) {
    return sighting.finding.code != "link_down" || sighting.finding.subject.ends.size() != 1;
  });
  Sighting folded{.quiet = kShort.quiet};
  std::set<std::string> hosts;
  for (const Sighting& sighting : dead) {
    hosts.insert(sighting.finding.subject.own_host());
    folded.last_seen = std::max(folded.last_seen, sighting.last_seen);
    folded.pairs.insert(sighting.pairs.begin(), sighting.pairs.end());
  }
  if (std::ssize(hosts) < kFewest) {
    return;
  }
  folded.finding = {
      .code = "switch_down",
      .severity = Severity::kCritical,
      .summary =
          fmt::format("No probe reaches {} at once, whose ports are up: {}.",
                      count_of(hosts.size(), "host"), name_hosts({hosts.begin(), hosts.end()})),
      .action = "Check the switch that they share. Give the collector a topology to have it named.",
      .cut_off_hosts = {hosts.begin(), hosts.end()}};
  sightings.erase(dead.begin(), dead.end());
  sightings.push_back(std::move(folded));
}

}  // namespace

void judge_loss(const Scene& scene, Verdicts& verdicts) {
  const bool loss_held = std::ranges::any_of(
      scene.held, [](const Sighting& one) { return !one.pairs.empty() && !one.finding.clearing; });
  for (const Group& group : scene.roster.groups()) {
    Inquiry loss(scene, group, Failure::kLoss, verdicts);
    Inquiry corruption(scene, group, Failure::kCorruption, verdicts);
    // A large group is searched for faint faults only when its overview is renewed.
    const bool thorough = scene.overview_of(group).is_fresh(scene.now);
    const bool corrupt = std::ranges::any_of(group.members, [&](const Member& member) {
      return member.host->last_corruption >= start_of(scene, kLong.length);
    });
    for (const Window& window : kWindows) {
      const bool must = corrupt || (thorough && window.length >= kMiddle.length) ||
                        (loss_held && window.length == kMiddle.length);
      if (must || window.length < kLong.length) {
        const std::vector<Sample> samples = samples_of(scene, group, window.length, !must);
        loss.examine(samples, window);
        corruption.examine(samples, window);
      }
    }
    loss.conclude();
    corruption.conclude();
    for (const Sighting& finding : scene.held) {
      loss.confirm_repair(finding);
    }
  }
  fold_dead_cables(verdicts.sightings);
}

}  // namespace ibmedic::cluster
