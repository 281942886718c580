#include "adapters/llvm/kernel.hpp"

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <shlower/data/bits.hpp>
#include <shlower/data/buffer_descriptor.hpp>

#include "support/catch.hpp"

namespace test {
namespace {

constexpr std::uint8_t filler = 0xA5;

const char* const c_prelude = R"(
  #define SSBO __attribute__((address_space(1)))
  #define UBO __attribute__((address_space(2)))
  #define UNIFORM __attribute__((address_space(5)))
  typedef unsigned uint;
  typedef uint uint2 __attribute__((ext_vector_type(2)));
  typedef uint uint4 __attribute__((ext_vector_type(4)));
  typedef int int4 __attribute__((ext_vector_type(4)));
  typedef float float4 __attribute__((ext_vector_type(4)));
)";

void require(LLVMErrorRef error) {
  if (error) FAIL(LLVMGetErrorMessage(error));
}

void read_offsets(LLVMModuleRef module, const char* list, std::map<std::string, std::uint32_t>& offsets) {
  std::vector<LLVMValueRef> nodes(LLVMGetNamedMetadataNumOperands(module, list));
  LLVMGetNamedMetadataOperands(module, list, nodes.data());
  for (LLVMValueRef node : nodes) {
    std::array<LLVMValueRef, 3> fields{};
    LLVMGetMDNodeOperands(node, fields.data());
    unsigned length = 0;
    const char* name = LLVMGetMDString(fields[0], &length);
    offsets[{name, length}] = static_cast<std::uint32_t>(LLVMConstIntGetZExtValue(fields[1]));
  }
}

}  // namespace

std::vector<toolchain> toolchains() { return {SHLOWER_TOOLCHAINS}; }

finished lower_kernel(const folder& work, const toolchain& tools, const std::string& source,
                      const kernel_options& options) {
  work.write(options.file, (options.file.ends_with(".c") ? c_prelude : "") + source);
  if (options.file != "kernel.ll") {
    const std::string language = options.file.ends_with(".cl") ? "-cl-std=CL1.2 -Xclang -ffake-address-space-map " : "";
    const finished compiled = work.run(tools.bin + "/clang -S -emit-llvm -o kernel.ll " + language + options.level +
                                       " " + options.flags + " " + options.file);
    INFO(compiled.err);
    REQUIRE(compiled.status == 0);
  }
  return work.run(tools.bin + "/opt -load-pass-plugin '" + tools.plugin + "' -passes='" + options.pass +
                  ",verify' -S kernel.ll -o lowered.ll");
}

guarded_memory::guarded_memory(const bytes& content, bool at_end, std::size_t misalignment) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = shlower::round_up(content.size() + misalignment + 1, page);
  auto* start =
      static_cast<std::uint8_t*>(mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mapping_.reset(start, [=](void* old) { munmap(old, usable + 2 * page); });
  usable_ = {start + page, usable};
  REQUIRE(mprotect(usable_.data(), usable, PROT_READ | PROT_WRITE) == 0);
  std::ranges::fill(usable_, filler);
  content_ = usable_.subspan(
      misalignment + (at_end ? usable - shlower::round_up(content.size() + misalignment, 16) : 0), content.size());
  std::ranges::copy(content, content_.begin());
}

bool guarded_memory::is_intact() const {
  return std::ranges::count(usable_, filler) - std::ranges::count(content_, filler) ==
         static_cast<std::ptrdiff_t>(usable_.size() - content_.size());
}

kernel::kernel(const toolchain& tools, const std::string& source, const kernel_options& options) {
  const folder work;
  const finished lowered = lower_kernel(work, tools, source, options);
  INFO(tools.bin << ' ' << options.level << '\n' << lowered.err);
  REQUIRE(lowered.status == 0);
  text_ = work.read("lowered.ll");

  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMOrcLLJITRef jit = nullptr;
  require(LLVMOrcCreateLLJIT(&jit, nullptr));
  jit_.reset(jit, LLVMOrcDisposeLLJIT);
  LLVMOrcDefinitionGeneratorRef process = nullptr;
  require(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(&process, LLVMOrcLLJITGetGlobalPrefix(jit), nullptr,
                                                               nullptr));
  LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(jit), process);

  LLVMOrcThreadSafeContextRef context = LLVMOrcCreateNewThreadSafeContext();
  LLVMModuleRef module = nullptr;
  char* message = nullptr;
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(text_.data(), text_.size(), "lowered.ll");
  if (LLVMParseIRInContext(LLVMOrcThreadSafeContextGetContext(context), buffer, &module, &message) != 0) FAIL(message);
  LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(jit));
  LLVMSetTarget(module, LLVMOrcLLJITGetTripleString(jit));
  LLVMSetFunctionCallConv(LLVMGetNamedFunction(module, "run"), LLVMCCallConv);
  read_offsets(module, "shlower_table", offsets_);
  const bool has_table = !offsets_.empty();
  read_offsets(module, "shlower_uniforms", offsets_);
  require(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                      LLVMOrcCreateNewThreadSafeModule(module, context)));
  LLVMOrcDisposeThreadSafeContext(context);

  if (has_table)
    std::memcpy(global("shlower_table"),
                shlower::make_pages_descriptor(zeros_.address(), scratch_.address()).words.data(), 16);
}

std::uint8_t* kernel::global(const std::string& name) const {
  LLVMOrcExecutorAddress address = 0;
  require(LLVMOrcLLJITLookup(static_cast<LLVMOrcLLJITRef>(jit_.get()), &address, name.c_str()));
  return reinterpret_cast<std::uint8_t*>(address);
}

void kernel::bind(const std::string& name, const guarded_memory& buffer) const {
  write_entry(name, shlower::make_buffer_descriptor(buffer.address(), buffer.content().size(), 1).words);
}

void kernel::write_entry(const std::string& name, std::span<const std::uint32_t> descriptor) const {
  std::memcpy(global("shlower_table") + offsets_.at(name), descriptor.data(), descriptor.size_bytes());
}

void kernel::write_uniform(const std::string& name, const bytes& content) const {
  std::ranges::copy(content, global("shlower_uniforms") + offsets_.at(name));
}

}  // namespace test
