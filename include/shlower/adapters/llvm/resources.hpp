// A module's resources, and which of them a pointer can point into.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "shlower/adapters/llvm/pointer_sources.hpp"
#include "shlower/adapters/llvm/shader.hpp"
#include "shlower/adapters/llvm/targets.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower::llvm_ir::detail {

// Named metadata that says what has been lowered, since the result looks like any other code.
inline std::string mark_of(resource_kind kind, representation form) {
  return "shlower." + llvm::StringRef(name_of(kind)).lower() +
         (form == representation::bytes ? "s_by_offset" : "s_are_lowered");
}

inline bool is_marked(const llvm::Module& module, resource_kind kind, representation form) {
  return module.getNamedMetadata(mark_of(kind, form)) != nullptr;
}

// A global, or an argument of a function that nothing in the module calls.
struct buffer {
  llvm::Value* base;
  resource_kind kind;

  std::string name() const {
    const auto* argument = llvm::dyn_cast<llvm::Argument>(base);
    return argument ? argument->getParent()->getName().str() + "." + std::to_string(argument->getArgNo())
                    : base->getName().str();
  }

  bool has_content() const {
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(base);
    return global && global->hasInitializer() && !global->getInitializer()->isNullValue();
  }
};

class resource_list {
 public:
  // Resources of one kind are consecutive.
  explicit resource_list(const shader& input)
      : options_(input.options),
        generic_space_(generic_space_of(input.module)),
        has_ssbos_(!is_marked(input.module, resource_kind::ssbo, representation::address)),
        has_uniforms_(!is_marked(input.module, resource_kind::uniform, representation::default_block)) {
    if (generic_space_ == options_.ssbo_space || generic_space_ == options_.ubo_space ||
        generic_space_ == options_.uniform_space)
      generic_space_.reset();
    for (const resource_kind kind : {resource_kind::ssbo, resource_kind::ubo, resource_kind::uniform}) {
      const auto consider = [&](llvm::Value& candidate) {
        if (declared_kind(candidate) == kind) add(&candidate, kind);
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

  // Once a kind is lowered, its address space holds plain memory.
  bool lowers(resource_kind kind) const { return kind == resource_kind::ssbo ? has_ssbos_ : has_uniforms_; }
  std::optional<unsigned> generic_space() const { return generic_space_; }

  // A generic pointer has a kind only if it can come from nothing but SSBOs.
  std::optional<resource_kind> kind_of(llvm::Value* pointer) const {
    if (!pointer->getType()->isPtrOrPtrVectorTy()) return std::nullopt;
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    if (space != generic_space_) return kind_in(space);
    const auto found = origins(pointer);
    return !found.empty() && are_all(found, resource_kind::ssbo) ? std::optional(resource_kind::ssbo) : std::nullopt;
  }

  bool are_all(llvm::ArrayRef<std::uint32_t> ids, resource_kind kind) const {
    return llvm::all_of(ids, [&](std::uint32_t id) { return all_[id].kind == kind; });
  }

  // The resources that a pointer can come from. Empty if it can come from anywhere else.
  llvm::SmallVector<std::uint32_t, 2> origins(llvm::Value* pointer) const {
    llvm::SmallVector<std::uint32_t, 2> found;
    const auto is_known = [&](llvm::Value* source, bool is_root) {
      const std::optional<std::uint32_t> id = is_root ? id_of(source) : std::nullopt;
      if (id) found.push_back(*id);
      return id || !is_root;
    };
    if (!all_sources(pointer, is_known)) found.clear();
    return found;
  }

 private:
  std::optional<resource_kind> kind_in(unsigned space) const {
    if (space == options_.ssbo_space && has_ssbos_) return resource_kind::ssbo;
    if (space == options_.ubo_space) return resource_kind::ubo;
    return space == options_.uniform_space && has_uniforms_ ? std::optional(resource_kind::uniform) : std::nullopt;
  }

  // A kernel's generic argument leads into global memory.
  std::optional<resource_kind> declared_kind(const llvm::Value& base) const {
    if (!base.getType()->isPointerTy() || is_no_buffer(base)) return std::nullopt;
    const unsigned space = base.getType()->getPointerAddressSpace();
    return kind_in(space == generic_space_ && is_kernel_pointer(&base) ? options_.ssbo_space : space);
  }

  const options& options_;
  std::optional<unsigned> generic_space_;
  bool has_ssbos_;
  bool has_uniforms_;
  std::vector<buffer> all_;
  llvm::DenseMap<llvm::Value*, std::uint32_t> ids_;
};

}  // namespace shlower::llvm_ir::detail
