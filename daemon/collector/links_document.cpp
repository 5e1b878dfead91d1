#include "daemon/collector/links_document.hpp"

#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "daemon/query/figures.hpp"
#include "daemon/web/documents.hpp"
#include "lib/base/json_output.hpp"
#include "lib/diagnosis/paths/part.hpp"
#include "lib/fabric/subjects.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::collector {
namespace {

using Json = nlohmann::ordered_json;

// What one of a subject's ends may be known by.
std::set<std::string> names_of(const Subject& subject) {
  std::set<std::string> names = {subject.host};
  for (const LinkEnd& end : subject.ends) {
    names.insert({end.name, end.host, end.guid == 0 ? "" : format_guid(end.guid)});
  }
  names.erase("");
  return names;
}

class Links {
 public:
  explicit Links(const std::vector<Finding>& findings) : findings_(findings) {
    for (std::size_t index = 0; index < findings.size(); ++index) {
      for (const std::string& name : names_of(findings[index].subject)) {
        by_name_.emplace(name, index);
      }
    }
  }

  Json describe(const Subject& link) {
    std::set<std::size_t> candidates;
    for (const std::string& name : names_of(link)) {
      for (auto [entry, last] = by_name_.equal_range(name); entry != last; ++entry) {
        candidates.insert(entry->second);
      }
    }
    Json codes = Json::array();
    for (const std::size_t index : candidates) {
      const Subject& subject = findings_[index].subject;
      if (paths::same_subject(subject, link) || subject == host_subject(link.ends.front())) {
        codes.push_back(findings_[index].code);
        described_.insert(subject);
      }
    }
    return {{"ends", std::move(Json(link)["ends"])}, {"findings", std::move(codes)}};
  }

  bool has_described(const Subject& link) const { return described_.contains(link); }

 private:
  const std::vector<Finding>& findings_;
  std::unordered_multimap<std::string, std::size_t> by_name_;
  std::set<Subject> described_;
};

}  // namespace

std::string links_document(const RoundResult& result) {
  const fabric::Topology& topology = *result.fabric->topology;
  const fabric::ErrorGrowth& errors = result.fabric->errors;
  Links links(result.report.findings);
  web::LongArray all;
  for (fabric::LinkId id = 0; id < topology.links.size(); ++id) {
    Subject subject = fabric::link_subject(topology, id);
    const FabricView::Readings& readings = result.fabric->readings_of(id);
    if (readings.comparison) {
      add_labels(*readings.comparison->labels, subject.ends);
    }
    Json link = links.describe(subject);
    if (const fabric::Rate rate = topology.links[id].active; rate.known()) {
      link["rate"] = fabric::to_string(rate);
      link["gbps"] = fabric::gigabits(rate);
    }
    put_known(link, "fabric", readings.fabric);
    for (const std::size_t side : {0U, 1U}) {
      query::add_signal(readings, subject.ends.at(side), link["ends"][side]);
    }
    if (id < errors.links.size() && (errors.links[id][0].known || errors.links[id][1].known)) {
      const auto& [one, other] = errors.links[id];
      link["errors"] = {{"seconds", readings.growth_seconds},
                        {"damaged", one.damaged + other.damaged},
                        {"discarded", one.discarded + other.discarded},
                        {"retrained", one.retrained + other.retrained}};
    }
    all.add(link);
  }
  for (const auto& [name, host] : result.hosts) {
    for (const PortStatus& port : host.status->ports) {
      if (topology.links.empty() && port.in_use) {
        Json link =
            links.describe({.kind = Subject::Kind::kLink, .ends = {end_of(name, port.info)}});
        link["gbps"] = port.info.gbps;
        all.add(link);
      }
    }
  }
  for (const FabricView::Readings& readings : result.fabric->readings) {
    for (const fabric::ListedCable& cable : readings.physical->listed) {
      const Subject subject = fabric::subject_of(cable.ends);
      Json link = links.describe(subject);
      put_known(link, "fabric", readings.fabric);
      for (std::size_t side = 0; side < subject.ends.size(); ++side) {
        query::add_signal(readings, subject.ends[side], link["ends"][side]);
      }
      all.add(link);
    }
  }
  // A link that is down is in no sweep.
  for (const Subject& link : result.report.bad_links()) {
    if (!topology.links.empty() && !links.has_described(link)) {
      Json json = links.describe(link);
      const auto finding = std::ranges::find(result.report.findings, link, &Finding::subject);
      put_known(json, "fabric", finding == result.report.findings.end() ? "" : finding->fabric);
      all.add(json);
    }
  }
  return web::bundle({{"links", all.finish()}}) + '\n';
}

}  // namespace ibmedic::collector
