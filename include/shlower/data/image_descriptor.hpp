// Image and sampler descriptors. One preset says where each field lies, both to `lower_images` and
// to the functions that a driver fills descriptors with.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "shlower/data/descriptor.hpp"
#include "shlower/data/image_layout.hpp"
#include "shlower/data/sampler_state.hpp"

namespace shlower {

using image_descriptor = descriptor<12>;
using sampler_descriptor = descriptor<8>;

// No texel buffer is this long, so hardware that checks elements rejects it.
inline constexpr std::uint32_t rejected_element = 0xFFFFFFFF;

inline constexpr std::uint32_t plain_texel_alignment = 16;

// clang-format off
enum class image_field : std::uint8_t {
  width, height, depth, first_layer, row_pitch, slice_pitch, first_element, levels, samples, row_alignment_shift,
  swizzle, format_kind, format_widths, format_offsets, address_low, address_high, bytes
};
// clang-format on
inline constexpr std::size_t image_field_count = 17;

constexpr image_field operator+(image_field first, unsigned distance) {
  return static_cast<image_field>(static_cast<unsigned>(first) + distance);
}

// A field that a preset lacks is taken to be as in `image_view{}` or `sampler_state{}`.
struct image_preset {
  std::array<bit_field, image_field_count> image;  // in the order of the enumerators
  std::array<bit_field, sampler_field_count> sampler;
  // Words 0 to 3 are the hardware's typed-buffer descriptor, and it rejects `rejected_element`.
  bool hardware_checks = false;

