#include "lowering.hpp"

#include <shlower/adapters/spirv.hpp>

namespace tool {
namespace {

shlower::spirv::options module_options(const settings& chosen) {
  shlower::spirv::options options = chosen.module_options;
  options.specializes_calls = chosen.runs_all() || chosen.uniforms || chosen.images;
  options.has_half_packing = !chosen.alu;
  options.buffer_images = chosen.plain_memory;
  return options;
}

shlower::result run_passes(shlower::spirv::shader& shader, const settings& chosen, const shlower::trace_hook& trace) {
  const bool all = chosen.runs_all();
  shlower::lower_descriptors table = chosen.table_options;
  shlower::lower_ssbo ssbo = chosen.ssbo_options;
  ssbo.ssbos = all || chosen.ssbo;
  if (const auto& layout = shader.options.layout; layout && layout->table) {
    table.push_constant_offset = layout->table->push_constant_offset;
    ssbo.base_alignment = layout->buffer_alignment;
  }
  const shlower::lower_references references{.ubos = all || chosen.references,
                                             .ssbos = all || chosen.references || chosen.ssbo || chosen.atomics,
                                             .push_constants = chosen.push_constants || table.push_constant_offset,
                                             .workgroup = chosen.workgroup};
  return shlower::lower_traced(shader, trace, shlower::when(chosen.demote, shlower::lower_demote{}),
                               shlower::when(chosen.alu, shlower::lower_alu{}), references,
                               shlower::when(all || chosen.uniforms, chosen.uniform_options),
                               shlower::when(all || chosen.images, chosen.image_options),
                               shlower::when(chosen.plain_memory, shlower::lower_texels{}),
                               shlower::when(chosen.atomics, shlower::lower_atomics{}),
                               shlower::when(ssbo.ssbos || chosen.plain_memory, ssbo), table);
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
