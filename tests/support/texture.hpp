// What the tests of the texture unit share, whichever host runs them.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <shlower/ops/image.hpp>
#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace test {

using colour = std::array<double, 4>;
using float4 = std::array<float, 4>;

struct picture {
  shlower::image_layout layout{};
  bytes content{};
  shlower::image_range range{};
  shlower::swizzle swizzle{};

  shlower::image_view view(std::uint64_t address = 0) const {
    shlower::image_view made = layout.view(range);
    made.swizzle = swizzle;
    made.address = address;
    return made;
  }
};

enum class texture_action : std::uint8_t { at_level, by_gradients, gather, fetch };

struct texture_op {
  shlower::image_shape shape{};
  texture_action action = texture_action::at_level;
  bool compares = false;
  std::optional<std::array<int, 3>> offset{};
  bool projective = false;
  unsigned channel = 0;  // of a gather

  std::string name() const;
};

// As a shader reads it: four vectors. A fetch takes the whole numbers in `at` and `level`.
struct texture_point {
  float4 at{};
  float4 dx{};
  float4 dy{};
  float level = 0;
  float reference = 0;
  std::array<float, 2> unused{};
};

// One lowered shader. A comparison that is no gather fills only lane 0.
using texture_shader = std::function<std::vector<float4>(const picture&, const shlower::sampler_state&,
                                                         const std::vector<texture_point>&)>;
using texture_host = std::function<texture_shader(const texture_op&)>;

// Each shape with each op that it can have.
std::vector<texture_op> texture_ops();

// Compares the shader with the reference sampler, on seeded images, views, states and points.
void check_against_reference(const texture_op& op, const texture_shader& shader, unsigned rounds, bool has_blocks,
                             const shlower::known_sampler& known = {}, const shlower::known_image& known_view = {});

// Inputs that other shader compilers got wrong.
void check_texture_cases(const texture_host& host);

}  // namespace test
