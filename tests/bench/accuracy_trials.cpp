// Runs the trials of one fabric and one scenario for accuracy.py, and prints their counts as JSON.
// It calls what `plan` and `analyze` call, but reads the routes once instead of once a trial.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <string>

#include "lib/base/time.hpp"
#include "lib/diagnosis/plan/plan.hpp"
#include "lib/diagnosis/sweep/snapshots.hpp"
#include "lib/diagnosis/window_report.hpp"
#include "lib/fabric/load.hpp"
#include "lib/fabric/subjects.hpp"
#include "tests/bench/accuracy_voting.hpp"
#include "tests/bench/accuracy_world.hpp"

namespace ibmedic::bench {
namespace {

constexpr std::uint64_t kProbesForEachPort = 1000;
constexpr double kWindowSeconds = kProbesForEachPort / 20.0;
constexpr std::uint64_t kOneAbsentIn = 20;
// Voting is scored with each of these as the fewest voters, and accuracy.py shows the best.
constexpr std::array<std::size_t, 7> kQuorums = {2, 3, 4, 6, 8, 12, 16};

struct Score {
  std::size_t findings = 0;
  std::size_t right = 0;  // findings whose subject or an alternative is at fault
  std::size_t found = 0;  // faults that are some finding's subject or alternative
  std::size_t exact = 0;  // faults that are the subject of a finding with no alternatives
  std::size_t alternatives = 0;
  std::size_t wrongly_drained = 0;

  [[nodiscard]] std::string json() const {
    return fmt::format(R"({{"findings": {}, "right": {}, "found": {}, "exact": {}, )"
                       R"("alternatives": {}, "wrongly_drained": {}}})",
                       findings, right, found, exact, alternatives, wrongly_drained);
  }
};

class Bench {
 public:
  Bench(const fabric::Fabric& fabric, const std::string& scenario)
      : fabric_(fabric),
        counted_(scenario == "adaptive-counters"),
        rate_(scenario == "faint" ? 0.001 : 0),
        world_(fabric, scenario.starts_with("adaptive")),
        model_(fabric.topology, fabric.routes),
        endpoints_(paths::endpoints_of(fabric.topology)) {
    const Instant start = Clock::now();
    plan_ = plan::make_plan(model_, endpoints_);
    plan_seconds_ = to_seconds(Clock::now() - start);
  }

  void run_trial(std::uint64_t seed) {
    Random random(seed);
    std::vector<bool> present;
    std::vector<fabric::PortRef> agents;
    for (const paths::Endpoint& endpoint : endpoints_) {
      present.push_back(random() % kOneAbsentIn != 0);
      if (present.back()) {
        agents.push_back(*endpoint.place);
      }
    }
    const std::vector<Injected>& faults = world_.inject(random, agents, rate_);
    faults_ += faults.size();
    const std::vector<localise::PairCount> tallies = probe(random, present);

    const Instant start = Clock::now();
    const Report report = diagnose(tallies);
    seconds_ += to_seconds(Clock::now() - start);
    traceless_ += std::ranges::count_if(
        faults, [&](const Injected& fault) { return world_.dropped_by(fault) == 0; });
    score_report(seed, faults, report);
    score_voting(faults, tallies);
  }

  void print(std::uint64_t trials) const {
    std::vector<std::string> voting;
    std::ranges::transform(voting_, std::back_inserter(voting), &Score::json);
    fmt::print(
        R"({{"ports": {}, "pairs": {}, "faults": {}, "traceless": {}, "plan_seconds": {:.3f}, )"
        R"("seconds": {:.4f}, "ibmedic": {}, "voting": [{}]}})"
        "\n",
        endpoints_.size(), plan_.pairs.size(), faults_, traceless_, plan_seconds_,
        seconds_ / static_cast<double>(trials), ours_.json(), fmt::join(voting, ", "));
  }

 private:
  // The plan was made before the agents went missing.
  std::vector<localise::PairCount> probe(Random& random, const std::vector<bool>& present) {
    std::vector<std::vector<paths::EndpointId>> peers(endpoints_.size());
    for (const auto [src, dst, flow] : plan_.pairs) {
      if (present[src] && present[dst]) {
        peers[src].push_back(dst);
      }
    }
    std::vector<localise::PairCount> tallies;
    for (paths::EndpointId src = 0; src < peers.size(); ++src) {
      for (std::size_t turn = 0; turn < peers[src].size(); ++turn) {
        const paths::EndpointId dst = peers[src][turn];
        const std::uint64_t sent = (kProbesForEachPort + turn) / peers[src].size();
        const std::uint64_t lost =
            world_.probe(random, *endpoints_[src].place, *endpoints_[dst].place, sent);
        tallies.push_back({.src = src, .dst = dst, .sent = sent, .lost = lost});
      }
    }
    return tallies;
  }

