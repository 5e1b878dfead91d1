#include "lib/mad/sweeper.hpp"

#include <algorithm>
#include <set>

#include "lib/mad/tables.hpp"

namespace ibmedic::mad {
namespace {

using fabric::PortRef;

// A host sets its description, or starts a standby manager, and no switch port changes.
constexpr std::size_t kTurnsPerExploration = 20;
constexpr int kMaxExplorations = 3;

// The cabled ports that a LID reaches. A LID that two nodes claim would give the wrong one's
// counters.
std::vector<PortRef> countable_ports(const fabric::Topology& topology) {
  std::map<fabric::Lid, std::set<const fabric::Node*>> owners;
  for (const fabric::Node& node : topology.nodes) {
    for (const fabric::Port& port : node.ports) {
      if (!port.inactive) {
        owners[port.lid].insert(&node);
      }
    }
  }
  std::vector<PortRef> ports;
  for (const fabric::Link& link : topology.links) {
    if (topology.nodes[link.ends[0].node].kind == fabric::NodeKind::kAggregation) {
      continue;
    }
    for (const PortRef end : link.ends) {
      const fabric::Lid lid = topology.lid_of(end);
      if (lid != 0 && owners[lid].size() == 1 && !topology.port(end).inactive) {
        ports.push_back(end);
      }
    }
  }
  return ports;
}

}  // namespace

fabric::Fabric Sweeper::sweep(Depth depth, const Progress& progress) {
  const auto show = [&](const std::string& step) {
    if (progress) {
      progress(step);
    }
  };
  show("Finding nodes and links");
  const bool first = !exploration_;
  // Cables that were swapped between two sweeps leave every port's state as it was.
  explore_next_ = explore_next_ || depth == Depth::kEverything;
  const bool recabled = refresh_topology();

  std::vector<fabric::SubnetManager> managers = read_managers();
  const bool handover = managers != managers_;
  managers_ = std::move(managers);

  if (recabled || handover || tables_moving_ || depth != Depth::kChanges ||
      tables_differ(client_, survey_, routes_, turn_)) {
    show("Reading the forwarding tables of a fabric of " +
         count_of(survey_.topology.nodes.size(), "node"));
    fabric::Routes routes = read_tables(client_, survey_);
    // The manager may be half way through, so read them until they are the same twice.
    tables_moving_ = !first && routes != routes_;
    routes_ = std::move(routes);
  }
  const auto masters =
      std::ranges::count(managers_, fabric::ManagerState::kMaster, &fabric::SubnetManager::state);
  // New routes may go with new LIDs, and a new manager shows only in its own port's capabilities.
  ++turn_;
  explore_next_ =
      tables_moving_ || masters != 1 || survey_.has_gaps || turn_ % kTurnsPerExploration == 0;

  show("Reading the counters of " + count_of(survey_.topology.links.size(), "link"));
  fabric::Counters counters = read_counters();
  fabric::Fabric swept{.topology = survey_.topology,
                       .routes = routes_,
                       .swept = true,
                       .origin = survey_.origin,
                       .counters = std::move(counters),
                       .managers = managers_,
                       .duplicate_guids = survey_.duplicate_guids};
  show("Reading bit errors and modules");
  constexpr std::array kOldest{Duration::max(), Duration(1min), Duration::zero()};  // by Depth
  swept.physical =
      physical_.read(client_, swept, kOldest.at(static_cast<std::size_t>(depth)), Clock::now());
  return swept;
}

bool Sweeper::refresh_topology() {
  const bool first = !exploration_;
  if (!first && !explore_next_ && !has_changed(client_, *exploration_)) {
    return false;
  }
  Survey survey;
  for (int attempt = 1; attempt <= kMaxExplorations; ++attempt) {
    exploration_ = explore(client_);
    survey = make_survey(*exploration_);
    // A walk that a change overtook shows half of it: a dying switch as several dead cables, or a
    // moved cable as a duplicate GUID.
    const bool suspect = first ? survey.has_gaps : survey.topology != survey_.topology;
    if (!suspect || !has_changed(client_, *exploration_)) {
      break;
    }
  }
  const bool changed = survey.topology != survey_.topology;
  survey_ = std::move(survey);
  return changed;
}

void Sweeper::learn_counter_widths(const std::vector<PortRef>& ports) {
  std::map<fabric::Guid, fabric::Lid> unknown;
  for (const PortRef ref : ports) {
    if (const fabric::Guid guid = survey_.topology.guid_of(ref); !wide_errors_.contains(guid)) {
      unknown.emplace(guid, survey_.topology.lid_of(ref));
    }
  }
  std::vector<Request> requests;
  requests.reserve(unknown.size());
  for (const auto& [guid, lid] : unknown) {
    requests.push_back(
        {.route = Route::kPerformance, .lid = lid, .attribute = Attribute::kClassPortInfo});
  }
  auto asked = unknown.begin();
  for (const Reply& reply : client_.ask(requests)) {
    if (reply.outcome != Outcome::kSilent) {
      wide_errors_[asked->first] = reply.answered() && decode_has_wide_errors(reply);
      if (!reply.answered() || !decode_has_wide_traffic(reply)) {
        narrow_traffic_.insert(asked->first);
      }
    }
    ++asked;
  }
}

fabric::Counters Sweeper::read_counters() {
  const fabric::Topology& topology = survey_.topology;
  std::vector<PortRef> ports = countable_ports(topology);
  learn_counter_widths(ports);
  std::erase_if(ports, [&](PortRef ref) { return !wide_errors_.contains(topology.guid_of(ref)); });
  std::vector<Request> requests;
  requests.reserve(ports.size());
  for (const PortRef ref : ports) {
    requests.push_back({.route = Route::kPerformance,
                        .lid = topology.lid_of(ref),
                        .attribute = wide_errors_[topology.guid_of(ref)]
                                         ? Attribute::kPortCountersExtended
                                         : Attribute::kPortCounters,
                        .index = ref.port});
  }
  const std::vector<Reply> replies = client_.ask(requests);
  fabric::Counters counters;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (replies[index].answered()) {
      counters[fabric::key_of(topology, ports[index])] = decode_counters(
          replies[index], requests[index].attribute == Attribute::kPortCountersExtended);
    }
  }
  // An adapter that got another LID, or was swapped, is silent at the one that we know.
  explore_next_ = explore_next_ || counters.size() < ports.size();
  read_traffic(std::move(ports), counters);
  return counters;
}

