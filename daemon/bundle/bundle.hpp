#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "daemon/collector/history_reader.hpp"
#include "daemon/collector/round_result.hpp"
#include "lib/recording/recording.hpp"

// One archive of all that a collector knows, for a vendor or a bug report. All throw Error.
namespace ibmedic::bundle {

struct Contents {
  std::shared_ptr<const collector::RoundResult> result;
  recording::Recording recording;
  std::string settings;
};

// It blocks, on a large fabric for long.
std::string make(const Contents& contents, const collector::HistoryReader& history);

struct Opened {
  Report report;  // the collector's own
  recording::Recording recording;
};

Opened open(std::string_view packed);

// Its evidence: messages of the protocol, each after its length.
std::string write_evidence(const recording::Recording& recording);
recording::Recording read_evidence(std::string_view bytes);

}  // namespace ibmedic::bundle
