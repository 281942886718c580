// The whole texture unit on a Vulkan device: against the reference sampler, and against the device's own.
#include <bit>
#include <cmath>

#include "support/catch.hpp"
#include "support/reference_formats.hpp"
#include "support/spirv.hpp"

using namespace test;
using namespace shlower;

namespace {

std::string sampler_type(const texture_op& op) {
  return std::string("sampler") +
         std::array{"1D", "2D", "3D", "2DRect", "Cube"}[static_cast<std::size_t>(op.shape.dimension)] +
         (op.shape.arrayed ? "Array" : "") + (op.compares ? "Shadow" : "");
}

std::string call_of(const texture_op& op) {
  const auto lanes = [](const std::string& vector, unsigned count) {
    return vector + "." + std::string("xyzw", count);
  };
  const unsigned axes = op.shape.axes();
  const unsigned count = axes + (op.shape.arrayed || op.projective ? 1 : 0);
  const std::string offset = op.offset ? ", " + lanes("ivec3(2, -3, 1)", axes) : "";
  const std::string name = std::string(op.offset ? "Offset" : "") + "(t, ";
  if (op.action == texture_action::fetch)
    return "texelFetch" + name + lanes("ivec4(at)", count) + ", int(more.x)" + offset + ")";
  if (op.action == texture_action::gather) {
    return "textureGather" + name + lanes("at", count) +
           (op.compares ? ", more.y" + offset : offset + ", " + std::to_string(op.channel)) + ")";
  }
  std::string place = lanes("at", count);
  if (op.compares) place = lanes("vec4(" + lanes("at", axes) + ", more.y, at.zz)", count + 1);
  if (op.compares && axes == 2) place = lanes("vec4(at.xy, more.y, at.z)", count + 1);
  if (op.compares && axes == 3) place = "vec4(at.xyz, more.y)";
  const bool by_level = op.action == texture_action::at_level;
  return std::string("texture") + (op.projective ? "Proj" : "") + (by_level ? "Lod" : "Grad") + name + place + ", " +
         (by_level ? "more.x" : lanes("dx", axes) + ", " + lanes("dy", axes)) + offset + ")";
}

spirv_module shader_for(const texture_op& op) {
  return compile(
      "layout(local_size_x = 64) in; layout(binding = 0) buffer B { vec4 points[64][4]; vec4 found[64]; };\n"
      "layout(binding = 1) uniform " +
      sampler_type(op) +
      " t;\n"
      "void main() { uint i = gl_LocalInvocationIndex; vec4 at = points[i][0], dx = points[i][1], dy = points[i][2], "
      "more = points[i][3];\n"
      "found[i] = vec4(" +
      call_of(op) + "); }");
}

gpu::resource bound(const picture& image, std::uint32_t binding, const sampler_state& state = {}) {
  const image_layout& of = image.layout;
  return {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
          {0, binding},
          image.content,
          0,
          {of.format, of.depth > 1 ? VK_IMAGE_VIEW_TYPE_3D : VK_IMAGE_VIEW_TYPE_2D, of.width, of.height,
           of.depth * of.layers, of.levels, of.samples, of.row_alignment, image.range, image.swizzle},
          state};
}

texture_shader on_vulkan(const texture_op& op) {
  return [lowered = lower_valid(shader_for(op), {.plain_memory = true})](
             const picture& image, const sampler_state& state, std::vector<texture_point> points) {
    points.resize(80);
    const std::vector<float4> all =
        numbers_in<float4>(execute(lowered, {ssbo(0, bytes_of(points)), bound(image, 1, state)})[0].content);
    return std::vector(all.begin() + 256, all.end());
  };
}

spirv_module each_point(const std::string& declarations, const std::string& expression,
                        const std::string& stage = "comp") {
  const bool computes = stage == "comp";
  return compile(
      "#extension GL_EXT_shader_image_load_formatted : enable\n" +
          std::string(computes ? "layout(local_size_x = 64) in; layout(binding = 0) buffer B { vec4 points[128]; };"
                               : "layout(location = 0) in vec4 p; layout(location = 1) in vec4 q; layout(location = 0) "
                                 "out vec4 found;") +
          declarations + "void main() {" +
          (computes ? "uint i = gl_LocalInvocationIndex; vec4 p = points[i], q = points[i + 64];" : "") +
          "vec4 w = p * 3.1 - 1.13; ivec3 n = ivec3(abs(q.xyz) * vec3(11, 7, 2));" +
          (computes ? "points[i]" : "found") + " = vec4(" + expression + "); }",
      {.stage = stage});
}

struct channel_values {
  picture image;
  std::vector<float4> exact;      // or for integers, their bits
  std::vector<float4> to_encode;  // almost halfway to the next code, if the format is normalized
};

// Each channel takes every value, in an order of its own.
channel_values every_value(const texel_format& format) {
  const reference_format parsed(format.name);
  const bool is_shared = parsed.channels[0].index == 4;
  const std::uint32_t count = is_shared ? 1U << 14 : std::max(256U, 1U << std::ranges::max(format.widths));
  channel_values made{
      {{&format, 256, count / 256}, bytes(std::size_t{count} * format.bytes)}, std::vector<float4>(count), {}};
  const auto as_read = [&](double number) {
    return format.is_integer() ? std::bit_cast<float>(static_cast<std::int32_t>(number)) : static_cast<float>(number);
  };
  for (std::size_t i = 0; i < count; ++i) {
    std::uint8_t* texel = &made.image.content[i * format.bytes];
    for (const auto& each : parsed.channels)
      each.write(texel, each.index == 4 ? i >> 9 : i * (2 * each.index + 1) + 37 * each.index);
    std::ranges::transform(parsed.decode(texel), made.exact[i].begin(), as_read);
    made.to_encode.push_back(made.exact[i]);
    for (const auto& each : parsed.channels) {
      if (format.is_integer() || parsed.numeric.ends_with("float")) break;
      made.to_encode[i][each.index] = static_cast<float>(
          parsed.normalized(each, static_cast<double>(each.read(texel)) + (i % 2 == 0 ? 0.45 : -0.45)));
    }
  }
  return made;
}

bool is_close(const texel_format& format, float found, float exact) {
  const bool is_exact =
      format.is_integer() || format.encoding == texel_encoding::floating || exact == 0 || std::abs(exact) == 1;
  if (std::bit_cast<std::uint32_t>(found) == std::bit_cast<std::uint32_t>(exact)) return true;
  if (is_exact) return !format.is_integer() && std::isnan(found) && std::isnan(exact);
  return std::abs(found - exact) <= std::abs(exact) * (format.encoding == texel_encoding::srgb ? 2e-5F : 3e-7F);
}

}  // namespace

