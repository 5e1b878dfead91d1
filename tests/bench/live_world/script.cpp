#include "tests/bench/live_world/script.hpp"

#include <utility>

namespace ibmedic::live {

void Script::lose(const Fault& part, double rate, Duration from, Duration until) {
  const std::uint32_t id = part.kind == Fault::Kind::kCable ? site_.cable(part.id) : part.id;
  const auto set = [id, is_switch = part.kind == Fault::Kind::kSwitch](double value) {
    return [=](State& state) { (is_switch ? state.switch_loss : state.link_loss)[id] = value; };
  };
  at(from, set(rate));
  at(until, set(0));
}

// Spans may overlap.
void Script::set_port(int host, PortState port, Duration from, Duration until) {
  const auto change = [=](int step) {
    return [=](State& state) {
      State::Host& own = state.hosts[host];
      (port == PortState::kDown ? own.causes_of_down : own.causes_of_init) += step;
      const PortState now = own.causes_of_down > 0   ? PortState::kDown
                            : own.causes_of_init > 0 ? PortState::kInit
                                                     : PortState::kActive;
      if (std::exchange(own.port, now) != now) {
        own.downs += now == PortState::kDown ? 1 : 0;
        own.life += now == PortState::kActive ? 1 : 0;
      }
    };
  };
  at(from, change(1));
  at(until, change(-1));
}

void Script::set_agent(int host, State::Agent agent, Duration from, Duration until) {
  at(from, [=](State& state) { state.hosts[host].agent = agent; });
  at(until, [=](State& state) {
    state.hosts[host].agent = State::Agent::kRuns;
    state.hosts[host].life += agent == State::Agent::kFrozen ? 0 : 1;
  });
}

void Script::power_off(fabric::NodeId leaf, Duration from, Duration until) {
  at(from, [=](State& state) { state.switch_off[leaf] = true; });
  at(until, [=](State& state) { state.switch_off[leaf] = false; });
}

void Script::reboot(int host, Duration from, Duration until, bool cleanly) {
  if (cleanly) {
    at(from, [=](State& state) { state.hosts[host].agent = State::Agent::kStopped; });
    from += 5s;
  }
  set_agent(host, State::Agent::kOff, from, until);
  set_port(host, PortState::kDown, from, until + 8s);
  at(from, [=](State& state) { state.hosts[host].booting = true; });
  at(until + 1min, [=](State& state) { state.hosts[host].booting = false; });
}

void Script::run_job(const std::vector<int>& hosts, const std::function<double()>& loss,
                     Duration from, Duration until) {
  for (const int host : hosts) {
    at(from, [host, rate = loss()](State& state) {
      state.hosts[host].busy = true;
      state.hosts[host].congestion = rate;
    });
    at(until, [host](State& state) {
      state.hosts[host].busy = false;
      state.hosts[host].congestion = 0;
    });
  }
}

void Script::add_loss(Fault fault, double rate) {
  fault.breaks_host = fault.kind == Fault::Kind::kCable && rate > 0.005;
  lose(fault, rate, fault.from, fault.until);
  faults.push_back(fault);
}

void Script::add_bursts(Fault fault, Duration every) {
  fault.breaks_host = fault.kind == Fault::Kind::kCable;
  fault.steady = false;
  for (Duration burst = fault.from; burst < fault.until; burst += every) {
    lose(fault, 1, burst, burst + 2s);
  }
  faults.push_back(fault);
}

}  // namespace ibmedic::live
