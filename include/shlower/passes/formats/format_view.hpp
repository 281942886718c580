// A row of the format table as the shader sees it. If the format is known, all of it folds.
#pragma once

#include <array>

#include "shlower/core/math.hpp"
#include "shlower/data/texel_format.hpp"

namespace shlower::detail {

template <class V>
V field_of(const V& word, bit_field field) {
  const V shifted = word >> field.shift;
  return field.shift + field.bits == 32 ? shifted : shifted & low_bits(field.bits);
}

// `word_at(i)` gives one of `texel_format::words`, and is called only for those that are needed.
template <class WordAt>
class format_view {
 public:
  explicit format_view(WordAt word_at) : word_at_(word_at) {}

  auto is(texel_encoding encoding) const {
    return equal(read(format_field::encoding), static_cast<unsigned>(encoding));
  }
  auto is(texel_compression kind) const { return equal(read(format_field::compression), static_cast<unsigned>(kind)); }
  auto is_compressed() const { return is_nonzero(read(format_field::compression)); }
  auto bytes() const { return read(format_field::bytes); }
  auto width(unsigned channel) const { return read(format_field::width(channel)); }
  auto offset(unsigned channel) const { return read(format_field::offset(channel)); }
  auto has(unsigned channel) const { return is_nonzero(width(channel)); }

  auto is_unsigned_normalized() const {
    const auto is_linear = is(texel_encoding::unorm);
    return is_linear | is(texel_encoding::srgb);
  }

  // A texel of type `of`: `channel(i)` where the format has one, and else 0, or 1 for alpha.
  auto filled(auto& b, type of, auto&& channel) const {
    return b.vector(of.lanes, [&](unsigned i) {
      if (i == 0) return channel(0U);
      return either(
          has(i), [&] { return channel(i); }, [&] { return number(b, of.scalar(), i == 3 ? 1 : 0); });
    });
  }

 private:
  auto read(bit_field field) const { return field_of(word_at_(field.word), field); }

  WordAt word_at_;
};

}  // namespace shlower::detail
