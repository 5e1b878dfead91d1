#include "lib/base/moment.hpp"

#include <algorithm>
#include <ctime>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"

namespace ibmedic {

std::optional<UnixTime> parse_moment(std::string text, Tense tense) {
  const std::time_t now = unix_now();
  const int sign = tense == Tense::kPast ? -1 : 1;
  if (text.empty()) {
    return std::nullopt;
  }
  if (text.find_first_of("-:") == std::string::npos) {
    return now + (sign * (parse_duration(text) / 1s));
  }
  std::tm today{};
  localtime_r(&now, &today);
  if (const char* rest = strptime(text.c_str(), "%R", &today); rest != nullptr && *rest == '\0') {
    today.tm_sec = 0;
    today.tm_mday += sign * (std::mktime(&today) - now) < 0 ? sign : 0;
    today.tm_isdst = -1;
    return std::mktime(&today);
  }
  std::ranges::replace(text, ' ', 'T');
  for (const char* format : {"%Y-%m-%dT%T", "%Y-%m-%dT%R", "%Y-%m-%d"}) {
    std::tm parts{.tm_isdst = -1};
    if (const char* rest = strptime(text.c_str(), format, &parts)) {
      if (const std::string_view zone = rest; zone.empty() || zone == "Z") {
        return zone.empty() ? std::mktime(&parts) : timegm(&parts);
      }
    }
  }
  throw Error('"' + printable(text) +
              "\" is not like 2h, 22:00, 2026-12-31T04:05:06 or 2026-12-31T04:05:06Z");
}

std::uint32_t seconds_since(const std::string& text) {
  const UnixTime now = unix_now();
  const UnixTime then = parse_moment(text, Tense::kPast).value_or(now);
  if (then > now + 1) {
    throw Error(format_time(then) + " is yet to come");
  }
  return std::clamp<UnixTime>(now - then, 0, UINT32_MAX);
}

}  // namespace ibmedic
