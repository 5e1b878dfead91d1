#include "daemon/agent/saved_memory.hpp"

#include <algorithm>

#include "daemon/common/service.hpp"
#include "daemon/protocol/calls.hpp"
#include "lib/host/files.hpp"

namespace ibmedic::agent {
namespace {

constexpr const char* kKey = "memory";
constexpr const char* kFirstFile = "agent.db";

protocol::AgentMemory memory_in(const StateFile::Values& values) {
  try {
    const auto value = values.find(kKey);
    return value == values.end()
               ? protocol::AgentMemory()
               : protocol::expect<protocol::AgentMemory>(protocol::decode(value->second));
  } catch (const Error&) {
    return {};  // all of it is learned again
  }
}

// A record without a name may still tell: no host is its own peer.
bool may_belong_to(const std::string& host, const protocol::AgentMemory& memory) {
  return memory.host.empty()
             ? std::ranges::none_of(memory.peers,
                                    [&](const auto& list) {
                                      return std::ranges::count(list.second, host, &Peer::host) > 0;
                                    })
             : memory.host == host;
}

protocol::AgentMemory own_memory(const std::string& host, const StateFile::Values& values) {
  const protocol::AgentMemory memory = memory_in(values);
  return may_belong_to(host, memory) ? memory : protocol::AgentMemory();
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

SavedMemory::SavedMemory(const Config& config)
    : host_(config.agent.name), file_(state_file(config, file_name(config))) {}

std::optional<protocol::AgentMemory> SavedMemory::load() {
  const auto values = file_.load();
  return values ? std::optional(own_memory(host_, *values)) : std::nullopt;
}

void SavedMemory::save(protocol::AgentMemory memory) {
  memory.host = host_;
  file_.save({{kKey, protocol::encode(memory)}});
}

protocol::AgentMemory SavedMemory::peek(const Config& config) {
  return own_memory(config.agent.name, StateFile::peek(config.state_dir + "/" + file_name(config)));
}

}  // namespace ibmedic::agent
