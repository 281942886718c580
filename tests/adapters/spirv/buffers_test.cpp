#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

void check_all_lowerings(const spirv_module& input, const verify::run_options& options = {}) {
  for (const tool::settings& settings : buffer_lowerings()) check_match(input, settings, options);
}

}  // namespace

TEST_CASE("members, elements, columns and lanes, in each layout and SPIR-V version") {
  const std::string environment = GENERATE("vulkan1.0", "vulkan1.1", "vulkan1.3");
  const std::string rule = environment == "vulkan1.1" ? "scalar" : "std430";
  check_all_lowerings(compile(R"(
    layout(local_size_x = 4) in;
    struct Light { vec3 position; float power; mat3x2 m; ivec2 cells[3]; bool on; };
    layout(std140, binding = 0) uniform U { float a; Light lights[4]; layout(row_major) mat2x4 r; uint pick; vec2 tail; } u;
    layout()" + rule + R"(, binding = 1) readonly buffer In { uint n; layout(row_major) Light lights[]; } src;
    layout()" + rule + R"(, binding = 2) buffer Out { layout(row_major) mat2x4 r[4]; Light lights[]; } dst;
    void main() {
      uint i = gl_GlobalInvocationID.x;
      dst.lights[i].position = u.lights[i].position * src.lights[src.n].power + u.tail.y;
      dst.lights[i].m[i % 3] = src.lights[i].m[u.pick % 3] + u.lights[3 - i].m[i % 3] + u.tail;
      dst.lights[i].cells[1][i & 1] = u.lights[i].cells[i % 3][u.pick & 1] - src.lights[i + 1].cells[2].y;
      dst.lights[i].on = u.lights[i].on != src.lights[i].on;
      dst.r[i][i & 1] = u.r[i & 1] + u.r[1][i] + src.lights.length();
    })",
                              {environment}));
}

TEST_CASE("whole structs, arrays and matrices") {
  check_all_lowerings(compile(R"(
    struct Inner { mat3 m; vec3 w[2]; uint n; };
    struct Outer { float f; Inner inner[2]; mat4x2 p; };
    layout(std140, row_major, binding = 0) uniform U { Outer outer; mat4 m; } u;
    layout(std430, binding = 1) buffer B { Outer a; layout(row_major) Outer b; layout(row_major) Outer c; mat4 m; } b;
    void main() { b.b = b.a; b.a = u.outer; b.a.inner[1] = b.c.inner[u.outer.inner[0].n & 1]; b.m = u.m * b.m; })",
                              {GENERATE("vulkan1.0", "vulkan1.2")}));
}

TEST_CASE("8-, 16- and 64-bit data") {
  check_all_lowerings(compile(R"(
    layout(local_size_x = 4) in;
    struct S { uint8_t a; f16vec3 h; float16_t k; u8vec3 c; int16_t s[3]; double d; i64vec2 q; int8_t e; };
    layout(scalar, binding = 0) uniform U { uint8_t first; S items[4]; } u;
    layout(scalar, binding = 1) buffer B { S from_ubo[4]; S mixed[4]; uint lengths[4]; uint8_t odd; u8vec3 tail[]; } b;
    void main() {
      uint i = gl_GlobalInvocationID.x;
      b.from_ubo[i] = u.items[3 - i];
      b.mixed[i].h.y = u.items[i].h[i % 3];
      b.mixed[i].s[i % 3] += u.items[i].s[2 - i % 3] + int16_t(u.items[i].e);
      b.mixed[i].c = b.tail[i] + u.items[1].c[i % 3];
      b.lengths[i] = b.tail.length();
    })"));
}

TEST_CASE("HLSL constant buffers and structured buffers") {
  check_all_lowerings(compile(R"(
    struct Item { float3 p; uint n; float2x3 m; };
    [[vk::binding(0)]] cbuffer C { float2 a; float b; float3 c; float4x4 m; float d[3]; };
    [[vk::binding(1)]] RWStructuredBuffer<Item> items;
    [[vk::binding(2)]] ByteAddressBuffer raw;
    [numthreads(4, 1, 1)] void main(uint3 id : SV_DispatchThreadID) {
      Item item = items[id.x];
      item.p = mul(m, float4(c, b)).xyz + d[id.x % 3] + a.y;
      item.n += raw.Load(4 * id.x);
      item.m[1] = item.p;
      items[id.x] = item;
    })",
                              {.environment = "vulkan1.1", .flags = "-D -e main"}));
}

