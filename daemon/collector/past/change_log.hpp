#pragma once

#include <boost/container/flat_map.hpp>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/collector/fabric_view.hpp"
#include "lib/diagnosis/observations.hpp"
#include "lib/store/state_file.hpp"

namespace ibmedic::collector {

// Notices what has changed and is no fault, for the history.
class ChangeLog {
 public:
  void restore(const StateFile::Values& saved);
  // `before` is null at first. What is to be saved goes into `changes`.
  void follow(const FabricView* before, const FabricView& view, UnixTime now,
              StateFile::Changes& changes);
  // `swept`: a sweep tells the rates of InfiniBand links.
  void follow(const HostStatus& host, bool swept, UnixTime now);
  void forget(const std::string& host) { hosts_.erase(host); }

  // The entries that are new, or have taken in more. Each has its id and its start.
  std::vector<Finding> take_news(UnixTime now);

 private:
  struct FabricFacts {
    fabric::Guid manager = 0;
    std::string manager_name;
    std::map<fabric::Guid, std::string> firmware;  // of the switches
    boost::container::flat_map<fabric::PortKey, fabric::Rate>
        rates;  // by a link's lesser switch port
  };
  struct PortFacts {
    boost::flyweight<Traits> traits;
    double gbps = 0;
  };
  // One change, in all the places where it has been seen lately.
  struct Open {
    Finding finding;
    std::string what;
    std::set<std::string> places;
    UnixTime last = 0;
    bool is_news = false;
  };

  bool follow_manager(const FabricView::Readings& readings, FabricFacts& facts, UnixTime now);
  bool follow_links(const FabricView::Readings& readings, FabricFacts& facts, UnixTime now);
  bool follow_firmware(const FabricView::Readings& readings, FabricFacts& facts, UnixTime now);
  Open& open(const std::string& key, Finding finding, UnixTime now);
  void note(Finding finding, UnixTime now);
  void note_version(const char* code, std::string what, const Subject& place, UnixTime now);

  std::map<std::string, FabricFacts> fabrics_;
  std::map<std::string, boost::container::flat_map<std::string, PortFacts>> hosts_;
  std::map<std::string, Open> open_;
};

}  // namespace ibmedic::collector
