// A GEP's byte offset as a sum of products. LLVM's own sums wrap at the width of a pointer; these do not.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Instructions.h>

#include <cstdint>

namespace shlower::llvm_ir::detail {

struct gep_term {
  llvm::Value* index;  // signed
  std::uint32_t stride;

  unsigned bits() const { return index->getType()->getScalarSizeInBits(); }
};

// The narrowest value at hand that is the same signed number.
inline llvm::Value* without_extension(llvm::Value* index) {
  auto* cast = llvm::dyn_cast<llvm::CastInst>(index);
  bool keeps_sign = llvm::isa<llvm::SExtInst>(index);
#if LLVM_VERSION_MAJOR >= 18
  keeps_sign = keeps_sign || (llvm::isa<llvm::ZExtInst>(index) && cast->hasNonNeg());
#endif
  return keeps_sign && cast->getSrcTy()->isIntegerTy(32) ? cast->getOperand(0) : index;
}

// Returns false if there is a term that `gep_term` cannot hold.
bool for_each_term(llvm::GEPOperator& gep, const llvm::DataLayout& data, auto&& found) {
  if (gep.getType()->isVectorTy()) return false;
  for (auto step = llvm::gep_type_begin(gep); step != llvm::gep_type_end(gep); ++step) {
    llvm::Value* index = without_extension(step.getOperand());
    auto* constant = llvm::dyn_cast<llvm::ConstantInt>(index);
    if (constant && constant->isZero()) continue;
    const llvm::TypeSize size = data.getTypeAllocSize(step.getIndexedType());
    if (size.isScalable() || index->getType()->getScalarSizeInBits() > 64) return false;
    if (llvm::StructType* structure = step.getStructTypeOrNull()) {
      const auto member = static_cast<unsigned>(llvm::cast<llvm::ConstantInt>(index)->getZExtValue());
      const std::uint64_t offset = data.getStructLayout(structure)->getElementOffset(member);
      found(gep_term{llvm::ConstantInt::get(llvm::Type::getInt64Ty(gep.getContext()), offset), 1});
    } else if (size.getKnownMinValue() > UINT32_MAX || (llvm::isa<llvm::Constant>(gep) && !constant)) {
      return false;
    } else {
      found(gep_term{index, static_cast<std::uint32_t>(size.getKnownMinValue())});
    }
  }
  return true;
}

}  // namespace shlower::llvm_ir::detail
