#include <cmath>

#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

// Runs `expression` for 64 seeded points `p`, with `n` an integer point that is sometimes outside.
spirv_module each_point(const std::string& declarations, const std::string& expression,
                        const std::string& environment = "vulkan1.2") {
  return compile("layout(local_size_x = 64) in; layout(binding = 0) buffer B { vec4 points[64]; };\n" + declarations +
                     "void main() { vec4 p = points[gl_LocalInvocationIndex]; ivec3 n = ivec3(p.xyz * vec3(11, 7, 3) + "
                     "vec3(2, 2, 1)) % ivec3(11, 7, 3);\n"
                     "points[gl_LocalInvocationIndex] = vec4(" +
                     expression + "); }",
                 {environment});
}

gpu::resource texture(spv::ImageFormat format, std::uint32_t width, std::uint32_t height, bytes texels,
                      shlower::filter mode = shlower::filter::nearest) {
  return {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
          {0, 1},
          std::move(texels),
          0,
          {.format = gpu::find_format(format), .width = width, .height = height},
          {mode, mode}};
}

}  // namespace

TEST_CASE("samples, fetches and queries match the device's own") {
  using usage = std::pair<const char*, const char*>;
  const usage each = GENERATE(
      usage{"sampler1D", "textureLod(t, p.x, 0) + texelFetch(t, n.x, 0)"},
      usage{"sampler1DArray", "textureLod(t, p.xy * vec2(1, 3), 0) + texelFetch(t, n.xz, 0) + textureSize(t, 0).y"},
      usage{"sampler2D", "textureLod(t, p.xy, p.w * 4) + textureGrad(t, p.zw, p.xx, p.yy) + textureQueryLevels(t)"},
      usage{"sampler2D", "textureLodOffset(t, p.xy, 0, ivec2(-3, 2)) + texelFetchOffset(t, n.xy, 0, ivec2(1, 2))"},
      usage{"sampler2D", "textureProjLod(t, vec3(p.xy, 1 + p.z * p.z), 0)"},
      usage{"sampler2DArray", "textureLod(t, p.xyz * vec3(1, 1, 3), 0) + texelFetch(t, n, 0) + textureSize(t, 0).xyzx"},
      usage{"sampler3D", "textureLod(t, p.xyz, 0) + texelFetch(t, n, 0) + textureSize(t, 0).xyzx"},
      usage{"isampler2D", "textureLod(t, p.xy, 0) - texelFetch(t, n.xy, 0)"},
      usage{"usampler3D", "textureLod(t, p.xyz, 0)"});
  CAPTURE(each.first, each.second);
  const auto lowered =
      check_match(each_point(std::string("layout(binding = 1) uniform ") + each.first + " t;", each.second));
  CHECK_FALSE(contains(disassemble(lowered.words), "OpImageSample"));
}

TEST_CASE("separate samplers, and arrays of images") {
  check_match(each_point(
      "layout(binding = 1) uniform texture2D t[2]; layout(set = 1, binding = 0) uniform sampler s[2];",
      "textureLod(sampler2D(t[1], s[0]), p.xy, 0) + texelFetch(t[0], n.xy, 0)", GENERATE("vulkan1.0", "vulkan1.2")));
  if (!device_offers({spv::CapabilitySampledImageArrayNonUniformIndexing,
                      spv::CapabilityUniformTexelBufferArrayNonUniformIndexing}))
    return;
  const auto lowered = check_match(
      each_point("layout(binding = 1) uniform sampler2D t[];", "textureLod(t[nonuniformEXT(n.z)], p.xy, 0)"));
  CHECK(std::ranges::count(lowered.manifest.required_features, "shaderUniformTexelBufferArrayNonUniformIndexing") == 1);
}

TEST_CASE("implicit levels in a fragment shader, also under a branch") {
  check_match(compile(R"(
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 colour;
    layout(binding = 0) uniform sampler2D t;
    layout(input_attachment_index = 0, binding = 1) uniform subpassInput below;
    void main() {
      colour = texture(t, uv) + subpassLoad(below);
      for (int i = 0; i < 3 && colour.x > -9; ++i) colour += uv.x > 0.5 ? texture(t, uv * i, 1.5) : vec4(dFdx(uv.x));
    })",
                      {.stage = "frag"}));
}

