#include "lib/report/symptom.hpp"

namespace ibmedic {
namespace {

std::string end_id(const LinkEnd& end) {
  // A traced switch may get its name later.
  if (!end.address.empty()) {
    return end.address;
  }
  return (end.guid != 0 ? std::to_string(end.guid) : end.name) + '\t' + std::to_string(end.port);
}

Kind kind_in(const Finding& finding) {
  if (finding.code == "port_down" && finding.subject.kind == Subject::Kind::kHost &&
      !finding.alternatives.empty()) {
    return Kind::kUnmanaged;
  }
  const Kind kind = kind_of(finding.code);
  return kind == Kind::kDown && finding.loss_rate ? Kind::kDead : kind;
}

}  // namespace

bool Symptom::has_alternative(const Subject& part) const {
  return !alternatives.empty() && part.kind != Subject::Kind::kFabric &&
         std::ranges::count(alternatives, part_id(part), part_id) > 0;
}

bool has_ports(std::span<const PortPair> pairs, PortPair pair) {
  return std::ranges::binary_search(pairs, std::pair(pair.first, pair.second), {},
                                    [](PortPair one) { return std::pair(one.first, one.second); });
}

Symptom reported(Finding finding, Source source) {
  Symptom symptom{.kind = kind_in(finding),
                  .source = source,
                  .severity = finding.severity,
                  .subject = finding.subject,
                  .alternatives = std::move(finding.alternatives),
                  .cut_off_hosts = std::move(finding.cut_off_hosts),
                  .crossing_hosts = std::move(finding.crossing_hosts),
                  .fabric = finding.fabric};
  std::ranges::sort(symptom.cut_off_hosts);
  symptom.figures = std::make_shared<const Finding>(std::move(finding));
  return symptom;
}

std::string_view code_of(const Symptom& symptom) {
  if (const auto* finding = std::get_if<Reported>(&symptom.figures)) {
    return (*finding)->code;
  }
  const bool on_switch = symptom.subject.kind == Subject::Kind::kSwitch;
  if (const auto* common = std::get_if<CommonFigures>(&symptom.figures)) {
    return symptom.kind == Kind::kDown && on_switch && common->all ? "switch_down"
                                                                   : std::string_view(common->code);
  }
  switch (symptom.kind) {
    case Kind::kDead:
      return on_switch || std::get<LossFigures>(symptom.figures).place != LossFigures::Place::kPart
                 ? "switch_down"
                 : "link_down";
    case Kind::kLoss:
      return "packet_loss";
    case Kind::kCongestion:
      return "congestion";
    case Kind::kDelay:
      return "high_latency";
    case Kind::kUnreachable:
      return "host_unreachable";
    case Kind::kStalled:
      return "receiver_not_ready";
    case Kind::kSilent:
      return "agent_silent";
    default:
      return "data_corrupt";
  }
}

std::string place_id(const Symptom& symptom) {
  return part_id(symptom.subject) +
         (symptom.subject.kind == Subject::Kind::kFabric ? symptom.fabric : "");
}

Subject on_host(const Subject& subject) {
  if (subject.kind != Subject::Kind::kLink || subject.own_host().empty()) {
    return subject;
  }
  const LinkEnd& end = subject.ends.front();
  return {.kind = Subject::Kind::kHost, .host = end.host, .device = end.device, .port = end.port};
}

std::string part_id(const Subject& subject) {
  switch (subject.kind) {
    case Subject::Kind::kHost:
      return "host " + subject.host + '\t' + subject.device + '\t' + std::to_string(subject.port);
    case Subject::Kind::kSwitch:
      return "switch " + end_id({.name = subject.name, .guid = subject.guid});
    case Subject::Kind::kLink: {
      if (!subject.own_host().empty()) {
        return part_id(on_host(subject));
      }
      const std::string one = end_id(subject.ends.front());
      const std::string other = end_id(subject.ends.back());
      return "link " + std::min(one, other) + '\t' + std::max(one, other);
    }
    default:
      return describe(subject);
  }
}

}  // namespace ibmedic
