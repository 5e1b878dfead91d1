#include "probes/rnr.hpp"

namespace ibmedic::probes {
namespace {

constexpr int kCredits = 4;
constexpr std::size_t kMessageBytes = 8;
constexpr std::uint64_t kReceiveId = 1;  // a connection's sends have 0

void send(RcConnection& connection) { connection.post(rdma::send_request(), kMessageBytes); }

void expect(RcConnection& connection) {
  rdma::post_receive(connection.channel().qp(), kReceiveId,
                     connection.channel().buffer().piece(kMessageBytes, kMessageBytes));
}

// Sends `count` messages, and tells whether each was answered in time.
Task<bool> exchange(RcConnection& connection, int count, std::string what) {
  const Instant began = Clock::now();
  for (int message = 0; message < count; ++message) {
    expect(connection);
    send(connection);
  }
  for (int sends = count, answers = count; sends + answers > 0;) {
    const auto completion = co_await connection.channel().next(
        Clock::now() + (sends > 0 ? connection.timers().longest_wait() : kLossDeadline));
    if (!completion && sends == 0) {
      co_return false;
    }
    if (!completion || completion->id != kReceiveId) {
      require_success(what, completion, Clock::now() - began);
      --sends;
    } else if (completion->ok()) {
      --answers;
    }
  }
  co_return true;
}

Task<> one_round(RcConnection& connection, Outcome& outcome, std::function<bool()> answers_pings) {
  const Instant began = Clock::now();
  if (co_await exchange(connection, 1, "an RC send")) {
    outcome.detail = "an RC send was answered in " + format_duration(Clock::now() - began);
    outcome.figures["answered_us"] = to_microseconds(Clock::now() - began);
    co_return;
  }
  if (!answers_pings()) {
    co_await exchange(connection, kCredits, "a send past the peer's credits");
  }
  throw Error("the peer answered late");
}

Task<> keep_sending(StandingProbes& standing, RcConnection& connection) {
  constexpr Duration kInterval = 2s;
  const auto answers_pings = [&] {
    return Clock::now() - standing.pings->answered_at(standing.target.peer.epoch) < kInterval;
  };
  Outcome outcome;
  for (bool first = true;; first = false) {
    outcome = co_await run_probe(Probe::kRnr, standing.target, [&](Outcome& result) {
      return one_round(connection, result, answers_pings);
    });
    if (outcome.result != Result::kOk) {
      break;
    }
    if (first) {
      standing.record(outcome);
    }
    if (!co_await standing.pause(kInterval)) {
      co_return;
    }
  }
  // The QP is spent and a stalled peer cannot give another, so the result is held: until the peer
  // answers, or its adapter stops acknowledging too.
  const Instant failed = outcome.ended;
  while (outcome.result == Result::kReceiverNotReady &&
         standing.pings->answered_at(standing.target.peer.epoch) < failed &&
         Clock::now() - standing.acknowledged < kLossDeadline + kInterval) {
    outcome.ended = Clock::now();
    standing.record(outcome);
    if (!co_await standing.pause(1s)) {
      break;
    }
  }
}

}  // namespace

Task<> keep_probing_rnr(std::shared_ptr<StandingProbes> standing) {
  return keep_standing(std::move(standing), Purpose::kRnr, keep_sending);
}

Task<Outcome> probe_rnr(Target target) {
  co_return co_await run_probe(Probe::kRnr, target, [&](Outcome& outcome) -> Task<> {
    const auto connection = co_await RcConnection::open(target, Purpose::kRnrOnce, {});
    co_await one_round(*connection, outcome, [] { return false; });
    // The peer's answer must be acknowledged before this QP goes, or the peer counts retries.
    co_await sleep_for(50ms);
  });
}

void grant_credits(RcConnection& connection) {
  for (int credit = 0; credit < kCredits; ++credit) {
    expect(connection);
  }
}

Task<> serve_rnr(PortPtr port, RcConnection& connection, const bool& replaced) {
  for (Instant used = Clock::now();
       !port->closed && !replaced && Clock::now() - used < kStandingLease;) {
    const auto completion = co_await connection.channel().next(tick_in(3s));
    if (completion && !completion->ok()) {
      break;
    }
    if (completion && completion->id == kReceiveId) {
      expect(connection);
      send(connection);
    }
    used = completion ? Clock::now() : used;
  }
}

}  // namespace ibmedic::probes
