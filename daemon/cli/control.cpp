// The commands that change the collectors' state: silence, pause and forget.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/client.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/output.hpp"
#include "lib/base/hostlist.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/text.hpp"
#include "lib/report/json.hpp"

namespace ibmedic::cli {
namespace {

using Json = nlohmann::ordered_json;

int show(const Context& context, const Json& json, const std::vector<std::string>& lines) {
  if (context.json) {
    print(json_text(json, 2) + '\n');
    return kExitOk;
  }
  for (const std::string& line : lines) {
    print(wrap(line));
  }
  return kExitOk;
}

int change(const Context& context, const protocol::Message& request) {
  const protocol::Done done = tell_collectors(context.config, request);
  return show(context, {{"done", done.lines}}, done.lines);
}

int list_silences(const Context& context) {
  const Report report = fetch_report(context.config);
  Json json = {{"silences", report.silences}};
  std::vector<std::string> lines;
  lines.reserve(report.silences.size() + 2);
  for (const Silence& silence : report.silences) {
    lines.push_back(fmt::format(
        "{} until {}{}: {}", describe(LinkEnd{.name = silence.name, .port = silence.port}),
        format_time(silence.until), silence.allow_jobs ? ", jobs allowed" : "", silence.reason));
  }
  if (lines.empty()) {
    lines.emplace_back("Nothing is silenced.");
  }
  if (report.paused_until) {
    lines.push_back(describe_pause(report));
    json["paused_until"] = *report.paused_until;
    put_known(json, "pause_reason", report.pause_reason);
  }
  return show(context, json, lines);
}

}  // namespace

int run_silence(const Context& context, const SilenceOptions& options) {
  if (options.list) {
    return list_silences(context);
  }
  const std::string& name = options.part.name;
  if (name.empty() ||
      (!options.end && (options.duration.empty() || trim(options.reason).empty()))) {
    throw Error("a silence needs a NAME, --for TIME and --reason TEXT");
  }
  // A switch's name may have blanks or brackets of its own.
  const bool is_list =
      name.find_first_of("[,") != std::string::npos && name.find(' ') == std::string::npos;
  return change(context, protocol::SilenceRequest{
                             is_list ? expand_hostlist(name) : std::vector{name}, options.part.port,
                             options.end ? 0 : whole_seconds(options.duration), options.reason,
                             proof_of_key(context.config), options.allow_jobs});
}

int run_pause(const Context& context, const PauseOptions& options) {
  return change(context, protocol::PauseRequest{whole_seconds(options.duration),
                                                proof_of_key(context.config), options.reason});
}

int run_forget(const Context& context, const PartName& part) {
  return change(context,
                protocol::ForgetRequest{part.name, part.port, proof_of_key(context.config)});
}

}  // namespace ibmedic::cli
