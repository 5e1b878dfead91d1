#pragma once

#include <map>
#include <mutex>
#include <set>

#include "daemon/collector/fabric_reader.hpp"

namespace ibmedic {

// The collector's view of all its fabrics: those that are configured, and each other subnet that
// this host has a port on. Its calls must come one at a time, and none waits for a fabric.
class FabricSource {
 public:
  // Throws Error where a configured file is wrong. `saved` is an earlier FabricView::saved.
  explicit FabricSource(const Config& config, SavedFabrics saved = {});

  // The same object until something changes.
  std::shared_ptr<const FabricView> view();

  // For when probes start to fail: sweeps now, tables included. Calling it often does no harm, as
  // it adds at most one sweep in each counter_interval.
  void sweep_soon() { tell(&Told::hurry, true); }

  // Reads all that a load may change. It has been tried once the view's full_readings is the
  // result.
  std::uint64_t read_fully() {
    tell(&Told::full_readings, ++full_readings_);
    return full_readings_;
  }

  // These show in the view a moment later. Setting the same again costs only a comparison.
  void set_agent_ports(std::vector<fabric::AgentPort> ports);  // adapters take their agents' names
  void set_hosts(std::shared_ptr<const HostStates> hosts) { tell(&Told::hosts, std::move(hosts)); }

  // Forgets a link that was removed on purpose, or the errors and flaps of one that was mended.
  // `end` is the name or GUID of either end; port 0 stands for all its ports. Returns the links
  // concerned, which the view no longer blames. On a large fabric it takes a fraction of a second.
  std::vector<Subject> forget(std::string_view end, int port);

 private:
  using Told = FabricReader::Told;
  using Reader = std::shared_ptr<FabricReader>;

  struct Search {
    bool is_first = false;
    std::set<std::string> failures;
    bool operator==(const Search&) const = default;
  };

  template <typename Value>
  void tell(Value Told::* member, Value value) {
    const std::lock_guard lock(mutex_);
    told_.*member = value;
    for (const Reader& reader : readers_) {
      reader->tell(member, value);
    }
  }

  std::vector<Reader> readers() const;
  Reader start(FabricConfig fabric, mad::PortChoice port);
  bool is_configured(const std::string& device, int port) const;
  void search(const std::stop_token& stop);
  bool try_another_port(const std::stop_token& stop);
  void wait_for_sweep(const FabricReader& reader, const std::stop_token& stop);

  const Config config_;
  const SavedFabrics saved_;

  // The caller's own.
  ViewJoiner joiner_;
  std::vector<NamedView> parts_;
  Search search_;
  std::uint64_t full_readings_ = 0;
  std::shared_ptr<const std::vector<fabric::AgentPort>> agent_ports_;
  std::shared_ptr<const FabricView> view_;

  // The search's own.
  std::set<fabric::Guid> settled_;  // local ports that are known to be on one of the fabrics
  std::map<fabric::Guid, Instant> retry_at_;

  mutable std::mutex mutex_;  // held only for moments; taken before a reader's
  std::condition_variable_any swept_;
  Told told_;
  bool searching_ = false;             // for the first time, so a fabric may be lacking
  std::set<std::string> found_ports_;  // that a subnet which the search found is swept from
  std::set<std::string> failures_;     // ports that none could be swept from
  std::vector<Reader> readers_;

  std::jthread searcher_;  // last, so that it stops first
};

}  // namespace ibmedic
