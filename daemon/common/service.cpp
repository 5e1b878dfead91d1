#include "daemon/common/service.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/secret_file.hpp"
#include "lib/base/text.hpp"
#include "lib/report/json.hpp"

namespace ibmedic {

net::Secrets cluster_keys(const Config& config) {
  require_private(config.key_file);
  return net::Secrets::load_keys(config.key_file);
}

net::HttpAccess http_access(const Config& config) {
  const std::string& file = config.http.token_file;
  require_private(file);
  return {file.empty() ? net::Secrets() : net::Secrets::load_tokens(file), config.http.open,
          config.http.address};
}

net::HttpAccess agent_http_access(const Config& config) {
  try {
    return http_access(config);
  } catch (const InputError& error) {
    spdlog::warn("no token is accepted: {}", error.what());
    return {.open = config.http.open, .address = config.http.address};
  }
}

net::HttpReply health_reply(const Report& report) {
  return {report.has_evidence && !report.is_critical() ? 200U : 503U, render_health_json(report)};
}

rdma::PathOptions path_options(const Config& config) {
  const Config::Probes& probes = config.probes;
  return {probes.service_level, probes.traffic_class, probes.pkey, probes.gid_index};
}

void log_changes(const std::vector<Finding>& before, const std::vector<Finding>& after) {
  const auto states = [](const std::vector<Finding>& findings) {
    std::map<std::pair<std::string, Subject>, const Finding*> all;
    for (const Finding& finding : findings) {
      all[{finding.code, finding.subject}] = &finding;
    }
    return all;
  };
  const auto old_states = states(before);
  const auto new_states = states(after);
  for (const auto& [key, finding] : old_states) {
    if (!new_states.contains(key)) {
      spdlog::info("{} on {} has ended", key.first, printable(describe(key.second)));
    }
  }
  for (const auto& [key, finding] : new_states) {
    const auto old = old_states.find(key);
    if (old == old_states.end() || old->second->severity != finding->severity) {
      constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn, spdlog::level::err};
      spdlog::log(kLevels.at(static_cast<std::size_t>(finding->severity)), "{} on {}: {}",
                  key.first, printable(describe(key.second)), printable(finding->summary));
    }
  }
}

void yield_to_loop() {
  constexpr int kNicer = 10;
  setpriority(PRIO_PROCESS, syscall(SYS_gettid), getpriority(PRIO_PROCESS, getpid()) + kNicer);
}

StateFile state_file(const Config& config, const std::string& name) {
  return {config.state_dir, name, [](const std::string& line) { spdlog::warn("{}", line); }};
}

}  // namespace ibmedic
