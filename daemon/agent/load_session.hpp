#pragma once

#include <memory>

#include "daemon/protocol/messages.hpp"
#include "probes/load.hpp"

namespace ibmedic::agent {

class Agent;

// This host's part in one round of `accept` or `verify`. The load stops when it goes.
class LoadSession {
 public:
  LoadSession(Agent& agent, const protocol::LoadRequest& request);
  LoadSession(const LoadSession&) = delete;
  LoadSession& operator=(const LoadSession&) = delete;
  ~LoadSession() { *times_.stopped = true; }

  [[nodiscard]] protocol::LoadState state() const;

 private:
  probes::LoadTimes times_;
  std::size_t flows_ = 0;
  std::shared_ptr<protocol::LoadState> state_ = std::make_shared<protocol::LoadState>();
};

}  // namespace ibmedic::agent
