#include "lib/fabric/listings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "lib/base/text.hpp"
#include "lib/fabric/names.hpp"
#include "lib/fabric/scanner.hpp"

namespace ibmedic::fabric {
namespace {

constexpr std::size_t kLongestValue = 80;
constexpr std::uint64_t kLastPort = 254;

// What follows the first of the keys that stands as a word in the line.
std::optional<Scanner> after(std::string_view line, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const std::size_t at = line.find(key);
    if (at == 0 || (at != line.npos && std::string_view(" \t[:").find(line[at - 1]) != line.npos)) {
      return Scanner(line.substr(at + key.size()));
    }
  }
  return std::nullopt;
}

std::string text_of(std::string_view value) {
  return printable(trim(value).substr(0, kLongestValue));
}

// "linkup" of "5: LinkUp" and of "LINK_UP (5)".
std::string letters_of(Scanner value) {
  if (value.decimal(UINT8_MAX)) {
    value.take(":");
  }
  value.take("PORT_");
  std::string word = lower_case(value.word().substr(0, kLongestValue));
  std::erase_if(word, [](unsigned char c) { return std::isalpha(c) == 0; });
  return word;
}

// Empty where it is no port's state.
std::string state_of(Scanner value) {
  const std::string word = letters_of(value);
  for (const char* state : {"down", "init", "armed", "active"}) {
    if (word.starts_with(state)) {
      return state;
    }
  }
  return "";
}

bool is_lid(Scanner value) {
  const auto lid = value.rest().starts_with("0x") ? value.hex() : value.decimal(UINT32_MAX);
  return lid && *lid != 0 && *lid <= kMaxUnicastLid;
}

// False where the line has none.
bool read_fields(std::string_view line, ListedPort& port) {
  bool found = false;
  const auto field = [&](std::initializer_list<std::string_view> keys, const auto& take) {
    if (std::optional<Scanner> value = after(line, keys)) {
      take(*value);
      found = true;
    }
  };
  field({"Physical state:", "phys state:", "phys_state:", "physical_state "},
        [&](Scanner value) { port.physical_state = letters_of(value); });
  field({"Base lid:", "base lid:", "port_lid:"},
        [&](Scanner value) { port.has_lid = is_lid(value); });
  field({"Link layer:", "link_layer:"},
        [&](Scanner value) { port.infiniband = letters_of(value) != "ethernet"; });
  field({"Rate:", "rate:"}, [&](Scanner value) {
    if (const auto gbps = value.decimal(UINT16_MAX); gbps && port.gbps == 0) {
      port.gbps = static_cast<double>(*gbps);
      port.link = value.skip_past("(") ? text_of(value.until(")").value_or("")) : "";
    }
  });
  return found;
}

LinkEnd end_of(NodeKind kind, Guid guid, std::string_view description) {
  Node node{.kind = kind, .guid = guid};
  describe_node(node, std::string(description.substr(0, kLongestValue)));
  return {.name = node.name, .guid = guid, .host = node.host, .device = node.device};
}

// A link's far end has no kind, so only a host's description tells.
std::optional<LinkEnd> far_end_of(Scanner link) {
  if (!link.skip_past("==>")) {
    return std::nullopt;
  }
  const Guid guid = link.rest().starts_with("0x") ? link.hex().value_or(0) : 0;
  const auto port = link.decimal(UINT16_MAX) ? link.decimal(kLastPort) : std::nullopt;
  const auto description = link.skip_past("\"") ? link.until_last("\"") : std::nullopt;
  if (!port || !description) {
    return std::nullopt;
  }
  LinkEnd end = end_of(NodeKind::kAdapter, guid, *description);
  end = end.device.empty() ? end_of(NodeKind::kSwitch, guid, *description) : end;
  end.port = static_cast<int>(*port);
  return end;
}

// "[PortRcvErrors == 7]", or "PortRcvErrors:......7"
bool read_totals(std::string_view line, PortCounters& totals) {
  bool found = false;
  for (const Counter counter : kAllCounters) {
    std::optional<Scanner> value = after(line, {counter_name(counter)});
    if (value && (value->take("==") || value->take(":"))) {
      while (value->take(".")) {
      }
      totals[counter] = value->decimal(UINT64_MAX).value_or(0);
      found = true;
    }
  }
  return found;
}

bool is_host_list(std::string_view word) {
  return !word.empty() && std::isalnum(static_cast<unsigned char>(word[0])) != 0 &&
         std::ranges::all_of(word, [](unsigned char c) {
           return std::isalnum(c) != 0 || std::string_view("[]-,._").find(c) != std::string::npos;
         });
}

}  // namespace

