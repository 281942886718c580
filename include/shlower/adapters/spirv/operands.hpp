// Which words of an instruction in a function are ids. One that is not listed has no literals.
#pragma once

#include <bit>
#include <cstdint>

#include "shlower/adapters/spirv/module_index.hpp"

namespace shlower::spirv::detail {

// The index of the first mask of memory or image operands, or 0.
constexpr std::uint32_t operand_mask_index(std::uint32_t opcode) {
  switch (opcode) {
    case spv::OpStore:
    case spv::OpCopyMemory: return 3;
    case spv::OpLoad:
    case spv::OpCopyMemorySized:
    case op_cooperative_store_tensor: return 4;
    case op_cooperative_store:
    case spv::OpCooperativeMatrixStoreNV: return 5;
    case op_cooperative_load:
    case spv::OpCooperativeMatrixLoadNV:
    case op_cooperative_load_tensor: return 6;
    default: return 0;
  }
}

// The index of the one literal among the ids, or 0.
constexpr std::uint32_t single_literal_index(std::uint32_t opcode) {
  constexpr std::uint32_t cooperative_multiply_add = 4459;
  constexpr std::uint32_t cooperative_reduce = 5366;
  const auto within = [opcode](std::uint32_t first, std::uint32_t last) { return opcode >= first && opcode <= last; };
  if (within(spv::OpImageSampleImplicitLod, spv::OpImageSampleProjDrefExplicitLod))
    return (opcode - spv::OpImageSampleImplicitLod) % 4 < 2 ? 5 : 6;
  if (within(spv::OpImageSparseSampleImplicitLod, spv::OpImageSparseSampleProjDrefExplicitLod))
    return (opcode - spv::OpImageSparseSampleImplicitLod) % 4 < 2 ? 5 : 6;
  if (within(spv::OpGroupNonUniformIAdd, spv::OpGroupNonUniformLogicalXor) ||
      within(spv::OpGroupIAdd, spv::OpGroupSMax) ||
      within(spv::OpGroupIAddNonUniformAMD, spv::OpGroupSMaxNonUniformAMD) ||
      within(spv::OpGroupIMulKHR, spv::OpGroupLogicalXorKHR)) {
    return 4;
  }
  if (within(spv::OpSDot, spv::OpSUDotAccSat)) return opcode <= spv::OpSUDot ? 5 : 6;
  switch (opcode) {
    case spv::OpSelectionMerge: return 2;
    case spv::OpVariable:
    case spv::OpFunction: return 3;
    case spv::OpExtInst:
    case spv::OpArrayLength:
    case spv::OpImageWrite:
    case spv::OpGroupNonUniformBallotBitCount:
    case cooperative_reduce: return 4;
    case spv::OpImageFetch:
    case spv::OpImageRead:
    case spv::OpImageSparseFetch:
    case spv::OpImageSparseRead: return 5;
    case spv::OpImageGather:
    case spv::OpImageDrefGather:
    case spv::OpImageSparseGather:
    case spv::OpImageSparseDrefGather:
    case cooperative_multiply_add: return 6;
    case spv::OpImageSampleFootprintNV: return 7;
    default: return 0;
  }
}

// The index from which all words are literals.
constexpr std::uint32_t trailing_literals_index(std::uint32_t opcode) {
  switch (opcode) {
    case spv::OpLine: return 2;
    case spv::OpLoopMerge: return 3;
    case spv::OpBranchConditional:
    case spv::OpCompositeExtract: return 4;
    case spv::OpCompositeInsert:
    case spv::OpVectorShuffle: return 5;
    default: return max_instruction_words;
  }
}

// Calls `visit(index)` for each id, the result and its type too.
void for_each_id(const module_index& module, instruction source, auto&& visit) {
  const std::uint32_t opcode = source.opcode();
  if (opcode == spv::OpSwitch) {
    const std::uint32_t step = module.definition(module.type_of(source.id_at(1)))[2] > 32 ? 3 : 2;
    for (std::uint32_t index = 1; index < source.size(); index += index < 2 ? 1 : step) visit(index);
    return;
  }
  const std::uint32_t literal = single_literal_index(opcode);
  std::uint32_t mask = operand_mask_index(opcode);
  for (std::uint32_t index = 1; index < std::min(source.size(), trailing_literals_index(opcode)); ++index) {
    if (index == mask) {
      // An alignment, then an id for each of some bits, then perhaps another mask.
      const std::uint32_t bits = source[index];
      const bool is_tensor_mask = opcode >= op_cooperative_load_tensor && index != operand_mask_index(opcode);
      if ((bits & spv::MemoryAccessAlignedMask) != 0 && !is_tensor_mask) ++index;
      mask = is_tensor_mask ? 0 : index + 1 + static_cast<std::uint32_t>(std::popcount(bits & 0xFFFF0018));
    } else if (index != literal) {
      visit(index);
    }
  }
}

}  // namespace shlower::spirv::detail
