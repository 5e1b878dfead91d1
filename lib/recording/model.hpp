#pragma once

#include <memory>
#include <vector>

#include "lib/diagnosis/paths/path_model.hpp"

namespace ibmedic::recording {

// A PathModel as plain values, to be stored.
struct Model {
  struct Table {
    std::vector<std::uint8_t> ports;
  };
  struct Subnet {
    fabric::NodeId first_node = 0;
    std::vector<Table> tables;
  };
  fabric::Topology topology;
  std::vector<Subnet> subnets;
};

Model to_stored(const paths::PathModel& model);
// Throws Error where it is no fabric.
std::shared_ptr<const paths::PathModel> from_stored(Model model);

}  // namespace ibmedic::recording
