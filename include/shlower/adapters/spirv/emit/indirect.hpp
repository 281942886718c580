// Emits what needs more than one load or store: copies, temporaries, tiles and split members.
#pragma once

#include <cstdint>

#include "shlower/adapters/spirv/binary/operands.hpp"
#include "shlower/adapters/spirv/emit/memory.hpp"
#include "shlower/ops/tile.hpp"

namespace shlower::spirv::detail {

inline id host_type(const layout& shape) { return id{static_cast<std::uint32_t>(shape.host_type)}; }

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
    const instruction copy = c.module.at(c.code.current().position);
    found.pointee = c.module.definition(c.module.type_of(copy.id_at(copy.id_at(1) == part.pointer ? 2 : 1))).id_at(3);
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

// The instruction being rewritten, if it loads or stores a tile.
class tile_instruction {
 public:
  explicit tile_instruction(context& c)
      : c_(c),
        old_(c.module.at(c.code.current().position)),
        is_store_(old_.opcode() == op_cooperative_store || old_.opcode() == op_cooperative_store_tensor),
        pointee_(c.module.definition(c.module.type_of(old_.id_at(is_store_ ? 1 : 3))).id_at(3)) {}

  type scalar() const { return first_scalar(c_.module, pointee_); }

  // The new pointer is to a scalar, so a stride that counted vectors has to count their lanes.
  id repeat_at(id pointer, std::uint32_t aligned) const {
    const std::uint32_t first = is_store_ ? 1 : 3;
    const std::uint32_t mask = operand_mask_index(old_.opcode());
    words operands{word_of(c_.code.resolved(pointer))};
    for (std::uint32_t index = first + 1; index < mask; ++index) operands.push_back(old_[index]);
    const unsigned lanes = value_type(c_.module, pointee_).lanes;
    if (old_.opcode() < op_cooperative_load_tensor && lanes > 1) {
      const id factor = c_.added.word(lanes);
      operands.back() = word_of(c_.code.value(spv::OpIMul, c_.added.type_id(u32), id{operands.back()}, factor));
    }
    const bool adds_alignment = aligned != 0 && (old_[mask] & spv::MemoryAccessAlignedMask) == 0;
    operands.push_back(old_[mask] | (adds_alignment ? std::uint32_t{spv::MemoryAccessAlignedMask} : 0U));
    if (adds_alignment) operands.push_back(aligned);
    append_operand(operands, old_.from(mask + 1));
    if (!is_store_) return c_.code.value(old_.opcode(), old_.id_at(1), operands);
    c_.code.statement(old_.opcode(), operands);
    return pointer;
  }

 private:
  context& c_;
  instruction old_;
  bool is_store_;
  id pointee_;
};

inline id emit(context& c, const tile_global<id>& op) {
  constexpr spv::StorageClass physical = spv::StorageClassPhysicalStorageBuffer;
  const tile_instruction tile(c);
  c.added.need(features::addresses);
  const id scalar = c.added.memory_type_id(tile.scalar());
  const qualifiers flags = c.views.as_decorations(op.access.flags);
  const id block =
      c.added.once(globals::key_of(op_cooperative_load, word_of(scalar), static_cast<std::uint32_t>(flags)), [&] {
        return c.added.forward_pointer(
            physical, c.views.block_type(c.views.runtime_array(tile.scalar()), flags, spv::DecorationBlock));
      });
  const id zero = c.added.word(0);
  const id of = c.added.pointer(physical, scalar);
  return tile.repeat_at(c.code.value(spv::OpAccessChain, of, c.code.as(op.address, block), zero, zero),
                        std::max(op.align.bytes(), tile.scalar().bytes()));
}

inline id emit(context& c, const tile_ssbo<id>& op) {
  const tile_instruction tile(c);
  const id unit = c.added.word(tile.scalar().bytes());
  const id index = c.code.value(spv::OpUDiv, c.added.type_id(u32), c.code.as(op.offset, u32), unit);
  return tile.repeat_at(scalar_pointer(c, load_ssbo<id>{op.buffer, index, tile.scalar(), {}, op.access}), 0);
}

inline id emit(context& c, const zero_tile<id>& /*op*/) {
  const id of = c.module.at(c.code.current().position).id_at(1);
  return c.added.once(globals::key_of(spv::OpConstantNull, word_of(of)),
                      [&] { return c.added.new_value(spv::OpConstantNull, of); });
}

inline id emit(context& c, const read_first_slot<id>& op) { return c.added.word(c.variables[op.buffer].first_slot); }

inline id emit(context& c, const member_handle<id>& op) {
  const id of = c.module.at(c.code.current().position).id_at(1);
  const id whole = c.views.handles(op.handle.id).result;
  return op.handle.index ? c.code.value(spv::OpAccessChain, of, whole, *op.handle.index)
                         : c.code.value(spv::OpAccessChain, of, whole);
}

}  // namespace shlower::spirv::detail
