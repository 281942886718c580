// Takes images, samplers, loose uniforms and counters out of function signatures.
//
// No value can stand for one of these, so a function gets a copy for each variable and path that it
// is called with. The copy reaches the variable itself, and takes only the path's run-time indices.
#pragma once

#include <map>
#include <optional>
#include <utility>

#include "shlower/adapters/spirv/analysis/semantics.hpp"
#include "shlower/adapters/spirv/binary/edits.hpp"
#include "shlower/adapters/spirv/binary/operands.hpp"

namespace shlower::spirv::detail {

class function_specializer {
 public:
  explicit function_specializer(module_index& module) : module_(module) {}

  // Nothing if an argument cannot be traced to its variable, or the copies would be too many.
  std::optional<words> run() {
    module_.for_each_global([&](instruction each) {
      if (each.opcode() == spv::OpTypeFunction) function_types_[{each.from(2).begin(), each.from(2).end()}] = each[1];
    });
    module_.for_each_local([&](instruction each) {
      if (each.opcode() != spv::OpFunction) return;
      is_used_[each[2]] = !takes_handles(each.id_at(2));
      if (is_used_[each[2]]) copies_.push_back({each[2], each[2], {}});
    });
    for (std::size_t next = 0; next < copies_.size() && is_possible_; ++next) {
      write(copy(copies_[next]));
      is_possible_ = is_possible_ && code_.size() < 4 * module_.all_words().size() + growth_words &&
                     module_.bound() < id_bound_limit;
    }
    if (!is_possible_) return std::nullopt;
    for (const auto& [function, used] : is_used_) {
      if (!used) for_each_definition(function, [&](id result) { erase_annotations(result, false); });
    }

    const module_index::landmarks& at = module_.layout();
    edits_.insert(at.globals, annotations_);
    edits_.insert(at.functions, types_);
    edits_.replace(at.functions, static_cast<std::uint32_t>(module_.all_words().size()) - at.functions, code_, 0);
    words out = edits_.apply(module_.all_words());
    out[3] = module_.bound();
    return out;
  }

 private:
  static constexpr std::size_t growth_words = std::size_t{1} << 22;
  static constexpr std::uint32_t debug_declare = 28;
  static constexpr std::uint32_t debug_value = 29;

  // A variable, then indices. In a copy's key, a run-time index is given by its type.
  using chain = words;

  struct copy {
    std::uint32_t original;
    std::uint32_t result;  // the first copy keeps the original's ids
    std::vector<chain> arguments;
  };

  bool takes_handles(id function) const {
    if (module_.definition(function).opcode() != spv::OpFunction) return false;
    const auto parameters = module_.definition(module_.definition(function).id_at(4)).from(3);
    return std::ranges::any_of(parameters, [&](std::uint32_t type) { return module_.is_passed_handle(id{type}); });
  }

  void for_each_instruction(std::uint32_t function, auto&& visit) const {
    for (std::uint32_t position = module_.info(id{function}).position; position < module_.all_words().size();
         position += module_.at(position).size()) {
      visit(module_.at(position), position);
      if (module_.at(position).opcode() == spv::OpFunctionEnd) return;
    }
  }

  void for_each_definition(std::uint32_t function, auto&& visit) const {
    for_each_instruction(function, [&](instruction each, std::uint32_t position) {
      const id result = each.id_at(each.opcode() == spv::OpLabel ? 1 : 2);
      if (module_.info(result).position == position) visit(result);
    });
  }

  // What decorates a parameter may not be allowed on the access chain that takes its place.
  static bool suits_any_value(instruction note) {
    return note.opcode() == spv::OpName || note[2] == spv::DecorationNonUniform ||
           note[2] == spv::DecorationRelaxedPrecision;
  }

  void erase_annotations(id target, bool only_unsuited) {
    module_.for_each_annotation(target, [&](instruction note, std::uint32_t position) {
      if (!only_unsuited || !suits_any_value(note)) edits_.erase(position, note.size());
    });
  }

