#pragma once

#include "daemon/agent/adapter.hpp"
#include "daemon/agent/lldp.hpp"
#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/audit/used_ports.hpp"

namespace ibmedic::agent {

// The host's adapters as they come and go, the ports that have been in use, and the audit of both.
class Inventory {
 public:
  // `hooks.changed` is called only where status() has changed.
  Inventory(const Config& config, Adapter::Hooks hooks);

  Task<> run();

  // Null until each adapter has been looked at once.
  const std::shared_ptr<const HostStatus>& status() const { return status_; }

  std::vector<Pings> live_ports() const;
  Pings find(Epoch port) const;
  void look_again();
  void note_loss(Epoch port);
  void forget_errors(const std::string& device, int port);

  void remember(const std::vector<std::string>& used_ports, audit::UsedPorts::Roles roles = {});
  const audit::UsedPorts::Roles& roles() const { return used_ports_.roles(); }
  void expect(const std::vector<std::string>& ports);
  void forget_unused();
  void set_stray_routes(std::vector<audit::StrayRoute> routes) {
    facts_.stray_routes = std::move(routes);
  }

  // For when the configuration's name has changed.
  void follow_name();

 private:
  Task<> scan();
  Task<> read_surroundings();
  void update();
  void add_adapter(const std::string& name, const Adapter& adapter, HostStatus& status);

  const Config& config_;
  std::string system_name_ = config_.agent.name;
  Adapter::Hooks hooks_;
  Worker worker_{1};
  std::map<std::string, std::shared_ptr<Adapter>> adapters_;
  std::map<std::string, bool> manages_switches_;
  audit::UsedPorts used_ports_;
  audit::HostFacts facts_;
  Neighbours neighbours_;
  Instant surroundings_due_;
  std::shared_ptr<const HostStatus> status_;
  bool scanned_ = false;
};

}  // namespace ibmedic::agent
