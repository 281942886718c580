#include <algorithm>
#include <shlower/data/image_descriptor.hpp>
#include <shlower/data/layout_pool.hpp>
#include <vector>

#include "fuzz/promises.hpp"

namespace fuzz {
namespace {

using namespace shlower;

// Gives zeros once the bytes run out.
class choices {
 public:
  explicit choices(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  std::uint32_t below(std::uint32_t limit) { return (next_ < bytes_.size() ? bytes_[next_++] : 0U) % limit; }

  // Of any magnitude, but mostly small.
  std::uint32_t number() {
    std::uint32_t made = 0;
    for (std::uint32_t count = 1 + below(4); count != 0; --count) made = made << 8 | below(256);
    return made;
  }

 private:
  std::span<const std::uint8_t> bytes_;
  std::size_t next_ = 0;
};

const layout& any_layout(choices& from, layout_pool& pool, packing rule, unsigned depth) {
  const std::uint32_t kind = from.below(depth < 16 ? 4 : 2);
  if (kind == 2) {
    const std::uint32_t count = std::max(from.number(), 1U);
    return pool.array(any_layout(from, pool, rule, depth + 1), count, rule);
  }
  if (kind == 3) {
    std::vector<member_layout> members(1 + from.below(6));
    for (member_layout& each : members) each.content = &any_layout(from, pool, rule, depth + 1);
    return pool.structure(members, rule);
  }
  const type scalar = std::array{f32, f16, f64, u8, boolean}[from.below(5)];
  if (kind == 0) return pool.vector(scalar.with_lanes(1 + from.below(4)), rule);
  const type column = scalar.with_lanes(2 + from.below(3));
  const std::uint32_t columns = 2 + from.below(3);
  return pool.matrix(column, columns, static_cast<matrix_order>(from.below(2)), rule);
}

// Offsets have 32 bits, so of a larger block only the size is promised.
std::string check_block(const layout& node) {
  if (node.size > UINT32_MAX) return node.size <= 2 * layout_size_limit ? "" : "a size does not saturate";
  if (node.kind == layout_kind::structure || node.kind == layout_kind::array) {
    std::uint64_t end = 0;
    for (std::uint32_t index = 0; index < std::min(node.count, node.members.empty() ? 2U : node.count); ++index) {
      const member_layout part = node.part(index);
      if (part.offset < end || part.offset % part.content->alignment != 0) return "a part overlaps, or is misaligned";
      end = part.offset + part.content->size;
      if (index != 0 && node.members.empty()) break;
      if (std::string problem = check_block(*part.content); !problem.empty()) return problem;
    }
    return end <= node.size ? "" : "a part lies outside the whole";
  }
  std::vector<bool> is_taken(static_cast<std::size_t>(node.size));
  bool fits = true;
  for_each_scalar(node, 0, [&](type scalar, std::uint32_t offset) {
    fits =
        fits && offset % scalar.scalar_bytes() == 0 && offset + scalar.scalar_bytes() <= node.size && !is_taken[offset];
    if (fits) is_taken[offset] = true;
  });
  return fits ? "" : "a scalar overlaps, is misaligned, or lies outside";
}

std::string check_image(choices& from) {
  const texel_format* format = &texel_formats[from.below(texel_formats.size())];
  const image_layout image{format,        from.number(), from.number(), from.number(),
                           from.number(), from.number(), from.number(), from.number()};
  image_view view = image.view({from.number(), from.number(), from.number(), from.number()});
  view.address = plain_texel_alignment;
  const auto bytes_in = [](const image_descriptor& made) {
    return portable_images[image_field::bytes].read(made.words);
  };
  const image_descriptor made = make_image_descriptor(view);
  if (made && !image.error().empty()) return "an impossible image has a descriptor";
  if (made && bytes_in(made) > image.bytes()) return "a view reaches past its image";

  // A driver may also describe an image of its own.
  view.row_pitch = from.number();
  view.slice_pitch = from.number();
  view.first_layer = from.number();
  view.first_element = from.number();
  const image_descriptor own = make_image_descriptor(view);
  const double last = view.first_element + (1.0 * view.first_layer + view.depth - 1) * view.slice_pitch;
  return own && last * format->bytes / (1U << 2 * format->block_shift()) >= bytes_in(own) ? "a size has wrapped" : "";
}

}  // namespace

std::string check_layouts(std::span<const std::uint8_t> input) {
  choices from(input);
  if (std::string problem = check_image(from); !problem.empty()) return problem;
  layout_pool pool;
  const auto rule = static_cast<packing>(from.below(4));
  return check_block(any_layout(from, pool, rule, 0));
}

}  // namespace fuzz
