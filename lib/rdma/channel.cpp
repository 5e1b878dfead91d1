#include "lib/rdma/channel.hpp"

namespace ibmedic::rdma {
namespace {

CompletionQueue make_cq(const Device& device, const QueuePair::Shape& shape) {
  return {device.context(), static_cast<int>(shape.send_depth + shape.receive_depth),
          shape.type == IBV_QPT_UD && device.clock()};
}

}  // namespace

QueueSet::QueueSet(std::shared_ptr<const Device> owner, const PortInfo& port,
                   const QueuePair::Shape& shape, std::size_t buffer_size)
    : device(std::move(owner)),
      buffer(device->pd(), buffer_size,
             shape.remote_access | (shape.relaxed_ordering ? IBV_ACCESS_RELAXED_ORDERING : 0)),
      cq(make_cq(*device, shape)),
      send_cq(shape.type == IBV_QPT_UD ? std::optional(make_cq(*device, shape)) : std::nullopt),
      qp(*device, port, cq, shape, send_cq ? &*send_cq : nullptr) {}

void QueueSet::add_senders(const PortInfo& port, QueuePair::Shape shape, int count) {
  shape.receive_depth = 1;
  for (; count > 0; --count) {
    senders.emplace_back(*device, port, cq, shape, send_cq ? &*send_cq : nullptr).start_datagrams();
  }
}

Task<std::optional<Completion>> Channel::next(Instant deadline) {
  auto completion = queues_->cq.take();
  for (bool woken = true; !completion && woken;) {
    woken = co_await readable_.wait_until(deadline);
    if (woken) {
      queues_->cq.acknowledge();
    }
    // Also at the deadline: this process may have been the one that was late.
    completion = queues_->cq.take();
  }
  co_return completion;
}

}  // namespace ibmedic::rdma
