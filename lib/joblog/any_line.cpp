#include "lib/joblog/any_line.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <map>
#include <system_error>
#include <utility>

#include "lib/base/text.hpp"
#include "lib/joblog/identities.hpp"

namespace ibmedic::joblog {
namespace {

const std::string kAdapter =
    R"(\b(?:mlx[45]_(?:bond_|ib)?\d+|hfi1_\d+|(?:bnxt_re|irdma|erdma_|ionic_|efa_|rxe|qedr)\d+|)"
    R"((?:ib|roce|rdma)p\d+s\d\w*)\b)";

template <typename... Values>
bool has(std::string_view line, const RE2& pattern, Values*... values) {
  return RE2::PartialMatch({line.data(), line.size()}, pattern, values...);
}

bool is_mild_trouble(std::string_view line) {
  static const RE2 kWords(
      R"((?i:\b(?:error|err|failed|failure|fatal|unable to|cannot|can't|could not|couldn't|)"
      R"(timed out|timeout|exceeded|rejected|refused|unreachable|abort(?:ed|ing)?)\b)|)"
      R"(_ERR(?:OR)?\b|IBV?_EVENT_|RDMA_CM_EVENT_|sync(?:hronous)? event|non-zero status)",
      RE2::Latin1);
  return has(line, kWords);
}

// It is an error whatever the line is about.
bool is_grave_trouble(std::string_view line) {
  static const RE2 kWords(
      R"(\b(?:ERROR|FATAL|PANIC)\b|\bERR [0-9A-F]{4}:|NCCL WARN|\b[EF]\d{4,8} \d\d:\d\d:|)"
      R"((?i:\b(?:error|fatal|panic)(?::|\]|!| in | at )|fatal error|check failed|assertion .*failed)|)"
      R"([a-z]Error: |terminate called|non-zero status|core dumped)",
      RE2::Latin1);
  return has(line, kWords);
}

// A setting, a count of none, a program's own measure, or what healthy hosts print.
bool is_noise(std::string_view line) {
  static const RE2 kNoise(
      R"((?i:\b(?:no|0|without) (?:\w+ )?(?:error|failed|failure)|)"
      R"(\b(?:error|failed|failure)s?\W{1,4}(?:0|none|false|success)\s*(?:[,;)]|$)|)"
      R"(\berror\W{1,4}\d+[.e]\d|error[ _](?:rate|handling))|)"
      R"(ACCESS_REG\(0x805\)|Unable to register cu\w+ factory|Could not find TensorRT|)"
      R"(Could not find real path of|Could not enable P2P|Only EFA provider is supported|)"
      R"(set by environment|ib_roce_get_version_num|\bFailed\b.*\.service|)"
      R"(\w(?:Warning|WARNING): |^\s*(?:File "|raise |export |\+ |#\d+ +0x)|)"
      R"(%[dms]\b.*"|^(?:==>)? +\d+ .*[;{,]\s*$)",  // the source that UCX prints with a backtrace
      RE2::Latin1);
  static const RE2 kSetting(R"((?i:timeout)\)?['"]?(?: is| of| to|\s*[=:])?\s*\d)", RE2::Latin1);
  static const RE2 kEnded(R"((?i:error|fail|fatal|timed out|exceeded|expired|reached|abort))",
                          RE2::Latin1);
  return has(line, kNoise) || (has(line, kSetting) && !has(line, kEnded));
}

bool is_logged_quietly(std::string_view line) {
  static const RE2 kLevel(R"(\b(?:INFO|DEBUG|TRACE|NOTICE)\b|\[(?:info|debug|I|D)\]|^I\d{4,8} )",
                          RE2::Latin1);
  return has(line, kLevel);
}

// The index of the name that starts first in the line, or else the number of names.
template <std::size_t Size>
std::size_t first_named(std::string_view line, const std::array<std::string_view, Size>& names) {
  std::pair<std::size_t, std::size_t> first{std::string_view::npos, Size};
  for (std::size_t index = 0; index < Size; ++index) {
    if (const std::size_t at = names[index].empty() ? line.npos : line.find(names[index]);
        at < first.first) {
      first = {at, index};
    }
  }
  return first.second;
}

// As strerror words it, from its words, its name or its number.
std::string errno_in(std::string_view line) {
  constexpr int kLast = 125;
  std::string longest;
  for (int number = 1; number <= kLast; ++number) {
    std::string words = std::generic_category().message(number);
    if (words.size() > longest.size() && line.find(words) != line.npos) {
      longest = std::move(words);
    }
  }
  static const std::map<std::string, int> kNames = {
      {"ENOMEM", ENOMEM}, {"EINVAL", EINVAL},   {"EFAULT", EFAULT},
      {"ENODEV", ENODEV}, {"EPERM", EPERM},     {"ETIMEDOUT", ETIMEDOUT},
      {"EBUSY", EBUSY},   {"ENODATA", ENODATA}, {"ENETUNREACH", ENETUNREACH}};
  static const RE2 kName(R"(\b(E[A-Z]{4,10})\b)", RE2::Latin1);
  static const RE2 kNumber(
      R"((?:(?i:errno|\berr|\bret|\brc|error code|with error)\W{1,3}|non-zero status: |[( ]-)(\d{1,3})\b)",
      RE2::Latin1);
  int number = 0;
  if (std::string name; has(line, kName, &name) && kNames.contains(name)) {
    number = kNames.at(name);
  } else {
    has(line, kNumber, &number);
  }
  // 1 is as a rule a call's -1, and 7 is NVSHMEM's own code for any failure.
  const bool tells = number > 1 && number != E2BIG && number <= kLast;
  return longest.empty() && tells ? std::generic_category().message(number) : longest;
}

bool read_completion(Reading& reading) {
  // By status. Those that are left out have names that mean other things too.
  constexpr std::array<std::string_view, 22> kConstants = {"",
                                                           "wc_loc_len_err",
                                                           "wc_loc_qp_op_err",
                                                           "",
                                                           "wc_loc_prot_err",
                                                           "wc_wr_flush_err",
                                                           "wc_mw_bind_err",
                                                           "wc_bad_resp_err",
                                                           "wc_loc_access_err",
                                                           "wc_rem_inv_req_err",
                                                           "wc_rem_access_err",
                                                           "wc_rem_op_err",
                                                           "wc_retry_exc_err",
                                                           "wc_rnr_retry_exc_err",
                                                           "",
                                                           "",
                                                           "wc_rem_abort_err",
                                                           "",
                                                           "",
                                                           "wc_fatal_err",
                                                           "wc_resp_timeout_err",
                                                           "wc_general_err"};
  constexpr std::array<std::string_view, 14> kWords = {"",
                                                       "local length error",
                                                       "local qp operation error",
                                                       "",
                                                       "local protection error",
                                                       "work request flushed",
                                                       "memory management operation error",
                                                       "bad response error",
                                                       "local access error",
                                                       "remote invalid request",
                                                       "remote access error",
                                                       "remote operation error",
                                                       "transport retry count",
                                                       "rnr retry count"};
  static const RE2 kNumber(
      R"((?:(?:poll_cq|[Cc]ompletion|\b(?:wc|WC|CQE?|cqe)\b).*?)"
      R"((?:[Ss]tatus|state error|with error)(?:\W{1,3}|[A-Za-z ]+\()|IBV_WC_SUCCESS \()(\d{1,2})\b)",
      RE2::Latin1);
  const std::string line = lower_case(reading.line);
  std::size_t status = first_named(line, kConstants) % kConstants.size();
  status = status != 0 ? status : first_named(line, kWords) % kWords.size();
  if (status == 0 && is_of_network(reading.line)) {
    has(reading.line, kNumber, &status);
  }
  if (status == 0 || status >= kStatusNames.size()) {
    return false;
  }
  reading.event.kind = Kind::kCompletion;
  reading.event.number = static_cast<std::int64_t>(status);
  return true;
}

// The number of an asynchronous event, or else the number of events.
std::size_t async_event_in(std::string_view line) {
  constexpr std::array<std::string_view, kAsyncEventNames.size()> kConstants = {
      "_EVENT_CQ_ERR",        "_EVENT_QP_FATAL",     "_EVENT_QP_REQ_ERR",
      "_EVENT_QP_ACCESS_ERR", "_EVENT_COMM_EST",     "_EVENT_SQ_DRAINED",
      "_EVENT_PATH_MIG ",     "_EVENT_PATH_MIG_ERR", "_EVENT_DEVICE_FATAL",
      "_EVENT_PORT_ACTIVE",   "_EVENT_PORT_ERR",     "_EVENT_LID_CHANGE",
      "_EVENT_PKEY_CHANGE",   "_EVENT_SM_CHANGE",    "_EVENT_SRQ_ERR",
      "_EVENT_SRQ_LIMIT",     "_EVENT_QP_LAST_WQE",  "_EVENT_CLIENT_REREGISTER",
      "_EVENT_GID_CHANGE"};
  static const RE2 kSaysEvent(R"((?i:async\w* (?:\w+ )?event))", RE2::Latin1);
  const std::size_t named = first_named(line, kConstants);
  return named == kConstants.size() && has(line, kSaysEvent) ? first_named(line, kAsyncEventNames)
                                                             : named;
}

bool read_call(Reading& reading) {
  static const RE2 kConnects(
      R"(\b(rdma_(?:resolve_addr|resolve_route|connect|accept|listen|bind_addr|getaddrinfo)|)"
      R"(RDMA_CM_EVENT_(?:\w+_ERROR|UNREACHABLE|REJECTED))\b)",
      RE2::Latin1);
  static const RE2 kOpens(
      R"(\b(ibv_open_device|ibv_get_device_list|rdma_create_(?:event_channel|id))\b)", RE2::Latin1);
  static const RE2 kSetsUp(
      R"(\b((?:ibv|mlx5dv|efadv|rdma)_(?:exp_|devx_)?(?:(?:reg|create|alloc)_\w+|modify_qp|)"
      R"((?:qp|obj)_modify|obj_create|umem_reg))\b)",
      RE2::Latin1);
  static const RE2 kInWords(
      R"((?i:(?:failed to|unable to|cannot|can't|could not|couldn't) )"
      R"((register|create|allocate|modify) (?:\w+ ){0,2}?)"
      R"((memory|mr|qp|queue pair|cq|completion queue|ah|address handle|pd|protection domain)\b))",
      RE2::Latin1);
  static const std::map<std::string, const char*> kCalls = {
      {"reg memory", "ibv_reg_mr"}, {"reg mr", "ibv_reg_mr"},
      {"cre qp", "ibv_create_qp"},  {"cre queue pair", "ibv_create_qp"},
      {"cre cq", "ibv_create_cq"},  {"cre completion queue", "ibv_create_cq"},
      {"cre ah", "ibv_create_ah"},  {"cre address handle", "ibv_create_ah"},
      {"all pd", "ibv_alloc_pd"},   {"all protection domain", "ibv_alloc_pd"},
      {"mod qp", "ibv_modify_qp"},  {"mod queue pair", "ibv_modify_qp"}};
  Event& event = reading.event;
  std::string verb;
  std::string object;
  if (has(reading.line, kConnects, &event.detail)) {
    event.kind = Kind::kConnectFailed;
    if (event.detail.starts_with("RDMA_CM")) {
      event.error = std::exchange(event.detail, "The RDMA CM");
      return true;
    }
  } else if (has(reading.line, kOpens, &verb)) {
    event.kind = Kind::kNoDevice;
    event.detail = verb + " failed";
  } else if (has(reading.line, kSetsUp, &event.detail)) {
    event.kind = Kind::kCallFailed;
  } else if (has(reading.line, kInWords, &verb, &object) &&
             kCalls.contains(lower_case(verb.substr(0, 3) + " " + object))) {
    event.kind = Kind::kCallFailed;
    event.detail = kCalls.at(lower_case(verb.substr(0, 3) + " " + object));
  } else {
    return false;
  }
  event.error = errno_in(reading.line);
  // With no errno, as many lines tell of a call that is tried again, or of a fallback.
  return !event.error.empty() || event.kind != Kind::kNoDevice;
}

void read_ends(Reading& reading) {
  static const RE2 kOwn("(?:^|[^@])(" + kAdapter + R"()(?:(?::|/| port )(\d)\b)?)", RE2::Latin1);
  static const RE2 kPeer(
      R"((?i:\b(?:peer|remote|dest|server|target)\w*|\bto|\bfrom|\bwith)\W{1,3}(?:\w+\W{1,3})?)"
      R"((\d+\.\d+\.\d+\.\d+)(?::\d+)?(?:@(\w+))?(?: \(([A-Za-z][\w.-]*)[ )])?)",
      RE2::Latin1);
  Event& event = reading.event;
  std::string port;
  if (has(reading.line, kOwn, &event.local.device, &port) && !port.empty()) {
    event.local.port = port[0] - '0';
  }
  if (has(reading.line, kPeer, &event.peer.address, &event.peer.device, &event.peer.host)) {
    // Only GPFS follows an address with its host; to others the brackets are for anything.
    event.to_server = reading.line.find("VERBS RDMA") != std::string_view::npos;
    event.peer.host = event.to_server ? short_host(event.peer.host) : "";
  }
}

// The same for lines that differ only in their numbers.
std::string shape_of(std::string_view line) {
  constexpr std::size_t kLongest = 80;
  std::string shape;
  std::ranges::copy_if(line, std::back_inserter(shape),
                       [](unsigned char c) { return std::isalpha(c) != 0 && c > 'f'; });
  return shape.substr(0, kLongest);
}

}  // namespace

