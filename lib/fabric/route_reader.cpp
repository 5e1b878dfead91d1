// All three tools write a table as a heading, a line for each LID, and a count:
//   Unicast lids [0x0-0x65] of switch Lid 19 guid 0x0002c903007b78b0 (leaf07):
//   0x0001 033 : (Channel Adapter portguid 0x0c42a103008b3bd1: 'node01 HCA-1')
//   16 valid lids dumped

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include "lib/base/error.hpp"
#include "lib/fabric/line_reader.hpp"
#include "lib/fabric/route_files.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::fabric {
namespace {

constexpr std::size_t kLidsPerBlock = 64;
constexpr std::uint64_t kMaxLid = 0xFFFF;

struct Entry {
  std::size_t lid = 0;
  std::uint8_t port = 0;
};

// Just as the tools print it, "0x001a 007". A large fabric has 90 million of these.
std::optional<Entry> plain_entry(std::string_view line) {
  constexpr std::size_t kLength = 10;
  if (line.size() < kLength || line[6] != ' ' || (line.size() > kLength && line[kLength] != ' ')) {
    return std::nullopt;
  }
  // Past 15 for anything but a digit, or a lower-case one of hex.
  static constexpr auto kDigits = [] {
    std::array<std::uint8_t, 256> values{};
    for (std::size_t c = 0; c < values.size(); ++c) {
      values[c] = static_cast<std::uint8_t>(
          std::string_view("0123456789abcdef").find(static_cast<char>(c)));
    }
    return values;
  }();
  const auto at = [&](std::size_t column) -> unsigned {
    return kDigits[static_cast<unsigned char>(line[column])];
  };
  const unsigned port = (at(7) * 100) + (at(8) * 10) + at(9);
  if ((at(2) | at(3) | at(4) | at(5)) > 15 || at(8) > 9 || at(9) > 9 || port > kNoRoute) {
    return std::nullopt;
  }
  return Entry{at(2) << 12U | at(3) << 8U | at(4) << 4U | at(5), static_cast<std::uint8_t>(port)};
}

std::optional<Entry> any_entry(std::string_view line) {
  Scanner scanner(line);
  const auto lid = scanner.hex(kMaxLid);
  const auto port = scanner.decimal(kNoRoute);
  return lid && port ? std::optional(Entry{*lid, static_cast<std::uint8_t>(*port)}) : std::nullopt;
}

class RouteReader {
 public:
  explicit RouteReader(const Topology& topology)
      : topology_(topology), listed_(topology.nodes.size()) {
    routes_.tables.resize(topology.nodes.size());
    for (NodeId id = 0; id < topology.nodes.size(); ++id) {
      if (topology.nodes[id].is_switch()) {
        switches_.emplace(topology.nodes[id].guid, id);
      }
    }
  }

  void read_file(const std::filesystem::path& path, bool alone) {
    LineReader lines(path, limits());
    multicast_ = false;
    while (lines.next()) {
      if (open_ && lines.line().starts_with("0x")) {
        read_entry(lines, *open_);
        lines.pass_while([&](std::string_view line) {
          return line.starts_with("0x") && add_entry(plain_entry(line), *open_);
        });
      } else {
        read_other_line(lines, alone);
      }
    }
    close_uncounted(lines);
    if (alone && whole_fabric_) {
      require_all_switches(lines);
    }
  }

  Routes finish(const std::filesystem::path& path) {
    if (std::ranges::find(listed_, true) == listed_.end()) {
      throw InputError(path.string(), 0,
                       "has no forwarding table; expected the output of dump_fts or ibroute, or "
                       "opensm-lfts.dump");
    }
    for (const NodeId id : unread_) {
      routes_.tables[id].clear();
    }
    return std::move(routes_);
  }

 private:
  struct OpenTable {
    NodeId node = kNoNode;
    std::size_t heading_line = 0;
    std::size_t entries = 0;
    std::size_t last_lid = 0;
  };

  // Room for each switch's full table twice, as with empty lines between, and for multicast tables.
  [[nodiscard]] FileLimits limits() const {
    return {.bytes = std::uint64_t{16} << 30,
            .lines = 10'000'000 + (2 * switches_.size() * kMaxUnicastLid)};
  }

  void read_other_line(const LineReader& lines, bool alone) {
    const std::string_view line = lines.line();
    Scanner scanner(line);
    if (line.starts_with("0x") && !multicast_ && alone && any_entry(line)) {
      lines.fail("a route with no \"Unicast lids\" heading before it; part of the file is missing");
    } else if (scanner.take("Unicast lids")) {
      close_uncounted(lines);
      read_heading(lines, scanner);
    } else if (scanner.take("Multicast mlids")) {
      close_uncounted(lines);
      multicast_ = true;
    } else if (line.ends_with("lids dumped") && open_) {
      close_counted(lines, *open_);
    } else if (line.find("iberror:") != std::string_view::npos && open_) {
      close_failed(*open_);
    } else if (scanner.skip_past("SubnGet(LFT) failed") && scanner.skip_past("Node GUID")) {
      // dump_fts goes on, and prints the previous block's ports for the block that it missed.
      if (const auto found = switches_.find(scanner.hex().value_or(0)); found != switches_.end()) {
        unread_.insert(found->second);
      }
    }
  }

