// NVSHMEM, DeepEP, SHARP, NCCL's RAS and GPUDirect, where the general reader cannot tell.

#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

bool read_deepep_step(Reading& reading) {
  for (const char* step : {"dispatch", "combine", "barrier", "notify"}) {
    if (reading.line.find(step) != std::string_view::npos) {
      reading.event.detail = std::string("DeepEP's ") + step;
      break;
    }
  }
  return true;
}

}  // namespace

Source gpu_libraries_source() {
  return {.rules = {
              {.kind = Kind::kNoDevice,
               .cue = "neither nv_peer_mem",
               .detail = "nvidia-peermem is not loaded, so NVSHMEM skips InfiniBand"},
              {.kind = Kind::kNoDevice,
               .cue = "Unable to dlopen libibverbs",
               .detail = "libibverbs is not installed"},
              {.kind = Kind::kSetUpFailed, .cue = "connect EPS failed", .detail = "NVSHMEM"},
              {.kind = Kind::kSetUpFailed, .cue = "init failed for transport", .detail = "NVSHMEM"},

              {Kind::kGpuDirectInUse, "/GDRDMA"},
              {Kind::kGpuDirectInUse, "GPU Direct RDMA Enabled for"},
              {Kind::kGpuDirectOff, "GPU Direct RDMA Disabled for HCA"},
              {Kind::kGpuFar, "GPU Direct RDMA Disabled for GPU", R"([^\n(]*\(distance )"},
              {Kind::kNoGpuDirect, "Couldn't enable GPUDirect RDMA"},

              {.kind = Kind::kCollectiveTimeout,
               .cue = "DeepEP",
               .then = R"([^\n=]{0,60}?timeout(?:,| \(| for| check|\x20*\r?(?m:$)))",
               .refine = read_deepep_step,
               .detail = "DeepEP"},

              {Kind::kNoSharp, "SHARP coll init error", R"(: (?P<detail>[\w\x20]*\w))"},
              {Kind::kNoSharp, "Begin job id:", R"( \d+ failed with status: {detail})"},
              {Kind::kNoSharp, "SHARP group create:", R"( (?P<detail>[\w\x20]*\w))"},
              {Kind::kNoSharp, "Cannot initialize CollNet"},
              {.kind = Kind::kNoSharp,
               .cue = "No Aggregation Manager",
               .detail = "no aggregation manager was found"},

              {.kind = Kind::kProcessDead,
               .cue = "considered dead",
               .then = R"([^\n]*\n(?:[^\n]*?Process \d+ on node {peer_address})?)",
               .before = R"({number} job process(?:es)? (?:is|are) )",
               .span = Span::kBox},
              {Kind::kRemoteError, "Missing communicator data from"},
              {Kind::kStartUp, "Communicators... ("},
          }};
}

}  // namespace ibmedic::joblog
