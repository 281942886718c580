// The whole texture unit, on a host that faults on any stray element or address.
#include <bit>
#include <cmath>
#include <memory>
#include <random>

#include "support/ssa_images.hpp"

using namespace test;
using namespace test::images;

namespace {

constexpr type vec4 = f32.with_lanes(4);
constexpr type uvec4 = u32.with_lanes(4);

// Inputs 0 to 5 are the place, both gradients, the level, the reference and the offset.
Id add_op(ssa::Shader& s, const texture_op& op) {
  const auto input = [&](std::uint32_t index, type of) { return s.add(ssa::Input{index}, of); };
  const bool fetches = op.action == texture_action::fetch;
  image_place<Id> place{{0}, op.shape, input(0, fetches ? uvec4 : vec4), fetches ? uvec4 : vec4};
  if (op.offset) place.offset = input(5, i32.with_lanes(op.shape.axes()));
  if (fetches) return s.add(load_image<Id>{place, vec4, input(3, u32), true});
  sample_image<Id> made{place, {0}, op.compares && op.action != texture_action::gather ? f32 : vec4, op.projective};
  if (op.compares) made.reference = input(4, f32);
  if (op.action == texture_action::at_level) made.detail.level = input(3, f32);
  if (op.action == texture_action::by_gradients)
    made.detail = {.gradient_x = input(1, vec4), .gradient_y = input(2, vec4)};
  if (op.action == texture_action::gather) made.kind = sample_kind::gather;
  made.channel = static_cast<std::uint8_t>(op.channel);
  return s.add(made);
}

std::vector<lanes> inputs_for(const texture_op& op, const texture_point& point) {
  const auto bits = [&](const float4& numbers) {
    lanes all{};
    std::ranges::transform(numbers, all.begin(), [&](float each) {
      return op.action == texture_action::fetch && std::abs(each) < 1e9F
                 ? static_cast<std::uint32_t>(static_cast<int>(each))
                 : std::bit_cast<std::uint32_t>(each);
    });
    return all;
  };
  lanes offset{};
  std::ranges::transform(op.offset.value_or(std::array<int, 3>{}), offset.begin(),
                         [](int each) { return static_cast<std::uint32_t>(each); });
  return {bits(point.at), bits(point.dx), bits(point.dy), bits({point.level}), bits({point.reference}), offset};
}

texture_shader on_ssa(const texture_op& op, const ssa::Lowering& how) {
  const auto s = std::make_shared<ssa::Shader>();
  const Id sampled = add_op(*s, op);
  lower_whole(*s, how);
  return [=](const picture& image, const sampler_state& state, const std::vector<texture_point>& points) {
    testing::machine m = machine_with(image, state, how.plain_memory);
    ssa::Interpreter run(*s, m);
    std::vector<float4> found;
    for (const texture_point& each : points) {
      run.inputs = inputs_for(op, each);
      run.run();
      const auto lane = [&](std::size_t i) {
        return std::bit_cast<float>(static_cast<std::uint32_t>(run[sampled][i]));
      };
      found.push_back({lane(0), lane(1), lane(2), lane(3)});
    }
    INFO(m.fault);
    REQUIRE(m.fault.empty());
    return found;
  };
}

template <class Op>
std::size_t count_of(const ssa::Shader& s) {
  return static_cast<std::size_t>(std::ranges::count_if(
      s.instructions, [](const ssa::Instruction& each) { return std::holds_alternative<Op>(each.op); }));
}

using values = std::vector<std::uint64_t>;

known_sampler any_known_sampler(auto& below, bool is_all_fixed) {
  known_sampler known{{filter{below(2)},
                       filter{below(2)},
                       filter{below(2)},
                       {wrap{below(5)}, wrap{below(5)}, wrap{below(5)}},
                       compare_op{below(8)},
                       reduction{below(3)},
                       below(5) == 0,
                       below(3) == 0,
                       below(2) == 0 ? 1.0F : 3.5F,
                       below(2) == 0 ? 0 : 0.3F,
                       -1,
                       below(2) == 0 ? 1.4F : 2.25F,
                       opaque_white}};
  for (unsigned i = 0; i < sampler_field_count; ++i) {
    if (is_all_fixed || below(2) == 0) known.fixed.insert(sampler_field{} + i);
  }
  if (is_all_fixed && below(2) == 0) known.state.max_lod = 0;
  return known;
}

// The view's texels are ones. All around them, in gaps, other levels and other layers, are NaNs.
picture view_among_nans(const texture_op& op) {
  const bool is_3d = op.shape.texel_axes() == 3;
  const bool has_levels = op.shape.dimension != image_dimension::rectangle;
  picture image{{find_format("r32_sfloat"), 11, op.shape.texel_axes() > 1 ? 11U : 1U, is_3d ? 5U : 1U, is_3d ? 1U : 14U,
                 has_levels ? 4U : 1U, 1, 8}};
  image.range = {has_levels ? 1U : 0U, has_levels ? 2U : 1U, is_3d ? 0U : 1U, is_3d ? 1U : 12U};
  floats texels(image.layout.bytes() / 4, NAN);
  for (std::uint32_t i = 0; i < image.range.levels * image.range.layers; ++i) {
    const level_layout level = image.layout.level(image.range.first_level + i % image.range.levels);
    const std::uint64_t start =
        (image.range.first_layer + i / image.range.levels) * image.layout.layer_pitch() + level.offset;
    for (std::uint64_t row = 0; row < std::uint64_t{level.height} * level.depth; ++row)
      std::fill_n(&texels[start + row * level.row_pitch], level.width, 1.0F);
  }
  image.content = bytes_of(texels);
  return image;
}

// Makes an input of each integer or boolean that is computed from floats, and gives their types.
std::vector<type> detach_from_floats(ssa::Shader& s, std::uint32_t first_input) {
  std::vector<type> made;
  for (ssa::Instruction& each : s.instructions) {
    const auto* alu = std::get_if<ssa::Alu>(&each.op);
    if (!alu || (alu->op != alu_op::f2u && alu->op != alu_op::flt && alu->op != alu_op::feq)) continue;
    each.op = ssa::Input{first_input++};
    made.push_back(each.type);
  }
  return made;
}

// A loop's counter is its first value.
std::uint64_t most_rounds(const ssa::Shader& s, const ssa::Interpreter& run) {
  std::uint64_t most = 0;
  for (const ssa::Instruction& each : s.instructions) {
    if (const auto* loop = std::get_if<ssa::Loop>(&each.op)) most = std::max(most, run[loop->next[0]][0]);
  }
  return most;
}

}  // namespace

