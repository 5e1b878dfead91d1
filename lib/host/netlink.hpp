#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace ibmedic::host::netlink {

using Bytes = std::vector<std::uint8_t>;
using View = std::span<const std::uint8_t>;

template <typename Value>
View bytes_of(const Value& value) {
  return {reinterpret_cast<const std::uint8_t*>(&value), sizeof value};
}

inline View bytes_of(const std::string& text) {
  return {reinterpret_cast<const std::uint8_t*>(text.c_str()), text.size() + 1};
}

// 0 where the bytes are too few.
template <typename Value>
Value first_in(View bytes) {
  Value value{};
  if (bytes.size() >= sizeof value) {
    std::memcpy(&value, bytes.data(), sizeof value);
  }
  return value;
}

inline void append(Bytes& bytes, View more) { bytes.insert(bytes.end(), more.begin(), more.end()); }

Bytes attribute(std::uint16_t type, View content);

// The contents of those of one type.
std::vector<View> find_attributes(View bytes, int type);

// Empty where there is none.
View find_attribute(View bytes, int type);

// The attributes of the kernel's reply, whose header is like the request's; none after an error.
Bytes ask(int protocol, std::uint16_t type, View header, View attributes);

}  // namespace ibmedic::host::netlink
