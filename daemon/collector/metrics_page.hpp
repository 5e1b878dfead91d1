#pragma once

#include "daemon/collector/round_result.hpp"
#include "lib/net/http.hpp"

namespace ibmedic::collector {

struct DrainFigures {
  double granted = 0;
  double cap = 0;
  double refused = 0;
};

net::HttpReply metrics_page(const RoundResult& result, const DrainFigures& drains);

}  // namespace ibmedic::collector
