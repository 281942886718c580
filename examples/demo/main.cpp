// Lowers filter.comp, runs it on Vulkan, and writes three pictures side by side: the filter computed
// on the CPU, the lowered shader's result, and their difference, amplified.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <iostream>
#include <vector>

#include "driver.hpp"
#include "files.hpp"
#include "lowering.hpp"
#include "png_file.hpp"

namespace {

constexpr int source_size = 64;
constexpr std::uint32_t size = 256;
constexpr float swirl = 7;
constexpr std::array<double, 3> tint{1.0, 0.95, 0.85};  // the shader's own initializer
constexpr std::array<std::array<float, 4>, 3> weights{
    {{0, -0.25F, -0.125F}, {-0.25F, 2.125F, -0.25F}, {0, -0.25F, 0}}};  // rows
constexpr double amplification = 1000;
constexpr double tolerance = 1e-4;

using colour = std::array<double, 3>;

gpu::bytes make_source() {
  gpu::bytes texels;
  for (int y = 0; y < source_size; ++y) {
    for (int x = 0; x < source_size; ++x) {
      const bool is_light = (x / 8 + y / 8) % 2 == 0;
      for (const int channel :
           {is_light ? 235 : 40 + 3 * x, is_light ? 225 : 40 + 2 * y, is_light ? 215 : 200 - 2 * x, 255})
        texels.push_back(static_cast<std::uint8_t>(channel));
    }
  }
  return texels;
}

double sample(const gpu::bytes& source, double s, double t, std::size_t channel) {
  const double u = s * source_size - 0.5;
  const double v = t * source_size - 0.5;
  const auto texel = [&](double x, double y) {
    const auto clamped = [](double at) { return static_cast<std::size_t>(std::clamp(at, 0.0, source_size - 1.0)); };
    return source[4 * (clamped(y) * source_size + clamped(x)) + channel] / 255.0;
  };
  const auto row = [&](double y) {
    return std::lerp(texel(std::floor(u), y), texel(std::floor(u) + 1, y), u - std::floor(u));
  };
  return std::lerp(row(std::floor(v)), row(std::floor(v) + 1), v - std::floor(v));
}

colour filter_on_cpu(const gpu::bytes& source, std::uint32_t x, std::uint32_t y) {
  const double dx = (x + 0.5) / size - 0.5;
  const double dy = (y + 0.5) / size - 0.5;
  const double turn = swirl * std::max(0.0, 0.25 - dx * dx - dy * dy);
  colour sum{};
  for (std::size_t channel = 0; channel < sum.size(); ++channel) {
    for (unsigned tap = 0; tap < 9; ++tap) {
      const unsigned row = tap / 3;
      const unsigned column = tap % 3;
      sum[channel] +=
          tint[channel] * weights[row][column] *
          sample(source, 0.5 + dx - turn * dy + (column - 1.0) / 64, 0.5 + dy + turn * dx + (row - 1.0) / 64, channel);
    }
  }
  return sum;
}

void put(gpu::bytes& block, std::size_t offset, const auto& value) {
  std::memcpy(&block[offset], &value, sizeof(value));
}

std::vector<float> filter_on_vulkan(const shlower::spirv::shader& lowered, const gpu::bytes& source) {
  const auto& block = lowered.manifest.uniforms.value();
  gpu::bytes uniforms(block.size);
  std::memcpy(uniforms.data(), block.initial.data(), block.size);
  for (const auto& member : block.members) {
    if (member.name == "swirl") put(uniforms, member.offset, swirl);
  }
  gpu::bytes kernel(64);
  put(kernel, 0, std::array{size, size});
  put(kernel, 16, weights);

  const gpu::device device;
  std::cout << "running on " << device.properties().deviceName << '\n';
  std::vector<float> pixels(std::size_t{4} * size * size);
  const gpu::image_info picture{
      .format = gpu::find_format(spv::ImageFormatRgba8), .width = source_size, .height = source_size};
  const auto after =
      gpu::execute(device, {.words = lowered.words, .groups = {size / 8, size / 8, 1}}, lowered.manifest,
                   {{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {0, 2}, gpu::bytes(pixels.size() * sizeof(float))},
                    {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                     {0, 1},
                     source,
                     0,
                     picture,
                     {shlower::filter::linear, shlower::filter::linear}},
                    {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {0, 0}, kernel},
                    {gpu::default_block, {}, uniforms}});
  std::memcpy(pixels.data(), after[0].content.data(), after[0].content.size());
  return pixels;
}

int run(const char* module_path, const char* png_path) {
  shlower::spirv::shader shader{tool::read_module(module_path)};
  const shlower::result result = tool::lower(shader, {});
  if (!result) throw std::runtime_error(result.diagnostics.front().text());
  std::cout << "lowered " << result.rewritten << " instructions\n";

  const gpu::bytes source = make_source();
  const std::vector<float> pixels = filter_on_vulkan(shader, source);
  gpu::bytes sheet(std::size_t{9} * size * size);
  double worst = 0;
  for (std::uint32_t index = 0; index < size * size; ++index) {
    const colour expected = filter_on_cpu(source, index % size, index / size);
    for (std::size_t channel = 0; channel < expected.size(); ++channel) {
      const double actual = pixels[std::size_t{4} * index + channel];
      const double difference = std::isnan(actual) ? 1 : std::abs(actual - expected[channel]);
      worst = std::max(worst, difference);
      std::size_t column = index % size;
      for (const double shown : {expected[channel], actual, difference * amplification}) {
        sheet[3 * (std::size_t{index / size} * 3 * size + column) + channel] =
            static_cast<std::uint8_t>(std::lround(255 * std::clamp(shown, 0.0, 1.0)));
        column += size;
      }
    }
  }
  write_png(png_path, 3 * size, sheet);
  std::cout << "largest difference from the CPU: " << worst << "\nwrote " << png_path
            << " (CPU, lowered shader, difference x" << amplification << ")\n";
  return worst <= tolerance ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3) return run(argv[1], argv[2]);
  std::cerr << "usage: shlower-demo FILTER.spv OUT.png\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << "shlower-demo: error: " << error.what() << '\n';
  return 1;
}
