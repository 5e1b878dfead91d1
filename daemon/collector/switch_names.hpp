#pragma once

#include <future>
#include <memory>

#include "daemon/collector/fabric_view.hpp"
#include "lib/diagnosis/evidence/evidence.hpp"
#include "lib/diagnosis/traces/names.hpp"

namespace ibmedic::collector {

// "swp3.spine1.example.org" and "spine1-swp3.example.org" are that port of spine1.
traces::SwitchPort split_dns_name(const std::string& name);

// Finds what the switches of a routed fabric are called: by DNS, by what hosts hear of LLDP, by the
// cabling plan and by a topology.conf. It never waits for DNS.
class SwitchNames {
 public:
  // The same object until a name changes. `view` is that of the sweeps and files.
  const std::shared_ptr<const traces::Names>& follow(const diagnosis::Evidence& evidence,
                                                     const FabricView& view, Instant now);

 private:
  using Answers = std::map<std::string, traces::SwitchPort>;

  void ask_dns(const diagnosis::HopAddresses& addresses, Instant now);

  Answers answers_;
  std::future<Answers> asking_;
  diagnosis::HopId asked_ = 1;
  Instant dns_due_;
  Instant due_;
  std::shared_ptr<const traces::Names> names_ = std::make_shared<traces::Names>();
};

}  // namespace ibmedic::collector