TEST_CASE("storage images") {
  const std::string format = GENERATE("rgba32f", "rgba8", "rgba16f", "r32f");
  check_match(compile(R"(
    layout(local_size_x = 8, local_size_y = 4, local_size_z = 2) in;
    layout(binding = 0, )" +
                      format + R"() readonly uniform image3D from;
    layout(binding = 1, )" +
                      format + R"() coherent uniform image2DArray to;
    layout(binding = 2, r32i) uniform iimage1D counts;
    layout(binding = 3, rgba32f) readonly uniform imageBuffer kept;
    void main() {
      ivec3 at = ivec3(gl_GlobalInvocationID);
      imageStore(to, at, imageLoad(from, at).wzyx * imageLoad(kept, at.x));
      if (at.yz == ivec2(0)) imageStore(counts, at.x, imageLoad(counts, at.x) - imageSize(to).z);
    })"));
}

// Both lavapipes hide a bad element, so these buffers are longer than their images.
TEST_CASE("texels out of range are never reached") {
  auto lowered = lower_valid(compile(R"(
    layout(local_size_x = 6) in;
    layout(binding = 0) buffer B { ivec4 cells[6]; };
    layout(binding = 1, r32i) uniform iimage2D image;
    void main() {
      ivec2 at = cells[gl_LocalInvocationIndex].xy;
      cells[gl_LocalInvocationIndex] = imageLoad(image, at);
      imageStore(image, at, ivec4(-1));
    })"));
  gpu::resource image = texture(spv::ImageFormatR32i, 2, 2, bytes_of({10, 11, 12, 13, 14, 15, 16, 17}));
  image.type = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
  const auto after = execute(
      lowered,
      {ssbo(0, bytes_of<int>({1, 1, 9, 9, 2, 0, 9, 9, 0, 2, 9, 9, -1, 1, 9, 9, 3, -1, 9, 9, 0, INT32_MIN, 9, 9})),
       image});
  CHECK(numbers_in(after[0].content) == words{13, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1});
  CHECK(numbers_in<int>(after[1].content) == std::vector{10, 11, 12, -1, 14, 15, 16, 17});
}

TEST_CASE("NaN and infinite coordinates read inside the image") {
  const auto lowered = lower_valid(each_point("layout(binding = 1) uniform sampler2D t;", "textureLod(t, p.xy, 0)"));
  floats points{NAN, NAN, 0, 0, INFINITY, -INFINITY, 0, 0, 1e30F, 1e30F, 0, 0};
  points.resize(256);
  const auto after = execute(
      lowered, {ssbo(0, bytes_of(points)), texture(spv::ImageFormatR32f, 2, 2, bytes_of<float>({1, 2, 11, 12}),
                                                   GENERATE(shlower::filter::nearest, shlower::filter::linear))});
  const floats found = numbers_in<float>(after[0].content);
  CHECK(floats{found[0], found[4], found[8]} == floats{1, 2, 12});
}

TEST_CASE("a function is copied for each image that it is given") {
  check_match(each_point(R"(
    layout(binding = 1) uniform sampler2D t;
    layout(binding = 2) uniform sampler2D others[2];
    vec4 inner(sampler2D s, vec2 at) { vec4 sum = vec4(0); for (int i = 0; i < 2; ++i) switch (i) { case 1: sum += textureLod(s, at, 0).wzyx; default: sum.y += 1; } return sum; }
    vec4 outer(sampler2D a, sampler2D b, vec2 at) { return inner(a, at) - 2 * inner(b, at.yx); }
    vec4 unused(sampler2D s) { return inner(s, vec2(0)); })",
                         "outer(t, others[1], p.xy) + outer(others[0], t, p.zw)", GENERATE("vulkan1.0", "vulkan1.3")));
}

TEST_CASE("an image and a sampler may be passed by value") {
  check_match(assemble(R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %buffer %images %sampler
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 0
    OpDecorate %images DescriptorSet 0
    OpDecorate %images Binding 1
    OpDecorate %sampler DescriptorSet 0
    OpDecorate %sampler Binding 2
    %void = OpTypeVoid
    %float = OpTypeFloat 32
    %uint = OpTypeInt 32 0
    %vec4 = OpTypeVector %float 4
    %zero = OpConstant %uint 0
    %one = OpConstant %uint 1
    %two = OpConstant %uint 2
    %level = OpConstant %float 0
    %Image = OpTypeImage %float 2D 0 0 0 1 Unknown
    %Images = OpTypeArray %Image %two
    %Sampler = OpTypeSampler
    %Both = OpTypeSampledImage %Image
    %block = OpTypeStruct %vec4
    %to_block = OpTypePointer StorageBuffer %block
    %to_vec4 = OpTypePointer StorageBuffer %vec4
    %to_images = OpTypePointer UniformConstant %Images
    %to_image = OpTypePointer UniformConstant %Image
    %to_sampler = OpTypePointer UniformConstant %Sampler
    %buffer = OpVariable %to_block StorageBuffer
    %images = OpVariable %to_images UniformConstant
    %sampler = OpVariable %to_sampler UniformConstant
    %Main = OpTypeFunction %void
    %Look = OpTypeFunction %vec4 %Image %Sampler %vec4
    %main = OpFunction %void None %Main
    %entry = OpLabel
    %place = OpAccessChain %to_vec4 %buffer %zero
    %at = OpLoad %vec4 %place
    %element = OpAccessChain %to_image %images %one
    %image = OpLoad %Image %element
    %state = OpLoad %Sampler %sampler
    %found = OpFunctionCall %vec4 %look %image %state %at
    OpStore %place %found
    OpReturn
    OpFunctionEnd
    %look = OpFunction %vec4 None %Look
    %given_image = OpFunctionParameter %Image
    %given_state = OpFunctionParameter %Sampler
    %given_at = OpFunctionParameter %vec4
    %start = OpLabel
    %both = OpSampledImage %Both %given_image %given_state
    %texel = OpImageSampleExplicitLod %vec4 %both %given_at Lod %level
    OpReturnValue %texel
    OpFunctionEnd)"));
}
