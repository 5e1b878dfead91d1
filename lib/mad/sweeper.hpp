#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string_view>

#include "lib/mad/physical_reader.hpp"
#include "lib/mad/survey.hpp"

namespace ibmedic::mad {

// Sweeps one fabric again and again, and reads the topology and the tables only when they change.
// It only ever reads: no counter is cleared and no bit is reset.
class Sweeper {
 public:
  enum class Depth : std::uint8_t {
    kChanges,     // trust a sample to show whether the tables have changed
    kTables,      // read them all, and bit errors that are a minute old
    kEverything,  // all bit errors too, however long that takes
  };
  using Progress = std::function<void(std::string_view step)>;

  explicit Sweeper(Wire& wire, std::stop_token stop = {}, PhysicalReader::Settings physical = {})
      : client_(wire, std::move(stop)), physical_(std::move(physical)) {}

  // The fabric as it is now, with no time set. Throws Error.
  fabric::Fabric sweep(Depth depth = Depth::kChanges, const Progress& progress = {});

 private:
  bool refresh_topology();
  fabric::Counters read_counters();
  void read_traffic(std::vector<fabric::PortRef> ports, fabric::Counters& counters);
  void learn_counter_widths(const std::vector<fabric::PortRef>& ports);
  std::vector<fabric::SubnetManager> read_managers();

  Client client_;
  PhysicalReader physical_;
  std::optional<Exploration> exploration_;
  Survey survey_;
  fabric::Routes routes_;
  std::vector<fabric::SubnetManager> managers_;
  std::map<fabric::Guid, bool> wide_errors_;  // by Topology::guid_of
  std::set<fabric::Guid> narrow_traffic_;     // the same
  std::size_t turn_ = 0;
  bool explore_next_ = false;
  bool tables_moving_ = false;
};

}  // namespace ibmedic::mad
