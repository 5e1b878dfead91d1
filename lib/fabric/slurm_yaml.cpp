// Slurm's topology.yaml. Of its topologies, only a tree names switches.

#include <yaml.h>

#include <algorithm>
#include <array>
#include <span>

#include "lib/base/text.hpp"
#include "lib/fabric/scanner.hpp"
#include "lib/fabric/slurm_tree.hpp"
#include "lib/fabric/topology_formats.hpp"

namespace ibmedic::fabric {
namespace {

constexpr std::size_t kLargest = 4 << 20;
// The library's time grows with the square of the depth.
constexpr int kDeepest = 64;

class Document {
 public:
  Document(const std::string& text, const LineReader& file, std::size_t first_line) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                                 text.size());
    const bool loaded = yaml_parser_load(&parser, &document_) != 0;
    const std::string problem = parser.problem == nullptr ? "" : parser.problem;
    const std::size_t line = parser.problem_mark.line;
    yaml_parser_delete(&parser);
    if (!loaded) {
      file.fail_at(first_line + line, "this is not YAML: " + problem);
    }
  }
  ~Document() { yaml_document_delete(&document_); }
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  const yaml_node_t* root() { return yaml_document_get_root_node(&document_); }

  std::vector<const yaml_node_t*> items(const yaml_node_t* list) {
    std::vector<const yaml_node_t*> nodes;
    if (list != nullptr && list->type == YAML_SEQUENCE_NODE) {
      for (const int id :
           std::span(list->data.sequence.items.start, list->data.sequence.items.top)) {
        nodes.push_back(yaml_document_get_node(&document_, id));
      }
    }
    return nodes;
  }

  const yaml_node_t* at(const yaml_node_t* map, std::string_view key) {
    if (map != nullptr && map->type == YAML_MAPPING_NODE) {
      for (const auto& pair :
           std::span(map->data.mapping.pairs.start, map->data.mapping.pairs.top)) {
        if (text(yaml_document_get_node(&document_, pair.key)) == key) {
          return yaml_document_get_node(&document_, pair.value);
        }
      }
    }
    return nullptr;
  }

  static std::string text(const yaml_node_t* node) {
    return node == nullptr || node->type != YAML_SCALAR_NODE
               ? ""
               : std::string(reinterpret_cast<const char*>(node->data.scalar.value),
                             node->data.scalar.length);
  }

 private:
  yaml_document_t document_{};
};

std::string rest_of(LineReader& lines) {
  std::string text;
  int depth = 0;
  do {
    text.append(lines.untrimmed_line()).append("\n");
    for (const char c : lines.line()) {
      depth += c == '[' || c == '{' ? 1 : (c == ']' || c == '}') && depth > 0 ? -1 : 0;
      if (depth > kDeepest) {
        lines.fail("the brackets here are not closed");
      }
    }
    if (text.size() > kLargest) {
      lines.fail_at(0, "is larger than " + format_bytes(kLargest));
    }
  } while (lines.next() && !lines.line().starts_with("```"));
  return text;
}

}  // namespace

bool starts_slurm_yaml(std::string_view line) {
  constexpr std::array<std::string_view, 3> kKeys{"topology:", "cluster_default:", "tree:"};
  Scanner scanner(line);
  return scanner.take("- ") &&
         std::ranges::any_of(kKeys, [&](std::string_view key) { return scanner.take(key); });
}

Topology read_slurm_yaml(LineReader& lines) {
  const std::size_t first_line = lines.number();
  Document document(rest_of(lines), lines, first_line);
  const yaml_node_t* tree = nullptr;
  for (const yaml_node_t* topology : document.items(document.root())) {
    const yaml_node_t* own = document.at(topology, "tree");
    const bool is_default =
        lower_case(Document::text(document.at(topology, "cluster_default"))) == "true";
    tree = own != nullptr && (tree == nullptr || is_default) ? own : tree;
  }
  SlurmTree switches;
  for (const yaml_node_t* node : document.items(document.at(tree, "switches"))) {
    SwitchLine entry{.name = Document::text(document.at(node, "switch")),
                     .file = lines.path().string(),
                     .line = first_line + node->start_mark.line};
    const std::string children = Document::text(document.at(node, "children"));
    const std::string hosts = Document::text(document.at(node, "nodes"));
    if (entry.name.empty() || children.empty() == hosts.empty()) {
      entry.fail("expected `switch`, and a hostlist in either `children` or `nodes`");
    }
    entry.set_children(hosts.empty(), children + hosts);
    switches.add(std::move(entry));
  }
  Topology topology = switches.build();
  if (topology.links.empty()) {
    lines.fail_at(0, "has no tree topology, and no other names switches");
  }
  return topology;
}

}  // namespace ibmedic::fabric
