#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/query/directory.hpp"
#include "lib/base/error.hpp"

// The one resolver of every way to name a part.
namespace ibmedic::query {

// The text names nothing, or does not say which of several.
class NoSuchPart : public Error {
 public:
  using Error::Error;
};

// A device, or the cable in one of its ports.
struct Part {
  const Device* device = nullptr;
  std::optional<Port> port;
  std::string serial;  // where it was named by that, which stays with a cable that is moved

  [[nodiscard]] Subject subject() const { return port ? port->subject() : device->subject(); }
};

struct Resolution {
  std::vector<Part> parts;
  std::vector<std::string> unknown;  // the names of a hostlist that nothing has
  bool is_list = false;              // several were meant, as by a hostlist
};

// All that the text may stand for. Throws Error past 64 KiB.
Resolution find_parts(const Directory& directory, std::string_view text);

// These throw NoSuchPart, which lists the candidates or suggests a name. The first lets a text that
// names nothing pass.
void require_clear(const Resolution& resolution, std::string_view text);
Resolution resolve(const Directory& directory, std::string_view text);

// A request's name and port as one text.
std::string spelling_of(const std::string& name, int port);

// The parts as silences, `forget` and `verify` know them: each has a name and perhaps a GUID, a
// device and a port. What is not known comes as it was given, and is in `unknown` too.
struct NamedParts {
  std::vector<LinkEnd> ends;
  std::vector<std::string> unknown;
};
NamedParts name_parts(const RoundResult& result, const std::vector<std::string>& names, int port);

// Whether it is about the part or one of its cables, or about what has cut that off.
bool concerns(const Finding& finding, const Part& part);

}  // namespace ibmedic::query
