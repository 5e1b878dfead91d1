#include "lib/net/client_limit.hpp"

#include <algorithm>

#include "lib/net/deadline.hpp"

namespace ibmedic::net {

ClientLimit::Place::Place(ClientLimit& client_limit, std::string address, Tcp::socket& socket)
    : client_limit_(client_limit), address_(std::move(address)), number_(++client_limit.arrivals_) {
  if (client_limit.count_ == client_limit.most_) {
    client_limit.make_room();
  }
  client_limit.clients_[address_][number_] = &socket;
  ++client_limit.count_;
}

void ClientLimit::make_room() {
  const auto greediest = std::ranges::max_element(clients_, {}, [this](const auto& entry) {
    return std::pair(entry.second.size(), arrivals_ - entry.second.begin()->first);
  });
  const auto [number, socket] = *greediest->second.begin();
  hang_up(*socket);
  leave(std::string(greediest->first), number);
}

void ClientLimit::leave(const std::string& address, std::uint64_t number) {
  if (const auto own = clients_.find(address); own != clients_.end()) {
    count_ -= own->second.erase(number);
    if (own->second.empty()) {
      clients_.erase(own);
    }
  }
}

}  // namespace ibmedic::net
