#include "daemon/cli/replay.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/history.hpp"
#include "daemon/cli/output.hpp"
#include "daemon/query/answer.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::cli {

int Replay::print(const Context& context, Report report, UnixTime end) const {
  auto events = nlohmann::ordered_json::array();
  for (collector::HistoryEntry& entry : history_.unwritten()) {
    events.push_back(query::describe_event(std::move(entry)));
  }
  if (context.json) {
    auto json = nlohmann::ordered_json::parse(render_json(report));
    json["events"] = std::move(events);
    cli::print(json_text(json, 2) + '\n');
    return report.is_critical() ? kExitCritical : kExitOk;
  }
  const int status = print_report(context, std::move(report));
  cli::print(fmt::format("\n{} until {}.\n",
                         events.empty() ? "No finding" : count_of(events.size(), "finding"),
                         format_time(end)));
  for (const auto& event : events) {
    cli::print(render_event(event, end, false));
  }
  return status;
}

}  // namespace ibmedic::cli
