// A pointer that comes out of a phi, a select or a local variable has no path to follow. It stands
// for a resource and an offset instead, which are computed beside it.
//
// Reading must not change the module, so `decode` hands out placeholders, and `resolve` fills them in.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>

#include <array>
#include <memory>

#include "shlower/adapters/llvm/resources.hpp"
#include "shlower/adapters/llvm/wide_offset.hpp"

namespace shlower::llvm_ir::detail {

struct merged_pointer {
  llvm::SmallVector<std::uint32_t, 2> origins;
  bool has_exact_offset = false;
  std::unique_ptr<llvm::Argument> offset;  // of 64 bits, and far out of range if it does not fit them
  std::unique_ptr<llvm::Argument> slot;    // counted from the first resource of its kind
  std::unique_ptr<llvm::Argument> base;
};

class merged_pointers {
 public:
  merged_pointers(const resource_list& resources, const llvm::DataLayout& data) : resources_(resources), data_(data) {}

  const merged_pointer& of(llvm::Value* pointer) {
    merged_pointer& found = all_[pointer];
    if (!found.offset) {
      const auto has_terms = [&](llvm::Value* source, bool /*is_root*/) {
        auto* gep = llvm::dyn_cast<llvm::GEPOperator>(source);
        return !gep || for_each_term(*gep, data_, [](const gep_term& /*term*/) {});
      };
      const auto placeholder = [&](part which) { return std::make_unique<llvm::Argument>(type_of(which, pointer)); };
      found = {resources_.origins(pointer), all_sources(pointer, has_terms), placeholder(part::low),
               placeholder(part::slot), placeholder(part::base)};
      bases_by_slot_[found.slot.get()] = found.base.get();
    }
    return found;
  }

  llvm::Value* base_for(llvm::Value* slot) const { return bases_by_slot_.lookup(slot); }

  void resolve() {
    for (auto& [pointer, parts] : all_) {
      if (!parts.slot->use_empty()) parts.slot->replaceAllUsesWith(shadow(pointer, part::slot));
      if (!parts.base->use_empty()) parts.base->replaceAllUsesWith(shadow(pointer, part::base));
      if (parts.offset->use_empty()) continue;
      const wide_offset offset{shadow(pointer, part::low), shadow(pointer, part::high)};
      llvm::IRBuilder<> b(pointer->getContext());
      place_after(b, pointer);
      parts.offset->replaceAllUsesWith(offset.narrowed(b));
    }
  }

 private:
  enum class part : std::uint8_t { slot, base, low, high };

  static llvm::Type* type_of(part which, llvm::Value* pointer) {
    llvm::LLVMContext& context = pointer->getContext();
    if (which != part::base) return llvm::IntegerType::get(context, which == part::slot ? 32 : 64);
    return llvm::PointerType::get(llvm::Type::getInt8Ty(context), pointer->getType()->getPointerAddressSpace());
  }

  // A null pointer leads far outside the first resource.
  static llvm::Constant* of_null(part which, llvm::Type* of) {
    return which == part::high ? llvm::ConstantInt::get(of, std::uint64_t{1} << 62) : llvm::Constant::getNullValue(of);
  }

  // What is computed from a constant folds, and needs no place.
  static void place_after(llvm::IRBuilder<>& b, llvm::Value* pointer) {
    if (auto* argument = llvm::dyn_cast<llvm::Argument>(pointer)) {
      b.SetInsertPoint(&argument->getParent()->front().front());
    } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) {
      b.SetInsertPoint(&*phi->getParent()->getFirstInsertionPt());
    } else if (auto* definition = llvm::dyn_cast<llvm::Instruction>(pointer)) {
      b.SetInsertPoint(definition->getNextNode());
    }
  }

  llvm::DenseMap<llvm::Value*, llvm::Value*>& known(part which) { return shadows_[static_cast<std::size_t>(which)]; }

  // The same GEPs, phis, selects and variables, over one part of the pointer.
  llvm::Value* shadow(llvm::Value* pointer, part which) {
    llvm::SmallSetVector<llvm::Value*, 8> derived;
    llvm::Value* root = pointer;
    for (; derived_from(root) && known(which).count(root) == 0; root = derived_from(root)) {
      if (!derived.insert(root)) return of_null(which, type_of(which, pointer));  // a cycle, in unreachable code
    }
    if (known(which).count(root) == 0) shadow_root(root, which);
    for (llvm::Value* each : llvm::reverse(derived)) shadow_derived(each, which);
    return known(which).lookup(pointer);
  }