TEST_CASE("the texture cases hold, from texel buffers and from plain memory") {
  const bool is_plain = GENERATE(false, true);
  check_texture_cases([&](const texture_op& op) { return on_ssa(op, {.plain_memory = is_plain}); });
}

TEST_CASE("every shape and op matches the reference, whatever the descriptors say") {
  const bool is_plain = GENERATE(false, true);
  for (const texture_op& op : texture_ops())
    check_against_reference(op, on_ssa(op, {.plain_memory = is_plain}), 10, is_plain);
}

TEST_CASE("any part of the state can be fixed at compile time") {
  std::mt19937 random(1);
  const auto below = [&](std::size_t count) { return static_cast<std::uint8_t>(random() % count); };
  for (const texture_op& op : texture_ops()) {
    for (unsigned round = 0; round < 4; ++round) {
      const known_sampler known = any_known_sampler(below, round == 0);
      const texel_format* any = &texel_formats[below(texel_formats.size())];
      known_image view{op.compares || any->is_integer() ? nullptr : any};
      if (below(2) == 0)
        view.swizzle = swizzle{{component{below(7)}, component{below(7)}, component{below(7)}, component{below(7)}}};
      if (below(3) == 0) view.levels = 1;
      CAPTURE(round);
      check_against_reference(op, on_ssa(op, {{.samplers = known, .images = view}, true}), 1, true, known, view);
    }
  }
}

