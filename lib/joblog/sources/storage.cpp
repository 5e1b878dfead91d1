// Lustre's LNet and NVMe over Fabrics, where the general reader cannot tell.

#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

bool note_server(Reading& reading) {
  reading.event.to_server = true;
  return true;
}

// LNet gives a status as it is, and an errno with its sign.
bool read_lnet_completion(Reading& reading) {
  return note_server(reading) && reading.event.number > 0 &&
         reading.event.number < std::ssize(kStatusNames);
}

bool read_rejection(Reading& reading) {
  reading.event.error = "rejected: " + reading.text.substr(0, 60);
  return true;
}

bool read_no_answer(Reading& reading) {
  reading.event.error = "no answer";
  return true;
}

}  // namespace

Source storage_source() {
  constexpr std::string_view kNid = R"( {peer_address}@o2ib)";
  constexpr std::string_view kAfterNid = R"((?P<peer_address>\d+\.[\d.]+)@o2ib\d*:? )";
  Source source{.rules = {
                    {Kind::kPeerSilent, "Timed out tx for", kNid, note_server},
                    {Kind::kPeerSilent, "Timed out RDMA with", kNid, note_server},
                    {Kind::kCompletion, "Tx ->", R"( {peer_address}@o2ib[^\n]*: failed {status})",
                     read_lnet_completion},
                    {Kind::kCompletion, "Rx from", R"( {peer_address}@o2ib\d* failed: {status})",
                     read_lnet_completion},
                    {.kind = Kind::kConnectFailed,
                     .cue = "rejected: no listener",
                     .refine =
                         [](Reading& reading) {
                           reading.text = "no listener";
                           return read_rejection(reading);
                         },
                     .before = kAfterNid,
                     .detail = "LNet's connection"},
                    {.kind = Kind::kConnectFailed,
                     .cue = "Connect rejected: status",
                     .then = R"( \d+ \((?P<text>[\w\x20]+)\))",
                     .refine = read_rejection,
                     .detail = "NVMe's connection to its target"},
                    {.kind = Kind::kConnectFailed,
                     .cue = "rdma connection establishment failed",
                     .detail = "NVMe's connection to its target"},
                }};
  for (const std::string_view cue : {": ADDR ERROR", ": ROUTE ERROR", ": UNREACHABLE"}) {
    source.rules.push_back({.kind = Kind::kConnectFailed,
                            .cue = cue,
                            .then = R"( -\d)",
                            .refine = read_no_answer,
                            .before = R"((?P<peer_address>\d+\.[\d.]+)@o2ib\d*)",
                            .detail = "LNet's connection"});
  }
  return source;
}

}  // namespace ibmedic::joblog
