#pragma once

#include <cstdint>
#include <vector>

#include "lib/base/random.hpp"
#include "lib/diagnosis/paths/endpoint.hpp"
#include "lib/diagnosis/paths/path_model.hpp"

namespace ibmedic::plan {

// A number for a switch or a trunk's direction that outlasts changes elsewhere in the topology.
std::uint64_t key_of_switch(const paths::PathModel& model, paths::SwitchId id);
std::uint64_t key_of_arc(const paths::PathModel& model, paths::ArcId arc);

// The ports, and the peers chosen for each so far.
class Draft {
 public:
  Draft(const paths::PathModel& model, paths::Endpoints endpoints);

  [[nodiscard]] const paths::PathModel& model() const { return model_; }
  [[nodiscard]] paths::EndpointId size() const { return ports_.size(); }
  [[nodiscard]] std::uint64_t key(paths::EndpointId id) const { return ports_[id].key; }
  [[nodiscard]] paths::SwitchId leaf(paths::EndpointId id) const { return ports_[id].leaf; }
  [[nodiscard]] fabric::PortRef place(paths::EndpointId id) const { return ports_[id].place; }
  [[nodiscard]] paths::PathModel::Route route_to(paths::EndpointId id) const {
    return ports_[id].route;
  }
  [[nodiscard]] const std::vector<paths::EndpointId>& peers(paths::EndpointId id) const {
    return ports_[id].peers;
  }
  [[nodiscard]] const std::vector<paths::EndpointId>& under(paths::SwitchId leaf) const {
    return under_[leaf];
  }

  // The trunks between two ports' leaves; kUnreachable also where a leaf is not known.
  [[nodiscard]] std::uint8_t distance(paths::EndpointId a, paths::EndpointId b) const;
  [[nodiscard]] bool can_reach(paths::EndpointId a, paths::EndpointId b) const;
  [[nodiscard]] bool same_host(paths::EndpointId a, paths::EndpointId b) const {
    return ports_[a].host == ports_[b].host;
  }
  [[nodiscard]] bool has(paths::EndpointId src, paths::EndpointId dst) const;

  // Follows the tables there and back. False where they do not lead both ways.
  bool trace_round_trip(paths::EndpointId a, paths::EndpointId b,
                        std::vector<paths::Exit>& path) const;

  void add(paths::EndpointId src, paths::EndpointId dst) { ports_[src].peers.push_back(dst); }

 private:
  struct Port {
    std::uint64_t key = 0;
    std::uint64_t host = 0;
    paths::SwitchId leaf = paths::kNoSwitch;
    fabric::PortRef place;
    paths::PathModel::Route route;
    std::vector<paths::EndpointId> peers;
  };

  const paths::PathModel& model_;
  std::vector<Port> ports_;
  std::vector<std::vector<paths::EndpointId>> under_;
};

// The planner's stages, in order. Each adds to the draft.

// Gives each port peers under its leaf, under the nearest leaves, and anywhere.
void choose_on_rings(Draft& draft);

// Adds pairs for the trunks that the tables leave thinly probed or hard to tell from another part.
// Returns, for each arc, whether a route between two agents uses it.
std::vector<bool> strengthen_routes(Draft& draft);

// The most peers that the planner gives a port outside a full mesh.
inline constexpr std::size_t kPlannedPeers = 30;

}  // namespace ibmedic::plan
