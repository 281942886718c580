// Turns a pointer's access chains into a resource and a path.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "shlower/adapters/spirv/analysis/memory_model.hpp"
#include "shlower/adapters/spirv/analysis/uses.hpp"
#include "shlower/adapters/spirv/analysis/variables.hpp"
#include "shlower/data/bits.hpp"
#include "shlower/ops/reference.hpp"

namespace shlower::spirv::detail {

// A pointer that is a value is a slot and an offset. These two stand for the parts of one, until
// the code writer has taken it apart. No real id is this large.
enum class pointer_lane : std::uint32_t { slot = 1U << 30, offset = 1U << 31 };
constexpr id lane_of(id pointer, pointer_lane lane) { return id{word_of(pointer) | static_cast<std::uint32_t>(lane)}; }

class path_decoder {
 public:
  path_decoder(const module_index& module, variable_list& variables, const use_list& uses)
      : module_(module), variables_(variables), uses_(uses) {
    steps_[0].reserve(8);
  }

  std::string_view unsupported;  // why the instruction being decoded is an escape after all

  id operand(instruction source, std::uint32_t index) {
    if (module_.type_of(source.id_at(index)) == id::none) unsupported = "an operand is undefined";
    return source.id_at(index);
  }

  type checked_type(id type_id) {
    const type found = value_type(module_, type_id);
    if (found == opaque) unsupported = "an operand or the result is neither a scalar nor a vector";
    return found == opaque ? u32 : found;
  }

  id word_operand(id value) {
    if (const type of = checked_type(module_.type_of(value)); of.bits != 32 || !of.is_integer())
      unsupported = "an index, a level, an offset or a stride is not a 32-bit integer";
    return value;
  }

  template <class T>
  T with_result(instruction source, const T& decoded) {
    if (module_.type_of(source.id_at(2)) != source.id_at(1) || source[1] == 0)
      unsupported = "its result type is undefined";
    return decoded;
  }

  // The scope and the semantics follow the pointer.
  void read_atomic_access(instruction source, std::uint32_t pointer, memory_access& access) {
    const auto success = module_.constant(source.id_at(pointer + 2));
    const auto failure =
        source.opcode() == spv::OpAtomicCompareExchange ? module_.constant(source.id_at(pointer + 3)) : 0;
    if (!read_scope(module_, source.id_at(pointer + 1), access) || !success || !failure) {
      unsupported = "its scope or semantics is not a constant";
      return;
    }
    const auto both = static_cast<std::uint32_t>((*success & 0xFFFF) | (*failure & 0xFFFF) << 16);
    access.order = ordering_of(both);
    access.failure_order = ordering_of(both >> 16);
    access.host_bits = both & ~(ordering_bits << 16 | ordering_bits);
  }

  atomic_update<id> update_of(instruction source) {
    const auto* known = std::ranges::find(atomic_opcodes, source.opcode());
    if (known == atomic_opcodes.end()) unsupported = "the atomic instruction is not for shaders";
    const auto op = static_cast<atomic_op>(known - atomic_opcodes.begin());
    if (op == atomic_op::compare_exchange) return {op, operand(source, 7), operand(source, 8)};
    if (op == atomic_op::increment || op == atomic_op::decrement) return {op};
    return {op, operand(source, 6)};
  }

  // An op has at most two resources; `side` tells their storage apart.
  resource<id> element_of(const path& how, unsigned side = 0) {
    steps_[side].clear();
    outer_[side].clear();
    resource<id> element{how.variable};
    std::size_t level = 0;
    if (how.base != id::none) start_at_value(how, element, side);
    for (const path* part = &how; part->chain != 0; part = &uses_.path_at(part->parent)) chains_.push_back(part->chain);
    for (; !chains_.empty(); chains_.pop_back()) follow(module_.at(chains_.back()), element, level, side);
    element.outer = outer_[side];
    element.non_uniform = element.index && (element.non_uniform || how.non_uniform);
    return element;
  }

  reference<id> place_of(id pointer, unsigned side = 0) {
    const path& how = uses_.path_at(uses_.path_of(pointer));
    const variable& owner = variables_[how.variable];
    const resource<id> element = element_of(how, side);
    if (!owner.content) unsupported = "it does not point into memory with a layout";
    if (owner.kind == resource_kind::counter) steps_[side].insert(steps_[side].begin(), {0});
    return {owner.kind, element, owner.content, steps_[side], {owner.flags}};
  }

  void extend(reference<id>& place, std::uint32_t constant) {
    steps_[0].push_back({constant});
    place.path = steps_[0];
  }

 private:
  path_step<id>& add_step(id index, unsigned side) {
    path_step<id>& step = steps_[side].emplace_back();
    const type of = checked_type(module_.type_of(index));
    if (!of.is_integer() || of.lanes != 1) unsupported = "an index is not an integer";
    if (const auto bits = module_.constant(index); bits && (of.bits <= 32 || *bits <= INT32_MAX)) {
      step.constant = static_cast<std::uint32_t>(sign_extended(*bits, of.bits));
    } else {
      step.index = index;
      step.index_bits = of.bits;
    }
    return step;
  }

  // An array of what the pointer points to.
  const layout* array_behind(id pointer, std::uint32_t stride) {
    const layout* pointee =
        variables_.layouts().read(module_.definition(module_.type_of(pointer)).id_at(3), offsets::decorated);
    if (!pointee) unsupported = "a pointer that is a value points to a type with no layout";
    return pointee ? &variables_.layouts().strided(*pointee, stride) : nullptr;
  }

  void start_at_value(const path& how, resource<id>& element, unsigned side) {
    element = {how.variable, lane_of(how.base, pointer_lane::slot), variables_[how.variable].count, true};
    steps_[side].push_back({0, lane_of(how.base, pointer_lane::offset), 32, array_behind(how.base, 1), true});
  }

  void follow(instruction chain, resource<id>& element, std::size_t& level, unsigned side) {
    const variable& owner = variables_[element.id];
    auto indices = chain.from(4);
    if (chain.opcode() == spv::OpPtrAccessChain) {
      const auto stride = module_.decoration(module_.type_of(chain.id_at(3)), spv::DecorationArrayStride);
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
                   element.non_uniform || module_.decoration(id{index}, spv::DecorationNonUniform)};
      }
    }
  }

  const module_index& module_;
  variable_list& variables_;
  const use_list& uses_;
  std::array<std::vector<path_step<id>>, 2> steps_;
  std::array<std::vector<outer_index<id>>, 2> outer_;
  std::vector<std::uint32_t> chains_;  // positions, the last chain first
  std::uint32_t last_stride_ = 0;
};

}  // namespace shlower::spirv::detail
