#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/joblog/event.hpp"

namespace ibmedic::joblog {

class Log;

// A line that a rule matched, on its way to becoming an event.
struct Reading {
  Log& log;
  Event event;
  std::string_view line;
  std::string pid;
  std::string text;    // the group of that name, for `refine`
  bool quiet = false;  // the library logged it as information or for debugging
};

enum class Span : std::uint8_t {
  kLine,    // one line, which a mail program may have wrapped
  kBox,     // many, up to a row of dashes; they have no library's prefix
  kLinked,  // one, whose meaning depends on other lines
};

// How to read one message. The scan looks only for cues, so a cue should be rare in healthy output.
//
// Patterns are RE2's, with two additions. A space stands for any gap, a wrap and its quote marks
// included. {host}, {peer}, {status} and the other names in pattern.cpp match a value and store it
// in the event, as does a group (?P<name>...) of the same name.
struct Rule {
  Kind kind;
  std::string_view cue;                    // literal text
  std::string_view then;                   // must match straight after the cue
  bool (*refine)(Reading&) = nullptr;      // false drops the event
  std::vector<std::string_view> anywhere;  // each may match in the rest of the message
  std::string_view before;                 // may match up to the cue
  std::string_view detail;                 // the event's detail, unless a pattern gives one
  Span span = Span::kLine;
};

// Each file sources/NAME.cpp defines `Source NAME_source()`, and cmake/Listings.cmake lists them.
struct Source {
  std::vector<std::string_view> prefixes;  // what the library puts in front of its messages
  bool distinct_prefixes = true;           // so that they also name the host of others' messages
  std::vector<Rule> rules;                 // of those with one cue, the first that matches counts
};

// Refinements that several sources share.
bool read_async_event(Reading& reading);  // from the event's number
bool read_syndrome(Reading& reading);     // from mlx5's syndrome in `text`, in hex
bool read_signal(Reading& reading);       // from the signal's number

}  // namespace ibmedic::joblog
