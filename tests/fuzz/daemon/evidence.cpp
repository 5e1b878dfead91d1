#include "daemon/bundle/bundle.hpp"
#include "lib/recording/playback.hpp"
#include "lib/recording/recorder.hpp"
#include "tests/fuzz/fuzzing.hpp"
#include "tests/unit/small_fabric.hpp"

namespace ibmedic {
namespace {

// A second of two hosts, one of which loses pings.
std::string evidence() {
  const Instant start = Instant() + 1h;
  diagnosis::Pipeline pipeline({}, start);
  recording::Recorder recorder(start, 1 << 20);
  const fabric::Fabric swept = fabric::SmallFabric().sweep(0);
  recorder.take({std::make_shared<paths::PathModel>(swept.topology, swept.routes)}, false, start);
  for (const Epoch port : {1, 2}) {
    const std::string host = "node0" + std::to_string(port);
    const PortInfo info{"mlx5_0", 1, true, PortState::kActive};
    const Heartbeat beat{
        host,
        1,
        std::make_shared<HostStatus>(HostStatus{.name = host, .ports = {{info, port, 1, true}}}),
        start,
        {{port, start - 20s, start - 4s, {{3 - port, 90, port == 1 ? 30U : 0U}}}},
        {{port}}};
    recorder.take(beat, host, start);
    pipeline.evidence().take(beat, host, start);
  }
  return bundle::write_evidence(recorder.finish(pipeline, start + 1s));
}

}  // namespace

void fuzz(std::string_view input) {
  static const std::string kEvidence = evidence();
  const Report report =
      recording::play(bundle::read_evidence(edited(kEvidence, input)), [](Report&, UnixTime) {});
  require(report.coverage.has_value());
}

}  // namespace ibmedic
