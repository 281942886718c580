// A frame for tests that need SPIR-V which glslang does not produce.
#pragma once

#include <string>

#include "support/spirv.hpp"

namespace test {

struct assembly_parts {
  std::string capabilities{};
  std::string globals{};
  std::string functions{};
  std::string environment = "vulkan1.2";
  std::string annotations{};
  bool is_validated = true;
};

// A compute shader with `buffer { uint pair[2], other[2], rest[]; }` as %b and as %c, and
// `uniform { uvec4 v; }` as %u.
inline spirv_module with_body(const std::string& body, const assembly_parts& parts = {}) {
  return assemble("OpCapability Shader\n" + parts.capabilities + R"(
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" )" +
                      (parts.environment == "vulkan1.1" ? "" : "%b %c %u") + R"(
    OpExecutionMode %main LocalSize 1 1 1
    OpName %b "b"
    OpDecorate %Pair ArrayStride 4
    OpDecorate %Rest ArrayStride 4
    OpDecorate %b_uint ArrayStride 4
    OpDecorate %B Block
    OpMemberDecorate %B 0 Offset 0
    OpMemberDecorate %B 1 Offset 8
    OpMemberDecorate %B 2 Offset 16
    OpDecorate %U Block
    OpMemberDecorate %U 0 Offset 0
    OpDecorate %b DescriptorSet 0
    OpDecorate %b Binding 0
    OpDecorate %u DescriptorSet 0
    OpDecorate %u Binding 1
    OpDecorate %c DescriptorSet 0
    OpDecorate %c Binding 2
  )" + parts.annotations +
                      R"(
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %uvec4 = OpTypeVector %uint 4
    %0 = OpConstant %uint 0
    %1 = OpConstant %uint 1
    %2 = OpConstant %uint 2
    %9 = OpConstant %uint 9
    %Pair = OpTypeArray %uint %2
    %Rest = OpTypeRuntimeArray %uint
    %B = OpTypeStruct %Pair %Pair %Rest
    %U = OpTypeStruct %uvec4
    %b_B = OpTypePointer StorageBuffer %B
    %b_Pair = OpTypePointer StorageBuffer %Pair
    %b_uint = OpTypePointer StorageBuffer %uint
    %u_U = OpTypePointer Uniform %U
    %u_uint = OpTypePointer Uniform %uint
    %f_uint = OpTypePointer Function %uint
    %b = OpVariable %b_B StorageBuffer
    %c = OpVariable %b_B StorageBuffer
    %u = OpVariable %u_U Uniform
  )" + parts.globals + parts.functions +
                      R"(
    %main = OpFunction %void None %fn
    %entry = OpLabel
  )" + body + "OpReturn\nOpFunctionEnd\n",
                  parts.environment, parts.is_validated);
}

}  // namespace test
