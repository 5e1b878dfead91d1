// rdma-core's own messages, and failed verbs calls, which all libraries report much alike.

#include <cstdlib>
#include <map>

#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

bool read_call(Reading& reading) {
  Event& event = reading.event;
  event.detail += reading.text;
  if (event.detail.starts_with("ibv_open_device")) {
    event.kind = Kind::kNoDevice;
    event.detail = "the device cannot be opened";
  }
  return !reading.quiet;
}

void add_call(std::vector<Rule>& rules, std::string_view name) {
  const std::vector<std::string_view> ends = {
      "on dev {device}:{port}",
      R"(^\w*(?:\([^)]*\))?(?: for [\w\s>]+?| failed)? on {device}[\s,:])",
      "local GID {gid}",
      "(?:remote GID |dgid=){peer_gid}",
  };
  // An errno text or the end of the line must follow: UCX prints its source with a backtrace.
  for (const std::string_view then : {
           R"((?P<text>\w*)(?:\([^)]*\))?(?: for [\w\s>]+? on \w+| on \w+)? failed)"
           R"((?:(?: with(?: error| \d+)?|(?: on \w+)?(?:, syndrome \w+)? ?:) {error}|)"
           R"(\x20*\r?(?m:$)))",
           R"((?P<text>\w*): {error} ?\(-?\d+\))",
       }) {
    rules.push_back({.kind = Kind::kCallFailed,
                     .cue = name,
                     .then = then,
                     .refine = read_call,
                     .anywhere = ends,
                     .before = R"((?P<device>mlx\d_\w+): )",
                     .detail = name});
  }
}

}  // namespace

bool read_async_event(Reading& reading) {
  static const std::map<std::string_view, Kind> kKinds = {
      {"port error", Kind::kPortDown},
      {"port active", Kind::kPortUp},
      {"local catastrophic error", Kind::kAdapterFailed},
      {"GID table change", Kind::kGidChange},
      {"client reregistration", Kind::kNotice},
      {"SM change", Kind::kNotice},
      {"LID change", Kind::kNotice},
      {"P_Key change", Kind::kNotice},
  };
  Event& event = reading.event;
  if (event.number >= std::ssize(kAsyncEventNames)) {
    return false;
  }
  const std::string_view name = kAsyncEventNames[event.number];
  const auto known = kKinds.find(name);
  event.kind = known == kKinds.end() ? Kind::kQueueError : known->second;
  event.detail = name;
  if (event.kind == Kind::kNotice) {
    event.detail = "The subnet manager restarted or set a port up again (" + event.detail + ")";
  }
  return known != kKinds.end() || name.ends_with("error");
}

bool read_syndrome(Reading& reading) {
  static const std::map<long, int> kStatuses = {
      {0x01, 1}, {0x02, 2},  {0x04, 4},  {0x05, 5},  {0x06, 6},  {0x10, 7}, {0x11, 8},
      {0x12, 9}, {0x13, 10}, {0x14, 11}, {0x15, 12}, {0x16, 13}, {0x22, 16}};
  constexpr int kGeneralError = 21;
  const auto known = kStatuses.find(std::strtol(reading.text.c_str(), nullptr, 16));
  reading.event.number = known == kStatuses.end() ? kGeneralError : known->second;
  return true;
}

Source verbs_source() {
  Source source{
      .rules = {
          // The last of the dump's four rows has the syndrome at the end of its second word.
          {.kind = Kind::kCompletion,
           .cue = "got completion with error:",
           .then = R"((?:[^\n]*\n){4}[^\n]*?\b[0-9a-f]{8} [0-9a-f]{6}(?P<text>[0-9a-f]{2}))"
                   R"( [0-9a-f]{8} [0-9a-f]{8})",
           .refine = read_syndrome,
           .before = "mlx5: {host}: ",
           .span = Span::kBox},
          {Kind::kMemlock, "RLIMIT_MEMLOCK is", R"( (?P<detail>\d+ bytes))"},
          {.kind = Kind::kNoDevice,
           .cue = "no userspace device-specific driver",
           .detail = "the adapter's rdma-core provider is not installed"},
          {.kind = Kind::kNotice,
           .cue = "couldn't load driver",
           .detail = "libibverbs lists a provider that is not installed, which matters only if it "
                     "is the adapter's"},
      }};
  for (const std::string_view name :
       {"ibv_reg_", "ibv_exp_reg_", "ibv_create_", "ibv_exp_create_", "ibv_alloc_pd",
        "ibv_modify_qp", "ibv_open_device", "rdma_create_qp", "mlx5dv_create_",
        "mlx5dv_devx_obj_create", "mlx5dv_devx_umem_reg"}) {
    add_call(source.rules, name);
  }
  return source;
}

}  // namespace ibmedic::joblog
