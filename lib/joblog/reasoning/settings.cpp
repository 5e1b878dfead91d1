// Limits and settings that stop a job from setting up its connections.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lib/joblog/reasoning/inquiry.hpp"

namespace ibmedic::joblog {
namespace {

using Reach = Verdict::Reach;

bool is_call(const Event& event, std::initializer_list<std::string_view> words) {
  return event.kind == Kind::kCallFailed && std::ranges::any_of(words, [&](std::string_view word) {
           return event.detail.find(word) != std::string::npos;
         });
}

bool addresses_peer(const Event& event) { return is_call(event, {"modify", "_ah"}); }
bool registers(const Event& event) { return is_call(event, {"_reg"}); }
bool creates(const Event& event) {
  return event.kind == Kind::kCallFailed && !addresses_peer(event) && !registers(event);
}
bool lacks_memory(const Event& event) {
  return event.error.empty() || event.error == "Cannot allocate memory";
}

// "ibv_reg_mr failed (Bad address) on n01"
std::string failure_of(const Events& events) {
  const Event& first = *events.front();
  return fmt::format("{} failed{}{}", first.detail,
                     first.error.empty() ? "" : " (" + first.error + ")", on_whom(events));
}

void stop(Inquiry& inquiry, const Events& events, const char* code, const std::string& summary,
          const std::string& action) {
  inquiry.conclude(
      events,
      at_printers(
          events,
          {.code = code, .severity = Severity::kCritical, .summary = summary, .action = action}),
      Reach::kJob);
}

void judge_memlock(Inquiry& inquiry) {
  constexpr const char* kFix =
      "Make `ulimit -l` unlimited inside the job: LimitMEMLOCK=infinity for slurmd, "
      "PropagateResourceLimitsExcept=MEMLOCK in slurm.conf, or --ulimit memlock=-1 for a "
      "container. A login shell's limit proves nothing.";
  const Events limits = inquiry.open(of_kind({Kind::kMemlock}));
  const bool out_of_qps = !inquiry.all(of_kind({Kind::kQpLimit})).empty();
  const Events failed = inquiry.open([&](const Event& event) {
    if (event.kind == Kind::kMemlock) {
      return !event.error.empty();
    }
    // Without a word of the limit, a QP that fails is likelier one too many.
    const bool locks = registers(event) || (!out_of_qps && is_call(event, {"_cq"})) ||
                       (!limits.empty() && creates(event));
    return locks && lacks_memory(event);
  });
  const std::string limit = detail_of(limits);
  if (!failed.empty()) {
    inquiry.dismiss(limits);
    stop(inquiry, failed, "memlock_low",
         fmt::format("{}: {}.",
                     failed.front()->kind == Kind::kMemlock
                         ? "Open MPI could not lock memory" + on_whom(failed)
                         : failure_of(failed),
                     limit.empty() ? "most likely the job may lock too little memory"
                                   : "the job may lock only " + limit + " of memory"),
         kFix);
  } else if (!limits.empty()) {
    inquiry.conclude(
        limits,
        at_printers(limits,
                    {.code = "memlock_low",
                     .severity = Severity::kWarning,
                     .summary = fmt::format("The job may lock only {} of memory{}.",
                                            limit.empty() ? "a part" : limit, on_whom(limits)),
                     .action = limit.empty() ? "Raise mlx4_core's log_num_mtt until the adapter "
                                               "can register twice the host's memory."
                                             : kFix}));
  }
}

void judge_resources(Inquiry& inquiry) {
  const Events exhausted = inquiry.open([](const Event& event) {
    return event.kind == Kind::kQpLimit || (creates(event) && lacks_memory(event));
  });
  if (!exhausted.empty()) {
    const Events calls = only(exhausted, creates);
    const bool certain = calls.size() < exhausted.size();
    stop(inquiry, exhausted, "qp_create_failed",
         fmt::format("{}: the adapter {} out of QPs or other objects.",
                     calls.empty() ? "The firmware refused a command" + on_whom(exhausted)
                                   : failure_of(calls),
                     certain ? "is" : "is likely"),
         fmt::format("Count them with `rdma resource` while the job runs, and use fewer (fewer "
                     "ranks a host, or UCX_TLS=dc,sm,self).{}",
                     certain ? " Raising memlock will not help."
                             : " Rule out memlock with `ibmedic check` inside the job."));
  }
  if (const Events busy = inquiry.open(of_kind({Kind::kNoContext})); !busy.empty()) {
    stop(inquiry, busy, "qp_create_failed",
         fmt::format("The Omni-Path adapter{} has no free context for more ranks.", on_whom(busy)),
         "Run fewer ranks there, or set PSM2_SHAREDCONTEXTS=1. Look for processes that an earlier "
         "job left.");
  }
  if (const Events refused = inquiry.open(registers); !refused.empty()) {
    stop(inquiry, refused, "registration_failed",
         failure_of(refused) + ": the driver refused this memory.",
         "For GPU memory, load nvidia-peermem or use DMA-BUF; otherwise check the buffer that the "
         "program passes.");
  }
  if (const Events refused = inquiry.open(creates); !refused.empty()) {
    stop(inquiry, refused, "qp_create_failed", failure_of(refused) + ".",
         "Run `ibmedic check` inside the job there: it names the step and the limit.");
  }
  if (const Events shared = inquiry.open(of_kind({Kind::kSharedMemory})); !shared.empty()) {
    // The line that names a host says more than a help box's summary of it.
    const Events named = only(shared, [](const Event& event) { return !event.local.host.empty(); });
    inquiry.dismiss(shared);
    inquiry.conclude(
        named.empty() ? shared : named,
        at_printers(shared, {.code = "shared_memory_failed",
                             .severity = Severity::kWarning,
                             .summary = fmt::format("Ranks{} could not get shared memory; the "
                                                    "network is not involved.",
                                                    on_whom(shared)),
                             .action = "Check the size of /dev/shm, the limits and leftovers in "
                                       "`ipcs -lm` and `ipcs -m`, and that all ranks of a host "
                                       "share one IPC namespace."}),
        Reach::kJob);
  }
}

void judge_addressing(Inquiry& inquiry) {
  if (const Events events = inquiry.open(of_kind({Kind::kPartition})); !events.empty()) {
    const std::string pkey = detail_of(events);
    stop(inquiry, events, "pkey_mismatch",
         fmt::format("The port{} is not a full member of {}.", on_whom(events),
                     pkey.empty() ? "the job's partition" : "partition " + pkey),
         "Add it to that partition in the subnet manager's partitions.conf, or give the job a "
         "P_Key from /sys/class/infiniband/*/ports/*/pkeys.");
  }

  const Events mixed_hosts = inquiry.all(
      [](const Event& event) { return event.kind == Kind::kRdmaInUse && !event.detail.empty(); });
  const Events mixed = inquiry.open([&](const Event& event) {
    return event.kind == Kind::kMixedLinkLayers ||
           (!mixed_hosts.empty() && addresses_peer(event) && event.error == "Invalid argument");
  });
  if (!mixed.empty()) {
    const std::string ports = detail_of(mixed_hosts);
    stop(inquiry, mixed, "port_unusable",
         fmt::format("The job uses Ethernet and InfiniBand ports together{}, and they cannot "
                     "connect to each other.",
                     on_whom(mixed)),
         ports.empty() ? "Name the ports of one link layer in NCCL_IB_HCA; `ibstat` shows each's."
                       : fmt::format("Leave the Ethernet ports out: NCCL_IB_HCA=^={}.", ports));
  }

  const Events bad_gid = inquiry.open([](const Event& event) {
    return addresses_peer(event) &&
           (event.error == "No such device" || event.error == "No data available" ||
            event.error == "Cannot assign requested address");
  });
  if (!bad_gid.empty()) {
    stop(inquiry, bad_gid, "gid_mismatch",
         failure_of(bad_gid) + ": the chosen GID index has no usable address there.", kGidFix);
  }

  if (const Events invalid = inquiry.open([](const Event& event) {
        return addresses_peer(event) &&
               (event.error == "Invalid argument" || event.error == "Remote I/O error");
      });
      !invalid.empty()) {
    stop(inquiry, invalid, "port_unusable",
         failure_of(invalid) +
             ": the port does not accept the peer's kind of address, the GID index or the "
             "service level.",
         "Look with `ibstat` for an Ethernet port among InfiniBand ones, and leave it out with "
         "NCCL_IB_HCA or UCX_NET_DEVICES.");
  }

  if (const Events events = inquiry.open(addresses_peer); !events.empty()) {
    const Endpoint& peer = events.front()->peer;
    inquiry.conclude(
        events,
        {.code = "connect_failed",
         .severity = Severity::kWarning,
         .subject = job_subject(),
         .summary = fmt::format(
             "{}: {}there is no route from that port to {}, as is normal between "
             "separate rails.",
             failure_of(events), events.front()->error.empty() ? "the GID index is wrong, or " : "",
             peer.name().empty() ? "its peer" : peer.name()),
         .action = fmt::format("Keep the job to ports that reach each other (NCCL_CROSS_NIC=0, "
                               "NCCL_IB_HCA, UCX_NET_DEVICES). If these two should, run {}.",
                               probe_command(events.front()->local.host, peer))},
        Reach::kJob);
  }
}

void judge_mtu(Inquiry& inquiry) {
  const Events failed = inquiry.open([](const Event& event) {
    return event.kind == Kind::kQueueError ||
           (event.kind == Kind::kCompletion &&
            (event.number == kLocalLength || event.number == kRemoteInvalidRequest ||
             event.number == kRemoteAccess || event.number == kBadResponse));
  });
  const Events printed = inquiry.all(of_kind({Kind::kMtu}));
  std::map<std::int64_t, Events> by_size;
  for (const Event* event : printed) {
    by_size[event->number].push_back(event);
  }
  if (failed.empty() || by_size.size() < 2) {
    return;
  }
  std::vector<std::string> sizes;
  Finding finding{.code = "mtu_mismatch",
                  .severity = Severity::kCritical,
                  .subject = job_subject(),
                  .action =
                      "Give all RDMA interfaces one MTU (`ip link set DEV mtu`), and compare "
                      "active_mtu in `ibv_devinfo`."};
  for (const auto& [size, events] : by_size) {
    sizes.push_back(fmt::format("{}{}", size, on_whom(events)));
    finding.evidence.push_back(inquiry.cite(*events.front()));
  }
  finding.summary = fmt::format("Transfers were rejected, and the ports' MTUs differ: {}.",
                                fmt::join(sizes, ", "));
  inquiry.conclude(failed, std::move(finding), Reach::kJob);
}

}  // namespace

void judge_settings(Inquiry& inquiry) {
  judge_memlock(inquiry);
  judge_resources(inquiry);
  judge_addressing(inquiry);
  judge_mtu(inquiry);
}

}  // namespace ibmedic::joblog
