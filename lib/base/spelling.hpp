#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace ibmedic {

// In lower case, and with "_" for each "-".
std::string snake_case(std::string_view word);

// How many characters must be added, dropped, replaced or swapped with a neighbour.
std::size_t edit_distance(std::string_view from, std::string_view to);

// The name that `word` most likely stands for; empty where none is near enough to be of help.
std::string_view nearest_name(std::string_view word, std::span<const std::string_view> names);

// The end of a message: "; did you mean NAME?", or nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> names);

}  // namespace ibmedic
