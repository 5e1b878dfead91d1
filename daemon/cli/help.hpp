#pragma once

#include <span>
#include <string>
#include <string_view>

#include "daemon/cli/commands.hpp"

namespace ibmedic::cli {

struct HelpOptions {
  std::string topic;   // a code or a command; empty for the list of codes
  std::string format;  // "markdown", or empty
};

struct CommandHelp {
  std::string name;
  std::string text;  // as its --help prints it
};

int run_help(const Context& context, const HelpOptions& options,
             std::span<const CommandHelp> commands);

// The message for a word that is none of the commands.
std::string no_such_command(std::string_view word, std::span<const CommandHelp> commands);

}  // namespace ibmedic::cli
