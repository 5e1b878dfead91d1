// What a PingPong does for the flows to routed peers.

#include "lib/host/interfaces.hpp"
#include "probes/ping_pong.hpp"

namespace ibmedic::probes {

void PingPong::mark_flow(Datagram& datagram, const Gid& to) {
  if (rdma::is_routed(port_->info, to)) {
    const Instant now = Clock::now();
    flows_.note_sent(datagram.to, to, datagram.flow, now);
    datagram.hops = flows_.hops_from(datagram.to);
    datagram.loses = !datagram.reply && flows_.has_just_lost(datagram.to, datagram.flow, now);
  }
}

void PingPong::note_hops(const Datagram& datagram, std::span<const std::byte> header) {
  const Instant now = Clock::now();
  flows_.note_arrival(datagram.from, rdma::count_hops(header, host::is_ipv4(datagram.gid)),
                      datagram.hops, now);
  if (datagram.loses) {
    flows_.note_loss(datagram.from, datagram.flow, now);
  }
}

ibv_qp* PingPong::sender_of(Flow flow) const {
  const std::vector<rdma::QueuePair>& senders = channel_.queues()->senders;
  return flow == 0 || senders.empty() ? channel_.qp() : senders.at(flow - 1).get();
}

FlowHeader PingPong::header_of(const Gid& to, Flow flow) const {
  const std::uint32_t label = addresses_.label_of(to, flow);
  const std::uint32_t qpn =
      channel_.queues()->senders.empty() ? this->qpn() + flow : sender_of(flow)->qp_num;
  return {
      .from = port_->info.address.gid,
      .to = to,
      .source_port = label != 0 ? rdma::source_port_of_label(label) : rdma::source_port_of_qp(qpn),
      .label = label,
      .traffic_class = rdma::traffic_class_of(port_->info, port_->path),
      .interface = port_->info.interface};
}

}  // namespace ibmedic::probes
