#include "lib/diagnosis/detect/loss/window.hpp"

#include <set>

#include "lib/base/random.hpp"
#include "lib/diagnosis/detect/loss/symptoms.hpp"

namespace ibmedic::diagnosis {
namespace {

using paths::Pair;
using Slot = ProbedPairs::Slot;

constexpr Duration kTraceHolds = 45s;

// For each slot, how many of the pairs that cross it are wanted.
std::vector<std::uint32_t> find_quotas(const Scope& scope, std::span<const PingFailure> failures,
                                       double pings_of_pair) {
  constexpr std::size_t kMostChosen = 15'000;
  constexpr std::size_t kMostOfOnePart = 2'500;
  // Fewer failures than these name no part, and a few clean pairs clear one that a pair suspects.
  constexpr double kFewestFailures = 4;
  constexpr double kByChance = 4e-4;
  constexpr std::uint32_t kAlibis = 6;
  struct Suspect {
    double excess = 0;
    std::uint32_t records = 0;
    Slot slot = 0;
  };
  const ProbedPairs& probed = scope.probed;
  std::vector<Suspect> suspects(probed.slot_count());
  for (const PingFailure& failure : failures) {
    for (const Slot slot : probed.slots_of(failure.pair)) {
      suspects[slot] = {suspects[slot].excess + scope.failed(failure), suspects[slot].records + 1,
                        slot};
    }
  }
  std::erase_if(suspects, [](const Suspect& one) { return one.excess < kFewestFailures; });
  for (Suspect& suspect : suspects) {
    suspect.excess -= kByChance * pings_of_pair * probed.crosser_count(suspect.slot);
  }
  std::ranges::sort(suspects, std::greater(), &Suspect::excess);
  std::vector<std::uint32_t> quotas(probed.slot_count());
  std::size_t chosen = 0;
  for (const auto& [excess, records, slot] : suspects) {
    const std::size_t crossers = probed.crosser_count(slot);
    if (excess >= kFewestFailures / 2 && crossers <= kMostOfOnePart && chosen < 2 * kMostChosen) {
      chosen += quotas[slot] = chosen < kMostChosen ? crossers : kAlibis;
    }
  }
  return quotas;
}

// Pairs that were ordered may be newer than the list of those probed.
void add_ordered(const Scope& scope, std::vector<Weighted>& chosen) {
  const Membership& membership = scope.inputs.membership;
  for (const auto& [from, to] : scope.inputs.orders.faster) {
    const MemberRef* source = membership.find(from);
    const MemberRef* target = membership.find(to);
    if (source != nullptr && target != nullptr && source->group == target->group &&
        &membership.groups()[source->group] == &scope.group()) {
      chosen.push_back({{source->id, target->id}});
    }
  }
}

// Of the pairs that are no longer pinged, the clean ones must count as well as those that failed.
void add_stopped(const Scope& scope, Instant from, std::vector<Weighted>& chosen) {
  std::set<paths::EndpointId> ports;
  for (const Weighted& failed : chosen) {
    if (!scope.pings.is_current(failed.pair, scope.inputs.now)) {
      ports.insert({failed.pair.src, failed.pair.dst});
    }
  }
  for (const paths::EndpointId port : ports) {
    for (const Pair pair : scope.pings.stopped(port, from, scope.inputs.now)) {
      chosen.push_back({pair});
    }
  }
}

// A switch's ports return one by one. Where only the neighbours by name can speak for a port, those
// of the first are silent or on other switches, and a bad uplink would pass for its cable.
bool awaits_neighbours(const Scope& scope, paths::EndpointId id) {
  constexpr Duration kReturning = 30s;
  const PortRecord& port = scope.pings.port(id);
  return port.returned && scope.inputs.now - port.since < kReturning &&
         !scope.group().endpoints[id].place && scope.trusts_neighbours();
}

}  // namespace

std::vector<PingFailure> Scope::failures(Instant from) const {
  std::vector<PingFailure> all = pings.failures(std::max(from, inputs.fabric.routes_changed_at));
  std::erase_if(all, [&](const PingFailure& one) { return !has(one); });
  return all;
}

std::optional<paths::Part> find_part(const Scope& scope, const Subject& subject) {
  if (subject.own_host().empty()) {
    return paths::find_part(scope.model(), {}, subject);
  }
  const PortRecord* port = scope.inputs.evidence.find_port(on_host(subject));
  const auto pair = port == nullptr ? std::nullopt : scope.pings.pair_of({port->id, port->id});
  return pair ? std::optional(paths::Part{paths::Part::Kind::kOwnCable, pair->src}) : std::nullopt;
}

std::shared_ptr<const std::vector<PortPair>> pair_set(std::vector<PortPair> pairs,
                                                      const std::vector<PortPair>* more) {
  if (more != nullptr) {
    pairs.insert(pairs.end(), more->begin(), more->end());
  }
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  return std::make_shared<const std::vector<PortPair>>(std::move(pairs));
}

double Scope::delay_limit_us(Pair pair) const {
  return diagnosis::delay_limit_us(
      probed.usual_rtt_us(), pings.port(pair.src).timestamps && pings.port(pair.dst).timestamps);
}

std::span<const PingFailure> Window::failures_of(std::size_t count) const {
  return std::ranges::equal_range(failures, counts[count].pair(), {}, &PingFailure::pair);
}

std::vector<Weighted> choose_pairs(const Scope& scope, std::span<const PingFailure> failures,
                                   Duration length) {
  constexpr std::size_t kMostFailing = 20'000;
  constexpr std::size_t kMostStandIns = 6'000;
  const ProbedPairs& probed = scope.probed;
  std::vector<Weighted> chosen;
  for (const PingFailure& failure : failures) {
    if (chosen.empty() || chosen.back().pair != failure.pair) {
      chosen.push_back({failure.pair});
    }
  }
  // Where pings fail all over, a fair share of the pairs tells as much as all of them.
  const std::size_t one_in = (chosen.size() / kMostFailing) + 1;
  const auto is_spare = [&](Pair pair) {
    return one_in > 1 &&
           mix(std::min(pair.src, pair.dst), std::max(pair.src, pair.dst)) % one_in != 0;
  };
  add_stopped(scope, scope.inputs.now - length, chosen);
  add_ordered(scope, chosen);
  const std::size_t count = probed.pairs().size() / one_in;
  const auto weight = static_cast<std::uint32_t>(
      probed.is_large() ? std::max<std::size_t>(count / kMostStandIns, 6) : 1);
  std::vector<std::uint32_t> quotas;
  if (weight > 1) {
    quotas = find_quotas(scope, failures, probed.pings_per_second() * to_seconds(length));
  }
  for (const Pair pair : probed.pairs()) {
    bool wanted = weight == 1;
    for (const Slot slot : wanted ? std::span<const Slot>() : probed.slots_of(pair)) {
      wanted = wanted || quotas[slot] > 0;
      quotas[slot] -= quotas[slot] > 0 ? 1 : 0;
    }
    if (wanted || mix(~pair.src, pair.dst) <= UINT64_MAX / weight) {
      chosen.push_back({pair, wanted ? 1 : weight});
    }
  }
  std::erase_if(chosen, [&](const Weighted& one) { return is_spare(one.pair); });
  std::ranges::sort(chosen, {},
                    [](const Weighted& one) { return std::pair(one.pair, one.weight); });
  chosen.erase(std::ranges::unique(chosen, {}, &Weighted::pair).begin(), chosen.end());
  return chosen;
}

Window read_window(const Scope& scope, Instant from, std::vector<paths::Part> believed,
                   const std::function<bool(PortPair)>& is_unwanted) {
  const Inputs& inputs = scope.inputs;
  const auto is_left_out = [&](Pair pair) {
    return is_unwanted(scope.pings.ports_of(pair)) || awaits_neighbours(scope, pair.src) ||
           awaits_neighbours(scope, pair.dst);
  };
  Window window{.from = std::max(from, inputs.fabric.routes_changed_at),
                .believed = std::move(believed),
                .failures = scope.failures(from)};
  std::erase_if(window.failures, [&](const PingFailure& one) { return is_left_out(one.pair); });
  if (window.failures.empty()) {
    return window;
  }
  std::ranges::sort(window.failures, {}, &PingFailure::pair);
  std::set<Pair> queued;
  for (const PingFailure& failure : scope.failing == Failing::kLost
                                        ? scope.pings.failures(window.from)
                                        : std::vector<PingFailure>()) {
    if (scope.is_delayed(failure)) {
      queued.insert(failure.pair);
    }
  }
  // What such a pair loses is put down to its queue, so it cannot speak for the parts on its way.
  const auto is_queued = [&](Pair pair) {
    return !queued.empty() &&
           !std::ranges::binary_search(window.failures, pair, {}, &PingFailure::pair) &&
           (queued.contains(pair) || scope.pings.quickest_us(pair) > scope.delay_limit_us(pair));
  };
  const Duration length = inputs.now - window.from;
  for (const auto [pair, weight] : choose_pairs(scope, window.failures, length)) {
    if (is_left_out(pair) || is_queued(pair)) {
      continue;
    }
    localise::PairCount& count = window.counts.emplace_back(pair.src, pair.dst);
    count.flow = pair.flow;
    Instant first_failure = Instant::max();
    for (const PingFailure& failure : window.failures_of(window.counts.size() - 1)) {
      count.lost += scope.failed(failure);
      first_failure = std::min(first_failure, failure.first);
    }
    // A flow may have moved unseen, so one that fails waits for its next trace.
    if (const auto traced = scope.pings.trace(pair, count.path);
        traced && count.lost > 0 &&
        *traced < std::max(first_failure - kTraceHolds, inputs.evidence.flows_moved())) {
      count.path.clear();
    }
    // A fraction of a ping is a whole one in that share of the pairs.
    const double dither =
        static_cast<double>((mix(pair.src, pair.dst) + (389 * std::uint64_t{pair.flow})) % 1024) /
        1024;
    const PingLog::Answers answers = scope.pings.answers(pair, window.from);
    const auto answered = static_cast<std::uint64_t>((answers.estimate * weight) + dither);
    count.sent = scope.corrupt() ? std::max(answered, count.lost) : answered + count.lost;
    window.surely_answered.push_back(answers.certain);
  }
  // Chance losses bunch in a short window. They seem more still where the agents that have lost
  // nothing are yet to report.
  localise::Strictness strictness = localise::kLive;
  strictness.background /=
      (length > 1min ? 5 : 1) * std::max(scope.pings.completeness(window.from, inputs.now), 0.01);
  // In a long one there are many more times at which a run of bad luck could begin.
  strictness.evidence += length > 30s ? 3 : 0;
  window.found = localise::find_loss(scope.model(), scope.group().endpoints, window.counts,
                                     strictness, inputs.fabric.errors, window.believed);
  return window;
}

}  // namespace ibmedic::diagnosis
