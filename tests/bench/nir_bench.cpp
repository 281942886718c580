// Times shlower beside Mesa's own passes, on Mesa's IR: generated shaders, and the modules in each folder given.
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <iostream>
#include <memory>
#include <shlower/adapters/nir.hpp>
#include <shlower/shlower.hpp>
#include <stdexcept>
#include <system_error>

#include "files.hpp"
#include "nir_import.hpp"
#include "nir_workload.hpp"
#include "race.hpp"

extern "C" bool ac_nir_lower_image_opcodes(nir_shader* shader);

namespace {

using namespace shlower;
using bench::workload;
using owned = std::shared_ptr<nir_shader>;
using nir_pass = std::function<void(nir_shader*)>;

owned own(nir_shader* shader) { return {shader, ralloc_free}; }
bool includes(workload kind, workload part) { return kind == part || kind == workload::mixed; }

// Each side runs only the passes that the workload needs.
void run_mesa(nir_shader* shader, workload kind) {
  const bool checks = includes(kind, workload::robust);
  if (checks || kind == workload::references) {
    nir_lower_explicit_io(shader, static_cast<nir_variable_mode>(nir_var_mem_ubo | nir_var_mem_ssbo),
                          nir_address_format_32bit_index_offset);
  }
  if (includes(kind, workload::uniforms)) nir_lower_uniforms_to_ubo(shader, false, false);
  nir_lower_robust_access_options robust{};
  robust.lower_ssbo = true;
  if (checks) nir_lower_robust_access(shader, &robust);
  if (checks || kind == workload::ssbo) nir_lower_ssbo(shader);
#ifdef SHLOWER_HAS_MESA_AMD
  if (!includes(kind, workload::images)) return;
  ac_nir_lower_image_opcodes(shader);
  nir_metadata_preserve(nir_shader_get_entrypoint(shader), nir_metadata_none);
#endif
}

auto lowerer_for(workload kind) {
  const bool checks = includes(kind, workload::robust);
  return lowerer(
      when(checks || kind == workload::references, lower_references{}),
      when(includes(kind, workload::uniforms), lower_uniforms{.size_limit = UINT32_MAX}),
      when(includes(kind, workload::images), lower_images{cdna_images}),
      when(checks || kind == workload::ssbo, lower_ssbo{checks ? bounds_check::select_page : bounds_check::unchecked}));
}

struct page_address {
  nir_def* operator()(nir_builder* b, page which) const {
    return nir_imm_int64(b, which == page::zeros ? 0x10000 : 0x20000);
  }
};

void run_shlower(nir_shader* input, auto&& passes) {
  nir::shader<page_address> shader{input};
  if (const result done = passes(shader); !done) throw std::runtime_error(done.diagnostics.front().text());
}

// All copies of the result share one lowerer.
auto kept_lowerer(workload kind) {
  return [passes = std::make_shared<decltype(lowerer_for(kind))>(lowerer_for(kind))](nir_shader* shader) {
    run_shlower(shader, *passes);
  };
}

// What `lower` does: nothing is kept from one shader to the next.
auto fresh_lowerer(workload kind) {
  return [kind](nir_shader* shader) { run_shlower(shader, lowerer_for(kind)); };
}

owned clone(const owned& shader) { return own(nir_shader_clone(nullptr, shader.get())); }

// Each shader is as warm in the cache as the pass before would leave it.
bench::contender timed(const std::vector<owned>& inputs, const nir_pass& run) {
  return [=] {
    double seconds = 0;
    for (const owned& input : inputs) {
      const owned copy = clone(input);
      seconds += bench::seconds_for([&] { run(copy.get()); });
    }
    return seconds;
  };
}

void compare_with_mesa(const std::string& label, const std::vector<owned>& inputs, workload kind, const nir_pass& ours,
                       int rounds, const std::string& note = "") {
  const auto theirs = [=](nir_shader* shader) { run_mesa(shader, kind); };
  const auto cleaned = [=](nir_shader* shader) {
    theirs(shader);
    bench::clean_once(shader);
  };
  const auto report = [=](const std::vector<double>& seconds) {
    double our_alu = 0;
    double their_alu = 0;
    for (const owned& input : inputs) {
      const owned lowered = clone(input);
      const owned optimized = clone(input);
      ours(lowered.get());
      nir_validate_shader(lowered.get(), "after shlower");
      theirs(optimized.get());
      bench::optimize(optimized.get());
      our_alu += bench::count_alu(lowered.get());
      their_alu += bench::count_alu(optimized.get());
    }
    std::printf("%s vs_passes=%.2f vs_cleaned=%.2f alu=%.3f%s\n", label.c_str(), seconds[1] / seconds[0],
                seconds[2] / seconds[0], our_alu / their_alu, note.c_str());
  };
  bench::race(label, {timed(inputs, ours), timed(inputs, theirs), timed(inputs, cleaned)}, rounds, report);
}

// Several shaders are successive windows of the workload's accesses, so no two are alike.
void compare_generated(const std::string& line, bench::shape shape, const nir_pass& ours, std::uint32_t count = 1) {
  std::vector<owned> inputs;
  for (; inputs.size() < count; shape.skipped += shape.accesses) inputs.push_back(own(build_nir(shape)));
  compare_with_mesa(line + " " + std::string(name_of(shape.kind)), inputs, shape.kind, ours,
                    static_cast<int>(100000 / (count * shape.accesses)) + 1);
}

// Mesa aborts on some modules, so each is first tried in a process of its own. Gives what `run` returns, or -1.
int rehearse(auto&& run) {
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) {
    close(STDERR_FILENO);
    std::_Exit(run());
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

enum verdict : std::uint8_t { both_lower, mesa_fails, no_buffer, shlower_refuses, verdict_count };

verdict try_both(const std::vector<std::uint32_t>& module) noexcept {
  nir_shader* imported = bench::import_spirv(module);
  if (!imported) return mesa_fails;
  const owned input = own(imported);
  const owned theirs = clone(input);
  if (!bench::has_buffer_references(imported)) return no_buffer;
  run_mesa(theirs.get(), workload::robust);
  nir_validate_shader(theirs.get(), "after Mesa's passes");
  bench::optimize(theirs.get());
  if (bench::has_buffer_references(theirs.get())) return mesa_fails;
  nir::shader<page_address> ours{imported};
  return lowerer_for(workload::robust)(ours) && !bench::has_buffer_references(imported) ? both_lower : shlower_refuses;
}

// Both sides lower references and checked SSBOs, as in the workload `robust`.
void compare_real(const std::string& folder) {
  std::vector<owned> inputs;
  std::array<unsigned, verdict_count> counts{};
  for (const std::string& path : bench::modules_in(folder)) {
    const std::vector<std::uint32_t> module = tool::read_module(path);
    const int status = rehearse([&] { return try_both(module); });
    ++counts.at(status < 0 ? mesa_fails : static_cast<verdict>(status));
    if (status == both_lower) inputs.push_back(clone(own(bench::import_spirv(module))));
  }
  const std::string label = "nir " + std::filesystem::canonical(folder).filename().string();
  const std::string note =
      " modules=" + std::to_string(counts[both_lower]) + " no_buffer=" + std::to_string(counts[no_buffer]) +
      " mesa_fails=" + std::to_string(counts[mesa_fails]) + " refused=" + std::to_string(counts[shlower_refuses]);
  if (inputs.empty()) {
    std::printf("%s has nothing to time:%s\n", label.c_str(), note.c_str());
    return;
  }
  compare_with_mesa(label, inputs, workload::robust, kept_lowerer(workload::robust), inputs.size() > 1000 ? 5 : 21,
                    note);
}

void measure_growth(workload kind) {
  const auto at = [kind](std::uint32_t accesses) -> bench::contender {
    return [=, input = owned(), ours = kept_lowerer(kind)]() mutable {
      if (!input) input = own(bench::build_nir({kind, accesses}));
      return timed({input}, ours)() / accesses;
    };
  };
  const std::string label = "growth nir " + std::string(name_of(kind));
  bench::race(label, {at(1000), at(100000)}, 5, [=](const std::vector<double>& seconds) {
    std::printf("%s per_access=%.2f ns=%.0f\n", label.c_str(), seconds[1] / seconds[0], seconds[0] * 1e9);
  });
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  // Else page faults decide the ratios.
  mallopt(M_TRIM_THRESHOLD, INT_MAX);   // NOLINT(concurrency-mt-unsafe)
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe)
  glsl_type_singleton_init_or_ref();
#ifndef NDEBUG
  std::puts("This Mesa has assertions on, which slows both sides. Configure it with -Db_ndebug=true.");
#endif
  std::vector kinds(bench::workloads.begin(), bench::workloads.end());
#ifndef SHLOWER_HAS_MESA_AMD
  std::puts("This Mesa has no libamd_common.a, so the workloads with images are left out.");
  kinds.resize(4);
#endif
  for (const workload kind : kinds) compare_generated("nir", {kind}, kept_lowerer(kind));
  std::for_each(argv + 1, argv + argc, compare_real);
  for (const workload kind : kinds) compare_generated("nir-10", {kind, 10}, kept_lowerer(kind), 100);
  for (const workload kind : kinds) compare_generated("nir-once", {kind}, fresh_lowerer(kind));
  for (const workload kind : kinds) compare_generated("nir-once-10", {kind, 10}, fresh_lowerer(kind), 100);
  for (const workload kind : kinds) {
    compare_generated("nir-branched", {kind, 1000, true}, kept_lowerer(kind));
    compare_generated("nir-100", {kind, 100}, kept_lowerer(kind));
    compare_generated("nir-10000", {kind, 10000}, kept_lowerer(kind));
  }
  std::ranges::for_each(kinds, measure_growth);
  bench::run_races();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "nir-bench: error: " << error.what() << '\n';
  return 1;
}
