// A signed byte offset of 128 bits, in two halves because not every target has such integers. A pointer
// that is moved again and again needs that many, if its offset is never to wrap.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>

#include "shlower/adapters/llvm/gep_terms.hpp"

namespace shlower::llvm_ir::detail {

struct wide_offset {
  llvm::Value* low;
  llvm::Value* high;

  void add(llvm::IRBuilder<>& b, const gep_term& term) {
    const wide_offset added = product(b, term);
    const auto is_zero = [](llvm::Value* half) {
      return llvm::isa<llvm::Constant>(half) && llvm::cast<llvm::Constant>(half)->isNullValue();
    };
    if (is_zero(low) && is_zero(high)) {
      *this = added;
      return;
    }
    low = b.CreateAdd(low, added.low);
    high = b.CreateAdd(high, b.CreateZExt(b.CreateICmpULT(low, added.low), b.getInt64Ty()));
    if (!is_zero(added.high)) high = b.CreateAdd(high, added.high);
  }

  // The same number in 64 bits, or the least of those.
  llvm::Value* narrowed(llvm::IRBuilder<>& b) const {
    return b.CreateSelect(b.CreateICmpEQ(high, b.CreateAShr(low, 63)), low, b.getInt64(std::uint64_t{1} << 63));
  }

 private:
  static wide_offset product(llvm::IRBuilder<>& b, const gep_term& term) {
    llvm::Value* index = b.CreateSExt(term.index, b.getInt64Ty());
    llvm::Value* stride = b.getInt64(term.stride);
    llvm::Value* low = term.stride == 1 ? index : b.CreateMul(index, stride);
    if (term.bits() <= 32 || term.stride == 1) return {low, b.CreateAShr(low, 63)};
    llvm::Value* carry = b.CreateLShr(b.CreateMul(b.CreateAnd(index, UINT32_MAX), stride), 32);
    return {low, b.CreateAShr(b.CreateAdd(b.CreateMul(b.CreateAShr(index, 32), stride), carry), 32)};
  }
};

}  // namespace shlower::llvm_ir::detail
