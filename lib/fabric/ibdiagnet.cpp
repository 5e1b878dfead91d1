#include "lib/fabric/ibdiagnet.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_map>

#include "lib/fabric/cable_claims.hpp"
#include "lib/fabric/physical/table.hpp"

namespace ibmedic::fabric {
namespace {

using Column = CsvReader::Column;

// Empty for a line that starts none. A spreadsheet may have added quotes and separators.
std::string_view section_of(std::string_view line) {
  constexpr std::string_view kStart = "START_";
  line.remove_prefix(line.starts_with('"') ? 1 : 0);
  return line.starts_with(kStart)
             ? line.substr(0, line.find_first_of("\",;\t| ")).substr(kStart.size())
             : std::string_view();
}

// The width is PortInfo's mask. The speed has the masks of each generation in a byte of its own.
Rate rate_of(std::uint64_t width, std::uint64_t speed) {
  constexpr std::array<std::uint8_t, 6> kLanes{0, 1, 4, 8, 12, 2};
  constexpr std::array<std::pair<std::uint64_t, Speed>, 9> kSpeeds{{{0x1, Speed::kSdr},
                                                                    {0x2, Speed::kDdr},
                                                                    {0x4, Speed::kQdr},
                                                                    {0x100, Speed::kFdr},
                                                                    {0x200, Speed::kEdr},
                                                                    {0x400, Speed::kHdr},
                                                                    {0x800, Speed::kNdr},
                                                                    {0x10000, Speed::kFdr10},
                                                                    {0x1000000, Speed::kXdr}}};
  const auto* known = std::ranges::find(kSpeeds, speed, [](const auto& one) { return one.first; });
  return {.lanes = kLanes.at(std::bit_width(width & 0x1FU)),
          .speed = known == kSpeeds.end() ? Speed::kUnknown : known->second};
}

// PortInfoExtended numbers the modes otherwise than PDDR.
std::uint8_t pddr_fec(std::uint64_t mode) {
  return mode == 4 ? 7 : mode == 13 ? 12 : static_cast<std::uint8_t>(mode);
}

class IbdiagnetReader {
 public:
  explicit IbdiagnetReader(LineReader& lines) : lines_(lines), table_(lines) {}

  IbdiagnetFile read() {
    const std::map<std::string_view, void (IbdiagnetReader::*)()> readers{
        {"NODES", &IbdiagnetReader::read_nodes},
        {"PORTS", &IbdiagnetReader::read_ports},
        {"LINKS", &IbdiagnetReader::read_links},
        {"NODES_INFO", &IbdiagnetReader::read_firmware},
        {"PM_INFO", &IbdiagnetReader::read_counters},
        {"CABLE_INFO", &IbdiagnetReader::read_cables},
        {"PHY_DB16", &IbdiagnetReader::read_rates}};
    do {
      section_ = section_of(lines_.line());
      if (const auto reader = readers.find(section_); reader != readers.end()) {
        if (!seen_.insert(section_).second) {
          lines_.fail(fmt::format("a second section {}; keep one run's file only", section_));
        }
        (this->*reader->second)();
      } else if (!section_.empty()) {
        skip_section();
      }
    } while (lines_.next());
    for (const char* needed : {"NODES", "LINKS"}) {
      if (!seen_.contains(needed)) {
        lines_.fail_at(0, fmt::format("has no section {}; the file may be truncated", needed));
      }
    }
    return finish();
  }

 private:
  [[noreturn]] void refuse_truncated() const {
    lines_.fail(fmt::format("the file ends within the section {}; it is truncated",
                            section_.substr(0, 40)));
  }

  [[nodiscard]] bool at_end() const { return lines_.line().find("END_") <= 1; }

  void skip_section() {
    while (lines_.next()) {
      if (at_end()) {
        return;
      }
    }
    refuse_truncated();
  }

  // Each of `needed` lists the spellings of one column. False for a section that is empty.
  bool open(std::initializer_list<std::initializer_list<std::string_view>> needed) {
    const std::vector<std::string> lacking = table_.find_header(
        [&] {
          std::vector<std::string> names;
          for (const auto& spellings : needed) {
            if (!table_.column(spellings)) {
              names.emplace_back(*spellings.begin());
            }
          }
          return names;
        },
        1);
    if (!lacking.empty() && !at_end()) {
      lines_.fail(
          fmt::format("the section {} lacks the columns {}", section_, fmt::join(lacking, ", ")));
    }
    return lacking.empty();
  }

