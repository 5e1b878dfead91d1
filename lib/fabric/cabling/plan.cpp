#include "lib/fabric/cabling/plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/fabric/csv.hpp"
#include "lib/fabric/load.hpp"
#include "lib/fabric/names.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/fabric/size_limit.hpp"
#include "lib/fabric/snapshot.hpp"

namespace ibmedic::fabric {
namespace {

using Column = CsvReader::Column;
using Names = std::initializer_list<std::string_view>;

void add_cable(const LineReader& lines, PlannedCable cable, CablingPlan& plan) {
  if (plan.size() == kMostPlannedCables) {
    lines.fail(fmt::format("the plan has more than {} cables", kMostPlannedCables));
  }
  auto& [one, other] = cable.ends;
  for (std::string* text :
       {&one.name, &one.label, &one.place, &other.name, &other.label, &other.place, &cable.label}) {
    if (text->size() > kLongestName) {
      lines.fail(fmt::format("a name is longer than {} characters", kLongestName));
    }
    *text = printable(*text);
  }
  cable.source = fmt::format("{}:{}", printable(lines.path().filename().string()), lines.number());
  plan.push_back(std::move(cable));
}

// A sheet names each end's columns apart, or repeats one set of headings.
class SheetColumns {
 public:
  explicit SheetColumns(const CsvReader& table)
      : table_(table),
        names_(find({"device", "node", "name", "host", "hostname", "devicename", ""},
                    {"name", "device", "node", "hostname"})),
        ports_(find({"port", "interface"}, {"port", "interface"})),
        racks_(find({"rack", "devicelocation", "location"}, {"rack", "location"})),
        units_(find({"u", "ru", "unit"}, {"u", "ru", "uheight", "unit"})),
        label_(
            table.column({"cablelabel", "label", "cableid", "cablenumber", "cableno", "cable"})) {}

  [[nodiscard]] std::vector<std::string> lacking() const {
    std::vector<std::string> lacking;
    for (const auto& [column, name] : {std::pair(names_[0], "StartDevice"),
                                       {ports_[0], "StartPort"},
                                       {names_[1], "EndDevice"},
                                       {ports_[1], "EndPort"}}) {
      if (!column) {
        lacking.emplace_back(name);
      }
    }
    return lacking;
  }

  // No value for a port that is to stay empty, and for a comment.
  [[nodiscard]] std::optional<PlannedCable> read() const {
    PlannedCable cable{.label = std::string(table_.text(label_))};
    for (const std::size_t side : {0U, 1U}) {
      PlannedEnd& end =
          cable.ends.at(side) = {std::string(table_.text(names_.at(side))),
                                 std::string(table_.text(ports_.at(side))), place(side)};
      if (end.name.starts_with('#') || (end.name.empty() && end.label.empty())) {
        return std::nullopt;
      }
    }
    for (const std::size_t side : {0U, 1U}) {
      if (const PlannedEnd& end = cable.ends.at(side); end.name.empty() || end.label.empty()) {
        table_.fail(end.name.empty() ? names_.at(side) : ports_.at(side), "is empty");
      }
    }
    return cable;
  }

 private:
  using Both = std::array<Column, 2>;

  [[nodiscard]] Both find(Names words, Names repeated) const {
    constexpr std::array<std::array<std::string_view, 2>, 7> kPrefixes{{{"start", "end"},
                                                                        {"fieldsstart", "end"},
                                                                        {"a", "z"},
                                                                        {"a", "b"},
                                                                        {"source", "destination"},
                                                                        {"src", "dst"},
                                                                        {"from", "to"}}};
    // One end alone may have a rack, and a message should name only the column that is lacking.
    Both half;
    for (const std::string_view word : words) {
      for (const auto& [one, other] : kPrefixes) {
        const Both both{table_.column({fmt::format("{}{}", one, word)}),
                        table_.column({fmt::format("{}{}", other, word)})};
        if (both[0] && both[1]) {
          return both;
        }
        half = half[0] || half[1] || word.empty() ? half : both;
      }
    }
    return half[0] || half[1] ? half
                              : Both{table_.column(repeated), table_.second_column(repeated)};
  }

  [[nodiscard]] std::string place(std::size_t side) const {
    const auto named = [&](Column column, std::string_view word, std::string_view blank) {
      const std::string_view text = table_.text(column);
      return text.empty() || plain_name(text).starts_with(plain_name(word))
                 ? std::string(text)
                 : fmt::format("{}{}{}", word, blank, text);
    };
    return std::string(
        trim(named(racks_.at(side), "rack", " ") + ' ' + named(units_.at(side), "U", "")));
  }

