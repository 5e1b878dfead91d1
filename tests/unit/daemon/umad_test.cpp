// The sweep's own port, against a libibumad that plays adapters which ibsim cannot.
#include <endian.h>
#include <gmock/gmock.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>

#include <cerrno>
#include <cstring>
#include <deque>

#include "daemon/common/sweep_port.hpp"
#include "lib/base/error.hpp"
#include "lib/mad/client.hpp"
#include "lib/mad/umad_wire.hpp"
#include "tests/unit/temp_dir.hpp"

namespace {

constexpr std::size_t kMadBytes = 256;
constexpr std::size_t kDataOffset = 64;
constexpr std::uint16_t kRedirectingLid = 7;

// Its answers name the descriptor, the LID and the QP that a request went by.
struct Device {
  std::string name;
  std::uint64_t guid = 0;
  bool has_qp0 = true;
  bool has_qp1 = true;
  umad_port_t port{};
  umad_device_node node{};
  std::deque<std::array<std::uint8_t, kMadBytes>> replies;
};
std::vector<Device> devices;

int index_of(const char* name) {
  return std::ranges::find(devices, name, &Device::name) - devices.begin();
}

}  // namespace

// NOLINTBEGIN: these take the place of the library's own.
extern "C" {

umad_device_node* umad_get_ca_device_list() {
  umad_device_node* next = nullptr;
  for (Device& device : devices) {
    device.node = {std::exchange(next, &device.node), device.name.c_str()};
  }
  return next;
}
void umad_free_ca_device_list(umad_device_node*) {}

int umad_get_ca(const char* name, umad_ca_t* adapter) {
  Device& device = devices.at(index_of(name));
  device.port = {.portnum = 1,
                 .state = 4,
                 .phys_state = 5,
                 .capmask = htobe32(device.has_qp0 ? 0 : 0x400),
                 .port_guid = device.guid};
  adapter->ports[1] = &device.port;
  return 0;
}
int umad_release_ca(umad_ca_t*) { return 0; }
int umad_open_port(const char* name, int) { return index_of(name); }
int umad_close_port(int) { return 0; }

int umad_register(int descriptor, int management_class, int, std::uint8_t, long*) {
  const Device& device = devices.at(descriptor);
  const bool is_smp = management_class == UMAD_CLASS_SUBN_LID_ROUTED ||
                      management_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
  return (is_smp ? device.has_qp0 : device.has_qp1) ? 0 : -EPERM;
}

int umad_send(int descriptor, int, void* umad, int, int, int) {
  const ib_mad_addr_t& to = *umad_get_mad_addr(umad);
  auto& reply = devices.at(descriptor).replies.emplace_back();
  umad_hdr header{};
  std::memcpy(&header, umad_get_mad(umad), sizeof header);
  header.method = UMAD_METHOD_GET_RESP;
  if (be16toh(to.lid) == kRedirectingLid) {
    header.status = htobe16(UMAD_STATUS_REDIRECT);
    const umad_class_port_info info{.redir_lid = htobe16(70), .redir_qp = htobe32(9)};
    std::memcpy(&reply[kDataOffset], &info, sizeof info);
  } else {
    reply[kDataOffset] = descriptor;
    reply[kDataOffset + 1] = be16toh(to.lid);
    reply[kDataOffset + 2] = be32toh(to.qpn);
  }
  std::memcpy(reply.data(), &header, sizeof header);
  return 0;
}

int umad_recv(int descriptor, void* umad, int*, int) {
  auto& replies = devices.at(descriptor).replies;
  if (replies.empty()) {
    return -ETIMEDOUT;
  }
  std::memcpy(umad_get_mad(umad), replies.front().data(), kMadBytes);
  replies.pop_front();
  return 0;
}

}  // extern "C"
// NOLINTEND

namespace ibmedic::mad {
namespace {

using testing::ElementsAre;

std::vector<int> way_of(Wire& wire, Route route, std::uint16_t lid) {
  const Reply reply = Client(wire).ask({.route = route, .lid = lid});
  return reply.answered() ? std::vector<int>(reply.data.begin(), reply.data.begin() + 3)
                          : std::vector<int>();
}

TEST(Umad, TheHalvesOfAMultiPlanePortAreUsedTogether) {
  devices = {{.name = "mlx5_0", .guid = 5, .has_qp0 = false},
             {.name = "mlx5_1", .guid = 6, .has_qp0 = false},
             {.name = "smi0", .guid = 6, .has_qp1 = false}};
  for (const char* wanted : {"", "mlx5_1", "smi0"}) {
    const auto wire = open_umad(choose_port({.device = wanted}), 0);
    EXPECT_THAT(way_of(*wire, Route::kByLid, 3), ElementsAre(2, 3, 0));
    EXPECT_THAT(way_of(*wire, Route::kPerformance, 3), ElementsAre(1, 3, 1));
  }
  EXPECT_THROW(open_umad(choose_port({.device = "mlx5_0"}), 0), Error);
}

TEST(Umad, ARedirectedCounterQueryIsFollowed) {
  devices = {{.name = "mlx5_0"}};
  EXPECT_THAT(way_of(*open_umad(choose_port({}), 0), Route::kPerformance, kRedirectingLid),
              ElementsAre(0, 70, 9));
}

TEST(Umad, NeitherABridgeToNvswitchesNorAnExcludedPortIsSweptFrom) {
  devices = {
      {.name = "mlx5_0", .guid = 1}, {.name = "mlx5_1", .guid = 2}, {.name = "mlx5_2", .guid = 3}};
  const TempDir sys;
  sys.write("mlx5_0/board_id", "MT_0000001121\n");
  Config config;
  const auto chosen = [&] {
    return choose_port(sweep_port(config, host::Sysfs(sys.path()))).subnet.device;
  };
  EXPECT_EQ(chosen(), "mlx5_1");
  config.agent.exclude = {"mlx5_1:1"};
  EXPECT_EQ(chosen(), "mlx5_2");
  config.sweep.device = "mlx5_0";
  EXPECT_EQ(chosen(), "mlx5_0");
}

}  // namespace
}  // namespace ibmedic::mad
