#include "lowering.hpp"

#include <shlower/adapters/spirv.hpp>

namespace tool {

shlower::result lower(shlower::spirv::shader& shader, const settings& chosen, const shlower::trace_hook& trace) {
  const bool all = !chosen.references && !chosen.uniforms && !chosen.ssbo && !chosen.images;
  const bool references = all || chosen.references;
  const bool ssbo = all || chosen.ssbo;
  shader.options = chosen.module_options;
  return shlower::lower_traced(shader, trace,
                               shlower::when(references || ssbo, shlower::lower_references{.ubos = references}),
                               shlower::when(all || chosen.uniforms, chosen.uniform_options),
                               shlower::when(all || chosen.images, chosen.image_options),
                               shlower::when(ssbo, chosen.ssbo_options), chosen.table_options);
}

}  // namespace tool
