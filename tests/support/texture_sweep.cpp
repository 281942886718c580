// Seeded images, views, sampler states and points, to compare a host with the reference sampler.
#include <bit>
#include <cmath>
#include <random>

#include "support/catch.hpp"
#include "support/reference_formats.hpp"
#include "support/reference_sampler.hpp"

namespace test {
namespace {

using namespace shlower;

class seeds {
 public:
  seeds(const texture_op& op, std::uint32_t seed) : op_(op), engine_(seed) {}

  picture image(bool has_blocks, const known_image& known) {
    picture made{{known.format ? known.format : format(has_blocks)}};
    image_layout& layout = made.layout;
    const unsigned axes = op_.shape.texel_axes();
    layout.width = axes == 3 || below(4) != 0 ? 1 + below(13) : 50 + below(15);
    if (axes > 1) layout.height = op_.shape.is_cube() ? layout.width : 1 + below(axes == 3 ? 9 : 64);
    if (axes > 2) layout.depth = 2 + below(8);
    layout.row_alignment = 1U << below(4);
    const bool has_levels = op_.shape.dimension != image_dimension::rectangle && !known.levels;
    if (has_levels)
      layout.levels = static_cast<std::uint32_t>(std::bit_width(std::max({layout.width, layout.height, layout.depth})));
    made.range.first_level = below(3) == 0 ? below(layout.levels) : 0;
    made.range.levels = below(2) * (1 + below(layout.levels - made.range.first_level));
    if (axes < 3) {
      made.range.first_layer = below(2);
      made.range.layers = (op_.shape.arrayed ? 1 + below(3) : 1) * (op_.shape.is_cube() ? 6 : 1);
      layout.layers = made.range.first_layer + made.range.layers + below(2);
    }
    const bool is_swizzled = below(3) == 0;
    for (component& each : made.swizzle.sources) each = static_cast<component>(is_swizzled ? below(7) : 0);
    made.swizzle = known.swizzle.value_or(made.swizzle);
    fill(made);
    return made;
  }

  sampler_state state() {
    sampler_state made{pick<filter>(2),
                       pick<filter>(2),
                       pick<filter>(2),
                       {pick<wrap>(5), pick<wrap>(5), pick<wrap>(5)},
                       pick<compare_op>(8)};
    if (below(4) == 0) made.reduce = pick<reduction>(3);
    made.unnormalized = below(8) == 0;
    made.separate_faces = below(4) == 0;
    if (below(2) == 0) made.max_anisotropy = 1 + static_cast<float>(below(61)) / 4;
    if (below(2) == 0) made.lod_bias = between(-2, 2);
    if (below(3) == 0) made.min_lod = between(-1, 1.4F);
    if (below(3) == 0) made.max_lod = between(1.6F, 3);
    made.border =
        std::array{transparent_black, opaque_black, opaque_white, float_border(0.25F, 1, 0.5F, 0.75F)}[below(4)];
    return made;
  }

  texture_point point(const image_view& view, bool is_unnormalized) {
    texture_point made{.level = between(-1, 4), .reference = between(-0.2F, 1.2F)};
    const std::array sizes{static_cast<float>(view.width), static_cast<float>(view.height),
                           static_cast<float>(view.depth)};
    const float reach = std::exp2(between(-1, 3)) / sizes[0];
    for (std::size_t i = 0; i < op_.shape.axes(); ++i) {
      const float scale = is_unnormalized ? sizes[i] : 1;
      made.at[i] = op_.shape.is_cube() ? between(-1, 1) : between(-0.9F, 1.9F) * scale;
      made.dx[i] = between(-1, 1) * std::min(reach, 0.5F) * scale;
      made.dy[i] = between(-1, 1) * std::min(reach, 0.5F) * scale;
      // Often near a cube's edges and corners.
      if (op_.shape.is_cube() && below(2) == 0) made.at[i] = std::copysign(between(0.95F, 1), made.at[i]);
      if (op_.action == texture_action::fetch) made.at[i] = std::floor(between(-1, sizes[i] / 2 + 2));
    }
    if (op_.shape.arrayed)
      made.at[op_.shape.axes()] = op_.action == texture_action::fetch ? std::floor(between(-0.3F, 3)) : between(-1, 4);
    if (op_.projective) made.at[op_.shape.axes()] = std::array{2.0F, -1.0F, 4.0F}[below(3)];
    if (op_.action == texture_action::fetch) made.level = std::floor(between(-0.2F, 2.5F));
    return made;
  }

 private:
  std::uint32_t below(std::uint32_t count) { return static_cast<std::uint32_t>(engine_() % count); }
  float between(float low, float high) { return low + (high - low) * static_cast<float>(below(1'000'003)) / 1'000'003; }

