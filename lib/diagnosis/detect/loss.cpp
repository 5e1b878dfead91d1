// Lost and corrupted pings. A symptom that is known is followed by the pings that cross its part.
// The localiser runs where others fail beyond chance, and now and then to measure the known anew.

#include <bit>

#include "lib/diagnosis/detect/loss/onset.hpp"
#include "lib/diagnosis/detect/loss/orders.hpp"
#include "lib/diagnosis/detect/loss/reading.hpp"
#include "lib/diagnosis/detect/loss/recovery.hpp"
#include "lib/diagnosis/detect/loss/revision.hpp"

namespace ibmedic::diagnosis {
namespace {

// How far back an onset is sought, and how often: a dead cable shows in a second, a faint one in
// minutes.
struct Horizon {
  Duration length;
  Duration period;
};
constexpr std::array<Horizon, 5> kHorizons{
    {{3s, 100ms}, {12s, 500ms}, {48s, 3s}, {190s, 12s}, {kPingsKept, 30s}}};

// Logarithms of the odds against chance.
constexpr double kOddsToProbe = 4;
constexpr double kOddsToLocalise = 6;
constexpr double kOddsOfRise = 14;

// Loss on no one part that is over sooner, as in a failover, is only noted.
constexpr Duration kBrief = 4s;

// The symptoms of one scope, from those of the last round to those of this.
class Follower {
 public:
  Follower(const Scope& scope, std::vector<Symptom> known, Detection& detection)
      : scope_(scope), inputs_(scope.inputs), known_(std::move(known)), detection_(detection) {}

  void run() {
    // The failures of what has just ended leave the evidence only after this round.
    if (!follow_known()) {
      measure_known();
      Duration searched = 0s;
      for (const Horizon& horizon : kHorizons) {
        if (inputs_.is_due(horizon.period)) {
          seek_onset(horizon, std::exchange(searched, horizon.length));
        }
      }
    }
    for (Symptom& symptom : known_) {
      add_completions(symptom);
      detection_.add(std::move(symptom));
    }
  }

 private:
  struct Wish {
    Instant from;
    std::uint64_t serial = 0;
    Purpose purpose = Purpose::kMeasure;
  };

  // Returns whether any has ended.
  bool follow_known() {
    std::set<std::uint64_t> over;
    for (Symptom& symptom : known_) {
      const bool urgent = symptom.tentative || inputs_.now - symptom.began < 10s;
      if (!inputs_.is_due(urgent ? 100ms : symptom.kind == Kind::kDead ? 500ms : 1s)) {
        continue;
      }
      const Course course = follow(scope_, symptom, detection_.before());
      symptom.unchecked = !course.checked;
      if (course.ended) {
        end(symptom, *course.ended);
        over.insert(symptom.serial);
        // Without routes, a dead switch gets some of its trunks named too.
        for (const Symptom& other : known_) {
          if (symptom.kind == Kind::kDead && other.began >= symptom.began - 2s &&
              paths::is_cable_of(other.subject, symptom.subject)) {
            over.insert(other.serial);
          }
        }
        continue;
      }
      if (!course.failures.empty()) {
        symptom.last_seen =
            std::max(symptom.last_seen, course.failures[course.failures.size() / 50].last);
        symptom.tentative = symptom.tentative && !has_lasted(course.failures);
        wish_for_window(symptom, course);
      }
      const bool faint = symptom.kind == Kind::kLoss && symptom.crossing.rate < kFaintLoss;
      const bool unsure = faint || (symptom.is_vague() && symptom.kind != Kind::kCongestion);
      if ((unsure || symptom.unchecked) && inputs_.is_due(urgent ? 1s : 15s)) {
        order_pings(scope_, symptom.subject, symptom.alternatives, symptom.crossing.by_tables,
                    detection_.orders);
      }
    }
    return std::erase_if(known_,
                         [&](const Symptom& symptom) { return over.contains(symptom.serial); }) > 0;
  }

  // A window serves all the symptoms for which it is about as long as they want.
  void measure_known() {
    std::ranges::sort(wanted_, {}, &Wish::from);
    for (auto first = wanted_.begin(); first != wanted_.end();) {
      const Instant limit = first->from + ((inputs_.now - first->from) / 4);
      const auto end = std::ranges::upper_bound(first + 1, wanted_.end(), limit, {}, &Wish::from);
      examine(std::prev(end)->from, {first, end});
      first = end;
    }
  }

