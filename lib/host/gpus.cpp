#include "lib/host/gpus.hpp"

#include <algorithm>

#include "lib/host/files.hpp"

namespace ibmedic::host {
namespace {

namespace fs = std::filesystem;

// One that is given to a guest has another driver, and a graphics card another class.
bool computes(const fs::path& function, const std::string& driver) {
  const std::string kind = text_in(function / "class");
  return (driver == "nvidia" || driver == "amdgpu") &&
         (kind.starts_with("0x0302") || kind.starts_with("0x0380") || kind.starts_with("0x12"));
}

// Below one root port, only a switch can join two functions.
bool share_switch(const fs::path& one, const fs::path& other) {
  const auto [end, other_end] = std::mismatch(one.begin(), one.end(), other.begin(), other.end());
  return std::any_of(one.begin(), end, [](const fs::path& step) {
    return std::ranges::count(step.native(), ':') == 2;
  });
}

}  // namespace

Gpus find_gpus(const fs::path& sys) {
  Gpus gpus;
  for (const std::string& address : folders_in(sys / "bus/pci/devices")) {
    const fs::path function = sys / "bus/pci/devices" / address;
    if (const std::string driver = link_name(function / "driver"); computes(function, driver)) {
      std::error_code error;
      gpus.functions.push_back(fs::canonical(function, error));
      gpus.are_nvidia = gpus.are_nvidia || driver == "nvidia";
    }
  }
  gpus.has_peer_memory = is_there(sys / "module/nvidia_peermem") ||
                         !folders_in(sys / "kernel/mm/memory_peers").empty();
  gpus.exports_dmabuf = text_in(sys / "module/nvidia/taint").find('P') == std::string::npos;
  return gpus;
}

std::string_view gpu_distance(const fs::path& adapter, const Gpus& gpus) {
  std::error_code error;
  const fs::path own = fs::canonical(adapter, error);
  if (error || gpus.functions.empty()) {
    return "";
  }
  std::size_t nearest = kGpuDistances.size() - 1;
  for (const fs::path& gpu : gpus.functions) {
    if (share_switch(own, gpu)) {
      nearest = 0;
    } else if (text_in(own / "numa_node") == text_in(gpu / "numa_node")) {
      nearest = std::min<std::size_t>(nearest, 1);
    }
  }
  return kGpuDistances.at(nearest);
}

}  // namespace ibmedic::host
