#include "lib/mad/attributes.hpp"

#include <infiniband/mad.h>

#include <algorithm>
#include <array>
#include <bit>

namespace ibmedic::mad {
namespace {

using fabric::Speed;

constexpr std::uint32_t kIsManager = 0x2;
constexpr std::uint32_t kHasExtendedSpeeds = 0x4000;
constexpr std::uint32_t kHasSecondMask = 0x8000;
constexpr std::uint32_t kHasXdr = 0x0800;        // in the second mask
constexpr std::uint32_t kHasWideErrors = 0x2;    // in ClassPortInfo's second mask
constexpr std::uint8_t kExtendedSpeedsOff = 30;  // a value of LinkSpeedExtEnabled, not a mask
constexpr std::size_t kXdrByte = 56;             // libibmad knows its fields only from version 49
constexpr unsigned kPortDown = 1;
constexpr unsigned kPortActive = 4;

// libibmad takes a buffer that is not const, and only reads it.
std::uint32_t field(const Reply& reply, MAD_FIELDS name) {
  return mad_get_field(const_cast<std::uint8_t*>(reply.data.data()), 0, name);
}

std::uint64_t wide_field(const Reply& reply, MAD_FIELDS name) {
  return mad_get_field64(const_cast<std::uint8_t*>(reply.data.data()), 0, name);
}

Setting setting(const Reply& reply, MAD_FIELDS active, MAD_FIELDS enabled, MAD_FIELDS supported) {
  return {.active = static_cast<std::uint8_t>(field(reply, active)),
          .enabled = static_cast<std::uint8_t>(field(reply, enabled)),
          .supported = static_cast<std::uint8_t>(field(reply, supported))};
}

fabric::Lid unicast(std::uint32_t lid) {
  return static_cast<fabric::Lid>(lid > fabric::kMaxUnicastLid ? 0 : lid);
}

// Moves bit i of `mask` to bit meanings[i].
template <typename Meaning>
unsigned spread(unsigned mask, std::initializer_list<Meaning> meanings) {
  unsigned bits = 0;
  for (const Meaning meaning : meanings) {
    bits |= (mask & 1U) << static_cast<unsigned>(meaning);
    mask >>= 1U;
  }
  return bits;
}

unsigned highest_bit(unsigned mask) { return mask == 0 ? 0 : std::bit_width(mask) - 1; }

}  // namespace

bool NodeInfo::may_run_fdr10() const {
  // SwitchX and ConnectX-3 brought FDR10. Older chips are not asked for an attribute they lack.
  constexpr std::uint32_t kBull = 0x119F;
  const bool mellanox_model = kind == fabric::NodeKind::kSwitch
                                  ? device_id >= 0xC738
                                  : device_id >= 0x1003 && device_id < 0x1100;
  constexpr std::uint32_t kMellanox = 0x2C9;
  return vendor_id == kBull || (vendor_id == kMellanox && mellanox_model);
}

Abilities abilities_of(const PortInfo& port, const PortInfo& capabilities, Setting fdr10) {
  const auto masks = [&](std::uint8_t Setting::* form) {
    unsigned speeds = spread(port.speed.*form, {Speed::kSdr, Speed::kDdr, Speed::kQdr}) |
                      spread(fdr10.*form, {Speed::kFdr10});
    if (capabilities.has_extended_speeds && port.extended_speed.*form != kExtendedSpeedsOff) {
      speeds |=
          spread(port.extended_speed.*form, {Speed::kFdr, Speed::kEdr, Speed::kHdr, Speed::kNdr});
    }
    if (capabilities.has_xdr) {
      speeds |= spread(port.xdr_speed.*form, {Speed::kXdr});
    }
    return Abilities::Masks{.lanes = spread(port.width.*form, {1, 4, 8, 12, 2}), .speeds = speeds};
  };
  Abilities abilities{.active = masks(&Setting::active),
                      .enabled = masks(&Setting::enabled),
                      .supported = masks(&Setting::supported)};
  abilities.enabled.lanes &= abilities.supported.lanes;
  abilities.enabled.speeds &= abilities.supported.speeds;
  return abilities;
}

fabric::Rate best_rate(Abilities::Masks a, Abilities::Masks b) {
  return {.lanes = static_cast<std::uint8_t>(highest_bit(a.lanes & b.lanes)),
          .speed = static_cast<Speed>(highest_bit(a.speeds & b.speeds))};
}

NodeInfo decode_node_info(const Reply& reply) {
  NodeInfo info{.port_count = static_cast<fabric::PortNumber>(field(reply, IB_NODE_NPORTS_F)),
                .entry_port = static_cast<fabric::PortNumber>(field(reply, IB_NODE_LOCAL_PORT_F)),
                .guid = wide_field(reply, IB_NODE_GUID_F),
                .port_guid = wide_field(reply, IB_NODE_PORT_GUID_F),
                .system_guid = wide_field(reply, IB_NODE_SYSTEM_GUID_F),
                .vendor_id = field(reply, IB_NODE_VENDORID_F),
                .device_id = static_cast<std::uint16_t>(field(reply, IB_NODE_DEVID_F))};
  if (const std::uint32_t type = field(reply, IB_NODE_TYPE_F); type != IB_NODE_CA) {
    info.kind = type == IB_NODE_SWITCH ? fabric::NodeKind::kSwitch : fabric::NodeKind::kRouter;
  }
  return info;
}

std::string decode_description(const Reply& reply) {
  const auto* begin = reply.data.begin();
  return {begin, std::find(begin, begin + IB_SMP_DATA_SIZE, 0)};
}

PortInfo decode_port_info(const Reply& reply) {
  const std::uint32_t mask = field(reply, IB_PORT_CAPMASK_F);
  const std::uint32_t second_mask =
      (mask & kHasSecondMask) != 0 ? field(reply, IB_PORT_CAPMASK2_F) : 0;
  const std::uint32_t state = field(reply, IB_PORT_STATE_F);
  PortInfo info{.up = state > kPortDown,
                .active = state >= kPortActive,
                .lid = unicast(field(reply, IB_PORT_LID_F)),
                .manager_lid = unicast(field(reply, IB_PORT_SMLID_F)),
                .lmc = static_cast<std::uint8_t>(field(reply, IB_PORT_LMC_F)),
                .has_manager = (mask & kIsManager) != 0,
                .has_extended_speeds = (mask & kHasExtendedSpeeds) != 0,
                .has_xdr = (mask & kHasExtendedSpeeds) != 0 && (second_mask & kHasXdr) != 0};
  if (!info.up) {
    return info;  // the active rate of a port that is polling means nothing, and may vary
  }
  info.width = setting(reply, IB_PORT_LINK_WIDTH_ACTIVE_F, IB_PORT_LINK_WIDTH_ENABLED_F,
                       IB_PORT_LINK_WIDTH_SUPPORTED_F);
  info.speed = setting(reply, IB_PORT_LINK_SPEED_ACTIVE_F, IB_PORT_LINK_SPEED_ENABLED_F,
                       IB_PORT_LINK_SPEED_SUPPORTED_F);
  info.extended_speed =
      setting(reply, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, IB_PORT_LINK_SPEED_EXT_ENABLED_F,
              IB_PORT_LINK_SPEED_EXT_SUPPORTED_F);
  const unsigned xdr = reply.data[kXdrByte];
  info.xdr_speed = {.active = static_cast<std::uint8_t>((xdr >> 5U) & 3U),
                    .enabled = static_cast<std::uint8_t>(xdr & 7U),
                    .supported = static_cast<std::uint8_t>((xdr >> 3U) & 3U)};
  return info;
}

Setting decode_fdr10(const Reply& reply) {
  return setting(reply, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F,
                 IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F);
}

SwitchInfo decode_switch_info(const Reply& reply) {
  return {.top_lid = static_cast<fabric::Lid>(std::min<std::uint32_t>(
              field(reply, IB_SW_LINEAR_FDB_TOP_F), fabric::kMaxUnicastLid)),
          .enhanced_port0 = field(reply, IB_SW_ENHANCED_PORT0_F) != 0};
}

fabric::SubnetManager decode_manager_info(const Reply& reply) {
  constexpr auto kLast = static_cast<std::uint32_t>(fabric::ManagerState::kSilent);
  return {
      .guid = wide_field(reply, IB_SMINFO_GUID_F),
      .state = static_cast<fabric::ManagerState>(std::min(field(reply, IB_SMINFO_STATE_F), kLast)),
      .priority = static_cast<std::uint8_t>(field(reply, IB_SMINFO_PRIO_F))};
}

bool decode_has_wide_errors(const Reply& class_port_info) {
  return (field(class_port_info, IB_CPI_CAPMASK2_F) & kHasWideErrors) != 0;
}

bool decode_has_wide_traffic(const Reply& class_port_info) {
  constexpr std::uint32_t kEitherWidthBit = 0x600;
  return (field(class_port_info, IB_CPI_CAPMASK_F) & kEitherWidthBit) != 0;
}

std::uint64_t decode_received_bytes(const Reply& reply) {
  return 4 * wide_field(reply, IB_PC_EXT_RCV_BYTES_F);
}

std::uint64_t decode_sent_bytes(const Reply& reply) {
  return 4 * wide_field(reply, IB_PC_EXT_XMT_BYTES_F);  // it counts words
}

fabric::PortCounters decode_counters(const Reply& reply, bool wide) {
  // In the order of fabric::Counter.
  constexpr std::array<std::pair<MAD_FIELDS, MAD_FIELDS>, fabric::kCounterCount> kFields{{
      {IB_PC_ERR_SYM_F, IB_PC_EXT_ERR_SYM_F},
      {IB_PC_LINK_RECOVERS_F, IB_PC_EXT_LINK_RECOVERS_F},
      {IB_PC_LINK_DOWNED_F, IB_PC_EXT_LINK_DOWNED_F},
      {IB_PC_ERR_RCV_F, IB_PC_EXT_ERR_RCV_F},
      {IB_PC_ERR_PHYSRCV_F, IB_PC_EXT_ERR_PHYSRCV_F},
      {IB_PC_ERR_SWITCH_REL_F, IB_PC_EXT_ERR_SWITCH_REL_F},
      {IB_PC_XMT_DISCARDS_F, IB_PC_EXT_XMT_DISCARDS_F},
      {IB_PC_ERR_XMTCONSTR_F, IB_PC_EXT_ERR_XMTCONSTR_F},
      {IB_PC_ERR_RCVCONSTR_F, IB_PC_EXT_ERR_RCVCONSTR_F},
      {IB_PC_ERR_LOCALINTEG_F, IB_PC_EXT_ERR_LOCALINTEG_F},
      {IB_PC_ERR_EXCESS_OVR_F, IB_PC_EXT_ERR_EXCESS_OVR_F},
      {IB_PC_VL15_DROPPED_F, IB_PC_EXT_VL15_DROPPED_F},
  }};
  fabric::PortCounters counters;
  counters.wide = wide;
  std::ranges::transform(kFields, counters.values.begin(), [&](const auto& names) {
    return wide ? wide_field(reply, names.second) : field(reply, names.first);
  });
  counters.waits = wide ? wide_field(reply, IB_PC_EXT_XMT_WAIT_F) : field(reply, IB_PC_XMT_WAIT_F);
  counters.sent_bytes = wide ? decode_sent_bytes(reply) : 0;
  return counters;
}

}  // namespace ibmedic::mad
