#pragma once

#include "lib/config/config.hpp"
#include "lib/net/http.hpp"
#include "lib/rdma/addressing.hpp"
#include "lib/store/state_file.hpp"

// What both daemons share.
namespace ibmedic {

// These throw InputError, also for a file that every user may read.
net::Secrets cluster_keys(const Config& config);
net::HttpAccess http_access(const Config& config);

// The token is for the collector's page as a rule, so an agent goes on without one that it lacks.
net::HttpAccess agent_http_access(const Config& config);

net::HttpReply health_reply(const Report& report);

rdma::PathOptions path_options(const Config& config);

// Logs each finding that is new or has changed its severity, and each that has ended.
void log_changes(const std::vector<Finding>& before, const std::vector<Finding>& after);

// For a thread that computes for long: where cores are short, the event loop then goes first.
void yield_to_loop();

StateFile state_file(const Config& config, const std::string& name);

}  // namespace ibmedic
