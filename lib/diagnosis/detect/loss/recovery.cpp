#include "lib/diagnosis/detect/loss/recovery.hpp"

#include <cmath>

#include "lib/diagnosis/detect/loss/orders.hpp"

namespace ibmedic::diagnosis {
namespace {

using paths::Pair;
using paths::Part;

Failing failing_of(const Symptom& symptom) {
  const auto* loss = std::get_if<LossFigures>(&symptom.figures);
  if (loss != nullptr) {
    return loss->corrupt        ? Failing::kCorrupt
           : loss->delay_us > 0 ? Failing::kLostInQueue
                                : Failing::kLost;
  }
  return symptom.source == Source::kPings && symptom.kind == Kind::kCongestion
             ? Failing::kLostInQueue
             : Failing::kLost;
}

bool is_among(const Scope& scope, paths::EndpointId id, std::span<const std::string> hosts) {
  return std::ranges::binary_search(hosts, scope.group().endpoints[id].end.host);
}

// Without routes, only the pairs of a leaf's own hosts are sure to cross it.
void keep_sure_pairs(const Scope& scope, const Symptom& symptom, std::vector<Pair>& pairs) {
  if (const auto* loss = std::get_if<LossFigures>(&symptom.figures);
      loss != nullptr && loss->place == LossFigures::Place::kNeighbours) {
    std::erase_if(pairs, [&](Pair pair) {
      return !is_among(scope, pair.src, loss->hosts) && !is_among(scope, pair.dst, loss->hosts);
    });
  }
  const auto part = symptom.subject.kind == Subject::Kind::kSwitch && !symptom.crossing.by_tables
                        ? find_part(scope, symptom.subject)
                        : std::nullopt;
  if (part && !symptom.is_vague() && scope.model().tier_of(part->id) == 0) {
    const auto is_on_it = [&](paths::EndpointId id) { return scope.leaf_of(id) == part->id; };
    std::erase_if(pairs, [&](Pair pair) { return !is_on_it(pair.src) && !is_on_it(pair.dst); });
  }
}

// The trunk or switch of a symptom that only traces put on the way of its flows.
std::optional<Part> find_traced_part(const Scope& scope, const Symptom& symptom) {
  const auto part = scope.probed.is_traced() && symptom.crossing.by_tables && !symptom.is_vague()
                        ? find_part(scope, symptom.subject)
                        : std::nullopt;
  const bool is_sure = !part || part->kind == Part::Kind::kOwnCable ||
                       (part->kind == Part::Kind::kSwitch && scope.model().tier_of(part->id) == 0);
  return is_sure ? std::nullopt : part;
}

// Flows that have moved away say nothing of it.
void keep_traced_pairs(const Scope& scope, const Part& part, std::vector<Pair>& pairs) {
  std::erase_if(pairs, [&](Pair pair) {
    return std::ranges::count(scope.probed.slots_of(pair), scope.probed.slot_of(part)) == 0;
  });
}

// Both ways. A fair share of very many tells as much as all.
std::vector<Pair> telling_pairs(const Scope& scope, const Symptom& symptom,
                                std::span<const Symptom> others) {
  constexpr std::size_t kMost = 1000;
  std::vector<const Crossing*> worse;
  for (const Symptom& other : others) {
    // Of two that are alike, the narrower keeps the pairs that they share.
    const Crossing& own = symptom.crossing;
    if (other.serial != symptom.serial && other.source == Source::kPings && other.crossing.pairs &&
        (scope.failing != Failing::kLostInQueue || failing_of(other) == scope.failing) &&
        other.crossing.rate >=
            own.rate / (other.crossing.pairs->size() > own.pairs->size() ? 4 : 8)) {
      worse.push_back(&other.crossing);
    }
  }
  const std::vector<PortPair>& all = *symptom.crossing.pairs;
  std::vector<Pair> pairs;
  for (std::size_t index = 0; index < all.size(); index += 1 + (all.size() / kMost)) {
    const auto pair = scope.pings.pair_of(all[index]);
    if (pair && std::ranges::none_of(worse, [&](auto* other) { return other->has(all[index]); })) {
      for (const Pair way : {*pair, pair->reversed()}) {
        if (scope.pings.is_current(way, scope.inputs.now)) {
          pairs.push_back(way);
        }
      }
    }
  }
  keep_sure_pairs(scope, symptom, pairs);
  if (const auto part = find_traced_part(scope, symptom)) {
    keep_traced_pairs(scope, *part, pairs);
  }
  return pairs;
}

// The rate may have been measured high, since that is when a fault gets noticed.
double least_rate(double rate, double lost) {
  constexpr double kFaintest = 4e-4;
  return std::max(rate * (1 - (1.5 / std::sqrt(std::max(lost, 9.0)))), kFaintest);
}

// Looks for a time since which the pings fit health far better than they fit the fault.
std::optional<Instant> find_end(const Scope& scope, const Symptom& symptom,
                                std::span<const Pair> pairs, const Course& course) {
  // Logarithms of odds. All the pings that are kept must do for a fault that is barely above
  // chance.
  constexpr double kOdds = 14;
  constexpr double kOddsOfAll = 3;
  const Instant now = scope.inputs.now;
  const auto* loss = std::get_if<LossFigures>(&symptom.figures);
  const double known = least_rate(symptom.crossing.rate, loss == nullptr ? 0 : loss->lost);
  const double chance = std::clamp(symptom.crossing.background, known / 200, known / 2);
  // A flow also stops losing when it moves, which only its next trace shows.
  std::vector<Instant> traced(pairs.size(), Instant::max());
  if (std::vector<paths::Exit> path; find_traced_part(scope, symptom)) {
    std::ranges::transform(pairs, traced.begin(), [&](Pair pair) {
      return scope.pings.trace(pair, path).value_or(Instant());
    });
  }
  const auto answered_since = [&](Instant from) {
    double sum = 0;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      if (traced[index] <= from + kLossDeadline) {
        continue;
      }
      const Pair pair = pairs[index];
      const PingLog::Answers answers = scope.pings.answers(pair, from + 1ms);
      sum += known > 0.1 ? answers.certain : answers.estimate;
    }
    return sum;
  };
  double earlier = 0;
  for (const PingFailure& failure : course.failures) {
    earlier += scope.failed(failure);
  }
  const double all_answered = known < kFaintLoss ? answered_since(course.from) : 0;
  double failed = 0;
  for (std::size_t index = 0, next = 0; index <= course.failures.size(); ++index) {
    const bool all = index == course.failures.size();
    const Instant from = all ? course.from : course.failures[index].last;
    const auto needed = [&](double rate) {
      return (failed * std::log(rate / chance)) +
             (all && now - from >= kPingsKept - 10s ? kOddsOfAll : kOdds);
    };
    // Faster pings may bring more than is expected.
    if ((all || index >= next) && 4 * course.expected * to_seconds(now - from) >= needed(known)) {
      next = index + 1 + (index / 2);
      const double answered = answered_since(from);
      // The clean pings that disprove a loss have also diluted its known rate.
      const double lost = earlier - failed;
      const double before = std::max(all_answered - answered, 100 * lost);
      const double rate = lost >= localise::kLive.fewest_lost && all_answered > 0
                              ? std::max(known, least_rate(lost / before, lost))
                              : known;
      if (answered * (rate - chance) >= std::max(needed(rate), kOdds / 2)) {
        return from;
      }
    }
    failed += all ? 0 : scope.failed(course.failures[index]);
  }
  return std::nullopt;
}

std::vector<Pair> pairs_of_hosts(const Scope& scope, std::span<const std::string> hosts,
                                 bool both) {
  const auto has = [&](paths::EndpointId id) { return is_among(scope, id, hosts); };
  std::vector<Pair> pairs;
  std::ranges::copy_if(scope.probed.pairs(), std::back_inserter(pairs), [&](Pair pair) {
    return hosts.empty() ||
           (both ? has(pair.src) && has(pair.dst) : has(pair.src) || has(pair.dst));
  });
  return pairs;
}

std::vector<Pair> list_crossers(const Scope& scope, const Symptom& symptom) {
  const Subject& subject = symptom.subject;
  const auto part = find_part(scope, subject);
  if (part && (part->kind == Part::Kind::kOwnCable || scope.model().has_tables() ||
               scope.probed.is_traced())) {
    return scope.probed.crossers(scope.probed.slot_of(*part));
  }
  if (symptom.crossing.pairs || !subject.own_host().empty()) {
    return {};
  }
  // It is from before a restart, which the pairs do not outlast.
  const bool pair = subject.kind == Subject::Kind::kPair;
  return pairs_of_hosts(scope,
                        pair                            ? subject.hosts
                        : symptom.cut_off_hosts.empty() ? symptom.crossing_hosts
                                                        : symptom.cut_off_hosts,
                        pair);
}

// False where none of its pairs is in this group.
bool locate_crossing(const Scope& scope, Symptom& symptom) {
  Crossing& crossing = symptom.crossing;
  const auto is_here = [&] {
    return crossing.pairs && std::ranges::any_of(*crossing.pairs, [&](PortPair pair) {
             return scope.pings.pair_of(pair).has_value();
           });
  };
  const bool own = !symptom.subject.own_host().empty();
  const bool listable =
      own || (crossing.by_tables && symptom.subject.kind != Subject::Kind::kFabric &&
              symptom.subject.kind != Subject::Kind::kPair);
  if (scope.probed.changed() <= crossing.listed || (crossing.pairs && !listable)) {
    return is_here();
  }
  std::vector<PortPair> pairs;
  for (const Pair pair : list_crossers(scope, symptom)) {
    pairs.push_back(scope.pings.ports_of(pair));
  }
  // Once routes avoid a trunk, the pairs that crossed it say nothing of it.
  if (!pairs.empty() || (!own && is_here())) {
    const bool rerouted = !own && scope.inputs.fabric.routes_changed_at > crossing.listed;
    crossing.pairs = pair_set(std::move(pairs), rerouted ? nullptr : crossing.pairs.get());
    crossing.listed = scope.inputs.now;
  }
  return is_here();
}

}  // namespace

