// A hash map from any number of words to a few more. Entries never move, and all are dropped in one step.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "shlower/util/arena.hpp"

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
  word_map() = default;
  word_map(const word_map&) = delete;
  word_map& operator=(const word_map&) = delete;

  struct entry {
    std::uint64_t* words;  // not initialized, if it is new
    bool is_new;
  };

  // The entry for the key `word_at(0)` to `word_at(size - 1)`. A new one has room for `count` words.
  SHLOWER_INLINE entry find_or_add(std::size_t size, auto&& word_at, std::size_t count) {
    std::uint64_t hash = 0;
    SHLOWER_UNROLL
    for (std::size_t i = 0; i < size; ++i) hash = std::rotl(hash, 23) + (word_at(i) ^ seed_) * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    const std::uint64_t tag = (hash & hash_bits) | generation_;
    for (auto at = static_cast<std::size_t>(hash >> 32);; ++at) {
      bucket& found = buckets_[at & mask_];
      if (found.tag == tag && found.key[0] == size) [[likely]] {
        std::size_t same = 0;
        while (same < size && found.key[same + 1] == word_at(same)) ++same;
        if (same == size) return {found.key + size + 1, false};
      } else if (static_cast<std::uint32_t>(found.tag) != generation_) {
        std::uint64_t* key = add(found, tag, size, count);
        SHLOWER_UNROLL
        for (std::size_t i = 0; i < size; ++i) key[i] = word_at(i);
        return {key + size, true};
      }
    }
  }
  SHLOWER_INLINE entry find_or_add(std::span<const std::uint64_t> key, std::size_t count) {
    return find_or_add(
        key.size(), [key](std::size_t i) SHLOWER_INLINE { return key[i]; }, count);
  }

  void clear() {
    // The next use is likely to be as dense, and buckets come into the cache faster in order than at random.
    for (std::size_t at = 0; at < mask_ && 16 * size_ > mask_; at += 4) SHLOWER_PREFETCH(buckets_ + at);
    if (++generation_ == 0) std::fill_n(buckets_, mask_ + 1, bucket{}), generation_ = 1;
    memory_.rewind({});
    size_ = 0;
  }

  std::size_t bytes() const { return memory_.bytes() + many_.size() * sizeof(bucket); }

 protected:
  static constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

 private:
  static constexpr std::uint64_t hash_bits = ~std::uint64_t{UINT32_MAX};

  struct bucket {
    std::uint64_t tag;  // the hash's upper half, and the generation that it is filled in
    std::uint64_t* key;
  };

  SHLOWER_INLINE std::uint64_t* add(bucket& empty, std::uint64_t tag, std::size_t size, std::size_t count) {
    std::uint64_t* key = memory_.words(1 + size + count);
    key[0] = size;
    empty = {tag, key};
    if (++size_ > (mask_ < 1 << 14 ? mask_ / 4 + 4 : mask_ / 2)) grow();  // sparse while that is cheap
    return key + 1;
  }

  SHLOWER_NOINLINE void grow() {
    std::vector<bucket> old(4 * (mask_ + 1));
    old.swap(many_);
    const std::span<const bucket> filled(buckets_, mask_ + 1);
    buckets_ = many_.data();
    mask_ = many_.size() - 1;
    for (const bucket& each : filled) {
      if (static_cast<std::uint32_t>(each.tag) != generation_) continue;
      auto at = static_cast<std::size_t>(each.tag >> 32);
      while (buckets_[at & mask_].key) ++at;
      buckets_[at & mask_] = each;
    }
  }

  std::array<bucket, 16> few_{};
  std::vector<bucket> many_;
  bucket* buckets_ = few_.data();
  arena memory_;
  std::uint64_t seed_ = word_for(this) * golden_ratio;  // so that a shader cannot choose constants that all collide
  std::size_t mask_ = few_.size() - 1;
  std::size_t size_ = 0;
  std::uint32_t generation_ = 1;
};

// The same where a few keys are looked up again and again, none of which starts with another. A weak hash
// remembers their entries.
class hot_word_map : word_map {
 public:
  using word_map::bytes;

  SHLOWER_INLINE entry find_or_add(std::span<const std::uint64_t> key, std::size_t count) {
    const std::size_t size = key.size();
    const std::uint64_t hash = ((key[0] * golden_ratio + key[size / 2]) * golden_ratio + key[size - 1]) * golden_ratio;
    std::uint64_t*& recent = recent_[static_cast<std::size_t>(hash >> 56)];
    if (!recent) return search(key, count, recent);
    for (std::size_t i = 0; i != size; ++i) {
      if (recent[i] != key[i]) return search(key, count, recent);
    }
    return {recent + size, false};
  }

 private:
  SHLOWER_NOINLINE entry search(std::span<const std::uint64_t> key, std::size_t count, std::uint64_t*& recent) {
    const entry found = word_map::find_or_add(key, count);
    recent = found.words - key.size();
    return found;
  }

  std::array<std::uint64_t*, 256> recent_{};
};

}  // namespace shlower::detail
