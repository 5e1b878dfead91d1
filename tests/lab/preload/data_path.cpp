// Posting and polling: InfiniBand's datagram completions, and the faults that touch messages.

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "tests/lab/preload/hooks.hpp"
#include "tests/lab/preload/settings.hpp"

namespace ibmedic::lab {
namespace {

constexpr size_t kGrhBytes = 40;
constexpr size_t kGrhSourceOffset = 32;  // RoCE puts the IPv4 header in the last 20 bytes.
constexpr size_t kSmallestFlipped = 256;
constexpr size_t kSmallestStalled = 1 << 20;

// A request whose completion is still to come.
struct Request {
  std::vector<ibv_sge> buffers;
  uint64_t posted = 0;

  // The buffers are one run of bytes to the adapter.
  uint8_t& at(size_t offset) const {
    auto buffer = buffers.begin();
    for (; offset >= buffer->length; ++buffer) {
      offset -= buffer->length;
    }
    return reinterpret_cast<uint8_t*>(buffer->addr)[offset];
  }

  size_t size() const {
    return std::accumulate(buffers.begin(), buffers.end(), size_t{0},
                           [](size_t sum, const ibv_sge& buffer) { return sum + buffer.length; });
  }
};

// Each of a QP's two queues completes in the order of posting.
struct QpState {
  bool datagram = false;
  bool signals_all = false;
  bool limited_member = false;
  bool stalled = false;
  std::deque<Request> sends{};
  std::deque<Request> receives{};
};

struct Shared {
  std::mutex mutex;
  ibv_context_ops rxe{};
  std::map<std::pair<const ibv_context*, uint32_t>, QpState> qps;