const std::vector<std::string_view>& Listings::cues() {
  static const std::vector<std::string_view> kCues = {
      "CA type:",       "Physical state:", "Infiniband device '",
      "hca_id:",        "physical_state ", "State: Active",
      "State: Down",    "State: Init",     "PORT_ACTIVE (4)",
      "PORT_INIT (2)",  "PORT_DOWN (1)",   "Errors for ",
      "nodes checked,", "# Port counters", "# Port extended counters"};
  return kCues;
}

bool Listings::read(const std::string& host, const std::string& rank, std::string_view line) {
  if (overflowed() || speakers_.size() >= kMostPorts) {
    return false;
  }
  if (read_heading(trim(line))) {
    return true;
  }
  const std::string& hosts = host.empty() ? heading_ : host;
  const auto [entry, is_new] = by_label_.try_emplace(hosts + " " + rank, speakers_.size());
  if (is_new) {
    speakers_.push_back({.hosts = hosts});
  }
  Speaker& speaker = speakers_[entry->second];
  return read_counters(speaker, line) || read_port(speaker, line);
}

bool Listings::read_heading(std::string_view line) {
  const bool is_rule = line.size() >= 10 && line.find_first_not_of('-') == line.npos;
  Scanner scanner(line);
  const std::string_view first = scanner.word();
  const bool counted = scanner.rest().starts_with('(') && scanner.rest().ends_with(')');
  if (std::exchange(under_rule_, is_rule) && is_host_list(first) &&
      (scanner.rest().empty() || counted)) {
    heading_ = first;
    return true;
  }
  // "[root@n01 ~]# ibstat", or "root@n01:~# ibstat", but not with ssh or the like before it.
  scanner = Scanner(first);
  const std::size_t prompt = std::min(line.find("# "), line.find("$ "));
  if (scanner.skip_past("@") && prompt != line.npos) {
    Scanner command(line.substr(prompt + 2));
    command.take("sudo");
    const std::string_view name = scanner.rest().substr(0, scanner.rest().find_first_of(":].#$"));
    const bool is_local = command.take("ibstat") || command.take("ibv_") || command.take("rdma");
    heading_ = is_local && is_host_list(name) ? name : "";
    return true;
  }
  return is_rule;
}

void Listings::begin_port(Speaker& speaker, int number) {
  speaker.ports.push_back(speaker.adapter);
  speaker.ports.back().number = number;
  speaker.in_port = true;
  ++ports_;
}

