#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ibmedic {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// Replaces control characters, so that a name from a file or a peer cannot steer a terminal.
std::string printable(std::string_view text);

// Breaks text into lines of at most `width` columns, each ending in a newline. The first starts
// with `lead`, and the others are indented as far.
std::string wrap(std::string_view text, std::string_view lead = "", std::size_t width = 80);

// "1 host", "3 hosts"; give `many` where an "s" does not make the plural.
std::string count_of(std::uint64_t count, std::string_view one, std::string_view many = "");
std::string format_bytes(std::uint64_t bytes);  // "64 B", "1 MiB"
std::string format_percent(double fraction);    // "4.8%", "0.12%", "100%"
std::string format_guid(std::uint64_t guid);    // "0x" and 16 hex digits

// Empty where the variable is not set.
std::string_view environment(const char* name);

// The whole of a small file, without a byte order mark. Throws InputError, also past `limit` bytes.
std::string read_small_file(const std::string& path, std::size_t limit = 1 << 20);

}  // namespace ibmedic
