#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/time.hpp"
#include "lib/base/url.hpp"
#include "lib/report/report.hpp"

namespace ibmedic {

inline constexpr const char* kDefaultConfigFile = "/etc/ibmedic/ibmedic.toml";

struct HostPort {
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const HostPort&) const = default;
};

// What some hosts should have.
struct Expectation {
  std::vector<std::string> hosts;    // empty: all
  int ports = 0;                     // at least so many in service; 0: any number
  double gbps = 0;                   // each at least at this rate; 0: any rate
  std::vector<std::string> devices;  // patterns of the ports that count; empty: all
};

// One of a site's fabrics, and where the collector learns of it.
struct FabricConfig {
  std::string name;
  std::vector<std::string> devices;  // patterns of the hosts' ports on it
  double gbps = 0;                   // the least rate of its links; 0: any
  bool routed = false;
  std::string topology;  // empty: it is swept, if `sweep` allows
  std::string routes;
  std::vector<std::string> physical;
  std::vector<std::string> cabling;
  bool sweep = true;
  std::vector<std::string> sweep_from;  // patterns of this host's ports; empty: `devices`
  std::string m_key_file;
  std::string vs_key_file;
};

struct Config {
  std::string file;      // as it was given; empty for the default
  std::string settings;  // those of the file as TOML, without its comments
  std::vector<HostPort> collectors;
  std::string key_file = "/etc/ibmedic/key";
  std::string state_dir = "/var/lib/ibmedic";

  struct Agent {
    std::string name;           // the short host name, unless the file or IBMEDIC_NAME gives one
    bool named = false;         // one does
    bool needs_fabric = false;  // in a survey, whose user has asked about every node
    std::string socket = "/run/ibmedic/agent.sock";
    std::uint16_t http_port = 19471;
    std::uint16_t cluster_port = 19473;
    std::vector<std::string> exclude;       // patterns of DEVICE or DEVICE:PORT
    std::vector<std::string> fabric_ports;  // the same, of ports that jobs are known to need
    std::vector<int> cpus;                  // that its threads may run on; empty: any
  } agent;

  struct Probes {
    std::uint8_t service_level = 0;
    std::uint8_t traffic_class = 0;
    std::optional<std::uint16_t> pkey;
    std::optional<std::uint8_t> gid_index;
    bool trace = true;
    bool sprayed = false;  // switches choose a way for each packet
  } probes;

  struct Collector {
    std::vector<std::string> hosts;
    std::string topology;
    std::string routes;
    std::string node_name_map;
    std::vector<std::string> physical;  // tables of bit error rates or modules
    std::vector<std::string> cabling;   // plans
    Duration clear_after = 5min;
    bool routed = false;  // all RoCE ports should reach each other, whatever their subnets
    bool jobs = true;     // it asks Slurm which are running
    std::uint16_t http_port = 19470;
    std::uint16_t cluster_port = 19472;
  } collector;

  struct Sweep {
    bool enabled = true;
    std::string device;  // empty: a port on each subnet
    std::uint8_t port = 0;
    std::string m_key_file;  // apart, since every user reads the configuration
    Duration counter_interval = 30s;
    bool bit_errors = true;  // and modules, by the vendor's own queries
    Duration bit_error_interval = 5min;
    std::string vs_key_file;
  } sweep;

  struct Http {
    std::string address;  // empty: all
    std::string token_file;
    bool open = false;
  } http;

  struct Alerts {
    std::vector<Url> alertmanagers;
    std::string credentials_file;
    std::string page_url;  // empty: the collector's own name and port
  } alerts;

  struct Drain {
    bool observe_only = false;
    std::uint32_t max_hosts = 10;
    std::uint32_t max_percent = 10;
  } drain;

  struct Kubernetes {
    bool enabled = false;
    bool cordon = false;
    std::optional<Url> server;  // by default, the one that a pod's environment names
    std::string token_file = "/var/run/secrets/kubernetes.io/serviceaccount/token";
    std::string ca_file = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
  } kubernetes;

  std::vector<Expectation> expectations;
  std::vector<FabricConfig> fabrics;
  SeverityOverrides severity;
};

// Reads `file`, or the default file where that is empty; only the default may be absent.
// Throws InputError.
Config load_config(const std::string& file);

// The fabric that the settings outside any [[fabric]] describe. It has no name.
FabricConfig plain_fabric(const Config& config);
// With what [sweep] says where the block says nothing.
FabricConfig with_defaults(FabricConfig fabric, const Config& config);

}  // namespace ibmedic
