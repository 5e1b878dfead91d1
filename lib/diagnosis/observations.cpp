#include "lib/diagnosis/observations.hpp"

#include <algorithm>
#include <array>

namespace ibmedic {

void Tally::add(const Tally& other) {
  sent += other.sent;
  lost += other.lost;
  sent_large += other.sent_large;
  lost_large += other.lost_large;
  corrupt += other.corrupt;
  if (other.min_rtt_us > 0 && (min_rtt_us == 0 || other.min_rtt_us < min_rtt_us)) {
    min_rtt_us = other.min_rtt_us;
  }
}

void TallyBatch::add(const Tally& tally) {
  const auto known = std::ranges::find_if(
      tallies, [&](const Tally& one) { return one.peer == tally.peer && one.flow == tally.flow; });
  if (known == tallies.end()) {
    tallies.push_back(tally);
  } else {
    known->add(tally);
  }
}

bool TallyBatch::clean() const {
  return std::ranges::all_of(tallies, [](const Tally& t) { return t.lost + t.corrupt == 0; });
}

const char* to_string(Probe probe) {
  constexpr std::array kNames = {"ping_pong",      "retry",    "rnr",       "connect",
                                 "connect_cm",     "transfer", "drill_rnr", "drill_retry",
                                 "drill_recovery", "soak",     "load"};
  const auto index = static_cast<std::size_t>(probe);
  return index < kNames.size() ? kNames[index] : "unknown";
}

const char* to_string(Result result) {
  constexpr std::array kNames = {"skipped", "ok",      "retry_exceeded", "receiver_not_ready",
                                 "stalled", "corrupt", "slow",           "failed"};
  const auto index = static_cast<std::size_t>(result);
  return index < kNames.size() ? kNames[index] : "unknown";
}

Peer make_peer(const HostStatus& host, const PortStatus& port, const std::string& agent_address) {
  return {.host = host.name,
          .device = port.info.device,
          .port = port.info.number,
          .epoch = port.epoch,
          .qpn = port.qpn,
          .address = port.info.address,
          .gbps = port.info.gbps,
          .agent_address = agent_address,
          .agent_port = host.cluster_port};
}

LinkEnd end_of(const std::string& host, const PortInfo& port) {
  return {
      .name = host, .guid = port.guid, .port = port.number, .host = host, .device = port.device};
}

Subject host_subject(const LinkEnd& end) {
  return {.kind = Subject::Kind::kHost, .host = end.host, .device = end.device, .port = end.port};
}

}  // namespace ibmedic