const std::vector<std::string>& trouble_cues() {
  static const std::vector<std::string> kCues = [] {
    std::vector<std::string> cues = {
        "rror",     "RROR",      "_ERR",      "ERR ",       "ailed",       "ailure",
        "AILED",    "atal",      "ATAL",      "PANIC",      "panic",       "nable to",
        "annot",    "an't",      "ould not",  "ouldn't",    "imed out",    "imeout",
        "xceeded",  "ejected",   "efused",    "nreachable", "bort",        "_EVENT_",
        "nc event", "ous event", "NCCL WARN", "non-zero",   "core dumped", "terminate called",
        "E202",     "F202"};
    // glog marks an error with only an E before the month and the day.
    for (int month = 1; month <= 12; ++month) {
      for (int tens = 0; tens <= 3; ++tens) {
        cues.push_back(fmt::format("E{:02}{}", month, tens));
      }
    }
    return cues;
  }();
  return kCues;
}

bool is_of_network(std::string_view line) {
  static const RE2 kWords(
      kAdapter +
          R"(|ibv_|IBV?_(?:WC|EVENT)_|mlx[45]|(?i:rdma|infiniband|\broce|verbs|nccl|rccl|nvshmem|)"
          R"(\bucx|\buccl|libfabric|\bofi\b|\befa\b|\bpsm[23]?|\bhfi|o2ib|\blnet|lustre|\bnvme|sharp\b|)"
          R"(mooncake|\bfabric|\btransport|\bnic\b|\brnic|\bhca|\bqpn?\b|queue pair|\bcqe?\b|\bwc\b|)"
          R"(local (?:protection|length) error|remote (?:access|operation) error|to register memory|to create ah\b|)"
          R"(work (?:completion|request)|\bgid\b|retry count|\bpeer\b|endpoint|\bmpi_|osm_)|\bIB\b)",
      RE2::Latin1);
  return has(line, kWords);
}

