// Compiles a kernel with Clang, lowers it with the plugin, and runs it in a JIT.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "support/process.hpp"

namespace test {

struct toolchain {
  std::string bin;
  std::string plugin;
};

// One for each LLVM that the plugin was built for.
std::vector<toolchain> toolchains();

struct kernel_options {
  std::string level = "-O2";
  std::string file = "kernel.c";  // or .cl, .cu, .hip or .ll
  std::string pass = "shlower<uniform=5>";
  std::string flags{};
};

// Leaves lowered.ll in the folder, if LLVM's verifier passes it. C gets vector types, and SSBO, UBO
// and UNIFORM for the address spaces.
finished lower_kernel(const folder& work, const toolchain& tools, const std::string& source,
                      const kernel_options& options);

// Memory that ends, or starts, at a page that faults.
class guarded_memory {
 public:
  guarded_memory(const bytes& content, bool at_end, std::size_t misalignment = 0);

  std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(content_.data()); }
  bytes content() const { return {content_.begin(), content_.end()}; }
  // Alignment can leave a gap before the guard.
  bool is_intact() const;

 private:
  std::shared_ptr<void> mapping_;
  std::span<std::uint8_t> usable_;
  std::span<std::uint8_t> content_;
};

class kernel {
 public:
  kernel(const toolchain& tools, const std::string& source, const kernel_options& options = {});

  const std::string& text() const { return text_; }
  bool has(const std::string& name) const { return offsets_.contains(name); }

  // Write to the table or to the default block, where the metadata says.
  void bind(const std::string& name, const guarded_memory& buffer) const;
  void write_entry(const std::string& name, std::span<const std::uint32_t> descriptor) const;
  void write_uniform(const std::string& name, const bytes& content) const;

  std::uint8_t* global(const std::string& name) const;

  // Calls `run`. Pointer arguments in the SSBO space may be null, since the table replaces them.
  template <class... Arguments>
  void run(Arguments... arguments) const {
    reinterpret_cast<void (*)(Arguments...)>(global("run"))(arguments...);
  }

 private:
  std::string text_;
  std::map<std::string, std::uint32_t> offsets_;
  std::shared_ptr<void> jit_;
  guarded_memory zeros_{bytes(4096), true};
  guarded_memory scratch_{bytes(4096), true};
};

}  // namespace test
