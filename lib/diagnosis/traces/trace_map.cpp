#include "lib/diagnosis/traces/trace_map.hpp"

#include "lib/diagnosis/traces/traced_topology.hpp"

namespace ibmedic::traces {

Duration rest_between_maps(const diagnosis::Evidence& evidence) {
  constexpr Duration kForEachPort = 2ms;
  return std::max<Duration>(1s, kForEachPort * static_cast<int>(evidence.port_count()));
}

const std::shared_ptr<const fabric::Topology>& TraceMap::follow(
    const diagnosis::Evidence& evidence, const std::shared_ptr<const Names>& names, Instant now) {
  // By then the first traces have shown each link both ways, if they can.
  constexpr Duration kFirstTraces = 1min;
  constexpr Duration kLongestRest = 10min;
  const std::uint64_t version = evidence.paths_version() + evidence.version();
  const bool has_waited = first_step_ && now - *first_step_ > kFirstTraces;
  const bool is_stale = names != names_ || has_waited != has_waited_;
  const Duration rest =
      version == version_ && !is_stale ? kLongestRest : rest_between_maps(evidence);
  if (evidence.paths_version() == 0 || now - learned_ < rest) {
    return topology_;
  }
  version_ = version;
  learned_ = now;
  names_ = names;
  has_waited_ = has_waited;
  if (steps_.learn(evidence, now) || is_stale) {
    first_step_ = first_step_.value_or(now);
    fabric::Topology topology = make_topology(evidence, steps_, *names, has_waited);
    if (topology != *topology_) {
      topology_ = std::make_shared<const fabric::Topology>(std::move(topology));
    }
  }
  return topology_;
}

}  // namespace ibmedic::traces
