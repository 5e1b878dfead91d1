#pragma once

#include "lib/diagnosis/correlate/part_graph.hpp"
#include "lib/diagnosis/evidence/membership.hpp"
#include "lib/report/symptom.hpp"

// What the ports are for, as correlation needs to know it.
namespace ibmedic::diagnosis {

// A symptom that only auxiliary ports suffer from is a warning at most, and cuts nobody off. One on
// a switch or trunk of a topology.conf gets its rail.
void add_port_context(const Evidence& evidence, const Membership& membership, Symptom& symptom);

// With the ports that serve jobs, of the hosts that have not said goodbye.
void update_graph(const Evidence& evidence, const Membership& membership, PartGraph& graph);

}  // namespace ibmedic::diagnosis
