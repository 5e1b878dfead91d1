#pragma once

#include <array>
#include <filesystem>
#include <string_view>
#include <vector>

namespace ibmedic::host {

// A host's GPUs for computing, as sysfs shows them.
struct Gpus {
  std::vector<std::filesystem::path> functions;
  bool are_nvidia = false;
  bool has_peer_memory = false;  // a module lets adapters register their memory
  bool exports_dmabuf = true;    // NVIDIA's closed driver does not
};

Gpus find_gpus(const std::filesystem::path& sys);

// What lies between an adapter and a GPU, from the nearest to the furthest.
inline constexpr std::array<std::string_view, 3> kGpuDistances = {"PCIe switch", "CPU",
                                                                  "link between CPUs"};

// That of the nearest GPU; empty where there is none.
std::string_view gpu_distance(const std::filesystem::path& adapter, const Gpus& gpus);

}  // namespace ibmedic::host
