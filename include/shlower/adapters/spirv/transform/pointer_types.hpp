// A pointer into an SSBO that is selected, stored or passed on becomes a struct of its buffer's slot
// and its offset. The pointer types themselves change, so the instructions that carry one need not.
#pragma once

#include <array>

#include "shlower/adapters/spirv/context.hpp"

namespace shlower::spirv::detail {

// Before SPIR-V 1.4, a struct is selected member by member.
inline void select_members(context& c, instruction old, std::uint32_t position, id word) {
  c.edits.rewrite(position, old.size(), [&](words& out) {
    const auto emit = [&](spv::Op opcode, const auto&... operands) {
      const id made = c.module.new_id(opcode, word);
      append(out, opcode, word, made, operands...);
      return word_of(made);
    };
    std::array<std::uint32_t, 2> parts{};
    for (std::uint32_t i = 0; i < parts.size(); ++i)
      parts[i] = emit(spv::OpSelect, old[3],
                      std::array{emit(spv::OpCompositeExtract, old[4], i), emit(spv::OpCompositeExtract, old[5], i)});
    append(out, spv::OpCompositeConstruct, old[1], old[2], parts);
  });
}

// Returns the declaration of the members' type. The pointer types now need it, so it goes before all globals.
inline words rewrite_pointer_types(context& c) {
  const id word = c.added.type_id(u32);
  if (const std::uint32_t position = c.module.info(word).position)
    c.edits.erase(position, c.module.at(position).size());
  c.added.withdraw(word);
  const auto erase_decoration = [&](instruction note, std::uint32_t position) {
    if (note.opcode() == spv::OpDecorate) c.edits.erase(position, note.size());
  };
  const auto rewrite = [&](instruction old, std::uint32_t position) {
    if (c.module.storage_of(old.id_at(1)) != spv::StorageClassStorageBuffer) return;
    if (old.opcode() == spv::OpFunctionParameter) c.module.for_each_annotation(old.id_at(2), erase_decoration);
    if (old.opcode() == spv::OpSelect && c.module.spirv_version() < version(1, 4))
      select_members(c, old, position, word);
    if (old.opcode() != spv::OpTypePointer) return;
    c.module.for_each_annotation(old.id_at(1), erase_decoration);
    c.edits.rewrite(position, old.size(), [&](words& out) { append(out, spv::OpTypeStruct, old[1], word, word); });
  };
  c.module.for_each_global(rewrite);
  c.module.for_each_local(rewrite);
  for (const variable& each : c.variables.all()) {
    if (!each.is_value) continue;
    const std::array parts{word_of(c.added.word(each.first_slot)), word_of(c.added.word(0))};
    c.added.redefine(spv::OpConstantComposite, c.module.type_of(each.result), each.result, parts);
  }
  words declaration;
  append(declaration, spv::OpTypeInt, word, 32, 0);
  return declaration;
}

}  // namespace shlower::spirv::detail
