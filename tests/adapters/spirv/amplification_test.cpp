// Small modules that describe a great deal of work. Each meets a limit before it costs much.
#include "adapters/spirv/assembly.hpp"
#include "support/catch.hpp"

using namespace test;

namespace {

// `#` counts from 0, and `@` is one more.
std::string numbered_lines(const std::string& line, unsigned count) {
  std::string all;
  for (unsigned i = 0; i < count; ++i) {
    for (const char each : line)
      all += each == '#' || each == '@' ? std::to_string(each == '#' ? i : i + 1) : std::string{each};
    all += '\n';
  }
  return all;
}

// Each of the uniforms holds 32,768 of the leaf.
spirv_module doubled_uniforms(const std::string& leaf, unsigned uniforms) {
  return with_body("", {.globals = "%S0 = " + leaf + "\n" + numbered_lines("%S@ = OpTypeStruct %S# %S#", 15) +
                                   "%pointer = OpTypePointer UniformConstant %S15\n" +
                                   numbered_lines("%v# = OpVariable %pointer UniformConstant", uniforms),
                        .is_validated = false});
}

}  // namespace

TEST_CASE("loose uniforms are limited all together") {
  CHECK_CONTAINS(refusal_of(doubled_uniforms("OpTypeFloat 32", 3000).words), "more than 262144 parts");
  const std::string samplers = "%sampler = OpTypeSampler\n%S = OpTypeStruct" + numbered_lines(" %sampler", 600) +
                               "%pointer = OpTypePointer UniformConstant %S\n" +
                               numbered_lines("%v# = OpVariable %pointer UniformConstant", 2);
  CHECK_CONTAINS(refusal_of(with_body("", {.globals = samplers, .is_validated = false}).words),
                 "more than 1024 images and samplers");
  CHECK_CONTAINS(refusal_of(doubled_uniforms("OpTypeSampler", 300).words), "more than 262144 parts");
}

TEST_CASE("what is looked up for each use is limited in length") {
  const auto refusal = [](const assembly_parts& parts) { return refusal_of(with_body("", parts).words); };
  CHECK_CONTAINS(refusal({.capabilities = numbered_lines("OpCapability Shader", 5000)}), "more than 32 KiB");
  CHECK_CONTAINS(
      refusal({.annotations = numbered_lines("OpDecorateString %b UserSemantic \"#\"", 300), .is_validated = false}),
      "too many names and decorations");
  CHECK_CONTAINS(
      refusal({.annotations = "OpMemberName %B 0 \"" + std::string(1028, 'x') + "\"\n", .is_validated = false}),
      "longer than 1024 bytes");
}

TEST_CASE("the levels of a whole value count as growth") {
  const assembly_parts deep{.globals = "%S0 = OpTypeStruct %uint\n" + numbered_lines("%S@ = OpTypeStruct %S#", 250) +
                                       "%W = OpTypeStruct" + numbered_lines(" %S250", 1000) +
                                       "%b_W = OpTypePointer StorageBuffer %W\n%w = OpVariable %b_W StorageBuffer\n",
                            .annotations = numbered_lines("OpMemberDecorate %S# 0 Offset 0", 251) +
                                           numbered_lines("OpMemberDecorate %W # Offset #00", 1000),
                            .is_validated = false};
  CHECK_CONTAINS(refusal_of(with_body(numbered_lines("%x# = OpLoad %W %w", 30), deep).words), "would grow");
}

TEST_CASE("an array type is not laid out for any number of matrix strides") {
  const assembly_parts strided{
      .globals = "%float = OpTypeFloat 32\n%vec2 = OpTypeVector %float 2\n%A0 = OpTypeMatrix %vec2 2\n" +
                 numbered_lines("%A@ = OpTypeArray %A# %1", 200) + "%W = OpTypeStruct" +
                 numbered_lines(" %A200", 1000) +
                 "%b_W = OpTypePointer StorageBuffer %W\n%w = OpVariable %b_W StorageBuffer\n",
      .annotations = numbered_lines("OpDecorate %A@ ArrayStride 16", 200) +
                     numbered_lines("OpMemberDecorate %W # Offset 0 OpMemberDecorate %W # MatrixStride @00", 1000),
      .is_validated = false};
  CHECK_CONTAINS(refusal_of(with_body("", strided).words), "too many layouts");
}
