#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/host/port.hpp"
#include "lib/rdma/addressing.hpp"
#include "lib/rdma/source_port.hpp"
#include "lib/rdma/verbs.hpp"

namespace ibmedic::rdma {

// The adapter's clock, whose readings wrap.
struct DeviceClock {
  std::uint64_t mask = 0;
  std::uint64_t kilohertz = 0;

  double microseconds(std::uint64_t earlier, std::uint64_t later) const {
    return static_cast<double>((later - earlier) & mask) * 1e3 / static_cast<double>(kilohertz);
  }
};

struct AsyncEvents {
  std::vector<std::string> names;
  std::vector<int> ports_lost;  // went down, if only for a moment
  bool fatal = false;           // the device must be opened anew
};

// The adapters that verbs can see. It blocks.
std::set<std::string> verbs_devices();

// An open adapter and its protection domain. Calls block unless they say otherwise, and throw
// VerbsError.
class Device {
 public:
  explicit Device(const std::string& name);

  const std::string& name() const { return name_; }
  ibv_context* context() const { return context_.get(); }
  ibv_pd* pd() const { return pd_.get(); }
  const ibv_device_attr& limits() const { return attributes_.orig_attr; }
  bool is_iwarp() const { return context_->device->transport_type == IBV_TRANSPORT_IWARP; }

  SourcePortRule source_port_rule() const {
    return rdma::source_port_rule(limits().vendor_id, limits().vendor_part_id);
  }

  // None where completions carry no timestamps.
  std::optional<DeviceClock> clock() const;
  std::optional<std::uint64_t> read_clock() const;

  PortInfo query_port(int number, const PathOptions& options) const;

  // Acknowledges the events that are waiting. It does not block once async_fd is non-blocking.
  AsyncEvents take_events() const;

 private:
  void address_infiniband(PortInfo& port, int table_size) const;
  void address_roce(PortInfo& port, int table_size, const PathOptions& options) const;
  void join_partition(PortInfo& port, int table_size, const PathOptions& options) const;

  std::string name_;
  Handle<ibv_context> context_;
  Handle<ibv_pd> pd_;
  ibv_device_attr_ex attributes_{};
  bool lacks_dmabuf_ = false;
};

}  // namespace ibmedic::rdma
