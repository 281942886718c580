// What the adapter owes a module as a whole: its structure, its debug information, and a clear
// answer to anything malformed.
#include <random>

#include "adapters/spirv/assembly.hpp"
#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

const char* const sample_shader = R"(
  layout(local_size_x = 4) in;
  layout(binding = 0) uniform Params { mat2 m; } params;
  layout(binding = 1) buffer Data { vec2 v[]; } data;
  layout(binding = 2) uniform sampler2D picture;
  vec2 shade(uint i) { return params.m * textureLod(picture, data.v[i], 0).xy; }
  void main() { uint i = gl_LocalInvocationIndex; data.v[i] = i > 1 && data.v[i].x > 0 ? shade(i) : vec2(1); })";

}  // namespace

TEST_CASE("a branch can be added in a loop's header") {
  const std::string header = R"(
    OpBranch %head
    %head = OpLabel
    %i = OpPhi %uint %0 %entry %next %latch
    %p = OpAccessChain %b_uint %b %2 %i
    %x = OpLoad %uint %p
    %y = OpIAdd %uint %x %x
    OpStore %p %y
    %next = OpIAdd %uint %i %1
    %more = OpULessThan %bool %next %9
  )";
  std::string single_block =
      header + "OpLoopMerge %done %head None\nOpBranchConditional %more %head %done\n%done = OpLabel\n";
  single_block.replace(single_block.find("%latch"), 6, "%head");
  const std::string with_latch = header + R"(
    OpLoopMerge %done %latch None
    OpBranchConditional %more %latch %done
    %latch = OpLabel
    OpStore %p %next
    OpBranch %head
    %done = OpLabel
    %last = OpPhi %uint %y %head
    %q = OpAccessChain %b_uint %b %0 %0
    OpStore %q %last
  )";
  check_match(with_body(single_block), {.ssbo_options = {shlower::bounds_check::branch}});
  check_match(with_body(with_latch), {.ssbo_options = {shlower::bounds_check::branch}});
}

TEST_CASE("a sampled image stays in the block that uses it") {
  check_match(compile(R"(
    layout(binding = 0) buffer B { vec2 at; vec4 result; };
    layout(binding = 1) uniform texture2D t;
    layout(binding = 2) uniform sampler s;
    void main() { result = textureLod(sampler2D(t, s), at, 0); })"),
              {.ssbo = true, .ssbo_options = {shlower::bounds_check::branch}});
}

TEST_CASE("copies between blocks and variables, and chains of chains") {
  const spirv_module input = with_body(R"(
    %local = OpVariable %f_uint Function
    %whole = OpCopyObject %b_B %b
    %pair = OpAccessChain %b_Pair %whole %0
    %other = OpInBoundsAccessChain %b_Pair %b %1
    %first = OpAccessChain %b_uint %pair %0
    %second = OpAccessChain %b_uint %pair %1
    %lane = OpAccessChain %u_uint %u %0 %2
    OpCopyMemory %local %second
    OpCopyMemory %other %pair Volatile
    OpCopyMemory %first %local
    OpCopyMemory %second %lane
    %unused = OpAtomicIIncrement %uint %second %1 %0
  )");
  for (const tool::settings& settings : buffer_lowerings()) check_match(input, settings);
  check_match(input, {.ssbo = true});
}

TEST_CASE("names, lines and debug information are kept") {
  const bool has_debug_info = GENERATE(false, true);
  const spirv_module input = compile(sample_shader, {.flags = has_debug_info ? "-gV" : "-g"});
  const std::string text =
      disassemble(check_match(input, {.image_options = {.shares_routines = GENERATE(false, true)}}).words);
  CHECK_CONTAINS(text, "OpName %params \"params\"");
  CHECK_CONTAINS(text, "OpName %picture \"picture\"");

  // The call, or each texel fetch in whatever new block, still stands under the sample's line.
  const std::size_t fetch = text.rfind(contains(text, "OpFunctionCall") ? "OpFunctionCall" : "OpImageFetch");
  const std::size_t block = text.rfind("OpLabel", fetch);
  CHECK_CONTAINS(text.substr(block, fetch - block), has_debug_info ? "DebugLine" : "OpLine");
}

