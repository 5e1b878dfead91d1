#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/joblog/cue_finder.hpp"
#include "lib/joblog/log.hpp"
#include "lib/joblog/pattern.hpp"
#include "lib/joblog/rule.hpp"

namespace ibmedic::joblog {

// A cue, and the text on both sides of it in one buffer.
struct Passage {
  static constexpr std::size_t kBefore = 400;
  static constexpr std::size_t kRestOfLine = 500;
  static constexpr std::size_t kAfter = 4096;

  std::string_view before;
  std::string_view cue;
  std::string_view after;
  Place place;
};

// The rules of all sources, compiled.
class Rulebook {
 public:
  struct Outcome {
    std::optional<std::size_t> event;  // as Log::add gave it
    bool repeatable = true;            // the same line means the same wherever it stands
    const char* read_to = nullptr;     // the end of the message, if a rule has read one
  };

  static const Rulebook& instance();

  const CueFinder& cues() const { return cues_; }

  // Adds to `log` what the passage says.
  Outcome read(const Passage& passage, Log& log) const;

  // The same by the general reader, for a line that is all of `before` since its last break.
  Outcome read_any(const Passage& passage, Log& log) const;

 private:
  struct Prefix {
    const Source* source;
    Pattern pattern;
  };
  struct CompiledRule {
    const Source* source;
    const Rule* rule;
    Pattern then;
    std::optional<Pattern> before;
    std::vector<Pattern> anywhere;
  };

  Rulebook();
  std::optional<Outcome> apply(const CompiledRule& compiled, const Passage& passage,
                               Log& log) const;
  const char* read_origin(const CompiledRule& compiled, std::string_view before,
                          Reading& reading) const;

  std::vector<Source> sources_;
  CueFinder cues_;
  std::vector<Prefix> prefixes_;
  std::unordered_map<std::string, std::vector<CompiledRule>> rules_;
  CompiledRule any_line_;
};

}  // namespace ibmedic::joblog
