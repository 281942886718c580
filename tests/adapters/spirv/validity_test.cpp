// Unusual but valid modules: each gives valid output that a second run leaves alone, or a refusal that
// names the construct.
#include "adapters/spirv/assembly.hpp"
#include "shlower/adapters/spirv/binary/grammar.hpp"
#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

shlower::spirv::shader lower_settled(const spirv_module& input, const tool::settings& settings = {}) {
  shlower::spirv::shader lowered = lower_valid(input, settings);
  shlower::spirv::shader again{lowered.words};
  const shlower::result second = tool::lower(again, settings);
  CHECK((second && !second.changed));
  return lowered;
}

std::string lowered_text(const spirv_module& input, const tool::settings& settings = {}) {
  return disassemble(lower_settled(input, settings).words);
}

std::string requiring(const std::vector<std::string>& extensions) {
  std::string lines;
  for (const std::string& each : extensions) lines += "#extension GL_" + each + " : require\n";
  return lines;
}

const std::string variable_pointers = "OpCapability VariablePointersStorageBuffer\n";

}  // namespace

TEST_CASE("debug information on an image parameter survives the copying of its function") {
  const std::string argument = GENERATE("one", "several[1]", "several[at]");
  const spirv_module input = compile(R"(
    layout(binding = 0) buffer B { vec4 sum; int at; };
    layout(binding = 1) uniform samplerBuffer one;
    layout(binding = 2) uniform samplerBuffer several[2];
    vec4 second(samplerBuffer texels) { vec4 found = texelFetch(texels, 1); return found; }
    void main() { sum = second(several[0]) + second()" +
                                         argument + "); }",
                                     {.flags = "-gV"});
  const auto descriptions = [](const std::string& text) {
    std::size_t count = 0;
    for (const char* name : {" DebugDeclare ", " DebugValue "}) {
      for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) ++count;
    }
    return count;
  };
  CHECK(descriptions(lowered_text(input)) == 2 * descriptions(disassemble(input.words)));
}

TEST_CASE("the older extension for addresses is not joined by the newer") {
  const spirv_module input = with_body("%p = OpAccessChain %b_uint %b %0 %1\nOpStore %p %9\n",
                                       {.capabilities = "OpCapability PhysicalStorageBufferAddresses\n"
                                                        "OpExtension \"SPV_EXT_physical_storage_buffer\"\n",
                                        .environment = "vulkan1.1"});
  CHECK_FALSE(contains(lowered_text(input), "SPV_KHR_physical_storage_buffer"));
}

TEST_CASE("a footprint keeps its capabilities, and its sampled image in its block", "[current-tools]") {
  const spirv_module input = compile(requiring({"NV_shader_texture_footprint", "ARB_sparse_texture_clamp"}) + R"(
    layout(binding = 0) uniform texture2D t;
    layout(binding = 1) uniform sampler s;
    layout(binding = 2) buffer B { vec2 at; uint level; };
    void main() { gl_TextureFootprint2DNV f; textureFootprintClampNV(sampler2D(t, s), at, 2.0, 1, true, f); level = f.lod; })",
                                     {.stage = "frag"});
  CHECK_CONTAINS(lowered_text(input, {.ssbo = true, .ssbo_options = {shlower::bounds_check::branch}}), "MinLod\n");
  CHECK_CONTAINS(refusal_of(input.words), "OpImageSampleFootprintNV");
}

TEST_CASE("an image that may be sampled or stored to is what its uses make it") {
  const std::string use = GENERATE("OpImageWrite %loaded %at %texel", "%read = OpImageRead %uvec4 %loaded %at");
  const spirv_module input =
      with_body("%loaded = OpLoad %Image %image\n" + use + "\n",
                {.globals = R"(
                                          %uvec2 = OpTypeVector %uint 2
                                          %at = OpConstantNull %uvec2
                                          %texel = OpConstantNull %uvec4
                                          %Image = OpTypeImage %uint 2D 0 0 0 0 Rgba32ui
                                          %to_Image = OpTypePointer UniformConstant %Image
                                          %image = OpVariable %to_Image UniformConstant
                                        )",
                 .environment = "vulkan1.1",
                 .annotations = "OpDecorate %image DescriptorSet 0\nOpDecorate %image Binding 3\n",
                 .is_validated = false});
  CHECK(lower_settled({input.words, "--target-env spv1.3"}).manifest.images.at(0).is_storage);
}

TEST_CASE("an address in a buffer is kept whole, and a second run leaves it alone") {
  const spirv_module input = compile(requiring({"EXT_buffer_reference"}) + R"(
    layout(buffer_reference) buffer Far { uint x; };
    layout(binding = 0) buffer B { uint at, unused; Far kept[3]; };
    void main() { kept[at] = kept[0]; })");
  const auto after =
      execute(lower_settled(input, {.references = true}), {ssbo(0, bytes_of(words{2, 0, 3, 4, 5, 6, 7, 8}))});
  CHECK(numbers_in(after[0].content) == words{2, 0, 3, 4, 5, 6, 3, 4});
}