// The narrow set's own count of bytes is full within a second, so it takes another query.
void Sweeper::read_traffic(std::vector<PortRef> ports, fabric::Counters& counters) {
  const fabric::Topology& topology = survey_.topology;
  std::erase_if(ports, [&](PortRef ref) {
    const auto read = counters.find(fabric::key_of(topology, ref));
    return read == counters.end() || read->second.wide || !topology.nodes[ref.node].is_switch() ||
           narrow_traffic_.contains(topology.guid_of(ref));
  });
  std::vector<Request> requests;
  requests.reserve(ports.size());
  for (const PortRef ref : ports) {
    requests.push_back({.route = Route::kPerformance,
                        .lid = topology.lid_of(ref),
                        .attribute = Attribute::kPortCountersExtended,
                        .index = ref.port});
  }
  const std::vector<Reply> replies = client_.ask(requests);
  for (std::size_t index = 0; index < ports.size(); ++index) {
    if (!replies[index].answered()) {
      continue;
    }
    counters[fabric::key_of(topology, ports[index])].sent_bytes = decode_sent_bytes(replies[index]);
    // What a switch has received, its host has sent.
    const PortRef far = topology.peer(ports[index]);
    const auto host = counters.find(fabric::key_of(topology, far));
    if (host != counters.end() && !host->second.wide && !topology.nodes[far.node].is_switch()) {
      host->second.sent_bytes = decode_received_bytes(replies[index]);
    }
  }
}

std::vector<fabric::SubnetManager> Sweeper::read_managers() {
  std::vector<Request> requests;
  requests.reserve(survey_.managers.size());
  for (const Survey::ManagerPort& port : survey_.managers) {
    requests.push_back({.path = port.path, .attribute = Attribute::kManagerInfo});
  }
  std::vector<fabric::SubnetManager> managers;
  for (const Reply& reply : client_.ask(requests)) {
    fabric::SubnetManager manager =
        reply.answered() ? decode_manager_info(reply) : fabric::SubnetManager{};
    manager.guid = survey_.managers[managers.size()].guid;
    managers.push_back(manager);
  }
  return managers;
}

}  // namespace ibmedic::mad
