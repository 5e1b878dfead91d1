#pragma once

#include "lib/diagnosis/load/site.hpp"

namespace ibmedic::load {

// The part that `verify` is to prove.
struct Target {
  Subject subject;
  std::vector<paths::Part> cables;    // that can be loaded
  std::vector<Subject> out_of_reach;  // its hosts' cables that have no agent at work

  [[nodiscard]] bool has(const paths::Part& part) const;
  // Whether it is the part, a piece of it, or one of its cables.
  [[nodiscard]] bool covers(const Site& site, const Subject& other) const;
};

// A host, "HOST DEVICE", or a switch by name or GUID; with a port, only its cable. No value where
// nothing that is up has that name.
std::optional<Target> find_target(const Site& site, const std::string& name, int port);

}  // namespace ibmedic::load