TEST_CASE("no coordinate, gradient, level, layer or offset leaves the view") {
  const std::vector<float> wild{NAN,    INFINITY, -INFINITY, 3e38F, -3e38F,      0x1p31F, -0x1p31F, 0x1p24F,
                                1e-45F, -0.0F,    1,         -1,    0.99999994F, 5,       65536};
  std::mt19937 random(2);
  const auto any = [&] { return wild[random() % wild.size()]; };
  for (texture_op op : texture_ops()) {
    if (op.offset) op.offset = {INT32_MIN, INT32_MAX, 1 << 24};
    op.compares = false;
    const bool is_plain = random() % 2 == 0;
    const texture_shader shader = on_ssa(op, {.plain_memory = is_plain});
    const picture image = view_among_nans(op);

    for (std::uint8_t mode = 0; mode < 10; ++mode) {
      const auto blend = static_cast<filter>(mode / 5);
      const auto wraps = static_cast<wrap>(mode % 5);
      const sampler_state state{blend, blend,     blend,         {wraps, wraps, wraps},      {},
                                {},    mode == 3, mode % 3 == 0, mode % 2 == 0 ? 1.0F : 3.0F};
      std::vector<texture_point> points(24);
      for (texture_point& each : points)
        each = {{any(), any(), any(), any()}, {any(), any(), any()}, {any(), any(), any()}, any(), any()};
      const std::vector<float4> found = shader(image, state, points);
      CAPTURE(op.name(), mode);
      CHECK(std::ranges::all_of(found, [](const float4& each) { return each[0] >= 0 && each[0] < 1.001F; }));
    }
  }
}

TEST_CASE("a sample stays in the view whatever the target's conversions and comparisons of floats give") {
  std::mt19937 random(3);
  for (texture_op op : texture_ops()) {
    op.compares = false;
    ssa::Shader s;
    const Id sampled = add_op(s, op);
    lower_whole(s, {});
    const std::vector<type> arbitrary = detach_from_floats(s, 6);
    const picture image = view_among_nans(op);

    for (std::uint8_t round = 0; round < 40; ++round) {
      const auto blend = static_cast<filter>(round / 5 % 2);
      const auto wraps = static_cast<wrap>(round % 5);
      testing::machine m =
          machine_with(image, {blend, blend, blend, {wraps, wraps, wraps}, {}, {}, false, round % 3 == 0, 16}, false);
      ssa::Interpreter run(s, m);
      run.inputs = inputs_for(op, {{0.3F, 0.6F, 0.2F, 1}, {0.1F, 0.2F, 0.3F}, {0.2F, 0.1F, 0.1F}, 0.5F});
      // A huge count of taps would hang the test instead of failing it.
      const words indices{0, 1, 2, 5, 6, 12, 17, 40, op.action == texture_action::by_gradients ? 99 : UINT32_MAX};
      for (const type each : arbitrary)
        run.inputs.push_back({indices[random() % (each == boolean ? 2 : indices.size())]});
      run.run();
      CAPTURE(op.name(), round, m.fault);
      REQUIRE(m.fault.empty());
      REQUIRE_FALSE(std::isnan(testing::to_double(run[sampled][0], 32)));
      REQUIRE(most_rounds(s, run) <= anisotropy_limit);
    }
  }
}

TEST_CASE("samples of one shape share one routine") {
  ssa::Shader s;
  for (int i = 0; i < 5; ++i) {
    add_op(s, {});
    add_op(s, {{image_dimension::cube}});
  }
  const bool shares = GENERATE(false, true);
  lower_whole(s, {{.shares_routines = shares}});
  CHECK(count_of<ssa::Function>(s) == (shares ? 2 : 0));
  CHECK(count_of<load_texel<Id>>(s) == (shares ? 10 : 50));
}

TEST_CASE("a state that is fixed emits only its path") {
  ssa::Shader s;
  add_op(s, {});
  lower_whole(s, {{.samplers = {{.max_lod = 0}, all_sampler_fields}, .images = {.swizzle = swizzle{}}}});
  CHECK(count_of<load_texel<Id>>(s) == 1);
  CHECK(count_of<read_sampler_word<Id>>(s) + count_of<ssa::Loop>(s) + count_of<ssa::Function>(s) == 0);
}

