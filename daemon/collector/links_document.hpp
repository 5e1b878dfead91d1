#pragma once

#include "daemon/collector/round_result.hpp"

namespace ibmedic::collector {

// Every link with its rate, errors and findings, as docs/openapi.json describes /v1/links.
std::string links_document(const RoundResult& result);

}  // namespace ibmedic::collector
