#pragma once

#include <map>
#include <memory>
#include <vector>

#include "probes/local_port.hpp"

namespace ibmedic::probes {

// A port's address handles. Making one can block for a second on RoCE, so they are kept. A flow
// whose source port is known has one, with a label of its own. Any other has several, whose labels
// change each minute, so that probes cover the members of a bond and the paths of ECMP.
class AddressBook {
 public:
  AddressBook(Executor executor, PortPtr port)
      : executor_(std::move(executor)), port_(std::move(port)) {}

  // Null where it has none at hand.
  std::shared_ptr<ibv_ah> cached(const PortAddress& address, Flow flow);

  // Null where the address does not resolve; throws Error where the adapter makes no handle.
  Task<std::shared_ptr<ibv_ah>> find(PortAddress address, Flow flow);

  // 0 where labels do not choose the source port.
  std::uint32_t label_of(const Gid& to, Flow flow) const;

 private:
  using Key = std::pair<PortAddress, std::uint32_t>;  // with the label
  struct Handles;
  struct Entry {
    std::shared_ptr<Handles> handles;
    std::exception_ptr failure;
    Instant renew_at;
    Instant used_at;
    bool resolving = false;
    Signal resolved;
  };

  Key key_of(PortAddress address, Flow flow) const;
  void use(const Key& key, const std::shared_ptr<Entry>& entry);
  static Task<> resolve(PortPtr port, Key key, std::shared_ptr<Entry> entry,
                        std::shared_ptr<void> ticket);

  Executor executor_;
  PortPtr port_;
  std::shared_ptr<void> resolving_ = std::make_shared<char>();  // a copy for each that is under way
  std::map<Key, std::shared_ptr<Entry>> entries_;
};

}  // namespace ibmedic::probes
