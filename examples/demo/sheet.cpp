// Draws a contact sheet of wrap modes, filters and a cube map. One lowered shader draws every tile, with
// no sampler and no image: only loads from plain memory. Each tile is compared with the device's own sampler.
#include <array>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "driver.hpp"
#include "files.hpp"
#include "lowering.hpp"
#include "png_file.hpp"

namespace {

using namespace shlower;

constexpr std::uint32_t side = 160;
constexpr std::uint32_t gap = 4;
constexpr std::uint32_t columns = 5;
constexpr std::uint32_t width = columns * (side + gap) - gap;
constexpr std::uint32_t texels = 32;
constexpr double tolerance = 3;  // on average, of 255

enum class scene : std::uint8_t { tiled, close_up, ground, mirror_ball, panorama, corner, blurred_corner };

struct tile {
  ::scene scene;
  sampler_state state;
};

using colour = std::array<std::uint8_t, 4>;

// An F has no symmetry, so it shows every mirroring.
colour letter(std::uint32_t x, std::uint32_t y, colour paper) {
  const bool is_ink = x >= 9 && y >= 6 && y < 26 && (x < 13 || (y < 10 && x < 24) || (y >= 14 && y < 18 && x < 20));
  if (is_ink) return {25, 25, 40, 255};
  return (x / 4 + y / 4) % 2 == 0 ? paper : colour{245, 245, 240, 255};
}

// Each level is the average of the one before.
gpu::resource make_image(std::uint32_t binding, std::uint32_t faces, auto&& paint) {
  gpu::resource made{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, {0, binding}};
  made.image = {find_format("r8g8b8a8_unorm"),
                faces == 6 ? VK_IMAGE_VIEW_TYPE_CUBE : VK_IMAGE_VIEW_TYPE_2D,
                texels,
                texels,
                faces,
                6};
  gpu::bytes& all = made.content;
  for (std::uint32_t face = 0; face < faces; ++face) {
    for (std::uint32_t i = 0; i < texels * texels; ++i)
      std::ranges::copy(paint(face, i % texels, i / texels), std::back_inserter(all));
    for (std::size_t size = texels; size > 1; size /= 2) {
      const std::size_t row = 4 * size;
      const std::size_t above = all.size() - row * size;
      for (std::size_t i = 0; i < size * size; ++i) {
        const std::size_t at = above + i / (2 * size) * 2 * row + i % (2 * size) / 4 * 8 + i % 4;
        all.push_back(static_cast<std::uint8_t>((all[at] + all[at + 4] + all[at + row] + all[at + row + 4] + 2) / 4));
      }
    }
  }
  return made;
}

std::vector<tile> all_tiles() {
  const auto sampler = [](filter texel, wrap mode, auto&& change) {
    sampler_state state{texel, texel, texel};
    state.wraps.fill(mode);
    state.border = opaque_black;
    change(state);
    return state;
  };
  const auto as_is = [](sampler_state& /*state*/) {};
  const sampler_state nearest = sampler(filter::nearest, wrap::repeat, [](sampler_state& state) { state.max_lod = 0; });
  const sampler_state linear = sampler(filter::linear, wrap::repeat, as_is);
  std::vector<tile> tiles;
  for (const wrap mode :
       {wrap::repeat, wrap::mirrored_repeat, wrap::clamp_to_edge, wrap::clamp_to_border, wrap::mirror_clamp_to_edge})
    tiles.push_back({scene::tiled, sampler(filter::linear, mode, as_is)});
  tiles.insert(
      tiles.end(),
      {{scene::close_up, nearest},
       {scene::close_up, linear},
       {scene::ground, nearest},
       {scene::ground, linear},
       {scene::ground, sampler(filter::linear, wrap::repeat, [](sampler_state& state) { state.max_anisotropy = 16; })},
       {scene::mirror_ball, linear},
       {scene::panorama, linear},
       {scene::corner, linear},
       {scene::blurred_corner, linear},
       {scene::blurred_corner,
        sampler(filter::linear, wrap::clamp_to_edge, [](sampler_state& state) { state.separate_faces = true; })}});
  return tiles;
}

gpu::bytes draw(const gpu::device& device, const spirv::shader& shader, const tile& wanted) {
  constexpr std::array<colour, 6> papers{{{230, 70, 60, 255},
                                          {60, 190, 200, 255},
                                          {90, 190, 80, 255},
                                          {200, 90, 200, 255},
                                          {70, 110, 230, 255},
                                          {240, 200, 50, 255}}};
  const auto gradient = [](std::uint32_t /*face*/, std::uint32_t x, std::uint32_t y) {
    return letter(x, y,
                  {static_cast<std::uint8_t>(40 + 6 * x), static_cast<std::uint8_t>(60 + 5 * y),
                   static_cast<std::uint8_t>(230 - 6 * x), 255});
  };
  std::vector<gpu::resource> bound{
      {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {0, 0}, gpu::bytes(std::size_t{4} * side * side)},
      make_image(1, 1, gradient),
      make_image(2, 6,
                 [&](std::uint32_t face, std::uint32_t x, std::uint32_t y) { return letter(x, y, papers[face]); })};
  bound[1].sampler = bound[2].sampler = wanted.state;
  const gpu::program program{.words = shader.words,
                             .groups = {side / 8, side / 8, 1},
                             .push_constants = {static_cast<std::uint8_t>(wanted.scene), 0, 0, 0}};
  return gpu::execute(device, program, shader.manifest, bound)[0].content;
}

int run(const char* module_path, const char* png_path) {
  const spirv::shader original{tool::read_module(module_path)};
  spirv::shader lowered = original;
  if (const result done = tool::lower(lowered, {.plain_memory = true}); !done)
    throw std::runtime_error(done.diagnostics.front().text());

  const gpu::device device;
  const std::vector<tile> tiles = all_tiles();
  gpu::bytes sheet(std::size_t{3} * width * (tiles.size() / columns * (side + gap) - gap), 255);
  double worst = 0;
  for (std::size_t index = 0; index < tiles.size(); ++index) {
    const gpu::bytes pixels = draw(device, lowered, tiles[index]);
    // Vulkan leaves anisotropy to each device, and separate faces are an extension.
    const bool is_portable = tiles[index].state.max_anisotropy <= 1 && !tiles[index].state.separate_faces;
    const gpu::bytes native = is_portable ? draw(device, original, tiles[index]) : pixels;
    double difference = 0;
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      const std::size_t x = index % columns * (side + gap) + i / 4 % side;
      const std::size_t y = index / columns * (side + gap) + i / 4 / side;
      if (i % 4 != 3) sheet[3 * (y * width + x) + i % 4] = pixels[i];
      difference += std::abs(pixels[i] - native[i]);
    }
    worst = std::max(worst, difference / static_cast<double>(pixels.size()));
  }
  write_png(png_path, width, sheet);
  std::cout << "wrote " << png_path << "; the worst tile differs from the device's sampler by " << worst
            << " of 255 on average\n";
  return worst <= tolerance ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3) return run(argv[1], argv[2]);
  std::cerr << "usage: shlower-sheet SHEET.spv OUT.png\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "shlower-sheet: error: " << error.what() << '\n';
  return 1;
}