  QpState& of(const ibv_qp& qp) { return qps[{qp.context, qp.qp_num}]; }
};

Shared& shared() {
  // Never destroyed: the program's threads may still call verbs while it exits.
  static auto* state = new Shared;
  return *state;
}

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <typename WorkRequest>
Request request_of(const WorkRequest& work) {
  return {.buffers = {work.sg_list, work.sg_list + work.num_sge}, .posted = now()};
}

bool is_one_sided(ibv_wr_opcode opcode) {
  return opcode == IBV_WR_RDMA_READ || opcode == IBV_WR_RDMA_WRITE ||
         opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

int post_one_send(ibv_qp* qp, QpState& state, ibv_send_wr work) {
  Request request = request_of(work);
  if (settings().no_inline && (work.send_flags & IBV_SEND_INLINE) && request.size() > 0) {
    return EINVAL;
  }
  if (is_one_sided(work.opcode) && request.size() >= kSmallestStalled &&
      is_on(Switch::kStallLarge)) {
    state.stalled = true;
  }
  if (state.stalled) {
    return 0;  // All that follows waits behind the stalled request.
  }
  if (state.datagram && state.limited_member) {
    work.wr.ud.remote_qpn = kNoSuchQp;
  }
  work.next = nullptr;
  ibv_send_wr* refused = nullptr;
  const int error = shared().rxe.post_send(qp, &work, &refused);
  if (error == 0 && (state.signals_all || (work.send_flags & IBV_SEND_SIGNALED))) {
    state.sends.push_back(std::move(request));
  }
  return error;
}

int post_send(ibv_qp* qp, ibv_send_wr* work, ibv_send_wr** refused) {
  const std::lock_guard lock(shared().mutex);
  for (; work; work = work->next) {
    if (const int error = post_one_send(qp, shared().of(*qp), *work)) {
      *refused = work;
      return error;
    }
  }
  return 0;
}

int post_recv(ibv_qp* qp, ibv_recv_wr* work, ibv_recv_wr** refused) {
  const std::lock_guard lock(shared().mutex);
  const int error = shared().rxe.post_recv(qp, work, refused);
  for (; work && (error == 0 || work != *refused); work = work->next) {
    shared().of(*qp).receives.push_back(request_of(*work));
  }
  return error;
}

// Within a subnet InfiniBand sends no GRH: the sender is known by LID and the 40 bytes are junk.
void strip_grh(ibv_wc& completion, const Request& request) {
  in_addr_t source = 0;
  for (size_t i = 0; i < sizeof source; ++i) {
    reinterpret_cast<uint8_t*>(&source)[i] = request.at(kGrhSourceOffset + i);
  }
  completion.slid = current_lid(settings().port_at(source));
  completion.wc_flags &= ~IBV_WC_GRH;
  for (size_t i = 0; i < kGrhBytes; ++i) {
    request.at(i) = 0xa5;
  }
}

void flip_a_bit(const Request& request, size_t begin, size_t end) {
  if (end - begin >= kSmallestFlipped && is_on(Switch::kFlipBits)) {
    request.at((begin + end) / 2) ^= 0x10;
  }
}

// Returns when the request was posted, for the completion of a send.
std::optional<uint64_t> complete(const ibv_context* context, ibv_wc& completion) {
  const auto known = shared().qps.find({context, completion.qp_num});
  if (known == shared().qps.end() || completion.status != IBV_WC_SUCCESS) {
    return std::nullopt;
  }
  QpState& state = known->second;
  const bool received = completion.opcode & IBV_WC_RECV;
  auto& queue = received ? state.receives : state.sends;
  if (queue.empty()) {
    return std::nullopt;  // Posted to a shared receive queue.
  }
  const Request request = std::move(queue.front());
  queue.pop_front();
  if (completion.opcode == IBV_WC_RDMA_READ) {
    flip_a_bit(request, 0, request.size());
  } else if (completion.opcode == IBV_WC_RECV) {
    flip_a_bit(request, state.datagram ? kGrhBytes : 0, completion.byte_len);
    if (settings().garbles_source_qp) {
      completion.src_qp = 0;
    }
    if (state.datagram && settings().native()) {
      strip_grh(completion, request);
    }
  }
  return received ? std::nullopt : std::optional(request.posted);
}

int poll_cq(ibv_cq* cq, int capacity, ibv_wc* completions) {
  const std::lock_guard lock(shared().mutex);
  const int count = shared().rxe.poll_cq(cq, capacity, completions);
  for (ibv_wc& completion : std::span(completions, std::max(count, 0))) {
    complete(cq->context, completion);
  }
  return count;
}

}  // namespace

void hook_data_path(ibv_context& context) {
  const std::lock_guard lock(shared().mutex);
  shared().rxe = context.ops;
  context.ops.post_send = post_send;
  context.ops.post_recv = post_recv;
  context.ops.poll_cq = poll_cq;
}

int poll_one(ibv_cq* cq, ibv_wc& completion, uint64_t& nanoseconds) {
  const std::lock_guard lock(shared().mutex);
  const int count = shared().rxe.poll_cq(cq, 1, &completion);
  if (count == 1) {
    nanoseconds = complete(cq->context, completion).value_or(now());
  }
  return count;
}

void set_limited_member(const ibv_qp& qp, bool limited) {
  const std::lock_guard lock(shared().mutex);
  shared().of(qp).limited_member = limited;
}

bool is_limited_member(const ibv_qp& qp) {
  const std::lock_guard lock(shared().mutex);
  return shared().of(qp).limited_member;
}

void forget_requests(const ibv_qp& qp) {
  const std::lock_guard lock(shared().mutex);
  QpState& state = shared().of(qp);
  state = {.datagram = state.datagram, .signals_all = state.signals_all};
}

extern "C" {

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  static auto* call = original<decltype(::ibv_create_qp)>("ibv_create_qp");
  while (std::string_view(pd->context->device->name) == "rxe1" &&
         is_on(Switch::kHangSecondAdapter)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
  }
  ibv_qp* qp = call(pd, qp_init_attr);
  if (qp) {
    if (settings().no_inline) {
      qp_init_attr->cap.max_inline_data = 0;
    }
    const std::lock_guard lock(shared().mutex);
    shared().of(*qp) = {.datagram = qp->qp_type == IBV_QPT_UD,
                        .signals_all = qp_init_attr->sq_sig_all != 0};
  }
  return qp;
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t iova, unsigned access) {
  static auto* call = original<decltype(::ibv_reg_mr_iova2)>("ibv_reg_mr_iova2", "IBVERBS_1.8");
  if (settings().needs_relaxed_ordering && length >= kSmallestStalled &&
      (access & IBV_ACCESS_RELAXED_ORDERING) == 0) {
    errno = EINVAL;
    return nullptr;
  }
  return call(pd, addr, length, iova, access);
}

int ibv_destroy_qp(ibv_qp* qp) {
  static auto* call = original<decltype(::ibv_destroy_qp)>("ibv_destroy_qp");
  {
    const std::lock_guard lock(shared().mutex);
    shared().qps.erase({qp->context, qp->qp_num});
  }
  return call(qp);
}

}  // extern "C"

}  // namespace ibmedic::lab
