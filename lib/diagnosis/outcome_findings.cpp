#include "lib/diagnosis/outcome_findings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"

namespace ibmedic {

Finding finding_of(const Outcome& failed) {
  const auto finding = [](const char* code, Severity severity, std::string what,
                          const char* action) {
    return Finding{
        .code = code, .severity = severity, .summary = std::move(what), .action = action};
  };
  const Probe probe = failed.probe;
  const bool unfinished =
      failed.result == Result::kStalled || failed.result == Result::kRetryExceeded;
  if (probe == Probe::kDrillRnr || probe == Probe::kDrillRetry || probe == Probe::kDrillRecovery) {
    return finding("drill_failed", Severity::kWarning, "A provoked error was not handled in time",
                   "Jobs may hang rather than fail here: update the adapter's firmware.");
  }
  if (failed.result == Result::kCorrupt) {
    return finding("data_corrupt", Severity::kCritical, "Data arrives with wrong content",
                   "Take the host out of service, and test its adapter and memory.");
  }
  if (failed.result == Result::kSlow) {
    return finding("low_bandwidth", Severity::kWarning, "RDMA writes are slow on idle ports",
                   "Check the width and speed of the adapter's PCIe slot, and its NUMA node.");
  }
  if (failed.result == Result::kReceiverNotReady) {
    return finding("receiver_not_ready", Severity::kWarning, "Sends run out of RNR retries",
                   "Look for hung or starved processes on the receiver. The path to it works.");
  }
  if (unfinished && probe == Probe::kTransfer) {
    Finding stall =
        finding("transfer_stalls", Severity::kCritical,
                fmt::format("One-sided transfers stall from {} up", format_bytes(failed.size)),
                "Look in the kernel's log for IOMMU, PCIe or firmware errors, and check the MTU.");
    stall.size_bytes = failed.size;
    return stall;
  }
  if (unfinished && probe != Probe::kConnectCm) {
    return finding("retry_exceeded", Severity::kCritical, "RC connections run out of retries",
                   "Look in the kernel's log for adapter errors, and at the port's counters.");
  }
  // Most jobs connect by hand, and many fabrics carry IP in name only.
  return probe == Probe::kConnectCm
             ? finding("rdmacm_failed", Severity::kInfo, "Connections through librdmacm fail",
                       "If jobs or storage use it, check IP on the fabric and the kernel's log.")
             : finding("connect_failed", Severity::kWarning, "New RC connections fail",
                       "Compare the GID, MTU and partition with a host that works.");
}

void convict_port(Finding& finding, const LinkEnd& port, const std::vector<std::string>& partners) {
  finding.subject = host_subject(port);
  finding.summary = fmt::format("{} on {}, with each of {}.", finding.summary, describe(port),
                                name_hosts(partners));
  // Pings pass, so two partners could still share a bad path that only their QPs hash onto.
  if (finding.code == "retry_exceeded" && partners.size() < 3) {
    finding.severity = Severity::kWarning;
  }
}

void leave_between(Finding& finding, std::vector<std::string> hosts) {
  std::ranges::sort(hosts);
  finding.summary =
      fmt::format("{} between {}; no one host explains it.", finding.summary,
                  hosts.size() == 2 ? hosts[0] + " and " + hosts[1] : name_hosts(hosts));
  if (hosts.size() == 2) {
    finding.subject = {.kind = Subject::Kind::kPair, .hosts = std::move(hosts)};
    finding.action = "Run `ibmedic probe` to each of the two from a third host.";
  } else {
    finding.action = "Look at what these hosts share: their switches, firmware and driver.";
  }
}

Finding not_run(const LinkEnd& from, const Outcome& outcome) {
  return {.code = "check_incomplete",
          .severity = Severity::kWarning,
          .subject = host_subject(from),
          .summary = fmt::format("The {} probe from {} did not run: {}.", to_string(outcome.probe),
                                 describe(from), outcome.detail),
          .action = "Run the command again."};
}

}  // namespace ibmedic
