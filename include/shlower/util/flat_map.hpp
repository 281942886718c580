// A hash map from a few words to a value, which allocates only to grow and is cleared in one step.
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
    return found.generation == generation_ ? &found.value : nullptr;
  }

  void assign(const key& name, const Value& value) {
    if (is_full()) reserve(std::max<std::size_t>(16, 2 * size_));
    slot& found = slots_[position(name)];
    size_ += found.generation != generation_ ? 1 : 0;
    for (std::size_t i = 0; i < KeyWords; ++i) found.name[i] = name[i];
    found.value = value;
    found.generation = generation_;
  }

  bool is_full() const { return 2 * size_ >= slots_.size(); }

  void reserve(std::size_t count) {
    if (2 * count > slots_.size()) rebuild(count, [](const Value& /*each*/) { return true; });
  }

  // Leaves room for as many again.
  void keep_only(auto&& is_wanted) {
    const auto is_kept = [&](const slot& each) { return each.generation == generation_ && is_wanted(each.value); };
    rebuild(std::max<std::size_t>(32, 2 * static_cast<std::size_t>(std::ranges::count_if(slots_, is_kept))), is_wanted);
  }

  void clear() {
    ++generation_;
    size_ = 0;
  }

 private:
  static constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

  struct slot {
    key name;
    Value value;
    std::uint32_t generation;
  };

  std::size_t position(const key& wanted) const {
    std::uint64_t hash = 0;
    std::apply([&](auto... word) { ((hash = std::rotl(hash, 19) + (word ^ seed_)), ...); }, wanted);
    hash = (hash ^ hash >> 32) * golden_ratio;
    const std::size_t mask = slots_.size() - 1;
    for (auto at = static_cast<std::size_t>(hash >> 32);; ++at) {
      const slot& candidate = slots_[at & mask];
      if (candidate.generation != generation_ || same(candidate.name, wanted)) return at & mask;
    }
  }

  // Word by word: memcmp is a call, and wider loads would wait for the stores that made the key.
  static bool same(const key& a, const key& b) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) { return ((a[I] == b[I]) && ...); }
    (std::make_index_sequence<KeyWords>{});
  }

  void rebuild(std::size_t room, auto&& is_wanted) {
    slots_.swap(spare_);
    slots_.assign(std::max(std::bit_ceil(2 * room), spare_.size()), slot{});
    seed_ = reinterpret_cast<std::uintptr_t>(slots_.data()) * golden_ratio;
    size_ = 0;
    for (const slot& entry : spare_) {
      if (entry.generation != generation_ || !is_wanted(entry.value)) continue;
      slots_[position(entry.name)] = entry;
      ++size_;
    }
    if (spare_.size() < slots_.size()) spare_ = std::vector<slot>();
  }

  std::vector<slot> slots_;
  std::vector<slot> spare_;  // so that making room again and again allocates nothing
  std::uint64_t seed_ = 0;   // from an address, so that a shader cannot choose constants that all collide
  std::size_t size_ = 0;
  std::uint32_t generation_ = 1;
};

}  // namespace shlower::detail
