#include "adapters/spirv/assembly.hpp"
#include "support/catch.hpp"

using namespace test;

TEST_CASE("a long array becomes a loop") {
  // Before SPIR-V 1.4, glslang unrolls such copies by itself.
  const spirv_module input = compile(R"(
    struct Item { vec3 p; uint cells[40]; };
    struct Big { mat2 m; Item items[4]; };
    layout(binding = 0) buffer B { Big a, b; uint pick; float list[200], copy[200]; } b;
    void main() { b.b = b.a; if (b.pick < 99) b.copy = b.list; })",
                                     {"vulkan1.3"});
  for (const tool::settings& settings : buffer_lowerings())
    CHECK(check_match(input, settings).words.size() < input.words.size() + 3000);
}

TEST_CASE("a long array becomes a loop before SPIR-V 1.4 too") {
  const std::string globals =
      "%fifty = OpConstant %uint 50\n%Long = OpTypeArray %uint %fifty\n%L = OpTypeStruct %Long %Long\n%l_L = "
      "OpTypePointer StorageBuffer %L\n"
      "%l_Long = OpTypePointer StorageBuffer %Long\n%l = OpVariable %l_L StorageBuffer\n";
  const std::string annotations =
      "OpDecorate %Long ArrayStride 4\nOpDecorate %L Block\nOpMemberDecorate %L 0 Offset 0\nOpMemberDecorate %L 1 "
      "Offset 200\n"
      "OpDecorate %l DescriptorSet 0\nOpDecorate %l Binding 3\n";
  const spirv_module input = with_body(
      "%from = OpAccessChain %l_Long %l %0\n%to = OpAccessChain %l_Long %l %1\n%all = OpLoad %Long %from\nOpStore %to "
      "%all\n",
      {.globals = globals, .environment = "vulkan1.1", .annotations = annotations});
  CHECK_CONTAINS(disassemble(check_match(input).words), "OpLoopMerge");
}

TEST_CASE("a copy of four billion elements is a few instructions") {
  const spirv_module input = assemble(R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %a %b
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %Huge ArrayStride 4
    OpDecorate %B Block
    OpMemberDecorate %B 0 Offset 0
    OpDecorate %a DescriptorSet 0
    OpDecorate %a Binding 0
    OpDecorate %b DescriptorSet 0
    OpDecorate %b Binding 1
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %uint = OpTypeInt 32 0
    %count = OpConstant %uint 4000000000
    %Huge = OpTypeArray %uint %count
    %B = OpTypeStruct %Huge
    %pointer = OpTypePointer StorageBuffer %B
    %a = OpVariable %pointer StorageBuffer
    %b = OpVariable %pointer StorageBuffer
    %main = OpFunction %void None %fn
    %entry = OpLabel
    OpCopyMemory %a %b
    OpReturn
    OpFunctionEnd)",
                                      "spv1.4");
  CHECK(lower_valid(input).words.size() < 600);
}

TEST_CASE("a whole array whose length is a specialization constant") {
  const std::string globals =
      "%count = OpSpecConstant %uint 2\n%Some = OpTypeArray %uint %count\n%S = OpTypeStruct %Some %Some\n%s_S = "
      "OpTypePointer StorageBuffer %S\n"
      "%s_Some = OpTypePointer StorageBuffer %Some\n%s = OpVariable %s_S StorageBuffer\n";
  const std::string annotations =
      "OpDecorate %count SpecId 1\nOpDecorate %Some ArrayStride 4\nOpDecorate %S Block\nOpMemberDecorate %S 0 Offset "
      "0\n"
      "OpMemberDecorate %S 1 Offset 16\nOpDecorate %s DescriptorSet 0\nOpDecorate %s Binding 3\n";
  const auto lowered =
      lower_valid(with_body("%from = OpAccessChain %s_Some %s %0\n%to = OpAccessChain %s_Some %s %1\n%all = OpLoad "
                            "%Some %from\nOpStore %to %all\n",
                            {.globals = globals, .environment = "vulkan1.1", .annotations = annotations}));
  const auto after = gpu::execute(device(), {.words = lowered.words, .specialization = {{1, bytes_of({3})}}},
                                  lowered.manifest, {ssbo(3, offsets(32))});
  CHECK(numbers_in(after[0].content) == words{0, 4, 8, 12, 0, 4, 8, 28});
}

TEST_CASE("a load of which only a part is used reads only that part, where the load was") {
  const spirv_module input = with_body(R"(
    %pair = OpAccessChain %b_Pair %b %0
    %whole = OpLoad %Pair %pair
    %constants = OpLoad %U %u
    %second = OpAccessChain %b_uint %b %0 %1
    OpStore %second %9
    %old = OpCompositeExtract %uint %whole 1
    %lane = OpCompositeExtract %uint %constants 0 2
    %sum = OpIAdd %uint %old %lane
    %out = OpAccessChain %b_uint %c %0 %0
    OpStore %out %sum
  )");
  for (const tool::settings& settings : buffer_lowerings()) check_match(input, settings);
  const std::string text = disassemble(lower_valid(input, {.references = true}).words);
  const std::size_t first = text.find("OpLoad %uint");
  CHECK(text.find("OpLoad %uint", first + 1) == std::string::npos);
  CHECK_FALSE(contains(text, "OpCompositeConstruct"));
}
