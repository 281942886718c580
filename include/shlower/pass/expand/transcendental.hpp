// Logarithm, exponential and arctangent, as polynomials. Each is the host's own op if it has one.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "shlower/pass/math.hpp"

namespace shlower {
namespace detail {

inline constexpr double pi = 3.14159265358979323846;
inline constexpr double ln2 = 0.69314718055994530942;

// (atan(t) / t - 1) / t^2 in powers of t^2, interpolated at the Chebyshev nodes of [0, 1].
inline constexpr std::array atan_in_32_bits{-0.333333317, 0.199997393,  -0.142785687, 0.110337641,   -0.0865688043,
                                            0.0625016944, -0.035871539, 0.0135077714, -0.00238699732};
inline constexpr std::array atan_in_64_bits{-0.33333333333333331,    0.19999999999999554,    -0.14285714285648404,
                                            0.11111111107234799,     -0.090909089695574027,  0.076923053546786552,
                                            -0.066666364357776925,   0.058820749563712943,   -0.052612657357094542,
                                            0.04752086773576656,     -0.04308119655330471,   0.038726402140426323,
                                            -0.033750132001619734,   0.027567942297344678,   -0.020238706986393518,
                                            0.012756172907694298,    -0.006575683344151699,  0.0026229778919060892,
                                            -0.00075184725269738227, 0.00013687248531481222, -1.1832505417555695e-05};

// The constant term comes first.
inline value polynomial(const value& x, std::span<const double> coefficients) {
  value sum = like(x, coefficients.back());
  for (std::size_t i = coefficients.size() - 1; i-- != 0;) sum = ffma(x, sum, like(x, coefficients[i]));
  return sum;
}

// The angle of a slope from 0 to 1, or of its reciprocal where `is_steep`.
inline value angle_of(const value& slope, const value& is_steep) {
  const value square = slope * slope;
  const value rest =
      slope.type().bits == 64 ? polynomial(square, atan_in_64_bits) : polynomial(square, atan_in_32_bits);
  const value angle = ffma(slope * square, rest, slope);
  return select(is_steep, pi / 2 - angle, angle);
}

// `magnitude` has no sign yet.
inline value with_sign_of(const value& source, const value& magnitude) {
  const value sign = as_bits(source) & ~low_bits(source.type().bits - 1U);
  return as_float(as_bits(magnitude) | sign);
}

// Halves lack the precision for the steps between.
inline value at_least_single(const value& a) { return a.type().bits < 32 ? fresize(a, f32) : a; }

}  // namespace detail

inline value flog2(const value& a) {
  const auto by_series = [&] {
    using detail::ln2;
    constexpr std::uint32_t root_of_half = 0x3F3504F3;
    const value exponent = sshr(as_bits(a) - root_of_half, 23);
    const value scaled = exponent << 23;
    const value mantissa = as_float(as_bits(a) - scaled);
    const value above_one = mantissa - 1;
    const value t = above_one / (mantissa + 1);
    const value sum =
        detail::polynomial(t * t, std::array{2 / ln2, 2 / ln2 / 3, 2 / ln2 / 5, 2 / ln2 / 7, 2 / ln2 / 9});
    return ffma(t, sum, s2f(exponent));
  };
  return detail::native_or(alu_op::flog2, a.type(), by_series, a);
}

inline value fexp2(const value& a) {
  const auto by_series = [&] {
    constexpr std::array reciprocal_factorials{1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040};
    const value whole = round_even(a);
    const value power = as_float(f2u(whole + 127) << 23);
    return detail::polynomial((a - whole) * detail::ln2, reciprocal_factorials) * power;
  };
  return detail::native_or(alu_op::fexp2, a.type(), by_series, a);
}

inline value atan(const value& a) {
  const auto reduced = [&] {
    const value wide = detail::at_least_single(a);
    const value magnitude = fabs(wide);
    const value is_steep = magnitude > 1;
    const value slope = select(is_steep, like(wide, 1) / magnitude, magnitude);
    return fresize(detail::with_sign_of(wide, detail::angle_of(slope, is_steep)), a.type());
  };
  return detail::native_or(alu_op::atan, a.type(), reduced, a);
}

inline value atan2(const value& y, const value& x) {
  const auto reduced = [&] {
    const value wide_y = detail::at_least_single(y);
    const value wide_x = detail::at_least_single(x);
    const value rise = fabs(wide_y);
    const value run = fabs(wide_x);
    // Selected, so that a NaN stays one.
    const value is_steep = run < rise;
    const value smaller = select(is_steep, run, rise);
    const value larger = select(is_steep, rise, run);

    // A GPU multiplies by the reciprocal, which has to be a normal number.
    const value up = select(larger < 0x1p-100, like(run, 0x1p60), 1);
    const value scale = select(larger > 0x1p100, like(run, 0x1p-8), up);
    const value divisor = larger * scale;
    const value quotient = smaller * scale / divisor;
    const value on_diagonal = select(equal(larger, 0), like(run, 0), 1);  // 0 / 0, or infinity / infinity
    const value angle = detail::angle_of(select(equal(smaller, larger), on_diagonal, quotient), is_steep);

    const value leftward = detail::pi - angle;
    return fresize(detail::with_sign_of(wide_y, select(slt(as_bits(wide_x), 0), leftward, angle)), y.type());
  };
  return detail::native_or(alu_op::atan2, y.type(), reduced, y, x);
}

}  // namespace shlower
