// Named metadata that says what has been lowered, since the result looks like any other code.
#pragma once

#include <llvm/IR/Module.h>

#include <string>

#include "shlower/ops/resource.hpp"

namespace shlower::llvm_ir::detail {

inline std::string mark_of(resource_kind kind, representation form) {
  return "shlower." + llvm::StringRef(name_of(kind)).lower() +
         (form == representation::bytes ? "s_by_offset" : "s_are_lowered");
}

inline bool is_marked(const llvm::Module& module, resource_kind kind, representation form) {
  return module.getNamedMetadata(mark_of(kind, form)) != nullptr;
}

}  // namespace shlower::llvm_ir::detail
