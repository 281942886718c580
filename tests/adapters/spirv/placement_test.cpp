#include <set>

#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

using shlower::spirv::binding_point;
using shlower::spirv::manifest;

binding_point table_of(const spirv_module& input, const tool::settings& settings = {}) {
  return lower_valid(input, settings).manifest.table.value().at;
}

std::string buffer_in_set(int set, const std::string& length = "1") {
  const std::string number = std::to_string(set);
  return "layout(set = " + number + ", binding = 0) buffer B" + number + " { uint v; } b" + number + "[" + length +
         "];";
}

}  // namespace

TEST_CASE("by default nothing goes past set 3") {
  const std::string body = "void main() { b3[b3[0].v & 0].v += 16; }";
  const std::string lower_sets = buffer_in_set(0) + buffer_in_set(1) + buffer_in_set(2);
  CHECK(check_match(compile(buffer_in_set(3) + body)).manifest.table.value().at == binding_point{2, 0});
  CHECK(table_of(compile(buffer_in_set(3) + buffer_in_set(6) + body)) == binding_point{2, 0});
  const spirv_module full = compile(lower_sets + buffer_in_set(3) + body);
  CHECK(table_of(full) == binding_point{3, 1});
  // A binding with a variable count has to stay the last of its set.
  CHECK(table_of(compile(lower_sets + buffer_in_set(3, "") + body)) == binding_point{2, 1});

  std::vector<shlower::spirv::shader> stages{{compile(buffer_in_set(3) + body).words}, {full.words}};
  for (const shlower::result& each : tool::lower_program(stages, {})) REQUIRE(each);
  CHECK(stages[0].manifest.table.value().at == binding_point{3, 1});
}

TEST_CASE("the highest binding there is does not wrap the table onto another") {
  std::string text = disassemble(compile("layout(binding = 0) buffer A { uint a; }; layout(binding = 77) uniform U { "
                                         "uint u; }; void main() { a = u; }")
                                     .words);
  text.replace(text.find("Binding 77"), 10, "Binding 4294967295");
  CHECK(table_of(assemble(text), {.module_options = {.set = 0}}) == binding_point{0, 1});
}

TEST_CASE("stages that are lowered apart share no binding") {
  const std::map<std::string, std::string> preambles{
      {"tesc", "layout(vertices = 1) out;"},
      {"tese", "layout(triangles) in;"},
      {"geom", "layout(points) in; layout(points, max_vertices = 1) out;"},
      {"task", "\n#extension GL_EXT_mesh_shader : require\n"},
      {"mesh", "\n#extension GL_EXT_mesh_shader : require\nlayout(points, max_vertices = 1, max_primitives = 1) out;"}};
  using stages = std::vector<std::string>;
  const stages pipeline = GENERATE(stages{"vert", "tesc", "tese", "geom", "frag"}, stages{"task", "mesh", "frag"},
                                   stages{"rgen", "rint", "rahit", "rchit", "rmiss", "rcall"});
  std::set<std::uint32_t> bindings;
  for (const std::string& stage : pipeline) {
    const std::string preamble = stage[0] == 'r' ? "#extension GL_EXT_ray_tracing : require\n" : "";
    const spirv_module input = compile((preambles.contains(stage) ? preambles.at(stage) : preamble) + buffer_in_set(0) +
                                           "void main() { b0[0].v = 1; }",
                                       {.stage = stage});
    const binding_point at = table_of(input);
    CHECK(bindings.insert(at.binding).second);
    CHECK(at.binding >= 16);  // another stage may have a set 1 of its own
    if (stage == "frag") CHECK(table_of(input, {.module_options = {.first_binding = 0}}) == binding_point{1, 0});
  }
}

TEST_CASE("all of an OpenGL stage's additions stay out of the other stages' way") {
  std::set<std::uint32_t> bindings{33};
  for (const char* stage : {"vert", "frag"}) {
    const manifest placed = lower_valid(compile(R"(
      struct S { sampler2D many[14]; sampler2D few[3]; float x; };
      layout(location = 0) uniform S s;
      layout(binding = 0) uniform atomic_uint counter;
      layout(binding = 33, std430) buffer B { vec4 r; };
      void main() { r = textureLod(s.many[1], r.xy, s.x) + textureLod(s.few[1], r.xy, atomicCounterIncrement(counter)); })",
                                                {"opengl", stage}))
                                .manifest;
    for (const binding_point at : {placed.table.value().at, placed.uniforms.value().at, placed.counters.at(0).at})
      CHECK(bindings.insert(at.binding).second);
    for (const manifest::split_member& member : placed.split_members) {
      for (std::uint32_t i = 0; i < member.count; ++i) CHECK(bindings.insert(member.at.binding + i).second);
    }
  }
  CHECK(bindings.size() == 1 + 2 * (3 + 17));
}

