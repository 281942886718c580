#include <bit>
#include <cmath>

#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

namespace {

constexpr type vec4 = f32.with_lanes(4);
constexpr type uvec4 = u32.with_lanes(4);
constexpr image_shape array_2d{image_dimension::d2, true};

std::uint32_t bits(float number) { return std::bit_cast<std::uint32_t>(number); }

// Each texel holds its own element number, as a float unless `as_integers`.
passes bind(eager_shader& s, const image_view& view, bool is_cdna, filter mode = filter::nearest,
            bool as_integers = false) {
  const image_preset& preset = is_cdna ? cdna_images : portable_images;
  testing::texel_buffer& image = s.machine.images[0];
  image.descriptor = make_image_descriptor(view, preset);
  for (std::uint32_t element = 0;
       element < image.descriptor.words[preset[image_field::slice_pitch].word] * (view.first_layer + view.depth);
       ++element) {
    const std::uint32_t content = as_integers ? element : bits(static_cast<float>(element));
    image.texels.push_back({content, content, content, content});
  }
  s.machine.samplers[0] = make_sampler_descriptor({mode, mode}, preset);
  s.machine.rejects_bad_elements = is_cdna;
  return {.images = lower_images{preset}};
}

image_place<ref> at_texel(eager_shader& s, image_shape shape, const std::array<int, 3>& at) {
  const auto word = [&](std::size_t i) { return static_cast<std::uint32_t>(at[i]); };
  return {{0}, shape, s.input(uvec4, {word(0), word(1), word(2)}), uvec4};
}

sample_image<ref> sample_at(eager_shader& s, image_shape shape, float x, float y = 0, float z = 0, type of = vec4) {
  return {{{0}, shape, s.input(vec4, {bits(x), bits(y), bits(z)}), vec4}, {0}, of};
}

float red(eager_shader& s, ref texel) {
  return static_cast<float>(testing::to_double(s[texel].bits[0], s[texel].of.bits));
}

// Rows are 8 elements apart and slices 32; the view starts at element 64.
constexpr image_view layers{.width = 4, .height = 2, .depth = 3, .first_layer = 2, .row_pitch = 8, .slice_pitch = 32};

}  // namespace

TEMPLATE_TEST_CASE("the layer is checked before the first layer is added", "", rich_shader, bare_shader) {
  const int layer = GENERATE(-1, 0, 1, 2, 3);
  TestType s;
  const passes chosen = bind(s, layers, GENERATE(false, true));
  const ref texel = s.add(load_image<ref>{at_texel(s, array_2d, {3, 1, layer}), vec4});
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(red(s, texel) == (layer >= 0 && layer < 3 ? static_cast<float>(3 + 8 + 32 * (layer + 2)) : 0));
}

TEST_CASE("a 1D array's layer counts as z") {
  rich_shader s;
  const passes chosen = bind(s, {.width = 4, .depth = 3, .row_pitch = 8, .slice_pitch = 32}, false);
  const ref texel = s.add(load_image<ref>{at_texel(s, {image_dimension::d1, true}, {1, 2, 0}), vec4});
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(red(s, texel) == 65);
}

TEST_CASE("on CDNA a bad coordinate gives the element that the hardware rejects") {
  bare_shader s;
  const passes chosen = bind(s, layers, true);
  s.add(store_image<ref>{at_texel(s, array_2d, {4, 0, 0}), s.input(vec4, {}), vec4});
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(s.all("store_texel").at(0).offset == 0xFFFFFFFF);
}

TEST_CASE("a store changes one texel, or none") {
  rich_shader s;
  const passes chosen = bind(s, layers, GENERATE(false, true));
  std::vector<testing::texel> expected = s.machine.images[0].texels;
  expected[64 + 32 + 8 + 2] = {1, 2, 3, 4};
  for (const auto& at :
       std::vector<std::array<int, 3>>{{2, 1, 1}, {4, 0, 0}, {-1, 1, 0}, {0, 2, 0}, {0, 0, 3}, {0, 0, -1}}) {
    s.add(store_image<ref>{at_texel(s, array_2d, at), s.input(uvec4, {1, 2, 3, 4}), uvec4});
  }
  s.add(store_image<ref>{at_texel(s, array_2d, {0, 0, 0}), s.input(uvec4, {}), uvec4, s.input(1)});
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(s.machine.images[0].texels == expected);
}

TEST_CASE("a host that can neither branch nor reject an element cannot store") {
  bare_shader s;
  s.add(store_image<ref>{at_texel(s, {}, {}), s.input(vec4, {}), vec4});
  CHECK_CONTAINS(run(s), "[missing-capability]");
}

TEMPLATE_TEST_CASE("a missing texel has alpha 1 only if the format has none", "", rich_shader, bare_shader) {
  const bool has_alpha = GENERATE(false, true);
  TestType s;
  const passes chosen = bind(s, {.width = 4, .format = has_alpha ? rgba32f : find_format("r32_sfloat")}, false);
  const ref real = s.add(load_image<ref>{at_texel(s, {}, {4, 0, 0}), vec4});
  const ref other_level = s.add(load_image<ref>{at_texel(s, {}, {1, 0, 0}), uvec4, s.input(1), true});
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(s.words(real) == words{0, 0, 0, has_alpha ? 0 : bits(1)});
  CHECK(s.words(other_level) == words{0, 0, 0, has_alpha ? 0U : 1U});
}

