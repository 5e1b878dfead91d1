#include "lib/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "lib/base/error.hpp"

namespace ibmedic {
namespace {

// Where the character of UTF-8 that has byte `at` starts. `at` is at least 4.
std::size_t character_start(std::string_view text, std::size_t at) {
  const std::size_t earliest = at - 3;
  while (at > earliest && (static_cast<unsigned char>(text[at]) & 0xc0) == 0x80) {
    --at;
  }
  return at;
}

}  // namespace

std::string_view trim(std::string_view text) {
  // Plain loops, as this runs for each of a routes file's 90 million lines.
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_space(text.front())) {
    text.remove_prefix(1);
  }
  while (!text.empty() && is_space(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string low(text);
  std::ranges::transform(low, low.begin(), [](unsigned char c) { return std::tolower(c); });
  return low;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string printable(std::string_view text) {
  std::string clean;
  clean.reserve(text.size());
  for (const unsigned char c : text) {
    if ((c & 0xe0) == 0x80 && clean.ends_with('\xc2')) {
      clean.back() = '?';  // U+0080 to U+009F, which some terminals obey too
    } else {
      clean += c < 0x20 || c == 0x7f ? '?' : static_cast<char>(c);
    }
  }
  return clean;
}

std::string wrap(std::string_view text, std::string_view lead, std::size_t width) {
  const std::string clean = printable(text);
  constexpr std::size_t kLeastRoom = 8;
  const std::size_t room = std::max(width, lead.size() + kLeastRoom) - lead.size();
  std::string lines(lead);
  std::string_view rest = trim(clean);
  while (rest.size() > room) {
    std::size_t end = rest.rfind(' ', room);
    if (end == std::string_view::npos) {
      // One long word, as a rule a host list.
      const std::size_t comma = rest.rfind(',', room - 1);
      end = comma == std::string_view::npos ? character_start(rest, room) : comma + 1;
    }
    lines += fmt::format("{}\n{:{}}", trim(rest.substr(0, end)), "", lead.size());
    rest = trim(rest.substr(end));
  }
  return lines.append(rest) + '\n';
}

std::string count_of(std::uint64_t count, std::string_view one, std::string_view many) {
  if (count == 1) {
    return fmt::format("1 {}", one);
  }
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

std::string format_bytes(std::uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) {
    value /= 1024;
  }
  return fmt::format("{:.{}g} {}", value, value < 999.5 ? 3 : 4, kUnits[unit]);
}

std::string format_percent(double fraction) {
  const double percent = fraction * 100;
  return percent >= 9.95 ? fmt::format("{:.0f}%", percent) : fmt::format("{:.2g}%", percent);
}

std::string format_guid(std::uint64_t guid) { return fmt::format("0x{:016x}", guid); }

std::string_view environment(const char* name) {
  const char* value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

std::string read_small_file(const std::string& path, std::size_t limit) {
  const auto refuse = [&] {
    return InputError(path, 0, "cannot be read: " + std::generic_category().message(errno));
  };
  const auto close = [](std::FILE* open) { static_cast<void>(std::fclose(open)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  if (!file) {
    throw refuse();
  }
  std::string content;
  std::array<char, 4096> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
    if (content.size() > limit) {
      throw InputError(path, 0, "is larger than " + format_bytes(limit));
    }
  }
  if (std::ferror(file.get()) != 0) {
    throw refuse();
  }
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) {
    throw InputError(path, 1, "is saved as UTF-16; save it as UTF-8");
  }
  return content.starts_with("\xEF\xBB\xBF") ? content.substr(3) : content;
}

}  // namespace ibmedic
