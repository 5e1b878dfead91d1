#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/base/hostlist.hpp"
#include "lib/diagnosis/observations.hpp"

namespace ibmedic::diagnosis {

struct Voter {
  const HostStatus* host = nullptr;
  const PortInfo* port = nullptr;

  Subject subject() const { return host_subject(end_of(host->name, *port)); }
};

// Who has which value. A host votes once for each of its values, however many ports it has.
template <typename Value>
class Poll {
 public:
  struct Camp {
    std::vector<Voter> ports;
    std::size_t hosts = 0;
  };

  // A host's ports come one after another.
  void add(const Value& value, Voter voter) {
    Camp& camp = camps_[value];
    if (camp.ports.empty() || camp.ports.back().host != voter.host) {
      ++camp.hosts;
      ++votes_;
    }
    camp.ports.push_back(voter);
  }

  bool is_split() const { return camps_.size() > 1; }

  // Whether so few differ that they are odd ones, rather than a second kind of host.
  bool has_norm() const {
    constexpr std::size_t kFewestVotes = 4;
    return votes_ >= kFewestVotes &&
           votes_ - usual_hosts() <= std::max<std::size_t>(1, votes_ / 10);
  }

  const Value& usual() const { return largest().first; }
  std::size_t usual_hosts() const { return largest().second.hosts; }
  const std::map<Value, Camp>& camps() const { return camps_; }

  // Calls `visit(value, port)` for each port that departs from a norm.
  void for_each_odd(auto visit) const {
    if (!is_split() || !has_norm()) {
      return;
    }
    for (const auto& [value, camp] : camps_) {
      if (value != usual()) {
        for (const Voter& voter : camp.ports) {
          visit(value, voter);
        }
      }
    }
  }

  // "4096 on node[01-08]; 1024 on node09"
  std::string text() const {
    std::vector<std::string> parts;
    for (const auto& [value, camp] : camps_) {
      std::set<std::string> hosts;
      for (const Voter& voter : camp.ports) {
        hosts.insert(voter.host->name);
      }
      parts.push_back(fmt::format("{} on {}", value, name_hosts({hosts.begin(), hosts.end()})));
    }
    return fmt::format("{}", fmt::join(parts, "; "));
  }

 private:
  const auto& largest() const {
    return *std::ranges::max_element(camps_, {}, [](const auto& one) { return one.second.hosts; });
  }

  std::map<Value, Camp> camps_;
  std::size_t votes_ = 0;
};

}  // namespace ibmedic::diagnosis
