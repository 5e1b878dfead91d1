#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/diagnosis/evidence/flow_paths.hpp"
#include "lib/diagnosis/paths/endpoint.hpp"
#include "lib/diagnosis/paths/path_model.hpp"

namespace ibmedic::diagnosis {

// Finds the trunks of a model that a trace has passed. It keeps both references.
class TracedRoutes {
 public:
  TracedRoutes() = default;
  TracedRoutes(const paths::PathModel& model, const HopAddresses& addresses);

  // False where a hop was silent, or the model lacks the way. `path` may then have grown.
  bool follow(const FlowPath& flow, const paths::Endpoint& from, const paths::Endpoint& to,
              std::vector<paths::Exit>& path) const;

 private:
  paths::SwitchId switch_of(HopId hop) const;
  const paths::Exit* find_exit(paths::SwitchId from, HopId to) const;

  const paths::PathModel* model_ = nullptr;
  const HopAddresses* addresses_ = nullptr;
  std::unordered_map<std::string_view, paths::SwitchId> by_address_;
  mutable std::vector<paths::SwitchId> by_hop_;  // as far as it has been needed
};

}  // namespace ibmedic::diagnosis