TEST_CASE("the texture cases hold on Vulkan") { check_texture_cases(on_vulkan); }

TEST_CASE("every shape and op matches the reference on Vulkan", "[sweeps]") {
  for (const texture_op& op : texture_ops()) {
    if (op.shape.dimension != image_dimension::rectangle) check_against_reference(op, on_vulkan(op), 12, true);
  }
}

TEST_CASE("every format of up to 16 bits a channel decodes and encodes every value") {
  std::map<scalar_kind, spirv_module> modules;
  for (const auto& [kind, prefix] : std::map<scalar_kind, std::string>{
           {scalar_kind::floating, ""}, {scalar_kind::uint, "u"}, {scalar_kind::sint, "i"}}) {
    modules[kind] = compile("#define T(name) " + prefix + (prefix.empty() ? "" : "##") + R"(name
      layout(local_size_x = 256) in;
      layout(binding = 0) buffer B { T(vec4) texels[]; };
      layout(binding = 1) uniform T(sampler2D) from;
      layout(binding = 2) writeonly uniform T(image2D) to;
      void main() {
        ivec2 at = ivec2(gl_GlobalInvocationID);
        imageStore(to, at, texels[at.y * 256 + at.x]);
        texels[at.y * 256 + at.x] = texelFetch(from, at, 0);
      })");
  }
  for (const texel_format& format : texel_formats) {
    if (format.is_compressed() || format.widths[0] > 16) continue;
    const channel_values given = every_value(format);
    const reference_format parsed(format.name);
    picture blank = given.image;
    std::ranges::fill(blank.content, 0x5A);
    for (const texel_format* known : {&format, static_cast<const texel_format*>(nullptr)}) {
      spirv::shader lowered{modules[gpu::kind_of(format)].words};
      REQUIRE(tool::lower(lowered, {.plain_memory = true, .image_options = {.images = {known}}}));
      const auto after =
          gpu::execute(device(), {.words = lowered.words, .groups = {1, given.image.layout.height, 1}},
                       lowered.manifest, {ssbo(0, bytes_of(given.to_encode)), bound(given.image, 1), bound(blank, 2)});
      const std::vector<float4> decoded = numbers_in<float4>(after[0].content);
      const auto is_right = [&](std::size_t i) {
        // Some numbers have several codes, so what was written is compared as a number.
        const colour written = parsed.decode(&after[2].content[i * format.bytes]);
        const colour meant = parsed.decode(&given.image.content[i * format.bytes]);
        return std::ranges::equal(decoded[i], given.exact[i],
                                  [&](float a, float b) { return is_close(format, a, b); }) &&
               std::ranges::equal(written, meant, [](double a, double b) {
                 return std::isnan(b) ? std::isnan(a) : a == b && std::signbit(a) == std::signbit(b);
               });
      };
      std::size_t i = 0;
      while (i + 1 < decoded.size() && is_right(i)) ++i;
      CAPTURE(format.name, known, i, decoded[i], given.exact[i], given.to_encode[i],
              parsed.decode(&after[2].content[i * format.bytes]));
      CHECK(is_right(i));
    }
  }
}

