#include <bit>

#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

TEST_CASE("loose uniforms get a block on a free binding, with their initializers") {
  const auto lowered = lower_valid(compile(R"(
    layout(location = 0) uniform float gain = 2.5;
    layout(location = 1) uniform vec3 tint = vec3(1, 2, 3);
    layout(location = 2) uniform int n;
    layout(std430, binding = 2) buffer B { vec4 result; };
    void main() { result = vec4(gain) * vec4(tint, 1); result.w += n; })",
                                           {"opengl"}),
                                   {.uniforms = true, .ssbo = GENERATE(false, true)});
  const auto& block = lowered.manifest.uniforms.value();
  CHECK(block.at == gpu::binding_point{0, 3});
  CHECK(numbers_in<float>(bytes_of(block.initial)) == floats{2.5, 0, 0, 0, 1, 2, 3, 0});
  REQUIRE(block.members.size() == 3);
  CHECK(words{block.members[0].offset, block.members[1].offset, block.members[2].offset} == words{0, 16, 28});
  CHECK(block.members[1].name == "tint");
  CHECK(block.members[1].location == 1U);
  CHECK(numbers_in<float>(execute(lowered, {ssbo(2, bytes(16))})[0].content) == floats{2.5, 5, 7.5, 2.5});
}

TEST_CASE("initializers of arrays, structs, matrices, booleans and doubles") {
  const auto lowered = lower_valid(compile(R"(
    struct S { bool on; vec2 v[2]; };
    layout(location = 0) uniform S s[2] = S[](S(false, vec2[](vec2(1, 2), vec2(3, 4))), S(true, vec2[](vec2(5, 6), vec2(7, 8))));
    layout(location = 8) uniform mat2x3 m = mat2x3(10, 11, 12, 13, 14, 15);
    layout(location = 12) uniform double d = 0.5;
    layout(std430, binding = 0) buffer B { float r[5]; };
    void main() {
      int one = int(r[0]);
      S whole = s[one];
      r = float[](whole.v[1].x, float(whole.on), float(s[0].on), m[one][2], float(d));
    })",
                                           {"opengl"}));
  CHECK(numbers_in<float>(execute(lowered, {ssbo(0, bytes_of<float>({1, 0, 0, 0, 0}))})[0].content) ==
        floats{7, 1, 0, 15, 0.5});
}

TEST_CASE("the default block matches the one that glslang makes") {
  const std::string source = R"(
    layout(local_size_x = 3) in;
    struct S { vec3 p; bool on; mat2 m; };
    layout(location = 0) uniform S s[3];
    layout(location = 20) uniform bvec2 flags;
    layout(location = 21) uniform float weights[3];
    layout(std430, binding = 1) buffer B { vec4 r[]; };
    void main() { uint i = gl_LocalInvocationID.x; r[i] = vec4(s[i].p * weights[2 - i], s[i].on == flags.y ? s[i].m[1].x : 9); })";
  const spirv_module reference = compile(source, {.flags = "-R --amb"});
  const verify::verdict found =
      verify::compare(device(), reference.words, lower_valid(compile(source, {"opengl"})), {.max_integer = 1});
  INFO(found.detail);
  CHECK(found.outcome == verify::outcome::matched);
}

TEST_CASE("a sampler in a uniform struct is refused") {
  CHECK_CONTAINS(refusal_of(compile(R"(
    struct S { sampler2D t; vec2 at; };
    layout(location = 0) uniform S s;
    layout(std430, binding = 1) buffer B { vec4 r; };
    void main() { r = textureLod(s.t, s.at, 0); })",
                                    {.environment = "opengl", .flags = "--amb"})
                                .words),
                 "uniform \"s\": it is a struct that holds samplers or images");
}
