#include "lib/diagnosis/correlate/common_cause.hpp"

#include <map>
#include <set>

#include "lib/diagnosis/correlate/explains.hpp"

namespace ibmedic::diagnosis {
namespace {

using Members = std::vector<std::size_t>;  // of the faults

// Whose children they are.
enum class Parent : std::uint8_t {
  kLeafOrRail,    // of ports: their leaf or, for most of a rail, the fabric
  kLeafOrFabric,  // of hosts, which share power and a management network that no topology shows
  kSwitch,        // of cables, at either end
  kAny,
};

struct Rule {
  Parent parent = Parent::kAny;
  std::size_t fewest = 0;
  bool together = false;
};

constexpr Duration kTogether = 5s;
// With no topology, hosts as close as this by name are presumed to share a switch.
constexpr int kPresumedLeaf = 8;

std::optional<Rule> rule_for(const Symptom& lead) {
  const bool own = !lead.subject.own_host().empty();
  if (lead.kind == Kind::kCongestion) {
    return Rule{Parent::kAny, 2};
  }
  if (lead.severity == Severity::kInfo || lead.kind == Kind::kSetUp) {
    return own ? std::optional(Rule{Parent::kAny, 5}) : std::nullopt;
  }
  if (lead.kind == Kind::kErrors && lead.subject.ends.size() == 2) {
    return Rule{Parent::kSwitch, 6};
  }
  // A sweep cannot tell whether links that it finds down went together.
  if (own && (lead.kind == Kind::kFlapping || lead.kind == Kind::kUnmanaged ||
              (lead.kind == Kind::kDown && lead.source != Source::kSweep))) {
    return Rule{Parent::kLeafOrRail, 3, lead.kind != Kind::kUnmanaged};
  }
  if (own && (lead.kind == Kind::kUnreachable || lead.kind == Kind::kSilent)) {
    return Rule{Parent::kLeafOrFabric, 3, true};
  }
  return std::nullopt;
}

// Cuts a sorted list wherever `is_apart` says so of two that follow each other.
std::vector<Members> cut(const Members& members, const auto& is_apart) {
  std::vector<Members> runs;
  for (const std::size_t member : members) {
    if (runs.empty() || is_apart(runs.back().back(), member)) {
      runs.emplace_back();
    }
    runs.back().push_back(member);
  }
  return runs;
}

class Folder {
 public:
  Folder(std::vector<Fault> faults, const PartGraph& graph)
      : faults_(std::move(faults)), folded_(faults_.size()), graph_(graph) {}

  std::vector<Fault> run() {
    std::map<std::tuple<Kind, std::string_view, Severity, std::string_view>, Members> alike;
    for (std::size_t index = 0; index < faults_.size(); ++index) {
      if (const auto rule = rule_for(lead(index))) {
        // One bad cable must not make victims of the hosts whose links have flapped a little.
        const bool by_severity = rule->parent != Parent::kSwitch;
        alike[{lead(index).kind, code_of(lead(index)),
               by_severity ? lead(index).severity : Severity::kCritical, lead(index).fabric}]
            .push_back(index);
      }
    }
    std::vector<Members> sets;
    sets.reserve(alike.size());
    for (auto& [key, members] : alike) {
      sets.push_back(std::move(members));
    }
    for (Members& members : sets) {
      const Rule rule = *rule_for(lead(members.front()));
      std::ranges::sort(members, {},
                        [&](std::size_t one) { return std::pair(lead(one).began, one); });
      for (const Members& run : cut(members, [&](std::size_t one, std::size_t next) {
             return rule.together && lead(next).began - lead(one).began > kTogether;
           })) {
        find_parents(rule, run);
      }
    }
    for (std::size_t index = 0; index < faults_.size(); ++index) {
      if (!folded_[index]) {
        result_.push_back(std::move(faults_[index]));
      }
    }
    return std::move(result_);
  }

 private:
  const Symptom& lead(std::size_t index) const { return faults_[index].lead; }
  const PartGraph::Port* port(std::size_t index) const { return graph_.find(lead(index).subject); }

  std::vector<std::string> hosts_of(const Members& members) const {
    std::set<std::string> hosts;
    for (const std::size_t member : members) {
      hosts.insert(lead(member).subject.own_host());
    }
    return {hosts.begin(), hosts.end()};
  }

  void find_parents(const Rule& rule, const Members& members) {
    if (rule.parent == Parent::kSwitch) {
      fold_by_switch(rule, members);
    } else if (rule.parent != Parent::kAny) {
      fold_by_leaf(rule, members);
    } else if (members.size() >= rule.fewest) {
      const std::vector<std::string> hosts = hosts_of(members);
      const bool one_host = hosts.size() == 1 && !hosts.front().empty();
      fold(members, one_host ? Subject{Subject::Kind::kHost, hosts.front()} : Subject(), false,
           false);
    }
  }

  void fold_by_switch(const Rule& rule, const Members& members) {
    std::map<Subject, Members> switches;
    for (const std::size_t member : members) {
      for (const LinkEnd& end : lead(member).subject.ends) {
        if (end.host.empty()) {
          switches[{.kind = Subject::Kind::kSwitch, .name = end.name, .guid = end.guid}].push_back(
              member);
        }
      }
    }
    for (auto& [owner, cables] : switches) {
      std::erase_if(cables, [&](std::size_t cable) { return folded_[cable]; });
      if (cables.size() >= rule.fewest) {
        fold(cables, owner, false, false);
      }
    }
  }

