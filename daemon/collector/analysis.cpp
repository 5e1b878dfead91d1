#include "daemon/collector/analysis.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include "daemon/collector/controls.hpp"
#include "daemon/collector/documents.hpp"
#include "daemon/collector/job_queries.hpp"
#include "daemon/collector/planned_work.hpp"
#include "daemon/common/service.hpp"
#include "daemon/common/settings.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/random.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/host_findings.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::collector {
namespace {

constexpr Duration kSaveEvery = 2s;
// Each thread has a heap of its own, whose free pages glibc would keep for that thread alone.
constexpr Duration kTrimEvery = 10s;
constexpr Duration kKnockAfter = 5s;

}  // namespace

Analysis::Analysis(const Config& config)
    : config_(config),
      file_(state_file(config, "collector.db")),
      saved_state_(file_),
      history_(file_, started_),
      pipeline_(settings_of(config), Clock::now(), random_number()) {
  restore();
  if (!source_) {
    source_ = std::make_unique<FabricSource>(config_);
  }
}

// A file that is locked at the start is read later, and merged with what has happened meanwhile.
void Analysis::restore() {
  if (saved_controls_ || !saved_state_.load()) {
    return;
  }
  pipeline_.restore(saved_state_.hosts(), saved_state_.joins(), Clock::now());
  saved_controls_ = std::make_shared<const protocol::ControlState>(saved_state_.controls());
  controls_ = merge(*saved_controls_, std::move(controls_));
  source_ = std::make_unique<FabricSource>(config_, saved_state_.fabrics());
  view_ = nullptr;
  told_version_ = 0;
}

std::shared_ptr<const RoundResult> Analysis::round(Inbox inbox) {
  restore();
  for (const Finding& open : history_.take_inherited()) {
    if (open.code != "host_not_back" && open.code != "verified") {  // these are not its own
      pipeline_.restore(open, Clock::now());
    }
    logged_.push_back(open);
  }
  for (Inbox::Arrival& arrival : inbox.arrivals) {
    count(arrival.beat);
    history_.add(arrival.beat.growth, unix_now());
    pipeline_.evidence().take(static_cast<Heartbeat&&>(arrival.beat), arrival.address,
                              arrival.when);
  }
  for (const Inbox::Knock& knock : inbox.knocks) {
    pipeline_.evidence().take_knock(knock.host, knock.answered, knock.when);
  }
  const Instant now = Clock::now();
  if (auto view = source_->view(); view != view_) {
    follow_fabric(*view);
    view_ = std::move(view);
  }
  diagnosis::Diagnosis diagnosis =
      pipeline_.diagnose(fabric_, now, controls_.paused_until > unix_now());
  tell_fabric(now);
  if (diagnosis.probes_fail) {
    source_->sweep_soon();
  }
  finish(diagnosis.report);
  note_stranded(diagnosis.report, now);
  // Nothing is shown before it is on the disk.
  if (history_.has_news() || now - saved_ >= kSaveEvery) {
    save();
  }
  if (!file_.failure().empty()) {
    diagnosis.report.notes.push_back(fmt::format("No history is being kept: {}.", file_.failure()));
  }
  for (const std::string& name : file_.set_aside()) {
    diagnosis.report.notes.push_back(
        fmt::format("The database was damaged. The history until then is in {}.", name));
  }

  if (now - trimmed_ >= kTrimEvery) {
    trimmed_ = now;
    malloc_trim(0);
  }

  auto result = std::make_shared<RoundResult>(
      RoundResult{.time = now,
                  .report = std::move(diagnosis.report),
                  .assignments = diagnosis.assignments,
                  .fabric = view_,
                  .expected_ports = diagnosis.expected_ports,
                  .saved_controls = saved_controls_,
                  .state_locked = !saved_controls_ && file_.is_locked()});
  result->report_json = render_json(result->report);
  result->topology_version =
      fmt::format("{}.{}.{}", started_, view_->generation, pipeline_.evidence().version());
  describe_hosts(*result);
  return result_ = std::move(result);
}

std::string Analysis::set_controls(protocol::ControlState controls, bool restored) {
  controls_ = restored || !saved_controls_ ? std::move(controls)
                                           : merge(*saved_controls_, std::move(controls));
  return save() ? "" : file_.failure();
}

void Analysis::count(const Heartbeat& beat) {
  for (const TallyBatch& batch : beat.batches) {
    const auto port = std::ranges::find(beat.status->ports, batch.port, &PortStatus::epoch);
    if (port != beat.status->ports.end()) {
      totals_[beat.host][port->info.key()].add(batch);
    }
  }
}

