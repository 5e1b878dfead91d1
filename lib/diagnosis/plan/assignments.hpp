#pragma once

#include <map>
#include <set>
#include <vector>

#include "lib/diagnosis/evidence/membership.hpp"

namespace ibmedic::diagnosis {

// Probes that the diagnosis asks for, beyond the plan.
struct Orders {
  std::set<std::pair<Epoch, Epoch>> faster;  // from, to
  std::set<Epoch> retest;                    // ports that more hosts should connect to

  bool operator==(const Orders&) const = default;
};

// Each port's peers. It never changes once built, and needs no membership, so threads may share it.
class Assignments {
 public:
  Assignments() = default;
  Assignments(const Membership& membership, const Orders& orders);

  // Differs whenever the host's lists do; 0 where it has no port in the plan, or one that waits for
  // it.
  std::uint64_t version_of(const std::string& host) const;
  PeerLists lists_of(const std::string& host) const;

 private:
  struct Entry {
    std::uint32_t port = 0;
    bool trial = false;
    bool near = false;
    bool standing = false;
    bool retest = false;
    bool faster = false;
  };
  struct Port {
    Peer peer;
    bool planned = true;
    std::vector<Entry> entries;
  };
  struct Host {
    std::vector<std::uint32_t> ports;
    std::uint64_t version = 0;
  };

  void add(std::uint32_t from, Entry entry);
  void speed_up(std::uint32_t from, std::uint32_t to);
  void add_trials(const Membership& membership);
  void choose_standing();
  void mark_retests(const std::set<Epoch>& suspects);
  void index_hosts();

  std::vector<Port> ports_;
  std::map<std::string, Host> hosts_;
};

}  // namespace ibmedic::diagnosis