  static bool has_lasted(std::span<const PingFailure> failures) {
    const std::size_t spare = failures.size() / 10;
    return failures[spare].first - failures[failures.size() - 1 - spare].last >= kBrief;
  }

  void end(const Symptom& symptom, Instant when) {
    // Without routes, it is not known which pairs a dead switch has cost their pings.
    const bool all = (symptom.subject.kind == Subject::Kind::kFabric && scope_.probed.is_large()) ||
                     (symptom.subject.kind == Subject::Kind::kSwitch &&
                      symptom.kind == Kind::kDead && !symptom.crossing.by_tables);
    detection_.explained.push_back({all ? nullptr : symptom.crossing.pairs, when + 1ms});
    if (symptom.tentative) {
      Symptom note = symptom;
      note.severity = Severity::kInfo;
      note.tentative = false;
      note.crossing.rate = 0;
      detection_.add(std::move(note));
    }
  }

  void wish_for_window(Symptom& symptom, const Course& course) {
    const Onset rise = symptom.kind == Kind::kDead
                           ? Onset()
                           : find_rise(scope_, course.failures, 1.5 * course.expected);
    if (rise.odds >= kOddsOfRise && inputs_.is_due(1s + ((inputs_.now - rise.time) / 8s * 1s))) {
      wanted_.push_back({rise.time, symptom.serial, Purpose::kRise});
      return;
    }
    // The older it is, the less there is to learn. Like periods fall in one round.
    const auto age = static_cast<std::uint64_t>(
        (inputs_.now - kLossDeadline - symptom.crossing.steady_since) / 1s);
    if (inputs_.is_due(std::bit_floor(std::clamp<std::uint64_t>(age, 1, 128)) * 250ms)) {
      wanted_.push_back({std::max(course.from, idle_since(symptom)), symptom.serial});
    }
  }

  // What a port loses once its job has ended is its cable's doing.
  Instant idle_since(const Symptom& symptom) const {
    const auto* loss = std::get_if<LossFigures>(&symptom.figures);
    const PortRecord* port = inputs_.evidence.find_port(on_host(symptom.subject));
    return loss != nullptr && loss->busy && port != nullptr && port->load == Load::kIdle
               ? port->busy_until + 1ms
               : Instant();
  }

  bool is_known(PortPair pair) const {
    return std::ranges::any_of(known_, [&](const Symptom& one) { return one.crossing.has(pair); });
  }

  void seek_onset(const Horizon& horizon, Duration searched) {
    // A trunk that no route is sure to cross stands out on no part until the localiser looks.
    constexpr std::size_t kFewestScattered = 100;
    const Instant end = inputs_.now - kLossDeadline;
    std::vector<PingFailure> failures = scope_.failures(end - horizon.length);
    std::erase_if(failures, [&](const PingFailure& one) {
      return is_known(scope_.pings.ports_of(one.pair));
    });
    const bool scattered = horizon.length == kPingsKept && failures.size() >= kFewestScattered &&
                           scope_.probed.is_large() && inputs_.is_due(2min);
    const Onset onset = find_onset(scope_, std::move(failures));
    const std::size_t count = known_.size();
    if (onset.odds >= kOddsToLocalise && end - onset.time > searched) {
      examine(onset.time, {});
    } else if (scattered) {
      examine(end - 2min, {});
    }
    if (onset.odds >= kOddsToProbe && known_.size() == count && horizon.length > 3s) {
      order_pings(scope_, paths::subject_of(scope_.model(), scope_.group().endpoints, onset.part),
                  {}, scope_.model().has_tables(), detection_.orders);
    }
  }

