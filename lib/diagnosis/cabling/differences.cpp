#include "lib/diagnosis/cabling/differences.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/diagnosis/sweep/checks.hpp"

namespace ibmedic::fabric {
namespace {

using Difference = Cabling::Difference;

// As a sweep would give it, so that it is one part with that link's other findings.
Subject subject_of(std::vector<LinkEnd> ends) {
  std::ranges::sort(ends, {}, [](const LinkEnd& end) { return std::pair(end.host.empty(), end); });
  return {.kind = Subject::Kind::kLink, .ends = std::move(ends)};
}

std::string name_cable(const LinkEnd& end) {
  return end.labels && !end.labels->cable_label.empty() ? "Cable " + end.labels->cable_label
                                                        : "The cable";
}

std::string name_ends(const std::vector<LinkEnd>& ends) {
  return describe_with_labels(ends[0]) + " to " + describe_with_labels(ends[1]);
}

struct Move {
  const Difference* cable = nullptr;
  const LinkEnd* kept = nullptr;
  const LinkEnd* planned = nullptr;
  const LinkEnd* found = nullptr;

  [[nodiscard]] std::string fact() const {
    return fmt::format("{} from {} ends in {}, and belongs in {}.", name_cable(*kept),
                       describe_with_labels(*kept), describe_with_labels(*found),
                       describe_with_labels(*planned));
  }
};

void add_miswired(const std::vector<Difference>& miswired, std::vector<Finding>& findings) {
  std::map<LinkEnd, Move> by_found;
  for (const Difference& cable : miswired) {
    const std::size_t moved = cable.planned[0] == cable.found[0] ? 1 : 0;
    by_found[cable.found[moved]] = {&cable, &cable.found[1 - moved], &cable.planned[moved],
                                    &cable.found[moved]};
  }
  for (const auto& [port, move] : by_found) {
    const auto other = by_found.find(*move.planned);
    const bool swapped = other != by_found.end() && *other->second.planned == port;
    if (swapped && other->first < port) {
      continue;
    }
    Finding& finding = findings.emplace_back(Finding{
        .code = "cable_miswired",
        .severity = Severity::kWarning,
        .subject = subject_of(move.cable->found),
        .summary = move.fact(),
        .action =
            fmt::format("Move that end to {}, or correct the plan.", describe(*move.planned))});
    if (swapped) {
      finding.evidence = {finding.summary, other->second.fact()};
      finding.summary = fmt::format("The cables in {} and {} are in each other's ports.",
                                    describe(port), describe(other->first));
      finding.action = fmt::format("Swap the cables in {} and {}.", describe_with_labels(port),
                                   describe_with_labels(other->first));
    }
  }
}

void add_missing(const Comparison& comparison,
                 const std::function<bool(const Difference&)>& is_known,
                 std::vector<Finding>& findings) {
  constexpr std::size_t kFewestOfOneNode = 4;
  std::map<std::string, std::vector<const Difference*>> by_absent;
  for (std::size_t index = 0; index < comparison.absent.size(); ++index) {
    if (const Difference& cable = comparison.cabling.missing[index];
        !is_known || !is_known(cable)) {
      by_absent[comparison.absent[index]].push_back(&cable);
    }
  }
  for (const auto& [node, cables] : by_absent) {
    std::vector<std::string> lines;
    const bool together = !node.empty() && cables.size() >= kFewestOfOneNode;
    for (const Difference* cable : cables) {
      lines.push_back(fmt::format("{} from {} is planned, and is not there.",
                                  name_cable(cable->planned[0]), name_ends(cable->planned)));
      if (!together) {
        findings.push_back({.code = "cable_missing",
                            .severity = Severity::kWarning,
                            .subject = subject_of(cable->planned),
                            .summary = lines.back()});
        findings.back().evidence.assign(node.empty() ? 0 : 1,
                                        fmt::format("The fabric has no {}.", node));
      }
    }
    if (together) {
      findings.push_back(
          {.code = "cable_missing",
           .severity = Severity::kWarning,
           .subject = subject_of(cables[0]->planned),
           .summary =
               fmt::format("The fabric has no {}, so {} of its planned cables are not there.", node,
                           cables.size()),
           .action = fmt::format("Check that {} has power, and has that name.", node),
           .evidence = abridged(std::move(lines))});
    }
  }
}

void add_unplanned(const std::vector<Difference>& unplanned, std::vector<Finding>& findings) {
  constexpr std::size_t kMostApart = 10;
  std::vector<std::string> lines;
  for (const Difference& cable : unplanned) {
    lines.push_back(fmt::format("The cable from {} is in no plan.", name_ends(cable.found)));
    if (unplanned.size() <= kMostApart) {
      findings.push_back(
          {.code = "cable_unplanned", .subject = subject_of(cable.found), .summary = lines.back()});
    }
  }
  if (unplanned.size() > kMostApart) {
    findings.push_back({.code = "cable_unplanned",
                        .summary = fmt::format("{} cables are in no plan.", unplanned.size()),
                        .action = "Add them to the plan, or take them out.",
                        .evidence = abridged(std::move(lines))});
  }
}

}  // namespace

std::vector<Finding> cabling_findings(const Comparison& comparison,
                                      const std::function<bool(const Difference&)>& is_known) {
  const Cabling& cabling = comparison.cabling;
  const std::size_t known = is_known ? std::ranges::count_if(cabling.missing, is_known) : 0;
  if (4 * (cabling.matched + comparison.unconfirmed + known) < comparison.planned &&
      comparison.planned >= 4) {
    return {
        {.code = "cable_missing",
         .severity = Severity::kWarning,
         .summary =
             fmt::format("Only {} of {} planned cables match, so the plan may be another fabric's.",
                         cabling.matched, comparison.planned),
         .action =
             "Check that the plan is this fabric's, and that its names are those of the nodes."}};
  }
  std::vector<Finding> findings;
  add_miswired(cabling.miswired, findings);
  add_missing(comparison, is_known, findings);
  add_unplanned(cabling.unplanned, findings);
  return findings;
}

std::vector<std::string> cabling_notes(const Comparison& comparison) {
  std::vector<std::string> notes;
  if (comparison.unconfirmed > 0) {
    notes.push_back(fmt::format("Not confirmed, as the far end has no name or does not answer: {}.",
                                count_of(comparison.unconfirmed, "planned cable")));
  }
  if (!comparison.flaws.empty()) {
    notes.push_back(fmt::format("Left out of the cabling plan: {}. The first is {}.",
                                count_of(comparison.flaws.size(), "row"), comparison.flaws[0]));
  }
  return notes;
}

}  // namespace ibmedic::fabric
