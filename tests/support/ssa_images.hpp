// Images for shaders in the example SSA IR.
#pragma once

#include <bit>

#include "support/catch.hpp"
#include "support/reference_formats.hpp"
#include "tree_ir/ssa/interpreter.hpp"

namespace test::images {

using namespace shlower;
using ssa::Id;
using testing::lanes;

// As a texel buffer, which the reference decodes in the hardware's place, and as plain memory.
inline testing::machine machine_with(const picture& image, const sampler_state& state, bool is_plain) {
  testing::machine m;
  m.ssbos[0] = image.content;
  m.images[0].descriptor = make_image_descriptor(image.view(is_plain ? m.ssbo_address(0) : 0));
  m.samplers[0] = make_sampler_descriptor(state);
  REQUIRE(m.images[0].descriptor.error.empty());
  const reference_format format(image.layout.format->name);
  for (std::size_t at = 0; !is_plain && at + format.bytes <= image.content.size(); at += format.bytes) {
    const colour texel = format.decode(&image.content[at]);
    std::ranges::transform(texel, m.images[0].texels.emplace_back().begin(),
                           [](double each) { return std::bit_cast<std::uint32_t>(static_cast<float>(each)); });
  }
  return m;
}

inline void lower_whole(ssa::Shader& s, const ssa::Lowering& how) {
  const result done = ssa::lower(s, how);
  INFO((done ? "" : done.diagnostics[0].text()));
  REQUIRE(done);
}

// A shader of one access to an image whose texels are its own to read and write.
struct storage {
  picture image;
  bool is_plain = true;
  ssa::Shader s{};

  Id constant(std::uint32_t bits) { return s.add(ssa::Constant{bits}, u32); }
  image_place<Id> at(image_shape shape, std::array<std::uint32_t, 3> texel, std::optional<std::uint32_t> sample = {}) {
    const Id place =
        s.add(ssa::Vector{{constant(texel[0]), constant(texel[1]), constant(texel[2])}}, u32.with_lanes(3));
    return {{0}, shape, place, u32.with_lanes(3), {}, sample ? std::optional(constant(*sample)) : std::nullopt};
  }

  // Gives the results' first lanes, and leaves the texels in `image`.
  std::vector<std::uint64_t> run(const std::vector<Id>& results, const std::vector<lanes>& inputs = {},
                                 const known_image& known = {}) {
    image.content.resize(image.layout.bytes());
    lower_whole(s, {{.images = known}, is_plain});
    testing::machine m = machine_with(image, {}, is_plain);
    ssa::Interpreter interpreter(s, m);
    interpreter.inputs = inputs;
    interpreter.run();
    INFO(m.fault);
    CHECK(m.fault.empty());
    image.content = m.ssbos[0];
    std::vector<std::uint64_t> found(results.size());
    std::ranges::transform(results, found.begin(), [&](Id each) { return interpreter[each][0]; });
    return found;
  }
};

}  // namespace test::images
