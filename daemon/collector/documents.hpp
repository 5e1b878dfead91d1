#pragma once

#include <string>

#include "daemon/collector/history_reader.hpp"
#include "daemon/collector/round_result.hpp"
#include "lib/diagnosis/evidence/membership.hpp"

// The collector's JSON, as docs/openapi.json describes it.
namespace ibmedic::collector {

std::string status_document(const RoundResult& result);
std::string topology_document(const RoundResult& result);
std::string counters_document(const RoundResult& result);
// `name` is one of the result's hosts.
std::string host_document(const RoundResult& result, bool drained, const std::string& name);

// For the analysis's thread.
std::string heat_document(const diagnosis::Membership& membership);
std::string whole_page(const RoundResult& result, const diagnosis::Membership& membership,
                       const HistoryReader& history);

}  // namespace ibmedic::collector
