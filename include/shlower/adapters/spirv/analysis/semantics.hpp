// Sorts instructions by what they do.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include <array>
#include <optional>

#include "shlower/adapters/spirv/binary/module_index.hpp"
#include "shlower/ops/alu.hpp"

namespace shlower::spirv::detail {

constexpr bool is_float_update(std::uint32_t opcode) {
  return opcode == spv::OpAtomicFAddEXT || opcode == spv::OpAtomicFMinEXT || opcode == spv::OpAtomicFMaxEXT;
}

constexpr bool is_atomic(std::uint32_t opcode) {
  return (opcode >= spv::OpAtomicLoad && opcode <= spv::OpAtomicXor) || is_float_update(opcode);
}

constexpr bool is_sparse(std::uint32_t opcode) {
  return (opcode >= spv::OpImageSparseSampleImplicitLod && opcode <= spv::OpImageSparseDrefGather) ||
         opcode == spv::OpImageSparseRead;
}

constexpr bool is_image_op(std::uint32_t opcode) {
  return (opcode >= spv::OpImageSampleImplicitLod && opcode <= spv::OpImageQuerySamples && opcode != spv::OpImage) ||
         is_sparse(opcode);
}

enum class instruction_set : std::uint8_t { other, glsl, shader_debug_info, opencl_debug_info };

inline instruction_set set_of(const module_index& module, instruction extended) {
  const instruction import = module.definition(extended.id_at(3));
  if (import.has_prefix(2, "GLSL.std.450")) return instruction_set::glsl;
  if (import.has_prefix(2, "NonSemantic.Shader.DebugInfo.")) return instruction_set::shader_debug_info;
  return import.has_prefix(2, "OpenCL.DebugInfo.100") ? instruction_set::opencl_debug_info : instruction_set::other;
}

inline bool is_debug_info(const module_index& module, instruction extended) {
  return set_of(module, extended) >= instruction_set::shader_debug_info;
}

constexpr bool is_sampling(std::uint32_t opcode) {
  return (opcode >= spv::OpImageSampleImplicitLod && opcode <= spv::OpImageSampleProjDrefExplicitLod) ||
         opcode == spv::OpImageGather || opcode == spv::OpImageDrefGather || opcode == spv::OpImageQueryLod ||
         is_sparse(opcode);
}

constexpr bool is_intel_integer_function(std::uint32_t opcode) {
  return opcode >= spv::OpUCountLeadingZerosINTEL && opcode <= spv::OpUMul32x16INTEL;
}

// The op, if it is one that `lower_alu` can take.
inline std::optional<alu_op> arithmetic_of(const module_index& module, instruction source) {
  // In the order of their opcodes.
  constexpr std::array intel{alu_op::clz,        alu_op::ctz,       alu_op::sabs_diff, alu_op::uabs_diff,
                             alu_op::sadd_sat,   alu_op::uadd_sat,  alu_op::shadd,     alu_op::uhadd,
                             alu_op::srhadd,     alu_op::urhadd,    alu_op::ssub_sat,  alu_op::usub_sat,
                             alu_op::smul_32x16, alu_op::umul_32x16};
  if (is_intel_integer_function(source.opcode())) return intel[source.opcode() - spv::OpUCountLeadingZerosINTEL];
  if (source.opcode() != spv::OpExtInst) return std::nullopt;
  const auto in_glsl = [&](alu_op op) {
    return set_of(module, source) == instruction_set::glsl ? std::optional(op) : std::nullopt;
  };
  switch (source[4]) {
    case GLSLstd450FindUMsb: return in_glsl(alu_op::ufind_msb);
    case GLSLstd450FindSMsb: return in_glsl(alu_op::sfind_msb);
    case GLSLstd450PackHalf2x16: return in_glsl(alu_op::pack_half_2x16);
    case GLSLstd450UnpackHalf2x16: return in_glsl(alu_op::unpack_half_2x16);
    case GLSLstd450Atan: return in_glsl(alu_op::atan);
    case GLSLstd450Atan2: return in_glsl(alu_op::atan2);
    default: return std::nullopt;
  }
}

inline bool is_fragment_entry(const module_index& module, id function) {
  return std::ranges::any_of(module.layout().entry_points, [&](std::uint32_t position) {
    return module.at(position)[1] == spv::ExecutionModelFragment && module.at(position).id_at(2) == function;
  });
}

inline bool asks_if_helper(const module_index& module, instruction source) {
  return source.opcode() == spv::OpIsHelperInvocationEXT ||
         (source.opcode() == spv::OpLoad &&
          module.decoration(source.id_at(3), spv::DecorationBuiltIn) == spv::BuiltInHelperInvocation);
}

constexpr bool is_tile_access(std::uint32_t opcode) {
  return opcode == op_cooperative_load || opcode == op_cooperative_store || opcode == op_cooperative_load_tensor ||
         opcode == op_cooperative_store_tensor;
}

// All invocations in a scope make such a store together.
constexpr bool is_cooperative_store(std::uint32_t opcode) {
  return opcode == op_cooperative_store || opcode == op_cooperative_store_tensor ||
         opcode == spv::OpCooperativeMatrixStoreNV;
}

// The index of the operand that the instruction writes through, or 0.
inline std::uint32_t written_operand(const module_index& module, instruction source) {
  switch (const std::uint32_t opcode = source.opcode()) {
    case spv::OpStore:
    case spv::OpCopyMemory:
    case spv::OpCopyMemorySized:
    case spv::OpAtomicStore:
    case spv::OpImageWrite:
    case op_tensor_write:
    case op_vector_store:
    case op_vector_outer_product_accumulate:
    case op_vector_reduce_sum_accumulate: return 1;
    case spv::OpAtomicLoad: return 0;
    case spv::OpExtInst: {
      const bool splits = source[4] == GLSLstd450Modf || source[4] == GLSLstd450Frexp;
      return splits && set_of(module, source) == instruction_set::glsl ? 6 : 0;
    }
    default: return is_atomic(opcode) ? 3 : (is_cooperative_store(opcode) ? 1 : 0);
  }
}

// The pointer, image or tensor through which the instruction writes what other invocations can see.
inline id written_by(const module_index& module, instruction source) {
  const std::uint32_t operand = written_operand(module, source);
  if (operand == 0) return id::none;
  const instruction of = module.definition(module.type_of(source.id_at(operand)));
  const bool is_pointer = of.opcode() == spv::OpTypePointer || of.opcode() == op_type_untyped_pointer;
  const bool is_own =
      of[2] == spv::StorageClassFunction || of[2] == spv::StorageClassPrivate || of[2] == spv::StorageClassOutput;
  return is_pointer && is_own ? id::none : source.id_at(operand);
}

}  // namespace shlower::spirv::detail
