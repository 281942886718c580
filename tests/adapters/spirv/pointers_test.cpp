#include "adapters/spirv/assembly.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

// Lowers in every way, runs on the two buffers, and compares both.
void check_result(const spirv_module& input, const std::vector<words>& before, const std::vector<words>& expected,
                  std::size_t ways = 4) {
  for (std::size_t way = 0; way < ways; ++way) {
    CAPTURE(way);
    const auto lowered = lower_valid(input, buffer_lowerings().at(way));
    if (way == 2 && !device_offers({spv::CapabilityRuntimeDescriptorArray}))
      continue;  // an old lavapipe loses a selected buffer
    const auto after = execute(lowered, {ssbo(0, bytes_of(before[0])),
                                         ssbo(2, bytes_of(before[1])),
                                         {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {0, 1}, bytes(16)}});
    CHECK(std::vector{numbers_in(after[0].content), numbers_in(after[1].content)} == expected);
  }
}

}  // namespace

TEST_CASE("a pointer that is selected from two buffers") {
  const spirv_module input =
      with_body(R"(
    %flag = OpAccessChain %b_uint %b %0 %0
    %word = OpLoad %uint %flag
    %is_set = OpINotEqual %bool %word %0
    %first = OpAccessChain %b_uint %b %2 %word
    %second = OpAccessChain %b_uint %c %1 %1
    %either = OpSelect %b_uint %is_set %first %second
    %old = OpAtomicIAdd %uint %either %1 %0 %9
    OpStore %flag %old
  )",
                {.capabilities = "OpCapability VariablePointers", .environment = GENERATE("vulkan1.1", "vulkan1.2")});
  check_result(input, {{1, 0, 0, 0, 5, 6}, {0, 0, 0, 7}}, {{6, 0, 0, 0, 5, 15}, {0, 0, 0, 7}});
  check_result(input, {{0, 0, 0, 0, 5, 6}, {0, 0, 0, 7}}, {{7, 0, 0, 0, 5, 6}, {0, 0, 0, 16}});
  // Past the end of the first buffer, though not of the second.
  check_result(input, {{2, 0, 0, 0, 5, 6}, words(9, 7)}, {{0, 0, 0, 0, 5, 6}, words(9, 7)}, 2);
}

TEST_CASE("a pointer that advances in a loop, and is kept in a variable") {
  const spirv_module input =
      with_body(R"(
    %kept = OpVariable %f_pointer Function %null
    %start = OpAccessChain %b_uint %b %2 %0
    OpBranch %head
    %head = OpLabel
    %p = OpPhi %b_uint %start %entry %next %body
    %x = OpLoad %uint %p
    %more = OpINotEqual %bool %x %0
    OpLoopMerge %done %body None
    OpBranchConditional %more %body %done
    %body = OpLabel
    %y = OpIAdd %uint %x %9
    OpStore %p %y
    OpStore %kept %p
    %next = OpPtrAccessChain %b_uint %p %1
    OpBranch %head
    %done = OpLabel
    %last = OpLoad %b_uint %kept
    OpStore %last %1
  )",
                {"OpCapability VariablePointersStorageBuffer",
                 "%f_pointer = OpTypePointer Function %b_uint\n%null = OpConstantNull %b_uint\n"});
  check_result(input, {{0, 0, 0, 0, 5, 6, 0, 3}, {0}}, {{0, 0, 0, 0, 14, 1, 0, 3}, {0}});
  // With no zero in the buffer, the load past its end gives one.
  check_result(input, {{0, 0, 0, 0, 5, 6, 7}, {0}}, {{0, 0, 0, 0, 14, 15, 1}, {0}}, 2);
}

TEST_CASE("buffers that are passed to functions, and a pointer that is returned") {
  const spirv_module input =
      with_body(R"(
    %from = OpFunctionCall %b_uint %last_of %b
    %to = OpFunctionCall %b_uint %last_of %c
    OpCopyMemory %to %from
    %pair = OpAccessChain %b_Pair %b %1
    %nothing = OpFunctionCall %void %swap %pair
  )",
                {"OpCapability VariablePointers",
                 "%last_type = OpTypeFunction %b_uint %b_B\n%swap_type = OpTypeFunction %void %b_Pair\n", R"(
    %last_of = OpFunction %b_uint None %last_type
    %block = OpFunctionParameter %b_B
    %last_entry = OpLabel
    %length = OpArrayLength %uint %block 2
    %index = OpISub %uint %length %1
    %element = OpAccessChain %b_uint %block %2 %index
    OpReturnValue %element
    OpFunctionEnd
    %swap = OpFunction %void None %swap_type
    %both = OpFunctionParameter %b_Pair
    %swap_entry = OpLabel
    %whole = OpLoad %Pair %both
    %x = OpCompositeExtract %uint %whole 0
    %y = OpCompositeExtract %uint %whole 1
    %swapped = OpCompositeConstruct %Pair %y %x
    OpStore %both %swapped
    OpReturn
    OpFunctionEnd
  )"});
  check_result(input, {{0, 0, 3, 4, 5, 6}, words(7)}, {{0, 0, 4, 3, 5, 6}, {0, 0, 0, 0, 0, 0, 6}});
}

TEST_CASE("a comparison of pointers is refused, but only by a pass that needs it") {
  const spirv_module input = with_body("%same = OpPtrEqual %bool %b %c\n", {"OpCapability VariablePointers"});
  CHECK_CONTAINS(refusal_of(input.words), "SSBO \"b\" (set 0, binding 0)");
  CHECK(refusal_of(input.words, {.images = true}).empty());
}
