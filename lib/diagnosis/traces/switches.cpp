#include "lib/diagnosis/traces/switches.hpp"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <set>

#include "lib/host/interfaces.hpp"

namespace ibmedic::traces {
namespace {

using Sets = boost::disjoint_sets_with_storage<>;

void join(Sets& sets, HopId one, HopId other) {
  sets.union_set(std::size_t{one}, std::size_t{other});
}
HopId find(Sets& sets, HopId hop) { return sets.find_set(std::size_t{hop}); }

// A port's first hop is its leaf, and so is the last hop on any way to it.
Sets join_leaves(const Steps& steps, HopId count) {
  Sets sets(count);
  for (const auto& [port, leaf] : steps.leaves()) {
    for (const HopId hop : leaf.last_hops) {
      join(sets, leaf.gateway, hop);
    }
  }
  for (const auto& [hop, port] : steps.last_hops()) {
    join(sets, steps.leaves().at(port).gateway, hop);
  }
  return sets;
}

std::vector<HopId> find_mates(const Steps& steps, const diagnosis::HopAddresses& addresses) {
  std::map<Gid, HopId> known;
  for (const auto& [step, until] : steps.steps()) {
    known.emplace(host::parse_ip(addresses[step.second]).value_or(Gid()), step.second);
  }
  // A /30 uses neither its first address nor its last.
  const bool in_fours =
      std::ranges::none_of(known, [](const auto& one) { return one.first.back() % 4 % 3 == 0; });
  std::vector<HopId> mates(addresses.size());
  for (const auto& [address, hop] : known) {
    Gid other = address;
    other.back() ^= in_fours ? 3U : 1U;
    mates[hop] = known.contains(other) ? known.at(other) : 0;
  }
  return mates;
}

// Where an address is that of one link, whatever comes before it is the router at the far end.
void join_by_ingress(const Steps& steps, const std::vector<HopId>& mates,
                     const std::vector<bool>& on_leaf, Sets& sets) {
  std::map<HopId, std::vector<HopId>> before;
  for (const auto& [step, until] : steps.steps()) {
    before[step.second].push_back(step.first);
  }
  for (const auto& [hop, earlier] : before) {
    const bool has_mate = mates[hop] != 0 && !on_leaf[mates[hop]];
    if ((on_leaf[hop] || has_mate) &&
        std::ranges::none_of(earlier, [&](HopId one) { return on_leaf[one]; })) {
      for (const HopId one : earlier) {
        join(sets, one, has_mate ? mates[hop] : earlier.front());
      }
    }
  }
}

// Where routers answer from a loopback, or from the way back, that rule makes one of all spines.
bool has_merged_spines(const Steps& steps, const std::vector<bool>& on_leaf, Sets& sets) {
  std::map<HopId, std::set<HopId>> uplinks;
  for (const auto& [step, until] : steps.steps()) {
    if (on_leaf[step.first] && !on_leaf[step.second]) {
      uplinks[find(sets, step.first)].insert(step.second);
    }
  }
  std::erase_if(uplinks, [](const auto& leaf) { return leaf.second.size() < 2; });
  const auto has_one_spine = [&](const auto& leaf) {
    std::map<HopId, std::size_t> counts;
    return std::ranges::any_of(
        leaf.second, [&](HopId hop) { return 2 * ++counts[find(sets, hop)] > leaf.second.size(); });
  };
  return 3 * std::ranges::count_if(uplinks, has_one_spine) > std::ssize(uplinks);
}

void join_namesakes(const diagnosis::HopAddresses& addresses, const Names& names,
                    const std::vector<bool>& on_leaf, Sets& sets) {
  std::map<std::string, HopId> first;
  for (HopId hop = 1; hop < addresses.size(); ++hop) {
    if (const auto port = names.of_address.find(addresses[hop]);
        port != names.of_address.end() && !port->second.label.empty() && !on_leaf[hop]) {
      join(sets, hop, first.emplace(port->second.name, hop).first->second);
    }
  }
}

}  // namespace

Switches find_switches(const Steps& steps, const diagnosis::HopAddresses& addresses,
                       const Names& names) {
  Sets sets = join_leaves(steps, addresses.size());
  std::set<HopId> leaves;
  for (const auto& [port, leaf] : steps.leaves()) {
    leaves.insert(find(sets, leaf.gateway));
  }
  std::vector<bool> on_leaf(addresses.size());
  for (HopId hop = 0; hop < addresses.size(); ++hop) {
    on_leaf[hop] = leaves.contains(find(sets, hop));
  }
  Switches switches{.mates = find_mates(steps, addresses)};
  Sets by_ingress = sets;
  join_by_ingress(steps, switches.mates, on_leaf, by_ingress);
  switches.by_ingress = !has_merged_spines(steps, on_leaf, by_ingress);
  Sets& chosen = switches.by_ingress ? by_ingress : sets;
  join_namesakes(addresses, names, on_leaf, chosen);
  for (HopId hop = 0; hop < addresses.size(); ++hop) {
    switches.of.push_back(find(chosen, hop));
  }
  return switches;
}

}  // namespace ibmedic::traces
