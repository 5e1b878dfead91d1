#include "daemon/agent/load_session.hpp"

#include "daemon/agent/agent.hpp"
#include "probes/soak.hpp"

namespace ibmedic::agent {
namespace {

Task<> read_counters(PortInfo info, audit::PortHistory& history) {
  try {
    const host::CounterReading reading = co_await Worker(1).run("reading counters", [info] {
      const host::Sysfs sysfs;
      host::CounterReading all = sysfs.link_counters(info);
      all.merge(sysfs.ethernet_counters(info));
      return all;
    });
    history.take(reading, Clock::now(), info.gbps);
  } catch (const TimeoutError&) {
    // The adapter's own readings meet that too, and report it.
  }
}

Task<> send(probes::Target target, Pings pings, LinkEnd own, probes::LoadTimes times,
            std::shared_ptr<protocol::LoadState> state) {
  audit::PortHistory history;
  co_await read_counters(target.port->info, history);
  Outcome outcome = co_await probes::probe_load(target, pings, times);
  co_await read_counters(target.port->info, history);
  std::ranges::copy_if(history.findings(own, times.length + 1min, Clock::now()),
                       std::back_inserter(state->findings),
                       [](const Finding& finding) { return finding.code == "link_errors"; });
  state->outcomes.push_back(std::move(outcome));
}

}  // namespace

LoadSession::LoadSession(Agent& agent, const protocol::LoadRequest& request)
    : times_{std::min(request.start, Clock::now() + 1min),
             std::min<Duration>(request.seconds * 1s, probes::kLongestSoak)} {
  for (const Pings& pings : agent.inventory().live_ports()) {
    const probes::PortPtr& port = pings->port();
    if (port->busy) {
      state_->busy.push_back(port->info.key());
    }
    if (const auto peers = request.peers.find(port->info.key());
        peers != request.peers.end() && !peers->second.empty()) {
      ++flows_;
      spawn(agent.executor(), send(agent.target(port, peers->second.front()), pings,
                                   end_of(agent.config().agent.name, port->info), times_, state_));
    }
  }
}

protocol::LoadState LoadSession::state() const {
  protocol::LoadState state = state_->outcomes.size() == flows_ ? *state_ : protocol::LoadState();
  state.done = state_->outcomes.size() == flows_;
  return state;
}

}  // namespace ibmedic::agent
