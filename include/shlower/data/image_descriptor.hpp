// Image and sampler descriptors. One preset says where each field lies, both to `lower_images` and
// to the functions that a driver fills descriptors with.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "shlower/data/bits.hpp"
#include "shlower/data/descriptor.hpp"

namespace shlower {

using image_descriptor = descriptor<8>;
using sampler_descriptor = descriptor<4>;

// No texel buffer is this long, so hardware that checks elements rejects it.
inline constexpr std::uint32_t rejected_element = 0xFFFFFFFF;

struct image_preset {
  bit_field width{4, 0, 16};
  bit_field height{4, 16, 16};
  bit_field depth{5, 0, 16};  // or the number of layers
  bit_field first_layer{5, 16, 16};
  bit_field row_pitch{6};
  bit_field slice_pitch{7};
  bit_field linear{2, 20, 1};  // in the sampler's descriptor

  // With this field the shader checks texel coordinates itself, and needs to know what alpha a texel
  // out of range has. Without it, the hardware is trusted to reject `rejected_element`.
  std::optional<bit_field> lacks_alpha{};

  std::uint8_t address_word = 2;  // and the next one, for `lower_texels`; not where the hardware checks

  constexpr bool hardware_checks() const { return !lacks_alpha; }
};

// AMD CDNA: words 0 to 3 are the hardware's typed-buffer descriptor.
inline constexpr image_preset cdna_images{};

// The same fields, for any target with texel buffers.
inline constexpr image_preset portable_images{.lacks_alpha = bit_field{0, 0, 1}};

// Pitches count elements; 0 stands for tightly packed.
struct image_view {
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;  // or the number of layers
  std::uint32_t first_layer = 0;
  std::uint32_t row_pitch = 0;
  std::uint32_t slice_pitch = 0;
  std::uint32_t levels = 1;
  std::uint32_t samples = 1;
  bool has_alpha = true;
  std::array<std::uint32_t, 4> typed_buffer{};  // words 0 to 3, where the hardware checks
  std::uint64_t address = 0;                    // of element 0, for `lower_texels`
};

// For `lower_texels`, each texel is four 32-bit channels.
inline constexpr std::uint32_t plain_texel_bytes = 16;

constexpr image_descriptor make_image_descriptor(const image_view& view, const image_preset& preset = portable_images) {
  if (view.levels != 1) return {.error = "the descriptor holds exactly one level"};
  if (view.samples != 1) return {.error = "the descriptor cannot hold a multisampled image"};
  if (view.address % plain_texel_bytes != 0) return {.error = "the texels' address is not a multiple of 16"};
  if (view.width == 0 || view.height == 0 || view.depth == 0) return {.error = "the image is empty"};
  if (!preset.width.holds(view.width) || !preset.height.holds(view.height) || !preset.depth.holds(view.depth) ||
      !preset.first_layer.holds(view.first_layer)) {
    return {.error = "a size or the first layer is too large for its field"};
  }

  const std::uint64_t row = view.row_pitch != 0 ? view.row_pitch : view.width;
  const std::uint64_t slice = view.slice_pitch != 0 ? view.slice_pitch : row * view.height;
  const std::uint64_t slice_used = row * (view.height - 1) + view.width;
  if (row < view.width || slice < slice_used) return {.error = "a pitch is smaller than what it spans"};
  const std::uint64_t limit = view.address != 0 ? (std::uint64_t{1} << 32) / plain_texel_bytes : rejected_element;
  if (!preset.row_pitch.holds(row) || !preset.slice_pitch.holds(slice) ||
      slice * (std::uint64_t{view.first_layer} + view.depth - 1) + slice_used > limit) {
    return {.error = "the image is too large for a 32-bit index or offset"};
  }

  image_descriptor entry;
  if (preset.lacks_alpha) {
    preset.lacks_alpha->write(entry.words, view.has_alpha ? 0 : 1);
    entry.write_address(preset.address_word, view.address);
  } else {
    std::copy(view.typed_buffer.begin(), view.typed_buffer.end(), entry.words.begin());
  }
  preset.width.write(entry.words, view.width);
  preset.height.write(entry.words, view.height);
  preset.depth.write(entry.words, view.depth);
  preset.first_layer.write(entry.words, view.first_layer);
  preset.row_pitch.write(entry.words, static_cast<std::uint32_t>(row));
  preset.slice_pitch.write(entry.words, static_cast<std::uint32_t>(slice));
  return entry;
}

enum class filter : std::uint8_t { nearest, linear };
enum class wrap : std::uint8_t { repeat, mirrored_repeat, clamp_to_edge, clamp_to_border, mirror_clamp_to_edge };
enum class reduction : std::uint8_t { weighted_average, minimum, maximum };

struct sampler_state {
  filter magnify = filter::nearest;
  filter minify = filter::nearest;
  std::array<wrap, 3> wraps{wrap::clamp_to_edge, wrap::clamp_to_edge, wrap::clamp_to_edge};
  reduction reduce = reduction::weighted_average;
  float max_anisotropy = 1;
  bool compares = false;
  bool unnormalized = false;
};

constexpr sampler_descriptor make_sampler_descriptor(const sampler_state& state,
                                                     const image_preset& preset = portable_images) {
  if (state.magnify != state.minify) return {.error = "the descriptor holds one filter for both directions"};
  if (std::ranges::any_of(state.wraps, [](wrap mode) { return mode != wrap::clamp_to_edge; })) {
    return {.error = "the descriptor holds no wrap mode but clamp-to-edge"};
  }
  if (state.reduce != reduction::weighted_average) return {.error = "the descriptor holds no reduction mode"};
  if (state.max_anisotropy > 1) return {.error = "the descriptor holds no anisotropy"};
  if (state.compares) return {.error = "the descriptor holds no depth comparison"};
  if (state.unnormalized) return {.error = "the descriptor cannot ask for unnormalized coordinates"};

  sampler_descriptor entry;
  preset.linear.write(entry.words, state.magnify == filter::linear ? 1 : 0);
  return entry;
}

}  // namespace shlower
