#include "lib/report/words.hpp"

#include <fmt/format.h>

#include <set>
#include <span>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/report/catalogue.hpp"
#include "lib/report/ping_words.hpp"

namespace ibmedic {
namespace {

void tell_silence(const Symptom& symptom, const SilenceFigures& silence, Finding& finding) {
  const std::string& host = symptom.subject.host;
  if (!silence.span) {
    finding.summary = fmt::format("{} is expected, and has never reported.", host);
    finding.action = "Start ibmedic-agent there, with this cluster's key and collectors.";
    return;
  }
  const std::string span = format_duration(std::chrono::floor<std::chrono::seconds>(*silence.span));
  if (symptom.kind == Kind::kStalled) {
    finding.summary =
        fmt::format("{} ran out of RNR retries sending to {}; its adapter still acknowledges.",
                    count_of(silence.watchers.size(), "host"), host);
    finding.action =
        fmt::format("Look for hung or starved processes on {}. The path to it works.", host);
    for (const auto& [watcher, detail] : silence.watchers) {
      finding.evidence.push_back(fmt::format("{} to {}: {}.", watcher, host, detail));
    }
  } else if (symptom.kind == Kind::kUnreachable) {
    finding.summary = fmt::format(
        "{} has been silent for {}, on the fabric and on the management network.", host, span);
    finding.action =
        "Check its power and its console. If it is gone for good, run `ibmedic forget` with its "
        "name.";
  } else {
    finding.summary = fmt::format("The agent on {} has not reported for {}{}.", host, span,
                                  silence.answers_pings ? ", but still answers probes on the fabric"
                                  : silence.host_is_up  ? ", but the host is up"
                                                        : "");
    finding.action = silence.answers_pings
                         ? "Check its management network, and the agent's log. The fabric works."
                         : "Run `systemctl status ibmedic-agent` on it.";
  }
}

Finding tell(const Symptom& symptom, std::span<const Symptom> explained = {});

// The hosts, or else the switches and cables, that some symptoms are on.
std::string name_parts(std::span<const Symptom> symptoms) {
  std::set<std::string> hosts;
  std::set<std::string> others;
  for (const Symptom& one : symptoms) {
    if (const std::string host = one.subject.own_host(); !host.empty()) {
      hosts.insert(host);
    } else {
      others.insert(describe(one.subject));
    }
  }
  const std::string rest = others.size() > 2
                               ? count_of(others.size(), "trunk or switch", "trunks and switches")
                               : fmt::format("{}", fmt::join(others, " and "));
  return name_hosts({hosts.begin(), hosts.end()}) +
         (hosts.empty() || rest.empty() ? "" : ", and ") + rest;
}

void tell_common(const Symptom& symptom, const CommonFigures& common,
                 std::span<const Symptom> members, Finding& finding) {
  const std::string where =
      symptom.subject.kind == Subject::Kind::kSwitch ? " on " + describe(symptom.subject) : "";
  const auto counted = [&](const char* what) {
    return (common.all ? "All " : "") + count_of(common.count, what) + where;
  };
  const std::string hosts = name_hosts(symptom.cut_off_hosts);
  finding.action = "Check the power and the log of the switch that they share.";
  switch (symptom.kind) {
    case Kind::kDown:
      finding.summary = fmt::format("{} went down at once.", counted("host port"));
      break;
    case Kind::kUnmanaged:
      finding.summary = fmt::format("{} wait for a subnet manager.", counted("host port"));
      finding.action = "Check that a subnet manager runs and reaches them.";
      break;
    case Kind::kFlapping:
      finding.summary =
          fmt::format("The links of {} hosts{} keep going down.", common.hosts, where);
      break;
    case Kind::kUnreachable:
      finding.summary =
          fmt::format("{} fell silent at once, on the fabric and on the management network: {}.",
                      counted("host"), hosts);
      finding.action = "Check the power of the rack or the chassis that they share.";
      break;
    case Kind::kSilent:
      if (const auto* first = std::get_if<SilenceFigures>(&members.front().figures);
          first != nullptr && !first->span) {
        finding.summary = fmt::format("{} are expected, and have never reported: {}.",
                                      count_of(common.count, "agent"), hosts);
        finding.action = tell(members.front()).action;
      } else {
        finding.summary = fmt::format("{} have stopped reporting: {}.", counted("agent"), hosts);
        finding.action = "Check the management network, the collector's too, and the cluster key.";
      }
      break;
    case Kind::kErrors:
      finding.summary = fmt::format("S{} has {} on {} cables.", describe(symptom.subject).substr(1),
                                    common.code == "bit_errors"       ? "too many bit errors"
                                    : common.code == "optics_failing" ? "failing optics"
                                                                      : "growing error counters",
                                    common.count);
      finding.action = "Read the switch's log, and check its temperature and its power.";
      break;
    case Kind::kCongestion:
      finding.summary =
          fmt::format("Packets wait or are dropped under load at {}.", name_parts(members));
      finding.action.clear();
      break;
    default: {
      const Finding first = tell(members.front());
      finding.summary = first.summary;
      finding.action = first.action;
      finding.evidence = {fmt::format("On {}.", name_parts(members))};
    }
  }
}

Finding tell(const Symptom& symptom, std::span<const Symptom> explained) {
  Finding finding;
  if (const auto* told = std::get_if<Reported>(&symptom.figures)) {
    finding = **told;
  } else if (const auto* loss = std::get_if<LossFigures>(&symptom.figures)) {
    tell_loss(symptom, *loss, finding);
  } else if (const auto* delay = std::get_if<DelayFigures>(&symptom.figures)) {
    tell_delay(symptom, *delay, finding);
  } else if (const auto* silence = std::get_if<SilenceFigures>(&symptom.figures)) {
    tell_silence(symptom, *silence, finding);
  } else {
    tell_common(symptom, std::get<CommonFigures>(symptom.figures), explained, finding);
  }
  finding.code = code_of(symptom);
  if (const CatalogueEntry* entry = find_code(finding.code); finding.action.empty() && entry) {
    finding.action = entry->remedy;
  }
  return finding;
}

void add_line(std::string line, Finding& finding) {
  if (line != finding.summary && std::ranges::count(finding.evidence, line) == 0) {
    finding.evidence.push_back(std::move(line));
  }
}

void quote(const Fault& fault, Finding& finding) {
  constexpr std::size_t kMostQuoted = 8;
  const std::string part = fault.explained.empty() ? "" : part_id(fault.lead.subject);
  // Its summary has said all that its victims would.
  const bool has_victims = fault.lead.source == Source::kCommonCause &&
                           !fault.lead.cut_off_hosts.empty() && fault.lead.kind != Kind::kFlapping;
  std::size_t quoted = 0;
  for (const Symptom& other : fault.explained) {
    if (has_victims || quoted == kMostQuoted) {
      return;
    }
    if ((other.kind == Kind::kRetries && fault.lead.kind != Kind::kRetries) ||
        other.source == Source::kCommonCause) {
      continue;
    }
    ++quoted;
    Finding told = tell(other);
    if (part_id(other.subject) != part && !other.is_vague()) {
      const bool names_part = other.kind != Kind::kErrors || other.source != Source::kSweep;
      add_line(names_part ? told.summary : describe(other.subject) + ": " + told.summary, finding);
      continue;
    }
    add_line(std::move(told.summary), finding);
    for (std::string& line : told.evidence) {
      add_line(std::move(line), finding);
    }
    finding.loss_rate = finding.loss_rate ? finding.loss_rate : told.loss_rate;
    finding.bit_error_rates =
        finding.bit_error_rates ? finding.bit_error_rates : told.bit_error_rates;
    finding.size_bytes = finding.size_bytes ? finding.size_bytes : told.size_bytes;
    if (finding.crossing_hosts.empty() && !other.is_vague()) {
      finding.crossing_hosts = other.crossing_hosts;
    }
  }
}

}  // namespace

Finding to_finding(const Fault& fault) {
  const Symptom& lead = fault.lead;
  Finding finding = tell(lead, fault.explained);
  finding.severity = lead.severity;
  finding.subject = lead.subject;
  finding.alternatives = lead.alternatives;
  finding.cut_off_hosts =
      lead.kind == Kind::kSilent ? std::vector<std::string>() : lead.cut_off_hosts;
  finding.crossing_hosts = lead.crossing_hosts;
  finding.unchecked = lead.unchecked;
  finding.fabric = lead.fabric;
  if (lead.far_end) {
    add_line(fmt::format("Its cable leads to {}.", describe(*lead.far_end)), finding);
  }
  if (!lead.rail.empty()) {
    add_line(fmt::format("This is on the rail of {}. A topology.conf has one switch for all rails, "
                         "so if it names another rail's, look at the one in the same place on this "
                         "rail.",
                         lead.rail),
             finding);
  }
  if (lead.auxiliary && !lead.subject.own_host().empty()) {
    add_line(kAuxiliaryPortNote, finding);
  }
  quote(fault, finding);
  return finding;
}

}  // namespace ibmedic
