#include "probes/soak.hpp"

#include <fmt/format.h>

#include "lib/base/text.hpp"
#include "probes/transfer.hpp"

namespace ibmedic::probes {

Task<Outcome> probe_soak(Target target, TransferBuffers& buffers, Duration length,
                         std::function<Task<>(std::string)> progress) {
  co_return co_await run_probe(Probe::kSoak, target, [&](Outcome& outcome) -> Task<> {
    const TransferLimits limits;
    const auto connection = co_await RcConnection::open(
        target, Purpose::kTransfer,
        {limits.largest, co_await buffers.take(true, limits.start_by), length + kLongestSession,
         /*streams=*/true, /*requested=*/true});
    outcome.size = limits.largest;
    const Instant began = Clock::now();
    std::uint64_t moved = 0;
    const auto so_far = [&] {
      return fmt::format("{} verified in {}", format_bytes(moved),
                         format_duration(Clock::now() - began));
    };
    for (Instant shown = began; Clock::now() < began + length && !target.port->closed;) {
      try {
        co_await write_and_read_back(*connection, limits.largest,
                                     connection->timers().longest_wait());
      } catch (const ProbeFailure& failure) {
        outcome.figures = {{"first_error_s", to_seconds(Clock::now() - began)}, {"bytes", moved}};
        throw ProbeFailure(failure.result(), fmt::format("{}, then {}", so_far(), failure.what()));
      }
      moved += 2 * limits.largest;
      if (Clock::now() - shown >= 1s) {
        shown = Clock::now();
        co_await progress(fmt::format("soak: {} of {}", so_far(), format_duration(length)));
      }
    }
    if (target.port->closed) {
      throw ProbeFailure(Result::kFailed, so_far() + ", then the port went down or changed");
    }
    const double gbps = to_gbps(moved, Clock::now() - began);
    outcome.detail = fmt::format("{}; {:.3g} Gb/s", so_far(), gbps);
    outcome.figures = {{"bytes", moved}, {"gbps", gbps}};
  });
}

}  // namespace ibmedic::probes
