#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/config/config.hpp"
#include "lib/diagnosis/evidence/host_states.hpp"
#include "lib/fabric/counters.hpp"
#include "lib/fabric/join.hpp"
#include "lib/fabric/routes.hpp"

namespace ibmedic {

// What is known of the switches and cables at one time. It never changes once published.
struct FabricView {
  // Never null. Empty while no file is configured and no sweep has succeeded.
  std::shared_ptr<const fabric::Topology> topology = std::make_shared<fabric::Topology>();
  std::shared_ptr<const fabric::Routes> routes = std::make_shared<fabric::Routes>();
  fabric::ErrorGrowth errors;  // over the last one to two minutes
  std::shared_ptr<const fabric::Counters> counters = std::make_shared<fabric::Counters>();
  // Those of errors and flaps are marked as clearing once they stop, and go after clear_after.
  std::vector<Finding> findings;

  std::uint64_t generation = 0;  // changes only with the topology or the routes
  // When a sweep first saw the present routes, unless they are the first. Probes from before then
  // may have gone another way.
  std::optional<Instant> routes_changed_at;
  bool stale = false;  // the first sweep is under way, or the last has failed
  std::string note;    // for the report: why nothing is known, or it may be stale

  // The links seen so far, to store and to give to the next FabricSource. It is another object only
  // when it has changed, and null until the first sweep.
  std::shared_ptr<const std::string> known_links;
};

// Keeps the collector's view of the fabric fresh, on a thread of its own: from the configured
// files, or else by sweeping where umad works. Any thread may call it, and no call waits for the
// fabric.
class FabricSource {
 public:
  // Throws Error where a configured file is wrong. `known_links` is an earlier
  // FabricView::known_links.
  explicit FabricSource(const Config& config, std::string_view known_links = {});
  FabricSource(const FabricSource&) = delete;
  FabricSource& operator=(const FabricSource&) = delete;
  ~FabricSource();

  [[nodiscard]] std::shared_ptr<const FabricView> view() const;

  // For when probes start to fail: sweeps now, tables included. Calling it often does no harm, as
  // it adds at most one sweep in each counter_interval.
  void sweep_soon();

  // These show in the view a moment later. Setting the same again costs only a comparison.
  void set_agent_ports(std::vector<fabric::AgentPort> ports);  // adapters take their agents' names
  void set_hosts(std::shared_ptr<const HostStates> hosts);

  // Forgets a link that was removed on purpose, or the errors and flaps of one that was mended.
  // `end` is the name or GUID of either end; port 0 stands for all its ports. Returns the links
  // concerned, which the view no longer blames. On a large fabric it takes a fraction of a second.
  std::vector<Subject> forget(std::string_view end, int port);

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace ibmedic
