// Times shlower beside Mesa's own passes, on Mesa's IR.
#include <malloc.h>

#include <climits>
#include <cstdio>
#include <memory>
#include <shlower/adapters/nir.hpp>
#include <shlower/shlower.hpp>
#include <stdexcept>

#include "nir_workload.hpp"
#include "race.hpp"

extern "C" bool ac_nir_lower_image_opcodes(nir_shader* shader);

namespace {

using namespace shlower;
using bench::workload;
using owned = std::shared_ptr<nir_shader>;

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

bench::contender timed(const owned& input, auto run) {
  return [=] {
    const owned copy = own(nir_shader_clone(nullptr, input.get()));
    return bench::seconds_for([&] { run(copy.get()); });
  };
}

void compare_with_mesa(const bench::shape& shape, const std::string& label) {
  const owned input = own(build_nir(shape));
  const auto ours = kept_lowerer(shape.kind);
  const auto theirs = [=](nir_shader* shader) { run_mesa(shader, shape.kind); };
  const auto cleaned = [=](nir_shader* shader) {
    theirs(shader);
    bench::clean_once(shader);
  };
  const auto report = [=](const std::vector<double>& seconds) {
    const owned lowered = own(nir_shader_clone(nullptr, input.get()));
    const owned optimized = own(nir_shader_clone(nullptr, input.get()));
    ours(lowered.get());
    nir_validate_shader(lowered.get(), "after shlower");
    theirs(optimized.get());
    bench::optimize(optimized.get());
    std::printf("%s vs_passes=%.2f vs_cleaned=%.2f alu=%.3f\n", label.c_str(), seconds[1] / seconds[0],
                seconds[2] / seconds[0],
                static_cast<double>(bench::count_alu(lowered.get())) / bench::count_alu(optimized.get()));
  };
  bench::race(label, {timed(input, ours), timed(input, theirs), timed(input, cleaned)},
              static_cast<int>(100000 / shape.accesses) + 1, report);
}

void measure_growth(workload kind) {
  const auto at = [kind](std::uint32_t accesses) -> bench::contender {
    return [=, input = owned(), ours = kept_lowerer(kind)]() mutable {
      if (!input) input = own(bench::build_nir({kind, accesses}));
      return timed(input, ours)() / accesses;
    };
  };
  const std::string label = "growth nir " + std::string(name_of(kind));
  bench::race(label, {at(1000), at(100000)}, 5, [=](const std::vector<double>& seconds) {
    std::printf("%s per_access=%.2f ns=%.0f\n", label.c_str(), seconds[1] / seconds[0], seconds[0] * 1e9);
  });
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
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
  for (const workload kind : kinds) compare_with_mesa({kind}, "nir " + std::string(name_of(kind)));
  for (const workload kind : kinds) {
    const std::string name(name_of(kind));
    compare_with_mesa({kind, 1000, true}, "nir-branched " + name);
    compare_with_mesa({kind, 100}, "nir-100 " + name);
    compare_with_mesa({kind, 10000}, "nir-10000 " + name);
  }
  std::ranges::for_each(kinds, measure_growth);
  bench::run_races();
  return 0;
}
