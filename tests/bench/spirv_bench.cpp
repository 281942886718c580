// Times shlower beside SPIRV-Tools: words in to words out on folders of modules and on generated ones,
// and as whole processes.
#include <spirv-tools/libspirv.h>

#include <cstdio>
#include <iostream>
#include <memory>
#include <spirv-tools/optimizer.hpp>
#include <vector>

#include "files.hpp"
#include "lowering.hpp"
#include "race.hpp"
#include "spirv_workload.hpp"
#include "support/process.hpp"

namespace {

using words = std::vector<std::uint32_t>;
using bench::workload;

const tool::settings buffers_only{.references = true, .ssbo = true, .table_options = {.size_limit = UINT32_MAX}};

bool run_shlower(const words& module, tool::lowerer& lowerer) {
  shlower::spirv::shader shader{module};
  const bool changed = lowerer(shader).changed;
  benchmark::DoNotOptimize(shader.words.data());
  return changed;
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
  tool::lowerer lowerer(buffers_only);
  for (const std::string& path : bench::modules_in(folder)) {
    words module = tool::read_module(path);
    if (run_shlower(module, lowerer) && run_spirv_tools(module)) modules.push_back(std::move(module));
  }
  if (modules.empty()) throw std::runtime_error(folder + " has no module with a buffer that both tools lower");
  return modules;
}

// `ours` may lower more than the bounds pass does.
void side_by_side(const std::string& label, const std::vector<words>& all, const tool::settings& ours, int rounds) {
  const auto modules = std::make_shared<std::vector<words>>(all);
  const auto over_all = [=](auto run) {
    return [=] { return bench::seconds_for([&] { std::ranges::for_each(*modules, run); }); };
  };
  const auto lower = [label, kept = std::make_shared<tool::lowerer>(ours)](const words& module) {
    if (!run_shlower(module, *kept)) throw std::runtime_error(label + " is refused");
  };
  bench::race(label, {over_all(lower), over_all(run_spirv_tools)}, rounds, [=](const std::vector<double>& seconds) {
    double megabytes = 0;
    for (const words& module : *modules) megabytes += 4e-6 * static_cast<double>(module.size());
    std::printf("%s modules=%zu shlower_MB/s=%.0f spirv_tools_MB/s=%.1f ratio=%.1f\n", label.c_str(), modules->size(),
                megabytes / seconds[0], megabytes / seconds[1], seconds[1] / seconds[0]);
  });
}

void go_wide() {
  const auto generated = [](const std::string& name, const bench::spirv_shape& shape,
                            const tool::settings& ours = buffers_only) {
    side_by_side("spirv-wide " + name, {build_spirv(shape)}, ours, 9);
  };
  generated("tiny", {{workload::robust, 4}});
  generated("references", {{workload::references}});
  generated("robust", {{workload::robust}});
  generated("by-branch", {{workload::robust}}, {.ssbo = true, .ssbo_options = {shlower::bounds_check::branch}});
  generated("by-view", {{workload::robust}}, {.references = true});
  generated("deep-types", {.shape = {workload::robust}, .nesting = 200});
  generated("many-resources", {.shape = {workload::robust, 20000}, .buffers = 10000});
  generated("many-functions", {.shape = {workload::robust, 5}, .functions = 5000});
  generated("many-blocks", {{workload::robust, 50000, true}});
  generated("array-copies", {.shape = {workload::robust, 1}, .functions = 200, .copied_vectors = 1'000'000});
  generated("run-time-samplers", {{workload::images}}, {});
  generated("plain-memory", {{workload::images}}, {.plain_memory = true});
  generated("samplers-in-many-functions", {.shape = {workload::images, 3}, .functions = 2000}, {});
}

void measure_growth(workload kind) {
  const auto at = [kind](std::uint32_t accesses) -> bench::contender {
    return [accesses, module = bench::build_spirv({{kind, accesses}}),
            kept = std::make_shared<tool::lowerer>(tool::settings{})] {
      return bench::seconds_for([&] { run_shlower(module, *kept); }) / accesses;
    };
  };
  const std::string label = "growth spirv " + std::string(name_of(kind));
  bench::race(label, {at(1000), at(100000)}, 9, [=](const std::vector<double>& seconds) {
    std::printf("%s per_access=%.2f ns=%.0f\n", label.c_str(), seconds[1] / seconds[0], seconds[0] * 1e9);
  });
}

void race_processes() {
  const auto work = std::make_shared<test::folder>();
  const words dense = bench::build_spirv({{workload::robust, 100000}});
  work->write("in.spv", tool::bytes_of(dense));
  const auto command = [=](const std::string& line) -> bench::contender {
    return [=] {
      return bench::seconds_for([&] {
        if (work->run(line + " in.spv -o out.spv").status != 0) throw std::runtime_error(line + " failed");
      });
    };
  };
  bench::race("process", {command("shlower-spirv"), command("'" SHLOWER_SPIRV_OPT "' --skip-validation")}, 9,
              [size = dense.size()](const std::vector<double>& seconds) {
                std::printf("process MB=%.1f shlower_ms=%.0f spirv_opt_ms=%.0f ratio=%.1f\n",
                            4e-6 * static_cast<double>(size), 1e3 * seconds[0], 1e3 * seconds[1],
                            seconds[1] / seconds[0]);
              });
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  std::puts(spvSoftwareVersionDetailsString());
  for (const std::string& folder : std::vector<std::string>(argv + 1, argv + argc))
    side_by_side("spirv " + folder, read_corpus(folder), buffers_only, 7);
  race_processes();
  go_wide();
  for (const workload kind : {workload::references, workload::robust, workload::images}) measure_growth(kind);
  bench::run_races();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "spirv-bench: error: " << error.what() << '\n';
  return 1;
}