TEMPLATE_TEST_CASE("samples clamp to the edge, whatever the coordinate", "", rich_shader, bare_shader) {
  struct sample {
    float x, y, nearest, linear;
  };
  const sample expected = GENERATE(sample{0.5F, 0.5F, 74, 69.5F}, sample{0.3125F, 0.375F, 65, 66.75F},
                                   sample{0, 0, 64, 64}, sample{1, 1, 75, 75}, sample{-1e30F, 1e30F, 72, 72},
                                   sample{INFINITY, -INFINITY, 67, 67}, sample{NAN, NAN, 64, 64});
  const filter mode = GENERATE(filter::nearest, filter::linear);
  TestType s;
  passes chosen = bind(s, layers, GENERATE(false, true), mode);
  if (GENERATE(false, true))
    chosen.images.value().samplers = {{mode, mode}, {sampler_field::magnify, sampler_field::minify}};
  const ref texel = s.add(sample_at(s, {}, expected.x, expected.y));
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(red(s, texel) == (mode == filter::linear ? expected.linear : expected.nearest));
  CHECK(s.all("load_texel").at(0).access.flags == (qualifiers::readonly | qualifiers::reorderable));
}

TEMPLATE_TEST_CASE("samples of each shape", "", rich_shader, bare_shader) {
  TestType s;
  const passes chosen = bind(s, layers, false, filter::linear);
  sample_image<ref> projected = sample_at(s, {}, 1, 1, 2);
  projected.projective = true;
  sample_image<ref> moved = sample_at(s, {}, 0.25F, NAN);
  moved.place.offset = s.input(i32.with_lanes(2), {1, 2});
  const std::vector<std::pair<ref, float>> samples{
      {s.add(sample_at(s, {image_dimension::d1}, 0.5F)), 65.5F},
      {s.add(sample_at(s, {image_dimension::d1, true}, 0.5F, 1)), 97.5F},
      {s.add(sample_at(s, {image_dimension::rectangle}, 2, 1)), 69.5F},
      {s.add(sample_at(s, {image_dimension::d3}, 0.5F, 0.5F, 0.75F)), 125.5F},
      {s.add(sample_at(s, {}, 0.5F, 0.5F, 0, f16.with_lanes(4))), 69.5F},
      {s.add(projected), 69.5F},
      {s.add(moved), 73.5F}};
  REQUIRE(run(s, chosen) == no_problems);
  for (const auto& [texel, expected] : samples) CHECK(red(s, texel) == expected);
}

TEST_CASE("a layer is rounded to even, then clamped") {
  using layers_in_and_out = std::pair<float, float>;
  const auto expected = GENERATE(layers_in_and_out{0.5F, 0}, layers_in_and_out{1.5F, 2}, layers_in_and_out{2.5F, 2},
                                 layers_in_and_out{1.9999F, 2}, layers_in_and_out{-0.7F, 0}, layers_in_and_out{9, 3},
                                 layers_in_and_out{NAN, 0});
  rich_shader s;
  const passes chosen = bind(s, {.depth = 4}, true);
  const ref texel = s.add(sample_at(s, array_2d, 0, 0, expected.first));
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(red(s, texel) == expected.second);
}

TEST_CASE("integer texels are not filtered") {
  rich_shader s;
  const passes chosen = bind(s, layers, true, filter::linear, true);
  const ref texel = s.add(sample_at(s, {}, 0.5F, 0.5F, 0, uvec4));
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(s.words(texel) == words{74, 74, 74, 74});
}

TEST_CASE("a neighbour of weight zero does not leak into the result") {
  rich_shader s;
  const passes chosen = bind(s, {.width = 2}, true, filter::linear);
  s.machine.images[0].texels[1][0] = bits(INFINITY);
  const ref texel = s.add(sample_at(s, {}, 0.1F, 0.5F));
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(red(s, texel) == 0);
}

TEST_CASE("an unbound image, or an index past the array, gives zeros and reads nothing") {
  rich_shader s;
  const passes chosen = bind(s, layers, false);
  const resource<ref> image = GENERATE(false, true) ? resource<ref>{5} : resource<ref>{0, s.input(1), 1};
  sample_image<ref> sample = sample_at(s, {}, 0.5F, 0.5F);
  image_place<ref> place = at_texel(s, {}, {});
  sample.place.image = place.image = image;
  const std::vector results{s.add(sample), s.add(load_image<ref>{place, vec4}),
                            s.add(query_image<ref>{image, {}, image_property::levels, u32})};
  REQUIRE(run(s, chosen) == no_problems);
  for (const ref each : results) CHECK(s[each].bits == lanes{});
}

