#include "daemon/protocol/messages.hpp"

#include <algorithm>
#include <array>

#include "daemon/protocol/fields.hpp"
#include "daemon/protocol/unpack.hpp"
#include "lib/base/error.hpp"

namespace ibmedic {

// NOLINTBEGIN: nlohmann_json finds these by argument-dependent lookup.
IBMEDIC_FIELDS(PortAddress, lid, gid, pkey, mtu, needs_grh)
IBMEDIC_FIELDS(PortInfo, device, number, infiniband, state, physical_state, gbps, guid, address,
               gid_index, pkey_index, sm_lid, sm_guid, ip, subnet, unusable, unsupported,
               saturated_counters, traits, neighbour, neighbour_port)
IBMEDIC_FIELDS(PortStatus, info, epoch, qpn, in_use, missing, expected, auxiliary)
IBMEDIC_FIELDS(HostStatus, name, version, cluster_port, booting, used_ports, ports, findings,
               needs_fabric, system_name)

// The flows travel apart, since a packed tally has no room for more.
static void to_json(protocol::Json& document, const TallyBatch& message) {
  protocol::make_room(document);
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IBMEDIC_PUT_FIELD, port, first, last, tallies))
  if (std::ranges::any_of(message.tallies, &Tally::flow)) {
    std::vector<Flow> flows;
    std::ranges::transform(message.tallies, std::back_inserter(flows), &Tally::flow);
    protocol::put(document, "flows", flows);
  }
}

static void from_json(const protocol::Json& document, TallyBatch& message) {
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IBMEDIC_GET_FIELD, port, first, last, tallies))
  if (const auto field = document.find("flows"); field != document.end()) {
    const std::vector<Flow>& flows = field->get_binary();
    for (std::size_t index = 0; index < std::min(flows.size(), message.tallies.size()); ++index) {
      message.tallies[index].flow = flows[index] % kMostFlows;
    }
  }
}

IBMEDIC_FIELDS(Outcome, probe, result, from, to, started, ended, size, detail, figures)
IBMEDIC_FIELDS(PortCongestion, port, marks, cnps_sent, cnps_received, pausing, paused)
IBMEDIC_FIELDS(FlowTrace, from, to, flow, exact, time, hops)
IBMEDIC_FIELDS(Heartbeat, host, instance, status, attentive_since, batches, outcomes, reached,
               knows_used_ports, leaving, progress, congestion)
IBMEDIC_FIELDS(Testimony, same_port, clean_peers)

namespace audit {
IBMEDIC_FIELDS(UsedPorts::Roles, auxiliary, retired)
}

namespace diagnosis {
IBMEDIC_FIELDS(SavedHost, status, address, used_ports, departed)
IBMEDIC_FIELDS(FabricPorts, name, devices, routed)
}  // namespace diagnosis

namespace fabric {
IBMEDIC_FIELDS(PlannedEnd, name, label, place, guid, number, device)
IBMEDIC_FIELDS(PlannedCable, ends, label, source)
IBMEDIC_FIELDS(Rate, lanes, speed)
IBMEDIC_FIELDS(PortRef, node, port)
IBMEDIC_FIELDS(Port, guid, lid, lmc, link, silent, inactive)
IBMEDIC_FIELDS(Interface, address, label)
IBMEDIC_FIELDS(Node, kind, guid, description, name, host, device, device_id, ports, interfaces)
IBMEDIC_FIELDS(Link, ends, active)
IBMEDIC_FIELDS(NamedFabric, name, first_node)
IBMEDIC_FIELDS(Topology, nodes, links, cabled, fabrics)
IBMEDIC_FIELDS(DirectionErrors, known, sending, waiting, damaged, discarded, retrained, bit_errors)
}  // namespace fabric

namespace recording {
IBMEDIC_FIELDS(Presence, beat, address, first, last)
IBMEDIC_FIELDS(News, beat, arrived)
IBMEDIC_FIELDS(Knocks, first, last, answered)
IBMEDIC_FIELDS(Rates::Transfer, peer, gbps)
IBMEDIC_FIELDS(Rates, port, usual_gbps, transfers)
IBMEDIC_FIELDS(Host, saved, presence, news, clean, knocks, rates, traces)
IBMEDIC_FIELDS(Step::Arc, id, errors)
IBMEDIC_FIELDS(Step, time, model, findings, seconds, arcs, routes_changed_at, stale, fresh, swept,
               paused, forgotten)
IBMEDIC_FIELDS(Head, version, start, end, time, expected_hosts, clear_after_ms, routed, severity,
               fabrics, joins, older, others, silences)
IBMEDIC_FIELDS(Model::Table, ports)
IBMEDIC_FIELDS(Model::Subnet, first_node, tables)
IBMEDIC_FIELDS(Model, topology, subnets)
}  // namespace recording

namespace probes {
IBMEDIC_FIELDS(Offer, purpose, from, to, address, qpn, psn, bytes, seconds, streams, requested)
IBMEDIC_FIELDS(Acceptance, qpn, psn, memory_address, rkey, atomics, busy, ip, cm_port, reads,
               load_unknown)
}  // namespace probes