bool may_tell_of_trouble(std::string_view line) {
  // A healthy host's kernel and services print errors of all kinds.
  static const RE2 kSystem(
      R"(kernel: |\[ *\d{1,7}\.\d{6}\] |^\[[A-Z][a-z]{2} [A-Z][a-z]{2} |^[A-Z][a-z]{2} +\d+ [\d:]{8} [A-Za-z])",
      RE2::Latin1);
  const bool is_grave = is_grave_trouble(line);
  if (!is_grave && !is_mild_trouble(line)) {
    return false;
  }
  return (is_of_network(line) || (is_grave && !has(line, kSystem))) && !is_noise(line);
}

bool read_any_line(Reading& reading) {
  Event& event = reading.event;
  const Endpoint printer = event.local;
  // Libraries try calls that may fail, but no completion fails on purpose.
  const bool quiet = reading.quiet || is_logged_quietly(reading.line);
  read_ends(reading);
  if (const std::size_t number = async_event_in(reading.line); number < kAsyncEventNames.size()) {
    event.number = static_cast<std::int64_t>(number);
    return read_async_event(reading);
  }
  if (!reading.quiet && read_completion(reading)) {
    return true;
  }
  if (quiet) {
    return false;
  }
  if (read_call(reading)) {
    return true;
  }
  const bool names_adapter = event.local.device != printer.device;
  event.kind = names_adapter ? Kind::kAdapterError : Kind::kUnread;
  event.detail = names_adapter ? "" : shape_of(reading.line);
  event.error = names_adapter ? errno_in(reading.line) : "";
  event.number = is_of_network(reading.line) ? 1 : 0;
  return true;
}

}  // namespace ibmedic::joblog
