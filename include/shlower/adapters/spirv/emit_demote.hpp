// Emits what takes the place of demote-to-helper.
#pragma once

#include <algorithm>

#include "shlower/adapters/spirv/context.hpp"
#include "shlower/ops/demote.hpp"

namespace shlower::spirv::detail {

inline void declare_demoted_flag(context& c) {
  const id initial = c.added.constant(boolean, 0);
  c.demoted = c.added.new_value(spv::OpVariable, c.added.pointer(spv::StorageClassPrivate, c.added.type_id(boolean)),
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

inline id emit(context& c, const is_helper<id>& /*op*/) {
  const id of = c.added.type_id(boolean);
  for (const std::uint32_t position : c.module.layout().variables) {
    if (c.helper != id::none) break;
    const id declared = c.module.at(position).id_at(2);
    if (c.module.decoration(declared, spv::DecorationBuiltIn) == spv::BuiltInHelperInvocation) c.helper = declared;
  }
  if (c.helper == id::none) {
    c.helper = c.added.new_value(spv::OpVariable, c.added.pointer(spv::StorageClassInput, of), spv::StorageClassInput);
    c.added.decorate(c.helper, spv::DecorationBuiltIn, spv::BuiltInHelperInvocation);
  }
  return c.code.value(spv::OpLoad, of, c.helper);
}

inline void emit(context& c, const other_store<id>& /*op*/) {
  const instruction old = c.module.at(c.code.current().position);
  c.code.statement(old.opcode(), old.from(1));
}

inline id emit(context& c, const other_atomic<id>& /*op*/) {
  const instruction old = c.module.at(c.code.current().position);
  return c.code.value(old.opcode(), old.id_at(1), old.from(3));
}

}  // namespace shlower::spirv::detail
