#pragma once

#include "lib/diagnosis/detection.hpp"
#include "lib/diagnosis/localise/localise.hpp"

namespace ibmedic::diagnosis {

// Each is localised apart, so that a job's congestion neither hides a bad part nor passes for one.
enum class Failing : std::uint8_t {
  kLost,
  kLostInQueue,  // while the round trips beside it were delayed
  kCorrupt,
};

// One kind of failure among the pings of one group.
struct Scope {
  const Inputs& inputs;
  Pings pings;
  const ProbedPairs& probed;
  Failing failing = Failing::kLost;

  bool corrupt() const { return failing == Failing::kCorrupt; }
  const Group& group() const { return pings.group(); }
  const paths::PathModel& model() const { return inputs.membership.model(); }
  paths::SwitchId leaf_of(paths::EndpointId port) const {
    return model().leaf_of(group().endpoints[port].place);
  }
  std::uint32_t failed(const PingFailure& one) const { return corrupt() ? one.corrupt : one.lost; }
  bool is_delayed(const PingFailure& one) const { return one.rtt_us > delay_limit_us(one.pair); }
  bool has(const PingFailure& one) const {
    return failed(one) > 0 && (corrupt() || is_delayed(one) == (failing == Failing::kLostInQueue));
  }
  // Among fewer ports, one more bad cable costs every host a good share of its pings.
  bool trusts_neighbours() const { return !corrupt() && group().members.size() >= 8; }
  std::vector<PingFailure> failures(Instant from) const;
  double delay_limit_us(paths::Pair pair) const;
};

// The cable or switch that a subject names, where this group has it.
std::optional<paths::Part> find_part(const Scope& scope, const Subject& subject);

// Sorted, each once, and with those of `more` where there are any.
std::shared_ptr<const std::vector<PortPair>> pair_set(std::vector<PortPair> pairs,
                                                      const std::vector<PortPair>* more = nullptr);

// The pings since some time, and what the localiser makes of them.
struct Window {
  Instant from;
  std::vector<paths::Part> believed;        // proved before
  std::vector<localise::PairCount> counts;  // sorted by pair
  std::vector<double> surely_answered;      // in step with them
  std::vector<PingFailure> failures;        // sorted by pair
  localise::Localisation found;

  bool believes(const paths::Part& part) const { return std::ranges::count(believed, part) > 0; }
  std::span<const PingFailure> failures_of(std::size_t count) const;
};

// The pairs that `is_unwanted` accepts play no part.
Window read_window(const Scope& scope, Instant from, std::vector<paths::Part> believed,
                   const std::function<bool(PortPair)>& is_unwanted);

// A large group has too many pairs to localise over, and nearly all of them are clean. So the
// localiser gets those that fail, those that cross the parts where they do, and a few others that
// stand for the rest.
struct Weighted {
  paths::Pair pair;
  std::uint32_t weight = 1;
};
std::vector<Weighted> choose_pairs(const Scope& scope, std::span<const PingFailure> failures,
                                   Duration length);

}  // namespace ibmedic::diagnosis
