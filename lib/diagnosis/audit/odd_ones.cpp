#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "lib/base/hostlist.hpp"
#include "lib/base/text.hpp"
#include "lib/diagnosis/audit/audit.hpp"
#include "lib/diagnosis/audit/odd_ones.hpp"
#include "lib/diagnosis/audit/poll.hpp"
#include "lib/diagnosis/evidence/expected_ports.hpp"
#include "lib/host/traits.hpp"

namespace ibmedic::diagnosis {
namespace {

// A subject has one finding of each code, so further facts become its evidence.
class Findings {
 public:
  void add(Finding finding) {
    const auto [known, fresh] = all_.try_emplace({finding.code, finding.subject}, finding);
    Finding& kept = known->second;
    if (fresh || kept.summary == finding.summary ||
        std::ranges::count(kept.evidence, finding.summary) > 0) {
      return;
    }
    if (finding.severity > kept.severity) {
      std::swap(kept.summary, finding.summary);
      kept.severity = finding.severity;
      kept.action = finding.action;
    }
    kept.evidence.push_back(std::move(finding.summary));
  }

  std::vector<Finding> take() {
    std::vector<Finding> findings;
    findings.reserve(all_.size());
    for (auto& [key, finding] : all_) {
      findings.push_back(std::move(finding));
    }
    return findings;
  }

