#include "lib/diagnosis/detect/loss/reading.hpp"

#include <array>
#include <map>

#include "lib/diagnosis/detect/loss/figures.hpp"
#include "lib/diagnosis/detect/loss/recovery.hpp"
#include "lib/diagnosis/detect/loss/revision.hpp"
#include "lib/diagnosis/detect/loss/standing.hpp"
#include "lib/diagnosis/detect/loss/symptoms.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::diagnosis {
namespace {

using Found = localise::Fault;
using paths::Part;

void unite(std::vector<std::size_t>& indices, const std::vector<std::size_t>& more) {
  std::vector<std::size_t> all;
  std::ranges::set_union(indices, more, std::back_inserter(all));
  indices = std::move(all);
}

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
      move_to_unplaced(is_pair);
    }
    if (!unplaced_.empty()) {
      unplaced_.insert(unplaced_.end(), unrouted_.begin(), unrouted_.end());
      name_unplaced();
    } else if (!unrouted_.empty()) {
      name_unrouted();
    }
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

  bool is_believed(const Found& fault) const {
    return std::ranges::count(window_.believed, fault.part) > 0;
  }

  // The known symptom on its part, where this would make that critical.
  const Symptom* find_worsened(const Found& fault) const {
    const auto known = std::ranges::find(known_, part_id(fault.subject),
                                         [](const Symptom& one) { return part_id(one.subject); });
    return known != known_.end() && known->severity != Severity::kCritical &&
                   symptom_of(scope_, window_, fault).severity == Severity::kCritical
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
    const Symptom* worsened = is_believed(fault) ? find_worsened(fault) : nullptr;
    const bool was_faint = worsened != nullptr && worsened->crossing.rate < kFaintLoss;
    if (was_faint && fault.lost < kFewestToWorsen) {
      return Standing::kOpen;
    }
    // A dead part has no round trips to be delayed, so the other losses tell of it.
    if (scope_.failing == Failing::kLostInQueue && !may_be_load(fault.rate)) {
      return Standing::kOpen;
    }
    // What was proved for a warning is not proved for a drain. Congestion convicts nobody.
    const bool was_proved = is_believed(fault) && worsened == nullptr;
    if (symptom_of(scope_, window_, fault).kind == Kind::kCongestion) {
      return Standing::kProved;
    }
    if (fault.part.kind != Part::Kind::kOwnCable) {
      return was_proved ? Standing::kProved : judge_shared_part(scope_, window_, fault);
    }
    const Standing standing =
        judge_own_cable(scope_, window_, fault, was_faint ? worsened->crossing.rate : 0,
                        [&](paths::Pair pair) { return is_explained(pair, fault); });
    // Near peers that had not come up when it was proved may still clear it.
    const bool cleared = standing == Standing::kBeyondLeaf && fault.rate >= kFaintLoss;
    return was_proved && !cleared ? Standing::kProved : standing;
  }

  // Without routes the shares of a switch's cables are only roughly right, so a long window fits
  // several of them better than the switch that they have in common.
  void keep_known_switches() {
    constexpr std::ptrdiff_t kFewestCables = 3;
    for (const Symptom& known : known_) {
      const auto is_its = [&](const Found& fault) {
        return paths::is_cable_of(fault.subject, known.subject) && !is_believed(fault) &&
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
        sharing_.push_back(fault);
      }
      // Traces leave no trunk out of the model, so what spares the leaf's other hosts is a route.
      if (standing == Standing::kBeyondLeaf && scope_.probed.is_traced()) {
        unrouted_.push_back(fault);
        return;
      }
      const bool unplaced = standing == Standing::kBeyondLeaf || standing == Standing::kShared ||
                            (old && fault.lost >= kMostUnnamed && !is_believed(fault));
      (unplaced ? unplaced_ : reading_.suspects).push_back(fault);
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
      if (count.sent > 0 && leaf_of(count.src) != leaf_of(count.dst)) {
        ++remote;
        spared += crossed[index] ? 0 : 1;
      }
    }
    if (remote > 0 && 10 * spared <= remote) {
      move_to_unplaced(is_shared);
    }
  }

  // No amount of corruption is normal, though it may be too little to place.
  void gather_scattered() {
    Found scattered{.crosses = window_.found.unexplained, .explains = window_.found.unexplained};
    const auto [first, last] = span_of(window_, scattered);
    if (failed_in(window_, scattered) >= 3 && last - first >= 5s) {
      unplaced_.push_back(std::move(scattered));
    }
  }

  void move_to_unplaced(const auto& test) {
    const auto moves = [&](const Found& fault) { return test(fault) && !is_believed(fault); };
    std::ranges::copy_if(named_, std::back_inserter(unplaced_), moves);
    std::erase_if(named_, moves);
  }

  paths::SwitchId leaf_of(paths::EndpointId port) const {
    return scope_.model().leaf_of(scope_.group().endpoints[port].place);
  }

  // The leaf that nearly all of these losses enter or leave.
  paths::SwitchId common_leaf(const Found& fault) const {
    std::map<paths::SwitchId, std::uint64_t> losses;
    for (const std::size_t index : fault.explains) {
      const localise::PairCount& count = window_.counts[index];
      losses[leaf_of(count.src)] += count.lost;
      losses[leaf_of(count.dst)] += count.lost;
    }
    const auto most = std::ranges::max_element(losses, {}, [](auto& one) { return one.second; });
    return most != losses.end() && 5 * most->second >= 4 * failed_in(window_, fault)
               ? most->first
               : paths::kNoSwitch;
  }

  Found sum_of(std::span<const Found> faults) const {
    Found sum;
    for (const Found& fault : faults) {
      unite(sum.explains, fault.explains);
      unite(sum.crosses, fault.crosses);
    }
    sum.lost = failed_in(window_, sum);
    sum.pairs = sum.explains.size();
    for (const std::size_t index : sum.crosses) {
      sum.crossed += window_.counts[index].sent;
    }
    sum.rate = static_cast<double>(sum.lost) / static_cast<double>(sum.crossed);
    return sum;
  }

  void name_unrouted() {
    Found sum = sum_of(unrouted_);
    std::set<std::string> hosts;
    std::set<std::string> cut_off;
    for (const Found& cable : unrouted_) {
      hosts.insert(cable.subject.own_host());
      if (cable.rate >= kMayBeDead) {
        cut_off.insert(cable.subject.own_host());
      }
    }
    sum.cut_off_hosts.assign(cut_off.begin(), cut_off.end());
    auto& figures = std::get<LossFigures>(
        reading_.symptoms.emplace_back(symptom_of(scope_, window_, std::move(sum))).figures);
    figures.place = LossFigures::Place::kRoutes;
    figures.hosts.assign(hosts.begin(), hosts.end());
  }

  // The model is wrong for these losses, so whatever else it blames for them is in doubt too.
  void name_unplaced() {
    const paths::PathModel& model = scope_.model();
    const paths::SwitchId leaf = common_leaf(sum_of(unplaced_));
    std::vector<Subject> uplinks;
    for (const paths::Exit& exit :
         leaf == paths::kNoSwitch ? std::span<const paths::Exit>() : model.exits(leaf)) {
      uplinks.push_back(fabric::link_subject(model.topology(), paths::link_of(exit.arc)));
    }
    move_to_unplaced([&](const Found& fault) {
      return fault.part.kind == Part::Kind::kPair || fault.part.kind == Part::Kind::kFabric ||
             (fault.part.kind != Part::Kind::kOwnCable && !window_.found.by_tables &&
              (uplinks.empty() || common_leaf(fault) == leaf));
    });
    Found sum = sum_of(unplaced_);
    if (!uplinks.empty()) {
      sum.subject = uplinks.front();
      sum.alternatives.assign(uplinks.begin() + 1, uplinks.end());
      // Beyond a leaf's uplinks there may be more tiers.
      sum.alternatives.emplace_back();
      reading_.symptoms.push_back(symptom_of(scope_, window_, std::move(sum)));
      return;
    }
    std::set<std::string> hosts;
    // Where routes are fixed, a dead uplink cuts off the odd host, and a dead switch all of them.
    sum.total =
        std::ranges::any_of(sharing_, [&](const Found& one) { return is_total(window_, one); }) &&
        std::ranges::count_if(sharing_, [](auto& one) { return one.rate >= kMayBeDead; }) > 1;
    for (const Found& cable : sharing_) {
      if (!sum.total || cable.rate >= kMayBeDead) {
        hosts.insert(cable.subject.own_host());
      }
    }
    for (const std::size_t index : sharing_.empty() ? sum.explains : std::vector<std::size_t>()) {
      hosts.insert(scope_.group().endpoints[window_.counts[index].src].end.host);
      hosts.insert(scope_.group().endpoints[window_.counts[index].dst].end.host);
    }
    sum.cut_off_hosts.assign(sum.total ? hosts.begin() : hosts.end(), hosts.end());
    auto& figures = std::get<LossFigures>(
        reading_.symptoms.emplace_back(symptom_of(scope_, window_, std::move(sum))).figures);
    figures.place =
        sharing_.empty() ? LossFigures::Place::kUnknown : LossFigures::Place::kNeighbours;
    figures.hosts.assign(hosts.begin(), hosts.end());
  }

  const Scope& scope_;
  const Window& window_;
  std::span<const Symptom> known_;
  std::vector<Found> named_;
  std::vector<Found> unplaced_;
  std::vector<Found> sharing_;  // of those, the cables whose neighbours suffer too
  std::vector<Found> unrouted_;
  Reading reading_;
};

}  // namespace

Reading interpret(const Scope& scope, const Window& window, std::span<const Symptom> known) {
  return Reader(scope, window, known).read();
}

}  // namespace ibmedic::diagnosis
