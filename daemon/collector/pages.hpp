#pragma once

#include "daemon/collector/controls.hpp"
#include "daemon/collector/round_result.hpp"
#include "lib/net/http.hpp"

namespace ibmedic::collector {

// The collector's HTTP interface, as docs/openapi.json describes it. It keeps both references.
net::HttpRoutes pages(const std::shared_ptr<const RoundResult>& result, const Controls& controls);

// The part of it that takes a while. `ask` reaches the analysis.
using Ask = std::function<Task<protocol::Message>(protocol::Message)>;
net::HttpQueries queries(const Executor& executor, const std::shared_ptr<const RoundResult>& result,
                         const Controls& controls, const Ask& ask);

}  // namespace ibmedic::collector
