#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/query/resolve.hpp"

// Parts by what is not their name. Each gives none where the text is not of its kind.
namespace ibmedic::query {

// As ibstat, ibnetdiscover or ibv_devinfo write it.
std::optional<fabric::Guid> parse_guid(std::string_view text);

// The port with that GUID, or the ports of the adapter with it. `port` may give a number.
std::vector<Part> find_adapter(const Directory& directory, fabric::Guid guid,
                               const std::string& port = "");

// "lid=90", a GID or an IP address.
std::vector<Part> find_by_address(const Directory& directory, const std::string& text);

// A serial, or a cable's label in the plan.
std::vector<Part> find_by_cable(const Directory& directory, const std::string& text);

}  // namespace ibmedic::query
