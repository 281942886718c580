// Converts one texel to its format, and writes it to plain memory. No neighbour changes.
#pragma once

#include "shlower/passes/formats/channel_codec.hpp"
#include "shlower/passes/formats/texel_words.hpp"

namespace shlower::detail {

class texel_encoder {
 public:
  texel_encoder(builder& b, const format_view& format, const bounded_memory<value>& memory, memory_access access,
                const value& element)
      : b_(b), format_(format), words_(b, format, memory, element, access) {}

  // A compressed image is not written.
  void encode(const value& texel) {
    b_.when(!format_.is_compressed(), [&] {
      b_.branch(
          format_.width(0) < 32, [&] { store_narrow(texel); }, [&] { store_wide(texel); });
    });
  }

 private:
  void for_each_channel(function_ref<void(unsigned)> action) const {
    for (unsigned i = 0; i < 4; ++i) {
      if (format_.has(i).literal() != 0U) action(i);
    }
  }

  value word_of(const value& number) const {
    if (number.type().is_float()) return as_bits(fresize(number, f32));
    return either(
        format_.is(texel_encoding::sint), [&] { return sresize(number, u32); }, [&] { return uresize(number, u32); });
  }

  // For a channel of `width` bits, at most 32.
  value fitted(const value& number, const value& width) const {
    if (number.type().is_float() || width.literal() >= number.type().bits) return word_of(number);
    const value whole = number.type().bits == 64 ? uresize(number, u64) : word_of(number);
    return clamped_to_channel(whole, width, format_.is(texel_encoding::sint));
  }

  value whole_word(const value& texel, unsigned i) const { return fitted(channel_of(texel, i), b_.constant(u32, 32)); }

  std::array<value, 2> pair_of(const value& number) const {
    if (number.type().bits == 64) {
      const value words = bitcast(number, u32.with_lanes(2));
      return {lane(words, 0), lane(words, 1)};
    }
    if (number.type().is_float()) return to_double(fresize(number, f32));
    const value low = word_of(number);
    return {low, replaced(like(low, 0), format_.is(texel_encoding::sint), [&] { return sshr(low, 31); })};
  }

  void store_wide(const value& texel) const {
    if (const unsigned count = words_.word_count(); count != 0 && format_.width(0).literal() == 32U)
      return words_.store(b_.constant(u32, 0), b_.vector(count, [&](unsigned i) { return whole_word(texel, i); }));
    for_each_channel([&](unsigned i) {
      const auto as_pair = [&] {
        const std::array<value, 2> pair = pair_of(channel_of(texel, i));
        words_.store(format_.offset(i), pair[0]);
        words_.store(format_.offset(i) + 32, pair[1]);
      };
      const auto as_word = [&] {
        const value word = whole_word(texel, i);
        words_.store(format_.offset(i), word);
      };
      b_.when(format_.has(i), [&] { b_.branch(format_.width(0) > 32, as_pair, as_word); });
    });
  }

  value narrow_bits(const value& texel, unsigned i) const {
    const value width = format_.width(i);
    if (!texel.type().is_float()) return fitted(channel_of(texel, i), width);
    const value number = fresize(channel_of(texel, i), f32);
    const auto as_unorm = [&] {
      const value is_curved = i < 3 ? format_.is(texel_encoding::srgb) : b_.constant(boolean, 0);
      const auto curved = [&] { return to_srgb(number); };
      return to_unorm(b_.choose(is_curved, curved, number), width);
    };
    const auto as_snorm = [&] { return to_snorm(number, width); };
    const auto as_normalized = [&] { return b_.choose(format_.is(texel_encoding::snorm), as_snorm, as_unorm); };
    const auto as_small_float = [&] { return to_small_float(number, width); };
    return b_.choose(format_.is(texel_encoding::floating), as_small_float, as_normalized);
  }

  void store_narrow(const value& texel) const {
    const value is_shared =
        texel.type().is_float() ? format_.is(texel_encoding::shared_exponent) : b_.constant(boolean, 0);
    const auto as_shared = [&] {
      const value colour = b_.vector(3, [&](unsigned i) { return fresize(channel_of(texel, i), f32); });
      words_.store(b_.constant(u32, 0), to_shared_exponent(colour));
    };
    b_.branch(is_shared, as_shared, [&] {
      std::array<value, 4> bits{};
      std::array<value, 4> masks{};
      for_each_channel([&](unsigned i) {
        const value unmasked = narrow_bits(texel, i);
        masks[i] = low_mask(format_.width(i));
        const value masked = unmasked & masks[i];
        bits[i] = select(format_.has(i), masked, 0);
      });
      b_.branch(
          equal(format_.bytes() & 3, 0), [&] { store_words(bits); },
          [&] {
            for_each_channel([&](unsigned i) {
              b_.when(format_.has(i), [&] { words_.store_part(format_.offset(i), masks[i], bits[i]); });
            });
          });
    });
  }

  // Narrow channels fill one word or two.
  void store_words(const std::array<value, 4>& bits) const {
    const auto packed = [&](unsigned index) {
      value word = b_.constant(u32, 0);
      for_each_channel([&](unsigned i) {
        const value offset = format_.offset(i);
        word = word | replaced(like(word, 0), equal(offset >> 5, index), [&] { return bits[i] << (offset & 31); });
      });
      return word;
    };
    const value first_bit = b_.constant(u32, 0);
    words_.store(first_bit, b_.vector(std::max(words_.word_count(), 1U), packed));
    if (words_.word_count() == 0) b_.when(format_.bytes() > 4, [&] { words_.store(first_bit + 32, packed(1)); });
  }

  builder& b_;
  format_view format_;
  texel_words words_;
};

}  // namespace shlower::detail
