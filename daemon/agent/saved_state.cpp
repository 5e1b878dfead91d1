#include "daemon/agent/saved_state.hpp"

#include <algorithm>

#include "daemon/common/service.hpp"
#include "daemon/protocol/calls.hpp"
#include "lib/host/files.hpp"

namespace ibmedic::agent {
namespace {

constexpr const char* kKey = "memory";
constexpr const char* kFirstFile = "agent.db";

protocol::AgentState memory_in(const StateFile::Values& values) {
  try {
    const auto value = values.find(kKey);
    return value == values.end()
               ? protocol::AgentState()
               : protocol::expect<protocol::AgentState>(protocol::decode(value->second));
  } catch (const Error&) {
    return {};  // all of it is learned again
  }
}

// A record without a name may still tell: no host is its own peer.
bool may_belong_to(const std::string& host, const protocol::AgentState& state) {
  return state.host.empty()
             ? std::ranges::none_of(state.peers,
                                    [&](const auto& list) {
                                      return std::ranges::count(list.second, host, &Peer::host) > 0;
                                    })
             : state.host == host;
}

protocol::AgentState own_memory(const std::string& host, const StateFile::Values& values) {
  const protocol::AgentState state = memory_in(values);
  return may_belong_to(host, state) ? state : protocol::AgentState();
}

std::string file_name(const Config& config) {
  std::string own = "agent-" + config.agent.name + ".db";
  std::ranges::replace(own, '/', '_');
  const std::string folder = config.state_dir + "/";
  return !host::is_there(folder + own) &&
                 may_belong_to(config.agent.name, memory_in(StateFile::peek(folder + kFirstFile)))
             ? kFirstFile
             : own;
}

}  // namespace

SavedState::SavedState(const Config& config)
    : host_(config.agent.name), file_(state_file(config, file_name(config))) {}

std::optional<protocol::AgentState> SavedState::load() {
  const auto values = file_.load();
  return values ? std::optional(own_memory(host_, *values)) : std::nullopt;
}

void SavedState::save(protocol::AgentState state) {
  state.host = host_;
  file_.save({{kKey, protocol::encode(state)}});
}

protocol::AgentState SavedState::peek(const Config& config) {
  return own_memory(config.agent.name, StateFile::peek(config.state_dir + "/" + file_name(config)));
}

}  // namespace ibmedic::agent
