#include <shlower/testing/conformance.hpp>

#include "adapters/llvm/kernel.hpp"
#include "support/catch.hpp"
#include "support/source_text.hpp"

using namespace test;
namespace kit = shlower::testing;

namespace {

std::string statement(const kit::program& source, std::size_t k) {
  const kit::access& what = source.accesses[k];
  const std::string in = "operands[" + std::to_string(8 * k) + "]";
  const std::string data = "operands[" + std::to_string(8 * k + 4) + "]";
  const std::string shape = std::to_string(source.shape.axes()) + (source.shape.arrayed ? "d_array" : "d");
  const std::string scalar = what.type.is_float() ? "float" : "uint";
  const std::string pointer = "*(" + scalar + (what.type.lanes > 1 ? std::to_string(what.type.lanes) : "") + "*)&";
  const std::string output = pointer + "outputs[" + std::to_string(4 * k) + "] = ";
  const std::string place = path_text(what, "(&" + in + ")");
  const std::map<shlower::atomic_op, std::string> atomics{
      {shlower::atomic_op::add, "add"}, {shlower::atomic_op::smin, "min"}, {shlower::atomic_op::umax, "max"}};
  switch (what.action) {
    case kit::action::load: return output + place + ";";
    case kit::action::store: return place + " = " + pointer + data + ";";
    case kit::action::length:
      return "uint size = shlower_buffer_size(&storage);" + output + "size < 16 ? 0 : (size - 16) / 32;";
    case kit::action::load_image:
      return "float4 shlower_image_load_" + shape + "(int, int4);" + output + "shlower_image_load_" + shape +
             "(0, *(int4*)&" + in + ");";
    case kit::action::store_image:
      return "void shlower_image_store_" + shape + "(int, int4, float4); shlower_image_store_" + shape +
             "(0, *(int4*)&" + in + ", " + pointer + data + ");";
    case kit::action::sample_image:
      return "float4 shlower_image_sample_" + shape + "(int, int, float4);" + output + "shlower_image_sample_" + shape +
             "(0, 0, " + pointer + in + ");";
    default:
      if (!atomics.contains(what.atomic))
        return output + "__sync_val_compare_and_swap(&" + place + ", (&" + data + ")[1], " + data + ");";
      return output + "__atomic_fetch_" + atomics.at(what.atomic) + "(&" + place + ", " + data + ", __ATOMIC_RELAXED);";
  }
}

// C has no pointer to a vector's lane, and writes a lane by rewriting the vector.
const char* const declarations = R"(
  struct Item { uint4 colour; union { uint2 pair; uint lanes[2]; }; int tag; float weight; };
  extern SSBO struct { uint count; struct Item items[]; } storage;
  UBO struct { uint count; struct Item items[4]; } constants;
  extern UNIFORM uint4 tints[4];
  uint shlower_buffer_size(SSBO void*);
)";

void run(const kernel& lowered, kit::state& io, bool at_end) {
  const guarded_memory storage(io.storage, at_end);
  kit::padded_picture picture(io.picture);
  const guarded_memory texels(bytes_of(picture.texels()), at_end);
  shlower::image_view view = picture.view();
  view.address = texels.address();
  if (lowered.has("storage")) lowered.bind("storage", storage);
  if (lowered.has("images")) lowered.write_entry("images", shlower::make_image_descriptor(view).words);
  if (lowered.has("samplers"))
    lowered.write_entry("samplers", shlower::make_sampler_descriptor({io.filter, io.filter}).words);
  if (lowered.has("tints")) lowered.write_uniform("tints", io.tints);
  std::ranges::copy(io.constants, lowered.global("constants"));

  alignas(16) const auto inputs = io.inputs;
  alignas(16) auto outputs = io.outputs;
  lowered.run(&inputs, &outputs);
  io.outputs = outputs;
  io.storage = storage.content();
  if (!picture.restore(numbers_in<kit::texel>(texels.content())) || !storage.is_intact() || !texels.is_intact())
    io.fault = "a stray store";
}

}  // namespace

TEST_CASE("the LLVM adapter conforms") {
  const std::string level = GENERATE("-O0", "-O2");
  for (const toolchain& tools : toolchains()) {
    for (const kit::conformance_case& each : kit::conformance_cases()) {
      std::string body;
      for (std::size_t k = 0; k < each.shader.accesses.size(); ++k) body += statement(each.shader, k);
      while (contains(body, ".pair[")) body.replace(body.find(".pair["), 6, ".lanes[");
      const kernel lowered(tools, std::string(declarations) + "void run(uint* operands, uint* outputs) {" + body + "}",
                           {.level = level, .flags = "-fno-strict-aliasing"});
      CAPTURE(tools.bin, level);
      for (const bool at_end : {false, true})
        CHECK_EMPTY(each.check([&](kit::state& io) { run(lowered, io, at_end); }));
    }
  }
}
