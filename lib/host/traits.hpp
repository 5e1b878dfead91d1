#pragma once

#include <string>

#include "lib/host/port.hpp"

// The keys of PortInfo::traits. They travel between versions, and appear in the HTTP replies.
namespace ibmedic::trait {

inline constexpr const char* kBoard = "board";        // "MT_0000000838"
inline constexpr const char* kModel = "model";        // "MT4129"
inline constexpr const char* kFirmware = "firmware";  // "28.41.1000"
inline constexpr const char* kDriver = "driver";      // "mlx5_core 24.10-1.1.4"
inline constexpr const char* kKernel = "kernel";      // "6.1.0-28-amd64"
inline constexpr const char* kLibrary = "library";    // "libibverbs.so.1.14.44.0"
inline constexpr const char* kLink = "link";          // "4X NDR", on InfiniBand
inline constexpr const char* kPciAddress = "pci_address";
inline constexpr const char* kPcie = "pcie";  // "32 GT/s x16"
inline constexpr const char* kNumaNode = "numa_node";
inline constexpr const char* kIommu = "iommu";   // "translated", "passthrough"
inline constexpr const char* kToGpu = "to_gpu";  // one of kGpuDistances
inline constexpr const char* kQos = "qos";       // "PFC on 3, DSCP trusted"

// Empty where it is unknown.
inline std::string of(const PortInfo& port, const char* key) {
  const auto found = port.traits.get().find(key);
  return found == port.traits.get().end() ? "" : found->second;
}

inline void set(PortInfo& port, const std::string& key, std::string value) {
  Traits traits = port.traits;
  traits[key] = std::move(value);
  port.traits = std::move(traits);
}

// Of one board and link layer.
inline bool alike(const PortInfo& a, const PortInfo& b) {
  return a.infiniband == b.infiniband && of(a, kBoard) == of(b, kBoard);
}

}  // namespace ibmedic::trait
