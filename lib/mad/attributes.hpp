#pragma once

#include <cstdint>
#include <string>

#include "lib/fabric/fabric.hpp"
#include "lib/mad/wire.hpp"

// Replies as plain structs.
namespace ibmedic::mad {

struct NodeInfo {
  fabric::NodeKind kind = fabric::NodeKind::kAdapter;
  fabric::PortNumber port_count = 0;
  fabric::PortNumber entry_port = 0;  // where the request came in
  fabric::Guid guid = 0;
  fabric::Guid port_guid = 0;
  fabric::Guid system_guid = 0;
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;

  // Whether it is safe and useful to ask for Attribute::kVendorPortInfo.
  [[nodiscard]] bool may_run_fdr10() const;
};

// The bit masks of a setting's three forms.
struct Setting {
  std::uint8_t active = 0;
  std::uint8_t enabled = 0;
  std::uint8_t supported = 0;

  bool operator==(const Setting&) const = default;
};

// Only what stays the same on a healthy port, so that comparing two shows a change.
struct PortInfo {
  bool up = false;
  bool active = false;
  fabric::Lid lid = 0;
  fabric::Lid manager_lid = 0;
  std::uint8_t lmc = 0;
  // A switch has these three on port 0 only.
  bool has_manager = false;
  bool has_extended_speeds = false;
  bool has_xdr = false;

  Setting width;
  Setting speed;
  Setting extended_speed;
  Setting xdr_speed;

  bool operator==(const PortInfo&) const = default;
};

// What one end of a cable runs at, and could: a bit for each count of lanes, and for each Speed.
struct Abilities {
  struct Masks {
    unsigned lanes = 0;
    unsigned speeds = 0;
  };
  Masks active;
  Masks enabled;
  Masks supported;
};

// `capabilities` is the port itself on an adapter, and port 0 on a switch.
Abilities abilities_of(const PortInfo& port, const PortInfo& capabilities, Setting fdr10);

// The fastest rate in both.
fabric::Rate best_rate(Abilities::Masks a, Abilities::Masks b);

struct SwitchInfo {
  fabric::Lid top_lid = 0;
  bool enhanced_port0 = false;
};

NodeInfo decode_node_info(const Reply& reply);
std::string decode_description(const Reply& reply);
PortInfo decode_port_info(const Reply& reply);
Setting decode_fdr10(const Reply& reply);
SwitchInfo decode_switch_info(const Reply& reply);
fabric::SubnetManager decode_manager_info(const Reply& reply);
bool decode_has_wide_errors(const Reply& class_port_info);
bool decode_has_wide_traffic(const Reply& class_port_info);
fabric::PortCounters decode_counters(const Reply& reply, bool wide);
// Of PortCountersExtended.
std::uint64_t decode_sent_bytes(const Reply& reply);
std::uint64_t decode_received_bytes(const Reply& reply);

}  // namespace ibmedic::mad
