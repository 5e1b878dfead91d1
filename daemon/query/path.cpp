#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "daemon/query/figures.hpp"
#include "daemon/query/show.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/fabric/subjects.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::query {
namespace {

using Json = nlohmann::ordered_json;
using paths::SwitchId;

std::vector<Port> rails_of(const Directory& directory, const Resolution& resolution) {
  std::vector<Port> ports;
  for (const Part& part : resolution.parts) {
    if (part.device != resolution.parts.front().device) {
      throw NoSuchPart("a path has one host at each end");
    }
    // A leaf's port stands for the host's on it.
    const std::optional<Port> own = !part.device->is_switch ? part.port
                                    : part.port && part.port->far && !part.port->far->host.empty()
                                        ? directory.find_port(*part.port->far)
                                        : std::nullopt;
    if (part.device->is_switch && !own) {
      throw NoSuchPart(part.device->name + " is a switch, and a path is between hosts");
    }
    ports = own ? std::move(ports) : directory.ports_of(*part.device);
    ports.resize(ports.size() + (own ? 1 : 0), own.value_or(Port()));
  }
  std::erase_if(ports, [&](const Port& port) {
    return port.state == Port::State::kUnused && !resolution.parts.front().port;
  });
  if (ports.empty()) {
    throw NoSuchPart("no port of " + resolution.parts.front().device->name + " is known");
  }
  return ports;
}

// By their devices' names or, where the hosts have none in common, in their order.
std::vector<std::pair<Port, Port>> pair_up(const std::vector<Port>& from,
                                           const std::vector<Port>& to) {
  std::vector<std::pair<Port, Port>> pairs;
  for (const Port& one : from) {
    for (const Port& other : to) {
      if (one.end.device == other.end.device && one.end.port == other.end.port) {
        pairs.emplace_back(one, other);
      }
    }
  }
  const bool by_order = pairs.empty();
  for (std::size_t index = 0; by_order && index < std::min(from.size(), to.size()); ++index) {
    pairs.emplace_back(from[index], to[index]);
  }
  return pairs;
}

class Tracer {
 public:
  explicit Tracer(const Directory& directory)
      : directory_(directory), model_(*directory.result().model) {}

  [[nodiscard]] Json trace(const Port& from, const Port& to) const {
    std::vector<paths::Exit> trunks;
    const std::string note = follow(from, to, trunks);
    Json hops = Json::array({describe_cable(directory_, from, false)});
    const fabric::Topology& topology = model_.topology();
    for (const paths::Exit& exit : trunks) {
      const fabric::PortRef place = topology.links[paths::link_of(exit.arc)].ends.at(exit.arc % 2);
      for (const Port& port :
           directory_.ports_of(*directory_.owner_of(fabric::link_end(topology, place)))) {
        if (port.place == place) {
          hops.push_back(describe_cable(directory_, port, false));
        }
      }
    }
    if (!to.far || !paths::same_end(*to.far, from.end)) {
      Json& ends = hops.emplace_back(describe_cable(directory_, to, false))["ends"];
      std::ranges::reverse(ends.get_ref<Json::array_t&>());
    }
    Json json = {{"hops", std::move(hops)}};
    if (!note.empty()) {
      json["note"] = note;
    }
    return json;
  }

 private:
  // Says what keeps the path from being whole or certain.
  std::string follow(const Port& from, const Port& to, std::vector<paths::Exit>& trunks) const {
    for (const Port* port : {&from, &to}) {
      if (port->state == Port::State::kDown || port->state == Port::State::kInactive) {
        return fmt::format("There is no path, as {} is not active.", describe(port->end));
      }
    }
    const SwitchId first = model_.leaf_of(from.place);
    const SwitchId last = model_.leaf_of(to.place);
    if (first == paths::kNoSwitch || last == paths::kNoSwitch) {
      return from.far && paths::same_end(*from.far, to.end) ? ""
                                                            : "What lies between is not known.";
    }
    if (model_.distances_to(last)[first] == paths::kUnreachable) {
      return "No cables join their switches.";
    }
    switch (model_.trace(first, *to.place, trunks)) {
      case fabric::TraceEnd::kArrived:
        return "";
      case fabric::TraceEnd::kDeadEnd:
        return "The tables lead no further than the last trunk here.";
      case fabric::TraceEnd::kLoop:
        return "The tables run in a loop here.";
      default:
        trunks.clear();
        if (model_.topology().nodes[to.place->node].is_traced()) {
          return list_all_ways(first, last, trunks);
        }
        return follow_only_way(first, last, trunks);
    }
  }

  // A job's connections have source ports of their own, so no one flow's trace would tell.
  std::string list_all_ways(SwitchId first, SwitchId last, std::vector<paths::Exit>& trunks) const {
    const auto distances = model_.distances_to(last);
    std::vector<SwitchId> reached = {first};
    for (std::size_t done = 0; done < reached.size(); ++done) {
      for (const paths::Exit& exit : model_.exits(reached[done])) {
        if (distances[exit.to] < distances[reached[done]]) {
          trunks.push_back(exit);
          reached.resize(reached.size() + (std::ranges::count(reached, exit.to) == 0 ? 1 : 0),
                         exit.to);
        }
      }
    }
    return trunks.size() == distances[first]
               ? ""
               : fmt::format("Each connection takes {} of these {} trunks, by its UDP source port.",
                             distances[first], trunks.size());
  }

  std::string follow_only_way(SwitchId first, SwitchId last,
                              std::vector<paths::Exit>& trunks) const {
    const auto distances = model_.distances_to(last);
    for (SwitchId at = first; at != last; at = trunks.back().to) {
      if (model_.choices_to(last)[at] > 1) {
        return fmt::format("The routes are not known, and {} has {} ways on, of {} trunks each.",
                           model_.topology().nodes[model_.node_of(at)].name,
                           model_.choices_to(last)[at], distances[at]);
      }
      trunks.push_back(*std::ranges::find_if(model_.exits(at), [&](const paths::Exit& exit) {
        return distances[exit.to] < distances[at];
      }));
    }
    return "";
  }

  const Directory& directory_;
  const paths::PathModel& model_;
};

}  // namespace

Json path(const Directory& directory, const Resolution& from, const Resolution& to) {
  const Tracer tracer(directory);
  Json rails = Json::array();
  for (const auto& [one, other] : pair_up(rails_of(directory, from), rails_of(directory, to))) {
    if (one.end == other.end) {
      throw NoSuchPart("both ends of the path are " + describe(one.end));
    }
    rails.push_back({{"from", one.end},
                     {"to", other.end},
                     {"there", tracer.trace(one, other)},
                     {"back", tracer.trace(other, one)}});
  }
  Json notes = Json::array();
  if (directory.result().model->has_tables()) {
    notes.push_back(
        "These are the tables' routes. Adaptive routing may take any that is as short.");
  }
  return {{"rails", std::move(rails)}, {"notes", std::move(notes)}};
}

}  // namespace ibmedic::query
