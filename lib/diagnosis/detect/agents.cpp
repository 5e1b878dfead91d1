// What hosts say of themselves.

#include "lib/diagnosis/detection.hpp"
#include "lib/fabric/subjects.hpp"

namespace ibmedic::diagnosis {
namespace {

void add_port_state(const Inputs& inputs, const HostRecord& record, Symptom& symptom) {
  const PortInfo port{.device = symptom.subject.device, .number = symptom.subject.port};
  if (const auto since = record.down_since.find(port.key()); since != record.down_since.end()) {
    // Ports that share a cause go down together, and their agents must all have had time to say
    // so. A subnet manager takes longer to get round them.
    symptom.tentative = inputs.now - since->second < (symptom.kind == Kind::kDown ? 1s : 3s);
  }
  if (const auto place = inputs.membership.place_of(symptom.subject)) {
    const fabric::Topology& topology = inputs.membership.model().topology();
    symptom.far_end = fabric::link_end(topology, topology.peer(*place));
  }
}

}  // namespace

void detect_agents(const Inputs& inputs, Detection& detection) {
  const Evidence::Hosts& hosts = inputs.evidence.hosts();
  for (const auto& [host, record] : hosts) {
    if (record.symptoms.empty() || !record.reporting(inputs.now)) {
      continue;
    }
    for (Symptom symptom : record.symptoms) {
      if (code_of(symptom) == "port_down") {
        add_port_state(inputs, record, symptom);
      }
      detection.add(std::move(symptom));
    }
  }
  detection.keep_unless(Source::kAgent, [&](const Symptom& old) {
    const auto host = hosts.find(old.subject.own_host());
    // A host that boots misses no port yet, and one that pauses reads no counter and makes no QP.
    const bool looks =
        !inputs.paused || (old.kind != Kind::kErrors && old.kind != Kind::kQpFailure);
    return host == hosts.end() ||
           (host->second.reporting(inputs.now) && looks &&
            (!host->second.status->booting || host->second.down_since.empty()));
  });
}

}  // namespace ibmedic::diagnosis
