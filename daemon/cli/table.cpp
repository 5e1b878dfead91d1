#include "daemon/cli/table.hpp"

#include <algorithm>
#include <numeric>

#include "lib/base/text.hpp"

namespace ibmedic::cli {

std::string render_table(std::vector<std::vector<std::string>> rows, std::size_t indent) {
  constexpr std::size_t kGap = 2;
  std::vector<std::size_t> widths;
  std::vector<bool> used;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    used.resize(widths.size());
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = trim(printable(row[column]));
      widths[column] = std::max(widths[column], row[column].size() + kGap);
      used[column] =
          used[column] || (!row[column].empty() && (&row != rows.data() || rows.size() == 1));
    }
  }
  for (std::size_t column = 0; column < widths.size(); ++column) {
    widths[column] = used[column] ? std::min(widths[column], kWidestOutput) : 0;
  }
  while (std::reduce(widths.begin(), widths.end(), indent) > kWidestOutput + kGap) {
    --*std::ranges::max_element(widths);
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::vector<std::string> lines;
    for (std::size_t column = 0, start = indent; column < row.size(); start += widths[column++]) {
      const std::string cell = used[column] ? wrap(row[column], "", widths[column] - kGap) : "";
      const std::vector<std::string_view> pieces = split(trim(cell), '\n');
      lines.resize(std::max(lines.size(), pieces.size()));
      for (std::size_t line = 0; line < pieces.size() && !pieces[line].empty(); ++line) {
        lines[line].resize(std::max(lines[line].size(), start), ' ');
        lines[line] += pieces[line];
      }
    }
    for (const std::string& line : lines) {
      text += line + '\n';
    }
  }
  return text;
}

}  // namespace ibmedic::cli
