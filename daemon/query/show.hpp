#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "daemon/query/resolve.hpp"

// The documents of `show`, of `path` and of the page's search. They throw Error.
namespace ibmedic::query {

nlohmann::ordered_json show(const Directory& directory, const Resolution& resolution);

nlohmann::ordered_json path(const Directory& directory, const Resolution& from,
                            const Resolution& to);

nlohmann::ordered_json search(const Directory& directory, const std::string& text);

}  // namespace ibmedic::query
