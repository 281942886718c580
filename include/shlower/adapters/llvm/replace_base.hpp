// Takes a global or an argument out of use, and puts an instruction in its place in each function.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace shlower::llvm_ir::detail {

// What `make` emits goes to the very start, and so comes before what was emitted there earlier.
void replace_in_functions(llvm::Value* old, auto&& make) {
  llvm::MapVector<llvm::Function*, llvm::SmallVector<llvm::Use*, 4>> uses;
  for (llvm::Use& use : old->uses()) {
    if (auto* at = llvm::dyn_cast<llvm::Instruction>(use.getUser())) uses[at->getFunction()].push_back(&use);
  }
  for (const auto& [function, its_uses] : uses) {
    llvm::IRBuilder<> b(&function->front().front());
    llvm::Value* made = make(b);
    for (llvm::Use* use : its_uses) use->set(made);
  }
}

// Turns the constant expressions over `used` into instructions, so that it can become one too.
inline void expand_constant_users(llvm::Value* used) {
  for (llvm::User* user : llvm::to_vector<8>(used->users())) {
    auto* expression = llvm::dyn_cast<llvm::ConstantExpr>(user);
    if (!expression) continue;
    expand_constant_users(expression);
    replace_in_functions(expression, [&](llvm::IRBuilder<>& b) { return b.Insert(expression->getAsInstruction()); });
  }
}

// A caller may then pass anything, so nothing can be promised of it.
inline void drop_promises(llvm::Argument& argument) {
  for (const auto promise : {llvm::Attribute::NonNull, llvm::Attribute::NoUndef, llvm::Attribute::Dereferenceable,
                             llvm::Attribute::DereferenceableOrNull}) {
    argument.removeAttr(promise);
  }
}

void replace_base(llvm::Value* base, auto&& make) {
  expand_constant_users(base);
  replace_in_functions(base, make);
  if (auto* argument = llvm::dyn_cast<llvm::Argument>(base)) return drop_promises(*argument);
  auto* global = llvm::cast<llvm::GlobalVariable>(base);
  global->removeDeadConstantUsers();
  if (global->use_empty()) global->eraseFromParent();
}

}  // namespace shlower::llvm_ir::detail
