#include <numbers>
#include <numeric>
#include <random>

#include "support/catch.hpp"
#include "support/reference_alu.hpp"
#include "tree_ir/ssa/interpreter.hpp"

using namespace shlower;
using namespace test;

namespace {

using numbers = std::vector<std::uint64_t>;

// The machine has no optional op at all. It takes the operands sixteen at a time.
numbers computed(alu_op op, type to, type from, const numbers& first, const numbers& second = {}) {
  ssa::Shader s;
  arithmetic<ssa::Id> source{op, to.with_lanes(max_lanes), from.with_lanes(max_lanes), s.add(ssa::Input{0})};
  if (!second.empty()) source.second = s.add(ssa::Input{1});
  const ssa::Id result = s.add(source);
  REQUIRE(ssa::lower(s, {}));
  testing::machine m;
  ssa::Interpreter run(s, m);
  numbers found;
  for (std::size_t at = 0; at < first.size(); at += max_lanes) {
    const std::size_t count = std::min<std::size_t>(max_lanes, first.size() - at);
    run.inputs.assign(2, {});
    std::copy_n(&first[at], count, run.inputs[0].begin());
    if (!second.empty()) std::copy_n(&second[at], count, run.inputs[1].begin());
    run.run();
    found.insert(found.end(), run[result].begin(), run[result].begin() + count);
  }
  INFO(m.fault);
  REQUIRE(m.fault.empty());
  return found;
}

std::uint64_t bits(float number) { return std::bit_cast<std::uint32_t>(number); }
float real(std::uint64_t word) { return std::bit_cast<float>(static_cast<std::uint32_t>(word)); }

}  // namespace

TEST_CASE("integer ops are right for all pairs of 8 bits, and for edge and seeded values above") {
  const unsigned width = GENERATE(8U, 16U, 32U, 64U);
  numbers values{0,
                 1,
                 2,
                 3,
                 0x7FFF,
                 0x8000,
                 0xFFFF,
                 0x10000,
                 low_bits(width - 1) - 1,
                 low_bits(width - 1),
                 low_bits(width - 1) + 1,
                 UINT64_MAX - 1,
                 UINT64_MAX};
  for (std::mt19937_64 random(width); values.size() < 64;)
    values.push_back(random() >> (64 - width + values.size() % width));
  if (width == 8) {
    values.resize(256);
    std::iota(values.begin(), values.end(), 0);
  }
  numbers first;
  numbers second;
  for (std::size_t i = 0; i < values.size() * values.size(); ++i) {
    first.push_back(values[i % values.size()] & low_bits(width));
    second.push_back(values[i / values.size()] & low_bits(width));
  }
  for (const alu_op op : integer_ops()) {
    const numbers found =
        computed(op, u32.with_bits(width), u32.with_bits(width), first, is_unary(op) ? numbers{} : second);
    std::size_t i = 0;
    while (i + 1 < found.size() && found[i] == reference_integer(op, width, first[i], second[i])) ++i;
    CAPTURE(name_of(op), width, first[i], second[i]);
    CHECK(found[i] == reference_integer(op, width, first[i], second[i]));
  }
}

TEST_CASE("the arithmetic that other compilers got wrong") {
  CHECK(computed(alu_op::usub_sat, u32, u32, {3}, {5}) == numbers{0});
  CHECK(computed(alu_op::sadd_sat, u8, u8, {100, 256 - 100}, {100, 256 - 100}) == numbers{127, 256 - 128});
  CHECK(computed(alu_op::uadd_sat, u8, u8, {200}, {100}) == numbers{255});
  constexpr float pi = std::numbers::pi_v<float>;
  const numbers angles =
      computed(alu_op::atan2, f32, f32, {bits(3), bits(-0.0F), bits(0)}, {bits(-4), bits(-2), bits(-2)});
  CHECK(float_ulps(real(angles[0]), 2.4980915) <= 1);
  CHECK(numbers{angles[1], angles[2]} == numbers{bits(-pi), bits(pi)});
}

TEST_CASE("every half becomes its float, and floats round to the nearest even half") {
  numbers halves(65536);
  std::iota(halves.begin(), halves.end(), 0);
  const numbers widened = computed(alu_op::half_to_float, f32, GENERATE(u16, f16), halves);
  CHECK(std::ranges::all_of(halves, [&](std::uint64_t half) {
    return float_ulps(real(widened[half]), reference_half(static_cast<std::uint32_t>(half))) == 0 ||
           widened[half] == bits(reference_half(static_cast<std::uint32_t>(half)));
  }));

  numbers floats;
  numbers expected;
  for (const auto& [number, half] : half_boundaries()) {
    floats.push_back(bits(number));
    expected.push_back(half);
  }
  CHECK((computed(alu_op::float_to_half, u16, f32, floats) == expected));
  for (const std::uint64_t half : computed(alu_op::float_to_half, f16, f32, {0x7F800001, 0xFFC00000}))
    CHECK((half & 0x7FFF) > 0x7C00);
}

TEST_CASE("arctangents are within 4 ULP") {
  numbers y;
  numbers x;
  for (const auto& each : atan_arguments(60000)) {
    y.push_back(bits(each[0]));
    x.push_back(bits(each[1]));
  }
  const numbers of_slopes = computed(alu_op::atan, f32, f32, y);
  const numbers of_points = computed(alu_op::atan2, f32, f32, y, x);
  double worst = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double rise = real(y[i]);
    worst = std::max({worst, float_ulps(real(of_slopes[i]), std::atan(rise)),
                      float_ulps(real(of_points[i]), std::atan2(rise, double{real(x[i])}))});
  }
  CHECK(worst <= 4);
}

TEST_CASE("arctangents of halves and doubles have their precision") {
  const unsigned width = GENERATE(16U, 64U);
  numbers y;
  numbers x;
  for (int i = -200; i <= 200; ++i) {
    y.push_back(testing::from_double(i / 37.0, width));
    x.push_back(testing::from_double(i * i % 41 / 7.0 - 3, width));
  }
  const numbers found = computed(alu_op::atan2, f32.with_bits(width), f32.with_bits(width), y, x);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double exact = std::atan2(testing::to_double(y[i], width), testing::to_double(x[i], width));
    CHECK(std::abs(testing::to_double(found[i], width) - exact) <= std::abs(exact) * (width == 16 ? 0x1p-10 : 0x1p-50));
  }
}

TEST_CASE("an op that the caller keeps is not touched, and a mistyped one is refused") {
  ssa::Shader s;
  const ssa::Id input = s.add(ssa::Input{0});
  s.add(arithmetic<ssa::Id>{alu_op::atan, u32, u32, input});
  CHECK_FALSE(ssa::lower(s, {.alu = {{alu_op::clz}}}).changed);
  CHECK(ssa::lower(s, {}).diagnostics.at(0).code == error_code::invalid_access);
}
