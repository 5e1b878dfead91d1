#pragma once

#include "probes/standing.hpp"

// RC sends under credits. Only when a peer stops answering do they go past its credits, and status
// 13 then proves that its adapter and the path work, and that its software does not receive.
namespace ibmedic::probes {

Task<> keep_probing_rnr(std::shared_ptr<StandingProbes> standing);
Task<Outcome> probe_rnr(Target target);

// The responder posts its receives before it accepts, and then answers each send.
void grant_credits(RcConnection& connection);
Task<> serve_rnr(PortPtr port, RcConnection& connection, const bool& replaced);

}  // namespace ibmedic::probes
