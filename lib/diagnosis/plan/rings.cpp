// Each slot of a peer list has a ring of its own: the ports, in the order of a hash of slot and
// port. A port's peer is the next suitable one on the ring. So every port is probed about as often
// as it probes, and one that comes or goes changes only its neighbours' choices.

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "lib/diagnosis/plan/draft.hpp"
#include "lib/diagnosis/plan/plan.hpp"

namespace ibmedic::plan {
namespace {

using paths::EndpointId;
using Members = std::vector<EndpointId>;

// Where routes go by destination, one downlink carries all of a port's remote traffic, and only
// probes within the leaf tell it from the port's own cable. So they get a fixed share of the
// probes, and a port with few neighbours has few remote peers.
constexpr std::size_t kLocalPeers = 8;
constexpr std::size_t kRemoteForEachLocal = 2;
constexpr std::size_t kFewestRemotePeers = 7;
constexpr std::size_t kMostRemotePeers = 16;
// Short routes likewise tell one tier's trunks from the next one's.
constexpr std::size_t kSlotsForEachNear = 6;

Members ring_of(const Draft& draft, Members members, std::uint64_t slot) {
  std::ranges::sort(members, {}, [&](EndpointId id) { return mix(slot, draft.key(id)); });
  return members;
}

template <typename Suits>
bool add_next(Draft& draft, const Members& ring, std::size_t position, Suits suits) {
  const EndpointId src = ring[position];
  for (std::size_t step = 1; step < ring.size(); ++step) {
    position = position + 1 == ring.size() ? 0 : position + 1;
    const EndpointId dst = ring[position];
    if (suits(dst) && draft.can_reach(src, dst) && !draft.has(src, dst)) {
      draft.add(src, dst);
      return true;
    }
  }
  return false;
}

// Gives `src` every port of another host that it can reach, unless they are too many.
bool add_full_mesh(Draft& draft, const Members& members, EndpointId src) {
  Members others;
  for (const EndpointId dst : members) {
    if (draft.can_reach(src, dst) && !draft.same_host(src, dst)) {
      others.push_back(dst);
      if (others.size() + draft.peers(src).size() > kMaxPeers) {
        return false;
      }
    }
  }
  for (const EndpointId dst : others) {
    draft.add(src, dst);
  }
  return true;
}

// A port that shares its leaf with its own host's ports alone has to make do with one of them.
void add_siblings(Draft& draft, const Members& neighbours) {
  if (std::ranges::all_of(neighbours,
                          [&](EndpointId id) { return draft.same_host(id, neighbours.front()); })) {
    const Members ring = ring_of(draft, neighbours, 0);
    for (std::size_t position = 0; position < ring.size(); ++position) {
      add_next(draft, ring, position, [](EndpointId) { return true; });
    }
  }
}

void add_local(Draft& draft, const Members& neighbours, const std::vector<bool>& meshed) {
  for (std::size_t slot = 0; slot < kLocalPeers; ++slot) {
    const Members ring = ring_of(draft, neighbours, slot);
    for (std::size_t position = 0; position < ring.size(); ++position) {
      const EndpointId src = ring[position];
      if (!meshed[src]) {
        add_next(draft, ring, position, [&](EndpointId dst) { return !draft.same_host(src, dst); });
      }
    }
  }
}

std::uint8_t distance_to_next_leaf(const Draft& draft, paths::SwitchId leaf) {
  if (leaf != paths::kNoSwitch) {
    for (const paths::SwitchId other : draft.model().nearest_to(leaf).subspan(1)) {
      if (!draft.under(other).empty()) {
        return draft.model().distances_to(leaf)[other];
      }
    }
  }
  return paths::kUnreachable;
}

void add_remote(Draft& draft, const Members& members, const std::vector<bool>& meshed) {
  struct Needs {
    std::size_t slots = 0;
    std::uint8_t near = 0;
    bool near_left = true;
    bool remote_left = true;
  };
  std::vector<Needs> needs(draft.size());
  for (const EndpointId id : members) {
    const std::size_t local =
        draft.leaf(id) == paths::kNoSwitch ? kMaxPeers : draft.peers(id).size();
    const std::size_t slots =
        std::clamp(kRemoteForEachLocal * local, kFewestRemotePeers, kMostRemotePeers);
    needs[id] = {.slots = meshed[id] ? 0 : slots,
                 .near = distance_to_next_leaf(draft, draft.leaf(id))};
  }
  for (std::size_t slot = 0; slot < kMostRemotePeers; ++slot) {
    const Members ring = ring_of(draft, members, kLocalPeers + slot);
    for (std::size_t position = 0; position < ring.size(); ++position) {
      const EndpointId src = ring[position];
      Needs& need = needs[src];
      const auto add_between = [&](std::uint8_t least, std::uint8_t most) {
        return add_next(draft, ring, position, [&](EndpointId dst) {
          const std::uint8_t distance = draft.distance(src, dst);
          return distance >= least && distance <= most && !draft.same_host(src, dst);
        });
      };
      if (slot >= need.slots) {
        continue;
      }
      if (slot % kSlotsForEachNear == 0 && need.near_left) {
        need.near_left = add_between(need.near, need.near);
        if (need.near_left) {
          continue;
        }
      }
      need.remote_left = need.remote_left && add_between(1, paths::kUnreachable);
      if (!need.remote_left) {
        add_between(0, 0);
      }
    }
  }
}

}  // namespace

void choose_on_rings(Draft& draft) {
  Members members(draft.size());
  std::iota(members.begin(), members.end(), 0);
  std::map<paths::SwitchId, Members> leaves;
  for (const EndpointId id : members) {
    if (draft.leaf(id) != paths::kNoSwitch) {
      leaves[draft.leaf(id)].push_back(id);
    }
  }
  for (const auto& [leaf, neighbours] : leaves) {
    add_siblings(draft, neighbours);
  }
  std::vector<bool> meshed(draft.size());
  for (const EndpointId id : members) {
    meshed[id] = add_full_mesh(draft, members, id);
  }
  for (const auto& [leaf, neighbours] : leaves) {
    add_local(draft, neighbours, meshed);
  }
  add_remote(draft, members, meshed);

  const Members ring = ring_of(draft, members, 0);
  for (std::size_t position = 0; position < ring.size(); ++position) {
    if (draft.peers(ring[position]).empty()) {
      add_next(draft, ring, position, [](EndpointId) { return true; });
    }
  }
}

}  // namespace ibmedic::plan
