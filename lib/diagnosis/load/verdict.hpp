#pragma once

#include "lib/diagnosis/cabling/compare.hpp"
#include "lib/diagnosis/load/target.hpp"
#include "lib/fabric/fabric.hpp"

namespace ibmedic::load {

// All that one run of `accept` or `verify` has seen.
struct Run {
  Site site;
  std::vector<Flow> flows;
  LoadCoverage coverage;             // its rounds and seconds
  std::vector<Finding> of_counters;  // that agents have read before and after
  std::vector<std::string> notes;

  // Each fabric before and after the load.
  struct Readings {
    std::string fabric;
    std::shared_ptr<const fabric::Fabric> before;
    std::shared_ptr<const fabric::Fabric> after;
  };
  std::vector<Readings> readings;
  std::vector<Finding> known;  // the collector's, at the end
};

// It passes with no warning. `comparison` is that with a plan of its own, or null.
Report judge_acceptance(const Run& run, const fabric::Comparison* comparison);

// It passes where each of the target's cables has carried the load both ways, with no fault.
Report judge_repair(const Run& run, const Target& target);

}  // namespace ibmedic::load
