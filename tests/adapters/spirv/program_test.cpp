#include "files.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

using shlower::spirv::shader;

std::vector<shader> lower_together(const std::vector<spirv_module>& inputs, const tool::settings& settings = {}) {
  std::vector<shader> stages(inputs.size());
  std::ranges::transform(inputs, stages.begin(), [](const spirv_module& each) { return shader{each.words}; });
  for (const shlower::result& each : tool::lower_program(stages, settings)) {
    INFO((each ? "" : each.diagnostics.front().text()));
    REQUIRE(each);
  }
  for (std::size_t i = 0; i < stages.size(); ++i) validate(stages[i].words, inputs[i].validator_flags);
  return stages;
}

}  // namespace

TEST_CASE("the stages of a program share one table, on a binding that is free in all") {
  const std::vector inputs{
      compile("layout(binding = 0) buffer A { uint x; } a[2]; layout(binding = 1) buffer B { uint y; }; void main() { "
              "y += a[1].x + 16; }"),
      compile(
          R"(layout(binding = 0) buffer A { uint x; } a[3]; layout(set = 1, binding = 4) uniform sampler2D t; layout(binding = 1) buffer B { uint y; };
                                      void main() { a[2].x = y + uint(textureLod(t, vec2(0.4), 0).x * 64); })")};
  const std::vector<shader> stages = lower_together(inputs);
  CHECK(stages[0].manifest.table.value().at == gpu::binding_point{2, 0});
  CHECK(stages[0].manifest.buffers.size() == 2);
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const verify::verdict found =
        verify::compare(device(), inputs[i].words, {stages[i].words, {}, stages[1 - i].manifest}, {});
    INFO(found.detail);
    CHECK(found.outcome == verify::outcome::matched);
  }
}

TEST_CASE("the stages of a program share one default block") {
  using shlower::spirv::block_placement;
  const std::string output =
      "layout(std430, binding = 0) buffer B { uvec3 r; }; layout(std140, binding = 1) uniform U { uint bound; };";
  const std::vector inputs{
      compile(output + "layout(location = 1) uniform uint both; layout(location = 0) uniform uint first = 3; void "
                       "main() { r = uvec3(first, both, bound); }",
              {"opengl"}),
      compile(output + "layout(location = 2) uniform uvec2 second = uvec2(4, 5); layout(location = 1) uniform uint "
                       "both = 8; void main() { r = uvec3(second.y, both, bound); }",
              {"opengl"}),
      compile(output + "void main() { r = uvec3(bound); }", {"opengl"})};
  const block_placement placement = GENERATE(block_placement::free_binding, block_placement::first_binding);
  const std::vector<shader> stages = lower_together(inputs, {.module_options = {.default_block = placement}});
  CHECK(stages[0].manifest.uniforms.value().members.size() == 3);
  std::vector<words> found;
  found.reserve(stages.size());
  for (const shader& stage : stages)
    found.push_back(numbers_in(
        execute(stage, {ssbo(0, bytes(12)), {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {0, 1}, bytes_of({7})}})[0].content));
  CHECK(found == std::vector<words>{{3, 8, 7}, {5, 8, 7}, {7, 7, 7}});
}

TEST_CASE("if stages disagree on a uniform, none of them changes") {
  const std::string output = "layout(std430, binding = 0) buffer B { float r; };";
  std::vector<shader> stages{
      {compile(output + "layout(location = 0) uniform float x; void main() { r = x; }", {"opengl"}).words},
      {compile(output + "layout(location = 0) uniform int x; void main() { r = x; }", {"opengl"}).words}};
  const words first = stages[0].words;
  CHECK_CONTAINS(tool::lower_program(stages, {}).at(1).diagnostics.at(0).text(),
                 "uniform \"x\": the given layout, or another stage");
  CHECK(stages[0].words == first);
}

TEST_CASE("a caller can dictate the layout") {
  const spirv_module input = compile(R"(
    layout(location = 0) uniform uvec2 v = uvec2(1, 2);
    layout(std430, binding = 0) buffer B { uvec2 r; };
    void main() { r = v; })",
                                     {"opengl"});
  shlower::spirv::manifest layout{.table = {{{0, 20}, 256}},
                                  .buffers = {{{0, 0}, 1, 128}},
                                  .uniforms = {{{0, 21}, 64, {}, {{.location = 0, .offset = 40}}}}};
  const shader lowered = lower_valid(input, {.module_options = {.layout = layout}});
  gpu::resource block{gpu::default_block, {}, offsets(64)};
  CHECK(numbers_in(gpu::execute(device(), {lowered.words}, layout, {ssbo(0, bytes(8)), block})[0].content) ==
        words{40, 44});

  layout.uniforms.value().members[0].offset = 44;
  CHECK_CONTAINS(refusal_of(input.words, {.module_options = {.layout = layout}}), "not aligned");
  layout.buffers[0].offset = 24;
  CHECK_CONTAINS(refusal_of(input.words, {.ssbo = true, .module_options = {.layout = layout}}), "multiple of 16");
}

TEST_CASE("the table's address can be a push constant, beside the module's own") {
  const std::string own = GENERATE("const uint gain = 3;", "layout(push_constant) uniform P { uint gain; };");
  const spirv_module input = compile(own +
                                     "layout(binding = 0) buffer B { uint v[]; } b[2]; void main() { b[1].v[0] = "
                                     "b[b[0].v[1] & 1].v[2] * gain + 16; }");
  CHECK_FALSE(
      contains(disassemble(check_match(input, {.table_options = {.push_constant_offset = 24}}).words), " Binding "));
  if (contains(own, "push"))
    CHECK_CONTAINS(refusal_of(input.words, {.table_options = {.push_constant_offset = 0}}), "overlaps");
}

TEST_CASE("chosen bindings are kept as they are") {
  const auto lowered = check_match(compile(R"(
    layout(binding = 0) buffer A { vec2 at; } a;
    layout(binding = 1) buffer B { vec4 r; } b;
    layout(binding = 2) uniform samplerCube sky;
    void main() { b.r = textureLod(sky, a.at.xyx, 0); })"),
                                   {.module_options = {.keep = {{0, 0}, {0, 2}}}});
  REQUIRE(lowered.manifest.buffers.size() == 1);
  CHECK(lowered.manifest.buffers[0].at.binding == 1);
  CHECK(lowered.manifest.images.empty());
}

TEST_CASE("each of several entry points is lowered") {
  const folder work;
  const std::string buffer = "layout(binding = 0) buffer B { uint x, y; };";
  work.write("a.spv",
             tool::bytes_of(
                 compile(buffer + "void main() { x += y + 16; }", {.flags = "-e add --source-entrypoint main"}).words));
  work.write(
      "b.spv",
      tool::bytes_of(
          compile(buffer + "void main() { y = x * 99 + 16; }", {.flags = "-e scale --source-entrypoint main"}).words));
  REQUIRE(work.run("spirv-link --target-env vulkan1.2 a.spv b.spv -o both.spv").status == 0);
  for (const char* entry : {"add", "scale"})
    check_match({tool::read_module(work / "both.spv"), "--target-env vulkan1.2"}, {}, {.entry_point = entry});
}