TEST_CASE("a uniform struct that stays loses its samplers, so a second run finds none") {
  const spirv_module input = compile(R"(
    struct Layer { sampler2D maps[2]; float gain; };
    struct Stack { Layer layers[2]; isampler2D mask; vec2 at; };
    layout(location = 0) uniform Stack stack;
    layout(binding = 0) buffer B { vec4 sum; int i; };
    vec4 first(sampler2D maps[2]) { return textureLod(maps[0], stack.at, 0); }
    void main() { sum = first(stack.layers[i].maps) * stack.layers[1].gain + texelFetch(stack.mask, ivec2(0), 0); })",
                                     {"opengl"});
  CHECK(lower_settled({input.words, "--target-env spv1.0"}, {.images = true}).manifest.images.size() == 2);
}

TEST_CASE("a chain of pointers may have any length") {
  constexpr std::uint32_t steps = 3000;
  std::string body = "%p0 = OpAccessChain %b_uint %b %2 %0\n";
  for (std::uint32_t i = 0; i < steps; ++i)
    body += "%p" + std::to_string(i + 1) + " = OpPtrAccessChain %b_uint %p" + std::to_string(i) + " %1\n";
  const std::string store = "OpStore %p" + std::to_string(steps) + " %9\n";
  const auto lowered = lower_settled(with_body(body + store, {variable_pointers}), {.ssbo = true});
  words expected(steps + 8);
  const auto after = execute(lowered, {ssbo(0, bytes_of(expected))});
  expected[4 + steps] = 9;
  CHECK((numbers_in(after[0].content) == expected));

  for (std::uint32_t i = 0; i < steps; ++i) body += store;
  CHECK_CONTAINS(refusal_of(with_body(body, {variable_pointers}).words), "[limit-exceeded]");
}

TEST_CASE("a refusal names the instruction, once") {
  const std::string name = GENERATE("OpPtrEqual %bool", "OpPtrNotEqual %bool", "OpPtrDiff %uint");
  const std::string text = refusal_of(with_body("%p = OpAccessChain %b_uint %b %2 %0\n"
                                                "%q = OpAccessChain %b_uint %b %2 %1\n%r = " +
                                                    name + " %p %q\n",
                                                {variable_pointers})
                                          .words);
  CHECK_CONTAINS(text, "[unknown-use] " + name.substr(0, name.find(' ')));
  CHECK(std::ranges::count(text, '\n') == 1);
}

TEST_CASE("instructions are named as SPIRV-Headers names them") {
  using shlower::spirv::detail::opcode_name;
  CHECK(opcode_name(spv::OpNop) == "OpNop");
  CHECK(opcode_name(spv::OpExtension) == "OpExtension");
  CHECK(opcode_name(spv::OpPtrDiff) == "OpPtrDiff");
  CHECK(opcode_name(spv::OpTerminateInvocation) == "OpTerminateInvocation");
  CHECK(opcode_name(spv::OpGroupLogicalXorKHR) == "OpGroupLogicalXorKHR");
  CHECK(opcode_name(9) == "an unknown instruction (number 9)");
}

TEST_CASE("a kernel is refused as one") {
  const spirv_module input = assemble(R"(
    OpCapability Addresses
    OpCapability Kernel
    OpMemoryModel Physical64 OpenCL
    OpEntryPoint Kernel %main "main"
    %void = OpTypeVoid
    %uint = OpTypeInt 32 0
    %global = OpTypePointer CrossWorkgroup %uint
    %signature = OpTypeFunction %void %global
    %one = OpConstant %uint 1
    %main = OpFunction %void None %signature
    %out = OpFunctionParameter %global
    %entry = OpLabel
    OpStore %out %one
    OpReturn
    OpFunctionEnd)",
                                      "opencl1.2");
  CHECK_CONTAINS(refusal_of(input.words), "[unsupported-input] the module is an OpenCL kernel");
}

TEST_CASE("an image that is made from a handle stays, and one that is chosen is refused", "[current-tools]") {
  const auto with_image = [](const std::string& made) {
    return assemble(R"(
      OpCapability Shader
      OpCapability Int64
      OpCapability BindlessTextureNV
      OpExtension "SPV_NV_bindless_texture"
      OpMemoryModel Logical GLSL450
      OpSamplerImageAddressingModeNV 64
      OpEntryPoint GLCompute %main "main" %bound
      OpExecutionMode %main LocalSize 1 1 1
      OpDecorate %bound DescriptorSet 0
      OpDecorate %bound Binding 0
      %void = OpTypeVoid
      %signature = OpTypeFunction %void
      %bool = OpTypeBool
      %yes = OpConstantTrue %bool
      %uint = OpTypeInt 32 0
      %ulong = OpTypeInt 64 0
      %handle = OpConstant %ulong 77
      %pair = OpTypeVector %uint 2
      %texel = OpTypeVector %uint 4
      %origin = OpConstantNull %pair
      %Image = OpTypeImage %uint 2D 0 0 0 1 Unknown
      %to_Image = OpTypePointer UniformConstant %Image
      %bound = OpVariable %to_Image UniformConstant
      %main = OpFunction %void None %signature
      %entry = OpLabel
      %loaded = OpLoad %Image %bound
      %first = OpImageFetch %texel %loaded %origin
      %made = )" + made +
                    R"(
      %second = OpImageFetch %texel %made %origin
      OpReturn
      OpFunctionEnd)");
  };
  CHECK_CONTAINS(lowered_text(with_image("OpConvertUToImageNV %Image %handle")), "OpConvertUToImageNV");
  CHECK_CONTAINS(refusal_of(with_image("OpSelect %Image %yes %loaded %loaded").words), "[unknown-use] OpSelect");
}

