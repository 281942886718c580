// What each op of `lower_alu` means, by wide arithmetic and the C library.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <shlower/ops/alu.hpp>
#include <vector>

namespace test {

inline std::vector<shlower::alu_op> integer_ops() {
  std::vector all{shlower::alu_op::usub_sat};
  for (auto op = static_cast<int>(shlower::alu_op::clz); op <= static_cast<int>(shlower::alu_op::smul_32x16); ++op)
    all.push_back(static_cast<shlower::alu_op>(op));
  return all;
}

inline bool is_unary(shlower::alu_op op) { return op >= shlower::alu_op::clz && op <= shlower::alu_op::sfind_msb; }

// The operands and the result are zero-extended from `bits`.
inline std::uint64_t reference_integer(shlower::alu_op op, unsigned bits, std::uint64_t a, std::uint64_t b) {
  using shlower::alu_op;
  __extension__ using wide = __int128;
  const wide range = wide{1} << bits;
  const auto with_sign = [](wide number, wide of) { return number >= of / 2 ? number - of : number; };
  const wide x = with_sign(a, range);
  const wide y = with_sign(b, range);
  const wide low_range = std::min<wide>(range, 65536);
  const auto result = [&](wide number) { return static_cast<std::uint64_t>(number & (range - 1)); };
  const auto width = [](std::uint64_t number) { return static_cast<wide>(std::bit_width(number)); };
  switch (op) {
    case alu_op::clz: return result(bits - width(a));
    case alu_op::ctz: return std::min(bits, static_cast<unsigned>(std::countr_zero(a)));
    case alu_op::ufind_msb: return result(width(a) - 1);
    case alu_op::sfind_msb: return result(width(result(x < 0 ? -x - 1 : x)) - 1);
    case alu_op::uadd_sat: return result(std::min(wide{a} + b, range - 1));
    case alu_op::usub_sat: return result(std::max<wide>(wide{a} - b, 0));
    case alu_op::sadd_sat: return result(std::clamp(x + y, -range / 2, range / 2 - 1));
    case alu_op::ssub_sat: return result(std::clamp(x - y, -range / 2, range / 2 - 1));
    case alu_op::uabs_diff: return std::max(a, b) - std::min(a, b);
    case alu_op::sabs_diff: return result(std::max(x, y) - std::min(x, y));
    case alu_op::uhadd: return result((wide{a} + b) >> 1);
    case alu_op::shadd: return result((x + y) >> 1);
    case alu_op::urhadd: return result((wide{a} + b + 1) >> 1);
    case alu_op::srhadd: return result((x + y + 1) >> 1);
    case alu_op::umul_32x16: return result(wide{a} * (b % low_range));
    default: return result(x * with_sign(b % low_range, low_range));
  }
}

inline float reference_half(std::uint32_t half) {
  const auto exponent = static_cast<int>(half >> 10 & 31);
  const auto mantissa = static_cast<float>(half & 1023);
  float magnitude = std::ldexp(exponent == 0 ? 2 * mantissa : 1024 + mantissa, exponent - 25);
  if (exponent == 31) magnitude = mantissa == 0 ? INFINITY : NAN;
  return half >= 0x8000 ? -magnitude : magnitude;
}

// Each float at a boundary between two halves, and the one on either side of it, with the half that it rounds to.
inline std::vector<std::pair<float, std::uint32_t>> half_boundaries() {
  std::vector<std::pair<float, std::uint32_t>> all{{INFINITY, 0x7C00}, {3e38F, 0x7C00}, {1e-45F, 0}};
  for (std::uint32_t half = 0; half < 0x7C00; ++half) {
    const float middle = (reference_half(half) + (half == 0x7BFF ? 65536 : reference_half(half + 1))) / 2;
    all.insert(all.end(), {{reference_half(half), half},
                           {std::nextafter(middle, 0.0F), half},
                           {middle, half + half % 2},
                           {std::nextafter(middle, INFINITY), half + 1}});
  }
  for (std::size_t i = 0, count = all.size(); i < count; ++i) all.emplace_back(-all[i].first, all[i].second | 0x8000);
  return all;
}

// How far `found` is from the exact value, in units of the last place. A zero must have the right sign.
inline double float_ulps(float found, double exact) {
  if (std::isnan(exact) || std::isnan(found)) return std::isnan(exact) && std::isnan(found) ? 0 : INFINITY;
  if (std::signbit(found) != std::signbit(exact)) return INFINITY;
  return std::abs(found - exact) / std::ldexp(1, std::max(exact == 0 ? -126 : std::ilogb(exact), -126) - 23);
}

// Pairs (y, x) over the whole range: special values with each other, then seeded ones near and far apart.
inline std::vector<std::array<float, 2>> atan_arguments(std::size_t count) {
  std::vector<float> special{0,       1,        3,        4,      2,      INFINITY, NAN,         3.4e38F,
                             1.7e38F, 1.2e-38F, 2.5e-38F, 1e-42F, 1e-20F, 1e20F,    0.99999994F, 1.0000001F};
  for (std::size_t i = 0, size = special.size(); i < size; ++i) special.push_back(-special[i]);
  std::vector<std::array<float, 2>> all;
  for (const float y : special) {
    for (const float x : special) all.push_back({y, x});
  }
  for (std::uint32_t state = 1; all.size() < count;) {
    const auto next = [&] { return state = state * 1664525 + 1013904223; };
    const std::uint32_t y = next();
    const std::uint32_t x = all.size() % 3 == 0 ? next() : y ^ (next() >> 4 & 0x01FFFFFF) ^ (next() & 0x80000000);
    all.push_back({std::bit_cast<float>(all.size() % 3 == 1 ? (y & 0x81FFFFFF) | 0x3E000000 : y),
                   std::bit_cast<float>(all.size() % 3 == 1 ? (x & 0x81FFFFFF) | 0x3F000000 : x)});
  }
  return all;
}

}  // namespace test
