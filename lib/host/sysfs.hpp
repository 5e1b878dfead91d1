#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/host/gpus.hpp"
#include "lib/host/pci.hpp"
#include "lib/host/port.hpp"
#include "lib/host/qos.hpp"

namespace ibmedic::host {

// Totals by the kernel's names. One that cannot be read is absent.
using CounterReading = std::map<std::string, std::uint64_t>;

// What seldom changes of an adapter.
struct AdapterFacts {
  Traits traits;
  PciSlot slot;
  std::string card;        // the same for the devices of one card; empty where that cannot be told
  std::map<int, Qos> qos;  // by Ethernet port
};

// A file under /dev/infiniband that jobs open.
struct DeviceNode {
  enum class Access : std::uint8_t { kUsers, kRootOnly, kMissing };

  std::string path;
  std::string device;  // empty for rdma_cm, which serves them all
  Access access = Access::kUsers;
};

// What lies around the adapters.
struct Surroundings {
  std::vector<BareAdapter> bare_adapters;
  std::vector<DeviceNode> device_nodes;
  bool several_numa_nodes = false;
  Gpus gpus;
  std::vector<std::string> lent_functions;  // their PCI addresses
};

// The adapters as /sys/class/infiniband shows them, or a copy of it. A file that is missing or
// unreadable loses nothing but its own value.
class Sysfs {
 public:
  struct Traffic {
    std::optional<std::uint64_t> bytes;
    std::optional<std::uint64_t> packets;
    bool whole = false;  // nothing crosses the port uncounted
  };

  explicit Sysfs(std::filesystem::path root = "/sys/class/infiniband") : root_(std::move(root)) {}

  std::vector<std::string> devices() const;
  std::vector<PortInfo> ports(const std::string& device) const;

  // Adds what verbs do not tell well: the physical state's name, the rate, the width, and a bond's
  // dead members.
  void complete(PortInfo& port) const;

  AdapterFacts facts(const std::string& device) const;

  // The rest of /sys is read only where the root lies in a class/ folder, and `dev` where given.
  Surroundings surroundings(const std::filesystem::path& dev = {},
                            const std::vector<std::string>& exclude = {}) const;

  // Most of these are a command to the firmware each, so they are not for every few seconds.
  CounterReading link_counters(const PortInfo& port) const;
  CounterReading transport_counters(const PortInfo& port) const;
  // Those of pauses and of FEC, summed over a bond's members.
  CounterReading ethernet_counters(const PortInfo& port) const;

  // Both directions together, and with that of its virtual functions.
  Traffic traffic(const PortInfo& port) const;

  // The folders of an Ethernet port's network interfaces: its own or, for a bond, each member's.
  std::vector<std::filesystem::path> interfaces_of(const PortInfo& port) const;

  // An adapter that manages NVSwitches. It is on no fabric, and reading its counters floods the
  // kernel's log. Only root can tell one whose board is not known here.
  bool manages_switches(const std::string& device) const;

  bool is_virtual(const std::string& device) const;

  // Removes the virtual functions, unless there is nothing else, as in a container. They come and
  // go with their guests, and share the cable of a port that is watched anyway. It also removes
  // those whose interface a container has.
  void drop_virtual_functions(std::vector<std::string>& devices) const;

 private:
  // /sys; empty where the root lies in no class/ folder.
  std::filesystem::path sys() const;
  std::filesystem::path folder_of(const PortInfo& port) const;

  std::filesystem::path root_;
};

// The name of one of Sysfs::interfaces_of().
std::string interface_name(const std::filesystem::path& folder);

// Adds an adapter's traits to one of its ports.
void add_traits(PortInfo& port, const AdapterFacts& facts);

// "link_downed is stuck at 255", for each counter that has filled up.
std::vector<std::string> saturated_counters(const CounterReading& reading);

// Whether one of the shell patterns matches DEVICE or, given a port, DEVICE:PORT.
bool matches(const std::vector<std::string>& patterns, const std::string& device, int port = 0);

}  // namespace ibmedic::host
