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
#include <map>
#include <span>
#include <system_error>
#include <vector>

#include "lib/base/error.hpp"
#include "lib/mad/keys.hpp"
#include "lib/mad/registers.hpp"

namespace ibmedic::mad {
namespace {

constexpr int kMadBytes = 256;
constexpr std::size_t kDataOffset = 64;  // in the standard's classes
constexpr std::size_t kVendorDataOffset = 32;
constexpr int kVendorClass = 0x0A;
constexpr std::uint16_t kPermissiveLid = 0xFFFF;
constexpr std::uint16_t kDirectionBit = 0x8000;

// libibumad would print a warning of its own on each attempt.
void require_umad_module() {
  const int file = ::open(IB_UMAD_ABI_DIR "/" IB_UMAD_ABI_FILE, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    throw Error("the kernel module ib_umad is not loaded");
  }
  ::close(file);
}

// An open umad device.
class Port {
 public:
  explicit Port(UmadPort port)
      : port_(std::move(port)), descriptor_(umad_open_port(port_.device.c_str(), port_.number)) {
    if (descriptor_ < 0) {
      throw Error(
          fmt::format("cannot open the umad device of {}; that takes root, or the group of "
                      "/dev/infiniband/umad*",
                      name()));
    }
  }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() { umad_close_port(descriptor_); }

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] int pkey_index() const { return port_.pkey_index; }
  [[nodiscard]] std::string name() const {
    return fmt::format("{} port {}", port_.device, port_.number);
  }

  // Returns the agent.
  [[nodiscard]] int enrol(int management_class) const {
    const int agent = umad_register(descriptor_, management_class, 1, 0, nullptr);
    if (agent < 0) {
      throw Error(name() + " may not send subnet management packets, as on a virtual function");
    }
    return agent;
  }

