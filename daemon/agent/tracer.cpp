#include "daemon/agent/tracer.hpp"

#include "daemon/agent/agent.hpp"
#include "lib/async/tick.hpp"

namespace ibmedic::agent {
namespace {

using Step = probes::FlowTable::Step;

// Each packet costs a switch's CPU an answer.
constexpr Duration kRenewalsApart = 1s;

std::pair<Pings, Step> most_pressing(Agent& agent) {
  std::pair<Pings, Step> best;
  for (const Pings& pings : agent.inventory().live_ports()) {
    if (const auto step = pings->flows().next(Clock::now());
        step && (!best.first || step->comes_before(best.second))) {
      best = {pings, *step};
    }
  }
  return best;
}

}  // namespace

Task<> keep_tracing(Agent& agent) {
  for (Instant sent;;) {
    const auto [pings, step] = most_pressing(agent);
    const bool is_due =
        pings && (step.urgent || Clock::now() - sent > kRenewalsApart - (kTick / 2));
    if (!is_due || agent.paused()) {
      co_await sleep_until(tick_in(kTick));
      continue;
    }
    sent = Clock::now();
    const probes::TraceSocket socket(pings->header_of(step.to, step.flow), step.hop);
    // On the grid of ticks, unless a late wake-up would bring two packets close together.
    co_await sleep_until(std::max(tick_in(kTick), sent + (kTick * 9 / 10)));
    pings->flows().take(step, socket.answer(), Clock::now());
  }
}

std::vector<FlowTrace> take_traces(Agent& agent, bool all) {
  std::vector<FlowTrace> traces;
  for (const Pings& pings : agent.inventory().live_ports()) {
    for (FlowTrace& trace : pings->flows().take_traces(all)) {
      trace.exact = !agent.config().probes.sprayed &&
                    pings->port()->device->source_port_rule() != rdma::SourcePortRule::kUnknown;
      traces.push_back(std::move(trace));
    }
  }
  return traces;
}

}  // namespace ibmedic::agent
