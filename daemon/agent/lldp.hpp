#pragma once

#include <map>
#include <string>

#include "lib/host/port.hpp"

namespace ibmedic::agent {

struct Neighbour {
  std::string name;
  std::string port;
};

using Neighbours = std::map<std::string, Neighbour>;  // by interface

// Of `lldpctl -f json0`. An interface that hears several has none.
Neighbours parse_neighbours(const std::string& text);

// None where lldpd does not run, or does not let this user ask. It blocks.
Neighbours read_neighbours();

void add_neighbour(const Neighbours& neighbours, PortInfo& port);

}  // namespace ibmedic::agent
