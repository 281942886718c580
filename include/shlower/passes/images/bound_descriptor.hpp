// An image's or a sampler's descriptor as the shader sees it. A field that is known, or that the
// preset lacks, is a constant, so the code for its other values is never emitted.
#pragma once

#include <array>
#include <optional>

#include "shlower/core/routine.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/image.hpp"
#include "shlower/ops/texel.hpp"
#include "shlower/passes/array_index.hpp"
#include "shlower/passes/formats/format_view.hpp"

namespace shlower::detail {

template <class Builder>
class bound_image {
  using V = typename Builder::value;

 public:
  // What the op knows comes before what is known of every image.
  bound_image(Builder& b, const image_preset& preset, const resource<V>& image, image_shape shape,
              const known_image* own, const known_image& common)
      : b_(b), preset_(preset), image_(b, image), shape_(shape), own_(own), common_(common) {}

  Builder& builder() const { return b_; }
  image_shape shape() const { return shape_; }
  bool is_plain() const { return b_.facts().texels_are_plain; }

  bool holds(image_field field) const { return preset_[field].exists() || given(field); }

  SHLOWER_INLINE std::optional<std::uint32_t> known(image_field field) const {
    if (const std::optional<std::uint32_t> bits = given(field)) return bits;
    return preset_[field].exists() ? std::nullopt : std::optional(default_bits(field));
  }

  V read(image_field field) const {
    if (const std::optional<std::uint32_t> bits = known(field)) return b_.constant(u32, *bits);
    return field_of(word(field), preset_[field]);
  }

  V is_bound() const { return is_nonzero(read(image_field::width)); }

  bool may_have_levels() const {
    return known(image_field::levels) != 1U && !shape_.multisampled && shape_.dimension != image_dimension::rectangle &&
           shape_.dimension != image_dimension::buffer;
  }

  auto format() const {
    return format_view([this](unsigned word) { return read(image_field::format_kind + word); });
  }

  // Reads what `access` needs, before any branch around it.
  void open() {
    if (!is_plain()) {
      buffer_ = b_.emit(read_texel_buffer<V>{image_.safe()});
      return;
    }
    const bool is_short = b_.facts().address_bits == 32;
    const V words = b_.vector(is_short ? 1 : 2, [&](unsigned i) { return read(image_field::address_low + i); });
    buffer_ = bitcast(words, is_short ? address32 : address64);
  }

  // Emits a texel op, whose buffer it fills in.
  template <class Op>
  typename Op::result access(Op op) const {
    op.buffer = buffer_;
    if (!is_plain()) return b_.emit(op);
    const plain_texels<V> plain{
        read(image_field::bytes),
        {read(image_field::format_kind), read(image_field::format_widths), read(image_field::format_offsets)}};
    op.plain = &plain;
    return b_.emit(op);
  }

  // Makes all that is not known an operand of a routine.
  void pass_to(routine_key& key, routine_operands<V>& operands) {
    for (unsigned index = 0; index < image_field_count; ++index) {
      const image_field field = image_field{} + index;
      const std::optional<std::uint32_t> bits = known(field);
      const bool is_used = field < image_field::format_offsets ||
                           (is_plain() && field != image_field::address_low && field != image_field::address_high);
      if (!bits && is_used) words_[preset_[field].word] = word(field);
      if (field == image_field::levels || field == image_field::swizzle || is_format(field))
        key.add(bits ? *bits + 1 : 0);
    }
    operands.add(words_);
    operands.add(buffer_);
  }

 private:
  SHLOWER_INLINE std::optional<std::uint32_t> given(image_field field) const {
    const std::optional<std::uint32_t> bits = own_ ? known_bits(*own_, field) : std::nullopt;
    return bits ? bits : known_bits(common_, field);
  }

  // Nothing of an unbound image is accessed, so its pitches need not be zeroed.
  V word(image_field field) const {
    const std::uint8_t index = preset_[field].word;
    if (words_[index]) return *words_[index];
    const V bits = b_.emit(read_image_word<V>{image_.safe(), index});
    return field == image_field::row_pitch || field == image_field::slice_pitch ? bits : image_.or_zero(bits);
  }

  Builder& b_;
  const image_preset& preset_;
  checked_resource<V> image_;
  image_shape shape_;
  const known_image* own_;
  const known_image& common_;
  V buffer_{};
  std::array<std::optional<V>, image_descriptor::bytes / 4> words_;
};

template <class Builder>
class bound_sampler {
  using V = typename Builder::value;

 public:
  bound_sampler(Builder& b, const image_preset& preset, const resource<V>& sampler, const known_sampler* own,
                const known_sampler& common)
      : b_(b), preset_(preset), sampler_(sampler), own_(own), common_(common) {}

  bool holds(sampler_field field) const { return preset_[field].exists() || given(field); }

  SHLOWER_INLINE std::optional<std::uint32_t> known(sampler_field field) const {
    if (const std::optional<std::uint32_t> bits = given(field)) return bits;
    return preset_[field].exists() ? std::nullopt : std::optional(sampler_state{}.bits(field));
  }

  template <class Enum>
  bool may_be(sampler_field field, Enum value) const {
    return known(field).value_or(static_cast<std::uint32_t>(value)) == static_cast<std::uint32_t>(value);
  }

  bool has_one_filter() const {
    const std::optional<std::uint32_t> magnify = known(sampler_field::magnify);
    return magnify == known(sampler_field::minify) &&
           (magnify || preset_[sampler_field::magnify] == preset_[sampler_field::minify]);
  }

  V read(sampler_field field) const {
    if (const std::optional<std::uint32_t> bits = known(field)) return b_.constant(u32, *bits);
    return field_of(word(field), preset_[field]);
  }

  V real(sampler_field field) const { return as_float(read(field)); }

  V is_set(sampler_field field) const {
    if (const std::optional<std::uint32_t> bits = known(field)) return b_.constant(boolean, *bits != 0 ? 1 : 0);
    return is_nonzero(word(field) & (low_bits(preset_[field].bits) << preset_[field].shift));
  }

  template <class Enum>
  V is(sampler_field field, Enum value) const {
    return equal(read(field), static_cast<unsigned>(value));
  }

  void pass_to(routine_key& key, routine_operands<V>& operands, bool with_border) {
    std::uint32_t fixed = 0;
    for (unsigned index = 0; index < sampler_field_count; ++index) {
      const sampler_field field = sampler_field{} + index;
      const std::optional<std::uint32_t> bits = known(field);
      if (!bits && (with_border || field < sampler_field::border_red)) words_[preset_[field].word] = word(field);
      key.add(bits.value_or(0));
      fixed = fixed << 1 | (bits ? 1 : 0);
    }
    key.add(fixed);
    operands.add(words_);
  }

 private:
  SHLOWER_INLINE std::optional<std::uint32_t> given(sampler_field field) const {
    return own_ && own_->fixed.contains(field) ? own_->bits(field) : common_.bits(field);
  }

  V word(sampler_field field) const {
    const std::uint8_t index = preset_[field].word;
    if (words_[index]) return *words_[index];
    const checked_resource<V> sampler(b_, sampler_);
    return sampler.or_zero(b_.emit(read_sampler_word<V>{sampler.safe(), index}));
  }

  Builder& b_;
  const image_preset& preset_;
  const resource<V>& sampler_;
  const known_sampler* own_;
  const known_sampler& common_;
  std::array<std::optional<V>, sampler_descriptor::bytes / 4> words_;
};

}  // namespace shlower::detail
