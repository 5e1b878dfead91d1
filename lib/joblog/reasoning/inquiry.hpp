#pragma once

#include <deque>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "lib/joblog/event.hpp"
#include "lib/report/finding.hpp"

namespace ibmedic::joblog {

using Events = std::vector<const Event*>;  // in the order in which they happened
using Names = std::set<std::string>;
using Filter = std::function<bool(const Event&)>;

// A finding, with the events that it accounts for.
struct Verdict {
  // What else a finding can account for.
  enum class Reach : std::uint8_t {
    kNothing,
    kJob,       // it stopped the job, so that later failures may follow from it
    kProcess,   // it ended processes on `hosts`, which their peers then cannot reach
    kHardware,  // it cut `hosts` off, in both directions
  };

  Finding finding;
  Events events;
  Reach reach = Reach::kNothing;
  Names hosts;
  Events after_effects;
};

// The events of one job, each of which ends up in at most one finding.
class Inquiry {
 public:
  Inquiry(std::vector<Event> events, std::vector<std::string> files);

  Events all(const Filter& wanted) const;
  Events open(const Filter& wanted) const;  // those that no finding has yet

  // Makes a finding of the events, which must not be empty.
  Verdict& conclude(const Events& events, Finding finding,
                    Verdict::Reach reach = Verdict::Reach::kNothing);
  void attribute(const Events& after_effects, Verdict& cause);
  void dismiss(const Events& events);

  // The findings that can account for other errors, earliest first.
  std::vector<Verdict*> causes();

  // With their evidence.
  std::vector<Finding> findings() const;

  // "FILE:LINE: text"
  std::string cite(const Event& event) const;

 private:
  std::vector<Event> events_;
  std::vector<bool> closed_;
  std::vector<std::string> files_;
  std::deque<Verdict> verdicts_;
};

// The steps of the reasoning, in the order in which they run.
void judge_hardware(Inquiry& inquiry);
void judge_manager_log(Inquiry& inquiry);
void judge_gpu_direct(Inquiry& inquiry);
void judge_settings(Inquiry& inquiry);
void judge_fallback(Inquiry& inquiry);
void judge_processes(Inquiry& inquiry);
void judge_local_errors(Inquiry& inquiry);
void judge_transfers(Inquiry& inquiry);
void judge_remains(Inquiry& inquiry);

Filter of_kind(std::vector<Kind> kinds);
Events only(const Events& events, const Filter& wanted);

bool is_fault(const Event& event);
bool is_failed_transfer(const Event& event);
bool is_unanswered(const Event& event);  // the retries ran out

Names hosts_of(const Events& events);  // that printed them, where known

// " on n[01-04]", " on rank 3", or nothing where the lines name nobody.
std::string on_whom(const Events& events);

// The first detail that any of the events has.
std::string detail_of(const Events& events);

// The host, or what stands for it in the log, with the device and port where all ends agree.
Subject subject_of(const std::vector<const Endpoint*>& ends);
Subject job_subject();

// Points the finding at the hosts that printed the events, and convicts none of them: the job's
// own settings or code may be the cause.
Finding at_printers(const Events& events, Finding finding);

inline constexpr const char* kGidFix =
    "Find each host's RoCE v2 index with `show_gids`, and set NCCL_IB_GID_INDEX or "
    "UCX_IB_GID_INDEX to it, or unset them where hosts differ.";

// The command that tests the way from one host to another; either may be unknown.
std::string probe_command(const std::string& from, const std::string& to);
std::string probe_command(const std::string& from, const Endpoint& to);

}  // namespace ibmedic::joblog
