#include "lib/mad/umad_wire.hpp"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <infiniband/umad_types.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>
#include <system_error>
#include <vector>

#include "lib/base/error.hpp"
#include "lib/mad/m_key.hpp"

namespace ibmedic::mad {
namespace {

constexpr int kMadBytes = 256;
constexpr std::size_t kDataOffset = 64;  // in both classes
constexpr std::uint16_t kPermissiveLid = 0xFFFF;
constexpr std::uint16_t kDirectionBit = 0x8000;
constexpr unsigned kPortActive = 4;
constexpr unsigned kPhysicalLinkUp = 5;
// Set where a port has no QP0: virtual functions, and the data half of a multi-plane port.
constexpr std::uint32_t kNoSubnetManagement = 0x400;

struct Candidate {
  std::string device;
  int port = 0;
  int fitness = 0;
  int pkey_index = 0;
};

// Performance agents answer in the default partition, and only to its full members where they are
// limited ones themselves.
int default_partition_index(const umad_port_t& port) {
  const std::span pkeys(port.pkeys, port.pkeys_size);
  for (const std::uint16_t wanted : {0xFFFF, 0x7FFF}) {
    if (const auto found = std::ranges::find(pkeys, wanted); found != pkeys.end()) {
      return static_cast<int>(found - pkeys.begin());
    }
  }
  return 0;
}

void add_candidates(const char* device, int wanted_port, std::vector<Candidate>& candidates) {
  umad_ca_t adapter{};
  if (umad_get_ca(device, &adapter) < 0) {
    return;
  }
  for (const umad_port_t* port : adapter.ports) {
    if (port == nullptr || (wanted_port != 0 && port->portnum != wanted_port) ||
        std::string_view(port->link_layer) == "Ethernet") {
      continue;
    }
    const bool managing = (be32toh(port->capmask) & kNoSubnetManagement) == 0;
    const bool up = port->phys_state == kPhysicalLinkUp;
    candidates.push_back(
        {.device = device,
         .port = port->portnum,
         .fitness = (managing ? 4 : 0) + (port->state == kPortActive ? 2 : 0) + (up ? 1 : 0),
         .pkey_index = default_partition_index(*port)});
  }
  umad_release_ca(&adapter);
}

Candidate choose_port(const LocalPort& wanted) {
  std::vector<Candidate> candidates;
  const std::unique_ptr<umad_device_node, decltype(&umad_free_ca_device_list)> devices(
      umad_get_ca_device_list(), &umad_free_ca_device_list);
  for (const umad_device_node* node = devices.get(); node != nullptr; node = node->next) {
    if (wanted.device.empty() || wanted.device == node->ca_name) {
      add_candidates(node->ca_name, wanted.port, candidates);
    }
  }
  if (candidates.empty()) {
    throw Error(fmt::format("this host has no InfiniBand port{}{}",
                            wanted.port == 0 ? "" : fmt::format(" {}", wanted.port),
                            wanted.device.empty() ? "" : " on " + wanted.device));
  }
  return *std::ranges::min_element(candidates, {}, [](const Candidate& candidate) {
    return std::tuple(-candidate.fitness, candidate.device, candidate.port);
  });
}

// libibumad would print a warning of its own on each attempt.
void require_umad_module() {
  const int file = ::open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    throw Error("the kernel module ib_umad is not loaded");
  }
  ::close(file);
}

class UmadWire final : public Wire {
 public:
  UmadWire(Candidate local, std::uint64_t m_key) : local_(std::move(local)), m_key_(m_key) {
    descriptor_ = umad_open_port(local_.device.c_str(), local_.port);
    if (descriptor_ < 0) {
      throw Error(
          fmt::format("cannot open the umad device of {} port {}; that takes root, or the group of "
                      "/dev/infiniband/umad*",
                      local_.device, local_.port));
    }
    agents_ = {enrol(UMAD_CLASS_SUBN_DIRECTED_ROUTE), enrol(UMAD_CLASS_SUBN_LID_ROUTED),
               enrol(UMAD_CLASS_PERF_MGMT)};
    if (std::ranges::min(agents_) < 0) {
      umad_close_port(descriptor_);
      throw Error(
          fmt::format("{} port {} may not send subnet management packets, as on a virtual function",
                      local_.device, local_.port));
    }
    buffer_.resize(umad_size() + kMadBytes);  // only an open port settles umad_size()
  }
  ~UmadWire() override { umad_close_port(descriptor_); }

