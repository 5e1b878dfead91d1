#include <fmt/format.h>

#include "daemon/cli/allocation.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/output.hpp"

namespace ibmedic::cli {
namespace {

Task<Report> probe_for(Duration length, Allocation allocation) {
  Progress progress;
  for (const Instant end = Clock::now() + length; allocation.has_agents() && Clock::now() < end;
       co_await sleep_for(200ms)) {
    progress.show(fmt::format("Probing: {} s left", (end - Clock::now()) / 1s));
  }
  co_return allocation.collector.result().report;
}

}  // namespace

int run_survey(const Context& context, const SurveyOptions& options) {
  if (!options.collector.empty()) {
    serve_allocation(context.config, {options.collector, options.port});
    return kExitOk;
  }
  const Duration length = parse_duration(options.time);
  if (length < 5s || length > 1h) {
    throw Error("--time must be from 5s to 1h");
  }
  if (allocated_hosts().size() < 2) {
    throw Error("run this in a Slurm allocation of two or more nodes: salloc -N 8 ibmedic survey");
  }
  return print_report(context,
                      run_in_allocation(context.config, std::bind_front(probe_for, length)));
}

}  // namespace ibmedic::cli