TEST_CASE("an instruction that starts with a type need not have a result", "[current-tools]") {
  const spirv_module input = compile(requiring({"EXT_abort"}) + R"(
    layout(binding = 0) buffer B { int left; };
    void main() { if (--left < 0) abortEXT("none left: %d", left); })");
  CHECK_CONTAINS(lowered_text(input), "OpAbortKHR");
}

TEST_CASE("a literal is never taken for a pointer into a buffer", "[current-tools]") {
  const std::string head = requiring({"NV_cooperative_vector", "EXT_buffer_reference"}) + R"(
    layout(buffer_reference, buffer_reference_align = 16) buffer Far { float numbers[]; };
    layout(binding = 0) buffer B { Far far; float near[]; };
  )";
  spirv_module input =
      compile(head + "void main() { coopvecNV<float, 2> v; coopVecLoadNV(v, far.numbers, 0); near[0] = v[0]; }");
  // Whichever id the alignment equals.
  const auto alignment = std::ranges::find(input.words, 7U << 16 | 5302U) + 6;
  REQUIRE(alignment < input.words.end());
  for (*alignment = 1; *alignment < input.words[3]; ++*alignment) {
    shlower::spirv::shader shader{input.words};
    CHECK(tool::lower(shader, {}).changed);
  }
  const spirv_module in_ssbo = compile(head + "void main() { coopVecStoreNV(coopvecNV<float, 2>(1), near, 0); }");
  CHECK_CONTAINS(refusal_of(in_ssbo.words), "[unknown-use] OpCooperativeVectorStoreNV");
}

TEST_CASE("a length has the width of its result", "[current-tools]") {
  const spirv_module input = compile(requiring({"EXT_shader_64bit_indexing"}) + R"(
    #pragma shader_64bit_indexing
    layout(binding = 0) buffer B { int64_t count; vec2 items[]; } b;
    void main() { b.count = b.items.length64(); })");
  for (const tool::settings& settings : buffer_lowerings())
    CHECK_CONTAINS(lowered_text(input, settings), "OpUConvert %ulong");
}

TEST_CASE("an atomic on a vector of halves stays on the vector", "[current-tools]") {
  const spirv_module input = compile(requiring({"NV_shader_atomic_fp16_vector"}) + R"(
    layout(binding = 0) buffer B { uint at; f16vec2 pair; f16vec4 quads[]; };
    void main() { atomicMax(pair, f16vec2(2)); atomicAdd(quads[at], f16vec4(3)); })");
  for (const bool by_address : {false, true}) {
    const std::string text = lowered_text(input, {.references = true, .ssbo = by_address});
    CHECK_CONTAINS(text, "OpAtomicFMaxEXT %v2half");
    CHECK_CONTAINS(text, "OpAtomicFAddEXT %v4half");
  }
}

TEST_CASE("a copy through an untyped pointer has the type of its other side", "[current-tools]") {
  const std::string place = GENERATE("%to_Pair %near %zero", "%to_uint %near %zero %one");
  const spirv_module input = assemble(R"(
    OpCapability Shader
    OpCapability UntypedPointersKHR
    OpCapability WorkgroupMemoryExplicitLayoutKHR
    OpExtension "SPV_KHR_untyped_pointers"
    OpExtension "SPV_KHR_workgroup_memory_explicit_layout"
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %near %far
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %Pair ArrayStride 4
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpDecorate %near DescriptorSet 0
    OpDecorate %near Binding 0
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %zero = OpConstant %uint 0
    %one = OpConstant %uint 1
    %two = OpConstant %uint 2
    %Pair = OpTypeArray %uint %two
    %Block = OpTypeStruct %Pair
    %to_Block = OpTypePointer StorageBuffer %Block
    %to_Pair = OpTypePointer StorageBuffer %Pair
    %to_uint = OpTypePointer StorageBuffer %uint
    %untyped = OpTypeUntypedPointerKHR Workgroup
    %near = OpVariable %to_Block StorageBuffer
    %far = OpUntypedVariableKHR %untyped Workgroup %Block
    %main = OpFunction %void None %signature
    %entry = OpLabel
    %part = OpAccessChain )" + place + R"(
    OpCopyMemory %far %part
    OpCopyMemory %part %far
    OpReturn
    OpFunctionEnd)");
  CHECK_FALSE(contains(lowered_text(input), "OpCopyMemory"));
}
