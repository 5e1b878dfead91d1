#include "lib/diagnosis/sweep/outages.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace ibmedic::fabric {
namespace {

constexpr std::size_t kMaxAlternatives = 4;

Subject switch_of(const KnownEnd& end) {
  return {.kind = Subject::Kind::kSwitch, .name = end.label.name, .guid = end.label.guid};
}

// A switch or an adapter's port that the sweep did not reach.
struct Missing {
  const KnownEnd* end = nullptr;
  std::vector<const KnownLink*> border;  // its links to nodes that were reached
  std::vector<Guid> neighbours;          // the missing ones
};

class OutageFinder {
 public:
  OutageFinder(const Topology& topology, const PortIndex& ports)
      : topology_(topology), ports_(ports) {
    for (const Node& node : topology.nodes) {
      if (!node.host.empty()) {
        seen_hosts_.insert(node.host);
      }
    }
  }

  void add(const KnownLink& link) {
    if (reached(link.ends[0]) && reached(link.ends[1])) {
      outages_.push_back(
          {.kind = is_silent(link) ? Outage::Kind::kLinkSilent : Outage::Kind::kLinkDown,
           .subject = link.subject(),
           .links = {&link}});
      return;
    }
    for (const std::size_t side : {0U, 1U}) {
      const KnownEnd& end = link.ends.at(side);
      const KnownEnd& other = link.ends.at(1 - side);
      if (reached(end)) {
        continue;
      }
      Missing& missing = missing_[end.label.guid];
      missing.end = &end;
      if (reached(other)) {
        missing.border.push_back(&link);
      } else {
        missing.neighbours.push_back(other.label.guid);
      }
    }
  }

  std::vector<Outage> finish() {
    std::vector<Guid> switches;
    for (const auto& [guid, missing] : missing_) {
      if (missing.end->is_switch && !missing.border.empty()) {
        switches.push_back(guid);
      } else if (!missing.border.empty() && !is_silent(*missing.border[0])) {
        outages_.push_back({.subject = missing.border[0]->subject(), .links = missing.border});
      }
    }
    std::vector<Outage> lost = lost_switches(switches);
    if (!blame_own_side(lost)) {
      outages_.insert(outages_.end(), lost.begin(), lost.end());
    }
    return std::move(outages_);
  }

 private:
  [[nodiscard]] bool reached(const KnownEnd& end) const { return ports_.contains(end.key()); }

  [[nodiscard]] bool is_silent(const KnownLink& link) const {
    return std::ranges::any_of(link.ends, [&](const KnownEnd& end) {
      return reached(end) && topology_.port(ports_.at(end.key())).silent;
    });
  }

  // An outage for each missing switch on the border. What lies behind goes to the nearest.
  std::vector<Outage> lost_switches(const std::vector<Guid>& switches) {
    std::vector<Outage> lost;
    std::map<Guid, std::size_t> owners;
    std::deque<Guid> queue;
    for (const Guid guid : switches) {
      const Missing& missing = missing_[guid];
      Outage outage{.kind = Outage::Kind::kSwitchDown,
                    .subject = switch_of(*missing.end),
                    .links = missing.border};
      if (std::ranges::any_of(missing.border,
                              [&](const KnownLink* link) { return is_silent(*link); })) {
        outage.kind = Outage::Kind::kSwitchSilent;
      } else if (missing.border.size() == 1) {
        // Its only cable and the switch itself look alike from here.
        outage.kind = Outage::Kind::kLinkDown;
        outage.alternatives = {std::exchange(outage.subject, missing.border[0]->subject())};
      }
      owners[guid] = lost.size();
      queue.push_back(guid);
      lost.push_back(std::move(outage));
    }
    for (; !queue.empty(); queue.pop_front()) {
      const Missing& missing = missing_[queue.front()];
      const std::size_t owner = owners[queue.front()];
      if (!missing.end->label.host.empty() && lost[owner].kind != Outage::Kind::kSwitchSilent) {
        lost[owner].cut_off_hosts.insert(missing.end->label.host);
      }
      for (const Guid neighbour : missing.neighbours) {
        if (owners.emplace(neighbour, owner).second) {
          queue.push_back(neighbour);
        }
      }
    }
    return lost;
  }

  // Where most hosts have gone at once, and all through one node that was reached, it is the
  // sweep's own side that is cut off. Returns whether that replaces `lost`.
  bool blame_own_side(std::vector<Outage>& lost) {
    std::set<std::string> hidden_hosts;
    std::map<Guid, const KnownEnd*> gateways;
    Outage isolation{.kind = Outage::Kind::kSwitchIsolated, .cut_off_hosts = seen_hosts_};
    for (const Outage& outage : lost) {
      hidden_hosts.insert(outage.cut_off_hosts.begin(), outage.cut_off_hosts.end());
      for (const KnownLink* link : outage.links) {
        const KnownEnd& near = link->ends.at(reached(link->ends[0]) ? 0 : 1);
        gateways.emplace(near.label.guid, &near);
        isolation.links.push_back(link);
      }
      if (lost.size() <= kMaxAlternatives) {
        isolation.alternatives.push_back(outage.alternatives.empty() ? outage.subject
                                                                     : outage.alternatives[0]);
      }
    }
    if (gateways.size() != 1 || hidden_hosts.empty() || hidden_hosts.size() < seen_hosts_.size()) {
      return false;
    }
    if (lost.size() == 1) {
      if (lost[0].links.size() == 1 && hidden_hosts.size() > seen_hosts_.size()) {
        lost[0].cut_off_hosts = seen_hosts_;
      }
      return false;
    }
    isolation.subject = switch_of(*gateways.begin()->second);
    outages_.push_back(std::move(isolation));
    return true;
  }

  const Topology& topology_;
  const PortIndex& ports_;
  std::set<std::string> seen_hosts_;
  std::map<Guid, Missing> missing_;
  std::vector<Outage> outages_;
};

}  // namespace

std::vector<Outage> find_outages(const KnownLinks& known_links, const Topology& topology,
                                 const PortIndex& ports) {
  OutageFinder finder(topology, ports);
  std::set<std::string_view> linked_hosts;
  for (const auto& [key, link] : known_links) {
    if (link.up) {
      linked_hosts.insert(link.ends[0].label.host);
    } else {
      finder.add(link);
    }
  }
  std::vector<Outage> outages = finder.finish();
  for (Outage& outage : outages) {
    const std::string& host = outage.links[0]->ends[0].label.host;
    outage.host_has_link = !host.empty() && linked_hosts.contains(host);
  }
  return outages;
}

}  // namespace ibmedic::fabric
