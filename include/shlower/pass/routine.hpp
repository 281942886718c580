// What a rule needs to share code as a function of the host's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "shlower/ops/access.hpp"

namespace shlower {

// Everything that a routine's code depends on, but for its operands' values.
class routine_key {
 public:
  static constexpr std::size_t size = 24;

  constexpr void add(std::uint32_t word) {
    words_[count_ / 2] |= std::uint64_t{word} << 32 * (count_ % 2);
    ++count_;
  }

  // Up to four small things in one word.
  constexpr void add_bytes(auto... each) {
    std::uint32_t word = 0;
    ((word = word << 8 | static_cast<std::uint8_t>(each)), ...);
    add(word);
  }

  constexpr void add(const memory_access& access) {
    add_bytes(access.flags, access.scope, access.order, access.failure_order);
    add(access.host_bits);
  }

  constexpr const std::array<std::uint64_t, size>& words() const { return words_; }

 private:
  std::array<std::uint64_t, size> words_{};
  std::size_t count_ = 0;
};

// The variables that hold a routine's operands.
template <class V>
class routine_operands {
 public:
  void add(V& operand) {
    operands_[count_++] = &operand;
    skip(1);
  }

  void add(std::optional<V>& operand) { operand ? add(*operand) : skip(0); }

  template <class T, std::size_t N>
  void add(std::array<T, N>& several) {
    for (T& each : several) add(each);
  }

  // Which were there, for the key.
  std::uint64_t presence() const { return presence_; }

  V* const* begin() const { return operands_.data(); }
  V* const* end() const { return operands_.data() + count_; }

 private:
  void skip(std::uint64_t is_present) { presence_ = presence_ << 1 | is_present; }

  std::array<V*, 64> operands_{};
  std::size_t count_ = 0;
  std::uint64_t presence_ = 0;
};

}  // namespace shlower