  constexpr bit_field operator[](image_field field) const { return image[static_cast<std::size_t>(field)]; }
  constexpr bit_field operator[](sampler_field field) const { return sampler[static_cast<std::size_t>(field)]; }
};

// clang-format off
// AMD CDNA, as Mesa's drivers fill it: eight words for an image, and four for a sampler.
inline constexpr image_preset cdna_images{
    {{{4, 0, 16}, {4, 16, 16}, {5, 0, 16}, {5, 16, 16}, {6, 0, 32}, {7, 0, 32}}},
    {{{2, 20, 1}, {2, 20, 1}}},
    true};

// Holds any view and any sampler.
inline constexpr image_preset portable_images{
    {{{4, 0, 32}, {5, 0, 16}, {5, 16, 16}, {}, {6, 0, 32}, {7, 0, 32}, {8, 0, 32}, {9, 0, 8}, {9, 8, 8}, {9, 16, 4},
      {9, 20, 12}, {0, 0, 32}, {1, 0, 32}, {10, 0, 32}, {2, 0, 32}, {3, 0, 32}, {11, 0, 32}}},
    {{{0, 0, 1}, {0, 1, 1}, {0, 2, 1}, {0, 3, 3}, {0, 6, 3}, {0, 9, 3}, {0, 12, 3}, {0, 15, 2}, {0, 17, 1}, {0, 18, 1},
      {0, 19, 13}, {1, 0, 32}, {2, 0, 32}, {3, 0, 32}, {4, 0, 32}, {5, 0, 32}, {6, 0, 32}, {7, 0, 32}}}};
// clang-format on

constexpr bool is_format(image_field field) {
  return field >= image_field::format_kind && field <= image_field::format_offsets;
}

constexpr std::optional<std::uint32_t> known_bits(const known_image& known, image_field field) {
  if (field == image_field::levels) return known.levels;
  if (field == image_field::swizzle && known.swizzle) return known.swizzle->bits();
  if (!is_format(field) || !is_given(known.format)) return std::nullopt;
  return known.format->words()[static_cast<std::size_t>(field) - static_cast<std::size_t>(image_field::format_kind)];
}

inline constexpr auto default_image_fields = [] {
  std::array<std::uint32_t, image_field_count> bits{};
  for (unsigned i = 0; i < bits.size(); ++i)
    bits[i] = known_bits({rgba32f, swizzle{}, 1}, image_field{} + i)
                  .value_or(image_field{} + i == image_field::samples ? 1 : 0);
  return bits;
}();

constexpr std::uint32_t default_bits(image_field field) {
  return default_image_fields[static_cast<std::size_t>(field)];
}

constexpr std::optional<std::uint32_t> known_bits(const known_sampler& known, sampler_field field) {
  return known.bits(field);
}
constexpr std::uint32_t default_bits(sampler_field field) { return sampler_state{}.bits(field); }

namespace detail {

struct view_extent {
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;
  std::uint64_t end = 0;  // the element after its last
  std::string_view error{};
};

constexpr view_extent measure(const image_view& view, const image_layout& own) {
  const level_layout least = own.level(0);
  const std::uint64_t row = view.row_pitch != 0 ? view.row_pitch : least.row_pitch;
  const std::uint64_t rows = least.slice_pitch / least.row_pitch;
  const bool is_one_plane = view.levels == 1 && view.samples == 1;
  std::uint64_t used = is_one_plane ? row * (rows - 1) + least.row_pitch : row * rows * view.samples;
  if (view.levels > 1 && !view.is_3d) used = own.layer_pitch();
  const std::uint64_t slice = view.slice_pitch != 0 ? view.slice_pitch : std::max(used, row * rows);

  if (row < least.row_pitch || slice < used) return {.error = "a pitch is smaller than what it spans"};
  if (view.levels > 1 && (row != least.row_pitch || (view.is_3d && slice != least.slice_pitch))) {
    return {.error = "a view of several levels needs the pitches that image_layout gives"};
  }
  if (((row | slice | view.first_element) & low_bits(2 * view.format->block_shift())) != 0) {
    return {.error = "a pitch or the first element is not a whole number of blocks"};
  }
  const std::uint64_t start = view.first_element + slice * view.first_layer;
  return {row, slice, start + (view.levels > 1 && view.is_3d ? own.layer_pitch() : slice * (view.depth - 1) + used)};
}

}  // namespace detail

// `known` is what the shader was lowered with. A view that contradicts it is refused.
constexpr image_descriptor make_image_descriptor(const image_view& view, const image_preset& preset = portable_images,
                                                 const known_image& known = {}) {
  const image_layout own{
      view.format, view.width,   view.height,       view.is_3d ? view.depth : 1, view.is_3d ? 1 : view.depth,
      view.levels, view.samples, view.row_alignment};
  if (!own.error().empty()) return {.error = own.error()};
  const detail::view_extent extent = detail::measure(view, own);
  if (!extent.error.empty()) return {.error = extent.error};
  const std::uint64_t bytes = view.address != 0 ? round_up(view.format->bytes_of(extent.end), 4) : 0;
  if (std::max({extent.end, extent.row_pitch, extent.slice_pitch, bytes}) >= UINT32_MAX) {
    return {.error = "the image is too large for a 32-bit index or offset"};
  }
  if (view.address % plain_texel_alignment != 0) return {.error = "the texels' address is not a multiple of 16"};
  if (view.format->is_compressed() && view.address == 0) return {.error = "a compressed image needs plain memory"};

  const std::uint32_t own_layer = preset[image_field::first_layer].exists() ? view.first_layer : 0;
  const std::array<std::uint32_t, 3> format = view.format->words();
  const std::array<std::uint64_t, image_field_count> values{
      view.width,
      view.height,
      view.depth,
      own_layer,
      extent.row_pitch,
      extent.slice_pitch,
      view.first_element + extent.slice_pitch * (view.first_layer - own_layer),
      view.levels,
      view.samples,
      view.levels > 1 ? static_cast<unsigned>(std::countr_zero(own.aligned_texels())) : 0U,
      view.swizzle.bits(),
      format[0],
      format[1],
      format[2],
      view.address & UINT32_MAX,
      view.address >> 32,
      bytes};

  image_descriptor entry;
  if (preset.hardware_checks) std::ranges::copy(view.typed_buffer, entry.words.begin());
  for (unsigned index = 0; index < values.size(); ++index) {
    const image_field field = image_field{} + index;
    const auto value = static_cast<std::uint32_t>(values[index]);
    const std::optional<std::uint32_t> fixed = known_bits(known, field);
    if (fixed && fixed != value) return {.error = "the shader was lowered for another format, swizzle or level count"};
    if (preset[field].exists()) {
      if (!preset[field].holds(value)) return {.error = "a size or the first layer is too large for its field"};
      preset[field].write(entry.words, value);
    } else if (!fixed && !is_format(field) && value != default_bits(field)) {
      return {.error = "this preset holds only one level and one sample, with no swizzle, first element or address"};
    }
  }
  return entry;
}

// `known` is what the shader was lowered with. A state that contradicts it is refused.
constexpr sampler_descriptor make_sampler_descriptor(const sampler_state& state,
                                                     const image_preset& preset = portable_images,
                                                     const known_sampler& known = {}) {
  if (state.problem()) return {.error = state.problem()};
  sampler_descriptor entry;
  for (unsigned index = 0; index < sampler_field_count; ++index) {
    preset.sampler[index].write(entry.words, state.bits(sampler_field{} + index));
  }
  // With one level and one filter, the choice of level changes nothing.
  const bool ignores_levels = !preset[image_field::levels].exists() && state.magnify == state.minify;
  for (unsigned index = 0; index < sampler_field_count; ++index) {
    const sampler_field field = sampler_field{} + index;
    if (known.fixed.contains(field)) {
      if (known.bits(field) != state.bits(field)) return {.error = "the shader was lowered for another sampler state"};
      continue;
    }
    const bool is_level =
        field == sampler_field::mip_filter || (field >= sampler_field::lod_bias && field <= sampler_field::max_lod);
    const std::uint32_t seen = preset[field].exists() ? preset[field].read(entry.words) : default_bits(field);
    if (seen != state.bits(field) && !(is_level && ignores_levels)) {
      return {.error = "this preset holds only one filter for both directions; fix the rest at compile time"};
    }
  }
  return entry;
}

}  // namespace shlower
