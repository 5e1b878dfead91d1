#pragma once

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "daemon/protocol/packed.hpp"
#include "lib/base/json_input.hpp"
#include "lib/report/json.hpp"

// How the fields of a message travel. For messages.cpp alone, since it is slow to compile.
namespace ibmedic::protocol {

using Json = nlohmann::ordered_json;

template <typename Value>
void put(Json& json, const char* key, const Value& value) {
  json[key] = value;
}

template <typename Value>
void get(const Json& json, Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    value = static_cast<Value>(whole_number<std::underlying_type_t<Value>>(json));
  } else if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
    value = whole_number<Value>(json);
  } else {
    json.get_to(value);
  }
}

// A time travels as its age, so no two clocks need agree. The library's conversions take no
// argument, so this tells them when the message is.
inline thread_local Instant message_time;

inline void put(Json& json, const char* key, Instant value) {
  json[key] = (message_time - value) / 1us;
}

inline void get(const Json& json, Instant& value) {
  constexpr std::int64_t kOldest = 24h * 3650 / 1us;
  value = message_time - std::clamp(whole_number<std::int64_t>(json), -kOldest, kOldest) * 1us;
}

// Tallies are most of what a collector reads, and peers of what it writes, so they are packed.
inline void put(Json& json, const char* key, const std::vector<Tally>& tallies) {
  json[key] = Json::binary(pack_tallies(tallies));
}

inline void get(const Json& json, std::vector<Tally>& tallies) {
  tallies = unpack_tallies(json.get_binary());
}

inline void put(Json& json, const char* key, const std::vector<PortProgress>& ports) {
  json[key] = Json::binary(pack_progress(ports));
}
inline void get(const Json& json, std::vector<PortProgress>& ports) {
  ports = unpack_progress(json.get_binary());
}

inline void put(Json& json, const char* key, const std::vector<std::uint8_t>& bytes) {
  json[key] = Json::binary(bytes);
}

inline void get(const Json& json, std::vector<std::uint8_t>& bytes) { bytes = json.get_binary(); }

inline void put(Json& json, const char* key, const PeerLists& lists) {
  Json& packed = json[key] = Json::array();
  for (const auto& [port, peers] : lists) {
    Json rows = Json::array();
    for (const Peer& peer : peers) {
      rows.push_back(
          Json::array_t{peer.host, peer.device, peer.agent_address, Json::binary(pack_peer(peer))});
    }
    packed.emplace_back(Json::array_t{port}).push_back(std::move(rows));
  }
}

inline void get(const Json& json, PeerLists& lists) {
  for (const Json& list : json) {
    std::vector<Peer>& peers = lists[list.at(0).get<std::string>()];
    for (const Json& row : list.at(1)) {
      Peer& peer = peers.emplace_back(unpack_peer(row.at(3).get_binary()));
      row[0].get_to(peer.host);
      row[1].get_to(peer.device);
      row[2].get_to(peer.agent_address);
    }
  }
}

template <typename Value>
void put(Json& json, const char* key, const std::optional<Value>& value) {
  if (value) {
    put(json, key, *value);
  }
}

template <typename Value>
void get(const Json& json, std::optional<Value>& value) {
  get(json, value.emplace());
}

template <typename Value>
void put(Json& json, const char* key, const std::shared_ptr<const Value>& value) {
  if (value) {
    json[key] = *value;
  }
}

template <typename Value>
void get(const Json& json, std::shared_ptr<const Value>& value) {
  value = std::make_shared<const Value>(json.get<Value>());
}

inline void put(Json& json, const char* key, const boost::flyweight<Traits>& traits) {
  json[key] = traits.get();
}

inline void get(const Json& json, boost::flyweight<Traits>& traits) { traits = json.get<Traits>(); }

// Growing a map copies all that it holds.
inline void make_room(Json& json) {
  constexpr std::size_t kMostFields = 20;
  json = Json::object();
  json.get_ref<Json::object_t&>().reserve(kMostFields);
}

}  // namespace ibmedic::protocol

#define IBMEDIC_PUT_FIELD(name) protocol::put(document, #name, message.name);
#define IBMEDIC_GET_FIELD(name)                                           \
  if (const auto field = document.find(#name); field != document.end()) { \
    protocol::get(*field, message.name);                                  \
  }

// Each field travels under its member's name, so renaming a member changes the protocol.
#define IBMEDIC_FIELDS(Type, ...)                                             \
  static void to_json(protocol::Json& document, const Type& message) {        \
    protocol::make_room(document);                                            \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IBMEDIC_PUT_FIELD, __VA_ARGS__)) \
  }                                                                           \
  static void from_json(const protocol::Json& document, Type& message) {      \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IBMEDIC_GET_FIELD, __VA_ARGS__)) \
  }