 private:
  std::map<std::pair<std::string, Subject>, Finding> all_;
};

void judge_versions(const Poll<std::string>& poll, const std::string& what,
                    const std::string& board, Findings& findings) {
  const std::string with_board = board.empty() ? "" : " with board " + board;
  if (poll.is_split() && !poll.has_norm()) {
    findings.add(
        {.code = "mixed_versions",
         .summary = fmt::format("Hosts{} differ in {}: {}.", with_board, what, poll.text()),
         .action = "Finish the upgrade, or keep each job within one version."});
  }
  poll.for_each_odd([&](const std::string& version, const Voter& odd) {
    // One that is ahead is where an upgrade begins, and one that is behind was missed by it.
    const bool behind = strverscmp(version.c_str(), poll.usual().c_str()) < 0;
    findings.add(
        {.code = "version_mismatch",
         .severity = behind && what != "ibmedic" ? Severity::kWarning : Severity::kInfo,
         .subject = audit::whole_host(odd.host->name),
         .summary = fmt::format("{} has {} {}, and {} hosts{} have {}.", odd.host->name, what,
                                version, poll.usual_hosts(), with_board, poll.usual()),
         .action = "Give it the version of the others, unless it is trying a new one."});
  });
}

void judge_mtus(const Poll<std::uint32_t>& poll, Findings& findings) {
  poll.for_each_odd([&](std::uint32_t mtu, const Voter& odd) {
    findings.add(
        {.code = "mtu_mismatch",
         .severity = Severity::kWarning,
         .subject = odd.subject(),
         .summary = fmt::format("{} has an RDMA MTU of {}, and {} other hosts have {}.",
                                describe(odd.subject()), mtu, poll.usual_hosts(), poll.usual()),
         .action = odd.port->infiniband
                       ? "Compare its switch port's MTU and its firmware settings with the others'."
                       : "Give its interface the MTU of the others."});
  });
}

void judge_gpu_distances(const Poll<std::ptrdiff_t>& poll, Findings& findings) {
  poll.for_each_odd([&](std::ptrdiff_t distance, const Voter& odd) {
    if (distance > poll.usual()) {
      findings.add(
          {.code = "gpu_far",
           .severity = Severity::kWarning,
           .subject = host_subject({.host = odd.host->name, .device = odd.port->device}),
           .summary = fmt::format(
               "The way from {} {} to its nearest GPU is by a {}, and on {} like hosts by a {}.",
               odd.host->name, odd.port->device, host::kGpuDistances.at(distance),
               poll.usual_hosts(), host::kGpuDistances.at(poll.usual())),
           .action = "Compare its `lspci -t` with another host's: the card is in another slot, or "
                     "a GPU is missing."});
    }
  });
}

void judge_qos(const Poll<std::string>& poll, Findings& findings) {
  poll.for_each_odd([&](const std::string& qos, const Voter& odd) {
    findings.add(
        {.code = "qos_mismatch",
         .severity = Severity::kWarning,
         .subject = odd.subject(),
         .summary = fmt::format("{} has {}; {} like hosts have {}.", describe(odd.subject()), qos,
                                poll.usual_hosts(), poll.usual()),
         .action = "Set it as theirs, with `dcb` or `mlnx_qos`. These settings do not outlast a "
                   "reboot."});
  });
}

// Ports of one board, in one place: the same device name and number.
void judge_place(const std::vector<Voter>& ports, Findings& findings) {
  Poll<double> rates;
  Poll<std::uint32_t> mtus;
  Poll<std::ptrdiff_t> distances;
  Poll<std::string> settings;
  for (const Voter& one : ports) {
    if (const auto* distance =
            std::ranges::find(host::kGpuDistances, trait::of(*one.port, trait::kToGpu));
        distance != host::kGpuDistances.end()) {
      distances.add(distance - host::kGpuDistances.begin(), one);
    }
    if (const std::string qos = trait::of(*one.port, trait::kQos); !qos.empty()) {
      settings.add(qos, one);
    }
    if (one.port->gbps > 0) {
      rates.add(one.port->gbps, one);
    }
    if (one.port->infiniband && one.port->address.mtu > 0) {
      mtus.add(one.port->address.mtu, one);
    }
  }
  rates.for_each_odd([&](double gbps, const Voter& odd) {
    if (gbps < rates.usual()) {
      findings.add(audit::slow_link(odd.host->name, *odd.port,
                                    fmt::format("the same port of {} like hosts runs at {:g} Gb/s",
                                                rates.usual_hosts(), rates.usual())));
    }
  });
  judge_mtus(mtus, findings);
  judge_gpu_distances(distances, findings);
  judge_qos(settings, findings);
}

// A login node may have the compute nodes' board and fewer of it, so the name must be alike too.
void judge_port_counts(const std::string& board, const std::vector<Voter>& ports,
                       const ExpectedPorts& expected, Findings& findings) {
  std::map<std::string, Poll<std::ptrdiff_t>> families;
  const HostStatus* last = nullptr;
  for (const Voter& one : ports) {
    const HostStatus& host = *one.host;
    const bool explained =
        host.booting || expected.contains(host.name) ||
        std::ranges::any_of(host.ports, &PortStatus::missing) ||
        std::ranges::count(host.findings, "ports_missing", &Finding::code) > 0 ||
        std::ranges::count(host.findings, "adapter_in_container", &Finding::code) > 0;
    if (std::exchange(last, &host) == &host || explained) {
      continue;
    }
    families[name_family(host.name)].add(
        std::ranges::count_if(host.ports,
                              [&](const PortStatus& port) {
                                return port.in_use && trait::of(port.info, trait::kBoard) == board;
                              }),
        one);
  }
  for (const auto& [family, poll] : families) {
    poll.for_each_odd([&](std::ptrdiff_t count, const Voter& odd) {
      if (count < poll.usual()) {
        findings.add({.code = "port_count_low",
                      .severity = Severity::kWarning,
                      .subject = audit::whole_host(odd.host->name),
                      .summary = fmt::format("{} uses {} of board {}, and {} like hosts use {}.",
                                             odd.host->name, count_of(count, "port"), board,
                                             poll.usual_hosts(), poll.usual()),
                      .action = "Compare its ibstat and lspci with another host's."});
      }
    });
  }
}

void judge_board(const std::string& board, const std::vector<Voter>& ports, Findings& findings) {
  for (const char* what : {trait::kFirmware, trait::kDriver, trait::kKernel, trait::kLibrary}) {
    Poll<std::string> poll;
    for (const Voter& one : ports) {
      // The kernel's version matters as that of a driver which has none of its own.
      const bool moot = std::string_view(what) == trait::kKernel &&
                        trait::of(*one.port, trait::kDriver).find(' ') != std::string::npos;
      if (const std::string version = trait::of(*one.port, what); !version.empty() && !moot) {
        poll.add(version, one);
      }
    }
    // Without a board, nothing says that two adapters take the same firmware or driver.
    if (!board.empty() || std::string_view(what) == trait::kLibrary) {
      judge_versions(poll, what, board, findings);
    }
  }
  if (board.empty()) {
    return;
  }
  std::map<std::pair<std::string, bool>, std::vector<Voter>> places;
  for (const Voter& one : ports) {
    places[{one.port->key(), one.port->infiniband}].push_back(one);
  }
  for (const auto& [place, alike] : places) {
    judge_place(alike, findings);
  }
}

// Nothing negotiates these on RoCE, so they matter whatever the boards.
void judge_roce_group(const Group& group, Findings& findings) {
  Poll<std::uint32_t> mtus;
  Poll<int> gid_indexes;
  for (const Member& member : group.members) {
    const Voter one{member.host->status.get(), &info_of(member)};
    mtus.add(one.port->address.mtu, one);
    gid_indexes.add(one.port->gid_index, one);
  }
  const std::string& subnet = info_of(group.members.front()).subnet;
  judge_mtus(mtus, findings);
  if (mtus.is_split() && !mtus.has_norm()) {
    findings.add({.code = "mtu_mismatch",
                  .severity = Severity::kWarning,
                  .summary = fmt::format("RoCE ports in reach of {} differ in MTU: {}.", subnet,
                                         mtus.text()),
                  .action = "Give all their interfaces one MTU, which the switches allow."});
  }
  if (gid_indexes.is_split()) {
    findings.add({.code = "gid_mismatch",
                  .summary = fmt::format("RoCE ports in reach of {} differ in GID index: {}.",
                                         subnet, gid_indexes.text()),
                  .action = "Let jobs choose the GID themselves: one fixed index, as in "
                            "NCCL_IB_GID_INDEX, is wrong on some of these hosts."});
  }
}

}  // namespace

std::vector<Finding> find_odd_ones(const Evidence& evidence, const Membership& membership) {
  std::map<std::string, std::vector<Voter>> boards;
  Poll<std::string> agents;
  for (const auto& [name, record] : evidence.hosts()) {
    if (record.departed) {
      continue;
    }
    agents.add(record.status->version, {record.status.get()});
    for (const PortStatus& port : record.status->ports) {
      if (audit::is_working(port)) {
        boards[trait::of(port.info, trait::kBoard)].push_back({record.status.get(), &port.info});
      }
    }
  }
  Findings findings;
  const ExpectedPorts expected = find_expected_ports(evidence.hosts());
  for (const auto& [board, ports] : boards) {
    judge_board(board, ports, findings);
    if (!board.empty()) {
      judge_port_counts(board, ports, expected, findings);
    }
  }
  judge_versions(agents, "ibmedic", "", findings);
  for (const Group& group : membership.groups()) {
    if (!info_of(group.members.front()).infiniband) {
      judge_roce_group(group, findings);
    }
  }
  return findings.take();
}

}  // namespace ibmedic::diagnosis
