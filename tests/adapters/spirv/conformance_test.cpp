#include <shlower/testing/conformance.hpp>

#include "support/catch.hpp"
#include "support/source_text.hpp"
#include "support/spirv.hpp"

using namespace test;
namespace kit = shlower::testing;

namespace {

std::string statement(const kit::program& source, std::size_t k) {
  const kit::access& what = source.accesses[k];
  const std::string in = "operands[" + std::to_string(2 * k) + "]";
  const std::string data = "operands[" + std::to_string(2 * k + 1) + "]";
  const std::string lanes = std::string(".xyzw").substr(0, 1U + what.type.lanes);
  const std::string coordinates =
      in + std::string(".xyz").substr(0, 1 + source.shape.axes() + (source.shape.arrayed ? 1 : 0));
  const std::string texel =
      "picture, ivec" + std::to_string(source.shape.axes() + (source.shape.arrayed ? 1 : 0)) + "(" + coordinates + ")";
  const std::string place = path_text(what, in);
  const std::string cast = what.type == shlower::i32 ? "int(" : "(";
  const std::map<shlower::atomic_op, std::string> atomics{
      {shlower::atomic_op::add, "Add"}, {shlower::atomic_op::smin, "Min"}, {shlower::atomic_op::umax, "Max"}};
  const auto output = [&](const std::string& value) {
    return "outputs[" + std::to_string(k) + "]" + lanes + " = " + (what.type.is_float() ? "floatBitsToUint(" : "(") +
           value + ");";
  };
  switch (what.action) {
    case kit::action::load: return output(place);
    case kit::action::store:
      return place + " = " + (what.type.is_float() ? "uintBitsToFloat(" : "(") + data + lanes + ");";
    case kit::action::length: return output(place + ".length()");
    case kit::action::load_image: return output("imageLoad(" + texel + ")");
    case kit::action::store_image: return "imageStore(" + texel + ", uintBitsToFloat(" + data + "));";
    case kit::action::sample_image: return output("textureLod(picture, uintBitsToFloat(" + coordinates + "), 0)");
    default:
      if (!atomics.contains(what.atomic))
        return output("atomicCompSwap(" + place + ", " + data + ".y, " + data + ".x)");
      return output("atomic" + atomics.at(what.atomic) + "(" + place + ", " + cast + data + ".x))");
  }
}

}  // namespace

TEST_CASE("the SPIR-V adapter conforms") {
  for (const kit::conformance_case& each : kit::conformance_cases()) {
    const kit::program& source = each.shader;
    const bool samples = source.accesses[0].action == kit::action::sample_image;
    std::string text = R"(
      struct Item { uvec4 colour; uvec2 pair; int tag; float weight; };
      layout(std430, binding = 0) buffer Storage { uint count; Item items[]; } storage;
      layout(std430, binding = 1) buffer IO { uvec4 operands[4]; uvec4 outputs[2]; };
      layout(std140, binding = 2) uniform Constants { uint count; Item items[4]; } constants;
      layout(location = 0) uniform uvec4 tints[4];
      layout(binding = 3)";
    text += std::string(samples ? ") uniform sampler" : ", rgba32f) uniform image") +
            std::to_string(source.shape.axes()) + (source.shape.arrayed ? "DArray" : "D") + " picture;\nvoid main() {";
    for (std::size_t k = 0; k < source.accesses.size(); ++k) text += statement(source, k);
    const auto lowered = lower_valid(compile(text + "}", {"opengl"}));

    CHECK_EMPTY(each.check([&](kit::state& io) {
      bytes operands = bytes_of(std::vector(io.inputs.begin(), io.inputs.end()));
      operands.resize(96);
      const gpu::image_info picture{.format = gpu::find_format(spv::ImageFormatRgba32f),
                                    .width = io.picture.width,
                                    .height = io.picture.height,
                                    .depth = io.picture.depth};
      const auto after = execute(
          lowered,
          {ssbo(0, io.storage),
           ssbo(1, operands),
           {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, {0, 3}, bytes_of(io.picture.texels), 0, picture, {io.filter, io.filter}},
           {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, {0, 2}, io.constants},
           {gpu::default_block, {}, io.tints}});
      io.storage = after[0].content;
      std::ranges::copy(std::span<const kit::words4>(numbers_in<kit::words4>(after[1].content)).last(2),
                        io.outputs.begin());
      io.picture.texels = numbers_in<kit::texel>(after[2].content);
    }));
  }
}
