// Checks one kernel in each way that it can be built.
#pragma once

#include "adapters/llvm/kernel.hpp"
#include "support/catch.hpp"

namespace test {

// With each LLVM, unoptimized and optimized, and with each kind of check.
void for_each_build(const std::string& source, const std::string& file, auto&& check, const std::string& flags = "") {
  const std::string pass = GENERATE("shlower<uniform=5>", "shlower<uniform=5;check-by-branch>");
  for (const toolchain& tools : toolchains()) {
    for (const char* level : {"-O0", "-O2"}) {
      CAPTURE(tools.bin, level, pass);
      check(kernel(tools, source, {level, file, pass, "-g " + flags}));
    }
  }
}

// Binds the kernel's first arguments to the buffers, and returns them as it leaves them.
std::vector<words> run_with(const kernel& lowered, const std::vector<words>& buffers, auto... arguments) {
  std::vector<guarded_memory> memory;
  for (const words& each : buffers) {
    const std::string name = "run." + std::to_string(memory.size());
    lowered.bind(name, memory.emplace_back(bytes_of(each), true));
  }
  lowered.run(arguments...);
  std::vector<words> after;
  for (const guarded_memory& each : memory) {
    CHECK(each.is_intact());
    after.push_back(numbers_in(each.content()));
  }
  return after;
}

// What the plugin says, which must refuse with each LLVM.
inline std::string refusal(const std::string& source, const kernel_options& options = {}) {
  std::string said;
  for (const toolchain& tools : toolchains()) {
    const folder work;
    const finished done = lower_kernel(work, tools, source, options);
    CAPTURE(tools.bin, source, options.level, done.err);
    CHECK(done.status == 1);
    if (said.empty()) said = done.err;
  }
  return said;
}

}  // namespace test
