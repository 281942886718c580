// Which words of an instruction in a function are ids.
#pragma once

#include <bit>
#include <cstddef>

#include "shlower/adapters/spirv/binary/grammar.hpp"
#include "shlower/adapters/spirv/binary/module_index.hpp"

namespace shlower::spirv::detail {

// The index of the first mask of memory operands, or 0.
constexpr std::uint32_t operand_mask_index(std::uint32_t opcode) {
  const std::string_view signature = signature_of(opcode);
  for (std::uint32_t index = 0; index < signature.size(); ++index) {
    if (operand_kind{signature[index]} == operand_kind::memory_access) return index + 1;
  }
  return 0;
}

// Calls `visit(index)` for each id, the result and its type too.
void for_each_id(const module_index& module, instruction source, auto&& visit) {
  const std::string_view signature = signature_of(source.opcode());
  std::uint32_t index = 1;
  for (std::size_t operand = 0; index < source.size() && !signature.empty(); ++operand) {
    int ids = 0;
    switch (operand_kind{signature[std::min(operand, signature.size() - 1)]}) {
      case operand_kind::literal: ++index; break;
      case operand_kind::string: index = source.skip_string(index); break;
      case operand_kind::memory_access:
        // The two scopes, and the aliasing hints.
        ids = std::popcount(source[index] & 0xFFFF0018);
        index += (source[index] & spv::MemoryAccessAlignedMask) != 0 ? 2U : 1U;
        break;
      case operand_kind::switch_case:
        index += module.definition(module.type_of(source.id_at(1)))[2] > 32 ? 2U : 1U;
        [[fallthrough]];
      default: ids = 1;
    }
    for (; ids > 0 && index < source.size(); --ids) visit(index++);
  }
}

}  // namespace shlower::spirv::detail
