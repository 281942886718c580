// Where an image's texels lie. Each layer holds its whole chain of levels, largest first, or else one
// plane for each sample. Positions and pitches count texels, also in a compressed image, where the
// 16 of one block are numbered in a row.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

#include "shlower/data/texel_format.hpp"

namespace shlower {

inline constexpr std::uint32_t level_limit = 17;

// These two serve both the driver, on numbers, and the shader, on values.
template <class N>
constexpr N row_pitch_for(const N& width, const N& alignment_mask, const N& block_shift) {
  return (((width - 1U) | alignment_mask) + 1U) << block_shift;
}

template <class N>
constexpr N rows_for(const N& height, const N& block_mask, const N& block_shift) {
  return (height + block_mask) >> block_shift;
}

enum class component : std::uint8_t { identity, zero, one, red, green, blue, alpha };

struct swizzle {
  static constexpr unsigned bits_each = 3;

  std::array<component, 4> sources{};

  // Zero if it changes nothing.
  constexpr std::uint32_t bits() const {
    std::uint32_t all = 0;
    for (unsigned i = 0; i < 4; ++i) {
      const auto source = static_cast<std::uint32_t>(sources[i]);
      if (source != static_cast<unsigned>(component::red) + i) all |= source << bits_each * i;
    }
    return all;
  }
};

// What a shader sees of an image. `image_layout::view` makes one; so can a driver with a linear
// image of its own.
struct image_view {
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;  // or the number of layers, six to a cube
  std::uint32_t first_layer = 0;
  std::uint32_t row_pitch = 0;    // 0 stands for the least
  std::uint32_t slice_pitch = 0;  // or from layer to layer
  std::uint32_t levels = 1;
  std::uint32_t samples = 1;
  const texel_format* format = rgba32f;
  shlower::swizzle swizzle{};
  bool is_3d = false;
  std::uint32_t row_alignment = 1;  // in texels; a power of two
  std::uint32_t first_element = 0;  // of the view's first level, in the image's first layer

  std::array<std::uint32_t, 4> typed_buffer{};  // words 0 to 3, where the hardware checks
  std::uint64_t address = 0;                    // of element 0, in plain memory
};

// What is known of a view at compile time.
struct known_image {
  const texel_format* format = nullptr;
  std::optional<shlower::swizzle> swizzle{};
  std::optional<std::uint32_t> levels{};
};

struct level_layout {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t depth = 0;
  std::uint64_t offset = 0;     // from the start of its layer
  std::uint64_t row_pitch = 0;  // from one row of texels, or of blocks, to the next
  std::uint64_t slice_pitch = 0;

  constexpr std::uint64_t end() const { return offset + slice_pitch * depth; }
};

struct image_range {
  std::uint32_t first_level = 0;
  std::uint32_t levels = 0;  // 0 stands for all that remain
  std::uint32_t first_layer = 0;
  std::uint32_t layers = 0;
};

// `format->bytes_of` turns a position or a pitch into bytes.
struct image_layout {
  const texel_format* format = rgba32f;
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;
  std::uint32_t layers = 1;
  std::uint32_t levels = 1;
  std::uint32_t samples = 1;
  std::uint32_t row_alignment = 1;  // in texels; a power of two

  // Empty if there can be such an image. The other members may be called only then.
  constexpr std::string_view error() const {
    if (!is_given(format)) return "the format is not in the table";
    if (width == 0 || height == 0 || depth == 0 || layers == 0 || levels == 0) return "the image is empty";
    if (depth > 1 && layers > 1) return "a 3D image has no layers";
    if (std::max({height, depth, layers}) > 0xFFFF || (width > 0xFFFF && height * levels > 1)) {
      return "only an image of one row and one level may be larger than 65535";
    }
    if (levels > static_cast<std::uint32_t>(std::bit_width(std::max({width, height, depth})))) {
      return "the image has more levels than its size allows";
    }
    if (!std::has_single_bit(samples) || samples > 64) return "the sample count is not a power of two up to 64";
    if (samples > 1 && (levels > 1 || depth > 1 || format->is_compressed())) {
      return "a multisampled image is 2D and uncompressed, with one level";
    }
    if (!std::has_single_bit(row_alignment) || row_alignment > 1U << 15) {
      return "the row alignment is not a power of two up to 32768";
    }
    return layer_pitch() * layers < UINT32_MAX ? "" : "the image has too many texels for a 32-bit index";
  }

  constexpr std::uint32_t aligned_texels() const { return std::max(row_alignment, 1U << format->block_shift()); }

  constexpr level_layout level(std::uint32_t index) const {
    const auto halved = [index](std::uint32_t size) { return std::max(size >> index, 1U); };
    const std::uint64_t shift = format->block_shift();
    level_layout made{halved(width), halved(height), halved(depth), index == 0 ? 0 : level(index - 1).end()};
    made.row_pitch = row_pitch_for<std::uint64_t>(made.width, aligned_texels() - 1, shift);
    made.slice_pitch = made.row_pitch * rows_for<std::uint64_t>(made.height, low_bits(format->block_shift()), shift);
    return made;
  }

  constexpr std::uint64_t layer_pitch() const { return level(levels - 1).end() * samples; }

  // In whole words, since that is how plain memory is accessed.
  constexpr std::uint64_t bytes() const { return round_up(format->bytes_of(layer_pitch() * layers), 4); }

  // If there is no such image or range, the view is empty, and no descriptor can be made of it.
  constexpr image_view view(image_range range = {}) const {
    if (!error().empty() || range.first_level >= levels || range.first_layer >= layers ||
        range.levels > levels - range.first_level || range.layers > layers - range.first_layer) {
      return {.width = 0};
    }
    const level_layout first = level(range.first_level);
    const std::uint32_t viewed_layers = range.layers != 0 ? range.layers : layers - range.first_layer;
    return {.width = first.width,
            .height = first.height,
            .depth = depth > 1 ? first.depth : viewed_layers,
            .first_layer = range.first_layer,
            .row_pitch = static_cast<std::uint32_t>(first.row_pitch),
            .slice_pitch = static_cast<std::uint32_t>(depth > 1 ? first.slice_pitch : layer_pitch()),
            .levels = range.levels != 0 ? range.levels : levels - range.first_level,
            .samples = samples,
            .format = format,
            .is_3d = depth > 1,
            .row_alignment = row_alignment,
            .first_element = static_cast<std::uint32_t>(first.offset)};
  }
};

}  // namespace shlower
