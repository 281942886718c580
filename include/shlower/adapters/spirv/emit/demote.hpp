// Emits what takes the place of demote-to-helper, and asks whether an invocation is a helper.
#pragma once

#include <utility>

#include "shlower/adapters/spirv/context.hpp"
#include "shlower/ops/demote.hpp"

namespace shlower::spirv::detail {

inline id new_flag(context& c) {
  const id initial = c.added.constant(boolean, 0);
  return c.added.new_value(spv::OpVariable, c.added.pointer(spv::StorageClassPrivate, c.added.type_id(boolean)),
                           spv::StorageClassPrivate, initial);
}

inline id emit(context& c, const read_demoted<id>& /*op*/) {
  return c.code.value(spv::OpLoad, c.added.type_id(boolean), c.demoted);
}
inline void emit(context& c, const set_demoted<id>& /*op*/) {
  c.code.statement(spv::OpStore, c.demoted, c.added.constant(boolean, 1));
}
inline void emit(context& c, const discard_if<id>& op) { c.branches.kill_if(op.condition); }
inline void emit(context& c, const leave_shader<id>& /*op*/) { c.code.statement(spv::OpReturn); }

inline id helper_built_in(context& c) {
  for (const std::uint32_t position : c.module.layout().variables) {
    if (c.helper != id::none) break;
    const id declared = c.module.at(position).id_at(2);
    if (c.module.decoration(declared, spv::DecorationBuiltIn) == spv::BuiltInHelperInvocation) c.helper = declared;
  }
  if (c.helper == id::none) {
    const id of = c.added.pointer(spv::StorageClassInput, c.added.type_id(boolean));
    c.helper = c.added.new_value(spv::OpVariable, of, spv::StorageClassInput);
    c.added.decorate(c.helper, spv::DecorationBuiltIn, spv::BuiltInHelperInvocation);
  }
  return c.helper;
}

// A function that other stages may call cannot ask, so each fragment shader keeps the answer in a variable.
inline id helper_copy(context& c) {
  if (c.helper_copy != id::none) return c.helper_copy;
  c.helper_copy = new_flag(c);
  const id of = c.added.type_id(boolean);
  bool opens_entry = false;
  auto block = c.uses.blocks().begin();
  const auto keep_current = [&](instruction each, std::uint32_t position) {
    if (each.opcode() == spv::OpFunction) opens_entry = is_fragment_entry(c.module, each.id_at(2));
    if (each.opcode() == spv::OpLabel) ++block;
    if (each.opcode() == spv::OpLabel && std::exchange(opens_entry, false)) {
      c.edits.rewrite(block->prologue, 0, [&](words& out) {
        const id loaded = c.module.new_id(spv::OpLoad, of);
        append(out, spv::OpLoad, of, loaded, helper_built_in(c));
        append(out, spv::OpStore, c.helper_copy, loaded);
      });
    } else if (each.opcode() == spv::OpDemoteToHelperInvocation) {
      c.edits.rewrite(position, 0,
                      [&](words& out) { append(out, spv::OpStore, c.helper_copy, c.added.constant(boolean, 1)); });
    }
  };
  c.module.for_each_local(keep_current);
  return c.helper_copy;
}

inline id emit(context& c, const is_helper<id>& /*op*/) {
  const id of = c.added.type_id(boolean);
  const std::vector<std::uint32_t>& entries = c.module.layout().entry_points;
  const auto is_fragment = [&](std::uint32_t position) {
    return c.module.at(position)[1] == spv::ExecutionModelFragment;
  };
  if (!asks_if_helper(c.module, c.code.source())) {
    if (std::ranges::none_of(entries, is_fragment)) return c.added.constant(boolean, 0);
    if (!std::ranges::all_of(entries, is_fragment)) return c.code.value(spv::OpLoad, of, helper_copy(c));
  }
  const bool may_demote = c.demoted == id::none && c.module.has_capability(spv::CapabilityDemoteToHelperInvocation);
  if (!may_demote) return c.code.value(spv::OpLoad, of, helper_built_in(c));
  if (c.module.spirv_version() < version(1, 6)) return c.code.value(spv::OpIsHelperInvocationEXT, of);

  // SPIR-V 1.6 has no such instruction. Instead the built-in is volatile.
  const id built_in = helper_built_in(c);
  if (!c.views.uses_vulkan_model() && !c.module.decoration(built_in, spv::DecorationVolatile)) {
    c.added.once(globals::key_of(spv::OpDecorate, word_of(built_in)), [&] {
      c.added.decorate(built_in, spv::DecorationVolatile);
      return built_in;
    });
  }
  return c.code.value(spv::OpLoad, of, built_in, spv::MemoryAccessVolatileMask);
}

inline void emit(context& c, const other_store<id>& /*op*/) {
  const instruction old = c.code.source();
  c.code.statement(old.opcode(), old.from(1));
}

inline id emit(context& c, const other_atomic<id>& /*op*/) {
  const instruction old = c.code.source();
  return c.code.value(old.opcode(), old.id_at(1), old.from(3));
}

}  // namespace shlower::spirv::detail