  void read_heading(const LineReader& lines, Scanner& scanner) {
    const auto bound = [&] {
      return scanner.rest().starts_with("0x") ? scanner.hex(kMaxLid) : scanner.decimal(kMaxLid);
    };
    const auto first = scanner.take("[") ? bound() : std::nullopt;
    const bool from_opensm = !scanner.rest().starts_with("-0x");
    const auto top = scanner.take("-") ? bound() : std::nullopt;
    const auto address = scanner.until("guid");
    const auto guid = scanner.hex();
    if (!first || !top || !address || !guid || !lines.terminated()) {
      lines.fail("the table's heading is damaged, or the file is truncated");
    }
    if (*first > 1) {
      lines.fail("the table covers only some LIDs; dump it without a range");
    }
    const auto found = switches_.find(*guid);
    if (found == switches_.end()) {
      lines.fail(fmt::format(
          "the topology has no switch {}; the two files are of different fabrics or times",
          format_guid(*guid)));
    }
    const NodeId id = found->second;
    if (listed_[id]) {
      lines.fail(fmt::format("a second table for {}; keep one run's output only",
                             topology_.nodes[id].name));
    }
    listed_[id] = true;
    whole_fabric_ = from_opensm || address->find("DR path") != std::string_view::npos;
    multicast_ = false;
    routes_.tables[id].assign(std::min<std::size_t>(*top, kMaxUnicastLid) + 1, kNoRoute);
    open_ = {.node = id, .heading_line = lines.number()};
  }

  // False unless it is the table's next.
  bool add_entry(std::optional<Entry> entry, OpenTable& open) {
    std::vector<std::uint8_t>& table = routes_.tables[open.node];
    if (!entry || entry->lid >= table.size() || (open.entries > 0 && entry->lid <= open.last_lid)) {
      return false;
    }
    table[entry->lid] = entry->port;
    open.last_lid = entry->lid;
    ++open.entries;
    return true;
  }

  void read_entry(const LineReader& lines, OpenTable& open) {
    std::optional<Entry> entry = plain_entry(lines.line());
    if (!entry) {
      entry = any_entry(lines.line());
    }
    if (!lines.terminated() && !lines.line().ends_with(')') && !lines.line().ends_with('\'')) {
      lines.fail("the file ends in the middle of this line; it is truncated");
    }
    if (!add_entry(entry, open)) {
      lines.fail(fmt::format(
          "expected the next LID of the table on line {} and a port up to 255, as in: 0x001a 007",
          open.heading_line));
    }
  }

  void close_counted(const LineReader& lines, OpenTable open) {
    // OpenSM's count, which lacks the word "valid", is of all LIDs up to the highest.
    Scanner scanner(lines.line());
    if (const auto count = scanner.decimal(kMaxLid);
        count && scanner.take("valid") && *count != open.entries) {
      lines.fail(
          fmt::format("the table on line {} has {} of its {} routes; lines were lost or added",
                      open.heading_line, open.entries, *count));
    }
    close(lines, open);
  }

  // ibroute stops at the first block that a switch refuses, which may be one past the last in use.
  void close_failed(OpenTable open) {
    if (open.entries == 0 ||
        open.last_lid / kLidsPerBlock < (routes_.tables[open.node].size() - 1) / kLidsPerBlock) {
      unread_.insert(open.node);
    }
    open_.reset();
  }

  void close_uncounted(const LineReader& lines) {
    if (!open_) {
      return;
    }
    const std::size_t top = routes_.tables[open_->node].size() - 1;
    if (open_->last_lid != top) {
      lines.fail(fmt::format(
          "the table of {} on line {} stops at LID {} of {}; the file is truncated",
          topology_.nodes[open_->node].name, open_->heading_line, open_->last_lid, top));
    }
    close(lines, *open_);
  }

  // A switch routes its own LID to port 0, which shows whether both files use the same LIDs.
  void close(const LineReader& lines, OpenTable open) {
    open_.reset();
    const Node& node = topology_.nodes[open.node];
    const std::vector<std::uint8_t>& table = routes_.tables[open.node];
    const auto own = std::find(table.begin() + 1, table.end(), 0);
    const Lid lid = node.ports[0].lid;
    if (lid != 0 && own != table.end() && routes_.out_port(open.node, lid) != 0 &&
        !unread_.contains(open.node)) {
      lines.fail_at(
          open.heading_line,
          fmt::format("{} has LID {} here and LID {} in the topology; save both files again",
                      node.name, own - table.begin(), lid));
    }
  }

  // dump_fts and OpenSM list every switch, so a route to one with no table shows a cut.
  void require_all_switches(const LineReader& lines) const {
    const auto first = static_cast<NodeId>(std::ranges::find(listed_, true) - listed_.begin());
    for (NodeId id = 0; id < topology_.nodes.size(); ++id) {
      const Node& node = topology_.nodes[id];
      if (node.is_switch() && !listed_[id] &&
          routes_.out_port(first, node.ports[0].lid) != kNoRoute) {
        lines.fail(fmt::format("the file ends with no table for {}; it is truncated", node.name));
      }
    }
  }

  const Topology& topology_;
  std::unordered_map<Guid, NodeId> switches_;
  Routes routes_;
  std::vector<bool> listed_;
  std::set<NodeId> unread_;
  std::optional<OpenTable> open_;
  bool multicast_ = false;
  bool whole_fabric_ = false;
};

}  // namespace

Routes read_routes(const std::filesystem::path& path, const Topology& topology) {
  if (!topology.cabled) {
    throw InputError(
        path.string(), 0,
        "routes need a topology from ibnetdiscover; topology.conf has no GUIDs or ports");
  }
  RouteReader reader(topology);
  if (std::error_code error; !std::filesystem::is_directory(path, error)) {
    reader.read_file(path, true);
    return reader.finish(path);
  }
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    const std::string name = entry.path().filename().string();
    if (entry.is_regular_file() && !name.starts_with('.') && !name.ends_with('~')) {
      files.insert(entry.path());
    }
  }
  for (const std::filesystem::path& file : files) {
    reader.read_file(file, false);
  }
  return reader.finish(path);
}

}  // namespace ibmedic::fabric
