#include <fmt/format.h>

#include <algorithm>

#include "lib/diagnosis/sweep/outages.hpp"

namespace ibmedic::fabric {
namespace {

constexpr const char* kCheckCable =
    "Reseat or replace the cable; if it was removed on purpose, run `ibmedic forget`.";

Finding common(const Outage& outage, const HostStates& hosts) {
  Finding finding{.code = "link_down",
                  .severity = Severity::kCritical,
                  .subject = outage.subject,
                  .alternatives = outage.alternatives};
  std::ranges::set_difference(outage.cut_off_hosts, hosts.departed,
                              std::back_inserter(finding.cut_off_hosts));
  if (outage.subject.kind == Subject::Kind::kLink) {
    finding.crossing_hosts = outage.links[0]->absence->crossing_hosts;
    if (const std::string& why = outage.links[0]->history.last_down;
        !why.empty() && outage.kind == Outage::Kind::kLinkDown) {
      finding.evidence.push_back(why);
    }
  }
  return finding;
}

std::string was_up(const Outage& outage, double now, std::string_view remark) {
  const double seconds = now - outage.links[0]->absence->since;
  return fmt::format("The link was up, and {}{}.",
                     seconds < 1 ? "is down now" : "has been down for " + format_seconds(seconds),
                     remark);
}

// Where all of a host's links are down, `outages` has one for each.
Finding host_links_down(const std::vector<const Outage*>& outages, const HostStates& hosts,
                        double now, bool live) {
  const std::string& host = outages[0]->subject.ends[0].host;
  const bool alive = hosts.reporting.contains(host) || outages[0]->host_has_link;
  const char* doubt = alive ? "" : "; the host may be off or rebooting";
  Finding finding = common(*outages[0], hosts);
  if (outages.size() == 1) {
    // Nothing drains a host on the word of two snapshots, so they keep the code's own severity.
    finding.severity = alive || !live ? Severity::kCritical : Severity::kWarning;
    finding.summary = was_up(*outages[0], now, doubt);
    finding.action = alive ? kCheckCable : "If the host is running, reseat or replace its cable.";
    return finding;
  }
  finding.severity = alive ? Severity::kCritical : Severity::kWarning;
  finding.subject = {.kind = Subject::Kind::kHost, .host = host};
  finding.summary = fmt::format("All {} links of {} are down{}.", outages.size(), host, doubt);
  finding.action =
      alive ? "Check the host's adapters and their driver." : "Check that the host is running.";
  for (const Outage* outage : outages) {
    finding.evidence.push_back(describe(outage->subject));
  }
  return finding;
}

Finding link_disabled(const Outage& outage, const HostStates& hosts, double now) {
  Finding finding = common(outage, hosts);
  finding.code = "link_disabled";
  finding.severity = Severity::kInfo;
  finding.summary = was_up(outage, now, ", by command and with no fault of its cable");
  return finding;
}

Finding fabric_outage(const Outage& outage, const HostStates& hosts, double now) {
  Finding finding = common(outage, hosts);
  const std::string links = count_of(outage.links.size(), "link");
  const std::string victims =
      finding.cut_off_hosts.empty()
          ? ""
          : ", which cuts off " + count_of(finding.cut_off_hosts.size(), "host");
  switch (outage.kind) {
    case Outage::Kind::kLinkDown:
      finding.summary = was_up(outage, now, victims);
      finding.action =
          outage.alternatives.empty()
              ? kCheckCable
              : "Check that the switch behind it has power; then reseat or replace the cable.";
      return finding;
    case Outage::Kind::kLinkSilent:
      finding.code = "link_silent";
      finding.severity = Severity::kWarning;
      finding.summary = "The link is up, but no management packet gets across it and back.";
      finding.action = "Reset the port; replace the cable if that does not help.";
      return finding;
    case Outage::Kind::kSwitchDown:
      finding.code = "switch_down";
      finding.summary =
          fmt::format("All {} that lead to {} are down{}.", links, outage.subject.name, victims);
      finding.action =
          "Check the switch's power and console; if it was removed on purpose, run `ibmedic "
          "forget`.";
      break;
    case Outage::Kind::kSwitchIsolated:
      finding.code = "switch_down";
      finding.summary = fmt::format(
          "{} has lost its {} to the rest of the fabric{}; the sweep cannot see past it.",
          outage.subject.name, links, victims);
      finding.action = "Check the switch's uplinks, and the switches at their far ends.";
      break;
    case Outage::Kind::kSwitchSilent:
      finding.code = "switch_silent";
      finding.severity = Severity::kWarning;
      finding.summary = fmt::format(
          "{} has links up but answers no management packet, so it and what lies behind it were "
          "not checked.",
          outage.subject.name);
      finding.action =
          "Look at the switch's console: it may still forward, but cannot take new routes.";
      break;
  }
  for (const KnownLink* link : outage.links) {
    finding.evidence.push_back(describe(link->subject()));
  }
  finding.evidence = abridged(std::move(finding.evidence));
  return finding;
}

}  // namespace

std::vector<Finding> outage_findings(const std::vector<Outage>& outages, const HostStates& hosts,
                                     double now, bool live) {
  std::vector<Finding> findings;
  std::map<std::string, std::vector<const Outage*>> dark_hosts;
  for (const Outage& outage : outages) {
    const bool host_link = outage.kind == Outage::Kind::kLinkDown && !outage.links[0]->is_trunk() &&
                           outage.alternatives.empty();
    const std::string& host = outage.links[0]->ends[0].label.host;
    if (outage.kind == Outage::Kind::kLinkDown && outage.links[0]->absence->by_command &&
        outage.cut_off_hosts.empty()) {
      if (!hosts.departed.contains(host)) {
        findings.push_back(link_disabled(outage, hosts, now));
      }
    } else if (!host_link) {
      findings.push_back(fabric_outage(outage, hosts, now));
    } else if (hosts.departed.contains(host) ||
               (hosts.silent.contains(host) && !outage.links[0]->absence->own_fault)) {
      // A link that went with its switch says no more of the host than its silence does.
      continue;
    } else if (host.empty() || outage.host_has_link) {
      findings.push_back(host_links_down({&outage}, hosts, now, live));
    } else {
      dark_hosts[host].push_back(&outage);
    }
  }
  for (const auto& [host, links] : dark_hosts) {
    findings.push_back(host_links_down(links, hosts, now, live));
  }
  return findings;
}

}  // namespace ibmedic::fabric
