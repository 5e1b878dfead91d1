#include "probes/address_book.hpp"

#include <algorithm>

#include "lib/base/random.hpp"
#include "lib/host/interfaces.hpp"

namespace ibmedic::probes {
namespace {

constexpr std::size_t kMostAddresses = 512;
constexpr long kMostRenewals = 16;

}  // namespace

struct AddressBook::Handles {
  Handles(std::shared_ptr<const rdma::Device> owner, const PortInfo& from, const PortAddress& to,
          const rdma::PathOptions& path, std::uint32_t label)
      : device(std::move(owner)) {
    for (int count = from.infiniband || label != 0 ? 1 : 4; count > 0; --count) {
      ibv_ah_attr vector =
          rdma::make_address_vector(from, to, path, label != 0 ? label : random_number());
      all.push_back(rdma::own(ibv_create_ah(device->pd(), &vector), "ibv_create_ah"));
    }
  }

  std::shared_ptr<const rdma::Device> device;
  std::vector<rdma::Handle<ibv_ah>> all;
};

std::uint32_t AddressBook::label_of(const Gid& to, Flow flow) const {
  constexpr std::uint32_t kLabels = 0x3fff;  // each gives another port
  if (port_->device->source_port_rule() != rdma::SourcePortRule::kFlowLabel ||
      !rdma::is_routed(port_->info, to)) {
    return 0;
  }
  return 1 + (mix(mix(port_->epoch, host::guid_of(to)), flow) % kLabels);
}

AddressBook::Key AddressBook::key_of(PortAddress address, Flow flow) const {
  address.mtu = address.pkey = 0;  // no part of a handle
  return {address, label_of(address.gid, flow)};
}

// Begins to resolve the address, where that is due.
void AddressBook::use(const Key& key, const std::shared_ptr<Entry>& entry) {
  entry->used_at = Clock::now();
  const bool due = entry->renew_at == Instant() ||
                   (entry->used_at >= entry->renew_at && resolving_.use_count() <= kMostRenewals);
  if (due && !std::exchange(entry->resolving, true)) {
    spawn(executor_, resolve(port_, key, entry, resolving_));
  }
}

std::shared_ptr<ibv_ah> AddressBook::cached(const PortAddress& address, Flow flow) {
  const auto found = entries_.find(key_of(address, flow));
  if (found == entries_.end() || !found->second->handles) {
    return nullptr;
  }
  use(found->first, found->second);
  const auto& handles = found->second->handles;
  return {handles, handles->all[random_number() % handles->all.size()].get()};
}

Task<std::shared_ptr<ibv_ah>> AddressBook::find(PortAddress address, Flow flow) {
  const Key key = key_of(address, flow);
  if (!entries_.contains(key)) {
    const Instant now = Clock::now();
    std::erase_if(entries_, [now](const auto& old) { return now - old.second->used_at > 2min; });
    if (entries_.size() >= kMostAddresses) {
      // Those that never resolved go first.
      entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& one) {
        return std::pair(one.second->handles != nullptr, one.second->used_at);
      }));
    }
    entries_[key] = std::make_shared<Entry>();
  }
  const std::shared_ptr<Entry> entry = entries_[key];
  use(key, entry);
  if (entry->renew_at == Instant()) {
    co_await entry->resolved.wait_until(Instant::max());
  }
  if (!entry->handles && entry->failure) {
    std::rethrow_exception(entry->failure);
  }
  co_return cached(address, flow);
}

Task<> AddressBook::resolve(PortPtr port, Key key, std::shared_ptr<Entry> entry,
                            [[maybe_unused]] std::shared_ptr<void> ticket) {
  Duration lasts = 2s;
  try {
    entry->handles = co_await port->resolver.run(
        "ibv_create_ah", [resolver = port->resolver, device = port->device, from = port->info, key,
                          path = port->path] {
          return resolver.make<Handles>(device, from, key.first, path, key.second);
        });
    lasts = 1min;
  } catch (const rdma::VerbsError& error) {
    entry->failure = error.unreachable() ? nullptr : std::current_exception();
  } catch (const Error&) {
    entry->failure = std::current_exception();
  }
  entry->renew_at = Clock::now() + lasts;
  entry->resolving = false;
  entry->resolved.notify();
}

}  // namespace ibmedic::probes
