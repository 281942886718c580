// The descriptors that descriptors.txt holds. This compiles against release 1.0 too.
#pragma once

#include <map>
#include <shlower/data/buffer_descriptor.hpp>
#include <shlower/data/image_descriptor.hpp>
#include <string>
#include <vector>

namespace test {

inline std::map<std::string, std::vector<std::uint32_t>> sample_descriptors() {
  using namespace shlower;
  constexpr std::uint64_t address = 0x1234'89AB'CD00;
  std::map<std::string, std::vector<std::uint32_t>> all;
  const auto add = [&](std::string_view name, const auto& made) {
    if (made) all[std::string(name)].assign(made.words.begin(), made.words.end());
  };
  add("pages", make_pages_descriptor(address, 2 * address));
  add("buffer", make_buffer_descriptor(address, 0xFEDC'BA98));

  for (const texel_format& format : texel_formats) {
    image_view view = image_layout{&format, 37, 21, 1, 6, 4, 1, 8}.view({1, 2, 3, 2});
    view.address = address;
    add(format.name, make_image_descriptor(view));
  }
  image_view volume = image_layout{rgba32f, 11, 7, 5, 1, 3}.view();
  volume.swizzle = {{component::blue, component::zero, component::red, component::one}};
  add("volume", make_image_descriptor(volume));
  add("multisampled", make_image_descriptor(image_layout{rgba32f, 9, 4, 1, 2, 1, 4}.view()));
  add("cdna-image",
      make_image_descriptor(
          {.width = 9, .height = 4, .depth = 3, .first_layer = 2, .row_pitch = 16, .typed_buffer = {1, 2, 3, 4}},
          cdna_images));

  add("default-sampler", make_sampler_descriptor({}));
  add("shadow-sampler",
      make_sampler_descriptor({.magnify = filter::linear,
                               .mip_filter = filter::linear,
                               .wraps = {wrap::mirrored_repeat, wrap::clamp_to_border, wrap::mirror_clamp_to_edge},
                               .compare = compare_op::greater_or_equal,
                               .separate_faces = true,
                               .max_anisotropy = 5.5F,
                               .lod_bias = -1.25F,
                               .min_lod = 0.5F,
                               .max_lod = 7,
                               .border = float_border(0.25F, 0.5F, 0.75F, 1)}));
  add("unnormalized-sampler",
      make_sampler_descriptor({.minify = filter::linear, .reduce = reduction::maximum, .unnormalized = true}));
  add("cdna-sampler", make_sampler_descriptor({.magnify = filter::linear, .minify = filter::linear}, cdna_images));
  return all;
}

}  // namespace test