Course follow(const Scope& scope, const Symptom& symptom, std::span<const Symptom> others) {
  constexpr double kFailuresToMeasure = 150;
  const std::vector<Pair> pairs = telling_pairs(scope, symptom, others);
  Course course{.expected = symptom.crossing.rate * scope.probed.pings_per_second() * pairs.size(),
                .checked = !pairs.empty()};
  const std::chrono::duration<double> length(std::clamp(
      kFailuresToMeasure / std::max(course.expected, 1e-3), 4.0, to_seconds(kPingsKept)));
  course.from = std::max({symptom.tentative
                              ? Instant()
                              : symptom.last_seen - std::chrono::duration_cast<Duration>(length),
                          symptom.crossing.steady_since, scope.inputs.now - kPingsKept});
  for (const Pair pair : pairs) {
    scope.pings.add_failures(pair, course.from, course.failures);
  }
  // A part is not shown to be sound by losses that only look like congestion.
  std::erase_if(course.failures, [&](const PingFailure& one) {
    return scope.failing == Failing::kLost ? one.lost == 0 : !scope.has(one);
  });
  std::ranges::sort(course.failures, std::greater(), &PingFailure::last);
  course.ended = find_end(scope, symptom, pairs, course);
  return course;
}

std::vector<Symptom> take_own(const Scope& scope, std::vector<Symptom>& symptoms) {
  std::vector<Symptom> own;
  std::vector<Symptom> others;
  for (Symptom& symptom : symptoms) {
    const bool here = failing_of(symptom) == scope.failing && locate_crossing(scope, symptom);
    (here ? own : others).push_back(std::move(symptom));
  }
  symptoms = std::move(others);
  return own;
}

void keep_unprobed(const Inputs& inputs, std::vector<Symptom> symptoms, Detection& detection) {
  const auto is_known = [&](PortPair pair) {
    return inputs.evidence.has_port(pair.first) && inputs.evidence.has_port(pair.second);
  };
  for (Symptom& symptom : symptoms) {
    const auto& pairs = symptom.crossing.pairs;
    if (pairs && !pairs->empty() && std::ranges::none_of(*pairs, is_known)) {
      continue;  // its hosts have been forgotten
    }
    for (std::size_t index = 0; index < inputs.probed.size() && inputs.is_due(15s); ++index) {
      const Pings pings(inputs.membership, inputs.membership.groups()[index]);
      order_pings({inputs, pings, inputs.probed[index]}, symptom.subject, {},
                  symptom.crossing.by_tables, detection.orders);
    }
    symptom.unchecked = true;
    detection.add(std::move(symptom));
  }
}

}  // namespace ibmedic::diagnosis
