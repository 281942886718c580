// The adapter for LLVM 14 to 19.
//
// Resources are the globals and kernel arguments in the address spaces that the caller names.
// Descriptors come from a table and texels from plain memory, so after `lower_images` comes
// `lower_texels`, and after that and `lower_ssbo` comes `lower_descriptors`.
#pragma once

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Transforms/Utils/Local.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shlower/adapters/llvm/declarations.hpp"
#include "shlower/adapters/llvm/emitter.hpp"
#include "shlower/host/traits.hpp"

namespace shlower::llvm_ir::detail {

// A base class, so that it is constructed before the emitter.
struct reading_state {
  explicit reading_state(const shader& input)
      : resources(input),
        merged(resources, input.module.getDataLayout()),
        reader(input, resources, merged),
        declared(input, resources, reader) {}

  resource_list resources;
  merged_pointers merged;
  decoder reader;
  declarations declared;
};

}  // namespace shlower::llvm_ir::detail

template <>
struct shlower::ir_traits<shlower::llvm_ir::shader> : private llvm_ir::detail::reading_state, llvm_ir::detail::emitter {
  using instruction = llvm::Instruction*;
  using value = llvm::Value*;

  static constexpr capability_set capabilities{
      capability::branches,      capability::loops,        capability::functions,
      capability::vector_alu,    capability::native_alu,   capability::interned_constants,
      capability::poison,        capability::scopes,       capability::entry_cursor,
      capability::sums,          capability::declarations, capability::representations,
      capability::lowered_forms, capability::input_checks, capability::instruction_text,
      capability::resource_text};
  explicit ir_traits(llvm_ir::shader& shader)
      : reading_state(shader), emitter(shader, resources, merged), module_(shader.module) {}

  void check(auto&& refuse) const { declared.check(refuse); }
  void for_each_resource(auto&& found) { declared.for_each_resource(found); }

  // Unreachable code is left out, and so stays as it is.
  void for_each_instruction(auto&& visit) {
    for (llvm::Function& function : module_) {
      if (function.isDeclaration()) continue;
      const llvm::DominatorTree dominators(function);
      dominators.updateDFSNumbers();
      ++here_.function;
      for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&function)) {
        here_.enter = dominators.getNode(block)->getDFSNumIn();
        here_.leave = dominators.getNode(block)->getDFSNumOut();
        for (llvm::Instruction& each : *block) visit(&each);
      }
    }
  }
  scope scope_of(instruction /*being visited*/) const { return here_; }
  void decode(instruction at, auto&& found) { reader.decode(*at, found); }

  static std::optional<std::uint64_t> as_constant(value operand) {
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(operand);
    return number ? std::optional(number->getZExtValue()) : std::nullopt;
  }
  static std::optional<sum<value>> as_sum(value operand) {
    namespace pattern = llvm::PatternMatch;
    value rest = nullptr;
    std::uint64_t added = 0;
    if (!operand->getType()->isIntegerTy(32) ||
        !pattern::match(operand, pattern::m_Add(pattern::m_Value(rest), pattern::m_ConstantInt(added))))
      return std::nullopt;
    return sum<value>{rest, static_cast<std::uint32_t>(added)};
  }

  static std::string describe(instruction at) {
    std::string text;
    llvm::raw_string_ostream(text) << *at;
    return "@" + at->getFunction()->getName().str() + ": " + llvm::StringRef(text).trim().str();
  }
  std::string describe(resource_name name) const {
    const bool is_buffer = name.kind <= resource_kind::uniform && name.id < resources.all().size();
    return std::string(name_of(name.kind)) + (is_buffer ? " " + resources.all()[name.id].name() : "");
  }

  static std::optional<declared_block> find_default_block() { return std::nullopt; }
  bool is_represented(resource_kind kind, representation form) const { return declared.is_represented(kind, form); }

  // The declarations change with the table and the default block, if at all.
  bool represent(resource_kind kind, representation form) {
    declared.represent(kind, form);
    return false;
  }

  std::uint32_t declare(const default_block& block) { return declared.declare(block); }
  std::uint32_t declare(const descriptor_table& table) { return declared.declare(table); }

  void replace(instruction at, value with) {
    llvm::IRBuilder<>& b = builder();
    if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(at)) {
      value success = b.CreateICmpEQ(with, exchange->getCompareOperand());
      with = b.CreateInsertValue(b.CreateInsertValue(llvm::UndefValue::get(at->getType()), with, 0), success, 1);
    }
    replaced_.emplace_back(at, b.CreateBitOrPointerCast(with, at->getType()));
  }
  void remove(instruction at) { replaced_.emplace_back(at, nullptr); }

  void finish() {
    erase_markers();
    for (llvm::Function& function : module_) drop_stale_facts(function);
    merged.resolve();
    llvm::SmallVector<llvm::WeakTrackingVH, 32> maybe_dead;
    for (const auto& [old, with] : replaced_) {
      if (with) old->replaceAllUsesWith(with);
      for (value operand : old->operands()) {
        if (llvm::isa<llvm::Instruction>(operand)) maybe_dead.emplace_back(operand);
      }
      old->eraseFromParent();
    }
    llvm::erase_if(maybe_dead, [](value each) { return !llvm::isa_and_nonnull<llvm::Instruction>(each); });
    llvm::RecursivelyDeleteTriviallyDeadInstructionsPermissive(maybe_dead);
    declared.retire();
    for (llvm::Function& function : llvm::make_early_inc_range(module_)) {
      if (function.isDeclaration() && function.use_empty() && function.getName().contains("shlower_"))
        function.eraseFromParent();
    }
  }

 private:
  // Memory is now reached by address, and a pointer out of bounds is no longer a mistake.
  void drop_stale_facts(llvm::Function& function) const {
    if (function.isDeclaration()) return;
    drop_memory_effects(function);
    for (llvm::Instruction& each : llvm::instructions(function)) {
      if (llvm::isa<llvm::GetElementPtrInst>(each) && resources.kind_of(&each)) each.dropPoisonGeneratingFlags();
      auto* call = llvm::dyn_cast<llvm::CallBase>(&each);
      if (call && (!call->getCalledFunction() || !call->getCalledFunction()->isDeclaration()))
        drop_memory_effects(*call);
    }
  }

  static void drop_memory_effects(auto& function_or_call) {
#if LLVM_VERSION_MAJOR >= 16
    function_or_call.removeFnAttr(llvm::Attribute::Memory);
#else
    for (const auto stale : {llvm::Attribute::ArgMemOnly, llvm::Attribute::InaccessibleMemOrArgMemOnly,
                             llvm::Attribute::ReadNone, llvm::Attribute::ReadOnly, llvm::Attribute::WriteOnly}) {
      function_or_call.removeFnAttr(stale);
    }
#endif
    function_or_call.removeFnAttr(llvm::Attribute::Speculatable);
  }

  llvm::Module& module_;
  scope here_;
  std::vector<std::pair<instruction, llvm::WeakTrackingVH>> replaced_;
};
static_assert(shlower::check_traits<shlower::llvm_ir::shader>());
