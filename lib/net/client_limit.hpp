#pragma once

#include <map>

#include "lib/net/listener.hpp"

namespace ibmedic::net {

// Bounds clients that anyone can send. Where it is full, the address that has the most loses its
// oldest, so idle and slow clients cannot keep others out.
class ClientLimit {
 public:
  explicit ClientLimit(std::size_t most) : most_(most) {}

  // The socket may be closed at any time while this lives.
  class Place {
   public:
    Place(ClientLimit& client_limit, std::string address, Tcp::socket& socket);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { client_limit_.leave(address_, number_); }

   private:
    ClientLimit& client_limit_;
    std::string address_;
    std::uint64_t number_;
  };

 private:
  void make_room();
  void leave(const std::string& address, std::uint64_t number);

  std::size_t most_;
  std::size_t count_ = 0;
  std::uint64_t arrivals_ = 0;
  std::map<std::string, std::map<std::uint64_t, Tcp::socket*>> clients_;  // in order of arrival
};

}  // namespace ibmedic::net
