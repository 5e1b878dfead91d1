#pragma once

#include <deque>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/time.hpp"
#include "lib/diagnosis/plan/plan.hpp"

namespace ibmedic::diagnosis {

// Keeps each group's plan for as long as it holds. A large group takes seconds to plan, so that is
// done on another thread, and meanwhile its ports go on as they were, or with the basic pairs.
class Planner {
 public:
  using Model = std::shared_ptr<const paths::PathModel>;

  struct Choice {
    std::vector<paths::Pair> pairs;
    std::vector<bool> planned;  // by endpoint; false for one that must wait for the next plan
    std::size_t blind_trunks = 0;
  };

  Choice choose(const std::string& group, const Model& model, paths::Endpoints endpoints);

  // Forgets the groups that have not been asked for since the last call.
  void drop_unused();

  // Starts the plan that has waited longest. True where one has been finished, and so the groups
  // are worth asking for again.
  bool advance(Instant now);

 private:
  struct Made {
    std::weak_ptr<const paths::PathModel> model;
    std::vector<paths::Endpoint> endpoints;
    plan::Plan plan;
    bool basic = false;
  };
  struct Kept {
    Made made;
    bool used = true;
  };
  struct Wish {
    std::string group;
    Model model;
    std::vector<paths::Endpoint> endpoints;
    std::optional<Instant> waiting_since;
    std::size_t ports_seen = 0;
    Instant grew;
    bool basic = false;  // the group has no peers to go on with
  };

  static Made make(const Wish& wish);

  std::map<std::string, Kept> kept_;
  std::deque<Wish> wishes_;
  std::future<Made> making_;
  std::string making_for_;
  Instant started_;
  Instant rested_;
  Instant basic_made_;
};

}  // namespace ibmedic::diagnosis
