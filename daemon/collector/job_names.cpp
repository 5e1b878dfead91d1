#include "daemon/collector/job_names.hpp"

#include <fmt/format.h>

#include "lib/report/symptom.hpp"

namespace ibmedic::collector {

void JobNames::name_jobs(const std::shared_ptr<const paths::PathModel>& model, Report& report) {
  // A trunk takes milliseconds on a large fabric, so the others wait for later rounds.
  constexpr int kMostInRound = 20;
  const auto running = watch_.latest();
  if (running != running_ || model != model_) {
    running_ = running;
    model_ = model;
    traffic_ = running->jobs ? std::make_shared<slurm::JobTraffic>(model, *running->jobs) : nullptr;
    known_.clear();
  }
  if (!traffic_ && running->has_worked) {
    report.notes.push_back(fmt::format("Jobs are not known: {}.", running->failure));
  }
  decltype(known_) kept;
  int traced = 0;
  for (Finding& finding : report.findings) {
    if (!traffic_ || (finding.severity == Severity::kInfo && finding.code != "congestion")) {
      continue;
    }
    const std::string key = fmt::format("{} {} {} {}", finding.id, part_id(finding.subject),
                                        finding.alternatives.size(), finding.cut_off_hosts.size());
    if (const auto known = known_.find(key); known != known_.end()) {
      finding.jobs = kept[key] = known->second;
    } else if (!finding.subject.own_host().empty() || ++traced <= kMostInRound) {
      finding.jobs = kept[key] = traffic_->crossing(finding);
    }
  }
  known_ = std::move(kept);
}

}  // namespace ibmedic::collector