TEMPLATE_TEST_CASE("an unbound image gives four zeros whatever is known of it and its sampler", "", rich_shader,
                   bare_shader) {
  TestType s;
  passes chosen = bind(s, layers, GENERATE(false, true));
  lower_images& options = chosen.images.value();
  sample_image<ref> sample = sample_at(s, {}, 2, 2);
  image_place<ref> place = at_texel(s, {}, {});
  sample.place.image = place.image = {5};
  options.images.format = find_format("r32_sfloat");
  options.samplers.fixed = all_sampler_fields;
  switch (GENERATE(0, 1, 2)) {
    case 0: options.images.swizzle = swizzle{{component::one, component::alpha, component::red, component::one}}; break;
    case 1: options.samplers.state = {.wraps = {wrap::clamp_to_border}, .border = opaque_white}; break;
    default:
      options.samplers.state.compare = compare_op::always;
      sample.reference = s.input(f32, {});
      sample.type = f32;
  }
  sample_image<ref> gather = sample;
  gather.kind = sample_kind::gather;
  gather.type = vec4;
  s.machine.rejects_bad_elements |= std::is_same_v<TestType, bare_shader>;  // it cannot branch around a load
  const std::vector results{s.add(sample), s.add(gather), s.add(load_image<ref>{place, vec4, s.input(0), true}),
                            s.add(load_image<ref>{place, uvec4, {}, true})};
  REQUIRE(run(s, chosen) == no_problems);
  for (const ref each : results) CHECK(s[each].bits == lanes{});
}

TEMPLATE_TEST_CASE("size queries read the descriptor", "", rich_shader, bare_shader) {
  TestType s;
  const passes chosen = bind(s, layers, true);
  const ref size = s.add(query_image<ref>{{0}, array_2d, image_property::size, i32.with_lanes(3)});
  const ref row = s.add(query_image<ref>{{0}, {image_dimension::d1, true}, image_property::size, i32.with_lanes(2)});
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(s.words(size) == words{4, 2, 3});
  CHECK(s.words(row) == words{4, 3});
}

TEST_CASE("what the CDNA descriptors cannot hold is refused, unless it is known") {
  rich_shader s;
  sample_image<ref> compared = sample_at(s, {}, 0, 0, 0, f32);
  compared.reference = s.input(f32, {});
  s.add(GENERATE(false, true) ? source_op(compared) : load_image<ref>{at_texel(s, {.multisampled = true}, {}), vec4});
  passes chosen = bind(s, layers, true);
  CHECK_CONTAINS(run(s, chosen), "[unsupported-image-op] instruction 0: image 0: ");
  CHECK(s.emitted.empty());

  s.code = {{compared, s.next_scope, s.input(0)}};
  chosen.images = {cdna_images, {{.compare = compare_op::less}, {sampler_field::compare}}, {rgba32f}};
  REQUIRE(run(s, chosen) == no_problems);
  CHECK(red(s, s.code[0].result) == 1);
}

TEST_CASE("an implicit level needs derivatives only if it can matter") {
  rich_shader s;
  sample_image<ref> implicit = sample_at(s, {}, 0, 0);
  implicit.detail.is_implicit = true;
  s.add(implicit);
  CHECK_CONTAINS(run(s), "the host cannot emit derivative");
  CHECK(run(s, bind(s, layers, true)) == no_problems);
}

TEMPLATE_TEST_CASE("without loops, levels and taps are unrolled", "", rich_shader, bare_shader) {
  TestType s;
  const image_layout chain{.width = 8, .height = 8, .levels = 4};
  s.machine.images[0].descriptor = make_image_descriptor(chain.view());
  for (std::uint32_t level = 0; level < chain.levels; ++level)
    s.machine.images[0].texels.resize(chain.level(level).end(), {bits(static_cast<float>(level))});
  s.machine.samplers[0] = make_sampler_descriptor({.mip_filter = filter::linear, .max_anisotropy = 2});
  sample_image<ref> sample = sample_at(s, {}, 0.5F, 0.5F);
  sample.detail = {.gradient_x = s.input(f32.with_lanes(2), {bits(std::exp2(0.75F))}),
                   .gradient_y = s.input(f32.with_lanes(2), {})};
  const ref texel = s.add(sample);
  REQUIRE(run(s) == no_problems);
  CHECK(std::abs(red(s, texel) - 2.75F) < 1e-5F);
}

TEST_CASE("a further 2D load takes 8 ALU ops and a bilinear sample 36, also on the general path") {
  const bool samples = GENERATE(false, true);
  const bool is_cdna = GENERATE(false, true);
  const auto alu_ops = [&](int accesses) {
    rich_shader s;
    passes chosen = bind(s, layers, is_cdna, filter::linear);
    chosen.images.value().samplers = {
        {filter::linear, filter::linear},
        is_cdna ? sampler_fields{sampler_field::magnify, sampler_field::minify} : all_sampler_fields};
    if (!is_cdna) chosen.images.value().images = {.swizzle = swizzle{}, .levels = 1};
    for (int i = 0; i < accesses; ++i)
      s.add(samples ? source_op(sample_at(s, {}, 0, 0)) : load_image<ref>{at_texel(s, {}, {}), vec4});
    REQUIRE(run(s, chosen) == no_problems);
    return s.count("alu");
  };
  CHECK(alu_ops(2) - alu_ops(1) <= (samples ? 36 : 8));
}
