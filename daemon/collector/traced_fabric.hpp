#pragma once

#include "daemon/collector/fabric_view.hpp"
#include "daemon/collector/switch_names.hpp"
#include "lib/diagnosis/traces/trace_map.hpp"

namespace ibmedic::collector {

// Adds the routed fabric that agents have traced to what sweeps and files know.
class TracedFabric {
 public:
  // The same object until something changes.
  std::shared_ptr<const FabricView> add_to(std::shared_ptr<const FabricView> view,
                                           const diagnosis::Evidence& evidence, Instant now);

 private:
  SwitchNames names_;
  traces::TraceMap map_;
  std::shared_ptr<const FabricView> given_;
  std::shared_ptr<const fabric::Topology> traced_;
  std::shared_ptr<const fabric::Topology> joined_;  // of those two; null while nothing is traced
  std::shared_ptr<const FabricView> whole_;
  std::uint64_t changes_ = 0;  // of the traced topology
};

}  // namespace ibmedic::collector
