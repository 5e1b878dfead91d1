#pragma once

#include "probes/standing.hpp"

// RC writes with a finite retry budget. The peer's adapter acknowledges them without its CPU, so
// status 12 means the path, the adapter, or a QP that is gone.
namespace ibmedic::probes {

Task<> keep_probing_retry(std::shared_ptr<StandingProbes> standing);
Task<Outcome> probe_retry(Target target);

// The responder's side ends when the writes do.
Task<> serve_retry(PortPtr port, RcConnection& connection, const bool& replaced);

}  // namespace ibmedic::probes
