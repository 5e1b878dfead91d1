#include "daemon/collector/fabric_judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "lib/base/error.hpp"
#include "lib/diagnosis/cabling/differences.hpp"

namespace ibmedic {
namespace {

using fabric::Fabric;

constexpr double kGrowthSeconds = 60;

}  // namespace

FabricJudge::FabricJudge(std::string key, SavedFabrics saved, Duration clear_after,
                         double expected_gbps)
    : key_(std::move(key)),
      candidates_(std::move(saved)),
      history_({.clear_after = to_seconds(clear_after)}, expected_gbps) {
  draft_.routes = {{std::make_shared<fabric::Routes>()}};
  const auto own = candidates_.find(key_);
  restored_ = own != candidates_.end() && restore(*own->second);
}

bool FabricJudge::restore(const std::string& text) {
  try {
    history_.restore(text);
    return true;
  } catch (const Error& error) {
    restore_note_ = fmt::format(
        "Links that went down before the collector started are unknown: {}.", error.what());
    return false;
  }
}

void FabricJudge::adopt_saved_links(const fabric::Topology& topology) {
  const SavedFabrics candidates = std::exchange(candidates_, {});
  adopted_ = true;
  const auto fits = [&](const auto& saved) {
    return restore(*saved.second) && history_.knows_any_of(topology);
  };
  const auto own = candidates.find(key_);
  if (!history_.knows_any_of(topology) && (own == candidates.end() || !fits(*own)) &&
      std::ranges::none_of(candidates, fits)) {
    history_.restore(fabric::save_links({}, {}, {}));
  }
}

void FabricJudge::take(Fabric fabric) {
  given_names_.clear();
  given_names_.reserve(fabric.topology.nodes.size());
  for (fabric::Node& node : fabric.topology.nodes) {
    std::vector<fabric::Port> ports = std::exchange(node.ports, {});
    given_names_.push_back(node);
    node.ports = std::move(ports);
  }
  name_nodes(fabric.topology, fabric.swept);
  if (!adopted_ && has_readings(fabric) && !fabric.topology.links.empty()) {
    adopt_saved_links(fabric.topology);
  }
  judge(std::make_shared<const Fabric>(std::move(fabric)));
  if (fabric_->swept || !fabric_->counters.empty()) {
    measure_growth();
  }
}

void FabricJudge::set_names(fabric::NodeNameMap names) {
  names_ = std::move(names);
  rename();
}

void FabricJudge::set_agent_ports(std::shared_ptr<const std::vector<fabric::AgentPort>> ports) {
  agent_ports_ = std::move(ports);
  rename();
}

std::vector<Subject> FabricJudge::forget(std::string_view end, int port) {
  std::vector<Subject> links = history_.forget(end, port);
  if (!links.empty()) {
    save_links();
  }
  return links;
}

void FabricJudge::name_nodes(fabric::Topology& topology, bool swept) const {
  fabric::apply_node_name_map(topology, names_);
  if (swept) {
    fabric::separate_namesakes(topology);
  }
  if (agent_ports_) {
    fabric::adopt_agent_names(topology, *agent_ports_);
  }
}

// Views share the newest fabric, so new names need a copy of it. They are rare.
void FabricJudge::rename() {
  if (!fabric_) {
    return;
  }
  fabric::Topology topology{
      .nodes = given_names_, .links = fabric_->topology.links, .cabled = fabric_->topology.cabled};
  for (std::size_t id = 0; id < topology.nodes.size(); ++id) {
    topology.nodes[id].ports = fabric_->topology.nodes[id].ports;
  }
  name_nodes(topology, fabric_->swept);
  if (topology != fabric_->topology) {
    auto renamed = std::make_shared<Fabric>(*fabric_);
    renamed->topology = std::move(topology);
    judge(std::move(renamed));
  }
}

void FabricJudge::judge(std::shared_ptr<const Fabric> named) {
  const bool rerouted = named->routes != *draft_.routes[0].routes;
  if (rerouted || named->topology != *draft_.topology) {
    if (rerouted && draft_.generation != 0) {
      draft_.routes_changed_at = Clock::now();
    }
    ++draft_.generation;
  }
  FabricView::Readings& readings = draft_.readings[0];
  if (named->swept || !named->counters.empty() || named->topology.links != draft_.topology->links) {
    readings.counters = {named, &named->counters};
    growth_ = named->topology.links == draft_.topology->links ? std::move(growth_)
                                                              : fabric::ErrorGrowth();
  }
  draft_.topology = {named, &named->topology};
  draft_.routes[0].routes = {named, &named->routes};
  readings.physical = named->physical;
  fabric_ = readings.latest = named;
  history_.observe(std::move(named));
  readings.signals = std::make_shared<const fabric::Signals>(history_.signals());
  readings.comparison = history_.comparison();
  unread_note_ = fabric::note_unread(fabric_->topology, *readings.signals);
  save_links();
}

void FabricJudge::measure_growth() {
  if (!newer_reading_ || fabric_->time - newer_reading_->time >= kGrowthSeconds) {
    older_reading_ = std::exchange(newer_reading_,
                                   Reading{.counters = fabric_->counters, .time = fabric_->time});
  }
  const Reading& base = older_reading_ ? *older_reading_ : *newer_reading_;
  growth_ = base.time < fabric_->time
                ? fabric::error_growth(*draft_.topology, base.counters, fabric_->counters,
                                       fabric_->time - base.time)
                : fabric::ErrorGrowth{};
}

void FabricJudge::save_links() {
  draft_.readings[0].absent =
      std::make_shared<const std::vector<fabric::AbsentLink>>(history_.absent_links());
  if (!fabric_ ? !restored_ : !has_readings(*fabric_)) {
    return;
  }
  std::shared_ptr<const std::string>& saved = draft_.saved[key_];
  if (std::string text = history_.save(); !saved || *saved != text) {
    saved = std::make_shared<const std::string>(std::move(text));
  }
}

FabricView FabricJudge::view() const {
  FabricView view = draft_;
  view.errors = growth_;
  view.readings[0].growth_seconds = growth_.seconds;
  fabric::add_bit_errors(*view.topology, *view.readings[0].signals, view.errors);
  view.findings = history_.findings();
  view.notes = {restore_note_, unread_note_};
  if (const auto& comparison = history_.comparison()) {
    std::ranges::move(cabling_notes(*comparison), std::back_inserter(view.notes));
  }
  return view;
}

}  // namespace ibmedic
