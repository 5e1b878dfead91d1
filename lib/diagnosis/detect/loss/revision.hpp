#pragma once

#include "lib/diagnosis/detect/loss/window.hpp"

// What the reading of a window does to the symptoms that are known.
namespace ibmedic::diagnosis {

// What a window was chosen for, as seen from one symptom.
enum class Purpose : std::uint8_t { kOther, kMeasure, kRise };

bool has_no_part(const Symptom& symptom);

// Whether it could be a failover, until it has lasted.
bool may_be_brief(const Symptom& symptom);

// The dead switch whose cable this is, unless the window shows that its hosts are back. Without
// routes the localiser cannot tell it from all of its cables.
Symptom* find_dead_leaf(const Scope& scope, std::span<Symptom> known, const Symptom& found,
                        const Window& window);

// The one on the same part or, among those not `taken`, on one of its alternatives; else null.
Symptom* find_same(std::span<Symptom> known, const Symptom& found,
                   const std::set<std::uint64_t>& taken);

void renew(Symptom& old, Symptom found, Purpose purpose);

// Drops the symptoms whose failures the window puts down to the `named` ones.
void drop_replaced(const Scope& scope, std::vector<Symptom>& known, const Window& window,
                   const std::set<std::uint64_t>& named, std::span<const localise::Fault> suspects);

}  // namespace ibmedic::diagnosis
