// A hash map from any number of words to a few more. Entries never move, and all are dropped in one step.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "shlower/util/arena.hpp"
#include "shlower/util/inlining.hpp"

namespace shlower::detail {

// Anything that is trivially copyable, to and from words.
template <class T>
inline constexpr std::size_t words_in = (sizeof(T) + 7) / 8;  // NOLINT(bugprone-sizeof-expression)

template <class T>
SHLOWER_INLINE inline void put_words(std::uint64_t* to, const T& item) {
  to[words_in<T> - 1] = 0;
  std::memcpy(to, &item, sizeof(item));  // NOLINT(bugprone-sizeof-expression)
}

template <class T>
SHLOWER_INLINE inline T from_words(const std::uint64_t* words) {
  struct {
    std::byte all[sizeof(T)];  // NOLINT(*-avoid-c-arrays,bugprone-sizeof-expression)
  } bytes;
  std::memcpy(&bytes, words, sizeof(bytes));
  return std::bit_cast<T>(bytes);
}

inline std::uint64_t word_for(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
template <class T>
T* pointer_in(std::uint64_t word) {
  return reinterpret_cast<T*>(static_cast<std::uintptr_t>(word));
}

class word_map {
 public:
  struct entry {
    std::uint64_t* words;  // not initialized, if it is new
    bool is_new;
  };

  // The entry for the key `word_at(0)` to `word_at(size - 1)`. A new one has room for `count` words.
  SHLOWER_INLINE entry find_or_add(std::size_t size, auto&& word_at, std::size_t count) {
    if (room_ == 0) grow();
    std::uint64_t hash = seed_ + size;
    for (std::size_t i = 0; i < size; ++i) hash = (std::rotl(hash, 29) ^ word_at(i)) * golden_ratio;
    const std::uint64_t tag = (hash & hash_bits) | generation_;
    for (auto at = static_cast<std::size_t>(hash >> shift_);; at = (at + 1) & mask_) {
      bucket& found = buckets_[at];
      if (found.tag == tag && found.key[0] == size) {
        std::size_t same = 0;
        while (same < size && found.key[same + 1] == word_at(same)) ++same;
        if (same == size) return {found.key + size + 1, false};
      } else if (static_cast<std::uint32_t>(found.tag) != generation_) {
        std::uint64_t* key = memory_.words(1 + size + count);
        found = {tag, key};
        key[0] = size;
        for (std::size_t i = 0; i < size; ++i) key[i + 1] = word_at(i);
        --room_;
        return {key + size + 1, true};
      }
    }
  }
  entry find_or_add(std::span<const std::uint64_t> key, std::size_t count) {
    return find_or_add(
        key.size(), [&](std::size_t i) { return key[i]; }, count);
  }

  void clear() {
    if (++generation_ == 0) *this = {};
    memory_.rewind({});
    room_ = buckets_.size() / 2;
  }

  std::size_t bytes() const { return memory_.bytes() + buckets_.size() * sizeof(bucket); }

 private:
  static constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  static constexpr std::uint64_t hash_bits = ~std::uint64_t{UINT32_MAX};

  struct bucket {
    std::uint64_t tag;  // the hash's upper half, and the generation that it is filled in
    std::uint64_t* key;
  };

  SHLOWER_NOINLINE void grow() {
    std::vector<bucket> old(std::max<std::size_t>(32, 2 * buckets_.size()));
    old.swap(buckets_);
    // From an address, so that a shader cannot choose constants that all collide.
    if (old.empty()) seed_ = word_for(buckets_.data()) * golden_ratio;
    mask_ = buckets_.size() - 1;
    shift_ = 64 - static_cast<unsigned>(std::countr_zero(buckets_.size()));
    room_ = (buckets_.size() - old.size()) / 2;
    for (const bucket& each : old) {
      if (static_cast<std::uint32_t>(each.tag) != generation_) continue;
      auto at = static_cast<std::size_t>(each.tag >> shift_);
      while (buckets_[at].key) at = (at + 1) & mask_;
      buckets_[at] = each;
    }
  }

  std::vector<bucket> buckets_;
  arena memory_;
  std::uint64_t seed_ = 0;
  std::size_t mask_ = 0;
  std::size_t room_ = 0;
  unsigned shift_ = 0;
  std::uint32_t generation_ = 1;
};

}  // namespace shlower::detail
