#include "support/eager_host.hpp"

namespace test {
namespace {

// It does not say that it is pure, so the rules see every constant.
struct impure {
  static participation plan(planning& /*plan*/) { return participation::take_part; }
};

result lower_all(auto& shader, const passes& chosen) {
  return lower_traced(shader, chosen.trace, chosen.references, chosen.uniforms, chosen.ssbo, chosen.images,
                      when(!chosen.has_holes, impure{}));
}

}  // namespace

result try_lower(rich_shader& shader, const passes& chosen) { return lower_all(shader, chosen); }
result try_lower(bare_shader& shader, const passes& chosen) { return lower_all(shader, chosen); }

}  // namespace test