TEST_CASE("atomics, under contention") {
  check_all_lowerings(compile(R"(
    layout(local_size_x = 32) in;
    layout(binding = 0) buffer B { uint sum; int low; uint high; uint bits[3]; uint own[128]; uint old[128]; } b;
    void main() {
      uint i = gl_GlobalInvocationID.x;
      atomicAdd(b.sum, i);
      atomicMin(b.low, 7 - int(i));
      atomicMax(b.high, -i);
      atomicOr(b.bits[0], 256u << (i & 7)); atomicAnd(b.bits[1], ~1u); atomicXor(b.bits[2], i * i);
      b.old[i] = (i & 1) == 0 ? atomicExchange(b.own[i], i) : atomicCompSwap(b.own[i], i & 15, 99);
    })"),
                      {.groups = {4, 1, 1}});
}

TEST_CASE("out of range, loads and atomics give zero and nothing is written") {
  const spirv_module input = compile(R"(
    layout(binding = 0) buffer Control { int index; uvec4 loaded; uint old; uint count; } c;
    layout(binding = 1) buffer Data { uvec4 v[]; } data;
    layout(binding = 1) buffer Words { uint w[]; } alias;
    void main() {
      c.loaded = data.v[c.index];
      c.old = atomicAdd(alias.w[4 * c.index + 3], 1);
      data.v[c.index] = uvec4(7);
      c.count = data.v.length();
    })");
  const auto lowered = lower_valid(input, buffer_lowerings().at(GENERATE(0U, 1U)));
  REQUIRE(lowered.manifest.buffers.size() == 2);

  for (const std::uint32_t size : {0U, 12U, 60U, 64U}) {
    for (const int index : {0, 2, 3, 4, -1, -3, 0x0FFFFFFF, 0x00FFFFFF}) {
      CAPTURE(size, index);
      const auto start = static_cast<std::uint32_t>(index) * 16;
      const bool fits = std::uint64_t{start} + 16 <= size;
      const auto after = execute(
          lowered,
          {ssbo(0, bytes_of({static_cast<std::uint32_t>(index), 0, 0, 0, 9, 9, 9, 9, 9, 9})), ssbo(1, offsets(size))});
      const words control = numbers_in(after[0].content);
      words data = numbers_in(offsets(size));
      if (fits) std::fill_n(data.begin() + start / 4, 4, 7);
      CHECK(words(control.begin() + 4, control.end()) ==
            (fits ? words{start, start + 4, start + 8, start + 12, start + 12, size / 16}
                  : words{0, 0, 0, 0, 0, size / 16}));
      CHECK(numbers_in(after[1].content) == data);
    }
  }
  CHECK(numbers_in(execute(lowered, {ssbo(0, bytes_of({0, 0, 0, 0, 9, 9, 9, 9, 9, 9}))})[0].content) == words(10));
}

TEST_CASE("an unchecked lowering leaves out the checks, and nothing else") {
  const auto lowered = check_match(
      compile("layout(binding = 0) buffer B { uint i; vec4 v[]; } b; void main() { b.v[16] = b.v[b.i] * 2; }"),
      {.ssbo_options = {shlower::bounds_check::unchecked}});
  CHECK_FALSE(contains(disassemble(lowered.words), "OpSelect"));
}

TEST_CASE("each lane stores to its own element of an array of buffers") {
  const std::string length = GENERATE("4", "");
  const auto lowered = lower_valid(compile(R"(
    layout(local_size_x = 8) in;
    layout(binding = 0) buffer B { uint x; } b[)" +
                                           length + R"(];
    layout(binding = 1) buffer Next { uint x; } next;
    void main() { uint lane = gl_LocalInvocationID.x; b[nonuniformEXT(lane)].x = lane + 1; })"),
                                   {.module_options = {.runtime_array_capacity = 4}});
  if (!device_offers({spv::CapabilityShaderNonUniform})) return;
  const auto after = execute(lowered, {ssbo(0, bytes(4), 0), ssbo(0, bytes(4), 1), ssbo(0, bytes(4), 2),
                                       ssbo(0, bytes(4), 3), ssbo(1, bytes(4))});
  words found;
  for (const gpu::resource& each : after) found.push_back(numbers_in(each.content).at(0));
  CHECK(found == words{1, 2, 3, 4, 0});
}