  void send(std::uint32_t id, const Request& request) override {
    std::ranges::fill(buffer_, 0);
    umad_smp mad{};  // a performance MAD has the same header, and its data at the same place
    mad.base_version = UMAD_BASE_VERSION;
    mad.class_version = 1;
    mad.method = UMAD_METHOD_GET;
    mad.tid = htobe64(id);
    mad.attr_id = htobe16(static_cast<std::uint16_t>(request.attribute));
    if (request.route == Route::kPerformance) {
      mad.mgmt_class = UMAD_CLASS_PERF_MGMT;
      if (request.attribute != Attribute::kClassPortInfo) {
        mad.data[1] = static_cast<std::uint8_t>(request.index);  // PortSelect
      }
      umad_set_addr(buffer_.data(), request.lid, 1, 0, static_cast<int>(UMAD_QKEY));
      umad_set_pkey(buffer_.data(), local_.pkey_index);
    } else {
      address_smp(request, mad);
    }
    std::memcpy(umad_get_mad(buffer_.data()), &mad, sizeof mad);
    if (umad_send(descriptor_, agents_.at(static_cast<std::size_t>(request.route)), buffer_.data(),
                  kMadBytes, static_cast<int>(kMadTimeout.count()), 0) < 0) {
      fail("send");
    }
  }

  std::optional<Arrival> receive(std::chrono::milliseconds wait) override {
    int length = kMadBytes;
    if (const int result =
            umad_recv(descriptor_, buffer_.data(), &length, static_cast<int>(wait.count()));
        result < 0) {
      if (result == -ETIMEDOUT || result == -EWOULDBLOCK || errno == EINTR) {
        return std::nullopt;
      }
      fail("receive");
    }
    const std::span mad(static_cast<const std::uint8_t*>(umad_get_mad(buffer_.data())), kMadBytes);
    umad_hdr header{};
    std::memcpy(&header, mad.data(), sizeof header);
    // The kernel owns the upper half of a transaction's ID.
    Arrival arrival{.id = static_cast<std::uint32_t>(be64toh(header.tid))};
    const unsigned status = be16toh(header.status) & ~kDirectionBit;
    if (umad_status(buffer_.data()) != 0 || (status & UMAD_STATUS_BUSY) != 0) {
      return arrival;
    }
    if (header.method != UMAD_METHOD_GET_RESP) {
      return std::nullopt;
    }
    arrival.reply.outcome = status == 0 ? Outcome::kAnswered : Outcome::kRefused;
    std::ranges::copy(mad.subspan(kDataOffset), arrival.reply.data.begin());
    return arrival;
  }

 private:
  [[nodiscard]] int enrol(int management_class) const {
    return umad_register(descriptor_, management_class, 1, 0, nullptr);
  }

  void address_smp(const Request& request, umad_smp& mad) {
    const bool directed = request.route == Route::kDirected;
    mad.mgmt_class = directed ? UMAD_CLASS_SUBN_DIRECTED_ROUTE : UMAD_CLASS_SUBN_LID_ROUTED;
    mad.attr_mod = htobe32(request.index);
    mad.mkey = htobe64(m_key_);
    if (directed) {
      mad.hop_cnt = static_cast<std::uint8_t>(
          request.path.copy(reinterpret_cast<char*>(&mad.initial_path[1]), UMAD_SMP_MAX_HOPS - 1));
      mad.dr_slid = mad.dr_dlid = htobe16(kPermissiveLid);
    }
    umad_set_addr(buffer_.data(), directed ? kPermissiveLid : request.lid, 0, 0, 0);
  }

  [[noreturn]] void fail(const char* step) const {
    throw Error(fmt::format("cannot {} management packets on {} port {}: {}", step, local_.device,
                            local_.port, std::generic_category().message(errno)));
  }

  Candidate local_;
  std::uint64_t m_key_;
  int descriptor_ = -1;
  std::array<int, 3> agents_{};  // by Route
  std::vector<std::uint8_t> buffer_;
};

}  // namespace

std::unique_ptr<Wire> open_umad(const LocalPort& wanted) {
  umad_init();
  Candidate local = choose_port(wanted);
  require_umad_module();
  return std::make_unique<UmadWire>(std::move(local), read_m_key(wanted.m_key_file));
}

}  // namespace ibmedic::mad
