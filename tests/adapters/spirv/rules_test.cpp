// Rules of SPIR-V and Vulkan that hold for the input, and that lowering could break.
#include "adapters/spirv/assembly.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

using features = std::vector<std::string_view>;

spirv_module with_atomics(const std::string& source) {
  return compile(
      "#extension GL_EXT_shader_atomic_float : enable\n#extension GL_EXT_shader_atomic_float2 : enable\n"
      "#extension GL_EXT_shader_image_int64 : enable\n" +
      source);
}

features required_by(const spirv_module& input, const tool::settings& settings) {
  features found = lower_valid(input, settings).manifest.required_features;
  std::ranges::sort(found);
  return found;
}

// Two entry points, of which each lists only what it uses.
spirv_module two_entry_points(const std::string& first_lists, const std::string& first, const std::string& second) {
  return assemble(R"(OpCapability Shader
    OpCapability VariablePointers
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %first "first" )" +
                  first_lists + R"(
    OpEntryPoint GLCompute %second "second" %c
    OpExecutionMode %first LocalSize 1 1 1
    OpExecutionMode %second LocalSize 1 1 1
    OpDecorate %B Block
    OpMemberDecorate %B 0 Offset 0
    OpDecorate %b DescriptorSet 0
    OpDecorate %b Binding 0
    OpDecorate %c DescriptorSet 0
    OpDecorate %c Binding 1
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %bool = OpTypeBool
    %yes = OpSpecConstantTrue %bool
    %uint = OpTypeInt 32 0
    %0 = OpConstant %uint 0
    %B = OpTypeStruct %uint
    %b_B = OpTypePointer StorageBuffer %B
    %b_uint = OpTypePointer StorageBuffer %uint
    %p_B = OpTypePointer PushConstant %B
    %b = OpVariable %b_B StorageBuffer
    %c = OpVariable %b_B StorageBuffer
    %p = OpVariable %p_B PushConstant
    %first = OpFunction %void None %fn
    %one = OpLabel
    %x = OpAccessChain %b_uint %b %0
  )" + first + R"(
    OpReturn
    OpFunctionEnd
    %second = OpFunction %void None %fn
    %two = OpLabel
    %y = OpAccessChain %b_uint %c %0
  )" + second + "\nOpReturn\nOpFunctionEnd\n");
}

}  // namespace

TEST_CASE("an atomic that changes its type or its memory names the feature that it then needs") {
  const spirv_module doubles =
      with_atomics("layout(binding = 0) buffer B { double d; }; void main() { atomicAdd(d, 1.0lf); }");
  CHECK(required_by(doubles, {.atomics = true}) == features{"shaderBufferInt64Atomics", "shaderInt64"});
  CHECK(required_by(doubles, {.ssbo = true, .atomics = true}) ==
        features{"bufferDeviceAddress", "shaderBufferInt64Atomics", "shaderInt64"});
  CHECK(required_by(doubles, {}) == features{"bufferDeviceAddress"});

  const spirv_module texels = with_atomics(R"(
    layout(binding = 0, r64ui) uniform u64image2D wide;
    layout(binding = 1, r32f) uniform image2D real;
    void main() {
      imageAtomicAdd(wide, ivec2(0), 1ul);
      imageAtomicAdd(real, ivec2(0), 1.0); imageAtomicMax(real, ivec2(0), 1.0); imageAtomicExchange(real, ivec2(0), 1.0);
    })");
  CHECK(required_by(texels, {}).empty());
  CHECK(required_by(texels, {.plain_memory = true}) ==
        features{"bufferDeviceAddress", "shaderBufferFloat32AtomicAdd", "shaderBufferFloat32AtomicMinMax",
                 "shaderBufferFloat32Atomics", "shaderBufferInt64Atomics"});
}

TEST_CASE("a swap that Vulkan does not have is refused") {
  const spirv_module halves =
      with_atomics("layout(binding = 0) buffer B { float16_t h; }; void main() { atomicAdd(h, 1.0hf); }");
  CHECK_CONTAINS(refusal_of(halves.words, {.atomics = true}), "no atomics on 8- and 16-bit integers");
  CHECK_CONTAINS(refusal_of(halves.words, {.ssbo = true, .atomics = true}), "no atomics on 8- and 16-bit integers");

  const spirv_module shared = with_atomics("shared float sum; void main() { atomicAdd(sum, 1.0); }");
  CHECK_CONTAINS(refusal_of(shared.words, {.atomics = true}), "lower its kind too");
  CHECK_FALSE(contains(disassemble(lower_valid(shared, {.atomics = true, .workgroup = true}).words), "AtomicF"));
}

TEST_CASE("each entry point lists what it uses after lowering") {
  // The second comes to read the table's address from push constants that only the first had.
  lower_valid(two_entry_points("%b %p", "%z = OpLoad %B %p", "OpStore %y %0"),
              {.table_options = {.push_constant_offset = 8}});
  // A pointer that is a value is chosen among all the buffers that one may lead into.
  lower_valid(two_entry_points("%b", "%v = OpSelect %b_uint %yes %x %x\nOpStore %v %0",
                               "%w = OpSelect %b_uint %yes %y %y\nOpStore %w %0"),
              {.references = true});
}

TEST_CASE("a buffer that is kept no longer names a counter buffer that is gone") {
  const spirv_module input = with_body("%p = OpAccessChain %b_uint %b %0 %0\nOpStore %p %9\n",
                                       {.annotations = "OpDecorateId %c CounterBuffer %b\n"});
  CHECK_FALSE(contains(disassemble(lower_valid(input, {.module_options = {.keep = {{0, 2}}}}).words), "CounterBuffer"));
}

TEST_CASE("a conversion with a rounding mode is not taken away from its store") {
  const spirv_module input = compile(R"(
    layout(binding = 0) buffer B { vec2 from; f16vec2 to; };
    void main() { to = f16vec2(from); })");
  std::string text = disassemble(input.words);
  const std::size_t end = text.find(" = OpFConvert");
  const std::size_t start = text.rfind('%', end);
  const std::string conversion = text.substr(start, end - start);
  text.insert(text.find("OpDecorate"), "OpDecorate " + conversion + " FPRoundingMode RTZ\n");
  CHECK_CONTAINS(refusal_of(assemble(text).words, {.references = true}), "a conversion that has a rounding mode");
}

TEST_CASE("a narrow volatile store stays volatile as atomics, in the Vulkan memory model") {
  const spirv_module input = compile(R"(#pragma use_vulkan_memory_model
    #extension GL_KHR_memory_scope_semantics : enable
    layout(binding = 0) volatile buffer B { uint8_t byte; };
    void main() { byte = uint8_t(1); })");
  const std::string text = disassemble(lower_valid(input, {.module_options = {.words_only = true}}).words);
  CHECK_CONTAINS(text, "OpAtomicOr");
  CHECK_CONTAINS(text, "%uint " + std::to_string(spv::MemorySemanticsVolatileMask) + "\n");
}

TEST_CASE("a type that poses as a value cannot hold itself") {
  std::vector<std::uint32_t> module = with_body("").words;
  std::size_t at = 5;
  while ((module[at] & 0xFFFF) != spv::OpConstant) at += module[at] >> 16;
  module[at] = 4U << 16 | spv::OpTypeArray;
  CHECK_CONTAINS(refusal_of(module), "is defined twice");
}
