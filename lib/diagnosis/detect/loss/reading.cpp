#include "lib/diagnosis/detect/loss/reading.hpp"

#include <array>

#include "lib/diagnosis/detect/loss/figures.hpp"
#include "lib/diagnosis/detect/loss/recovery.hpp"
#include "lib/diagnosis/detect/loss/revision.hpp"
#include "lib/diagnosis/detect/loss/standing.hpp"
#include "lib/diagnosis/detect/loss/symptoms.hpp"
#include "lib/diagnosis/detect/loss/unplaced.hpp"

namespace ibmedic::diagnosis {
namespace {

using Found = localise::Fault;
using paths::Part;

class Reader {
 public:
  Reader(const Scope& scope, const Window& window, std::span<const Symptom> known)
      : scope_(scope), window_(window), known_(known), named_(window.found.faults) {}

  Reading read() {
    keep_known_switches();
    sort_cables();
    gather_widespread();
    if (scope_.corrupt()) {
      gather_scattered();
    }
    // Without routes, a trunk that few pairs cross looks like those pairs.
    const auto is_pair = [](const Found& fault) { return fault.part.kind == Part::Kind::kPair; };
    const auto on_fabric = [](const Symptom& one) {
      return one.subject.kind == Subject::Kind::kFabric;
    };
    if (!window_.found.by_tables &&
        (std::ranges::count_if(named_, is_pair) > 1 || std::ranges::any_of(known_, on_fabric))) {
      unplace(window_, named_, is_pair, unplaced_.faults);
    }
    reading_.symptoms = name_unplaced(scope_, window_, known_, std::move(unplaced_), named_);
    for (Found& fault : named_) {
      reading_.symptoms.push_back(symptom_of(scope_, window_, std::move(fault)));
    }
    return std::move(reading_);
  }

 private:
  bool is_explained(paths::Pair pair, const Found& cable) const {
    const auto is_other = [&](const Found& other) {
      return other.part == Part{Part::Kind::kOwnCable, pair.dst} && 4 * other.rate >= cable.rate;
    };
    const std::string host = scope_.group().endpoints[pair.dst].end.host;
    return std::ranges::any_of(window_.found.faults, is_other) ||
           std::ranges::any_of(known_, [&](const Symptom& other) {
             return other.subject.own_host() == host && 4 * other.crossing.rate >= cable.rate &&
                    other.crossing.has(scope_.pings.ports_of(pair));
           });
  }

  // The known symptom on its part, where this would make that critical, or far from faint.
  const Symptom* find_worsened(const Found& fault) const {
    const auto known = std::ranges::find(known_, part_id(fault.subject),
                                         [](const Symptom& one) { return part_id(one.subject); });
    if (known == known_.end() || known->severity == Severity::kCritical) {
      return nullptr;
    }
    const bool has_risen = known->crossing.rate < kFaintLoss && fault.rate > 4 * kFaintLoss;
    return has_risen || symptom_of(scope_, window_, fault).severity == Severity::kCritical
               ? &*known
               : nullptr;
  }

  // Faster pings come and go within an interval, so one pair's own rate is only roughly known.
  bool is_on_known_part(const Found& pair) const {
    const PortPair ports = scope_.pings.ports_of({pair.part.id, pair.part.other});
    return std::ranges::any_of(known_, [&](const Symptom& other) {
      const auto* loss = std::get_if<LossFigures>(&other.figures);
      if (loss != nullptr && loss->place == LossFigures::Place::kRoutes) {
        return std::ranges::any_of(std::array{pair.part.id, pair.part.other}, [&](auto id) {
          return std::ranges::count(loss->hosts, scope_.group().endpoints[id].end.host) > 0;
        });
      }
      // Its crossing's rate is a mean, of pairs that may each cross it always or never.
      const double rate = std::max(other.crossing.rate, loss == nullptr ? 0 : loss->rate);
      return !has_no_part(other) && 8 * rate >= pair.rate && other.crossing.pairs &&
             has_ports(*other.crossing.pairs, ports);
    });
  }

  Standing standing_of(const Found& fault) const {
    // A faint loss is looked at for hours, so a short run of bad luck is sure to come.
    constexpr std::uint64_t kFewestToWorsen = 20;
    const Symptom* worsened = window_.believes(fault.part) ? find_worsened(fault) : nullptr;
    const bool was_faint = worsened != nullptr && worsened->crossing.rate < kFaintLoss;
    if (was_faint && fault.lost < kFewestToWorsen) {
      return Standing::kOpen;
    }
    // A dead part has no round trips to be delayed, so the other losses tell of it.
    if (scope_.failing == Failing::kLostInQueue && !may_be_load(fault.rate)) {
      return Standing::kOpen;
    }
    // What was proved for a warning is not proved for a drain. Congestion convicts nobody.
    const bool was_proved = window_.believes(fault.part) && worsened == nullptr;
    const bool own = fault.part.kind == Part::Kind::kOwnCable;
    // Near peers that had not come up when a cable was proved may still clear it.
    const bool may_be_cleared = own && fault.rate >= kFaintLoss;
    if ((was_proved && !may_be_cleared) ||
        symptom_of(scope_, window_, fault).kind == Kind::kCongestion) {
      return Standing::kProved;
    }
    if (!own) {
      return judge_shared_part(scope_, window_, fault);
    }
    const Standing standing =
        judge_own_cable(scope_, window_, fault, was_faint ? worsened->crossing.rate : 0,
                        [&](paths::Pair pair) { return is_explained(pair, fault); });
    return was_proved && standing != Standing::kBeyondLeaf ? Standing::kProved : standing;
  }

