#include "lib/diagnosis/port_context.hpp"

#include "lib/diagnosis/host_findings.hpp"
#include "lib/diagnosis/paths/part.hpp"

namespace ibmedic::diagnosis {
namespace {

bool is_only_auxiliary(const Evidence& evidence, const Symptom& symptom) {
  if (const auto host = evidence.hosts().find(symptom.subject.own_host());
      host != evidence.hosts().end()) {
    return is_auxiliary(*host->second.status, symptom.subject);
  }
  const auto& pairs = symptom.crossing.pairs;
  return pairs && !pairs->empty() && std::ranges::all_of(*pairs, [&](PortPair pair) {
           return evidence.port(pair.first).auxiliary || evidence.port(pair.second).auxiliary;
         });
}

std::string fabric_of(const Membership& membership, const Symptom& symptom) {
  const Subject own = on_host(symptom.subject);
  if (own.kind == Subject::Kind::kHost) {
    return own.device.empty() ? "" : membership.fabric_of(own);
  }
  const paths::PathModel& model = membership.model();
  if (const auto& pairs = symptom.crossing.pairs; pairs && !pairs->empty()) {
    const MemberRef* ref = membership.find_port(pairs->front().first);
    return ref == nullptr ? "" : membership.fabric_of(host_subject(membership.end(*ref)));
  }
  const auto part =
      model.topology().fabrics.empty() ? std::nullopt : paths::find_part(model, {}, own);
  if (!part) {
    return "";
  }
  return model.topology().fabric_of(part->kind == paths::Part::Kind::kSwitch
                                        ? model.node_of(part->id)
                                        : model.topology().links[part->id].ends[0].node);
}

}  // namespace

void add_port_context(const Evidence& evidence, const Membership& membership, Symptom& symptom) {
  if (symptom.fabric.empty()) {
    symptom.fabric = fabric_of(membership, symptom);
  }
  if (symptom.severity == Severity::kCritical && is_only_auxiliary(evidence, symptom)) {
    symptom.auxiliary = true;
    symptom.severity = Severity::kWarning;
    symptom.cut_off_hosts.clear();
  }
  const auto& pairs = symptom.crossing.pairs;
  const Subject::Kind kind = symptom.subject.kind;
  if (pairs && !pairs->empty() && symptom.subject.own_host().empty() &&
      (kind == Subject::Kind::kSwitch || kind == Subject::Kind::kLink)) {
    const MemberRef* ref = membership.find_port(pairs->front().first);
    if (ref != nullptr && membership.shares_place(membership.end(*ref).host)) {
      symptom.rail = membership.end(*ref).device;
    }
  }
}

void update_graph(const Evidence& evidence, const Membership& membership, PartGraph& graph) {
  std::vector<fabric::AgentPort> ports;
  std::vector<std::optional<fabric::PortRef>> places;
  for (std::size_t index = 0; index < membership.ports().size(); ++index) {
    const fabric::AgentPort& port = membership.ports()[index];
    const HostRecord& record = evidence.hosts().at(port.host);
    if (!record.departed &&
        !is_auxiliary(*record.status, {Subject::Kind::kHost, port.host, port.device, port.port})) {
      ports.push_back(port);
      places.push_back(membership.places()[index]);
    }
  }
  graph.update(membership.model(), ports, places);
}

}  // namespace ibmedic::diagnosis