TEST_CASE("a sweep of states and formats matches the device's own sampler", "[sweeps]") {
  using usage = std::pair<const char*, const char*>;
  const usage each = GENERATE(
      usage{"sampler2D", "textureLod(t, w.xy, w.z * 2)"},
      usage{"sampler1DArray", "textureLodOffset(t, w.xy * vec2(1, 2), w.z * 2, -3)"},
      usage{"sampler3D", "textureLod(t, w.xyz, w.w * 2)"},
      usage{"samplerCubeArray", "textureLod(t, vec4(p.xyz - 0.5, w.w * 2), q.w * 3)"},
      usage{"sampler2D", "textureGrad(t, w.xy, q.xy * 0.2, q.zw * 0.1)"},
      usage{"sampler2DShadow", "textureLod(t, vec3(w.xy, q.x), w.z * 2)"},
      usage{"sampler2DArray",
            "textureGatherOffset(t, w.xyz, n.xy - 4, 1).xy, texelFetch(t, n % 2, 0).z, textureQueryLevels(t)"},
      usage{"sampler2DShadow",
            "textureGatherOffsets(t, w.xy, q.x, ivec2[](ivec2(1, 2), ivec2(-3, 0), ivec2(0, 4), ivec2(7, -8)))"},
      usage{"samplerCube", "textureGather(t, p.xyz - 0.5, 2)"}, usage{"isampler2D", "textureLod(t, w.xy, w.z * 2)"},
      usage{"writeonly image2D", "p); imageStore(t, ivec2(i % 8, i / 8), w"},
      usage{"samplerBuffer", "texelFetch(t, n.x * 9) + textureSize(t)"});
  const bool is_plain = GENERATE(false, true);
  CAPTURE(each.first, each.second, is_plain);
  check_match(each_point(std::string("layout(binding = 1) uniform ") + each.first + " t;", each.second),
              {.plain_memory = is_plain}, {.sweeps = true});
}

TEST_CASE("invocations that need different numbers of levels each keep their own colour") {
  const known_image view{find_format("r8g8b8a8_unorm"),
                         swizzle{{component::blue, component::green, component::red, component::one}}};
  const known_sampler trilinear{{filter::linear, filter::linear, filter::linear}, all_sampler_fields};
  const spirv_module input = each_point("layout(binding = 1) uniform sampler2D t;", "textureLod(t, p.xy, p.w * 3 - 1)");
  const auto lowered = lower_valid(input, {.image_options = {.samplers = trilinear, .images = view}});
  picture image{{.format = view.format, .width = 4, .height = 4, .levels = 3}, {}, {}, *view.swizzle};
  image.content = bytes_of(words(image.layout.bytes() / 4, 0x00FF0000));
  std::vector<float4> points(128);
  for (std::size_t i = 0; i < 64; ++i) points[i] = {0.5F, 0.5F, 0, i % 3 == 0 ? 0.5F : 0};
  const auto found =
      numbers_in<float4>(execute(lowered, {ssbo(0, bytes_of(points)), bound(image, 1, trilinear.state)})[0].content);
  CHECK(std::vector(found.begin(), found.begin() + 64) == std::vector<float4>(64, {1, 0, 0, 1}));
}

