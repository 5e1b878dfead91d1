#include "daemon/cli/help.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <nlohmann/json.hpp>
#include <vector>

#include "daemon/cli/output.hpp"
#include "lib/base/error.hpp"
#include "lib/base/json_output.hpp"
#include "lib/base/spelling.hpp"
#include "lib/base/text.hpp"
#include "lib/report/reference.hpp"

namespace ibmedic::cli {
namespace {

ConfiguredEntry configured(const CatalogueEntry& entry, const Config& config) {
  const auto chosen = config.severity.find(std::string(entry.code));
  return {&entry, chosen == config.severity.end() ? std::nullopt : std::optional(chosen->second)};
}

std::string list_codes(const Context& context) {
  if (!context.json) {
    return render_codes_text() + '\n' +
           wrap(
               "`ibmedic help CODE` gives a code's condition and remedy. `ibmedic --help` lists "
               "the commands, and `ibmedic help COMMAND` gives one's options.");
  }
  std::vector<ConfiguredEntry> entries;
  for (const CatalogueEntry& entry : catalogue()) {
    entries.push_back(configured(entry, context.config));
  }
  return render_codes_json(entries);
}

std::string describe_topic(const Context& context, std::string_view word,
                           std::span<const CommandHelp> commands) {
  const std::string topic = snake_case(word);
  if (const CatalogueEntry* found = find_code(topic)) {
    const ConfiguredEntry entry = configured(*found, context.config);
    return context.json ? render_entry_json(entry) : render_entry_text(entry);
  }
  std::vector<std::string_view> topics = all_codes();
  for (const CommandHelp& command : commands) {
    if (command.name == topic) {
      const nlohmann::ordered_json json = {{"command", command.name}, {"help", command.text}};
      return context.json ? json_text(json, 2) + '\n' : command.text;
    }
    topics.push_back(command.name);
  }
  const std::string hint = did_you_mean(topic, topics);
  throw Error(fmt::format("\"{}\" is no finding's code and no command{}", printable(word),
                          hint.empty() ? "; `ibmedic help` lists the codes" : hint));
}

}  // namespace

int run_help(const Context& context, const HelpOptions& options,
             std::span<const CommandHelp> commands) {
  if (!options.format.empty()) {
    print(render_codes_markdown());
  } else if (options.topic.empty()) {
    print(list_codes(context));
  } else {
    print(describe_topic(context, options.topic, commands));
  }
  return kExitOk;
}

std::string no_such_command(std::string_view word, std::span<const CommandHelp> commands) {
  std::vector<std::string_view> names;
  std::ranges::transform(commands, std::back_inserter(names), &CommandHelp::name);
  const std::string hint = did_you_mean(word, names);
  return fmt::format("\"{}\" is no command{}", printable(word),
                     hint.empty() ? "; `ibmedic --help` lists them" : hint);
}

}  // namespace ibmedic::cli