void Analysis::finish(Report& report) {
  const UnixTime now = unix_now();
  for (const Silence& silence : controls_.silences) {
    if (silence.until > now) {
      (silence.holds_at(now) ? report.silences : report.planned_silences).push_back(silence);
    }
  }
  std::erase_if(passes_, [now](const Finding& pass) { return now - pass.since.value_or(0) > 60; });
  report.findings.insert(report.findings.end(), passes_.begin(), passes_.end());
  std::ranges::move(find_hosts_not_back(controls_), std::back_inserter(report.findings));
  identify_cables(report.findings);
  report.settle({});  // applies the silences
  history_.follow(report.findings, now);
  if (controls_.paused_until > now) {
    report.paused_until = controls_.paused_until;
    report.pause_reason = controls_.pause_reason;
    report.notes.push_back(describe_pause(report));
  }
  report.notes.insert(report.notes.end(), view_->notes.begin(), view_->notes.end());
  log_changes(logged_, report.findings);
  logged_ = report.findings;
}

void Analysis::identify_cables(std::vector<Finding>& findings) const {
  const auto guid_of = [this](const Subject& port) {
    const auto& hosts = pipeline_.evidence().hosts();
    const auto host = hosts.find(port.host);
    for (const PortStatus& own :
         host == hosts.end() ? std::span<const PortStatus>() : host->second.status->ports) {
      if (own.info.device == port.device && own.info.number == port.port) {
        return own.info.guid;
      }
    }
    return fabric::Guid{0};
  };
  for (Finding& finding : findings) {
    view_->identify_cables(guid_of, finding);
  }
}

// Slurm may power a drained node down, and checks no node that is off.
void Analysis::note_stranded(Report& report, Instant now) const {
  const diagnosis::Evidence::Hosts& hosts = pipeline_.evidence().hosts();
  std::vector<std::string> stranded;
  std::ranges::copy_if(controls_.drained, std::back_inserter(stranded),
                       [&](const std::string& host) {
                         const auto record = hosts.find(host);
                         return record != hosts.end() &&
                                (record->second.departed || now - record->second.heard > 1min);
                       });
  if (!stranded.empty()) {
    report.notes.push_back(fmt::format(
        "Drained, with no agent running, and so not resumed until they are up again: {}.",
        name_hosts(stranded)));
  }
}

void Analysis::follow_fabric(const FabricView& view) {
  if (!view_ || view.generation != view_->generation) {
    fabric_.model = std::make_shared<paths::PathModel>(view.topology, view.routes);
  }
  // What was found on a link was found on the cable that has been taken out.
  for (const Finding& change : view.findings) {
    const auto is_same = [&](const Finding& old) {
      return old.subject == change.subject && old.summary == change.summary;
    };
    if ((change.code == "cable_replaced" || change.code == "cable_moved") &&
        std::ranges::none_of(fabric_.findings, is_same)) {
      pipeline_.forget_findings(
          [&](const Subject& subject) { return part_id(subject) == part_id(change.subject); });
    }
  }
  fabric_.errors = view.errors;
  fabric_.fresh = view.fresh;
  fabric_.findings = view.findings;
  fabric_.stale = view.stale;
  fabric_.routes_changed_at = view.routes_changed_at.value_or(Instant());
}

void Analysis::tell_fabric(Instant now) {
  if (const std::uint64_t version = pipeline_.evidence().version();
      std::exchange(told_version_, version) != version) {
    source_->set_agent_ports(pipeline_.membership().ports());
    std::erase_if(totals_, [&](const auto& one) {
      return !pipeline_.evidence().hosts().contains(one.first);
    });
  }
  host_states_ = pipeline_.evidence().host_states(std::move(host_states_), now);
  source_->set_hosts(host_states_);
}

