#include "lib/diagnosis/localise/explanation.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "lib/diagnosis/localise/leads.hpp"

namespace ibmedic::localise {
namespace {

// More loss than this all over is a fault of the fabric.
constexpr double kMostBackground = 2e-3;
constexpr double kLeastRate = 2e-4;
// The cost of a trunk's other direction, once the trunk is blamed.
constexpr double kOtherDirection = 3;

}  // namespace

Explanation::Explanation(const Crossings& crossings, const Priors& priors, double least_background)
    : crossings_(&crossings),
      priors_(&priors),
      everything_(std::make_shared<const std::vector<Exposure>>(crossings.exposures_of({}))),
      least_background_(least_background),
      background_(least_background),
      survival_(crossings.trials().size(), 1 - least_background) {}

double Explanation::most_background() const {
  return std::max(kMostBackground, 4 * least_background_);
}

bool Explanation::blames(const paths::Part& part) const {
  return std::ranges::any_of(blames_,
                             [&](const Blame& blame) { return blame.suspect.part == part; });
}

double Explanation::score() const {
  double score = 0;
  for (TrialId id = 0; id < survival_.size(); ++id) {
    score += log_likelihood(crossings_->trials()[id], survival_[id]);
  }
  std::set<paths::Part> parts;
  for (const Blame& blame : blames_) {
    const bool first = parts.insert(blame.suspect.part).second;
    score -=
        first ? priors_->cost(blame.suspect) - priors_->credit(blame.suspect.part, blame.fit.lost)
              : kOtherDirection;
  }
  return score;
}

Blame Explanation::weigh(const Suspect& suspect) const {
  Blame blame{.suspect = suspect,
              .exposures =
                  std::make_shared<const std::vector<Exposure>>(crossings_->exposures_of(suspect))};
  blame.spread = !std::ranges::all_of(*blame.exposures, &Exposure::certain);
  weigh(blame, survival_);
  return blame;
}

void Explanation::weigh(Blame& blame, const Survival& survival) const {
  bool stretch = false;
  bool other_direction = false;
  for (const Blame& other : blames_) {
    if (other.suspect != blame.suspect) {
      stretch = stretch || (other.spread && other.fit.rate > 0.1);
      other_direction = other_direction || other.suspect.part == blame.suspect.part;
    }
  }
  const bool fabric = blame.suspect.part.kind == paths::Part::Kind::kFabric;
  blame.fit = fit_rate(crossings_->trials(), survival, *blame.exposures,
                       fabric ? most_background() : kLeastRate, stretch ? kMostStretch : 1);
  blame.cost = other_direction ? kOtherDirection : priors_->cost(blame.suspect);
  blame.credit = other_direction ? 0 : priors_->credit(blame.suspect.part, blame.fit.lost);
}

void Explanation::include(const std::vector<Exposure>& exposures, double rate) {
  for (const Exposure& exposure : exposures) {
    survival_[exposure.trial] *= exposure.spared(rate);
  }
}

void Explanation::exclude(const std::vector<Exposure>& exposures, double rate) {
  for (const Exposure& exposure : exposures) {
    survival_[exposure.trial] /= exposure.spared(rate);
  }
}

void Explanation::add(Blame blame) {
  include(*blame.exposures, blame.fit.rate);
  blames_.push_back(std::move(blame));
}

Blame Explanation::remove(std::size_t index) {
  Blame blame = std::move(blames_[index]);
  blames_.erase(blames_.begin() + static_cast<std::ptrdiff_t>(index));
  exclude(*blame.exposures, blame.fit.rate);
  return blame;
}

void Explanation::refit() {
  constexpr int kMostSweeps = 8;
  const Trials& trials = crossings_->trials();
  bool moved = true;
  const auto note = [&](double before, const Fit& fit) {
    // A move of a tenth of the rate's standard error changes no decision.
    moved = moved || std::abs(fit.rate - before) * std::sqrt(fit.lost) > 0.1 * fit.rate;
  };
  for (int sweep = 0; sweep < kMostSweeps && moved; ++sweep) {
    moved = false;
    exclude(*everything_, background_);
    const Fit background =
        fit_rate(trials, survival_, *everything_, least_background_, most_background());
    note(background_, background);
    background_ = background.rate;
    include(*everything_, background_);
    for (Blame& blame : blames_) {
      const double before = blame.fit.rate;
      exclude(*blame.exposures, before);
      weigh(blame, survival_);
      include(*blame.exposures, blame.fit.rate);
      note(before, blame.fit);
    }
  }
}

void Explanation::settle() {
  refit();
  while (!blames_.empty()) {
    const auto weakest = std::ranges::min_element(blames_, {}, &Blame::worth);
    if (weakest->worth() > 0) {
      return;
    }
    remove(weakest - blames_.begin());
    refit();
  }
}

}  // namespace ibmedic::localise
