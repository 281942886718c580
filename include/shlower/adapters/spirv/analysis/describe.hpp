// Instructions and resources in words, for diagnostics and traces.
#pragma once

#include "shlower/adapters/spirv/analysis/uses.hpp"
#include "shlower/adapters/spirv/analysis/variables.hpp"
#include "shlower/adapters/spirv/binary/grammar.hpp"

namespace shlower::spirv::detail {

// A name from a shader must not act on the terminal that shows it.
inline std::string printable(std::string_view name) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char each : name) {
    const auto byte = static_cast<unsigned char>(each);
    text +=
        byte >= ' ' && byte <= '~' ? std::string{each} : std::string{'\\', 'x', digits[byte >> 4], digits[byte & 15]};
  }
  return text;
}

inline std::string describe(const module_index& module, const use& at) {
  const instruction source = module.at(at.position);
  std::string text = opcode_name(source.opcode());
  text += module.info(source.id_at(2)).position == at.position ? " %" + std::to_string(source[2])
                                                               : " at word " + std::to_string(at.position);
  if (at.location.line != 0) {
    const instruction line = module.at(at.location.line);
    text += " (" + printable(module.definition(line.id_at(1)).string_at(2)) + ":" + std::to_string(line[2]) + ")";
  }
  return text;
}

inline std::string named_at(std::string_view what, binding_point at) {
  return std::string(what) + " (set " + std::to_string(at.set) + ", binding " + std::to_string(at.binding) + ")";
}

inline std::string describe(const module_index& module, resource_kind kind, const variable& resource) {
  std::string text(name_of(kind));
  if (resource.result == id::none) return text;
  std::string name = module.name(resource.result);
  if (name.empty()) name = module.name(resource.content_type);
  text += name.empty() ? " %" + std::to_string(word_of(resource.result)) : " \"" + printable(name) + "\"";
  return resource.at ? named_at(text, *resource.at) : text;
}

}  // namespace shlower::spirv::detail
