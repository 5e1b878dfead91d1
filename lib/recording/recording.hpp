#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/diagnosis/detection.hpp"
#include "lib/diagnosis/evidence/reach.hpp"
#include "lib/report/report.hpp"

// What went into a collector's pipeline in its last minutes. What is amiss is kept as it came, and
// what goes on unchanged as one sum. The members' names are those of a bundle's evidence.
namespace ibmedic::recording {

inline constexpr Duration kLength = 15min;

// Heartbeats that came one after another, and said the same of their host.
struct Presence {
  Heartbeat beat;  // with no pings or outcomes
  std::string address;
  Instant first;
  Instant last;
};

// What one heartbeat had beyond that, and beyond clean pings.
struct News {
  Heartbeat beat;
  Instant arrived;
};

struct Knocks {
  Instant first;
  Instant last;
  bool answered = false;
};

struct Rates {
  struct Transfer {
    Epoch peer = 0;
    double gbps = 0;
  };
  Epoch port = 0;
  float usual_gbps = 0;
  std::vector<Transfer> transfers;
};

struct Host {
  diagnosis::SavedHost saved;
  std::vector<Presence> presence;
  std::vector<News> news;
  std::vector<TallyBatch> clean;  // each as long as its port's pings fared alike
  std::vector<Knocks> knocks;
  std::vector<Rates> rates;       // at the end
  std::vector<FlowTrace> traces;  // the same, each with the time since which it has held
};

// What the pipeline was given beside heartbeats, from `time` on.
struct Step {
  struct Arc {
    paths::ArcId id = 0;
    fabric::DirectionErrors errors;
  };
  Instant time;
  std::uint32_t model = 0;
  std::vector<Finding> findings;
  double seconds = 0;     // of the counters' growth; 0 where there is none
  std::vector<Arc> arcs;  // the others were read, and have nothing to tell
  Instant routes_changed_at;
  bool stale = false;
  std::set<std::string> fresh;
  std::set<std::string> swept;
  bool paused = false;
  std::set<std::string> forgotten;  // the parts whose findings were ended just then
};

struct Head {
  std::uint32_t version = 1;
  Instant start;
  Instant end;
  UnixTime time = 0;  // of the end
  std::set<std::string> expected_hosts;
  std::uint32_t clear_after_ms = 0;
  bool routed = false;
  std::map<std::string, std::uint8_t> severity;
  std::vector<diagnosis::FabricPorts> fabrics;
  diagnosis::Reach::Joins joins;
  std::vector<Finding> older;   // that were open at the start
  std::vector<Finding> others;  // that the collector adds to those of the pipeline
  std::vector<Silence> silences;
};

struct Recording {
  Head head;
  std::vector<std::shared_ptr<const paths::PathModel>> models;
  std::vector<Step> steps;
  std::vector<Host> hosts;
};

}  // namespace ibmedic::recording
