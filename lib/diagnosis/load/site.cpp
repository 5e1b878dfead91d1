#include "lib/diagnosis/load/site.hpp"

#include <algorithm>

#include "lib/diagnosis/evidence/membership.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::load {

bool Site::trace(paths::Pair flow, std::vector<paths::Exit>& path) const {
  const paths::SwitchId last = leaf_of(flow.dst);
  paths::SwitchId at = leaf_of(flow.src);
  const auto& place = endpoints[flow.dst].place;
  if (at == paths::kNoSwitch || last == paths::kNoSwitch || !place) {
    return false;
  }
  const std::size_t before = path.size();
  if (model->has_tables() && model->trace(at, *place, path) == fabric::TraceEnd::kArrived) {
    return true;
  }
  path.resize(before);
  const std::span<const std::uint8_t> distances = model->distances_to(last);
  while (at != last && model->choices_to(last)[at] == 1) {
    path.push_back(*std::ranges::find_if(model->exits(at), [&](const paths::Exit& exit) {
      return distances[exit.to] < distances[at];
    }));
    at = path.back().to;
  }
  path.resize(at == last ? path.size() : before);
  return at == last;
}

double Site::gbps_of(paths::ArcId arc) const {
  return fabric::gigabits(model->topology().links[paths::link_of(arc)].active);
}

Site site_of(const diagnosis::Membership& membership,
             std::shared_ptr<const paths::PathModel> model) {
  Site site{.model = std::move(model)};
  for (std::uint32_t index = 0; const diagnosis::Group& group : membership.groups()) {
    for (const diagnosis::Member& member : group.members) {
      const Traits& traits = info_of(member).traits.get();
      const auto board = traits.find(trait::kBoard);
      site.ports.push_back(
          {member.peer, index, board == traits.end() ? "" : board->second, member.auxiliary});
    }
    site.endpoints.insert(site.endpoints.end(), group.endpoints.begin(), group.endpoints.end());
    ++index;
  }
  return site;
}

}  // namespace ibmedic::load
