// Copies vector by vector, so that the host needs no aggregate values and each side keeps its own
// layout and qualifiers. A value with a long array in it is a copy too, to or from a temporary.
#pragma once

#include <optional>
#include <vector>

#include "shlower/passes/buffers/values.hpp"

namespace shlower::detail {

using maybe_location = std::optional<location>;

class copier {
 public:
  copier(builder& b, const copy_reference<value>& copy) : b_(b), copy_(copy) {}

  // A side without a location is reached through its pointer. At least one has a location.
  void run(const maybe_location& to, const maybe_location& from) {
    const location& guide = to ? *to : *from;
    shape_ = guide.node;
    if (to && !is_writable(b_, *to)) return;
    if (!copy_.bytes) {
      if (guide.holds_whole_value(b_, b_.can_loop)) copy(to, from);
    } else if (shape_->kind != layout_kind::array || shape_->stride == 0 || (to && from && !same_shape(*to, *from))) {
      b_.refuse(invalid_access("only arrays can be copied by length", guide.name()));
    } else if (guide.part(0).holds_whole_value(b_, true)) {
      copy_elements(to, from, uresize(at_most_a_word(*copy_.bytes), u32) / shape_->stride);
    }
  }

 private:
  static value at_most_a_word(const value& bytes) { return bytes.type().bits > 32 ? umin(bytes, UINT32_MAX) : bytes; }

  void copy(const maybe_location& to, const maybe_location& from) {
    const location& guide = to ? *to : *from;
    if (to && from && !same_shape(*to, *from)) {
      b_.refuse(invalid_access("the two sides of a copy have different types", guide.name()));
    } else if (guide.is_vector()) {
      const type of = guide.vector_type();
      const value data =
          from ? load_vector(b_, *from) : b_.emit(load_part<value>{part(copy_.from), of, access(copy_.from)});
      if (to) return store_vector(b_, *to, data);
      b_.emit(store_part<value>{part(copy_.to), data, of, access(copy_.to)});
    } else if (b_.can_loop && guide.node->is_long_array()) {
      copy_elements(
          to, from,
          guide.node->host_length ? b_.emit(read_host_length<value>{guide.node}) : b_.constant(u32, guide.node->count));
    } else {
      for (std::uint32_t i = 0; i < guide.node->count; ++i) descend(to, from, {i});
    }
  }

  void copy_elements(const maybe_location& to, const maybe_location& from, const value& count) {
    b_.loop(count, [&](const value& index) { descend(to, from, {0, b_.share(index)}); });
  }

  void descend(const maybe_location& to, const maybe_location& from, const path_step<value>& step) {
    const auto inner = [&](const maybe_location& at) -> maybe_location {
      if (!at) return std::nullopt;
      return step.index ? at->element(*step.index) : at->part(step.constant);
    };
    const maybe_location inner_to = inner(to);
    path_.push_back(step);
    copy(inner_to, inner(from));
    path_.pop_back();
  }

  static bool same_shape(const location& a, const location& b) {
    if (a.is_vector() || b.is_vector()) return a.is_vector() && b.is_vector() && a.vector_type() == b.vector_type();
    return a.node->kind == b.node->kind && a.node->count == b.node->count;
  }

  static memory_access access(const copy_side<value>& side) { return side.place ? side.place->access : side.access; }

  pointer_part<value> part(const copy_side<value>& side) const {
    pointer_part<value> found{side.pointer, path_, shape_};
    if (side.place) found.within = resource_name{side.place->kind, side.place->buffer.id};
    return found;
  }

  builder& b_;
  const copy_reference<value>& copy_;
  const layout* shape_ = nullptr;
  std::vector<path_step<value>> path_;
};

inline bool needs_temporary(builder& b, const location& at) {
  return at.node->loop_vectors < at.node->vectors && b.can_loop && b.can_emit(make_temporary<value>{at.node});
}

inline value load_whole(builder& b, const location& at) {
  if (!needs_temporary(b, at)) return at.holds_whole_value(b, false) ? load_value(b, at) : b.constant(u32, 0);
  const value temporary = b.emit(make_temporary<value>{at.node});
  copier(b, {{temporary}, {temporary}}).run(std::nullopt, at);
  return b.emit(load_part<value>{{temporary, {}, at.node}, opaque});
}

inline void store_whole(builder& b, const location& at, const value& data) {
  if (!needs_temporary(b, at)) {
    if (at.holds_whole_value(b, false)) store_value(b, at, data);
    return;
  }
  const value temporary = b.emit(make_temporary<value>{at.node});
  b.emit(store_part<value>{{temporary, {}, at.node}, data, opaque});
  copier(b, {{temporary}, {temporary}}).run(at, std::nullopt);
}

}  // namespace shlower::detail
