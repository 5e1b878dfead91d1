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
#include "lib/fabric/subjects.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::collector {
namespace {

constexpr Duration kSaveEvery = 2s;
// Each thread has a heap of its own, whose free pages glibc would keep for that thread alone.
constexpr Duration kTrimEvery = 10s;
constexpr std::size_t kMostRecordedBytes = 64 << 20;

bool is_of_pipeline(const Finding& finding) {
  return finding.code != "host_not_back" && finding.code != "verified";
}

}  // namespace

Analysis::Analysis(const Config& config)
    : config_(config),
      file_(state_file(config, "collector.db")),
      saved_state_(file_),
      history_(file_, started_),
      past_(state_file(config, "past.db")),
      jobs_(config.collector.jobs),
      recorder_(Clock::now(), kMostRecordedBytes),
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
  for (const auto& [name, host] : pipeline_.evidence().hosts()) {
    past_.follow(*host.status, true);
  }
  saved_controls_ = std::make_shared<const protocol::ControlState>(saved_state_.controls());
  controls_ = merge(*saved_controls_, std::move(controls_));
  source_ = std::make_unique<FabricSource>(config_, saved_state_.fabrics());
  view_ = nullptr;
  told_version_ = 0;
}

void Analysis::take(Inbox& inbox) {
  diagnosis::Evidence& evidence = pipeline_.evidence();
  for (auto& [beat, address, when] : inbox.arrivals) {
    count(beat);
    history_.add(beat.growth, unix_now());
    recorder_.take(beat, address, when);
    if (const auto known = evidence.hosts().find(beat.host);
        known == evidence.hosts().end() ||
        (known->second.status != beat.status && known->second.address == address)) {
      past_.follow(*beat.status, !fabric_.swept.empty());
    }
    evidence.take(static_cast<Heartbeat&&>(beat), address, when);
  }
  for (const Inbox::Knock& knock : inbox.knocks) {
    recorder_.take_knock(knock.host, knock.answered, knock.when);
    evidence.take_knock(knock.host, knock.answered, knock.when);
  }
}

std::shared_ptr<const RoundResult> Analysis::round(Inbox inbox) {
  restore();
  for (const Finding& open : history_.take_inherited()) {
    if (is_of_pipeline(open)) {
      pipeline_.restore(open, Clock::now());
    }
    logged_.push_back(open);
  }
  take(inbox);
  const Instant now = Clock::now();
  const bool paused = controls_.paused_until > unix_now();
  if (auto view = traced_.add_to(source_->view(), pipeline_.evidence(), now);
      std::exchange(paused_, paused) != paused || view != view_) {
    follow_fabric(*view);
    view_ = std::move(view);
    recorder_.take(fabric_, paused, now);
  }
  recorder_.expire(now);
  for (const Finding& change : past_.follow(pipeline_.evidence(), now)) {
    history_.note(change, unix_now());
  }
  diagnosis::Diagnosis diagnosis = pipeline_.diagnose(fabric_, now, paused);
  std::ranges::move(inbox.notes, std::back_inserter(diagnosis.report.notes));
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
                  .model = fabric_.model,
                  .jobs = jobs_.traffic(),
                  .why_no_jobs = jobs_.failure(),
                  .drained = controls_.drained,
                  .expected_ports = diagnosis.expected_ports,
                  .saved_controls = saved_controls_,
                  .state_locked = !saved_controls_ && file_.is_locked()});
  result->report_json = render_json(result->report);
  result->topology_version =
      fmt::format("{}.{}.{}", started_, view_->generation, pipeline_.evidence().version());
  describe_hosts(pipeline_.evidence(), totals_, past_.speeds(), *result);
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
  jobs_.name_jobs(fabric_.model, report);
  report.settle({});  // applies the silences
  history_.follow(report.findings, now);
  if (controls_.paused_until > now) {
    report.paused_until = controls_.paused_until;
    report.pause_reason = controls_.pause_reason;
    report.notes.push_back(describe_pause(report));
  }
  view_->add_notes_to(report);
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
    const Subject own = on_host(finding.subject);
    if (own.port == 0 || finding.subject.ends.size() == 2 || finding.severity == Severity::kInfo) {
      continue;
    }
    const fabric::Topology& topology = fabric_.model->topology();
    const auto place = pipeline_.membership().place_of(own);
    Finding whole{.subject = place ? fabric::link_subject(topology, topology.port(*place).link)
                                   : view_->absent_cable_of(own),
                  .fabric = finding.fabric};
    view_->identify_cables(guid_of, whole);
    finding.cable = std::move(whole.subject.ends);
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

