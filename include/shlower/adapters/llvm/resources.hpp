// A module's resources, and which of them a pointer can point into.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shlower/adapters/llvm/marks.hpp"
#include "shlower/adapters/llvm/shader.hpp"

namespace shlower::llvm_ir::detail {

// A global, or an argument of a function that nothing in the module calls.
struct buffer {
  llvm::Value* base;
  resource_kind kind;

  std::string name() const {
    const auto* argument = llvm::dyn_cast<llvm::Argument>(base);
    return argument ? argument->getParent()->getName().str() + "." + std::to_string(argument->getArgNo())
                    : base->getName().str();
  }
};

// The pointer that this one only moves or renames.
inline llvm::Value* derived_from(llvm::Value* pointer) {
  const bool derives = llvm::isa<llvm::GEPOperator>(pointer) || llvm::isa<llvm::BitCastOperator>(pointer) ||
                       llvm::isa<llvm::FreezeInst>(pointer);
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

class resource_list {
 public:
  // Resources of one kind are consecutive.
  explicit resource_list(const shader& input)
      : options_(input.options),
        has_ssbos_(!is_marked(input.module, resource_kind::ssbo, representation::address)),
        has_uniforms_(!is_marked(input.module, resource_kind::uniform, representation::default_block)) {
    for (const resource_kind kind : {resource_kind::ssbo, resource_kind::ubo, resource_kind::uniform}) {
      const auto consider = [&](llvm::Value& candidate) {
        if (candidate.getType()->isPointerTy() && kind_of(&candidate) == kind) add(&candidate, kind);
      };
      llvm::for_each(input.module.globals(), consider);
      for (llvm::Function& function : input.module) {
        const bool is_called =
            llvm::any_of(function.users(), [](llvm::User* user) { return llvm::isa<llvm::CallBase>(user); });
        if (!function.isDeclaration() && !is_called) llvm::for_each(function.args(), consider);
      }
    }
  }

  const std::vector<buffer>& all() const { return all_; }
  bool has(resource_kind kind) const { return first_of(kind) != all_.size(); }

  std::uint32_t first_of(resource_kind kind) const {
    return static_cast<std::uint32_t>(std::ranges::find(all_, kind, &buffer::kind) - all_.begin());
  }

  std::uint32_t add(llvm::Value* base, resource_kind kind) {
    all_.push_back({base, kind});
    return ids_[base] = static_cast<std::uint32_t>(all_.size() - 1);
  }

  std::optional<std::uint32_t> id_of(llvm::Value* base) const {
    const auto found = ids_.find(base);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

  std::optional<resource_kind> kind_of(const llvm::Value* pointer) const {
    if (!pointer->getType()->isPtrOrPtrVectorTy()) return std::nullopt;
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    if (space == options_.ssbo_space && has_ssbos_) return resource_kind::ssbo;
    if (space == options_.ubo_space) return resource_kind::ubo;
    return space == options_.uniform_space && has_uniforms_ ? std::optional(resource_kind::uniform) : std::nullopt;
  }

  // The resources that a pointer can come from, through phis, selects and local variables. Empty if
  // it can come from anywhere else.
  llvm::SmallVector<std::uint32_t, 2> origins(llvm::Value* pointer) const {
    llvm::SmallVector<std::uint32_t, 2> found;
    llvm::SmallVector<llvm::Value*, 8> pending{pointer};
    llvm::SmallPtrSet<llvm::Value*, 8> seen;
    while (!pending.empty()) {
      llvm::Value* next = pending.pop_back_val();
      if (!seen.insert(next).second || llvm::isa<llvm::ConstantData>(next)) continue;
      if (const auto id = id_of(next)) {
        found.push_back(*id);
      } else if (!add_sources(next, pending)) {
        return {};
      }
    }
    return found;
  }

 private:
  static bool add_sources(llvm::Value* pointer, llvm::SmallVectorImpl<llvm::Value*>& sources) {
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

  const options& options_;
  // Once a kind is lowered, its address space holds plain memory.
  bool has_ssbos_;
  bool has_uniforms_;
  std::vector<buffer> all_;
  llvm::DenseMap<llvm::Value*, std::uint32_t> ids_;
};

}  // namespace shlower::llvm_ir::detail
