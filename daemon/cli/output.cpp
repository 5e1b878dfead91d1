#include "daemon/cli/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"
#include "lib/report/json.hpp"
#include "lib/report/terminal.hpp"

namespace ibmedic::cli {
namespace {

bool is_terminal(int descriptor) {
  return isatty(descriptor) != 0 && environment("TERM") != "dumb";
}

}  // namespace

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write the result: " + std::generic_category().message(errno));
  }
}

std::string plain_line(std::string_view text, std::size_t longest) {
  std::string line(text.substr(0, longest));
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c > '~' || c == '|'; }, '?');
  return line;
}

int print_report(const Context& context, Report report) {
  report.settle(context.config.severity);
  const bool colour = is_terminal(STDOUT_FILENO) && environment("NO_COLOR").empty();
  print(context.json ? render_json(report) : render_text(report, colour));
  return report.has_failed() ? kExitCritical : kExitOk;
}

void Progress::show(std::string_view step) {
  if (is_terminal(STDERR_FILENO)) {
    fmt::print(stderr, "\r\033[K{:.79}", printable(step));
    shown_ = true;
  }
}

void Progress::clear() {
  if (shown_) {
    static_cast<void>(std::fputs("\r\033[K", stderr));
    shown_ = false;
  }
}

}  // namespace ibmedic::cli
