#pragma once

#include "daemon/collector/history_reader.hpp"
#include "lib/diagnosis/evidence/membership.hpp"

// What `explain` asks the collector.
namespace ibmedic::collector {

// The addresses of every port that an agent or the topology knows.
protocol::Directory list_addresses(const diagnosis::Evidence& evidence,
                                   const fabric::Topology& topology);

// What was seen on the hosts, and on the paths between them, in that time. Throws Error.
protocol::JobHistory job_history(const protocol::JobHistoryRequest& request,
                                 const diagnosis::Membership& membership,
                                 std::shared_ptr<const paths::PathModel> model,
                                 const HistoryReader& history);

}  // namespace ibmedic::collector