  void shadow_derived(llvm::Value* pointer, part which) {
    llvm::IRBuilder<> b(pointer->getContext());
    if (auto* definition = llvm::dyn_cast<llvm::Instruction>(pointer)) b.SetInsertPoint(definition);
    llvm::Value* source = derived_from(pointer);
    if (which < part::low) {
      llvm::Value* same = shadow(source, which);
      known(which).try_emplace(pointer,
                               which == part::base ? b.CreatePointerCast(same, type_of(which, pointer)) : same);
      return;
    }
    wide_offset offset{shadow(source, part::low), shadow(source, part::high)};
    if (known(which).count(pointer) != 0) return;  // it was reached again, through a loop
    if (auto* gep = llvm::dyn_cast<llvm::GEPOperator>(pointer))
      for_each_term(*gep, data_, [&](const gep_term& term) { offset.add(b, term); });
    known(part::low)[pointer] = offset.low;
    known(part::high)[pointer] = offset.high;
  }

  // Each is recorded before its operands are followed, since they may lead back to it.
  void shadow_root(llvm::Value* pointer, part which) {
    llvm::Type* of = type_of(which, pointer);
    llvm::IRBuilder<> b(pointer->getContext());
    if (const auto id = resources_.id_of(pointer)) {
      place_after(b, pointer);
      const std::uint32_t slot = *id - resources_.first_of(resources_.all()[*id].kind);
      known(which)[pointer] = which == part::base ? b.CreatePointerCast(pointer, of)
                                                  : llvm::ConstantInt::get(of, which == part::slot ? slot : 0);
    } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(pointer)) {
      b.SetInsertPoint(phi);
      llvm::PHINode* made = b.CreatePHI(of, phi->getNumIncomingValues());
      known(which)[pointer] = made;
      for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i)
        made->addIncoming(shadow(phi->getIncomingValue(i), which), phi->getIncomingBlock(i));
    } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(pointer)) {
      b.SetInsertPoint(choice);
      if (!llvm::isa<llvm::FreezeInst>(choice->getCondition()))
        choice->setCondition(b.CreateFreeze(choice->getCondition()));
      auto* made = b.Insert(llvm::SelectInst::Create(choice->getCondition(), of_null(which, of), of_null(which, of)));
      known(which)[pointer] = made;
      made->setTrueValue(shadow(choice->getTrueValue(), which));
      made->setFalseValue(shadow(choice->getFalseValue(), which));
    } else if (auto* load = llvm::dyn_cast<llvm::LoadInst>(pointer)) {
      shadow_load(load, of, which);
    } else {
      known(which)[pointer] = of_null(which, of);
    }
  }

  void shadow_load(llvm::LoadInst* load, llvm::Type* of, part which) {
    auto* variable = llvm::cast<llvm::AllocaInst>(load->getPointerOperand());
    const bool is_new = known(which).count(variable) == 0;
    if (is_new) {
      llvm::IRBuilder<> declare(variable->getNextNode());
      llvm::Value* twin = known(which)[variable] = declare.CreateAlloca(of);
      declare.CreateStore(of_null(which, of), twin);  // a wild pointer must not choose a wild slot
    }
    llvm::Value* twin = known(which).lookup(variable);
    known(which)[load] = llvm::IRBuilder<>(load).CreateLoad(of, twin);
    if (!is_new) return;
    for (llvm::User* user : variable->users()) {
      if (auto* store = llvm::dyn_cast<llvm::StoreInst>(user))
        llvm::IRBuilder<>(store).CreateStore(shadow(store->getValueOperand(), which), twin);
    }
  }

  const resource_list& resources_;
  const llvm::DataLayout& data_;
  llvm::MapVector<llvm::Value*, merged_pointer> all_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> bases_by_slot_;
  std::array<llvm::DenseMap<llvm::Value*, llvm::Value*>, 4> shadows_;
};

}  // namespace shlower::llvm_ir::detail