  void examine(Instant from, std::span<const Wish> wishes) {
    // The localiser takes each rate to be steady, so a fault that is younger stays out.
    const Instant limit = from + std::max<Duration>((inputs_.now - kLossDeadline - from) / 4, 1s);
    std::vector<paths::Part> believed;
    for (const Symptom& one : known_) {
      // In its first moments it may yet turn out to be part of something larger.
      if (!has_no_part(one) && inputs_.now - one.began > 6s) {
        if (const auto part = find_part(scope_, one.subject)) {
          believed.push_back(*part);
        }
      }
    }
    const Window window = read_window(scope_, from, std::move(believed), [&](PortPair pair) {
      return std::ranges::any_of(known_, [&](const Symptom& one) {
        return one.crossing.steady_since > limit && one.crossing.has(pair);
      });
    });
    detection_.cut_short = detection_.cut_short || window.found.cut_short;
    Reading reading = interpret(scope_, window, known_);
    for (const localise::Fault& suspect : reading.suspects) {
      order_pings(scope_, suspect.subject, suspect.alternatives, window.found.by_tables,
                  detection_.orders);
    }
    std::set<std::uint64_t> renewed;
    std::vector<Symptom> fresh;
    for (Symptom& found : reading.symptoms) {
      Symptom* same = find_same(known_, found, renewed);
      // What a cable loses with its dead leaf says nothing new of it.
      if (same == nullptr || find_dead_leaf(scope_, known_, found, window) != nullptr) {
        fresh.push_back(std::move(found));
        continue;
      }
      renewed.insert(same->serial);
      const auto wish = std::ranges::find(wishes, same->serial, &Wish::serial);
      renew(*same, std::move(found), wish == wishes.end() ? Purpose::kOther : wish->purpose);
    }
    for (Symptom& found : fresh) {
      adopt(std::move(found), window, renewed);
    }
    drop_replaced(scope_, known_, window, renewed, reading.suspects);
  }

  void adopt(Symptom found, const Window& window, std::set<std::uint64_t>& renewed) {
    if (Symptom* leaf = find_dead_leaf(scope_, known_, found, window)) {
      leaf->crossing.pairs = pair_set(*found.crossing.pairs, leaf->crossing.pairs.get());
      renewed.insert(leaf->serial);
      return;
    }
    // What took minutes to stand out, and is over by then, was too little to tell of.
    if (inputs_.now - window.from > 20s) {
      if (const Course course = follow(scope_, found, known_); course.ended) {
        detection_.explained.push_back({found.crossing.pairs, *course.ended + 1ms});
        return;
      }
    }
    found.tentative = may_be_brief(found);
    found.serial = detection_.new_serial();
    renewed.insert(found.serial);
    known_.push_back(std::move(found));
  }

  void add_completions(Symptom& symptom) const {
    auto* loss = std::get_if<LossFigures>(&symptom.figures);
    if (loss == nullptr || symptom.unchecked) {
      return;
    }
    std::vector<std::string> lines;
    const Membership& membership = inputs_.membership;
    for (const auto& [run, attempts] : inputs_.evidence.failures()) {
      const MemberRef* from = membership.find(attempts.last.from);
      const MemberRef* to = membership.find(attempts.last.to);
      if (attempts.last.probe == Probe::kRetry && attempts.last.result == Result::kRetryExceeded &&
          from != nullptr && to != nullptr &&
          symptom.crossing.has(membership.ports_of(*from, *to))) {
        lines.push_back(membership.end(*from).host + " to " + membership.end(*to).host + ": " +
                        attempts.last.detail + '.');
      }
    }
    loss->completions = std::move(lines);
  }

  const Scope& scope_;
  const Inputs& inputs_;
  std::vector<Symptom> known_;
  std::vector<Wish> wanted_;
  Detection& detection_;
};

}  // namespace

void detect_loss(const Inputs& inputs, Detection& detection) {
  std::vector<Symptom> known;
  // One that is only noted was over when it was told.
  std::ranges::copy_if(detection.before(), std::back_inserter(known), [](const Symptom& old) {
    return old.source == Source::kPings && old.crossing.rate > 0;
  });
  for (Symptom& symptom : known) {
    symptom.replaced.clear();
  }
  for (std::size_t index = 0; index < inputs.probed.size(); ++index) {
    const Group& group = inputs.membership.groups()[index];
    for (const Failing failing : {Failing::kLost, Failing::kLostInQueue, Failing::kCorrupt}) {
      const Scope scope{inputs, {inputs.membership, group}, inputs.probed[index], failing};
      std::vector<Symptom> own = take_own(scope, known);
      const Evidence::Latest& latest = inputs.evidence.latest();
      const Instant last = failing == Failing::kCorrupt ? latest.corruption
                           : failing == Failing::kLost  ? latest.loss
                                                        : latest.slow;
      if (!own.empty() || inputs.now - last < kPingsKept) {
        Follower(scope, std::move(own), detection).run();
      }
    }
  }
  keep_unprobed(inputs, std::move(known), detection);
}

}  // namespace ibmedic::diagnosis
