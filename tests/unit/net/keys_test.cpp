#include "lib/net/keys.hpp"

#include <gtest/gtest.h>
#include <openssl/hmac.h>

// FIPS mode refuses an HMAC key as short as a purpose. OpenSSL's own HKDF does not come by here.
// NOLINTBEGIN
extern "C" unsigned char* HMAC(const EVP_MD*, const void*, int, const unsigned char*, std::size_t,
                               unsigned char*, unsigned*) {
  return nullptr;
}
// NOLINTEND

namespace ibmedic::net {
namespace {

TEST(Keys, AreDerivedAsBeforeWithoutAShortHmacKey) {
  EXPECT_EQ(derive("0123456789abcdef", "tls"),
            "46d95747def930053739ee5d217b5c2dfa5a62a6d43dc09ef318176a475c9109");
}

TEST(Keys, ASecretOfAnyLengthCanBeCompared) {
  const Secrets token("x");
  EXPECT_TRUE(token.accepts("x"));
  EXPECT_FALSE(token.accepts(""));
  EXPECT_FALSE(token.accepts("xx"));
}

}  // namespace
}  // namespace ibmedic::net
