// How Slurm, Hydra and torchrun report the end of a process. mpirun's reports are in open_mpi.cpp.

#include <csignal>
#include <map>

#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

constexpr std::string_view kByKernel = "the out-of-memory killer";

bool read_task_end(Reading& reading) {
  static const std::map<std::string_view, int> kSignals = {{"Segmentation", SIGSEGV},
                                                           {"Bus", SIGBUS},
                                                           {"Floating", SIGFPE},
                                                           {"Illegal", SIGILL},
                                                           {"Killed", SIGKILL}};
  if (reading.text == "Out") {
    reading.event.kind = Kind::kOutOfMemory;
    reading.event.detail = kByKernel;
    return true;
  }
  const auto known = kSignals.find(reading.text);
  reading.event.number = known == kSignals.end() ? 0 : known->second;
  return read_signal(reading);
}

// Hydra gives a signal as it is, or as a shell's exit status.
bool read_exit_code(Reading& reading) {
  constexpr int kShellBase = 128;
  reading.event.number -= reading.event.number > kShellBase ? kShellBase : 0;
  return read_signal(reading);
}

}  // namespace

bool read_signal(Reading& reading) {
  static const std::map<std::int64_t, std::string_view> kCrashes = {
      {SIGSEGV, "a segmentation fault"},
      {SIGBUS, "a bus error"},
      {SIGFPE, "an arithmetic fault"},
      {SIGILL, "an illegal instruction"}};
  Event& event = reading.event;
  if (const auto crash = kCrashes.find(event.number); crash != kCrashes.end()) {
    event.kind = Kind::kCrash;
    event.detail = crash->second;
  } else {
    // SIGABRT is how UCX and PyTorch answer a network error.
    event.kind = event.number == SIGKILL ? Kind::kKilled : Kind::kExit;
  }
  return true;
}

Source launchers_source() {
  return {.rules = {
              {Kind::kExit, "srun: error:", R"( {host}: tasks? {rank}[\d,-]*: (?P<text>\w+))",
               read_task_end},
              {.kind = Kind::kHostLost,
               .cue = "srun: error:",
               .then = " Node failure on {host}",
               .detail = "Slurm"},
              {.kind = Kind::kOutOfMemory, .cue = "oom-kill event", .detail = kByKernel},
              {.kind = Kind::kOutOfMemory, .cue = "oom_kill event", .detail = kByKernel},
              {.kind = Kind::kOutOfMemory, .cue = "ut of memory: Kill", .detail = kByKernel},
              {.kind = Kind::kExit,
               .cue = "BAD TERMINATION OF ONE",
               .then = R"((?s:.*?)(?:RANK {rank} )?PID \d+ RUNNING AT {host})"
                       R"((?s:.*?)(?:SIGNAL|EXIT CODE|EXIT STATUS): {number})",
               .refine = read_exit_code,
               .span = Span::kBox},
              {.kind = Kind::kExit,
               .cue = "Root Cause (first observed failure)",
               .then = R"((?s:.*?)host : {host}(?s:.*?)rank : {torch_rank})"
                       R"((?s:.*?)exitcode : (?:-{number}|\d+))",
               .refine = read_signal,
               .span = Span::kBox},
          }};
}

}  // namespace ibmedic::joblog
