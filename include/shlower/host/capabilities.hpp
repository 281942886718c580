// What an adapter may offer beyond the required traits. It lists them in one line,
//
//   static constexpr capability_set capabilities{capability::branches, capability::scopes};
//
// and each claim is checked against its members. Each comment gives the members, and then what happens
// without them. What a host can emit needs no claim: a missing emitter is a diagnostic.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "shlower/data/enum_set.hpp"
#include "shlower/host/access_limits.hpp"
#include "shlower/ops/alu.hpp"
#include "shlower/ops/resource.hpp"
#include "shlower/util/member_names.hpp"

namespace shlower {

enum class capability : std::uint8_t {
  // begin_if(condition), begin_else(), end_if(), phi(type, if_true, if_false).
  // Guarded code is computed on both sides and selected; what cannot be is refused.
  branches,
  // With branches: begin_loop(types, carried) takes the first values and gives each round's, and
  // end_loop(next, again) ends a round. Long arrays and a filter's taps are unrolled; what has no bound is refused.
  loops,
  // begin_function(types, operands, result) turns one call's arguments into parameters, end_function(result)
  // gives the function, call(function, arguments, result). Each sample gets its own copy of the code.
  functions,
  // With functions: opaque_type_of(value), a number. One function serves handles of every type.
  typed_handles,
  // No member: ALU ops take vectors. Arithmetic is done lane by lane.
  vector_alu,
  // supports(alu_op, type). The optional ALU ops are built from the others.
  native_alu,
  // No member: asking for a constant twice costs nothing. The engine remembers the constants that it asked for.
  interned_constants,
  // No member: an atomic on a texel has its format's type. A texel of floats can be swapped as an integer.
  typed_texels,
  // limits(memory_space). Any vector is loaded and stored whole.
  access_limits,
  // freeze(value). A value is taken to be the same at each of its uses.
  poison,
  // scope_of(instruction), called while that one is visited. Values are reused only within one instruction's code.
  scopes,
  // With scopes: at_entry(write). Constants and descriptor reads stay where they are first needed.
  entry_cursor,
  // as_sum(value). `a[i + 1]` scales `i + 1` instead of sharing the scaled `i`.
  sums,
  // shift_ubos(), which takes effect in `finish`. The default block goes wherever the host puts it.
  numbered_ubos,
  // for_each_resource(found). Loose uniforms cannot be placed, and there can be no descriptor table.
  declarations,
  // represent(kind, form), which says whether there were any. Declarations stay as they are.
  representations,
  // is_represented(kind, form). A lowered form that is a path again is rewritten on each run.
  lowered_forms,
  // reserved_table_bytes(). New entries follow this shader's own.
  shared_table,
  // check(refuse). The shader is taken to be well formed.
  input_checks,
  // describe(instruction). A diagnostic gives the instruction's position.
  instruction_text,
  // describe(resource_name). A diagnostic gives the resource's kind and id.
  resource_text,
  // prepare(op) makes a model of an instruction from all but the op's operands and holes, once for each step of a
  // tape; stamp(model, op) emits a copy. The model must hold nothing of one shader. `emit` serves every op.
  prepared_steps,
  // With prepared steps: if can_overwrite(instruction, model), then overwrite(instruction, model, op) turns it into a
  // tape's last step. retain(value) is told of each operand that is decoded. The instruction is replaced.
  overwriting,
};

using capability_set = enum_set<capability>;

template <class Host>
using value_t = typename Host::value;
template <class Host>
using instruction_t = typename Host::instruction;

template <class Host>
constexpr bool offers(capability wanted) {
  return Host::capabilities.contains(wanted);
}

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

namespace detail {

struct any_callback {
  void operator()(const auto&... /*arguments*/) const {}
};

template <class From, class To>
concept gives = std::convertible_to<From, To>;

SHLOWER_MEMBER_NAME(overwrite);

// One mistake gives one error. A claim must be backed by its members, and members must be claimed, since a
// capability that is silently lost may be a guarantee.
// clang-format off
#define SHLOWER_CAPABILITY(NAME, MEMBERS, ...)                                                                  \
  if constexpr (offers<Host>(capability::NAME) && !(__VA_ARGS__)) {                                             \
    static_assert(never, "shlower: capability::" #NAME " needs " MEMBERS " in ir_traits");                      \
  } else if constexpr (!offers<Host>(capability::NAME) && (__VA_ARGS__)) {                                      \
    static_assert(never, "shlower: ir_traits has " MEMBERS ", so add capability::" #NAME " to `capabilities`"); \
  } else
#define SHLOWER_CAPABILITY_FLAG(NAME, FLAG)                                                                     \
  if constexpr (!offers<Host>(capability::NAME) && requires { requires Host::FLAG; }) {                         \
    static_assert(never, "shlower: in place of `" #FLAG "`, add capability::" #NAME " to `capabilities`");      \
  } else
#define SHLOWER_CAPABILITY_NEEDS(NAME, OTHER)                                                                   \
  if constexpr (offers<Host>(capability::NAME) && !offers<Host>(capability::OTHER)) {                           \
    static_assert(never, "shlower: capability::" #NAME " needs capability::" #OTHER);                           \
  } else

template <class Host, class V = value_t<Host>, class Instruction = instruction_t<Host>>
consteval bool check_capabilities() {
  constexpr bool never = std::is_void_v<Host>;
  SHLOWER_CAPABILITY(branches, "begin_if, begin_else, end_if and phi", requires(Host& h, V v) {
    h.begin_if(v); h.begin_else(); h.end_if(); { h.phi(type{}, v, v) } -> gives<V>; })
  SHLOWER_CAPABILITY(loops, "begin_loop and end_loop", requires(Host& h, std::span<V> all) {
    h.begin_loop(std::span<const type>(), all); h.end_loop(all, all[0]); })
  SHLOWER_CAPABILITY(functions, "begin_function, end_function and call", requires(Host& h, std::span<V> all) {
    h.begin_function(std::span<const type>(), all, type{});
    { h.end_function(all[0]) } -> gives<V>; { h.call(all[0], all, type{}) } -> gives<V>; })
  SHLOWER_CAPABILITY(typed_handles, "opaque_type_of", requires(Host& h, V v) { { h.opaque_type_of(v) } -> gives<std::uint32_t>; })
  SHLOWER_CAPABILITY(native_alu, "supports", requires(Host& h) { { h.supports(alu_op::umax, type{}) } -> gives<bool>; })
  SHLOWER_CAPABILITY(access_limits, "limits", requires(Host& h) { { h.limits(memory_space::ssbo) } -> gives<access_limits>; })
  SHLOWER_CAPABILITY(poison, "freeze", requires(Host& h, V v) { { h.freeze(v) } -> gives<V>; })
  SHLOWER_CAPABILITY(scopes, "scope_of", requires(Host& h, Instruction at) { { h.scope_of(at) } -> gives<scope>; })
  SHLOWER_CAPABILITY(entry_cursor, "at_entry", requires(Host& h) { h.at_entry(any_callback{}); })
  SHLOWER_CAPABILITY(sums, "as_sum", requires(Host& h, V v) { { h.as_sum(v) } -> gives<std::optional<sum<V>>>; })
  SHLOWER_CAPABILITY(numbered_ubos, "shift_ubos", requires(Host& h) { h.shift_ubos(); })
  SHLOWER_CAPABILITY(declarations, "for_each_resource", requires(Host& h) { h.for_each_resource(any_callback{}); })
  SHLOWER_CAPABILITY(representations, "represent", requires(Host& h) { { h.represent(resource_kind{}, representation{}) } -> gives<bool>; })
  SHLOWER_CAPABILITY(lowered_forms, "is_represented", requires(Host& h) { { h.is_represented(resource_kind{}, representation{}) } -> gives<bool>; })
  SHLOWER_CAPABILITY(shared_table, "reserved_table_bytes", requires(Host& h) { { h.reserved_table_bytes() } -> gives<std::uint32_t>; })
  SHLOWER_CAPABILITY(input_checks, "check", requires(Host& h) { h.check(any_callback{}); })
  SHLOWER_CAPABILITY(instruction_text, "describe(instruction)", requires(Host& h, Instruction at) { { h.describe(at) } -> gives<std::string>; })
  SHLOWER_CAPABILITY(resource_text, "describe(resource_name)", requires(Host& h) { { h.describe(resource_name{}) } -> gives<std::string>; })
  SHLOWER_CAPABILITY(prepared_steps, "prepare and stamp for alu", requires(Host& h, alu<V> op) { { h.stamp(h.prepare(op), op) } -> gives<V>; })
  SHLOWER_CAPABILITY(overwriting, "overwrite and retain", names_overwrite<Host> && requires(Host& h, V v) { h.retain(v); })
  SHLOWER_CAPABILITY_FLAG(vector_alu, has_vector_alu)
  SHLOWER_CAPABILITY_FLAG(interned_constants, interns_constants)
  SHLOWER_CAPABILITY_FLAG(typed_texels, has_typed_texels)
  SHLOWER_CAPABILITY_NEEDS(loops, branches)
  SHLOWER_CAPABILITY_NEEDS(typed_handles, functions)
  SHLOWER_CAPABILITY_NEEDS(entry_cursor, scopes)
  SHLOWER_CAPABILITY_NEEDS(overwriting, prepared_steps)
  { return true; }
  return false;
}
// clang-format on
#undef SHLOWER_CAPABILITY
#undef SHLOWER_CAPABILITY_FLAG
#undef SHLOWER_CAPABILITY_NEEDS

}  // namespace detail
}  // namespace shlower
