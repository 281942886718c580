#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "job.hpp"
#include "manifest_json.hpp"
#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

constexpr std::uint32_t last_of_a_million = 999'999;

// Each invocation takes one index. Between them are holes, the first past the end, and ones whose product wraps.
const words heap_indices{0, 200, last_of_a_million, 5000, last_of_a_million + 1, 1U << 28, 1U << 31, UINT32_MAX};
const std::string heap_prologue = R"(
  layout(local_size_x = 8) in;
  layout(binding = 0) buffer Io { uint io[]; };
  #define lane gl_LocalInvocationIndex
)";

// An old driver lacks descriptor indexing, which a module that binds no array any more does not use.
shlower::spirv::shader without_indexing(shlower::spirv::shader lowered) {
  for (auto at = lowered.words.begin() + 5; (*at & 0xFFFF) == spv::OpCapability; at += 2) {
    if (at[1] >= spv::CapabilityShaderNonUniform && at[1] <= spv::CapabilityStorageTexelBufferArrayNonUniformIndexing)
      at[1] = spv::CapabilityShader;
  }
  return lowered;
}

// Two texels, `left` and 1000 more.
gpu::resource two_texels(VkDescriptorType type, std::uint32_t binding, std::uint32_t element, std::uint32_t left) {
  return {type,
          {0, binding},
          bytes_of({left, left + 1000}),
          element,
          {shlower::find_format("r32_uint"), VK_IMAGE_VIEW_TYPE_2D, 2}};
}

}  // namespace

TEST_CASE("a heap holds a million buffers, and past its end they are unbound") {
  const std::string length = GENERATE("", "count");
  const tool::settings settings =
      GENERATE(tool::settings{},
               tool::settings{.ssbo_options = {shlower::bounds_check::branch}, .module_options = {.allow_int64 = true}},
               tool::settings{.table_options = {.push_constant_offset = 0}});
  const auto lowered = lower_valid(compile(heap_prologue +
                                           "layout(constant_id = 0) const int count = 4;"
                                           "layout(binding = 1) buffer A { uint v[]; } a[" +
                                           length + R"(];
    layout(binding = 2) buffer B { uint v[]; } b[];
    layout(binding = 3) buffer C { uint v[]; } never_filled[];
    void main() {
      uint i = io[lane];
      io[lane] = a[nonuniformEXT(i)].v[0] + 10 * b[nonuniformEXT(i)].v[0] + 100 * a[nonuniformEXT(i)].v.length() + never_filled[nonuniformEXT(i)].v[0];
      a[nonuniformEXT(i)].v[1] = 50 + lane;
    })"),
                                   settings);
  const auto after =
      execute(without_indexing(lowered),
              {ssbo(0, bytes_of(heap_indices)), ssbo(1, bytes_of({1, 0})), ssbo(1, bytes_of({2, 0}), 200),
               ssbo(1, bytes_of({3, 0, 0}), last_of_a_million), ssbo(2, bytes_of({4})), ssbo(2, bytes_of({5}), 200)});
  CHECK(numbers_in(after[0].content) == words{241, 252, 303, 0, 0, 0, 0, 0});
  CHECK(numbers_in(after[1].content) == words{1, 50});
  CHECK(numbers_in(after[2].content) == words{2, 51});
  CHECK(numbers_in(after[3].content) == words{3, 52, 0});
}

TEST_CASE("heaps hold a million images and a million samplers") {
  const auto lowered = lower_valid(
      compile(heap_prologue + R"(
    layout(binding = 1) uniform utexture2D images[];
    layout(binding = 2) uniform sampler samplers[];
    void main() {
      uint i = io[lane];
      io[lane] = textureLod(nonuniformEXT(usampler2D(images[i], samplers[i])), vec2(1.25, 0.5), 0).x;
    })"),
      {.plain_memory = true,
       .module_options = {.known_images = {{{}, {shlower::find_format("r32_uint"), shlower::swizzle{}, 1}}}}});
  std::vector resources{ssbo(0, bytes_of(heap_indices))};
  for (std::uint32_t i = 0; i < 3; ++i) {
    resources.push_back(two_texels(VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 1, heap_indices[i], i + 1));
    resources.push_back({.type = VK_DESCRIPTOR_TYPE_SAMPLER, .at = {0, 2}, .element = heap_indices[i]});
    resources.back().sampler.wraps[0] = i == 1 ? shlower::wrap::repeat : shlower::wrap::clamp_to_edge;
  }
  CHECK(numbers_in(execute(without_indexing(lowered), resources)[0].content) == words{1001, 2, 1003, 0, 0, 0, 0, 0});
}