  void rename_definitions(const copy& wanted) {
    renamed_.clear();
    for_each_definition(wanted.original, [&](id old) {
      const bool is_bound =
          module_.info(old).opcode == spv::OpFunctionParameter && module_.is_passed_handle(module_.type_of(old));
      if (wanted.result == wanted.original) return is_bound ? erase_annotations(old, true) : void();
      const std::uint32_t made =
          word_of(old) == wanted.original ? wanted.result : word_of(module_.new_id(spv::OpNop, module_.type_of(old)));
      renamed_[word_of(old)] = made;
      module_.for_each_annotation(old, [&](instruction note) {
        if (note.opcode() == spv::OpDecorate && (!is_bound || suits_any_value(note)))
          append(annotations_, spv::OpDecorate, made, note.from(2));
      });
    });
  }

  std::uint32_t renamed(std::uint32_t old) const { return renamed_.contains(old) ? renamed_.at(old) : old; }

  void write(const copy& wanted) {
    rename_definitions(wanted);
    chains_.clear();
    words signature;
    words prologue;
    const std::size_t type_word = code_.size() + 4;
    auto argument = wanted.arguments.begin();
    for_each_instruction(wanted.original, [&](instruction each, std::uint32_t /*position*/) {
      const std::uint32_t opcode = each.opcode();
      if (opcode == spv::OpFunctionParameter && module_.is_passed_handle(each.id_at(1))) {
        if (argument == wanted.arguments.end()) return void(is_possible_ = false);
        return bind_parameter(each, *argument++, signature, prologue);
      }
      if (describes_bound_parameter(each)) return write_debug_info(each, prologue.empty() ? code_ : prologue);
      if (opcode == spv::OpFunction || opcode == spv::OpFunctionParameter) {
        signature.push_back(each[1]);
      } else if (!prologue.empty() && !may_precede_variables(each)) {
        append_operand(code_, std::exchange(prologue, {}));
      }
      const bool passes_handles = opcode == spv::OpFunctionCall && takes_handles(each.id_at(3));
      passes_handles ? write_call(each) : write_instruction(each);
    });
    if (type_word < code_.size()) code_[type_word] = function_type(signature);
  }

  bool describes_bound_parameter(instruction each) const {
    if (each.opcode() != spv::OpExtInst || (each[4] != debug_declare && each[4] != debug_value)) return false;
    return module_.info(each.id_at(6)).opcode == spv::OpFunctionParameter && chains_.contains(renamed(each[6])) &&
           is_debug_info(module_, each);
  }

  // DebugDeclare takes only a variable or a parameter. Anything else is stated by DebugValue.
  void write_debug_info(instruction old, words& out) {
    words operands;
    for (const std::uint32_t operand : old.from(5)) operands.push_back(renamed(operand));
    const chain& path = chains_.at(operands[1]);
    const bool declares =
        old[4] == debug_declare && path.size() == 1 && !module_.is_handle(module_.type_of(old.id_at(6)));
    if (declares) operands[1] = path.front();
    append(out, spv::OpExtInst, old[1], renamed(old[2]), old[3], declares ? debug_declare : debug_value, operands);
  }

  // Variables open a function's first block, and only debug information may stand between them.
  bool may_precede_variables(instruction each) const {
    const bool is_non_semantic =
        each.opcode() == spv::OpExtInst && module_.info(each.id_at(1)).opcode == spv::OpTypeVoid &&
        std::ranges::none_of(each.from(5), [&](std::uint32_t operand) { return chains_.contains(renamed(operand)); });
    return is_non_semantic || each.opcode() == spv::OpLabel || each.opcode() == spv::OpVariable ||
           each.opcode() == spv::OpLine || each.opcode() == spv::OpNoLine;
  }

