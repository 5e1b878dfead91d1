#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "daemon/collector/history_reader.hpp"
#include "daemon/collector/round_result.hpp"

namespace ibmedic::query {

inline constexpr std::array kRankings = {"errors", "ber", "congestion", "traffic", "bandwidth"};

// The worst parts by one of those. Throws Error.
nlohmann::ordered_json top(const collector::RoundResult& result,
                           const collector::HistoryReader& history, const std::string& by,
                           UnixTime since, std::size_t limit);

}  // namespace ibmedic::query
