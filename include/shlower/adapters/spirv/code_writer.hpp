// Writes the instructions that take the place of one use, or that go to its function's entry.
//
// The last one takes over the old result id. So no later instruction has to change, not even one
// whose operands are unknown, and the id keeps its name and precision.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <utility>

#include "shlower/adapters/spirv/edits.hpp"
#include "shlower/adapters/spirv/globals.hpp"
#include "shlower/adapters/spirv/uses.hpp"

namespace shlower::spirv::detail {

class code_writer {
 public:
  code_writer(module_index& module, const use_list& uses, globals& added, edit_list& edits)
      : module_(module), uses_(uses), globals_(added), edits_(edits) {}

  const use& current() const { return *current_; }
  words& body() { return body_; }

  void begin(const use& at) {
    if (body_.empty()) body_.reserve(16 * uses_.uses().size() + 64);
    current_ = &at;
    begin_ = body_.size();
    last_result_ = 0;
  }

  void at_entry(auto&& write) {
    const std::size_t begin = prologues_.size();
    out_ = &prologues_;
    write();
    out_ = &body_;
    edits_.insert(uses_.blocks()[current_->block].prologue, prologues_, begin);
  }

  void replace(id value) {
    const instruction old = module_.at(current_->position);
    value = resolved(as(value, old.id_at(1)));
    if (last_result_ != 0 && body_[last_result_] == word_of(value)) {
      body_[last_result_] = old[2];
      module_.known(value).renamed = old.id_at(2);
    } else {
      statement(spv::OpCopyObject, old.id_at(1), old.id_at(2), value);
    }
    remove();
  }

  void remove() {
    restore_location();
    edits_.replace(current_->position, module_.at(current_->position).size(), body_, begin_);
  }

  id resolved(id value) const { return module_.info(value).renamed != id::none ? module_.info(value).renamed : value; }

  // An instruction with no result.
  void statement(std::uint32_t opcode, const auto&... operands) {
    if (location_lost_ && out_ == &body_ && opcode != spv::OpPhi) restore_location();
    append(*out_, opcode, translated(operands)...);
    if (out_ == &body_) last_result_ = 0;
  }

  id value(std::uint32_t opcode, id of, const auto&... operands) {
    const id made = module_.new_id(opcode, of);
    if (location_lost_ && out_ == &body_ && opcode != spv::OpPhi) restore_location();
    const std::size_t start = out_->size();
    statement(opcode, of, made, operands...);
    if (out_ == &body_) last_result_ = start + 2;
    return made;
  }

  // The same bits as another type: signed for unsigned, a pointer for an address, and so on.
  id as(id operand, id wanted) {
    const id actual = module_.type_of(operand);
    if (actual == wanted) return operand;
    globals_.need_arithmetic(value_type(module_, actual));
    globals_.need_arithmetic(value_type(module_, wanted));
    const bool to_pointer = module_.info(wanted).opcode == spv::OpTypePointer;
    const bool from_pointer = module_.info(actual).opcode == spv::OpTypePointer;
    if (to_pointer && module_.info(actual).opcode == spv::OpTypeInt)
      return value(spv::OpConvertUToPtr, wanted, operand);
    if (from_pointer && module_.info(wanted).opcode == spv::OpTypeInt)
      return value(spv::OpConvertPtrToU, wanted, operand);
    return value(spv::OpBitcast, wanted, operand);
  }
  id as(id operand, type wanted) { return as(operand, globals_.type_id(wanted)); }

  // A debug location ends with its block, so a new block has to state it again.
  void label(id name) {
    append(body_, spv::OpLabel, name);
    last_result_ = 0;
    location_lost_ = true;
  }

 private:
  void restore_location() {
    if (!std::exchange(location_lost_, false)) return;
    const debug_location& where = current_->location;
    for (const std::uint32_t position : {where.debug_scope, where.debug_line, where.line}) {
      if (position == 0) continue;
      const instruction old = module_.at(position);
      if (old.opcode() == spv::OpLine) {
        append(body_, spv::OpLine, old.from(1));
      } else {
        append(body_, spv::OpExtInst, old[1], module_.new_id(spv::OpExtInst, old.id_at(1)), old.from(3));
      }
    }
  }

  template <class Operand>
  decltype(auto) translated(const Operand& operand) const {
    if constexpr (std::is_same_v<Operand, id>) {
      return resolved(operand);
    } else {
      return (operand);
    }
  }

  module_index& module_;
  const use_list& uses_;
  globals& globals_;
  edit_list& edits_;
  words body_;
  words prologues_;
  words* out_ = &body_;
  const use* current_ = nullptr;
  std::size_t begin_ = 0;
  std::size_t last_result_ = 0;  // where in `body_` the last instruction has its result id
  bool location_lost_ = false;
};

}  // namespace shlower::spirv::detail
