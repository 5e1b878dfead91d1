#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::audit {
namespace {

struct Card {
  const PortStatus* first = nullptr;
  bool identified = false;  // else each device passes for a card
  bool linked = false;      // so its other ports may well have no cable
};

std::vector<Card> cards_of(const HostStatus& host, const HostFacts& facts) {
  std::map<std::string, Card> by_name;
  for (const PortStatus& port : host.ports) {
    const auto adapter = facts.adapters.find(port.info.device);
    const std::string name = adapter == facts.adapters.end() ? "" : adapter->second.card;
    Card& card = by_name.try_emplace(name.empty() ? port.info.device : name, &port, !name.empty())
                     .first->second;
    card.linked |= port.info.state != PortState::kDown;
  }
  std::vector<Card> cards;
  std::ranges::transform(by_name, std::back_inserter(cards),
                         [](const auto& entry) { return entry.second; });
  return cards;
}

Finding idle(const HostStatus& host, const PortStatus& port, std::string evidence) {
  Finding finding = port_down(host.name, port);
  finding.severity = Severity::kWarning;
  finding.evidence.push_back(std::move(evidence) + " If it has no cable on purpose, exclude it.");
  return finding;
}

}  // namespace

std::vector<Finding> audit_idle_cards(const HostStatus& host, const HostFacts& facts) {
  // The site's word replaces guesses. Where nothing is up, judge_host says why.
  if (ports_expected(facts.expectations) > 0 || std::ranges::none_of(host.ports, is_working)) {
    return {};
  }
  std::vector<Finding> findings;
  const std::vector<Card> cards = cards_of(host, facts);
  for (const Card& card : cards) {
    const auto count = [&](bool linked) {
      return std::ranges::count_if(cards, [&](const Card& other) {
        return other.linked == linked && trait::alike(card.first->info, other.first->info);
      });
    };
    // Exactly half is what cards with a device for each of two ports look like.
    if (!card.linked && !card.first->auxiliary && count(true) > 0 &&
        (card.identified || count(true) != count(false))) {
      findings.push_back(
          idle(host, *card.first,
               fmt::format("The host has {} with a link.", count_of(count(true), "like card"))));
    }
  }
  const auto is_infiniband = [](const PortStatus& port) { return port.info.infiniband; };
  const auto first = std::ranges::find_if(host.ports, is_infiniband);
  if (first != host.ports.end() && std::ranges::none_of(host.ports, [&](const PortStatus& port) {
        return is_infiniband(port) && port.info.state != PortState::kDown;
      })) {
    findings.push_back(idle(host, *first, "No InfiniBand port of the host has a link."));
  }
  return findings;
}

}  // namespace ibmedic::audit
