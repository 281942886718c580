// A pointer that comes out of a phi, a select or a local variable has no path to follow. It stands
// for a resource and an offset instead, which are computed beside it.
//
// Reading must not change the module, so `decode` hands out placeholders, and `resolve` fills them in.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>

#include <memory>

#include "shlower/adapters/llvm/resources.hpp"

namespace shlower::llvm_ir::detail {

struct merged_pointer {
  llvm::SmallVector<std::uint32_t, 2> origins;
  std::unique_ptr<llvm::Argument> offset;
  std::unique_ptr<llvm::Argument> slot;  // counted from the first resource of its kind
  std::unique_ptr<llvm::Argument> base;
};

class merged_pointers {
 public:
  explicit merged_pointers(const resource_list& resources) : resources_(resources) {}

  const merged_pointer& of(llvm::Value* pointer) {
    merged_pointer& found = all_[pointer];
    if (!found.offset) {
      llvm::Type* word = llvm::Type::getInt32Ty(pointer->getContext());
      found = {resources_.origins(pointer), std::make_unique<llvm::Argument>(word),
               std::make_unique<llvm::Argument>(word), std::make_unique<llvm::Argument>(pointer->getType())};
      bases_by_slot_[found.slot.get()] = found.base.get();
    }
    return found;
  }

  llvm::Value* base_for(llvm::Value* slot) const { return bases_by_slot_.lookup(slot); }

  void resolve() {
    for (auto& [pointer, parts] : all_) {
      if (parts.offset->use_empty() && parts.slot->use_empty() && parts.base->use_empty()) continue;
      const auto* only = parts.origins.size() == 1 ? &resources_.all()[parts.origins[0]] : nullptr;
      llvm::Value* base = only ? only->base : shadow(pointer, true);
      if (!parts.slot->use_empty()) parts.slot->replaceAllUsesWith(shadow(pointer, false));

      auto* definition = llvm::cast<llvm::Instruction>(pointer);
      llvm::IRBuilder<> b(llvm::isa<llvm::PHINode>(definition) ? &*definition->getParent()->getFirstInsertionPt()
                                                               : definition->getNextNode());
      if (!parts.base->use_empty()) parts.base->replaceAllUsesWith(b.CreatePointerCast(base, pointer->getType()));
      llvm::Value* from = b.CreatePtrToInt(base, b.getInt32Ty());
      parts.offset->replaceAllUsesWith(b.CreateSub(b.CreatePtrToInt(pointer, b.getInt32Ty()), from));
    }
  }

 private:
  // The same phis, selects and variables, over the resource's base or over its slot.
  llvm::Value* shadow(llvm::Value* pointer, bool of_base) {
    while (llvm::Value* source = derived_from(pointer)) pointer = source;
    llvm::Type* byte_pointer = llvm::PointerType::get(llvm::Type::getInt8Ty(pointer->getContext()),
                                                      pointer->getType()->getPointerAddressSpace());
    llvm::Type* of = of_base ? byte_pointer : llvm::Type::getInt32Ty(pointer->getContext());
    auto& known = shadows_[of_base ? 1 : 0];
    if (llvm::Value* found = known.lookup(pointer)) return found;
    if (llvm::isa<llvm::ConstantData>(pointer)) return llvm::Constant::getNullValue(of);

    if (const auto id = resources_.id_of(pointer)) {
      if (!of_base) return llvm::ConstantInt::get(of, *id - resources_.first_of(resources_.all()[*id].kind));
      if (auto* global = llvm::dyn_cast<llvm::Constant>(pointer)) return llvm::ConstantExpr::getPointerCast(global, of);
      return known[pointer] = llvm::IRBuilder<>(&llvm::cast<llvm::Argument>(pointer)->getParent()->front().front())
                                  .CreatePointerCast(pointer, of);
    }

    // Each is recorded before its operands are followed, since they may lead back to it.
    llvm::IRBuilder<> b(llvm::cast<llvm::Instruction>(pointer));
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) {
      llvm::PHINode* made = b.CreatePHI(of, phi->getNumIncomingValues());
      known[pointer] = made;
      for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i)
        made->addIncoming(shadow(phi->getIncomingValue(i), of_base), phi->getIncomingBlock(i));
      return made;
    }
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
      llvm::Value* nothing = llvm::Constant::getNullValue(of);
      llvm::SelectInst* made =
          b.Insert(llvm::SelectInst::Create(b.CreateFreeze(choice->getCondition()), nothing, nothing));
      known[pointer] = made;
      made->setTrueValue(shadow(choice->getTrueValue(), of_base));
      made->setFalseValue(shadow(choice->getFalseValue(), of_base));
      return made;
    }
    return shadow_load(b, llvm::cast<llvm::LoadInst>(pointer), of, of_base);
  }

  llvm::Value* shadow_load(llvm::IRBuilder<>& b, llvm::LoadInst* load, llvm::Type* of, bool of_base) {
    auto& known = shadows_[of_base ? 1 : 0];
    auto* variable = llvm::cast<llvm::AllocaInst>(load->getPointerOperand());
    const bool is_new = known.count(variable) == 0;
    if (is_new) {
      llvm::IRBuilder<> declare(variable->getNextNode());
      llvm::Value* twin = known[variable] = declare.CreateAlloca(of);
      declare.CreateStore(llvm::Constant::getNullValue(of), twin);  // a wild pointer must not choose a wild slot
    }
    llvm::Value* twin = known.lookup(variable);
    llvm::Value* made = known[load] = b.CreateLoad(of, twin);
    for (llvm::User* user : variable->users()) {
      auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
      if (is_new && store) llvm::IRBuilder<>(store).CreateStore(shadow(store->getValueOperand(), of_base), twin);
    }
    return made;
  }

  const resource_list& resources_;
  llvm::MapVector<llvm::Value*, merged_pointer> all_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> bases_by_slot_;
  std::array<llvm::DenseMap<llvm::Value*, llvm::Value*>, 2> shadows_;
};

}  // namespace shlower::llvm_ir::detail