  bool next_row() {
    if (!table_.next()) {
      refuse_truncated();
    }
    // In a row that has lost a cell, a key could stand under another name.
    if (!at_end() && !table_.is_whole()) {
      lines_.fail("has fewer cells than the header has columns");
    }
    return !at_end();
  }

  NodeId node_in(Column column) const {
    const auto found = ids_.find(table_.guid(column));
    if (found == ids_.end()) {
      table_.fail(column, "names a node that the section NODES lacks");
    }
    return found->second;
  }

  PortRef port_in(Column node, Column port) {
    const PortRef ref{node_in(node), static_cast<PortNumber>(table_.whole(port, kMaxPortNumber))};
    if (ref.port >= topology_.nodes[ref.node].ports.size()) {
      table_.fail(port, "is a port that its node lacks");
    }
    return ref;
  }

  // The columns that name a port are the same in each section.
  bool open_by_port() {
    const bool any = open({{"nodeguid"}, {"portnum", "portnumber"}});
    node_ = table_.column({"nodeguid"});
    port_ = table_.column({"portnum", "portnumber"});
    return any;
  }

  void read_nodes() {
    if (!open({{"nodedesc"}, {"numports"}, {"nodetype"}, {"nodeguid"}})) {
      return;
    }
    while (next_row()) {
      const std::uint64_t type = table_.whole(table_.column({"nodetype"}), 3);
      const NodeKind kind = type == 2   ? NodeKind::kSwitch
                            : type == 3 ? NodeKind::kRouter
                                        : NodeKind::kAdapter;
      const std::string description(table_.text(table_.column({"nodedesc"})));
      const Guid guid = table_.guid(table_.column({"nodeguid"}));
      const auto ports =
          static_cast<PortNumber>(table_.whole(table_.column({"numports"}), kMaxPortNumber));
      if (ids_.emplace(guid, topology_.nodes.size()).second) {
        size_.add_node(kind, description);
        size_.add_ports(ports);
        Node& node = topology_.nodes[topology_.add_node(kind, guid, description, ports)];
        node.vendor_id = table_.whole(table_.column({"vendorid"}), UINT32_MAX);
        node.device_id = table_.whole(table_.column({"deviceid"}), UINT16_MAX);
      }
    }
  }

  void read_ports() {
    if (!open_by_port()) {
      return;
    }
    constexpr std::uint64_t kDown = 1;
    constexpr std::uint64_t kActive = 4;
    while (next_row()) {
      const PortRef ref = port_in(node_, port_);
      Port& port = topology_.port(ref);
      if (ref.port == 0 || !topology_.nodes[ref.node].is_switch()) {
        const std::uint64_t lid = table_.whole(table_.column({"lid"}), UINT16_MAX);
        port.guid = table_.guid(table_.column({"portguid"}));
        port.lid = static_cast<Lid>(lid > kMaxUnicastLid ? 0 : lid);
        port.lmc = table_.whole(table_.column({"lmc"}), kMaxLmc);
      }
      const std::uint64_t state = table_.whole(table_.column({"portstate"}), UINT8_MAX);
      port.inactive = ref.port != 0 && state > kDown && state < kActive;
      rates_[ref] = rate_of(table_.whole(table_.column({"linkwidthactv"}), UINT8_MAX),
                            table_.whole(table_.column({"linkspeedactv"}), UINT32_MAX));
      if (const Column fec = table_.column({"fecactv"}); table_.count(fec)) {
        fec_[ref] = pddr_fec(table_.whole(fec, UINT8_MAX));
      }
    }
  }

  void read_links() {
    if (!open({{"nodeguid1"}, {"portnum1"}, {"nodeguid2"}, {"portnum2"}})) {
      return;
    }
    while (next_row()) {
      const PortRef one = port_in(table_.column({"nodeguid1"}), table_.column({"portnum1"}));
      const PortRef other = port_in(table_.column({"nodeguid2"}), table_.column({"portnum2"}));
      if (topology_.peer(one) == other) {
        continue;  // listed from both ends
      }
      if (one == other || one.port == 0 || other.port == 0 || topology_.port(one).link != kNoLink ||
          topology_.port(other).link != kNoLink) {
        lines_.fail("a port of this link has another cable, or can have none");
      }
      topology_.connect(one, other);
    }
  }

