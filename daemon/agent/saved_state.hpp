#pragma once

#include "daemon/protocol/messages.hpp"
#include "lib/config/config.hpp"
#include "lib/store/state_file.hpp"

namespace ibmedic::agent {

// This host's record in state_dir. That may be on shared storage, or in an image of another host:
// the first host has agent.db, and each other a file of its own. Its calls block.
class SavedState {
 public:
  explicit SavedState(const Config& config);

  // No value where the file cannot be read just now.
  std::optional<protocol::AgentState> load();
  void save(protocol::AgentState state);

  // For a command, while no agent answers. It changes no file.
  static protocol::AgentState peek(const Config& config);

 private:
  std::string host_;
  StateFile file_;
};

}  // namespace ibmedic::agent
