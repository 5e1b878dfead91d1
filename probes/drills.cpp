#include "probes/drills.hpp"

#include <fmt/format.h>

#include "probes/connect.hpp"

namespace ibmedic::probes {
namespace {

// An unready QP, rather than a wrong LID or P_Key, which would raise counters on the switches.
Task<Outcome> provoke(Probe drill, const Target& target, Purpose purpose, Result wanted) {
  co_return co_await run_probe(drill, target, [&](Outcome& outcome) -> Task<> {
    const auto connection = co_await RcConnection::open(target, purpose, {});
    const std::string what =
        purpose == Purpose::kDeaf ? "a send with no receive posted" : "a send to an unready QP";
    const Instant began = Clock::now();
    try {
      co_await connection->perform(what, rdma::send_request(), 8,
                                   connection->timers().longest_wait());
    } catch (const ProbeFailure& failure) {
      if (failure.result() != wanted) {
        throw;
      }
      outcome.detail = fmt::format("{}, as it should", failure.what());
      outcome.figures["failed_after_us"] = to_microseconds(Clock::now() - began);
      co_return;
    }
    throw ProbeFailure(Result::kFailed, what + " succeeded, and should not have");
  });
}

}  // namespace

Task<std::vector<Outcome>> run_drills(Target target) {
  std::vector<Outcome> outcomes;
  outcomes.push_back(
      co_await provoke(Probe::kDrillRnr, target, Purpose::kDeaf, Result::kReceiverNotReady));
  outcomes.push_back(
      co_await provoke(Probe::kDrillRetry, target, Purpose::kUnready, Result::kRetryExceeded));
  outcomes.push_back(co_await probe_connect(target, rdma::RcTimers().longest_wait()));
  outcomes.back().probe = Probe::kDrillRecovery;
  co_return outcomes;
}

}  // namespace ibmedic::probes
