// The contract between shlower and a host. docs/contract.md explains each part with examples.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "shlower/core/access_limits.hpp"
#include "shlower/core/diagnostic.hpp"
#include "shlower/ops/alu.hpp"
#include "shlower/ops/resource.hpp"

namespace shlower {

// A host specializes this for its shader type. One is constructed from the shader for each run.
template <class Shader>
struct ir_traits;

// Where an instruction stands. A value emitted in scope `a` is reused in scope `b` of the same
// function if `a`'s interval holds `b`'s. A host without dominators gives each block one number, as
// both `enter` and `leave`; one with dominators gives the block's interval in the dominator tree.
struct scope {
  std::uint32_t function = 0;
  std::uint32_t enter = 0;
  std::uint32_t leave = UINT32_MAX;
};

// A host value that is `value + constant`, in 32 bits.
template <class V>
struct sum {
  V value;
  std::uint32_t constant;
};

template <class Host>
using value_t = typename Host::value;
template <class Host>
using instruction_t = typename Host::instruction;

namespace detail {

struct any_callback {
  void operator()(const auto&... /*arguments*/) const {}
};

}  // namespace detail

template <class Host, class Op>
concept emits = requires(Host& host, const Op& op) {
  { host.emit(op) } -> std::convertible_to<typename Op::result>;
};

// Optional capabilities. Each comment gives what happens without it.

// Guarded code is computed on both sides and selected; what cannot be is refused.
template <class Host>
concept has_branches = requires(Host& host, value_t<Host> value) {
  host.begin_if(value);
  host.begin_else();
  host.end_if();
  { host.phi(type{}, value, value) } -> std::convertible_to<value_t<Host>>;
};

// Long arrays and a filter's taps are unrolled; what has no bound is refused.
template <class Host>
concept has_loops = has_branches<Host> && requires(Host& host, std::span<value_t<Host>> carried) {
  host.begin_loop(std::span<const type>(), carried);  // takes the first values, and gives each round's
  host.end_loop(carried, carried[0]);                 // the next values, and whether to go round again
};

// Each sample gets its own copy of the code.
template <class Host>
concept has_functions = requires(Host& host, std::span<value_t<Host>> operands) {
  host.begin_function(std::span<const type>(), operands, type{});  // takes one call's arguments, and gives parameters
  { host.end_function(operands[0]) } -> std::convertible_to<value_t<Host>>;  // takes the result, and gives the function
  { host.call(operands[0], operands, type{}) } -> std::convertible_to<value_t<Host>>;
};

// Arithmetic is done lane by lane.
template <class Host>
concept has_vector_alu = Host::has_vector_alu;

// The optional ALU ops are built from the others.
template <class Host>
concept has_native_alu = requires(Host& host) {
  { host.supports(alu_op::umax, type{}) } -> std::convertible_to<bool>;
};

// The builder remembers the constants that it has asked for.
template <class Host>
concept interns_constants = Host::interns_constants;

// Any vector is loaded and stored whole.
template <class Host>
concept has_access_limits = requires(Host& host) {
  { host.limits(memory_space::ssbo) } -> std::convertible_to<access_limits>;
};

// A texel of floats can be compared and swapped as an integer.
template <class Host>
concept has_typed_texels = Host::has_typed_texels;

// A value is the same at each of its uses.
template <class Host>
concept has_poison = requires(Host& host, value_t<Host> value) {
  { host.freeze(value) } -> std::convertible_to<value_t<Host>>;
};

// Values are reused only within the code for one instruction.
template <class Host>
concept has_scopes = requires(Host& host, instruction_t<Host> at) {
  { host.scope_of(at) } -> std::convertible_to<scope>;
};

// Constants and descriptor reads stay where they are first needed.
template <class Host>
concept has_entry_cursor = has_scopes<Host> && requires(Host& host) {
  host.at_entry(detail::any_callback{});
};

// `a[i + 1]` scales `i + 1` instead of sharing the scaled `i`.
template <class Host>
concept has_sums = requires(Host& host, value_t<Host> value) {
  { host.as_sum(value) } -> std::convertible_to<std::optional<sum<value_t<Host>>>>;
};

// A diagnostic gives the instruction's position.
template <class Host>
concept describes_instructions = requires(Host& host, instruction_t<Host> at) {
  { host.describe(at) } -> std::convertible_to<std::string>;
};

// A diagnostic gives the resource's kind and id.
template <class Host>
concept describes_resources = requires(Host& host) {
  { host.describe(resource_name{}) } -> std::convertible_to<std::string>;
};

// Loose uniforms cannot be placed, and there can be no descriptor table.
template <class Host>
concept lists_resources = requires(Host& host) {
  host.for_each_resource(detail::any_callback{});
};

// Declarations stay as they are.
template <class Host>
concept changes_declarations = requires(Host& host) {
  { host.represent(resource_kind::ssbo, representation::address) } -> std::convertible_to<bool>;
};

// The shader is taken to be well formed.
template <class Host>
concept checks_input = requires(Host& host) {
  host.check(detail::any_callback{});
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
  } else {
    return true;
  }
  return false;
}

}  // namespace shlower
