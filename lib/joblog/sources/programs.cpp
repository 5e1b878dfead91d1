// The job's own failures, as PyTorch, Python and the C++ and Fortran run-times print them.

#include <algorithm>

#include "lib/joblog/any_line.hpp"
#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {
namespace {

// Not those that only pass on a communication error, or that another rule reads.
bool if_programs_own(Reading& reading) {
  constexpr std::array kPassedOn = {"NCCL",   "nccl",  "loo",  "onnection", "imed out",
                                    "imeout", "ocket", "CUDA", "HIP",       "Broken pipe"};
  return !is_of_network(reading.text) && std::ranges::none_of(kPassedOn, [&](const char* word) {
    return reading.text.find(word) != std::string::npos;
  });
}

bool read_gpu_error(Reading& reading) {
  if (reading.text.starts_with("out of memory")) {
    reading.event.kind = Kind::kOutOfMemory;
  }
  return true;
}

}  // namespace

Source programs_source() {
  Source source{
      .rules = {
          {Kind::kCollectiveTimeout, "Watchdog caught collective operation timeout"},
          {Kind::kRemoteError, "ncclRemoteError:"},
          {Kind::kPeerClosed, "Connection closed by peer", R"((?: \[{peer_address}\])?)"},
          {Kind::kOutOfMemory, "CUDA out of memory"},
          {Kind::kOutOfMemory, "HIP out of memory"},
          {Kind::kOutOfMemory, "std::bad_alloc"},
          {Kind::kOutOfMemory, "insufficient virtual memory"},
          {.kind = Kind::kCrash,
           .cue = "CUDA error:",
           .then = " {text}",
           .refine = read_gpu_error,
           .detail = "a GPU error"},
          {.kind = Kind::kCrash, .cue = "has fallen off the bus", .detail = "a GPU error"},
          {.kind = Kind::kCrash, .cue = "SIGSEGV, segmentation", .detail = "a segmentation fault"},
          {.kind = Kind::kCrash,
           .cue = "received signal SIGSEGV",
           .detail = "a segmentation fault"},
          {.kind = Kind::kCrash,
           .cue = "Python error: Segmentation fault",
           .detail = "a segmentation fault"},
          {.kind = Kind::kCrash,
           .cue = "Segmentation fault (core dumped)",
           .detail = "a segmentation fault"},
      }};
  for (const std::string_view cue :
       {"AssertionError:", "AttributeError:", "FileNotFoundError:", "IndexError:", "KeyError:",
        "ModuleNotFoundError:", "OSError:", "RuntimeError:", "TypeError:", "ValueError:",
        "ZeroDivisionError:"}) {
    source.rules.push_back({.kind = Kind::kException,
                            .cue = cue,
                            .then = "{text}",
                            .refine = if_programs_own,
                            .detail = cue.substr(0, cue.size() - 1)});
  }
  return source;
}

}  // namespace ibmedic::joblog
