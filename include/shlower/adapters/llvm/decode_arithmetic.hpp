// Says which intrinsics are ops that `lower_alu` can take.
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <optional>

#include "shlower/adapters/llvm/types.hpp"
#include "shlower/ops/alu.hpp"

namespace shlower::llvm_ir::detail {

constexpr std::optional<alu_op> alu_op_of(llvm::Intrinsic::ID intrinsic) {
  switch (intrinsic) {
    case llvm::Intrinsic::ctlz: return alu_op::clz;
    case llvm::Intrinsic::cttz: return alu_op::ctz;
    case llvm::Intrinsic::uadd_sat: return alu_op::uadd_sat;
    case llvm::Intrinsic::sadd_sat: return alu_op::sadd_sat;
    case llvm::Intrinsic::usub_sat: return alu_op::usub_sat;
    case llvm::Intrinsic::ssub_sat: return alu_op::ssub_sat;
    case llvm::Intrinsic::convert_from_fp16: return alu_op::half_to_float;
    case llvm::Intrinsic::convert_to_fp16: return alu_op::float_to_half;
#if LLVM_VERSION_MAJOR >= 19
    case llvm::Intrinsic::atan: return alu_op::atan;
#endif
    default: return std::nullopt;
  }
}

// Conversions between half and float are instructions. One from a double would be rounded twice, and stays.
inline std::optional<arithmetic<llvm::Value*>> arithmetic_of(llvm::Instruction& at) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&at);
  std::optional<alu_op> op = call ? alu_op_of(call->getIntrinsicID()) : std::nullopt;
  if (llvm::isa<llvm::FPExtInst>(at) && at.getOperand(0)->getType()->getScalarType()->isHalfTy())
    op = alu_op::half_to_float;
  if (llvm::isa<llvm::FPTruncInst>(at) && at.getType()->getScalarType()->isHalfTy()) op = alu_op::float_to_half;
  if (!op) return std::nullopt;

  const llvm::DataLayout& data = at.getModule()->getDataLayout();
  arithmetic<llvm::Value*> made{*op, type_of(at.getType(), data), type_of(at.getOperand(0)->getType(), data),
                                at.getOperand(0)};
  if (made.type == opaque || made.source == opaque || made.source.is_boolean() ||
      (op == alu_op::float_to_half && made.source.bits != 32))
    return std::nullopt;
  if (call && call->arg_size() == 2 && op != alu_op::clz && op != alu_op::ctz) made.second = at.getOperand(1);
  return made;
}

}  // namespace shlower::llvm_ir::detail
