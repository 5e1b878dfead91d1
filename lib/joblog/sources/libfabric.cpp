// libfabric, and Intel MPI and MPICH on top of it. Its failed verbs calls are read in verbs.cpp.

#include <utility>

#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

bool read_provider(Reading& reading) {
  if (reading.text == "tcp" || reading.text == "sockets") {
    reading.event.kind = Kind::kTcpInUse;
  }
  return true;
}

bool read_failed_call(Reading& reading) {
  Event& event = reading.event;
  if (event.detail == "poll") {
    event.kind = Kind::kRemoteError;
  } else if (event.detail.starts_with("addrinfo") || event.detail.starts_with("fi_getinfo")) {
    event.kind = Kind::kNoDevice;
    event.error = "No data available";
    event.detail = "libfabric has no provider for the fabric that the job asks for";
  } else {
    event.detail = "libfabric's " + event.detail;
  }
  return true;
}

// EFA has statuses of its own. Each is taken as the one of verbs that means the same.
template <int Number>
bool as_status(Reading& reading) {
  reading.event.number = Number;
  return true;
}

Rule efa(Kind kind, std::string_view cue, bool (*refine)(Reading&) = nullptr,
         std::string_view then = "") {
  return {kind,
          cue,
          then,
          refine,
          {R"(My EFA addr: \S*\[{gid}\])", R"(Peer EFA addr: \S*\[{peer_gid}\])",
           R"(My host id: (?P<address>i-\w+))", R"(Peer host id: (?P<peer_address>i-\w+))"}};
}

bool read_psm3_refusal(Reading& reading) {
  Event& event = reading.event;
  event.detail = "PSM3 cannot set up a QP on " + event.local.device + " (" +
                 std::exchange(event.error, "") + ")";
  return true;
}

}  // namespace

Source libfabric_source() {
  return {
      .prefixes = {R"(libfabric:\S*<(?:{quiet}|warn)>)",
                   R"({host}:(?:rank{rank}|pid\d+)(?:\.[\w.-]+)?:)",
                   R"((?P<host>[A-Za-z][\w-]*)(?:\.[A-Za-z][\w-]*)*\.\d+(?:hf[ip]_|PSM2))"},
      .rules = {
          {Kind::kCompletion, "prov_err:", R"( [A-Za-z\s>]+\({status}\))"},
          {Kind::kCompletion, "cq error info:", " {status_name}"},
          {Kind::kCompletion, "handle_cq_error:", "{status_name}"},
          {Kind::kSetUpFailed, ": OFI", R"( (?P<detail>[\w()]+(?: [a-z]+){0,4}?) failed)",
           read_failed_call},
          {.kind = Kind::kNoDevice,
           .cue = "fabric is not available and fallback",
           .detail = "the fabric that the job asks Intel MPI for is not there"},
          {.kind = Kind::kSetUpFailed,
           .cue = "can't open nic unit",
           .detail = "opening PSM3's NIC"},
          {.kind = Kind::kCallFailed,
           .cue = "Unable to create send CQ",
           .then = R"( of size \d+ on {device}: {error})",
           .detail = "ibv_create_cq"},
          {Kind::kNoDevice, "Failed to modify UD QP to", R"( \w+ on {device}: {error})",
           read_psm3_refusal},
          {Kind::kNoContext, "assign_context command failed:", " Device or resource busy"},
          {.kind = Kind::kSetUpFailed,
           .cue = "can't open hfi unit",
           .detail = "opening PSM2's adapter"},
          {.kind = Kind::kConnectFailed,
           .cue = "Detected connection timeout",
           .detail = "PSM's connection"},
          efa(Kind::kPeerSilent, "Unresponsive re", nullptr, "(?:mote|ceiver)"),
          efa(Kind::kPeerSilent, "Unreachable remote"),
          efa(Kind::kCompletion, "Destination resource not ready", as_status<kRnrRetryExceeded>),
          efa(Kind::kCompletion, "Invalid address", as_status<kRemoteAccess>, " My EFA"),
          efa(Kind::kCompletion, "Remote memory registration is", as_status<kRemoteAccess>),
          efa(Kind::kCompletion, "No valid address handle at remote", as_status<kRemoteOperation>),
          efa(Kind::kCompletion, "Local memory registration is", as_status<kLocalProtection>),
          efa(Kind::kPeerClosed, "Connection was reset by remote peer"),
          efa(Kind::kPeerClosed, "Bad queue pair (QP) number"),
          {Kind::kExit, "Abort(", R"(\d+\) on node {rank} )"},
          {Kind::kRdmaInUse, "libfabric provider:", R"( (?P<text>\w+))", read_provider},
          // I_MPI_DEBUG's table of ranks, which rank 0 prints for all.
          {Kind::kStartUp, "MPI startup():", R"( {rank} \d+ {host} [\x7b\d])"},
      }};
}

}  // namespace ibmedic::joblog
