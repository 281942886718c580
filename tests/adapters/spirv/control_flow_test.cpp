// Helper invocations, and indices that differ between invocations.
#include <sstream>

#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

// Whether any index into push constants is computed. The disassembler names a constant after its type.
bool computes_push_index(const std::vector<std::uint32_t>& module) {
  std::istringstream lines(disassemble(module));
  for (std::string line; std::getline(lines, line);) {
    const std::size_t chain = line.find("OpAccessChain %_ptr_PushConstant");
    if (chain == std::string::npos) continue;
    std::istringstream operands(line.substr(chain));
    std::string word;
    operands >> word >> word >> word;
    while (operands >> word) {
      if (!word.starts_with("%uint_") && !word.starts_with("%int_")) return true;
    }
  }
  return false;
}

const std::string demoting = R"(
  #extension GL_EXT_demote_to_helper_invocation : require
  #extension GL_EXT_buffer_reference : require
  #extension GL_KHR_memory_scope_semantics : require
)";
const std::string near_and_far = R"(
  layout(buffer_reference) buffer Far { float numbers[]; };
  layout(binding = 0) buffer Near { Far far; float near[]; };
  void main() { if (gl_FragCoord.x < 2) demote;
)";

}  // namespace

TEST_CASE("an index into a pushed vector or matrix does not become one into a pushed array") {
  const std::string environment = GENERATE("vulkan1.0", "vulkan1.2");
  const spirv_module input = compile(R"(
    layout(local_size_x = 3) in;
    layout(push_constant) uniform P { uvec3 v; layout(row_major) mat3 m; };
    layout(binding = 0) buffer B { vec4 found[3]; };
    vec3 column(uint i) { return m[i]; }
    void main() { uint i = gl_LocalInvocationIndex; found[i] += vec4(column(i), v[i] + m[2 - i][i]); })",
                                     {environment});
  CHECK_FALSE(computes_push_index(check_match(input, {.push_constants = true}).words));
}

TEST_CASE("an index into a pushed array stays one") {
  const spirv_module input = compile(R"(
    layout(push_constant) uniform P { uint at; uint items[4]; };
    layout(binding = 0) buffer B { uint sum; };
    void main() { sum += items[at & 3]; })");
  CHECK(computes_push_index(check_match(input, {.push_constants = true}).words));
}

TEST_CASE("an index into loose uniforms that are pushed does not become one into a pushed array") {
  const spirv_module input = compile(R"(
    layout(local_size_x = 3) in;
    layout(location = 0) uniform uvec2 items[3] = {uvec2(1, 2), uvec2(3, 4), uvec2(5, 6)};
    layout(binding = 0) buffer B { uint found[3]; };
    void main() { uint i = gl_LocalInvocationIndex; found[i] = items[2 - i].y * 10 + items[i][i & 1]; })",
                                     {"opengl"});
  const auto lowered =
      lower_valid({input.words, "--target-env spv1.0"},
                  {.module_options = {.default_block = shlower::spirv::block_placement::push_constants}});
  CHECK_FALSE(computes_push_index(lowered.words));
  CHECK(numbers_in(execute(lowered, {ssbo(0, bytes(12))})[0].content) == words{61, 44, 25});
}

TEST_CASE("a compare-and-swap loop asks whether it runs in a helper invocation") {
  const std::string head = "#extension GL_EXT_shader_atomic_float : require\n" + demoting +
                           "layout(binding = 0) buffer B { float sum; };\nvoid main() { ";
  const auto lowered = [&](const std::string& stage, const std::string& before, bool lowers_demote = false) {
    const spirv_module input = compile(head + before + "atomicAdd(sum, 1.0); }", {.stage = stage});
    return disassemble(lower_valid(input, {.atomics = true, .demote = lowers_demote}).words);
  };
  const std::string demotes = "if (gl_FragCoord.x < 2) demote; ";
  CHECK_CONTAINS(lowered("frag", ""), "OpLoad %bool %gl_HelperInvocation");
  CHECK_CONTAINS(lowered("frag", demotes), "OpIsHelperInvocationEXT");
  CHECK_CONTAINS(lowered("frag", demotes, true), "OpLoad %bool %gl_HelperInvocation");
  CHECK_FALSE(contains(lowered("comp", ""), "Helper"));

  const spirv_module recent =
      compile(head + demotes + "atomicAdd(sum, 1.0); atomicAdd(sum, 2.0); }", {"vulkan1.3", "frag"});
  CHECK_CONTAINS(disassemble(lower_valid(recent, {.atomics = true}).words), "OpDecorate %gl_HelperInvocation Volatile");
}

