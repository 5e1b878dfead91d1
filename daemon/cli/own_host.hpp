#pragma once

#include <string>

#include "lib/config/config.hpp"

namespace ibmedic::cli {

// What `check` must know of this host before it looks at it.
struct OwnHost {
  std::string name;
  std::size_t used_ports = 0;
};

// From the agent or, where none answers, from its file. Under Slurm the name is the node's there,
// and with `teach` the agent takes it too. It starts no thread.
OwnHost find_own_host(const Config& config, bool teach, Duration patience);

}  // namespace ibmedic::cli
