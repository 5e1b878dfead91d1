#include "tests/bench/live_world/random_hour.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace ibmedic::live {
namespace {

using Part = Fault::Kind;

void add_random_fault(const Site& site, Random& random, Script& script, std::uint32_t host) {
  constexpr std::array kRates = {0.003, 0.01, 0.05, 0.3, 1.0};
  Fault fault = random() % 2 == 0 ? trunk(site, random, 0s) : Fault{Part::kCable, host};
  fault.from = between(random, 2min, 30min);
  fault.until = fault.from + between(random, 2min, 12min);
  fault.breaks_host = fault.kind == Part::kCable;
  const double rate = kRates.at(random() % kRates.size());
  const auto kind = random() % 10;
  if (std::ranges::any_of(script.faults, [&](const Fault& other) {
        return other.kind == fault.kind && other.id == fault.id;
      })) {
    return;
  }
  if (kind == 0) {
    script.add_bursts(fault, between(random, 30s, 2min));
  } else if (kind == 1) {
    fault.steady = false;
    script.lose(fault, 0.003, fault.from, fault.from + 3min);
    script.lose(fault, 0.2, fault.from + 3min, fault.until += 3min);
    script.faults.push_back(fault);
  } else if (kind <= 3 && fault.kind == Part::kCable) {
    (kind == 2 ? add_flaps(script, fault) : add_port_down(script, fault));
  } else if (kind == 4) {
    script.add_loss({Part::kSwitch, site.leaf(host), fault.from, fault.until},
                    std::max(rate, 0.01));
  } else {
    // A slight loss takes minutes to show.
    fault.until += rate < 0.02 ? 10min : 0min;
    script.add_loss(fault, rate);
  }
}

}  // namespace

void write_random_hour(const Site& site, Random& random, Script& script) {
  std::vector<int> hosts(site.host_count());
  std::iota(hosts.begin(), hosts.end(), 0);
  std::ranges::shuffle(hosts, random);
  // Each host has one role at most, so that it is clear what is true of it.
  const auto take = [&](std::size_t count) {
    std::vector<int> taken(hosts.end() - static_cast<std::ptrdiff_t>(count), hosts.end());
    hosts.resize(hosts.size() - count);
    return taken;
  };
  for (const int host : take(2 + (random() % 3))) {
    add_random_fault(site, random, script, host);
  }
  for (const int host : take(3)) {
    const Duration from = between(random, 2min, 50min);
    script.reboot(host, from, from + between(random, 90s, 4min), true);
  }
  const Duration job = between(random, 1min, 30min);
  script.run_job(take(hosts.size() / 3), [] { return 0; }, job, job + 20min);
  if (random() % 2 == 0) {
    congest(script, random, take(4 + (random() % 12)), between(random, 2min, 45min),
            between(random, 1min, 8min));
  }
  if (const auto failover = random() % 6; failover == 0) {
    lose_between_leaves(script, between(random, 2min, 50min));
  } else if (failover == 1) {
    fail_over_slowly(site, random, script, between(random, 2min, 50min));
  }
  script.length = 1h;
}

}  // namespace ibmedic::live
