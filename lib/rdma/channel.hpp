#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "lib/async/task.hpp"
#include "lib/rdma/memory.hpp"
#include "lib/rdma/queue_pair.hpp"

namespace ibmedic::rdma {

// A QP with all that it needs. Making and destroying it block. The members are in the order that
// frees the QP first and the device last.
struct QueueSet {
  QueueSet(std::shared_ptr<const Device> owner, const PortInfo& port, const QueuePair::Shape& shape,
           std::size_t buffer_size);

  // They share the first one's buffer and CQs.
  void add_senders(const PortInfo& port, QueuePair::Shape shape, int count);

  std::shared_ptr<const Device> device;
  Buffer buffer;
  CompletionQueue cq;
  std::optional<CompletionQueue> send_cq;  // of a UD QP, whose sends are worth no wake-up
  QueuePair qp;
  std::vector<QueuePair> senders;  // further UD QPs, which receive nothing
};

// A QueueSet as the event loop sees it.
class Channel {
 public:
  Channel(const Executor& executor, std::shared_ptr<QueueSet> queues)
      : queues_(std::move(queues)), readable_(executor, queues_->cq.descriptor()) {}

  const std::shared_ptr<QueueSet>& queues() const { return queues_; }
  ibv_qp* qp() const { return queues_->qp.get(); }
  const Buffer& buffer() const { return queues_->buffer; }

  // Nothing at the deadline, or on cancel(). Only one caller may wait at a time.
  Task<std::optional<Completion>> next(Instant deadline);

  // For a caller who takes completions from the CQ itself, until it gives none, and then waits.
  Task<bool> wait() { return readable_.wait_until(Instant::max()); }

  void cancel() { readable_.cancel(); }

 private:
  std::shared_ptr<QueueSet> queues_;
  Readable readable_;
};

}  // namespace ibmedic::rdma