  template <class Enum>
  Enum pick(std::uint32_t count) {
    return static_cast<Enum>(below(count));
  }

  const texel_format* format(bool has_blocks) {
    if (op_.compares) return find_format(std::array{"d16_unorm", "x8_d24_unorm_pack32", "d32_sfloat"}[below(3)]);
    if (below(3) == 0) return rgba32f;
    for (;;) {
      const texel_format& any = texel_formats[below(texel_formats.size())];
      if (!any.is_integer() && (has_blocks || !any.is_compressed())) return &any;
    }
  }

  // With numbers from -1 to 1.
  void fill(picture& image) {
    const reference_format parsed(image.layout.format->name);
    image.content.resize(image.layout.bytes());
    for (std::uint8_t& byte : image.content) byte = static_cast<std::uint8_t>(engine_());
    for (std::size_t at = 0; parsed.numeric.ends_with("float") && at + parsed.bytes <= image.content.size();
         at += parsed.bytes) {
      for (const reference_format::channel& each : parsed.channels) {
        const float number = between(0, 1);
        std::uint64_t bits = each.width == 64 ? std::bit_cast<std::uint64_t>(double{number} / 1.1)
                                              : std::bit_cast<std::uint32_t>(number);
        if (each.width < 32) bits = below(each.width == 9 ? 512 : 15U << (std::min(each.width, 15U) - 5));
        each.write(&image.content[at], bits);
      }
    }
  }

  const texture_op& op_;
  std::mt19937 engine_;
};

}  // namespace

std::string texture_op::name() const {
  std::string text = std::array{"1d", "2d", "3d", "rect", "cube"}[static_cast<std::size_t>(shape.dimension)];
  if (shape.arrayed) text += " array";
  text += std::array{" at a level", " by gradients", " gather", " fetch"}[static_cast<std::size_t>(action)];
  return text + (compares ? ", compared" : "") + (offset ? ", moved" : "") + (projective ? ", projective" : "");
}

std::vector<texture_op> texture_ops() {
  using dimension = image_dimension;
  using action = texture_action;
  constexpr std::array offset{2, -3, 1};
  std::vector<texture_op> all;
  for (const image_shape shape : std::vector<image_shape>{{dimension::d1},
                                                          {dimension::d1, true},
                                                          {},
                                                          {dimension::d2, true},
                                                          {dimension::d3},
                                                          {dimension::rectangle},
                                                          {dimension::cube},
                                                          {dimension::cube, true}}) {
    all.push_back({shape, shape.arrayed ? action::at_level : action::by_gradients});
    if (!shape.is_cube())
      all.push_back({shape, action::fetch, false, shape.arrayed ? std::optional(offset) : std::nullopt});
    if (shape.texel_axes() == 2)
      all.push_back(
          {.shape = shape, .action = action::gather, .compares = shape.arrayed, .channel = shape.is_cube() ? 3U : 1U});
  }
  all.insert(all.end(), {{{}, action::at_level, true},
                         {{}, action::by_gradients, true, offset},
                         {{}, action::gather, false, offset},
                         {{}, action::at_level, true, {}, true},
                         {{dimension::d3}, action::at_level, false, offset, true},
                         {{dimension::cube}, action::by_gradients, true}});
  return all;
}

void check_against_reference(const texture_op& op, const texture_shader& shader, unsigned rounds, bool has_blocks,
                             const known_sampler& known, const known_image& known_view) {
  constexpr std::size_t point_count = 64;
  std::size_t compared = 0;
  for (std::uint32_t round = 0; round < rounds; ++round) {
    seeds random(op, round * 1000 + static_cast<std::uint32_t>(op.name().size()) + op.shape.axes() * 100);
    const picture image = random.image(has_blocks, known_view);
    const sampler_state state = known.applied_to(random.state());
    const bool is_unnormalized =
        !op.shape.is_cube() && (state.unnormalized || op.shape.dimension == image_dimension::rectangle);
    std::vector<texture_point> points(point_count);
    for (texture_point& each : points) each = random.point(image.view(), is_unnormalized);

    const std::vector<float4> found = shader(image, state, points);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const std::optional<colour> expected = reference_sample(op, image, state, points[i]);
      compared += expected ? 1U : 0U;
      for (std::size_t lane = 0; expected && lane < (op.compares && op.action != texture_action::gather ? 1U : 4U);
           ++lane) {
        if (std::abs(found[i][lane] - (*expected)[lane]) <= 1e-5) continue;
        FAIL(op.name() << ", round " << round << ", " << image.layout.format->name << ", point " << i << ", lane "
                       << lane << ": " << found[i][lane] << " is " << found[i][lane] - (*expected)[lane] << " from "
                       << (*expected)[lane]);
      }
    }
  }
  CHECK(compared > rounds * point_count * 9 / 10);
}

}  // namespace test
