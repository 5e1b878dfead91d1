#include "lib/joblog/offenders.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace ibmedic::joblog {
namespace {

constexpr std::size_t kFewestFailures = 3;
constexpr std::size_t kRanked = 10;
constexpr double kByChance = 0.01;

struct Suspects {
  std::set<std::string> hosts;
  bool are_named = false;  // else they are all of the job's
};

Suspects suspects_of(const JobOutcome& job) {
  static const std::set<std::string_view> kCodes = {
      "adapter_failed", "cause_not_logged", "connect_failed",     "host_unreachable",
      "local_error",    "port_down",        "receiver_not_ready", "retry_exceeded"};
  Suspects suspects;
  bool failed = false;
  for (const Finding& finding : job.report.findings) {
    if (finding.severity == Severity::kInfo || !kCodes.contains(finding.code)) {
      continue;
    }
    failed = true;
    std::vector<Subject> subjects = finding.alternatives;
    subjects.push_back(finding.subject);
    for (const Subject& subject : subjects) {
      suspects.hosts.insert(subject.own_host());
      suspects.hosts.insert(subject.hosts.begin(), subject.hosts.end());
    }
  }
  // An address is no host.
  std::erase_if(suspects.hosts, [&](const std::string& name) {
    return !std::ranges::binary_search(job.hosts, name);
  });
  suspects.are_named = !suspects.hosts.empty();
  if (failed && !suspects.are_named && job.lists_hosts) {
    suspects.hosts = {job.hosts.begin(), job.hosts.end()};
  }
  return suspects;
}

double chance_of_at_least(std::size_t count, std::size_t tries, double rate) {
  const auto n = static_cast<double>(tries);
  double log_term = n * std::log1p(-rate);
  double chance = 0;
  for (std::size_t hits = 1; hits <= tries; ++hits) {
    const auto k = static_cast<double>(hits);
    log_term += std::log((n - k + 1) / k * rate / (1 - rate));
    chance += hits >= count ? std::exp(log_term) : 0;
  }
  return chance;
}

// Without the jobs that are `explained`.
std::vector<Appearances> count(const std::vector<JobOutcome>& jobs,
                               const std::vector<Suspects>& suspects,
                               const std::vector<bool>& explained) {
  std::map<std::string, Appearances> hosts;
  std::map<std::string, std::size_t> tries;
  std::size_t unlisted = 0;  // any host may have been in those
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const bool counts = !explained[index] && !jobs[index].hosts.empty();
    unlisted += counts && !jobs[index].lists_hosts ? 1 : 0;
    for (const std::string& host : jobs[index].hosts) {
      Appearances& own = hosts[host];
      own.jobs.push_back(index);
      tries[host] += counts && jobs[index].lists_hosts ? 1 : 0;
      if (counts && suspects[index].hosts.contains(host)) {
        own.failed.push_back(index);
        own.named += suspects[index].are_named ? 1 : 0;
      }
    }
  }
  double all_failed = 0;
  double all_tries = 0;
  for (const auto& [host, own] : hosts) {
    all_failed += static_cast<double>(own.failed.size());
    all_tries += static_cast<double>(tries[host] + unlisted);
  }
  std::vector<Appearances> ranking;
  for (auto& [host, own] : hosts) {
    if (own.failed.size() >= 2) {
      const std::size_t own_tries = tries[host] + unlisted;
      const double others = (all_failed - static_cast<double>(own.failed.size()) + 1) /
                            (all_tries - static_cast<double>(own_tries) + 2);
      own.host = host;
      own.chance = chance_of_at_least(own.failed.size(), own_tries, others);
      own.stands_out = own.failed.size() >= kFewestFailures &&
                       own.chance * static_cast<double>(hosts.size()) < kByChance;
      ranking.push_back(std::move(own));
    }
  }
  std::ranges::sort(ranking, {},
                    [](const Appearances& one) { return std::tie(one.chance, one.host); });
  return ranking;
}

}  // namespace

std::vector<Appearances> rank_hosts(const std::vector<JobOutcome>& jobs) {
  std::vector<Suspects> suspects;
  std::ranges::transform(jobs, std::back_inserter(suspects), suspects_of);
  std::vector<bool> explained(jobs.size());
  std::vector<Appearances> ranked;
  while (ranked.size() < kRanked) {
    std::vector<Appearances> rest = count(jobs, suspects, explained);
    if (rest.empty() || !rest[0].stands_out) {
      rest.resize(std::min(rest.size(), kRanked - ranked.size()));
      for (Appearances& one : rest) {
        one.stands_out = false;
        ranked.push_back(std::move(one));
      }
      break;
    }
    Appearances& first = ranked.emplace_back(rest[0]);
    for (const Appearances& other : rest) {
      if (other.host != first.host && other.failed == first.failed && other.stands_out) {
        first.twins.push_back(other.host);
      }
    }
    for (const std::size_t job : first.failed) {
      explained[job] = true;
    }
  }
  return ranked;
}

}  // namespace ibmedic::joblog