  void read_firmware() {
    if (!open({{"nodeguid"}})) {
      return;
    }
    const auto part = [&](const std::string& name) {
      return table_.whole(table_.column({"fwinfoextended" + name}), UINT32_MAX);
    };
    while (next_row()) {
      if (part("major") != 0) {
        firmware_[node_in(table_.column({"nodeguid"}))] =
            fmt::format("{}.{}.{}", part("major"), part("minor"), part("subminor"));
      }
    }
  }

  void read_counters() {
    if (!open_by_port()) {
      return;
    }
    std::array<Column, kCounterCount> narrow;
    std::array<Column, kCounterCount> wide;
    for (std::size_t index = 0; index < kCounterCount; ++index) {
      const std::string name = plain_name(counter_name(kAllCounters.at(index)));
      narrow.at(index) = table_.column({name});
      wide.at(index) = table_.column({name + "ext", name + "extended"});
    }
    while (next_row()) {
      const PortRef ref = port_in(node_, port_);
      const bool is_wide = table_.count(wide[0]).has_value();
      if (is_wide || table_.count(narrow[0])) {
        PortCounters& counters = counters_[ref];
        counters.wide = is_wide;
        std::ranges::transform(is_wide ? wide : narrow, counters.values.begin(),
                               [&](Column column) { return table_.whole(column, INT64_MAX); });
      }
    }
  }

  void read_cables() {
    if (!open_by_port()) {
      return;
    }
    const PortColumns columns(table_);
    while (next_row()) {
      readings_[port_in(node_, port_)].module = columns.read().reading->module;
    }
  }

  // Each rate is a coefficient and a magnitude.
  void read_rates() {
    constexpr std::size_t kFirstField = 12;
    if (!open_by_port()) {
      return;
    }
    const auto field = [&](std::size_t number) {
      return table_.count(table_.column({fmt::format("field{}", number)})).value_or(0);
    };
    while (next_row()) {
      BitErrorTotals totals;
      for (std::size_t kind = 0; kind < kAllBitErrors.size(); ++kind) {
        totals.rates.values.at(kind) =
            bit_error_rate(field(kFirstField + (2 * kind)), field(kFirstField + (2 * kind) + 1));
      }
      if (totals.rates != ByBitError()) {
        readings_[port_in(node_, port_)].totals = std::make_shared<const BitErrorTotals>(totals);
      }
    }
  }

  IbdiagnetFile finish() {
    IbdiagnetFile file;
    auto layer = std::make_shared<PhysicalLayer>();
    for (Link& link : topology_.links) {
      link.active = rates_[link.ends[rates_[link.ends[0]].known() ? 0 : 1]];
      for (const PortRef end : link.ends) {
        const PortKey key = key_of(topology_, end);
        if (counters_.contains(end)) {
          file.fabric.counters[key] = counters_[end];
        }
        if (firmware_.contains(end.node)) {
          layer->firmware[key.guid] = firmware_[end.node];
        }
        if (PortReading& reading = readings_[end]; reading.totals || reading.module) {
          reading.fec = fec_[end];
          reading.from_file = true;
          file.rows.push_back({.own = name_of(end),
                               .peer = name_of(link.other(end)),
                               .rate = link.active,
                               .reading = std::make_shared<const PortReading>(reading)});
        }
      }
    }
    file.fabric.physical = std::move(layer);
    file.fabric.topology = std::move(topology_);
    return file;
  }

  [[nodiscard]] PortName name_of(PortRef port) const {
    const Node& node = topology_.nodes[port.node];
    return {node.guid, node.description, port.port};
  }

  LineReader& lines_;
  CsvReader table_;
  std::string section_;
  std::set<std::string> seen_;
  Column node_;
  Column port_;
  SizeLimit size_;
  Topology topology_;
  std::unordered_map<Guid, NodeId> ids_;
  std::map<PortRef, Rate> rates_;
  std::map<PortRef, std::optional<std::uint8_t>> fec_;
  std::map<PortRef, PortCounters> counters_;
  std::map<PortRef, PortReading> readings_;
  std::map<NodeId, std::string> firmware_;
};

}  // namespace

bool starts_ibdiagnet(std::string_view line) { return !section_of(line).empty(); }

IbdiagnetFile read_ibdiagnet(LineReader& lines) {
  lines.allow(kTableLimits);
  return IbdiagnetReader(lines).read();
}

}  // namespace ibmedic::fabric