TEST_CASE("an integer store that does not fit is clamped, as the device's own is") {
  const std::string prefix = GENERATE("u", "i");
  check_match(
      each_point("layout(binding = 1, rgba8" + std::string(prefix == "u" ? "ui" : "i") + ") writeonly uniform " +
                     prefix + "image2D t;",
                 "p); imageStore(t, ivec2(i % 8, i / 8), " + prefix + "vec4(ivec4(300, 128, -129, 7) * (n.x + 1))"),
      {.plain_memory = true});
}

TEST_CASE("implicit levels, biases and level queries match the device's own") {
  const std::string expression =
      GENERATE("texture(t, w.xy * 2, q.x)", "textureProj(t, vec3(w.xy * 3, 2 + p.z))",
               "texture(sky, p.xyz + vec3(-0.5, 1, 0))", "textureQueryLod(t, w.xy * 4).y / 2");
  CAPTURE(expression);
  check_match(
      each_point("layout(binding = 1, set = 0) uniform sampler2D t; layout(binding = 2) uniform samplerCube sky;",
                 expression, "frag"),
      {}, {.sweeps = true, .sweep_stride = 12});
}

TEST_CASE("sparse accesses are always resident, and need no feature") {
  const auto lowered = lower_valid(compile(R"(#extension GL_ARB_sparse_texture2 : enable
    layout(binding = 0) buffer B { vec4 sampled, fetched; int resident; };
    layout(binding = 1) uniform sampler2D t;
    void main() {
      int code = sparseTextureLodARB(t, vec2(0.75), 0, sampled);
      resident = int(sparseTexelsResidentARB(code)) + int(sparseTexelsResidentARB(sparseTexelFetchARB(t, ivec2(0), 0, fetched)));
    })"));
  CHECK_FALSE(contains(disassemble(lowered.words), "Sparse"));
  const picture two{{find_format("r32_sfloat"), 2}, bytes_of<float>({3, 4})};
  const bytes found = execute(lowered, {ssbo(0, bytes(36)), bound(two, 1)})[0].content;
  CHECK(numbers_in<float>(found) == floats{4, 0, 0, 1, 3, 0, 0, 1, std::bit_cast<float>(2)});
}

TEST_CASE("image atomics match, and multisampled images keep their samples apart") {
  const tool::settings settings{.plain_memory = GENERATE(false, true)};
  check_match(each_point("layout(binding = 1, r32i) coherent uniform iimage2DArray t;", R"(
    imageAtomicCompSwap(t, ivec3(i % 8, i / 8, 2), 3, n.x), imageAtomicExchange(t, ivec3(i % 8, i / 8, 1), n.y), 0, 0);
    imageAtomicAdd(t, ivec3(n.xy % 2, 0), n.y); imageAtomicMin(t, ivec3(9, n.y, 0), -n.x)"),
              settings);

  const auto lowered =
      lower_valid(compile(R"(layout(local_size_x = 5) in; layout(binding = 0) buffer B { uint found[5]; };
    layout(binding = 1) uniform usampler2DMS t;
    void main() { found[gl_LocalInvocationIndex] = texelFetch(t, ivec2(1, 0), int(gl_LocalInvocationIndex)).x + 100 * textureSamples(t); })"),
                  settings);
  const picture samples{{.format = find_format("r32_uint"), .width = 2, .samples = 4}, offsets(32)};
  CHECK(numbers_in(execute(lowered, {ssbo(0, bytes(20)), bound(samples, 1)})[0].content) ==
        words{404, 412, 420, 428, 400});
}

TEST_CASE("samples of one shape call one function") {
  const std::string text = disassemble(
      check_match(each_point("layout(binding = 1) uniform sampler2D a; layout(binding = 2) uniform sampler2D b[2];",
                             "textureLod(a, p.xy, 0) + textureLod(b[1], q.xy, 1) + textureLod(a, w.xy, q.w)"),
                  {.plain_memory = GENERATE(false, true)})
          .words);
  std::size_t functions = 0;
  for (std::size_t at = 0; (at = text.find("OpFunctionEnd", at + 1)) != std::string::npos;) ++functions;
  CHECK(functions == (contains(text, "OpImageFetch") ? 2 : 3));
}
