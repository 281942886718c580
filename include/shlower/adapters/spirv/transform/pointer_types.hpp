// A pointer into an SSBO that is selected, stored or passed on becomes a struct of its buffer's slot
// and its offset. The pointer types themselves change, so the instructions that carry one need not.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "shlower/adapters/spirv/context.hpp"

namespace shlower::spirv::detail {

class pointer_type_rewriter {
 public:
  explicit pointer_type_rewriter(context& c) : c_(c), module_(c.module) {}

  void rewrite() {
    word_ = c_.added.type_id(u32);
    // The pointer types now need it, and may come before it.
    if (const std::uint32_t position = module_.info(word_).position)
      c_.edits.erase(position, module_.at(position).size());
    c_.added.withdraw(word_);
    module_.for_each_in(
        module_.layout().globals, module_.all_words().size(), [&](instruction each, std::uint32_t position) {
          if (each.opcode() == spv::OpTypePointer && is_changed(each.id_at(1))) rewrite_type(each, position);
          if (each.opcode() == spv::OpFunctionParameter && is_changed(each.id_at(1))) erase_decorations(each.id_at(2));
          if (each.opcode() == spv::OpSelect && is_changed(each.id_at(1)) && module_.spirv_version() < version(1, 4))
            rewrite_select(each, position);
        });
    for (const variable& each : c_.variables.all()) {
      if (!each.is_value) continue;
      const std::array parts{word_of(c_.added.word(each.first_slot)), word_of(c_.added.word(0))};
      c_.added.redefine(spv::OpConstantComposite, module_.type_of(each.result), each.result, parts);
    }
  }

  // For the very start of the globals.
  words first_declaration() const {
    words declaration;
    append(declaration, spv::OpTypeInt, word_, 32, 0);
    return declaration;
  }

 private:
  bool is_changed(id type) const { return module_.storage_of(type) == spv::StorageClassStorageBuffer; }

  void erase_decorations(id target) {
    module_.for_each_annotation(target, [&](instruction note, std::uint32_t position) {
      if (note.opcode() == spv::OpDecorate) c_.edits.erase(position, note.size());
    });
  }

  void rewrite_type(instruction old, std::uint32_t position) {
    erase_decorations(old.id_at(1));
    c_.edits.rewrite(position, old.size(), [&](words& out) { append(out, spv::OpTypeStruct, old[1], word_, word_); });
  }

  // Before SPIR-V 1.4, a struct is selected member by member.
  void rewrite_select(instruction old, std::uint32_t position) {
    c_.edits.rewrite(position, old.size(), [&](words& out) {
      const auto emit = [&](spv::Op opcode, const auto&... operands) {
        const id made = module_.new_id(opcode, word_);
        append(out, opcode, word_, made, operands...);
        return word_of(made);
      };
      std::array<std::uint32_t, 2> parts{};
      for (std::uint32_t i = 0; i < parts.size(); ++i)
        parts[i] = emit(spv::OpSelect, old[3],
                        std::array{emit(spv::OpCompositeExtract, old[4], i), emit(spv::OpCompositeExtract, old[5], i)});
      append(out, spv::OpCompositeConstruct, old[1], old[2], parts);
    });
  }

  context& c_;
  module_index& module_;
  id word_ = id::none;
};

}  // namespace shlower::spirv::detail
