// NCCL, RCCL and their network plugins.

#include <cstdlib>

#include "lib/joblog/log.hpp"
#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

// NCCL prints GIDs on RoCE only.
bool note_link_layer(Reading& reading) {
  reading.event.roce = !reading.event.local.gid.empty();
  return true;
}

// "[0]mlx5_0:1/IB [1]mlx5_1:1/RoCE"
bool read_ports(Reading& reading) {
  const std::string& list = reading.text;
  std::string ethernet;
  for (std::size_t end = 0; (end = list.find("/RoCE", end + 1)) != std::string::npos;) {
    const std::size_t start = list.rfind(']', end) + 1;
    ethernet += (ethernet.empty() ? "" : ",") + list.substr(start, end - start);
  }
  reading.event.roce = list.find("/IB") == std::string::npos && !ethernet.empty();
  reading.event.detail = reading.event.roce ? "" : ethernet.substr(0, 100);
  return true;
}

bool read_network(Reading& reading) {
  reading.event.kind = reading.text == "Socket" ? Kind::kTcpInUse : Kind::kRdmaInUse;
  return reading.quiet;  // other programs say "Using network" too
}

// "mtu 5 ... GID 3 (0/7640AC6FFFF0000)": verbs' code for the MTU, and the GID's halves as
// little-endian numbers.
bool read_connection(Reading& reading) {
  Event& event = reading.event;
  if (const std::size_t slash = reading.text.find('/'); slash != std::string::npos) {
    Address gid{};
    for (std::size_t half = 0; half < 2; ++half) {
      const auto value = std::strtoull(&reading.text[half == 0 ? 0 : slash + 1], nullptr, 16);
      for (std::size_t byte = 0; byte < 8; ++byte) {
        gid[half * 8 + byte] = static_cast<std::uint8_t>(value >> (8 * byte));
      }
    }
    event.local.gid = format_gid(gid);
  }
  event.number = std::int64_t{128} << event.number;
  return event.local.port != 0;
}

// Only the widest communicator numbers its ranks as the job does.
bool read_communicator(Reading& reading) {
  const Event* widest = reading.log.held("communicator");
  if (widest != nullptr && reading.event.number < widest->number) {
    return false;
  }
  reading.log.hold("communicator", {.number = reading.event.number});
  return true;
}

bool read_socket_error(Reading& reading) {
  const std::string& error = reading.event.error;
  if (error == "Connection refused" || error == "Connection reset by peer" ||
      error == "Broken pipe") {
    reading.event.kind = Kind::kPeerClosed;
  }
  return !reading.quiet;
}

bool read_cuda_failure(Reading& reading) {
  if (reading.text.find("out of memory") != std::string::npos) {
    reading.event.kind = Kind::kOutOfMemory;
  }
  return !reading.quiet;
}

}  // namespace