  [[nodiscard]] Report diagnose(const std::vector<localise::PairCount>& tallies) const {
    if (!counted_) {
      return localise::report_window(model_, endpoints_, tallies, {}, {});
    }
    const fabric::Fabric after{.topology = fabric_.topology,
                               .swept = true,
                               .time = kWindowSeconds,
                               .counters = world_.counters()};
    fabric::Fabric before = after;
    before.time = 0;
    for (auto& [port, counters] : before.counters) {
      counters = {};
    }
    // What the fabric had before the trial, such as avakas's slow link, is not scored.
    std::vector<Finding> own = fabric::fabric_findings(after, &before);
    std::erase_if(own, [](const Finding& finding) { return finding.code != "link_errors"; });
    const auto errors =
        fabric::error_growth(after.topology, before.counters, after.counters, kWindowSeconds);
    return localise::report_window(model_, endpoints_, tallies, errors, own);
  }

  [[nodiscard]] Subject subject_of(const Injected& fault) const {
    return fault.link == fabric::kNoLink ? fabric::switch_subject(fabric_.topology, fault.node)
                                         : fabric::link_subject(fabric_.topology, fault.link);
  }

  void score_report(std::uint64_t seed, const std::vector<Injected>& faults, const Report& report) {
    const auto names = [&](const Finding& finding, const Injected& fault) {
      const Subject subject = subject_of(fault);
      return finding.severity != Severity::kInfo &&
             (finding.subject == subject || std::ranges::count(finding.alternatives, subject) > 0);
    };
    for (const Finding& finding : report.findings) {
      if (finding.severity == Severity::kInfo) {
        continue;
      }
      ++ours_.findings;
      ours_.alternatives += finding.alternatives.size();
      if (std::ranges::any_of(faults, [&](const Injected& f) { return names(finding, f); })) {
        ++ours_.right;
      } else {
        ours_.wrongly_drained += convicted_host(finding).empty() ? 0 : 1;
        fmt::print(stderr, "seed {}: wrong: {}\n", seed, finding.summary);
      }
    }
    for (const Injected& fault : faults) {
      bool found = false;
      bool exact = false;
      for (const Finding& finding : report.findings) {
        found = found || names(finding, fault);
        exact = exact || (names(finding, fault) && finding.alternatives.empty());
      }
      ours_.found += found ? 1 : 0;
      ours_.exact += exact ? 1 : 0;
      if (!exact) {
        fmt::print(stderr, "seed {}: {}: {}, {:.2f}% {}, {} dropped, of {} faults\n", seed,
                   found ? "not exact" : "missed", describe(subject_of(fault)), 100 * fault.rate,
                   fault.directions[0] && fault.directions[1] ? "both ways" : "one way",
                   world_.dropped_by(fault), faults.size());
        for (const Finding& finding : report.findings) {
          if (names(finding, fault)) {
            fmt::print(stderr, "  {} Or: {}\n", finding.summary,
                       describe(finding.alternatives.front()));
          }
        }
      }
    }
  }

  // Voting names cables only, so any cable of a faulty switch is taken as right.
  void score_voting(const std::vector<Injected>& faults,
                    const std::vector<localise::PairCount>& tallies) {
    std::vector<std::pair<fabric::PortRef, fabric::PortRef>> lossy;
    for (const localise::PairCount& tally : tallies) {
      if (tally.lost > 0) {
        lossy.emplace_back(*endpoints_[tally.src].place, *endpoints_[tally.dst].place);
      }
    }
    const std::vector<Elected> elected = vote(fabric_, lossy);
    const auto names = [&](const Elected& winner, const Injected& fault) {
      const auto& ends = fabric_.topology.links[winner.link].ends;
      return winner.link == fault.link || ends[0].node == fault.node || ends[1].node == fault.node;
    };
    for (std::size_t index = 0; index < kQuorums.size(); ++index) {
      Score& score = voting_.at(index);
      std::vector<Elected> named = elected;
      std::erase_if(named, [&](const Elected& e) { return e.voters < kQuorums.at(index); });
      score.findings += named.size();
      for (const Elected& winner : named) {
        score.right += std::ranges::any_of(faults, [&](const auto& f) { return names(winner, f); });
      }
      for (const Injected& fault : faults) {
        score.found += std::ranges::any_of(named, [&](const auto& e) { return names(e, fault); });
        score.exact += std::ranges::count(named, fault.link, &Elected::link) > 0 ? 1 : 0;
      }
    }
  }

  const fabric::Fabric& fabric_;
  bool counted_;
  double rate_;
  World world_;
  paths::PathModel model_;
  std::vector<paths::Endpoint> endpoints_;
  plan::Plan plan_;
  double plan_seconds_ = 0;
  double seconds_ = 0;
  std::size_t faults_ = 0;
  std::size_t traceless_ = 0;
  Score ours_;
  std::array<Score, kQuorums.size()> voting_;
};

}  // namespace
}  // namespace ibmedic::bench

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 5) {
    fmt::print(stderr, "usage: accuracy_trials TOPOLOGY ROUTES SCENARIO FIRST_SEED TRIALS\n");
    return 2;
  }
  const auto fabric = ibmedic::fabric::load_fabric({arguments[0], arguments[1]});
  ibmedic::bench::Bench bench(fabric, arguments[2]);
  const std::uint64_t trials = std::stoull(arguments[4]);
  for (std::uint64_t trial = 0; trial < trials; ++trial) {
    bench.run_trial(std::stoull(arguments[3]) + trial);
  }
  bench.print(trials);
  return 0;
}