bool Listings::read_port(Speaker& speaker, std::string_view line) {
  const auto begin_adapter = [&](std::string_view device) {
    speaker.adapter = {.device = text_of(device)};
    speaker.in_port = false;
  };
  const auto take_state = [&](Scanner value) {
    speaker.ports.back().state = state_of(value);
    has_evidence_ = true;
  };
  std::optional<Scanner> value = after(line, {"CA '", "Infiniband device '"});
  if (value) {
    begin_adapter(value->until("'").value_or(""));
    if (value->take("port")) {
      begin_port(speaker, static_cast<int>(value->decimal(kLastPort).value_or(0)));
    }
    return true;
  }
  value = after(line, {"hca_id:"});
  if (value) {
    begin_adapter(value->word());
    return true;
  }
  value = after(line, {"CA type:", "board_id:"});
  if (value) {
    speaker.adapter.model = text_of(value->word());
    return true;
  }
  value = after(line, {"state "});
  if (const std::size_t slash = line.substr(0, line.find(" state ")).rfind('/');
      value && slash != line.npos && after(line, {"physical_state "})) {
    begin_adapter(line.substr(0, slash).substr(line.rfind(' ', slash) + 1));
    begin_port(speaker,
               static_cast<int>(Scanner(line.substr(slash + 1)).decimal(kLastPort).value_or(0)));
    take_state(*value);
    const std::optional<Scanner> lid = after(line, {"lid "});
    speaker.ports.back().infiniband = lid.has_value();
    speaker.ports.back().has_lid = lid && is_lid(*lid);
    speaker.in_port = false;
    return read_fields(line, speaker.ports.back());
  }
  value = after(line, {"Port ", "port:"});
  if (const auto number = value ? value->decimal(kLastPort) : std::nullopt;
      number && (trim(value->rest()).empty() || trim(value->rest()) == ":")) {
    begin_port(speaker, static_cast<int>(*number));
    return true;
  }
  if (speaker.in_port && read_fields(line, speaker.ports.back())) {
    return true;
  }
  value = after(line, {"State:", "state:"});
  if (!value || state_of(*value).empty() || after(line, {"Physical", "phys"})) {
    return false;
  }
  // Through grep, a port may have lost its heading.
  if (!speaker.in_port || !speaker.ports.back().state.empty()) {
    begin_port(speaker, 0);
  }
  take_state(*value);
  return true;
}

bool Listings::read_counters(Speaker& speaker, std::string_view line) {
  const auto begin = [&](LinkEnd end, std::optional<std::uint64_t> port) {
    speaker.in_counters = port.has_value();  // not the sum of all ports
    if (port) {
      end.port = static_cast<int>(*port);
      speaker.counters.push_back({std::move(end)});
      has_evidence_ = true;
      ++ports_;
    }
  };
  if (std::optional<Scanner> value = after(line, {"Errors for "})) {
    const Guid guid = value->rest().starts_with("0x") ? value->hex().value_or(0) : 0;
    speaker.node = end_of(guid == 0 ? NodeKind::kAdapter : NodeKind::kSwitch, guid,
                          value->take("\"") ? value->until_last("\"").value_or("") : "");
    return true;
  }
  if (std::optional<Scanner> value = after(line, {"GUID 0x"})) {
    LinkEnd end = speaker.node;
    end.guid = value->hex().value_or(0);
    end.name = end.host.empty() && speaker.node.guid == 0 ? "" : end.name;
    begin(std::move(end), value->take("port") ? value->decimal(kLastPort) : std::nullopt);
  }
  if (std::optional<Scanner> value = after(line, {"Port counters:", "Port extended counters:"})) {
    const std::string address = text_of(value->until(" port ").value_or(""));
    begin({.name = address.starts_with("Lid ") ? "LID" + address.substr(3) : address},
          value->decimal(kLastPort));
    if (speaker.in_counters) {
      speaker.counters.back().totals.wide = line.find("extended") != line.npos;
    }
    return true;
  }
  if (after(line, {"nodes checked,"})) {
    has_evidence_ = true;
    return true;
  }
  if (!speaker.in_counters) {
    return false;
  }
  if (const std::optional<Scanner> link = after(line, {"Link info:"})) {
    speaker.counters.back().far_end = far_end_of(*link);
    return true;
  }
  return read_totals(line, speaker.counters.back().totals) || after(line, {"GUID 0x"});
}

void Listings::add(Listings other) {
  if (!overflowed()) {
    std::ranges::move(other.speakers_, std::back_inserter(speakers_));
    ports_ += other.ports_;
    has_evidence_ = has_evidence_ || other.has_evidence_;
  }
}

}  // namespace ibmedic::fabric
