// A hash map from a few words to a value, which allocates only to grow.
// It never drops an entry by itself, so what it finds does not depend on how keys happen to hash.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

namespace shlower::detail {

template <std::size_t KeyWords, class Value>
class flat_map {
 public:
  using key = std::array<std::uint64_t, KeyWords>;

  const Value* find(const key& wanted) const {
    if (slots_.empty()) return nullptr;
    const slot& found = slots_[position(wanted)];
    return found.is_filled ? &found.value : nullptr;
  }

  void assign(const key& name, const Value& value) {
    if (2 * size_ >= slots_.size()) reserve(std::max<std::size_t>(16, 2 * size_));
    slot& found = slots_[position(name)];
    size_ += found.is_filled ? 0 : 1;
    for (std::size_t i = 0; i < KeyWords; ++i) found.name[i] = name[i];
    found.value = value;
    found.is_filled = true;
  }

  void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    const std::vector<slot> old = std::exchange(slots_, std::vector<slot>(std::bit_ceil(2 * count)));
    seed_ = reinterpret_cast<std::uintptr_t>(slots_.data()) * golden_ratio;
    for (const slot& entry : old) {
      if (entry.is_filled) slots_[position(entry.name)] = entry;
    }
  }

 private:
  static constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

  struct slot {
    key name;
    Value value;
    bool is_filled;
  };

  std::size_t position(const key& wanted) const {
    std::uint64_t hash = 0;
    std::apply([&](auto... word) { ((hash = std::rotl(hash, 19) + (word ^ seed_)), ...); }, wanted);
    hash = (hash ^ hash >> 32) * golden_ratio;
    const std::size_t mask = slots_.size() - 1;
    for (auto at = static_cast<std::size_t>(hash >> 32);; ++at) {
      const slot& candidate = slots_[at & mask];
      if (!candidate.is_filled || same(candidate.name, wanted)) return at & mask;
    }
  }

  // Word by word: memcmp is a call, and wider loads would wait for the stores that made the key.
  static bool same(const key& a, const key& b) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) { return ((a[I] == b[I]) && ...); }
    (std::make_index_sequence<KeyWords>{});
  }

  std::vector<slot> slots_;
  std::uint64_t seed_ = 0;  // from an address, so that a shader cannot choose constants that all collide
  std::size_t size_ = 0;
};

}  // namespace shlower::detail
