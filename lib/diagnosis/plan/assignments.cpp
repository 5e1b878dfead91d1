#include "lib/diagnosis/plan/assignments.hpp"

#include <algorithm>

#include "lib/base/random.hpp"
#include "lib/diagnosis/pace.hpp"
#include "lib/diagnosis/plan/plan.hpp"

namespace ibmedic::diagnosis {

Assignments::Assignments(const Membership& membership, const Orders& orders) {
  std::vector<std::uint32_t> first_of_group;
  for (const Group& group : membership.groups()) {
    const auto number = static_cast<std::uint32_t>(first_of_group.size());
    const std::uint32_t first = first_of_group.emplace_back(ports_.size());
    for (const Member& member : group.members) {
      ports_.push_back({.peer = member.peer, .planned = member.planned});
    }
    for (const paths::Pair pair : group.pairs) {
      if (auto& entries = ports_[first + pair.src].entries; entries.size() < plan::kMaxPeers) {
        entries.push_back({.port = first + pair.dst,
                           .near = membership.are_near({number, pair.src}, {number, pair.dst})});
      }
    }
  }
  choose_standing();
  for (const auto& [from, to] : orders.faster) {
    const MemberRef* source = membership.find(from);
    const MemberRef* target = membership.find(to);
    if (source != nullptr && target != nullptr) {
      speed_up(first_of_group[source->group] + source->id,
               first_of_group[target->group] + target->id);
    }
  }
  mark_retests(orders.retest);
  add_trials(membership);
  index_hosts();
}

void Assignments::add(std::uint32_t from, Entry entry) {
  std::vector<Entry>& entries = ports_[from].entries;
  if (entries.size() < plan::kMaxPeers &&
      can_talk(ports_[from].peer.address, ports_[entry.port].peer.address) &&
      std::ranges::count(entries, entry.port, &Entry::port) == 0) {
    entries.push_back(entry);
  }
}

void Assignments::speed_up(std::uint32_t from, std::uint32_t to) {
  add(from, {.port = to});
  std::vector<Entry>& entries = ports_[from].entries;
  if (const auto entry = std::ranges::find(entries, to, &Entry::port);
      entry != entries.end() &&
      std::ranges::count(entries, true, &Entry::faster) < kMostFasterPeers) {
    entry->faster = true;
  }
}

// Groups may reach each other all the same: RoCE subnets through routers, and InfiniBand ports that
// could not ask for their subnet manager. So each port tries the next few of another group.
void Assignments::add_trials(const Membership& membership) {
  struct Candidate {
    std::uint32_t port;
    const Group* group;
  };
  std::map<std::string, std::vector<Candidate>> kinds;
  std::uint32_t next = 0;
  for (const Group& group : membership.groups()) {
    for (const Member& member : group.members) {
      kinds[member.reach_kind].push_back({next++, &group});
    }
  }
  constexpr std::size_t kSmallGroup = 8;
  for (auto& [kind, ring] : kinds) {
    if (ring.front().group == ring.back().group) {
      continue;
    }
    std::ranges::sort(ring, by_rail_and_name,
                      [&](const Candidate& one) -> auto& { return ports_[one.port].peer; });
    for (std::size_t at = 0; at < ring.size(); ++at) {
      const Peer& own = ports_[ring[at].port].peer;
      std::vector<std::uint64_t> steps = {1, 2};
      // Its neighbours may all be on another fabric, or be broken.
      if (ring[at].group->members.size() < kSmallGroup) {
        steps.insert(steps.end(), {3, stable_hash(own.host) % 61});
      }
      for (const std::uint64_t step : steps) {
        const Candidate& other = ring[(at + step) % ring.size()];
        if (other.group != ring[at].group && ports_[other.port].peer.host != own.host) {
          add(ring[at].port, {.port = other.port, .trial = true});
        }
      }
    }
  }
}

// Every port is watched by two others, so that a stalled one is seen, and watches about as many.
void Assignments::choose_standing() {
  constexpr int kWatchers = 2;
  std::vector<int> watching(ports_.size());
  std::vector<int> watched(ports_.size());
  std::vector<std::uint64_t> hosts;
  hosts.reserve(ports_.size());
  for (const Port& port : ports_) {
    hosts.push_back(stable_hash(port.peer.host));
  }
  for (int most = 1; most <= 2 * kWatchers; ++most) {
    for (std::uint32_t from = 0; from < ports_.size(); ++from) {
      Entry* best = nullptr;
      const auto rank = [&](const Entry& entry) {
        return std::pair(watched[entry.port], mix(hosts[from], hosts[entry.port]));
      };
      for (Entry& entry : ports_[from].entries) {
        const bool needed = most <= kWatchers || watched[entry.port] < kWatchers;
        if (!entry.standing && needed && (best == nullptr || rank(entry) < rank(*best))) {
          best = &entry;
        }
      }
      if (best != nullptr && watching[from] < most) {
        best->standing = true;
        ++watching[from];
        ++watched[best->port];
      }
    }
  }
}

void Assignments::mark_retests(const std::set<Epoch>& suspects) {
  constexpr int kTesters = 3;
  std::map<std::uint32_t, int> testers;
  std::vector<bool> suspected;
  suspected.reserve(ports_.size());
  for (const Port& port : ports_) {
    suspected.push_back(suspects.contains(port.peer.epoch));
  }
  // A near tester comes first, since its success clears the port where a trunk is at fault.
  for (const bool near : {true, false}) {
    for (Port& port : ports_) {
      for (Entry& entry : port.entries) {
        if (entry.near == near && suspected[entry.port]) {
          entry.retest = testers[entry.port]++ < kTesters;
        }
      }
    }
  }
}

void Assignments::index_hosts() {
  std::vector<std::uint64_t> identities;
  identities.reserve(ports_.size());
  for (const Port& port : ports_) {
    identities.push_back(mix(port.peer.epoch, stable_hash(port.peer.agent_address)));
  }
  for (std::uint32_t index = 0; index < ports_.size(); ++index) {
    Host& host = hosts_[ports_[index].peer.host];
    host.ports.push_back(index);
    host.version = mix(host.version, identities[index]);
    for (const Entry& entry : ports_[index].entries) {
      const unsigned flags = entry.trial + (2 * entry.near) + (4 * entry.standing) +
                             (8 * entry.retest) + (16 * entry.faster);
      host.version = mix(host.version, identities[entry.port] + flags);
    }
  }
  for (const Port& port : ports_) {
    if (!port.planned) {
      hosts_[port.peer.host].version = 0;
    }
  }
}

std::uint64_t Assignments::version_of(const std::string& host) const {
  const auto known = hosts_.find(host);
  return known == hosts_.end() ? 0 : known->second.version;
}

PeerLists Assignments::lists_of(const std::string& host) const {
  PeerLists lists;
  const auto known = hosts_.find(host);
  if (known == hosts_.end()) {
    return lists;
  }
  for (const std::uint32_t index : known->second.ports) {
    const Port& port = ports_[index];
    auto& peers = lists[PortInfo{.device = port.peer.device, .number = port.peer.port}.key()];
    for (const Entry& entry : port.entries) {
      Peer& peer = peers.emplace_back(ports_[entry.port].peer);
      peer.trial = entry.trial;
      peer.near = entry.near;
      peer.standing = entry.standing;
      peer.retest = entry.retest;
      peer.faster = entry.faster;
    }
  }
  return lists;
}

}  // namespace ibmedic::diagnosis
