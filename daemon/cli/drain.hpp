#pragma once

#include "daemon/protocol/messages.hpp"
#include "lib/async/task.hpp"
#include "lib/config/config.hpp"
#include "lib/diagnosis/policy/drain.hpp"

// `check --drain`: gathers what the policy needs, and carries out its decision.
namespace ibmedic::cli {

// Throws Error unless the caller is root or has the key.
void require_right_to_drain(const Config& config);

// Leaves `standing` empty where no collector answers in time.
Task<> ask_standing(const Config& config, Duration patience,
                    std::optional<protocol::Ack>& standing);

// `facts` has what the check found. It prints "drain REASON", "keep REASON" or "fit", and returns
// the exit status. Collectors have until `deadline`, and Slurm 3 s more.
int decide_drain(const Config& config, policy::Facts facts,
                 const std::optional<protocol::Ack>& standing, Instant deadline);

}  // namespace ibmedic::cli
