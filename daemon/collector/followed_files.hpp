#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "daemon/collector/file_changes.hpp"
#include "lib/config/config.hpp"
#include "lib/fabric/cabling/plan.hpp"
#include "lib/fabric/load.hpp"
#include "lib/fabric/names.hpp"

namespace ibmedic {

// The files that describe one fabric, which another program may rewrite.
class FollowedFiles {
 public:
  struct Content {
    // It has counters only where they are new. Empty where no topology is configured.
    fabric::Fabric fabric;
    fabric::NodeNameMap names;  // for a sweep
    std::vector<fabric::PortRow> rows;
    std::shared_ptr<const fabric::CablingPlan> plan;  // null where none is configured
  };

  FollowedFiles(const FabricConfig& fabric, const std::string& node_name_map);

  bool have_changed() { return changes_.settled_change(); }
  Content read();  // throws Error

  // A sentence for each file of readings that is overdue.
  [[nodiscard]] std::vector<std::string> overdue(double now) const;

 private:
  struct Writes {
    double last = 0;
    double gap = 0;  // since the one before; 0 where none was seen
  };

  bool note_write(const std::string& file);  // whether it is a new one

  fabric::FabricFiles files_;
  std::vector<std::string> physical_;
  std::vector<std::string> cabling_;
  FileChanges changes_;
  std::map<std::string, Writes> writes_;
};

}  // namespace ibmedic
