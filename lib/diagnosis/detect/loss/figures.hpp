#pragma once

#include "lib/diagnosis/detect/loss/window.hpp"

// How much a window's fault loses, when, and in what circumstances.
namespace ibmedic::diagnosis {

// Until each pair has had its turn, a dead part seems to lose only about half.
inline constexpr double kMayBeDead = 0.4;

std::uint64_t failed_in(const Window& window, const localise::Fault& fault);

// Without the first and the last twentieth, so that a chance loss does not stretch it.
std::pair<Instant, Instant> span_of(const Window& window, const localise::Fault& fault);

bool is_total(const Window& window, const localise::Fault& fault);

Symptom symptom_of(const Scope& scope, const Window& window, localise::Fault fault);

}  // namespace ibmedic::diagnosis
