#include "lib/diagnosis/sweep/signals.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/text.hpp"
#include "lib/diagnosis/detect/link/bit_errors.hpp"

namespace ibmedic::fabric {
namespace {

// On a host's cable these can decide a drain, which raw and effective errors must not.
std::uint64_t telling_errors(const SignalHistory& history, const SignalVerdict& verdict,
                             bool trunk) {
  constexpr double kMost = 1e15;
  for (const BitError kind : {BitError::kSymbol, BitError::kEffective, BitError::kRaw}) {
    const auto& figure = verdict.figures.at(static_cast<std::size_t>(kind));
    if (figure && figure->past && history.last && (trunk || kind == BitError::kSymbol)) {
      return static_cast<std::uint64_t>(std::min(history.last->errors[kind].value_or(0), kMost));
    }
  }
  return 0;
}

const Module* find_module(const Signals& signals, PortKey key) {
  const auto found = signals.find(key);
  return found == signals.end() ? nullptr : found->second.reading->module.get();
}

std::string name_module(const Module* module, const std::string& serial) {
  const std::string make(module == nullptr ? "" : trim(module->vendor + ' ' + module->part));
  return make + (make.empty() || serial.empty() ? "" : ", ") +
         (serial.empty() ? "" : "serial " + serial);
}

// Returns what is in each end.
std::vector<std::string> add_to(Subject& subject, const Signals& signals,
                                const std::function<Guid(const Subject&)>& guid_of) {
  std::vector<std::string> names;
  const auto add = [&](PortKey key, std::string& serial) {
    const Module* module = find_module(signals, key);
    serial = module == nullptr || !serial.empty() ? serial : module->serial;
    names.push_back(
        name_module(module != nullptr && module->serial == serial ? module : nullptr, serial));
  };
  if (subject.kind == Subject::Kind::kHost && subject.port != 0) {
    add({guid_of(subject), static_cast<PortNumber>(subject.port)}, subject.serial);
  }
  for (LinkEnd& end : subject.ends) {
    add(key_of(end), end.serial);
  }
  return names;
}

}  // namespace

void add_signals(const KnownLinks& links, const LinkOptions& options, Signals& signals) {
  for (const auto& [key, link] : links) {
    for (std::size_t side = 0; side < link.history.signals.size(); ++side) {
      if (const SignalHistory& history = link.history.signals[side]; history.reading) {
        const SignalVerdict verdict = judge_signal(history, options.live);
        const auto& raw = verdict.figures[0];
        signals[key_of(link.ends.at(side).label)] = {
            history.reading, link.up ? verdict.rates() : ByBitError(),
            static_cast<float>(raw ? raw->seconds : 0),
            static_cast<float>(link.up ? std::min(verdict.times_limit(), 1e30) : 0),
            telling_errors(history, verdict, link.is_trunk())};
      }
    }
  }
}

void add_bit_errors(const Topology& topology, const Signals& signals, ErrorGrowth& errors) {
  for (LinkId id = 0; id < topology.links.size() && !signals.empty(); ++id) {
    for (const std::size_t side : {0U, 1U}) {
      const auto signal = signals.find(key_of(topology, topology.links[id].ends.at(side)));
      if (signal != signals.end() && signal->second.errors > 0) {
        errors.links.resize(topology.links.size());
        errors.links[id].at(1 - side).bit_errors = signal->second.errors;
      }
    }
  }
}

void add_serials(const Signals& signals, const std::function<Guid(const Subject&)>& guid_of,
                 Finding& finding) {
  for (Subject& alternative : finding.alternatives) {
    add_to(alternative, signals, guid_of);
  }
  const std::vector<std::string> names = add_to(finding.subject, signals, guid_of);
  const bool alike = names.size() == 1 || (names.size() == 2 && names[0] == names[1]);
  for (std::size_t end = 0; end < (alike ? 1 : names.size()); ++end) {
    const std::string line =
        alike ? fmt::format("The cable or module is {}.", names[end])
              : fmt::format("In {} is {}.", describe(finding.subject.ends[end]), names[end]);
    if (!names[end].empty() && std::ranges::count(finding.evidence, line) == 0) {
      finding.evidence.push_back(line);
    }
  }
}

std::string note_unread(const Topology& topology, const Signals& signals) {
  std::size_t ports = 0;
  std::size_t unread = 0;
  for (const Link& link : topology.links) {
    for (const PortRef end : link.ends) {
      // Slower links have no FEC to hide their errors from the counters.
      if (link.active.speed >= Speed::kEdr &&
          topology.nodes[link.ends[0].node].kind != NodeKind::kAggregation) {
        const auto signal = signals.find(key_of(topology, end));
        ++ports;
        unread += signal == signals.end() || !signal->second.reading->totals ? 1 : 0;
      }
    }
  }
  return unread == 0       ? ""
         : unread == ports ? "Bit errors and optics were not read."
                           : fmt::format("Bit errors were not read on {} of {}.", unread,
                                         count_of(ports, "port"));
}

}  // namespace ibmedic::fabric
