// Slurm's topology.conf for the tree plugin, and the output of `scontrol show topology`.

#include "lib/fabric/slurm_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>

#include "lib/base/error.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/fabric/size_limit.hpp"
#include "lib/fabric/topology_formats.hpp"

namespace ibmedic::fabric {
namespace {

constexpr int kMaxIncludeDepth = 8;
constexpr int kMaxIncludes = 4096;
constexpr std::size_t kMaxChildren = 30'000;  // with its parents, a switch's ports fit PortNumber
constexpr std::size_t kMaxLinks = 1'000'000;

std::string_view uncommented(std::string_view line) { return trim(line.substr(0, line.find('#'))); }

// What a terminal's log adds. Any other stray line is an error, as it may be half a list of hosts.
bool is_terminal_noise(std::string_view line) {
  const std::string_view first = Scanner(line).word();
  return first.find_first_of("@$\x1b") != std::string_view::npos || first == "Script" ||
         first == "exit" || first == "logout" || first == "Connection" || first == "scontrol:" ||
         first.starts_with("```");
}

// The current line, with those that backslashes join to it.
std::string whole_line(LineReader& lines) {
  std::string text(uncommented(lines.line()));
  while (text.ends_with('\\')) {
    text.pop_back();
    if (text.size() > LineReader::kMaxLine) {
      lines.fail("the line is longer than " + format_bytes(LineReader::kMaxLine));
    }
    if (!lines.next()) {
      lines.fail("the file ends after a backslash; it is truncated");
    }
    const std::string_view more = uncommented(lines.line());
    const bool new_key = Scanner(more).word().find('=') != std::string_view::npos;
    text.erase(text.find_last_not_of(" \t") + 1);
    text.append(new_key ? " " : "").append(more);
  }
  return text;
}

std::map<std::string, std::string> read_parameters(std::string_view text, const SwitchLine& at) {
  std::map<std::string, std::string> parameters;
  for (Scanner scanner(text); !scanner.rest().empty();) {
    const std::string_view word = Scanner(scanner).word();
    const std::string key = lower_case(trim(scanner.until("=").value_or("")));
    if (key.empty() || key.find_first_of(" \t") != std::string::npos) {
      at.fail(fmt::format("expected KEY=VALUE, with no blank in a list, but found \"{}\"", word));
    }
    if (key == "blockname" || key == "blocksizes") {
      at.fail(
          "this is a block topology, which names no switches; give the tree form (SwitchName=)");
    }
    constexpr std::array<std::string_view, 5> kKeys{"switchname", "nodes", "switches", "linkspeed",
                                                    "level"};
    if (std::ranges::find(kKeys, key) == kKeys.end()) {
      at.fail(fmt::format(
          "unknown parameter in \"{}\"; expected SwitchName, Nodes, Switches or LinkSpeed", word));
    }
    const auto value = scanner.take("\"") ? scanner.until("\"") : scanner.word();
    if (!value || value->empty() || value->ends_with(',')) {
      at.fail(fmt::format("the value in \"{}\" is missing or cut short", word));
    }
    if (!parameters.emplace(key, *value).second) {
      at.fail(fmt::format("\"{}\" sets a parameter for the second time", word));
    }
  }
  return parameters;
}

void read_switch(std::string_view text, SwitchLine& entry) {
  auto parameters = read_parameters(text, entry);
  entry.name = parameters["switchname"];
  if (entry.name.empty()) {
    entry.fail("the line has no SwitchName; to continue a line, end it with a backslash");
  }
  std::erase_if(parameters, [](const auto& one) { return one.second == "(null)"; });
  const bool has_switches = parameters.contains("switches");
  // scontrol, which adds Level, lists under an upper switch all the hosts below it. A leaf may be
  // empty.
  if (has_switches && parameters.contains("nodes") && !parameters.contains("level")) {
    entry.fail(fmt::format("switch {} needs either Nodes or Switches", entry.name));
  }
  entry.set_children(has_switches, parameters[has_switches ? "switches" : "nodes"]);
}

class TreeReader {
 public:
  // NOLINTNEXTLINE(misc-no-recursion): bounded by kMaxIncludeDepth
  void read(LineReader& lines, int depth) {
    do {
      SwitchLine entry{.file = lines.path().string(), .line = lines.number()};
      const std::string text = whole_line(lines);
      if (Scanner scanner(text); lower_case(scanner.word()) == "include") {
        if (depth == kMaxIncludeDepth) {
          entry.fail("the Include lines form a loop");
        }
        if (++includes_ > kMaxIncludes) {
          entry.fail(fmt::format("there are more than {} Include lines", kMaxIncludes));
        }
        LineReader included(lines.path().parent_path() / scanner.rest());
        read(included, depth + 1);
      } else if (!text.empty() && (starts_slurm_tree(text) || !is_terminal_noise(text))) {
        read_switch(text, entry);
        tree.add(std::move(entry));
      }
    } while (lines.next());
  }

