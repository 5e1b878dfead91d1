#include "daemon/cli/drain.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "daemon/cli/client.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/common/process.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/policy/slurm_drains.hpp"
#include "lib/rdma/completion_queue.hpp"

namespace ibmedic::cli {
namespace {

using Place = policy::Decision::Place;
using Verdict = policy::Decision::Verdict;

constexpr std::size_t kLongestLine = 200;
constexpr Duration kSlurmPatience = 3s;

protocol::Done tell(const Config& config, std::string reason, bool granted, Instant deadline) {
  return tell_collectors(
      config,
      protocol::DrainRequest{config.agent.name, std::move(reason), proof_of_key(config), granted},
      std::max<Duration>(deadline - Clock::now(), 50ms));
}

// Throws Error.
std::string run_sinfo() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Error("cannot run sinfo");
  }
  const pid_t process =
      start_program({"env", "-u", "SLURM_TIME_FORMAT", "sinfo", "--all", "--Node", "--noheader",
                     std::string("--format=") + policy::kSinfoFormat},
                    STDIN_FILENO, ends[1]);
  close(ends[1]);
  const Instant deadline = Clock::now() + kSlurmPatience;
  std::string output;
  std::array<char, 1 << 16> buffer{};
  ssize_t size = 1;
  while (size > 0 && rdma::wait_readable(ends[0], deadline)) {
    size = read(ends[0], buffer.data(), buffer.size());
    output.append(buffer.data(), std::max<ssize_t>(size, 0));
  }
  close(ends[0]);
  if (size != 0) {
    kill(process, SIGKILL);
  }
  if (int status = 0; waitpid(process, &status, 0) < 0 || status != 0) {
    throw Error("sinfo failed");
  }
  return output;
}

policy::Grant ask_for_place(const Config& config, const policy::Facts& facts,
                            const std::string& reason, Instant deadline) {
  try {
    const protocol::Done done = tell(config, reason, false, deadline);
    return {.by_collector = true, .refusal = done.lines.empty() ? "" : done.lines.front()};
  } catch (const Error&) {
    if (facts.state == policy::NodeState::kUnknown && environment("SLURMD_NODENAME").empty()) {
      return {};  // another scheduler's drains cannot be counted
    }
  }
  try {
    const policy::SlurmDrains drains = policy::count_slurm_drains(run_sinfo(), facts.host);
    const policy::Cap cap{config.drain.max_hosts, config.drain.max_percent};
    return {.refusal = cap.refusal(drains.ahead, drains.nodes)};
  } catch (const Error&) {
    return {.refusal = "neither a collector nor Slurm can count the drains"};
  }
}

}  // namespace

void require_right_to_drain(const Config& config) {
  // Anyone else would be refused, and must not take that for a collector that is away.
  if (geteuid() != 0 && proof_of_key(config).empty()) {
    throw Error("--drain needs root, or the cluster key");
  }
}

Task<> ask_standing(const Config& config, Duration patience,
                    std::optional<protocol::Ack>& standing) {
  try {
    standing = protocol::expect<protocol::Ack>(
        co_await await_collectors(config, protocol::StandingRequest{config.agent.name}, patience));
  } catch (const Error&) {
    // The policy knows what to do without one.
  }
}

int decide_drain(const Config& config, policy::Facts facts,
                 const std::optional<protocol::Ack>& standing, Instant deadline) {
  facts.observe_only = config.drain.observe_only || (standing && standing->observe_only);
  if (standing) {
    facts.held = standing->findings;
    facts.awaits_proof = standing->awaits_proof;
    facts.check.silences = standing->silences;
  }
  facts.check.settle(config.severity);
  policy::Decision decision = policy::decide(facts);
  if (decision.place == Place::kAsk) {
    facts.grant = ask_for_place(config, facts, decision.reason, deadline);
    decision = policy::decide(facts);
  }
  try {
    if (decision.place == Place::kHold) {
      if (!tell(config, decision.reason, true, deadline).lines.empty()) {
        decision.reason = policy::mark_awaiting_proof(facts.host, decision.reason);
      }
    } else if (decision.place == Place::kFree && standing && standing->drained) {
      tell(config, "", false, deadline);
    }
  } catch (const Error&) {
    // A collector that is away hears of it at the next check.
  }
  const bool drain = decision.verdict == Verdict::kDrain;
  print(decision.verdict == Verdict::kFit
            ? "fit\n"
            : plain_line((drain ? "drain " : "keep ") + decision.reason, kLongestLine) + '\n');
  return drain ? kExitCritical : kExitOk;
}

}  // namespace ibmedic::cli
