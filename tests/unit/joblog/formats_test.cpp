// Each message of each source, and what is read from it. All lines are made up.

#include "tests/unit/joblog/logs.hpp"

namespace ibmedic::joblog {
namespace {

struct Sample {
  std::string text;
  Kind kind;
  std::string fields;  // as fields_of() writes them
};

std::string fields_of(const Event& event) {
  std::string text;
  const auto add = [&](const std::string& part) {
    text += part.empty() || part == "0" ? "" : (text.empty() ? "" : "|") + part;
  };
  add(event.local.host);
  add(event.local.rank);
  add(event.local.device);
  add(event.peer.name().empty() ? "" : "to " + event.peer.name());
  add(std::to_string(event.number));
  add(event.kind == Kind::kNotice || event.kind == Kind::kNoDevice ? "" : event.detail);
  add(event.error);
  add(event.roce ? "RoCE" : "");
  return text;
}

void check(const std::string& prefix, const std::vector<Sample>& samples) {
  for (const Sample& sample : samples) {
    SCOPED_TRACE(sample.text);
    const Log log = read_texts({prefix + sample.text + "\n"});
    if (log.events().empty()) {
      ADD_FAILURE() << "not read";
      continue;
    }
    EXPECT_EQ(log.events().front().kind, sample.kind);
    EXPECT_EQ(fields_of(log.events().front()), sample.fields);
  }
}

using enum Kind;

TEST(Formats, NcclCompletionsOfEachRelease) {
  const std::string from = "Got completion from peer 192.0.2.7<40001> with ";
  check("n01:10:20 [0] transport/net_ib.cc:800 NCCL WARN NET/IB : ",
        {{"Got completion with error 12, opcode 0, len 0, vendor err 129", kCompletion, "n01|12"},
         {from + "error 4, opcode 32611, len 9, vendor err 81", kCompletion, "n01|to 192.0.2.7|4"},
         {from + "error 12, opcode 0, len 0, vendor err 129 (Recv) localGid ::ffff:198.51.100.1 "
                 "remoteGid ::ffff:198.51.100.7",
          kCompletion, "n01|to 192.0.2.7|12|RoCE"},
         {from + "status=5 opcode=0 len=0 vendor err 249 (Recv) localGid fe80::1 remoteGidsfe80::7",
          kCompletion, "n01|to 192.0.2.7|5|RoCE"},
         {from + "status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) reqSize=8 vendor_err=129 "
                 "req_type=Send hca mlx5_bond_0",
          kCompletion, "n01|mlx5_bond_0|to 192.0.2.7|12"},
         {"Got completion from peer fe80::2:3%ib0<7> with error 13, opcode 0", kCompletion,
          "n01|to fe80::2:3%ib0|13"}});
  check("[2025-03-04 10:11:12] n01:10:20 [0] net_ib/p2p.cc:688 (ncclIbTest) NCCL WARN NET/IB: ",
        {{from + "status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129  hca mlx5_3",
          kCompletion, "n01|mlx5_3|to 192.0.2.7|12"}});
}

TEST(Formats, NcclEventsAndCalls) {
  check(
      "n01:10:20 [0] misc/x.cc:8 NCCL WARN ",
      {{"NET/IB : Got async event : port error", kPortDown, "n01|10|port error"},
       {"NET/IB : mlx5_0:1 Got async event : port active", kPortUp, "n01|mlx5_0|9|port active"},
       {"NET/IB : mlx5_0:1 Got async error event: client reregistration", kNotice, "n01|mlx5_0|17"},
       {"NET/IB : mlx5_0:1 Got non-fatal async event: port error(10)", kPortDown,
        "n01|mlx5_0|10|port error"},
       {"NET/IB : mlx5_0:1 async fatal event: local catastrophic error", kAdapterFailed,
        "n01|mlx5_0|8|local catastrophic error"},
       {"NET/IB : mlx5_0:1 async fatal event on CQ (0x7f00) handle=3 cqe=9: CQ error", kQueueError,
        "n01|mlx5_0|CQ error"},
       {"NET/IB : mlx5_0:1 GID table changed", kGidChange, "n01|mlx5_0"},
       {"Call to ibv_reg_mr failed", kCallFailed, "n01|ibv_reg_mr"},
       {"Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory", kCallFailed,
        "n01|ibv_reg_mr_iova2|Cannot allocate memory"},
       {"Call to ibv_modify_qp failed with error Invalid argument errno 22", kCallFailed,
        "n01|ibv_modify_qp|Invalid argument"},
       {"Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_1:1, curr state "
        "INIT, next state RTR, local GID index 3, local GID ::ffff:198.51.100.1, remote GID "
        "::ffff:198.51.100.7",
        kCallFailed, "n01|mlx5_1|to ::ffff:198.51.100.7|ibv_modify_qp|Connection timed out"},
       {"Failed to open libibverbs.so[.1]", kNoDevice, "n01"},
       {"NET/IB : Unable to open device mlx5_0", kNoDevice, "n01|mlx5_0"},
       {"NET/IB : Remote RoCE device is incompatible with the local [0]mlx5_0:1/IB. Try",
        kMixedLinkLayers, "n01|mlx5_0"},
       {"socketProgress: Connection closed by remote peer n07-ib.example.com<40001>", kPeerClosed,
        "n01|to n07-ib.example.com"},
       {"socketStartConnect: Connect to 192.0.2.7<4> failed : No route to host", kSocketFailed,
        "n01|to 192.0.2.7|No route to host"},
       {"Error while creating shared memory segment /dev/shm/nccl-x (size 9)", kSharedMemory,
        "n01"},
       {"Cuda failure 2 'out of memory'", kOutOfMemory, "n01|a GPU error"}});
}

TEST(Formats, Ucx) {
  const std::string prefix = "[n01:981  :0:981] ib_mlx5_log.c:177  ";
  const std::string retry = "Transport retry count exceeded on mlx5_0:1/";
  const std::string syndrome = " (synd 0x15 vend 0x81 hw_synd 0/0)\n" + prefix;
  check(
      prefix,
      {{"FATAL: Error on QP 0x1a2 wqe[004]: Remote access (synd 0x13 vend 0x88) opcode SEND",
        kCompletion, "n01|10"},
       {"Error on mlx5_3:1 QP 0x1 wqe[7]: Receive-no-ready retry count exceeded (synd 0x16 vend "
        "0x87)",
        kCompletion, "n01|mlx5_3|13"},
       {retry + "IB" + syndrome +
            "RC QP 0x1a2 wqe[4]: SEND s-e [inl len 20] [rqpn 0x2b3 dlid=57 sl=0 port=1]",
        kCompletion, "n01|mlx5_0|to LID 57|12"},
       {retry + "IB" + syndrome + "DCI QP 0x1a2 wqe[4]: SEND s-e [rqpn 0x2b3 rlid 57] [inl len 2]",
        kCompletion, "n01|mlx5_0|to LID 57|12"},
       {retry + "RoCE" + syndrome +
            "DCI QP 0x1 wqe[4]: SEND s-e [rqpn 0x2 rmac 00:00:5e:00:53:07 sgix 3 dgid "
            "::ffff:198.51.100.7 tc 106]",
        kCompletion, "n01|mlx5_0|to ::ffff:198.51.100.7|12|RoCE"},
       {"send completion with error: transport retry counter exceeded [qpn 0x1 wrid 0x5vendor_err "
        "0x81]\n" +
            prefix + "[rqpn 0x9 dlid=49999 sl=0 port=1 dgid=::ffff:198.51.100.7 sgid_index=3]",
        kCompletion, "n01|to ::ffff:198.51.100.7|12|RoCE"},
       {"Fatal: UD endpoint 0x10 to <no debug data>: unhandled timeout error", kPeerSilent,
        "n01"}});
  check(
      "[1700000000.123456] [n01:981  :async]   ib_iface.c:12   UCX  ERROR ",
      {{"Send completion with error on qp 0x1: RNR retry counter exceeded syndrome 0x87",
        kCompletion, "n01|13"},
       {"ibv_create_ah(dlid=49152 sl=0 port=1 dgid=::ffff:198.51.100.7 sgid_index=3) for UD mlx5 "
        "connect on mlx5_1 failed: Connection timed out",
        kCallFailed, "n01|mlx5_1|to ::ffff:198.51.100.7|ibv_create_ah|Connection timed out"},
       {"IB Async event on mlx5_0: port error on port 1", kPortDown, "n01|mlx5_0|10|port error"},
       {"mlx5_0: ibv_create_cq() failed: Cannot allocate memory. Please", kCallFailed,
        "n01|mlx5_0|ibv_create_cq|Cannot allocate memory"},
       {"iface=0x10: failed to create RC QP TX wr:256 sge:4 inl:64 resp:64 RX wr:0 sge:1 resp:64: "
        "Cannot allocate memory",
        kCallFailed, "n01|ibv_create_qp|Cannot allocate memory"},
       {"mlx5dv_devx_obj_create(QP) failed on mlx5_0, syndrome 0x0: Remote I/O error", kCallFailed,
        "n01|mlx5_0|mlx5dv_devx_obj_create|Remote I/O error"},
       {"unable to find specified pkey 0x12 on mlx5_0:1/IB", kPartition, "n01|mlx5_0|0x12"},
       {"no active messages transport to n07:33: self/memory - Destination is unreachable",
        kSetUpFailed, "n01|to n07|finding a transport that both ends have"},
       {"network device 'mlx5_0:1' is not available, please use one or more of: 'eth0'(tcp)",
        kNoDevice, "n01|mlx5_0"},
       {"IB: ibv_fork_init() was disabled or failed, yet a fork() has been issued.", kNotice,
        "n01"}});
  check("", {{"[n01:981  :0:981] Caught signal 11 (Segmentation fault: address not mapped)", kCrash,
              "n01|11|a segmentation fault"}});
}

TEST(Formats, OpenMpi) {
  check("",
        {{"[[100,1],3][btl_openib_component.c:3500:handle_wc] from n01 to: n07.example.org error "
          "polling LP CQ with status RETRY EXCEEDED ERROR status number 12 for wr_id 1f00",
          kCompletion, "n01|rank 3|to n07|12"},
         {"[[100,1],3][x.c:1:handle_wc] from n01 to: unknown error polling HP CQ with status LOCAL "
          "PROTOCOL ERROR status number 4 for wr_id 1",
          kCompletion, "n01|rank 3|4"},
         {"[0,1,2][x.c:7:progress] error polling LP CQ with status 5 for wr_id 4", kCompletion,
          "rank 2|5"},
         {"The InfiniBand retry count between two MPI processes\n\n  Local host:   n01\n"
          "  Local device: mlx4_0\n  Peer host:    n07\n",
          kCompletion, "n01|mlx4_0|to n07|12"},
         {"failed while trying to\nallocate some locked memory.\n  Local host: n01\n"
          "  Device: mlx4_0\n  Memlock limit: 65536",
          kMemlock, "n01|mlx4_0|65536 bytes|Cannot allocate memory"},
         {"create an internal queue.\n  Local host: n01\n  Error: Invalid argument (errno=22)",
          kCallFailed, "n01|ibv_create_qp|Invalid argument"},
         {"but there are no active ports detected\n--------------\n  Local host: other",
          kNoActivePort, ""},
         {"stack has reported a network error event.\n  Local host: n01\n  Error number: 10 (X)",
          kPortDown, "n01|10|port error"},
         {"[n01:10] pml_ucx.c:424  Error: ucp_ep_create(proc=7) failed: Endpoint timeout",
          kPeerSilent, "n01|to rank 7|creating an endpoint|Endpoint timeout"},
         {"[n01:00010] Signal: Bus error (7)", kCrash, "n01|7|a bus error"},
         {"mpirun noticed that process rank 7 with PID 33 on node n07 exited on signal 9 (Killed).",
          kKilled, "n07|rank 7|9"}});
}

TEST(Formats, Mvapich) {
  check("[n01.example.org:mpi_rank_3][handle_cqe] ",
        {{"Msg from 7: wc.status=12 (transport retry counter exceeded), wc.wr_id=0x10", kCompletion,
          "n01|rank 3|to rank 7|12"},
         {"x.c:497: [] Got completion with error 12, vendor code=0x81, dest rank=7", kCompletion,
          "n01|rank 3|to rank 7|12"},
         {"x.c:1000: Got FATAL event local catastrophic error on port 1", kAdapterFailed,
          "n01|rank 3|8|local catastrophic error"},
         {"Got FATAL event 0", kQueueError, "n01|rank 3|CQ error"},
         {"No active HCAs found on the system!!!", kNoActivePort, "n01|rank 3"},
         {"Cannot register vbuf region", kCallFailed, "n01|rank 3|ibv_reg_mr"},
         {"Can't find PKEY INDEX according to given PKEY", kPartition, "n01|rank 3"}});
}

TEST(Formats, LibfabricAndIntelMpi) {
  check("",
        {{"libfabric:10:1700000000:verbs:ep_ctrl:vrb_ep_enable():884<warn> rdma_create_qp: Cannot "
          "allocate memory (12)",
          kCallFailed, "rdma_create_qp|Cannot allocate memory"},
         {"[3] libfabric:10:1700000000::ofi_rxm:cq:fn():10<warn> fi_cq_readerr: err: Input/output "
          "error (5), prov_err: transport retry counter exceeded (12)",
          kCompletion, "rank 3|12"},
         {"MPIDI_OFI_mpi_init_hook(1000): OFI addrinfo() failed (ofi_init.c:1:hook:No data "
          "available)",
          kNoDevice, "No data available"},
         {"create_vni(9)..: OFI get address vector map failed", kSetUpFailed,
          "libfabric's get address vector map"},
         {"[0] MPI startup(): libfabric provider: tcp;ofi_rxm", kTcpInUse, "rank 0"},
         {"n01:rank3: PSM3 can't open nic unit: 0 (err=23)", kSetUpFailed,
          "n01|rank 3|opening PSM3's NIC"}});
}

TEST(Formats, Dapl) {
  check("n01:UCM:d6:37c: 18 us(18 us!!!): DTO completion ERR: status 12, op X, vendor_err 0x81 - ",
        {{"192.0.2.7", kCompletion, "n01|to 192.0.2.7|12"},
         {"0.0.0.0\n[35:n01][dapl_poll_rc.c:13] Intel MPI fatal error: ofa-v2-mlx5_0-1u DTO "
          "operation posted for [305:n07] completed with error.",
          kCompletion, "n01|rank 35|to n07|12"}});
}

TEST(Formats, RdmaCoreAndPerftest) {
  const std::string zeros = "00000000 00000000 00000000 00000000\n";
  check("", {{"mlx5: n01.example.org: got completion with error:\n" + zeros + zeros + zeros +
                  "00000000 00008813 080001a2 000004d2",
              kCompletion, "n01|10"},
             {"libibverbs: Warning: RLIMIT_MEMLOCK is 32768 bytes.", kMemlock, "32768 bytes"},
             {"n01: libibverbs: Warning: no userspace device-specific driver found for /sys/x",
              kNoDevice, "n01"},
             {" local address: LID 0x02 QPN 0x1\n remote address: LID 0x1a QPN 0x2\n"
              " Failed status 12: wr_id 0 syndrom 0x81",
              kCompletion, "to LID 26|12"},
             {" local address: LID 0000 QPN 0x1\n GID: "
              "00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:01\n"
              " remote address: LID 0000 QPN 0x2\n GID: "
              "00:00:00:00:00:00:00:00:00:00:255:255:192:00:02:09\n"
              " Failed status-transport retry counter exceeded (12): wr_id 0 syndrom 0x81",
              kCompletion, "to ::ffff:192.0.2.9|12|RoCE"},
             {" Failed status 12: wr_id 0 syndrom 0x81\n"
              " local address: LID 0x02 QPN 0x1\n remote address: LID 0x1b QPN 0x2",
              kCompletion, "to LID 27|12"},
             {" Port number 1 state is Down", kPortDown, ""},
             {"Couldn't allocate MR", kCallFailed, "ibv_reg_mr"}});
}

TEST(Formats, Kernel) {
  check("Mar  4 10:11:12 n01 kernel: [ 1234.5678] mlx5_core 0000:3b:00.0: ",
        {{"poll_health:790:(pid 0): Fatal error 1 detected", kAdapterFailed,
          "n01|0000:3b:00.0|a fatal error"},
         {"print_health_info:420:(pid 0): Health issue observed, firmware internal error, "
          "severity(3) ERROR:",
          kAdapterFailed, "n01|0000:3b:00.0|3|firmware internal error"},
         {"Port module event: module 0, Cable unplugged", kLinkDown, "n01|0000:3b:00.0"},
         {"Port module event[error]: module 0, Cable error, High Temperature", kCableError,
          "n01|0000:3b:00.0|High Temperature"},
         {"temp_warn:170:(pid 0): High temperature on sensors with bit set 0 1", kOverheated,
          "n01|0000:3b:00.0"},
         {"mlx5_pcie_event:299:(pid 10): Detected insufficient power on the PCIe slot (27W).",
          kNotice, "n01|0000:3b:00.0"},
         {"63.008 Gb/s available PCIe bandwidth, limited by 8.0 GT/s PCIe x8 link at 0000:00:01.0 "
          "(capable of 252.048 Gb/s with 16.0 GT/s PCIe x16 link)",
          kNarrowSlot, "n01|0000:3b:00.0|63.008 Gb/s of the 252.048 Gb/s"}});
}

TEST(Formats, LaunchersAndPrograms) {
  check(
      "",
      {{"srun: error: n07: tasks 3-4: Out Of Memory", kOutOfMemory,
        "n07|rank 3|the out-of-memory killer"},
       {"srun: error: n07: task 3: Aborted (core dumped)", kExit, "n07|rank 3"},
       {"srun: error: Node failure on n07", kHostLost, "n07|Slurm"},
       {"=   BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES\n=   RANK 3 PID 9 RUNNING AT "
        "n07\n=   KILLED BY SIGNAL: 11 (Segmentation fault)",
        kCrash, "n07|rank 3|11|a segmentation fault"},
       {"Root Cause (first observed failure):\n[0]:\n  time      : 2025-01-02_03:04:05\n"
        "  host      : n07.example.org\n  rank      : 9 (local_rank: 1)\n  exitcode  : -9 (pid: 4)",
        kKilled, "n07|PyTorch rank 9|9"},
       {"[rank9]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB",
        kOutOfMemory, "PyTorch rank 9"},
       {"n07 3: ValueError: bad shape", kException, "n07|rank 3|ValueError"}});
}

TEST(Formats, LinesThatOnlyResembleErrorsAreNotRead) {
  for (const char* line : {
           "n1:1:2 [0] NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, retry",
           "[1.2] [n01:981  :0] ib_md.c:1 UCX  DEBUG ibv_reg_mr() failed: Invalid argument",
           "==>   136     ucs_error(\"ibv_create_cq() failed: %m\");",
           " 3  /usr/lib/libibverbs.so.1(ibv_create_qp+0x24) [0x7f00]",
           "n01:10:20 [0] NCCL INFO transport/net.cc:1298 -> 6",
           "[   12.5] igb 0000:01:00.0 eth0: Link down",
           "libfabric:10:core:core:fi_getinfo():9<warn> fi_getinfo: provider verbs returned -61",
       }) {
    EXPECT_TRUE(read_texts({line}).events().empty()) << line;
  }
}

}  // namespace
}  // namespace ibmedic::joblog
