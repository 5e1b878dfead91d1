#include "lib/diagnosis/cabling/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/error.hpp"
#include "lib/fabric/cabling/port_finder.hpp"
#include "lib/fabric/csv.hpp"
#include "lib/fabric/physical/reading.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

using Found = PortFinder::Found;
using Ends = std::array<Found, 2>;  // a host's first

class Comparer {
 public:
  explicit Comparer(const Topology& topology)
      : topology_(topology), finder_(topology), taken_(topology.links.size()) {}

  void add(const PlannedCable& cable) {
    try {
      Ends ends{find(cable, 0), find(cable, 1)};
      if (!is_new(ends, cable)) {
        return;
      }
      if (ends[0].end.host.empty() && !ends[1].end.host.empty()) {
        std::ranges::reverse(ends);
      }
      note_labels(ends);
      ++result_.planned;
      if (const LinkId link = link_at(ends[0]); link != kNoLink && link == link_at(ends[1])) {
        taken_[link] = true;
        ++result_.cabling.matched;
      } else {
        open_.push_back(std::move(ends));
      }
    } catch (const Error& error) {
      result_.flaws.push_back(fmt::format("{}: {}", cable.source, error.what()));
    }
  }

  Comparison finish() {
    // The likeliest first: a cable between the right two nodes, then one that has kept its host.
    pair_up([&](const Ends& ends, std::size_t kept, PortRef far) {
      return finder_.node_of(far) == ends.at(1 - kept).node;
    });
    pair_up([](const Ends&, std::size_t kept, PortRef) { return kept == 0; });
    pair_up([](const Ends&, std::size_t, PortRef) { return true; });
    const bool has_gaps = std::ranges::any_of(topology_.nodes, [](const Node& node) {
      return std::ranges::any_of(node.ports, &Port::silent);
    });
    for (const Ends& ends : open_) {
      const auto is_unseen = [&](const Found& end) {
        return end.port ? topology_.port(*end.port).silent
                        : has_gaps && !ends[0].port && !ends[1].port;
      };
      if (std::ranges::any_of(ends, is_unseen)) {
        ++result_.unconfirmed;
        continue;
      }
      result_.cabling.missing.push_back({.planned = {ends[0].end, ends[1].end}});
      result_.absent.push_back(!ends[1].has_node   ? ends[1].end.name
                               : !ends[0].has_node ? ends[0].end.name
                                                   : "");
    }
    for (LinkId id = 0; id < taken_.size(); ++id) {
      if (!taken_[id] && !is_internal(topology_, id)) {
        result_.cabling.unplanned.push_back({.found = link_subject(topology_, id).ends});
      }
    }
    result_.labels = std::make_shared<LabelsByPort>(std::move(labels_));
    return std::move(result_);
  }

 private:
  Found find(const PlannedCable& cable, std::size_t side) const {
    const PlannedEnd& planned = cable.ends.at(side);
    Found found = finder_.find(planned);
    // A label that is only the port's number, or the adapter's name, says nothing more.
    const std::string plain = plain_name(planned.label);
    const std::string number = std::to_string(found.end.port);
    const bool tells =
        plain != number && plain != "p" + number && plain != "port" + number &&
        (found.end.device.empty() || plain.find(plain_name(found.end.device)) == std::string::npos);
    const PortLabels labels{
        tells || planned.label.find('/') != std::string::npos ? planned.label : "", planned.place,
        cable.label};
    found.end.labels = labels == PortLabels() ? nullptr : std::make_shared<PortLabels>(labels);
    return found;
  }

  // A cable may be listed from both ends. Throws Error where a port has another.
  bool is_new(const Ends& ends, const PlannedCable& cable) {
    const auto key_of = [&](std::size_t side) {
      const Found& end = ends.at(side);
      const PlannedEnd& planned = cable.ends.at(side);
      return end.port ? fmt::format("{}\t{}", end.port->node, end.port->port)
                      : fmt::format("{}\t{}\t{}\t{}", end.node,
                                    plain_name(planned.label + planned.device), planned.number,
                                    planned.guid);
    };
    const std::array keys{key_of(0), key_of(1)};
    for (const std::size_t side : {0U, 1U}) {
      const auto known = planned_.find(keys.at(side));
      if (known != planned_.end() && known->second.first == keys.at(1 - side)) {
        return false;
      }
      if (known != planned_.end() || keys[0] == keys[1]) {
        throw Error(
            fmt::format("{} has another cable in {}", describe_with_labels(ends.at(side).end),
                        known == planned_.end() ? "this row" : known->second.second->source));
      }
    }
    planned_[keys[0]] = {keys[1], &cable};
    planned_[keys[1]] = {keys[0], &cable};
    return true;
  }

