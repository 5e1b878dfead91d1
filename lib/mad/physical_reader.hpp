#pragma once

#include <map>
#include <memory>
#include <span>

#include "lib/base/time.hpp"
#include "lib/fabric/fabric.hpp"
#include "lib/fabric/physical/reading.hpp"
#include "lib/mad/client.hpp"
#include "lib/mad/keys.hpp"

namespace ibmedic::mad {

// Reads bit errors, modules, reasons for downs and firmware, each only as often as it is worth
// asking a device's firmware for.
class PhysicalReader {
 public:
  struct Settings {
    bool enabled = true;
    Duration interval = 5min;  // of bit errors; modules are read each twelfth time
    // What is left after so long waits for the next sweep.
    Duration most_time = Duration::max();
    VendorKeys keys;
  };

  explicit PhysicalReader(Settings settings) : settings_(std::move(settings)) {}

  // Asks only the devices that the counters of `swept` show to be in reach. Bit errors that are
  // older than `oldest` are read anew; with 0, all of them, however long that takes. The result is
  // the same object while nothing has been read.
  std::shared_ptr<const fabric::PhysicalLayer> read(Client& client, const fabric::Fabric& swept,
                                                    Duration oldest, Instant now);

 private:
  struct Port {
    bool up = false;
    std::uint64_t downs = 0;
    std::vector<std::uint8_t> bins;
  };
  // A switch, or an adapter's port.
  struct Device {
    bool has_registers = false;
    int readings = 0;
    Instant identify_at;
    Instant read_at;
    std::map<fabric::PortNumber, Port> ports;
  };
  // A port that may have something to be read.
  struct Visit {
    fabric::PortKey key;
    std::uint8_t lanes = 0;
    bool up = false;
    std::uint64_t downs = 0;
    bool changed = false;  // it has come up or gone down since it was last read
  };
  struct Turn {
    fabric::Guid guid = 0;
    fabric::Lid lid = 0;
    std::vector<Visit> ports;
    bool changed = false;
    bool due = false;
  };

  std::vector<Turn> find_turns(const fabric::Topology& topology, const fabric::Counters& counters,
                               Duration oldest, Instant now);
  [[nodiscard]] Request request(const Turn& turn, Attribute attribute) const;
  void identify(Client& client, std::span<const Turn> turns, fabric::PhysicalLayer& layer,
                Instant now);
  [[nodiscard]] std::vector<Page> pages_for(const Turn& turn, const Visit& visit) const;
  void read_ports(Client& client, std::span<const Turn> turns, fabric::PhysicalLayer& layer,
                  Instant now);

  void take_turns(Client& client, std::span<const Turn> turns, fabric::PhysicalLayer& layer,
                  Instant now, Duration most_time);

  Settings settings_;
  std::map<fabric::Guid, Device> devices_;  // by Topology::guid_of
  std::shared_ptr<const fabric::PhysicalLayer> layer_ = std::make_shared<fabric::PhysicalLayer>();
};

}  // namespace ibmedic::mad
