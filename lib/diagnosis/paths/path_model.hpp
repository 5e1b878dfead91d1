#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lib/fabric/routes.hpp"
#include "lib/fabric/topology.hpp"

namespace ibmedic::paths {

// Numbers the switches densely, so that per-switch arrays stay small.
using SwitchId = std::uint32_t;
inline constexpr SwitchId kNoSwitch = std::numeric_limits<SwitchId>::max();

// One direction of a cable.
using ArcId = std::uint32_t;
constexpr ArcId arc_of(fabric::LinkId link, unsigned direction) { return (2 * link) + direction; }
constexpr fabric::LinkId link_of(ArcId arc) { return arc / 2; }
constexpr ArcId reverse_of(ArcId arc) { return arc ^ 1U; }

inline constexpr std::uint8_t kUnreachable = 0xFF;

// A way out of a switch, over a trunk.
struct Exit {
  ArcId arc = 0;
  SwitchId to = kNoSwitch;
};

// Where packets go: by the forwarding tables where there are any, and by shortest paths in any
// case. It never changes once built, so threads may share it. A leaf is a switch with a host on it.
class PathModel {
 public:
  // Knows no switch, so that only the ports' own cables can be blamed.
  PathModel() = default;
  explicit PathModel(fabric::Topology topology, fabric::Routes routes = {});
  PathModel(std::shared_ptr<const fabric::Topology> topology,
            std::vector<fabric::SubnetRoutes> routes);

  [[nodiscard]] const fabric::Topology& topology() const { return *topology_; }
  [[nodiscard]] const std::vector<fabric::SubnetRoutes>& routes() const { return routes_; }
  [[nodiscard]] bool has_tables() const { return !tables_.empty(); }
  [[nodiscard]] std::uint32_t switch_count() const { return nodes_.size(); }
  [[nodiscard]] std::uint32_t arc_count() const { return 2 * topology_->links.size(); }

  [[nodiscard]] fabric::NodeId node_of(SwitchId id) const { return nodes_[id]; }
  [[nodiscard]] SwitchId switch_of(fabric::NodeId node) const { return switches_[node]; }
  [[nodiscard]] SwitchId leaf_of(const std::optional<fabric::PortRef>& place) const;
  [[nodiscard]] std::span<const SwitchId> leaves() const { return leaves_; }
  [[nodiscard]] std::span<const Exit> exits(SwitchId id) const { return exits_[id]; }
  [[nodiscard]] SwitchId tail_of(ArcId arc) const;
  [[nodiscard]] SwitchId head_of(ArcId arc) const { return tail_of(reverse_of(arc)); }

  // The trunks between each switch and `leaf`, or kUnreachable.
  [[nodiscard]] std::span<const std::uint8_t> distances_to(SwitchId leaf) const {
    return towards_[leaf].distances;
  }
  // The switches that reach `leaf`, nearest first.
  [[nodiscard]] std::span<const SwitchId> nearest_to(SwitchId leaf) const {
    return towards_[leaf].order;
  }
  // How many exits of each switch lead nearer to `leaf`.
  [[nodiscard]] std::span<const std::uint16_t> choices_to(SwitchId leaf) const {
    return towards_[leaf].choices;
  }
  // The distance to the nearest leaf.
  [[nodiscard]] std::uint8_t tier_of(SwitchId id) const { return tiers_[id]; }

  // The trunk by which the tables send from `at` to the host port `to`; null where they use none.
  [[nodiscard]] const Exit* next_exit(SwitchId at, fabric::PortRef to) const {
    return next_exit(at, route_to(to));
  }

  // A host port as the tables know it. Finding that costs more than following them.
  struct Route {
    SwitchId leaf = kNoSwitch;
    fabric::Lid lid = 0;
    fabric::PortNumber port = 0;  // of the leaf
  };
  [[nodiscard]] Route route_to(fabric::PortRef to) const;
  [[nodiscard]] const Exit* next_exit(SwitchId at, Route route) const {
    const std::uint8_t index = entry(at, route);
    return index < kDelivers ? &exits_[at][index] : nullptr;
  }
  fabric::TraceEnd trace(SwitchId from, Route route, std::vector<Exit>& path) const;

  // Follows the tables from `from` to the host port `to`, and appends the trunks crossed.
  fabric::TraceEnd trace(SwitchId from, fabric::PortRef to, std::vector<Exit>& path) const {
    return trace(from, route_to(to), path);
  }

  // Sends `load`, given for each switch, to `leaf`, split evenly at each switch over the exits that
  // lead nearer. Calls on_switch(id, amount) and on_arc(arc, amount), and leaves `load` empty.
  template <typename Load, typename OnSwitch, typename OnArc>
  void spread(SwitchId leaf, std::vector<Load>& load, OnSwitch on_switch, OnArc on_arc) const {
    const Towards& towards = towards_[leaf];
    for (auto at = towards.order.rbegin(); at != towards.order.rend(); ++at) {
      if (load[*at] == Load{}) {
        continue;
      }
      on_switch(*at, load[*at]);
      if (*at != leaf) {
        const Load share = load[*at] / static_cast<double>(towards.choices[*at]);
        for (const Exit& exit : exits_[*at]) {
          if (towards.distances[exit.to] < towards.distances[*at]) {
            on_arc(exit.arc, share);
            load[exit.to] += share;
          }
        }
      }
      load[*at] = Load{};
    }
  }

 private:
  // Entries that are no index of an exit.
  static constexpr std::uint8_t kDelivers = 0xFD;
  static constexpr std::uint8_t kDeadEnd = 0xFE;
  static constexpr std::uint8_t kNotKnown = 0xFF;

  struct Towards {
    std::vector<std::uint8_t> distances;
    std::vector<SwitchId> order;
    std::vector<std::uint16_t> choices;
  };

  struct Table {
    std::span<const std::uint8_t> ports;      // by LID; empty where it is not known
    std::array<std::uint8_t, 256> entries{};  // by port
  };

  [[nodiscard]] Towards search_from(SwitchId leaf) const;
  [[nodiscard]] std::span<const std::uint8_t> ports_by_lid(fabric::NodeId node) const;
  [[nodiscard]] Table table_of(SwitchId id) const;
  // An index into the switch's exits, or one of the constants.
  [[nodiscard]] std::uint8_t entry(SwitchId at, Route route) const {
    if (at >= tables_.size() || route.lid == 0 || tables_[at].ports.empty()) {
      return kNotKnown;
    }
    const Table& table = tables_[at];
    const std::uint8_t out =
        route.lid < table.ports.size() ? table.ports[route.lid] : fabric::kNoRoute;
    return at == route.leaf && out == route.port ? kDelivers : table.entries[out];
  }

  std::shared_ptr<const fabric::Topology> topology_ = std::make_shared<fabric::Topology>();
  std::vector<fabric::SubnetRoutes> routes_;
  std::vector<fabric::NodeId> nodes_;
  std::vector<SwitchId> switches_;
  std::vector<SwitchId> leaves_;
  std::vector<std::vector<Exit>> exits_;
  std::vector<Towards> towards_;  // empty but for leaves
  std::vector<std::uint8_t> tiers_;
  std::vector<Table> tables_;  // by switch; empty where none has any
};

}  // namespace ibmedic::paths
