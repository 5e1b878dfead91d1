#include <algorithm>

#include "daemon/cli/client.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/exports.hpp"
#include "daemon/cli/output.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/report/fitness.hpp"

namespace ibmedic::cli {
namespace {

std::vector<std::string> nodes_to_avoid(const Report& report) {
  std::vector<std::string> hosts = hosts_to_avoid(report);
  // An adapter's own description, which the sweep may offer as a name, is no node of Slurm's.
  std::erase_if(hosts, [](const std::string& host) {
    return !std::ranges::all_of(host, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    });
  });
  return hosts;
}

}  // namespace

int run_report(const Context& context, const ReportOptions& options) {
  if (!options.exports.html.empty()) {
    const protocol::DocumentRequest request{.kind = protocol::DocumentRequest::Kind::kWholePage};
    write_page(options.exports.html, fetch_document(context.config, request));
  }
  Report report = fetch_report(context.config);
  if (!options.bad_hosts) {
    return print_report_as(options.exports.format, context, std::move(report));
  }
  print(fold_hostlist(nodes_to_avoid(report)) + '\n');
  return report.is_critical() ? kExitCritical : kExitOk;
}

}  // namespace ibmedic::cli