  void note_labels(const Ends& ends) {
    for (const std::size_t side : {0U, 1U}) {
      if (const auto port = ends.at(side).port;
          port && (ends[0].end.labels || ends[1].end.labels)) {
        labels_[key_of(topology_, *port)] = {ends.at(side).end.labels,
                                             ends.at(1 - side).end.labels};
      }
    }
  }

  LinkId link_at(const Found& end) const {
    return end.port ? topology_.port(*end.port).link : kNoLink;
  }

  // Gives each open cable the one that is found in either of its ports, where that `fits`.
  void pair_up(const auto& fits) {
    std::erase_if(open_, [&](const Ends& ends) {
      for (const std::size_t kept : {0U, 1U}) {
        const LinkId link = link_at(ends.at(kept));
        const PortRef near = ends.at(kept).port.value_or(PortRef());
        if (link != kNoLink && !taken_[link] && fits(ends, kept, topology_.peer(near))) {
          taken_[link] = true;
          add_miswired(ends, kept, topology_.peer(near));
          return true;
        }
      }
      return false;
    });
  }

  void add_miswired(const Ends& ends, std::size_t kept, PortRef far) {
    const Node& node = topology_.nodes[far.node];
    // An adapter that names no host may be the planned one.
    if (node.kind == NodeKind::kAdapter && node.host.empty() && !ends.at(1 - kept).port) {
      ++result_.unconfirmed;
      return;
    }
    Cabling::Difference& difference = result_.cabling.miswired.emplace_back();
    difference.planned = difference.found = {ends[0].end, ends[1].end};
    LinkEnd& moved = difference.found.at(1 - kept) = link_end(topology_, far);
    if (const auto labels = labels_.find(key_of(topology_, far));
        labels != labels_.end() && labels->second[0]) {
      const auto& own = ends.at(kept).end.labels;
      moved.labels = std::make_shared<PortLabels>(PortLabels{
          labels->second[0]->label, labels->second[0]->place, own ? own->cable_label : ""});
    }
  }

  const Topology& topology_;
  PortFinder finder_;
  std::vector<bool> taken_;  // by link
  std::vector<Ends> open_;
  std::map<std::string, std::pair<std::string, const PlannedCable*>>
      planned_;  // by port: its far end
  LabelsByPort labels_;
  Comparison result_;
};

}  // namespace

Comparison compare_cabling(const Topology& topology, const CablingPlan& plan) {
  Comparer comparer(topology);
  for (const PlannedCable& cable : plan) {
    comparer.add(cable);
  }
  return comparer.finish();
}

void add_labels(const LabelsByPort& labels, std::vector<LinkEnd>& ends) {
  // A host whose link is down is not in the topology, and its switch knows of it.
  for (const bool by_far_end : {false, true}) {
    for (std::size_t side = 0; side < ends.size(); ++side) {
      const auto known = labels.find(key_of(ends[by_far_end ? ends.size() - 1 - side : side]));
      const bool is_unknown = !by_far_end || (ends.size() == 2 && !ends[side].host.empty() &&
                                              !labels.contains(key_of(ends[side])));
      if (known != labels.end() && !ends[side].labels && is_unknown) {
        ends[side].labels = known->second.at(by_far_end ? 1 : 0);
      }
    }
  }
}

void add_labels(const LabelsByPort& labels, const std::function<Guid(const Subject&)>& guid_of,
                Finding& finding) {
  for (Subject& alternative : finding.alternatives) {
    add_labels(labels, alternative.ends);
  }
  Subject& subject = finding.subject;
  std::vector<LinkEnd> own;
  if (subject.kind == Subject::Kind::kHost && subject.port != 0) {
    own = {{subject.host, guid_of(subject), subject.port, subject.host, subject.device}};
  }
  std::vector<LinkEnd>& ends = own.empty() ? subject.ends : own;
  add_labels(labels, ends);
  const auto labelled =
      std::ranges::find_if(ends, [](const LinkEnd& end) { return end.labels != nullptr; });
  if (labelled == ends.end() || finding.code == "cable_miswired" ||
      finding.code == "cable_missing") {
    return;
  }
  const std::string& cable = labelled->labels->cable_label;
  const std::string line =
      fmt::format("{} {}{}.", cable.empty() ? "The cable" : "Cable " + cable,
                  (ends.size() == 2 ? "joins " : "is in ") + describe_with_labels(ends[0]),
                  ends.size() == 2 ? " and " + describe_with_labels(ends[1]) : "");
  if (std::ranges::count(finding.evidence, line) == 0) {
    finding.evidence.push_back(line);
  }
}

}  // namespace ibmedic::fabric
