#include <shlower/data/buffer_descriptor.hpp>
#include <shlower/data/heap_descriptor.hpp>
#include <shlower/data/image_descriptor.hpp>

#include "support/catch.hpp"

using namespace shlower;

TEST_CASE("a buffer's entry is its address, its size and a zero") {
  constexpr buffer_descriptor entry = make_buffer_descriptor(0x1122334455667780, 64);
  STATIC_REQUIRE(entry.words == std::array<std::uint32_t, 4>{0x55667780, 0x11223344, 64, 0});
  CHECK(make_buffer_descriptor(0, 0).words == std::array<std::uint32_t, 4>{});
  CHECK(make_pages_descriptor(0x100001000, 0x2000).words == std::array<std::uint32_t, 4>{0x1000, 1, 0x2000, 0});
}

TEST_CASE("what a buffer's entry cannot hold is refused, never cut") {
  const buffer_descriptor huge = make_buffer_descriptor(0x1000, (std::uint64_t{1} << 32) + 16);
  CHECK_FALSE(huge);
  CHECK(huge.words == std::array<std::uint32_t, 4>{});
  CHECK(make_buffer_descriptor(0x1000, UINT32_MAX));
  CHECK_FALSE(make_buffer_descriptor(0x1004, 16));
  CHECK(make_buffer_descriptor(0x1004, 16, 4));
  CHECK_FALSE(make_buffer_descriptor(0, 16));
  CHECK_FALSE(make_pages_descriptor(0x1000, 0x1FF0));
  CHECK_FALSE(make_pages_descriptor(0, 0x2000));
}

TEST_CASE("the CDNA image descriptor, bit for bit") {
  constexpr image_descriptor image = make_image_descriptor({.width = 0x123,
                                                            .height = 0x45,
                                                            .depth = 3,
                                                            .first_layer = 2,
                                                            .row_pitch = 0x140,
                                                            .slice_pitch = 0x6000,
                                                            .typed_buffer = {0xA, 0xB, 0xC, 0xD}},
                                                           cdna_images);
  STATIC_REQUIRE(image.words ==
                 std::array<std::uint32_t, 12>{0xA, 0xB, 0xC, 0xD, 0x00450123, 0x00020003, 0x140, 0x6000});
  CHECK(make_sampler_descriptor({filter::linear, filter::linear}, cdna_images).words ==
        std::array<std::uint32_t, 8>{0, 0, 1 << 20, 0});
  CHECK(make_sampler_descriptor({}, cdna_images).words == std::array<std::uint32_t, 8>{});
}

TEST_CASE("an image's levels follow each other in each layer") {
  constexpr image_layout chain{.format = find_format("r5g6b5_unorm_pack16"),
                               .width = 10,
                               .height = 3,
                               .layers = 2,
                               .levels = 4,
                               .row_alignment = 4};
  STATIC_REQUIRE(chain.error().empty());
  STATIC_REQUIRE(chain.level(0).row_pitch == 12);
  STATIC_REQUIRE(std::array{chain.level(1).offset, chain.level(2).offset, chain.level(3).offset} ==
                 std::array<std::uint64_t, 3>{36, 44, 48});
  STATIC_REQUIRE(chain.bytes() == 2UL * 52 * 2);

  constexpr image_layout blocks{.format = find_format("bc1_rgb_unorm_block"), .width = 9, .height = 5, .levels = 4};
  STATIC_REQUIRE(blocks.format->bytes_of(blocks.level(0).row_pitch) == 24);
  STATIC_REQUIRE(blocks.bytes() == (6 + 1 + 1 + 1) * 8UL);
}

TEST_CASE("the portable descriptors, bit for bit") {
  constexpr image_layout chain{
      .format = find_format("b8g8r8a8_srgb"), .width = 10, .height = 6, .layers = 3, .levels = 3, .row_alignment = 2};
  image_view view = chain.view({1, 2, 1, 2});
  view.swizzle = {{component::one, component::green, component::red}};
  view.address = 0x1200000030;
  CHECK(make_image_descriptor(view).words == std::array<std::uint32_t, 12>{0x405, 0x08080808, 0x30, 0x12, 5, 0x20003, 6,
                                                                           80, 140, 0x0C210102, 0x18000810, 960});

  constexpr sampler_descriptor sampler =
      make_sampler_descriptor({filter::linear,
                               filter::nearest,
                               filter::linear,
                               {wrap::repeat, wrap::mirror_clamp_to_edge, wrap::clamp_to_border},
                               compare_op::greater,
                               reduction::maximum,
                               false,
                               true,
                               2.5F,
                               -1,
                               0.5F,
                               2,
                               integer_opaque_black});
  STATIC_REQUIRE(sampler.words ==
                 std::array<std::uint32_t, 8>{0x18054705, 0xBF800000, 0x3F000000, 0x40000000, 0, 0, 0, 1});
}

