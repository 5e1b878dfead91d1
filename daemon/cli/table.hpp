#pragma once

#include <string>
#include <vector>

namespace ibmedic::cli {

inline constexpr std::size_t kWidestOutput = 100;

// Columns with nothing below the first row are left out. Where the rest is too wide, the widest
// cells go on in further lines.
std::string render_table(std::vector<std::vector<std::string>> rows, std::size_t indent = 0);

}  // namespace ibmedic::cli
