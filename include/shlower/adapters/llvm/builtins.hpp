// The functions by which a kernel uses images and asks for a buffer's size. docs/llvm.md lists them.
#pragma once

#include <llvm/IR/Instructions.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "shlower/ops/image.hpp"

namespace shlower::llvm_ir::detail {

enum class builtin_kind : std::uint8_t { buffer_size, load, store, sample, size, unknown };

struct builtin {
  builtin_kind kind = builtin_kind::unknown;
  image_shape shape{};
};

// Whatever follows the shape, after another underscore, lets C declare one for each texel type.
inline std::optional<builtin> builtin_of(const llvm::CallBase& call) {
  llvm::StringRef name = call.getCalledFunction() ? call.getCalledFunction()->getName() : "";
  if (name == "shlower_buffer_size") return builtin{builtin_kind::buffer_size};
  if (!name.consume_front("shlower_image_")) return std::nullopt;

  using dimension = image_dimension;
  constexpr auto kinds = std::to_array<std::pair<std::string_view, builtin_kind>>({{"load_", builtin_kind::load},
                                                                                   {"store_", builtin_kind::store},
                                                                                   {"sample_", builtin_kind::sample},
                                                                                   {"size_", builtin_kind::size}});
  constexpr auto shapes = std::to_array<std::pair<std::string_view, image_shape>>({{"1d_array", {dimension::d1, true}},
                                                                                   {"2d_array", {dimension::d2, true}},
                                                                                   {"1d", {dimension::d1}},
                                                                                   {"2d", {dimension::d2}},
                                                                                   {"3d", {dimension::d3}},
                                                                                   {"rect", {dimension::rectangle}}});
  for (const auto& [verb, kind] : kinds) {
    if (!name.consume_front(verb)) continue;
    for (const auto& [noun, shape] : shapes) {
      if (name.consume_front(noun)) return name.empty() || name.front() == '_' ? builtin{kind, shape} : builtin{};
    }
    break;
  }
  return builtin{};
}

}  // namespace shlower::llvm_ir::detail
