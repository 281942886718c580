// All that a lowering of a SPIR-V module gives, so that two can be compared.
#pragma once

#include <algorithm>
#include <vector>

#include "lowering.hpp"
#include "manifest_json.hpp"

namespace test {

struct spirv_outcome {
  spirv_outcome(tool::lowerer& lowerer, const std::vector<std::uint32_t>& module)
      : shader{module}, result(lowerer(shader)) {}

  friend bool operator==(const spirv_outcome& a, const spirv_outcome& b) {
    return a.shader.words == b.shader.words && a.result.changed == b.result.changed &&
           tool::to_json(a.shader.manifest) == tool::to_json(b.shader.manifest) &&
           std::ranges::equal(a.result.diagnostics, b.result.diagnostics, {}, &shlower::diagnostic::text,
                              &shlower::diagnostic::text);
  }

  shlower::spirv::shader shader;
  shlower::result result;
};

}  // namespace test
