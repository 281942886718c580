// Reflection at both ends: a C++ struct gives the block's layout, and instructions print themselves.
#include <iostream>

#include "adapter.hpp"

namespace {

using shlower::reflect::vec;

struct Light {
  vec<float, 3> position;
  float power;
};

struct Scene {
  std::uint32_t count;
  std::array<Light, 8> lights;
};

static_assert(shlower::reflect::can_copy_as_is<Light, shlower::packing::std430>);
static_assert(shlower::reflect::pack<shlower::packing::std430>(Scene{}).size() == 144);

void show(const flat::Code& code) {
  std::uint32_t position = 0;
  for (const flat::Instruction& each : code.instructions) {
    std::cout << "  " << flat::Id{position++} << " = ";
    shlower::reflect::print(std::cout, each);
    std::cout << '\n';
  }
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  // output = scene.lights[input].power
  flat::Shader shader;
  flat::Code& code = shader.code;
  const flat::Id scene = code.add(
      flat::Variable{shlower::resource_kind::ssbo, 0, &shlower::reflect::layout_of<Scene, shlower::packing::std430>});
  const flat::Id light = code.add(flat::Element{code.add(flat::Member{scene, 1}), code.add(flat::Input{0})});
  code.add(flat::Output{0, code.add(flat::Load{code.add(flat::Member{light, 1})})});

  std::cout << "before:\n";
  show(code);
  const shlower::result result = shlower::lower(shader, shlower::lower_references{}, shlower::lower_ssbo{});
  std::cout << "after:\n";
  show(code);
  return result ? 0 : 1;
}
