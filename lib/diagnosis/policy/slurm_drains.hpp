#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace ibmedic::policy {

// For sinfo's --format.
inline constexpr const char* kSinfoFormat = "%N|%H|%E";

struct SlurmDrains {
  std::size_t nodes = 0;
  // Other nodes that ibmedic drained under the cap and, where it has drained `host`, before that.
  // Nodes that drain themselves at one moment so agree on who came first.
  std::size_t ahead = 0;
};

SlurmDrains count_slurm_drains(std::string_view sinfo_output, const std::string& host);

}  // namespace ibmedic::policy
