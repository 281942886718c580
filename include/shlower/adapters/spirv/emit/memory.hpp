// Emits loads, stores and atomics: by address, and through views.
#pragma once

#include <array>

#include "shlower/adapters/spirv/transform/push_constant_copies.hpp"
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/global.hpp"
#include "shlower/ops/reference.hpp"

namespace shlower::spirv::detail {

enum class direction : bool { load, store };

// A mask and what follows it, or nothing if the mask is empty.
class mask_operands {
 public:
  mask_operands(context& c, const mask_bits& bits, const memory_access& access, direction way,
                std::uint32_t aligned = 0, std::uint32_t more_bits = 0) {
    const bool is_coherent = has(access.flags, qualifiers::coherent) && c.views.uses_vulkan_model();
    const qualifiers flags = is_coherent ? access.flags | qualifiers::non_private : access.flags;
    std::uint32_t mask = more_bits;
    for (const auto& [bit, flag] : bits.flags) mask |= has(flags, flag) ? bit : 0;
    if (aligned != 0) {
      mask |= spv::MemoryAccessAlignedMask;
      words_[size_++] = aligned;
    }
    if (is_coherent) {
      mask |= way == direction::store ? bits.available : bits.visible;
      words_[size_++] = word_of(c.added.word(scope_word(access.scope)));
    }
    words_[0] = mask;
  }

  const std::uint32_t* begin() const { return words_.data(); }
  const std::uint32_t* end() const { return words_.data() + (words_[0] != 0 ? size_ : 0); }

