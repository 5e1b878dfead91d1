#pragma once

#include <nlohmann/json_fwd.hpp>

#include "daemon/collector/history.hpp"
#include "daemon/collector/round_result.hpp"
#include "lib/diagnosis/evidence/membership.hpp"

// The collector's JSON, as docs/openapi.json describes it.
namespace ibmedic::collector {

inline constexpr std::uint32_t kMostEvents = 10'000;

nlohmann::ordered_json describe_event(History::Entry entry);

std::string status_document(const RoundResult& result);
std::string topology_document(const RoundResult& result);
std::string counters_document(const RoundResult& result);

// `name` is one of the result's hosts.
std::string host_document(const RoundResult& result, const protocol::ControlState& controls,
                          const std::string& name);

struct Sources {
  const RoundResult& result;
  const diagnosis::Membership& membership;
  const protocol::ControlState& controls;
  History& history;
};

// For the analysis's thread. Throws Error.
std::string document(const protocol::DocumentRequest& request, const Sources& sources);

}  // namespace ibmedic::collector
