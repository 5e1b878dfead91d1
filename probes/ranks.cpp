#include "probes/ranks.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <system_error>

#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/host/limits.hpp"
#include "lib/rdma/memory.hpp"
#include "lib/rdma/queue_pair.hpp"

namespace ibmedic::probes {
namespace {

using rdma::VerbsError;

constexpr int kRcQps = 16;
constexpr std::size_t kRegisteredBytes = 1 << 20;
constexpr std::size_t kSharedBytes = 4 << 20;

// It is far smaller than a pipe's buffer, so those of different ranks do not mingle.
struct Answer {
  std::size_t port = 0;
  int error = 0;
  std::array<char, 64> call{};

  VerbsError failure() const { return {call.data(), error}; }
};

bool is_of_shared_memory(const VerbsError& error) { return error.call().starts_with("shm"); }

// Neither piece has a name, so both go with the process. Where a kind of shared memory is absent or
// forbidden, jobs use another; only one that is full stops them.
void hold_shared_memory() {
  const auto check_room = [](const char* call, int error) {
    if (error == ENOSPC || error == ENOMEM || error == EDQUOT) {
      throw VerbsError(call, error);
    }
  };
  const int segment = shmget(IPC_PRIVATE, kSharedBytes, IPC_CREAT | 0600);
  check_room("shmget", segment < 0 ? errno : 0);
  if (segment >= 0) {
    shmat(segment, nullptr, 0);
    shmctl(segment, IPC_RMID, nullptr);
  }
  const int file = open(host::kSharedMemoryFolder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  check_room("shm_open", file < 0 ? errno : posix_fallocate(file, 0, sysconf(_SC_PAGESIZE)));
}

// What a rank holds of its adapter.
struct Holdings {
  explicit Holdings(const PortInfo& port)
      : device(port.device),
        buffer(device.pd(), kRegisteredBytes, IBV_ACCESS_REMOTE_WRITE),
        cq(device.context(), 1024) {
    qps.emplace_back(device, port, cq, rdma::QueuePair::Shape{IBV_QPT_UD});
    for (int made = 0; made < kRcQps; ++made) {
      qps.emplace_back(device, port, cq, rdma::QueuePair::Shape{IBV_QPT_RC});
    }
  }

  rdma::Device device;
  rdma::Buffer buffer;
  rdma::CompletionQueue cq;
  std::deque<rdma::QueuePair> qps;
};

[[noreturn]] void run_rank(std::span<const PortInfo> ports, std::size_t rank, pid_t parent,
                           int pipe) noexcept {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent) {
    _exit(0);
  }
  Answer answer{.port = rank % ports.size()};
  std::optional<Holdings> holdings;
  try {
    hold_shared_memory();
    holdings.emplace(ports[answer.port]);
  } catch (const VerbsError& error) {
    answer.error = error.error();
    error.call().copy(answer.call.data(), answer.call.size() - 1);
  }
  if (write(pipe, &answer, sizeof answer) < 0) {
    _exit(0);
  }
  close(pipe);
  while (true) {
    pause();
  }
}

// A rank that could not be started, or that died, gives no answer.
std::vector<Answer> run_ranks(std::span<const PortInfo> ports, int ranks) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return {};
  }
  const pid_t parent = getpid();
  std::vector<pid_t> started;
  while (std::ssize(started) < ranks) {
    const pid_t child = fork();
    if (child < 0) {
      break;
    }
    if (child == 0) {
      run_rank(ports, started.size(), parent, ends[1]);
    }
    started.push_back(child);
  }
  close(ends[1]);
  std::vector<Answer> answers;
  for (Answer answer; read(ends[0], &answer, sizeof answer) == sizeof answer;) {
    answers.push_back(answer);
  }
  close(ends[0]);
  for (const pid_t child : started) {
    kill(child, SIGKILL);
  }
  // The job that follows must find all this free again.
  for (const pid_t child : started) {
    waitpid(child, nullptr, 0);
  }
  return answers;
}

Finding finding_of(const std::string& host, const PortInfo& port, const VerbsError& error) {
  if (!is_of_shared_memory(error)) {
    return local_failure(end_of(host, port), error, host::memlock_limit()).findings.front();
  }
  return {
      .code = "shared_memory_failed",
      .severity = Severity::kCritical,
      .subject = audit::whole_host(host),
      .summary = fmt::format("A job cannot get its shared memory on {}: {}.", host, error.what()),
      .action = error.call() == "shmget"
                    ? "Remove the segments that earlier jobs left (ipcs -m), or raise "
                      "kernel.shmmni and kernel.shmall."
                    : "Remove what earlier jobs left in /dev/shm, or mount it larger."};
}

}  // namespace

LocalResult probe_ranks(const std::string& host, std::span<const PortInfo> ports, int ranks) {
  LocalResult result{{.probe = "ranks", .from = host, .result = "skipped"}};
  if (ports.empty()) {
    result.line.detail = "no port has passed the test of QP creation";
    return result;
  }
  const std::vector<Answer> answers = run_ranks(ports, ranks);
  const auto ready = std::ranges::count(answers, 0, &Answer::error);
  result.line.figures = {{"ranks", ranks}, {"ranks_ready", ready}, {"qps", ready * (kRcQps + 1)}};
  result.line.result = ready == ranks ? "ok" : "failed";
  result.line.detail =
      fmt::format("{} of {} each held {} QPs and {} of registered memory at once", ready,
                  count_of(ranks, "rank"), kRcQps + 1, format_bytes(kRegisteredBytes));
  for (const Answer& answer : answers) {
    if (answer.error == 0) {
      continue;
    }
    Finding finding = finding_of(host, ports[answer.port], answer.failure());
    if (!has_alike(result.findings, finding)) {
      finding.evidence = {fmt::format("Only {}.", result.line.detail)};
      result.findings.push_back(std::move(finding));
    }
  }
  if (std::ssize(answers) < ranks) {
    result.findings.push_back(
        {.code = "check_incomplete",
         .severity = Severity::kWarning,
         .subject = audit::whole_host(host),
         .summary = fmt::format("{} of {} could not be started, or died.", ranks - answers.size(),
                                count_of(ranks, "rank")),
         .action = "Check this user's limits on processes and memory."});
  }
  // Taking so much would be a burden, and would charge it to the caller's control group.
  const std::uint64_t needed = kSharedBytes * ranks;
  if (const auto room = host::free_shared_memory(); room && *room < needed && ready == ranks) {
    result.findings.push_back(
        {.code = "shared_memory_low",
         .severity = Severity::kWarning,
         .subject = audit::whole_host(host),
         .summary = fmt::format("/dev/shm has {} free, and {} may take {}.", format_bytes(*room),
                                count_of(ranks, "rank"), format_bytes(needed)),
         .action = "Remove what earlier jobs left in /dev/shm, or mount it larger."});
  }
  return result;
}

}  // namespace ibmedic::probes
