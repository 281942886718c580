// Reads one texel from plain memory, and converts it from its format.
#pragma once

#include <array>

#include "shlower/passes/formats/blocks.hpp"
#include "shlower/passes/formats/texel_words.hpp"

namespace shlower::detail {

template <class Builder, class Format>
class texel_decoder {
  using V = typename Builder::value;

 public:
  texel_decoder(Builder& b, const Format& format, const bounded_memory<V>& memory, memory_access access, type of)
      : b_(b), format_(format), memory_(memory), access_(access), of_(of) {}

  V decode(const V& element) {
    if (!of_.is_float()) return uncompressed(element);
    return b_.choose(
        format_.is_compressed(), [&] { return compressed(element); }, [&] { return uncompressed(element); });
  }

 private:
  V compressed(const V& element) const {
    texel_words words(b_, format_, memory_, element >> 2 * block_side_shift, access_);
    const V last_bit = format_.bytes() * 8 - 64;
    const block_half<V> first{words.from_bit(like(element, 0)), words.from_bit(like(element, 32))};
    const block_half<V> last{words.from_bit(last_bit), words.from_bit(last_bit + 32)};
    const V texel = decode_block(b_, format_, first, last, element & 15);
    return b_.vector(of_.lanes, [&](unsigned i) { return fresize(lane(texel, i), of_); });
  }

  V uncompressed(const V& element) {
    texel_words words(b_, format_, memory_, element, access_);
    // Every load comes before the branches on the encoding, which only 64-bit channels add to.
    for (unsigned i = 0; i < of_.lanes; ++i) {
      if (format_.has(i).literal() == 0U) continue;
      const V word = words.from_bit(format_.offset(i));
      bits_[i] = word & low_mask(format_.width(i));
      if (i == 0) first_word_ = word;
    }
    const auto wide = [&] {
      return each([&](unsigned i) { return from_pair(bits_[i], words.from_bit(format_.offset(i) + 32)); });
    };
    if (!of_.is_float() && of_.bits <= 32) return integers();
    return b_.choose(format_.width(0) > 32, wide, [&] { return of_.is_float() ? floats() : integers(); });
  }

  V each(auto&& channel) const { return format_.filled(b_, of_, channel); }

  V from_pair(const V& low, const V& high) const {
    if (of_.bits < 64) return fresize(from_double(low, high), of_);
    return bitcast(b_.vector(2, [&](unsigned i) { return i == 0 ? low : high; }), of_.scalar());
  }

  V integers() const {
    const V is_signed = format_.is(texel_encoding::sint);
    return each([&](unsigned i) {
      return either(
          is_signed, [&] { return sresize(signed_channel(bits_[i], format_.width(i)), of_); },
          [&] { return uresize(bits_[i], of_); });
    });
  }

  V floats() const {
    const auto by = [&](auto&& convert) {
      return [this, convert] {
        return each([&](unsigned i) { return fresize(convert(i, bits_[i], format_.width(i)), of_); });
      };
    };
    const auto unorm = by([](unsigned /*i*/, const V& bits, const V& width) { return from_unorm(bits, width); });
    const auto snorm = by([](unsigned /*i*/, const V& bits, const V& width) { return from_snorm(bits, width); });
    const auto srgb = by([](unsigned i, const V& bits, const V& width) {
      return i < 3 ? from_srgb(from_unorm(bits, width)) : from_unorm(bits, width);
    });
    const auto floating = by([](unsigned /*i*/, const V& bits, const V& width) {
      return either(
          width < 32, [&] { return from_small_float(bits, width); }, [&] { return as_float(bits); });
    });
    const auto shared = by([this](unsigned /*i*/, const V& bits, const V& /*width*/) {
      const V step = shared_exponent_step(first_word_ >> shared_exponent_offset);
      return u2f(bits) * step;
    });
    const auto unless = [&](texel_encoding encoding, auto&& decode, auto&& other) {
      return [this, encoding, decode, other] { return b_.choose(format_.is(encoding), decode, other); };
    };
    return unless(
        texel_encoding::floating, floating,
        unless(texel_encoding::srgb, srgb,
               unless(texel_encoding::snorm, snorm, unless(texel_encoding::shared_exponent, shared, unorm))))();
  }

  Builder& b_;
  const Format& format_;
  const bounded_memory<V>& memory_;
  memory_access access_;
  type of_;
  std::array<V, 4> bits_{};
  V first_word_{};
};

}  // namespace shlower::detail
