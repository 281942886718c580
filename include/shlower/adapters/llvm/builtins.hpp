// The functions by which a kernel uses images and asks for a buffer's size. docs/llvm.md lists them.
#pragma once

#include <llvm/IR/Instructions.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "shlower/ops/image.hpp"

namespace shlower::llvm_ir::detail {

enum class builtin_kind : std::uint8_t {
  buffer_size,
  load,
  store,
  atomic,
  size,
  levels,
  sample,
  compare,
  gather,
  unknown
};

struct builtin {
  builtin_kind kind = builtin_kind::unknown;
  image_shape shape{};
  atomic_op atomic{};

  bool takes_sampler() const { return kind >= builtin_kind::sample && kind != builtin_kind::unknown; }
};

// Takes the first word that fits off the name, with the underscore after it.
template <class T, std::size_t N>
std::optional<T> consume_word(llvm::StringRef& name,
                              const std::pair<const char*, T> (&words)[N]) {  // NOLINT(*-c-arrays)
  for (const auto& [word, meaning] : words) {
    llvm::StringRef rest = name;
    if (!rest.consume_front(word) || !(rest.empty() || rest.consume_front("_"))) continue;
    name = rest;
    return meaning;
  }
  return std::nullopt;
}

// Whatever follows the shape lets C declare one for each texel type and each list of arguments.
inline std::optional<builtin> builtin_of(const llvm::CallBase& call) {
  llvm::StringRef name = call.getCalledFunction() ? call.getCalledFunction()->getName() : "";
  if (name == "shlower_buffer_size") return builtin{builtin_kind::buffer_size};
  if (!name.consume_front("shlower_image_")) return std::nullopt;

  using verb = builtin_kind;
  using dimension = image_dimension;
  // clang-format off
  const auto kind = consume_word<verb>(name, {{"load", verb::load}, {"store", verb::store}, {"atomic", verb::atomic},
      {"size", verb::size}, {"levels", verb::levels}, {"sample", verb::sample}, {"compare", verb::compare},
      {"gather", verb::gather}});
  const auto atomic = kind != verb::atomic ? atomic_op::add : consume_word<atomic_op>(name, {{"add", atomic_op::add},
      {"smin", atomic_op::smin}, {"umin", atomic_op::umin}, {"smax", atomic_op::smax}, {"umax", atomic_op::umax},
      {"and", atomic_op::bit_and}, {"or", atomic_op::bit_or}, {"xor", atomic_op::bit_xor},
      {"exchange", atomic_op::exchange}, {"compare_exchange", atomic_op::compare_exchange}});
  const auto shape = consume_word<image_shape>(name, {{"1d_array", {dimension::d1, true}},
      {"2d_array", {dimension::d2, true}}, {"cube_array", {dimension::cube, true}},
      {"ms_array", {dimension::d2, true, true}}, {"1d", {dimension::d1}}, {"2d", {dimension::d2}},
      {"3d", {dimension::d3}}, {"cube", {dimension::cube}}, {"ms", {dimension::d2, false, true}},
      {"rect", {dimension::rectangle}}, {"buffer", {dimension::buffer}}});
  // clang-format on
  return kind && atomic && shape ? builtin{*kind, *shape, *atomic} : builtin{};
}

}  // namespace shlower::llvm_ir::detail
