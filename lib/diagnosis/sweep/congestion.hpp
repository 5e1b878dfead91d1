#pragma once

#include <vector>

#include "lib/diagnosis/paths/path_model.hpp"
#include "lib/fabric/counters.hpp"
#include "lib/report/symptom.hpp"

// On a lossless fabric one full port makes all that send to it wait, and those that send to them.
namespace ibmedic::diagnosis {

struct CongestionTree {
  paths::ArcId root = 0;
  std::vector<paths::ArcId> backed_up;
  double waiting = 0;  // the shares of the time of all its ports, summed
  std::uint64_t discarded = 0;
};

// Whether the port that sends waits or discards enough to matter.
bool is_congested(const fabric::DirectionErrors& direction, double seconds);

// The worst first.
std::vector<CongestionTree> find_congestion_trees(const paths::PathModel& model,
                                                  const fabric::ErrorGrowth& growth);

// `congestion` or `slow_receiver`, on its root.
Finding describe_tree(const paths::PathModel& model, const fabric::ErrorGrowth& growth,
                      const CongestionTree& tree);

std::vector<Symptom> congestion_symptoms(const paths::PathModel& model,
                                         const fabric::ErrorGrowth& growth);

}  // namespace ibmedic::diagnosis
