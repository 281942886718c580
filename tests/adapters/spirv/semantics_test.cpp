// Arithmetic, atomics and demote, on a Vulkan device.
#include <map>

#include "support/catch.hpp"
#include "support/reference_alu.hpp"
#include "support/spirv.hpp"

using namespace test;
using shlower::alu_op;

namespace {

// Runs `statement` on each pair `v` of a buffer.
template <class T>
std::vector<T> each_pair(const std::string& type, const std::string& statement, std::vector<T> numbers,
                         const std::string& gone) {
  const std::size_t count = numbers.size();
  numbers.resize((count + 127) / 128 * 128);
  const auto lowered = lower_valid(compile("layout(local_size_x = 64) in; layout(binding = 0) buffer B { " + type +
                                           " all_pairs[]; };\n"
                                           "void main() { " +
                                           type + " v = all_pairs[gl_GlobalInvocationID.x]; " + statement +
                                           "; all_pairs[gl_GlobalInvocationID.x] = v; }"),
                                   {.alu = true});
  CHECK_FALSE(contains(disassemble(lowered.words), gone));
  const auto groups = static_cast<std::uint32_t>(numbers.size() / 128);
  numbers = numbers_in<T>(gpu::execute(device(), {.words = lowered.words, .groups = {groups, 1, 1}}, lowered.manifest,
                                       {ssbo(0, bytes_of(numbers))})[0]
                              .content);
  numbers.resize(count);
  return numbers;
}

const words edges{0, 1, 2, 0x7FFF, 0x8000, 0xFFFF, 0x12345, 0x7FFFFFFF, 0x80000000, 0x9ABCDEF0, 0xFFFFFFFE, 0xFFFFFFFF};

}  // namespace

TEST_CASE("arctangents are within 8 ULP on Vulkan") {
  floats given;
  for (const auto& [y, x] : atan_arguments(200000)) {
    // A device may flush subnormal numbers.
    if (std::fpclassify(y) != FP_SUBNORMAL && std::fpclassify(x) != FP_SUBNORMAL) given.insert(given.end(), {y, x});
  }
  const floats found = each_pair("vec2", "v = vec2(atan(v.x), atan(v.x, v.y))", given, "Atan");
  double worst = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const double exact = i % 2 == 0 ? std::atan(double{given[i]}) : std::atan2(double{given[i - 1]}, double{given[i]});
    if (found[i] == 0 && std::abs(exact) < 0x1p-126 && std::signbit(found[i]) == std::signbit(exact)) continue;
    worst = std::max(worst, float_ulps(found[i], exact));
  }
  CHECK(worst <= 8);
}

TEST_CASE("halves are packed and unpacked exactly on Vulkan") {
  words given;
  words expected;
  for (const auto& [number, half] : half_boundaries()) {
    given.insert(given.end(), {std::bit_cast<std::uint32_t>(number), half});
    expected.insert(expected.end(), {half << 16 | 0x3C00, std::bit_cast<std::uint32_t>(reference_half(half))});
  }
  CHECK(
      (each_pair("uvec2",
                 "v = uvec2(packHalf2x16(vec2(1, uintBitsToFloat(v.x))), floatBitsToUint(unpackHalf2x16(v.y << 16).y))",
                 given, "Half2x16") == expected));
}

TEST_CASE("bit scans are expanded") {
  words expected;
  for (const std::uint32_t each : edges) {
    expected.push_back(static_cast<std::uint32_t>(reference_integer(alu_op::ufind_msb, 32, each, 0) +
                                                  64 * reference_integer(alu_op::sfind_msb, 32, each, 0)));
  }
  CHECK(each_pair("uvec2", "v = findMSB(v) + 64 * findMSB(ivec2(v))", edges, "Msb") == expected);
}

