#pragma once

#include "lib/diagnosis/incidents/incidents.hpp"

// Finds for each fault of a round the incident that it continues.
namespace ibmedic::diagnosis {

// Symptoms of one family on one part are stages of one fault.
std::string_view family_of(const Symptom& symptom);
std::string key_of(const Symptom& symptom);

struct Matches {
  // The faults that are shown, by their index; null for one that begins an incident.
  std::vector<std::pair<std::size_t, Incident*>> faults;
  // The victims of an outage that are not back yet, and are not blamed for that.
  std::map<Incident*, std::set<std::string>> stragglers;
  // Those that have turned out to be part of another.
  std::set<const Incident*> absorbed;
  std::set<Incident*> unchanged;  // of stragglers that had a fault of their own before
};

Matches match(std::list<Incident>& incidents, const std::vector<Fault>& faults,
              const PartGraph& graph);

}  // namespace ibmedic::diagnosis
