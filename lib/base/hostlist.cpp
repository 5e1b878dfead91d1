#include "lib/base/hostlist.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <unordered_set>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"

namespace ibmedic {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kMaxDigits = 18;
constexpr std::size_t kLongestName = 255;

void check_size(std::uint64_t hosts) {
  if (hosts > kMaxHostlist) {
    throw Error(fmt::format("it names more than {} hosts", kMaxHostlist));
  }
}

std::uint64_t read_number(std::string_view digits) {
  if (digits.empty() || digits.size() > kMaxDigits ||
      digits.find_first_not_of(kDigits) != std::string_view::npos) {
    throw Error(fmt::format("\"{}\" in brackets is not a number", printable(digits.substr(0, 30))));
  }
  std::uint64_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

std::vector<std::string> expand_ranges(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const std::size_t dash = range.find('-');
    const std::string_view low = trim(range.substr(0, dash));
    const std::uint64_t first = read_number(low);
    const std::uint64_t last =
        dash == std::string_view::npos ? first : read_number(trim(range.substr(dash + 1)));
    if (last < first) {
      throw Error(fmt::format("the range {} runs backwards", trim(range)));
    }
    check_size(numbers.size() + last - first + 1);
    for (std::uint64_t number = first; number <= last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, low.size()));
    }
  }
  return numbers;
}

// One name with its brackets read, so that its size is known before any host's name is made.
struct Pattern {
  std::vector<std::vector<std::string>> parts;  // each is one text, or a bracket's numbers
  std::uint64_t hosts = 1;
  std::size_t longest = 0;

  void append(std::vector<std::string> part) {
    hosts *= part.size();
    check_size(hosts);
    longest += std::ranges::max_element(part, {}, &std::string::size)->size();
    if (longest > kLongestName) {
      throw Error(fmt::format("a name is longer than {} characters", kLongestName));
    }
    parts.push_back(std::move(part));
  }

  // The last bracket counts fastest.
  [[nodiscard]] std::string name(std::uint64_t index) const {
    std::string text;
    std::uint64_t stride = hosts;
    for (const std::vector<std::string>& part : parts) {
      stride /= part.size();
      text += part[index / stride % part.size()];
    }
    return text;
  }
};

// Reads the name at the start of `rest`, and removes it from there.
Pattern take_pattern(std::string_view& rest) {
  Pattern pattern;
  while (true) {
    const std::size_t end = std::min(rest.find_first_of("[], \t\r\n"), rest.size());
    if (end > 0) {
      pattern.append({std::string(rest.substr(0, end))});
    }
    rest.remove_prefix(end);
    if (rest.starts_with(']')) {
      throw Error("a ] has no [");
    }
    if (!rest.starts_with('[')) {
      return pattern;
    }
    const std::size_t close = rest.find(']');
    if (close == std::string_view::npos) {
      throw Error("a [ has no ]");
    }
    pattern.append(expand_ranges(rest.substr(1, close - 1)));
    rest.remove_prefix(close + 1);
  }
}

std::string fold_numbers(std::vector<std::string> numbers) {
  std::ranges::sort(numbers, {}, [](const std::string& n) { return std::pair(n.size(), n); });
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() &&
           numbers[last + 1] ==
               fmt::format("{:0{}}", read_number(numbers[last]) + 1, numbers[first].size())) {
      ++last;
    }
    ranges.push_back(first == last ? numbers[first] : numbers[first] + "-" + numbers[last]);
  }
  return numbers.size() == 1 ? numbers[0] : fmt::format("[{}]", fmt::join(ranges, ","));
}

std::string fold(std::vector<std::string> hosts, bool with_suffixes) {
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  // The last number of a name is the one that folds.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> families;
  std::vector<std::string> folded;
  for (const std::string& host : hosts) {
    const std::size_t end = host.find_last_of(kDigits) + 1;
    const std::size_t start = end == 0 ? 0 : host.find_last_not_of(kDigits, end - 1) + 1;
    if (end == 0 || end - start > kMaxDigits || (end < host.size() && !with_suffixes)) {
      folded.push_back(host);
    } else {
      families[{host.substr(0, start), host.substr(end)}].push_back(
          host.substr(start, end - start));
    }
  }
  for (auto& [around, numbers] : families) {
    folded.push_back(around.first + fold_numbers(std::move(numbers)) + around.second);
  }
  std::ranges::sort(folded);
  return fmt::format("{}", fmt::join(folded, ","));
}

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view text) {
  std::vector<std::string> hosts;
  std::unordered_set<std::string> seen;
  std::uint64_t named = 0;  // with repeats, which take as long to make
  try {
    for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(rest.empty() ? 0 : 1)) {
      const Pattern pattern = take_pattern(rest);
      if (pattern.parts.empty()) {
        continue;
      }
      named += pattern.hosts;
      check_size(named);
      for (std::uint64_t index = 0; index < pattern.hosts; ++index) {
        if (std::string name = pattern.name(index); seen.insert(name).second) {
          hosts.push_back(std::move(name));
        }
      }
    }
  } catch (const Error& error) {
    throw Error(
        fmt::format("\"{}\" is not a host list: {}", printable(text.substr(0, 60)), error.what()));
  }
  return hosts;
}

std::string fold_hostlist(std::vector<std::string> hosts) { return fold(std::move(hosts), false); }

std::string name_family(std::string host) {
  std::erase_if(host, [](char letter) { return kDigits.find(letter) != std::string_view::npos; });
  return host;
}

std::string name_hosts(std::vector<std::string> hosts) {
  constexpr std::size_t kLongest = 120;
  constexpr std::size_t kShown = 6;
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  std::string all = fold(hosts, true);
  if (all.size() <= kLongest || hosts.size() <= kShown) {
    return all;
  }
  return fmt::format("{} and {} more", fold({hosts.begin(), hosts.begin() + kShown}, true),
                     hosts.size() - kShown);
}

}  // namespace ibmedic
