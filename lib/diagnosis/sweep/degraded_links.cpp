#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "lib/diagnosis/sweep/checks.hpp"
#include "lib/fabric/port_numbers.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

struct Expectation {
  Rate rate;
  std::string reason;  // follows the rate in a sentence
};

bool is_cable(const Topology& topology, const Link& link) {
  return link.active.known() && topology.nodes[link.ends[0].node].kind != NodeKind::kAggregation;
}

bool faster(Rate a, Rate b) {
  return gigabits(a) > gigabits(b) || (a.lanes == b.lanes && a.speed > b.speed);
}

// The other cables on this one's switch, or switches, that do the same job between the same models.
struct LikeCables {
  std::vector<Rate> rates;
  bool switches_can_be_faster = true;  // else one may just be older than the other
};

LikeCables like_cables(const Topology& topology, LinkId id) {
  const Link& link = topology.links[id];
  LikeCables like;
  for (const PortRef end : link.ends) {
    const Node& node = topology.nodes[end.node];
    if (!node.is_switch()) {
      continue;
    }
    const Node& far = topology.nodes[link.other(end).node];
    bool can_be_faster = false;
    for (const PortNumber number : port_numbers(node, 1)) {
      const LinkId other = node.ports[number].link;
      if (other == kNoLink || !is_cable(topology, topology.links[other])) {
        continue;
      }
      const Rate rate = topology.links[other].active;
      can_be_faster = can_be_faster || faster(rate, link.active);
      const NodeId peer = topology.peer({.node = end.node, .port = number}).node;
      const bool counted = other == id || (end == link.ends[1] && peer == link.ends[0].node);
      if (!counted && topology.nodes[peer].kind == far.kind &&
          topology.nodes[peer].device_id == far.device_id) {
        like.rates.push_back(rate);
      }
    }
    like.switches_can_be_faster &= can_be_faster;
  }
  return like;
}

// A port's masks of widths and speeds promise pairs that it lacks: HDR100 is 2X HDR or 4X EDR.
bool runs_like_the_rest(const Topology& topology, LinkId id) {
  const Rate active = topology.links[id].active;
  const std::vector<Rate> rates = like_cables(topology, id).rates;
  return active.lanes > 1 && rates.size() >= 2 &&
         std::ranges::none_of(rates, [&](Rate rate) { return faster(rate, active); });
}

// A mix of rates is often by design, so only a clear majority counts.
std::optional<Expectation> expected_by_peers(const Topology& topology, LinkId id) {
  const Link& link = topology.links[id];
  const auto [rates, can_be_faster] = like_cables(topology, id);
  const bool same_model = topology.nodes[link.ends[0].node].device_id != 0;
  if (!can_be_faster || rates.size() < (same_model || topology.is_trunk(id) ? 2 : 3)) {
    return std::nullopt;
  }
  for (const Rate rate : rates) {
    if (!faster(rate, link.active)) {
      continue;
    }
    if (const auto alike = static_cast<std::size_t>(std::ranges::count(rates, rate));
        4 * alike >= 3 * rates.size()) {
      return Expectation{.rate = rate,
                         .reason = fmt::format("of {} beside it", count_of(alike, "like cable"))};
    }
  }
  return std::nullopt;
}

std::optional<Expectation> expectation(const Topology& topology, LinkId id) {
  const Link& link = topology.links[id];
  if (link.possible.known() && faster(link.possible, link.active)) {
    return Expectation{.rate = link.possible, .reason = "that both ends support"};
  }
  std::optional<Expectation> expected = expected_by_peers(topology, id);
  // Only the planes of an XDR port have one lane by design.
  if (!expected && link.active.lanes == 1 && link.active.speed != Speed::kXdr) {
    expected = {.rate = {.lanes = 4, .speed = link.active.speed}, .reason = "of a whole cable"};
  }
  if (expected && link.supported.known() && !faster(link.supported, link.active)) {
    return std::nullopt;
  }
  return expected;
}

}  // namespace

std::vector<Finding> degraded_links(const Topology& topology, double expected_gbps) {
  std::vector<Finding> findings;
  std::vector<std::string> by_design;
  for (LinkId id = 0; id < topology.links.size(); ++id) {
    const Link& link = topology.links[id];
    if (is_cable(topology, link) && gigabits(link.active) < expected_gbps) {
      findings.push_back(
          {.code = "link_degraded",
           .severity = Severity::kWarning,
           .subject = link_subject(topology, id),
           .summary = fmt::format(
               "The link runs at {} ({:g} Gb/s), and the configuration expects {:g} Gb/s.",
               to_string(link.active), gigabits(link.active), expected_gbps)});
      continue;
    }
    const auto expected = is_cable(topology, link) ? expectation(topology, id) : std::nullopt;
    if (!expected) {
      continue;
    }
    if (runs_like_the_rest(topology, id)) {
      by_design.push_back(fmt::format("{} runs at {}, of {}", describe(link_subject(topology, id)),
                                      to_string(link.active), to_string(expected->rate)));
      continue;
    }
    const bool held_back = link.possible == link.active;
    findings.push_back(
        {.code = "link_degraded",
         .severity = Severity::kWarning,
         .subject = link_subject(topology, id),
         .summary =
             fmt::format("The link runs at {} ({:g} Gb/s), not the {} ({:g} Gb/s) {}.",
                         to_string(link.active), gigabits(link.active), to_string(expected->rate),
                         gigabits(expected->rate), expected->reason),
         .action = held_back
                       ? "A port's settings allow no more: enable the full width and speed at both "
                         "ends with ibportstate."
                       : "Reseat both ends of the cable; replace it if it trains low again."});
  }
  if (!by_design.empty()) {
    findings.push_back(
        {.code = "link_degraded",
         .summary = fmt::format("The ports of {} offer a higher width or speed than they run at, "
                                "and no like cable beside them is faster.",
                                count_of(by_design.size(), "link")),
         .action = "None, if the adapters or the cables are built for this rate.",
         .evidence = abridged(std::move(by_design))});
  }
  return findings;
}

}  // namespace ibmedic::fabric
