#include "lib/joblog/wrappers.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <ctime>

#include "lib/joblog/identities.hpp"

namespace ibmedic::joblog {
namespace {

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

std::optional<double> parse_time(const std::string& text, const char* format,
                                 const std::string& zone) {
  std::tm parts{};
  parts.tm_isdst = -1;
  if (strptime(text.c_str(), format, &parts) == nullptr) {
    return std::nullopt;
  }
  std::tm offset{};
  if (strptime(zone.c_str(), "%z", &offset) == nullptr) {
    return static_cast<double>(std::mktime(&parts));
  }
  return static_cast<double>(timegm(&parts) - offset.tm_gmtoff);
}

}  // namespace

Endpoint read_label(std::string_view line_start) {
  static const RE2 kSyslog(R"(\d:\d\d\S* ([A-Za-z0-9][\w.-]*) kernel:)", RE2::Latin1);
  static const RE2 kDaemon(
      R"(^[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d ([A-Za-z][\w.-]*) [\w.-]+(?:\[\d+\])?: )", RE2::Latin1);
  static const RE2 kLeading(R"(^[>\s]*(?:\[?\d{4}-[\d-]+[T ][\d:.,]+(?:Z|[+-][\d:]+)?\]?:?\s+|)"
                            R"(\[?\d\d:\d\d:[\d.]+\]?\s+)*)"
                            R"((?:(\d+): |\[(\d+)\] |)"
                            R"(([A-Za-z][\w.-]*\d[\w.-]*|\d+\.\d+\.\d+\.\d+)(?: (\d+))?: ))",
                            RE2::Latin1);
  static const RE2 kNotAHost(R"(^(?:mlx\d|hfi\d|ib\d|eth\d|python|rank|step|epoch|iter)|\.py$)",
                             RE2::Latin1);
  static const RE2 kMpirun(R"(.*[\[@]\d+,(\d+)\]<std)", RE2::Latin1);
  static const RE2 kTorchrun(R"(\[rank(\d+)\]:)", RE2::Latin1);

  const re2::StringPiece text = piece(line_start);
  std::string host;
  std::string srun;
  std::string hydra;
  std::string rank;
  if (!RE2::PartialMatch(text, kSyslog, &host) && !RE2::PartialMatch(text, kDaemon, &host)) {
    RE2::PartialMatch(text, kLeading, &srun, &hydra, &host, &rank);
    if (RE2::PartialMatch(host, kNotAHost)) {
      host.clear();
      rank.clear();
    }
  }
  rank += srun + hydra;
  if (line_start.find("]<std") != std::string_view::npos) {
    RE2::PartialMatch(text, kMpirun, &rank);
  }
  Endpoint label{.host = short_host(host)};
  if (!rank.empty()) {
    label.rank = "rank " + rank;
  } else if (RE2::PartialMatch(text, kTorchrun, &rank)) {
    label.rank = "PyTorch rank " + rank;
  }
  return label;
}

std::optional<double> read_time(std::string_view line) {
  static const RE2 kEpoch(R"((?:\[|libfabric:\d+:)([12]\d{9}(?:\.\d+)?)[\]:])", RE2::Latin1);
  static const RE2 kIso(R"((\d{4}-\d\d-\d\d)[T _](\d\d:\d\d:\d\d)(?:[.,]\d+)?(Z|[+-]\d\d:?\d\d)?)",
                        RE2::Latin1);
  static const RE2 kCtime(R"(([A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d \d{4}))", RE2::Latin1);

  if (double seconds = 0; RE2::PartialMatch(piece(line), kEpoch, &seconds)) {
    return seconds;
  }
  std::string date;
  std::string clock;
  std::string zone;
  if (RE2::PartialMatch(piece(line), kIso, &date, &clock, &zone)) {
    return parse_time(date + " " + clock, "%Y-%m-%d %T", zone);
  }
  if (RE2::PartialMatch(piece(line), kCtime, &date)) {
    return parse_time(date, "%b %d %T %Y", "");
  }
  return std::nullopt;
}

std::string_view without_time(std::string_view line) {
  const auto skip = [&](std::size_t at, auto belongs) {
    return static_cast<std::size_t>(std::find_if_not(line.begin() + at, line.end(), belongs) -
                                    line.begin());
  };
  constexpr std::size_t kIsoLength = 19;
  constexpr std::size_t kShortestStamp = 10;
  if (line.starts_with('[')) {
    const std::size_t end =
        skip(1, [](char c) { return (c >= ',' && c <= ':') || c == ' ' || c == 'T'; });
    return end >= kShortestStamp && line.substr(end).starts_with(']') ? line.substr(end) : line;
  }
  if (line.size() > kIsoLength && line[4] == '-' && line[7] == '-' && line[13] == ':' &&
      line[16] == ':') {
    return line.substr(skip(kIsoLength, [](char c) { return c >= ',' && c <= '9'; }));
  }
  return line;
}

std::string escape(std::string_view text) {
  static const RE2 kShowable(
      R"((?:[\x20-~]|\xC2[\xA0-\xBF]|[\xC3-\xDF][\x80-\xBF]|)"
      R"((?:\xE0[\xA0-\xBF]|[\xE1-\xEC\xEE\xEF][\x80-\xBF]|\xED[\x80-\x9F])[\x80-\xBF]|)"
      R"((?:\xF0[\x90-\xBF]|[\xF1-\xF3][\x80-\xBF])[\x80-\xBF]{2})+)",
      RE2::Latin1);
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    re2::StringPiece run;
    if (kShowable.Match(piece(text), 0, text.size(), RE2::ANCHOR_START, &run, 1)) {
      shown.append(run.data(), run.size());
      text.remove_prefix(run.size());
      continue;
    }
    const auto byte = static_cast<unsigned char>(text.front());
    shown += byte == '\t' ? " " : std::string{'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    text.remove_prefix(1);
  }
  return shown;
}

std::size_t TerminalCodeFilter::apply(std::span<char> block) {
  char* const start = block.data();
  char* end = start + block.size();
  const std::string_view text(start, block.size());
  for (std::size_t at = 0; (at = text.find("\xC2\xA0", at)) != std::string_view::npos;) {
    block[at++] = ' ';
    block[at++] = '\0';
  }
  if (std::memchr(start, 0, block.size()) != nullptr) {
    end = std::remove(start, end, '\0');
  }
  char* kept = start;
  for (char* at = start; at != end;) {
    if (state_ == State::kText) {
      auto* const code = static_cast<char*>(std::memchr(at, '\033', end - at));
      char* const stop = code == nullptr ? end : code;
      kept = kept == at ? stop : std::copy(at, stop, kept);
      at = code == nullptr ? end : code + 1;
      state_ = code == nullptr ? State::kText : State::kEscape;
    } else if (state_ == State::kEscape) {
      // "ESC ( B" is how tput ends a colour.
      const bool opens = *at == '[' || *at == '(';
      at += opens ? 1 : 0;
      state_ = opens ? State::kSequence : State::kText;
    } else if (*at >= '0' && *at <= '?') {
      ++at;
    } else {
      at += *at >= '@' && *at <= '~' ? 1 : 0;
      state_ = State::kText;
    }
  }
  return kept - start;
}

}  // namespace ibmedic::joblog
