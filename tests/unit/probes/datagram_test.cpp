#include "probes/datagram.hpp"

#include <gtest/gtest.h>

#include "probes/qp_creation.hpp"

namespace ibmedic::probes {
namespace {

TEST(Datagram, AnyFlippedBitReadsAsDamageAndNotAsLoss) {
  std::vector<std::byte> bytes(256);
  encode({.from = 7, .to = 9, .sequence = 11}, bytes);
  EXPECT_FALSE(decode(bytes).value().damaged);
  for (std::byte& byte : bytes) {
    byte ^= std::byte{0x10};
    const auto read = decode(bytes);
    ASSERT_TRUE(read);
    EXPECT_TRUE(read->damaged) << "byte " << &byte - bytes.data();
    EXPECT_EQ(std::tuple(read->from, read->to, read->sequence), std::tuple(7, 9, 11));
    byte ^= std::byte{0x10};
  }
}

TEST(Datagram, AStrayOneIsIgnored) {
  EXPECT_FALSE(decode(std::vector<std::byte>(256, std::byte{1})));
  EXPECT_FALSE(decode(std::vector<std::byte>(3)));
}

TEST(QpCreation, TellsMemlockFromAFullAdapter) {
  const auto code = [](const char* call, std::optional<std::uint64_t> limit) {
    return local_failure({.host = "h"}, rdma::VerbsError(call, ENOMEM), limit).findings.at(0).code;
  };
  EXPECT_EQ(code("ibv_reg_mr", 8 << 20), "memlock_low");
  EXPECT_EQ(code("ibv_create_cq", 64 << 10), "memlock_low");
  EXPECT_EQ(code("ibv_create_qp", 8 << 20), "qp_create_failed");
  EXPECT_EQ(code("ibv_reg_mr", std::nullopt), "qp_create_failed");
}

TEST(Datagram, APingCarriesItsSendersQp) {
  std::vector<std::byte> bytes(128);
  encode({.qpn = 0xabcdef}, bytes);
  EXPECT_EQ(std::pair(decode(bytes)->qpn, decode(bytes)->delay_ns), std::pair(0xabcdefU, 0U));
  encode({.reply = true, .delay_ns = 5}, bytes);
  EXPECT_EQ(std::pair(decode(bytes)->qpn, decode(bytes)->delay_ns), std::pair(0U, 5U));
}

}  // namespace
}  // namespace ibmedic::probes
