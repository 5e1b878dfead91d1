#include "tests/bench/live_world/rows.hpp"

#include <algorithm>
#include <set>

#include "tests/bench/live_world/events.hpp"
#include "tests/bench/live_world/overlaps.hpp"

namespace ibmedic::live {
namespace {

using Agent = State::Agent;
using Part = Fault::Kind;

// One host of each of so many leaves.
std::vector<std::uint32_t> apart(const Site& site, Random& random, std::size_t count) {
  std::map<fabric::NodeId, std::uint32_t> by_leaf;
  while (by_leaf.size() < count) {
    const std::uint32_t host = any_host(site, random);
    by_leaf[site.leaf(host)] = host;
  }
  std::vector<std::uint32_t> hosts;
  hosts.reserve(count);
  for (const auto& [leaf, host] : by_leaf) {
    hosts.push_back(host);
  }
  return hosts;
}

void rolling_reboot(const Site& site, Random& random, Script& script) {
  for (int host = 0; host < site.host_count(); ++host) {
    const Duration from = 5min + (host * 30s);
    script.reboot(host, from, from + between(random, 90s, 150s), true);
  }
  script.length = 1h;
}

void flapping_leaf(const Site& site, Random& random, Script& script) {
  const fabric::NodeId leaf = site.leaf(any_host(site, random));
  std::vector<int> hosts = site.hosts_on(leaf);
  std::ranges::shuffle(hosts, random);
  const Duration from = start(random);
  for (const int host : std::span(hosts).first(3)) {
    flap(script, host, from, from + 8min);
  }
  script.faults.push_back({Part::kSwitch, leaf, from, from + 8min, false, false});
}

void rack_power(const Site& site, Random& random, Script& script) {
  const fabric::NodeId leaf = site.leaf(any_host(site, random));
  cut_rack_power(site, random, script, leaf, start(random));
}

void leaf_power(const Site& site, Random& random, Script& script) {
  const fabric::NodeId leaf = site.leaf(any_host(site, random));
  cut_leaf_power(site, random, script, leaf, start(random));
}

void management_cut(const Site&, Random& random, Script& script) {
  cut_management(script, 0, start(random));
}

// Its ports stay up.
void lose_on_leaf(const Site& site, Random& random, Script& script, double rate) {
  const Duration from = start(random);
  script.add_loss({Part::kSwitch, site.leaf(any_host(site, random)), from, from + 6min}, rate);
}

void faint_cable_behind_trunk(const Site& site, Random& random, Script& script) {
  const Fault faint = cable(site, random, 12min);
  script.add_loss(faint, 0.003);
  const fabric::LinkId uplink = site.first_uplink(site.leaf(faint.id));
  script.add_loss({Part::kTrunk, uplink, faint.from + 5min, faint.from + 8min}, 0.3);
}

// Only routers heed the withdrawal, and move their flows with no loss.
void lose_after_withdrawal(const Site& site, Random& random, Script& script) {
  Fault lossy = trunk(site, random, 4min);
  const auto& links = site.topology().links;
  const fabric::LinkId other = *std::ranges::find_if(site.trunks(), [&](fabric::LinkId id) {
    return id != lossy.id && links[id].ends[0].node == links[lossy.id].ends[0].node;
  });
  script.at(lossy.from, [=](State& state) { state.link_withdrawn[other] = true; });
  lossy.from += between(random, 0s, 1min);
  script.add_loss(lossy, 0.1);
}

// With forwarding tables, one trunk carries all to a host, so pings cannot tell this from its
// failure.
void lose_routes(const Site& site, Random& random, Script& script) {
  if (!script.is_routed) {
    return;
  }
  const Duration from = start(random);
  const Fault fault{Part::kRoute, any_host(site, random), from, from + 3min};
  script.at(fault.from, [=](State& state) { state.hosts[fault.id].routed = false; });
  script.at(fault.until, [=](State& state) { state.hosts[fault.id].routed = true; });
  script.faults.push_back(fault);
}

// A fault of 12 minutes, of which all but the first and the last are hidden.
Fault hidden(Fault fault, Script& script, Agent agent) {
  fault.steady = false;
  script.set_agent(fault.id, agent, fault.from + 1min, fault.until - 1min);
  return fault;
}

std::vector<Row> list_rows() {
  std::vector<Row> all;
  const auto add = [&](int number, const char* name, decltype(Row::write) write,
                       bool small = false) { all.push_back({number, name, write, small}); };
  add(0, "5% on a host's cable", [](const Site& site, Random& random, Script& script) {
    script.add_loss(cable(site, random, 3min), 0.05);
  });
  add(1, "a healthy hour with a rolling reboot", rolling_reboot);
  add(2, "a dead cable", [](const Site& site, Random& random, Script& script) {
    script.add_loss(cable(site, random, 2min), 1);
  });
  add(3, "a port is down", [](const Site& site, Random& random, Script& script) {
    add_port_down(script, cable(site, random, 2min));
  });
  add(4, "a cable loses all in bursts", [](const Site& site, Random& random, Script& script) {
    script.add_bursts(cable(site, random, 8min), 1min);
  });
  add(4, "a trunk loses all in bursts", [](const Site& site, Random& random, Script& script) {
    script.add_bursts(trunk(site, random, 8min), 1min);
  });
  add(5, "a link flaps", [](const Site& site, Random& random, Script& script) {
    add_flaps(script, cable(site, random, 8min));
  });
  add(6, "three hosts of a leaf flap together", flapping_leaf);
  add(7, "three hosts of three leaves flap", [](const Site& site, Random& random, Script& script) {
    Duration from = start(random);
    for (const std::uint32_t host : apart(site, random, 3)) {
      add_flaps(script, {Part::kCable, host, from, from + 8min, true});
      from += 17s;
    }
  });
  add(8, "0.1% on a host's cable", [](const Site& site, Random& random, Script& script) {
    script.add_loss(cable(site, random, 15min), 0.001);
  });
  add(8, "0.1% on a trunk", [](const Site& site, Random& random, Script& script) {
    script.add_loss(trunk(site, random, 15min), 0.001);
  });
  add(9, "0.3% on a host's cable", [](const Site& site, Random& random, Script& script) {
    script.add_loss(cable(site, random, 15min), 0.003);
  });
  add(10, "0.3% on a trunk", [](const Site& site, Random& random, Script& script) {
    script.add_loss(trunk(site, random, 15min), 0.003);
  });
  add(11, "5% on a cable and a trunk", [](const Site& site, Random& random, Script& script) {
    script.add_loss(cable(site, random, 4min), 0.05);
    Fault later = trunk(site, random, 6min);
    later.from += 2min;
    script.add_loss(later, 0.05);
  });
  add(12, "four dead cables under four leaves",
      [](const Site& site, Random& random, Script& script) {
        const Duration from = start(random);
        for (const std::uint32_t host : apart(site, random, 4)) {
          script.add_loss({Part::kCable, host, from, from + 2min}, 1);
        }
      });
  add(13, "congestion on every fourth host", [](const Site& site, Random& random, Script& script) {
    std::vector<int> hosts;
    for (int host = static_cast<int>(random() % 4); host < site.host_count(); host += 4) {
      hosts.push_back(host);
    }
    congest(script, random, hosts, start(random));
  });
  add(14, "congestion on four hosts", [](const Site& site, Random& random, Script& script) {
    const auto hosts = apart(site, random, 4);
    congest(script, random, {hosts.begin(), hosts.end()}, start(random));
  });
  add(15, "congestion on two leaves", [](const Site& site, Random& random, Script& script) {
    std::vector<int> hosts;
    for (const std::uint32_t host : apart(site, random, 2)) {
      std::ranges::copy(site.hosts_on(site.leaf(host)), std::back_inserter(hosts));
    }
    congest(script, random, hosts, start(random));
  });
  add(16, "a rack loses power", rack_power);
  add(17, "a leaf is off", leaf_power);
  add(18, "the management network is cut", management_cut);
  add(19, "a failover loses 30% for 2 s", [](const Site&, Random& random, Script& script) {
    lose_between_leaves(script, start(random));
    script.length = 8min;
  });
  add(20, "a failover with all ports in INIT",
      [](const Site& site, Random& random, Script& script) {
        fail_over_slowly(site, random, script, start(random));
      });
  add(
      21, "5% on two cables of four hosts",
      [](const Site& site, Random& random, Script& script) {
        const Duration from = start(random);
        for (const std::uint32_t host : apart(site, random, 2)) {
          script.add_loss({Part::kCable, host, from, from + 4min}, 0.05);
        }
      },
      true);
  add(22, "a dead cable, then a pause", [](const Site& site, Random& random, Script& script) {
    const Fault fault = cable(site, random, 12min);
    script.add_loss(fault, 1);
    script.at(fault.from + 1min, [](State& state) { state.paused = true; });
    script.at(fault.until - 1min, [](State& state) { state.paused = false; });
  });
  add(23, "a dead cable, then its agent freezes",
      [](const Site& site, Random& random, Script& script) {
        script.add_loss(hidden(cable(site, random, 12min), script, Agent::kFrozen), 1);
      });
  add(24, "a port is down, then its agent stops",
      [](const Site& site, Random& random, Script& script) {
        add_port_down(script, hidden(cable(site, random, 12min), script, Agent::kStopped));
      });
  add(
      25, "two RoCE networks with no route",
      [](const Site&, Random&, Script& script) {
        script.routed = true;
        script.length = 8min;
        script.at(0s, [](State& state) { state.hosts[2].network = state.hosts[3].network = 1; });
      },
      true);
  add(
      26, "transfers stall, then corrupt, until a repair",
      [](const Site& site, Random& random, Script& script) {
        const Fault fault = cable(site, random, 2min);
        script.at(fault.from, [=](State& state) { state.hosts[fault.id].corrupts = true; });
        script.at(fault.until, [=](State& state) { state.hosts[fault.id].corrupts = false; });
        script.faults.push_back(fault);
      },
      true);
  add(27, "a leaf loses 5%", [](const Site& site, Random& random, Script& script) {
    lose_on_leaf(site, random, script, 0.05);
  });
  add(28, "a leaf passes nothing", [](const Site& site, Random& random, Script& script) {
    lose_on_leaf(site, random, script, 1);
  });
  add(29, "0.3% on a cable, then 30% on its leaf's uplink", faint_cable_behind_trunk);
  add(30, "5% on a trunk for 15 s", [](const Site& site, Random& random, Script& script) {
    script.add_loss(trunk(site, random, 15s), 0.05);
    script.length = 9min;
  });
  add(
      31, "a dead cable's first replies are late",
      [](const Site& site, Random& random, Script& script) {
        const Fault dead = cable(site, random, 45s);
        script.add_loss(dead, 1);
        script.at(dead.until, [=](State& state) { state.hosts[dead.id].late = true; });
        script.at(dead.until + 2s, [=](State& state) { state.hosts[dead.id].late = false; });
      },
      true);
  add(32, "an uplink is withdrawn, and its neighbour loses 10%", lose_after_withdrawal);
  add(33, "a host has no route beyond its leaf", lose_routes);
  std::ranges::copy(overlapping_rows(), std::back_inserter(all));
  return all;
}

}  // namespace

std::span<const Row> rows() {
  static const std::vector<Row> kRows = list_rows();
  return kRows;
}

}  // namespace ibmedic::live
