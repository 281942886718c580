// An image's or a sampler's descriptor as the shader sees it. A field that is known, or that the
// preset lacks, is a constant, so the code for its other values is never emitted.
#pragma once

#include <optional>

#include "shlower/passes/buffers/array_index.hpp"
#include "shlower/passes/formats/format_view.hpp"
#include "shlower/passes/images/known_fields.hpp"

namespace shlower::detail {

class bound_image {
 public:
  // What the op knows comes before what is known of every image.
  bound_image(shlower::builder& b, const image_preset& preset, const resource<value>& image, image_shape shape,
              const known_image* own, const known_image_fields& common)
      : b_(b), preset_(preset), image_(b, image), shape_(shape), known_(common) {
    if (own) known_.add(*own);
  }

  shlower::builder& builder() const { return b_; }
  image_shape shape() const { return shape_; }
  bool is_plain() const { return b_.facts().texels_are_plain; }

  bool is_checked_by_hardware() const { return preset_.hardware_checks; }
  bool holds(image_field field) const { return known_.is_held(field); }
  bool is_known_as(image_field field, std::uint32_t bits) const { return known_.is(field, bits); }

  value read(image_field field) const {
    if (known_.is_known(field)) return b_.constant(u32, known_.bits(field));
    return field_of(word(field), preset_[field]);
  }

  value is_bound() const { return is_nonzero(read(image_field::width)); }

  // A swizzle that is read needs no care: an unbound image's is the identity.
  bool is_known_to_swizzle_one() const {
    bool found = false;
    for (unsigned channel = 0; channel < 4; ++channel) {
      const std::uint32_t source = known_.bits(image_field::swizzle) >> swizzle::bits_each * channel;
      found |= (source & low_bits(swizzle::bits_each)) == static_cast<unsigned>(component::one);
    }
    return found;
  }

  bool may_have_levels() const {
    return !known_.is(image_field::levels, 1) && !shape_.multisampled &&
           shape_.dimension != image_dimension::rectangle && shape_.dimension != image_dimension::buffer;
  }

  format_view format() const { return format_view(this); }
  value format_word(unsigned i) const { return read(image_field::format_kind + i); }

  // Reads what `access` needs, before any branch around it.
  void open() {
    if (!is_plain()) {
      buffer_ = b_.emit(read_texel_buffer<value>{image_.safe()});
      return;
    }
    const bool is_short = b_.facts().address_bits == 32;
    const value words = b_.vector(is_short ? 1 : 2, [&](unsigned i) { return read(image_field::address_low + i); });
    buffer_ = bitcast(words, is_short ? address32 : address64);
  }

  // Emits a texel op, whose buffer it fills in.
  template <class Op>
  typename Op::result access(Op op) const {
    op.buffer = buffer_;
    if (!is_plain()) return b_.emit(op);
    const plain_texels<value> plain{
        read(image_field::bytes),
        {read(image_field::format_kind), read(image_field::format_widths), read(image_field::format_offsets)}};
    op.plain = &plain;
    return b_.emit(op);
  }

  // Makes all that is not known an operand of a routine.
  void pass_to(routine_key& key, routine_operands<value>& operands) {
    for (unsigned index = 0; index < image_field_count; ++index) {
      const image_field field = image_field{} + index;
      const bool is_known = known_.is_known(field);
      const bool is_used = field < image_field::format_offsets ||
                           (is_plain() && field != image_field::address_low && field != image_field::address_high);
      if (!is_known && is_used) words_[preset_[field].word] = word(field);
      if (field == image_field::levels || field == image_field::swizzle || is_format(field))
        key.add(is_known ? known_.bits(field) + 1 : 0);
    }
    operands.add(words_);
    operands.add(buffer_);
  }

 private:
  // Nothing of an unbound image is accessed, so its pitches need not be zeroed.
  value word(image_field field) const {
    const std::uint8_t index = preset_[field].word;
    if (words_[index]) return *words_[index];
    const value bits = b_.emit(read_image_word<value>{image_.safe(), index});
    return field == image_field::row_pitch || field == image_field::slice_pitch ? bits : image_.or_zero(bits);
  }

  shlower::builder& b_;
  const image_preset& preset_;
  checked_resource image_;
  image_shape shape_;
  known_image_fields known_;
  value buffer_{};
  std::array<std::optional<value>, image_descriptor::bytes / 4> words_;
};

class bound_sampler {
 public:
  bound_sampler(builder& b, const image_preset& preset, const resource<value>& sampler, const known_sampler* own,
                const known_sampler_fields& common)
      : b_(b), preset_(preset), sampler_(sampler), known_(common) {
    if (own) known_.add(*own);
  }

  const known_sampler_fields& known() const { return known_; }

  template <class Enum>
  bool may_be(sampler_field field, Enum wanted) const {
    return !known_.is_known(field) || known_.bits(field) == static_cast<std::uint32_t>(wanted);
  }

  bool has_one_filter() const {
    if (known_.is_known(sampler_field::magnify))
      return known_.is(sampler_field::minify, known_.bits(sampler_field::magnify));
    return !known_.is_known(sampler_field::minify) && preset_[sampler_field::magnify] == preset_[sampler_field::minify];
  }

  value read(sampler_field field) const {
    if (known_.is_known(field)) return b_.constant(u32, known_.bits(field));
    return field_of(word(field), preset_[field]);
  }

  value real(sampler_field field) const { return as_float(read(field)); }

  value is_set(sampler_field field) const {
    if (known_.is_known(field)) return b_.constant(boolean, known_.bits(field) != 0 ? 1 : 0);
    return is_nonzero(word(field) & (low_bits(preset_[field].bits) << preset_[field].shift));
  }

  template <class Enum>
  value is(sampler_field field, Enum wanted) const {
    return equal(read(field), static_cast<unsigned>(wanted));
  }

  void pass_to(routine_key& key, routine_operands<value>& operands, bool with_border) {
    std::uint32_t fixed = 0;
    for (unsigned index = 0; index < sampler_field_count; ++index) {
      const sampler_field field = sampler_field{} + index;
      const bool is_known = known_.is_known(field);
      if (!is_known && (with_border || field < sampler_field::border_red)) words_[preset_[field].word] = word(field);
      key.add(is_known ? known_.bits(field) : 0);
      fixed = fixed << 1 | (is_known ? 1 : 0);
    }
    key.add(fixed);
    operands.add(words_);
  }

 private:
  value word(sampler_field field) const {
    const std::uint8_t index = preset_[field].word;
    if (words_[index]) return *words_[index];
    const checked_resource sampler(b_, sampler_);
    return sampler.or_zero(b_.emit(read_sampler_word<value>{sampler.safe(), index}));
  }

  builder& b_;
  const image_preset& preset_;
  const resource<value>& sampler_;
  known_sampler_fields known_;
  std::array<std::optional<value>, sampler_descriptor::bytes / 4> words_;
};

}  // namespace shlower::detail
