#include "daemon/collector/fabric_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "lib/report/symptom.hpp"

namespace ibmedic {
namespace {

using fabric::Topology;

std::shared_ptr<const Topology> join_topologies(const std::vector<const NamedView*>& parts) {
  if (parts.size() == 1 && parts[0]->name.empty()) {
    return parts[0]->view->topology;
  }
  auto whole = std::make_shared<Topology>();
  for (const NamedView* part : parts) {
    whole->fabrics.push_back({part->name, static_cast<fabric::NodeId>(whole->nodes.size())});
    whole->cabled = part->view->topology->cabled;
    whole->append(*part->view->topology);
  }
  whole->nodes.shrink_to_fit();
  whole->links.shrink_to_fit();
  return whole;
}

void add_verdicts(const NamedView& part, FabricView& whole) {
  const FabricView& view = *part.view;
  for (const Finding& finding : view.findings) {
    whole.findings.emplace_back(finding).fabric = part.name;
  }
  for (const auto list : {&FabricView::notes_of_no_topology, &FabricView::notes}) {
    for (const std::string& note : view.*list) {
      (whole.*list)
          .push_back(part.name.empty() ? note : fmt::format("Fabric {}: {}", part.name, note));
    }
  }
  whole.stale = whole.stale || view.stale;
  if (!view.stale) {
    whole.fresh.insert(part.name);
  }
  whole.routes_changed_at = std::max(whole.routes_changed_at, view.routes_changed_at);
  whole.full_readings = std::min(whole.full_readings, view.full_readings);
  whole.saved.insert(view.saved.begin(), view.saved.end());
}

}  // namespace

void FabricView::add_notes_to(Report& report) const {
  std::ranges::copy(notes_of_no_topology, std::back_inserter(report.notes));
  std::ranges::copy(notes, std::back_inserter(report.notes));
}

const FabricView::Readings& FabricView::readings_of(fabric::LinkId link) const {
  return *std::prev(std::ranges::upper_bound(readings, link, {}, &Readings::first_link));
}

const FabricView::Readings* FabricView::find(const std::string& fabric) const {
  const auto own = std::ranges::find(readings, fabric, &Readings::fabric);
  return own == readings.end() ? nullptr : &*own;
}

std::set<std::string> FabricView::swept_fabrics() const {
  std::set<std::string> names;
  for (const Readings& part : readings) {
    if (part.latest && part.latest->swept) {
      names.insert(part.fabric);
    }
  }
  return names;
}

Subject FabricView::absent_cable_of(const Subject& host_port) const {
  for (const Readings& part : readings) {
    for (const fabric::AbsentLink& link : *part.absent) {
      if (!link.removed && link.subject.own_host() == host_port.host &&
          on_host(link.subject) == host_port) {
        return link.subject;
      }
    }
  }
  return {};
}

std::shared_ptr<const fabric::Counters> FabricView::all_counters() const {
  if (readings.size() == 1) {
    return readings[0].counters;
  }
  auto all = std::make_shared<fabric::Counters>();
  for (const Readings& part : readings) {
    all->insert(part.counters->begin(), part.counters->end());
  }
  return all;
}

std::optional<Cabling> FabricView::cabling() const {
  std::optional<Cabling> all;
  for (const Readings& part : readings) {
    if (part.comparison) {
      Cabling& sum = all ? *all : all.emplace();
      sum.matched += part.comparison->cabling.matched;
      for (const auto list : {&Cabling::miswired, &Cabling::missing, &Cabling::unplanned}) {
        std::ranges::copy(part.comparison->cabling.*list, std::back_inserter(sum.*list));
      }
    }
  }
  return all;
}

void FabricView::identify_cables(const std::function<fabric::Guid(const Subject&)>& guid_of,
                                 Finding& finding) const {
  if (const Readings* own = find(finding.fabric)) {
    add_serials(*own->signals, guid_of, finding);
    if (own->comparison) {
      add_labels(*own->comparison->labels, guid_of, finding);
    }
  }
}

FabricView ViewJoiner::join(std::span<const NamedView> parts) {
  const auto known = std::ranges::count_if(
      parts, [](const NamedView& part) { return !part.view->topology->nodes.empty(); });
  FabricView whole{.readings = {}};
  std::vector<const NamedView*> used;
  decltype(joined_) joined;
  fabric::NodeId nodes = 0;
  fabric::LinkId links = 0;
  for (const NamedView& part : parts) {
    const FabricView& view = *part.view;
    add_verdicts(part, whole);
    FabricView::Readings& readings = whole.readings.emplace_back(view.readings.front());
    readings.fabric = part.name;
    readings.first_link = links;
    // It joins ports by their hosts' names, and so would take those of the other fabrics too.
    const bool fits = view.topology->cabled || known == 1;
    if (!fits) {
      whole.notes.push_back(fmt::format(
          "Fabric {}: a topology.conf is not used beside another fabric's topology.", part.name));
    }
    joined.emplace_back(part.name, view.generation, fits);
    if (!fits || view.topology->nodes.empty()) {
      continue;
    }
    used.push_back(&part);
    whole.routes.push_back({view.routes.front().routes, nodes});
    if (!view.errors.links.empty()) {
      whole.errors.seconds = std::max(whole.errors.seconds, view.errors.seconds);
      whole.errors.links.resize(links);
      std::ranges::copy(view.errors.links, std::back_inserter(whole.errors.links));
    }
    nodes += static_cast<fabric::NodeId>(view.topology->nodes.size());
    links += static_cast<fabric::LinkId>(view.topology->links.size());
  }
  whole.errors.links.resize(whole.errors.links.empty() ? 0 : links);
  whole.readings.resize(std::max<std::size_t>(whole.readings.size(), 1));
  // One that has no name is shared, so that no older sweep is kept for its sake.
  const bool changed = std::exchange(joined_, joined) != joined;
  if (changed || !topology_ || topology_->fabrics.empty()) {
    topology_ = join_topologies(used);
  }
  whole.topology = topology_;
  whole.generation = generation_ += changed ? 1 : 0;
  return whole;
}

}  // namespace ibmedic
