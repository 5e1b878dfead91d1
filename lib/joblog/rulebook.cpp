#include "lib/joblog/rulebook.hpp"

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/joblog/any_line.hpp"
#include "lib/joblog/wrappers.hpp"
#include "log_sources.hpp"

namespace ibmedic::joblog {
namespace {

constexpr std::size_t kMaxQuote = 360;

const Rule kAnyLine{.kind = Kind::kUnread, .refine = read_any_line};

bool is_break(char c) { return c == '\n' || c == '\r'; }
const char* end_of(std::string_view text) { return text.data() + text.size(); }

// Both stay within `text`.
const char* line_start(std::string_view text, const char* at) {
  return std::find_if(std::reverse_iterator(at), std::reverse_iterator(text.begin()), is_break)
      .base();
}
const char* line_end(std::string_view text, const char* at) {
  return std::find_if(at, end_of(text), is_break);
}

std::vector<std::string_view> cues_of(const std::vector<Source>& sources) {
  std::vector<std::string_view> cues(trouble_cues().begin(), trouble_cues().end());
  std::ranges::copy(fabric::Listings::cues(), std::back_inserter(cues));
  for (const Source& source : sources) {
    for (const Rule& rule : source.rules) {
      cues.push_back(rule.cue);
    }
  }
  return cues;
}

// Nothing marks a wrapped line's end, but the next message's prefix has a bracket.
std::string_view message_of(std::string_view after, Span span) {
  if (span == Span::kBox) {
    return after.substr(0, after.find("----------"));
  }
  const std::size_t wrap = after.find('\n');
  return after.substr(0, std::min(after.find('[', wrap), after.find("\n\n")));
}

bool is_container_id(std::string_view host) {
  return host.size() == 12 && host.find_first_not_of("0123456789abcdef") == host.npos;
}

// Tries again with the line breaks taken out, as a terminal puts them inside words.
std::optional<std::string_view> match_rejoined(const Pattern& pattern, std::string_view text,
                                               Reading* reading) {
  if (const auto whole = pattern.match(text, reading)) {
    return whole;
  }
  const std::size_t wrap = text.find('\n');
  if (wrap != text.npos && pattern.match(unwrap(text, ""), reading)) {
    return text.substr(0, wrap + 1);
  }
  return std::nullopt;
}

}  // namespace

const Rulebook& Rulebook::instance() {
  static const Rulebook kRulebook;
  return kRulebook;
}

Rulebook::Rulebook()
    : sources_(all_sources()),
      cues_(cues_of(sources_)),
      any_line_{nullptr, &kAnyLine, Pattern("", Pattern::Anchor::kStart)} {
  using Anchor = Pattern::Anchor;
  for (const Source& source : sources_) {
    for (const std::string_view prefix : source.prefixes) {
      prefixes_.push_back({&source, Pattern(prefix, Anchor::kNone)});
    }
    for (const Rule& rule : source.rules) {
      CompiledRule compiled{&source, &rule, Pattern(rule.then, Anchor::kStart)};
      if (!rule.before.empty()) {
        compiled.before.emplace(rule.before, Anchor::kEnd);
      }
      for (const std::string_view pattern : rule.anywhere) {
        compiled.anywhere.emplace_back(pattern, Anchor::kNone);
      }
      rules_[CueFinder::key_of(rule.cue)].push_back(std::move(compiled));
    }
  }
}

Rulebook::Outcome Rulebook::read(const Passage& passage, Log& log) const {
  bool repeatable = true;
  const auto rules = rules_.find(CueFinder::key_of(passage.cue));
  if (rules == rules_.end()) {
    return {};
  }
  for (const CompiledRule& compiled : rules->second) {
    if (const auto outcome = apply(compiled, passage, log)) {
      return *outcome;
    }
    repeatable = repeatable && compiled.rule->span == Span::kLine;
  }
  return {.repeatable = repeatable};
}

Rulebook::Outcome Rulebook::read_any(const Passage& passage, Log& log) const {
  return apply(any_line_, passage, log).value_or(Outcome());
}

// Stores who printed the message, and returns where the message starts.
const char* Rulebook::read_origin(const CompiledRule& compiled, std::string_view before,
                                  Reading& reading) const {
  // How far a prefix on the line above may be from the cue: the library's own, and another's. A
  // completion names its ends in between.
  const std::size_t own_reach = compiled.rule->kind == Kind::kCompletion ? 100 : 32;
  constexpr std::size_t kOtherReach = 16;

  const char* const cue = end_of(before);
  const char* const line = line_start(before, cue);
  const std::string_view above(before.begin(), line);
  const char* const window =
      line_start(before, before.data() + (above.find_last_not_of("\r\n") + 1));

  // Where ranks' lines have run together, the nearest prefix is this message's.
  const Prefix* nearest = nullptr;
  std::string_view printed;
  for (const Prefix& prefix : prefixes_) {
    const bool own = prefix.source == compiled.source;
    if (compiled.rule->span == Span::kBox || !(own || prefix.source->distinct_prefixes)) {
      continue;
    }
    std::string_view rest(window, cue);
    while (const auto found = prefix.pattern.match(rest, nullptr)) {
      rest = {end_of(*found), cue};
      const bool reaches = end_of(*found) > line || rest.size() <= (own ? own_reach : kOtherReach);
      if (reaches && (nearest == nullptr || end_of(*found) > end_of(printed))) {
        nearest = &prefix;
        printed = *found;
      }
    }
  }

  // A prefix's match may begin with the break before it.
  const char* const start =
      nearest == nullptr ? line : line_start(before, std::min(printed.data() + 1, cue));
  const Endpoint label = read_label({start, cue});
  reading.event.local = label;
  if (nearest != nullptr) {
    nearest->pattern.match(printed, &reading);
  }
  if (is_container_id(reading.event.local.host) && !label.host.empty()) {
    reading.event.local.host = label.host;
  }
  return start;
}

std::optional<Rulebook::Outcome> Rulebook::apply(const CompiledRule& compiled,
                                                 const Passage& passage, Log& log) const {
  const Rule& rule = *compiled.rule;
  const std::string_view after =
      rule.span == Span::kBox ? passage.after : passage.after.substr(0, Passage::kRestOfLine);
  // Only a completion's patterns are strict enough to be tried on rejoined lines.
  const auto match = [&](const Pattern& pattern, std::string_view text, Reading* into) {
    return rule.kind == Kind::kCompletion ? match_rejoined(pattern, text, into)
                                          : pattern.match(text, into);
  };
  const auto required = match(compiled.then, after, nullptr);
  if (!required) {
    return std::nullopt;
  }

  Reading reading{.log = log, .event = {.kind = rule.kind, .detail = std::string(rule.detail)}};
  Event& event = reading.event;
  const char* start = read_origin(compiled, passage.before, reading);
  const Endpoint printer = event.local;
  event.local.rank.clear();
  const char* read_from = start;
  if (compiled.before) {
    if (const auto found = match(*compiled.before, passage.before, &reading)) {
      read_from = std::min(start, found->data());
    }
  }
  match(compiled.then, after, &reading);
  const char* read_to = end_of(*required);
  const std::string_view message = message_of(after, rule.span);
  for (const Pattern& pattern : compiled.anywhere) {
    if (const auto found = pattern.match(message, &reading)) {
      read_to = std::max(read_to, end_of(*found));
    }
  }
  // The printer's rank is not that of another host which the message names.
  if (event.local.rank.empty() && (printer.host.empty() || printer.host == event.local.host)) {
    event.local.rank = printer.rank;
  }

  const char* const cue = passage.cue.data();
  const char* const cue_line_end = line_end(after, after.begin());
  const char* const end = rule.span == Span::kBox ? cue_line_end : line_end(after, read_to);
  event.first = passage.place;
  event.first.line -= std::count(start, cue, '\n');
  event.time = read_time({start, end});
  reading.line = {start, cue_line_end};
  if (rule.kind > Kind::kStartUp) {
    // Of a long line, the part around the cue.
    if (!passage.cue.empty() && end - start > std::ptrdiff_t{kMaxQuote}) {
      start += std::max<std::ptrdiff_t>(0, (cue - start) - std::ptrdiff_t{kMaxQuote / 2});
    }
    std::string_view shown = std::string_view(start, end).substr(0, kMaxQuote);
    shown.remove_prefix(std::min(shown.find_first_not_of("> \t"), shown.size()));
    event.quote = escape(trim(unwrap(shown, " "))) + (end_of(shown) < end ? "..." : "");
  }

  Outcome outcome{.repeatable = rule.span == Span::kLine && read_to <= cue_line_end &&
                                std::none_of(read_from, after.begin(), is_break),
                  .read_to = rule.span == Span::kBox ? end_of(message) : end};
  const std::optional<double> time = event.time;
  const bool counts = rule.refine == nullptr || rule.refine(reading);
  const bool is_read = event.kind != Kind::kUnread;
  if (!counts && rule.kind == Kind::kException) {
    outcome.read_to = nullptr;  // it passes on another's error, which is yet to be read
  }
  if (counts) {
    outcome.event = log.add(std::move(event));
  }
  if (time && is_read) {
    log.saw_time(*time);
  }
  return outcome;
}

}  // namespace ibmedic::joblog
