#pragma once

#include "lib/diagnosis/detect/loss/window.hpp"

namespace ibmedic::diagnosis {

// What one window shows.
struct Reading {
  std::vector<Symptom> symptoms;
  std::vector<localise::Fault> suspects;  // not to be named yet, and worth more pings
};

// `known` are the symptoms that are being followed.
Reading interpret(const Scope& scope, const Window& window, std::span<const Symptom> known);

}  // namespace ibmedic::diagnosis
