// Places loose uniforms in the default block, and works out its initial content.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "shlower/data/packing.hpp"
#include "shlower/host/diagnostic.hpp"
#include "shlower/ops/uniform.hpp"
#include "shlower/util/flat_map.hpp"

namespace shlower::detail {

class uniform_block {
 public:
  explicit uniform_block(std::uint32_t size_limit) : size_limit_(size_limit) {}

  void reach(std::uint64_t end) { size_ = std::max(size_, std::min(end, layout_size_limit)); }
  bool is_too_large() const { return size_ > size_limit_; }
  const std::uint32_t* offset_of(std::uint32_t id) const { return offsets_.find({id}); }

  // One with no fixed offset goes to the end, so place those that have one first.
  std::optional<refusal> place(const resource_declaration& uniform) {
    const resource_name name{uniform.kind, uniform.id};
    const layout& content = *uniform.content;
    if (!content.has_fixed_size() || content.depth > layout_depth_limit) {
      return refusal{error_code::unsupported_input, "its size is not known, or its type has more than 255 levels",
                     "declare it with a fixed size", name};
    }
    if (uniform.lacks_place) return lacks_place(name);
    const std::uint64_t start =
        uniform.fixed_offset ? *uniform.fixed_offset : place_member(size_, content, packing::std140);
    if (start % content.alignment != 0)
      return refusal{error_code::invalid_option, "its given offset is not aligned for its type", "correct the layout",
                     name};

    const auto offset = static_cast<std::uint32_t>(start);
    reach(start + content.size);
    members_.push_back({uniform.id, offset});
    offsets_.assign({uniform.id}, offset);
    if (!uniform.initial.empty() && !is_too_large()) write_initial(uniform, offset);
    return std::nullopt;
  }

  default_block finish(std::optional<std::uint32_t> existing, std::uint32_t unit_bytes) {
    const auto size = static_cast<std::uint32_t>(round_up(std::max<std::uint64_t>(size_, 1), row_bytes));
    initial_.resize(size / 4);
    return {existing, size, unit_bytes, members_, initial_};
  }

 private:
  void write_initial(const resource_declaration& uniform, std::uint32_t offset) {
    initial_.resize(static_cast<std::size_t>(round_up(size_, 4) / 4));
    std::size_t next = 0;
    for_each_scalar(*uniform.content, offset, [&](type scalar, std::uint32_t at) {
      const std::uint64_t bits = next < uniform.initial.size() ? uniform.initial[next++] : 0;
      for (std::uint32_t byte = 0; byte < scalar.scalar_bytes() && (at + byte) / 4 < initial_.size(); ++byte)
        initial_[(at + byte) / 4] |= static_cast<std::uint32_t>(bits >> 8 * byte & 0xFF) << 8 * ((at + byte) % 4);
    });
  }

  std::uint32_t size_limit_;
  std::uint64_t size_ = 0;
  std::vector<uniform_placement> members_;
  flat_map<1, std::uint32_t> offsets_;
  std::vector<std::uint32_t> initial_;
};

}  // namespace shlower::detail
