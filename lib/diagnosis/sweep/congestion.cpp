#include "lib/diagnosis/sweep/congestion.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "lib/base/text.hpp"
#include "lib/diagnosis/detect/link/link_health.hpp"
#include "lib/diagnosis/sweep/checks.hpp"
#include "lib/fabric/subjects.hpp"
#include "lib/report/catalogue.hpp"

namespace ibmedic::diagnosis {
namespace {

using fabric::PortRef;
using paths::ArcId;

constexpr float kFull = 0.8F;

class Arcs {
 public:
  Arcs(const paths::PathModel& model, const fabric::ErrorGrowth& growth)
      : model_(model), topology_(model.topology()), growth_(growth) {}

  [[nodiscard]] const fabric::DirectionErrors& figures(ArcId arc) const {
    return growth_.links[paths::link_of(arc)].at(arc % 2);
  }
  [[nodiscard]] PortRef sender(ArcId arc) const {
    return topology_.links[paths::link_of(arc)].ends.at(arc % 2);
  }
  [[nodiscard]] PortRef receiver(ArcId arc) const { return sender(paths::reverse_of(arc)); }

  // A link that went down has discarded what was on its way.
  [[nodiscard]] bool is_hot(ArcId arc) const {
    const auto is_sound = [&](ArcId one) {
      return figures(one).damaged == 0 && figures(one).retrained == 0;
    };
    return is_congested(figures(arc), growth_.seconds) &&
           (figures(arc).waits() || (is_sound(arc) && is_sound(paths::reverse_of(arc))));
  }

  // The port of the next switch that most likely holds up what comes this way.
  [[nodiscard]] std::optional<ArcId> cause_of(ArcId arc) const {
    const PortRef entry = receiver(arc);
    const fabric::Node& node = topology_.nodes[entry.node];
    // In a tree, what has come down does not go up again.
    const bool came_down = tier_of(sender(arc)) > tier_of(entry);
    std::optional<ArcId> cause;
    for (fabric::PortNumber number = 1; node.is_switch() && number < node.ports.size(); ++number) {
      const fabric::LinkId link = node.ports[number].link;
      if (link == fabric::kNoLink || number == entry.port) {
        continue;
      }
      const ArcId exit =
          paths::arc_of(link, topology_.links[link].ends[0] == PortRef{entry.node, number} ? 0 : 1);
      const bool is_way_on = receiver(exit).node != sender(arc).node &&
                             (!came_down || tier_of(receiver(exit)) <= tier_of(entry));
      if (is_way_on && (is_hot(exit) || figures(exit).sending >= kFull) &&
          (!cause || pressure(exit) > pressure(*cause))) {
        cause = exit;
      }
    }
    return cause;
  }

 private:
  [[nodiscard]] int tier_of(PortRef port) const {
    return topology_.nodes[port.node].is_switch() ? model_.tier_of(model_.switch_of(port.node))
                                                  : -1;
  }
  [[nodiscard]] float pressure(ArcId arc) const {
    return std::max(figures(arc).sending, 0.0F) + (2 * std::max(figures(arc).waiting, 0.0F));
  }

