#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <string>
#include <vector>

#include "lib/joblog/explain.hpp"
#include "lib/joblog/read.hpp"
#include "lib/report/catalogue.hpp"

namespace ibmedic::joblog {

using Strings = std::vector<std::string>;

// The texts as the files a.log, b.log and so on.
inline Log read_texts(Strings texts) {
  Log log;
  std::string name = "a.log";
  for (std::string& text : texts) {
    std::FILE* stream = fmemopen(text.data(), text.size(), "r");
    read_log(stream, name, log);
    static_cast<void>(std::fclose(stream));
    ++name[0];
  }
  return log;
}

inline Report report_of(const Strings& texts, const Identities& known = {}) {
  Report report = explain(read_texts(texts), known).report;
  report.settle({});
  for (const Finding& finding : report.findings) {
    EXPECT_NE(find_code(finding.code), nullptr) << finding.code;
  }
  return report;
}

// "critical retry_exceeded: n07 or the fabric; info no_inline_data: the job; BAD n07"
inline std::string verdict_of(const Strings& texts, const Identities& known = {}) {
  const Report report = report_of(texts, known);
  std::string verdict;
  for (const Finding& finding : report.findings) {
    verdict += (verdict.empty() ? "" : "; ") + std::string(to_string(finding.severity)) + " " +
               finding.code + ": " + describe(finding.subject);
    for (const Subject& alternative : finding.alternatives) {
      verdict += " or " + describe(alternative);
    }
  }
  for (const std::string& host : report.bad_hosts()) {
    verdict += "; BAD " + host;
  }
  return verdict;
}

// Host nK has the address 192.0.2.K.
inline std::string nccl_warning(int host, const std::string& text) {
  return "n" + std::to_string(host) + ":410:433 [0] transport/net_ib.cc:99 NCCL WARN " + text +
         "\n";
}

inline std::string nccl_info(int host, const std::string& text) {
  return "n" + std::to_string(host) + ":410:410 [0] NCCL INFO " + text + "\n";
}

inline std::string nccl_start(int hosts) {
  std::string text;
  for (int host = 1; host <= hosts; ++host) {
    text += nccl_info(host, "Bootstrap : Using eth0:192.0.2." + std::to_string(host) + "<0>");
  }
  return text;
}

inline std::string nccl_error(int from, int to, int status = 12,
                              const std::string& tail = "hca mlx5_3") {
  return nccl_warning(from, "NET/IB: Got completion from peer 192.0.2." + std::to_string(to) +
                                "<40001> with status=" + std::to_string(status) +
                                " opcode=0 len=0 vendor err 129 (Send) " + tail);
}

}  // namespace ibmedic::joblog
