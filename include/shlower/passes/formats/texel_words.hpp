// The memory of one texel or block. It is accessed in whole words, so the target needs no other type.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "shlower/core/math.hpp"
#include "shlower/ops/bounded.hpp"

namespace shlower::detail {

template <class Builder, class Format>
class texel_words {
  using V = typename Builder::value;

 public:
  // `index` counts texels, or blocks.
  texel_words(Builder& b, const Format& format, const bounded_memory<V>& memory, const V& index, memory_access access)
      : b_(b), memory_(memory), index_(index), access_(access), bytes_(format.bytes()) {
    if (const auto known = bytes_.literal(); known && *known % 4 == 0) {
      word_count_ = static_cast<unsigned>(*known / 4);
    } else {
      start_ = index * bytes_;
    }
  }

  // A texel of a known number of whole words is accessed in vectors.
  unsigned word_count() const { return word_count_; }

  // Of the word that holds this bit of the texel.
  offset_t<V> offset_of(const V& bit) const {
    offset_t<V> offset;
    if (word_count_ != 0) offset.add(index_, 4 * word_count_);
    offset.add(word_count_ != 0 ? bit >> 5 : (start_ + (bit >> 3)) >> 2, 4);
    return offset;
  }

  V shift_of(const V& bit) const { return (word_count_ != 0 ? bit : bit + (start_ << 3)) & 31; }

  // A word, moved down so that it starts with this bit of the texel.
  V from_bit(const V& bit) {
    if (word_count_ != 0) {
      const auto word = static_cast<unsigned>(bit.literal().value_or(0) / 32);
      std::optional<V>& loaded = loaded_[word / 4];
      if (!loaded) loaded = load(like(bit, word / 4 * 128), std::min(word_count_ - word / 4 * 4, 4U));
      return lane(*loaded, word % 4) >> shift_of(bit);
    }
    const auto shifted = [&](const V& first) {
      const V word = load(first, 1);
      return word >> shift_of(first);
    };
    if (bytes_.literal().value_or(4) > 2) return shifted(bit);
    if (!loaded_[0]) loaded_[0] = shifted(like(bit, 0));
    return *loaded_[0] >> bit;
  }

  void store(const V& bit, const V& words) const {
    b_.emit(store_bounded<V>{memory_, offset_of(bit), words, words.type(), access_});
  }

  // Another invocation may be writing the rest of the word, so only these bits may change.
  void store_bits(const V& bit, const V& mask, const V& bits) const {
    const offset_t<V> offset = offset_of(bit);
    const V shift = shift_of(bit);
    const memory_access access{.flags = access_.flags, .scope = memory_scope::queue_family, .order = ordering::relaxed};
    b_.emit(atomic_bounded<V>{memory_, offset, {atomic_op::bit_and, (mask << shift) ^ UINT32_MAX}, u32, access});
    b_.emit(atomic_bounded<V>{memory_, offset, {atomic_op::bit_or, bits << shift}, u32, access});
  }

 private:
  V load(const V& bit, unsigned words) const {
    return b_.emit(load_bounded<V>{memory_, offset_of(bit), u32.with_lanes(words), access_});
  }

  Builder& b_;
  const bounded_memory<V>& memory_;
  V index_;
  memory_access access_;
  V bytes_;
  V start_{};
  unsigned word_count_ = 0;
  std::array<std::optional<V>, 2> loaded_;
};

}  // namespace shlower::detail
