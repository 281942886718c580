// A sampler's state, with Vulkan's meanings and numbers, and the part of it that is known at compile time.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "shlower/data/enum_set.hpp"

namespace shlower {

enum class filter : std::uint8_t { nearest, linear };
enum class wrap : std::uint8_t { repeat, mirrored_repeat, clamp_to_edge, clamp_to_border, mirror_clamp_to_edge };
enum class reduction : std::uint8_t { weighted_average, minimum, maximum };

// Bit 0 passes a reference that is less than the texel, bit 1 an equal one, and bit 2 a greater one.
enum class compare_op : std::uint8_t {
  never,
  less,
  equal,
  less_or_equal,
  greater,
  not_equal,
  greater_or_equal,
  always
};

// The bits of four floats; for an integer image, four integers.
using border_colour = std::array<std::uint32_t, 4>;

constexpr border_colour float_border(float red, float green, float blue, float alpha) {
  return std::bit_cast<border_colour>(std::array{red, green, blue, alpha});
}

inline constexpr border_colour transparent_black{};
inline constexpr border_colour opaque_black = float_border(0, 0, 0, 1);
inline constexpr border_colour opaque_white = float_border(1, 1, 1, 1);
inline constexpr border_colour integer_opaque_black{0, 0, 0, 1};
inline constexpr border_colour integer_opaque_white{1, 1, 1, 1};

inline constexpr float lod_bias_limit = 16;
inline constexpr unsigned anisotropy_limit = 16;
inline constexpr unsigned anisotropy_steps = 512;  // from one whole number to the next

// clang-format off
enum class sampler_field : std::uint8_t {
  magnify, minify, mip_filter, wrap_u, wrap_v, wrap_w, compare, reduce, unnormalized, separate_faces, max_anisotropy,
  lod_bias, min_lod, max_lod, border_red, border_green, border_blue, border_alpha
};
// clang-format on
inline constexpr std::size_t sampler_field_count = 18;

constexpr sampler_field operator+(sampler_field first, unsigned distance) {
  return static_cast<sampler_field>(static_cast<unsigned>(first) + distance);
}

struct sampler_state {
  filter magnify = filter::nearest;
  filter minify = filter::nearest;
  filter mip_filter = filter::nearest;
  std::array<wrap, 3> wraps{wrap::clamp_to_edge, wrap::clamp_to_edge, wrap::clamp_to_edge};
  compare_op compare = compare_op::never;  // for the samples that have a reference
  reduction reduce = reduction::weighted_average;
  bool unnormalized = false;
  bool separate_faces = false;  // a cube's faces wrap as 2D images do, instead of joining seamlessly
  float max_anisotropy = 1;
  float lod_bias = 0;
  float min_lod = 0;
  float max_lod = 1000;
  border_colour border = transparent_black;

  // Why no shader could honour it; null if one can.
  constexpr const char* problem() const {
    if (!(max_anisotropy >= 1 && max_anisotropy <= anisotropy_limit)) return "the anisotropy is not from 1 to 16";
    if (!(lod_bias >= -lod_bias_limit && lod_bias <= lod_bias_limit)) return "the LOD bias is not from -16 to 16";
    return min_lod <= max_lod ? nullptr : "the minimum LOD is not at most the maximum";
  }

  // As a descriptor holds it.
  constexpr std::uint32_t bits(sampler_field field) const {
    const auto from = [field](sampler_field first) {
      return static_cast<std::size_t>(field) - static_cast<std::size_t>(first);
    };
    switch (field) {
      case sampler_field::magnify: return static_cast<std::uint32_t>(magnify);
      case sampler_field::minify: return static_cast<std::uint32_t>(minify);
      case sampler_field::mip_filter: return static_cast<std::uint32_t>(mip_filter);
      case sampler_field::wrap_u:
      case sampler_field::wrap_v:
      case sampler_field::wrap_w: return static_cast<std::uint32_t>(wraps[from(sampler_field::wrap_u)]);
      case sampler_field::compare: return static_cast<std::uint32_t>(compare);
      case sampler_field::reduce: return static_cast<std::uint32_t>(reduce);
      case sampler_field::unnormalized: return unnormalized ? 1 : 0;
      case sampler_field::separate_faces: return separate_faces ? 1 : 0;
      case sampler_field::max_anisotropy:
        return (static_cast<std::uint32_t>((max_anisotropy - 1) * 2 * anisotropy_steps) + 1) / 2;
      case sampler_field::lod_bias: return std::bit_cast<std::uint32_t>(lod_bias);
      case sampler_field::min_lod: return std::bit_cast<std::uint32_t>(min_lod);
      case sampler_field::max_lod: return std::bit_cast<std::uint32_t>(max_lod);
      default: return border[from(sampler_field::border_red)];
    }
  }
};

using sampler_fields = enum_set<sampler_field>;
inline constexpr sampler_fields all_sampler_fields =
    sampler_fields::range(sampler_field::magnify, sampler_field::border_alpha);

// The shader takes the `fixed` fields from `state`, and has code for those values alone.
struct known_sampler {
  sampler_state state{};
  sampler_fields fixed{};

  constexpr std::optional<std::uint32_t> bits(sampler_field field) const {
    return fixed.contains(field) ? std::optional(state.bits(field)) : std::nullopt;
  }

  // `other`, with the fixed fields as they are here.
  constexpr sampler_state applied_to(sampler_state other) const {
    const auto take = [&](sampler_field field, auto member) {
      other.*member = (fixed.contains(field) ? state : other).*member;
    };
    take(sampler_field::magnify, &sampler_state::magnify);
    take(sampler_field::minify, &sampler_state::minify);
    take(sampler_field::mip_filter, &sampler_state::mip_filter);
    take(sampler_field::compare, &sampler_state::compare);
    take(sampler_field::reduce, &sampler_state::reduce);
    take(sampler_field::unnormalized, &sampler_state::unnormalized);
    take(sampler_field::separate_faces, &sampler_state::separate_faces);
    take(sampler_field::max_anisotropy, &sampler_state::max_anisotropy);
    take(sampler_field::lod_bias, &sampler_state::lod_bias);
    take(sampler_field::min_lod, &sampler_state::min_lod);
    take(sampler_field::max_lod, &sampler_state::max_lod);
    for (unsigned i = 0; i < 4; ++i) {
      if (i < 3 && fixed.contains(sampler_field::wrap_u + i)) other.wraps[i] = state.wraps[i];
      if (fixed.contains(sampler_field::border_red + i)) other.border[i] = state.border[i];
    }
    return other;
  }
};

}  // namespace shlower