  void fold_by_leaf(const Rule& rule, const Members& members) {
    std::map<int, Members> leaves;
    std::map<int, Members> rails;
    for (const std::size_t member : members) {
      const PartGraph::Port* own = port(member);
      leaves[own == nullptr ? -1 : own->leaf].push_back(member);
      if (own != nullptr) {
        rails[own->rail].push_back(member);
      }
    }
    const bool one_leaf = leaves.size() == 1 && !leaves.contains(-1);
    const bool of_fabric = rule.parent == Parent::kLeafOrFabric
                               ? members.size() >= rule.fewest
                               : std::ranges::any_of(rails, [&](const auto& rail) {
                                   return rail.second.size() >= rule.fewest &&
                                          2 * rail.second.size() > graph_.rail_size(rail.first);
                                 });
    if (of_fabric && !one_leaf) {
      return fold(members, {}, false, true);
    }
    for (const auto& [index, own] : leaves) {
      if (index < 0) {
        continue;
      }
      const PartGraph::Leaf& leaf = graph_.leaves()[index];
      const bool all = own.size() >= leaf.ports;
      // Two agents that fall silent may be all that a small leaf has, and say nothing of it.
      const bool two_will_do = all && lead(own.front()).kind != Kind::kSilent;
      if (hosts_of(own).size() >= (two_will_do ? 2 : rule.fewest)) {
        fold(own, leaf.subject, all, true);
        result_.back().lead.rail = leaf.rail;
      }
    }
    for (auto& [rail, own] : rails) {
      std::erase_if(own,
                    [&](std::size_t member) { return folded_[member] || port(member)->leaf >= 0; });
      fold_presumed(rule, std::move(own));
    }
  }

  void fold_presumed(const Rule& rule, Members members) {
    const auto position = [&](std::size_t member) { return port(member)->position; };
    std::ranges::sort(members, {}, position);
    std::set<std::size_t> close;
    for (std::size_t last = rule.fewest - 1; last < members.size(); ++last) {
      const auto some = std::span(members).subspan(last + 1 - rule.fewest, rule.fewest);
      if (position(some.back()) - position(some.front()) < kPresumedLeaf) {
        close.insert(some.begin(), some.end());
      }
    }
    std::erase_if(members, [&](std::size_t member) { return !close.contains(member); });
    for (const Members& run : cut(members, [&](std::size_t one, std::size_t next) {
           return position(next) - position(one) >= kPresumedLeaf;
         })) {
      fold(run, {}, false, true);
    }
  }

  void fold(const Members& members, Subject parent, bool all, bool has_victims) {
    const Symptom& first = lead(members.front());
    std::vector<std::string> hosts = hosts_of(members);
    Fault common{
        {.kind = first.kind,
         .source = Source::kCommonCause,
         .subject = std::move(parent),
         .figures = CommonFigures{members.size(), hosts.size(), all, std::string(code_of(first))},
         .began = first.began,
         .unchecked = true,
         .tentative = true,
         .cut_off_hosts = has_victims ? std::move(hosts) : std::vector<std::string>(),
         .fabric = first.fabric}};
    for (const std::size_t member : members) {
      folded_[member] = true;
      common.lead.began = std::min(common.lead.began, lead(member).began);
      common.lead.last_seen = std::max(common.lead.last_seen, lead(member).last_seen);
      absorb(common, std::move(faults_[member]));
    }
    result_.push_back(std::move(common));
  }

  std::vector<Fault> faults_;
  std::vector<bool> folded_;
  const PartGraph& graph_;
  std::vector<Fault> result_;
};

}  // namespace

std::vector<Fault> fold_common_causes(std::vector<Fault> faults, const PartGraph& graph) {
  return Folder(std::move(faults), graph).run();
}

void absorb(Fault& cause, Fault effect) {
  Symptom& lead = cause.lead;
  const Symptom& other = effect.lead;
  // It tells nothing of its cause, and is not shown.
  if (other.kind == Kind::kRetries && lead.kind != Kind::kRetries) {
    return;
  }
  lead.severity = std::max(lead.severity, other.severity);
  lead.unchecked = lead.unchecked && other.unchecked;
  lead.tentative = lead.tentative && other.tentative;
  // Of two sources that see the same, one may have seen it for longer.
  if (lead.kind == other.kind && is_same_part(lead, other)) {
    lead.began = std::min(lead.began, other.began);
  }
  if (lead.subject.own_host().empty() &&
      !std::ranges::includes(lead.cut_off_hosts, other.cut_off_hosts)) {
    std::vector<std::string> hosts;
    std::ranges::set_union(lead.cut_off_hosts, other.cut_off_hosts, std::back_inserter(hosts));
    lead.cut_off_hosts = std::move(hosts);
  }
  cause.explained.push_back(std::move(effect.lead));
  std::ranges::move(effect.explained, std::back_inserter(cause.explained));
}

}  // namespace ibmedic::diagnosis
