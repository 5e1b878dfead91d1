// The output of iblinkinfo: under a heading for each node, a line for each port, such as
//   2  1[  ] ==( 4X 53.125 Gbps Active/  LinkUp)==>  11  1[  ] "n01 mlx5_0" ( )
// With --line there are no headings, and each end has its GUID and description.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/names.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/fabric/topology_formats.hpp"

namespace ibmedic::fabric {
namespace {

constexpr PortNumber kMostAdapterPorts = 4;

struct End {
  Guid guid = 0;
  std::string description;
  Lid lid = 0;
  PortNumber port = 0;
};

struct Row {
  End own;
  std::optional<End> far;
  std::optional<bool> on_switch;  // only a heading tells
  Rate rate;
  Rate possible;
  bool active = false;
  std::size_t line = 0;
};

Speed speed_of(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Speed>, 9> kSpeeds = {{{"FDR10", Speed::kFdr10},
                                                                          {"212.5", Speed::kXdr},
                                                                          {"106.25", Speed::kNdr},
                                                                          {"53.125", Speed::kHdr},
                                                                          {"25.78", Speed::kEdr},
                                                                          {"14.06", Speed::kFdr},
                                                                          {"10.0", Speed::kQdr},
                                                                          {"5.0", Speed::kDdr},
                                                                          {"2.5", Speed::kSdr}}};
  const auto* found = std::ranges::find_if(
      kSpeeds, [&](const auto& one) { return text.find(one.first) != text.npos; });
  return found == kSpeeds.end() ? Speed::kUnknown : found->second;
}

std::uint8_t take_lanes(Scanner& scanner) {
  Scanner ahead = scanner;
  const auto lanes = ahead.decimal(12);
  if (!lanes || !ahead.take("X")) {
    return 0;
  }
  scanner = ahead;
  return static_cast<std::uint8_t>(*lanes);
}

void take_guid(Scanner& scanner, End& end) {
  if (scanner.rest().starts_with("0x")) {
    end.guid = scanner.hex().value_or(0);
  }
}

bool take_address(Scanner& scanner, End& end) {
  const auto lid = scanner.decimal(UINT16_MAX);
  const auto port = scanner.decimal(kMaxPortNumber);
  end.lid = static_cast<Lid>(lid.value_or(0) > kMaxUnicastLid ? 0 : lid.value_or(0));
  end.port = static_cast<PortNumber>(port.value_or(0));
  return end.port != 0 && scanner.take("[") && scanner.skip_past("]");
}

std::string_view trimmed(std::string_view text) { return Scanner(text).rest(); }

// `row` comes with what its heading says.
bool parse_row(std::string_view line, Row& row) {
  Scanner scanner(line);
  Scanner own(scanner.until_last("==(").value_or(""));
  Scanner link(scanner.until(")==>").value_or(""));
  take_guid(own, row.own);
  if (own.take("\"")) {
    row.own.description = trimmed(own.until_last("\"").value_or(""));
    row.on_switch.reset();
  }
  if (!take_address(own, row.own) || link.rest().empty()) {
    return false;
  }
  row.rate.lanes = take_lanes(link);
  row.rate.speed = speed_of(link.rest());
  row.active = link.rest().find("Active/") != line.npos;
  End far;
  take_guid(scanner, far);
  if (!take_address(scanner, far)) {
    return scanner.rest().find(')') != line.npos || scanner.rest().ends_with("available\"");
  }
  const auto description = scanner.take("\"") ? scanner.until_last("\"") : std::nullopt;
  far.description = trimmed(description.value_or(""));
  row.far = std::move(far);
  const bool is_whole = description && scanner.rest().find(')') != line.npos;
  while (scanner.skip_past("Could be")) {
    row.possible = row.possible.known() ? row.possible : row.rate;
    const std::uint8_t lanes = take_lanes(scanner);
    row.possible.lanes = lanes != 0 ? lanes : row.possible.lanes;
    row.possible.speed = lanes != 0 ? row.possible.speed : speed_of(scanner.rest());
  }
  return is_whole;
}

std::optional<Row> parse_heading(std::string_view line) {
  Scanner scanner(line);
  Row heading{.on_switch = scanner.take("Switch")};
  if ((!*heading.on_switch && !scanner.take("CA")) || !line.ends_with(':')) {
    return std::nullopt;
  }
  scanner.take(":");
  take_guid(scanner, heading.own);
  heading.own.description = trimmed(scanner.until_last(":").value_or(""));
  return (*heading.on_switch && heading.own.guid != 0) || line.starts_with("CA: ")
             ? std::optional(heading)
             : std::nullopt;
}

class LinkListReader {
 public:
  explicit LinkListReader(LineReader& lines) : lines_(lines) {}

  Topology read() {
    read_rows();
    for (const Row& row : rows_) {
      if (row.on_switch.value_or(is_switch(row.own))) {
        add_switch(row);
      }
    }
    std::map<std::pair<std::string, PortNumber>, const Row*> by_far_end;
    for (const Row& row : rows_) {
      if (row.far) {
        by_far_end[{key_of(*row.far), row.far->port}] = &row;
        ++cables_to_[key_of(*row.far)];
        has_adapters_ = has_adapters_ || !switches_.contains(key_of(row.own));
      }
    }
    for (const Row& row : rows_) {
      const auto twin = by_far_end.find({key_of(row.own), row.own.port});
      if (row.far) {
        connect(row, twin == by_far_end.end() ? nullptr : twin->second);
      }
    }
    if (topology_.links.empty()) {
      lines_.fail_at(0, "lists no link that is up");
    }
    return std::move(topology_);
  }

