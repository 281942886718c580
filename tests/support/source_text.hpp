// The conformance kit's paths, as GLSL and C both write them.
#pragma once

#include <array>
#include <shlower/testing/program.hpp>
#include <string>

namespace test {

// `indices` names the array of the access's indices.
inline std::string path_text(const shlower::testing::access& what, const std::string& indices) {
  const bool is_loose = what.kind == shlower::resource_kind::uniform;
  const std::array<const char*, 4> item_members{".colour", ".pair", ".tag", ".weight"};
  std::string text = what.kind == shlower::resource_kind::ssbo ? "storage" : "constants";
  if (is_loose) text = "tints";
  for (std::size_t level = 0; level < what.path.size(); ++level) {
    const shlower::testing::step step = what.path[level];
    if (!is_loose && level == 0) {
      text += step.number == 0 ? ".count" : ".items";
    } else if (!is_loose && level == 2) {
      text += item_members.at(step.number);
    } else {
      text += "[" +
              (step.is_dynamic ? indices + "[" + std::to_string(step.number) + "]" : std::to_string(step.number)) + "]";
    }
  }
  return text;
}

}  // namespace test
