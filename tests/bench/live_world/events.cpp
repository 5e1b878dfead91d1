#include "tests/bench/live_world/events.hpp"

namespace ibmedic::live {

using Part = Fault::Kind;

double between(Random& random, double low, double high) {
  return std::uniform_real_distribution(low, high)(random);
}

Duration between(Random& random, Duration low, Duration high) {
  return low + (random() % ((high - low) / 1ms) * 1ms);
}

Duration start(Random& random) { return between(random, 60s, 80s); }

std::uint32_t any_host(const Site& site, Random& random) { return random() % site.host_count(); }

Fault cable(const Site& site, Random& random, Duration length) {
  const Duration from = start(random);
  return {Part::kCable, any_host(site, random), from, from + length, true};
}

Fault trunk(const Site& site, Random& random, Duration length) {
  const Duration from = start(random);
  return {Part::kTrunk, site.trunks()[random() % site.trunks().size()], from, from + length};
}

void flap(Script& script, int host, Duration from, Duration until) {
  for (Duration down = from; down < until; down += 1min) {
    script.set_port(host, PortState::kDown, down, down + 3s);
  }
}

void add_flaps(Script& script, Fault fault) {
  fault.steady = false;
  flap(script, fault.id, fault.from, fault.until);
  script.faults.push_back(fault);
}

void add_port_down(Script& script, const Fault& fault) {
  script.set_port(fault.id, PortState::kDown, fault.from, fault.until);
  script.faults.push_back(fault);
}

void congest(Script& script, Random& random, const std::vector<int>& hosts, Duration from,
             Duration length) {
  script.run_job(hosts, [&] { return between(random, 0.01, 0.03); }, from, from + length);
  script.faults.push_back({Part::kCongestion, 0, from, from + length, false, false});
}

void lose_between_leaves(Script& script, Duration from) {
  script.at(from, [](State& state) { state.loss_between_leaves = 0.3; });
  script.at(from + 2s, [](State& state) { state.loss_between_leaves = 0; });
}

void fail_over_slowly(const Site& site, Random& random, Script& script, Duration from) {
  if (script.is_routed) {
    return;
  }
  for (int host = 0; host < site.host_count(); ++host) {
    script.set_port(host, PortState::kInit, from + between(random, 0s, 1s),
                    from + between(random, 20s, 22s));
  }
  script.faults.push_back({Part::kFabric, 0, from, from + 22s});
}

void cut_leaf_power(const Site& site, Random& random, Script& script, fabric::NodeId leaf,
                    Duration from) {
  script.power_off(leaf, from, from + 2min);
  for (const int host : site.hosts_on(leaf)) {
    script.set_port(host, PortState::kDown, from, from + 2min + between(random, 0s, 10s));
  }
  script.faults.push_back({Part::kSwitch, leaf, from, from + 130s});
}

void cut_rack_power(const Site& site, Random& random, Script& script, fabric::NodeId leaf,
                    Duration from) {
  script.power_off(leaf, from, from + 5min);
  for (const int host : site.hosts_on(leaf)) {
    script.reboot(host, from, from + 7min + between(random, 0s, 30s), false);
  }
  script.faults.push_back({Part::kSwitch, leaf, from, from + 8min, false, false});
}

void cut_management(Script& script, int first_host, Duration from) {
  for (int host = first_host; host < first_host + 32; ++host) {
    script.at(from, [=](State& state) { state.hosts[host].managed = false; });
    script.at(from + 3min, [=](State& state) { state.hosts[host].managed = true; });
  }
  script.faults.push_back({Part::kFabric, 0, from, from + 3min});
}

}  // namespace ibmedic::live
