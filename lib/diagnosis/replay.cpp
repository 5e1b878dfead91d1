#include "lib/diagnosis/replay.hpp"

#include <fmt/format.h>

#include <cmath>

#include "lib/base/hostlist.hpp"
#include "lib/diagnosis/pipeline.hpp"

namespace ibmedic::diagnosis {
namespace {

using paths::EndpointId;

// In seconds. Pings are kept for ten minutes, so a longer interval would tell too little.
constexpr double kLongestInterval = 120;
constexpr double kDeadline = 3;

double median_or(std::vector<double> gaps, double fallback) {
  std::ranges::sort(gaps);
  return gaps.empty() ? fallback : std::min(gaps[(gaps.size() - 1) / 2], kLongestInterval);
}

// A host's agent, which runs while it has lines.
struct Agent {
  struct Run {
    double first = 0;
    double last = 0;
  };

  std::shared_ptr<HostStatus> status;
  std::vector<double> times;
  std::vector<Run> runs;
  std::vector<TallyBatch> batches;

  void find_runs(double start, double end, double interval) {
    std::vector<double> gaps;
    for (std::size_t index = 1; index < times.size(); ++index) {
      gaps.push_back(times[index] - times[index - 1]);
    }
    const double period = std::max(median_or(std::move(gaps), interval), interval);
    for (const double time : times) {
      if (runs.empty() || time - runs.back().last > (2.5 * period) + 2) {
        runs.push_back({time});
      }
      runs.back().last = time;
    }
    // Nothing shows that it was away before its first turn came, or after its last.
    if (!runs.empty() && runs.front().first < start + period) {
      runs.front().first = start - period;
    }
    if (!runs.empty() && runs.back().last > end - period) {
      runs.back().last = end;
    }
  }

  bool runs_through(double first, double last) const {
    const auto run = std::ranges::lower_bound(runs, last, {}, &Run::last);
    return run != runs.end() && run->first <= first;
  }
};

class Replay {
 public:
  explicit Replay(const localise::Results& results)
      : results_(results), agent_of_(results.endpoints.size()) {
    std::map<std::pair<EndpointId, EndpointId>, double> ends;
    std::vector<double> gaps;
    for (std::size_t line = 0; line < results.times.size(); ++line) {
      const localise::PairCount& count = results.tallies[line];
      const double time = results.times[line];
      add_port(count.dst);
      if (auto& times = add_port(count.src).times; times.empty() || times.back() < time) {
        times.push_back(time);
      }
      const auto [last, is_first] = ends.try_emplace({count.src, count.dst}, time);
      starts_.push_back(is_first ? NAN : std::exchange(last->second, time));
      if (starts_.back() < time) {
        gaps.push_back(time - starts_.back());
      }
    }
    interval_ = median_or(std::move(gaps), 10);
    for (auto& [name, agent] : agents_) {
      agent.find_runs(results.times.front(), results.times.back(), interval_);
    }
  }

  Report run(const FabricState& fabric, Settings settings,
             const std::function<void(Report&, UnixTime)>& follow) {
    const double start = std::floor(results_.times.front() - kLongestInterval - (2 * kDeadline));
    settings.plans = false;
    Pipeline pipeline(std::move(settings), instant(results_.times.front()),
                      static_cast<UnixTime>(start));
    // The file's ports reach each other, whether the topology has them or not.
    const PortInfo& any = agents_.begin()->second.status->ports.front().info;
    pipeline.restore({}, {{reach_key("", any, true), reach_key("", any, false)}}, instant(start));
    Report report;
    for (double time = start; next_ < starts_.size();) {
      take_lines(time);
      bool any_runs = false;
      for (auto& [name, agent] : agents_) {
        // It is heard before the pings of its first line are.
        if (agent.runs_through(time + kDeadline + 1, time) || !agent.batches.empty()) {
          any_runs = true;
          pipeline.evidence().take({name, 1, agent.status, {}, std::exchange(agent.batches, {})},
                                   name, instant(time));
        }
      }
      report = pipeline.diagnose(fabric, instant(time)).report;
      if (next_ > 0) {
        follow(report, static_cast<UnixTime>(time));
      }
      const bool idle = !any_runs && next_ < starts_.size() && results_.times[next_] > time + 600;
      time += idle ? 60 : 1;
    }
    note_unheard(report);
    return report;
  }

