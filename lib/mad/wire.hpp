#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace ibmedic::mad {

// The exit port at each hop from the local port, a byte each. Empty for the local node.
using Path = std::string;

// The attributes that ibmedic reads. It sends nothing but Get.
enum class Attribute : std::uint16_t {
  kNodeDescription = 0x10,
  kNodeInfo = 0x11,
  kSwitchInfo = 0x12,
  kPortInfo = 0x15,
  kForwardingTable = 0x19,
  kManagerInfo = 0x20,
  kVendorPortInfo = 0xFF90,  // Mellanox's, which alone tells FDR10 from QDR
  // Of the performance class, whose numbers overlap those above.
  kClassPortInfo = 0x01,
  kPortCounters = 0x12,
  kPortCountersExtended = 0x1D,
  // Of Mellanox's own class.
  kGeneralInfo = 0x17,
  kRegister = 0x51,
};

enum class Route : std::uint8_t {
  kDirected,     // a subnet management packet by `path`, which needs no subnet manager
  kByLid,        // the same by `lid`
  kPerformance,  // a performance management packet by `lid`
  kVendor,       // a packet of Mellanox's own class by `lid`
};

// The registers that are read. No request has any other content, so none can clear a counter.
enum class Page : std::uint8_t {
  kBitErrors,
  kHistogram,
  kHistogramBins,
  kOperation,
  kModule,  // with its power in µW, where the firmware can
  kModuleInDbm,
  kLastDown,
};

struct Request {
  Route route = Route::kDirected;
  Path path;
  std::uint16_t lid = 0;
  Attribute attribute = Attribute::kNodeInfo;
  std::uint32_t index = 0;  // the port or block that is asked for
  Page page = Page::kBitErrors;
  std::uint64_t vendor_key = 0;
};

enum class Outcome : std::uint8_t {
  kSilent,
  kRefused,  // the node answered with an error status, as for an attribute that it lacks
  kAnswered,
};

struct Reply {
  Outcome outcome = Outcome::kSilent;
  int attempts = 0;
  bool busy = false;                     // it was silent only in that
  std::array<std::uint8_t, 224> data{};  // from byte 64, or byte 32 in the vendor's class

  [[nodiscard]] bool answered() const { return outcome == Outcome::kAnswered; }
};

inline constexpr std::chrono::milliseconds kMadTimeout{200};  // OpenSM's default

// A module is read over a slow bus. This is ibdiagnet's time.
inline std::chrono::milliseconds timeout_of(Route route) {
  return route == Route::kVendor ? std::chrono::milliseconds(500) : kMadTimeout;
}

// One local port's way to the fabric's management agents.
class Wire {
 public:
  struct Arrival {
    std::uint32_t id = 0;
    Reply reply;
  };

  Wire() = default;
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  virtual ~Wire() = default;

  // Both throw Error where the local port has failed.
  virtual void send(std::uint32_t id, const Request& request) = 0;
  // The next reply. A request that met silence for its time comes back here too, as kSilent.
  virtual std::optional<Arrival> receive(std::chrono::milliseconds wait) = 0;
};

}  // namespace ibmedic::mad
