// The pipeline that the command-line tools run, and the settings that choose its passes.
#pragma once

#include <memory>
#include <shlower/adapters/spirv/shader.hpp>
#include <shlower/shlower.hpp>
#include <span>
#include <vector>

namespace tool {

struct settings {
  // With none chosen, the first four run.
  bool references = false;
  bool uniforms = false;
  bool ssbo = false;
  bool images = false;
  bool alu = false;
  bool atomics = false;
  bool demote = false;

  // In addition to those.
  bool push_constants = false;
  bool workgroup = false;
  bool plain_memory = false;  // for images

  shlower::lower_ssbo ssbo_options{};
  shlower::lower_uniforms uniform_options{};
  shlower::lower_images image_options{};
  shlower::lower_descriptors table_options{};
  shlower::spirv::options module_options{};

  bool runs_all() const { return !references && !uniforms && !ssbo && !images && !alu && !atomics && !demote; }
};

// Lowers one module after another on one thread, with the settings' module options in place of each shader's own.
class lowerer {
 public:
  explicit lowerer(const settings& chosen);
  ~lowerer();

  shlower::result operator()(shlower::spirv::shader& shader, const shlower::trace_hook& trace = {});

  // The stages of one pipeline.
  std::vector<shlower::result> lower_program(std::span<shlower::spirv::shader> stages,
                                             const shlower::trace_hook& trace = {});

 private:
  struct pipeline;

  shlower::result run_passes(shlower::spirv::shader& shader, const shlower::trace_hook& trace);

  settings chosen_;
  std::unique_ptr<pipeline> kept_;
};

// Each uses a lowerer once.
inline shlower::result lower(shlower::spirv::shader& shader, const settings& chosen) { return lowerer(chosen)(shader); }
inline std::vector<shlower::result> lower_program(std::span<shlower::spirv::shader> stages, const settings& chosen) {
  return lowerer(chosen).lower_program(stages);
}

}  // namespace tool
