#include "lib/diagnosis/detect/loss/orders.hpp"

#include "lib/diagnosis/detect/loss/standing.hpp"
#include "lib/diagnosis/plan/extra_probes.hpp"

namespace ibmedic::diagnosis {

void order_pings(const Scope& scope, const Subject& subject,
                 const std::vector<Subject>& alternatives, bool by_tables, Orders& orders) {
  constexpr std::size_t kMostNear = 4;
  constexpr std::size_t kMostTraced = 16;
  const Group& group = scope.group();
  const auto order = [&](paths::Pair pair) {
    orders.faster.emplace(group.members[pair.src].peer.epoch, group.members[pair.dst].peer.epoch);
  };
  if (!alternatives.empty()) {
    std::ranges::for_each(
        plan::separating_pairs(scope.model(), group.endpoints, subject, alternatives, by_tables),
        order);
  }
  const auto part = find_part(scope, subject);
  if (part && part->kind == paths::Part::Kind::kOwnCable) {
    // Only these cross nothing that the model may lack.
    const std::vector<paths::EndpointId> near = near_ports(scope, part->id);
    for (const paths::EndpointId other : std::span(near).first(std::min(near.size(), kMostNear))) {
      order({part->id, other});
      order({other, part->id});
    }
  } else if (part && scope.probed.is_traced() &&
             scope.probed.crosser_count(scope.probed.slot_of(*part)) > 0) {
    // A new pair's flows would as likely take another way.
    const std::vector<paths::Pair> pairs = scope.probed.crossers(scope.probed.slot_of(*part));
    for (std::size_t index = 0; index < pairs.size(); index += 1 + (pairs.size() / kMostTraced)) {
      order(pairs[index]);
    }
  } else if (part || subject.kind == Subject::Kind::kPair) {
    std::ranges::for_each(plan::crossing_pairs(scope.model(), group.endpoints, subject, by_tables),
                          order);
  }
}

}  // namespace ibmedic::diagnosis
