// Gives a program several adapters, where umad2sim has one. Each is a Unix socket in the folder
// RELAY_FOLDER, named DEVICE-GUID, behind which relay.py is attached to some ibsim.
#include <endian.h>
#include <infiniband/umad.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

namespace {

namespace fs = std::filesystem;

struct Packet {
  std::uint16_t lid = 0;  // big-endian; in a reply, not 0 for a time-out
  std::array<std::uint8_t, 256> mad{};
};

std::map<std::string, fs::path> devices() {
  std::map<std::string, fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(secure_getenv("RELAY_FOLDER"))) {
    const std::string name = entry.path().filename();
    found[name.substr(0, name.find('-'))] = entry.path();
  }
  return found;
}

}  // namespace

umad_device_node* umad_get_ca_device_list() {
  umad_device_node* list = nullptr;
  for (const auto& [name, path] : devices()) {
    list = new umad_device_node{list, strdup(name.c_str())};
  }
  return list;
}

void umad_free_ca_device_list(umad_device_node* head) {
  while (head != nullptr) {
    free(const_cast<char*>(head->ca_name));
    delete std::exchange(head, head->next);
  }
}

int umad_get_ca(const char* ca_name, umad_ca_t* ca) {
  const auto all = devices();
  const auto found = all.find(ca_name);
  if (found == all.end()) {
    return -ENODEV;
  }
  const std::string name = found->second.filename();
  ca->ports[1] = new umad_port_t{
      .portnum = 1,
      .state = 4,
      .phys_state = 5,
      .port_guid = htobe64(std::stoull(name.substr(name.find('-') + 1), nullptr, 16)),
      .link_layer = "InfiniBand"};
  return 0;
}

int umad_release_ca(umad_ca_t* ca) {
  delete std::exchange(ca->ports[1], nullptr);
  return 0;
}

int umad_open_port(const char* ca_name, int /*portnum*/) {
  sockaddr_un address{.sun_family = AF_UNIX};
  devices()[ca_name].string().copy(address.sun_path, sizeof address.sun_path - 1);
  const int port = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (connect(port, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    close(port);
    return -EIO;
  }
  return port;
}

int umad_close_port(int portid) { return close(portid); }

int umad_register(int /*portid*/, int /*mgmt_class*/, int /*mgmt_version*/,
                  std::uint8_t /*rmpp_version*/, long* /*method_mask*/) {
  return 0;
}

int umad_send(int portid, int /*agentid*/, void* umad, int /*length*/, int /*timeout_ms*/,
              int /*retries*/) {
  Packet packet{umad_get_mad_addr(umad)->lid};
  std::memcpy(packet.mad.data(), umad_get_mad(umad), packet.mad.size());
  return send(portid, &packet, sizeof packet, MSG_NOSIGNAL) < 0 ? -EIO : 0;
}

int umad_recv(int portid, void* umad, int* /*length*/, int timeout_ms) {
  if (pollfd ready{portid, POLLIN}; poll(&ready, 1, timeout_ms) <= 0) {
    return -ETIMEDOUT;
  }
  Packet packet;
  if (recv(portid, &packet, sizeof packet, 0) != sizeof packet) {
    errno = EIO;
    return -EIO;
  }
  static_cast<ib_user_mad*>(umad)->status = packet.lid == 0 ? 0 : ETIMEDOUT;
  std::ranges::copy(packet.mad, static_cast<std::uint8_t*>(umad_get_mad(umad)));
  return 0;
}
