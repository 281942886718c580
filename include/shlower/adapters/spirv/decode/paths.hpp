// Turns a pointer's access chains into a resource and a path.
#pragma once

#include <array>

#include "shlower/adapters/spirv/analysis/memory_model.hpp"
#include "shlower/adapters/spirv/analysis/uses.hpp"
#include "shlower/adapters/spirv/analysis/variables.hpp"
#include "shlower/ops/reference.hpp"

namespace shlower::spirv::detail {

using id_operand = shlower::operand<id>;

class path_decoder {
 public:
  path_decoder(const module_index& index, variable_list& declared, const use_list& found)
      : module(index), variables(declared), uses(found) {
    steps_[0].reserve(8);
  }

  const module_index& module;
  variable_list& variables;
  const use_list& uses;
  std::string_view unsupported;  // why the instruction being decoded is an escape after all

  id operand(instruction source, std::uint32_t index) {
    if (module.type_of(source.id_at(index)) == id::none) unsupported = "an operand is undefined";
    return source.id_at(index);
  }

  type checked_type(id type_id) {
    const type found = value_type(module, type_id);
    if (found == opaque) unsupported = "an operand or the result is neither a scalar nor a vector";
    return found == opaque ? u32 : found;
  }

  id word_operand(id value) {
    if (const type of = checked_type(module.type_of(value)); of.bits != 32 || !of.is_integer())
      unsupported = "an index, a level, an offset or a stride is not a 32-bit integer";
    return value;
  }

  template <class T>
  T with_result(instruction source, const T& decoded) {
    if (module.type_of(source.id_at(2)) != source.id_at(1) || source[1] == 0)
      unsupported = "its result type is undefined";
    return decoded;
  }

  // The scope and the semantics follow the pointer.
  void read_atomic_access(instruction source, std::uint32_t pointer, memory_access& access) {
    const auto success = module.constant(source.id_at(pointer + 2));
    const auto failure =
        source.opcode() == spv::OpAtomicCompareExchange ? module.constant(source.id_at(pointer + 3)) : 0;
    if (!read_scope(module, source.id_at(pointer + 1), access) || !success || !failure) {
      unsupported = "its scope or semantics is not a constant";
      return;
    }
    const auto both = static_cast<std::uint32_t>((*success & 0xFFFF) | (*failure & 0xFFFF) << 16);
    access.order = ordering_of(both);
    access.failure_order = ordering_of(both >> 16);
    access.host_bits = both & ~(ordering_bits << 16 | ordering_bits);
  }

  atomic_update<id_operand> update_of(instruction source) {
    const auto* known = std::ranges::find(atomic_opcodes, source.opcode());
    if (known == atomic_opcodes.end()) unsupported = "the atomic instruction is not for shaders";
    const auto op = static_cast<atomic_op>(known - atomic_opcodes.begin());
    if (op == atomic_op::compare_exchange) return {op, operand(source, 7), operand(source, 8)};
    if (op == atomic_op::increment || op == atomic_op::decrement) return {op};
    return {op, operand(source, 6)};
  }

  // An op has at most two resources; `side` tells their storage apart.
  resource<id_operand> element_of(const path& how, unsigned side = 0) {
    steps_[side].clear();
    outer_[side].clear();
    resource<id_operand> element{how.variable};
    std::size_t level = 0;
    if (how.base != id::none) start_at_value(how, element, side);
    for (const path* part = &how; part->chain != 0; part = &uses.path_at(part->parent)) chains_.push_back(part->chain);
    for (; !chains_.empty(); chains_.pop_back()) follow(module.at(chains_.back()), element, level, side);
    element.outer = outer_[side];
    element.non_uniform = element.index && (element.non_uniform || how.non_uniform);
    return element;
  }

  reference<id_operand> place_of(id pointer, unsigned side = 0) {
    const path& how = uses.path_at(uses.path_of(pointer));
    const variable& owner = variables[how.variable];
    const resource<id_operand> element = element_of(how, side);
    if (!owner.content) unsupported = "it does not point into memory with a layout";
    if (owner.kind == resource_kind::counter) steps_[side].insert(steps_[side].begin(), {0});
    return {owner.kind, element, owner.content, steps_[side], {owner.flags}};
  }

  void extend(reference<id_operand>& place, std::uint32_t constant) {
    steps_[0].push_back({constant});
    place.path = steps_[0];
  }

 private:
  path_step<id_operand>& add_step(id index, unsigned side) {
    path_step<id_operand>& step = steps_[side].emplace_back();
    const type of = checked_type(module.type_of(index));
    if (!of.is_integer() || of.lanes != 1) unsupported = "an index is not an integer";
    if (const auto bits = module.constant(index); bits && (of.bits <= 32 || *bits <= INT32_MAX)) {
      step.constant = static_cast<std::uint32_t>(sign_extended(*bits, of.bits));
    } else {
      step.index = index;
      step.index_bits = of.bits;
    }
    return step;
  }

  // An array of what the pointer points to.
  const layout* array_behind(id pointer, std::uint32_t stride) {
    const layout* pointee = variables.layouts().read(module.pointee_of(pointer), offsets::decorated);
    if (!pointee) unsupported = "a pointer that is a value points to a type with no layout";
    return pointee ? &variables.layouts().strided(*pointee, stride) : nullptr;
  }

  // A pointer that is a value is what `locate_reference` gave: a slot and an offset.
  void start_at_value(const path& how, resource<id_operand>& element, unsigned side) {
    element = {how.variable, id_operand::lane_of(how.base, 0), variables[how.variable].count, true};
    steps_[side].push_back({0, id_operand::lane_of(how.base, 1), 32, array_behind(how.base, 1), true});
  }

  void follow(instruction chain, resource<id_operand>& element, std::size_t& level, unsigned side) {
    const variable& owner = variables[element.id];
    auto indices = chain.from(4);
    if (chain.opcode() == spv::OpPtrAccessChain) {
      const auto stride = module.decoration(module.type_of(chain.id_at(3)), spv::DecorationArrayStride);
      if (!stride || level < owner.selectors.size())
        unsupported = "OpPtrAccessChain has no stride, or steps between resources";
      add_step(id{indices.front()}, side).cast = array_behind(chain.id_at(3), stride.value_or(0));
      indices = indices.subspan(1);
    }
    for (const std::uint32_t index : indices) {
      if (level >= owner.selectors.size()) {
        add_step(id{index}, side);
      } else if (const std::uint32_t stride = owner.selectors[level++].stride; stride != 0) {
        if (element.index) outer_[side].push_back({*element.index, last_stride_});
        last_stride_ = stride;
        element = {element.id, word_operand(id{index}), owner.count,
                   element.non_uniform || module.decoration(id{index}, spv::DecorationNonUniform)};
      }
    }
  }

  std::array<std::vector<path_step<id_operand>>, 2> steps_;
  std::array<std::vector<outer_index<id_operand>>, 2> outer_;
  std::vector<std::uint32_t> chains_;  // positions, the last chain first
  std::uint32_t last_stride_ = 0;
};

}  // namespace shlower::spirv::detail
