#include "lib/diagnosis/correlate/explains.hpp"

#include "lib/diagnosis/paths/part.hpp"

namespace ibmedic::diagnosis {
namespace {

using enum Kind;

template <typename... Some>
constexpr unsigned kinds(Some... some) {
  return ((1U << static_cast<unsigned>(some)) | ...);
}

// Where the effect is, seen from the cause.
enum class Place : std::uint8_t {
  kSame,   // on its part, or with that among its alternatives
  kBelow,  // on a part that depends on it, and not from before it
  kHost,   // on the host whose port it is, from about the same time
  kAnywhere,
};

struct Rule {
  unsigned causes = 0;
  Place place = Place::kSame;
  unsigned effects = 0;
};

constexpr unsigned kOfPath = kinds(kFlapping, kDown, kUnmanaged, kDead, kLoss, kErrors);
constexpr unsigned kOfAgent = kinds(kUnreachable, kStalled, kSilent);

constexpr std::array kRules = std::to_array<Rule>({
    {kinds(kFlapping, kDown, kUnmanaged, kDead), Place::kSame, kinds(kUnmanaged)},
    {kOfPath, Place::kSame, kinds(kFlapping, kDown, kDead, kLoss, kErrors, kCongestion)},
    {kinds(kLoss, kCongestion), Place::kSame, kinds(kDelay)},
    {kinds(kDown, kUnreachable), Place::kSame, kOfAgent},
    {kinds(kNoDevice, kUnreachable), Place::kBelow, kOfPath | kinds(kQpFailure)},
    {kinds(kFlapping, kDown, kUnmanaged, kDead), Place::kBelow, kOfPath},
    {kinds(kDown), Place::kBelow, kOfAgent},
    {kinds(kLoss), Place::kBelow, kinds(kErrors)},
    {kinds(kDown), Place::kHost, kinds(kSilent)},
    {kinds(kUnmanaged), Place::kAnywhere, kinds(kUnmanaged)},
    {kOfPath | kinds(kUnreachable, kCongestion), Place::kAnywhere, kinds(kRetries)},
});

// A cause may be noticed later than its effects, and by a sweep much later.
Duration slack_of(const Symptom& cause) { return cause.source == Source::kSweep ? 45s : 10s; }

bool depends_on(const Subject& part, const Symptom& cause, const PartGraph& graph) {
  const std::string host = part.own_host();
  if (cause.subject.kind == Subject::Kind::kHost) {
    return cause.subject.device.empty() && host == cause.subject.host;
  }
  if (!cause.subject.own_host().empty()) {
    return false;
  }
  if (std::ranges::binary_search(cause.cut_off_hosts, host)) {
    return true;
  }
  // What some of a switch's ports have in common says nothing of the others.
  if (cause.subject.kind != Subject::Kind::kSwitch || cause.source == Source::kCommonCause) {
    return false;
  }
  const PartGraph::Port* port = host.empty() ? nullptr : graph.find(part);
  return paths::is_cable_of(part, cause.subject) ||
         (port != nullptr && port->leaf >= 0 && graph.leaves()[port->leaf].rail.empty() &&
          paths::same_subject(graph.leaves()[port->leaf].subject, cause.subject));
}

// Whether it may settle which of a symptom's alternatives is at fault. Counters do not tell how
// much a cable loses, but pings that have measured a faint loss rule it out for a grave one.
bool may_pick(const Symptom& cause, const Symptom& effect) {
  return !cause.is_vague() && (cause.source != Source::kPings || cause.severity >= effect.severity);
}

bool holds(Place place, const Symptom& cause, const Symptom& effect, const PartGraph& graph) {
  const auto is_below = [&](const Subject& part) { return depends_on(part, cause, graph); };
  switch (place) {
    case Place::kSame:
      return is_same_part(cause, effect) ||
             (effect.has_alternative(cause.subject) && may_pick(cause, effect));
    case Place::kBelow:
      return effect.began >= cause.began - slack_of(cause) &&
             (is_below(effect.subject) || std::ranges::any_of(effect.alternatives, is_below));
    case Place::kHost:
      return std::chrono::abs(effect.began - cause.began) <= slack_of(cause) &&
             !effect.subject.host.empty() && cause.subject.own_host() == effect.subject.host;
    default:
      return effect.kind == kRetries || cause.subject.kind == Subject::Kind::kFabric;
  }
}

}  // namespace

int level_of(const Subject& subject) {
  return subject.kind == Subject::Kind::kFabric ? 0 : subject.own_host().empty() ? 1 : 2;
}

std::array<int, 7> rank_of(const Symptom& symptom) {
  const Subject& subject = symptom.subject;
  const auto* common = std::get_if<CommonFigures>(&symptom.figures);
  // A host says more of its port's state than a switch does, and a sweep names both of its ends.
  const int ends = static_cast<int>(subject.ends.size());
  return {symptom.kind == kRetries ? 2 : symptom.is_vague(),
          (2 * level_of(subject)) + (level_of(subject) == 1 && ends > 0),
          common != nullptr && symptom.kind != kFlapping,
          static_cast<int>(symptom.kind),
          common != nullptr && !common->all,
          subject.kind == Subject::Kind::kHost && subject.device.empty() ? -3
          : symptom.kind == kDown                                        ? ends
                                                                         : -ends,
          symptom.unchecked};
}

bool is_inactive(const Symptom& symptom) {
  return symptom.kind == kDown || symptom.kind == kUnmanaged;
}

bool is_same_part(const Symptom& one, const Symptom& other) {
  if (one.subject.kind != Subject::Kind::kFabric || other.subject.kind != Subject::Kind::kFabric) {
    return part_id(one.subject) == part_id(other.subject);
  }
  if ((one.kind == kCongestion) != (other.kind == kCongestion)) {
    return false;
  }
  return (one.cut_off_hosts.empty() && other.cut_off_hosts.empty()) ||
         std::ranges::any_of(one.cut_off_hosts, [&](const std::string& host) {
           return std::ranges::binary_search(other.cut_off_hosts, host);
         });
}

bool explains(const Symptom& cause, const Symptom& effect, const PartGraph& graph) {
  if (!cause.fabric.empty() && !effect.fabric.empty() && cause.fabric != effect.fabric) {
    return false;
  }
  if (cause.kind == effect.kind && code_of(cause) == code_of(effect) &&
      is_same_part(cause, effect)) {
    return true;
  }
  const bool is_remark = cause.severity == Severity::kInfo && cause.kind != kCongestion;
  return !is_remark && std::ranges::any_of(kRules, [&](const Rule& rule) {
    return (rule.causes & kinds(cause.kind)) != 0 && (rule.effects & kinds(effect.kind)) != 0 &&
           holds(rule.place, cause, effect, graph);
  });
}

}  // namespace ibmedic::diagnosis
