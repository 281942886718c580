// Times shlower beside SPIRV-Tools' bounds pass, words in to words out, on each folder of modules.
#include <benchmark/benchmark.h>

#include <spirv-tools/libspirv.h>
#include <chrono>
#include <filesystem>
#include <iostream>
#include <spirv-tools/optimizer.hpp>
#include <vector>

#include "files.hpp"
#include "lowering.hpp"

namespace {

using words = std::vector<std::uint32_t>;

bool run_shlower(const words& module) {
  shlower::spirv::shader shader{module};
  const bool done = static_cast<bool>(tool::lower(shader, {.references = true, .ssbo = true}));
  benchmark::DoNotOptimize(shader.words.data());
  return done;
}

// An optimizer runs its passes only once, so each module needs its own.
bool run_spirv_tools(const words& module) {
  spvtools::Optimizer optimizer(SPV_ENV_UNIVERSAL_1_6);
  optimizer.SetMessageConsumer([](auto&&... /*message*/) {});
  optimizer.RegisterPass(spvtools::CreateGraphicsRobustAccessPass());
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  words out;
  return optimizer.Run(module.data(), module.size(), &out, options);
}

// A refusal is quick, so only what both tools lower is timed.
std::vector<words> read_corpus(const std::string& folder) {
  std::vector<words> modules;
  std::size_t found = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".spv") continue;
    ++found;
    words module = tool::read_module(entry.path());
    shlower::spirv::shader lowered{module};
    if (tool::lower(lowered, {.references = true, .ssbo = true}).changed && run_spirv_tools(module))
      modules.push_back(std::move(module));
  }
  std::cout << folder << ": of " << found << " modules, " << modules.size()
            << " have a buffer and are lowered by both\n";
  return modules;
}

// The two take turns, so that a busy machine slows both alike.
void side_by_side(benchmark::State& state, const std::vector<words>& modules) {
  const auto seconds_for = [&](auto&& run) {
    const auto start = std::chrono::steady_clock::now();
    for (const words& module : modules) run(module);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  double ours = 0;
  double theirs = 0;
  double megabytes = 0;
  while (state.KeepRunning()) {
    ours += seconds_for(run_shlower);
    theirs += seconds_for(run_spirv_tools);
    for (const words& module : modules) megabytes += 4e-6 * static_cast<double>(module.size());
  }
  state.counters["shlower_MB/s"] = megabytes / ours;
  state.counters["spirv_tools_MB/s"] = megabytes / theirs;
  state.counters["ratio"] = theirs / ours;
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  if (argc < 2) {
    std::cerr << "usage: spirv-bench FOLDER...  (each is searched for .spv files)\n";
    return 2;
  }
  std::cout << spvSoftwareVersionDetailsString() << '\n';
  for (const std::string& folder : std::vector<std::string>(argv + 1, argv + argc)) {
    const std::vector<words> modules = read_corpus(folder);
    if (modules.empty()) return 1;
    benchmark::RegisterBenchmark(folder.c_str(), side_by_side, modules)->MinTime(2)->Unit(benchmark::kMillisecond);
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "spirv-bench: error: " << error.what() << '\n';
  return 1;
}
