// Whether the job's adapters reached its GPUs' memory.

#include <fmt/format.h>

#include "lib/joblog/reasoning/inquiry.hpp"

namespace ibmedic::joblog {

void judge_gpu_direct(Inquiry& inquiry) {
  constexpr const char* kLoad =
      "Run `modprobe nvidia-peermem` there, or use NVIDIA's open driver, which has dmabuf.";
  if (const Events refused = inquiry.open(of_kind({Kind::kNoGpuDirect})); !refused.empty()) {
    inquiry.conclude(
        refused,
        at_printers(refused,
                    {.code = "gpu_direct_off",
                     .severity = Severity::kCritical,
                     .summary = fmt::format("UCX was told to use GPUDirect RDMA, and could not{}.",
                                            on_whom(refused)),
                     .action = kLoad}),
        Verdict::Reach::kJob);
  }
  // A healthy host prints these too: of a way that it then does without, and of each far adapter.
  const Events in_use = inquiry.all(of_kind({Kind::kGpuDirectInUse}));
  Names judged = hosts_of(in_use);
  const auto unused_for = [&](Kind kind) {
    const Events events = inquiry.open([&](const Event& event) {
      return event.kind == kind &&
             (event.local.host.empty() ? in_use.empty() : !judged.contains(event.local.host));
    });
    judged.merge(hosts_of(events));
    return events;
  };
  if (const Events off = unused_for(Kind::kGpuDirectOff); !off.empty()) {
    inquiry.conclude(
        off, at_printers(off, {.code = "gpu_direct_off",
                               .severity = Severity::kWarning,
                               .summary = fmt::format("NCCL could register no GPU memory{}, so it "
                                                      "copies through the host's, which is slow.",
                                                      on_whom(off)),
                               .action = kLoad}));
  }
  if (const Events far = unused_for(Kind::kGpuFar); !far.empty() && !in_use.empty()) {
    inquiry.conclude(
        far,
        at_printers(
            far,
            {.code = "gpu_far",
             .severity = Severity::kWarning,
             .summary = fmt::format("NCCL finds the GPUs too far from the adapters{}, though not "
                                    "on other hosts, and copies through the host's memory.",
                                    on_whom(far)),
             .action =
                 "Compare its `nvidia-smi topo -m` and its active ports with another host's."}));
  }
}

}  // namespace ibmedic::joblog