  const paths::PathModel& model_;
  const fabric::Topology& topology_;
  const fabric::ErrorGrowth& growth_;
};

std::string describe_state(const fabric::DirectionErrors& figures) {
  std::vector<std::string> facts;
  if (figures.waits()) {
    facts.push_back(fmt::format("waited for {} of the time", format_percent(figures.waiting)));
  }
  if (figures.sending >= 0.001F) {
    facts.push_back(fmt::format("sent at {} of its rate", format_percent(figures.sending)));
  }
  if (figures.discarded > 0) {
    facts.push_back("discarded " + count_of(figures.discarded, "packet"));
  }
  return fmt::format("{}", fmt::join(facts, " and "));
}

}  // namespace

bool is_congested(const fabric::DirectionErrors& direction, double seconds) {
  constexpr double kFewestDiscards = 50;
  return direction.waits() ||
         static_cast<double>(direction.discarded) >= std::clamp(seconds, kFewestDiscards, 3600.0);
}

std::vector<CongestionTree> find_congestion_trees(const paths::PathModel& model,
                                                  const fabric::ErrorGrowth& growth) {
  if (growth.links.size() != model.topology().links.size()) {
    return {};
  }
  const Arcs arcs(model, growth);
  std::map<ArcId, ArcId> roots;
  std::map<ArcId, CongestionTree> by_root;
  for (ArcId arc = 0; arc < model.arc_count(); ++arc) {
    if (!arcs.is_hot(arc)) {
      continue;
    }
    // It ends at a port that only is full, at one with a known root, or where it closes a ring.
    std::vector<ArcId> chain = {arc};
    while (!roots.contains(chain.back()) && arcs.is_hot(chain.back())) {
      const std::optional<ArcId> cause = arcs.cause_of(chain.back());
      if (!cause || std::ranges::count(chain, *cause) > 0) {
        break;
      }
      chain.push_back(*cause);
    }
    const ArcId root = roots.try_emplace(chain.back(), chain.back()).first->second;
    for (const ArcId one : chain) {
      roots[one] = root;
    }
    CongestionTree& tree = by_root.try_emplace(root, CongestionTree{root}).first->second;
    tree.backed_up.resize(tree.backed_up.size() + (arc == root ? 0 : 1), arc);
    tree.waiting += std::max(arcs.figures(arc).waiting, 0.0F);
    tree.discarded += arcs.figures(arc).discarded;
  }
  std::vector<CongestionTree> trees;
  trees.reserve(by_root.size());
  for (auto& [root, tree] : by_root) {
    trees.push_back(std::move(tree));
  }
  std::ranges::sort(trees, std::greater(), [](const CongestionTree& tree) {
    return std::tuple(tree.waiting, tree.discarded, tree.root);
  });
  return trees;
}

Finding describe_tree(const paths::PathModel& model, const fabric::ErrorGrowth& growth,
                      const CongestionTree& tree) {
  const fabric::Topology& topology = model.topology();
  const Arcs arcs(model, growth);
  const fabric::DirectionErrors& root = arcs.figures(tree.root);
  const LinkEnd receiver = fabric::link_end(topology, arcs.receiver(tree.root));
  const bool is_slow = !receiver.host.empty() && root.waiting >= 0.5F && tree.backed_up.size() >= 2;
  Finding finding{.code = is_slow ? "slow_receiver" : "congestion",
                  .severity = is_slow ? Severity::kWarning : Severity::kInfo,
                  .subject = fabric::link_subject(topology, paths::link_of(tree.root)),
                  .fabric = topology.fabric_of(arcs.sender(tree.root).node)};
  finding.summary = fmt::format(
      "{}In {}, {} {} towards {}{}.", is_slow ? describe(receiver) + " is a slow receiver. " : "",
      format_seconds(growth.seconds), fabric::port_name(topology, arcs.sender(tree.root)),
      describe_state(root), describe(receiver),
      tree.backed_up.empty()
          ? ""
          : fmt::format("; {} backed up behind it", count_of(tree.backed_up.size(), "port")));
  finding.action = find_code(finding.code)->remedy;
  std::vector<std::string> lines;
  lines.reserve(tree.backed_up.size());
  for (const ArcId arc : tree.backed_up) {
    lines.push_back(fmt::format("{} {}.", fabric::port_name(topology, arcs.sender(arc)),
                                describe_state(arcs.figures(arc))));
  }
  finding.evidence = fabric::abridged(std::move(lines));
  return finding;
}

std::vector<Symptom> congestion_symptoms(const paths::PathModel& model,
                                         const fabric::ErrorGrowth& growth) {
  constexpr std::size_t kMostTrees = 64;
  std::vector<CongestionTree> trees = find_congestion_trees(model, growth);
  trees.resize(std::min(trees.size(), kMostTrees));
  std::vector<Symptom> symptoms;
  symptoms.reserve(trees.size());
  for (const CongestionTree& tree : trees) {
    symptoms.push_back(reported(describe_tree(model, growth, tree), Source::kQueues));
    symptoms.back().backed_up = tree.backed_up.size();
  }
  return symptoms;
}

}  // namespace ibmedic::diagnosis
