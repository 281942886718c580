// A hash map from a few words to a value, which allocates only to grow and is cleared in one step.
// It never drops an entry, so what it finds does not depend on how keys happen to hash.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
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
    return found.generation == generation_ ? &found.value : nullptr;
  }

  void assign(const key& name, const Value& value) {
    if (2 * size_ >= slots_.size()) grow();
    slot& found = slots_[position(name)];
    size_ += found.generation != generation_ ? 1 : 0;
    found = {name, value, generation_};
  }

  void clear() {
    ++generation_;
    size_ = 0;
  }

 private:
  struct slot {
    key name;
    Value value;
    std::uint32_t generation;
  };

  std::size_t position(const key& wanted) const {
    std::uint64_t hash = 0;
    for (const std::uint64_t word : wanted) hash = (hash ^ (hash >> 32) ^ word) * 0x9E3779B97F4A7C15;
    const std::size_t mask = slots_.size() - 1;
    for (auto at = static_cast<std::size_t>(hash >> 32);; ++at) {
      const slot& candidate = slots_[at & mask];
      if (candidate.generation != generation_ || same(candidate.name, wanted)) return at & mask;
    }
  }

  // Comparing the arrays would call memcmp.
  static bool same(const key& a, const key& b) {
    std::uint64_t difference = 0;
    for (std::size_t i = 0; i < KeyWords; ++i) difference |= a[i] ^ b[i];
    return difference == 0;
  }

  void grow() {
    const std::vector<slot> old = std::exchange(slots_, std::vector<slot>(slots_.empty() ? 64 : 2 * slots_.size()));
    for (const slot& entry : old) {
      if (entry.generation == generation_) slots_[position(entry.name)] = entry;
    }
  }

  std::vector<slot> slots_;
  std::size_t size_ = 0;
  std::uint32_t generation_ = 1;
};

}  // namespace shlower::detail
