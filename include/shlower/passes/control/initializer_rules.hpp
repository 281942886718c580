// The rule of `lower_initializers`.
#pragma once

#include "shlower/passes/buffers/location.hpp"
#include "shlower/passes/lower_initializers.hpp"

namespace shlower {

namespace detail {

struct filler {
  const initialize<value>& op;
  std::span<const std::uint64_t> rest;
  std::vector<path_step<value>> path{};

  void fill(builder& b, const layout& node) {
    if (node.kind == layout_kind::vector)
      return b.emit(store_part<value>{{op.pointer, path, op.shape}, next(b, node.type), node.type});
    if (op.scalars.empty() && b.can_loop && node.is_long_array())
      return b.loop(b.constant(u32, node.count), [&](const value& index) { descend(b, *node.element, {0, index}); });
    for (std::uint32_t i = 0; i < node.count; ++i) descend(b, *node.part(i).content, {i});
  }

  void descend(builder& b, const layout& part, const path_step<value>& step) {
    path.push_back(step);
    fill(b, part);
    path.pop_back();
  }

  value next(builder& b, type of) {
    if (op.scalars.empty()) return b.constant(of, 0);
    const std::span<const std::uint64_t> lanes = rest.first(of.lanes);
    rest = rest.subspan(of.lanes);
    if (std::ranges::count(lanes, lanes[0]) == of.lanes) return b.constant(of, lanes[0]);
    return b.vector(of.lanes, [&](unsigned i) { return b.constant(of.scalar(), lanes[i]); });
  }
};

}  // namespace detail

SHLOWER_FUNCTION void lower_initializers::rewrite(builder& b, const initialize<value>& op) {
  const bool loops = op.scalars.empty() && b.can_loop;
  if (!op.shape->has_fixed_size() || (loops ? op.shape->loop_vectors : op.shape->vectors) >
                                         std::max<std::uint64_t>(detail::whole_value_limit, op.scalars.size())) {
    b.refuse({error_code::limit_exceeded, "the variable has no fixed size, or is too large to fill without a loop",
              "make it smaller"});
    return;
  }
  std::size_t scalars = 0;
  if (!op.scalars.empty()) for_each_scalar(*op.shape, 0, [&](type /*of*/, std::uint32_t /*offset*/) { ++scalars; });
  if (scalars != op.scalars.size()) {
    b.refuse(invalid_access("the initializer does not have one number for each scalar"));
    return;
  }
  detail::filler{op, op.scalars}.fill(b, *op.shape);
}

}  // namespace shlower
