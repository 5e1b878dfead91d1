#pragma once

#include <string>

#include "tests/unit/joblog/logs.hpp"

// Made-up lines of failed jobs, for the tests of who is blamed.
namespace ibmedic::joblog {

inline std::string nccl_verdict(const std::string& errors) {
  return verdict_of({nccl_start(20) + errors});
}

inline Finding nccl_finding(const std::string& errors) {
  return report_of({nccl_start(20) + errors}).findings.at(0);
}

inline std::string three_to(int peer, int status = 12) {
  return nccl_error(1, peer, status) + nccl_error(2, peer, status) + nccl_error(3, peer, status);
}

inline std::string port_event(int host, const std::string& name) {
  return nccl_warning(host, "NET/IB : mlx5_0:1 Got async event : " + name);
}

inline std::string ucx(const std::string& host, const std::string& text) {
  return "[" + host + ":981  :0:981] ib_mlx5_log.c:177  " + text + "\n";
}

inline std::string ucx_retry(const std::string& host, const std::string& layer = "IB") {
  return ucx(host,
             "Transport retry count exceeded on mlx5_0:1/" + layer + " (synd 0x15 vend 0x81)");
}

inline std::string ucx_peer(const std::string& host, const std::string& peer, int wqe = 4) {
  return ucx(host, "DCI QP 0x1 wqe[" + std::to_string(wqe) + "]: SEND [rqpn 0x2 " + peer + "]");
}

inline std::string kernel(const std::string& text) {
  return "Mar  4 10:11:12 n7 kernel: mlx5_core 0000:3b:00.0: " + text + "\n";
}

}  // namespace ibmedic::joblog
