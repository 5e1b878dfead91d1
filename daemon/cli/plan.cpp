#include "lib/diagnosis/plan/plan.hpp"
#include "lib/diagnosis/load/rounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/fabric_files.hpp"
#include "daemon/cli/output.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/evidence/results_file.hpp"
#include "lib/fabric/subjects.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::cli {
namespace {

using Reason = plan::BlindCable::Reason;

struct Wording {
  const char* key;
  const char* cause;
};

Wording wording_of(Reason reason) {
  switch (reason) {
    case Reason::kNoAgent:
      return {"no_agent", "no agent runs on the host"};
    case Reason::kNoPeer:
      return {"no_peer", "the port can reach no other"};
    case Reason::kUnrouted:
      return {"unrouted", "no route between hosts uses the cable"};
    default:
      return {"no_room", "the ports have no peers to spare"};
  }
}

std::string render_plan_json(const fabric::Topology& topology, paths::Endpoints endpoints,
                             const plan::Plan& plan) {
  std::vector<std::string> labels;
  for (const paths::Endpoint& endpoint : endpoints) {
    labels.push_back(json_text(nlohmann::json(localise::port_label(endpoint))));
  }
  // An entry on each line, as there may be a million.
  std::string text = "{\n  \"pairs\": [";
  const char* separator = "";
  for (const auto [src, dst, flow] : plan.pairs) {
    text += fmt::format("{}\n    {{\"src\": {}, \"dst\": {}}}", std::exchange(separator, ","),
                        labels[src], labels[dst]);
  }
  text += "\n  ],\n  \"blind\": [";
  separator = "";
  for (const auto [link, reason] : plan.blind) {
    text +=
        fmt::format("{}\n    {{\"reason\": \"{}\", \"link\": {}}}", std::exchange(separator, ","),
                    wording_of(reason).key, render_json(fabric::link_subject(topology, link)));
  }
  return text + "\n  ]\n}\n";
}

std::string verdict_of(const paths::PathModel& model, std::size_t ports, const plan::Plan& plan) {
  const fabric::Topology& topology = model.topology();
  const std::size_t cables = std::ranges::count_if(topology.links, [&](const fabric::Link& link) {
    const fabric::NodeKind kind = topology.nodes[link.ends[0].node].kind;
    return kind == fabric::NodeKind::kSwitch || kind == fabric::NodeKind::kAdapter;
  });
  if (plan.pairs.empty()) {
    return wrap(
        fmt::format("nothing can be probed: the topology has {}, and no two that reach each "
                    "other",
                    count_of(ports, "host port")),
        "BLIND: ");
  }
  if (plan.blind.empty()) {
    return wrap(fmt::format("probes cross every cable ({} in all)", cables), "OK: ");
  }
  return wrap(
      fmt::format("probes cannot see {} of {}", plan.blind.size(), count_of(cables, "cable")),
      "GAPS: ");
}

std::string render_blind(const fabric::Topology& topology, const plan::Plan& plan) {
  constexpr std::size_t kShown = 10;
  std::string text;
  for (const Reason reason : {Reason::kNoRoom, Reason::kNoPeer, Reason::kUnrouted}) {
    std::vector<plan::BlindCable> cables = plan.blind;
    std::erase_if(cables, [&](const plan::BlindCable& cable) { return cable.reason != reason; });
    if (!cables.empty()) {
      text +=
          '\n' + wrap(fmt::format("{} unseen, as {}:", cables.size(), wording_of(reason).cause));
    }
    for (const plan::BlindCable& cable : std::span(cables).first(std::min(cables.size(), kShown))) {
      text += wrap(describe(fabric::link_subject(topology, cable.link)), "  ");
    }
    if (cables.size() > kShown) {
      text += fmt::format("  and {} more\n", cables.size() - kShown);
    }
  }
  return text;
}

// What `accept` would do with no limit on its time.
LoadCoverage plan_load(std::shared_ptr<const paths::PathModel> model, paths::Endpoints endpoints) {
  load::Site site{.model = std::move(model), .endpoints = {endpoints.begin(), endpoints.end()}};
  const fabric::Topology& topology = site.model->topology();
  for (const paths::Endpoint& one : endpoints) {
    const double gbps =
        one.place ? gigabits(topology.links[topology.port(*one.place).link].active) : 0;
    site.ports.push_back({.peer = {.host = paths::host_label(one.end), .gbps = gbps}});
  }
  const std::vector<load::Round> rounds =
      load::plan_rounds(site, load::kFewestRounds, load::kMostRounds);
  std::set<paths::EndpointId> loaded;
  for (const load::Round& round : rounds) {
    std::ranges::transform(round, std::inserter(loaded, loaded.end()), &paths::Pair::src);
  }
  LoadCoverage coverage{
      .rounds = static_cast<std::uint32_t>(rounds.size()),
      .ports = static_cast<std::uint32_t>(endpoints.size()),
      .ports_loaded = static_cast<std::uint32_t>(loaded.size()),
      .trunks_loaded = static_cast<std::uint32_t>(load::count_loaded_trunks(site, rounds))};
  for (fabric::LinkId id = 0; id < topology.links.size(); ++id) {
    coverage.trunks += topology.is_trunk(id) ? 1 : 0;
  }
  return coverage;
}

std::string render_load(const LoadCoverage& load, bool as_json) {
  return as_json ? json_text(nlohmann::ordered_json{{"rounds", load.rounds},
                                                    {"ports", load.ports},
                                                    {"ports_loaded", load.ports_loaded},
                                                    {"trunks", load.trunks},
                                                    {"trunks_loaded", load.trunks_loaded}},
                             2) +
                       '\n'
                 : wrap(fmt::format("In {}, `accept` would load {} of {} and {} of {} both ways.",
                                    count_of(load.rounds, "round"), load.ports_loaded,
                                    count_of(load.ports, "host port"), load.trunks_loaded,
                                    count_of(load.trunks, "trunk")));
}

std::string render_plan_text(const paths::PathModel& model, paths::Endpoints endpoints,
                             const plan::Plan& plan) {
  std::string text = verdict_of(model, endpoints.size(), plan);
  if (plan.pairs.empty()) {
    return text;
  }
  std::vector<std::size_t> peers(endpoints.size());
  for (const paths::Pair pair : plan.pairs) {
    ++peers[pair.src];
  }
  const auto [fewest, most] = std::ranges::minmax(peers);
  text += wrap(fmt::format("{} among {}, with {}{} for each.", count_of(plan.pairs.size(), "pair"),
                           count_of(endpoints.size(), "host port"),
                           fewest == most ? "" : fmt::format("{} to ", fewest),
                           count_of(most, "peer")));
  text += render_blind(model.topology(), plan) + '\n';
  if (!model.has_tables() && model.topology().cabled) {
    text += wrap("With no --routes, probes are taken to use any shortest path.");
  }
  return text +
         wrap("Every host is taken to run an agent. --json lists each pair and unseen cable.");
}

}  // namespace

int run_plan(const Context& context, const FabricFiles& files, bool of_load) {
  Progress progress;
  progress.show("Reading the fabric");
  fabric::Fabric fabric = load_files(context, files);
  progress.show("Planning");
  const auto shared =
      std::make_shared<paths::PathModel>(std::move(fabric.topology), std::move(fabric.routes));
  const paths::PathModel& model = *shared;
  const std::vector<paths::Endpoint> endpoints = paths::endpoints_of(model.topology());
  if (of_load) {
    const LoadCoverage load = plan_load(shared, endpoints);
    progress.clear();
    print(render_load(load, context.json));
    return kExitOk;
  }
  const plan::Plan plan = plan::make_plan(model, endpoints);
  progress.clear();
  print(context.json ? render_plan_json(model.topology(), endpoints, plan)
                     : render_plan_text(model, endpoints, plan));
  return kExitOk;
}

}  // namespace ibmedic::cli
