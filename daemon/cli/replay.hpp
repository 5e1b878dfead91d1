#pragma once

#include <functional>

#include "daemon/cli/commands.hpp"
#include "daemon/collector/history.hpp"

namespace ibmedic::cli {

// What a collector's history would hold, had it run over timed results or a bundle's evidence.
class Replay {
 public:
  explicit Replay(UnixTime start) : history_(nowhere_, start) {}

  // For the report of each round.
  std::function<void(Report&, UnixTime)> follower() {
    return [this](Report& round, UnixTime now) { history_.follow(round.findings, now); };
  }
  // The last of them, and the events. Returns the exit status.
  int print(const Context& context, Report report, UnixTime end) const;

 private:
  StateFile nowhere_{"", "", nullptr};
  collector::History history_;
};

// `analyze FILE`.
int analyze_bundle(const Context& context, const AnalyzeOptions& options);

}  // namespace ibmedic::cli