TEST_CASE("a heap's images can stay bound as texel buffers") {
  const spirv_module input = compile(heap_prologue + R"(
    layout(binding = 1) uniform usampler2D sampled[];
    layout(binding = 2, r32ui) uniform uimage2D stored[];
    void main() {
      uint i = io[lane];
      io[lane] = textureLod(sampled[nonuniformEXT(i)], vec2(0.25), 0).x;
      imageAtomicAdd(stored[nonuniformEXT(i)], ivec2(lane & 1, 0), 16u);
    })");
  const auto lowered = lower_valid(input);
  if (!device_offers({spv::CapabilityRuntimeDescriptorArray})) return;
  check_match(input);
  std::vector resources{ssbo(0, bytes_of(heap_indices)), two_texels(VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 2, 0, 7)};
  for (std::uint32_t i = 0; i <= 200; ++i)
    resources.push_back(two_texels(VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, 1, i, i + 1));
  const auto after = execute(lowered, resources);
  CHECK(numbers_in(after[0].content) == words{1, 201, 0, 0, 0, 0, 0, 0});
  CHECK(numbers_in(after[1].content) == words{23, 1007});
}

TEST_CASE("a heap's entries are as far apart as its stride says") {
  const auto lowered = without_indexing(lower_valid(
      compile("layout(binding = 0) buffer A { uint v; } a[]; void main() { a[0].v = a[a[0].v].v + 10 * a[1].v; }")));
  gpu::job work(device());
  const std::array buffers{work.make_buffer(bytes_of({2})), work.make_buffer(bytes_of({3})),
                           work.make_buffer(bytes_of({4}))};
  constexpr std::uint32_t stride = 80;
  words heap(buffers.size() * stride / 4);
  for (std::size_t i = 0; i < buffers.size(); ++i)
    std::ranges::copy(shlower::make_buffer_descriptor(buffers[i].address, 4).words, &heap[i * stride / 4]);

  // The words are spelled out, since drivers rely on them.
  const std::uint64_t entries = work.make_buffer(bytes_of(heap)).address;
  const auto pages =
      shlower::make_pages_descriptor(work.make_buffer(bytes(4096)).address, work.make_buffer(bytes(4096)).address);
  const std::array header{static_cast<std::uint32_t>(entries), static_cast<std::uint32_t>(entries >> 32), 3U, stride};
  CHECK(shlower::make_heap_descriptor<shlower::buffer_descriptor>(entries, 3, stride).words == header);
  words table(pages.words.begin(), pages.words.end());
  table.insert(table.end(), header.begin(), header.end());
  work.bind({VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, lowered.manifest.table.value().at, bytes_of(table)});
  work.run({lowered.words});
  CHECK(buffers[0].memory[0] == 34);
}

TEST_CASE("a pointer that is a value can lead into a heap's buffers") {
  const spirv_module input = assemble(R"(
    OpCapability Shader
    OpCapability VariablePointers
    OpCapability RuntimeDescriptorArray
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %first %io %second
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpMemberDecorate %Block 1 Offset 4
    OpDecorate %io DescriptorSet 0
    OpDecorate %io Binding 0
    OpDecorate %first DescriptorSet 0
    OpDecorate %first Binding 1
    OpDecorate %second DescriptorSet 0
    OpDecorate %second Binding 2
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %zero = OpConstant %uint 0
    %one = OpConstant %uint 1
    %Block = OpTypeStruct %uint %uint
    %Blocks = OpTypeRuntimeArray %Block
    %pBlock = OpTypePointer StorageBuffer %Block
    %pBlocks = OpTypePointer StorageBuffer %Blocks
    %pWord = OpTypePointer StorageBuffer %uint
    %first = OpVariable %pBlocks StorageBuffer
    %io = OpVariable %pBlock StorageBuffer
    %second = OpVariable %pBlocks StorageBuffer
    %main = OpFunction %void None %fn
    %entry = OpLabel
    %at_choice = OpAccessChain %pWord %io %zero
    %choice = OpLoad %uint %at_choice
    %at_index = OpAccessChain %pWord %io %one
    %index = OpLoad %uint %at_index
    %in_io = OpAccessChain %pWord %io %one
    %in_first = OpAccessChain %pWord %first %index %one
    %in_second = OpAccessChain %pWord %second %index %one
    %is_zero = OpIEqual %bool %choice %zero
    %is_one = OpIEqual %bool %choice %one
    %in_heap = OpSelect %pWord %is_one %in_first %in_second
    %chosen = OpSelect %pWord %is_zero %in_io %in_heap
    %value = OpLoad %uint %chosen
    OpStore %at_choice %value
    OpReturn
    OpFunctionEnd)");
  const auto lowered = without_indexing(lower_valid(input));
  const auto read = [&](std::uint32_t choice, std::uint32_t index) {
    return numbers_in(execute(lowered, {ssbo(0, bytes_of({choice, index})), ssbo(1, bytes_of({0, 11})),
                                        ssbo(1, bytes_of({0, 12}), last_of_a_million), ssbo(2, bytes_of({0, 21})),
                                        ssbo(2, bytes_of({0, 22}), 300)})[0]
                          .content)[0];
  };
  CHECK(words{read(0, 7), read(1, 0), read(1, last_of_a_million), read(2, 0), read(2, 300)} ==
        words{7, 11, 12, 21, 22});
  CHECK(words{read(1, 300), read(2, 301), read(1, 1U << 28), read(2, 0U - (1U << 28)), read(1, UINT32_MAX)} ==
        words(5));

  // The buffers stay bound, and still no index is too high.
  const auto viewed = lower_valid(input, {.references = true});
  if (!device_offers({spv::CapabilityRuntimeDescriptorArray, spv::CapabilityVariablePointers})) return;
  std::vector resources{ssbo(0, bytes_of({2, 200})), ssbo(1, bytes(8))};
  for (std::uint32_t i = 0; i <= 200; ++i) resources.push_back(ssbo(2, bytes_of({0, 1000 + i}), i));
  CHECK(numbers_in(execute(viewed, resources)[0].content)[0] == 1200);
}

