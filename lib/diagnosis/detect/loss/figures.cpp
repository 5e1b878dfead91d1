#include "lib/diagnosis/detect/loss/figures.hpp"

#include "lib/diagnosis/detect/loss/symptoms.hpp"
#include "lib/diagnosis/paths/traffic.hpp"

namespace ibmedic::diagnosis {
namespace {

using Found = localise::Fault;
using paths::Part;

bool has_queues(const Scope& scope, const Part& part) {
  fabric::LinkId link = part.kind == Part::Kind::kTrunk ? part.id : fabric::kNoLink;
  if (part.kind == Part::Kind::kOwnCable) {
    if (scope.pings.port(part.id).is_congested(scope.inputs.now)) {
      return true;
    }
    const auto& place = scope.group().endpoints[part.id].place;
    link = place ? scope.model().topology().port(*place).link : link;
  }
  const auto& links = scope.inputs.fabric.errors.links;
  return link < links.size() && std::ranges::any_of(links[link], &fabric::DirectionErrors::waits);
}

Circumstances circumstances_of(const Scope& scope, const Window& window, const Found& fault) {
  Circumstances known;
  for (const std::size_t index : fault.explains) {
    for (const PingFailure& failure : window.failures_of(index)) {
      if (failure.timed || scope.is_delayed(failure)) {
        known.add(failure.lost, failure.rtt_us, scope.delay_limit_us(failure.pair));
      }
    }
  }
  known.queues = has_queues(scope, fault.part);
  if (fault.part.kind == Part::Kind::kOwnCable) {
    known.awaits_times = known.timed < std::min(static_cast<double>(fault.lost) / 3, 30.0);
    const PortRecord& port = scope.pings.port(fault.part.id);
    // An agent learns of a job's traffic some seconds after it begins.
    const bool idle = port.load == Load::kIdle && scope.inputs.now - window.from > 18s;
    known.load = port.busy_until >= window.from ? Load::kBusy : idle ? Load::kIdle : Load::kUnknown;
    known.erring = std::ranges::any_of(port.host->symptoms, [&](const Symptom& own) {
      return own.kind == Kind::kErrors && part_id(own.subject) == part_id(fault.subject);
    });
  }
  return known;
}

// Half of all pings are large, so chance gives such a split once in 3,000 times.
void add_size(const Scope& scope, const Window& window, const Found& fault, LossFigures& figures) {
  constexpr std::uint64_t kFewest = 16;
  std::uint64_t large = 0;
  std::uint32_t size = UINT32_MAX;
  for (const std::size_t index : fault.explains) {
    for (const PingFailure& failure : window.failures_of(index)) {
      large += failure.lost_large;
      size = std::min({size, scope.group().members[failure.pair.src].peer.address.mtu,
                       scope.group().members[failure.pair.dst].peer.address.mtu});
    }
  }
  // Sizes take turns for each peer, so in less time than that all may have been large.
  if (const auto [first, last] = span_of(window, fault);
      large >= kFewest && 10 * (failed_in(window, fault) - large) <= large && last - first >= 2s) {
    figures.size = size;
    figures.crossed = std::max(figures.crossed / 2, figures.lost);
    figures.rate = std::min(2 * figures.rate, 1.0);
  }
}

Crossing crossing_of(const Scope& scope, const Window& window, const Found& fault) {
  std::vector<PortPair> pairs;
  double sent = 0;
  for (const std::size_t index : fault.crosses) {
    const localise::PairCount& count = window.counts[index];
    pairs.push_back(scope.pings.ports_of(count.pair()));
    sent += static_cast<double>(count.sent);
  }
  return {.pairs = pair_set(std::move(pairs)),
          .by_tables = window.found.by_tables,
          .rate = std::min(static_cast<double>(fault.lost) / std::max(sent, 1.0), 1.0),
          .background = window.found.background};
}

}  // namespace

std::uint64_t failed_in(const Window& window, const Found& fault) {
  std::uint64_t sum = 0;
  for (const std::size_t index : fault.explains) {
    sum += window.counts[index].lost;
  }
  return sum;
}

std::pair<Instant, Instant> span_of(const Window& window, const Found& fault) {
  std::vector<Instant> firsts;
  std::vector<Instant> lasts;
  for (const std::size_t index : fault.explains) {
    for (const PingFailure& failure : window.failures_of(index)) {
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

bool is_total(const Window& window, const Found& fault) {
  double answered = 0;
  for (const std::size_t index : fault.crosses) {
    answered += window.surely_answered[index];
  }
  return fault.total || (fault.subject.kind != Subject::Kind::kFabric && fault.rate >= kMayBeDead &&
                         answered < 0.02 * static_cast<double>(fault.lost));
}

Symptom symptom_of(const Scope& scope, const Window& window, Found fault) {
  if (is_total(window, fault) && fault.subject.kind != Subject::Kind::kFabric) {
    if (!std::exchange(fault.total, true) && fault.part.kind == Part::Kind::kSwitch &&
        fault.alternatives.empty()) {
      fault.cut_off_hosts =
          paths::hosts_cut_off(scope.model(), scope.group().endpoints, {&fault.part, 1});
    }
    fault.rate = 1;
    fault.crossed = fault.lost;
  }
  Symptom symptom = scope.corrupt() ? corruption_symptom(fault)
                                    : loss_symptom(fault, circumstances_of(scope, window, fault),
                                                   Doubt::kOfCollector);
  if (symptom.kind == Kind::kLoss) {
    add_size(scope, window, fault, std::get<LossFigures>(symptom.figures));
  }
  symptom.crossing = crossing_of(scope, window, fault);
  std::tie(symptom.began, symptom.last_seen) = span_of(window, fault);
  symptom.crossing.steady_since = symptom.began;
  return symptom;
}

}  // namespace ibmedic::diagnosis
