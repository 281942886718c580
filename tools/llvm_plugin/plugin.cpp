// opt -load-pass-plugin shlower-llvm.so -passes='shlower<ssbo=1;ubo=2;uniform=3>'
#include <llvm/IR/PassManager.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

#include <optional>
#include <shlower/adapters/llvm.hpp>
#include <shlower/shlower.hpp>

namespace {

struct settings {
  shlower::llvm_ir::options spaces;
  std::optional<shlower::lower_uniforms> uniforms = shlower::lower_uniforms{};
  std::optional<shlower::lower_images> images = shlower::lower_images{};
  std::optional<shlower::lower_alu> alu;
  std::optional<shlower::lower_atomics> atomics;
  shlower::lower_ssbo ssbo;
  shlower::lower_descriptors table;

  // Returns false if there is no such option.
  bool set(llvm::StringRef option) {
    const auto [name, text] = option.split('=');
    unsigned number = 0;
    if (text.getAsInteger(10, number)) return set_flag(option);
    if (name == "ssbo")
      spaces.ssbo_space = number;
    else if (name == "ubo")
      spaces.ubo_space = number;
    else if (name == "uniform")
      spaces.uniform_space = number;
    else if (name == "image-capacity" && number != 0)
      spaces.image_capacity = number;
    else if (name == "table-limit")
      table.size_limit = number;
    else if (name == "buffer-alignment")
      ssbo.base_alignment = spaces.ssbo_alignment = number;
    else
      return false;
    return true;
  }

  bool set_flag(llvm::StringRef name) {
    if (name == "unchecked")
      ssbo.bounds = shlower::bounds_check::unchecked;
    else if (name == "check-by-branch")
      ssbo.bounds = shlower::bounds_check::branch;
    else if (name == "alu")
      alu.emplace();
    else if (name == "atomics")
      atomics.emplace();
    else if (name == "no-ssbo")
      ssbo.ssbos = false;
    else if (name == "no-uniforms")
      uniforms.reset();
    else if (name == "no-images")
      images.reset();
    else
      return false;
    return true;
  }
};

auto lowerer_for(const settings& chosen) {
  // SSBOs that stay bound are left as they are, unless their atomics have to change.
  const shlower::lower_references references{.ssbos = chosen.ssbo.ssbos || chosen.atomics};
  return shlower::lowerer(chosen.alu, references, chosen.uniforms, chosen.images, shlower::lower_texels{},
                          chosen.atomics, chosen.ssbo, chosen.table);
}

// A pass manager serves one thread, so the pass can keep its lowerer from one module to the next.
class lowering : public llvm::PassInfoMixin<lowering> {
 public:
  explicit lowering(const settings& chosen) : spaces_(chosen.spaces), lowerer_(lowerer_for(chosen)) {}

  static bool isRequired() { return true; }

  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) {
    shlower::llvm_ir::shader shader{module, spaces_};
    const shlower::result result = lowerer_(shader);
    std::string problems;
    for (const shlower::diagnostic& each : result.diagnostics) problems += "\n  " + each.text();
    if (!result) module.getContext().emitError("shlower refused the module:" + problems);
    return result.changed ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
  }

 private:
  shlower::llvm_ir::options spaces_;
  decltype(lowerer_for({})) lowerer_;
};

bool parse(llvm::StringRef name, llvm::ModulePassManager& passes,
           llvm::ArrayRef<llvm::PassBuilder::PipelineElement> /*inner*/) {
  if (!name.consume_front("shlower") || !(name.empty() || (name.consume_front("<") && name.consume_back(">"))))
    return false;
  llvm::SmallVector<llvm::StringRef> options;
  name.split(options, ';', -1, false);
  settings chosen;
  for (const llvm::StringRef option : options) {
    if (chosen.set(option)) continue;
    llvm::errs()
        << "shlower has no option '" << option
        << "'. It has ssbo=N, ubo=N, uniform=N, image-capacity=N, table-limit=N, "
        << "buffer-alignment=N, unchecked, check-by-branch, alu, atomics, no-ssbo, no-uniforms and no-images.\n";
    return false;
  }
  passes.addPass(lowering(chosen));
  return true;
}

}  // namespace

extern "C" LLVM_ATTRIBUTE_WEAK llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "shlower", SHLOWER_VERSION,
          [](llvm::PassBuilder& builder) { builder.registerPipelineParsingCallback(parse); }};
}
