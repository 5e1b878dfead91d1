// The commands that change the collectors' state: silence, pause and forget.
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/client.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/output.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/moment.hpp"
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

std::string describe_silence(const Silence& silence) {
  return fmt::format("{}{} until {}{}{}: {}", silence.describe_part(),
                     silence.from > unix_now() ? " from " + format_time(silence.from) : "",
                     format_time(silence.until), silence.by.empty() ? "" : ", by " + silence.by,
                     silence.allow_jobs ? ", jobs allowed" : "", silence.reason);
}

std::string own_user() {
  if (const std::string_view caller = environment("SUDO_USER"); !caller.empty() && geteuid() == 0) {
    return std::string(caller);
  }
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(getuid(), &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? fmt::format("user {}", getuid()) : found->pw_name;
}

int list_silences(const Context& context) {
  const Report report = fetch_report(context.config);
  Json json = {{"silences", report.silences}};
  std::vector<std::string> lines;
  put_known(json, "planned_silences", report.planned_silences);
  for (const auto* silences : {&report.silences, &report.planned_silences}) {
    std::ranges::transform(*silences, std::back_inserter(lines), describe_silence);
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
  const std::string name = options.all ? std::string(Silence::kAll) : options.part.text();
  if (name.empty() ||
      (!options.end && (options.duration.empty() || trim(options.reason).empty()))) {
    throw Error("a silence needs a PART or --all, --for TIME and --reason TEXT");
  }
  const UnixTime from = parse_moment(options.from, Tense::kFuture).value_or(0);
  if (from != 0 && from < unix_now() - 60) {
    throw Error("--from is in the past");
  }
  return change(context, protocol::SilenceRequest{{name},
                                                  0,
                                                  options.end ? 0 : whole_seconds(options.duration),
                                                  options.reason,
                                                  proof_of_key(context.config),
                                                  options.allow_jobs,
                                                  from,
                                                  own_user(),
                                                  options.with_leaves});
}

int run_pause(const Context& context, const PauseOptions& options) {
  return change(context, protocol::PauseRequest{whole_seconds(options.duration),
                                                proof_of_key(context.config), options.reason});
}

int run_forget(const Context& context, const PartName& part) {
  return change(context, protocol::ForgetRequest{part.text(), 0, proof_of_key(context.config)});
}

}  // namespace ibmedic::cli
