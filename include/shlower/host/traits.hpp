// The contract between shlower and a host. docs/contract.md explains each part with examples.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "shlower/host/capabilities.hpp"
#include "shlower/host/diagnostic.hpp"
#include "shlower/ops/composite.hpp"
#include "shlower/ops/vocabulary.hpp"

namespace shlower {

// A host specializes this for its shader type. One is constructed from the shader for each run.
template <class Shader>
struct ir_traits;

template <class Host, class Op>
concept emits = requires(Host& host, const Op& op) {
  { host.emit(op) } -> std::convertible_to<typename Op::result>;
};

// Put `static_assert(shlower::check_traits<Shader>());` under an adapter to hear of a mistake there.
// `lower` does so in any case. The checks are chained so that one mistake gives one error.
template <class Shader>
consteval bool check_traits() {
  using host = ir_traits<Shader>;
  // Depends on `Shader`, so that only the branch taken fires.
  constexpr bool missing = std::is_void_v<Shader>;

  if constexpr (!requires { sizeof(host); }) {
    static_assert(missing, "shlower: specialize ir_traits for this shader type");
  } else if constexpr (!requires { typename host::instruction; }) {
    static_assert(missing, "shlower: ir_traits needs the type `instruction`");
  } else if constexpr (!requires { typename host::value; }) {
    static_assert(missing, "shlower: ir_traits needs the type `value`");
  } else if constexpr (!std::has_unique_object_representations_v<value_t<host>>) {
    static_assert(missing, "shlower: ir_traits::value must be a trivially copyable handle with no padding");
  } else if constexpr (!std::constructible_from<host, Shader&>) {
    static_assert(missing, "shlower: ir_traits needs a constructor from `Shader&`");
  } else if constexpr (!requires(host & h) { h.for_each_instruction(detail::any_callback{}); }) {
    static_assert(missing, "shlower: ir_traits needs `void for_each_instruction(auto&& visit)`");
  } else if constexpr (!requires(host & h, instruction_t<host> at) { h.decode(at, detail::any_callback{}); }) {
    static_assert(missing, "shlower: ir_traits needs `void decode(instruction, auto&& found)`");
  } else if constexpr (!requires(host & h, value_t<host> v) { std::optional<std::uint64_t>(h.as_constant(v)); }) {
    static_assert(missing, "shlower: ir_traits needs `std::optional<std::uint64_t> as_constant(value)`");
  } else if constexpr (!requires(host & h, instruction_t<host> at) { h.insert_before(at); }) {
    static_assert(missing, "shlower: ir_traits needs `void insert_before(instruction)`");
  } else if constexpr (!requires(host & h) { value_t<host>(h.constant(type{}, std::uint64_t{})); }) {
    static_assert(missing, "shlower: ir_traits needs `value constant(type, std::uint64_t bits)`");
  } else if constexpr (!emits<host, alu<value_t<host>>>) {
    static_assert(missing, "shlower: ir_traits needs `value emit(const alu<value>&)`");
  } else if constexpr (!requires(host & h, instruction_t<host> at, value_t<host> v) { h.replace(at, v); }) {
    static_assert(missing, "shlower: ir_traits needs `void replace(instruction, value)`");
  } else if constexpr (!requires(host & h, instruction_t<host> at) { h.remove(at); }) {
    static_assert(missing, "shlower: ir_traits needs `void remove(instruction)`");
  } else if constexpr (!requires(host & h) { h.finish(); }) {
    static_assert(missing, "shlower: ir_traits needs `void finish()`");
  } else if constexpr (!requires { capability_set(host::capabilities); }) {
    static_assert(missing,
                  "shlower: add `static constexpr capability_set capabilities{};` to ir_traits, and list in it what "
                  "the adapter offers");
  } else {
    return detail::check_capabilities<host>();
  }
  return false;
}

}  // namespace shlower