TEST_CASE("only a heap makes a manifest version 2") {
  const spirv_module input = compile(R"(
    layout(binding = 0) uniform sampler2D flats[];
    layout(set = 1, binding = 0) uniform samplerCube cubes[];
    layout(binding = 1) buffer B { vec4 r; int i; };
    void main() { r = textureLod(flats[i], r.xy, 0) + textureLod(cubes[i], r.xyz, 0); })");
  const auto manifest = nlohmann::json::parse(tool::to_json(lower_valid(input).manifest));
  CHECK(manifest["version"] == 2);
  CHECK(manifest["table"]["size"] == 96);
  CHECK(
      manifest["samplers"] ==
      R"([{"set": 0, "binding": 0, "heap": true, "offset": 48}, {"set": 1, "binding": 0, "heap": true, "offset": 80}])"_json);

  const auto old = nlohmann::json::parse(
      tool::to_json(lower_valid(input, {.module_options = {.runtime_array_capacity = 9}}).manifest));
  CHECK(old["version"] == 1);
  CHECK(old["samplers"][1]["count"] == 9);
}

TEST_CASE("an array that is short in one declaration and open in another gets a heap, in either order") {
  const auto source = [](const char* name, const char* length) {
    return std::string("layout(binding = 1) buffer B") + name + " { uint v; } " + name + "[" + length + "];";
  };
  const std::string io = "layout(binding = 0) buffer Io { uint io; };";
  const bool is_short_first = GENERATE(false, true);
  const std::string declarations =
      is_short_first ? source("few", "2") + source("many", "") : source("many", "") + source("few", "2");
  std::vector<shlower::spirv::shader> stages{
      {compile(io + source("few", "2") + "void main() { io = few[io].v; }").words},
      {compile(io + source("many", "") + "void main() { io = many[io].v; }").words}};
  if (!is_short_first) std::swap(stages[0], stages[1]);
  std::vector<shlower::spirv::shader> capped = stages;
  for (const shlower::result& each : tool::lower_program(stages, {})) REQUIRE(each);
  for (const shlower::result& each : tool::lower_program(capped, {.module_options = {.runtime_array_capacity = 64}}))
    REQUIRE(each);
  CHECK(capped[0].manifest.buffers.at(1).count == 64);
  if (!is_short_first) std::swap(stages[0], stages[1]);
  stages.push_back(lower_valid(compile(io + declarations + "void main() { io = few[io].v + many[io].v; }")));

  words found;
  for (const auto& stage : stages) {
    for (const std::uint32_t index : {1U, 300U})
      found.push_back(
          numbers_in(execute(without_indexing(stage),
                             {ssbo(0, bytes_of({index})), ssbo(1, bytes_of({5}), 1), ssbo(1, bytes_of({7}), 300)})[0]
                         .content)[0]);
  }
  CHECK(found == words{5, 0, 5, 7, 10, 7});
}
