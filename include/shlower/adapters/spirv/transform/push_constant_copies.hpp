// Vulkan lets an array in push constants be indexed only uniformly, but a vector, a matrix or a loose
// uniform by anything. Lowered, all are one array, so such an index goes to a copy in a local variable.
#pragma once

#include <optional>

#include "shlower/adapters/spirv/context.hpp"

namespace shlower::spirv::detail {

// Whether the pointer that the current instruction reads has a run-time index into a vector or a matrix.
inline bool indexes_lanes(const context& c) {
  const instruction user = c.code.source();
  const std::uint32_t read = user.opcode() == spv::OpCopyMemory ? c.uses.path_of(user.id_at(2)) : c.code.current().path;
  for (const path* part = &c.uses.path_at(read); part->chain != 0; part = &c.uses.path_at(part->parent)) {
    const instruction chain = c.module.at(part->chain);
    id reached = c.module.pointee_of(chain.id_at(3));
    for (const std::uint32_t index : chain.from(4)) {
      const std::optional<std::uint64_t> fixed = c.module.constant(id{index});
      if (!fixed && !is_array_type(c.module, reached)) return true;
      reached = part_type(c.module, reached, static_cast<std::uint32_t>(fixed.value_or(0)));
    }
  }
  return false;
}

// The current function's copy of the view's array; none if the index is a constant.
inline id local_copy(context& c, const view& pushed, id index) {
  const view_list::pushed_array* found = c.views.pushed_array_of(pushed.variable);
  if (!found || c.module.info(index).opcode == spv::OpConstant) return id::none;
  const view_list::pushed_array array = *found;
  const std::uint32_t function = c.uses.blocks()[c.code.current().block].entry;
  return c.added.once(globals::key_of(spv::OpVariable, pushed.variable, function), [&] {
    // From SPIR-V 1.4 on, a local variable may have no stride.
    const bool keeps_type = c.module.spirv_version() < version(1, 4);
    const id local = keeps_type ? array.whole : c.added.new_type(spv::OpTypeArray, array.element, array.length);
    const id copy = c.code.local_variable(c.added.pointer(spv::StorageClassFunction, local));
    c.code.at_entry([&] {
      const id pointer_type = c.added.pointer(spv::StorageClassPushConstant, array.whole);
      const id source = c.code.value(spv::OpAccessChain, pointer_type, pushed.result, c.added.word(0));
      const id loaded = c.code.value(spv::OpLoad, array.whole, source);
      c.code.statement(spv::OpStore, copy, keeps_type ? loaded : c.code.value(spv::OpCopyLogical, local, loaded));
    });
    return copy;
  });
}

id local_pointer(context& c, id variable, id pointee, const auto&... indices) {
  return c.code.value(spv::OpAccessChain, c.added.pointer(spv::StorageClassFunction, pointee), variable, indices...);
}

}  // namespace shlower::spirv::detail
