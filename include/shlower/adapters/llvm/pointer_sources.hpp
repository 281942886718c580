// Where a pointer comes from, within its function.
#pragma once

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace shlower::llvm_ir::detail {

// The pointer that this one only moves or renames.
inline llvm::Value* derived_from(llvm::Value* pointer) {
  const bool derives =
      llvm::isa<llvm::GEPOperator, llvm::BitCastOperator, llvm::AddrSpaceCastOperator, llvm::FreezeInst>(pointer);
  return derives ? llvm::cast<llvm::User>(pointer)->getOperand(0) : nullptr;
}

// A local variable that holds a pointer and is only loaded and stored, as unoptimized code has.
inline llvm::AllocaInst* pointer_variable(llvm::Value* address) {
  auto* variable = llvm::dyn_cast<llvm::AllocaInst>(address);
  const auto is_plain_use = [&](llvm::User* user) {
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(user))
      return store->getValueOperand()->getType() == variable->getAllocatedType() &&
             store->getValueOperand() != variable;
    return llvm::isa<llvm::LoadInst>(user) ? user->getType() == variable->getAllocatedType()
                                           : llvm::cast<llvm::Instruction>(user)->isLifetimeStartOrEnd();
  };
  return variable && variable->getAllocatedType()->isPointerTy() && llvm::all_of(variable->users(), is_plain_use)
             ? variable
             : nullptr;
}

// Returns false if the pointer is made from no other.
inline bool add_sources(llvm::Value* pointer, llvm::SmallVectorImpl<llvm::Value*>& sources) {
  if (llvm::Value* source = derived_from(pointer)) {
    sources.push_back(source);
  } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) {
    sources.append(phi->op_begin(), phi->op_end());
  } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
    sources.append({choice->getTrueValue(), choice->getFalseValue()});
  } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(pointer);
             load && pointer_variable(load->getPointerOperand())) {
    for (llvm::User* user : load->getPointerOperand()->users()) {
      if (auto* store = llvm::dyn_cast<llvm::StoreInst>(user)) sources.push_back(store->getValueOperand());
    }
  } else {
    return false;
  }
  return true;
}

// Whether `visit(value, pending)` holds for the start, and for each value that a visit adds to those pending.
bool all_reached(llvm::Value* start, auto&& visit) {
  llvm::SmallVector<llvm::Value*, 8> pending{start};
  llvm::SmallPtrSet<llvm::Value*, 8> seen;
  while (!pending.empty()) {
    llvm::Value* next = pending.pop_back_val();
    if (seen.insert(next).second && !visit(next, pending)) return false;
  }
  return true;
}

// Whether `test(source, is_root)` holds for the pointer and all that it is made from, through phis,
// selects and local variables. Null and undefined pointers are left out.
bool all_sources(llvm::Value* pointer, auto&& test) {
  return all_reached(pointer, [&](llvm::Value* next, auto& pending) {
    return llvm::isa<llvm::ConstantData>(next) || test(next, !add_sources(next, pending));
  });
}

}  // namespace shlower::llvm_ir::detail
