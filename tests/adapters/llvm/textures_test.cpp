// The texture unit from plain memory, between pages that fault.
#include <shlower/data/heap_descriptor.hpp>
#include <shlower/data/image_descriptor.hpp>

#include "adapters/llvm/kernel.hpp"
#include "support/catch.hpp"
#include "support/texture.hpp"

using namespace test;

namespace {

std::string source_for(const texture_op& op) {
  const bool fetches = op.action == texture_action::fetch;
  const bool gathers = op.action == texture_action::gather;
  std::string name = op.compares ? "compare_" : "sample_";
  if (fetches || gathers) name = fetches ? "load_" : "gather_";
  name = "shlower_image_" + name +
         std::array{"1d", "2d", "3d", "rect", "cube"}[static_cast<std::size_t>(op.shape.dimension)] +
         (op.shape.arrayed ? "_array" : "");
  std::string types = fetches ? "int, int4, int" : "int, int, float4";
  std::string arguments = fetches ? "0, __builtin_convertvector(p[0], int4), (int)p[3].x" : "0, 0, p[0]";
  const auto add = [&](const char* type, const std::string& argument) {
    types += std::string(", ") + type;
    arguments += ", " + argument;
  };
  if (op.compares) add("float", "p[3].y");
  if (gathers && !op.compares) add("int", std::to_string(op.channel));
  if (op.action == texture_action::at_level) add("float", "p[3].x");
  if (op.action == texture_action::by_gradients) add("float4, float4", "p[1], p[2]");
  return (op.compares && !gathers ? "float " : "float4 ") + name + "(" + types + ");\n" +
         "void run(float4* p, float4* found) { *found = (float4)" + name + "(" + arguments + "); }";
}

texture_shader in_kernel(const toolchain& tools, const texture_op& op) {
  return [lowered = kernel(tools, source_for(op))](const picture& image, const shlower::sampler_state& state,
                                                   const std::vector<texture_point>& points) {
    const guarded_memory texels(image.content, points.size() % 2 == 0);
    lowered.write_entry("images", shlower::make_image_descriptor(image.view(texels.address())).words);
    if (lowered.has("samplers")) lowered.write_entry("samplers", shlower::make_sampler_descriptor(state).words);
    std::vector<float4> found(points.size());
    for (std::size_t i = 0; i < points.size(); ++i) lowered.run(&points[i], &found[i]);
    return found;
  };
}

}  // namespace

TEST_CASE("the texture cases hold on LLVM") {
  for (const toolchain& tools : toolchains())
    check_texture_cases([&](const texture_op& op) { return in_kernel(tools, op); });
}

TEST_CASE("every shape and op matches the reference on LLVM") {
  std::size_t turn = 0;
  for (const texture_op& op : texture_ops()) {
    // A load takes no swizzle, being a storage image's too.
    const shlower::known_image view{.swizzle = op.action == texture_action::fetch ? std::optional(shlower::swizzle{})
                                                                                  : std::nullopt};
    if (!op.offset && !op.projective)
      check_against_reference(op, in_kernel(toolchains()[turn++ % toolchains().size()], op), 30, true, {}, view);
  }
}

TEST_CASE("a kernel stores in a format, updates a texel and asks for sizes") {
  for (const toolchain& tools : toolchains()) {
    const kernel lowered(tools, R"(
      void shlower_image_store_2d(int, int4, float4, int);
      int shlower_image_atomic_umax_2d(int, int4, int);
      int4 shlower_image_size_2d(int, int);
      int shlower_image_levels_2d(int);
      void run(int* found) {
        shlower_image_store_2d(0, (int4){1, 0}, (float4){1, 0.5f, 0, 0.2f}, 1);
        found[0] = shlower_image_atomic_umax_2d(0, (int4){2, 0}, 77);
        found[1] = shlower_image_size_2d(0, 1).x + 10 * shlower_image_levels_2d(0);
      })");
    const picture image{{.format = shlower::find_format("b8g8r8a8_unorm"), .width = 4, .levels = 2}, offsets(24)};
    const guarded_memory texels(image.content, true);
    lowered.write_entry("images", shlower::make_image_descriptor(image.view(texels.address())).words);
    std::array<int, 2> found{};
    lowered.run(found.data());
    CHECK(found == std::array{8, 22});
    CHECK(numbers_in(texels.content()) == words{0, 4, 77, 12, 16, 0x33FF8000});
  }
}

TEST_CASE("images that are chosen at run time lie in a heap, unless a capacity is given") {
  const std::string source =
      "int4 shlower_image_size_2d(int, int); void run(int image, int* width) { *width = shlower_image_size_2d(image, "
      "0).x; }";
  const auto descriptor = shlower::make_image_descriptor({.width = 7});
  words entries(300 * descriptor.words.size());
  std::ranges::copy(descriptor.words, &entries[299 * descriptor.words.size()]);
  const guarded_memory heap(bytes_of(entries), true);
  for (const toolchain& tools : toolchains()) {
    const auto width_of = [](const kernel& lowered, int image) {
      int width = -1;
      lowered.run(image, &width);
      return width;
    };
    const kernel open(tools, source);
    open.write_entry("images", shlower::make_heap_descriptor<shlower::image_descriptor>(heap.address(), 300).words);
    CHECK(std::array{width_of(open, 299), width_of(open, 298), width_of(open, 300), width_of(open, -1)} ==
          std::array{7, 0, 0, 0});

    const kernel capped(tools, source, {.pass = "shlower<image-capacity=300>"});
    capped.write_entry("images", entries);
    CHECK(std::array{width_of(capped, 299), width_of(capped, 300)} == std::array{7, 0});
  }
}
