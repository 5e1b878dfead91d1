#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "lib/base/time.hpp"
#include "lib/diagnosis/cabling/compare.hpp"
#include "lib/diagnosis/sweep/known_links.hpp"
#include "lib/diagnosis/sweep/signals.hpp"
#include "lib/fabric/cabling/plan.hpp"
#include "lib/fabric/counters.hpp"
#include "lib/fabric/fabric.hpp"
#include "lib/report/report.hpp"

namespace ibmedic {

// The links seen so far of each fabric, to store and to give to the next FabricSource. A text is
// another object only when it has changed.
using SavedFabrics = std::map<std::string, std::shared_ptr<const std::string>>;

// What is known of the switches and cables at one time. It never changes once published.
struct FabricView {
  // What has been read of one fabric's ports.
  struct Readings {
    std::string fabric;
    fabric::LinkId first_link = 0;
    double growth_seconds = 0;  // that its part of `errors` took
    std::shared_ptr<const fabric::Counters> counters = std::make_shared<fabric::Counters>();
    std::shared_ptr<const fabric::Signals> signals = std::make_shared<fabric::Signals>();
    std::shared_ptr<const fabric::PhysicalLayer> physical =
        std::make_shared<fabric::PhysicalLayer>();
    std::shared_ptr<const std::vector<fabric::AbsentLink>> absent =
        std::make_shared<std::vector<fabric::AbsentLink>>();
    // Only these may be null.
    std::shared_ptr<const fabric::Fabric> latest;
    std::shared_ptr<const fabric::Fabric> full;  // a full reading that was just asked for
    std::shared_ptr<const fabric::CablingPlan> plan;
    std::shared_ptr<const fabric::Comparison> comparison;  // with that
  };

  // Never null. Empty while no file is configured and no sweep has succeeded.
  std::shared_ptr<const fabric::Topology> topology = std::make_shared<fabric::Topology>();
  std::vector<fabric::SubnetRoutes> routes;
  fabric::ErrorGrowth errors;  // over the last one to two minutes
  std::vector<Readings> readings = {{}};
  // Those of errors and flaps are marked as clearing once they stop, and go after clear_after.
  std::vector<Finding> findings;

  std::uint64_t generation = 0;  // changes only with the topology or the routes
  // When a sweep first saw the present routes, unless they are the first. Probes from before then
  // may have gone another way.
  std::optional<Instant> routes_changed_at;
  bool stale = false;  // of some fabric, the first sweep is under way or the last has failed
  std::set<std::string> fresh;  // the names of the others
  // For the report.
  std::vector<std::string> notes_of_no_topology;
  std::vector<std::string> notes;
  SavedFabrics saved;
  std::uint64_t full_readings = UINT64_MAX;  // that every fabric has tried

  void add_notes_to(Report& report) const;
  [[nodiscard]] const Readings* find(const std::string& fabric) const;  // may be null
  [[nodiscard]] std::set<std::string> swept_fabrics() const;
  [[nodiscard]] const Readings& readings_of(fabric::LinkId link) const;
  [[nodiscard]] std::shared_ptr<const fabric::Counters> all_counters() const;
  [[nodiscard]] std::optional<Cabling> cabling() const;  // of all fabrics that have a plan

  // The cable that a host's port had before it went down; no ends where none is known.
  [[nodiscard]] Subject absent_cable_of(const Subject& host_port) const;
  // Gives its cables their serials and labels. `guid_of` finds a host's port.
  void identify_cables(const std::function<fabric::Guid(const Subject&)>& guid_of,
                       Finding& finding) const;
};

struct NamedView {
  std::string name;
  std::shared_ptr<const FabricView> view;  // of one fabric
  bool operator==(const NamedView&) const = default;
};

// Makes one view of several fabrics, which have no node in common.
class ViewJoiner {
 public:
  FabricView join(std::span<const NamedView> parts);

 private:
  std::vector<std::tuple<std::string, std::uint64_t, bool>> joined_;  // names, generations and uses
  std::shared_ptr<const fabric::Topology> topology_;
  std::uint64_t generation_ = 0;
};

}  // namespace ibmedic
