#include "lib/diagnosis/correlate/part_graph.hpp"

#include <algorithm>
#include <map>

#include "lib/fabric/subjects.hpp"
#include "lib/report/symptom.hpp"

namespace ibmedic::diagnosis {

void PartGraph::update(const paths::PathModel& model, std::span<const fabric::AgentPort> ports,
                       std::span<const std::optional<fabric::PortRef>> places) {
  PartGraph next;
  std::map<std::pair<std::string, int>, int> rails;
  std::map<std::pair<std::string, int>, int> leaves;
  std::vector<std::pair<std::size_t, std::string_view>> names;
  for (const fabric::AgentPort& port : ports) {
    names.emplace_back(port.host.size(), port.host);
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  const bool cabled = model.topology().cabled;
  for (std::size_t index = 0; index < ports.size(); ++index) {
    const fabric::AgentPort& given = ports[index];
    Port& port = next.ports_.emplace_back(Port{given.host, given.device, given.port});
    port.rail = rails.try_emplace({given.device, given.port}, rails.size()).first->second;
    port.position = std::ranges::lower_bound(
                        names, std::pair(given.host.size(), std::string_view(given.host))) -
                    names.begin();
    next.rail_sizes_.resize(rails.size());
    ++next.rail_sizes_[port.rail];

    Leaf leaf;
    if (const paths::SwitchId id = model.leaf_of(places[index]); id != paths::kNoSwitch) {
      leaf.subject = fabric::switch_subject(model.topology(), model.node_of(id));
    } else if (const Port* old = find({Subject::Kind::kHost, given.host, given.device, given.port});
               old != nullptr && old->leaf >= 0 && cabled) {
      leaf.subject = leaves_[old->leaf].subject;
    } else {
      continue;
    }
    const auto [known, fresh] =
        leaves.try_emplace({part_id(leaf.subject), cabled ? 0 : port.rail}, leaves.size());
    if (fresh) {
      const auto rails_of_host =
          std::ranges::equal_range(ports, given.host, {}, &fabric::AgentPort::host);
      leaf.rail = !cabled && rails_of_host.size() > 1
                      ? given.device + ':' + std::to_string(given.port)
                      : "";
      next.leaves_.push_back(std::move(leaf));
    }
    port.leaf = known->second;
    ++next.leaves_[port.leaf].ports;
  }
  *this = std::move(next);
}

const PartGraph::Port* PartGraph::find(const Subject& subject) const {
  const Subject own = on_host(subject);
  for (const Port& port : std::ranges::equal_range(ports_, own.host, {}, &Port::host)) {
    if (own.device.empty() || (port.device == own.device && port.number == own.port)) {
      return &port;
    }
  }
  return nullptr;
}

}  // namespace ibmedic::diagnosis
