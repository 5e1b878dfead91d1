#include "daemon/slurm/running_jobs.hpp"

#include <algorithm>
#include <cctype>

#include "daemon/common/process.hpp"
#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::slurm {

std::vector<RunningJob> parse_running_jobs(std::string_view text) {
  constexpr std::size_t kMostNodes = 1'000'000;
  std::vector<RunningJob> jobs;
  std::size_t nodes = 0;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> words = split(trim(line), ' ');
    if (words.size() == 3 && std::isdigit(static_cast<unsigned char>(words[0][0])) != 0) {
      jobs.push_back({{printable(words[0]), printable(words[1])}, expand_hostlist(words[2])});
      nodes += jobs.back().hosts.size();
    }
    if (nodes > kMostNodes) {
      throw Error("the running jobs have over a million nodes in all");
    }
  }
  // The largest lose most by a fault.
  std::ranges::sort(jobs, [](const RunningJob& a, const RunningJob& b) {
    return a.hosts.size() != b.hosts.size() ? a.hosts.size() > b.hosts.size() : a.job.id < b.job.id;
  });
  return jobs;
}

JobWatch::JobWatch(bool enabled)
    : latest_(std::make_shared<RunningJobs>(RunningJobs{
          .failure = enabled ? "squeue has not answered yet" : "collector.jobs is false"})) {
  if (enabled) {
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }
}

std::shared_ptr<const RunningJobs> JobWatch::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

void JobWatch::run(const std::stop_token& stop) {
  RunningJobs state;
  for (Instant answered; !stop.stop_requested();) {
    try {
      state = {parse_running_jobs(run_program(
                   {"squeue", "--all", "--noheader", "--states=RUNNING", "--format=%i %u %N"}, 25s,
                   stop)),
               "", true};
      answered = Clock::now();
    } catch (const std::exception& error) {
      // A busy controller misses an answer now and then.
      if (!state.jobs || Clock::now() - answered > 3min) {
        state = {std::nullopt, error.what(), state.has_worked};
      }
    }
    std::unique_lock lock(mutex_);
    if (*latest_ != state) {
      latest_ = std::make_shared<RunningJobs>(state);
    }
    wake_.wait_for(lock, stop, 30s, [] { return false; });
  }
}

}  // namespace ibmedic::slurm