TEST_CASE("Intel's integer functions become plain Vulkan") {
  const std::map<std::string, alu_op> all{
      {"UCountLeadingZeros", alu_op::clz}, {"UCountTrailingZeros", alu_op::ctz}, {"AbsISub", alu_op::sabs_diff},
      {"AbsUSub", alu_op::uabs_diff},      {"IAddSat", alu_op::sadd_sat},        {"UAddSat", alu_op::uadd_sat},
      {"IAverage", alu_op::shadd},         {"UAverage", alu_op::uhadd},          {"IAverageRounded", alu_op::srhadd},
      {"UAverageRounded", alu_op::urhadd}, {"ISubSat", alu_op::ssub_sat},        {"USubSat", alu_op::usub_sat},
      {"IMul32x16", alu_op::smul_32x16},   {"UMul32x16", alu_op::umul_32x16}};
  for (const auto& [name, op] : all) {
    spirv_module input = assemble(R"(
      OpCapability Shader
      OpCapability IntegerFunctions2INTEL
      OpExtension "SPV_INTEL_shader_integer_functions2"
      OpMemoryModel Logical GLSL450
      OpEntryPoint GLCompute %main "main" %index
      OpExecutionMode %main LocalSize 144 1 1
      OpDecorate %index BuiltIn LocalInvocationIndex
      OpDecorate %pairs ArrayStride 8
      OpDecorate %block Block
      OpMemberDecorate %block 0 Offset 0
      OpDecorate %buffer DescriptorSet 0
      OpDecorate %buffer Binding 0
      %void = OpTypeVoid
      %function = OpTypeFunction %void
      %uint = OpTypeInt 32 0
      %pair = OpTypeVector %uint 2
      %pairs = OpTypeRuntimeArray %pair
      %block = OpTypeStruct %pairs
      %to_block = OpTypePointer StorageBuffer %block
      %to_pair = OpTypePointer StorageBuffer %pair
      %to_input = OpTypePointer Input %uint
      %buffer = OpVariable %to_block StorageBuffer
      %index = OpVariable %to_input Input
      %zero = OpConstant %uint 0
      %main = OpFunction %void None %function
      %entry = OpLabel
      %i = OpLoad %uint %index
      %place = OpAccessChain %to_pair %buffer %zero %i
      %a = OpLoad %pair %place
      %b = OpVectorShuffle %pair %a %a 1 0
      %result = Op)" + name + "INTEL %pair %a " +
                                      (is_unary(op) ? "" : "%b") + R"(
      OpStore %place %result
      OpReturn
      OpFunctionEnd)",
                                  "spv1.3");
    input.validator_flags = "--target-env vulkan1.1";
    words given;
    words expected;
    for (std::size_t i = 0; i < 2 * edges.size() * edges.size(); ++i)
      given.push_back(edges[i % 2 == 0 ? i / 2 % edges.size() : i / 2 / edges.size()]);
    for (std::size_t i = 0; i < given.size(); ++i)
      expected.push_back(static_cast<std::uint32_t>(reference_integer(op, 32, given[i], given[i ^ 1])));
    const auto lowered = lower_valid(input, {.alu = true});
    CAPTURE(name);
    CHECK_FALSE(contains(disassemble(lowered.words), "INTEL"));
    CHECK(numbers_in(execute(lowered, {ssbo(0, bytes_of(given))})[0].content) == expected);
  }
}

TEST_CASE("float atomics give the right totals under contention") {
  const spirv_module input = compile(R"(#extension GL_EXT_shader_atomic_float2 : enable
    #extension GL_EXT_shader_atomic_float : enable
    layout(local_size_x = 32) in;
    layout(binding = 0) coherent buffer B { float sum, least, most, beyond[]; };
    layout(binding = 1, r32f) coherent uniform image2D texels;
    void main() {
      float i = float(gl_GlobalInvocationID.x);
      atomicAdd(sum, 0.5); atomicMin(least, 100 - i); atomicMax(most, i); atomicAdd(beyond[3], 1);
      imageAtomicAdd(texels, ivec2(gl_GlobalInvocationID.x % 3, 0), 1.0);
    })");
  const auto lowered =
      lower_valid(input, {.references = true, .ssbo = true, .images = true, .atomics = true, .plain_memory = true});
  CHECK_FALSE(contains(disassemble(lowered.words), "AtomicF"));
  const gpu::resource texels{VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                             {0, 1},
                             bytes(8),
                             0,
                             {.format = gpu::find_format(spv::ImageFormatR32f), .width = 2}};
  const auto after = gpu::execute(device(), {.words = lowered.words, .groups = {1536, 1, 1}}, lowered.manifest,
                                  {ssbo(0, bytes(12)), texels});
  CHECK(numbers_in<float>(after[0].content) == floats{24576, -49051, 49151});
  CHECK(numbers_in<float>(after[1].content) == floats{16384, 16384});
  CHECK_CONTAINS(refusal_of(input.words, {.images = true, .atomics = true}),
                 "cannot compare and swap a texel of floats");
}

TEST_CASE("a fragment shader that demotes and then samples matches the native one") {
  const spirv_module input = compile(R"(#extension GL_EXT_demote_to_helper_invocation : enable
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 colour;
    layout(binding = 0) uniform sampler2D t;
    layout(binding = 1) buffer B { int count; float marks[1024]; };
    layout(binding = 2, r32f) writeonly uniform image2D seen;
    void thin(ivec2 at) { if ((at.x * 3 + at.y * 5) % 7 < 3) demote; }
    void main() {
      ivec2 at = ivec2(gl_FragCoord);
      thin(at);
      vec2 moved = texture(t, uv).xy;
      colour = texture(t, moved * 0.25) + dFdx(moved.x) + dFdy(helperInvocationEXT() ? 1.0 : 0.0);
      atomicAdd(count, 1);
      marks[at.y * 32 + at.x] = uv.x;
      if (at.x >= 19 || at.y >= 19) return;
      imageStore(seen, at, uv.yyyy);
    })",
                                     {GENERATE("vulkan1.0", "vulkan1.2"), "frag"});
  const bool all = GENERATE(false, true);
  const auto lowered = check_match(input, {.ssbo = all, .images = all, .demote = true}, {.tolerance = 1e-3});
  CHECK_FALSE(contains(disassemble(lowered.words), "Demote"));
}
