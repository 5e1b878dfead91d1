#pragma once

#include <string_view>

#include "daemon/cli/commands.hpp"
#include "lib/report/report.hpp"

namespace ibmedic::cli {

// For a program that reads one line: printable ASCII, without the bar that Nagios splits at.
std::string plain_line(std::string_view text, std::size_t longest);

// Writes to standard output. Throws Error where that fails, as on a full disk.
void print(std::string_view text);

// Prints the report, with the configured severities, and returns the exit status that it calls for.
int print_report(const Context& context, Report report);

// One line on standard error that each step overwrites, and that vanishes at the end. It shows
// only on a terminal.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(std::string_view step);
  void clear();

 private:
  bool shown_ = false;
};

}  // namespace ibmedic::cli
