#pragma once

#include "daemon/collector/round_result.hpp"
#include "daemon/protocol/messages.hpp"
#include "lib/config/config.hpp"
#include "lib/diagnosis/policy/drain.hpp"

namespace ibmedic::collector {

// What was arranged before a restart and since. The newer wins.
protocol::ControlState merge(const protocol::ControlState& saved, protocol::ControlState fresh);

// What operators and schedulers have arranged: silences, the pause, and the drains granted. A
// request that makes no sense throws Error, and changes nothing.
class Controls {
 public:
  explicit Controls(Config::Drain limits)
      : cap_{limits.max_hosts, limits.max_percent}, observe_only_(limits.observe_only) {}

  // Takes in the last run's state, once the result has it.
  void restore(const RoundResult& result);
  bool is_restored() const { return restored_; }

  protocol::Done take(const protocol::SilenceRequest& request, const RoundResult& result);
  protocol::Done take(const protocol::PauseRequest& request);
  protocol::Done take(const protocol::DrainRequest& request, const RoundResult& result);
  void release(const std::string& host);

  // Ends the silences that are over, and what hosts were awaited or held for. Returns whether the
  // state has changed.
  bool follow(const RoundResult& result);

  void add_orders(const std::string& host, protocol::Ack& ack) const;

  std::size_t drain_cap(const RoundResult& result) const;
  std::uint64_t drains_refused() const { return drains_refused_; }
  const protocol::ControlState& state() const { return state_; }

 private:
  void note_hosts_off(const RoundResult& result);
  void note_drain(const protocol::DrainRequest& request, const RoundResult& result);
  bool is_held(const std::string& host) const;
  std::string why_not_drain(const std::string& host, const RoundResult& result);

  policy::Cap cap_;
  bool observe_only_;
  bool restored_ = false;
  protocol::ControlState state_;
  std::uint64_t drains_refused_ = 0;  // for the cap
};

}  // namespace ibmedic::collector
