#include "lib/net/keys.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>

#include "lib/base/error.hpp"
#include "lib/base/text.hpp"

namespace ibmedic::net {
namespace {

using Bytes = std::array<unsigned char, 32>;

std::string hex(const Bytes& bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Bytes digest_of(std::string_view text) {
  Bytes digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) {
    throw Error("OpenSSL cannot compute SHA-256");
  }
  return digest;
}

// In a time that tells neither's length.
bool same_secret(std::string_view a, std::string_view b) {
  return CRYPTO_memcmp(digest_of(a).data(), digest_of(b).data(), sizeof(Bytes)) == 0;
}

}  // namespace

Secrets Secrets::load(const std::string& file, std::size_t shortest) {
  Secrets secrets;
  const std::string content = read_small_file(file, 64 << 10);
  std::size_t number = 0;
  for (const std::string_view raw : split(content, '\n')) {
    ++number;
    const std::string_view line = trim(raw);
    if (line.empty() || line.starts_with('#')) {
      continue;
    }
    if (line.size() < shortest || printable(line) != line) {
      throw InputError(file, number,
                       fmt::format("a secret is one line of {} or more printable characters; "
                                   "`ibmedic keygen` writes one",
                                   shortest));
    }
    secrets.secrets_.emplace_back(line);
  }
  if (secrets.secrets_.empty()) {
    throw InputError(file, 0, "holds no secret; `ibmedic keygen` writes one");
  }
  return secrets;
}

// Anyone who records a handshake can try keys offline, so a short one is no protection.
Secrets Secrets::load_keys(const std::string& file) { return load(file, 16); }

Secrets Secrets::load_tokens(const std::string& file) { return load(file, 1); }

bool Secrets::accepts(std::string_view secret) const {
  return std::ranges::any_of(secrets_, [&](const auto& own) { return same_secret(own, secret); });
}

std::string Secrets::proof() const { return derive(secrets_.front(), "local proof"); }

bool Secrets::accepts_proof(std::string_view proof) const {
  return std::ranges::any_of(
      secrets_, [&](const auto& own) { return same_secret(derive(own, "local proof"), proof); });
}

// HKDF's extract step, with the purpose as its salt. FIPS mode would refuse that as an HMAC key.
std::string derive(std::string_view secret, std::string_view purpose) {
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> owner(
      EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY_CTX* const context = owner.get();
  Bytes digest{};
  std::size_t size = digest.size();
  if (context == nullptr || EVP_PKEY_derive_init(context) <= 0 ||
      EVP_PKEY_CTX_hkdf_mode(context, EVP_PKEY_HKDEF_MODE_EXTRACT_ONLY) <= 0 ||
      EVP_PKEY_CTX_set_hkdf_md(context, EVP_sha256()) <= 0 ||
      EVP_PKEY_CTX_set1_hkdf_salt(context, bytes_of(purpose), static_cast<int>(purpose.size())) <=
          0 ||
      EVP_PKEY_CTX_set1_hkdf_key(context, bytes_of(secret), static_cast<int>(secret.size())) <= 0 ||
      EVP_PKEY_derive(context, digest.data(), &size) <= 0) {
    throw Error("OpenSSL cannot compute HKDF-SHA256");
  }
  return hex(digest);
}

std::string new_secret() {
  Bytes random{};
  if (RAND_bytes(random.data(), random.size()) != 1) {
    throw Error("OpenSSL has no random numbers to give");
  }
  return hex(random);
}

void write_new_secret(const std::string& file) {
  const std::string line = new_secret() + '\n';
  const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) {
    throw InputError(file, 0,
                     errno == EEXIST ? "exists already, and is left as it is"
                                     : "cannot be made: " + std::generic_category().message(errno));
  }
  const bool written = fchmod(descriptor, 0600) == 0 &&
                       write(descriptor, line.data(), line.size()) == std::ssize(line) &&
                       fsync(descriptor) == 0;
  const int error = errno;
  close(descriptor);
  if (!written) {
    unlink(file.c_str());
    throw InputError(file, 0, "cannot be written: " + std::generic_category().message(error));
  }
}

}  // namespace ibmedic::net