  void bind_parameter(instruction parameter, chain path, words& signature, words& prologue) {
    for (std::uint32_t& index : path) {
      if (!module_.info(id{index}).is_type) continue;
      signature.push_back(index);
      index = word_of(module_.new_id(spv::OpFunctionParameter, id{index}));
      append(code_, spv::OpFunctionParameter, signature.back(), index);
    }
    const spv::Op reach = path.size() == 1 ? spv::OpCopyObject : spv::OpAccessChain;
    if (module_.is_handle(parameter.id_at(1))) {
      const id pointer = module_.new_id(reach);
      append(prologue, reach, pointer_types_[parameter[1]], pointer, path);
      append(prologue, spv::OpLoad, parameter[1], renamed(parameter[2]), pointer);
    } else {
      append(prologue, reach, parameter[1], renamed(parameter[2]), path);
    }
    chains_[renamed(parameter[2])] = path;
  }

  std::optional<chain> chain_of(std::uint32_t pointer) const {
    if (chains_.contains(pointer)) return chains_.at(pointer);
    return module_.info(id{pointer}).opcode == spv::OpVariable ? std::optional(chain{pointer}) : std::nullopt;
  }

  void write_instruction(instruction each) {
    const std::size_t start = code_.size();
    append(code_, each.opcode(), each.from(1));
    if (!renamed_.empty())
      for_each_id(module_, each, [&](std::uint32_t index) { code_[start + index] = renamed(each[index]); });

    const instruction made(&code_[start]);
    const bool derives = made.opcode() == spv::OpAccessChain || made.opcode() == spv::OpInBoundsAccessChain ||
                         made.opcode() == spv::OpCopyObject || made.opcode() == spv::OpLoad;
    std::optional<chain> path = derives && module_.is_passed_handle(made.id_at(1)) ? chain_of(made[3]) : std::nullopt;
    if (!path) return;
    if (made.opcode() == spv::OpLoad) {
      pointer_types_[made[1]] = word_of(module_.type_of(each.id_at(3)));
    } else {
      append_operand(*path, made.from(4));
    }
    if (path->size() <= layout_depth_limit) chains_[made[2]] = *path;
  }

  void write_call(instruction call) {
    std::vector<chain> key{{call[3]}};
    words arguments;
    for (const std::uint32_t argument : call.from(4)) {
      if (!module_.is_passed_handle(module_.type_of(id{argument}))) {
        arguments.push_back(renamed(argument));
        continue;
      }
      const std::optional<chain> path = chain_of(renamed(argument));
      if (!path) return void(is_possible_ = false);
      for (std::uint32_t& index : key.emplace_back(*path)) {
        const std::uint32_t position = module_.info(id{index}).position;
        if (position != 0 && position < module_.layout().functions) continue;
        arguments.push_back(index);
        index = word_of(module_.type_of(id{index}));
      }
    }
    std::uint32_t& callee = callees_[key];
    if (callee == 0) {
      callee = std::exchange(is_used_[call[3]], true) ? word_of(module_.new_id(spv::OpFunction)) : call[3];
      copies_.push_back({call[3], callee, {key.begin() + 1, key.end()}});
    }
    append(code_, spv::OpFunctionCall, call[1], renamed(call[2]), callee, arguments);
  }

  std::uint32_t function_type(const words& signature) {
    std::uint32_t& known = function_types_[signature];
    if (known == 0)
      append(types_, spv::OpTypeFunction, known = word_of(module_.new_id(spv::OpTypeFunction)), signature);
    return known;
  }

  module_index& module_;
  edit_list edits_;
  words annotations_;
  words types_;
  words code_;
  std::vector<copy> copies_;
  std::map<std::vector<chain>, std::uint32_t> callees_;
  std::map<words, std::uint32_t> function_types_;
  std::map<std::uint32_t, bool> is_used_;
  std::map<std::uint32_t, std::uint32_t> renamed_;
  std::map<std::uint32_t, chain> chains_;
  std::map<std::uint32_t, std::uint32_t> pointer_types_;  // for each type that is passed by value
  bool is_possible_ = true;
};

}  // namespace shlower::spirv::detail
