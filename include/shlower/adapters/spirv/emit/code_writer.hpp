// Writes the instructions that take the place of one use, or that go to its function's entry.
//
// The last one takes over the old result id. So no later instruction has to change, not even one
// whose operands are unknown, and the id keeps its name and precision.
#pragma once

#include <cstddef>
#include <utility>

#include "shlower/adapters/spirv/analysis/uses.hpp"
#include "shlower/adapters/spirv/binary/edits.hpp"
#include "shlower/adapters/spirv/emit/narrow_values.hpp"

namespace shlower::spirv::detail {

class code_writer {
 public:
  code_writer(module_index& module, const use_list& uses, globals& added, edit_list& edits)
      : module_(module), uses_(uses), globals_(added), edits_(edits) {}

  const use& current() const { return *current_; }
  instruction source() const { return module_.at(current_->position); }
  words& body() { return body_; }

  void begin(const use& at) {
    make_room();
    current_ = &at;
    begin_ = body_.size();
    last_result_ = 0;
  }

  id local_variable(id pointer_type) {
    const id made = module_.new_id(spv::OpVariable, pointer_type);
    const std::size_t begin = variables_.size();
    append(variables_, spv::OpVariable, pointer_type, made, spv::StorageClassFunction);
    const std::uint32_t label = uses_.blocks()[uses_.blocks()[current_->block].entry].label;
    edits_.insert_first(label + module_.at(label).size(), variables_, begin);
    return made;
  }

  void at_entry(auto&& write) {
    const std::size_t begin = prologues_.size();
    out_ = &prologues_;
    write();
    out_ = &body_;
    edits_.insert(uses_.blocks()[current_->block].prologue, prologues_, begin);
  }

  // A new function is written at the end of the body, and then taken out of it.
  void begin_function() {
    functions_open_.push_back({body_.size(), last_result_, std::exchange(location_lost_, false)});
  }

  void end_function() {
    const open_function done = functions_open_.back();
    functions_open_.pop_back();
    const std::size_t begin = functions_.size();
    append_operand(functions_, std::span(body_).subspan(done.begin));
    edits_.insert(static_cast<std::uint32_t>(module_.all_words().size()), functions_, begin);
    body_.resize(done.begin);
    last_result_ = done.last_result;
    location_lost_ = done.location_lost;
  }

  void replace(id with) {
    const std::uint32_t position = current_->extract != 0 ? current_->extract : current_->position;
    const instruction old = module_.at(position);
    if (module_.info(old.id_at(2)).position != position) return remove();  // it is a store

    if (current_->kind == use_kind::pointer_value) {
      with = value(spv::OpCompositeConstruct, old.id_at(1), std::array{lane(with, 0), lane(with, 1)});
    } else if (is_sparse(old.opcode())) {
      const id texel = as(with, part_type(module_, old.id_at(1), 1));
      const id code = globals_.constant(value_type(module_, part_type(module_, old.id_at(1), 0)), 0);
      with = value(spv::OpCompositeConstruct, old.id_at(1), code, texel);
    } else if (old.opcode() == spv::OpArrayLength && value_type(module_, old.id_at(1)).bits == 64) {
      with = value(spv::OpUConvert, globals_.type_id(u64), with);
    } else if (current_->extract != 0 && selects_lane(old)) {
      with = id{lane(with, old[old.size() - 1], part_type(module_, vector_in(old), 0), vector_in(old))};
    }
    with = resolved(as(with, old.id_at(1)));
    if (last_result_ != 0 && body_[last_result_] == word_of(with)) {
      body_[last_result_] = old[2];
      module_.rename(with, old.id_at(2));
    } else {
      statement(spv::OpCopyObject, old.id_at(1), old.id_at(2), with);
    }
    remove();
  }

  // The part of a load is read where the load was, and the load itself goes as a dependent.
  void remove() {
    restore_location();
    if (current_->extract != 0) edits_.erase(current_->extract, module_.at(current_->extract).size());
    edits_.replace(current_->position, current_->extract != 0 ? 0 : module_.at(current_->position).size(), body_,
                   begin_);
  }

