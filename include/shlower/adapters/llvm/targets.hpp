// What GPU targets and their languages add to plain LLVM IR.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace shlower::llvm_ir::detail {

inline bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// The address space whose pointers can lead into any other.
inline std::optional<unsigned> generic_space_of(const llvm::Module& module) {
  if (starts_with_any(module.getTargetTriple(), {"nvptx", "amdgcn"})) return 0;
  if (starts_with_any(module.getTargetTriple(), {"spir"}) || module.getNamedMetadata("opencl.ocl.version")) return 4;
  return std::nullopt;
}

inline bool is_kernel(const llvm::Function& function) {
  const llvm::CallingConv::ID convention = function.getCallingConv();
  if (convention == llvm::CallingConv::SPIR_KERNEL || convention == llvm::CallingConv::AMDGPU_KERNEL ||
      convention == llvm::CallingConv::PTX_Kernel)
    return true;
  const llvm::NamedMDNode* notes = function.getParent()->getNamedMetadata("nvvm.annotations");
  return notes && llvm::any_of(notes->operands(), [&](const llvm::MDNode* note) {
           const auto says_kernel = [](const llvm::MDOperand& each) {
             const auto* key = llvm::dyn_cast_or_null<llvm::MDString>(each.get());
             return key && key->getString() == "kernel";
           };
           return llvm::any_of(note->operands(), says_kernel) &&
                  llvm::mdconst::dyn_extract_or_null<llvm::Function>(note->getOperand(0)) == &function;
         });
}

// A pointer that a kernel's caller chooses, and not the address of an argument that is passed by value.
inline bool is_kernel_pointer(const llvm::Value* pointer) {
  const auto* argument = llvm::dyn_cast<llvm::Argument>(pointer);
  return argument && !argument->hasPointeeInMemoryValueAttr() && is_kernel(*argument->getParent());
}

// Lists and marks that the compiler keeps for itself, and OpenCL images, lie in the SSBO space too.
inline bool is_no_buffer(const llvm::Value& base) {
  const auto* argument = llvm::dyn_cast<llvm::Argument>(&base);
  if (!argument) return starts_with_any(base.getName(), {"llvm.", "__hip_cuid_", "__clang_gpu_used_external"});
  const llvm::MDNode* types = argument->getParent()->getMetadata("kernel_arg_base_type");
  if (!types || argument->getArgNo() >= types->getNumOperands()) return false;
  const auto* type = llvm::dyn_cast_or_null<llvm::MDString>(types->getOperand(argument->getArgNo()).get());
  return type && starts_with_any(type->getString(), {"image1d_", "image2d_", "image3d_"}) &&
         !type->getString().contains('*');
}

// A call to one of OpenCL's image functions, or to a target's texture unit.
inline bool is_foreign_image_call(const llvm::CallBase& call) {
  const llvm::Function* callee = call.getCalledFunction();
  return callee && callee->isDeclaration() &&
         (callee->getName().contains("ocl_image") || callee->getName().contains("__spirv_Image") ||
          starts_with_any(callee->getName(), {"llvm.amdgcn.image.", "__ockl_image_", "llvm.nvvm.tex.",
                                              "llvm.nvvm.tld4.", "llvm.nvvm.suld.", "llvm.nvvm.sust."}));
}

}  // namespace shlower::llvm_ir::detail