TEST_CASE("arrays of UBOs and SSBOs, with a uniform index") {
  check_all_lowerings(compile(R"(
    layout(binding = 0) uniform U { vec3 v; uint pick; } u[3];
    layout(binding = 1) buffer B { vec3 v; uint n[]; } b[2];
    void main() { b[u[0].pick & 1].v = u[u[2].pick % 3].v + b[1].n.length(); })"));
}

TEST_CASE("a UBO that ends in an array sized by a specialization constant") {
  const auto lowered = lower_valid(compile(R"(
    layout(constant_id = 3) const int count = 2;
    layout(binding = 0) uniform U { uint first; uvec2 v[count]; } u;
    layout(binding = 1) buffer B { uvec2 last; } b;
    void main() { b.last = u.v[count - 1]; })"));
  const gpu::program program{.words = lowered.words, .specialization = {{3, bytes_of({9})}}};
  const auto after = gpu::execute(device(), program, lowered.manifest,
                                  {ssbo(1, bytes(8)), {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {0, 0}, offsets(160)}});
  CHECK(numbers_in(after[0].content) == words{144, 148});
}

TEST_CASE("coherent and volatile survive") {
  const auto lowered = lower_valid(compile(R"(
    layout(binding = 0) buffer B { volatile uint word; coherent uint result; } b;
    void main() { uint x = b.word; b.word = 9; b.result = x + x; })"));
  CHECK(numbers_in(execute(lowered, {ssbo(0, bytes_of({5, 0}))})[0].content) == words{9, 10});
  const std::string text = disassemble(lowered.words);
  CHECK_CONTAINS(text, "Volatile|Aligned");
  CHECK_CONTAINS(text.substr(text.find("OpMemberDecorate %_struct")), "Coherent");
}

TEST_CASE("the Vulkan memory model's operands survive") {
  const spirv_module input = compile(R"(
    #pragma use_vulkan_memory_model
    #extension GL_KHR_memory_scope_semantics : require
    layout(binding = 0) workgroupcoherent buffer B { uint a, b, c; } b;
    void main() {
      b.a = b.b + atomicLoad(b.c, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquire);
      atomicStore(b.c, 7u, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    })");
  for (const tool::settings& settings : buffer_lowerings()) {
    const std::string text = disassemble(check_match(input, settings).words);
    CHECK_CONTAINS(text, "MakePointerAvailable|NonPrivatePointer");
    CHECK_CONTAINS(text, "MakePointerVisible|NonPrivatePointer");
    CHECK_CONTAINS(text, " %uint_2 %uint_66\n");
    CHECK_CONTAINS(text, " %uint_2 %uint_68 %uint_7\n");
  }
}

TEST_CASE("a block can hold device addresses") {
  const spirv_module input = compile(R"(
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_buffer_reference_uvec2 : require
    layout(buffer_reference) buffer Node { uint value; };
    layout(binding = 0) uniform U { uint unused; Node node; } u;
    layout(binding = 1) buffer B { Node copy; uvec2 bits; } b;
    void main() { b.bits = uvec2(b.copy); b.copy = u.node; })");
  for (const tool::settings& settings : buffer_lowerings()) {
    const auto after = execute(
        lower_valid(input, settings),
        {ssbo(1, bytes_of({16, 1, 0, 0})), {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {0, 0}, bytes_of({0, 0, 32, 2})}});
    CHECK(numbers_in(after[0].content) == words{32, 2, 16, 1});
  }
}

TEST_CASE("float and 64-bit atomics") {
  const spirv_module input = compile(R"(
    #extension GL_EXT_shader_atomic_float : require
    #extension GL_EXT_shader_atomic_int64 : require
    layout(binding = 0) buffer B { int64_t wide, old; float sum, before; } b;
    void main() { b.before = atomicAdd(b.sum, 2.5); b.old = atomicMin(b.wide, -(int64_t(1) << 40) - b.old); })");
  if (!device_offers({spv::CapabilityAtomicFloat32AddEXT, spv::CapabilityInt64Atomics})) return;
  for (std::size_t i = 0; i < 3; ++i) check_match(input, buffer_lowerings()[i]);
  CHECK_CONTAINS(refusal_of(input.words, {.module_options = {.words_only = true}}), "only 32-bit");
}

TEST_CASE("in words only, neighbours that store halves of one word both succeed") {
  const spirv_module input = compile(R"(
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer B { uint16_t halves[]; };
    void main() { uint i = gl_LocalInvocationIndex * 2 + gl_WorkGroupID.x; halves[i] = uint16_t(0x1111 * (1 + (i & 1))); })");
  const auto lowered =
      lower_valid(input, {.references = true, .ssbo = GENERATE(false, true), .module_options = {.words_only = true}});
  CHECK_CONTAINS(disassemble(lowered.words), "OpAtomicAnd");
  const auto after = gpu::execute(device(), {.words = lowered.words, .groups = {2, 1, 1}}, lowered.manifest,
                                  {ssbo(0, bytes_of(words(64, 0xAAAABBBB)))});
  CHECK(numbers_in(after[0].content) == words(64, 0x22221111));
}

TEST_CASE("push constants and workgroup memory, on request") {
  const spirv_module input = compile(R"(
    layout(local_size_x = 4) in;
    layout(constant_id = 0) const uint count = 3;
    layout(push_constant) uniform P { layout(offset = 16) mat2 m; double d; uint pick; float list[3]; } p;
    struct Cell { bool on; f16vec3 h; uint8_t b; double d; };
    shared Cell cells[count + 1];
    shared int total;
    layout(binding = 0) buffer B { vec4 r[4]; } b;
    void main() {
      uint i = gl_LocalInvocationIndex;
      if (i == 0) total = -5;
      barrier();
      cells[i] = Cell(b.r[i].x > 0.5, f16vec3(b.r[i].yzw), uint8_t(i), p.d * i);
      atomicMax(total, int(i) - 9);
      barrier();
      Cell next = cells[(i + 1) & 3];
      b.r[i] = vec4(p.m * vec2(next.h.yz), next.on ? p.list[p.pick % 3] : float(next.d), int(next.b) + total);
    })");
  const std::string text = disassemble(check_match(input, {.push_constants = true, .workgroup = true}).words);
  CHECK_CONTAINS(text, "OpAccessChain %_ptr_Workgroup_uint %cells");
  CHECK_CONTAINS(text, "OpAccessChain %_ptr_PushConstant_uint %p");
  CHECK_FALSE(contains(text, "OpAccessChain %_ptr_PushConstant_mat"));
  CHECK_FALSE(contains(text, "OpAccessChain %_ptr_Workgroup_Cell"));
}

TEST_CASE("cooperative matrices are checked over their whole extent") {
  if (!device_offers({static_cast<spv::Capability>(gpu::cooperative_matrix_features::capability)})) return;
  const spirv_module input = compile(R"(
    #pragma use_vulkan_memory_model
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    layout(local_size_x = 8) in;
    layout(binding = 0) coherent buffer In { uvec4 stride; vec4 packed[]; } from;
    layout(binding = 1) buffer Out { float cells[]; } to;
    void main() {
      coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> m;
      coopMatLoad(m, from.packed, 1, 2 + (from.stride.x & 1), gl_CooperativeMatrixLayoutColumnMajor);
      coopMatStore(m, to.cells, 4, 8, gl_CooperativeMatrixLayoutRowMajor);
    })",
                                     {"vulkan1.3"});
  check_match(input, {.references = true});
  check_match(input, {.ssbo_options = {shlower::bounds_check::unchecked}});
  const auto lowered = check_match(input);

  // The load takes bytes 32 to 287, and the store bytes 16 to 271.
  const auto last_cell = [&](std::uint32_t from_size, std::uint32_t to_size) {
    return numbers_in(
               execute(lowered, {ssbo(1, bytes_of(words(to_size / 4, 7))), ssbo(0, offsets(from_size))})[0].content)
        .back();
  };
  CHECK(last_cell(288, 272) == 284);
  CHECK(last_cell(284, 272) == 0);
  CHECK(last_cell(288, 268) == 7);
}

TEST_CASE("fragment shaders") {
  check_all_lowerings(compile(R"(
    layout(location = 0) in vec3 normal;
    layout(location = 1) flat in int index;
    layout(location = 0) out vec4 colour;
    layout(binding = 0) uniform U { mat3 m; float shades[16]; } u;
    layout(binding = 1) readonly buffer B { vec4 palette[]; } b;
    void main() { colour = vec4(u.m * normal, u.shades[index]) + b.palette[int(gl_FragCoord.x)]; })",
                              {.stage = "frag"}));
}
