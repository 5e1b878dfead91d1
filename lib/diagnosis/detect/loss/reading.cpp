#include "lib/diagnosis/detect/loss/reading.hpp"

#include <map>

#include "lib/diagnosis/detect/loss/recovery.hpp"
#include "lib/diagnosis/detect/loss/revision.hpp"
#include "lib/diagnosis/detect/loss/standing.hpp"
#include "lib/diagnosis/detect/loss/symptoms.hpp"
#include "lib/diagnosis/paths/traffic.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::diagnosis {
namespace {

using Found = localise::Fault;
using paths::Part;

// Until each pair has had its turn, a dead part seems to lose only about half.
constexpr double kMayBeDead = 0.4;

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
      name_unplaced();
    }
    for (Found& fault : named_) {
      reading_.symptoms.push_back(symptom_of(std::move(fault)));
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
                   symptom_of(fault).severity == Severity::kCritical
               ? &*known
               : nullptr;
  }

  // Faster pings come and go within an interval, so one pair's own rate is only roughly known.
  bool is_on_known_part(const Found& pair) const {
    const PortPair ports = scope_.pings.ports_of({pair.part.id, pair.part.other});
    return std::ranges::any_of(known_, [&](const Symptom& other) {
      return !has_no_part(other) && 8 * other.crossing.rate >= pair.rate && other.crossing.pairs &&
             has_ports(*other.crossing.pairs, ports);
    });
  }

  Standing standing_of(const Found& fault) const {
    // A faint loss is looked at for hours, so a short run of bad luck is sure to come.
    constexpr std::uint64_t kFewestToWorsen = 20;
    const Symptom* worsened = is_believed(fault) ? find_worsened(fault) : nullptr;
    const bool was_faint = worsened != nullptr && worsened->crossing.rate < kFaintLoss;
    if ((was_faint && fault.lost < kFewestToWorsen) ||
        (fault.part.kind == Part::Kind::kPair && is_on_known_part(fault))) {
      return Standing::kOpen;
    }
    // A dead part has no round trips to be delayed, so the other losses tell of it.
    if (scope_.failing == Failing::kLostInQueue && !may_be_load(fault.rate)) {
      return Standing::kOpen;
    }
    // What was proved for a warning is not proved for a drain. Congestion convicts nobody.
    if ((is_believed(fault) && worsened == nullptr) ||
        symptom_of(fault).kind == Kind::kCongestion) {
      return Standing::kProved;
    }
    if (fault.part.kind != Part::Kind::kOwnCable) {
      return judge_shared_part(scope_, window_, fault);
    }
    return judge_own_cable(scope_, window_, fault, was_faint ? worsened->crossing.rate : 0,
                           [&](paths::Pair pair) { return is_explained(pair, fault); });
  }

  // Leaves in named_ the faults that stand, and sets the others aside.
  void sort_cables() {
    // A suspect that has lost so many and is still not proved must not pass for health.
    constexpr std::uint64_t kMostUnnamed = 300;
    const bool old = scope_.inputs.now - window_.from > 20s;
    const auto set_aside = [&](const Found& fault, Standing standing) {
      if (standing == Standing::kShared) {
        sharing_.push_back(fault);
      }
      const bool unplaced = standing == Standing::kBeyondLeaf || standing == Standing::kShared ||
                            (old && fault.lost >= kMostUnnamed && !is_believed(fault));
      (unplaced ? unplaced_ : reading_.suspects).push_back(fault);
    };
    std::erase_if(named_, [&](const Found& fault) {
      const Standing standing = standing_of(fault);
      if (standing != Standing::kProved) {
        set_aside(fault, standing);
      }
      return standing != Standing::kProved;
    });
    for (const Found& fault : window_.found.suspected) {
      set_aside(fault,
                fault.lost >= localise::kLive.fewest_lost ? standing_of(fault) : Standing::kOpen);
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
    const auto [first, last] = span_of(scattered);
    if (failed_in(scattered) >= 3 && last - first >= 5s) {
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
    return most != losses.end() && 5 * most->second >= 4 * failed_in(fault) ? most->first
                                                                            : paths::kNoSwitch;
  }

  Found sum_of_unplaced() const {
    Found sum;
    for (const Found& fault : unplaced_) {
      unite(sum.explains, fault.explains);
      unite(sum.crosses, fault.crosses);
    }
    sum.lost = failed_in(sum);
    sum.pairs = sum.explains.size();
    for (const std::size_t index : sum.crosses) {
      sum.crossed += window_.counts[index].sent;
    }
    sum.rate = static_cast<double>(sum.lost) / static_cast<double>(sum.crossed);
    return sum;
  }

  // The model is wrong for these losses, so whatever else it blames for them is in doubt too.
  void name_unplaced() {
    const paths::PathModel& model = scope_.model();
    const paths::SwitchId leaf = common_leaf(sum_of_unplaced());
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
    Found sum = sum_of_unplaced();
    if (!uplinks.empty()) {
      sum.subject = uplinks.front();
      sum.alternatives.assign(uplinks.begin() + 1, uplinks.end());
      // Beyond a leaf's uplinks there may be more tiers.
      sum.alternatives.emplace_back();
      reading_.symptoms.push_back(symptom_of(std::move(sum)));
      return;
    }
    std::set<std::string> hosts;
    sum.total = std::ranges::any_of(sharing_, [&](const Found& one) { return is_total(one); });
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
    auto& figures =
        std::get<LossFigures>(reading_.symptoms.emplace_back(symptom_of(std::move(sum))).figures);
    figures.place =
        sharing_.empty() ? LossFigures::Place::kUnknown : LossFigures::Place::kNeighbours;
    figures.hosts.assign(hosts.begin(), hosts.end());
  }

  std::uint64_t failed_in(const Found& fault) const {
    std::uint64_t sum = 0;
    for (const std::size_t index : fault.explains) {
      sum += window_.counts[index].lost;
    }
    return sum;
  }

  // Without the first and the last twentieth, so that a chance loss does not stretch it.
  std::pair<Instant, Instant> span_of(const Found& fault) const {
    std::vector<Instant> firsts;
    std::vector<Instant> lasts;
    for (const std::size_t index : fault.explains) {
      for (const PingFailure& failure : window_.failures_of(index)) {
        firsts.push_back(failure.first);
        lasts.push_back(failure.last);
      }
    }
    if (firsts.empty()) {
      return {};
    }
    std::ranges::sort(firsts);
    std::ranges::sort(lasts, std::greater());
    return {firsts[firsts.size() / 20], lasts[lasts.size() / 20]};
  }

  bool is_total(const Found& fault) const {
    double answered = 0;
    for (const std::size_t index : fault.crosses) {
      answered += window_.surely_answered[index];
    }
    return fault.total ||
           (fault.subject.kind != Subject::Kind::kFabric && fault.rate >= kMayBeDead &&
            answered < 0.02 * static_cast<double>(fault.lost));
  }

  bool has_queues(const Part& part) const {
    fabric::LinkId link = part.kind == Part::Kind::kTrunk ? part.id : fabric::kNoLink;
    if (part.kind == Part::Kind::kOwnCable) {
      if (scope_.pings.port(part.id).is_congested(scope_.inputs.now)) {
        return true;
      }
      const auto& place = scope_.group().endpoints[part.id].place;
      link = place ? scope_.model().topology().port(*place).link : link;
    }
    const auto& links = scope_.inputs.fabric.errors.links;
    return link < links.size() && std::ranges::any_of(links[link], &fabric::DirectionErrors::waits);
  }

  Circumstances circumstances_of(const Found& fault) const {
    Circumstances known;
    for (const std::size_t index : fault.explains) {
      for (const PingFailure& failure : window_.failures_of(index)) {
        if (failure.timed || scope_.is_delayed(failure)) {
          known.add(failure.lost, failure.rtt_us, scope_.delay_limit_us(failure.pair));
        }
      }
    }
    known.queues = has_queues(fault.part);
    if (fault.part.kind == Part::Kind::kOwnCable) {
      known.awaits_times = known.timed < std::min(static_cast<double>(fault.lost) / 3, 30.0);
      const PortRecord& port = scope_.pings.port(fault.part.id);
      // An agent learns of a job's traffic some seconds after it begins.
      const bool idle = port.load == Load::kIdle && scope_.inputs.now - window_.from > 18s;
      known.load = port.busy_until >= window_.from ? Load::kBusy
                   : idle                          ? Load::kIdle
                                                   : Load::kUnknown;
      known.erring = std::ranges::any_of(port.host->symptoms, [&](const Symptom& own) {
        return own.kind == Kind::kErrors && part_id(own.subject) == part_id(fault.subject);
      });
    }
    return known;
  }

  // Half of all pings are large, so chance gives such a split once in 3,000 times.
  void add_size(const Found& fault, LossFigures& figures) const {
    constexpr std::uint64_t kFewest = 16;
    std::uint64_t large = 0;
    std::uint32_t size = UINT32_MAX;
    for (const std::size_t index : fault.explains) {
      for (const PingFailure& failure : window_.failures_of(index)) {
        large += failure.lost_large;
        size = std::min({size, scope_.group().members[failure.pair.src].peer.address.mtu,
                         scope_.group().members[failure.pair.dst].peer.address.mtu});
      }
    }
    // Sizes take turns for each peer, so in less time than that all may have been large.
    if (const auto [first, last] = span_of(fault);
        large >= kFewest && 10 * (failed_in(fault) - large) <= large && last - first >= 2s) {
      figures.size = size;
      figures.crossed = std::max(figures.crossed / 2, figures.lost);
      figures.rate = std::min(2 * figures.rate, 1.0);
    }
  }

  Crossing crossing_of(const Found& fault) const {
    std::vector<PortPair> pairs;
    double sent = 0;
    for (const std::size_t index : fault.crosses) {
      const localise::PairCount& count = window_.counts[index];
      pairs.push_back(scope_.pings.ports_of(count.pair()));
      sent += static_cast<double>(count.sent);
    }
    return {.pairs = pair_set(std::move(pairs)),
            .by_tables = window_.found.by_tables,
            .rate = std::min(static_cast<double>(fault.lost) / std::max(sent, 1.0), 1.0),
            .background = window_.found.background};
  }

  Symptom symptom_of(Found fault) const {
    if (is_total(fault) && fault.subject.kind != Subject::Kind::kFabric) {
      if (!std::exchange(fault.total, true) && fault.part.kind == Part::Kind::kSwitch &&
          fault.alternatives.empty()) {
        fault.cut_off_hosts =
            paths::hosts_cut_off(scope_.model(), scope_.group().endpoints, {&fault.part, 1});
      }
      fault.rate = 1;
      fault.crossed = fault.lost;
    }
    Symptom symptom = scope_.corrupt()
                          ? corruption_symptom(fault)
                          : loss_symptom(fault, circumstances_of(fault), Doubt::kOfCollector);
    if (symptom.kind == Kind::kLoss) {
      add_size(fault, std::get<LossFigures>(symptom.figures));
    }
    symptom.crossing = crossing_of(fault);
    std::tie(symptom.began, symptom.last_seen) = span_of(fault);
    symptom.crossing.steady_since = symptom.began;
    return symptom;
  }

  const Scope& scope_;
  const Window& window_;
  std::span<const Symptom> known_;
  std::vector<Found> named_;
  std::vector<Found> unplaced_;
  std::vector<Found> sharing_;  // of those, the cables whose neighbours suffer too
  Reading reading_;
};

}  // namespace

Reading interpret(const Scope& scope, const Window& window, std::span<const Symptom> known) {
  return Reader(scope, window, known).read();
}

}  // namespace ibmedic::diagnosis
