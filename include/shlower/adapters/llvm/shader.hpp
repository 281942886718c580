// An LLVM module to lower, and which of its address spaces hold resources.
#pragma once

#include <llvm/IR/Module.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower::llvm_ir {

struct options {
  unsigned ssbo_space = 1;
  unsigned ubo_space = 2;  // the table and the default block go here too
  std::optional<unsigned> uniform_space{};

  // If an image, or a sampler, is chosen at run time, all of them get a heap, or else this many table entries.
  std::uint32_t image_capacity = 0;

  // What every SSBO's address is a multiple of. Up to this, an access may claim more than its source did.
  std::uint32_t ssbo_alignment = 1;
};

struct shader {
  llvm::Module& module;
  llvm_ir::options options{};
};

// Each names a global that the driver fills, and the metadata that says what lies where in it.
inline constexpr std::string_view table_name = "shlower_table";
inline constexpr std::string_view default_block_name = "shlower_uniforms";

}  // namespace shlower::llvm_ir
