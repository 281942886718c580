#include "lowering.hpp"

#include <shlower/adapters/spirv.hpp>

namespace tool {
namespace {

// The options of passes that a given layout overrules.
struct placement {
  std::optional<std::uint32_t> table_address_offset;
  std::uint32_t buffer_alignment;

  friend bool operator==(const placement&, const placement&) = default;
};

placement placement_of(const std::optional<shlower::spirv::manifest>& layout, const settings& chosen) {
  if (layout && layout->table) return {layout->table->push_constant_offset, layout->buffer_alignment};
  return {chosen.table_options.push_constant_offset, chosen.ssbo_options.base_alignment};
}

auto passes_for(const settings& chosen, const placement& placed) {
  const bool all = chosen.runs_all();
  shlower::lower_descriptors table = chosen.table_options;
  table.push_constant_offset = placed.table_address_offset;
  shlower::lower_ssbo ssbo = chosen.ssbo_options;
  ssbo.ssbos = all || chosen.ssbo;
  ssbo.base_alignment = placed.buffer_alignment;
  const shlower::lower_references references{.ubos = all || chosen.references,
                                             .ssbos = all || chosen.references || chosen.ssbo || chosen.atomics,
                                             .push_constants = chosen.push_constants || table.push_constant_offset,
                                             .workgroup = chosen.workgroup};
  return shlower::lowerer(shlower::when(chosen.demote, shlower::lower_demote{}),
                          shlower::when(chosen.alu, shlower::lower_alu{}), references,
                          shlower::when(all || chosen.uniforms, chosen.uniform_options),
                          shlower::when(all || chosen.images, chosen.image_options),
                          shlower::when(chosen.plain_memory, shlower::lower_texels{}),
                          shlower::when(chosen.atomics, shlower::lower_atomics{}),
                          shlower::when(ssbo.ssbos || chosen.plain_memory, ssbo), table);
}

}  // namespace

struct lowerer::pipeline {
  pipeline(const settings& chosen, const placement& wanted) : placed(wanted), passes(passes_for(chosen, wanted)) {}

  placement placed;
  decltype(passes_for({}, {})) passes;
};

lowerer::lowerer(const settings& chosen) : chosen_(chosen) {
  shlower::spirv::options& options = chosen_.module_options;
  options.specializes_calls = chosen.runs_all() || chosen.uniforms || chosen.images;
  options.has_half_packing = !chosen.alu;
  options.buffer_images = chosen.plain_memory;
}

lowerer::~lowerer() = default;

shlower::result lowerer::operator()(shlower::spirv::shader& shader, const shlower::trace_hook& trace) {
  shader.options = chosen_.module_options;
  return run_passes(shader, trace);
}

std::vector<shlower::result> lowerer::lower_program(std::span<shlower::spirv::shader> stages,
                                                    const shlower::trace_hook& trace) {
  for (shlower::spirv::shader& stage : stages) stage.options = chosen_.module_options;
  return shlower::spirv::lower_program(stages, [&](shlower::spirv::shader& stage) { return run_passes(stage, trace); });
}

shlower::result lowerer::run_passes(shlower::spirv::shader& shader, const shlower::trace_hook& trace) {
  const placement wanted = placement_of(shader.options.layout, chosen_);
  if (!kept_ || kept_->placed != wanted) kept_ = std::make_unique<pipeline>(chosen_, wanted);
  return kept_->passes(shader, trace);
}

}  // namespace tool
