// Paths on which even the quickest round trips are slow.

#include "lib/diagnosis/detect/loss/recovery.hpp"
#include "lib/diagnosis/detect/loss/symptoms.hpp"

namespace ibmedic::diagnosis {
namespace {

using paths::Pair;

// How many times its limit a pair's quickest round trip takes; 0 where it is not known.
double slowness(const Scope& scope, Pair pair) {
  return scope.pings.quickest_us(pair) / scope.delay_limit_us(pair);
}

// False where it is over.
bool follow_delay(const Scope& scope, Symptom& symptom) {
  std::size_t timed = 0;
  std::size_t slow = 0;
  for (const PortPair ports : *symptom.crossing.pairs) {
    const auto pair = scope.pings.pair_of(ports);
    for (const Pair way : pair ? std::vector{*pair, pair->reversed()} : std::vector<Pair>()) {
      if (const double times = slowness(scope, way);
          times > 0 && scope.pings.is_current(way, scope.inputs.now)) {
        ++timed;
        slow += times > 1 ? 1 : 0;
      }
    }
  }
  symptom.unchecked = timed == 0;
  symptom.last_seen = timed == 0 ? symptom.last_seen : scope.inputs.now;
  return 5 * slow >= 3 * timed;
}

// Queues that make pings wait on a port that a job uses, or that drop some too, are load.
bool is_load(const Scope& scope, const localise::Fault& fault,
             std::span<const localise::PairCount> counts) {
  const Instant from = scope.inputs.now - 30s;
  if (fault.part.kind == paths::Part::Kind::kOwnCable &&
      scope.pings.port(fault.part.id).load != Load::kUnknown) {
    return scope.pings.port(fault.part.id).busy_until >= from;
  }
  std::vector<PingFailure> failures;
  std::size_t busy = 0;
  for (const std::size_t index : fault.explains) {
    const Pair pair = counts[index].pair();
    scope.pings.add_failures(pair, from, failures);
    busy += std::max(scope.pings.port(pair.src).busy_until,
                     scope.pings.port(pair.dst).busy_until) >= from;
  }
  return 2 * busy > fault.explains.size() || failures.size() >= 2 + (fault.explains.size() / 200);
}

std::vector<Symptom> localise_delay(const Scope& scope, std::vector<PingFailure> slow) {
  // The localiser sees each time as a share of its limit, since the limits differ.
  constexpr double kScale = 1000;
  constexpr std::uint64_t kEnoughReplies = 5;
  std::vector<localise::PairCount> counts;
  for (const auto [pair, weight] : choose_pairs(scope, slow, 0s)) {
    if (const double times = slowness(scope, pair); times > 0) {
      counts.push_back(
          {pair.src, pair.dst, kEnoughReplies, 0, times > 1 ? 2 * kScale : 0, pair.flow});
      scope.pings.trace(pair, counts.back().path);
    }
  }
  std::vector<Symptom> symptoms;
  for (localise::Fault& fault : localise::find_delay(scope.model(), scope.group().endpoints, counts,
                                                     localise::kLive, {.excess_us = kScale})
                                    .faults) {
    std::vector<float> times;
    std::vector<PortPair> pairs;
    for (const std::size_t index : fault.explains) {
      times.push_back(scope.pings.quickest_us(counts[index].pair()));
      pairs.push_back(scope.pings.ports_of(counts[index].pair()));
    }
    std::ranges::sort(times);
    fault.delay_us = times[times.size() / 2] - scope.probed.usual_rtt_us();
    // Probes cannot tell a slow cable from a slow host, and cables are seldom slow.
    fault.subject = fault.alternatives.empty() ? on_host(fault.subject) : fault.subject;
    Symptom& symptom = symptoms.emplace_back(delay_symptom(fault));
    symptom.crossing.pairs = pair_set(std::move(pairs));
    if (is_load(scope, fault, counts)) {
      symptom.kind = Kind::kCongestion;
      symptom.severity = Severity::kInfo;
    }
  }
  return symptoms;
}

void detect_in_group(const Scope& scope, std::vector<Symptom> known, Detection& detection) {
  std::erase_if(known, [&](Symptom& symptom) { return !follow_delay(scope, symptom); });
  std::vector<PingFailure> slow;
  bool news = false;
  for (const Pair pair :
       scope.pings.slower_than(2 * scope.probed.usual_rtt_us(), scope.inputs.now)) {
    if (slowness(scope, pair) > 1) {
      slow.push_back({{.lost = 5}, pair});
      news = news || std::ranges::none_of(known, [&](const Symptom& symptom) {
               return symptom.crossing.has(scope.pings.ports_of(pair));
             });
    }
  }
  if (!slow.empty() && (news || scope.inputs.is_due(1min))) {
    for (Symptom& found : localise_delay(scope, std::move(slow))) {
      std::erase_if(known, [&](const Symptom& old) {
        const auto shared = std::ranges::count_if(
            *old.crossing.pairs, [&](PortPair pair) { return found.crossing.has(pair); });
        const bool same = part_id(old.subject) == part_id(found.subject) ||
                          5 * shared >= 4 * std::ssize(*old.crossing.pairs);
        if (same && old.serial != 0) {
          found.serial = old.serial;
          found.began = old.began;
        }
        return same;
      });
      known.push_back(std::move(found));
    }
  }
  for (Symptom& symptom : known) {
    // Pairs are timed one after another, so a part may yet appear behind the first.
    symptom.tentative = symptom.kind == Kind::kDelay && symptom.is_vague() &&
                        (symptom.began == Instant() || scope.inputs.now - symptom.began < 30s);
    detection.add(std::move(symptom));
  }
}

}  // namespace

void detect_delay(const Inputs& inputs, Detection& detection) {
  constexpr Duration kRestForEachPort = 300us;
  if (!inputs.is_due(
          std::max<Duration>(4s, kRestForEachPort * std::ssize(inputs.membership.ports())))) {
    return detection.repeat(Source::kRoundTrips);
  }
  std::vector<Symptom> known;
  std::ranges::copy_if(detection.before(), std::back_inserter(known),
                       [](const Symptom& old) { return old.source == Source::kRoundTrips; });
  if (known.empty() && inputs.now - inputs.evidence.latest().slow > 1min) {
    return;
  }
  for (std::size_t index = 0; index < inputs.probed.size(); ++index) {
    const Scope scope{
        inputs, {inputs.membership, inputs.membership.groups()[index]}, inputs.probed[index]};
    detect_in_group(scope, take_own(scope, known), detection);
  }
  keep_unprobed(inputs, std::move(known), detection);
}

}  // namespace ibmedic::diagnosis
