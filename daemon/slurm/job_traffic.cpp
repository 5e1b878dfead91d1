#include "daemon/slurm/job_traffic.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "lib/diagnosis/paths/part.hpp"
#include "lib/diagnosis/paths/traffic.hpp"
#include "lib/fabric/names.hpp"

namespace ibmedic::slurm {

using paths::SwitchId;

// Tells of one subject.
class JobTraffic::Test {
 public:
  Test(const paths::PathModel& model, const Finding& finding, const Subject& subject)
      : model_(model), subject_(subject) {
    const auto keys = [](const std::vector<std::string>& hosts, std::set<std::string>& into) {
      std::ranges::transform(hosts, std::inserter(into, into.end()), fabric::host_key);
    };
    keys(finding.cut_off_hosts, cut_off_);
    keys(finding.crossing_hosts, crossing_);
    keys(subject.own_host().empty() ? subject.hosts : std::vector{subject.own_host()}, own_);
    if (own_.empty() && subject.kind != Subject::Kind::kFabric) {
      part_ = paths::find_part(model, {}, subject);
      for (const LinkEnd& end : subject.ends) {
        add_switch({.kind = Subject::Kind::kSwitch, .name = end.name, .guid = end.guid});
      }
      add_switch(subject);
    }
  }

  [[nodiscard]] bool can_tell() const {
    return !own_.empty() || !cut_off_.empty() || !crossing_.empty() || is_placed();
  }

  [[nodiscard]] bool is_crossed_by(const Placed& job) const {
    const auto among = [&](const std::set<std::string>& hosts) -> std::size_t {
      return std::ranges::count_if(job.hosts, [&](const auto& one) { return hosts.contains(one); });
    };
    // A job on one node sends nothing.
    const bool is_whole_host = subject_.kind == Subject::Kind::kHost && subject_.device.empty();
    if (job.hosts.size() < 2 && !is_whole_host) {
      return false;
    }
    if (!own_.empty()) {
      return among(own_) == own_.size();
    }
    if (among(cut_off_) > 0) {
      return true;
    }
    if (part_ && model_.has_tables()) {
      return is_routed_over(job);
    }
    // The tables have forgotten a part that is gone, and the finding has who was routed over it.
    const bool was_routed = part_ || crossing_.empty() || among(crossing_) >= 2;
    return was_routed &&
           (is_placed() ? has_shortest_path(job) : !crossing_.empty() && job.leaves.size() > 1);
  }

 private:
  void add_switch(const Subject& subject) {
    if (subject.kind == Subject::Kind::kSwitch) {
      if (const auto part = paths::find_part(model_, {}, subject)) {
        switches_.push_back(part->id);
      }
    }
  }

  [[nodiscard]] bool is_placed() const {
    return switches_.size() == (subject_.kind == Subject::Kind::kLink ? 2 : 1);
  }

  static bool has_other_host(const Placed& job, SwitchId leaf, std::size_t host) {
    const auto hosts = job.leaves.find(leaf);
    return hosts != job.leaves.end() && hosts->second.size() > hosts->second.count(host);
  }

  [[nodiscard]] bool is_routed_over(const Placed& job) const {
    return std::ranges::any_of(job.ports, [&](const auto& port) {
      return std::ranges::any_of(
          paths::leaves_routed_over(model_, *part_, port.first),
          [&](SwitchId leaf) { return has_other_host(job, leaf, port.second); });
    });
  }

  [[nodiscard]] bool has_shortest_path(const Placed& job) const {
    const int own_length = static_cast<int>(switches_.size()) - 1;
    for (const auto& [from, senders] : job.leaves) {
      const auto out = model_.distances_to(from);
      for (const auto& [to, receivers] : job.leaves) {
        const int length =
            out[switches_.front()] + own_length + model_.distances_to(to)[switches_.back()];
        if (length <= out[to] && length < paths::kUnreachable &&
            (senders.size() > 1 || has_other_host(job, to, *senders.begin()))) {
          return true;
        }
      }
    }
    return false;
  }

  const paths::PathModel& model_;
  const Subject& subject_;
  std::set<std::string> own_;
  std::set<std::string> cut_off_;
  std::set<std::string> crossing_;
  std::optional<paths::Part> part_;
  std::vector<SwitchId> switches_;  // itself, or a trunk's ends
};

JobTraffic::JobTraffic(std::shared_ptr<const paths::PathModel> model,
                       const std::vector<RunningJob>& jobs)
    : model_(std::move(model)) {
  const fabric::Topology& topology = model_->topology();
  std::unordered_multimap<std::string, fabric::PortRef> ports;
  for (const fabric::PortRef port : topology.host_ports()) {
    ports.emplace(fabric::host_key(topology.nodes[port.node].host), port);
  }
  for (const RunningJob& job : jobs) {
    Placed& placed = jobs_.emplace_back(job.job);
    for (std::size_t index = 0; index < job.hosts.size(); ++index) {
      const std::string& host = *placed.hosts.insert(fabric::host_key(job.hosts[index])).first;
      for (auto [port, last] = ports.equal_range(host); port != last && job.hosts.size() > 1;
           ++port) {
        if (const SwitchId leaf = model_->leaf_of(port->second); leaf != paths::kNoSwitch) {
          placed.ports.emplace_back(port->second, index);
          placed.leaves[leaf].insert(index);
        }
      }
    }
  }
}

std::optional<std::vector<Job>> JobTraffic::crossing(const Finding& finding) const {
  constexpr std::size_t kMostJobs = 100;
  std::vector<Test> tests = {Test(*model_, finding, finding.subject)};
  for (const Subject& alternative : finding.alternatives) {
    tests.emplace_back(*model_, finding, alternative);
  }
  if (!tests.front().can_tell()) {
    return std::nullopt;
  }
  std::vector<Job> found;
  for (const Placed& job : jobs_) {
    if (found.size() < kMostJobs &&
        std::ranges::any_of(tests, [&](const Test& test) { return test.is_crossed_by(job); })) {
      found.push_back(job.job);
    }
  }
  return found;
}

}  // namespace ibmedic::slurm
