#pragma once

#include "daemon/collector/bulletin.hpp"
#include "daemon/protocol/messages.hpp"
#include "lib/config/config.hpp"
#include "lib/diagnosis/policy/drain.hpp"

namespace ibmedic::collector {

// What was arranged before a restart and since. The newer wins.
protocol::DeskState merge(const protocol::DeskState& saved, protocol::DeskState fresh);

// What operators and schedulers have arranged: silences, the pause, and the drains granted. A
// request that makes no sense throws Error, and changes nothing.
class Desk {
 public:
  explicit Desk(Config::Drain limits)
      : cap_{limits.max_hosts, limits.max_percent}, observe_only_(limits.observe_only) {}

  // Takes in the last run's state, once the bulletin has it.
  void restore(const Bulletin& bulletin);
  bool is_restored() const { return restored_; }

  protocol::Done take(const protocol::SilenceRequest& request, const Bulletin& bulletin);
  protocol::Done take(const protocol::PauseRequest& request);
  protocol::Done take(const protocol::DrainRequest& request, const Bulletin& bulletin);
  void release(const std::string& host);

  void add_orders(const std::string& host, protocol::Ack& ack) const;

  std::size_t drain_cap(const Bulletin& bulletin) const;
  std::uint64_t drains_refused() const { return drains_refused_; }
  const protocol::DeskState& state() const { return state_; }

 private:
  std::string why_not_drain(const std::string& host, const Bulletin& bulletin);

  policy::Cap cap_;
  bool observe_only_;
  bool restored_ = false;
  protocol::DeskState state_;
  std::uint64_t drains_refused_ = 0;  // for the cap
};

}  // namespace ibmedic::collector
