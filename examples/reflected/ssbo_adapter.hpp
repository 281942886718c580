// All that `lower_ssbo` needs.
#pragma once

#include <shlower/reflect.hpp>

#include "ir.hpp"

template <>
struct shlower::ir_traits<flat::Code> : reflect::vector_host<flat::Instruction, flat::Id> {
  static constexpr capability_set capabilities{capability::instruction_text};
  explicit ir_traits(flat::Code& code) : vector_host(code.instructions) {}

  void decode(instruction at, auto&& found) const {
    if (const auto* i = get<flat::BufferLoad>(at)) found(load_ssbo<value>{{i->buffer}, i->offset, i->of});
    if (const auto* i = get<flat::BufferStore>(at)) found(store_ssbo<value>{{i->buffer}, i->offset, i->value, i->of});
    if (const auto* i = get<flat::BufferAtomic>(at))
      found(atomic_ssbo<value>{{i->buffer}, i->offset, {i->op, i->value, i->expected}, u32});
  }

  std::optional<std::uint64_t> as_constant(value v) const {
    const auto* constant = get<flat::Constant>(v);
    return constant ? std::optional(constant->bits) : std::nullopt;
  }

  value constant(type /*of*/, std::uint64_t bits) { return add(flat::Constant{bits}); }
  value emit(const alu<value>& op) {
    return add(flat::Alu{op.op, op.type, op.source, {op.operands.begin(), op.operands.end()}});
  }
  value emit(const read_ssbo_address<value>& op) { return add(flat::BufferAddress{op.source.id}); }
  value emit(const read_ssbo_size<value>& op) { return add(flat::BufferSize{op.source.id}); }
  value emit(const read_page_address<value>& op) { return add(flat::PageAddress{op.which}); }
  value emit(const load_global<value>& op) { return add(flat::GlobalLoad{op.address, op.type}); }
  void emit(const store_global<value>& op) { add(flat::GlobalStore{op.address, op.data, op.type}); }
  value emit(const atomic_global<value>& op) {
    return add(flat::GlobalAtomic{op.update.op, op.address, *op.update.data, op.update.expected});
  }
};
static_assert(shlower::check_traits<flat::Code>());
