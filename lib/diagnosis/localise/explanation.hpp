#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "lib/diagnosis/localise/crossings.hpp"
#include "lib/diagnosis/localise/priors.hpp"

namespace ibmedic::localise {

// Another part that fits a blame's losses about as well.
struct Rival {
  Suspect suspect;
  double worth = 0;
};

struct Blame {
  Suspect suspect;
  std::shared_ptr<const std::vector<Exposure>> exposures;
  bool spread = false;  // some of its trials cross it only by chance
  Fit fit;
  double cost = 0;    // by its kind
  double credit = 0;  // from its counters
  std::vector<Rival> rivals;

  // The log-odds of the fault against none, with the rest of the explanation held.
  [[nodiscard]] double worth() const { return fit.gain + credit - cost; }
};

// A set of faults with their rates, and a background loss. Copying one is how the search tries
// a change.
class Explanation {
 public:
  // Blames nothing, and takes the background to be `least_background`.
  Explanation(const Crossings& crossings, const Priors& priors, double least_background);

  [[nodiscard]] const std::vector<Blame>& blames() const { return blames_; }
  [[nodiscard]] double background() const { return background_; }
  [[nodiscard]] const Survival& survival() const { return survival_; }
  [[nodiscard]] bool blames(const paths::Part& part) const;

  // The log-probability, less a constant.
  [[nodiscard]] double score() const;

  // Fits a suspect to what is still unexplained.
  [[nodiscard]] Blame weigh(const Suspect& suspect) const;
  // The same, against another expectation than this explanation's.
  void weigh(Blame& blame, const Survival& survival) const;

  void add(Blame blame);
  Blame remove(std::size_t index);
  void set_rivals(std::size_t index, std::vector<Rival> rivals) {
    blames_[index].rivals = std::move(rivals);
  }

  // Fits all rates to each other, and drops the blames that are then not worth their cost.
  void settle();

 private:
  void include(const std::vector<Exposure>& exposures, double rate);
  void exclude(const std::vector<Exposure>& exposures, double rate);
  [[nodiscard]] double most_background() const;
  void refit();

  const Crossings* crossings_;
  const Priors* priors_;
  std::shared_ptr<const std::vector<Exposure>> everything_;
  double least_background_;
  double background_;
  std::vector<Blame> blames_;
  Survival survival_;
};

}  // namespace ibmedic::localise
