#include <shlower/data/buffer_descriptor.hpp>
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
                 std::array<std::uint32_t, 8>{0xA, 0xB, 0xC, 0xD, 0x00450123, 0x00020003, 0x140, 0x6000});
  CHECK(make_sampler_descriptor({filter::linear, filter::linear}, cdna_images).words ==
        std::array<std::uint32_t, 4>{0, 0, 1 << 20, 0});
  CHECK(make_sampler_descriptor({}, cdna_images).words == std::array<std::uint32_t, 4>{});
}

TEST_CASE("the portable image descriptor says whether the format has alpha") {
  CHECK(make_image_descriptor({.width = 5, .height = 3, .has_alpha = false}).words ==
        std::array<std::uint32_t, 8>{1, 0, 0, 0, 0x30005, 1, 5, 15});
}

TEST_CASE("images that the descriptor cannot hold are refused") {
  const image_view view = GENERATE(
      image_view{.levels = 2}, image_view{.samples = 4}, image_view{.width = 65536}, image_view{.height = 0},
      image_view{.first_layer = 65536}, image_view{.width = 8, .row_pitch = 7},
      image_view{.width = 8, .height = 8, .slice_pitch = 63}, image_view{.width = 65535, .height = 65535, .depth = 2});
  CHECK_FALSE(make_image_descriptor(view, cdna_images));
}

TEST_CASE("sampler state that the descriptor cannot hold is refused") {
  const sampler_state state = GENERATE(sampler_state{.magnify = filter::linear},
                                       sampler_state{.wraps = {wrap::clamp_to_edge, wrap::repeat, wrap::clamp_to_edge}},
                                       sampler_state{.reduce = reduction::minimum}, sampler_state{.max_anisotropy = 2},
                                       sampler_state{.compares = true}, sampler_state{.unnormalized = true});
  CHECK_FALSE(make_sampler_descriptor(state, cdna_images));
}
