// Answers Mellanox's own class of MADs, which ibsim lacks, from the table that responder.py writes.
// Each request still goes to its LID and back through ibsim, as a counter query, so that it takes
// that time and meets a broken route.
#include <endian.h>
#include <fcntl.h>
#include <infiniband/umad.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "tests/ibsim/preload/next.hpp"

namespace ibmedic::ibsim {
namespace {

using Mad = std::array<std::uint8_t, 256>;

constexpr std::uint8_t kVendorClass = 0x0A;

struct Record {
  std::array<std::uint8_t, 28> request;  // the LID, and bytes 16, 17 and 20 to 43 of the MAD
  std::array<std::uint8_t, 2> status;
  std::array<std::uint8_t, 224> data;
};

struct Asked {
  std::uint16_t lid = 0;
  Mad mad{};
};

class Responder {
 public:
  void take(int port, void* umad) {
    const std::lock_guard lock(mutex_);
    Mad& mad = *static_cast<Mad*>(umad_get_mad(umad));
    const Asked asked{be16toh(umad_get_mad_addr(umad)->lid), mad};
    const auto others = std::ranges::count_if(asked_, [&](const auto& one) {
      return one.first.first == port && one.second.lid == asked.lid;
    });
    log(asked, static_cast<std::uint8_t>(others));
    asked_[{port, id_of(mad)}] = asked;
    mad[1] = 0x04;
    std::fill(mad.begin() + 16, mad.end(), 0);
    mad[17] = 0x01;  // ClassPortInfo
  }

  void answer(int port, void* umad) {
    const std::lock_guard lock(mutex_);
    Mad& mad = *static_cast<Mad*>(umad_get_mad(umad));
    const auto asked = asked_.extract({port, id_of(mad)});
    if (!asked) {
      play_ndr(mad);
      return;
    }
    mad = asked.mapped().mad;
    const Record* record = umad_status(umad) == 0 ? find(asked.mapped()) : nullptr;
    if (record == nullptr) {
      static_cast<ib_user_mad*>(umad)->status = ETIMEDOUT;
      return;
    }
    mad[3] = 0x81;
    std::ranges::copy(record->status, mad.begin() + 4);
    std::ranges::copy(record->data, mad.begin() + 32);
  }

 private:
  static std::uint32_t id_of(const Mad& mad) {
    std::uint32_t id = 0;
    std::memcpy(&id, &mad[12], sizeof id);
    return id;
  }

  // ibsim knows no speed above HDR, so PortInfo gives NDR in its place.
  static void play_ndr(Mad& mad) {
    constexpr std::size_t kSpeeds = 64 + 62;
    if ((mad[1] & 0x7FU) == 0x01 && mad[16] == 0 && mad[17] == 0x15 && mad[kSpeeds] >> 4U == 4) {
      mad[kSpeeds] = 0x88;
      mad[kSpeeds + 1] |= 0x08U;
    }
  }

  void log(const Asked& asked, std::uint8_t in_flight) const {
    std::array<std::uint8_t, 3 + sizeof(Mad)> entry{static_cast<std::uint8_t>(asked.lid >> 8U),
                                                    static_cast<std::uint8_t>(asked.lid),
                                                    in_flight};
    std::ranges::copy(asked.mad, entry.begin() + 3);
    if (log_ >= 0 && write(log_, entry.data(), entry.size()) < 0) {
      std::abort();
    }
  }

  // The table is replaced as a whole.
  void renew_table() {
    const std::string path = folder_ + "/replies";
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || status.st_ino == inode_) {
      return;
    }
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    fstat(file, &status);
    inode_ = status.st_ino;
    munmap(table_.data(), table_.size_bytes());
    table_ = {static_cast<Record*>(mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, file, 0)),
              status.st_size / sizeof(Record)};
    close(file);
  }

  const Record* find(const Asked& asked) {
    renew_table();
    decltype(Record::request) request{static_cast<std::uint8_t>(asked.lid >> 8U),
                                      static_cast<std::uint8_t>(asked.lid), asked.mad[16],
                                      asked.mad[17]};
    std::copy_n(asked.mad.begin() + 20, request.size() - 4, request.begin() + 4);
    const auto found = std::ranges::lower_bound(table_, request, {}, &Record::request);
    return found != table_.end() && found->request == request ? &*found : nullptr;
  }

  const std::string folder_ = secure_getenv("RESPONDER_FOLDER");
  const int log_ = open((folder_ + "/requests").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  std::mutex mutex_;
  std::map<std::pair<int, std::uint32_t>, Asked> asked_;
  std::span<Record> table_;
  ino_t inode_ = 0;
};

Responder& responder() {
  static auto* const kOne = new Responder();  // threads may outlive main
  return *kOne;
}

}  // namespace
}  // namespace ibmedic::ibsim

using ibmedic::ibsim::next;
using ibmedic::ibsim::responder;

int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
  static auto* const kSend = next(umad_send, "umad_send");
  if (static_cast<std::uint8_t*>(umad_get_mad(umad))[1] == ibmedic::ibsim::kVendorClass) {
    responder().take(portid, umad);
  }
  return kSend(portid, agentid, umad, length, timeout_ms, retries);
}

int umad_recv(int portid, void* umad, int* length, int timeout_ms) {
  static auto* const kReceive = next(umad_recv, "umad_recv");
  const int result = kReceive(portid, umad, length, timeout_ms);
  if (result >= 0) {
    responder().answer(portid, umad);
  }
  return result;
}
