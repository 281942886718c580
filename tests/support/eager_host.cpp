#include "support/eager_host.hpp"

namespace test {
namespace {

result lower_all(auto& shader, const passes& chosen) {
  return lower_traced(shader, chosen.trace, chosen.references, chosen.uniforms, chosen.ssbo, chosen.images);
}

}  // namespace

result try_lower(rich_shader& shader, const passes& chosen) { return lower_all(shader, chosen); }
result try_lower(bare_shader& shader, const passes& chosen) { return lower_all(shader, chosen); }

}  // namespace test
