#include "files.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/spirv.hpp"

using namespace test;

namespace {

finished verify_body(const std::string& body, const std::string& arguments = "", const std::string& declarations = "") {
  const folder work;
  work.write("in.spv",
             tool::bytes_of(compile(declarations +
                                    "layout(local_size_x = 16) in; layout(binding = 3) buffer B { uint n; uint v[]; };"
                                    "void main() { uint i = gl_GlobalInvocationID.x; " +
                                    body + " }")
                                .words));
  return work.run("shlower-verify " + arguments + " in.spv");
}

void check_not_compared(const finished& done, const char* reason) {
  CHECK(done.status == 1);
  CHECK_CONTAINS(done.out, "in.spv: not compared: ");
  CHECK_CONTAINS(done.out, reason);
}

// With Vulkan's validation layer, which must have loaded and must have nothing to say.
finished verify_validated(const spirv_module& input, const std::string& arguments = "") {
  const folder work;
  work.write("in.spv", tool::bytes_of(input.words));
  finished done = work.run(
      "VK_LOADER_DEBUG=layer VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation shlower-verify in.spv " + arguments);
  CHECK_CONTAINS(done.err, "Insert instance layer \"VK_LAYER_KHRONOS_validation\"");
  INFO(done.out);
  CHECK_FALSE(contains(done.out + done.err, "Validation Error"));
  return done;
}

void check_matched(const finished& done) {
  CHECK(done.status == 0);
  CHECK_CONTAINS(done.out, "in.spv: matched");
}

const std::string shaded = R"(
  layout(local_size_x = 8) in;
  layout(binding = 0) buffer Shades { vec4 shades[8]; uint choice; };
  #define shade shades[gl_LocalInvocationIndex]
)";

}  // namespace

TEST_CASE("shlower-verify passes a correct lowering") {
  const finished done = verify_body("v[i] += n;");
  CHECK(done.status == 0);
  CHECK(done.out == "in.spv: matched\n1 matched, 0 failed, 0 not compared\n");
}

TEST_CASE("shlower-verify fails a wrong lowering, and says where") {
  // The wrong lowering puts `b` 4 bytes late, as one that misread the layout would.
  const auto source = [](int offset) {
    return "layout(binding = 5) buffer B { uint a; layout(offset = " + std::to_string(offset) +
           ") uint b; layout(offset = 16) uint end; }; void main() { b = a + 100; }";
  };
  const folder work;
  work.write("in.spv", tool::bytes_of(compile(source(8)).words));
  work.write("other.spv", tool::bytes_of(compile(source(12)).words));
  REQUIRE(work.run("shlower-spirv other.spv -o wrong.spv --manifest wrong.json && spirv-val wrong.spv").status == 0);
  const finished done = work.run("shlower-verify in.spv --lowered wrong.spv --manifest wrong.json");
  CHECK(done.status == 1);
  CHECK_CONTAINS(done.out, "FAILED: differs at set 0, binding 5, offset 8: ");
}

TEST_CASE("shlower-verify catches a write outside a buffer") {
  const finished done = verify_body("v[i] += n; if (i == 0) v[v.length()] = 1;", "--unchecked");
  CHECK(done.status == 1);
  CHECK_CONTAINS(done.out, "it wrote outside a buffer");
}

TEST_CASE("what cannot be compared is not a pass") {
  check_not_compared(verify_body(""), "writes nothing");
  check_not_compared(verify_body("v[i] = 1234;"), "writes nothing that changes with the seed");
  check_not_compared(verify_body("n = v[i] + i;"), "races");
  check_not_compared(
      verify_body("if (i == 0) n = v[gl_WorkGroupID.x] + 99; else if (i % 16 == 0) n = i;", "--groups 4"), "races");
  check_not_compared(verify_body("v[i] += n;", "--device 'no such device'"), "no Vulkan 1.3 device");
  check_not_compared(verify_body("v[i] += clock2x32EXT().x;", "",
                                 "#extension GL_ARB_shader_clock : enable\n#define clock2x32EXT clock2x32ARB\n"),
                     "capability 5055, which shlower-verify cannot enable");
  check_not_compared(
      verify_body("uint x = i; for (uint k = 0; k < 60000 + n; ++k) x = x * x + v[x & 255]; if (x == 1) n = 0;",
                  "--timeout 1 --groups 65535,64"),
      "timed out");
}

TEST_CASE("push constants, specialization constants and the dispatch size can be given") {
  const std::string declarations =
      "layout(push_constant) uniform P { int key; float scale; }; layout(constant_id = 7) const float wanted = 0;";
  const std::string body = "if (key == -1000 && scale == wanted && i == 40) v[0] += n + 16;";
  CHECK(verify_body(body, "--push -1000,1.5 --spec 7=1.5 --groups 3", declarations).status == 0);
  for (const char* partly :
       {"--spec 7=1.5 --groups 3", "--push -1000,1.5 --groups 3", "--push -1000,1.5 --spec 7=1.5"}) {
    check_not_compared(verify_body(body, partly, declarations), "writes nothing");
  }
  CHECK(verify_body(body, "--push one", declarations).status == 2);
}

