#include "lib/diagnosis/localise/localise.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "lib/diagnosis/localise/search.hpp"
#include "lib/diagnosis/localise/verdict.hpp"

namespace ibmedic::localise {
namespace {

// Shortest paths must fit this much better than the tables before the tables are set aside.
constexpr double kTrustInTables = 1;

bool shares_losses(const Trials& trials, const Blame& a, const Blame& b) {
  std::vector<bool> in_a(trials.size());
  for (const Exposure& exposure : *a.exposures) {
    in_a[exposure.trial] = true;
  }
  double shared = 0;
  for (const Exposure& exposure : *b.exposures) {
    shared += in_a[exposure.trial] ? trials[exposure.trial].lost : 0;
  }
  return shared >= a.fit.lost / 2;
}

// Where the probes leave the routing open, what the other belief blames is an alternative.
void add_rivals_from(const Window& window, const Explanation& loser, Explanation& winner) {
  for (std::size_t index = 0; index < winner.blames().size(); ++index) {
    const Blame& blame = winner.blames()[index];
    const auto errors = window.priors.errors(blame.suspect.part);
    std::vector<Rival> rivals = blame.rivals;
    for (const Blame& other : loser.blames()) {
      // A leaf and its uplinks look alike only where each uplink carries some of all its traffic.
      if (other.suspect.part == blame.suspect.part &&
          blame.suspect.part.kind == paths::Part::Kind::kSwitch) {
        rivals.insert(rivals.end(), other.rivals.begin(), other.rivals.end());
      }
      if (!loser.blames(blame.suspect.part) && !winner.blames(other.suspect.part) &&
          2 * window.priors.errors(other.suspect.part) >= errors &&
          shares_losses(window.trials, blame, other)) {
        rivals.push_back({.suspect = other.suspect});
        rivals.insert(rivals.end(), other.rivals.begin(), other.rivals.end());
      }
    }
    winner.set_rivals(index, std::move(rivals));
  }
}

Localisation explain(const Window& window, bool unavoidable_only) {
  const auto crossings = [&](bool by_tables) {
    return Crossings(window.model, window.endpoints, window.trials,
                     {.by_tables = by_tables, .unavoidable_only = unavoidable_only});
  };
  const Crossings spread = crossings(false);
  if (!window.model.has_tables() && !window.trials.has_paths()) {
    return pass_verdict(window, search(spread, window.priors, window.strictness), false);
  }
  const Crossings routed = crossings(true);
  Explanation by_tables = search(routed, window.priors, window.strictness);
  const double to_beat = by_tables.score() + kTrustInTables;
  Explanation by_spread = search(spread, window.priors, window.strictness,
                                 {.score = to_beat, .faults = by_tables.blames().size()});
  const double lead = to_beat - by_spread.score();
  Explanation& winner = lead >= 0 ? by_tables : by_spread;
  if (std::abs(lead) <= window.strictness.margin) {
    add_rivals_from(window, lead >= 0 ? by_spread : by_tables, winner);
  }
  return pass_verdict(window, winner, lead >= 0);
}

Localisation localise(const paths::PathModel& model, paths::Endpoints endpoints,
                      std::span<const PairCount> tallies, const Strictness& strictness,
                      const fabric::ErrorGrowth& errors, std::span<const paths::Part> believed,
                      bool unavoidable_only) {
  std::uint64_t lost = 0;
  for (const PairCount& tally : tallies) {
    lost += tally.lost;
  }
  if (lost == 0 || lost < strictness.fewest_lost) {
    return {.by_tables = model.has_tables()};
  }
  const Trials trials(tallies);
  const Priors priors(model, endpoints, trials, strictness.evidence, errors, believed);
  return explain({model, endpoints, tallies, trials, priors, strictness}, unavoidable_only);
}

void list_unexplained(std::span<const PairCount> tallies, Localisation& result) {
  std::vector<bool> explained(tallies.size());
  for (const Fault& fault : result.faults) {
    for (const std::size_t index : fault.explains) {
      explained[index] = true;
    }
  }
  for (std::size_t index = 0; index < tallies.size(); ++index) {
    if (tallies[index].lost > 0 && !explained[index]) {
      result.unexplained.push_back(index);
    }
  }
}

double median_rtt(std::span<const PairCount> tallies, const std::vector<std::size_t>& indices) {
  std::vector<double> times;
  times.reserve(indices.size());
  for (const std::size_t index : indices) {
    times.push_back(tallies[index].min_rtt_us.value_or(0));
  }
  std::ranges::sort(times);
  return times.empty() ? 0 : times[times.size() / 2];
}

}  // namespace

Localisation find_loss(const paths::PathModel& model, paths::Endpoints endpoints,
                       std::span<const PairCount> tallies, const Strictness& strictness,
                       const fabric::ErrorGrowth& errors, std::span<const paths::Part> believed) {
  Localisation result = localise(model, endpoints, tallies, strictness, errors, believed, false);
  list_unexplained(tallies, result);
  return result;
}

Localisation find_delay(const paths::PathModel& model, paths::Endpoints endpoints,
                        std::span<const PairCount> tallies, const Strictness& strictness,
                        const DelayLimits& limits) {
  const auto timed = [&](const PairCount& tally) {
    return tally.sent >= tally.lost + limits.fewest_replies ? tally.min_rtt_us : std::nullopt;
  };
  // Where every pair is slow, the quickest is no measure of health.
  double healthy = limits.excess_us / 2;
  for (const PairCount& tally : tallies) {
    healthy = std::min(healthy, timed(tally).value_or(healthy));
  }

  // A slow tally counts as a few lost probes and a quick one as a few returned, which makes this
  // the search for a dead part.
  constexpr std::uint64_t kWeight = 5;
  std::vector<PairCount> votes(tallies.begin(), tallies.end());
  for (PairCount& vote : votes) {
    const std::optional<double> time = timed(vote);
    vote.sent = time ? kWeight : 0;
    vote.lost = time && *time > healthy + limits.excess_us ? kWeight : 0;
  }
  Strictness two_votes = strictness;
  two_votes.fewest_lost = two_votes.fewest_lost_vague = strictness.partial ? 2 * kWeight : kWeight;
  Localisation result = localise(model, endpoints, votes, two_votes, {}, {}, true);

  // Load slows some of a part's pairs now and then; a fault slows them all.
  constexpr double kMostlySlow = 0.8;
  const auto sporadic = [](const Fault& fault) { return fault.rate < kMostlySlow; };
  std::ranges::copy_if(result.faults, std::back_inserter(result.suspected), sporadic);
  std::erase_if(result.faults, sporadic);
  for (std::vector<Fault>* faults : {&result.faults, &result.suspected}) {
    for (Fault& fault : *faults) {
      fault.delay_us = median_rtt(tallies, fault.explains) - healthy;
      fault.rate = 0;
      fault.total = false;
      fault.lost = fault.crossed = 0;
      fault.cut_off_hosts.clear();
    }
  }
  list_unexplained(votes, result);
  return result;
}

}  // namespace ibmedic::localise
