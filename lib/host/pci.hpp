#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ibmedic::host {

struct PcieRate {
  double gigatransfers = 0;
  int lanes = 0;

  bool known() const { return gigatransfers > 0 && lanes > 0; }
  double gbps() const;       // in one direction, less the line code
  std::string text() const;  // "16 GT/s x8"
};

// The link from a device, or a switch, up to the port above it.
struct PcieLink {
  std::string address;  // of its lower end; empty in a copy that has no PCI tree
  PcieRate now;
  PcieRate lower_most;
  PcieRate upper_most;     // unknown where the port above cannot be seen
  bool above_gpu = false;  // the adapter reaches a GPU without it
};

// Where an adapter sits.
struct PciSlot {
  std::string address;
  std::vector<PcieLink> links;   // the adapter's own first; none where the bridges are emulated
  std::optional<int> numa_node;  // -1: the firmware did not say
  std::string iommu;             // "translated" or "passthrough"; empty where none is seen
  // The switch ports that send its traffic with a GPU round by the CPU. Only root can tell.
  std::vector<std::string> redirecting_bridges;
};

// An InfiniBand or Omni-Path controller for which the kernel has made no RDMA device.
struct BareAdapter {
  std::string address;
  std::string driver;  // empty where none is bound
};

PciSlot read_slot(const std::filesystem::path& function);

// Whether another network namespace, as of a pod, has its RDMA device or its interface.
bool is_lent(const std::filesystem::path& function);

// The addresses of those with an RDMA device.
std::vector<std::string> find_lent_functions(const std::filesystem::path& bus, bool with_virtual);

// `bus` is /sys/bus/pci/devices. Virtual functions, and those given to a guest or to a user-space
// driver, are left out.
std::vector<BareAdapter> find_bare_adapters(const std::filesystem::path& bus);

}  // namespace ibmedic::host