TEST_CASE("what no descriptor can hold is refused") {
  const image_view view = GENERATE(
      image_view{.format = nullptr}, image_view{.width = 4, .levels = 4}, image_view{.samples = 3},
      image_view{.width = 4, .levels = 2, .samples = 2}, image_view{.width = 4, .row_pitch = 5, .levels = 2},
      image_view{.width = 4, .depth = 2, .slice_pitch = 6, .levels = 3},
      image_view{.format = find_format("bc4_unorm_block")},
      image_view{.format = find_format("bc4_unorm_block"), .first_element = 8, .address = 16}, image_view{.address = 8},
      image_view{.width = 16384, .height = 16384, .address = 16}, image_view{.row_alignment = 3},
      image_layout{.width = 4, .levels = 3}.view({1, 3}), image_layout{.layers = 2}.view({.first_layer = 2}));
  CHECK_FALSE(make_image_descriptor(view));
  for (const sampler_state& state :
       {sampler_state{.max_anisotropy = 17}, {.lod_bias = -17}, {.min_lod = 2, .max_lod = 1}})
    CHECK_FALSE(make_sampler_descriptor(state));
}

TEST_CASE("a descriptor that contradicts what the shader knows is refused") {
  CHECK(make_image_descriptor({}, portable_images, {rgba32f, swizzle{}, 1}));
  CHECK_FALSE(make_image_descriptor({}, portable_images, {find_format("r8_unorm")}));
  CHECK_FALSE(make_image_descriptor({.width = 2, .levels = 2}, portable_images, {.levels = 1}));
  constexpr known_sampler repeats{{.wraps = {wrap::repeat, wrap::repeat, wrap::repeat}},
                                  {sampler_field::wrap_u, sampler_field::wrap_v, sampler_field::wrap_w}};
  CHECK(make_sampler_descriptor(repeats.state, cdna_images, repeats));
  CHECK_FALSE(make_sampler_descriptor({}, portable_images, repeats));
}

TEST_CASE("images that the CDNA descriptor cannot hold are refused") {
  const image_view view = GENERATE(
      image_view{.width = 2, .levels = 2}, image_view{.samples = 4}, image_view{.width = 65536},
      image_view{.height = 0}, image_view{.first_layer = 65536}, image_view{.width = 8, .row_pitch = 7},
      image_view{.width = 8, .height = 8, .slice_pitch = 63}, image_view{.width = 65535, .height = 65535, .depth = 2});
  CHECK_FALSE(make_image_descriptor(view, cdna_images));
}

TEST_CASE("sampler state that the CDNA descriptor cannot hold is refused") {
  const sampler_state state = GENERATE(sampler_state{.magnify = filter::linear},
                                       sampler_state{.wraps = {wrap::clamp_to_edge, wrap::repeat, wrap::clamp_to_edge}},
                                       sampler_state{.reduce = reduction::minimum}, sampler_state{.max_anisotropy = 2},
                                       sampler_state{.compare = compare_op::less}, sampler_state{.unnormalized = true});
  CHECK_FALSE(make_sampler_descriptor(state, cdna_images));
}

TEST_CASE("a heap's descriptor refuses what a shader could not index") {
  using shlower::image_descriptor;
  using shlower::make_heap_descriptor;
  STATIC_REQUIRE(make_heap_descriptor<image_descriptor>(0x5'0000'0010, 1'000'000).words ==
                 std::array<std::uint32_t, 4>{0x10, 5, 1'000'000, 48});
  CHECK(make_heap_descriptor<image_descriptor>(0, 0));
  CHECK(make_heap_descriptor<image_descriptor>(16, (1U << 26) - 1, 64));
  CHECK_CONTAINS(std::string(make_heap_descriptor<image_descriptor>(16, 1U << 26, 64).error), "4 GiB");
  CHECK_CONTAINS(std::string(make_heap_descriptor<image_descriptor>(16, 1, 32).error), "smaller than an entry");
  CHECK_CONTAINS(std::string(make_heap_descriptor<image_descriptor>(16, 1, 56).error), "multiple of 16");
  CHECK_CONTAINS(std::string(make_heap_descriptor<image_descriptor>(8, 1).error), "multiple of 16");
  CHECK_CONTAINS(std::string(make_heap_descriptor<image_descriptor>(0, 1).error), "no address");
}