namespace protocol {
IBMEDIC_FIELDS(Refusal, why)
IBMEDIC_FIELDS(Progress, step)
IBMEDIC_FIELDS(Growth, host, port, counter, amount)
IBMEDIC_FIELDS(Beat, host, instance, status, attentive_since, batches, outcomes, reached,
               peers_version, knows_used_ports, leaving, growth, asks_name, progress, counted_until,
               congestion, traces)
IBMEDIC_FIELDS(Directory, rows)
IBMEDIC_FIELDS(JobHistoryRequest, hosts, pairs, since, until, are_all)
IBMEDIC_FIELDS(Incident, finding, ended)
IBMEDIC_FIELDS(JobHistory, incidents, growth)
IBMEDIC_FIELDS(DocumentRequest, kind, name, port, seconds, limit, to, least)
IBMEDIC_FIELDS(Ack, peers, peers_version, used_ports, forget_ports, findings, silences,
               paused_until, drained, observe_only, expected_ports, name, awaits_proof)
IBMEDIC_FIELDS(StandingRequest, host)
IBMEDIC_FIELDS(HostRequest, slurm_name, proof)
IBMEDIC_FIELDS(ReportReply, json)
IBMEDIC_FIELDS(ForgetRequest, name, port, proof, hosts)
IBMEDIC_FIELDS(SilenceRequest, names, port, seconds, reason, proof, allow_jobs, from, by,
               with_leaves)
IBMEDIC_FIELDS(PauseRequest, seconds, proof, reason)
IBMEDIC_FIELDS(DrainRequest, host, reason, proof, granted)
IBMEDIC_FIELDS(DrainRecord, host, part, time, holds)
IBMEDIC_FIELDS(ControlState, silences, paused_until, drained, pause_reason, drains, awaited,
               off_before)
IBMEDIC_FIELDS(PlanPiece, cables)
IBMEDIC_FIELDS(RunRequest, name, port, hosts, seconds, takes_busy, wants_page)
IBMEDIC_FIELDS(Verified, record, cables)
IBMEDIC_FIELDS(RunState, step, report, page, verified)
IBMEDIC_FIELDS(LoadRequest, peers, start, seconds)
IBMEDIC_FIELDS(LoadState, done, busy, outcomes, findings)
IBMEDIC_FIELDS(Done, lines)
IBMEDIC_FIELDS(WitnessRequest, port, asker)
IBMEDIC_FIELDS(CheckRequest, peers, deadline)
IBMEDIC_FIELDS(ProbeRequest, host, drills, soak_seconds, proof)
IBMEDIC_FIELDS(AgentState, used_ports, peers, host, slurm_name, roles)
// NOLINTEND

namespace {

// In the order of Message.
constexpr std::array<std::string_view, std::variant_size_v<Message>> kTypes = {
    "refusal",      "progress",       "heartbeat",     "ack",
    "report",       "report_reply",   "forget",        "done",
    "describe",     "host",           "witness",       "testimony",
    "offer",        "acceptance",     "check",         "probe",
    "agent_memory", "saved_host",     "silence",       "pause",
    "drain",        "desk",           "directory",     "directory_reply",
    "recall",       "recollection",   "document",      "standing",
    "own_host",     "plan_piece",     "run",           "poll",
    "run_state",    "verified",       "load",          "load_state",
    "recording",    "recorded_model", "recorded_step", "recorded_host"};
static_assert(!kTypes.back().empty());

template <std::size_t Index = 0>
Message read_body(std::string_view type, const Json& json) {
  if constexpr (Index == kTypes.size()) {
    throw Error("this version does not know the request");
  } else if (type != kTypes[Index]) {
    return read_body<Index + 1>(type, json);
  } else {
    std::variant_alternative_t<Index, Message> body;
    if constexpr (!std::is_empty_v<decltype(body)>) {
      json.get_to(body);
    }
    return body;
  }
}

}  // namespace

bool is_question(const Message& request) {
  return std::holds_alternative<ReportRequest>(request) ||
         std::holds_alternative<DirectoryRequest>(request) ||
         std::holds_alternative<DocumentRequest>(request) ||
         std::holds_alternative<JobHistoryRequest>(request) ||
         std::holds_alternative<StandingRequest>(request);
}

std::string encode(const Message& message, Instant now) {
  message_time = now;
  Json json = Json::object();
  std::visit(
      [&]<typename Body>(const Body& body) {
        if constexpr (!std::is_empty_v<Body>) {
          json = body;
        }
      },
      message);
  json["type"] = kTypes.at(message.index());
  std::string bytes;
  Json::to_msgpack(json, bytes);
  return bytes;
}

Message decode(std::string_view bytes, Instant now, int most_values) {
  message_time = now;
  try {
    const Json json = unpack(bytes, most_values);
    return read_body(json.at("type").get<std::string>(), json);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(std::string("a message is malformed: ") + error.what());
  }
}

}  // namespace protocol
}  // namespace ibmedic
