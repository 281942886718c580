// The shaders of the conformance kit, and what they run on. Every one has these declarations:
//
//   struct Item { uvec4 colour; uvec2 pair; int tag; float weight; };
//   buffer  Storage   { uint count; Item items[]; };
//   uniform Constants { uint count; Item items[4]; };
//   uniform uvec4 tints[4];
//
// and perhaps an image of four floats to a texel. Its body is one or two accesses. Access `k` takes
// its operands from `inputs[k]`, which the compiler must not know, and writes its result to `outputs[k]`.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "shlower/data/layout_pool.hpp"
#include "shlower/ops/image.hpp"
#include "shlower/testing/machine.hpp"

namespace shlower::testing {

enum class action : std::uint8_t { load, store, atomic, length, load_image, store_image, sample_image };

struct step {
  std::uint32_t number;  // a constant; or, if dynamic, which of the access's indices to use
  bool is_dynamic = false;
};

struct access {
  testing::action action = action::load;
  resource_kind kind = resource_kind::ssbo;  // ssbo, ubo, uniform or image
  std::vector<step> path{};                  // from the block, or from `tints`
  shlower::type type = u32;
  atomic_op atomic = atomic_op::add;  // add, smin, umax or compare_exchange
};

struct program {
  std::string name;
  std::vector<access> accesses;
  image_shape shape{};
};

using words4 = std::array<std::uint32_t, 4>;

struct operands {
  words4 indices{};  // or an image's coordinates: integers, or floats for a sample
  words4 data{};     // for a compare-exchange, the new value and then the expected one
};

struct image {
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;      // or layers
  std::vector<texel> texels{};  // tightly packed
};

// A run changes `storage`, `picture` and `outputs`.
struct state {
  std::array<operands, 2> inputs{};
  bytes storage{};
  bytes constants{};
  bytes tints{};
  image picture{};
  shlower::filter filter = shlower::filter::nearest;
  std::array<words4, 2> outputs{};  // lanes that an access does not have are ignored
  std::string fault{};              // for the host to say what went wrong
};

// For hosts that describe types with layouts. All three are the same in std140 and std430.
inline const layout& root_layout(layout_pool& pool, resource_kind kind) {
  constexpr packing rule = packing::std140;
  const layout& uvec4 = pool.vector(u32.with_lanes(4), rule);
  if (kind == resource_kind::uniform) return pool.array(uvec4, 4, rule);
  const std::array<member_layout, 4> item{
      {{&uvec4}, {&pool.vector(u32.with_lanes(2), rule)}, {&pool.vector(i32, rule)}, {&pool.vector(f32, rule)}}};
  const layout& items = pool.array(pool.structure(item, rule), kind == resource_kind::ubo ? 4 : 0, rule);
  const std::array<member_layout, 2> block{{{&pool.vector(u32, rule)}, {&items}}};
  return pool.structure(block, rule);
}

// The picture as a texel buffer, with gaps between rows and slices and two layers in front.
class padded_picture {
 public:
  explicit padded_picture(image& picture)
      : picture_(picture),
        view_{.width = picture.width,
              .height = picture.height,
              .depth = picture.depth,
              .first_layer = 2,
              .row_pitch = picture.width + 3,
              .slice_pitch = (picture.width + 3) * picture.height + 5} {}

  const image_view& view() const { return view_; }

  std::vector<texel> texels() const {
    std::vector<texel> padded(element(picture_.texels.size() - 1) + 1, gap);
    for (std::size_t i = 0; i < picture_.texels.size(); ++i) padded[element(i)] = picture_.texels[i];
    return padded;
  }

  // Copies the texels back. Returns false if a gap has changed.
  bool restore(std::span<const texel> padded) {
    for (std::size_t i = 0; i < picture_.texels.size(); ++i) picture_.texels[i] = padded[element(i)];
    return std::ranges::equal(padded, texels());
  }

 private:
  static constexpr texel gap{0x49000000, 0x49000000, 0x49000000, 0x49000000};

  std::size_t element(std::size_t index) const {
    const std::size_t row = index / view_.width;
    return index % view_.width + row % view_.height * view_.row_pitch +
           (row / view_.height + view_.first_layer) * view_.slice_pitch;
  }

  image& picture_;
  image_view view_;
};

// Binds the state to a machine, calls `interpret` with it, and copies back what changed. The SSBO,
// the image and the sampler are slot 0; the default block is UBO 0, and the other UBO is `ubo_slot`.
void run_on_machine(state& io, const image_preset& preset, std::uint32_t ubo_slot, auto&& interpret) {
  padded_picture picture(io.picture);
  machine memory;
  memory.ssbos[0] = io.storage;
  memory.ubos[0] = io.tints;
  memory.ubos[ubo_slot] = io.constants;
  memory.images[0] = {make_image_descriptor(picture.view(), preset), picture.texels()};
  memory.samplers[0] = make_sampler_descriptor({io.filter, io.filter}, preset);
  memory.rejects_bad_elements = preset.hardware_checks;
  interpret(memory);
  if (!picture.restore(memory.images[0].texels)) memory.report("a store landed between the image's texels");
  io.storage = memory.ssbos[0];
  io.fault += memory.fault;
}

}  // namespace shlower::testing