TEST_CASE("precision is kept") {
  const auto lowered = check_match(compile(R"(
    layout(binding = 0) uniform U { mediump float x; } u;
    layout(binding = 1) buffer B { float y; } b;
    void main() { b.y = u.x; })"));
  const std::string text = disassemble(lowered.words);
  const std::size_t cast = text.find(" = OpBitcast %float");
  const std::size_t start = text.rfind('%', cast);
  CHECK_CONTAINS(text, "OpDecorate " + text.substr(start, cast - start) + " RelaxedPrecision");
}

TEST_CASE("an unknown instruction passes through, unless it may use a resource") {
  const spirv_module input = compile("layout(binding = 0) buffer B { uint x; } b; void main() { b.x *= 3; }");
  const words lowered = check_match(input).words;
  const auto with_unknown = [](words module, std::uint32_t operand) {
    module.insert(module.end() - 2, {2 << 16 | 0x7ABC, operand});  // before OpReturn and OpFunctionEnd
    return module;
  };
  shlower::spirv::shader shader{with_unknown(input.words, 0xDEADBEEF)};
  REQUIRE(tool::lower(shader, {}));
  CHECK(shader.words == with_unknown(lowered, 0xDEADBEEF));

  const std::uint32_t variable = *(std::ranges::find(input.words, 4 << 16 | spv::OpVariable) + 2);
  CHECK_CONTAINS(refusal_of(with_unknown(input.words, variable)),
                 "[unknown-use] an unknown instruction (number 31420)");
}

TEST_CASE("the table lists every lowered resource, used or not, on a set of its own") {
  const spirv_module input = compile(R"(
    layout(set = 0, binding = 2) buffer Used { uint x; } used;
    layout(set = 1, binding = 0) buffer Idle { uint x; } idle[3];
    void main() { used.x += 1; })");
  const auto lowered = check_match(input);
  const shlower::spirv::manifest& manifest = lowered.manifest;
  CHECK(manifest.table.value().at == gpu::binding_point{2, 0});
  CHECK(manifest.table.value().size == 80);
  REQUIRE(manifest.buffers.size() == 2);
  CHECK(words{manifest.buffers[0].offset, manifest.buffers[1].offset, manifest.buffers[1].count} == words{16, 32, 3});
  CHECK_FALSE(contains(disassemble(lowered.words), "Int64"));
  CHECK(check_match(input, {.module_options = {.set = 0}}).manifest.table.value().at == gpu::binding_point{0, 3});
  CHECK_CONTAINS(refusal_of(input.words, {.table_options = {64}}), "[limit-exceeded]");
}

TEST_CASE("lowering twice equals lowering once") {
  const spirv_module input = compile(R"(
    layout(binding = 0) uniform Params { mat2 m; };
    layout(binding = 1) buffer Data { uint count; vec2 v[]; };
    layout(binding = 2) uniform sampler2D picture;
    layout(push_constant) uniform Pushed { vec2 by; };
    shared vec2 seen[2];
    void main() { seen[count] = by; v[v.length() / 2] = m * textureLod(picture, seen[0], 0).xy; })");
  std::vector<tool::settings> all = buffer_lowerings();
  all.push_back({.references = true, .demote = true, .push_constants = true, .workgroup = true});
  all.push_back({.plain_memory = true});
  for (const tool::settings& settings : all) {
    shlower::spirv::shader again{lower_valid(input, settings).words};
    const shlower::result result = tool::lower(again, settings);
    CHECK((result && !result.changed));
  }
}

TEST_CASE("malformed modules are refused with the cause") {
  const words valid = compile(sample_shader).words;
  const auto changed = [&](std::size_t index, std::uint32_t word) {
    words module = valid;
    module.at(index) = word;
    return module;
  };
  CHECK_CONTAINS(refusal_of({}), "the module is empty");
  CHECK_CONTAINS(refusal_of(changed(0, 1)), "magic number");
  CHECK_CONTAINS(refusal_of(changed(3, 0xFFFFFFFF)), "id bound");
  CHECK_CONTAINS(refusal_of(changed(3, 5)), "out of range");
  CHECK_CONTAINS(refusal_of(changed(5, spv::OpCapability)), "word count of 0");
  const auto structure =
      static_cast<std::size_t>(std::ranges::find(valid, 3U << 16 | spv::OpTypeStruct) - valid.begin());
  CHECK_CONTAINS(refusal_of(changed(structure + 2, valid[structure + 1])), "holds itself");
  CHECK_CONTAINS(refusal_of(words(valid.begin(), valid.end() - 1)), "ends within a function");
  for (std::size_t size = 1; size < valid.size() / 2; ++size) {
    CHECK_CONTAINS(refusal_of(words(valid.begin(), valid.begin() + static_cast<std::ptrdiff_t>(size))),
                   "[malformed-input]");
  }
}

TEST_CASE("a scalar at an odd offset is refused, since a GPU may fault on it") {
  words module = compile("layout(binding = 0) buffer B { layout(offset = 64) float x; }; void main() { x = 1; }").words;
  const words decoration{spv::DecorationOffset, 64};
  std::search(module.begin(), module.end(), decoration.begin(), decoration.end())[1] = 7;
  for (const tool::settings& settings : buffer_lowerings())
    CHECK_CONTAINS(refusal_of(module, settings), "not aligned to its size");
}

// The sanitizer build makes this a test for stray accesses too.
TEST_CASE("a damaged module is lowered or refused unchanged") {
  const words valid = compile(sample_shader, {.flags = "-g"}).words;
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    shlower::spirv::shader shader{valid};
    for (int i = 0; i < 2; ++i)
      shader.words[5 + random() % (valid.size() - 5)] = static_cast<std::uint32_t>(random() % valid[3]);
    const words damaged = shader.words;
    if (tool::lower(shader, buffer_lowerings().at(random() % 3))) continue;
    ++refused;
    REQUIRE(shader.words == damaged);
  }
  CHECK(refused > 0);
}
