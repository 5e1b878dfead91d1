// Whether adapters can reach the GPUs' memory at all.

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/audit.hpp"

namespace ibmedic::audit {

void audit_gpu_memory(const HostStatus& host, const HostFacts& facts,
                      std::vector<Finding>& findings) {
  const host::Gpus& gpus = facts.surroundings.gpus;
  std::size_t ports = 0;
  std::size_t lacking = 0;
  for (const PortStatus& port : host.ports) {
    if (is_working(port) && !port.auxiliary) {
      ++ports;
      lacking += port.info.lacks_dmabuf ? 1 : 0;
    }
  }
  // The modules are loaded late. AMD's driver registers as a peer with no sign in sysfs.
  if (host.booting || !gpus.are_nvidia || gpus.has_peer_memory || ports == 0 ||
      (gpus.exports_dmabuf && lacking < ports)) {
    return;
  }
  findings.push_back(
      {.code = "gpu_direct_off",
       .severity = Severity::kWarning,
       .subject = whole_host(host.name),
       .summary = fmt::format(
           "{} has {}, whose memory no adapter can register: nvidia-peermem is not loaded, and {}.",
           host.name, count_of(gpus.functions.size(), "GPU"),
           gpus.exports_dmabuf ? "the RDMA driver has no dmabuf"
                               : "NVIDIA's closed driver has no dmabuf"),
       .action = "Run `modprobe nvidia-peermem`, or install NVIDIA's open driver on Linux 5.12 or "
                 "later."});
}

}  // namespace ibmedic::audit