  SHLOWER_INLINE id resolved(id value) const { return module_.current_name(value); }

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
    const id actual = module_.type_of(resolved(operand));
    if (actual == wanted) return operand;
    if (globals_.has_narrow_types()) {
      if (const id converted = narrow_converter(*this, globals_).convert(operand, actual, wanted);
          converted != id::none)
        return converted;
    }
    const bool to_pointer = module_.info(wanted).opcode == spv::OpTypePointer;
    const bool from_pointer = module_.info(actual).opcode == spv::OpTypePointer;
    if (to_pointer && module_.info(actual).opcode == spv::OpTypeInt)
      return value(spv::OpConvertUToPtr, wanted, operand);
    if (from_pointer && module_.info(wanted).opcode == spv::OpTypeInt)
      return value(spv::OpConvertPtrToU, wanted, operand);
    return value(spv::OpBitcast, wanted, operand);
  }
  id as(id operand, type wanted) { return as(operand, globals_.type_id(wanted)); }

  // Puts what `write` emits at an earlier place in the body.
  id written_at(std::size_t place, auto&& write) {
    const auto end = static_cast<std::ptrdiff_t>(body_.size());
    const bool was_lost = std::exchange(location_lost_, false);
    const id made = write();
    std::rotate(body_.begin() + static_cast<std::ptrdiff_t>(place), body_.begin() + end, body_.end());
    location_lost_ = was_lost;
    last_result_ = 0;
    return made;
  }

  // A debug location ends with its block, so a new block has to state it again.
  void label(id name) {
    append(body_, spv::OpLabel, name);
    last_result_ = 0;
    location_lost_ = functions_open_.empty();
  }

 private:
  struct open_function {
    std::size_t begin;
    std::size_t last_result;
    bool location_lost;
  };

  // Doubling would copy a large body often, and leave up to half of it unused. So its start predicts the rest.
  void make_room() {
    const std::size_t all = uses_.uses().size();
    if (rewritten_ == 0) {
      body_.reserve(32 * std::min<std::size_t>(all, 256));
      prologues_.reserve(128);
      edits_.expect(all + uses_.dependents().size());
    } else if (rewritten_ == all / 8 && rewritten_ > 32) {
      body_.reserve(9 * body_.size());
      module_.expect_times_as_many_ids(9);
    }
    ++rewritten_;
  }

  std::uint32_t lane(id whole, std::uint32_t index) {
    return word_of(value(spv::OpCompositeExtract, globals_.type_id(u32), whole, index));
  }
  std::uint32_t lane(id whole, std::uint32_t index, id scalar, id vector) {
    return word_of(value(spv::OpCompositeExtract, scalar, as(whole, vector), index));
  }

  // The type that an OpCompositeExtract's last index selects from.
  id vector_in(instruction extract) const {
    id whole = module_.type_of(extract.id_at(3));
    for (std::uint32_t index = 4; index + 1 < extract.size(); ++index)
      whole = part_type(module_, whole, extract[index]);
    return whole;
  }
  bool selects_lane(instruction extract) const { return module_.info(vector_in(extract)).opcode == spv::OpTypeVector; }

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

  SHLOWER_INLINE id translated(id operand) const { return resolved(operand); }
  SHLOWER_INLINE static const auto& translated(const auto& literals) { return literals; }

  module_index& module_;
  const use_list& uses_;
  globals& globals_;
  edit_list& edits_;
  words body_;
  words prologues_;
  words variables_;
  words functions_;
  std::vector<open_function> functions_open_;
  words* out_ = &body_;
  const use* current_ = nullptr;
  std::size_t rewritten_ = 0;
  std::size_t begin_ = 0;
  std::size_t last_result_ = 0;  // where in `body_` the last instruction has its result id
  bool location_lost_ = false;
};

}  // namespace shlower::spirv::detail
