#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "daemon/collector/history_reader.hpp"
#include "daemon/collector/round_result.hpp"

namespace ibmedic::query {

inline constexpr std::uint32_t kMostEvents = 10'000;

nlohmann::ordered_json describe_event(collector::HistoryEntry entry);

// The events, a search, `show`, `path` or `top`, as docs/openapi.json describes them. Any thread
// may call it, and it blocks. Throws Error.
std::string answer(const protocol::DocumentRequest& request, const collector::RoundResult& result,
                   const collector::HistoryReader& history);

}  // namespace ibmedic::query
