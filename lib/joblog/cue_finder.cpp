#include "lib/joblog/cue_finder.hpp"

#include <algorithm>
#include <cstring>

namespace ibmedic::joblog {
namespace {

constexpr std::size_t kGram = 4;
constexpr std::size_t kStride = 8;
constexpr int kHashBits = 16;

std::uint32_t hash_at(const char* text) {
  std::uint32_t gram = 0;
  std::memcpy(&gram, text, kGram);
  return gram * 0x9E3779B1U >> (32 - kHashBits);
}

// Whether any of eight bytes is below a space.
bool has_control_character(const char* text) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return ((bytes - kEachByte * ' ') & ~bytes & kEachByte * 0x80) != 0;
}

}  // namespace

CueFinder::CueFinder(const std::vector<std::string_view>& cues)
    : may_start_(std::size_t{1} << kHashBits), trie_(1) {
  for (const std::string_view cue : cues) {
    may_start_[hash_at((std::string(cue) + ' ').c_str())] = 1;
    std::size_t node = 0;
    for (const unsigned char c : key_of(cue)) {
      if (trie_[node].next.at(c) == 0) {
        trie_[node].next[c] = static_cast<std::uint16_t>(trie_.size());
        trie_.emplace_back();
      }
      node = trie_[node].next[c];
    }
    trie_[node].ends_cue = true;
  }
}

std::optional<std::string_view> CueFinder::first_starting_in(std::string_view text,
                                                             std::size_t from,
                                                             std::size_t to) const {
  for (std::size_t start = from; start < std::min(to, text.size()); ++start) {
    const std::string_view rest = text.substr(start, kLongest);
    std::size_t node = 0;
    std::size_t length = 0;
    for (std::size_t at = 0; at < rest.size(); ++at) {
      if (at > 0 && is_gap(rest[at])) {
        continue;
      }
      const auto c = static_cast<unsigned char>(rest[at]);
      node = c < trie_[node].next.size() ? trie_[node].next[c] : 0;
      if (node == 0) {
        break;
      }
      length = trie_[node].ends_cue ? at + 1 : length;
    }
    if (length > 0) {
      return rest.substr(0, length);
    }
  }
  return std::nullopt;
}

std::optional<std::string_view> CueFinder::find(std::string_view text) const {
  constexpr std::size_t kEdge = kGram - 1;
  if (const auto cue = first_starting_in(text, 0, kEdge)) {
    return cue;
  }
  const std::uint8_t* const may_start = may_start_.data();
  std::size_t at = 0;
  for (; at + kStride + kEdge <= text.size(); at += kStride) {
    // One branch for the stride. A line break may have split the first four bytes of a cue.
    unsigned hits = 0;
#pragma GCC unroll kStride
    for (std::size_t step = 0; step < kStride; ++step) {
      hits |= may_start[hash_at(&text[at + step])];
    }
    if (hits == 0 && !has_control_character(&text[at + kEdge])) {
      continue;
    }
    for (std::size_t start = at; start < at + kStride; ++start) {
      const bool before_break = static_cast<unsigned char>(text[start + kEdge]) < ' ';
      if (!before_break && may_start[hash_at(&text[start])] == 0) {
        continue;
      }
      if (const auto cue = first_starting_in(text, start, start + (before_break ? kEdge : 1))) {
        return cue;
      }
    }
  }
  return first_starting_in(text, at, text.size());
}

std::string CueFinder::key_of(std::string_view cue) {
  std::string key(cue);
  std::erase_if(key, is_gap);
  return key;
}

}  // namespace ibmedic::joblog
