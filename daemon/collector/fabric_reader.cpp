#include "daemon/collector/fabric_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "daemon/common/service.hpp"
#include "lib/mad/umad_wire.hpp"

namespace ibmedic {
namespace {

using Depth = mad::Sweeper::Depth;

constexpr Duration kFilePoll = 1s;
constexpr Duration kSecondLook = 5s;
// Extra sweeps leave the fabric alone for this many times as long as the last one took.
constexpr int kRestFactor = 3;
// A link that goes down must not wait behind a whole fabric's modules.
constexpr Duration kMostPhysicalTime = 5s;

const char* topology_setting(const FabricConfig& fabric) {
  return fabric.name.empty() ? "collector.topology" : "fabric.topology";
}

bool is_from_readings(const Finding& finding) {
  return finding.code == "bit_errors" || finding.code == "optics_failing" ||
         finding.code == "link_errors" || finding.code == "link_flapping";
}

}  // namespace

FabricReader::FabricReader(const Config& config, FabricConfig fabric, mad::PortChoice port,
                           SavedFabrics saved, std::function<void()> on_sweep)
    : settings_(config.sweep),
      fabric_(std::move(fabric)),
      port_(std::move(port)),
      on_sweep_(std::move(on_sweep)),
      files_(fabric_, config.collector.node_name_map),
      judge_(fabric_.name, std::move(saved), config.collector.clear_after, fabric_.gbps) {
  take(files_.read());
  overdue_ = files_.overdue(wall_at_start_);
  stale_ = draft_.awaited = sweeps();
  if (sweeps()) {
    sweep_note_ = "Switches and cables have not been checked yet: the first sweep is under way.";
  } else if (fabric_.topology.empty()) {
    sweep_note_ = fmt::format(
        "Switches and cables were not checked: {} is false, and {} is not set.",
        settings_.enabled ? "fabric.sweep" : "sweep.enabled", topology_setting(fabric_));
  }
  publish();
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

FabricReader::State FabricReader::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

std::vector<Subject> FabricReader::forget(std::string_view end, int port) {
  const std::lock_guard lock(judging_);
  std::vector<Subject> links = judge_.forget(end, port);
  if (!links.empty()) {
    publish();
  }
  return links;
}

void FabricReader::run(const std::stop_token& stop) {
  yield_to_loop();
  Instant next_poll = Clock::now() + kFilePoll;
  while (!stop.stop_requested()) {
    const bool hurry = take_news();
    const Instant now = Clock::now();
    if (now >= next_poll) {
      next_poll = now + kFilePoll;
      follow_files();
    }
    const bool early = hurry && now >= next_hurry_ && now >= rested_at_;
    const bool full = applied_.full_readings > full_readings_;
    if (sweeps() && (full || early || now >= next_sweep_)) {
      if (hurry) {
        tell(&Told::hurry, false);
      }
      next_hurry_ = early ? now + settings_.counter_interval : next_hurry_;
      sweep(full ? Depth::kEverything : early ? Depth::kTables : Depth::kChanges, stop);
      on_sweep_();
    }
    std::unique_lock lock(mutex_);
    wake_.wait_until(lock, stop, next_poll, [&] { return news_; });
  }
}

bool FabricReader::take_news() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(news_, false)) {
    return told_.hurry;
  }
  const Told told = told_;
  lock.unlock();
  const Told before = std::exchange(applied_, told);
  if (told.hosts != before.hosts || told.ports != before.ports) {
    const std::lock_guard judging(judging_);
    judge_.set_hosts(told.hosts ? *told.hosts : HostStates());
    if (told.ports != before.ports) {
      judge_.set_agent_ports(told.ports);
    }
    publish();
  }
  return told.hurry;
}

void FabricReader::take(FollowedFiles::Content content) {
  const std::lock_guard lock(judging_);
  judge_.set_plan(std::move(content.plan));
  judge_.set_names(std::move(content.names));
  if (!has_swept_ && (!fabric_.topology.empty() || !fabric_.physical.empty())) {
    fabric::add_rows(content.rows, content.fabric);
    judge_.take(std::move(content.fabric));
  }
  if (sweeps()) {
    rows_ = std::move(content.rows);
  }
}

