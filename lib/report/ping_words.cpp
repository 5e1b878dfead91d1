#include "lib/report/ping_words.hpp"

#include <fmt/format.h>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic {
namespace {

using Part = Subject::Kind;
using Place = LossFigures::Place;

// A summary's first words, so that it is a sentence without the subject printed above it.
std::string opening(const Symptom& symptom) {
  const std::string text = describe(symptom.subject);
  const Part part = symptom.subject.kind;
  return (part == Part::kFabric   ? "The fabric as a whole"
          : part == Part::kSwitch ? "S" + text.substr(1)
                                  : "The " + text) +
         (symptom.alternatives.empty() ? "" : ", or one of its alternatives,");
}

std::string action_for(const Symptom& symptom) {
  if (!symptom.alternatives.empty()) {
    return "Compare the port counters of this part and its alternatives before replacing any.";
  }
  switch (symptom.subject.kind) {
    case Part::kLink:
      return symptom.kind == Kind::kDelay
                 ? "Look for standing congestion or a rate limit on this link's ports."
                 : "Reseat the cable at both ends; replace it if the loss goes on.";
    case Part::kSwitch:
      return symptom.kind == Kind::kDead ? "Check the switch's power and its log."
                                         : "Read the switch's log and the counters of its ports.";
    case Part::kPair:
      return "Probe each of the two hosts from a third, and compare their GID, MTU and partition.";
    default:
      return "Look at what all hosts share: the switches, the subnet manager, and congestion.";
  }
}

void tell_corruption(const Symptom& symptom, const LossFigures& loss, Finding& finding) {
  if (loss.place == Place::kPart) {
    finding.summary = fmt::format("{} of {} through {} arrived with wrong content.", loss.lost,
                                  count_of(loss.crossed, "probe"), describe(symptom.subject));
    finding.action =
        "Take it out of service. Links have checksums, so suspect an adapter or memory.";
  } else {
    finding.summary =
        fmt::format("{} between {} arrived with wrong content, too few to tell whose fault it is.",
                    count_of(loss.lost, "probe"), name_hosts(loss.hosts));
    finding.action = "Run `ibmedic probe HOST --soak 10m` between these hosts.";
  }
}

void tell_unplaced(const Symptom& symptom, const LossFigures& loss, Finding& finding) {
  const std::string hosts = name_hosts(loss.hosts);
  if (loss.place == Place::kRoutes) {
    finding.summary = fmt::format(
        "{} of round trips are lost at {}, but none within the leaf, nor by its other hosts.",
        format_percent(loss.rate), hosts);
    finding.action = "Compare its routes, and the switches' routes to it, with a neighbour's.";
    return;
  }
  if (loss.place == Place::kUnknown) {
    finding.summary =
        fmt::format("{} of round trips between some of {} are lost, and no one part explains it.",
                    format_percent(loss.rate), hosts);
    finding.action =
        "Look at the switches between them. With a true topology and routes the cable is named.";
    finding.evidence = {fmt::format("{} of {} lost between {}.", loss.lost,
                                    count_of(loss.crossed, "probe"), count_of(loss.pairs, "pair"))};
    return;
  }
  finding.summary =
      symptom.kind == Kind::kDead
          ? fmt::format("No probe reaches {} at once, whose ports are up: {}.",
                        count_of(loss.hosts.size(), "host"), hosts)
          : fmt::format("{} of round trips are lost at {}, and at hosts next by name.",
                        format_percent(loss.rate), hosts);
  finding.action =
      "Check the switch that they share. Give the collector a topology to have it named.";
}

void tell_placed(const Symptom& symptom, const LossFigures& loss, Finding& finding) {
  const std::string rate = format_percent(loss.rate);
  const std::string probes = count_of(loss.crossed, "probe");
  finding.action = action_for(symptom);
  if (symptom.kind == Kind::kDead) {
    finding.summary = fmt::format("{} passes nothing: {} lost between {}.", opening(symptom),
                                  count_of(loss.lost, "probe"), count_of(loss.pairs, "pair"));
  } else if (loss.size > 0) {
    finding.size_bytes = loss.size;
    finding.summary =
        fmt::format("{} loses {} of round trips of {}, while small ones pass: {} of {}.",
                    opening(symptom), rate, format_bytes(loss.size), loss.lost, probes);
    if (symptom.alternatives.empty()) {
      finding.action = "Compare the MTU at both ends of the link; if it agrees, replace the cable.";
    }
  } else {
    finding.summary =
        fmt::format("{} loses {} of round trips{}: {} of {}.", opening(symptom), rate,
                    symptom.kind == Kind::kCongestion ? " under load" : "", loss.lost, probes);
  }
  if (loss.busy && symptom.kind == Kind::kLoss) {
    finding.action = "Run `ibmedic check` there once it is idle: a job's own load can cause this.";
    finding.evidence.emplace_back(
        "The port was busy, and its error counters do not account for this.");
  }
}

}  // namespace

void tell_loss(const Symptom& symptom, const LossFigures& loss, Finding& finding) {
  constexpr std::size_t kMostQuoted = 3;
  if (loss.corrupt) {
    return tell_corruption(symptom, loss, finding);
  }
  (loss.place == Place::kPart ? tell_placed : tell_unplaced)(symptom, loss, finding);
  finding.loss_rate = loss.rate;
  auto& evidence = finding.evidence;
  if (symptom.kind == Kind::kCongestion) {
    finding.action.clear();
  }
  if (loss.delay_us > 0) {
    evidence.push_back(
        fmt::format("Round trips took {} meanwhile.", format_microseconds(loss.delay_us)));
  }
  if (loss.only_from) {
    evidence.push_back(
        fmt::format("Only the direction out of {} is affected.", describe(*loss.only_from)));
  }
  if (loss.errors > 0) {
    evidence.push_back(fmt::format("Its error counters grew by {}.", loss.errors));
  } else if (loss.discards > 0) {
    evidence.push_back(fmt::format("Its ports discarded {}, and counted no errors.",
                                   count_of(loss.discards, "packet")));
  }
  const std::size_t quoted = std::min(loss.completions.size(), kMostQuoted);
  std::copy_n(loss.completions.begin(), quoted, std::back_inserter(evidence));
  if (const std::size_t more = loss.completions.size() - quoted; more > 0) {
    evidence.push_back(fmt::format("{} ended in status 12.", count_of(more, "more connection")));
  }
}

void tell_delay(const Symptom& symptom, const DelayFigures& delay, Finding& finding) {
  const std::string time = format_microseconds(delay.delay_us);
  if (symptom.subject.kind == Part::kHost) {
    finding.summary = fmt::format("Even the quickest round trips of {} take {} longer than others.",
                                  describe(symptom.subject), time);
    finding.action = "Look for standing congestion, a rate limit or pause frames on its port.";
  } else {
    finding.summary = fmt::format("{} adds {} to even the quickest round trip of {}.",
                                  opening(symptom), time, count_of(delay.pairs, "pair"));
    finding.action = action_for(symptom);
  }
  if (symptom.kind == Kind::kCongestion) {
    finding.action.clear();
  }
}

}  // namespace ibmedic
