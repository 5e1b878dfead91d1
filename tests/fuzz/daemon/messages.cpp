#include "daemon/protocol/messages.hpp"
#include "lib/base/error.hpp"
#include "lib/diagnosis/pipeline.hpp"
#include "lib/report/json.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace ibmedic {
namespace {

constexpr Epoch kHosts = 3;

// The host's one port has its number as epoch.
protocol::Beat beat_of(Epoch host, Instant now) {
  const PortInfo port{
      .device = "mlx5_0",
      .number = 1,
      .infiniband = true,
      .state = PortState::kActive,
      .gbps = 200,
      .guid = host,
      .address = {.lid = static_cast<std::uint16_t>(host), .pkey = 0xffff, .mtu = 4096},
      .sm_lid = 1,
      .sm_guid = 1};
  const HostStatus status{.name = "n" + std::to_string(host),
                          .ports = {{.info = port, .epoch = host, .qpn = 7, .in_use = true}}};
  const Epoch peer = (host % kHosts) + 1;
  protocol::Beat beat;
  beat.host = status.name;
  beat.instance = host;
  beat.status = std::make_shared<HostStatus>(status);
  beat.attentive_since = now - 1h;
  beat.batches = {
      {host, now - 6s, now - 4s, {{.peer = peer, .sent = 40, .lost = 9, .min_rtt_us = 3}}}};
  beat.outcomes = {{.probe = Probe::kTransfer,
                    .result = Result::kStalled,
                    .from = host,
                    .to = peer,
                    .started = now - 9s,
                    .ended = now - 2s,
                    .size = 4096}};
  beat.reached = {{host, peer}};
  return beat;
}

// As the collector does.
void deliver(std::string_view bytes, diagnosis::Pipeline& pipeline, Instant now) {
  protocol::Message message;
  try {
    message = protocol::decode(bytes);
  } catch (const Error&) {
    return;
  }
  auto* beat = std::get_if<protocol::Beat>(&message);
  if (beat != nullptr && beat->status && beat->status->name == beat->host && !beat->host.empty() &&
      beat->instance != 0) {
    pipeline.evidence().take(static_cast<Heartbeat&&>(*beat), "", now);
  }
}

}  // namespace

void fuzz(std::string_view input) {
  const Instant start = Clock::now() - 60s;  // times travel as ages
  diagnosis::Pipeline pipeline({}, start, 1);
  for (const Instant now : {start, start + 30s, start + 60s}) {
    for (Epoch host = 1; host <= kHosts; ++host) {
      const std::string bytes = protocol::encode(beat_of(host, now));
      deliver(host == 1 && now != start ? edited(bytes, input) : bytes, pipeline, now);
    }
    deliver(input, pipeline, now);
    require(render_json(pipeline.diagnose({}, now).report).starts_with('{'));
  }
}

}  // namespace ibmedic