TEST_CASE("so does one in a function that a fragment and a compute shader share") {
  const spirv_module input = assemble(R"(
    OpCapability Shader
    OpCapability AtomicFloat32AddEXT
    OpCapability DemoteToHelperInvocation
    OpExtension "SPV_EXT_shader_atomic_float_add"
    OpExtension "SPV_EXT_demote_to_helper_invocation"
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %compute "main" %buffer
    OpEntryPoint Fragment %fragment "shade" %buffer
    OpExecutionMode %compute LocalSize 8 1 1
    OpExecutionMode %fragment OriginUpperLeft
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 0
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %float = OpTypeFloat 32
    %zero = OpConstant %uint 0
    %device = OpConstant %uint 1
    %step = OpConstant %float 0.5
    %Block = OpTypeStruct %float
    %to_Block = OpTypePointer StorageBuffer %Block
    %to_float = OpTypePointer StorageBuffer %float
    %buffer = OpVariable %to_Block StorageBuffer
    %count = OpFunction %void None %signature
    %1 = OpLabel
    %sum = OpAccessChain %to_float %buffer %zero
    %old = OpAtomicFAddEXT %float %sum %device %zero %step
    OpReturn
    OpFunctionEnd
    %compute = OpFunction %void None %signature
    %2 = OpLabel
    %3 = OpFunctionCall %void %count
    OpReturn
    OpFunctionEnd
    %fragment = OpFunction %void None %signature
    %4 = OpLabel
    OpDemoteToHelperInvocation
    %5 = OpFunctionCall %void %count
    OpReturn
    OpFunctionEnd)");
  for (const bool lowers_demote : {false, true}) {
    const auto lowered = lower_valid(input, {.atomics = true, .demote = lowers_demote});
    CHECK_CONTAINS(disassemble(lowered.words), "OpLoad %bool %gl_HelperInvocation");
    CHECK(numbers_in<float>(execute(lowered, {ssbo(0, bytes(4))})[0].content) == floats{4});
  }
}

TEST_CASE("a cooperative store in a shader that demotes is refused", "[current-tools]") {
  const std::string target = GENERATE("near", "far.numbers");
  const spirv_module input = compile(
      demoting + "#extension GL_KHR_cooperative_matrix : require\n#pragma use_vulkan_memory_model\n" + near_and_far +
          "coopMatStore(coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA>(2), " + target + ", 0, 8, 0); }",
      {"vulkan1.3", "frag"});
  for (const bool lowers_ssbos : {false, true}) {
    CHECK_CONTAINS(refusal_of(input.words, {.ssbo = lowers_ssbos, .demote = true}),
                   "a demoted invocation cannot skip this store");
  }
}

TEST_CASE("a demoted invocation skips the store of a cooperative vector", "[current-tools]") {
  const std::string target = GENERATE("near", "far.numbers");
  const spirv_module input = compile(demoting + "#extension GL_NV_cooperative_vector : require\n" + near_and_far +
                                         "coopVecStoreNV(coopvecNV<float, 2>(2), " + target + ", 0); }",
                                     {"vulkan1.3", "frag"});
  const std::string text = disassemble(lower_valid(input, {.demote = true}).words);
  const std::string before = text.substr(0, text.find("OpCooperativeVectorStoreNV"));
  CHECK(before.rfind("OpBranchConditional") > before.rfind("OpAccessChain"));
}
