#include "lib/diagnosis/policy/slurm_drains.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "lib/base/text.hpp"
#include "lib/diagnosis/policy/drain.hpp"

namespace ibmedic::policy {

SlurmDrains count_slurm_drains(std::string_view sinfo_output, const std::string& host) {
  std::set<std::string_view> nodes;                      // one is listed for each of its partitions
  std::map<std::string_view, std::string_view> drained;  // with the time, which sorts as text
  for (const std::string_view line : split(sinfo_output, '\n')) {
    const std::vector<std::string_view> fields = split(line, '|');
    if (fields.size() < 3) {
      continue;
    }
    nodes.insert(fields[0]);
    const std::string_view reason = fields[2];
    if ((reason.starts_with("ibmedic: ") || reason.starts_with("NHC: check_ibmedic: ")) &&
        reason.find(kSilencedMark) == std::string_view::npos) {
      drained[fields[0]] = fields[1];
    }
  }
  const auto own = drained.find(host);
  return {nodes.size(),
          static_cast<std::size_t>(std::ranges::count_if(drained, [&](const auto& one) {
            return own == drained.end() ||
                   std::tie(one.second, one.first) < std::tie(own->second, own->first);
          }))};
}

}  // namespace ibmedic::policy
