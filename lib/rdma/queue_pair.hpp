#pragma once

#include <cstdint>

#include "lib/base/time.hpp"
#include "lib/rdma/completion_queue.hpp"
#include "lib/rdma/device.hpp"

namespace ibmedic::rdma {

// The top bit is clear, so it needs no privilege.
inline constexpr std::uint32_t kQKey = 0x1b3ed1c0;

// No count may be 7: that means for ever, always for RNR and on rxe for retries too.
struct RcTimers {
  std::uint8_t timeout = 17;  // 537 ms; shorter ones expire on a loaded host
  std::uint8_t retries = 4;
  std::uint8_t rnr_timer = 28;  // 164 ms
  std::uint8_t rnr_retries = 6;

  // How long status 12 may take. ConnectX has a floor of 268 ms, and takes up to four times as
  // long.
  Duration longest_wait() const;
};

// What the other side needs to connect to an RC QP.
struct QpEnd {
  PortAddress address;
  std::uint32_t qpn = 0;
  std::uint32_t psn = 0;
  std::uint8_t reads = 1;  // the RDMA reads and atomics that it takes at a time
};

struct RemoteMemory {
  std::uint64_t address = 0;
  std::uint32_t rkey = 0;
};

// Creation and transitions block. All calls throw VerbsError.
class QueuePair {
 public:
  struct Shape {
    ibv_qp_type type = IBV_QPT_RC;
    std::uint32_t send_depth = 16;
    std::uint32_t receive_depth = 16;
    std::uint32_t inline_bytes = 0;  // a wish, halved until the device grants it
    unsigned remote_access = 0;
    bool relaxed_ordering = false;  // of PCIe writes to a QueueSet's buffer, where it is offered
  };

  // Leaves it in INIT. Sends complete in `cq` too, unless there is a `send_cq`.
  QueuePair(const Device& device, const PortInfo& port, const CompletionQueue& cq,
            const Shape& shape, const CompletionQueue* send_cq = nullptr);

  ibv_qp* get() const { return qp_.get(); }
  QpEnd end() const { return {port_.address, qp_->qp_num, psn_, reads_taken_}; }
  const ibv_qp_cap& granted() const { return granted_; }

  // Both go through RTR to RTS.
  void connect(const QpEnd& remote, const PathOptions& options, const RcTimers& timers);
  void start_datagrams();

 private:
  void modify(ibv_qp_attr attributes, int mask, const char* call);

  PortInfo port_;
  std::uint32_t psn_;
  std::uint8_t reads_taken_;
  std::uint8_t reads_made_;
  ibv_qp_cap granted_{};
  Handle<ibv_qp> qp_;
};

// Posting does not block, and every request is signalled.
void post_receive(ibv_qp* qp, std::uint64_t id, ibv_sge piece);
void post_send(ibv_qp* qp, std::uint64_t id, ibv_sge piece, ibv_send_wr request);

ibv_send_wr send_request();
ibv_send_wr datagram_request(ibv_ah* address, std::uint32_t qpn);
ibv_send_wr rdma_request(ibv_wr_opcode opcode, const RemoteMemory& remote);
ibv_send_wr atomic_request(ibv_wr_opcode opcode, const RemoteMemory& remote,
                           std::uint64_t compare_or_add, std::uint64_t swap);

}  // namespace ibmedic::rdma
