#include "support/reference_formats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace test {
namespace {

using channel = reference_format::channel;

double as_signed(std::uint64_t bits, unsigned width) {
  return static_cast<double>(static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width));
}

double small_float(std::uint64_t bits, int mantissa_bits) {
  const auto exponent = static_cast<int>(bits >> mantissa_bits & 31);
  const double fraction = std::ldexp(static_cast<double>(bits % (1U << mantissa_bits)), -mantissa_bits);
  if (exponent == 31) return fraction == 0 ? INFINITY : NAN;
  return exponent == 0 ? std::ldexp(fraction, -14) : std::ldexp(1 + fraction, exponent - 15);
}

double linear_of(double srgb) { return srgb <= 0.04045 ? srgb / 12.92 : std::pow((srgb + 0.055) / 1.055, 2.4); }

double ramp(const std::uint8_t* half, unsigned within, bool is_signed) {
  const double first = is_signed ? as_signed(half[0], 8) : half[0];
  const double second = is_signed ? as_signed(half[1], 8) : half[1];
  const auto scaled = [&](double end) { return is_signed ? std::max(end / 127, -1.0) : end / 255; };
  const auto code = static_cast<double>(channel{0, 16 + 3 * within, 3}.read(half));
  if (code < 2) return scaled(code == 0 ? first : second);
  if (first > second) return ((8 - code) * scaled(first) + (code - 1) * scaled(second)) / 7;
  if (code < 6) return ((6 - code) * scaled(first) + (code - 1) * scaled(second)) / 5;
  return code == 7 ? 1 : scaled(is_signed ? -127 : 0);
}

colour palette(const std::uint8_t* half, unsigned within, bool is_bc1) {
  const bool has_four = !is_bc1 || channel{0, 0, 16}.read(half) > channel{0, 16, 16}.read(half);
  const std::uint64_t code = channel{0, 32 + 2 * within, 2}.read(half);
  if (!has_four && code == 3) return {};
  colour made{0, 0, 0, 1};
  for (const channel& each : {channel{0, 11, 5}, channel{1, 5, 6}, channel{2, 0, 5}}) {
    const double first = static_cast<double>(each.read(half)) / ((1 << each.width) - 1);
    const double second = static_cast<double>(each.read(half + 2)) / ((1 << each.width) - 1);
    made[each.index] = std::array{first, second, has_four ? (2 * first + second) / 3 : (first + second) / 2,
                                  (first + 2 * second) / 3}[code];
  }
  return made;
}

}  // namespace

std::uint64_t channel::read(const std::uint8_t* texel) const {
  std::uint64_t bits = 0;
  for (unsigned i = 0; i < width; ++i)
    bits |= std::uint64_t{(texel[(offset + i) / 8] >> (offset + i) % 8) % 2 != 0} << i;
  return bits;
}

void channel::write(std::uint8_t* texel, std::uint64_t bits) const {
  for (unsigned i = 0; i < width; ++i) {
    const unsigned mask = 1U << (offset + i) % 8;
    const unsigned old = texel[(offset + i) / 8];
    texel[(offset + i) / 8] = static_cast<std::uint8_t>((bits >> i) % 2 != 0 ? old | mask : old & ~mask);
  }
}

reference_format::reference_format(std::string_view name) {
  for (const char* each : {"unorm", "snorm", "uint", "sint", "sfloat", "ufloat", "srgb"}) {
    if (name.find(each) != std::string_view::npos) numeric = each;
  }
  if (name.starts_with("bc")) {
    block = static_cast<unsigned>(name[2] - '0');
    bytes = block == 1 || block == 4 ? 8 : 16;
    present = block >= 4 ? block - 3 : 4 - (name.starts_with("bc1_rgb_") ? 1 : 0);
    return;
  }
  const std::string parts(name.substr(0, name.find(numeric)));
  unsigned offset = 0;
  for (std::size_t at = parts.find_first_of("rgbaedx"); at != std::string::npos;
       at = parts.find_first_of("rgbaedx", at + 1)) {
    const auto width = static_cast<unsigned>(std::stoul(parts.substr(at + 1)));
    if (parts[at] != 'x')
      channels.push_back({parts[at] == 'd' ? 0 : std::string_view("rgbae").find(parts[at]), offset, width});
    offset += width;
  }
  bytes = offset / 8;
  for (channel& each : channels) {
    // A packed format's name starts with the highest bits.
    if (name.find("pack") != std::string_view::npos) each.offset = offset - each.offset - each.width;
    present += each.index < 4 ? 1 : 0;
  }
}

double reference_format::normalized(const channel& of, double code) const {
  const double range = std::ldexp(1, static_cast<int>(of.width));
  if (numeric == "snorm") return std::max((code > range / 2 - 0.5 ? code - range : code) / (range / 2 - 1), -1.0);
  return numeric == "srgb" && of.index < 3 ? linear_of(code / (range - 1)) : code / (range - 1);
}

double reference_format::value_of(const channel& of, std::uint64_t bits) const {
  if (numeric == "uint") return static_cast<double>(bits);
  if (numeric == "sint") return as_signed(bits, of.width);
  if (numeric == "ufloat") return small_float(bits, static_cast<int>(of.width) - 5);
  if (numeric != "sfloat") return normalized(of, static_cast<double>(bits));
  if (of.width == 16) return bits >= 0x8000 ? -small_float(bits, 10) : small_float(bits, 10);
  return of.width == 32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits)) : std::bit_cast<double>(bits);
}

colour reference_format::decode(const std::uint8_t* texel, unsigned within) const {
  if (block != 0) return decode_block(texel, within);
  colour made{0, 0, 0, 1};
  const bool shares = channels[0].index == 4;
  for (const channel& each : channels) {
    if (each.index == 4) continue;
    made[each.index] =
        shares ? std::ldexp(static_cast<double>(each.read(texel)), static_cast<int>(channels[0].read(texel)) - 24)
               : value_of(each, each.read(texel));
  }
  return made;
}

colour reference_format::decode_block(const std::uint8_t* start, unsigned within) const {
  const bool is_signed = numeric == "snorm";
  if (block >= 4) return {ramp(start, within, is_signed), block == 5 ? ramp(start + 8, within, is_signed) : 0, 0, 1};
  colour made = palette(start + bytes - 8, within, block == 1);
  if (present == 3) made[3] = 1;
  if (block == 2) made[3] = static_cast<double>(channel{3, 4 * within, 4}.read(start)) / 15;
  if (block == 3) made[3] = ramp(start, within, false);
  if (numeric == "srgb") std::transform(made.begin(), made.begin() + 3, made.begin(), linear_of);
  return made;
}

}  // namespace test
