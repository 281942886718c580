// The pipeline that the command-line tools run, and the settings that choose its passes.
#pragma once

#include <cstdint>
#include <shlower/adapters/spirv/shader.hpp>
#include <shlower/shlower.hpp>

namespace tool {

struct settings {
  // With none chosen, all four run.
  bool references = false;
  bool uniforms = false;
  bool ssbo = false;
  bool images = false;

  shlower::lower_ssbo ssbo_options{};
  shlower::lower_uniforms uniform_options{};
  shlower::lower_images image_options{};
  shlower::lower_descriptors table_options{};
  shlower::spirv::options module_options{};
};

// Uses the settings' module options in place of the shader's own.
shlower::result lower(shlower::spirv::shader& shader, const settings& chosen, const shlower::trace_hook& trace = {});

}  // namespace tool
