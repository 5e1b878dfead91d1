#include "daemon/cli/own_host.hpp"

#include <algorithm>

#include "daemon/agent/saved_state.hpp"
#include "daemon/cli/client.hpp"
#include "daemon/cli/output.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::cli {
namespace {

Task<> ask(const Config& config, protocol::HostRequest request, Duration patience, OwnHost& own) {
  try {
    const auto status =
        protocol::expect<HostStatus>(co_await ask_agent(config, std::move(request), patience));
    own = {status.name,
           status.used_ports.size() + std::ranges::count_if(status.ports, &PortStatus::expected)};
  } catch (const Error&) {
    const protocol::AgentState memory = agent::SavedState::peek(config);
    own = {memory.slurm_name, memory.used_ports.size()};
  }
}

}  // namespace

OwnHost find_own_host(const Config& config, bool teach, Duration patience) {
  const std::string in_slurm(environment("SLURMD_NODENAME"));
  OwnHost own;
  run_loop(
      ask(config,
          teach ? protocol::HostRequest{in_slurm, proof_of_key(config)} : protocol::HostRequest(),
          patience, own));
  // Findings name the host as its agent does, which `teach` has brought in line.
  if (config.agent.named || (own.name.empty() && in_slurm.empty())) {
    own.name = config.agent.name;
  } else if (own.name.empty()) {
    own.name = in_slurm;
  }
  return own;
}

}  // namespace ibmedic::cli
