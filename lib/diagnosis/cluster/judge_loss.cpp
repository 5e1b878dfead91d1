// A short window names a dead cable in seconds, and a long one finds a slight loss. What a window
// has explained is not named again by the longer ones, where its age dilutes it.
#include <algorithm>
#include <array>

#include "lib/diagnosis/cluster/judges.hpp"
#include "lib/diagnosis/cluster/loss_details.hpp"
#include "lib/diagnosis/cluster/loss_gauge.hpp"
#include "lib/diagnosis/cluster/loss_window.hpp"
#include "lib/diagnosis/cluster/neighbours.hpp"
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

// Pardons take chance losses along, so the switches that none has touched seem worse than the rest.
bool may_be_chance(const localise::Fault& fault) {
  constexpr double kMostByChance = 2e-3;
  return fault.subject.kind == Subject::Kind::kSwitch && fault.rate < kMostByChance;
}

// One kind of failure in one group.
class Inquiry {
 public:
  Inquiry(const Scene& scene, const Group& group, Failure kind, Verdicts& verdicts)
      : scene_(scene), group_(group), kind_(kind), verdicts_(verdicts), gauge_(scene, group) {}

  void examine(std::span<const Sample> samples, const Window& window) {
    localise::Localisation found = locate(scene_, group_, samples, kind_);
    by_tables_ = by_tables_ && found.by_tables;
    verdicts_.cut_short = verdicts_.cut_short || found.cut_short;
    std::set<std::size_t> doubtful;
    for (localise::Fault& fault : found.faults) {
      if (!found.by_tables) {
        keep_known_subject(fault);
      }
      if (kind_ == Failure::kLoss && may_be_chance(fault)) {
        continue;
      }
      Sum sum = add_up(group_, samples, fault.explains);
      if (named_.contains(fault.subject) || mostly_among(sum.pairs, explained_)) {
        explained_.merge(sum.pairs);
        continue;
      }
      sum.last_failure = last_seen(samples, fault, window);
      if (neighbours_agree(scene_, group_, fault.subject, sum)) {
        name(fault, sum, window);
        // A short window's few losses fall unevenly on the hosts of a switch.
        if (kind_ == Failure::kLoss &&
            neighbours_suffer(
                group_, fault.subject,
                window.length < kMiddle.length ? gauge_.recent_failures() : samples)) {
          shared_.insert(fault.subject);
        }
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
      order(plan::crossing_pairs(scene_.membership.model(), group_.endpoints, held.finding.subject,
                                 by_tables_));
    }
  }

  const std::set<Subject>& shared() const { return shared_; }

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
  // Which of several equal paths comes first is chance, and must not make a new finding each time.
  void keep_known_subject(localise::Fault& fault) const {
    if (fault.errors > 0 || !fault.subject.own_host().empty()) {
      return;
    }
    for (const auto sightings : {scene_.held, std::span<const Sighting>(sightings_)}) {
      for (const Sighting& known : sightings) {
        const Subject& subject = known.finding.subject;
        if (subject == fault.subject) {
          return;
        }
        const auto equal = std::ranges::find(fault.alternatives, subject);
        if (equal != fault.alternatives.end() && known.is_vague() &&
            subject.kind == fault.subject.kind && subject.own_host().empty()) {
          std::swap(fault.subject, *equal);
          fault.only_from.reset();
          return;
        }
      }
    }
  }

  Instant last_seen(std::span<const Sample> samples, const localise::Fault& fault,
                    const Window& window) const {
    // The losses of a newer fault on its paths do not show that this one goes on.
    std::vector<std::size_t> own;
    std::ranges::copy_if(fault.explains, std::back_inserter(own), [&](std::size_t index) {
      return !explained_.contains(pair_of(group_, samples[index]));
    });
    // Nor do the few that chance brings to a part which carries much.
    const auto is_recent = [&](std::size_t index) {
      return scene_.now - samples[index].last_failure <= window.quiet;
    };
    const double expected = own.size() * to_seconds(window.quiet) / to_seconds(window.length);
    if (4.0 * std::ranges::count_if(own, is_recent) < expected) {
      std::erase_if(own, is_recent);
    }
    return add_up(group_, samples, own).last_failure;
  }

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
      order(plan::separating_pairs(scene_.membership.model(), group_.endpoints, fault.subject,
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
  std::set<Subject> shared_;       // of those, the cables whose neighbours suffer too
  Sum unplaced_;
};

}  // namespace

void judge_loss(const Scene& scene, Verdicts& verdicts) {
  const bool loss_held = std::ranges::any_of(
      scene.held, [](const Sighting& one) { return !one.pairs.empty() && !one.finding.clearing; });
  std::set<Subject> shared;
  for (const Group& group : scene.membership.groups()) {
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
    shared.insert(loss.shared().begin(), loss.shared().end());
    for (const Sighting& finding : scene.held) {
      loss.confirm_repair(finding);
    }
  }
  fold_shared_cables(verdicts.sightings, shared);
}

}  // namespace ibmedic::cluster
