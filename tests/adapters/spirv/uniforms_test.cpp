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

TEST_CASE("the default block goes where the caller says") {
  using shlower::spirv::block_placement;
  const block_placement placement =
      GENERATE(block_placement::free_binding, block_placement::first_binding, block_placement::push_constants);
  const auto lowered = lower_valid(
      compile(R"(
    layout(location = 0) uniform uvec2 loose = uvec2(5, 6);
    layout(std140, binding = 0) uniform U { uint bound; };
    layout(std430, binding = 4) buffer B { uvec3 result; };
    void main() { result = uvec3(loose, bound); })",
              {"opengl"}),
      {.references = GENERATE(false, true), .uniforms = true, .module_options = {.default_block = placement}});
  CHECK(lowered.manifest.uniforms.value().at.binding == (placement == block_placement::free_binding ? 5 : 0));
  const auto after = execute(lowered, {ssbo(4, bytes(12)), {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {0, 0}, bytes_of({7})}});
  CHECK(numbers_in(after[0].content) == words{5, 6, 7});
}

TEST_CASE("samplers are split out of uniform structs, also those passed to functions") {
  const bool lowers_images = GENERATE(false, true);
  const auto lowered = lower_valid(compile(R"(
    struct Layer { float gain; sampler2D maps[2]; };
    struct Material { Layer layers[2]; vec2 at; sampler2D mask; };
    layout(location = 0) uniform Material material;
    layout(std430, binding = 9) buffer B { float r[4]; };
    float shade(Layer layer, int map) { return layer.gain * textureLod(layer.maps[1], material.at, 0).x + map; }
    void main() {
      r = float[](shade(material.layers[0], 1000), shade(material.layers[1], 2000), textureLod(material.layers[1].maps[0], vec2(0), 0).x,
                  textureLod(material.mask, vec2(0), 0).x);
    })",
                                           {.environment = "opengl", .flags = "--amb"}),
                                   {.uniforms = true, .images = lowers_images});
  const auto& split = lowered.manifest.split_members;
  REQUIRE(split.size() == 2);
  CHECK(split[0].name == "material.layers.maps");
  CHECK(words{split[0].count, split[0].at.binding, split[1].count, split[1].at.binding} == words{4, 10, 1, 14});

  std::vector<gpu::resource> bound{ssbo(9, bytes(16)),
                                   {gpu::default_block, {}, bytes_of<float>({2, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0})}};
  for (std::uint32_t i = 0; i < 5; ++i) {
    bound.push_back({VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
                     split[i / 4].at,
                     bytes_of<float>({10.0F + static_cast<float>(i)}),
                     i % 4,
                     {gpu::find_format(spv::ImageFormatR32f)}});
  }
  CHECK(numbers_in<float>(execute(lowered, bound)[0].content) == floats{1022, 2039, 12, 14});
}

TEST_CASE("atomic counters move to an SSBO, at the offsets that they had") {
  auto lowered = lower_valid(compile(R"(
    layout(local_size_x = 8) in;
    layout(binding = 0, offset = 4) uniform atomic_uint up;
    layout(binding = 0, offset = 12) uniform atomic_uint down[2][2];
    layout(std430, binding = 0) buffer B { uint seen; };
    void bump(atomic_uint counter) { atomicCounterIncrement(counter); }
    void main() {
      bump(up);
      atomicCounterDecrement(down[1][gl_LocalInvocationIndex & 1]);
      memoryBarrierAtomicCounter();
      seen = atomicCounter(down[0][1]);
    })",
                                     {"opengl"}),
                             {.uniforms = true, .ssbo = GENERATE(false, true)});
  REQUIRE(lowered.manifest.counters.size() == 1);
  CHECK(lowered.manifest.counters[0].old_binding == 0);
  CHECK_FALSE(contains(disassemble(lowered.words), "%uint_1032\n"));

  // Nothing uses the capability now, but Vulkan would not have it declared.
  const std::array<std::uint32_t, 2> declaration{2 << 16 | spv::OpCapability, spv::CapabilityAtomicStorage};
  *(std::search(lowered.words.begin(), lowered.words.end(), declaration.begin(), declaration.end()) + 1) =
      spv::CapabilityShader;
  const auto after = execute(
      lowered, {ssbo(0, bytes(4)), ssbo(lowered.manifest.counters[0].at.binding, bytes_of({1, 2, 3, 40, 50, 60, 70}))});
  CHECK(numbers_in(after[0].content) == words{50});
  CHECK(numbers_in(after[1].content) == words{1, 10, 3, 40, 50, 56, 66});
}