  SlurmTree tree;

 private:
  int includes_ = 0;
};

}  // namespace

void SwitchLine::fail(const std::string& cause) const {
  throw InputError(file, line, printable(cause));
}

void SwitchLine::set_children(bool are_switches, const std::string& list) {
  try {
    (are_switches ? switches : hosts) = expand_hostlist(list);
  } catch (const Error& error) {
    fail(error.what());
  }
  if (hosts.size() + switches.size() > kMaxChildren) {
    fail(fmt::format("a switch can have at most {} children", kMaxChildren));
  }
}

Topology SlurmTree::build() {
  for (NodeId id = 0; id < entries_.size(); ++id) {
    const SwitchLine& entry = entries_[id];
    for (const std::string& host : entry.hosts) {
      const NodeId adapter = topology_.add_node(NodeKind::kAdapter, 0, host, 0);
      topology_.nodes[adapter].host = topology_.nodes[adapter].name = printable(host);
      cable(adapter, id);
    }
    for (const std::string& name : entry.switches) {
      const auto child = ids_.find(name);
      if (child == ids_.end()) {
        entry.fail(fmt::format(
            "no line has SwitchName={}; the name is misspelt, or the file is truncated", name));
      }
      if (child->second == id) {
        entry.fail(fmt::format("switch {} lists itself", name));
      }
      cable(child->second, id);
    }
  }
  topology_.cabled = false;
  return std::move(topology_);
}

void SlurmTree::add(SwitchLine entry) {
  const auto [first, fresh] = ids_.emplace(entry.name, entries_.size());
  if (!fresh) {
    entry.fail(
        fmt::format("switch {} is already on line {}", entry.name, entries_[first->second].line));
  }
  children_ += entry.hosts.size() + entry.switches.size();
  if (children_ > kMaxLinks) {
    entry.fail(fmt::format("the file has more than {} links", kMaxLinks));
  }
  try {
    size_.add_node(NodeKind::kSwitch, entry.name);
    for (const std::string& host : entry.hosts) {
      size_.add_node(NodeKind::kAdapter, host);
    }
  } catch (const Error& error) {
    entry.fail(error.what());
  }
  topology_.add_node(NodeKind::kSwitch, 0, entry.name, 0);
  entries_.push_back(std::move(entry));
}

void SlurmTree::cable(NodeId child, NodeId parent) {
  if (!cabled_.insert(std::minmax(child, parent)).second) {
    return;
  }
  const auto free_port = [&](NodeId node) {
    const std::size_t number = topology_.nodes[node].ports.size();
    if (number > 2 * kMaxChildren) {
      entries_[parent].fail(fmt::format("a switch can have at most {} links", 2 * kMaxChildren));
    }
    return PortRef{.node = node, .port = static_cast<PortNumber>(number)};
  };
  topology_.connect(free_port(child), free_port(parent));
}

bool starts_slurm_tree(std::string_view line) {
  const std::string text = lower_case(uncommented(line));
  if (Scanner scanner(text); scanner.word() == "include") {
    return !scanner.word().empty() && scanner.rest().empty();
  }
  constexpr std::array<std::string_view, 4> kKeys{"switchname", "blockname", "nodes", "switches"};
  return std::ranges::any_of(kKeys, [&](std::string_view key) {
    Scanner scanner(text);
    return (scanner.take(key) || scanner.skip_past(fmt::format(" {}", key))) && scanner.take("=");
  });
}

Topology read_slurm_tree(LineReader& lines) {
  TreeReader reader;
  reader.read(lines, 0);
  Topology topology = reader.tree.build();
  if (topology.links.empty()) {
    lines.fail_at(0, "names no switch");
  }
  return topology;
}

}  // namespace ibmedic::fabric
