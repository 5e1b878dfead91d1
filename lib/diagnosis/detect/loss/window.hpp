#pragma once

#include "lib/diagnosis/detection.hpp"
#include "lib/diagnosis/localise/localise.hpp"

namespace ibmedic::diagnosis {

// One kind of failure, loss or corruption, among the pings of one group.
struct Scope {
  const Inputs& inputs;
  Pings pings;
  const ProbedPairs& probed;
  bool corrupt = false;

  const Group& group() const { return pings.group(); }
  const paths::PathModel& model() const { return inputs.membership.model(); }
  std::uint32_t failed(const PingFailure& one) const { return corrupt ? one.corrupt : one.lost; }
  std::vector<PingFailure> failures(Instant from) const;
  double delay_limit_us(paths::Pair pair) const;
};

// The cable or switch that a subject names, where this group has it.
std::optional<paths::Part> find_part(const Scope& scope, const Subject& subject);

// The pings since some time, and what the localiser makes of them.
struct Window {
  Instant from;
  std::vector<paths::Part> believed;        // proved before
  std::vector<localise::PairCount> counts;  // sorted by pair
  std::vector<double> surely_answered;      // in step with them
  std::vector<PingFailure> failures;        // sorted by pair
  localise::Localisation found;

  std::span<const PingFailure> failures_of(std::size_t count) const;
};

// The pairs that `is_left_out` accepts play no part.
Window read_window(const Scope& scope, Instant from, std::vector<paths::Part> believed,
                   const std::function<bool(PortPair)>& is_left_out);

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
