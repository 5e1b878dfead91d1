#pragma once

#include <string>

namespace ibmedic {

// Names from the fabric are arbitrary bytes, on which the library would otherwise throw.
template <typename Json>
std::string json_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// Leaves out a 0, and what is empty.
template <typename Json, typename Value>
void put_known(Json& json, const char* key, const Value& value) {
  if (value != Value{}) {
    json[key] = value;
  }
}

}  // namespace ibmedic
