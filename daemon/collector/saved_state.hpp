#pragma once

#include <map>
#include <memory>
#include <string>

#include "daemon/collector/fabric_view.hpp"
#include "daemon/protocol/messages.hpp"
#include "lib/diagnosis/evidence/evidence.hpp"
#include "lib/diagnosis/evidence/reach.hpp"
#include "lib/store/state_file.hpp"

namespace ibmedic::collector {

// What the collector remembers across a restart. Its calls block.
class SavedState {
 public:
  explicit SavedState(StateFile& file) : file_(file) { load(); }

  // Whether the file has been read, now or before. Until then it is empty, and writes nothing.
  bool load();

  const std::map<std::string, diagnosis::SavedHost>& hosts() const { return hosts_; }
  const diagnosis::Reach::Joins& joins() const { return joins_; }
  const protocol::ControlState& controls() const { return controls_; }
  const SavedFabrics& fabrics() const { return fabrics_; }

  // Writes what differs from the last time. A fabric that is not given stays as it is. False where
  // the controls's state is not on the disk.
  bool save(const diagnosis::Evidence::Hosts& hosts, const diagnosis::Reach::Joins& joins,
            const protocol::ControlState& controls, const SavedFabrics& fabrics);

 private:
  StateFile& file_;
  bool loaded_ = false;
  std::size_t files_set_aside_ = 0;
  StateFile::Changes unwritten_;
  std::map<std::string, diagnosis::SavedHost> hosts_;
  diagnosis::Reach::Joins joins_;
  protocol::ControlState controls_;
  SavedFabrics fabrics_;
};

}  // namespace ibmedic::collector