 private:
  std::array<std::uint32_t, 3> words_{};
  std::uint32_t size_ = 1;
};

// The scope and the semantics of an atomic.
inline std::array<std::uint32_t, 2> synchronization(context& c, const memory_access& access) {
  // Only the Vulkan memory model knows queue families.
  const bool widens = access.scope == memory_scope::queue_family && !c.views.uses_vulkan_model();
  const bool is_volatile = has(access.flags, qualifiers::is_volatile) && c.views.uses_vulkan_model();
  const std::uint32_t other_bits =
      access.host_bits | (is_volatile ? std::uint32_t{spv::MemorySemanticsVolatileMask} : 0U);
  return {word_of(c.added.word(scope_word(widens ? memory_scope::device : access.scope))),
          word_of(c.added.word(c.views.semantics(semantics_word(access.order, other_bits))))};
}

// A device offers atomics for each type and kind of memory apart, and lowering can change either.
inline void need_buffer_atomic(context& c, type of) {
  const use& old = c.code.current();
  const std::uint32_t opcode = c.module.at(old.position).opcode();
  const bool was_on_image = c.variables[c.uses.path_at(old.path).variable].kind == resource_kind::image;
  if (of.is_integer() && of.bits == 64 && (was_on_image || is_float_update(opcode))) {
    c.added.need(features::int64_atomics);
    c.added.need_of_device("shaderBufferInt64Atomics");
  } else if (of.is_float() && was_on_image) {
    const char* update =
        opcode == spv::OpAtomicFAddEXT ? "shaderBufferFloat32AtomicAdd" : "shaderBufferFloat32AtomicMinMax";
    c.added.need_of_device(is_float_update(opcode) ? update : "shaderBufferFloat32Atomics");
  }
}

inline id load_through(context& c, id pointer, id of, const memory_access& access, std::uint32_t aligned = 0) {
  if (access.order != ordering::none) return c.code.value(spv::OpAtomicLoad, of, pointer, synchronization(c, access));
  return c.code.value(spv::OpLoad, of, pointer, mask_operands(c, pointer_mask, access, direction::load, aligned));
}

inline void store_through(context& c, id pointer, id data, const memory_access& access, std::uint32_t aligned = 0) {
  if (access.order != ordering::none)
    return c.code.statement(spv::OpAtomicStore, pointer, synchronization(c, access), data);
  c.code.statement(spv::OpStore, pointer, data, mask_operands(c, pointer_mask, access, direction::store, aligned));
}

inline id update_through(context& c, id pointer, const atomic_update<id>& update, type of,
                         const memory_access& access) {
  const std::uint32_t opcode = atomic_opcodes[static_cast<std::size_t>(update.op)];
  const id result = c.added.type_id(of);
  const auto order = synchronization(c, access);
  if (!update.data) return c.code.value(opcode, result, pointer, order);
  const id data = c.code.as(*update.data, result);
  if (!update.expected) return c.code.value(opcode, result, pointer, order, data);
  const id on_failure = c.added.word(c.views.semantics(semantics_word(access.failure_order, access.host_bits >> 16)));
  return c.code.value(opcode, result, pointer, order, on_failure, data, c.code.as(*update.expected, result));
}

// By address. Qualifiers decorate members, so a qualified access goes through a block of one. So does
// a narrow one: a module that may only store narrow types can cast to no other pointer to them.

inline constexpr spv::StorageClass physical = spv::StorageClassPhysicalStorageBuffer;

inline id pointer_at(context& c, id address, type of, const memory_access& access) {
  c.added.need(features::addresses);
  if (access.order != ordering::none) need_buffer_atomic(c, of);
  const id pointee = c.added.memory_type_id(of);
  const id pointer = c.added.pointer(physical, pointee);
  const qualifiers decorations = c.views.as_decorations(access.flags);
  if (decorations == qualifiers::none && of.bits >= 32) return c.code.as(address, pointer);

  const id block =
      c.added.once(globals::key_of(spv::OpTypeStruct, word_of(pointee), static_cast<std::uint32_t>(decorations)), [&] {
        return c.added.forward_pointer(physical, c.views.block_type(pointee, decorations, spv::DecorationBlock));
      });
  const id member = c.added.word(0);
  return c.code.value(spv::OpAccessChain, pointer, c.code.as(address, block), member);
}

inline id emit(context& c, const load_global<id>& op) {
  const id pointer = pointer_at(c, op.address, op.type, op.access);
  return load_through(c, pointer, c.added.memory_type_id(op.type), op.access, op.align.bytes());
}

inline void emit(context& c, const store_global<id>& op) {
  const id data = c.code.as(op.data, c.added.memory_type_id(op.type));
  store_through(c, pointer_at(c, op.address, op.type, op.access), data, op.access, op.align.bytes());
}

inline id emit(context& c, const atomic_global<id>& op) {
  return update_through(c, pointer_at(c, op.address, op.type, op.access), op.update, op.type, op.access);
}

// Through a view.

id pointer_into(context& c, const view& through, const resource<id>& element, id pointee, const auto&... indices) {
  const id of = c.added.pointer(c.variables[element.id].storage, pointee);
  if (!element.index)
    return sizeof...(indices) == 0 ? through.result : c.code.value(spv::OpAccessChain, of, through.result, indices...);
  const id pointer = c.code.value(spv::OpAccessChain, of, through.result, *element.index, indices...);
  if (element.non_uniform) c.added.decorate(pointer, spv::DecorationNonUniform);
  return pointer;
}

inline id emit(context& c, const load_ubo_row<id>& op) {
  const view rows = c.views.rows(op.buffer.id);
  const id member = c.added.word(0);
  const id word = c.added.type_id(u32);
  const id loaded_type = c.added.type_id(u32.with_lanes(op.type.lanes));
  const id copy =
      c.variables[op.buffer.id].storage == spv::StorageClassPushConstant ? local_copy(c, rows, op.row) : id::none;
  const auto load = [&](id of, const auto&... lane) {
    if (copy != id::none) return c.code.value(spv::OpLoad, of, local_pointer(c, copy, of, op.row, lane...));
    return load_through(c, pointer_into(c, rows, op.buffer, of, member, op.row, lane...), of, op.access);
  };
  const auto load_lane = [&](id lane) { return load(word, lane); };
  if (op.type.lanes == 1)
    return c.code.as(load_lane(op.dynamic_lane ? *op.dynamic_lane : c.added.word(op.first_lane)), op.type);

  std::array<std::uint32_t, 4> lanes{};
  const auto wanted = std::span(lanes).first(op.type.lanes);
  // The buffer may end within its last row, and a load across the end may give only zeros.
  const layout& block = *c.variables[op.buffer.id].content;
  if (op.type.lanes < 4 && (block.size % row_bytes != 0 || !block.has_fixed_size()) &&
      (c.module.info(op.row).opcode != spv::OpConstant ||
       op.row == c.added.word(static_cast<std::uint32_t>(block.size / row_bytes)) || !block.has_fixed_size())) {
    for (std::uint32_t i = 0; i < wanted.size(); ++i) wanted[i] = word_of(load_lane(c.added.word(op.first_lane + i)));
    return c.code.as(c.code.value(spv::OpCompositeConstruct, loaded_type, wanted), op.type);
  }

  const id row = load(c.added.type_id(u32.with_lanes(4)));
  for (std::uint32_t i = 0; i < wanted.size(); ++i) wanted[i] = op.first_lane + i;
  return c.code.as(op.type.lanes == 4 ? row : c.code.value(spv::OpVectorShuffle, loaded_type, row, row, wanted),
                   op.type);
}

// For a pointer that is a value, chooses among what `make` gives for each buffer that it may lead into.
id for_buffer(context& c, const resource<id>& buffer, auto&& make) {
  if (c.variables[buffer.id].origin != origin::pointers) return make(buffer);
  const id word = c.added.type_id(u32);
  const bool may_diverge = c.module.has_capability(spv::CapabilityStorageBufferArrayNonUniformIndexing);
  id chosen = id::none;
  for (const std::uint32_t index : c.variables.pointed_at()) {
    // Buffers times accesses can be any number, and a module with too many ids is refused in the end.
    if (chosen != id::none && c.module.bound() > id_bound_limit) break;
    const variable& each = c.variables[index];
    const id first_slot = c.added.word(each.first_slot);
    const id count = c.added.word(each.count);
    const id zero = c.added.word(0);
    resource<id> element{index};
    element.non_uniform = each.is_indexed() && may_diverge;
    id is_this = id::none;
    if (each.is_indexed() || chosen != id::none) {
      const id slot = c.code.value(spv::OpISub, word, *buffer.index, first_slot);
      is_this = c.code.value(spv::OpULessThan, c.added.type_id(boolean), slot, count);
      if (each.is_indexed()) element.index = c.code.value(spv::OpSelect, word, is_this, slot, zero);
    }
    const id made = make(element);
    if (chosen != id::none && c.module.info(c.module.type_of(made)).opcode == spv::OpTypePointer)
      c.added.need(features::variable_pointers);
    chosen = chosen == id::none ? made : c.code.value(spv::OpSelect, c.module.type_of(made), is_this, made, chosen);
  }
  return chosen;
}

// The type of the array that the op indexes.
type scalar_of(const auto& op) { return op.kind == resource_kind::ssbo ? op.type : u32; }

id scalar_pointer(context& c, const auto& op) {
  const id pointee = c.added.memory_type_id(scalar_of(op));
  if (op.kind == resource_kind::workgroup)
    return pointer_into(c, c.views.words_of(op.buffer.id), op.buffer, pointee, op.offset);
  const id member = c.added.word(0);
  if (op.kind == resource_kind::ssbo) {
    return for_buffer(c, op.buffer, [&](const resource<id>& buffer) {
      return pointer_into(c, c.views.scalars(buffer.id, op.type, op.access.flags), buffer, pointee, member, op.offset);
    });
  }
  const std::uint32_t first = view_list::first_word(c.variables[op.buffer.id]);
  const id index = first == 0 ? op.offset : c.code.value(spv::OpISub, pointee, op.offset, c.added.word(first));
  const view pushed = c.views.words_of(op.buffer.id);
  const id copy = indexes_lanes(c) ? local_copy(c, pushed, op.offset) : id::none;
  if (copy != id::none) return local_pointer(c, copy, pointee, index);
  return pointer_into(c, pushed, op.buffer, pointee, member, index);
}

// An address that is a pair of words lies in the view of words.
bool is_word_pair(context& c, const auto& op) { return op.type == address64 && !c.added.addresses_are_integers(); }

template <class Op>
Op word_of_pair(context& c, Op op, std::uint32_t half) {
  op.type = u32;
  op.offset = c.code.value(spv::OpIMul, c.added.type_id(u32), op.offset, c.added.word(2));
  if (half != 0) op.offset = c.code.value(spv::OpIAdd, c.added.type_id(u32), op.offset, c.added.word(half));
  return op;
}

inline id emit(context& c, const load_ssbo<id>& op) {
  if (is_word_pair(c, op)) {
    const std::array halves{emit(c, word_of_pair(c, op, 0)), emit(c, word_of_pair(c, op, 1))};
    return c.code.value(spv::OpCompositeConstruct, c.added.type_id(op.type), halves[0], halves[1]);
  }
  const id pointer = scalar_pointer(c, op);
  const id loaded = load_through(c, pointer, c.added.memory_type_id(scalar_of(op)), op.access);
  return op.type == scalar_of(op) ? loaded : c.code.as(loaded, op.type);
}

inline void emit(context& c, const store_ssbo<id>& op) {
  const id data = c.code.as(op.data, c.added.memory_type_id(scalar_of(op)));
  if (!is_word_pair(c, op)) return store_through(c, scalar_pointer(c, op), data, op.access);
  for (const std::uint32_t half : {0U, 1U}) {
    store_ssbo<id> part = word_of_pair(c, op, half);
    part.data = c.code.value(spv::OpCompositeExtract, c.added.type_id(u32), data, half);
    emit(c, part);
  }
}

inline id emit(context& c, atomic_ssbo<id> op) {
  need_buffer_atomic(c, op.type);
  // The offset counts scalars, and the view holds what the atomic is on.
  if (const id word = c.added.type_id(u32); op.type.lanes > 1)
    op.offset = c.code.value(spv::OpUDiv, word, c.code.as(op.offset, word), c.added.word(op.type.lanes));
  return update_through(c, scalar_pointer(c, op), op.update, scalar_of(op), op.access);
}

inline id emit(context& c, const ssbo_size<id>& op) {
  // Offsets that are even but no more come from 16-bit data, or else from 8-bit data.
  const bool has_halves = c.module.has_capability(spv::CapabilityStorageBuffer16BitAccess) ||
                          c.module.has_capability(spv::CapabilityUniformAndStorageBuffer16BitAccess);
  const std::uint32_t narrowest = op.granule == 2 && !has_halves && c.added.declares_bytes() ? 1 : op.granule;
  const std::uint32_t unit = c.settings.words_only ? 4 : narrowest;
  const id word = c.added.type_id(u32);
  const id length = for_buffer(c, op.buffer, [&](const resource<id>& buffer) {
    const view scalars = c.views.scalars(buffer.id, u32.with_bits(8 * unit), qualifiers::readonly);
    return c.code.value(spv::OpArrayLength, word, pointer_into(c, scalars, buffer, scalars.content), 0);
  });
  return unit == 1 ? length : c.code.value(spv::OpIMul, word, length, c.added.word(unit));
}

}  // namespace shlower::spirv::detail
