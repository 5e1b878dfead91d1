// Makes the port look like native InfiniBand: LIDs, a port GUID and a partition table.

#include <endian.h>

#include <cerrno>
#include <cstring>

#include "tests/lab/preload/hooks.hpp"
#include "tests/lab/preload/settings.hpp"

namespace ibmedic::lab {
namespace {

constexpr int kIpv4GidIndex = 1;
constexpr size_t kIpv4Offset = 12;  // Within an IPv4-mapped GID.
constexpr uint64_t kDefaultSubnetPrefix = 0xfe80ULL << 48;
constexpr uint16_t kLimitedDefaultPkey = 0x7fff;
constexpr uint16_t kFullTenantPkey = 0x8001;
constexpr uint8_t kWidth4x = 2;
constexpr uint8_t kSpeedEdr = 32;

decltype(verbs_context::query_port) rxe_query_port;

int rxe_query_gid(ibv_context* context, uint8_t port, int index, ibv_gid* gid) {
  static auto* call = original<decltype(::ibv_query_gid)>("ibv_query_gid");
  return call(context, port, index, gid);
}

// Remembered, because rxe loses its GID while its link is down and a real port keeps its GUID.
SubnetPort own_port(ibv_context* context) {
  static const SubnetPort port = [context] {
    ibv_gid gid{};
    rxe_query_gid(context, 1, kIpv4GidIndex, &gid);
    in_addr_t address = 0;
    std::memcpy(&address, gid.raw + kIpv4Offset, sizeof address);
    return settings().port_at(address);
  }();
  return port;
}

int query_port(ibv_context* context, uint8_t port, ibv_port_attr* attributes, size_t size) {
  if (const int error = rxe_query_port(context, port, attributes, size)) {
    return error;
  }
  if (settings().limited_pkey) {
    attributes->pkey_tbl_len = 2;
  }
  if (settings().second_without_roce && std::strcmp(context->device->name, "rxe1") == 0) {
    attributes->gid_tbl_len = 0;
  }
  if (settings().native()) {
    attributes->link_layer = IBV_LINK_LAYER_INFINIBAND;
    attributes->lid = current_lid(own_port(context));
    attributes->sm_lid = settings().sm_lid;
    attributes->gid_tbl_len = 1;
    attributes->active_width = kWidth4x;
    attributes->active_speed = kSpeedEdr;
    attributes->flags &= ~IBV_QPF_GRH_REQUIRED;
    attributes->port_cap_flags &= ~IBV_PORT_IP_BASED_GIDS;
  }
  return 0;
}

// Turns an InfiniBand address into the RoCE address of the same guest. False if it is not valid.
bool translate(ibv_ah_attr& address) {
  if (!settings().native()) {
    return true;
  }
  if (address.dlid == 0 || (address.is_global && address.grh.sgid_index != 0)) {
    return false;
  }
  const in_addr_t destination = settings().address_of(address.dlid);
  address.is_global = 1;
  address.dlid = 0;
  address.grh = {};
  address.grh.sgid_index = kIpv4GidIndex;
  address.grh.hop_limit = 1;
  address.grh.dgid.raw[kIpv4Offset - 2] = address.grh.dgid.raw[kIpv4Offset - 1] = 0xff;
  std::memcpy(address.grh.dgid.raw + kIpv4Offset, &destination, sizeof destination);
  return true;
}

}  // namespace

void hook_addressing(verbs_context& context) {
  rxe_query_port = context.query_port;
  context.query_port = query_port;
}

extern "C" {

ibv_context* ibv_open_device(ibv_device* device) {
  static auto* call = original<decltype(::ibv_open_device)>("ibv_open_device");
  ibv_context* context = call(device);
  if (context) {
    hook_addressing(*verbs_get_ctx(context));
    hook_data_path(*context);
    hook_timestamps(*verbs_get_ctx(context));
  }
  return context;
}

int ibv_query_gid(ibv_context* context, uint8_t port_num, int index, ibv_gid* gid) {
  if (!settings().native()) {
    return rxe_query_gid(context, port_num, index, gid);
  }
  if (index != 0) {
    errno = EINVAL;
    return -1;
  }
  gid->global.subnet_prefix = htobe64(kDefaultSubnetPrefix);
  gid->global.interface_id = htobe64(own_port(context).guid);
  return 0;
}

int ibv_query_pkey(ibv_context* context, uint8_t port_num, int index, __be16* pkey) {
  static auto* call = original<decltype(::ibv_query_pkey)>("ibv_query_pkey");
  if (!settings().limited_pkey || index > 1) {
    return call(context, port_num, index, pkey);
  }
  *pkey = htobe16(index == 0 ? kLimitedDefaultPkey : kFullTenantPkey);
  return 0;
}

ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* attr) {
  static auto* call = original<decltype(::ibv_create_ah)>("ibv_create_ah");
  ibv_ah_attr address = *attr;
  if (!translate(address)) {
    errno = EINVAL;
    return nullptr;
  }
  return call(pd, &address);
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  static auto* call = original<decltype(::ibv_modify_qp)>("ibv_modify_qp");
  ibv_qp_attr attributes = *attr;
  if ((attr_mask & IBV_QP_AV) && !translate(attributes.ah_attr)) {
    return errno = EINVAL;
  }
  if ((attr_mask & IBV_QP_PKEY_INDEX) && settings().limited_pkey && attributes.pkey_index <= 1) {
    set_limited_member(*qp, attributes.pkey_index == 0);
    attributes.pkey_index = 0;
  }
  if ((attr_mask & IBV_QP_DEST_QPN) && is_limited_member(*qp)) {
    attributes.dest_qp_num = kNoSuchQp;
  }
  const int error = call(qp, &attributes, attr_mask);
  if (error == 0 && (attr_mask & IBV_QP_STATE) && attributes.qp_state == IBV_QPS_RESET) {
    forget_requests(*qp);
  }
  return error;
}

}  // extern "C"

}  // namespace ibmedic::lab
