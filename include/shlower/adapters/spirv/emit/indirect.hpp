// Emits what needs more than one load or store: copies, temporaries, tiles and split members.
#pragma once

#include "shlower/adapters/spirv/emit/memory.hpp"
#include "shlower/ops/tile.hpp"

namespace shlower::spirv::detail {

// From SPIR-V 1.4 on, a local variable may have no offsets or strides, and OpCopyLogical converts.
inline id local_type(context& c, id declared) {
  const instruction old = c.module.definition(declared);
  if (c.module.spirv_version() < version(1, 4) ||
      (old.opcode() != spv::OpTypeArray && old.opcode() != spv::OpTypeStruct))
    return declared;
  return c.added.once(globals::key_of(spv::OpCopyLogical, word_of(declared)), [&] {
    words parts(old.from(2).begin(), old.from(2).end());
    for (std::uint32_t& part : std::span(parts).first(old.opcode() == spv::OpTypeArray ? 1 : parts.size()))
      part = word_of(local_type(c, id{part}));
    const id made = c.added.new_type(old.opcode(), parts);
    // Some drivers take structs with different names for different types, even in OpCopyLogical.
    c.module.for_each_annotation(declared, [&](instruction note, std::uint32_t position) {
      if (note.opcode() != spv::OpName && note.opcode() != spv::OpMemberName) return;
      c.edits.rewrite(position, 0, [&](words& out) { append(out, note.opcode(), made, note.from(2)); });
    });
    return made;
  });
}

inline id emit(context& c, const make_temporary<id>& op) {
  return c.code.local_variable(c.added.pointer(spv::StorageClassFunction, local_type(c, host_type(*op.shape))));
}

inline id emit(context& c, const read_host_length<id>& op) {
  const id length = c.module.definition(host_type(*op.shape)).id_at(3);
  return value_type(c.module, c.module.type_of(length)).bits == 32
             ? length
             : c.code.value(spv::OpUConvert, c.added.type_id(u32), length);
}

struct part_pointer {
  id pointer;
  id pointee;
  std::uint32_t aligned;
};

inline part_pointer pointer_to(context& c, const pointer_part<id>& part, type of) {
  const bool is_temporary = c.module.info(part.pointer).position == 0;
  const instruction pointer_type = c.module.definition(c.module.type_of(part.pointer));
  const std::uint32_t storage = is_temporary ? std::uint32_t{spv::StorageClassFunction} : pointer_type[2];
  part_pointer found{part.pointer, is_temporary ? host_type(*part.shape) : pointer_type.id_at(3),
                     storage == spv::StorageClassPhysicalStorageBuffer ? of.scalar_bytes() : 0};
  // A copy through an untyped pointer has the type of its other side.
  const bool is_untyped = pointer_type.opcode() == op_type_untyped_pointer;
  if (is_untyped) {
    const instruction copy = c.code.source();
    found.pointee = c.module.pointee_of(copy.id_at(copy.id_at(1) == part.pointer ? 2 : 1));
  }
  const id whole = found.pointee;
  c.operands.clear();
  for (const path_step<id>& step : part.path) {
    found.pointee = part_type(c.module, found.pointee, step.constant);
    c.operands.push_back(word_of(step.index ? c.code.resolved(*step.index) : c.added.word(step.constant)));
  }
  if (c.operands.empty()) return found;
  found.pointer =
      is_untyped ? c.code.value(op_untyped_access_chain, pointer_type.id_at(1), whole, part.pointer, c.operands)
                 : c.code.value(spv::OpAccessChain, c.added.pointer(storage, found.pointee), part.pointer, c.operands);
  return found;
}

inline id emit(context& c, const load_part<id>& op) {
  const part_pointer part = pointer_to(c, op.part, op.type);
  const id stored = local_type(c, part.pointee);
  const id loaded = load_through(c, part.pointer, stored, op.access, part.aligned);
  return stored == part.pointee ? loaded : c.code.value(spv::OpCopyLogical, part.pointee, loaded);
}

inline void emit(context& c, const store_part<id>& op) {
  const part_pointer part = pointer_to(c, op.part, op.type);
  const id stored = local_type(c, part.pointee);
  store_through(c, part.pointer,
                stored == part.pointee ? c.code.as(op.data, stored) : c.code.value(spv::OpCopyLogical, stored, op.data),
                op.access, part.aligned);
}

// Of the tile's load or store that is being rewritten.
inline std::uint32_t tile_pointer_index(instruction old) { return is_cooperative_store(old.opcode()) ? 1 : 3; }
inline id tile_pointee(const context& c) {
  return c.module.pointee_of(c.code.source().id_at(tile_pointer_index(c.code.source())));
}

// The new pointer is to a scalar, so a stride that counted vectors has to count their lanes.
inline id repeat_tile_at(context& c, id pointer, std::uint32_t aligned) {
  const instruction old = c.code.source();
  const std::uint32_t mask = operand_mask_index(old.opcode());
  words operands{word_of(c.code.resolved(pointer))};
  for (std::uint32_t index = tile_pointer_index(old) + 1; index < mask; ++index) operands.push_back(old[index]);
  const unsigned lanes = value_type(c.module, tile_pointee(c)).lanes;
  if (old.opcode() < op_cooperative_load_tensor && lanes > 1) {
    const id factor = c.added.word(lanes);
    operands.back() = word_of(c.code.value(spv::OpIMul, c.added.type_id(u32), id{operands.back()}, factor));
  }
  const bool adds_alignment = aligned != 0 && (old[mask] & spv::MemoryAccessAlignedMask) == 0;
  operands.push_back(old[mask] | (adds_alignment ? std::uint32_t{spv::MemoryAccessAlignedMask} : 0U));
  if (adds_alignment) operands.push_back(aligned);
  append_operand(operands, old.from(mask + 1));
  if (!is_cooperative_store(old.opcode())) return c.code.value(old.opcode(), old.id_at(1), operands);
  c.code.statement(old.opcode(), operands);
  return pointer;
}

inline id emit(context& c, const tile_global<id>& op) {
  const type unit = first_scalar(c.module, tile_pointee(c));
  c.added.need(features::addresses);
  const id scalar = c.added.memory_type_id(unit);
  const qualifiers flags = c.views.as_decorations(op.access.flags);
  const id block =
      c.added.once(globals::key_of(op_cooperative_load, word_of(scalar), static_cast<std::uint32_t>(flags)), [&] {
        return c.added.forward_pointer(physical,
                                       c.views.block_type(c.views.runtime_array(unit), flags, spv::DecorationBlock));
      });
  const id zero = c.added.word(0);
  const id of = c.added.pointer(physical, scalar);
  return repeat_tile_at(c, c.code.value(spv::OpAccessChain, of, c.code.as(op.address, block), zero, zero),
                        std::max(op.align.bytes(), unit.bytes()));
}

inline id emit(context& c, const tile_ssbo<id>& op) {
  const type unit = first_scalar(c.module, tile_pointee(c));
  const id bytes = c.added.word(unit.bytes());
  const id index = c.code.value(spv::OpUDiv, c.added.type_id(u32), c.code.as(op.offset, u32), bytes);
  return repeat_tile_at(c, scalar_pointer(c, load_ssbo<id>{op.buffer, index, unit, {}, op.access}), 0);
}

inline id emit(context& c, const zero_tile<id>& /*op*/) {
  const id of = c.code.source().id_at(1);
  return c.added.once(globals::key_of(spv::OpConstantNull, word_of(of)),
                      [&] { return c.added.new_value(spv::OpConstantNull, of); });
}

inline id emit(context& c, const read_first_slot<id>& op) { return c.added.word(c.variables[op.buffer].first_slot); }

inline id emit(context& c, const member_handle<id>& op) {
  const id of = c.code.source().id_at(1);
  const id whole = c.views.handles(op.handle.id).result;
  return op.handle.index ? c.code.value(spv::OpAccessChain, of, whole, *op.handle.index)
                         : c.code.value(spv::OpAccessChain, of, whole);
}

}  // namespace shlower::spirv::detail
