#include "lib/diagnosis/detection.hpp"

namespace ibmedic::diagnosis {
namespace {

std::string key_of(const Symptom& symptom) {
  // A silent agent is one symptom, whatever becomes known of its host.
  const bool silence = symptom.source == Source::kPresence && symptom.kind != Kind::kOther;
  return static_cast<char>(symptom.source) + std::string(silence ? "" : code_of(symptom)) + ' ' +
         place_id(symptom);
}

// Counts stay in an agent's or a sweep's finding for a while after they have stopped growing.
bool is_no_news(const Symptom& symptom, const Symptom& old) {
  const auto* one = std::get_if<Reported>(&symptom.figures);
  const auto* other = std::get_if<Reported>(&old.figures);
  return symptom.kind == Kind::kErrors && one != nullptr && other != nullptr &&
         (*one)->summary == (*other)->summary;
}

}  // namespace

Detection::Detection(std::span<const Symptom> before, std::uint64_t& serials, Instant now)
    : before_(before), added_(before.size()), serials_(serials), now_(now) {
  for (std::size_t index = 0; index < before.size(); ++index) {
    places_.emplace(key_of(before[index]), index);
  }
}

void Detection::add(Symptom symptom) {
  if (const auto known = places_.find(key_of(symptom)); known != places_.end()) {
    const Symptom& old = before_[known->second];
    added_[known->second] = true;
    symptom.serial = symptom.serial == 0 ? old.serial : symptom.serial;
    symptom.began = symptom.began == Instant() ? old.began : symptom.began;
    symptom.last_seen = is_no_news(symptom, old) ? old.last_seen : symptom.last_seen;
  }
  symptom.serial = symptom.serial == 0 ? ++serials_ : symptom.serial;
  symptom.began = symptom.began == Instant() ? now_ : symptom.began;
  symptom.last_seen = symptom.last_seen == Instant() ? now_ : symptom.last_seen;
  symptoms.push_back(std::move(symptom));
}

void Detection::keep_unless(Source source, const std::function<bool(const Symptom&)>& is_checked) {
  for (std::size_t index = 0; index < before_.size(); ++index) {
    const Symptom& old = before_[index];
    if (old.source == source && !added_[index] && old.severity != Severity::kInfo &&
        !old.tentative && !added_[places_.at(key_of(old))] && !is_checked(old)) {
      symptoms.emplace_back(old).unchecked = true;
    }
  }
}

void Detection::repeat(Source source) {
  std::ranges::copy_if(before_, std::back_inserter(symptoms),
                       [&](const Symptom& old) { return old.source == source; });
}

}  // namespace ibmedic::diagnosis