bool Analysis::forget_findings(const std::function<bool(const Subject&)>& is_named) {
  std::set<std::string> parts;
  const bool any = pipeline_.forget_findings([&](const Subject& subject) {
    const bool named = is_named(subject);
    if (named) {
      parts.insert(part_id(subject));
    }
    return named;
  });
  recorder_.take_forgotten(std::move(parts), Clock::now());
  return any;
}

void Analysis::follow_fabric(const FabricView& view) {
  past_.follow(view_.get(), view);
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
      forget_findings(
          [&](const Subject& subject) { return part_id(subject) == part_id(change.subject); });
    }
  }
  fabric_.errors = view.errors;
  fabric_.fresh = view.fresh;
  fabric_.swept = view.swept_fabrics();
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

void Analysis::forget_one(const LinkEnd& named, protocol::Done& done) {
  const std::string& name = named.name;
  const int port = named.port;
  const std::size_t before = done.lines.size();
  if (port == 0 && pipeline_.forget_host(name)) {
    past_.forget(name);
    done.lines.push_back("Forgot host " + name);
  }
  const std::vector<Subject> links =
      source_->forget(named.device.empty() ? name : name + ' ' + named.device, port);
  for (const Subject& link : links) {
    done.lines.push_back("Forgot " + describe(link));
  }
  const Silence part{.name = name, .port = port, .device = named.device};
  const bool any =
      !name.empty() && name != Silence::kAll && forget_findings([&](const Subject& subject) {
        return part.covers(subject) || std::ranges::any_of(links, [&](const Subject& link) {
                 return part_id(link) == part_id(subject);
               });
      });
  if (any && done.lines.size() == before) {
    done.lines.emplace_back("Forgot what was found there");
  }
}

protocol::Done Analysis::forget(const std::vector<LinkEnd>& parts) {
  protocol::Done done;
  std::vector<std::string> unknown;
  for (const LinkEnd& part : parts) {
    const std::size_t before = done.lines.size();
    forget_one(part, done);
    unknown.resize(unknown.size() + (done.lines.size() == before ? 1 : 0), describe(part));
  }
  if (done.lines.empty()) {
    throw Error(fmt::format("the collector knows no host, and no lost or faulty link, called {}",
                            printable(name_hosts(unknown))));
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
  forget_findings([&](const Subject& subject) { return parts.contains(part_id(subject)); });
  Finding& record = passes_.emplace_back(verified.record);
  record.id = fmt::format("{:012x}", random_number() >> 16U);
  record.since = unix_now();
  record.action = "Do nothing; this is for the history.";
}

std::string Analysis::page_of(const Report& report) {
  RoundResult shown = *result_;
  shown.report = report;
  shown.report_json = render_json(report);
  history_.write(unix_now());
  return whole_page(shown, pipeline_.membership(), history_reader());
}

protocol::Message Analysis::answer(const protocol::Message& question) {
  history_.write(unix_now());
  if (const auto* request = std::get_if<protocol::JobHistoryRequest>(&question)) {
    return job_history(*request, pipeline_.membership(), fabric_.model, history_reader());
  }
  if (const auto* request = std::get_if<protocol::DocumentRequest>(&question)) {
    return protocol::ReportReply{
        request->kind == protocol::DocumentRequest::Kind::kHeat
            ? heat_document(pipeline_.membership())
            : whole_page(*result_, pipeline_.membership(), history_reader())};
  }
  return list_addresses(pipeline_.evidence(), *view_->topology);
}

bundle::Contents Analysis::gather_bundle() {
  history_.write(unix_now());
  bundle::Contents contents{result_, recorder_.finish(pipeline_, result_->time), config_.settings};
  recording::Head& head = contents.recording.head;
  head.time = unix_now();
  head.silences = result_->report.silences;
  for (const Finding& finding : result_->report.findings) {
    if (!is_of_pipeline(finding)) {
      head.others.push_back(unsilenced(finding));
    } else if (finding.since < head.time - ((head.end - head.start) / 1s) - 1) {
      head.older.push_back(unsilenced(finding));
    }
  }
  return contents;
}

bool Analysis::save() {
  history_.write(unix_now());
  saved_ = Clock::now();
  return saved_state_.save(pipeline_.evidence().hosts(), pipeline_.reach().joins(), controls_,
                           view_ ? view_->saved : SavedFabrics());
}

}  // namespace ibmedic::collector