void FabricReader::follow_files() {
  std::optional<std::string> note;
  try {
    if (files_.have_changed()) {
      take(files_.read());
      note.emplace();
    }
  } catch (const std::exception& error) {
    note = fmt::format("A changed file was refused, so its last good content is in use: {}.",
                       error.what());
  }
  std::vector<std::string> overdue = files_.overdue(static_cast<double>(unix_now()));
  const std::lock_guard lock(judging_);
  if (note || overdue != overdue_) {
    file_note_ = note.value_or(file_note_);
    overdue_ = std::move(overdue);
    publish();
  }
}

fabric::Fabric FabricReader::read_fabric(Depth depth, const std::stop_token& stop) {
  if (!sweeper_) {
    opened_port_ = name_of(mad::choose_port(port_).performance);
    wire_ = mad::open_umad(port_, fabric_.m_key_file);
    sweeper_.emplace(
        *wire_, stop,
        mad::PhysicalReader::Settings{.enabled = settings_.bit_errors,
                                      .interval = settings_.bit_error_interval,
                                      .most_time = kMostPhysicalTime,
                                      .keys = mad::read_vendor_keys(fabric_.vs_key_file)});
  }
  fabric::Fabric swept = sweeper_->sweep(depth);
  swept.time = wall_at_start_ + to_seconds(Clock::now() - started_);
  fabric::add_rows(rows_, swept);
  return swept;
}

void FabricReader::sweep(Depth depth, const std::stop_token& stop) {
  const Instant start = Clock::now();
  const std::uint64_t asked = applied_.full_readings;
  std::optional<fabric::Fabric> swept;
  std::string failure;
  try {
    swept = read_fabric(depth, stop);
  } catch (const std::exception& error) {
    failure = error.what();
    sweeper_.reset();
    wire_.reset();
  }
  const Instant end = Clock::now();
  rested_at_ = end + kRestFactor * (end - start);
  next_sweep_ = std::max(start + settings_.counter_interval, end + (end - start));
  take_news();  // a host may have said goodbye meanwhile

  const std::lock_guard lock(judging_);
  draft_ = {.local_port = opened_port_};
  full_readings_ = asked;
  // Where no sweep has ever worked, as on Ethernet, none is waited for.
  stale_ = !swept && (has_swept_ || judge_.has_saved_links());
  if (swept) {
    const std::uint64_t generation = judge_.generation();
    sweep_note_.clear();
    judge_.take(std::move(*swept));
    // Whoever has asked for it takes it within moments.
    if (depth == Depth::kEverything || end > full_until_) {
      full_ = depth == Depth::kEverything ? judge_.latest() : nullptr;
      full_until_ = end + 1min;
    }
    const bool changed = std::exchange(has_swept_, true) && generation != judge_.generation();
    if (changed || judge_.undecided()) {
      next_sweep_ = std::min(next_sweep_, std::max(end + kSecondLook, rested_at_));
    }
  } else {
    judge_.forget_growth();
    sweep_note_ =
        has_swept_
            ? fmt::format(
                  "What is said of switches and cables may be stale, as the last sweep failed: {}.",
                  failure)
            : fmt::format("Switches and cables were not checked: {}. To name them, set {}.",
                          failure, topology_setting(fabric_));
  }
  publish();
}

void FabricReader::publish() {
  auto view = std::make_shared<FabricView>(judge_.view());
  view->stale = stale_;
  view->full_readings = sweeps() ? full_readings_ : UINT64_MAX;
  view->readings[0].full = full_;
  view->notes.insert(view->notes.begin(), file_note_);
  if (!sweep_note_.empty()) {
    auto& notes = has_swept_ ? view->notes : view->notes_of_no_topology;
    notes.insert(notes.begin(), sweep_note_);
  }
  view->notes.insert(view->notes.end(), overdue_.begin(), overdue_.end());
  std::erase(view->notes, "");
  for (Finding& finding : view->findings) {
    finding.unchecked =
        finding.unchecked || (!overdue_.empty() && !has_swept_ && is_from_readings(finding));
  }
  const std::lock_guard lock(mutex_);
  state_ = draft_;
  state_.view = std::move(view);
}

}  // namespace ibmedic
