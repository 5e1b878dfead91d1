#include "lib/diagnosis/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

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
  for (const auto [src, dst] : plan.pairs) {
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

int run_plan(const Context& context, const FabricFiles& files) {
  Progress progress;
  progress.show("Reading the fabric");
  fabric::Fabric fabric = load_files(context, files);
  progress.show("Planning");
  const paths::PathModel model(std::move(fabric.topology), std::move(fabric.routes));
  const std::vector<paths::Endpoint> endpoints = paths::endpoints_of(model.topology());
  const plan::Plan plan = plan::make_plan(model, endpoints);
  progress.clear();
  print(context.json ? render_plan_json(model.topology(), endpoints, plan)
                     : render_plan_text(model, endpoints, plan));
  return kExitOk;
}

}  // namespace ibmedic::cli