Source nccl_source() {
  constexpr std::string_view kPort = "{device}:{port} ";
  const std::vector<std::string_view> own_address = {R"(OOB [\w.-]+:{address}<)"};
  return {// The first group is the end of another rank's line, where the two have run together.
          .prefixes = {R"((?:vendor err \d+|hca mlx\d_\d+|-> \d)?(?P<host>[A-Za-z0-9][\w-]*))"
                       R"((?:\.[A-Za-z][\w.-]*)?:\d+:\d+ \[\d+\] (?:\S+ ){0,3}?(?:WARN|{quiet}))"},
          .rules = {
              {Kind::kCompletion,
               "Got completion from peer",
               R"( (?:{peer_address}(?:<\d+>?)? )?with (?:error |status=(?:\w+\()?))"
               R"({status}(?:[),\x20]| opcode|\s*$))",
               note_link_layer,
               {"localGid {gid}", "remoteGids? ?{peer_gid}", "hca {device}"}},
              {Kind::kCompletion, "Got completion with error", " {status}, opcode"},

              {Kind::kQueueError,
               "Got async",
               " (?:error )?event ?: {event_name}",
               read_async_event,
               {},
               kPort},
              {Kind::kQueueError,
               "Got non-fatal async",
               " event: {event_name}",
               read_async_event,
               {},
               kPort},
              {Kind::kQueueError,
               "async fatal event",
               "[^:]*: {event_name}",
               read_async_event,
               {},
               kPort},
              {.kind = Kind::kGidChange, .cue = "GID table changed", .before = kPort},

              {Kind::kMixedLinkLayers, "device is incompatible with the local",
               R"( \[\d+\]{device}:{port})"},
              {Kind::kMixedLinkLayers, "incompatible devices: ["},
              {Kind::kMixedLinkLayers, "with different link_layer"},
              {.kind = Kind::kNoDevice,
               .cue = "Failed to open libibverbs",
               .detail = "libibverbs is not installed"},
              {.kind = Kind::kNoDevice,
               .cue = "Unable to open device",
               .then = " {device}",
               .detail = "the device cannot be opened"},
              {.kind = Kind::kNoDevice,
               .cue = "NET/IB : No device found",
               .detail = "no active RDMA port is visible"},
              {Kind::kRdmaTurnedOff, "NCCL_IB_DISABLE set by environment to 1"},
              {Kind::kRdmaTurnedOff, "NCCL_NET set by environment to Socket"},
              {Kind::kTcpInUse, "Using network", R"( (?P<text>\w+))", read_network},
              {Kind::kTcpInUse, "Using internal Network", R"( (?P<text>\w+))", read_network},
              {Kind::kTcpInUse, "via NET/Socket"},
              {Kind::kSharedMemory, "Error while creating shared memory"},
              {Kind::kSharedMemory, "Error while attaching to shared memory"},

              {Kind::kPeerClosed, "Connection closed by remote peer", R"((?: {peer_address}<\d)?)"},
              {Kind::kSocketFailed, "onnect to",
               R"( {peer_address}<\d+> (?:failed ?:|failed with error|returned) {error})",
               read_socket_error},
              {Kind::kSocketFailed, "Call to connect",
               R"((?: to {peer_address}<\d+>)? failed ?: {error})", read_socket_error},
              {Kind::kSocketFailed, "Call to recv",
               R"((?: from {peer_address}<\d+>)? failed ?: {error})", read_socket_error},
              {.kind = Kind::kCrash,
               .cue = "Cuda failure",
               .then = R"( (?:\d+ )?'(?P<text>[\w\s]+))",
               .refine = read_cuda_failure,
               .detail = "a GPU error"},

              {.kind = Kind::kJobStart,
               .cue = "Bootstrap",
               .then = R"( ?: Using (?:\[0\])?[\w.-]+:{address}<)",
               .span = Span::kLinked},
              {Kind::kRdmaInUse, "NET/IB : Using", R"( ?(?P<text>(?:\[\d+\][\w:/+-]+ ?)*))",
               read_ports, own_address},
              {Kind::kStartUp, "NET/Socket : Using", R"( \[0\][\w.-]+:{address}<)"},
              {Kind::kStartUp,
               "cudaDev",
               R"( \d)",
               read_communicator,
               {},
               "rank {torch_rank} nranks {number} "},
              {Kind::kHostCount, "nNodes", " {number} localRanks"},
              {Kind::kMtu,
               "mtu",
               R"( (?P<number>[1-5]) (?:LID {lid}|GID|query_ece))",
               read_connection,
               {R"(GID \d+ \((?P<text>[0-9A-F]+/[0-9A-F]+)\))"},
               R"(Port {port} qp\w+ \d+ )"},
              // The table that nccl-tests starts with.
              {Kind::kStartUp,
               "Pid",
               R"( \d+ on {host} device)",
               nullptr,
               {},
               R"(Rank {rank} (?:Group \d+ )?)"},
          }};
}

}  // namespace ibmedic::joblog
