#include "lib/diagnosis/sweep/cables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "lib/base/text.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::fabric {
namespace {

constexpr std::size_t kMostRemoved = 2000;
constexpr double kRemovedKept = 90 * 24 * 3600;
// Long enough to be seen by whoever polls the report.
constexpr double kChangeShown = 60;

using Serials = std::pair<std::string, std::string>;

Serials serials_of(const KnownLink& link) {
  return std::minmax(link.ends[0].label.serial, link.ends[1].label.serial);
}

std::string name_serials(const Serials& serials) {
  return serials.first.empty() || serials.first == serials.second
             ? serials.second
             : serials.first + " and " + serials.second;
}

// It may have been turned round.
LinkHistory record_of(KnownLink earlier, const KnownLink& link) {
  LinkHistory history = std::move(earlier.history);
  if (earlier.ends[0].label.serial != link.ends[0].label.serial) {
    std::ranges::reverse(history.signals);
    for (CounterHistory& counter : history.counters) {
      counter.end = 1 - counter.end;
    }
  }
  for (SignalHistory& signal : history.signals) {
    signal.reading = nullptr;  // that was another port's
  }
  return history;
}

std::string describe_record(const LinkHistory& history) {
  std::vector<std::string> parts;
  if (!history.flaps.gains.empty()) {
    parts.push_back(count_of(history.flaps.gains.size(), "flap"));
  }
  if (!history.counters.empty()) {
    parts.emplace_back("growing error counters");
  }
  if (std::ranges::any_of(history.signals, [](const auto& end) { return !end.notable.empty(); })) {
    parts.emplace_back("many bit errors");
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

}  // namespace

void Cables::remove(const KnownLink& link, double now) {
  if (serials_of(link).second.empty()) {
    return;
  }
  std::erase_if(removed_, [&](const KnownLink& old) {
    return !old.absence || now - old.absence->since > kRemovedKept;
  });
  if (removed_.size() == kMostRemoved) {
    removed_.erase(removed_.begin());
  }
  removed_.emplace_back(link).absence = Absence{.since = now};
}

void Cables::note_moves(const KnownLinks& links, const Topology& topology, const PortIndex& ports,
                        double now) {
  // A node that is new has been put in place of another, whose cable has stayed.
  std::set<Guid> known;
  for (const auto& [key, link] : links) {
    known.insert({key.first.guid, key.second.guid});
  }
  std::set<LinkId> noted;
  for (const std::size_t side : {0U, 1U}) {
    for (const auto& [key, link] : links) {
      const auto port = ports.find(link.ends.at(side).key());
      const LinkId present = port == ports.end() ? kNoLink : topology.port(port->second).link;
      if (present == kNoLink) {
        continue;
      }
      const PortRef far = topology.peer(port->second);
      if (const KnownEnd& was = link.ends.at(1 - side); key_of(topology, far) != was.key() &&
                                                        known.contains(topology.guid_of(far)) &&
                                                        noted.insert(present).second) {
        changes_.push_back(
            {{.code = "cable_moved",
              .subject = link_subject(topology, present),
              .summary = fmt::format("{} is now cabled to {}; it was to {}.",
                                     describe(link.ends.at(side).label),
                                     describe(link_end(topology, far)), describe(was.label))},
             now});
      }
    }
  }
}

std::optional<KnownLink> Cables::take_earlier(const KnownLink& link,
                                              std::span<const KnownLink* const> down) {
  const Serials serials = serials_of(link);
  if (const auto found = std::ranges::find(removed_, serials, serials_of);
      found != removed_.end()) {
    KnownLink earlier = std::move(*found);
    removed_.erase(found);
    return earlier;
  }
  const auto found =
      std::ranges::find(down, serials, [](const KnownLink* one) { return serials_of(*one); });
  return found == down.end() ? std::nullopt : std::optional(**found);
}

void Cables::follow(std::span<const Plugged> plugged, const KnownLinks& links, double now) {
  std::erase_if(changes_, [&](const Change& change) { return now - change.time > kChangeShown; });
  std::vector<std::pair<KnownLink*, Serials>> arrivals;  // with the serials that were there before
  for (const auto& [link, readings] : plugged) {
    std::array serials{link->ends[0].label.serial, link->ends[1].label.serial};
    bool replaced = false;
    for (const std::size_t side : {0U, 1U}) {
      const Module* module = readings.at(side) ? readings.at(side)->module.get() : nullptr;
      if (module != nullptr && !module->serial.empty()) {
        replaced = replaced || (!serials.at(side).empty() && serials.at(side) != module->serial);
        serials.at(side) = module->serial;
      }
    }
    const Serials before = serials_of(*link);
    if (replaced) {
      remove(*link, now);
      link->history = {};
    }
    link->ends[0].label.serial = serials[0];
    link->ends[1].label.serial = serials[1];
    if (serials_of(*link) != before) {
      arrivals.emplace_back(link, replaced ? before : Serials());
    }
  }

  std::vector<const KnownLink*> down;
  for (auto entry = links.begin(); !arrivals.empty() && entry != links.end(); ++entry) {
    if (!entry->second.up) {
      down.push_back(&entry->second);
    }
  }
  for (const auto& [link, before] : arrivals) {
    const std::string serials = name_serials(serials_of(*link));
    Finding change{.code = "cable_replaced", .subject = link->subject()};
    if (!before.second.empty()) {
      change.summary =
          fmt::format("The cable is now {}; it was {}.", serials, name_serials(before));
    }
    if (const std::optional<KnownLink> earlier = take_earlier(*link, down)) {
      link->history = record_of(*earlier, *link);
      // Its host may only have got another adapter.
      if (const std::string place = describe(earlier->subject());
          place != describe(change.subject)) {
        change.code = "cable_moved";
        change.evidence.assign(change.summary.empty() ? 0 : 1, change.summary);
        change.summary = fmt::format("The cable {} is now here; it was the {}.", serials, place);
      }
      if (const std::string record = describe_record(link->history); !record.empty()) {
        change.evidence.push_back(fmt::format("It keeps its record, which has {}.", record));
      }
    }
    if (!change.summary.empty()) {
      std::erase_if(changes_,
                    [&](const Change& old) { return old.finding.subject == change.subject; });
      changes_.push_back({std::move(change), now});
    }
  }
}

std::vector<Finding> Cables::changes() const {
  std::vector<Finding> findings;
  std::ranges::transform(changes_, std::back_inserter(findings), &Change::finding);
  return findings;
}

}  // namespace ibmedic::fabric
