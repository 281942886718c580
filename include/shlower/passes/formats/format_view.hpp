// A row of the format table as the shader sees it. If the format is known, all of it folds.
#pragma once

#include "shlower/pass/math.hpp"

namespace shlower::detail {

inline value field_of(const value& word, bit_field field) {
  const value shifted = word >> field.shift;
  return field.shift + field.bits == 32 ? shifted : shifted & low_bits(field.bits);
}

// One that the texel lacks is 0, or 1 for alpha.
inline value channel_of(const value& texel, unsigned i) {
  return i < texel.type().lanes ? lane(texel, i) : like(texel, i == 3 ? 1 : 0);
}

// `source->format_word(i)` gives one of `texel_format::words`, and is called only for those that are needed.
class format_view {
 public:
  template <class Source>
  explicit format_view(const Source* source)
      : source_(source),
        word_at_([](const void* self, unsigned i) { return static_cast<const Source*>(self)->format_word(i); }) {}

  value is(texel_encoding encoding) const {
    return equal(read(format_field::encoding), static_cast<unsigned>(encoding));
  }
  value is(texel_compression kind) const { return equal(read(format_field::compression), static_cast<unsigned>(kind)); }
  value is_compressed() const { return is_nonzero(read(format_field::compression)); }
  value bytes() const { return read(format_field::bytes); }
  value width(unsigned channel) const { return read(format_field::width(channel)); }
  value offset(unsigned channel) const { return read(format_field::offset(channel)); }
  value has(unsigned channel) const { return is_nonzero(width(channel)); }

  value is_unsigned_normalized() const {
    const value is_linear = is(texel_encoding::unorm);
    return is_linear | is(texel_encoding::srgb);
  }

  // A texel of type `of`: `channel(i)` where the format has one, and else 0, or 1 for alpha.
  value filled(builder& b, type of, function_ref<value(unsigned)> channel) const {
    return b.vector(of.lanes, [&](unsigned i) {
      return i == 0 ? channel(0U)
                    : replaced(number(b, of.scalar(), i == 3 ? 1 : 0), has(i), [&] { return channel(i); });
    });
  }

 private:
  value read(bit_field field) const { return field_of(word_at_(source_, field.word), field); }

  const void* source_;
  value (*word_at_)(const void* source, unsigned word);
};

}  // namespace shlower::detail