  const CsvReader& table_;
  Both names_, ports_, racks_, units_;
  Column label_;
};

std::string_view without_comment(std::string_view line) {
  return trim(line.substr(0, line.find('#')));
}

// "P1 -4x-50G-> TYPE NAME P7"
bool is_topo_link(std::string_view line) {
  Scanner words(without_comment(line));
  words.word();
  const std::string_view arrow = words.word();
  return arrow.starts_with('-') && arrow.ends_with("->");
}

// From the current line, which is a link of the node that `heading` names as "TYPE NAME".
void read_topo(LineReader& lines, std::string heading, CablingPlan& plan) {
  do {
    const std::string_view line = without_comment(lines.line());
    if (line.find('>') == std::string_view::npos) {
      heading = line.empty() ? heading : line;
      continue;
    }
    Scanner own(heading);
    own.word();
    Scanner words(line);
    std::array<std::string, 5> word;
    std::ranges::generate(word, [&] { return words.word(); });
    const std::string name(own.word());
    if (!is_topo_link(line) || word[4].empty() || !words.rest().empty() || name.empty()) {
      lines.fail(
          "expected a line such as `P1 -> MQM8700 leaf01 P7`, under one such as `HCA node01`");
    }
    add_cable(lines, {.ends = {{{name, word[0]}, {word[3], word[4]}}}}, plan);
  } while (lines.next());
}

void add_topology(const std::string& file, Topology topology, const std::string& node_name_map,
                  CablingPlan& plan) {
  if (!topology.cabled) {
    throw InputError(file, 0, "is a topology.conf, which has no ports, and so is no cabling plan");
  }
  if (!node_name_map.empty()) {
    apply_node_name_map(topology, read_node_name_map(node_name_map));
  }
  separate_namesakes(topology);
  const auto end_of = [&](PortRef port) {
    const Node& node = topology.nodes[port.node];
    return PlannedEnd{.name = node.host.empty() ? node.name : node.host,
                      .guid = topology.guid_of(port),
                      .number = port.port,
                      .device = node.device};
  };
  for (LinkId id = 0; id < topology.links.size(); ++id) {
    if (const auto [one, other] = topology.links[id].ends; !is_internal(topology, id)) {
      plan.push_back({.ends = {end_of(one), end_of(other)}});
    }
  }
}

void read_file(const std::string& file, const std::string& node_name_map, CablingPlan& plan) {
  constexpr std::size_t kMostTitleLines = 1000;
  LineReader lines(file);
  CsvReader table(lines);
  std::optional<Fabric> fabric;
  std::string heading;
  const std::vector<std::string> lacking = table.find_header(
      [&] {
        const bool is_topo = is_topo_link(lines.line());
        fabric = is_topo ? std::nullopt : read_topology_here(lines);
        if (is_topo || fabric) {
          return std::vector<std::string>();
        }
        heading = without_comment(lines.line()).empty() ? heading : without_comment(lines.line());
        return SheetColumns(table).lacking();
      },
      kMostTitleLines);
  if (!lacking.empty()) {
    lines.fail_at(
        0, fmt::format("is no .topo file and no topology, and as a sheet it lacks the column{} {}",
                       lacking.size() == 1 ? "" : "s", fmt::join(lacking, ", ")));
  }
  if (fabric) {
    add_topology(file, std::move(fabric->topology), node_name_map, plan);
  } else if (is_topo_link(lines.line())) {
    read_topo(lines, heading, plan);
  } else {
    for (const SheetColumns columns(table); table.next();) {
      if (std::optional<PlannedCable> cable =
              table.has_one_cell() ? std::nullopt : columns.read()) {
        add_cable(lines, std::move(*cable), plan);
      }
    }
  }
}

}  // namespace

CablingPlan read_cabling_plan(std::span<const std::string> files,
                              const std::string& node_name_map) {
  CablingPlan plan;
  for (const std::string& file : files) {
    const std::size_t before = plan.size();
    if (std::error_code error; std::filesystem::is_directory(file, error)) {
      add_topology(file, read_snapshot(file).topology, node_name_map, plan);
    } else {
      read_file(file, node_name_map, plan);
    }
    if (plan.size() == before) {
      throw InputError(file, 0, "has no cable");
    }
  }
  return plan;
}

std::string_view chassis_of(const Node& node) {
  const std::string_view name = node.name;
  return node.description.starts_with("MF0;") ? name.substr(0, name.find('/')) : name;
}

bool is_internal(const Topology& topology, LinkId link) {
  const Node& one = topology.nodes[topology.links[link].ends[0].node];
  const Node& other = topology.nodes[topology.links[link].ends[1].node];
  return one.kind == NodeKind::kAggregation ||
         (one.is_switch() && chassis_of(one) != one.name && chassis_of(one) == chassis_of(other));
}

}  // namespace ibmedic::fabric
