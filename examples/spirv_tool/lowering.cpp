#include "lowering.hpp"

#include <shlower/adapters/spirv.hpp>

namespace tool {
namespace {

bool runs_all(const settings& chosen) {
  return !chosen.references && !chosen.uniforms && !chosen.ssbo && !chosen.images;
}

shlower::spirv::options module_options(const settings& chosen) {
  shlower::spirv::options options = chosen.module_options;
  options.specializes_calls = runs_all(chosen) || chosen.uniforms || chosen.images;
  return options;
}

shlower::result run_passes(shlower::spirv::shader& shader, const settings& chosen, const shlower::trace_hook& trace) {
  const bool all = runs_all(chosen);
  shlower::lower_descriptors table = chosen.table_options;
  shlower::lower_ssbo ssbo = chosen.ssbo_options;
  if (const auto& layout = shader.options.layout; layout && layout->table) {
    table.push_constant_offset = layout->table->push_constant_offset;
    ssbo.base_alignment = layout->buffer_alignment;
  }
  const shlower::lower_references references{.ubos = all || chosen.references,
                                             .ssbos = all || chosen.references || chosen.ssbo,
                                             .push_constants = chosen.push_constants || table.push_constant_offset,
                                             .workgroup = chosen.workgroup};
  return shlower::lower_traced(shader, trace, references, shlower::when(all || chosen.uniforms, chosen.uniform_options),
                               shlower::when(all || chosen.images, chosen.image_options),
                               shlower::when(all || chosen.ssbo, ssbo), table);
}

}  // namespace

shlower::result lower(shlower::spirv::shader& shader, const settings& chosen, const shlower::trace_hook& trace) {
  shader.options = module_options(chosen);
  return run_passes(shader, chosen, trace);
}

std::vector<shlower::result> lower_program(std::span<shlower::spirv::shader> stages, const settings& chosen,
                                           const shlower::trace_hook& trace) {
  for (shlower::spirv::shader& stage : stages) stage.options = module_options(chosen);
  return shlower::spirv::lower_program(stages,
                                       [&](shlower::spirv::shader& stage) { return run_passes(stage, chosen, trace); });
}

}  // namespace tool