  // Without routes the shares of a switch's cables are only roughly right, so a long window fits
  // several of them better than the switch that they have in common.
  void keep_known_switches() {
    constexpr std::ptrdiff_t kFewestCables = 3;
    for (const Symptom& known : known_) {
      const auto is_its = [&](const Found& fault) {
        return paths::is_cable_of(fault.subject, known.subject) && !window_.believes(fault.part) &&
               !fault.total && fault.rate <= 2 * known.crossing.rate;
      };
      if (known.kind == Kind::kLoss && !known.is_vague() && !window_.found.by_tables &&
          std::ranges::count_if(named_, is_its) >= kFewestCables) {
        std::erase_if(named_, is_its);
      }
    }
  }

  // Leaves in named_ the faults that stand, and sets the others aside.
  void sort_cables() {
    // A suspect that has lost so many and is still not proved must not pass for health.
    constexpr std::uint64_t kMostUnnamed = 300;
    const bool old = scope_.inputs.now - window_.from > 20s;
    const auto is_known = [&](const Found& fault) {
      return fault.part.kind == Part::Kind::kPair && is_on_known_part(fault);
    };
    const auto set_aside = [&](const Found& fault, Standing standing) {
      if (standing == Standing::kShared) {
        unplaced_.sharing.push_back(fault);
      }
      // Traces leave no trunk out of the model, so what spares the leaf's other hosts is a route.
      if (standing == Standing::kBeyondLeaf && scope_.probed.is_traced()) {
        unplaced_.unrouted.push_back(fault);
        return;
      }
      const bool unplaced = standing == Standing::kBeyondLeaf || standing == Standing::kShared ||
                            (old && fault.lost >= kMostUnnamed && !window_.believes(fault.part));
      (unplaced ? unplaced_.faults : reading_.suspects).push_back(fault);
    };
    std::erase_if(named_, is_known);
    std::erase_if(named_, [&](const Found& fault) {
      const Standing standing = standing_of(fault);
      if (standing != Standing::kProved) {
        set_aside(fault, standing);
      }
      return standing != Standing::kProved;
    });
    for (const Found& fault : window_.found.suspected) {
      if (!is_known(fault)) {
        set_aside(fault,
                  fault.lost >= localise::kLive.fewest_lost ? standing_of(fault) : Standing::kOpen);
      }
    }
  }

  // Switches that between them carry nearly all that leaves a leaf are the fabric.
  void gather_widespread() {
    const auto is_shared = [](const Found& fault) {
      return fault.part.kind != Part::Kind::kOwnCable;
    };
    std::vector<bool> crossed(window_.counts.size());
    std::size_t parts = 0;
    for (const auto* faults : {&named_, &reading_.suspects}) {
      for (const Found& fault : *faults) {
        parts += !is_shared(fault) ? 0 : fault.part.kind == Part::Kind::kTrunk ? 1 : 2;
        for (const std::size_t index :
             is_shared(fault) ? fault.crosses : std::vector<std::size_t>()) {
          crossed[index] = true;
        }
      }
    }
    std::size_t remote = 0;
    std::size_t spared = 0;
    for (std::size_t index = 0; parts >= 4 && index < crossed.size(); ++index) {
      const localise::PairCount& count = window_.counts[index];
      if (count.sent > 0 && scope_.leaf_of(count.src) != scope_.leaf_of(count.dst)) {
        ++remote;
        spared += crossed[index] ? 0 : 1;
      }
    }
    if (remote > 0 && 10 * spared <= remote) {
      unplace(window_, named_, is_shared, unplaced_.faults);
    }
  }

  // No amount of corruption is normal, though it may be too little to place.
  void gather_scattered() {
    Found scattered{.crosses = window_.found.unexplained, .explains = window_.found.unexplained};
    const auto [first, last] = span_of(window_, scattered);
    if (failed_in(window_, scattered) >= 3 && last - first >= 5s) {
      unplaced_.faults.push_back(std::move(scattered));
    }
  }

  const Scope& scope_;
  const Window& window_;
  std::span<const Symptom> known_;
  std::vector<Found> named_;
  Unplaced unplaced_;
  Reading reading_;
};

}  // namespace

Reading interpret(const Scope& scope, const Window& window, std::span<const Symptom> known) {
  return Reader(scope, window, known).read();
}

}  // namespace ibmedic::diagnosis