TEST_CASE("a store reaches one texel of one level and layer of the view, or none") {
  storage t{{{find_format("r32_uint"), 5, 3, 1, 4, 3, 1, 4}, {}, {1, 2, 1, 2}}};
  const auto store = [&](std::array<std::uint32_t, 3> texel, std::uint32_t level, std::uint32_t data) {
    t.s.add(store_image<Id>{t.at({image_dimension::d2, true}, texel), t.constant(data), u32, t.constant(level)});
  };
  store({1, 0, 0}, 0, 7);
  store({0, 0, 1}, 1, 8);
  for (const std::uint32_t level : {2U, 32U, UINT32_MAX}) store({}, level, 9);
  for (const auto& texel :
       std::vector<std::array<std::uint32_t, 3>>{{1, 0, 0}, {0, 1, 0}, {0, 0, 2}, {UINT32_MAX, 0, 1}})
    store(texel, 1, 9);
  t.run({});
  // A layer is 8 x 3 + 4 + 4 texels.
  words expected(128);
  expected[32 + 24 + 1] = 7;
  expected[64 + 28] = 8;
  CHECK(numbers_in(t.image.content) == expected);
}

TEST_CASE("each sample of a multisampled image has a texel of its own") {
  constexpr image_shape shape{image_dimension::d2, true, true};
  storage t{{{.format = find_format("r32_uint"), .width = 2, .height = 2, .layers = 2, .samples = 4}, offsets(128)}};
  t.s.add(store_image<Id>{t.at(shape, {0, 0, 0}, 4), t.constant(1), u32});
  t.s.add(store_image<Id>{t.at(shape, {1, 0, 0}, 3), t.constant(5), u32});
  const auto load = [&](std::array<std::uint32_t, 3> texel, std::uint32_t sample) {
    return t.s.add(load_image<Id>{t.at(shape, texel, sample), u32});
  };
  CHECK(t.run({load({1, 1, 1}, 2), load({1, 0, 0}, 3), load({0, 0, 1}, 0), load({0, 1, 0}, 4),
               load({0, 1, 0}, UINT32_MAX), t.s.add(query_image<Id>{{0}, shape, image_property::samples, u32})}) ==
        values{108, 5, 64, 0, 0, 4});
}

TEST_CASE("an atomic changes its texel, or gives zero") {
  storage t{{{.format = find_format("r32_uint"), .width = 2, .height = 2, .layers = 6}}, GENERATE(false, true)};
  const auto update = [&](atomic_op op, std::uint32_t face, std::uint32_t data) {
    return t.s.add(atomic_image<Id>{t.at({image_dimension::cube}, {1, 0, face}), {op, t.constant(data)}, u32});
  };
  CHECK(t.run({update(atomic_op::add, 5, 7), update(atomic_op::max, 5, 9), update(atomic_op::increment_wrap, 5, 20),
               update(atomic_op::add, 6, 1), update(atomic_op::decrement_wrap, 6, 1), update(atomic_op::exchange, 5, 0),
               update(atomic_op::add, 4, 0)}) == values{0, 7, 9, 0, 0, 10, 0});
}

TEST_CASE("queries give the view's sizes and levels, and the level of detail") {
  constexpr image_shape cubes{image_dimension::cube, true};
  storage t{{{.width = 20, .height = 20, .layers = 18, .levels = 5}, {}, {1, 3, 6, 12}}};
  const auto size = [&](std::uint32_t level, std::uint32_t lane) {
    return t.s.add(ssa::Lane{
        t.s.add(query_image<Id>{{0}, cubes, image_property::size, u32.with_lanes(3), t.constant(level)}), lane});
  };
  const auto detail = [&](std::uint32_t lane) {
    const Id gradient = t.s.add(ssa::Input{0}, f32.with_lanes(2));
    const sample_image<Id> query{.place = {{0}, {}, gradient, f32.with_lanes(2)},
                                 .sampler = {0},
                                 .type = f32.with_lanes(2),
                                 .detail = {.gradient_x = gradient, .gradient_y = gradient},
                                 .kind = sample_kind::query_level};
    return t.s.add(ssa::Lane{t.s.add(query), lane});
  };
  const values found = t.run({size(0, 0), size(2, 1), size(2, 2), size(3, 0),
                              t.s.add(query_image<Id>{{0}, cubes, image_property::levels, u32}), detail(0), detail(1)},
                             {{std::bit_cast<std::uint32_t>(3.2F)}});
  CHECK(values(found.begin(), found.begin() + 5) == values{10, 2, 2, 0, 3});
  CHECK(testing::to_double(found[5], 32) == 2);
  CHECK(std::abs(testing::to_double(found[6], 32) - 5) < 1e-5);
}