TEST_CASE("a layout whose parts collide is refused, naming both") {
  const spirv_module input = compile(R"(
    layout(binding = 0) buffer A { uint a; } first;
    layout(binding = 1) buffer B { uint b; } second;
    layout(binding = 2) uniform U { uint c; } constants;
    void main() { first.a = second.b + constants.c + 16; })");
  const auto layout = [](binding_point table, std::uint32_t first_count) {
    return manifest{.table = {{table, 48}}, .buffers = {{{0, 0}, first_count, 16}, {{0, 1}, 1, 32}}};
  };
  CHECK_CONTAINS(refusal_of(input.words, {.module_options = {.layout = layout({0, 2}, 1)}}),
                 "puts the table (set 0, binding 2) and UBO \"constants\" (set 0, binding 2) on one binding");
  CHECK_CONTAINS(refusal_of(input.words, {.module_options = {.layout = layout({1, 0}, 2)}}),
                 "overlaps SSBO (set 0, binding 0) at offset 16 and SSBO (set 0, binding 1) at offset 32");

  // A buffer that is lowered frees its binding, and one that is kept does not.
  check_match(input, {.module_options = {.layout = layout({0, 1}, 1)}});
  CHECK_CONTAINS(refusal_of(input.words, {.module_options = {.keep = {{0, 1}}, .layout = layout({0, 1}, 1)}}),
                 "SSBO \"second\"");
}

TEST_CASE("a layout whose uniforms overlap, or whose blocks share a binding, is refused") {
  const spirv_module input = compile(R"(
    layout(location = 0) uniform uvec4 wide;
    layout(location = 1) uniform uint narrow;
    layout(std430, binding = 0) buffer B { uvec4 r; };
    void main() { r = wide + narrow; })",
                                     {"opengl"});
  const auto refusal_with = [&](std::uint32_t binding, std::uint32_t offset) {
    const manifest layout{.table = {{{0, 5}, 32}},
                          .buffers = {{{0, 0}, 1, 16}},
                          .uniforms = {{{0, binding}, 32, {}, {{"wide", 0, 0}, {"narrow", 1, offset}}}}};
    return refusal_of(input.words, {.module_options = {.layout = layout}});
  };
  CHECK_CONTAINS(refusal_with(6, 8), "uniform \"wide\" at offset 0 and uniform \"narrow\" at offset 8");
  CHECK_CONTAINS(refusal_with(5, 16), "the table (set 0, binding 5) and the default block (set 0, binding 5)");
}

TEST_CASE("the manifest names a limit whose guaranteed minimum is exceeded") {
  using names = std::vector<std::string_view>;
  const auto needs = [](int rows, shlower::spirv::block_placement placement) {
    const std::string source = "layout(location = 0) uniform vec4 v[" + std::to_string(rows) +
                               "]; layout(std430, binding = 0) buffer B { vec4 r; }; void main() { r = v[int(r.x)]; }";
    return lower_valid(compile(source, {"opengl"}), {.uniforms = true, .module_options = {.default_block = placement}})
        .manifest.required_features;
  };
  CHECK(needs(1024, shlower::spirv::block_placement::free_binding).empty());
  CHECK(needs(1025, shlower::spirv::block_placement::free_binding) == names{"maxUniformBufferRange"});
  CHECK(needs(8, shlower::spirv::block_placement::push_constants).empty());
  CHECK(needs(9, shlower::spirv::block_placement::push_constants) == names{"maxPushConstantsSize"});

  const spirv_module input = compile(buffer_in_set(0, "1024") + "void main() { b0[1].v = 1; }");
  const auto table_needs = [&](std::optional<std::uint32_t> pushed_at) {
    return lower_valid(input, {.table_options = {65536, pushed_at}}).manifest.required_features;
  };
  CHECK(table_needs({}) == names{"maxUniformBufferRange", "bufferDeviceAddress"});
  CHECK(table_needs(120) == names{"bufferDeviceAddress"});
  CHECK(table_needs(124) == names{"maxPushConstantsSize", "bufferDeviceAddress"});
}
