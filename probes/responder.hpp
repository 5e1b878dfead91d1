#pragma once

#include <map>
#include <memory>

#include "probes/rc_connection.hpp"

namespace ibmedic::probes {

// The passive end of peers' RC probes, for a whole host. What it holds for them is bounded.
class Responder {
 public:
  // A passing link lasts as long as the agreement's session. Throws Error to refuse.
  Task<Agreement> accept(PortPtr port, Offer offer);

  // How long that session may stand.
  static Duration session_length(const Offer& offer);

 private:
  struct Held;
  static Task<> serve(PortPtr port, std::shared_ptr<Held> held);

  TransferBuffers buffers_;
  std::shared_ptr<void> link_tickets_;
  std::shared_ptr<void> load_tickets_;
  std::map<std::string, std::shared_ptr<void>> listener_tickets_;  // by adapter, which may hang
  std::map<std::tuple<Epoch, Epoch, Purpose>, std::weak_ptr<Held>> standing_;
};

}  // namespace ibmedic::probes
