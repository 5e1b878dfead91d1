#include "lib/diagnosis/detect/loss/revision.hpp"

#include "lib/diagnosis/detect/loss/symptoms.hpp"

namespace ibmedic::diagnosis {
namespace {

// The share of a symptom's failures in the window that lies on these others' pairs.
double share_covered(const Scope& scope, const Symptom& old, const Window& window,
                     const std::vector<const Symptom*>& others) {
  double all = 0;
  double covered = 0;
  for (const PingFailure& failure : window.failures) {
    if (const PortPair pair = scope.pings.ports_of(failure.pair); old.crossing.has(pair)) {
      all += scope.failed(failure);
      const bool is_theirs =
          std::ranges::any_of(others, [&](auto* one) { return one->crossing.has(pair); });
      covered += is_theirs ? scope.failed(failure) : 0;
    }
  }
  return all > 0 ? covered / all : 0;
}

// `whole`: the window has all that the old symptom was named for.
bool may_replace(const Symptom& other, const Symptom& old, bool whole) {
  // A worse fault that has come since only hides it.
  if (other.began > old.began + 2s && other.crossing.rate >= 4 * old.crossing.rate) {
    return false;
  }
  // No ping tells a dead leaf from all of its cables.
  if (old.kind == Kind::kDead && !old.cut_off_hosts.empty() &&
      paths::is_cable_of(other.subject, old.subject)) {
    return false;
  }
  // With less evidence a window may move the blame to what is new, but neither blur it nor release
  // a host.
  return whole || (other.serial > old.serial &&
                   (has_no_part(old) || (!has_no_part(other) && old.subject.own_host().empty())));
}

}  // namespace

bool has_no_part(const Symptom& symptom) {
  return symptom.is_vague() || symptom.subject.kind == Subject::Kind::kFabric;
}

bool may_be_brief(const Symptom& symptom) {
  // One dead spine among several costs each pair only a share of its pings, as a failover does.
  return has_no_part(symptom) && symptom.cut_off_hosts.empty() &&
         (symptom.kind == Kind::kLoss ||
          (symptom.kind == Kind::kDead && symptom.subject.kind == Subject::Kind::kSwitch));
}

Symptom* find_dead_leaf(const Scope& scope, std::span<Symptom> known, const Symptom& found,
                        const Window& window) {
  const auto leaf = std::ranges::find_if(known, [&](const Symptom& old) {
    return old.kind == Kind::kDead && !old.cut_off_hosts.empty() &&
           paths::is_cable_of(found.subject, old.subject);
  });
  if (leaf == known.end()) {
    return nullptr;
  }
  std::size_t pairs = 0;
  std::size_t clean = 0;
  for (const localise::PairCount& count : window.counts) {
    if (count.sent > 0 && std::ranges::binary_search(leaf->cut_off_hosts,
                                                     scope.group().endpoints[count.src].end.host)) {
      ++pairs;
      clean += count.lost == 0 ? 1 : 0;
    }
  }
  return 10 * clean <= pairs ? &*leaf : nullptr;
}

Symptom* find_same(std::span<Symptom> known, const Symptom& found,
                   const std::set<std::uint64_t>& taken) {
  auto same = std::ranges::find(known, part_id(found.subject),
                                [](const Symptom& old) { return part_id(old.subject); });
  if (same == known.end()) {
    same = std::ranges::find_if(known, [&](const Symptom& old) {
      return !taken.contains(old.serial) &&
             (found.has_alternative(old.subject) || old.has_alternative(found.subject));
    });
  }
  return same == known.end() ? nullptr : &*same;
}

void renew(Symptom& old, Symptom found, Purpose purpose) {
  constexpr std::uint64_t kEnough = 30;
  const auto* was = std::get_if<LossFigures>(&old.figures);
  auto& figures = std::get<LossFigures>(found.figures);
  if (purpose == Purpose::kOther && was != nullptr && figures.lost < std::min(was->lost, kEnough)) {
    return;
  }
  // What may as well be another part's loss does not make a host's faint one grave.
  if (found.is_vague() && !old.is_vague() && !old.subject.own_host().empty() &&
      found.severity > old.severity) {
    return;
  }
  // Which of several equal paths comes first is chance, and a part that has been named exactly is
  // not put in doubt by a window with fewer losses.
  if (found.is_vague() &&
      (part_id(found.subject) == part_id(old.subject) || found.has_alternative(old.subject))) {
    std::ranges::replace_if(
        found.alternatives,
        [&](const Subject& one) { return part_id(one) == part_id(old.subject); }, found.subject);
    found.subject = old.subject;
    found.alternatives.resize(old.is_vague() ? found.alternatives.size() : 0);
  }
  // Without routes it is not known which of the answered pings went round a dead trunk.
  if (old.kind == Kind::kDead && found.kind == Kind::kLoss && !found.crossing.by_tables &&
      found.subject.kind == Subject::Kind::kLink && found.subject.own_host().empty() &&
      !may_be_load(figures.rate)) {
    found.kind = Kind::kDead;
    figures.rate = 1;
    figures.crossed = figures.lost;
  }
  // A cable that was convicted while idle is not acquitted by a job, nor by a little luck.
  if (old.severity == Severity::kCritical && found.kind == Kind::kLoss && figures.rate >= 0.005) {
    found.severity = Severity::kCritical;
  }
  const double change = found.crossing.rate / std::max(old.crossing.rate, 1e-9);
  if (purpose != Purpose::kRise || change <= 1.5) {
    found.crossing.steady_since = old.crossing.steady_since;
  }
  if (part_id(found.subject) == part_id(old.subject)) {
    found.crossing.pairs = pair_set(*found.crossing.pairs, old.crossing.pairs.get());
    found.crossing.listed = old.crossing.listed;
    if (found.kind == Kind::kDead && found.cut_off_hosts.empty()) {
      found.cut_off_hosts = old.cut_off_hosts;  // a window that was in doubt names none
    }
  }
  found.serial = old.serial;
  found.replaced = old.replaced;
  found.began = old.began;
  found.last_seen = std::max(found.last_seen, old.last_seen);
  found.tentative = old.tentative && may_be_brief(found);
  old = std::move(found);
}

void drop_replaced(const Scope& scope, std::vector<Symptom>& known, const Window& window,
                   const std::set<std::uint64_t>& named,
                   std::span<const localise::Fault> suspects) {
  std::set<std::uint64_t> replaced;
  for (const Symptom& old : known) {
    const bool whole = window.from <= old.began + 2s;
    const auto is_it = [&](const localise::Fault& one) {
      return part_id(one.subject) == part_id(old.subject);
    };
    if (named.contains(old.serial) || (!has_no_part(old) && std::ranges::any_of(suspects, is_it))) {
      continue;
    }
    std::vector<const Symptom*> others;
    for (const Symptom& other : known) {
      if (named.contains(other.serial) && may_replace(other, old, whole)) {
        others.push_back(&other);
      }
    }
    if (share_covered(scope, old, window, others) < 0.8) {
      continue;
    }
    replaced.insert(old.serial);
    for (Symptom& heir : known) {
      if (std::ranges::count(others, &heir) > 0 &&
          share_covered(scope, old, window, {&heir}) >= 0.3) {
        heir.replaced.push_back(old.serial);
        heir.tentative = heir.tentative && old.tentative;
        break;
      }
    }
  }
  std::erase_if(known, [&](const Symptom& old) { return replaced.contains(old.serial); });
}

}  // namespace ibmedic::diagnosis
