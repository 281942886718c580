// Copies vector by vector, so that the host needs no aggregate values and each side keeps its own
// layout and qualifiers.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "shlower/passes/references/values.hpp"

namespace shlower::detail {

template <class V>
using maybe_location = std::optional<location<V>>;

template <class V>
class copier {
 public:
  explicit copier(const copy_reference<V>& copy) : copy_(copy) {}  // NOLINT(*-member-init)

  // A side without a location is reached through its pointer. At least one has a location.
  void run(auto& b, const maybe_location<V>& to, const maybe_location<V>& from) {
    if ((from && !from->holds_whole_value(b)) || (to && (!to->holds_whole_value(b) || !is_writable(b, *to)))) return;
    copy(b, to, from, 0, 0);
  }

 private:
  void copy(auto& b, const maybe_location<V>& to, const maybe_location<V>& from, std::uint32_t depth,
            std::uint32_t offset) {
    const location<V>& guide = to ? *to : *from;
    if (to && from && !same_shape(*to, *from)) {
      b.refuse({error_code::invalid_access, "the two sides of a copy have different types", "validate the shader",
                guide.name});
    } else if (guide.is_vector()) {
      const type of = guide.vector_type();
      const V data =
          from ? load_vector(b, *from) : b.emit(load_part<V>{part(copy_.from, depth, offset), of, access(copy_.from)});
      if (to) return store_vector(b, *to, data);
      b.emit(store_part<V>{part(copy_.to, depth, offset), data, of, access(copy_.to)});
    } else {
      for (std::uint32_t i = 0; i < guide.node->count; ++i) {
        const auto inner = [i](const maybe_location<V>& at) { return at ? std::optional(at->part(i)) : std::nullopt; };
        indices_[depth] = i;
        copy(b, inner(to), inner(from), depth + 1, offset + guide.node->part(i).offset);
      }
    }
  }

  static bool same_shape(const location<V>& a, const location<V>& b) {
    return a.is_vector() == b.is_vector() &&
           (a.is_vector() ? a.vector_type() == b.vector_type() : a.node->count == b.node->count);
  }

  static memory_access access(const copy_side<V>& side) { return side.place ? side.place->access : side.access; }

  pointer_part<V> part(const copy_side<V>& side, std::uint32_t depth, std::uint32_t offset) const {
    pointer_part<V> found{side.pointer, {indices_.data(), depth}, offset};
    if (side.place) found.within = resource_name{side.place->kind, side.place->buffer.id};
    return found;
  }

  const copy_reference<V>& copy_;
  std::array<std::uint32_t, layout_depth_limit> indices_;
};

}  // namespace shlower::detail
