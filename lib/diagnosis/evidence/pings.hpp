#pragma once

#include "lib/diagnosis/evidence/membership.hpp"

namespace ibmedic::diagnosis {

struct PingFailure : PingLog::Failure {
  paths::Pair pair;
};

// The pings of one group that can be held against the fabric: those between ports that have not
// been reset since, to an agent that is known to have been running.
class Pings {
 public:
  Pings(const Membership& membership, const Group& group)
      : membership_(membership), group_(group) {}

  const Group& group() const { return group_; }
  const PortRecord& port(paths::EndpointId id) const { return *group_.members[id].port; }

  // Appends the trunks of a routed flow's round trip, and returns by when both ways had last been
  // traced. No value where the traces do not tell them.
  std::optional<Instant> trace(paths::Pair pair, std::vector<paths::Exit>& path) const;

  PingLog::Answers answers(paths::Pair pair, Instant from) const;
  // Of an interval that began before `from`, these give their share.
  void add_failures(paths::Pair pair, Instant from, std::vector<PingFailure>& failures) const;
  std::vector<PingFailure> failures(Instant from) const;

  // Whether the first port still pings the second, and a loss would count.
  bool is_current(paths::Pair pair, Instant now) const;
  // The quickest round trip of late; 0 where it is not known.
  float quickest_us(paths::Pair pair) const;
  // The same, or that of the first few pings.
  float latest_us(paths::Pair pair) const;

  // The current pairs for which that is longer than this, sorted.
  std::vector<paths::Pair> slower_than(double microseconds, Instant now) const;
  // Every pair that is current, sorted.
  std::vector<paths::Pair> pairs(Instant now) const;
  // Those on which a port has had answers since `from`, and pings no longer.
  std::vector<paths::Pair> stopped(paths::EndpointId src, Instant from, Instant now) const;

  // The share of the time since `from` for which the agents have reported.
  double completeness(Instant from, Instant now) const;

  PortPair ports_of(paths::Pair pair) const;
  // No value unless both are in this group.
  std::optional<paths::Pair> pair_of(PortPair ports) const;

 private:
  const PingLog::Peer* find(paths::Pair pair) const;
  std::optional<paths::EndpointId> member_of(PortId port) const;
  void add(paths::Pair pair, const PingLog::Failure& failure, Instant from,
           std::vector<PingFailure>& failures) const;

  const Membership& membership_;
  const Group& group_;
};

}  // namespace ibmedic::diagnosis
