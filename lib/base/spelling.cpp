#include "lib/base/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace ibmedic {

std::string snake_case(std::string_view word) {
  std::string plain(word);
  for (char& c : plain) {
    if (c >= 'A' && c <= 'Z') {
      c = static_cast<char>(c - 'A' + 'a');
    } else if (c == '-') {
      c = '_';
    }
  }
  return plain;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  // The table's last three rows, since a swap looks two back.
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> old(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replaced = old[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      row[j] = std::min({replaced, old[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string_view nearest_name(std::string_view word, std::span<const std::string_view> names) {
  constexpr std::size_t kShortestPart = 3;
  const std::string plain = snake_case(word);
  std::string_view nearest;
  // At least half of the word must be right.
  std::pair<std::size_t, std::size_t> least{plain.size() / 2 + 1, 0};
  for (const std::string_view name : names) {
    if (plain.size() > 2 * name.size()) {
      continue;  // too far in any case, and a file's key may be a megabyte long
    }
    const std::size_t distance = edit_distance(plain, name);
    // "flapping" is many edits from link_flapping, and as good a hint as one slip.
    const bool is_part =
        plain.size() >= kShortestPart && name.find(plain) != std::string_view::npos;
    const std::pair cost{is_part ? std::min<std::size_t>(distance, 1) : distance, distance};
    if (cost < least) {
      least = cost;
      nearest = name;
    }
  }
  return nearest;
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> names) {
  const std::string_view nearest = nearest_name(word, names);
  return nearest.empty() ? "" : fmt::format("; did you mean {}?", nearest);
}

}  // namespace ibmedic
