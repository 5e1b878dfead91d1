#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/bundle/bundle.hpp"
#include "daemon/collector/fabric_source.hpp"
#include "daemon/collector/history.hpp"
#include "daemon/collector/job_names.hpp"
#include "daemon/collector/past/past.hpp"
#include "daemon/collector/round_result.hpp"
#include "daemon/collector/saved_state.hpp"
#include "daemon/collector/traced_fabric.hpp"
#include "daemon/protocol/messages.hpp"
#include "lib/diagnosis/load/site.hpp"
#include "lib/diagnosis/pipeline.hpp"
#include "lib/recording/recorder.hpp"

namespace ibmedic::collector {

// What has come in since the last round.
struct Inbox {
  struct Arrival {
    protocol::Beat beat;
    std::string address;
    Instant when;
  };
  struct Knock {
    std::string host;
    bool answered = false;
    Instant when;
  };

  std::vector<Arrival> arrivals;
  std::vector<Knock> knocks;
  std::vector<std::string> notes;  // for the report
};

// The collector's slow work: it owns the evidence, the view of the fabric and the state file. Its
// calls block, and must come one at a time.
class Analysis {
 public:
  // Throws Error where a configured file is wrong.
  explicit Analysis(const Config& config);

  // Saves it too, and returns why that failed, if it did. `restored` says that it includes the
  // result's saved_controls.
  std::string set_controls(protocol::ControlState controls, bool restored);

  std::shared_ptr<const RoundResult> round(Inbox inbox);

  // Says what was forgotten. Throws Error where nothing has that name.
  protocol::Done forget(const std::vector<LinkEnd>& parts);

  // For `accept` and `verify`.
  load::Site load_site() const { return load::site_of(pipeline_.membership(), fabric_.model); }
  std::uint64_t read_fully() { return source_->read_fully(); }
  std::string page_of(const Report& report);
  void take(const protocol::Verified& verified);

  // A DirectoryRequest, a JobHistoryRequest, the heat or the whole page. Throws Error.
  protocol::Message answer(const protocol::Message& question);
  bundle::Contents gather_bundle();
  // Any thread may call this one.
  HistoryReader history_reader() const { return HistoryReader(file_.path()); }

 private:
  void restore();
  void take(Inbox& inbox);
  void forget_one(const LinkEnd& named, protocol::Done& done);
  bool forget_findings(const std::function<bool(const Subject&)>& is_named);
  bool save();
  void note_stranded(Report& report, Instant now) const;
  void follow_fabric(const FabricView& view);
  void tell_fabric(Instant now);
  void count(const Heartbeat& beat);
  void finish(Report& report);
  void identify_cables(std::vector<Finding>& findings) const;

  const Config& config_;
  UnixTime started_ = unix_now();
  StateFile file_;
  SavedState saved_state_;
  History history_;
  Past past_;
  JobNames jobs_;
  recording::Recorder recorder_;
  std::unique_ptr<FabricSource> source_;
  TracedFabric traced_;
  diagnosis::Pipeline pipeline_;
  diagnosis::FabricState fabric_;
  std::shared_ptr<const FabricView> view_;
  std::shared_ptr<const HostStates> host_states_;
  protocol::ControlState controls_;
  std::shared_ptr<const protocol::ControlState>
      saved_controls_;                             // null until the file has been read
  std::map<std::string, PortTotalsByKey> totals_;  // by host
  std::vector<Finding> logged_;
  std::vector<Finding> passes_;                // of `verify`, for a minute
  std::shared_ptr<const RoundResult> result_;  // the last
  bool paused_ = false;
  Instant saved_;
  Instant trimmed_;
  std::uint64_t told_version_ = 0;  // of the evidence, when the fabric last heard of its ports
};

}  // namespace ibmedic::collector
