// Reads one texel from plain memory, and converts it from its format.
#pragma once

#include "shlower/passes/formats/blocks.hpp"
#include "shlower/passes/formats/texel_words.hpp"

namespace shlower::detail {

class texel_decoder {
 public:
  texel_decoder(builder& b, const format_view& format, const bounded_memory<value>& memory, memory_access access,
                type of)
      : b_(b), format_(format), memory_(memory), access_(access), of_(of) {}

  value decode(const value& element) {
    if (!of_.is_float()) return uncompressed(element);
    return b_.choose(
        format_.is_compressed(), [&] { return compressed(element); }, [&] { return uncompressed(element); });
  }

 private:
  value compressed(const value& element) const {
    texel_words words(b_, format_, memory_, element >> 2 * block_side_shift, access_);
    const value last_bit = format_.bytes() * 8 - 64;
    const block_half first{words.from_bit(like(element, 0)), words.from_bit(like(element, 32))};
    const block_half last{words.from_bit(last_bit), words.from_bit(last_bit + 32)};
    const value texel = decode_block(b_, format_, first, last, element & 15);
    return b_.vector(of_.lanes, [&](unsigned i) { return fresize(lane(texel, i), of_); });
  }

  value uncompressed(const value& element) {
    texel_words words(b_, format_, memory_, element, access_);
    // Every load comes before the branches on the encoding, which only 64-bit channels add to.
    for (unsigned i = 0; i < of_.lanes; ++i) {
      if (format_.has(i).literal() == 0U) continue;
      const value word = words.from_bit(format_.offset(i));
      bits_[i] = word & low_mask(format_.width(i));
      if (i == 0) first_word_ = word;
    }
    const auto wide = [&] {
      return each([&](unsigned i) { return from_pair(bits_[i], words.from_bit(format_.offset(i) + 32)); });
    };
    if (!of_.is_float() && of_.bits <= 32) return integers();
    return b_.choose(format_.width(0) > 32, wide, [&] { return of_.is_float() ? floats() : integers(); });
  }

  value each(function_ref<value(unsigned)> channel) const { return format_.filled(b_, of_, channel); }

  value from_pair(const value& low, const value& high) const {
    if (of_.bits < 64) return fresize(from_double(low, high), of_);
    return bitcast(b_.vector(2, [&](unsigned i) { return i == 0 ? low : high; }), of_.scalar());
  }

  value integers() const {
    const value is_signed = format_.is(texel_encoding::sint);
    return each([&](unsigned i) {
      return either(
          is_signed, [&] { return sresize(signed_channel(bits_[i], format_.width(i)), of_); },
          [&] { return uresize(bits_[i], of_); });
    });
  }

  value float_channel(texel_encoding encoding, unsigned i) const {
    const value& bits = bits_[i];
    const value width = format_.width(i);
    if (encoding == texel_encoding::floating)
      return either(
          width < 32, [&] { return from_small_float(bits, width); }, [&] { return as_float(bits); });
    if (encoding == texel_encoding::snorm) return from_snorm(bits, width);
    if (encoding == texel_encoding::shared_exponent) {
      const value step = shared_exponent_step(first_word_ >> shared_exponent_offset);
      return u2f(bits) * step;
    }
    return encoding == texel_encoding::srgb && i < 3 ? from_srgb(from_unorm(bits, width)) : from_unorm(bits, width);
  }

  // Tests for each encoding from `tried` on. The last one needs no test.
  value floats(std::size_t tried = 0) const {
    constexpr std::array order{texel_encoding::floating, texel_encoding::srgb, texel_encoding::snorm,
                               texel_encoding::shared_exponent, texel_encoding::unorm};
    const texel_encoding encoding = order[tried];
    const auto decoded = [&] { return each([&](unsigned i) { return fresize(float_channel(encoding, i), of_); }); };
    if (tried + 1 == order.size()) return decoded();
    return b_.choose(format_.is(encoding), decoded, [&] { return floats(tried + 1); });
  }

  builder& b_;
  format_view format_;
  const bounded_memory<value>& memory_;
  memory_access access_;
  type of_;
  std::array<value, 4> bits_{};
  value first_word_{};
};

}  // namespace shlower::detail
