#include "lib/diagnosis/plan/draft.hpp"

#include <algorithm>
#include <string_view>

namespace ibmedic::plan {
namespace {

using paths::EndpointId;

std::uint64_t key_of_text(std::string_view text) {
  std::uint64_t key = 0;
  for (const char letter : text) {
    key = mix(key, static_cast<unsigned char>(letter));
  }
  return key;
}

}  // namespace

std::uint64_t key_of_switch(const paths::PathModel& model, paths::SwitchId id) {
  const fabric::Node& node = model.topology().nodes[model.node_of(id)];
  return node.guid != 0 ? node.guid : key_of_text(node.name);
}

std::uint64_t key_of_arc(const paths::PathModel& model, paths::ArcId arc) {
  return mix(key_of_switch(model, model.tail_of(arc)),
             model.topology().links[paths::link_of(arc)].ends[arc % 2].port);
}

Draft::Draft(const paths::PathModel& model, paths::Endpoints endpoints)
    : model_(model), under_(model.switch_count()) {
  for (const paths::Endpoint& endpoint : endpoints) {
    const LinkEnd& end = endpoint.end;
    const std::uint64_t host = key_of_text(paths::host_label(end));
    const paths::SwitchId leaf = model.leaf_of(endpoint.place);
    if (leaf != paths::kNoSwitch) {
      under_[leaf].push_back(size());
    }
    ports_.push_back(
        {.key = mix(mix(mix(host, key_of_text(end.device)), end.port), end.guid),
         .host = host,
         .leaf = leaf,
         .place = endpoint.place.value_or(fabric::PortRef{}),
         .route = endpoint.place ? model.route_to(*endpoint.place) : paths::PathModel::Route()});
  }
}

std::uint8_t Draft::distance(EndpointId a, EndpointId b) const {
  if (leaf(a) == paths::kNoSwitch || leaf(b) == paths::kNoSwitch) {
    return paths::kUnreachable;
  }
  return model_.distances_to(leaf(b))[leaf(a)];
}

bool Draft::can_reach(EndpointId a, EndpointId b) const {
  if (a == b) {
    return false;
  }
  // A topology.conf may leave out the switches that join its trees, and traces may not have met
  // them.
  const fabric::Topology& topology = model_.topology();
  if (!topology.cabled || place(a).node == fabric::kNoNode || place(b).node == fabric::kNoNode ||
      topology.nodes[place(a).node].is_traced()) {
    return true;
  }
  return distance(a, b) != paths::kUnreachable || topology.peer(place(a)) == place(b);
}

bool Draft::has(EndpointId src, EndpointId dst) const {
  return std::ranges::find(peers(src), dst) != peers(src).end();
}

bool Draft::trace_round_trip(EndpointId a, EndpointId b, std::vector<paths::Exit>& path) const {
  path.clear();
  return distance(a, b) != paths::kUnreachable &&
         model_.trace(leaf(a), route_to(b), path) == fabric::TraceEnd::kArrived &&
         model_.trace(leaf(b), route_to(a), path) == fabric::TraceEnd::kArrived;
}

}  // namespace ibmedic::plan