 private:
  UmadPort port_;
  int descriptor_;
};

// Where a node's performance agent takes its queries.
struct AgentAddress {
  std::uint16_t lid = 0;
  std::uint32_t qp = 1;
  int service_level = 0;
  std::uint32_t qkey = UMAD_QKEY;
};

class UmadWire final : public Wire {
 public:
  UmadWire(const LocalPort& local, std::uint64_t m_key)
      : subnet_(std::make_shared<Port>(local.subnet)),
        performance_(local.performance == local.subnet ? subnet_
                                                       : std::make_shared<Port>(local.performance)),
        m_key_(m_key),
        agents_{subnet_->enrol(UMAD_CLASS_SUBN_DIRECTED_ROUTE),
                subnet_->enrol(UMAD_CLASS_SUBN_LID_ROUTED),
                performance_->enrol(UMAD_CLASS_PERF_MGMT), performance_->enrol(kVendorClass)},
        buffer_(umad_size() + kMadBytes) {}  // only an open port settles umad_size()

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
      const auto moved = redirects_.find(request.lid);
      const AgentAddress to = moved == redirects_.end() ? AgentAddress{request.lid} : moved->second;
      umad_set_addr(buffer_.data(), to.lid, static_cast<int>(to.qp), to.service_level,
                    static_cast<int>(to.qkey));
      umad_set_pkey(buffer_.data(), performance_->pkey_index());
      asked_[id] = request.lid;
    } else if (request.route == Route::kVendor) {
      address_vendor_mad(request, mad);
    } else {
      address_smp(request, mad);
    }
    std::memcpy(umad_get_mad(buffer_.data()), &mad, sizeof mad);
    const bool is_smp = request.route == Route::kDirected || request.route == Route::kByLid;
    in_use_ = is_smp ? subnet_.get() : performance_.get();
    if (umad_send(in_use_->descriptor(), agents_.at(static_cast<std::size_t>(request.route)),
                  buffer_.data(), kMadBytes, static_cast<int>(timeout_of(request.route).count()),
                  0) < 0) {
      fail("send");
    }
  }

  std::optional<Arrival> receive(std::chrono::milliseconds wait) override {
    int length = kMadBytes;
    if (const int result = umad_recv(in_use_->descriptor(), buffer_.data(), &length,
                                     static_cast<int>(wait.count()));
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
    const auto asked = asked_.extract(arrival.id);
    if (asked && umad_status(buffer_.data()) != 0) {
      redirects_.erase(asked.mapped());  // the agent may have moved again
    }
    // As for silence, the request is sent again.
    arrival.reply.busy = umad_status(buffer_.data()) == 0 && (status & UMAD_STATUS_BUSY) != 0;
    if (umad_status(buffer_.data()) != 0 || (status & UMAD_STATUS_BUSY) != 0 ||
        (asked && (status & UMAD_STATUS_REDIRECT) != 0 &&
         follow_redirect(asked.mapped(), mad.subspan(kDataOffset)))) {
      return arrival;
    }
    if (header.method != UMAD_METHOD_GET_RESP) {
      return std::nullopt;
    }
    arrival.reply.outcome = status == 0 ? Outcome::kAnswered : Outcome::kRefused;
    std::ranges::copy(
        mad.subspan(header.mgmt_class == kVendorClass ? kVendorDataOffset : kDataOffset),
        arrival.reply.data.begin());
    return arrival;
  }

 private:
  // False where it leads out of the subnet, and so has no LID.
  bool follow_redirect(std::uint16_t lid, std::span<const std::uint8_t> data) {
    constexpr std::uint32_t kQpBits = 0xFFFFFF;
    umad_class_port_info info{};
    std::memcpy(&info, data.data(), sizeof info);
    if (info.redir_lid != 0) {
      redirects_[lid] = {
          .lid = be16toh(info.redir_lid),
          .qp = be32toh(info.redir_qp) & kQpBits,
          .service_level = static_cast<int>(be32toh(info.redir_tc_sl_fl) >> 20 & 0xF),
          .qkey = be32toh(info.redir_qkey)};
    }
    return info.redir_lid != 0;
  }

  // Its key is where the M_Key is, and a register follows the number of its block, which is 0.
  void address_vendor_mad(const Request& request, umad_smp& mad) {
    constexpr std::size_t kRegisterOffset = kVendorDataOffset + 4;
    mad.mgmt_class = kVendorClass;
    mad.mkey = htobe64(request.vendor_key);
    if (request.attribute == Attribute::kRegister) {
      const RegisterQuery query = query_of(request.page, static_cast<std::uint8_t>(request.index));
      const std::array words{htobe32(query.words[0]), htobe32(query.words[1])};
      mad.attr_mod = htobe32(query.id);
      std::memcpy(reinterpret_cast<std::uint8_t*>(&mad) + kRegisterOffset, words.data(),
                  sizeof words);
    }
    umad_set_addr(buffer_.data(), request.lid, 1, 0, static_cast<int>(UMAD_QKEY));
    umad_set_pkey(buffer_.data(), performance_->pkey_index());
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
    throw Error(fmt::format("cannot {} management packets on {}: {}", step, in_use_->name(),
                            std::generic_category().message(errno)));
  }

  std::shared_ptr<Port> subnet_;
  std::shared_ptr<Port> performance_;
  const Port* in_use_ = subnet_.get();  // the requests in flight are all of one kind
  std::uint64_t m_key_;
  std::array<int, 4> agents_;  // by Route
  std::vector<std::uint8_t> buffer_;
  std::map<std::uint32_t, std::uint16_t> asked_;  // the LIDs of the performance queries in flight
  std::map<std::uint16_t, AgentAddress> redirects_;
};

}  // namespace

std::unique_ptr<Wire> open_umad(const LocalPort& local, std::uint64_t m_key) {
  return std::make_unique<UmadWire>(local, m_key);
}

std::unique_ptr<Wire> open_umad(const PortChoice& wanted, const std::string& m_key_file) {
  const LocalPort local = choose_port(wanted);
  require_umad_module();
  return open_umad(local, read_m_key(m_key_file));
}

}  // namespace ibmedic::mad
