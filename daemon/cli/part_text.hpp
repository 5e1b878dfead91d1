#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

// The documents of `show`, `path` and `top`, as text.
namespace ibmedic::cli {

std::string render_parts(const nlohmann::ordered_json& document);
std::string render_path(const nlohmann::ordered_json& document);
std::string render_top(const nlohmann::ordered_json& document);

}  // namespace ibmedic::cli
