// The memory of one texel or block. It is accessed in whole words, so the target needs no other type.
#pragma once

#include <optional>

#include "shlower/engine/access_fitter.hpp"
#include "shlower/passes/formats/format_view.hpp"

namespace shlower::detail {

class texel_words {
 public:
  // `index` counts texels, or blocks.
  texel_words(builder& b, const format_view& format, const bounded_memory<value>& memory, const value& index,
              memory_access access)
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
  byte_offset offset_of(const value& bit) const {
    byte_offset offset;
    if (word_count_ != 0) offset.add(index_, 4 * word_count_);
    offset.add(word_count_ != 0 ? bit >> 5 : (start_ + (bit >> 3)) >> 2, 4);
    return offset;
  }

  value shift_of(const value& bit) const { return (word_count_ != 0 ? bit : bit + (start_ << 3)) & 31; }

  // A word, moved down so that it starts with this bit of the texel.
  value from_bit(const value& bit) {
    if (word_count_ != 0) {
      const auto word = static_cast<unsigned>(bit.literal().value_or(0) / 32);
      std::optional<value>& loaded = loaded_[word / 4];
      if (!loaded) loaded = load(like(bit, word / 4 * 128), std::min(word_count_ - word / 4 * 4, 4U));
      return lane(*loaded, word % 4) >> shift_of(bit);
    }
    const auto shifted = [&](const value& first) {
      const value word = load(first, 1);
      return word >> shift_of(first);
    };
    if (bytes_.literal().value_or(4) > 2) return shifted(bit);
    if (!loaded_[0]) loaded_[0] = shifted(like(bit, 0));
    return *loaded_[0] >> bit;
  }

  void store(const value& bit, const value& words) const {
    b_.emit(store_bounded<value>{memory_, offset_of(bit), words, words.type(), access_});
  }

  void store_part(const value& bit, const value& mask, const value& bits) const {
    const byte_offset offset = offset_of(bit);
    store_bits(mask, bits, shift_of(bit), access_.flags, [&](const atomic_update<value>& change, memory_access access) {
      b_.emit(atomic_bounded<value>{memory_, offset, change, u32, access});
    });
  }

 private:
  value load(const value& bit, unsigned words) const {
    return b_.emit(load_bounded<value>{memory_, offset_of(bit), u32.with_lanes(words), access_});
  }

  builder& b_;
  const bounded_memory<value>& memory_;
  value index_;
  memory_access access_;
  value bytes_;
  value start_{};
  unsigned word_count_ = 0;
  std::array<std::optional<value>, 2> loaded_;
};

}  // namespace shlower::detail
