// Modules that may only load, store and convert 8- and 16-bit values.
#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

const std::string storage_only = R"(
  #extension GL_EXT_shader_explicit_arithmetic_types : disable
  #extension GL_EXT_shader_16bit_storage : require
  #extension GL_EXT_shader_8bit_storage : require
)";

std::vector<tool::settings> narrow_lowerings() {
  std::vector<tool::settings> all = buffer_lowerings();
  all.push_back({.ssbo_options = {shlower::bounds_check::branch}});
  all.push_back({.references = true, .push_constants = true, .module_options = {.words_only = true}});
  return all;
}

void check_no_arithmetic(const shlower::spirv::shader& lowered) {
  const std::string text = disassemble(lowered.words);
  for (const std::string name : {"Float16", "Int16", "Int8"}) {
    CHECK_FALSE(contains(text, "OpCapability " + name + "\n"));
    CHECK(std::ranges::count(lowered.manifest.required_features, "shader" + name) == 0);
  }
}

}  // namespace

TEST_CASE("a module that only stores narrow types gains no arithmetic on them") {
  const spirv_module input = compile(storage_only + R"(
    layout(binding = 0) uniform U { float16_t h; f16vec3 hs; int16_t s; u16vec2 us; int8_t c; u8vec4 bytes; } u;
    layout(binding = 1) buffer B {
      vec4 floats; ivec4 integers;
      float16_t h; f16vec3 hs; int16_t s; i16vec2 ss; uint16_t u; int8_t c; u8vec4 bytes; i8vec2 pair; float16_t tail[];
    } b;
    void main() {
      b.floats = vec4(vec3(u.hs) + vec3(b.hs), float(u.h) + float(b.h));
      b.integers = ivec4(int(u.s) + int(b.s), int(u.c) + int(b.c), ivec2(uvec2(u.us)) + ivec2(b.ss)) +
                   ivec4(uvec4(u.bytes) + uvec4(b.bytes)) + int(uint(b.u)) + ivec2(b.pair).y;
      b.h = u.h; b.hs = u.hs; b.s = u.s; b.c = u.c; b.bytes = u.bytes;
      b.ss = i16vec2(b.integers.zw - 9); b.u = uint16_t(uint(b.integers.x)); b.pair = i8vec2(b.integers.xy - 9);
      b.tail[1] = float16_t(b.floats.x);
    })");
  for (const tool::settings& settings : narrow_lowerings()) check_no_arithmetic(check_match(input, settings));

  const tool::settings no_packing{.references = true, .alu = true, .module_options = {.words_only = true}};
  CHECK_FALSE(contains(disassemble(check_match(input, no_packing).words), "Half2x16"));
}

TEST_CASE("every half but a NaN comes through 32-bit words unchanged") {
  const spirv_module input = compile(storage_only + R"(
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer From { f16vec2 from[]; };
    layout(binding = 1) buffer To { f16vec2 to[]; };
    void main() { to[gl_GlobalInvocationID.x] = from[gl_GlobalInvocationID.x]; })");
  words halves;
  for (std::uint32_t half = 0; half <= 0x7C00; ++half) halves.push_back(half | (half | 0x8000) << 16);
  halves.resize((halves.size() + 63) / 64 * 64);
  const auto lowered = lower_valid(input, {.module_options = {.words_only = true}});
  check_no_arithmetic(lowered);
  const auto groups = static_cast<std::uint32_t>(halves.size() / 64);
  const auto after = gpu::execute(device(), {.words = lowered.words, .groups = {groups, 1, 1}}, lowered.manifest,
                                  {ssbo(0, bytes_of(halves)), ssbo(1, bytes(4 * halves.size()))});
  CHECK((numbers_in(after[1].content) == halves));
}

TEST_CASE("arithmetic on halves brings no 16-bit integers") {
  const spirv_module input = compile(R"(
    layout(binding = 0) uniform U { f16vec3 a; };
    layout(binding = 1) buffer B { float16_t x; f16vec3 y; };
    void main() { y = y * a + x; x = a.z; })");
  for (const tool::settings& settings : narrow_lowerings())
    CHECK_FALSE(contains(disassemble(check_match(input, settings).words), "OpTypeInt 16"));
}

TEST_CASE("floats with another encoding keep their bits and need no integers of their width", "[current-tools]") {
  const auto [extension, scalar] = GENERATE(table<std::string, std::string>(
      {{"EXT_bfloat16", "bfloat16_t"}, {"EXT_float_e4m3", "floate4m3_t"}, {"EXT_float_e5m2", "floate5m2_t"}}));
  const std::string head = "#extension GL_" + extension + " : require\n#define T " + scalar + R"(
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    layout(local_size_x = 32) in;
    layout(binding = 0) buffer B { vec4 wide; T narrow[]; };
  )";
  const std::string body =
      GENERATE("narrow[narrow.length() - 1] = T(wide.x); wide.y = float(narrow[0]);",
               "coopmat<T, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB> m; coopMatLoad(m, narrow, 0, 16, 0); "
               "coopMatStore(m, narrow, 512, 32, 0);");
  const spirv_module input = compile(head + "void main() { " + body + " }", {"vulkan1.3"});
  for (const tool::settings& settings : narrow_lowerings()) {
    const std::string text = disassemble(lower_valid(input, settings).words);
    for (const char* unwanted : {"OpTypeInt 16", "OpTypeInt 8", "Half2x16"}) CHECK_FALSE(contains(text, unwanted));
  }
}
