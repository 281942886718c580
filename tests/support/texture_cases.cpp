// Inputs that other shader compilers got wrong, each with the right value.
#include <cmath>

#include "support/catch.hpp"
#include "support/texture.hpp"

namespace test {
namespace {

using namespace shlower;
using numbers = std::vector<double>;

constexpr sampler_state linear{filter::linear, filter::linear};

template <class T>
picture image_of(const char* format, image_layout size, const std::vector<T>& texels) {
  size.format = find_format(format);
  picture made{size, bytes_of(texels)};
  made.content.resize(size.bytes());
  return made;
}

// Texel (x, y) of a layer is `layer_step * layer + row_step * y + x + first`.
picture counting(image_layout size, float row_step, float layer_step, float first) {
  floats texels;
  for (std::uint32_t i = 0; i < size.width * size.height * size.layers; ++i) {
    const std::uint32_t row = i / size.width;
    const std::uint32_t layer = row / size.height;
    texels.push_back(layer_step * static_cast<float>(layer) + row_step * static_cast<float>(row % size.height) +
                     static_cast<float>(i % size.width) + first);
  }
  return image_of("r32_sfloat", size, texels);
}

// All lanes for one point; else lane 0 for each.
void expect(const texture_shader& shader, const picture& image, const sampler_state& state,
            const std::vector<float4>& places, const numbers& expected, float reference = 0) {
  std::vector<texture_point> points(places.size());
  for (std::size_t i = 0; i < places.size(); ++i) points[i] = {.at = places[i], .reference = reference};
  const std::vector<float4> found = shader(image, state, points);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double number = places.size() == 1 ? found[0][i] : found[i][0];
    CAPTURE(image.layout.format->name, expected, i, number);
    CHECK(std::abs(number - expected[i]) <= 1e-5 * std::max(1.0, expected[i]));
  }
}

sampler_state wrapping(wrap mode, border_colour border = {}) { return {.wraps = {mode, mode, mode}, .border = border}; }

void check_plain_samples(const texture_shader& sample) {
  const picture three = counting({.width = 3}, 0, 0, 0);
  const std::vector<float4> texels{{-0.5F / 3}, {-1.5F / 3}, {-3.5F / 3}, {4.5F / 3}};
  expect(sample, three, wrapping(wrap::repeat), texels, {2, 1, 2, 1});
  expect(sample, three, wrapping(wrap::mirrored_repeat), texels, {0, 1, 2, 1});

  const picture red = image_of<std::uint8_t>("r8_unorm", {}, {100});
  expect(sample, red, wrapping(wrap::clamp_to_border, opaque_white), {{-1}}, {1, 0, 0, 1});
  expect(sample, red, wrapping(wrap::clamp_to_border, transparent_black), {{-1}}, {0, 0, 0, 1});
  expect(sample, image_of<int>("r8g8b8a8_unorm", {}, {0}),
         wrapping(wrap::clamp_to_border, float_border(2, -1, 0.5F, 0.5F)), {{-1}}, {1, 0, 0.5, 0.5});

  expect(sample, counting({.width = 4, .height = 4}, 10, 0, 1), linear, {{NAN, NAN}}, {1});
  expect(sample, image_of<std::uint32_t>("r8g8b8a8_srgb", {}, {0x80808080}), {}, {{}},
         {0.215861, 0.215861, 0.215861, 0.501961});
  expect(sample, image_of<int>("r8g8b8a8_srgb", {.width = 2}, {0, -1}), linear, {{0.5F}}, {0.5, 0.5, 0.5, 0.5});
  expect(sample, image_of<int>("r8g8b8a8_snorm", {}, {0x7F008180}), {}, {{}}, {-1, -1, 0, 1});
  expect(sample, image_of<int>("a2b10g10r10_snorm_pack32", {}, {0x200}), {}, {{}}, {-1});
}

}  // namespace

void check_texture_cases(const texture_host& host) {
  check_plain_samples(host({}));

  const picture grid = counting({.width = 4, .height = 4}, 10, 0, 1);
  const texture_shader gather = host({{}, texture_action::gather});
  expect(gather, grid, {}, {{0.5F, 0.5F}}, {22, 23, 13, 12});
  expect(gather, grid, {}, {{0.0625F, 0.5F}}, {21, 21, 11, 11});

  expect(host({{image_dimension::cube}}), counting({.width = 2, .height = 2, .layers = 6}, 2, 10, 1), linear,
         {{1, 0.5F, 0.75F}, {1, 0.75F, 0.5F}, {1, 0.75F, 0.75F}}, {11.25, 6.75, 14.33333});
  expect(host({{image_dimension::cube, true}}), counting({.layers = 18}, 0, 1, 0), {}, {{0, -1, 0, 2}}, {15});
  expect(host({{image_dimension::d2, true}}), counting({.layers = 4}, 0, 1, 0), {},
         {{0, 0, 0.5F}, {0, 0, 1.5F}, {0, 0, 2.5F}, {0, 0, 1.9999F}, {0, 0, -0.7F}, {0, 0, 9}}, {0, 2, 2, 2, 0, 3});

  const texture_shader compare = host({.compares = true});
  const sampler_state at_most{.compare = compare_op::less_or_equal};
  expect(compare, image_of<int>("d16_unorm", {}, {0xFFFF}), at_most, {{}}, {1}, 1.25F);
  expect(compare, image_of<float>("d32_sfloat", {}, {1}), at_most, {{}}, {0}, 1.25F);
}

}  // namespace test