 private:
  void read_rows() {
    Row heading;
    do {
      if (const std::optional<Row> next = parse_heading(lines_.line())) {
        heading = *next;
      } else if (lines_.line().find("] ==") != std::string_view::npos) {
        Row& row = rows_.emplace_back(heading);
        row.line = lines_.number();
        if (!parse_row(lines_.line(), row)) {
          lines_.fail(lines_.terminated()
                          ? "expected a port as iblinkinfo lists it, all on one line"
                          : "the file ends in the middle of this line; it is truncated");
        }
        size_.add_ports(1);
        by_guid_ = by_guid_ && !row.on_switch;
        ++rows_of_[row.own.guid];
      }
    } while (lines_.next());
  }

  // Under headings, a far end has no GUID.
  [[nodiscard]] std::string key_of(const End& end) const {
    return by_guid_ ? format_guid(end.guid) : fmt::format("{} {}", end.lid, end.description);
  }

  // A switch has a line for each port, but so has an adapter for each of its planes.
  [[nodiscard]] bool is_switch(const End& end) const {
    const std::size_t rows = rows_of_.at(end.guid);
    Node node{.kind = NodeKind::kAdapter};
    describe_node(node, end.description);
    return rows > kMostAdapterPorts || (rows > 1 && node.device.empty());
  }

  NodeId add_node(NodeKind kind, const End& end) {
    size_.add_node(kind, end.description);
    const NodeId id = topology_.add_node(kind, end.guid, end.description, end.port);
    Port& port = topology_.nodes[id].ports[kind == NodeKind::kSwitch ? 0 : end.port];
    port = {.guid = end.guid, .lid = end.lid, .inactive = end.lid == 0};
    return id;
  }

  void add_switch(const Row& row) {
    const auto [known, is_new] = switches_.emplace(key_of(row.own), topology_.nodes.size());
    if (is_new) {
      add_node(NodeKind::kSwitch, row.own);
    } else if (topology_.nodes[known->second].guid != row.own.guid) {
      lines_.fail_at(row.line,
                     "two switches have one LID and description; give `iblinkinfo --line`");
    }
    std::vector<Port>& ports = topology_.nodes[known->second].ports;
    ports.resize(std::max<std::size_t>(ports.size(), row.own.port + 1));
  }

  // `twin` is the row of the cable's other end. --switches-only has none for an adapter.
  void connect(const Row& row, const Row* twin) {
    const auto own = switches_.find(key_of(row.own));
    const auto far = switches_.find(key_of(*row.far));
    const bool to_switch = far != switches_.end() || row.far->port > kMostAdapterPorts ||
                           row.far->description.starts_with("MF0;");
    const bool needs_twin =
        to_switch || has_adapters_ || (row.far->lid != 0 && cables_to_[key_of(*row.far)] > 1);
    if (twin == nullptr ? needs_twin : to_switch && far == switches_.end()) {
      lines_.fail_at(row.line, fmt::format("no line gives the other end of this cable, on {}; the "
                                           "file is truncated, or is of a part of the fabric",
                                           row.far->description));
    }
    // Of a cable's two rows, that of its switch counts, or else the first.
    const bool on_switch = own != switches_.end();
    if (twin != nullptr && (on_switch == to_switch ? twin < &row : to_switch)) {
      return;
    }
    const PortRef here = {
        own == switches_.end() ? add_node(NodeKind::kAdapter, row.own) : own->second, row.own.port};
    End end = *row.far;
    end.guid = twin == nullptr ? end.guid : twin->own.guid;
    const PortRef there = {to_switch ? far->second : add_node(NodeKind::kAdapter, end), end.port};
    for (const PortRef ref : {here, there}) {
      std::vector<Port>& ports = topology_.nodes[ref.node].ports;
      ports.resize(std::max<std::size_t>(ports.size(), ref.port + 1));
      if (ports[ref.port].link != kNoLink || here == there) {
        lines_.fail_at(row.line, "this port is listed twice; keep one run's output in a file");
      }
      ports[ref.port].inactive = ports[ref.port].inactive || !row.active;
    }
    topology_.links[topology_.connect(here, there, row.rate)].possible = row.possible;
  }

  LineReader& lines_;
  std::vector<Row> rows_;
  std::map<Guid, std::size_t> rows_of_;
  std::map<std::string, NodeId> switches_;
  std::map<std::string, std::size_t> cables_to_;
  bool by_guid_ = true;
  bool has_adapters_ = false;
  Topology topology_;
  SizeLimit size_;
};

}  // namespace

bool starts_link_list(std::string_view line) {
  Row row;
  return parse_heading(line) || (line.starts_with("0x") && parse_row(line, row));
}

Topology read_link_list(LineReader& lines) { return LinkListReader(lines).read(); }

}  // namespace ibmedic::fabric
