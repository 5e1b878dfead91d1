#include "lib/diagnosis/evidence/pings.hpp"

#include <cmath>

namespace ibmedic::diagnosis {

using paths::EndpointId;
using paths::Pair;

const PingLog::Peer* Pings::find(Pair pair) const {
  const PingLog& log = port(pair.src).pings;
  const std::size_t place = log.find(port(pair.dst).id, pair.flow);
  return place < log.peers().size() ? &log.peers()[place] : nullptr;
}

std::optional<EndpointId> Pings::member_of(PortId port) const {
  const MemberRef* ref = membership_.find_port(port);
  return ref != nullptr && &membership_.groups()[ref->group] == &group_ ? std::optional(ref->id)
                                                                        : std::nullopt;
}

PortPair Pings::ports_of(Pair pair) const {
  return port_pair(group_.port_ids[pair.src], group_.port_ids[pair.dst], pair.flow);
}

std::optional<Pair> Pings::pair_of(PortPair ports) const {
  const auto one = member_of(ports.first);
  const auto other = member_of(ports.second);
  return one && other ? std::optional(Pair{*one, *other, ports.flow}) : std::nullopt;
}

std::optional<Instant> Pings::trace(Pair pair, std::vector<paths::Exit>& path) const {
  Instant traced = Instant::max();
  const std::size_t before = path.size();
  for (const Pair way : {pair, pair.reversed()}) {
    const FlowPath* flow = port(way.src).paths.find(port(way.dst).id, way.flow);
    if (flow == nullptr || !flow->exact ||
        !membership_.traced_routes().follow(*flow, group_.endpoints[way.src],
                                            group_.endpoints[way.dst], path)) {
      path.resize(before);
      return std::nullopt;
    }
    traced = std::min(traced, flow->traced);
  }
  return traced;
}

PingLog::Answers Pings::answers(Pair pair, Instant from) const {
  const PingLog& log = port(pair.src).pings;
  const PingLog::Peer* peer = find(pair);
  return peer == nullptr ? PingLog::Answers()
                         : log.answers(peer - log.peers().data(),
                                       std::max({from, peer->counts_from, port(pair.dst).since,
                                                 port(pair.dst).host->attentive_since}));
}

void Pings::add(Pair pair, const PingLog::Failure& failure, Instant from,
                std::vector<PingFailure>& failures) const {
  const PortRecord& target = port(pair.dst);
  if (failure.first <
          std::max(port(pair.src).pings.peers()[failure.peer].counts_from, target.since) ||
      !target.host->attended(failure.first, failure.last)) {
    return;
  }
  PingFailure counted{failure, pair};
  if (failure.first < from) {
    const double share = to_seconds(failure.last - from) / to_seconds(failure.last - failure.first);
    for (std::uint32_t* count : {&counted.lost, &counted.lost_large, &counted.corrupt}) {
      *count = std::lround(*count * share);
    }
    counted.first = from;
  }
  if (counted.lost + counted.corrupt > 0) {
    failures.push_back(counted);
  }
}

void Pings::add_failures(Pair pair, Instant from, std::vector<PingFailure>& failures) const {
  const PingLog& log = port(pair.src).pings;
  log.for_each_failure(from, [&](const PingLog::Failure& failure) {
    if (const PingLog::Peer& peer = log.peers()[failure.peer];
        peer.port == group_.port_ids[pair.dst] && peer.flow == pair.flow) {
      add(pair, failure, from, failures);
    }
  });
}

std::vector<PingFailure> Pings::failures(Instant from) const {
  std::vector<PingFailure> failures;
  for (EndpointId src = 0; src < group_.members.size(); ++src) {
    const PingLog& log = port(src).pings;
    log.for_each_failure(from, [&](const PingLog::Failure& failure) {
      if (const auto dst = member_of(log.peers()[failure.peer].port)) {
        add({src, *dst, log.peers()[failure.peer].flow}, failure, from, failures);
      }
    });
  }
  return failures;
}

bool Pings::is_current(Pair pair, Instant now) const {
  const PingLog::Peer* peer = find(pair);
  return peer != nullptr && port(pair.src).pings.is_current(*peer, now) &&
         port(pair.dst).host->reporting(now);
}

float Pings::quickest_us(Pair pair) const {
  const PingLog::Peer* peer = find(pair);
  return peer == nullptr ? 0 : peer->quickest_us;
}

float Pings::latest_us(Pair pair) const {
  const PingLog::Peer* peer = find(pair);
  return peer == nullptr ? 0 : peer->quickest_us > 0 ? peer->quickest_us : peer->timing_us;
}

std::vector<Pair> Pings::pairs(Instant now) const { return slower_than(-1, now); }

std::vector<Pair> Pings::slower_than(double microseconds, Instant now) const {
  std::vector<Pair> pairs;
  pairs.reserve(microseconds < 0 ? group_.pairs.size() + (group_.pairs.size() / 64) : 0);
  for (EndpointId src = 0; src < group_.members.size(); ++src) {
    const PingLog& log = port(src).pings;
    const auto first = std::ssize(pairs);
    for (const PingLog::Peer& peer : log.peers()) {
      const bool wanted = peer.quickest_us > microseconds && log.is_current(peer, now);
      if (const auto dst = wanted ? member_of(peer.port) : std::nullopt) {
        pairs.push_back({src, *dst, peer.flow});
      }
    }
    std::sort(pairs.begin() + first, pairs.end());
  }
  return pairs;
}

std::vector<Pair> Pings::stopped(EndpointId src, Instant from, Instant now) const {
  std::vector<Pair> pairs;
  for (const PingLog::Peer& peer : port(src).pings.peers()) {
    if (const auto dst = member_of(peer.port)) {
      if (const Pair pair{src, *dst, peer.flow};
          !is_current(pair, now) && answers(pair, from).estimate > 0) {
        pairs.push_back(pair);
      }
    }
  }
  return pairs;
}

double Pings::completeness(Instant from, Instant now) const {
  double sum = 0;
  double most = 0;
  std::size_t count = 0;
  for (const Member& member : group_.members) {
    if (member.host->reporting(now)) {
      const double covered = std::max(to_seconds(member.port->pings.counted_until() - from), 0.0);
      sum += covered;
      most = std::max(most, covered);
      ++count;
    }
  }
  return most > 0 ? sum / (most * count) : 1;
}

}  // namespace ibmedic::diagnosis