 private:
  static Epoch epoch_of(EndpointId port) { return Epoch{port} + 1; }

  Instant instant(double time) const {
    return Instant() + 24h +
           std::chrono::duration_cast<Duration>((time - results_.times.front()) * 1s);
  }

  Agent& add_port(EndpointId id) {
    if (agent_of_[id] != nullptr) {
      return *agent_of_[id];
    }
    const LinkEnd& end = results_.endpoints[id].end;
    Agent& agent = agents_[paths::host_label(end)];
    if (!agent.status) {
      agent.status = std::make_shared<HostStatus>(HostStatus{paths::host_label(end)});
    }
    PortInfo info{.device = end.device,
                  .number = end.port,
                  .infiniband = true,
                  .state = PortState::kActive,
                  .guid = end.guid,
                  .address = {.pkey = 0xffff},
                  .sm_guid = 1};
    if (std::ranges::any_of(agent.status->ports,
                            [&](const auto& one) { return one.info.key() == info.key(); })) {
      info.device = localise::port_label(results_.endpoints[id]);
    }
    agent.status->ports.push_back({.info = std::move(info), .epoch = epoch_of(id), .in_use = true});
    return *(agent_of_[id] = &agent);
  }

  void take_lines(double until) {
    constexpr double kMostSent = 1e6;
    for (; next_ < starts_.size() && results_.times[next_] <= until; ++next_) {
      const localise::PairCount& count = results_.tallies[next_];
      const double last = results_.times[next_];
      Agent& agent = *agent_of_[count.src];
      const bool follows_on =
          last - starts_[next_] <= kLongestInterval && agent.runs_through(starts_[next_], last);
      const double first = follows_on ? starts_[next_] : last - interval_;
      // Silence counts against a path only while the agents at both ends run.
      if (count.sent == 0 || !agent.runs_through(first, last) ||
          !agent_of_[count.dst]->runs_through(first, last)) {
        continue;
      }
      // A collector hears of a ping at its deadline.
      const TallyBatch key{epoch_of(count.src), instant(first - kDeadline),
                           instant(last - kDeadline)};
      auto batch = std::ranges::find_if(agent.batches, [&](const TallyBatch& one) {
        return one.port == key.port && one.first == key.first && one.last == key.last;
      });
      batch = batch == agent.batches.end() ? agent.batches.insert(batch, key) : batch;
      const double scale = std::min(kMostSent / static_cast<double>(count.sent), 1.0);
      batch->add({.peer = epoch_of(count.dst),
                  .sent = static_cast<std::uint32_t>(std::llround(scale * count.sent)),
                  .lost = static_cast<std::uint32_t>(std::llround(scale * count.lost)),
                  .min_rtt_us = static_cast<float>(std::min(count.min_rtt_us.value_or(0), 1e9))});
    }
  }

  void note_unheard(Report& report) const {
    std::vector<std::string> hosts;
    for (const auto& [name, agent] : agents_) {
      if (agent.runs.empty()) {
        hosts.push_back(name);
      }
    }
    if (!hosts.empty()) {
      report.notes.push_back(fmt::format(
          R"(Not judged: {}, with no line as "src", and so with no agent known to run.)",
          name_hosts(hosts)));
    }
  }

  const localise::Results& results_;
  std::map<std::string, Agent> agents_;
  std::vector<Agent*> agent_of_;  // by endpoint
  std::vector<double> starts_;    // of each line's interval; no number for a pair's first
  double interval_ = 0;           // the usual length of one
  std::size_t next_ = 0;          // line
};

}  // namespace

Report replay(const localise::Results& results, const FabricState& fabric, Settings settings,
              const std::function<void(Report&, UnixTime)>& follow) {
  return Replay(results).run(fabric, std::move(settings), follow);
}

}  // namespace ibmedic::diagnosis
