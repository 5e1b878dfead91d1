#include "lib/diagnosis/pipeline.hpp"

#include <fmt/format.h>

#include "lib/diagnosis/correlate/correlate.hpp"
#include "lib/diagnosis/coverage.hpp"
#include "lib/diagnosis/localise/localise.hpp"
#include "lib/diagnosis/port_context.hpp"

namespace ibmedic::diagnosis {

#include "detectors.hpp"

namespace {

// Which evidence must show that a finding from before a restart is over.
Source source_of(const Finding& finding, Kind kind, const Evidence& evidence) {
  if (finding.loss_rate &&
      (kind == Kind::kDead || kind == Kind::kLoss || kind == Kind::kCongestion)) {
    return Source::kPings;
  }
  if (kind == Kind::kDelay) {
    return Source::kRoundTrips;
  }
  if (kind == Kind::kUnreachable || kind == Kind::kStalled || kind == Kind::kSilent) {
    return Source::kPresence;
  }
  if (finding.code == "transfer_stalls" || finding.code == "retry_exceeded" ||
      finding.code == "data_corrupt") {
    return Source::kConnections;
  }
  return evidence.hosts().contains(finding.subject.own_host()) ? Source::kAgent : Source::kSweep;
}

}  // namespace

Pipeline::Pipeline(Settings settings, Instant now, std::uint64_t salt)
    : settings_(std::move(settings)), started_(now), incidents_(settings_.clear_after, salt) {}

void Pipeline::restore(const std::map<std::string, SavedHost>& hosts, const Reach::Joins& joins,
                       Instant now) {
  for (const auto& [name, host] : hosts) {
    evidence_.restore(host, now);
  }
  for (const auto& [key, group] : joins) {
    reach_.join(key, group);
  }
}

void Pipeline::restore(const Finding& open, Instant now) {
  Symptom symptom = reported(open, Source::kSweep);
  symptom.source = source_of(open, symptom.kind, evidence_);
  symptom.serial = ++serials_;
  symptom.began = now - 1min;  // before whatever is found now
  symptom.last_seen = now;
  symptom.unchecked = true;
  symptom.crossing = {.by_tables = true, .rate = open.loss_rate.value_or(0), .steady_since = now};
  if (!open.clearing) {
    symptoms_.push_back(symptom);
  }
  incidents_.restore(open.id, std::move(symptom), open.clearing, now);
}

bool Pipeline::forget_host(const std::string& host) {
  forget_findings([&](const Subject& subject) { return subject.own_host() == host; });
  return evidence_.forget(host);
}

bool Pipeline::forget_findings(const std::function<bool(const Subject&)>& is_named) {
  std::erase_if(symptoms_, [&](const Symptom& symptom) {
    const bool named = is_named(symptom.subject);
    if (named && symptom.source == Source::kPings && symptom.crossing.pairs) {
      evidence_.count_from(symptom.crossing.pairs.get(), previous_);
    }
    return named;
  });
  return incidents_.forget(is_named);
}

void Pipeline::update_membership(const FabricState& fabric, Instant now) {
  for (const std::string& host : evidence_.take_renamed()) {
    forget_host(host);
  }
  bool changed = planner_.advance(now) || evidence_.version() != membership_version_ ||
                 &membership_.model() != fabric.model.get() || now >= membership_.holds_until();
  for (const auto& [from, to] : evidence_.take_reached()) {
    const MemberRef* one = membership_.find(from);
    const MemberRef* other = membership_.find(to);
    if (one != nullptr && other != nullptr) {
      changed |=
          reach_.join(membership_.member(*one).reach_key, membership_.member(*other).reach_key);
    }
  }
  if (changed) {
    probed_.clear();
    membership_ = {};  // two would take much room
    membership_ = Membership(evidence_, fabric.model, reach_, settings_.routed, settings_.fabrics,
                             settings_.plans ? &planner_ : nullptr, now);
    membership_version_ = evidence_.version();
    membership_changed_ = now;
    for (const Group& group : membership_.groups()) {
      probed_.emplace_back(membership_, group);
    }
    update_graph(evidence_, membership_, graph_);
  }
  // New peers are pinged after a heartbeat, and listed some seconds after their deadline.
  const bool in_flux = now - std::max(membership_changed_, assigned_) < 20s;
  for (ProbedPairs& probed : probed_) {
    probed.renew(evidence_.paths_version(), in_flux, now);
  }
}

// A faster pair is kept a while, since suspects are not all looked at in each round.
void Pipeline::follow_orders(Orders orders, Instant now) {
  constexpr Duration kKept = 45s;
  constexpr std::size_t kMostFaster = 128;
  std::erase_if(ordered_, [&](const auto& entry) { return now - entry.second > kKept; });
  for (const auto& pair : std::exchange(orders.faster, {})) {
    if (ordered_.size() < kMostFaster || ordered_.contains(pair)) {
      ordered_[pair] = now;
    }
  }
  for (const auto& [pair, when] : ordered_) {
    orders.faster.insert(orders.faster.end(), pair);
  }
  if (settings_.plans && (std::exchange(orders_, orders) != orders || membership_changed_ == now)) {
    assignments_ = std::make_shared<Assignments>(membership_, orders_);
    assigned_ = now;
  }
}

Diagnosis Pipeline::diagnose(const FabricState& fabric, Instant now, bool paused) {
  evidence_.expire(now);
  update_membership(fabric, now);
  const Inputs inputs{evidence_,
                      membership_,
                      probed_,
                      fabric,
                      settings_,
                      orders_,
                      started_,
                      membership_changed_,
                      std::exchange(previous_, now),
                      now,
                      paused};

  Detection detection(symptoms_, serials_, now);
  for (Detector* detect : kDetectors) {
    detect(inputs, detection);
  }
  for (const auto& [pairs, until] : detection.explained) {
    evidence_.count_from(pairs.get(), until);
  }
  symptoms_ = std::move(detection.symptoms);

  std::vector<Symptom> symptoms = symptoms_;
  for (Symptom& symptom : symptoms) {
    add_port_context(evidence_, membership_, symptom);
  }
  incidents_.update(correlate(std::move(symptoms), graph_), graph_, now);

  Diagnosis diagnosis{.report = {.findings = incidents_.findings()},
                      .expected_ports = census_.follow(evidence_, now),
                      .probes_fail = std::ranges::any_of(symptoms_, [&](const Symptom& one) {
                        return one.source == Source::kPings && one.kind != Kind::kCongestion &&
                               now - one.last_seen < 10s;
                      })};
  describe_coverage(inputs, diagnosis.report);
  cut_short_ = detection.cut_short ? now : cut_short_;
  if (cut_short_ != Instant() && now - cut_short_ < 1min) {
    diagnosis.report.notes.push_back(fmt::format(
        "The search for faults stopped at {}; there may be more.", localise::kMostFaults));
  }
  if (std::ranges::any_of(symptoms_, [&](const Symptom& one) {
        return one.source == Source::kPings && one.tentative && now - one.began > 10s;
      })) {
    diagnosis.report.notes.emplace_back(
        "Pings are being lost on no one part, and it is not yet known whether that lasts.");
  }
  diagnosis.report.settle(settings_.severity);
  follow_orders(std::move(detection.orders), now);
  diagnosis.assignments = assignments_;
  return diagnosis;
}

}  // namespace ibmedic::diagnosis
