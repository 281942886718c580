// The conformance kit: behavioural cases for an adapter, under any test framework.
//
//   for (const auto& each : shlower::testing::conformance_cases()) {
//     auto lowered = build_and_lower(each.shader);  // with all four passes
//     CHECK(each.check([&](shlower::testing::state& io) { run(lowered, io); }) == "");
//   }
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "shlower/testing/model.hpp"

namespace shlower::testing {

struct conformance_case {
  program shader;
  std::vector<state> runs;

  // Calls `run` for each state. Returns the first thing that went wrong, or nothing.
  std::string check(auto&& run) const {
    for (std::size_t index = 0; index < runs.size(); ++index) {
      state actual = runs[index];
      run(actual);
      const std::string problem = compare(detail::model(shader, runs[index]), actual);
      if (!problem.empty()) return shader.name + ", run " + std::to_string(index) + ": " + problem;
    }
    return {};
  }

 private:
  std::string compare(const state& expected, const state& actual) const {
    if (!actual.fault.empty()) return actual.fault;
    if (actual.storage != expected.storage) return "the storage buffer has the wrong content";
    if (actual.picture.texels != expected.picture.texels) return "the image has the wrong content";
    for (std::size_t k = 0; k < shader.accesses.size(); ++k) {
      const access& what = shader.accesses[k];
      for (std::size_t i = 0; i < what.type.lanes && what.action != action::store && what.action != action::store_image;
           ++i) {
        const std::uint32_t wanted = expected.outputs[k][i];
        const std::uint32_t found = actual.outputs[k][i];
        const bool is_close = what.action == action::sample_image &&
                              std::abs(std::bit_cast<float>(wanted) - std::bit_cast<float>(found)) < 1e-5F;
        if (found != wanted && !is_close) {
          return "lane " + std::to_string(i) + " of output " + std::to_string(k) + " is " + std::to_string(found) +
                 ", not " + std::to_string(wanted);
        }
      }
    }
    return {};
  }
};

namespace detail {

inline bytes patterned(std::size_t size, unsigned seed) {
  bytes content(size);
  // No word is a NaN, which a host need not keep bit for bit.
  for (std::size_t i = 0; i < size; ++i)
    content[i] = static_cast<std::uint8_t>((i * 37 + seed) & (i % 4 == 3 ? 0xBF : 0xFF));
  return content;
}

inline state initial_state(image_shape shape) {
  state io{.storage = patterned(16 + 3 * 32, 1), .constants = patterned(16 + 4 * 32, 2), .tints = patterned(64, 3)};
  io.picture = {5, shape.axes() > 1 ? 3U : 1U, shape.arrayed || shape.axes() > 2 ? 4U : 1U};
  for (std::uint32_t i = 0; i < io.picture.width * io.picture.height * io.picture.depth; ++i) {
    const auto channel = [&](std::uint32_t prime) {
      return std::bit_cast<std::uint32_t>(static_cast<float>((i + 1) * prime % 101) / 101);
    };
    io.picture.texels.push_back({channel(7), channel(13), channel(29), channel(53)});
  }
  return io;
}

// No size cuts through a vector, so a host without vectors must give the same results.
inline conformance_case storage_case(const program& shader) {
  conformance_case made{shader, {}};
  for (const std::size_t size : {112U, 64U, 4U, 0U}) {
    for (const std::uint32_t item : {0U, 1U, 2U, 3U, 0x07FFFFFEU, 0xFFFFFFFDU}) {
      state io = initial_state({});
      io.storage.resize(size);
      io.inputs[0] = {{item, item & 1}, {0x3F000005, 0x3F000006, 0x3F000007, 0x3F000008}};
      io.inputs[1] = {{item, 1}, {0xBF000009, 0x3F000005, 11, 12}};
      made.runs.push_back(io);
    }
  }
  return made;
}

inline conformance_case constants_case(const program& shader) {
  conformance_case made{shader, {}};
  for (std::uint32_t item = 0; item < 4; ++item) {
    state& io = made.runs.emplace_back(initial_state({}));
    io.inputs = {{{{item, item & 1}}, {{3 - item, item}}}};
  }
  return made;
}

inline conformance_case texel_case(const program& shader) {
  conformance_case made{shader, {}};
  constexpr std::uint32_t minus_one = 0xFFFFFFFF;
  for (const words4& at : std::vector<words4>{{0, 0, 0},
                                              {4, 2, 3},
                                              {2, 1, 1},
                                              {5, 0, 0},
                                              {minus_one, 1, 0},
                                              {0, 3, 0},
                                              {0, 4, 0},
                                              {1, minus_one, 1},
                                              {0, 0, 4},
                                              {0, 0, minus_one},
                                              {0x80000000, 0, 0}}) {
    state& io = made.runs.emplace_back(initial_state(shader.shape));
    io.inputs = {{{at}, {at, {0x3F000001, 0x3F000002, 0x3F000003, 0x3F000004}}}};
  }
  return made;
}

inline conformance_case sample_case(const program& shader) {
  conformance_case made{shader, {}};
  constexpr float infinity = std::numeric_limits<float>::infinity();
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  using point = std::array<float, 4>;
  for (const filter mode : {filter::nearest, filter::linear}) {
    for (const point& at : std::vector<point>{{0.43F, 0.51F, 0.3F},
                                              {0.07F, 0.93F, 2.5F},
                                              {0.77F, 1.5F, 1.5F},
                                              {0, 0, 0},
                                              {1, 1, 1},
                                              {-3, 7, 9},
                                              {infinity, -infinity, 1e30F},
                                              {nan, nan, nan}}) {
      state& io = made.runs.emplace_back(initial_state(shader.shape));
      io.filter = mode;
      io.inputs[0].indices = std::bit_cast<words4>(at);
    }
  }
  return made;
}

}  // namespace detail

inline std::vector<conformance_case> conformance_cases() {
  constexpr type uvec4 = u32.with_lanes(4);
  constexpr type uvec2 = u32.with_lanes(2);
  constexpr type vec4 = f32.with_lanes(4);
  constexpr resource_kind ssbo = resource_kind::ssbo;
  const step i{0, true};
  const step j{1, true};
  const std::vector<step> colour{{1}, i, {0}};
  const std::vector<step> pair{{1}, i, {1}};
  const std::vector<step> pair_lane{{1}, i, {1}, j};
  const std::vector<step> tag{{1}, i, {2}};
  const std::vector<step> weight{{1}, {1}, {3}};

  std::vector<conformance_case> cases{
      detail::storage_case({"vector loads", {{action::load, ssbo, colour, uvec4}, {action::load, ssbo, pair, uvec2}}}),
      detail::storage_case(
          {"loads at constant offsets", {{action::load, ssbo, {{0}}}, {action::load, ssbo, weight, f32}}}),
      detail::storage_case({"stores", {{action::store, ssbo, colour, uvec4}, {action::store, ssbo, weight, f32}}}),
      detail::storage_case(
          {"a store to a lane, then a load", {{action::store, ssbo, pair_lane}, {action::load, ssbo, pair, uvec2}}}),
      detail::storage_case({"a length", {{action::length, ssbo, {{1}}}, {action::load, ssbo, tag, i32}}}),
      detail::storage_case({"atomic add and signed minimum",
                            {{action::atomic, ssbo, pair_lane}, {action::atomic, ssbo, tag, i32, atomic_op::smin}}}),
      detail::storage_case({"unsigned maximum and compare-exchange",
                            {{action::atomic, ssbo, pair_lane, u32, atomic_op::umax},
                             {action::atomic, ssbo, pair_lane, u32, atomic_op::compare_exchange}}}),
      detail::constants_case(
          {"a UBO beside a loose uniform",
           {{action::load, resource_kind::ubo, colour, uvec4}, {action::load, resource_kind::uniform, {i}, uvec4}}}),
      detail::constants_case(
          {"lanes of a UBO and of a loose uniform",
           {{action::load, resource_kind::ubo, pair_lane}, {action::load, resource_kind::uniform, {{2}, {3}}}}})};

  const access load{action::load_image, resource_kind::image, {}, vec4};
  const access store{action::store_image, resource_kind::image, {}, vec4};
  const access sample{action::sample_image, resource_kind::image, {}, vec4};
  for (const image_shape shape : {image_shape{image_dimension::d1, true}, image_shape{},
                                  image_shape{image_dimension::d2, true}, image_shape{image_dimension::d3}}) {
    const std::string name = std::to_string(shape.axes()) + (shape.arrayed ? "D array" : "D image");
    cases.push_back(detail::texel_case({"a load and a store in a " + name, {load, store}, shape}));
    cases.push_back(detail::sample_case({"a sample of a " + name, {sample}, shape}));
  }
  return cases;
}

}  // namespace shlower::testing