TEST_CASE("shlower-verify uses Vulkan as its validation layer wants") {
  const spirv_module fragment = compile(R"(
    struct Pair { vec2 at; mat2 turn; };
    layout(location = 0) in Inputs { vec3 tint; float weights[2]; };
    layout(location = 3) in Pair pair;
    layout(location = 6, component = 1) flat in uint index;
    layout(location = 0) out vec4 colour;
    layout(binding = 0) uniform sampler2D image;
    layout(binding = 1) readonly buffer B { vec4 palette[]; };
    void main() { colour = textureLod(image, pair.turn * pair.at, 0) * weights[1] + palette[index] + tint.xyzx; })",
                                        {.stage = "frag"});
  check_matched(verify_validated(fragment));
  check_matched(verify_validated(
      compile(shaded +
              "layout(binding = 1, r32f) uniform image2D i; void main() { shade += imageLoad(i, ivec2(choice)); }"),
      "--push-table 0"));
}

TEST_CASE("a sweep uses Vulkan as its validation layer wants", "[sweeps]") {
  check_matched(verify_validated(
      compile(shaded +
              "layout(binding = 1) uniform sampler2D t; void main() { shade = textureLod(t, shade.xy, shade.z); }"),
      "--sweep"));
}

TEST_CASE("shlower-verify gives a comparison to the samplers and images that meet a reference") {
  check_matched(verify_validated(compile(shaded + R"(
    layout(binding = 1) uniform texture2D shadows;
    layout(binding = 4) uniform texture2D tints;
    layout(binding = 2) uniform samplerShadow tester;
    layout(binding = 3) uniform sampler blender;
    float test(texture2D map, samplerShadow with) { return textureLod(sampler2DShadow(map, with), shade.xyz, 0); }
    void main() { shade = test(shadows, tester) + textureLod(sampler2D(tints, blender), shade.zw, 0); })")));

  std::string text = disassemble(
      compile(
          shaded +
          "layout(binding = 1) uniform sampler2DShadow map; void main() { shade.w = textureLod(map, shade.xyz, 0); }")
          .words);
  text.replace(text.find("2D 1 0 0"), 4, GENERATE("2D 0", "2D 2"));
  check_matched(verify_validated(assemble(text)));
}

TEST_CASE("shlower-verify tells a sampler's rounding from a fault in a shader that magnifies both") {
  const auto module = [](const std::string& shift) {
    return compile(
        shaded + "layout(binding = 1) uniform sampler2D map; void main() { shade = sin(1e4 * textureLod(map, shade.xy" +
        shift + ", 0)); }");
  };
  const folder work;
  work.write("in.spv", tool::bytes_of(module("").words));
  check_matched(work.run("shlower-verify in.spv"));

  work.write("other.spv", tool::bytes_of(module(" + 1e-4").words));
  REQUIRE(work.run("shlower-spirv other.spv -o wrong.spv --manifest wrong.json").status == 0);
  CHECK_CONTAINS(work.run("shlower-verify in.spv --lowered wrong.spv --manifest wrong.json").out, "FAILED: differs");
}

TEST_CASE("shlower-verify binds nothing that contradicts a declaration") {
  const auto with_two = [](const std::string& second, const std::string& use) {
    return verify_validated(
        compile(shaded + "layout(binding = 1) uniform sampler2D first; layout(binding = 1) uniform " + second +
                " second; void main() { shade = choice == 99 ? textureLod(first, shade.xy, 0) : vec4(" + use + "); }"));
  };
  check_matched(with_two("sampler2D", "textureLod(second, shade.yx, 0)"));
  check_not_compared(with_two("samplerCube", "textureLod(second, shade.xyz, 0)"), "differ in shape or format");
  check_not_compared(with_two("usampler2D", "textureLod(second, shade.xy, 0)"), "differ in shape or format");
  check_not_compared(with_two("sampler2DShadow", "textureLod(second, shade.xyz, 0)"), "with and without a comparison");
}

TEST_CASE("shlower-verify combines an array of images with the one sampler on its binding") {
  check_matched(verify_validated(compile(shaded + R"(
    layout(binding = 1) uniform texture2D images[3];
    layout(binding = 1) uniform sampler one;
    void main() { shade = textureLod(sampler2D(images[2], one), shade.xy, 0); })")));
}

TEST_CASE("shlower-verify makes an array as long as it is specialized") {
  check_matched(verify_validated(compile(shaded + R"(
    layout(constant_id = 0) const int count = 2;
    layout(binding = 1) buffer A { vec4 v; } a[count];
    void main() { shade = a[count - 1].v; })"),
                                 "--spec 0=7"));
}

TEST_CASE("shlower-verify gives the true reason for not comparing") {
  check_not_compared(verify_body("f[i] = sqrt(-1 - abs(f[i]));", "", "layout(binding = 1) buffer F { float f[]; };"),
                     "other than NaNs");
  check_not_compared(
      verify_validated(compile("layout(binding = 0) readonly buffer B { float z; }; void main() { gl_FragDepth = z; }",
                               {.stage = "frag"})),
      "its depth");
  check_not_compared(verify_body("v[i] += n;", "--set 99"), "after lowering, it uses more descriptor sets");
}

TEST_CASE("shlower-verify does not run a cooperative matrix of a size that the device lacks") {
  if (!device_offers({static_cast<spv::Capability>(gpu::cooperative_matrix_features::capability)})) return;
  const std::string declarations = R"(
    #pragma use_vulkan_memory_model
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    layout(constant_id = 0) const int rows = 8;
  )";
  const std::string body =
      "coopMatStore(coopmat<float, gl_ScopeSubgroup, rows, 8, gl_MatrixUseAccumulator>(n), v, 0, 8, 0);";
  check_not_compared(verify_body(body, "--spec 0=3", declarations), "no cooperative matrices of 3 by 8");
}
