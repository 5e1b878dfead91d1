#include "lib/diagnosis/localise/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "lib/diagnosis/localise/doubts.hpp"
#include "lib/diagnosis/paths/traffic.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::localise {
namespace {

using paths::Part;
using Hosts = std::vector<std::string>;

// One part with its blames, of which a trunk may have one for each direction.
struct Case {
  Part part;
  std::vector<const Blame*> blames;  // the greatest loss first
  std::vector<Part> alternatives;
  std::vector<TrialId> explained;
  Fault fault;
  bool named = false;
};

bool is_shared(const Part& part) {
  return part.kind == Part::Kind::kTrunk || part.kind == Part::Kind::kSwitch;
}

std::vector<Case> open_cases(const Window& window, const Explanation& explanation) {
  std::vector<const Blame*> blames;
  for (std::size_t index = 0; index < explanation.blames().size(); ++index) {
    if (!is_echo(window, explanation, index)) {
      blames.push_back(&explanation.blames()[index]);
    }
  }
  std::ranges::sort(blames, std::greater(), [](const Blame* b) { return b->fit.lost; });
  std::vector<Case> cases;
  for (const Blame* blame : blames) {
    const auto known = std::ranges::find(cases, blame->suspect.part, &Case::part);
    (known != cases.end() ? *known : cases.emplace_back(Case{.part = blame->suspect.part}))
        .blames.push_back(blame);
  }
  return cases;
}

void measure(const Window& window, const Explanation& explanation, Case& open) {
  struct Shares {
    double spared = 1;
    double avoided = 1;
  };
  std::map<TrialId, Shares> trials;
  double lost = 0;
  for (const Blame* blame : open.blames) {
    lost += blame->fit.lost;
    for (const Exposure& exposure : *blame->exposures) {
      Shares& shares = trials[exposure.trial];
      shares.spared *= exposure.spared(blame->fit.rate);
      shares.avoided *= 1 - exposure.crossing();
    }
  }
  double dropped = 0;
  double crossed = 0;
  Fault& fault = open.fault;
  for (const auto& [id, shares] : trials) {
    const Trial& trial = window.trials[id];
    dropped += trial.sent * (1 - shares.spared);
    crossed += trial.sent * (1 - shares.avoided);
    std::ranges::copy(window.trials.tallies_of(id), std::back_inserter(fault.crosses));
    if (trial.lost > 0 && 1 - shares.spared >= 0.1 * (1 - explanation.survival()[id])) {
      open.explained.push_back(id);
      std::ranges::copy_if(window.trials.tallies_of(id), std::back_inserter(fault.explains),
                           [&](std::uint32_t index) { return window.tallies[index].lost > 0; });
    }
  }
  std::ranges::sort(fault.explains);
  std::ranges::sort(fault.crosses);
  fault.rate = std::min(dropped / crossed, 1.0);
  fault.crossed = std::llround(crossed);
  fault.lost = std::llround(std::min(std::max(dropped, lost), crossed));
  std::set<std::pair<paths::EndpointId, paths::EndpointId>> pairs;
  for (const TrialId id : open.explained) {
    pairs.emplace(window.trials[id].a, window.trials[id].b);
  }
  fault.pairs = pairs.size();
  fault.errors = window.priors.errors(open.part);
  fault.discards = window.priors.discards(open.part);
  // Where paths vary, the number that crossed is an estimate.
  constexpr double kFewestForTotal = 12;
  fault.total =
      fault.rate >= (open.blames.front()->spread ? 0.9 : 0.995) && lost >= kFewestForTotal;
  if (fault.total) {
    fault.rate = 1;
    fault.lost = fault.crossed;
  }
}

void list_alternatives(const Window& window, const Explanation& explanation, Case& open) {
  const Blame& blame = *open.blames.front();
  bool one_way = open.blames.size() == 1 && blame.suspect.direction != Direction::kBoth;
  for (const Rival& rival : blame.rivals) {
    const Part& part = rival.suspect.part;
    one_way = one_way && part != open.part;
    // A fabric of one switch is that switch.
    const bool same = part.kind == Part::Kind::kFabric && open.part.kind == Part::Kind::kSwitch;
    if (!same && !explanation.blames(part) && std::ranges::count(open.alternatives, part) == 0) {
      open.alternatives.push_back(part);
    }
  }

  if (open.fault.pairs == 1) {
    const Trial& trial = window.trials[open.explained.front()];
    const auto fits = [&](paths::EndpointId id) {
      const Part cable{.kind = Part::Kind::kOwnCable, .id = id};
      return open.part == cable || std::ranges::count(open.alternatives, cable) > 0;
    };
    if (fits(trial.a) && fits(trial.b)) {
      open.part = {.kind = Part::Kind::kPair, .id = trial.a, .other = trial.b};
      open.alternatives.clear();
      return;
    }
  }
  if (one_way) {
    const fabric::Topology& topology = window.model.topology();
    const auto side = static_cast<std::size_t>(blame.suspect.direction);
    open.fault.only_from = fabric::link_end(topology, topology.links[open.part.id].ends.at(side));
  }
}

std::size_t count_sources(const Window& window, const Fault& fault) {
  std::set<paths::EndpointId> sources;
  for (const std::size_t index : fault.explains) {
    sources.insert(window.tallies[index].src);
  }
  return sources.size();
}

bool is_proven(const Window& window, const Explanation& explanation, const Case& open) {
  const Strictness& strictness = window.strictness;
  const bool pair = open.part.kind == Part::Kind::kPair;
  const bool vague = pair || open.part.kind == Part::Kind::kFabric || !open.alternatives.empty();
  std::uint64_t lost = 0;
  for (const TrialId id : open.explained) {
    lost += std::llround(window.trials[id].lost);
  }
  if (std::min(lost, open.fault.lost) <
      (vague ? strictness.fewest_lost_vague : strictness.fewest_lost)) {
    return false;
  }
  // Of many parts, one is bound to lose a handful by chance, or somewhat more than the rest.
  constexpr std::uint64_t kHandful = 7;
  const Fault& fault = open.fault;
  if ((lost <= kHandful && fault.rate < 0.02 && fault.errors == 0) ||
      (open.part.kind != Part::Kind::kFabric && fault.rate < 2 * explanation.background())) {
    return false;
  }
  if (strictness.partial && !pair && count_sources(window, open.fault) < 2) {
    return false;
  }
  return pair || !is_unproven_own_cable(window, explanation, *open.blames.front());
}

// The trunks towards a port that the topology lacks are not known. So where a trunk or switch
// troubles its peers, that may be all that is wrong with the port.
void excuse_unplaced(const Window& window, std::vector<Case>& cases) {
  std::vector<bool> troubled(window.endpoints.size());
  for (const Case& open : cases) {
    for (const TrialId id : open.explained) {
      if (open.named && is_shared(open.part)) {
        troubled[window.trials[id].a] = true;
        troubled[window.trials[id].b] = true;
      }
    }
  }
  const auto is_excused = [&](TrialId id) {
    const Trial& trial = window.trials[id];
    return (troubled[trial.a] && !window.endpoints[trial.b].place) ||
           (troubled[trial.b] && !window.endpoints[trial.a].place);
  };
  for (Case& open : cases) {
    const bool dead_cable = open.part.kind == Part::Kind::kOwnCable && open.fault.total;
    if (!is_shared(open.part) && !dead_cable && std::ranges::all_of(open.explained, is_excused)) {
      open.named = false;
    }
  }
}

Hosts cut_off_by(const Window& window, const Part& part, std::vector<Part> others) {
  if (part.kind == Part::Kind::kOwnCable) {
    return {paths::host_label(window.endpoints[part.id].end)};
  }
  if (!is_shared(part)) {
    return {};
  }
  const auto cut_off = [&](std::span<const Part> dead) {
    return paths::hosts_cut_off(window.model, window.endpoints, dead);
  };
  Hosts alone = cut_off(std::span(&part, 1));
  if (others.empty()) {
    return alone;
  }
  const Hosts anyway = cut_off(others);
  others.push_back(part);
  Hosts with_others;
  std::ranges::set_difference(cut_off(others), anyway, std::back_inserter(with_others));
  Hosts hosts;
  std::ranges::set_union(alone, with_others, std::back_inserter(hosts));
  return hosts;
}

Hosts surely_cut_off(const Window& window, const Case& open, const std::vector<Case>& cases) {
  if (!open.fault.total || (!is_shared(open.part) && open.alternatives.empty())) {
    return {};
  }
  std::vector<Part> others;
  for (const Case& other : cases) {
    if (&other != &open && other.named && other.fault.total && other.alternatives.empty() &&
        is_shared(other.part)) {
      others.push_back(other.part);
    }
  }
  Hosts hosts = cut_off_by(window, open.part, others);
  for (const Part& part : open.alternatives) {
    if (!hosts.empty()) {
      const Hosts also = cut_off_by(window, part, others);
      std::erase_if(hosts,
                    [&](const auto& host) { return !std::ranges::binary_search(also, host); });
    }
  }
  return hosts;
}

std::vector<Fault> erring_cables(const Window& window, const Explanation& explanation,
                                 const std::vector<Case>& cases) {
  constexpr std::uint64_t kFewest = 5;
  constexpr std::size_t kMostWeighed = 100;
  std::vector<Part> cables;
  cables.reserve(window.endpoints.size() + window.model.topology().links.size());
  for (paths::EndpointId id = 0; id < window.endpoints.size(); ++id) {
    cables.push_back({.kind = Part::Kind::kOwnCable, .id = id});
  }
  for (fabric::LinkId link = 0; link < window.model.topology().links.size(); ++link) {
    if (window.model.topology().is_trunk(link)) {
      cables.push_back({.kind = Part::Kind::kTrunk, .id = link});
    }
  }
  std::erase_if(cables, [&](const Part& cable) {
    const auto names_it = [&](const Case& open) { return open.named && open.part == cable; };
    return window.priors.damaged(cable) < kFewest || std::ranges::any_of(cases, names_it);
  });
  std::vector<Fault> erring;
  for (const Part& cable : std::span(cables).first(std::min(cables.size(), kMostWeighed))) {
    const Blame blame = explanation.weigh({.part = cable});
    std::uint64_t lost = 0;
    for (const Exposure& exposure : *blame.exposures) {
      lost += std::llround(window.trials[exposure.trial].lost);
    }
    if (lost >= kFewest) {
      erring.push_back({.subject = paths::subject_of(window.model, window.endpoints, cable),
                        .lost = lost,
                        .errors = window.priors.errors(cable)});
    }
  }
  return erring;
}

}  // namespace

Localisation pass_verdict(const Window& window, const Explanation& explanation, bool by_tables) {
  std::vector<Case> cases = open_cases(window, explanation);
  for (Case& open : cases) {
    measure(window, explanation, open);
    list_alternatives(window, explanation, open);
    open.named = is_proven(window, explanation, open);
  }
  excuse_unplaced(window, cases);

  Localisation result{.erring = erring_cables(window, explanation, cases),
                      .by_tables = by_tables,
                      .background = explanation.background(),
                      .cut_short = explanation.blames().size() >= kMostFaults};
  for (const Case& open : cases) {
    Fault fault = open.fault;
    fault.part = open.part;
    fault.subject = paths::subject_of(window.model, window.endpoints, open.part);
    for (const Part& part : open.alternatives) {
      fault.alternatives.push_back(paths::subject_of(window.model, window.endpoints, part));
    }
    if (open.named) {
      fault.cut_off_hosts = surely_cut_off(window, open, cases);
      fault.crossing_hosts =
          paths::hosts_crossing(window.model, window.endpoints, open.part, by_tables);
    }
    (open.named ? result.faults : result.suspected).push_back(std::move(fault));
  }
  return result;
}

}  // namespace ibmedic::localise
