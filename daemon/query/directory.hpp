#pragma once

#include <deque>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "daemon/collector/round_result.hpp"

// The operator's questions: `show`, `path`, `top` and `history`, and the names of parts.
namespace ibmedic::query {

using collector::RoundResult;

// One end of a cable, or a port that has none.
struct Port {
  enum class State : std::uint8_t {
    kUnknown,
    kListed,  // by a file, which cannot say how it is now
    kTraced,  // which says as little
    kUp,
    kInactive,
    kDown,
    kUnused,
    kRemoved,  // the cable has been taken out, and the port has another
  };

  LinkEnd end;
  std::optional<LinkEnd> far;
  State state = State::kUnknown;
  fabric::Lid lid = 0;
  UnixTime since = 0;                    // down or removed
  std::optional<fabric::PortRef> place;  // in the topology
  const PortStatus* status = nullptr;    // as its agent last said

  // Its cable, as a report names that.
  [[nodiscard]] Subject subject() const;
};

// A host, a switch, or an adapter that names no host.
struct Device {
  std::string name;
  bool is_switch = false;
  fabric::Guid guid = 0;  // of a switch
  const HostView* agent = nullptr;
  std::vector<fabric::NodeId> nodes;
  std::vector<Port> remembered;  // from cables that the topology lacks

  [[nodiscard]] Subject subject() const;
};

// All that has a name, whether the topology, an agent, an earlier sweep or a finding tells of it.
// It refers to the result.
class Directory {
 public:
  // `past` has the subjects of findings that have ended.
  explicit Directory(const RoundResult& result, std::span<const Subject> past = {});
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;

  [[nodiscard]] const RoundResult& result() const { return result_; }
  [[nodiscard]] const fabric::Topology& topology() const { return *result_.fabric->topology; }
  [[nodiscard]] const std::deque<Device>& devices() const { return devices_; }

  // In any case, with or without a domain. Only that with the very name, where there is one.
  [[nodiscard]] std::vector<const Device*> named(std::string_view name) const;
  // That of its node or of a port. Null where there is none.
  [[nodiscard]] const Device* with_guid(fabric::Guid guid) const;
  [[nodiscard]] const Device* owner_of(const LinkEnd& end) const;
  // With the serials and labels of their cables.
  [[nodiscard]] std::vector<Port> ports_of(const Device& device) const;
  [[nodiscard]] std::optional<Port> find_port(const LinkEnd& end) const;

 private:
  Device& add(const std::string& name, bool is_switch, fabric::Guid guid);
  Device& host(const std::string& name);
  Device& owner(const LinkEnd& end);
  void remember(const Subject& subject, Port::State state, UnixTime since = 0,
                std::array<fabric::Lid, 2> lids = {});
  [[nodiscard]] std::vector<Port> cabled_ports(const Device& device) const;
  void identify(Port& port) const;

  const RoundResult& result_;
  std::deque<Device> devices_;
  std::unordered_multimap<std::string, Device*> by_name_;  // in lower case
  std::unordered_map<fabric::Guid, Device*> by_guid_;
};

}  // namespace ibmedic::query
