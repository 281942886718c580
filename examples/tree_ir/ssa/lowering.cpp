#include "adapter.hpp"

shlower::result ssa::lower(Shader& shader, const Lowering& options) {
  using namespace shlower;
  return shlower::lower(shader, lower_initializers{}, lower_barriers{shader.stage}, lower_demote{}, options.alu,
                        lower_references{}, lower_uniforms{}, options.images,
                        when(options.plain_memory, lower_texels{}), options.atomics, lower_ssbo{});
}
