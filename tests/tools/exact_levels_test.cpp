// shlower-verify judges levels that come from gradients as strictly as any others.
#include "exact_levels.hpp"

#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

spirv_module shading(const std::string& expression) {
  return compile(R"(#extension GL_ARB_sparse_texture_clamp : enable
    layout(binding = 0) uniform sampler2D flat_; layout(binding = 1) uniform samplerCubeArray skies;
    layout(binding = 2) uniform sampler1DArray rows; layout(binding = 3) uniform sampler2DShadow shadow;
    layout(binding = 4) uniform texture3D fog; layout(binding = 5) uniform sampler apart;
    layout(binding = 6) uniform samplerCube sky;
    layout(location = 0) in vec4 p; layout(location = 1) in vec4 q; layout(location = 0) out vec4 found;
    void main() { found = vec4()" +
                     expression + "); }",
                 {.stage = "frag"});
}

}  // namespace

TEST_CASE("each kind of level from gradients matches with the usual tolerance") {
  const std::string expression = GENERATE(
      "textureProjOffset(flat_, vec3(p.xy * 20, 2 + p.z), ivec2(1, -2), q.x)",
      "texture(skies, vec4(p.xyz - 0.5, 1), 2)", "textureGrad(skies, vec4(p.xyz - 0.5, 1), q.xyz * 0.2, q.wzy * 0.2)",
      "textureGradOffset(rows, p.xy, q.x * 0.3, q.y * 0.2, 3)", "texture(sky, p.xyz + vec3(-0.5, 1, 0))",
      "texture(shadow, vec3(p.xy * 9, q.x))", "texture(sampler3D(fog, apart), p.xyz * 9)",
      "textureQueryLod(flat_, p.xy * 9), 0, 0");
  CAPTURE(expression);
  const spirv_module input = shading(expression);
  validate(verify::with_exact_levels({input.words}, {{VK_DESCRIPTOR_TYPE_SAMPLER}}), input.validator_flags);
  check_match(input);
}

TEST_CASE("a level from gradients that is a little off is a failure") {
  using right_and_wrong = std::pair<const char*, const char*>;
  const auto [right, wrong] = GENERATE(right_and_wrong{"texture(flat_, p.xy * 9)", "texture(flat_, p.xy * 9, 0.01)"},
                                       right_and_wrong{"textureGrad(flat_, p.xy, q.xy / 4, q.zw / 4)",
                                                       "textureGrad(flat_, p.xy, q.xy / 4.03, q.zw / 4)"});
  CAPTURE(wrong);
  const verify::run_options sweep{.sweeps = true, .sweep_stride = 40};
  CHECK(verify::compare(device(), shading(right).words, lower_valid(shading(wrong)), sweep).outcome ==
        verify::outcome::failed);
}

TEST_CASE("a minimum level matches") {
  if (!device_offers({spv::CapabilityMinLod})) return;
  check_match(shading("textureOffsetClampARB(flat_, p.xy * 9, ivec2(1), q.x * 3, q.y)"));
}
