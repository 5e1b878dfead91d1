#include "tests/bench/live_world/overlaps.hpp"

#include <array>

namespace ibmedic::live {
namespace {

using Part = Fault::Kind;

void failover_after_flaps(const Site& site, Random& random, Script& script) {
  const Fault flaps = cable(site, random, 6min);
  add_flaps(script, flaps);
  fail_over_slowly(site, random, script, flaps.until + 12min);
}

// The third of three rare flaps is still a warning when the leaf goes.
void leaf_power_after_flaps(const Site& site, Random& random, Script& script) {
  Fault flap = cable(site, random, 3s);
  flap.steady = false;
  for (int count = 0; count < 3; ++count, flap.from += 12min, flap.until += 12min) {
    add_port_down(script, flap);
  }
  cut_leaf_power(site, random, script, site.leaf(flap.id), flap.until + 13min);
  script.length = 130min;
}

// With no topology, the leaf's last host then has one neighbour that can speak for the leaf.
void lossy_leaf_with_congestion(const Site& site, Random& random, Script& script) {
  const fabric::NodeId leaf = site.leaf(any_host(site, random));
  const Duration from = start(random);
  const std::vector<int> hosts = site.hosts_on(leaf);
  congest(script, random, {hosts[1], hosts[2], hosts[hosts.size() - 3], hosts[hosts.size() - 2]},
          from, 8min);
  script.add_loss({Part::kSwitch, leaf, from + 1min, from + 6min}, 0.05);
}

// Gives a host a fault, of a kind that the seed chooses. Returns the host, and a time in between.
std::pair<int, Duration> break_host(const Site& site, Random& random, Script& script) {
  constexpr std::array kRates = {0.003, 0.05, 1.0};
  const Fault fault = cable(site, random, 22min);
  const std::size_t kind = random() % (kRates.size() + 2);
  if (kind < kRates.size()) {
    script.add_loss(fault, kRates.at(kind));
  } else if (kind == kRates.size()) {
    add_port_down(script, fault);
  } else {
    add_flaps(script, fault);
  }
  return {static_cast<int>(fault.id), fault.from + between(random, 8min, 9min)};
}

void fault_and_leaf_power(const Site& site, Random& random, Script& script) {
  const auto [host, time] = break_host(site, random, script);
  cut_leaf_power(site, random, script, site.leaf(host), time);
}

void fault_and_rack_power(const Site& site, Random& random, Script& script) {
  const auto [host, time] = break_host(site, random, script);
  cut_rack_power(site, random, script, site.leaf(host), time);
}

void fault_and_failover(const Site& site, Random& random, Script& script) {
  fail_over_slowly(site, random, script, break_host(site, random, script).second);
}

void fault_and_management_cut(const Site& site, Random& random, Script& script) {
  const auto [host, time] = break_host(site, random, script);
  cut_management(script, host / 32 * 32, time);
}

void fault_and_reboot(const Site& site, Random& random, Script& script) {
  const auto [host, time] = break_host(site, random, script);
  script.reboot(host, time, time + 3min, true);
}

void fault_and_dead_leaf(const Site& site, Random& random, Script& script) {
  const auto [host, time] = break_host(site, random, script);
  script.add_loss({Part::kSwitch, site.leaf(host), time, time + 3min}, 1);
}

void fault_and_congestion(const Site& site, Random& random, Script& script) {
  const auto [host, time] = break_host(site, random, script);
  congest(script, random, site.hosts_on(site.leaf(host)), time);
}

// Returns its leaf, and a time in between.
std::pair<fabric::NodeId, Duration> break_uplink(const Site& site, Random& random, Script& script) {
  constexpr std::array kRates = {0.05, 1.0};
  const Fault fault = trunk(site, random, 22min);
  script.add_loss(fault, kRates.at(random() % kRates.size()));
  const auto [one, other] = site.topology().links[fault.id].ends;
  return {site.hosts_on(one.node).empty() ? other.node : one.node, fault.from + 8min};
}

void uplink_and_leaf_power(const Site& site, Random& random, Script& script) {
  const auto [leaf, time] = break_uplink(site, random, script);
  cut_leaf_power(site, random, script, leaf, time);
}

void uplink_and_rack_power(const Site& site, Random& random, Script& script) {
  const auto [leaf, time] = break_uplink(site, random, script);
  cut_rack_power(site, random, script, leaf, time);
}

void fault_and_lossy_leaf(const Site& site, Random& random, Script& script) {
  const auto [host, time] = break_host(site, random, script);
  script.add_loss({Part::kSwitch, site.leaf(host), time, time + 5min}, 0.05);
}

void fault_and_dead_uplink(const Site& site, Random& random, Script& script) {
  const auto [host, time] = break_host(site, random, script);
  script.add_loss({Part::kTrunk, site.first_uplink(site.leaf(host)), time, time + 5min}, 1);
}

void uplink_and_failover(const Site& site, Random& random, Script& script) {
  fail_over_slowly(site, random, script, break_uplink(site, random, script).second);
}

void port_stays_down(const Site& site, Random& random, Script& script) {
  Fault down = cable(site, random, 12min);
  cut_leaf_power(site, random, script, site.leaf(down.id), down.from);
  down.from += 1min;
  add_port_down(script, down);
}

void leaves_in_turn(const Site& site, Random& random, Script& script) {
  Duration from = start(random);
  const Duration apart = between(random, 20s, 3min);
  for (int host = 0; host < 32; host += 8, from += apart) {
    cut_leaf_power(site, random, script, site.leaf(host), from);
  }
}

void leaf_thrice(const Site& site, Random& random, Script& script) {
  const fabric::NodeId leaf = site.leaf(any_host(site, random));
  const Duration from = start(random);
  for (int count = 0; count < 3; ++count) {
    cut_leaf_power(site, random, script, leaf, from + (count * 25min));
  }
  script.faults.back().steady = false;  // it is rightly called flapping
  script.length = 140min;
}

}  // namespace

std::vector<Row> overlapping_rows() {
  return {{34, "a failover after a flapping cable's repair", failover_after_flaps},
          {35, "a leaf is off, after a cable's rare flaps", leaf_power_after_flaps},
          {36, "a leaf loses 5%, and half of its hosts are congested", lossy_leaf_with_congestion},
          {37, "a bad cable's leaf is off", fault_and_leaf_power},
          {38, "a bad cable's rack loses power", fault_and_rack_power},
          {39, "a failover beside a bad cable", fault_and_failover},
          {40, "a bad cable's host loses the management network", fault_and_management_cut},
          {41, "a bad cable's host reboots", fault_and_reboot},
          {42, "a bad cable's leaf passes nothing", fault_and_dead_leaf},
          {43, "a bad cable's leaf is congested", fault_and_congestion},
          {44, "a bad uplink's leaf is off", uplink_and_leaf_power},
          {45, "a failover beside a bad uplink", uplink_and_failover},
          {46, "a port stays down after its leaf's outage", port_stays_down},
          {47, "four leaves reboot in turn", leaves_in_turn},
          {48, "a leaf reboots three times in an hour", leaf_thrice},
          {49, "a bad uplink's rack loses power", uplink_and_rack_power},
          {50, "a bad cable's leaf loses 5%", fault_and_lossy_leaf},
          {51, "a bad cable's leaf has a dead uplink", fault_and_dead_uplink}};
}

}  // namespace ibmedic::live
