// Finds accesses that may reach a resource through a pointer that does not show it: a generic pointer
// of unknown origin, or one that is made from a resource's address as an integer.
#pragma once

#include <llvm/IR/InstIterator.h>

#include <optional>

#include "shlower/adapters/llvm/resources.hpp"
#include "shlower/data/enum_set.hpp"

namespace shlower::llvm_ir::detail {

class stray_pointers {
 public:
  stray_pointers(const llvm::Module& module, const resource_list& resources)
      : resources_(resources), is_opencl_(module.getNamedMetadata("opencl.ocl.version") != nullptr) {
    for (const buffer& each : resources.all()) {
      if (each.kind != resource_kind::ubo && !exposed_.contains(each.kind) && is_exposed(each.base))
        exposed_.insert(each.kind);
    }
  }

  // Calls `found` with each kind of resource that the instruction may reach in this way.
  void for_each_kind(llvm::Instruction& at, auto&& found) const {
    if (!resources_.generic_space() && exposed_ == enum_set<resource_kind>{}) return;
    for (const resource_kind kind : {resource_kind::ssbo, resource_kind::uniform}) {
      if (llvm::any_of(at.operands(), [&](llvm::Use& use) { return may_access(use) && may_reach(use.get(), kind); }))
        found(kind);
    }
  }

 private:
  // What is handed to another function is judged here, so that function's arguments need not be.
  static bool may_access(llvm::Use& use) {
    const llvm::User* user = use.getUser();
    if (!use->getType()->isPtrOrPtrVectorTy()) return false;
    if (llvm::isa<llvm::StoreInst>(user)) return use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex();
    if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user))
      return call->isArgOperand(&use) && !llvm::isa<llvm::AssumeInst>(call);
    return llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst, llvm::ReturnInst>(user);
  }

  bool may_reach(llvm::Value* pointer, resource_kind kind) const {
    const std::optional<resource_kind> shown = resources_.kind_of(pointer);
    if ((shown && shown != resource_kind::ubo) || !resources_.lowers(kind)) return false;
    return !all_sources(pointer, [&](llvm::Value* source, bool is_root) {
      if (!is_root) return true;
      if (resources_.kind_of(source) == kind) return false;
      const unsigned space = source->getType()->getPointerAddressSpace();
      // Without an address-space map, OpenCL's buffers are all in space 0.
      if (is_opencl_ && space == 0 && is_kernel_pointer(source)) return kind != resource_kind::ssbo;
      if (llvm::isa<llvm::AllocaInst, llvm::GlobalValue, llvm::Argument>(source)) return true;
      if (exposed_.contains(kind)) return false;
      return kind != resource_kind::ssbo || space != resources_.generic_space() || llvm::isa<llvm::CallBase>(source);
    });
  }

  // Whether its address can turn up as another pointer. It cannot if it is only compared or subtracted.
  static bool is_exposed(llvm::Value* base) {
    return !all_reached(base, [](llvm::Value* next, auto& pending) {
      return llvm::all_of(next->uses(), [&](llvm::Use& use) { return add_carriers(use, pending); });
    });
  }

  // Adds the values that hold the address after this use. Returns false if they cannot be told.
  static bool add_carriers(llvm::Use& use, llvm::SmallVectorImpl<llvm::Value*>& carriers) {
    llvm::User* user = use.getUser();
    const bool is_pointer = use->getType()->isPtrOrPtrVectorTy();
    if (llvm::isa<llvm::GlobalValue>(user)) return is_no_buffer(*user);
    if (llvm::Operator::getOpcode(user) == llvm::Instruction::IntToPtr) return false;
    if (llvm::isa<llvm::CmpInst>(user) || is_difference(user)) return true;
    auto* store = llvm::dyn_cast<llvm::StoreInst>(user);
    if (store && is_pointer && use.getOperandNo() == 0 && pointer_variable(store->getPointerOperand())) {
      for (llvm::User* reader : store->getPointerOperand()->users()) {
        if (llvm::isa<llvm::LoadInst>(reader)) carriers.push_back(reader);
      }
      return true;
    }
    // The decoder judges these uses of a pointer.
    const auto* at = llvm::dyn_cast<llvm::Instruction>(user);
    if (at && (at->mayReadOrWriteMemory() || llvm::isa<llvm::CallBase, llvm::ReturnInst>(at))) return is_pointer;
    carriers.push_back(user);
    return true;
  }

  // Of two pointers into one address space.
  static bool is_difference(llvm::User* user) {
    if (llvm::Operator::getOpcode(user) != llvm::Instruction::Sub) return false;
    const auto* left = llvm::dyn_cast<llvm::PtrToIntOperator>(user->getOperand(0));
    const auto* right = llvm::dyn_cast<llvm::PtrToIntOperator>(user->getOperand(1));
    return left && right && left->getPointerAddressSpace() == right->getPointerAddressSpace();
  }

  const resource_list& resources_;
  bool is_opencl_;
  enum_set<resource_kind> exposed_{};
};

}  // namespace shlower::llvm_ir::detail
