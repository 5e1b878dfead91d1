#pragma once

#include <random>

#include "tests/bench/live_world/script.hpp"

// What both the rows and the random hours are made of.
namespace ibmedic::live {

using Random = std::mt19937_64;

double between(Random& random, double low, double high);
Duration between(Random& random, Duration low, Duration high);
Duration start(Random& random);
std::uint32_t any_host(const Site& site, Random& random);
Fault cable(const Site& site, Random& random, Duration length);
Fault trunk(const Site& site, Random& random, Duration length);

void flap(Script& script, int host, Duration from, Duration until);
void add_flaps(Script& script, Fault fault);
void add_port_down(Script& script, const Fault& fault);
void congest(Script& script, Random& random, const std::vector<int>& hosts, Duration from,
             Duration length = 5min);
void lose_between_leaves(Script& script, Duration from);
void fail_over_slowly(const Site& site, Random& random, Script& script, Duration from);
void cut_leaf_power(const Site& site, Random& random, Script& script, fabric::NodeId leaf,
                    Duration from);
void cut_rack_power(const Site& site, Random& random, Script& script, fabric::NodeId leaf,
                    Duration from);
void cut_management(Script& script, int first_host, Duration from);  // of 32 hosts

}  // namespace ibmedic::live
