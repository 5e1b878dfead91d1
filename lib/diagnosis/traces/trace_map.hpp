#pragma once

#include <memory>

#include "lib/diagnosis/traces/names.hpp"
#include "lib/diagnosis/traces/steps.hpp"
#include "lib/fabric/topology.hpp"

namespace ibmedic::traces {

// Each new topology means a new plan, which takes long on a large site.
Duration rest_between_maps(const diagnosis::Evidence& evidence);

// Follows the evidence, and keeps the topology that its traces show.
class TraceMap {
 public:
  // The same object until it changes. It has no nodes until two leaves are known to be joined.
  // `names` must be another object when they have changed.
  const std::shared_ptr<const fabric::Topology>& follow(const diagnosis::Evidence& evidence,
                                                        const std::shared_ptr<const Names>& names,
                                                        Instant now);

 private:
  Steps steps_;
  std::shared_ptr<const Names> names_;
  std::uint64_t version_ = 0;
  Instant learned_;
  std::optional<Instant> first_step_;
  bool has_waited_ = false;
  std::shared_ptr<const fabric::Topology> topology_ = std::make_shared<fabric::Topology>();
};

}  // namespace ibmedic::traces
