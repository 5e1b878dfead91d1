#pragma once

#include "lib/diagnosis/plan/plan.hpp"
#include "lib/diagnosis/sweep/snapshots.hpp"
#include "lib/fabric/names.hpp"
#include "lib/report/terminal.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {

inline void show(Report report) {
  report.settle({});
  require(render_text(report, false).find('\033') == std::string::npos);
}

// What `analyze` and `plan` do with a fabric that a reader has accepted.
inline void analyse(fabric::Fabric fabric) {
  constexpr std::size_t kMostNodes = 64;  // more only take longer
  if (fabric.topology.nodes.size() > kMostNodes) {
    return;
  }
  fabric::separate_namesakes(fabric.topology);
  show({.findings = fabric::fabric_findings(fabric)});
  const paths::PathModel model(fabric.topology, fabric.routes);
  const std::vector<paths::Endpoint> ports = paths::endpoints_of(fabric.topology);
  for (const paths::Pair pair : plan::make_plan(model, ports).pairs) {
    require(pair.src != pair.dst && pair.src < ports.size() && pair.dst < ports.size());
  }
}

}  // namespace ibmedic