void Analysis::describe_hosts(RoundResult& result) const {
  for (const auto& [name, record] : pipeline_.evidence().hosts()) {
    const auto totals = totals_.find(name);
    result.hosts.emplace_hint(
        result.hosts.end(), name,
        HostView{.status = record.status,
                 .totals = totals == totals_.end() ? PortTotalsByKey() : totals->second,
                 .presence = record.departed                 ? Presence::kDeparted
                             : record.reporting(result.time) ? Presence::kReporting
                                                             : Presence::kSilent,
                 .used_ports = {record.used_ports.begin(), record.used_ports.end()}});
    if (!record.status->system_name.empty()) {
      result.learned_names[{record.address, record.status->system_name}] = name;
    }
    if (!record.departed && result.time - record.heard > kKnockAfter) {
      result.silent.push_back({name, record.address, record.status->cluster_port});
    }
  }
  for (const Finding& finding : result.report.findings) {
    if (const std::string host = finding.subject.own_host(); !host.empty()) {
      // A host that is one suspect among others must not fail its checks.
      Finding& told = result.findings[host].emplace_back(finding);
      if (!keeps_from_jobs(finding, host)) {
        told.severity = std::min(told.severity, Severity::kWarning);
      }
      continue;
    }
    // Each victim is told of itself alone, or the answers would grow with the square of the outage.
    Finding brief = finding;
    brief.crossing_hosts.clear();
    brief.cut_off_hosts.clear();
    for (const std::string& host : finding.cut_off_hosts) {
      result.findings[host].emplace_back(brief).cut_off_hosts = {host};
    }
  }
}

void Analysis::forget_one(const std::string& name, int port, protocol::Done& done) {
  const std::size_t before = done.lines.size();
  if (port == 0 && pipeline_.forget_host(name)) {
    done.lines.push_back("Forgot host " + name);
  }
  const std::vector<Subject> links = source_->forget(name, port);
  for (const Subject& link : links) {
    done.lines.push_back("Forgot " + describe(link));
  }
  const Silence part{.name = name, .port = port};
  const bool any =
      !name.empty() && name != Silence::kAll &&
      pipeline_.forget_findings([&](const Subject& subject) {
        return part.covers(subject) || std::ranges::any_of(links, [&](const Subject& link) {
                 return part_id(link) == part_id(subject);
               });
      });
  if (any && done.lines.size() == before) {
    done.lines.emplace_back("Forgot what was found there");
  }
}

protocol::Done Analysis::forget(const std::vector<std::string>& names, int port) {
  protocol::Done done;
  std::vector<std::string> unknown;
  for (const std::string& name : names) {
    const std::size_t before = done.lines.size();
    forget_one(name, port, done);
    unknown.resize(unknown.size() + (done.lines.size() == before ? 1 : 0), name);
  }
  if (done.lines.empty()) {
    throw Error(fmt::format("the collector knows no host, and no lost or faulty link, called {}",
                            printable(describe(LinkEnd{.name = name_hosts(names), .port = port}))));
  }
  if (!unknown.empty()) {
    done.lines.push_back(fmt::format("The collector does not know {}.", name_hosts(unknown)));
  }
  round({});  // The membership must not go on pointing at a forgotten host.
  save();
  return done;
}

void Analysis::take(const protocol::Verified& verified) {
  const Subject& whole = verified.record.subject;
  std::set<std::string> parts = {part_id(whole)};
  for (const Subject& cable : verified.cables) {
    parts.insert(part_id(cable));
    if (!cable.ends.empty() && cable.ends.back().guid != 0) {
      source_->forget(format_guid(cable.ends.back().guid), cable.ends.back().port);
    }
  }
  pipeline_.forget_findings(
      [&](const Subject& subject) { return parts.contains(part_id(subject)); });
  Finding& record = passes_.emplace_back(verified.record);
  record.id = fmt::format("{:012x}", random_number() >> 16U);
  record.since = unix_now();
  record.action = "Do nothing; this is for the history.";
}

std::string Analysis::page_of(const Report& report) {
  RoundResult shown = *result_;
  shown.report = report;
  shown.report_json = render_json(report);
  return document({.kind = protocol::DocumentRequest::Kind::kWholePage},
                  {shown, pipeline_.membership(), controls_, history_});
}

protocol::Message Analysis::answer(const protocol::Message& question) {
  if (const auto* request = std::get_if<protocol::JobHistoryRequest>(&question)) {
    history_.write(unix_now());
    return job_history(*request, pipeline_.membership(), history_);
  }
  if (const auto* request = std::get_if<protocol::DocumentRequest>(&question)) {
    return protocol::ReportReply{
        document(*request, {*result_, pipeline_.membership(), controls_, history_})};
  }
  return list_addresses(pipeline_.evidence(), *view_->topology);
}

bool Analysis::save() {
  history_.write(unix_now());
  saved_ = Clock::now();
  return saved_state_.save(pipeline_.evidence().hosts(), pipeline_.reach().joins(), controls_,
                           view_ ? view_->saved : SavedFabrics());
}

}  // namespace ibmedic::collector
