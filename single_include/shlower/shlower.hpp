// shlower as one header. It is generated from include/shlower by `./dev single-header`.
/*
MIT License

Copyright (c) 2027 The shlower authors

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the "Software"), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all
copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
SOFTWARE.
*/
#pragma once

// ---- shlower/data/type.hpp
// The type of a scalar or vector value.

#include <cstdint>

namespace shlower {

// `sint` and `uint` only describe data in memory: arithmetic takes its signedness from the opcode,
// so a signless host treats them, and `address`, alike. `opaque` values are only passed along.
enum class scalar_kind : std::uint8_t { boolean, uint, sint, floating, address, opaque };

struct type {
  scalar_kind kind = scalar_kind::opaque;
  std::uint8_t bits = 0;
  std::uint8_t lanes = 1;

  friend constexpr bool operator==(type, type) = default;

  constexpr bool is_boolean() const { return kind == scalar_kind::boolean; }
  constexpr bool is_float() const { return kind == scalar_kind::floating; }
  constexpr bool is_integer() const { return kind == scalar_kind::uint || kind == scalar_kind::sint; }

  constexpr type with_kind(scalar_kind other) const { return {other, bits, lanes}; }
  constexpr type with_bits(unsigned count) const { return {kind, static_cast<std::uint8_t>(count), lanes}; }
  constexpr type with_lanes(unsigned count) const { return {kind, bits, static_cast<std::uint8_t>(count)}; }
  constexpr type scalar() const { return with_lanes(1); }

  // A boolean occupies a 32-bit word in memory.
  constexpr type in_memory() const { return is_boolean() ? type{scalar_kind::uint, 32, lanes} : *this; }
  constexpr std::uint32_t scalar_bytes() const { return in_memory().bits / 8U; }
  constexpr std::uint32_t bytes() const { return scalar_bytes() * lanes; }
};

inline constexpr unsigned max_lanes = 16;

inline constexpr type boolean{scalar_kind::boolean, 1};
inline constexpr type u8{scalar_kind::uint, 8};
inline constexpr type u16{scalar_kind::uint, 16};
inline constexpr type u32{scalar_kind::uint, 32};
inline constexpr type u64{scalar_kind::uint, 64};
inline constexpr type i32{scalar_kind::sint, 32};
inline constexpr type f16{scalar_kind::floating, 16};
inline constexpr type f32{scalar_kind::floating, 32};
inline constexpr type f64{scalar_kind::floating, 64};
inline constexpr type address32{scalar_kind::address, 32};
inline constexpr type address64{scalar_kind::address, 64};
inline constexpr type opaque{};

}  // namespace shlower

// ---- shlower/core/access_limits.hpp
// The loads and stores that a host can do in one kind of memory.

#include <cstdint>

namespace shlower {

enum class memory_space : std::uint8_t { ubo, ssbo, global, push_constant, workgroup };

struct access_limits {
  std::uint8_t lanes = max_lanes;
  bool narrow_scalars = true;          // of 8 and 16 bits; without them, a word is loaded and a store is atomic
  bool wide_scalars = true;            // of 64 bits; without them, two words are accessed
  bool aligned_vectors = false;        // a vector has 2, 4, 8 or 16 lanes, and is aligned to its size
  bool offset_counts_scalars = false;  // the host indexes an array of the accessed scalar
  bool whole_rows = false;             // for `load_ubo_row`: always all four lanes
  bool float_atomics = true;
  bool short_addresses = true;  // of 32 bits
};

// For a target that has nothing but 32-bit words.
inline constexpr access_limits words_only{.lanes = 1, .narrow_scalars = false, .wide_scalars = false};

// For a target that reads a UBO as vec4 registers.
inline constexpr access_limits vec4_rows{.whole_rows = true};

}  // namespace shlower

// ---- shlower/data/qualifiers.hpp
// Memory qualifiers, as a set of flags.

#include <cstdint>

namespace shlower {

enum class qualifiers : std::uint16_t {
  none = 0,
  readonly = 1 << 0,
  writeonly = 1 << 1,
  coherent = 1 << 2,
  is_volatile = 1 << 3,
  restricted = 1 << 4,
  reorderable = 1 << 5,  // nothing writes this memory while the shader runs
  non_temporal = 1 << 6,
  non_private = 1 << 7,
};

constexpr qualifiers operator|(qualifiers a, qualifiers b) {
  return static_cast<qualifiers>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}
constexpr qualifiers operator&(qualifiers a, qualifiers b) {
  return static_cast<qualifiers>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}
constexpr qualifiers& operator|=(qualifiers& a, qualifiers b) { return a = a | b; }
constexpr bool has(qualifiers set, qualifiers any_of) { return (set & any_of) != qualifiers::none; }

}  // namespace shlower

// ---- shlower/data/layout.hpp
// Where each part of a block lies in memory.
//
// A matrix is an array of columns. A row-major one has columns one scalar apart, whose lanes are one
// row apart, so code that walks a layout needs no case for it.

#include <cstdint>
#include <span>

namespace shlower {

struct layout;

struct member_layout {
  const layout* content = nullptr;
  std::uint32_t offset = 0;
  qualifiers flags = qualifiers::none;
};

enum class layout_kind : std::uint8_t { vector, matrix, array, structure };

// Sizes and counts saturate here, far above what a 32-bit offset reaches, so they cannot overflow.
inline constexpr std::uint64_t layout_size_limit = std::uint64_t{1} << 40;
inline constexpr std::uint32_t layout_depth_limit = 255;

// An array of more vectors than this is accessed in a loop, on a host that has them.
inline constexpr std::uint64_t unroll_limit = 32;

struct layout {
  layout_kind kind = layout_kind::vector;
  shlower::type type = opaque;  // of a vector; a scalar is a vector of one lane
  std::uint32_t count = 0;      // lanes, columns, elements or members; 0 if not known yet
  std::uint32_t stride = 0;     // bytes between lanes, columns or elements
  const layout* element = nullptr;
  std::span<const member_layout> members{};

  std::uint32_t alignment = 1;
  std::uint32_t depth = 1;
  std::uint64_t size = 0;          // up to where a following member could start
  std::uint64_t vectors = 1;       // how many it holds in all; 0 if an array's length is not known yet
  std::uint64_t loop_vectors = 1;  // the same, if each long array counts as one element

  std::uintptr_t host_type = 0;  // the host's own handle, given back when a whole value is built
  bool host_length = false;      // an array whose length the host can emit, such as a specialization constant

  constexpr bool has_fixed_size() const { return vectors != 0 && vectors < layout_size_limit; }
  constexpr bool is_long_array() const {
    return kind == layout_kind::array && (count > 1 || host_length) && vectors > unroll_limit;
  }

  constexpr member_layout part(std::uint32_t index) const {
    return kind == layout_kind::structure ? members[index] : member_layout{element, index * stride};
  }
};

// Calls `visit(type, offset)` for each scalar, in declaration order and column by column.
constexpr void for_each_scalar(const layout& node, std::uint32_t offset, auto&& visit) {
  for (std::uint32_t index = 0; index < node.count; ++index) {
    if (node.kind == layout_kind::vector) {
      visit(node.type.scalar(), offset + index * node.stride);
    } else {
      const member_layout part = node.part(index);
      for_each_scalar(*part.content, offset + part.offset, visit);
    }
  }
}

}  // namespace shlower

// ---- shlower/ops/operand.hpp
// What all ops have in common.
//
// An op is an aggregate, and a template over its operand type `V`: the host's value where it enters
// or leaves the pipeline, and the builder's value in between. It has
//   - `name`, for diagnostics and traces;
//   - `result`, which is `V` or `void`;
//   - `convert(to)`, which makes the same op over another operand type. `to(operand, type)` converts
//     one operand, and is told its type because some hosts cannot report it.

#include <optional>
#include <type_traits>

namespace shlower {

namespace detail {

template <class V>
struct offset_type {
  using type = V;
};
template <class V>
requires requires { typename V::symbolic_offset; }
struct offset_type<V> {
  using type = typename V::symbolic_offset;
};

}  // namespace detail

// A byte offset: to a host, a 32-bit value like any other; to a rule, a constant plus scaled terms.
template <class V>
using offset_t = typename detail::offset_type<V>::type;

template <class Converter>
using target_t = typename Converter::target;

template <class To, class V>
std::optional<target_t<To>> convert_optional(To& to, const std::optional<V>& operand, type of) {
  if (!operand) return std::nullopt;
  return to(*operand, of);
}

template <class Op>
concept yields_value = !std::is_void_v<typename Op::result>;

}  // namespace shlower

// ---- shlower/ops/resource.hpp
// Resources, and what a host says about them outside any one access.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace shlower {

enum class resource_kind : std::uint8_t { ubo, ssbo, uniform, image, sampler, counter, push_constant, workgroup };
inline constexpr std::size_t resource_kind_count = 8;

constexpr std::string_view name_of(resource_kind kind) {
  constexpr std::array<std::string_view, resource_kind_count> names{
      "UBO", "SSBO", "uniform", "image", "sampler", "atomic counter", "push constants", "workgroup variable"};
  return names[static_cast<std::size_t>(kind)];
}

template <class V>
struct outer_index {
  V index;
  std::uint32_t stride;  // in resources
};

template <class V>
struct resource {
  std::uint32_t id = 0;      // the host's choice; unique within a kind
  std::optional<V> index{};  // into an array of resources
  std::uint32_t count = 0;   // that array's length; with 0 the index is not checked
  bool non_uniform = false;
  bool index_is_handle = false;             // the index is a bindless handle, or anything else but a number
  std::span<const outer_index<V>> outer{};  // for an array of arrays; rules see them added to `index`

  template <class To>
  resource<target_t<To>> convert(To& to) const {
    if (!outer.empty()) return {id, to.flat_index(outer, *index), count, non_uniform};
    return {id, convert_optional(to, index, index_is_handle ? opaque : u32), count, non_uniform, index_is_handle};
  }
};

// Names a resource in a diagnostic.
struct resource_name {
  resource_kind kind = resource_kind::ubo;
  std::uint32_t id = 0;
};

struct resource_declaration {
  resource_kind kind = resource_kind::ubo;
  std::uint32_t id = 0;
  std::uint32_t count = 1;
  std::optional<std::uint32_t> alias_of{};  // the first resource of this kind on the same binding

  // For a loose uniform: its std140 layout, and its initializer's scalars in `for_each_scalar` order.
  const layout* content = nullptr;
  std::span<const std::uint64_t> initial{};

  std::optional<std::uint32_t> fixed_offset{};  // in the table or the default block, if the caller chose it
  bool lacks_place = false;                     // the caller's layout has none that fits it
};

// A use of a resource that no op describes. It refuses the shader if a pass changes that kind.
struct escape {
  resource_name resource{};
  std::string_view reason = "the resource is used in a way that the adapter does not describe";
  std::string_view remedy = "remove that use, or leave out the pass";
};

// How the resources of one kind appear once the pipeline has run.
enum class representation : std::uint8_t {
  unchanged,
  bytes,          // still bound, but read by offset and not by path
  address,        // no longer bound
  default_block,  // a member of the default block
  texel_buffer,   // bound as a texel buffer, with a descriptor beside it
  ssbo,           // an atomic counter that has moved into one
  descriptor,     // nothing but descriptor words
};

}  // namespace shlower

// ---- shlower/core/diagnostic.hpp
// Why a shader was refused.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shlower {

// Codes and their names are stable.
enum class error_code : std::uint8_t {
  malformed_input,
  unsupported_input,
  unknown_use,
  missing_emitter,
  missing_capability,
  invalid_access,
  unsupported_image_op,
  limit_exceeded,
  invalid_option,
  missing_pass,
};

constexpr std::string_view name_of(error_code code) {
  constexpr auto names = std::to_array<std::string_view>(
      {"malformed-input", "unsupported-input", "unknown-use", "missing-emitter", "missing-capability", "invalid-access",
       "unsupported-image-op", "limit-exceeded", "invalid-option", "missing-pass"});
  static_assert(names.size() == static_cast<std::size_t>(error_code::missing_pass) + 1);
  return names[static_cast<std::size_t>(code)];
}

// What a rule or a host says; the pipeline adds where.
struct refusal {
  error_code code = error_code::unsupported_input;
  std::string_view reason{};
  std::string_view remedy{};
  std::optional<resource_name> resource{};
};

constexpr refusal lacks_place(resource_name resource) {
  return {error_code::invalid_option, "the given layout, or another stage, has no place that fits it",
          "make the declarations agree", resource};
}

struct diagnostic {
  error_code code = error_code::unsupported_input;
  std::optional<std::size_t> position{};  // of the instruction, in the order that the host visits them
  std::string instruction{};
  std::string resource{};
  std::string reason{};
  std::string remedy{};

  // All of it on one line.
  std::string text() const {
    std::string line = "[" + std::string(name_of(code)) + "] ";
    if (!instruction.empty()) line += instruction + ": ";
    if (!resource.empty()) line += resource + ": ";
    return line + reason + "; " + remedy;
  }
};

struct [[nodiscard]] result {
  std::vector<diagnostic> diagnostics{};  // if there are any, the shader is as it was
  std::size_t rewritten = 0;              // instructions
  bool changed = false;

  explicit operator bool() const { return diagnostics.empty(); }
};

}  // namespace shlower

// ---- shlower/ops/alu.hpp
// Arithmetic. Unless noted, it works lane by lane on operands of the result's width.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace shlower {

enum class alu_op : std::uint8_t {
  iadd,
  isub,
  imul,
  udiv,
  iand,  // also of booleans
  ior,   // also of booleans
  ishl,  // the count has 32 bits, and is less than the width
  ushr,
  ieq,
  ine,
  ult,
  select,   // condition, if true, if false
  uresize,  // truncates or zero-extends
  sresize,  // truncates or sign-extends
  bitcast,  // keeps the total number of bits; lane 0 holds the lowest
  fadd,
  fsub,
  fmul,
  fdiv,
  fmin,  // if one operand is NaN, gives the other
  fmax,
  feq,
  floor,
  round_even,
  fresize,
  u2f,
  s2f,
  f2u,  // of a value in range; rounds toward zero

  // Only a host that `supports` one of these is asked for it.
  umax,
  usub_sat,
  ceil,
  ffma,            // a * b + c, fused or not
  offset_address,  // an address plus an unsigned 32-bit offset
};

constexpr bool is_optional(alu_op op) { return op >= alu_op::umax; }

constexpr std::string_view name_of(alu_op op) {
  constexpr auto names = std::to_array<std::string_view>(
      {"iadd", "isub", "imul",     "udiv",    "iand",    "ior",           "ishl",    "ushr", "ieq",
       "ine",  "ult",  "select",   "uresize", "sresize", "bitcast",       "fadd",    "fsub", "fmul",
       "fdiv", "fmin", "fmax",     "feq",     "floor",   "round_even",    "fresize", "u2f",  "s2f",
       "f2u",  "umax", "usub_sat", "ceil",    "ffma",    "offset_address"});
  static_assert(names.size() == static_cast<std::size_t>(alu_op::offset_address) + 1);
  return names[static_cast<std::size_t>(op)];
}

template <class V>
struct alu {
  static constexpr std::string_view name = "alu";
  using result = V;

  alu_op op;
  shlower::type type;
  std::span<const V> operands;
  shlower::type source;  // the first operand's type, which conversions and comparisons need
};

}  // namespace shlower

// ---- shlower/core/traits.hpp
// The contract between shlower and a host. docs/contract.md explains each part with examples.

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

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

// Long arrays are unrolled, up to a limit; a copy of run-time length is refused.
template <class Host>
concept has_loops = requires(Host& host, value_t<Host> count) {
  { host.begin_loop(count) } -> std::convertible_to<value_t<Host>>;  // gives 0, 1 and so on, while below the count
  host.end_loop();
};

// Arithmetic is done lane by lane.
template <class Host>
concept has_vector_alu = Host::has_vector_alu;

// The optional ALU ops are built from the others.
template <class Host>
concept has_native_alu = requires(Host& host) {
  { host.supports(alu_op::umax) } -> std::convertible_to<bool>;
};

// The builder remembers the constants that it has asked for.
template <class Host>
concept interns_constants = Host::interns_constants;

// Any vector is loaded and stored whole.
template <class Host>
concept has_access_limits = requires(Host& host) {
  { host.limits(memory_space::ssbo) } -> std::convertible_to<access_limits>;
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

// ---- shlower/core/math.hpp
// Arithmetic on the builder's values, so that a rule reads like its formula.
//
// Operators choose their op by the left operand's type, and treat integers as unsigned. A number
// takes the type of the value beside it, and a scalar is repeated to match a vector.
//
// C++ evaluates operands in no fixed order. Where both emit code, name one first, so that the output
// is the same with every compiler.

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>

namespace shlower {

template <class V>
concept builder_value = requires {
  typename V::symbolic_offset;
};

template <class T, class V>
concept operand_for = std::same_as<T, V> || std::integral<T> || std::floating_point<T>;

// For 16 bits, `number` must be zero or a normal half; extra precision is cut off.
constexpr std::uint64_t float_bits(double number, unsigned bits) {
  if (bits == 64) return std::bit_cast<std::uint64_t>(number);
  const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(number));
  if (bits == 32) return single;
  const std::uint32_t magnitude = single & 0x7FFFFFFF;
  return (single >> 31 << 15) | (magnitude == 0 ? 0 : (magnitude >> 13) - ((127 - 15) << 10));
}

// The number as a constant of type `of`.
template <class Number>
auto number(auto& b, type of, Number n) {
  return b.constant(of, of.is_float() ? float_bits(static_cast<double>(n), of.bits) : static_cast<std::uint64_t>(n));
}

namespace detail {

template <builder_value V, class T>
decltype(auto) as_value(const V& beside, type of, const T& operand) {
  if constexpr (std::same_as<T, V>) {
    return (operand);
  } else {
    return number(beside.builder(), of.scalar(), operand);
  }
}

template <builder_value V>
V apply(alu_op op, type of, const V& a, const V& b) {
  return a.builder().alu(op, of.with_lanes(std::max(a.type().lanes, b.type().lanes)), a, b);
}

template <builder_value V>
V arithmetic(alu_op op, const V& a, const auto& b) {
  return apply(op, a.type(), a, as_value(a, a.type(), b));
}

template <builder_value V>
V compare(alu_op op, const V& a, const auto& b) {
  return apply(op, boolean, a, as_value(a, a.type(), b));
}

template <builder_value V>
V convert(alu_op op, type to, const V& a) {
  return a.builder().alu(op, to.with_lanes(a.type().lanes), a);
}

}  // namespace detail

template <builder_value V>
V operator+(const V& a, const operand_for<V> auto& b) {
  if (a.type().kind == scalar_kind::address) {
    return detail::apply(alu_op::offset_address, a.type(), a, detail::as_value(a, u32, b));
  }
  return detail::arithmetic(a.type().is_float() ? alu_op::fadd : alu_op::iadd, a, b);
}
template <builder_value V>
V operator-(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(a.type().is_float() ? alu_op::fsub : alu_op::isub, a, b);
}
template <builder_value V>
V operator-(double a, const V& b) {
  return number(b.builder(), b.type().scalar(), a) - b;
}
template <builder_value V>
V operator*(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(a.type().is_float() ? alu_op::fmul : alu_op::imul, a, b);
}
template <builder_value V>
V operator/(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(a.type().is_float() ? alu_op::fdiv : alu_op::udiv, a, b);
}
template <builder_value V>
V operator&(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::iand, a, b);
}
template <builder_value V>
V operator|(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::ior, a, b);
}
template <builder_value V>
V operator<<(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::ishl, a.type(), a, detail::as_value(a, u32, count));
}
template <builder_value V>
V operator>>(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::ushr, a.type(), a, detail::as_value(a, u32, count));
}

// For integers only.
template <builder_value V>
V operator<(const V& a, const operand_for<V> auto& b) {
  return detail::compare(alu_op::ult, a, b);
}
template <builder_value V>
V equal(const V& a, const operand_for<V> auto& b) {
  return detail::compare(a.type().is_float() ? alu_op::feq : alu_op::ieq, a, b);
}
template <builder_value V>
V is_nonzero(const V& a) {
  return detail::compare(alu_op::ine, a, 0);
}

template <builder_value V>
V select(const V& condition, const V& if_true, const operand_for<V> auto& if_false) {
  const type of = if_true.type().with_lanes(std::max(condition.type().lanes, if_true.type().lanes));
  return condition.builder().alu(alu_op::select, of, condition, if_true, detail::as_value(if_true, of, if_false));
}

template <builder_value V>
V umax(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::umax, a, b);
}
template <builder_value V>
V usub_sat(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::usub_sat, a, b);
}
template <builder_value V>
V fmin(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::fmin, a, b);
}
template <builder_value V>
V fmax(const V& a, const operand_for<V> auto& b) {
  return detail::arithmetic(alu_op::fmax, a, b);
}

// `a` has the result's type.
template <builder_value V>
V ffma(const V& a, const V& b, const V& c) {
  return a.builder().alu(alu_op::ffma, a.type(), a, b, c);
}

template <builder_value V>
V floor(const V& a) {
  return detail::convert(alu_op::floor, a.type(), a);
}
template <builder_value V>
V ceil(const V& a) {
  return detail::convert(alu_op::ceil, a.type(), a);
}
template <builder_value V>
V round_even(const V& a) {
  return detail::convert(alu_op::round_even, a.type(), a);
}

template <builder_value V>
V uresize(const V& a, type to) {
  return detail::convert(alu_op::uresize, to, a);
}
template <builder_value V>
V sresize(const V& a, type to) {
  return detail::convert(alu_op::sresize, to, a);
}
template <builder_value V>
V fresize(const V& a, type to) {
  return detail::convert(alu_op::fresize, to, a);
}
template <builder_value V>
V u2f(const V& a) {
  return detail::convert(alu_op::u2f, f32, a);
}
template <builder_value V>
V s2f(const V& a) {
  return detail::convert(alu_op::s2f, f32, a);
}
template <builder_value V>
V f2u(const V& a) {
  return detail::convert(alu_op::f2u, u32, a);
}
template <builder_value V>
V bitcast(const V& a, type to) {
  return a.builder().alu(alu_op::bitcast, to, a);
}

template <builder_value V>
V lane(const V& vector, unsigned index) {
  return vector.builder().lane(vector, index);
}

}  // namespace shlower

// ---- shlower/data/bits.hpp
// Integer helpers that layouts, descriptors and constant folding share.

#include <cstdint>
#include <span>

namespace shlower {

constexpr std::uint64_t low_bits(unsigned count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

constexpr std::uint64_t sign_extended(std::uint64_t value, unsigned bits) {
  const std::uint64_t sign = std::uint64_t{1} << (bits - 1);
  return ((value & low_bits(bits)) ^ sign) - sign;
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

// A run of bits within one 32-bit word of a descriptor.
struct bit_field {
  std::uint8_t word = 0;
  std::uint8_t shift = 0;
  std::uint8_t bits = 32;

  constexpr bool holds(std::uint64_t value) const { return value <= low_bits(bits); }
  constexpr void write(std::span<std::uint32_t> words, std::uint32_t value) const {
    const auto mask = static_cast<std::uint32_t>(low_bits(bits) << shift);
    words[word] = (words[word] & ~mask) | (value << shift & mask);
  }
};

}  // namespace shlower

// ---- shlower/ops/access.hpp
// What a memory op carries besides its location.

#include <algorithm>
#include <cstdint>
#include <optional>

namespace shlower {

enum class memory_scope : std::uint8_t { invocation, subgroup, workgroup, shader_call, queue_family, device, system };

// A load or store with any ordering but `none` is atomic.
enum class ordering : std::uint8_t { none, relaxed, acquire, release, acquire_release, sequential };

struct memory_access {
  qualifiers flags = qualifiers::none;
  memory_scope scope = memory_scope::device;  // of an atomic or a coherent access
  ordering order = ordering::none;
  ordering failure_order = ordering::none;  // of a compare-exchange
  std::uint32_t host_bits = 0;              // carried along untouched

  constexpr memory_access with(qualifiers more) const {
    memory_access copy = *this;
    copy.flags |= more;
    return copy;
  }
};

// The location is `offset` past a multiple of `multiple`, which is a power of two.
struct alignment {
  std::uint32_t multiple = 1;
  std::uint32_t offset = 0;

  friend constexpr bool operator==(alignment, alignment) = default;

  // The largest power of two that divides the location.
  constexpr std::uint32_t bytes() const { return offset == 0 ? multiple : offset & (0 - offset); }
  constexpr alignment operator+(std::uint32_t distance) const {
    return {multiple, (offset + distance) & (multiple - 1)};
  }
  constexpr alignment capped(std::uint32_t limit) const { return alignment{std::min(multiple, limit), 0} + offset; }
};

// Both describe the same location; the one with the larger multiple says more.
constexpr alignment stronger(alignment a, alignment b) { return a.multiple >= b.multiple ? a : b; }

// The source's access that an op is a piece of: it starts `before` bytes earlier and spans `size`
// bytes, and is in or out of range as a whole. With a size of 0 the op stands alone.
struct extent {
  std::uint32_t before = 0;
  std::uint32_t size = 0;
};

inline constexpr std::uint16_t all_lanes = 0xFFFF;

enum class atomic_op : std::uint8_t {
  add,
  sub,
  increment,  // has no data
  decrement,  // has no data
  smin,
  umin,
  smax,
  umax,
  bit_and,
  bit_or,
  bit_xor,
  exchange,
  compare_exchange,
  fadd,
  fmin,
  fmax,
  increment_wrap,
  decrement_wrap,
};

template <class V>
struct atomic_update {
  atomic_op op = atomic_op::add;
  std::optional<V> data{};
  std::optional<V> expected{};  // of a compare-exchange

  template <class To>
  atomic_update<target_t<To>> convert(To& to, type of) const {
    return {op, convert_optional(to, data, of), convert_optional(to, expected, of)};
  }
};

}  // namespace shlower

// ---- shlower/ops/buffer.hpp
// Accesses to a bound buffer at a byte offset.

#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower {

template <class V>
struct load_ubo {
  static constexpr std::string_view name = "load_ubo";
  using result = V;

  resource<V> buffer;
  offset_t<V> offset;
  shlower::type type;
  alignment align{};
  memory_access access{};

  // The bytes that the load can reach.
  std::uint32_t range_start = 0;
  std::uint32_t range_size = UINT32_MAX;

  template <class To>
  load_ubo<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), type, align, access, range_start, range_size};
  }
};

// Loads 32-bit lanes from one 16-byte row.
template <class V>
struct load_ubo_row {
  static constexpr std::string_view name = "load_ubo_row";
  using result = V;

  resource<V> buffer;
  V row;
  shlower::type type;
  std::uint32_t first_lane = 0;
  std::optional<V> dynamic_lane{};  // in place of `first_lane`, for a scalar
  memory_access access{};
  std::uint32_t first_row = 0;  // added to `row`; only a host sets it

  template <class To>
  load_ubo_row<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to(row, u32), type, first_lane, convert_optional(to, dynamic_lane, u32), access,
            first_row};
  }
};

template <class V>
struct ubo_size {
  static constexpr std::string_view name = "ubo_size";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> buffer;

  template <class To>
  ubo_size<target_t<To>> convert(To& to) const {
    return {buffer.convert(to)};
  }
};

// The next three also reach push constants and workgroup memory, if the caller has those lowered.
template <class V>
struct load_ssbo {
  static constexpr std::string_view name = "load_ssbo";
  using result = V;

  resource<V> buffer;
  offset_t<V> offset;
  shlower::type type;
  alignment align{};
  memory_access access{};
  extent whole{};
  resource_kind kind = resource_kind::ssbo;

  template <class To>
  load_ssbo<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), type, align, access, whole, kind};
  }
};

template <class V>
struct store_ssbo {
  static constexpr std::string_view name = "store_ssbo";
  using result = void;

  resource<V> buffer;
  offset_t<V> offset;
  V data;
  shlower::type type;
  alignment align{};
  memory_access access{};
  std::uint16_t write_mask = all_lanes;
  extent whole{};
  resource_kind kind = resource_kind::ssbo;

  template <class To>
  store_ssbo<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), to(data, type), type, align, access, write_mask, whole, kind};
  }
};

template <class V>
struct atomic_ssbo {
  static constexpr std::string_view name = "atomic_ssbo";
  using result = V;

  resource<V> buffer;
  offset_t<V> offset;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};
  resource_kind kind = resource_kind::ssbo;

  template <class To>
  atomic_ssbo<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), update.convert(to, type), type, access, kind};
  }
};

// The bound size in bytes.
template <class V>
struct ssbo_size {
  static constexpr std::string_view name = "ssbo_size";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> buffer;
  std::uint32_t granule = 1;  // the answer may be rounded down to a multiple of this: 1, 2 or 4
  memory_access access{};

  template <class To>
  ssbo_size<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), granule, access};
  }
};

}  // namespace shlower

// ---- shlower/ops/global.hpp
// Accesses by address.

#include <cstdint>
#include <string_view>

namespace shlower {

template <class V>
struct load_global {
  static constexpr std::string_view name = "load_global";
  using result = V;

  V address;
  shlower::type type;
  alignment align{};
  memory_access access{};

  template <class To>
  load_global<target_t<To>> convert(To& to) const {
    return {to(address, address64), type, align, access};
  }
};

template <class V>
struct store_global {
  static constexpr std::string_view name = "store_global";
  using result = void;

  V address;
  V data;
  shlower::type type;
  alignment align{};
  memory_access access{};
  std::uint16_t write_mask = all_lanes;

  template <class To>
  store_global<target_t<To>> convert(To& to) const {
    return {to(address, address64), to(data, type), type, align, access, write_mask};
  }
};

template <class V>
struct atomic_global {
  static constexpr std::string_view name = "atomic_global";
  using result = V;

  V address;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};

  template <class To>
  atomic_global<target_t<To>> convert(To& to) const {
    return {to(address, address64), update.convert(to, type), type, access};
  }
};

}  // namespace shlower

// ---- shlower/core/access_fitter.hpp
// Splits and widens one load or store into those that a host can do.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

namespace shlower::detail {

template <class Op>
concept by_address = requires(Op op) {
  op.address;
};

template <class Op>
constexpr alignment alignment_of(const Op& op) {
  if constexpr (by_address<Op>) {
    return op.align;
  } else {
    return stronger(op.offset.align(), op.align);
  }
}

inline constexpr refusal misaligned_scalar{error_code::invalid_access,
                                           "the host cannot reach a scalar that is not aligned to its size",
                                           "correct the block's offsets and strides"};

template <class Builder>
class access_fitter {
  using V = typename Builder::value;

 public:
  access_fitter(Builder& b, const access_limits& limits) : b_(b), limits_(limits) {}

  template <class Op>
  V load(const Op& op) {
    if (!accepts(op)) return b_.constant(op.type, 0);
    if (is_too_narrow(op.type)) return load_narrow(op);
    if (is_too_wide(op.type)) {
      return b_.vector(op.type.lanes,
                       [&](unsigned i) { return bitcast(load(piece(op, 8 * i, word_pair)), op.type.scalar()); });
    }
    if (lanes_at(op, 0) == op.type.lanes) return emit(op);
    V loaded{};
    unsigned first = 0;
    return b_.vector(op.type.lanes, [&](unsigned i) {
      if (i == 0 || i == first + loaded.type().lanes) {
        first = i;
        loaded = emit(piece(op, i * op.type.scalar_bytes(), op.type.with_lanes(lanes_at(op, i))));
      }
      return lane(loaded, i - first);
    });
  }

  template <class Op>
  void store(const Op& op) {
    if (!accepts(op)) return;
    if (is_too_narrow(op.type)) return store_narrow(op);
    if (!is_too_wide(op.type) && lanes_at(op, 0) == op.type.lanes) return emit(op);
    for (unsigned first = 0, count = 0; first < op.type.lanes; first += count) {
      count = is_too_wide(op.type) ? 1 : lanes_at(op, first);
      const auto mask = static_cast<std::uint16_t>(op.write_mask >> first & low_bits(count));
      if (mask == 0) continue;
      Op part = piece(op, first * op.type.scalar_bytes(), is_too_wide(op.type) ? word_pair : op.type.with_lanes(count));
      part.write_mask = is_too_wide(op.type) ? all_lanes : mask;
      part.data = bitcast(b_.vector(count, [&](unsigned i) { return lane(op.data, first + i); }), part.type);
      store(part);
    }
  }

  template <class Op>
  V atomic(const Op& op) {
    return accepts(op) ? emit(op) : b_.constant(op.type, 0);
  }

 private:
  static constexpr type word_pair = u32.with_lanes(2);

  bool is_too_narrow(type of) const { return of.bits < 32 && !limits_.narrow_scalars; }
  bool is_too_wide(type of) const { return of.bits > 32 && !limits_.wide_scalars; }

  template <class Op>
  bool accepts(const Op& op) {
    const bool changes_width = is_too_narrow(op.type) || is_too_wide(op.type);
    std::optional<refusal> why;
    if constexpr (requires { op.align; }) {
      const std::uint32_t needed = is_too_wide(op.type) ? 4 : op.type.scalar_bytes();
      if ((changes_width || limits_.offset_counts_scalars) && alignment_of(op).bytes() < needed)
        why = misaligned_scalar;
    }
    const bool is_atomic = op.access.order != ordering::none || requires { op.update; };
    if (is_atomic && (changes_width || (op.type.is_float() && !limits_.float_atomics && requires { op.update; }))) {
      why = {error_code::missing_capability, "the host has only 32-bit integer atomics in this memory",
             "lift its access limits"};
    }
    if constexpr (by_address<Op>) {
      if (op.address.type().bits < 64 && !limits_.short_addresses)
        why = {error_code::invalid_option, "the host has no 32-bit addresses", "use 64 bits"};
    }
    if (why) b_.refuse(*why);
    return !why;
  }

  template <class Op>
  unsigned lanes_at(const Op& op, unsigned first) const {
    const unsigned wanted = std::min<unsigned>(op.type.lanes - first, limits_.lanes);
    if (!limits_.aligned_vectors) return wanted;
    const std::uint32_t aligned = (alignment_of(op) + first * op.type.scalar_bytes()).bytes() / op.type.scalar_bytes();
    return std::bit_floor(std::clamp(aligned, 1U, wanted));
  }

  // An access of type `of`, `distance` bytes on.
  template <class Op>
  static Op piece(Op op, std::uint32_t distance, type of) {
    op.align = alignment_of(op) + distance;
    op.type = of;
    if constexpr (by_address<Op>) {
      op.address = op.address + distance;
    } else {
      op.offset += distance;
    }
    return op;
  }

  template <class Op>
  auto emit(Op op) {
    if constexpr (!by_address<Op>) {
      if (limits_.offset_counts_scalars) {
        const V index = op.offset.evaluate(b_, op.type.scalar_bytes());
        op.offset = {};
        op.offset.add(b_.share(index), 1);
      }
    }
    return b_.emit(op);
  }

  template <class Op>
  struct word_access {
    Op op;
    V shift;         // of the first lane, in bits
    unsigned lanes;  // that lie in this word
  };

  // The word that holds lane `first`.
  template <class Op>
  word_access<Op> word_at(const Op& op, unsigned first) {
    Op word = piece(op, first * op.type.scalar_bytes(), u32);
    const bool is_known = word.align.multiple >= 4;
    const std::uint32_t known_byte = word.align.offset % 4;
    V byte = b_.constant(u32, known_byte);
    if constexpr (by_address<Op>) {
      if (!is_known) byte = uresize(word.address, u32) & 3;
      if (!is_known || known_byte != 0) word.address = word.address & ~std::uint64_t{3};
    } else if (is_known) {
      word.offset = word.offset - known_byte;
    } else {
      const V bytes = word.offset.evaluate(b_);
      byte = bytes & 3;
      word.offset = {};
      word.offset.add(b_.share(bytes >> 2), 4);
    }
    word.align = {4};
    return {word, byte * 8, is_known ? std::min(op.type.lanes - first, (4 - known_byte) / op.type.scalar_bytes()) : 1};
  }

  template <class Op>
  V load_narrow(const Op& op) {
    V word{};
    unsigned first = 0;
    unsigned next = 0;
    return b_.vector(op.type.lanes, [&](unsigned i) {
      if (i == next) {
        const word_access<Op> at = word_at(op, i);
        word = emit(at.op) >> at.shift;
        first = i;
        next = i + at.lanes;
      }
      return bitcast(uresize(word >> (i - first) * op.type.bits, u32.with_bits(op.type.bits)), op.type.scalar());
    });
  }

  // Another invocation may be writing the rest of the word, so only our own bits may change.
  template <class Op>
  void store_narrow(const Op& op) {
    for (unsigned first = 0; first < op.type.lanes;) {
      word_access<Op> at = word_at(op, first);
      V bits = b_.constant(u32, 0);
      std::uint64_t mask = 0;
      for (unsigned i = 0; i < at.lanes; ++i, ++first) {
        if ((op.write_mask >> first & 1) == 0) continue;
        bits = bits | uresize(bitcast(lane(op.data, first), u32.with_bits(op.type.bits)), u32) << i * op.type.bits;
        mask |= low_bits(op.type.bits) << i * op.type.bits;
      }
      at.op.data = bits;
      at.op.write_mask = all_lanes;
      if (mask == UINT32_MAX) {
        emit(at.op);
      } else if (mask != 0) {
        update(at.op, atomic_op::bit_and, b_.constant(u32, UINT32_MAX) - (b_.constant(u32, mask) << at.shift));
        update(at.op, atomic_op::bit_or, bits << at.shift);
      }
    }
  }

  template <class Op>
  void update(const Op& word, atomic_op op, const V& data) {
    memory_access access{.flags = word.access.flags, .scope = memory_scope::queue_family, .order = ordering::relaxed};
    if constexpr (by_address<Op>) {
      emit(atomic_global<V>{word.address, {op, data}, u32, access});
    } else {
      if (word.kind == resource_kind::workgroup) access.scope = memory_scope::workgroup;
      emit(atomic_ssbo<V>{word.buffer, word.offset, {op, data}, u32, access, word.kind});
    }
  }

  Builder& b_;
  access_limits limits_;
};

}  // namespace shlower::detail

// ---- shlower/data/packing.hpp
// The rules that turn a type into a layout.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

namespace shlower {

enum class packing : std::uint8_t { std140, std430, scalar, cbuffer };
enum class matrix_order : std::uint8_t { column_major, row_major };

inline constexpr std::uint32_t row_bytes = 16;

namespace detail {

constexpr bool pads_tail(packing rule) { return rule == packing::std140 || rule == packing::std430; }

constexpr std::uint32_t aggregate_alignment(std::uint32_t of_parts, packing rule) {
  return rule == packing::std140 || rule == packing::cbuffer ? std::max(of_parts, row_bytes) : of_parts;
}

constexpr std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b) {
  return b != 0 && a > layout_size_limit / b ? layout_size_limit : a * b;
}

}  // namespace detail

constexpr layout vector_layout(type vector, packing rule) {
  const std::uint32_t aligned_lanes = detail::pads_tail(rule) ? std::bit_ceil(unsigned{vector.lanes}) : 1;
  return {.type = vector,
          .count = vector.lanes,
          .stride = vector.scalar_bytes(),
          .alignment = vector.scalar_bytes() * aligned_lanes,
          .size = vector.bytes()};
}

// A `count` of 0 makes a runtime array. A `stride` overrides the rule's.
constexpr layout array_layout(const layout& element, std::uint32_t count, packing rule,
                              std::optional<std::uint32_t> stride = {}) {
  const std::uint32_t alignment = detail::aggregate_alignment(element.alignment, rule);
  const std::uint64_t step = stride ? *stride : round_up(element.size, alignment);
  const std::uint64_t last = detail::pads_tail(rule) ? step : element.size;
  layout array{.kind = layout_kind::array,
               .count = count,
               .stride = static_cast<std::uint32_t>(step),
               .element = &element,
               .alignment = alignment,
               .depth = element.depth + 1,
               .size = count == 0 ? 0 : std::min(detail::saturating_product(step, count - 1) + last, layout_size_limit),
               .vectors = detail::saturating_product(element.vectors, count)};
  array.loop_vectors =
      array.is_long_array() ? element.loop_vectors : detail::saturating_product(element.loop_vectors, count);
  return array;
}

namespace detail {

// A matrix is stored as an array of its columns, or of its rows.
constexpr layout stored_matrix(type column, std::uint32_t columns, matrix_order order, packing rule,
                               std::optional<std::uint32_t> stride) {
  const bool by_rows = order == matrix_order::row_major;
  const layout line = vector_layout(by_rows ? column.with_lanes(columns) : column, rule);
  layout stored = array_layout(line, by_rows ? column.lanes : columns, rule, stride);
  stored.element = nullptr;
  return stored;
}

}  // namespace detail

// The column that `matrix_layout` needs. A `stride` overrides the rule's.
constexpr layout column_layout(type column, std::uint32_t columns, matrix_order order, packing rule,
                               std::optional<std::uint32_t> stride = {}) {
  layout made = vector_layout(column, rule);
  if (order == matrix_order::row_major)
    made.stride = detail::stored_matrix(column, columns, order, rule, stride).stride;
  return made;
}

constexpr layout matrix_layout(const layout& column, std::uint32_t columns, matrix_order order, packing rule,
                               std::optional<std::uint32_t> stride = {}) {
  const layout stored = detail::stored_matrix(column.type, columns, order, rule, stride);
  return {.kind = layout_kind::matrix,
          .count = columns,
          .stride = order == matrix_order::row_major ? column.type.scalar_bytes() : stored.stride,
          .element = &column,
          .alignment = stored.alignment,
          .depth = stored.depth,
          .size = stored.size,
          .vectors = columns,
          .loop_vectors = columns};
}

// The offset of a member that follows others which end at `end`.
constexpr std::uint64_t place_member(std::uint64_t end, const layout& member, packing rule) {
  const std::uint64_t offset = round_up(end, member.alignment);
  const bool straddles_rows = offset % row_bytes + member.size > row_bytes;
  return rule == packing::cbuffer && straddles_rows ? round_up(offset, row_bytes) : offset;
}

// For members whose offsets are already known, in any order.
constexpr layout placed_struct_layout(std::span<const member_layout> members, packing rule) {
  layout block{.kind = layout_kind::structure,
               .count = static_cast<std::uint32_t>(members.size()),
               .members = members,
               .vectors = 0,
               .loop_vectors = 0};
  bool sized = true;
  for (const member_layout& member : members) {
    const layout& content = *member.content;
    block.alignment = std::max(block.alignment, content.alignment);
    block.depth = std::max(block.depth, content.depth + 1);
    block.size = std::max(block.size, member.offset + content.size);
    block.vectors += content.vectors;
    block.loop_vectors = std::min(block.loop_vectors + content.loop_vectors, layout_size_limit);
    sized = sized && content.vectors != 0;
  }
  block.alignment = detail::aggregate_alignment(block.alignment, rule);
  if (detail::pads_tail(rule)) block.size = round_up(block.size, block.alignment);
  // An empty struct counts as one, since building it is work too.
  block.vectors = sized ? std::clamp<std::uint64_t>(block.vectors, 1, layout_size_limit) : 0;
  return block;
}

// Assigns each member's offset.
constexpr layout struct_layout(std::span<member_layout> members, packing rule) {
  std::uint64_t end = 0;
  for (member_layout& member : members) {
    const std::uint64_t offset = place_member(end, *member.content, rule);
    member.offset = static_cast<std::uint32_t>(offset);
    end = std::min(offset + member.content->size, layout_size_limit);
  }
  layout block = placed_struct_layout(members, rule);
  block.size = std::max(block.size, end);
  return block;
}

}  // namespace shlower

// ---- shlower/core/ubo_rows.hpp
// Serves a UBO load by byte offset from 16-byte rows.

#include <algorithm>
#include <cstdint>

namespace shlower::detail {

template <class V>
class row_reader {
 public:
  explicit row_reader(const load_ubo<V>& load, bool whole_rows = false)
      : load_(load), align_(alignment_of(load)), whole_rows_(whole_rows) {}

  V read(auto& b) const {
    const type of = load_.type;
    if (align_.bytes() < std::min(of.scalar_bytes(), 4U)) return b.refuse(misaligned_scalar, of);
    if (of.bits == 32) return words(b, 0, of);
    return b.vector(of.lanes, [&](unsigned i) {
      const std::uint32_t at = i * of.scalar_bytes();
      return bitcast(of.bits == 64 ? words(b, at, u32.with_lanes(2)) : narrow(b, at), of.scalar());
    });
  }

 private:
  // 32-bit lanes, starting at the word that holds byte `at` of the load.
  V words(auto& b, std::uint32_t at, type of) const {
    if (align_.multiple < row_bytes)
      return b.vector(of.lanes, [&](unsigned i) { return any_word(b, at + 4 * i, of.scalar()); });
    const std::uint32_t first = (align_ + at).offset % row_bytes / 4;
    const auto from_row = [&](unsigned i) {
      const std::uint32_t start = whole_rows_ ? 0 : (first + i) % 4;
      const unsigned count = whole_rows_ ? 4 : std::min(4 - start, of.lanes - i);
      const V row = (load_.offset + (at + 4 * i)).evaluate_shared(b, row_bytes);
      return b.emit(load_ubo_row<V>{load_.buffer, row, of.with_lanes(count), start, {}, load_.access});
    };
    V part = from_row(0);
    if (part.type().lanes == of.lanes && first + of.lanes <= 4) return part;
    return b.vector(of.lanes, [&](unsigned i) {
      if (i != 0 && (first + i) % 4 == 0) part = from_row(i);
      return lane(part, whole_rows_ || first + i >= 4 ? (first + i) % 4 : i);
    });
  }

  V any_word(auto& b, std::uint32_t at, type of) const {
    const V word = (load_.offset + at).evaluate(b, 4);
    const V row = word >> 2;
    const V index = word & 3;
    if (!whole_rows_) return b.emit(load_ubo_row<V>{load_.buffer, row, of, 0, index, load_.access});
    const V all = b.emit(load_ubo_row<V>{load_.buffer, row, of.with_lanes(4), 0, {}, load_.access});
    V chosen = lane(all, 0);
    for (unsigned i = 1; i < 4; ++i) {
      const V candidate = lane(all, i);
      chosen = select(equal(index, i), candidate, chosen);
    }
    return chosen;
  }

  V narrow(auto& b, std::uint32_t at) const {
    const alignment align = align_ + at;
    const V byte = align.multiple >= 4 ? b.constant(u32, align.offset % 4) : (load_.offset + at).evaluate(b) & 3;
    const V shift = byte * 8;
    return uresize(words(b, at, u32) >> shift, u32.with_bits(load_.type.bits));
  }

  const load_ubo<V>& load_;
  alignment align_;
  bool whole_rows_;
};

}  // namespace shlower::detail

// ---- shlower/data/descriptor.hpp
// What the functions that fill descriptors return.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace shlower {

// The words of a descriptor, or why there are none. A refused descriptor is all zero, which a
// shader takes as unbound.
template <std::size_t Words>
struct [[nodiscard]] descriptor {
  static constexpr std::uint32_t bytes = Words * 4;

  std::array<std::uint32_t, Words> words{};
  std::string_view error{};

  constexpr explicit operator bool() const { return error.empty(); }

  constexpr void write_address(std::size_t word, std::uint64_t address) {
    words[word] = static_cast<std::uint32_t>(address);
    words[word + 1] = static_cast<std::uint32_t>(address >> 32);
  }
};

}  // namespace shlower

// ---- shlower/data/image_descriptor.hpp
// Image and sampler descriptors. One preset says where each field lies, both to `lower_images` and
// to the functions that a driver fills descriptors with.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

namespace shlower {

using image_descriptor = descriptor<8>;
using sampler_descriptor = descriptor<4>;

// No texel buffer is this long, so hardware that checks elements rejects it.
inline constexpr std::uint32_t rejected_element = 0xFFFFFFFF;

struct image_preset {
  bit_field width{4, 0, 16};
  bit_field height{4, 16, 16};
  bit_field depth{5, 0, 16};  // or the number of layers
  bit_field first_layer{5, 16, 16};
  bit_field row_pitch{6};
  bit_field slice_pitch{7};
  bit_field linear{2, 20, 1};  // in the sampler's descriptor

  // With this field the shader checks texel coordinates itself, and needs to know what alpha a texel
  // out of range has. Without it, the hardware is trusted to reject `rejected_element`.
  std::optional<bit_field> lacks_alpha{};

  std::uint8_t address_word = 2;  // and the next one, for `lower_texels`; not where the hardware checks

  constexpr bool hardware_checks() const { return !lacks_alpha; }
};

// AMD CDNA: words 0 to 3 are the hardware's typed-buffer descriptor.
inline constexpr image_preset cdna_images{};

// The same fields, for any target with texel buffers.
inline constexpr image_preset portable_images{.lacks_alpha = bit_field{0, 0, 1}};

// Pitches count elements; 0 stands for tightly packed.
struct image_view {
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;  // or the number of layers
  std::uint32_t first_layer = 0;
  std::uint32_t row_pitch = 0;
  std::uint32_t slice_pitch = 0;
  std::uint32_t levels = 1;
  std::uint32_t samples = 1;
  bool has_alpha = true;
  std::array<std::uint32_t, 4> typed_buffer{};  // words 0 to 3, where the hardware checks
  std::uint64_t address = 0;                    // of element 0, for `lower_texels`
};

// For `lower_texels`, each texel is four 32-bit channels.
inline constexpr std::uint32_t plain_texel_bytes = 16;

constexpr image_descriptor make_image_descriptor(const image_view& view, const image_preset& preset = portable_images) {
  if (view.levels != 1) return {.error = "the descriptor holds exactly one level"};
  if (view.samples != 1) return {.error = "the descriptor cannot hold a multisampled image"};
  if (view.address % plain_texel_bytes != 0) return {.error = "the texels' address is not a multiple of 16"};
  if (view.width == 0 || view.height == 0 || view.depth == 0) return {.error = "the image is empty"};
  if (!preset.width.holds(view.width) || !preset.height.holds(view.height) || !preset.depth.holds(view.depth) ||
      !preset.first_layer.holds(view.first_layer)) {
    return {.error = "a size or the first layer is too large for its field"};
  }

  const std::uint64_t row = view.row_pitch != 0 ? view.row_pitch : view.width;
  const std::uint64_t slice = view.slice_pitch != 0 ? view.slice_pitch : row * view.height;
  const std::uint64_t slice_used = row * (view.height - 1) + view.width;
  if (row < view.width || slice < slice_used) return {.error = "a pitch is smaller than what it spans"};
  const std::uint64_t limit = view.address != 0 ? (std::uint64_t{1} << 32) / plain_texel_bytes : rejected_element;
  if (!preset.row_pitch.holds(row) || !preset.slice_pitch.holds(slice) ||
      slice * (std::uint64_t{view.first_layer} + view.depth - 1) + slice_used > limit) {
    return {.error = "the image is too large for a 32-bit index or offset"};
  }

  image_descriptor entry;
  if (preset.lacks_alpha) {
    preset.lacks_alpha->write(entry.words, view.has_alpha ? 0 : 1);
    entry.write_address(preset.address_word, view.address);
  } else {
    std::copy(view.typed_buffer.begin(), view.typed_buffer.end(), entry.words.begin());
  }
  preset.width.write(entry.words, view.width);
  preset.height.write(entry.words, view.height);
  preset.depth.write(entry.words, view.depth);
  preset.first_layer.write(entry.words, view.first_layer);
  preset.row_pitch.write(entry.words, static_cast<std::uint32_t>(row));
  preset.slice_pitch.write(entry.words, static_cast<std::uint32_t>(slice));
  return entry;
}

enum class filter : std::uint8_t { nearest, linear };
enum class wrap : std::uint8_t { repeat, mirrored_repeat, clamp_to_edge, clamp_to_border, mirror_clamp_to_edge };
enum class reduction : std::uint8_t { weighted_average, minimum, maximum };

struct sampler_state {
  filter magnify = filter::nearest;
  filter minify = filter::nearest;
  std::array<wrap, 3> wraps{wrap::clamp_to_edge, wrap::clamp_to_edge, wrap::clamp_to_edge};
  reduction reduce = reduction::weighted_average;
  float max_anisotropy = 1;
  bool compares = false;
  bool unnormalized = false;
};

constexpr sampler_descriptor make_sampler_descriptor(const sampler_state& state,
                                                     const image_preset& preset = portable_images) {
  if (state.magnify != state.minify) return {.error = "the descriptor holds one filter for both directions"};
  if (std::ranges::any_of(state.wraps, [](wrap mode) { return mode != wrap::clamp_to_edge; })) {
    return {.error = "the descriptor holds no wrap mode but clamp-to-edge"};
  }
  if (state.reduce != reduction::weighted_average) return {.error = "the descriptor holds no reduction mode"};
  if (state.max_anisotropy > 1) return {.error = "the descriptor holds no anisotropy"};
  if (state.compares) return {.error = "the descriptor holds no depth comparison"};
  if (state.unnormalized) return {.error = "the descriptor cannot ask for unnormalized coordinates"};

  sampler_descriptor entry;
  preset.linear.write(entry.words, state.magnify == filter::linear ? 1 : 0);
  return entry;
}

}  // namespace shlower

// ---- shlower/data/buffer_descriptor.hpp
// The entries of a descriptor table that `lower_ssbo`'s output reads.

#include <cstdint>

namespace shlower {

// Accesses that are out of range go to one of two pages: loads to zeros, the rest to scratch.
enum class page : std::uint8_t { zeros, scratch };
inline constexpr std::uint32_t page_bytes = 4096;

inline constexpr std::uint32_t default_buffer_alignment = 16;

using pages_descriptor = descriptor<4>;
using buffer_descriptor = descriptor<4>;

inline constexpr std::uint32_t buffer_address_word = 0;
inline constexpr std::uint32_t buffer_size_word = 2;
constexpr std::uint32_t page_address_word(page which) { return which == page::zeros ? 0 : 2; }

// `alignment` is the one that the shader was lowered with.
constexpr buffer_descriptor make_buffer_descriptor(std::uint64_t address, std::uint64_t size,
                                                   std::uint32_t alignment = default_buffer_alignment) {
  if (size > UINT32_MAX) return {.error = "the buffer is 4 GiB or larger; bind a smaller range"};
  if (address == 0 && size != 0) return {.error = "the buffer has a size but no address"};
  if (alignment == 0 || address % alignment != 0) {
    return {.error = "the buffer's address is less aligned than the shader assumes"};
  }
  buffer_descriptor entry;
  entry.write_address(buffer_address_word, address);
  entry.words[buffer_size_word] = static_cast<std::uint32_t>(size);
  return entry;
}

constexpr pages_descriptor make_pages_descriptor(std::uint64_t zeros, std::uint64_t scratch,
                                                 std::uint32_t alignment = default_buffer_alignment) {
  if (zeros == 0 || scratch == 0) return {.error = "both pages need an address"};
  if ((zeros < scratch ? scratch - zeros : zeros - scratch) < page_bytes) {
    return {.error = "the zero page and the scratch page overlap"};
  }
  if (alignment == 0 || zeros % alignment != 0 || scratch % alignment != 0) {
    return {.error = "a page's address is less aligned than the shader assumes"};
  }
  pages_descriptor entry;
  entry.write_address(page_address_word(page::zeros), zeros);
  entry.write_address(page_address_word(page::scratch), scratch);
  return entry;
}

}  // namespace shlower

// ---- shlower/ops/descriptor.hpp
// Reads of what the driver supplies. A host either emits them in its own way, or lets
// `lower_descriptors` turn them into loads from a table.
//
// They give the same answer throughout a shader, so the builder reuses them. Within one `source`,
// `field()` tells them apart.

#include <cstdint>
#include <span>
#include <string_view>

namespace shlower {

template <class Op>
concept descriptor_read = requires(const Op& op) {
  op.source;
  op.field();
};

template <class V>
struct read_ssbo_address {
  static constexpr std::string_view name = "read_ssbo_address";
  using result = V;

  resource<V> source;
  shlower::type type = address64;

  constexpr std::uint32_t field() const { return 0x000; }
  template <class To>
  read_ssbo_address<target_t<To>> convert(To& to) const {
    return {source.convert(to), type};
  }
};

template <class V>
struct read_ssbo_size {
  static constexpr std::string_view name = "read_ssbo_size";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;

  constexpr std::uint32_t field() const { return 0x100; }
  template <class To>
  read_ssbo_size<target_t<To>> convert(To& to) const {
    return {source.convert(to)};
  }
};

template <class V>
struct read_page_address {
  static constexpr std::string_view name = "read_page_address";
  using result = V;

  page which;
  shlower::type type = address64;
  resource<V> source{};  // none

  constexpr std::uint32_t field() const { return 0x200 + page_address_word(which); }
  template <class To>
  read_page_address<target_t<To>> convert(To& /*to*/) const {
    return {which, type};
  }
};

template <class V>
struct read_image_word {
  static constexpr std::string_view name = "read_image_word";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;
  std::uint32_t word;

  constexpr std::uint32_t field() const { return 0x300 + word; }
  template <class To>
  read_image_word<target_t<To>> convert(To& to) const {
    return {source.convert(to), word};
  }
};

template <class V>
struct read_sampler_word {
  static constexpr std::string_view name = "read_sampler_word";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;
  std::uint32_t word;

  constexpr std::uint32_t field() const { return 0x400 + word; }
  template <class To>
  read_sampler_word<target_t<To>> convert(To& to) const {
    return {source.convert(to), word};
  }
};

// For a host that reads descriptors whole. It then needs no emitter for their words, and gets words
// 0 to 3 of an image's as its texel buffer.
template <class V>
struct read_descriptor {
  static constexpr std::string_view name = "read_descriptor";
  using result = V;

  resource<V> source;
  resource_kind kind;  // image or sampler
  shlower::type type;

  constexpr std::uint32_t field() const { return 0x600 + static_cast<std::uint32_t>(kind); }
  template <class To>
  read_descriptor<target_t<To>> convert(To& to) const {
    return {source.convert(to), kind, type};
  }
};

// Whatever the host's texel loads and stores take to name an image's texel buffer.
template <class V>
struct read_texel_buffer {
  static constexpr std::string_view name = "read_texel_buffer";
  static constexpr shlower::type type = opaque;
  using result = V;

  resource<V> source;

  constexpr std::uint32_t field() const { return 0x500; }
  template <class To>
  read_texel_buffer<target_t<To>> convert(To& to) const {
    return {source.convert(to)};
  }
};

struct table_entry {
  resource_name resource{};
  std::uint32_t offset = 0;
  std::uint32_t count = 1;
};

// Asks the host to declare the UBO that holds the descriptors, or the push constant that holds their
// address. Aliases share the first one's entry.
struct descriptor_table {
  std::uint32_t size = 0;
  std::span<const table_entry> entries{};
  std::uint32_t buffer_alignment = default_buffer_alignment;
  std::optional<std::uint32_t> push_constant_offset{};
};

}  // namespace shlower

// ---- shlower/core/legalize.hpp
// The last stage of every pipeline. It fits the ops that passes emit to what the host can do, and
// never touches an instruction that no pass wanted.

#include <string_view>

namespace shlower::detail {

template <class Host>
class legalize {
  static constexpr bool is_limited = has_access_limits<Host>;
  static constexpr bool reads_rows = !emits<Host, load_ubo<value_t<Host>>> && emits<Host, load_ubo_row<value_t<Host>>>;
  static constexpr bool reads_descriptors = emits<Host, read_descriptor<value_t<Host>>>;

 public:
  static constexpr std::string_view name = "legalize";

  explicit legalize(Host& host) : host_(&host) {}

  template <class V>
  V rewrite(auto& b, const load_ubo<V>& load) const requires(reads_rows || is_limited) {
    if constexpr (reads_rows) {
      return row_reader<V>(load, limits(memory_space::ubo).whole_rows).read(b);
    } else {
      return access_fitter(b, limits(memory_space::ubo)).load(load);
    }
  }

  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& op) const requires is_limited {
    return access_fitter(b, limits(op.kind)).load(op);
  }
  template <class V>
  void rewrite(auto& b, const store_ssbo<V>& op) const requires is_limited {
    access_fitter(b, limits(op.kind)).store(op);
  }
  template <class V>
  V rewrite(auto& b, const atomic_ssbo<V>& op) const requires is_limited {
    return access_fitter(b, limits(op.kind)).atomic(op);
  }
  template <class V>
  V rewrite(auto& b, const load_global<V>& op) const requires is_limited {
    return access_fitter(b, limits(memory_space::global)).load(op);
  }
  template <class V>
  void rewrite(auto& b, const store_global<V>& op) const requires is_limited {
    access_fitter(b, limits(memory_space::global)).store(op);
  }
  template <class V>
  V rewrite(auto& b, const atomic_global<V>& op) const requires is_limited {
    return access_fitter(b, limits(memory_space::global)).atomic(op);
  }

  template <class V>
  V rewrite(auto& b, const read_image_word<V>& read) const requires reads_descriptors {
    return lane(whole(b, read.source, resource_kind::image, image_descriptor::bytes), read.word);
  }
  template <class V>
  V rewrite(auto& b, const read_sampler_word<V>& read) const requires reads_descriptors {
    return lane(whole(b, read.source, resource_kind::sampler, sampler_descriptor::bytes), read.word);
  }
  template <class V>
  V rewrite(auto& b, const read_texel_buffer<V>& read) const requires reads_descriptors {
    const V descriptor = whole(b, read.source, resource_kind::image, image_descriptor::bytes);
    return b.vector(4, [&](unsigned i) { return lane(descriptor, i); });
  }

 private:
  template <class V>
  static V whole(auto& b, const resource<V>& source, resource_kind kind, std::uint32_t bytes) {
    return b.emit(read_descriptor<V>{source, kind, u32.with_lanes(bytes / 4)});
  }

  access_limits limits([[maybe_unused]] memory_space space) const {
    if constexpr (is_limited) return host_->limits(space);
    return {};
  }
  access_limits limits(resource_kind kind) const {
    if (kind == resource_kind::push_constant) return limits(memory_space::push_constant);
    return limits(kind == resource_kind::workgroup ? memory_space::workgroup : memory_space::ssbo);
  }

  Host* host_;
};

}  // namespace shlower::detail

// ---- shlower/core/expand.hpp
// The optional ALU ops, in terms of the required ones.

#include <span>

namespace shlower::detail {

template <builder_value V>
V expand(alu_op op, std::span<const V> operands) {
  const V& a = operands.front();
  const V& b = operands.back();
  switch (op) {
    case alu_op::umax: return select(a < b, b, a);
    case alu_op::usub_sat: return umax(a, b) - b;
    case alu_op::ceil: return -0.0 - floor(-0.0 - a);
    case alu_op::ffma: return a * operands[1] + operands[2];
    default: return apply(alu_op::iadd, a.type(), a, uresize(b, a.type()));
  }
}

}  // namespace shlower::detail

// ---- shlower/core/fold.hpp
// Constant folding. Floating-point arithmetic is left to the target, whose rounding may differ.

#include <algorithm>
#include <cstdint>
#include <optional>

namespace shlower::detail {

// The caller cuts the result to its width.
constexpr std::optional<std::uint64_t> fold_binary(alu_op op, std::uint64_t a, std::uint64_t b) {
  switch (op) {
    case alu_op::iadd:
    case alu_op::offset_address: return a + b;
    case alu_op::isub: return a - b;
    case alu_op::imul: return a * b;
    case alu_op::udiv: return b == 0 ? std::nullopt : std::optional(a / b);
    case alu_op::iand: return a & b;
    case alu_op::ior: return a | b;
    case alu_op::ishl: return a << (b & 63);
    case alu_op::ushr: return a >> (b & 63);
    case alu_op::ieq: return a == b;
    case alu_op::ine: return a != b;
    case alu_op::ult: return a < b;
    case alu_op::umax: return std::max(a, b);
    case alu_op::usub_sat: return a > b ? a - b : 0;
    default: return std::nullopt;
  }
}

constexpr std::optional<std::uint64_t> fold_unary(alu_op op, type to, type from, std::uint64_t a) {
  if (op == alu_op::uresize || (op == alu_op::bitcast && to.bits == from.bits)) return a;
  if (op == alu_op::sresize) return sign_extended(a, from.bits);
  return std::nullopt;
}

constexpr bool is_commutative(alu_op op) {
  return op == alu_op::iadd || op == alu_op::imul || op == alu_op::iand || op == alu_op::ior;
}

// Whether `x op b` is `x`.
constexpr bool is_identity(alu_op op, unsigned bits, std::uint64_t b) {
  switch (op) {
    case alu_op::iadd:
    case alu_op::isub:
    case alu_op::ior:
    case alu_op::ishl:
    case alu_op::ushr:
    case alu_op::umax:
    case alu_op::usub_sat:
    case alu_op::offset_address: return b == 0;
    case alu_op::imul:
    case alu_op::udiv: return b == 1;
    case alu_op::iand: return b == low_bits(bits);
    default: return false;
  }
}

// Whether `x op b` is zero, or false.
constexpr bool is_annihilator(alu_op op, std::uint64_t b) {
  return b == 0 && (op == alu_op::imul || op == alu_op::iand || op == alu_op::ult);
}

// Whether the conversion changes no bit, and at most the kind of integer.
constexpr bool is_identity_conversion(alu_op op, type to, type from) {
  const bool converts =
      op == alu_op::uresize || op == alu_op::sresize || op == alu_op::fresize || op == alu_op::bitcast;
  return converts && to.bits == from.bits &&
         (to.kind == from.kind || (to.is_integer() && from.is_integer()) || (op == alu_op::uresize));
}

}  // namespace shlower::detail

// ---- shlower/core/offset.hpp
// A byte offset, kept as a constant plus scaled terms until it leaves the pipeline. That shows its
// alignment, lets it be counted in larger units without a shift, and lets accesses share the terms.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

namespace shlower {

template <class V>
class basic_offset {
 public:
  // Leaves the unused terms uninitialized: offsets are made for every access.
  basic_offset() {}  // NOLINT(modernize-use-equals-default): that would let `{}` zero them

  // Adds `index * scale`, where the index has 32 bits.
  void add(V index, std::uint32_t scale) {
    constant_ += index.builder().split_constant(index) * scale;
    if (index.literal() || scale == 0) return;
    if (term_count_ == terms_.size()) {
      const std::uint32_t common = term_alignment();
      terms_[0] = {sum_of_terms(common), common};
      term_count_ = 1;
    }
    terms_[term_count_++] = {index.builder().share(index), scale};
  }

  // The index is signed.
  void add_constant(std::uint32_t index, std::uint32_t scale) { constant_ += sign_extended(index, 32) * scale; }

  basic_offset& operator+=(std::uint32_t bytes) {
    constant_ += bytes;
    return *this;
  }
  friend basic_offset operator+(basic_offset offset, std::uint32_t bytes) { return offset += bytes; }
  friend basic_offset operator-(basic_offset offset, std::uint32_t bytes) {
    offset.constant_ -= bytes;
    return offset;
  }

  std::optional<std::uint32_t> as_constant() const {
    if (term_count_ != 0) return std::nullopt;
    return static_cast<std::uint32_t>(constant_);
  }

  // Offsets wrap, so only powers of two can be inferred.
  alignment align() const { return alignment{term_alignment(), 0} + static_cast<std::uint32_t>(constant_); }

  // The offset divided by `unit`, a power of two, and rounded down.
  V evaluate(auto& b, std::uint32_t unit = 1) const { return compute(b, unit, false); }

  // The same, where several pieces of one access will ask for it.
  V evaluate_shared(auto& b, std::uint32_t unit = 1) const { return compute(b, unit, true); }

 private:
  V compute(auto& b, std::uint32_t unit, bool shared) const {
    if (term_count_ == 0) return b.constant(u32, static_cast<std::uint32_t>(constant_) / unit);
    if (term_alignment() < unit) return compute(b, 1, shared) >> std::countr_zero(unit);
    const V terms = sum_of_terms(unit);
    return (shared ? terms : b.unshare(terms)) + (constant_ >> std::countr_zero(unit));
  }

  struct term {
    V index;
    std::uint32_t scale;
  };

  std::span<const term> terms() const { return {terms_.data(), term_count_}; }

  std::uint32_t term_alignment() const {
    std::uint32_t scales = 1U << 30;
    for (const term& each : terms()) scales |= each.scale;
    return scales & (0 - scales);
  }

  V sum_of_terms(std::uint32_t unit) const {
    V total = terms_[0].index * (terms_[0].scale / unit);
    for (const term& each : terms().subspan(1)) total = total + each.index * (each.scale / unit);
    return total;
  }

  // Has 64 bits so that a negative constant stays negative when it is divided.
  std::uint64_t constant_ = 0;
  std::uint32_t term_count_ = 0;
  std::array<term, 3> terms_;
};

}  // namespace shlower

// ---- shlower/core/value.hpp
// The value that rules compute with during the rewrite.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

namespace shlower::detail {

template <class Host>
class builder;

enum class value_form : std::uint8_t {
  host,     // a value of the host's
  literal,  // the same bits in each lane
  lanes,    // separate scalars that have not been put together yet
};

// How far the results of arithmetic on a value are worth remembering. A result gets the least
// reuse among its operands.
enum class reuse : std::uint8_t {
  none,
  scope,     // wherever it is visible
  function,  // it is available at the entry, so results are computed there too
};

template <class Host>
class value {
 public:
  using symbolic_offset = basic_offset<value>;

  value() = default;

  shlower::type type() const { return {kind_, bits_, lanes_}; }
  detail::builder<Host>& builder() const { return *builder_; }
  std::optional<std::uint64_t> literal() const {
    return form_ == value_form::literal ? std::optional(payload_[0]) : std::nullopt;
  }

 private:
  friend class detail::builder<Host>;

  static constexpr std::size_t payload_words = (sizeof(value_t<Host>) + 7) / 8;

  value(detail::builder<Host>& owner, shlower::type of, value_form form, reuse reused, std::uint64_t payload)
      : builder_(&owner), payload_{payload}, form_(form), reuse_(reused) {
    retype(of);
  }

  value(detail::builder<Host>& owner, shlower::type of, value_t<Host> handle)
      : value(owner, of, value_form::host, reuse::none, 0) {
    std::memcpy(payload_.data(), &handle, sizeof(handle));  // NOLINT(bugprone-sizeof-expression)
  }

  value_t<Host> handle() const {
    std::array<std::byte, sizeof(value_t<Host>)> bytes{};  // NOLINT(bugprone-sizeof-expression)
    std::memcpy(bytes.data(), payload_.data(), bytes.size());
    return std::bit_cast<value_t<Host>>(bytes);
  }

  void retype(shlower::type of) {
    kind_ = of.kind;
    bits_ = of.bits;
    lanes_ = of.lanes;
  }

  // Not a `type`, and with no initializers, so that arrays of values cost nothing to declare.
  detail::builder<Host>* builder_;
  std::array<std::uint64_t, payload_words> payload_;
  scalar_kind kind_;
  std::uint8_t bits_;
  std::uint8_t lanes_;
  value_form form_;
  reuse reuse_;
};

}  // namespace shlower::detail

// ---- shlower/core/flat_map.hpp
// A hash map from a few words to a value, which allocates only to grow and is cleared in one step.
// It never drops an entry, so what it finds does not depend on how keys happen to hash.

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace shlower::detail {

template <std::size_t KeyWords, class Value>
class flat_map {
 public:
  using key = std::array<std::uint64_t, KeyWords>;

  const Value* find(const key& wanted) const {
    if (slots_.empty()) return nullptr;
    const slot& found = slots_[position(wanted)];
    return found.generation == generation_ ? &found.value : nullptr;
  }

  void assign(const key& name, const Value& value) {
    if (2 * size_ >= slots_.size()) grow();
    slot& found = slots_[position(name)];
    size_ += found.generation != generation_ ? 1 : 0;
    found = {name, value, generation_};
  }

  void clear() {
    ++generation_;
    size_ = 0;
  }

 private:
  struct slot {
    key name;
    Value value;
    std::uint32_t generation;
  };

  std::size_t position(const key& wanted) const {
    std::uint64_t hash = 0;
    for (const std::uint64_t word : wanted) hash = (hash ^ (hash >> 32) ^ word) * 0x9E3779B97F4A7C15;
    const std::size_t mask = slots_.size() - 1;
    for (auto at = static_cast<std::size_t>(hash >> 32);; ++at) {
      const slot& candidate = slots_[at & mask];
      if (candidate.generation != generation_ || same(candidate.name, wanted)) return at & mask;
    }
  }

  // Comparing the arrays would call memcmp.
  static bool same(const key& a, const key& b) {
    std::uint64_t difference = 0;
    for (std::size_t i = 0; i < KeyWords; ++i) difference |= a[i] ^ b[i];
    return difference == 0;
  }

  void grow() {
    const std::vector<slot> old = std::exchange(slots_, std::vector<slot>(slots_.empty() ? 64 : 2 * slots_.size()));
    for (const slot& entry : old) {
      if (entry.generation == generation_) slots_[position(entry.name)] = entry;
    }
  }

  std::vector<slot> slots_;
  std::size_t size_ = 0;
  std::uint32_t generation_ = 1;
};

}  // namespace shlower::detail

// ---- shlower/core/value_cache.hpp
// Remembers values that were emitted in the current function, and where each is visible.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace shlower::detail {

template <std::size_t KeyWords, class Value>
class value_cache {
  struct entry {
    Value value;
    std::uint32_t enter;
    std::uint32_t leave;
    std::uint32_t branch;
  };

 public:
  using key = typename flat_map<KeyWords, entry>::key;

  void move_to(scope where) {
    if (where.function != here_.function) entries_.clear();
    here_ = where;
  }

  // What is emitted inside a branch of our own is not visible after it.
  void enter_branch() { branches_.push_back(++branch_count_); }
  void leave_branch() { branches_.pop_back(); }
  std::uint32_t branch() const { return branches_.empty() ? 0 : branches_.back(); }

  const Value* find(const key& name) const {
    const entry* found = entries_.find(name);
    if (!found || found->enter > here_.enter || here_.leave > found->leave) return nullptr;
    return found->branch == 0 || std::ranges::find(branches_, found->branch) != branches_.end() ? &found->value
                                                                                                : nullptr;
  }

  void remember_here(const key& name, const Value& value) {
    entries_.assign(name, {value, here_.enter, here_.leave, branch()});
  }
  void remember_everywhere(const key& name, const Value& value) { entries_.assign(name, {value, 0, UINT32_MAX, 0}); }

 private:
  flat_map<KeyWords, entry> entries_;
  scope here_;
  std::vector<std::uint32_t> branches_;  // the open ones
  std::uint32_t branch_count_ = 0;
};

}  // namespace shlower::detail

// ---- shlower/ops/composite.hpp
// Building vectors and whole structs, arrays and matrices, and taking them apart.

#include <cstdint>
#include <span>
#include <string_view>

namespace shlower {

template <class V>
struct compose_vector {
  static constexpr std::string_view name = "compose_vector";
  using result = V;

  std::span<const V> lanes;
  shlower::type type;
};

template <class V>
struct extract_lane {
  static constexpr std::string_view name = "extract_lane";
  using result = V;

  V vector;
  std::uint32_t lane;
  shlower::type type;
};

template <class V>
struct compose_aggregate {
  static constexpr std::string_view name = "compose_aggregate";
  using result = V;

  std::span<const V> parts;
  const layout* shape;
};

template <class V>
struct extract_part {
  static constexpr std::string_view name = "extract_part";
  using result = V;

  V aggregate;
  std::uint32_t index;
  const layout* shape;  // of the aggregate
};

}  // namespace shlower

// ---- shlower/core/builder.hpp
// Turns the arithmetic of rules into the host's instructions, and as few as it can: it folds
// constants, drops identities, puts a vector together only when the host needs it, and reuses
// whatever derives from descriptors and indices.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace shlower::detail {

template <class Host>
class builder {
 public:
  using host_type = Host;
  using value = detail::value<Host>;
  using handle = value_t<Host>;
  static constexpr bool is_survey = false;

  explicit builder(Host& host) : host_(host) {}

  Host& host() const { return host_; }

  void begin_instruction(scope where) {
    cache_.move_to(where);
    loose_lanes_.clear();
  }

  // Values to and from the host.

  value adopt(handle made, type of) { return {*this, of, made}; }

  value lift(handle operand, type of) {
    if (of.lanes == 1 && of.is_integer()) {
      if (const auto bits = host_.as_constant(operand)) return constant(of, *bits);
    }
    return adopt(operand, of);
  }

  handle materialize(const value& operand) {
    if (operand.form_ == value_form::host) return operand.handle();
    return operand.form_ == value_form::literal ? materialize_literal(operand) : materialize_lanes(operand);
  }

  // Arithmetic.

  value constant(type of, std::uint64_t bits) {
    return {*this, of, value_form::literal, reuse::function, bits & low_bits(of.bits)};
  }

  value alu(alu_op op, type to, const value& a) {
    if (is_identity_conversion(op, to, a.type())) return retyped(a, to);
    if (const auto bits = a.literal()) {
      if (const auto folded = fold_unary(op, to, a.type(), *bits)) return constant(to, *folded);
    }
    return unfolded(op, to, std::array{a});
  }

  value alu(alu_op op, type to, const value& a, const value& b) {
    const auto left = a.literal();
    const auto right = b.literal();
    if (left && right) {
      if (const auto folded = fold_binary(op, *left, *right)) return constant(to, *folded);
    } else if (left && is_commutative(op)) {
      return alu(op, to, b, a);
    } else if (right && a.lanes_ == to.lanes) {
      if (is_identity(op, to.bits, *right)) return a;
      if (is_annihilator(op, *right)) return constant(to, 0);
      if ((op == alu_op::imul || op == alu_op::udiv) && std::has_single_bit(*right)) {
        const value count = constant(u32, static_cast<unsigned>(std::countr_zero(*right)));
        return unfolded(op == alu_op::imul ? alu_op::ishl : alu_op::ushr, to, std::array{a, count});
      }
    }
    return unfolded(op, to, std::array{a, b});
  }

  value alu(alu_op op, type to, const value& a, const value& b, const value& c) {
    if (op == alu_op::select && a.literal()) return repeated(a.literal() != 0U ? b : c, to.lanes);
    return unfolded(op, to, std::array{a, b, c});
  }

  // Moves what is constant in `index` into the result, sign-extended, and leaves the rest.
  std::uint64_t split_constant(value& index) {
    if (const auto bits = index.literal()) return sign_extended(*bits, 32);
    if constexpr (has_sums<Host>) {
      // Only the source's own sums: one of ours may have no other use, and would be left dead.
      if (const auto parts = index.reuse_ == reuse::none ? host_.as_sum(index.handle()) : std::nullopt) {
        index = adopt(parts->value, u32);
        return sign_extended(parts->constant, 32);
      }
    }
    return 0;
  }

  // Marks a value as likely to recur, so that arithmetic on it is reused; and the opposite.
  value share(value operand) {
    if (operand.form_ == value_form::host) operand.reuse_ = std::max(operand.reuse_, reuse::scope);
    return operand;
  }
  value unshare(value operand) {
    if (operand.reuse_ == reuse::scope) operand.reuse_ = reuse::none;
    return operand;
  }

  // Vectors and aggregates.

  // The vector whose lanes are `make(0)`, `make(1)` and so on.
  value vector(unsigned count, auto&& make) {
    if (count == 1) return make(0U);
    const std::size_t first = loose_lanes_.size();
    loose_lanes_.resize(first + count + 1);
    for (unsigned i = 0; i < count; ++i) {
      const value made = make(i);
      loose_lanes_[first + i] = made;
    }
    // The slot after the lanes holds the current branch, and later the composed vector.
    loose_lanes_[first + count] = constant(u32, cache_.branch());
    return {*this, loose_lanes_[first].type().with_lanes(count), value_form::lanes, reuse::none, first};
  }

  value lane(const value& whole, unsigned index) {
    const type scalar = whole.type().scalar();
    if (whole.lanes_ == 1 || whole.form_ == value_form::literal) return retyped(whole, scalar);
    if (whole.form_ == value_form::lanes) return retyped(loose_lanes_[first_lane(whole) + index], scalar);
    return adopt(emit_checked(extract_lane<handle>{whole.handle(), index, scalar}), scalar);
  }

  value aggregate(const layout& shape, auto&& make) {
    const std::size_t first = parts_.size();
    for (std::uint32_t i = 0; i < shape.count; ++i) {
      const handle made = materialize(make(i));
      parts_.push_back(made);
    }
    const handle whole = emit_checked(compose_aggregate<handle>{std::span(parts_).subspan(first), &shape});
    parts_.erase(parts_.begin() + static_cast<std::ptrdiff_t>(first), parts_.end());
    return adopt(whole, opaque);
  }

  value part(const value& whole, const layout& shape, std::uint32_t index) {
    return adopt(emit_checked(extract_part<handle>{whole.handle(), index, &shape}), shape.part(index).content->type);
  }

  // Control flow.

  // Runs one side, and gives its value if the sides have one.
  template <class Then>
  auto branch(const value& condition, Then&& if_true, auto&& if_false) -> std::invoke_result_t<Then> {
    if (const auto known = condition.literal()) return *known != 0 ? if_true() : if_false();
    if constexpr (!has_branches<Host>) {
      return if_false();  // not reached: the survey refuses
    } else if constexpr (std::is_void_v<std::invoke_result_t<Then>>) {
      if_else(condition, if_true, if_false);
    } else {
      type of;
      std::optional<handle> first;
      std::optional<handle> second;
      const auto first_side = [&] {
        const value made = if_true();
        of = made.type();
        first = materialize(made);
      };
      if_else(condition, first_side, [&] { second = materialize(if_false()); });
      return adopt(host_.phi(of, *first, *second), of);
    }
  }

  void loop([[maybe_unused]] const value& count, [[maybe_unused]] auto&& body) {
    if constexpr (has_loops<Host>) {
      const value index = adopt(host_.begin_loop(materialize(count)), u32);
      cache_.enter_branch();
      body(index);
      cache_.leave_branch();
      host_.end_loop();
    }
  }

  // Emits the read through `make`, unless the same stage asked for it before.
  template <descriptor_read Op>
  value read_once(const Op& read, std::size_t stage, auto&& make) {
    const value index = read.source.index ? share(*read.source.index) : constant(u32, 0);
    const std::array operands{index, constant(u32, read.source.id), constant(u32, stage << 16 | read.field())};
    return reused(key_of(descriptor_tag + (read.source.non_uniform ? 1 : 0), read.type, operands), index.reuse_, make);
  }

  // The survey has refused every shader that would need an emitter which the host lacks.
  template <class Op>
  typename Op::result emit_checked(const Op& op) {
    if constexpr (emits<Host, Op>) {
      return host_.emit(op);
    } else if constexpr (yields_value<Op>) {
      return host_.constant(u32, 0);
    }
  }

 private:
  using cache = value_cache<1 + 3 * value::payload_words, value>;
  using key = typename cache::key;

  // Tags below these are ALU ops.
  static constexpr unsigned constant_tag = 0xFD;
  static constexpr unsigned descriptor_tag = 0xFE;

  static value retyped(value operand, type to) {
    operand.retype(to);
    return operand;
  }

  static std::size_t first_lane(const value& whole) { return static_cast<std::size_t>(whole.payload_[0]); }

  value repeated(const value& operand, unsigned count) {
    if (operand.lanes_ == count) return operand;
    if (operand.literal()) return retyped(operand, operand.type().with_lanes(count));
    return vector(count, [&](unsigned /*lane*/) { return operand; });
  }

  template <std::size_t N>
  value unfolded(alu_op op, type to, std::array<value, N> operands) {
    if (is_optional(op) && !supports(op)) return expand<value>(op, operands);

    const bool by_lane = op != alu_op::bitcast || to.lanes == operands[0].lanes_;
    if (to.lanes > 1 && by_lane) {
      if constexpr (has_vector_alu<Host>) {
        for (value& operand : operands) operand = repeated(operand, to.lanes);
      } else {
        return vector(to.lanes, [&](unsigned i) {
          std::array<value, N> scalars = operands;
          for (value& operand : scalars) operand = lane(operand, i);
          return std::apply([&](const auto&... each) { return this->alu(op, to.scalar(), each...); }, scalars);
        });
      }
    }

    const auto make = [&] {
      const auto handles = std::apply([&](const auto&... each) { return std::array{materialize(each)...}; }, operands);
      return adopt(host_.emit(shlower::alu<handle>{op, to, handles, operands[0].type()}), to);
    };
    reuse least = reuse::function;
    for (const value& operand : operands) least = std::min(least, operand.reuse_);
    return least == reuse::none ? make() : reused(key_of(static_cast<unsigned>(op), to, operands), least, make);
  }

  bool supports([[maybe_unused]] alu_op op) const {
    if constexpr (has_native_alu<Host>) return host_.supports(op);
    return false;
  }

  template <std::size_t N>
  static key key_of(unsigned tag, type of, const std::array<value, N>& operands) {
    key name{};
    name[0] = tag | static_cast<unsigned>(of.kind) << 8U | unsigned{of.bits} << 16U | unsigned{of.lanes} << 24U;
    for (std::size_t i = 0; i < N; ++i) {
      // A literal's width matters to a conversion; the same bits as a host value are something else.
      if (operands[i].literal()) name[0] |= std::uint64_t{operands[i].bits_} << (32 + 8 * i);
      std::ranges::copy(operands[i].payload_, name.begin() + static_cast<std::ptrdiff_t>(1 + i * value::payload_words));
    }
    return name;
  }

  value reused(const key& name, [[maybe_unused]] reuse extent, auto&& make) {
    if (const value* known = cache_.find(name)) return *known;

    const auto make_for = [&](reuse reach) {
      value made = make();
      if (made.form_ == value_form::lanes) made = adopt(materialize(made), made.type());
      if (made.form_ == value_form::host) made.reuse_ = reach;
      return made;
    };
    if constexpr (has_entry_cursor<Host>) {
      if (extent == reuse::function) {
        value made{};
        at_entry([&] { made = make_for(reuse::function); });
        cache_.remember_everywhere(name, made);
        return made;
      }
    }
    const value made = make_for(reuse::scope);
    cache_.remember_here(name, made);
    return made;
  }

  void at_entry(auto&& emit) {
    if (std::exchange(at_entry_, true)) return emit();
    host_.at_entry(emit);
    at_entry_ = false;
  }

  handle materialize_literal(const value& literal) {
    const type of = literal.type();
    if (of.lanes > 1 && !has_vector_alu<Host>) {
      return materialize(vector(of.lanes, [&](unsigned i) { return lane(literal, i); }));
    }
    if constexpr (interns_constants<Host>) {
      return host_.constant(of, literal.payload_[0]);
    } else {
      const auto make = [&] { return adopt(host_.constant(of, literal.payload_[0]), of); };
      return reused(key_of(constant_tag, of, std::array{literal}), reuse::function, make).handle();
    }
  }

  handle materialize_lanes(const value& whole) {
    const std::size_t memo = first_lane(whole) + whole.lanes_;
    if (!loose_lanes_[memo].literal()) return loose_lanes_[memo].handle();

    const std::size_t first = parts_.size();
    for (unsigned i = 0; i < whole.lanes_; ++i) parts_.push_back(materialize(lane(whole, i)));
    const handle made = emit_checked(compose_vector<handle>{std::span(parts_).subspan(first), whole.type()});
    parts_.erase(parts_.begin() + static_cast<std::ptrdiff_t>(first), parts_.end());

    // Composed in another branch, it would not be visible to all later uses.
    if (loose_lanes_[memo].literal() == cache_.branch()) loose_lanes_[memo] = adopt(made, whole.type());
    return made;
  }

  void if_else(const value& condition, auto&& if_true, auto&& if_false) {
    host_.begin_if(materialize(condition));
    cache_.enter_branch();
    if_true();
    cache_.leave_branch();
    host_.begin_else();
    cache_.enter_branch();
    if_false();
    cache_.leave_branch();
    host_.end_if();
  }

  Host& host_;
  cache cache_;
  std::vector<value> loose_lanes_;
  std::vector<handle> parts_;
  bool at_entry_ = false;
};

}  // namespace shlower::detail

// ---- shlower/ops/reference.hpp
// Accesses through a path such as `lights[i].m[2]`.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace shlower {

// Selects a member, an element, a column or a lane. A member is always chosen by `constant`.
template <class V>
struct path_step {
  std::uint32_t constant = 0;
  std::optional<V> index{};  // signed; added to the constant
  std::uint8_t index_bits = 32;
  const layout* cast = nullptr;  // what to take the current place for, before the step

  template <class To>
  path_step<target_t<To>> convert(To& to) const {
    return {constant, convert_optional(to, index, i32.with_bits(index_bits)), index_bits, cast};
  }
};

template <class V>
struct reference {
  resource_kind kind = resource_kind::ubo;
  resource<V> buffer{};
  const layout* root = nullptr;
  std::span<const path_step<V>> path{};
  memory_access access{};  // the variable's and the instruction's; members add their own
  alignment align{};       // what the host knows of the place, beyond what the path shows

  template <class To>
  reference<target_t<To>> convert(To& to) const {
    return {kind, buffer.convert(to), root, to.path(path), access, align};
  }
};

// The type of what a path leads to; `opaque` for an aggregate, and for a path that leads nowhere.
template <class V>
constexpr type type_at(const reference<V>& place) {
  const layout* node = place.root;
  bool is_lane = false;
  for (const path_step<V>& step : place.path) {
    if (step.cast) node = step.cast;
    is_lane = node->kind == layout_kind::vector;
    if (node->kind == layout_kind::structure && step.constant >= node->count) return opaque;
    if (!is_lane) node = node->part(step.constant).content;
  }
  return is_lane ? node->type.scalar() : node->type;
}

template <class V>
struct load_reference {
  static constexpr std::string_view name = "load_reference";
  using result = V;

  reference<V> place;

  template <class To>
  load_reference<target_t<To>> convert(To& to) const {
    return {place.convert(to)};
  }
};

template <class V>
struct store_reference {
  static constexpr std::string_view name = "store_reference";
  using result = void;

  reference<V> place;
  V data;
  std::uint16_t write_mask = all_lanes;

  template <class To>
  store_reference<target_t<To>> convert(To& to) const {
    return {place.convert(to), to(data, type_at(place)), write_mask};
  }
};

template <class V>
struct atomic_reference {
  static constexpr std::string_view name = "atomic_reference";
  using result = V;

  reference<V> place;
  atomic_update<V> update;
  shlower::type type;

  template <class To>
  atomic_reference<target_t<To>> convert(To& to) const {
    return {place.convert(to), update.convert(to, type), type};
  }
};

// The number of elements in the runtime array at `place`.
template <class V>
struct array_length {
  static constexpr std::string_view name = "array_length";
  static constexpr shlower::type type = u32;
  using result = V;

  reference<V> place;

  template <class To>
  array_length<target_t<To>> convert(To& to) const {
    return {place.convert(to)};
  }
};

// A place as a value, for a pointer that is selected, stored or passed on: two 32-bit lanes, its
// buffer's slot and its offset. An element past the end of an array gets the slot 2^32 - 1.
template <class V>
struct locate_reference {
  static constexpr std::string_view name = "locate_reference";
  static constexpr shlower::type type = u32.with_lanes(2);
  using result = V;

  reference<V> place;
  std::uint32_t first_slot = 0;

  template <class To>
  locate_reference<target_t<To>> convert(To& to) const {
    return {place.convert(to), first_slot};
  }
};

// The host's pointer to an image or a sampler that was a member of a loose uniform.
template <class V>
struct member_handle {
  static constexpr std::string_view name = "member_handle";
  static constexpr shlower::type type = opaque;
  using result = V;

  resource<V> handle;

  template <class To>
  member_handle<target_t<To>> convert(To& to) const {
    return {handle.convert(to)};
  }
};

// One side of a copy. A side that no pass lowers is reached through the host's own pointer.
template <class V>
struct copy_side {
  V pointer;
  std::optional<reference<V>> place{};
  memory_access access{};  // used when there is no place

  template <class To>
  copy_side<target_t<To>> convert(To& to) const {
    if (!place) return {to(pointer, opaque), std::nullopt, access};
    return {to(pointer, opaque), place->convert(to), access};
  }
};

template <class V>
struct copy_reference {
  static constexpr std::string_view name = "copy_reference";
  using result = void;

  copy_side<V> to;
  copy_side<V> from;
  std::optional<V> bytes{};  // how much to copy, if the places are arrays of unknown length
  std::uint8_t bytes_bits = 32;

  template <class To>
  copy_reference<target_t<To>> convert(To& converter) const {
    return {to.convert(converter), from.convert(converter),
            convert_optional(converter, bytes, u32.with_bits(bytes_bits)), bytes_bits};
  }
};

// A part of the object at a pointer of the host's.
template <class V>
struct pointer_part {
  V pointer;
  std::span<const path_step<V>> path{};  // each step has a constant or an index, never both
  const layout* shape = nullptr;         // of the object, as on the copy's other side
  std::optional<resource_name> within{};

  template <class To>
  pointer_part<target_t<To>> convert(To& to) const {
    return {to(pointer, opaque), to.path(path), shape, within};
  }
};

// The length of an array whose layout has a `host_length`.
template <class V>
struct read_host_length {
  static constexpr std::string_view name = "read_host_length";
  static constexpr shlower::type type = u32;
  using result = V;

  const layout* shape;

  template <class To>
  read_host_length<target_t<To>> convert(To& /*to*/) const {
    return {shape};
  }
};

// A pointer to a new variable that can hold a whole value.
template <class V>
struct make_temporary {
  static constexpr std::string_view name = "make_temporary";
  static constexpr shlower::type type = opaque;
  using result = V;

  const layout* shape;

  template <class To>
  make_temporary<target_t<To>> convert(To& /*to*/) const {
    return {shape};
  }
};

template <class V>
struct load_part {
  static constexpr std::string_view name = "load_part";
  using result = V;

  pointer_part<V> part;
  shlower::type type;
  memory_access access{};

  template <class To>
  load_part<target_t<To>> convert(To& to) const {
    return {part.convert(to), type, access};
  }
};

template <class V>
struct store_part {
  static constexpr std::string_view name = "store_part";
  using result = void;

  pointer_part<V> part;
  V data;
  shlower::type type;
  memory_access access{};

  template <class To>
  store_part<target_t<To>> convert(To& to) const {
    return {part.convert(to), to(data, type), type, access};
  }
};

}  // namespace shlower

// ---- shlower/core/convert.hpp
// Converts an op's operands where it enters the pipeline and where it leaves.

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace shlower::detail {

// Holds converted paths. An op has at most two, so the buffers take turns.
template <class V>
class path_storage {
 public:
  template <class From>
  std::span<const path_step<V>> convert(std::span<const path_step<From>> path, auto& to) {
    std::vector<path_step<V>>& steps = buffers_[next_];
    next_ ^= 1;
    steps.clear();
    for (const path_step<From>& step : path) steps.push_back(step.convert(to));
    return steps;
  }

 private:
  std::array<std::vector<path_step<V>>, 2> buffers_;
  std::size_t next_ = 0;
};

template <class Builder>
class lifter {
 public:
  using target = typename Builder::value;
  using handle = typename Builder::handle;

  explicit lifter(Builder& b) : b_(b) {}

  target operator()(handle operand, type of) { return b_.lift(operand, of); }

  offset_t<target> offset(handle bytes) {
    offset_t<target> lifted;
    lifted.add(b_.share(b_.lift(bytes, u32)), 1);  // shared, so that a sum is not taken apart for nothing
    return lifted;
  }

  // An array of arrays of resources is one flat array.
  target flat_index(std::span<const outer_index<handle>> outer, handle last) {
    target flat = b_.lift(last, u32);
    for (const outer_index<handle>& each : outer) flat = flat + b_.share(b_.lift(each.index, u32)) * each.stride;
    return flat;
  }

  auto path(std::span<const path_step<handle>> steps) { return paths_.convert(steps, *this); }

 private:
  Builder& b_;
  path_storage<target> paths_;
};

template <class Builder>
class materializer {
 public:
  using target = typename Builder::handle;
  using value = typename Builder::value;

  explicit materializer(Builder& b) : b_(b) {}

  target operator()(const value& operand, type /*of*/) { return b_.materialize(operand); }
  target offset(const offset_t<value>& bytes) { return b_.materialize(bytes.evaluate(b_)); }
  target flat_index(std::span<const outer_index<value>> /*none by now*/, const value& last) {
    return b_.materialize(last);
  }
  auto path(std::span<const path_step<value>> steps) { return paths_.convert(steps, *this); }

 private:
  Builder& b_;
  path_storage<target> paths_;
};

template <class Op, class V>
struct rebind;
template <template <class> class Op, class From, class V>
struct rebind<Op<From>, V> {
  using type = Op<V>;
};
template <class Op, class V>
using rebind_t = typename rebind<Op, V>::type;

template <class Op>
constexpr type result_type(const Op& op) {
  if constexpr (requires { op.type; }) {
    return op.type;
  } else {
    return type_at(op.place);
  }
}

}  // namespace shlower::detail

// ---- shlower/core/report.hpp
// Collects refusals as diagnostics, once each, in the host's own words where it has them.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace shlower::detail {

template <class Host>
struct site {
  instruction_t<Host> instruction;
  std::size_t position;
};

template <class Host>
std::string describe([[maybe_unused]] Host& host, const site<Host>& where) {
  if constexpr (describes_instructions<Host>) {
    return host.describe(where.instruction);
  } else {
    return "instruction " + std::to_string(where.position);
  }
}

template <class Host>
class report {
 public:
  explicit report(Host& host) : host_(host) {}

  // What follows is about this instruction, or about the shader as a whole.
  void move_to(const site<Host>* where) { where_ = where; }

  void add(const refusal& why) {
    diagnostic found{.code = why.code, .reason = std::string(why.reason), .remedy = std::string(why.remedy)};
    if (where_) found.position = where_->position;
    if (why.resource) found.resource = describe(*why.resource);

    for (auto it = all_.rbegin(); it != all_.rend() && it->position == found.position; ++it) {
      if (it->reason == found.reason && it->resource == found.resource) return;
    }
    if (where_) found.instruction = detail::describe(host_, *where_);
    all_.push_back(std::move(found));
  }

  bool empty() const { return all_.empty(); }

  std::vector<diagnostic> take() {
    std::ranges::stable_sort(all_, {}, &diagnostic::position);
    return std::move(all_);
  }

 private:
  std::string describe(resource_name resource) {
    if constexpr (describes_resources<Host>) {
      return host_.describe(resource);
    } else {
      return std::string(name_of(resource.kind)) + " " + std::to_string(resource.id);
    }
  }

  Host& host_;
  const site<Host>* where_ = nullptr;
  std::vector<diagnostic> all_;
};

}  // namespace shlower::detail

// ---- shlower/core/plan.hpp
// What stages decide between the survey and the rewrite. Planning does not change the shader.

#include <array>
#include <cstddef>
#include <span>

namespace shlower {

// What one stage notes in `start` for all the others.
struct pipeline_facts {
  std::uint32_t buffer_alignment = default_buffer_alignment;
  bool ssbos_are_unchecked = false;
};

// Stages plan in order, so each sees what the earlier ones decided.
template <class Host>
class planner {
 public:
  planner(Host& host, std::span<resource_declaration> resources, detail::report<Host>& problems)
      : host_(host), resources_(resources), problems_(problems) {}

  // For reading only.
  Host& host() const { return host_; }
  std::span<const resource_declaration> resources() const { return resources_; }

  void refuse(const refusal& why) { problems_.add(why); }

  // Changing a kind's representation also refuses every escape of that kind.
  void represent(resource_kind kind, representation form) { forms_[static_cast<std::size_t>(kind)] = form; }
  representation form_of(resource_kind kind) const { return forms_[static_cast<std::size_t>(kind)]; }

  // For a stage's `start`: later stages see these resources as the other kind.
  void redeclare(resource_kind from, resource_kind to) {
    for (resource_declaration& each : resources_) each.kind = each.kind == from ? to : each.kind;
  }

  pipeline_facts facts;

 private:
  Host& host_;
  std::span<resource_declaration> resources_;
  detail::report<Host>& problems_;
  std::array<representation, resource_kind_count> forms_{};
};

// What a stage's `plan` returns. One that withdraws takes no part in the rewrite.
enum class participation : bool { withdraw, take_part };

}  // namespace shlower

// ---- shlower/core/survey_builder.hpp
// The builder that rules run on during the survey. It neither folds nor emits, so a rule takes its
// most general path, and everything that could refuse the shader does so before anything changes.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace shlower::detail {

template <class Host>
class survey_builder {
 public:
  using host_type = Host;
  using handle = value_t<Host>;
  static constexpr bool is_survey = true;

  class value {
   public:
    using symbolic_offset = basic_offset<value>;

    value() = default;
    value(survey_builder& owner, shlower::type of, std::optional<bool> truth = {})
        : builder_(&owner), type_(of), truth_(truth) {}

    shlower::type type() const { return type_; }
    survey_builder& builder() const { return *builder_; }
    // Only a rule's own true or false is known, so that a check which is off asks for no branch.
    std::optional<std::uint64_t> literal() const { return truth_; }

   private:
    survey_builder* builder_ = nullptr;
    shlower::type type_;
    std::optional<bool> truth_;
  };

  explicit survey_builder(report<Host>& problems) : problems_(problems) {}

  void refuse(const refusal& why) { problems_.add(why); }

  value placeholder(type of) { return {*this, of}; }
  value lift(handle /*operand*/, type of) { return placeholder(of); }
  value constant(type of, std::uint64_t bits) {
    return of == boolean ? value(*this, of, bits != 0) : vector_result(of);
  }
  value alu(alu_op /*op*/, type to, const auto&... /*operands*/) { return vector_result(to); }

  static std::uint64_t split_constant(value& /*index*/) { return 0; }
  static value share(value operand) { return operand; }
  static value unshare(value operand) { return operand; }

  value vector(unsigned count, auto&& make) {
    type scalar;
    for (unsigned i = 0; i < count; ++i) scalar = make(i).type();
    if (count > 1) require<compose_vector<handle>>();
    return placeholder(scalar.with_lanes(count));
  }

  value lane(const value& whole, unsigned /*index*/) {
    if (whole.type().lanes > 1) require<extract_lane<handle>>();
    return placeholder(whole.type().scalar());
  }

  value aggregate(const layout& shape, auto&& make) {
    for (std::uint32_t i = 0; i < shape.count; ++i) make(i);
    require<compose_aggregate<handle>>();
    return placeholder(opaque);
  }

  value part(const value& /*whole*/, const layout& shape, std::uint32_t index) {
    require<extract_part<handle>>();
    return placeholder(shape.part(index).content->type);
  }

  auto branch(const value& condition, auto&& if_true, auto&& if_false) {
    if (const auto known = condition.literal()) return *known != 0 ? if_true() : if_false();
    if constexpr (!has_branches<Host>) {
      refuse({error_code::missing_capability, "this needs a branch, and the host cannot add one",
              "add begin_if, begin_else, end_if and phi to the adapter"});
    }
    if_false();
    return if_true();
  }

  void loop(const value& /*count*/, auto&& body) {
    if constexpr (!has_loops<Host>) {
      refuse({error_code::missing_capability, "this needs a loop, and the host cannot add one",
              "add begin_loop and end_loop to the adapter"});
    }
    body(placeholder(u32));
  }

  value read_once(const auto& /*read*/, std::size_t /*stage*/, auto&& make) { return make(); }

  template <class Op>
  void require() {
    if constexpr (!emits<Host, Op>) refuse_missing(Op::name);
  }

 private:
  value vector_result(type of) {
    if (of.lanes > 1) {
      require<compose_vector<handle>>();
      if (!has_vector_alu<Host>) require<extract_lane<handle>>();
    }
    return placeholder(of);
  }

  void refuse_missing(std::string_view op) {
    const std::string name(op);
    refuse({error_code::missing_emitter, "the host cannot emit " + name,
            "add emit(const " + name + "<value>&) to the adapter, or a later pass that lowers it"});
  }

  report<Host>& problems_;
};

}  // namespace shlower::detail

// ---- shlower/core/pipeline.hpp
// Passes, fused at compile time. An op goes to the first stage that has a rule for it, what that
// rule emits goes to the stages after it, and what no stage takes goes to the host.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace shlower {

struct trace_event {
  std::string_view instruction;  // the one being rewritten
  std::string_view stage;        // a pass's name, or "host"
  std::string_view op;           // what the stage was given
  unsigned depth;                // 0 for the instruction's own op, 1 for what its rule emitted, and so on
};

using trace_hook = std::function<void(const trace_event&)>;

namespace detail {

// What a rule knows as `b`.
template <class Pipeline, std::size_t Stage>
class rule_builder {
  using base = typename Pipeline::builder_type;

 public:
  using value = typename base::value;
  static constexpr bool can_branch = has_branches<typename base::host_type>;
  static constexpr bool can_loop = has_loops<typename base::host_type>;

  explicit rule_builder(Pipeline& pipeline) : pipeline_(pipeline) {}

  template <class Op>
  typename Op::result emit(const Op& op) {
    const auto send = [&] { return pipeline_.template send<Stage + 1>(op); };
    if constexpr (descriptor_read<Op>) {
      return core().read_once(op, Stage, send);
    } else {
      return send();
    }
  }

  // For a value that is the same throughout a shader, and that `key` names as a descriptor read would.
  value once(const descriptor_read auto& key, auto&& make) { return core().read_once(key, Stage, make); }

  const pipeline_facts& facts() const { return pipeline_.facts(); }

  // Whether a later stage or the host would take the op.
  template <class Op>
  bool can_emit(const Op& op) const {
    return emits<typename base::host_type, rebind_t<Op, typename base::handle>> ||
           pipeline_.template claims<Stage + 1>(op);
  }

  // Refuses the shader, and gives a stand-in for the rule to return. Whether a rule refuses must not
  // depend on what folds, since only the survey can refuse.
  value refuse([[maybe_unused]] const refusal& why, type of = u32) {
    if constexpr (base::is_survey) core().refuse(why);
    return constant(of.scalar(), 0);
  }

  value constant(type of, std::uint64_t bits) { return core().constant(of, bits); }
  value vector(unsigned lanes, auto&& make_lane) { return core().vector(lanes, make_lane); }
  value aggregate(const layout& shape, auto&& make_part) { return core().aggregate(shape, make_part); }
  value part(const value& whole, const layout& shape, std::uint32_t index) { return core().part(whole, shape, index); }
  value share(const value& operand) { return core().share(operand); }
  value unshare(const value& operand) { return core().unshare(operand); }

  auto branch(const value& condition, auto&& if_true, auto&& if_false) {
    return core().branch(condition, if_true, if_false);
  }
  void when(const value& condition, auto&& action) {
    branch(condition, action, [] {});
  }

  void loop(const value& count, auto&& body) { core().loop(count, body); }

  // Like `branch`, for sides that are harmless to compute when they are not wanted.
  value choose(const value& condition, auto&& if_true, auto&& if_false) {
    if (can_branch || condition.literal()) return branch(condition, if_true, if_false);
    const value first = if_true();
    return select(condition, first, if_false());
  }

 private:
  base& core() { return pipeline_.builder(); }

  Pipeline& pipeline_;
};

// `Stages` is a tuple of optional stages, which ends with `legalize`.
template <class Builder, class Stages>
class pipeline {
  static constexpr std::size_t stage_count = std::tuple_size_v<Stages>;
  using handle = typename Builder::handle;

  template <std::size_t Stage>
  using stage_t = typename std::tuple_element_t<Stage, Stages>::value_type;

  template <std::size_t Stage, class Op>
  static constexpr bool has_rule = requires(stage_t<Stage>& stage, rule_builder<pipeline, Stage>& b,
                                            const rebind_t<Op, typename Builder::value>& op) {
    stage.rewrite(b, op);
  };

 public:
  using builder_type = Builder;

  pipeline(Builder& b, Stages& stages, const pipeline_facts& facts)
      : b_(b), facts_(facts), stages_(stages), lifter_(b), materializer_(b) {}

  Builder& builder() { return b_; }
  const pipeline_facts& facts() const { return facts_; }

  void trace(const trace_hook& hook, std::string_view instruction) {
    hook_ = &hook;
    instruction_ = instruction;
  }

  // Whether a pass, from `Stage` on, would rewrite the op.
  template <std::size_t Stage = 0, class Op>
  bool claims(const Op& op) const {
    if constexpr (Stage + 1 >= stage_count) {
      return false;
    } else {
      return matches<Stage>(op) || claims<Stage + 1>(op);
    }
  }

  // Whether any pass has a rule for such ops. No code is made for the others.
  template <class Op>
  static constexpr bool handles = []<std::size_t... Stage>(std::index_sequence<Stage...>) {
    return (has_rule<Stage, Op> || ...);
  }
  (std::make_index_sequence<stage_count - 1>{});

  // Takes an op over host values.
  template <class Op>
  auto run(const Op& op) {
    return send<0>(op.convert(lifter_));
  }

  template <std::size_t Stage, class Op>
  typename Op::result send(const Op& op) {
    if constexpr (Stage == stage_count) {
      return leave(op);
    } else {
      auto& stage = std::get<Stage>(stages_);
      if constexpr (has_rule<Stage, Op>) {
        if (matches<Stage>(op)) {
          const trace_level level(*this, stage_name<Stage>(), Op::name);
          rule_builder<pipeline, Stage> b(*this);
          return stage->rewrite(b, op);
        }
      }
      // A stage can adjust an op that passes by, without being a reason to rewrite its instruction.
      if constexpr (requires { stage->amend(op); }) {
        if (stage) return send<Stage + 1>(stage->amend(op));
      }
      return send<Stage + 1>(op);
    }
  }

 private:
  class trace_level {
   public:
    trace_level(pipeline& owner, std::string_view stage, std::string_view op) : owner_(owner) {
      if (!Builder::is_survey && owner.hook_) (*owner.hook_)({owner.instruction_, stage, op, owner.depth_++});
    }
    trace_level(const trace_level&) = delete;
    trace_level& operator=(const trace_level&) = delete;
    ~trace_level() {
      if (!Builder::is_survey && owner_.hook_) --owner_.depth_;
    }

   private:
    pipeline& owner_;
  };

  template <std::size_t Stage>
  static constexpr std::string_view stage_name() {
    if constexpr (requires { stage_t<Stage>::name; }) return stage_t<Stage>::name;
    return "unnamed pass";
  }

  template <std::size_t Stage, class Op>
  bool matches([[maybe_unused]] const Op& op) const {
    const auto& stage = std::get<Stage>(stages_);
    if constexpr (!has_rule<Stage, Op>) {
      return false;
    } else if constexpr (requires { stage->matches(op); }) {
      return stage && stage->matches(op);
    } else {
      return stage.has_value();
    }
  }

  template <class Op>
  typename Op::result leave([[maybe_unused]] const Op& op) {
    using host_op = rebind_t<Op, handle>;
    if constexpr (Builder::is_survey) {
      b_.template require<host_op>();
      if constexpr (yields_value<Op>) return b_.placeholder(result_type(op));
    } else if constexpr (!emits<typename Builder::host_type, host_op>) {
      if constexpr (yields_value<Op>) return b_.constant(u32, 0);  // not reached: the survey refuses
    } else {
      const trace_level level(*this, "host", Op::name);
      if constexpr (yields_value<Op>) {
        return b_.adopt(b_.host().emit(op.convert(materializer_)), result_type(op));
      } else {
        b_.host().emit(op.convert(materializer_));
      }
    }
  }

  Builder& b_;
  const pipeline_facts& facts_;
  Stages& stages_;
  lifter<Builder> lifter_;
  materializer<Builder> materializer_;
  const trace_hook* hook_ = nullptr;
  std::string_view instruction_;
  unsigned depth_ = 0;
};

}  // namespace detail
}  // namespace shlower

// ---- shlower/core/lower.hpp
// `lower`: survey, plan, rewrite. Only the last changes the shader, and it cannot fail.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace shlower {

// The pass if `wanted`, else nothing: a choice made at run time.
template <class Pass>
std::optional<Pass> when(bool wanted, const Pass& pass) {
  return wanted ? std::optional(pass) : std::nullopt;
}

namespace detail {

// A pass that keeps state during a run has `start`, which makes the stage that holds it.
template <class Pass, class Host>
auto start_stage(const std::optional<Pass>& pass, planner<Host>& plan) {
  if constexpr (requires { pass->start(plan); }) {
    return pass ? std::optional(pass->start(plan)) : std::nullopt;
  } else {
    return pass;
  }
}

template <class Pass, class Host>
auto start_stage(const Pass& pass, planner<Host>& plan) {
  return start_stage(std::optional(pass), plan);
}

template <class Host, class Stages>
class lowering {
 public:
  lowering(Host& host, Stages& stages, planner<Host>& plan, report<Host>& problems)
      : host_(host), stages_(stages), plan_(plan), problems_(problems) {}

  result run(const trace_hook& trace) {
    survey();
    plan();
    if (!problems_.empty()) return {.diagnostics = problems_.take()};

    result done;
    done.changed = declare();
    done.rewritten = rewrite(trace);
    done.changed = done.changed || done.rewritten != 0;
    if (done.changed) host_.finish();
    return done;
  }

 private:
  struct task {
    site<Host> at;
    scope where;
  };

  using survey_pipeline = pipeline<survey_builder<Host>, Stages>;

  template <class Op>
  static constexpr bool handles = [] {
    if constexpr (!std::is_same_v<Op, escape>) return survey_pipeline::template handles<Op>;
    return false;
  }();

  void for_each_stage(auto&& action) {
    std::apply([&](auto&... stage) { ((stage ? action(stage) : void()), ...); }, stages_);
  }

  void survey() {
    survey_builder<Host> b(problems_);
    survey_pipeline rules(b, stages_, plan_.facts);
    std::size_t position = 0;
    host_.for_each_instruction([&](instruction_t<Host> instruction) {
      const site<Host> at{instruction, position++};
      host_.decode(instruction, [&]<class Op>(const Op& op) {
        if constexpr (std::is_same_v<Op, escape>) {
          escapes_.emplace_back(at, op);
        } else if constexpr (handles<Op>) {
          if (!rules.claims(op)) return;
          problems_.move_to(&at);
          rules.run(op);
          problems_.move_to(nullptr);
          tasks_.push_back({at, scope_of(at)});
        }
      });
    });
  }

  scope scope_of(const site<Host>& at) {
    if constexpr (has_scopes<Host>) {
      return host_.scope_of(at.instruction);
    } else {
      return {.function = static_cast<std::uint32_t>(at.position)};
    }
  }

  void plan() {
    for_each_stage([&](auto& stage) {
      if constexpr (requires { stage->plan(plan_); }) {
        if (stage->plan(plan_) == participation::withdraw) stage.reset();
      }
    });
    for (const auto& [at, use] : escapes_) {
      if (plan_.form_of(use.resource.kind) == representation::unchanged) continue;
      problems_.move_to(&at);
      problems_.add({error_code::unknown_use, use.reason, use.remedy, use.resource});
    }
    problems_.move_to(nullptr);
  }

  // Returns whether any declaration changed.
  bool declare() {
    bool changed = false;
    if constexpr (changes_declarations<Host>) {
      for (std::size_t index = 0; index < resource_kind_count; ++index) {
        const auto kind = static_cast<resource_kind>(index);
        if (plan_.form_of(kind) != representation::unchanged) changed |= host_.represent(kind, plan_.form_of(kind));
      }
    }
    for_each_stage([&](auto& stage) {
      if constexpr (requires { stage->declare(host_); }) {
        stage->declare(host_);
        changed = true;
      }
    });
    return changed;
  }

  std::size_t rewrite(const trace_hook& trace) {
    builder<Host> b(host_);
    pipeline<builder<Host>, Stages> rules(b, stages_, plan_.facts);
    std::size_t rewritten = 0;
    std::string text;
    for (const task& next : tasks_) {
      host_.decode(next.at.instruction, [&]<class Op>([[maybe_unused]] const Op& op) {
        if constexpr (handles<Op>) {
          if (!rules.claims(op)) return;  // its stage has withdrawn
          if (trace) rules.trace(trace, text = describe(host_, next.at));
          b.begin_instruction(next.where);
          replace(rules, next.at.instruction, op);
          ++rewritten;
        }
      });
    }
    return rewritten;
  }

  template <class Op>
  void replace(auto& rules, instruction_t<Host> instruction, const Op& op) {
    host_.insert_before(instruction);
    if constexpr (yields_value<Op>) {
      host_.replace(instruction, rules.builder().materialize(rules.run(op)));
    } else {
      rules.run(op);
      host_.remove(instruction);
    }
  }

  Host& host_;
  Stages& stages_;
  planner<Host>& plan_;
  report<Host>& problems_;
  std::vector<task> tasks_;
  std::vector<std::pair<site<Host>, escape>> escapes_;
};

}  // namespace detail

// As `lower`, and tells `trace` of each op that a stage or the host is given.
template <class Shader, class... Passes>
result lower_traced(Shader& shader, const trace_hook& trace, const Passes&... passes) {
  if constexpr (!check_traits<Shader>()) {
    return {};
  } else {
    using host_type = ir_traits<Shader>;
    host_type host(shader);
    detail::report<host_type> problems(host);
    if constexpr (checks_input<host_type>) {
      host.check([&](const refusal& why) { problems.add(why); });
      if (!problems.empty()) return {.diagnostics = problems.take()};
    }

    std::vector<resource_declaration> resources;
    if constexpr (lists_resources<host_type>) {
      host.for_each_resource([&](const resource_declaration& found) { resources.push_back(found); });
    }
    planner<host_type> plan(host, resources, problems);
    std::tuple stages{detail::start_stage(passes, plan)..., std::optional(detail::legalize<host_type>(host))};
    if (!problems.empty()) return {.diagnostics = problems.take()};
    return detail::lowering(host, stages, plan, problems).run(trace);
  }
}

// Runs the passes, in this order, in one walk over the shader.
template <class Shader, class... Passes>
result lower(Shader& shader, const Passes&... passes) {
  return lower_traced(shader, {}, passes...);
}

}  // namespace shlower

// ---- shlower/data/layout_pool.hpp
// Storage for layouts that are built at run time. What it returns lives as long as the pool.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <span>
#include <vector>

namespace shlower {

namespace detail {

template <class T>
class arena {
 public:
  arena() = default;
  arena(const arena&) = delete;  // a copy would point into the original
  arena(arena&&) noexcept = default;
  arena& operator=(const arena&) = delete;
  arena& operator=(arena&&) noexcept = default;
  ~arena() = default;

  std::span<T> copy(std::span<const T> items) {
    if (chunks_.empty() || chunks_.front().capacity() - chunks_.front().size() < items.size()) {
      chunk_size_ *= 2;
      chunks_.emplace_front().reserve(std::max(chunk_size_, items.size()));
    }
    std::vector<T>& chunk = chunks_.front();
    chunk.insert(chunk.end(), items.begin(), items.end());
    return std::span(chunk).last(items.size());
  }

 private:
  std::forward_list<std::vector<T>> chunks_;
  std::size_t chunk_size_ = 8;
};

}  // namespace detail

class layout_pool {
 public:
  layout& vector(type vector, packing rule) { return keep(vector_layout(vector, rule)); }

  layout& matrix(type column, std::uint32_t columns, matrix_order order, packing rule,
                 std::optional<std::uint32_t> stride = {}) {
    return keep(matrix_layout(keep(column_layout(column, columns, order, rule, stride)), columns, order, rule, stride));
  }

  layout& array(const layout& element, std::uint32_t count, packing rule, std::optional<std::uint32_t> stride = {}) {
    return keep(array_layout(element, count, rule, stride));
  }

  // An array whose length only the host knows. It counts as very long.
  layout& host_sized_array(const layout& element, packing rule, std::optional<std::uint32_t> stride = {}) {
    layout& made = array(element, 0, rule, stride);
    made.host_length = true;
    made.vectors = element.vectors != 0 ? layout_size_limit : 0;
    made.loop_vectors = element.loop_vectors;
    return made;
  }

  // The rule places the members.
  layout& structure(std::span<const member_layout> members, packing rule) {
    return keep(struct_layout(members_.copy(members), rule));
  }

  // The members keep the offsets that the host gave them.
  layout& placed_structure(std::span<const member_layout> members) {
    return keep(placed_struct_layout(members_.copy(members), packing::scalar));
  }

 private:
  layout& keep(const layout& node) { return nodes_.copy({&node, 1}).front(); }

  detail::arena<layout> nodes_;
  detail::arena<member_layout> members_;
};

}  // namespace shlower

// ---- shlower/passes/lower_descriptors.hpp
// Serves the descriptor reads of earlier passes from one UBO, the table.
//
// The table starts with the two pages. Each SSBO, image and sampler that those passes lower follows,
// whether the shader uses it or not: where the caller fixed it, or else in the order declared. An
// array has its entries in a row.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace shlower {

constexpr std::uint32_t table_entry_bytes(resource_kind kind) {
  switch (kind) {
    case resource_kind::ssbo: return buffer_descriptor::bytes;
    case resource_kind::image: return image_descriptor::bytes;
    case resource_kind::sampler: return sampler_descriptor::bytes;
    default: return 0;
  }
}

struct lower_descriptors {
  std::uint32_t size_limit = 16384;  // what every Vulkan device allows a UBO

  // Reach the table by a 64-bit address in the push constants, at this offset, instead of binding it.
  std::optional<std::uint32_t> push_constant_offset{};

  class stage;
  template <class Host>
  stage start(planner<Host>& plan) const;
};

class lower_descriptors::stage {
 public:
  static constexpr std::string_view name = "lower_descriptors";

  template <class Host>
  stage(const lower_descriptors& options, planner<Host>& plan)
      : options_(options), buffer_alignment_(plan.facts.buffer_alignment) {
    static_assert(
        requires(Host & host) { std::uint32_t(host.declare(descriptor_table{})); },
        "shlower: lower_descriptors needs `std::uint32_t declare(const descriptor_table&)` in ir_traits");
    if constexpr (requires { plan.host().reserved_table_bytes(); }) reserved_ = plan.host().reserved_table_bytes();
    for (const resource_declaration& declared : plan.resources()) {
      if (table_entry_bytes(declared.kind) == 0) continue;
      const std::size_t* shared =
          declared.alias_of ? positions_.find(key({declared.kind, *declared.alias_of})) : nullptr;
      const std::size_t position = shared ? *shared : entries_.size();
      if (!shared) entries_.push_back({{declared.kind, declared.id}, declared.fixed_offset.value_or(unplaced)});
      // An alias may be too long for the place that the first one fits.
      if (shared && declared.count > entries_[position].count && !declared.fixed_offset)
        entries_[position].offset = unplaced;
      if (declared.lacks_place) entries_[position].offset = missing;
      entries_[position].count = std::max(entries_[position].count, declared.count);
      positions_.assign(key({declared.kind, declared.id}), position);
    }
  }

  participation plan(auto& plan) {
    bool is_needed = reads_pages_;
    for (const bool is_fixed : {true, false}) {
      for (table_entry& entry : entries_) {
        const resource_kind kind = entry.resource.kind;
        const bool is_lowered = is_read_[static_cast<std::size_t>(kind)] || plan.form_of(kind) > representation::bytes;
        if (!is_lowered || (entry.offset != unplaced) != is_fixed) continue;
        if (entry.offset == missing) {
          plan.refuse(lacks_place(entry.resource));
          continue;
        }
        if (!is_fixed) entry.offset = static_cast<std::uint32_t>(size_ = std::max<std::uint64_t>(size_, reserved_));
        if (entry.offset < pages_descriptor::bytes || entry.offset % row_bytes != 0) {
          plan.refuse({error_code::invalid_option, "its given table offset is not a multiple of 16 after the pages",
                       "correct the layout", entry.resource});
        }
        size_ = std::max(size_, entry.offset + std::uint64_t{entry.count} * table_entry_bytes(kind));
        placed_.push_back(entry);
        is_needed = true;
      }
    }
    if (size_ > options_.size_limit) {
      plan.refuse({error_code::limit_exceeded, "the descriptor table is larger than its size limit",
                   "raise the limit, or make the arrays of resources shorter"});
    }
    if (is_needed && options_.push_constant_offset) check_push_constants(plan, *options_.push_constant_offset);
    return is_needed ? participation::take_part : participation::withdraw;
  }

  void declare(auto& host) {
    table_ = host.declare(
        descriptor_table{static_cast<std::uint32_t>(size_), placed_, buffer_alignment_, options_.push_constant_offset});
  }

  template <class V>
  V rewrite(auto& b, const read_page_address<V>& read) {
    reads_pages_ = true;
    return load<V>(b, offset_t<V>() + 4 * page_address_word(read.which), read.type);
  }
  template <class V>
  V rewrite(auto& b, const read_ssbo_address<V>& read) {
    return load_word(b, resource_kind::ssbo, read.source, buffer_address_word, read.type);
  }
  template <class V>
  V rewrite(auto& b, const read_ssbo_size<V>& read) {
    return load_word(b, resource_kind::ssbo, read.source, buffer_size_word, read.type);
  }
  template <class V>
  V rewrite(auto& b, const read_image_word<V>& read) {
    return load_word(b, resource_kind::image, read.source, read.word, read.type);
  }
  template <class V>
  V rewrite(auto& b, const read_sampler_word<V>& read) {
    return load_word(b, resource_kind::sampler, read.source, read.word, read.type);
  }

 private:
  // In place of an offset. They are aligned like one, since the survey computes with them.
  static constexpr std::uint32_t unplaced = 0xFFFFFFF0;
  static constexpr std::uint32_t missing = 0xFFFFFFE0;

  template <class V>
  struct table_address {
    static constexpr shlower::type type = address64;
    resource<V> source{};
    static constexpr std::uint32_t field() { return 0xF00; }
  };

  static void check_push_constants(auto& plan, std::uint32_t offset) {
    if (offset % 4 != 0)
      plan.refuse(
          {error_code::invalid_option, "the table's push-constant offset is not a multiple of 4", "choose another"});
    unsigned blocks = 0;
    for (const resource_declaration& each : plan.resources()) {
      if (each.kind != resource_kind::push_constant || !each.content) continue;
      const resource_name block{each.kind, each.id};
      const auto overlaps = [&](const member_layout& member) {
        return offset < member.offset + member.content->size && member.offset < std::uint64_t{offset} + 8;
      };
      if (plan.form_of(each.kind) != representation::bytes) {
        plan.refuse({error_code::missing_pass, "the table's address cannot join a block that is not lowered",
                     "have lower_references lower push constants", block});
      } else if (++blocks > 1 || std::ranges::any_of(each.content->members, overlaps)) {
        plan.refuse({error_code::invalid_option, "the table's address overlaps a member, or there are several blocks",
                     "choose another offset, or bind the table", block});
      }
    }
  }

  static std::array<std::uint64_t, 1> key(resource_name resource) {
    return {std::uint64_t{resource.id} << 8 | static_cast<std::uint8_t>(resource.kind)};
  }

  template <class V>
  V load_word(auto& b, resource_kind kind, const resource<V>& source, std::uint32_t word, type of) {
    const std::size_t* position = positions_.find(key({kind, source.id}));
    if (!position || source.index_is_handle) {
      return b.refuse({error_code::missing_capability, "only a declared resource has an entry in the table",
                       "list it in for_each_resource", resource_name{kind, source.id}},
                      of);
    }
    is_read_[static_cast<std::size_t>(kind)] = true;
    offset_t<V> offset;
    offset += entries_[*position].offset + 4 * word;
    if (source.index) offset.add(*source.index, table_entry_bytes(kind));
    return load<V>(b, offset, of);
  }

  template <class V>
  V load(auto& b, const offset_t<V>& offset, type of) const {
    constexpr memory_access constant{qualifiers::readonly | qualifiers::reorderable};
    if (const std::optional<std::uint32_t> pushed = options_.push_constant_offset) {
      const V table = b.once(table_address<V>{}, [&] {
        return b.emit(load_ssbo<V>{
            {table_}, offset_t<V>() + *pushed, address64, {4}, constant, {}, resource_kind::push_constant});
      });
      return b.emit(load_global<V>{table + offset.evaluate(b), of, offset.align().capped(row_bytes), constant});
    }
    return b.emit(load_ubo<V>{
        {table_}, offset, of, offset.align(), {qualifiers::reorderable}, 0, static_cast<std::uint32_t>(size_)});
  }

  lower_descriptors options_;
  std::uint32_t buffer_alignment_;
  std::vector<table_entry> entries_;
  std::vector<table_entry> placed_;
  detail::flat_map<1, std::size_t> positions_;
  std::array<bool, resource_kind_count> is_read_{};
  bool reads_pages_ = false;
  std::uint64_t size_ = pages_descriptor::bytes;
  std::uint32_t reserved_ = 0;  // by other shaders that share the table
  std::uint32_t table_ = 0;
};

template <class Host>
lower_descriptors::stage lower_descriptors::start(planner<Host>& plan) const {
  return {*this, plan};
}

}  // namespace shlower

// ---- shlower/ops/image.hpp
// Accesses to images, and to the texel buffers that they become.

#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower {

enum class image_dimension : std::uint8_t { d1, d2, d3, rectangle, cube };

struct image_shape {
  image_dimension dimension = image_dimension::d2;
  bool arrayed = false;
  bool multisampled = false;

  // The coordinates before the layer.
  constexpr unsigned axes() const {
    if (dimension == image_dimension::d1) return 1;
    return dimension == image_dimension::d3 || dimension == image_dimension::cube ? 3 : 2;
  }
};

// A place in an image: the axes, then the layer or the projective divisor. Spare lanes are ignored.
template <class V>
struct image_place {
  resource<V> image;
  image_shape shape;
  V coordinates;
  type coordinate_type;
  std::optional<V> offset{};  // in texels: one signed 32-bit lane for each axis

  template <class To>
  image_place<target_t<To>> convert(To& to) const {
    return {image.convert(to), shape, to(coordinates, coordinate_type), coordinate_type,
            convert_optional(to, offset, i32.with_lanes(shape.axes()))};
  }
};

template <class V>
struct load_image {
  static constexpr std::string_view name = "load_image";
  using result = V;

  image_place<V> place;
  shlower::type type;
  std::optional<V> level{};
  bool is_fetch = false;  // from a sampled image, which nothing writes
  memory_access access{};

  template <class To>
  load_image<target_t<To>> convert(To& to) const {
    return {place.convert(to), type, convert_optional(to, level, u32), is_fetch, access};
  }
};

template <class V>
struct store_image {
  static constexpr std::string_view name = "store_image";
  using result = void;

  image_place<V> place;
  V data;
  shlower::type type;
  std::optional<V> level{};
  memory_access access{};

  template <class To>
  store_image<target_t<To>> convert(To& to) const {
    return {place.convert(to), to(data, type), type, convert_optional(to, level, u32), access};
  }
};

// It names no level: a descriptor holds one level and one filter, so every choice of level, bias or
// gradient gives the same texels.
template <class V>
struct sample_image {
  static constexpr std::string_view name = "sample_image";
  using result = V;

  image_place<V> place;
  resource<V> sampler;
  shlower::type type;
  bool projective = false;
  memory_access access{};

  template <class To>
  sample_image<target_t<To>> convert(To& to) const {
    return {place.convert(to), sampler.convert(to), type, projective, access};
  }
};

enum class image_property : std::uint8_t { size, levels };

template <class V>
struct query_image {
  static constexpr std::string_view name = "query_image";
  using result = V;

  resource<V> image;
  image_shape shape;
  image_property property;
  shlower::type type;

  template <class To>
  query_image<target_t<To>> convert(To& to) const {
    return {image.convert(to), shape, property, type};
  }
};

// `buffer` is the result of a `read_texel_buffer`.
template <class V>
struct load_texel {
  static constexpr std::string_view name = "load_texel";
  using result = V;

  V buffer;
  V element;
  shlower::type type;
  memory_access access{};
  bool is_inside = false;  // the op is reached only for an element of a bound image

  template <class To>
  load_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), type, access, is_inside};
  }
};

template <class V>
struct store_texel {
  static constexpr std::string_view name = "store_texel";
  using result = void;

  V buffer;
  V element;
  V data;
  shlower::type type;
  memory_access access{};
  bool is_inside = false;

  template <class To>
  store_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), to(data, type), type, access, is_inside};
  }
};

}  // namespace shlower

// ---- shlower/passes/array_index.hpp
// An index past the end of an array of resources acts as an unbound resource.

namespace shlower::detail {

template <class V>
constexpr bool needs_index_check(const resource<V>& element) {
  return element.index && element.count != 0 && !element.index_is_handle;
}

template <class V>
class checked_resource {
 public:
  checked_resource(auto& b, const resource<V>& element, bool check = true)
      : safe_(element), exists_(b.constant(boolean, 1)) {
    if (!check || !needs_index_check(element)) return;
    const V index = b.share(*element.index);
    exists_ = index < element.count;
    safe_.index = select(exists_, index, 0);
    safe_.count = 0;
  }

  // The same element, or the first in place of one that does not exist.
  const resource<V>& safe() const { return safe_; }

  // A word of its descriptor, as an unbound resource would have it.
  V or_zero(const V& word) const { return select(exists_, word, 0); }

 private:
  resource<V> safe_;
  V exists_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/addressing.hpp
// An image's descriptor as the shader sees it, and where a texel lies in its buffer.

#include <array>

namespace shlower::detail {

template <class V>
V field_of(const V& word, bit_field field) {
  const V shifted = word >> field.shift;
  return field.shift + field.bits == 32 ? shifted : shifted & low_bits(field.bits);
}

// Coordinates are numbered as in the op: the axes, then the layer.
template <class Builder>
class bound_image {
  using V = typename Builder::value;

 public:
  bound_image(Builder& b, const image_preset& preset, const resource<V>& image, image_shape shape)
      : b_(b), preset_(preset), image_(b, image), shape_(shape) {}

  Builder& builder() const { return b_; }
  image_shape shape() const { return shape_; }
  unsigned coordinates() const { return shape_.axes() + (shape_.arrayed ? 1 : 0); }

  V read(bit_field field) const { return field_of(image_.or_zero(word(field)), field); }
  V buffer() const { return b_.emit(read_texel_buffer<V>{image_.safe()}); }
  V is_bound() const { return is_nonzero(read(preset_.width)); }

  bool is_guarded() const { return Builder::can_branch && !preset_.hardware_checks(); }

  V size(unsigned coordinate) const {
    if (coordinate == 0) return read(preset_.width);
    return read(is_row(coordinate) ? preset_.height : preset_.depth);
  }

  // The element of texel (0, 0, 0).
  V origin() const {
    const V first_layer = read(preset_.first_layer);
    return first_layer * pitch(preset_.slice_pitch);
  }

  // How far `texels` along one coordinate move the element.
  V distance(unsigned coordinate, const V& texels) const {
    if (coordinate == 0) return texels;
    return texels * pitch(is_row(coordinate) ? preset_.row_pitch : preset_.slice_pitch);
  }

 private:
  bool is_row(unsigned coordinate) const { return coordinate == 1 && shape_.axes() > 1; }

  V word(bit_field field) const { return b_.emit(read_image_word<V>{image_.safe(), field.word}); }

  // An unbound image has only coordinates of zero, so its pitches need not be zeroed.
  V pitch(bit_field field) const { return field_of(word(field), field); }

  Builder& b_;
  const image_preset& preset_;
  checked_resource<V> image_;
  image_shape shape_;
};

template <class V>
struct texel_address {
  V element;
  V inside;
};

// A negative coordinate is a huge unsigned one, so one comparison checks both ends.
template <class Builder, class V>
texel_address<V> address_texel(const bound_image<Builder>& image, const image_place<V>& place,
                               const std::optional<V>& level) {
  texel_address<V> at{image.origin(), level ? equal(*level, 0) : image.builder().constant(boolean, 1)};
  for (unsigned i = 0; i < image.coordinates(); ++i) {
    V texel = sresize(lane(place.coordinates, i), u32);
    if (place.offset && i < place.shape.axes()) texel = texel + lane(*place.offset, i);
    at.element = at.element + image.distance(i, texel);
    at.inside = at.inside & (texel < image.size(i));
  }
  return at;
}

}  // namespace shlower::detail

// ---- shlower/passes/images/filtering.hpp
// Nearest and linear filtering of one level, clamped to the edge.
//
// Positions are clamped as floats, before they become integers. So no coordinate can leave the
// image, however large, and NaN acts as zero.

#include <array>

namespace shlower::detail {

template <class Builder>
class texel_filter {
  using V = typename Builder::value;

 public:
  texel_filter(const bound_image<Builder>& image, const sample_image<V>& sample)
      : image_(image), sample_(sample), origin_(image.origin()), buffer_(image.buffer()) {
    const image_place<V>& place = sample.place;
    const auto coordinate = [&](unsigned i) { return fresize(lane(place.coordinates, i), f32); };
    for (unsigned axis = 0; axis < axes(); ++axis) {
      V position = coordinate(axis);
      if (sample.projective) position = position / coordinate(axes());
      if (place.shape.dimension != image_dimension::rectangle) position = position * u2f(image.size(axis));
      // An offset would otherwise be lost in a NaN.
      positions_[axis] = place.offset ? select(equal(position, position), position, 0) : position;
    }
    if (place.shape.arrayed) origin_ = origin_ + distance(axes(), clamp(axes(), round_even(coordinate(axes()))));
  }

  V nearest() const {
    V element = origin_;
    for (unsigned axis = 0; axis < axes(); ++axis) {
      // Adding the offset first could round the position up into the next texel.
      const V position = sample_.place.offset ? floor(positions_[axis]) : positions_[axis];
      element = element + distance(axis, clamp(axis, moved(axis, position)));
    }
    return load(element);
  }

  V linear() const {
    std::array<neighbours, 3> around{};
    for (unsigned axis = 0; axis < axes(); ++axis) {
      const V position = clamp(axis, moved(axis, positions_[axis] - 0.5));
      const V below = floor(position);
      const V weight = position - below;
      const type lane_type = sample_.type.scalar();
      // With `ceil`, a texel of weight zero is never read, so an infinity in it cannot leak.
      around[axis] = {distance(axis, below), distance(axis, ceil(position)), fresize(1.0 - weight, lane_type),
                      fresize(weight, lane_type)};
    }
    return blend(around, axes(), origin_);
  }

 private:
  struct neighbours {
    V low;
    V high;
    V low_weight;
    V high_weight;
  };

  unsigned axes() const { return sample_.place.shape.axes(); }
  V moved(unsigned axis, const V& position) const {
    return sample_.place.offset ? position + s2f(lane(*sample_.place.offset, axis)) : position;
  }
  V distance(unsigned coordinate, const V& position) const { return image_.distance(coordinate, f2u(position)); }
  V clamp(unsigned coordinate, const V& position) const {
    const V last = u2f(usub_sat(image_.size(coordinate), 1));
    return fmin(fmax(position, 0), last);
  }

  V load(const V& element) const {
    const memory_access access = sample_.access.with(qualifiers::readonly | qualifiers::reorderable);
    return image_.builder().emit(load_texel<V>{buffer_, element, sample_.type, access, image_.is_guarded()});
  }

  // Filters along the first `count` axes, from `element`.
  V blend(const std::array<neighbours, 3>& around, unsigned count, const V& element) const {
    if (count == 0) return load(element);
    const neighbours& along = around[count - 1];
    const V low = blend(around, count - 1, element + along.low) * along.low_weight;
    return ffma(blend(around, count - 1, element + along.high), along.high_weight, low);
  }

  const bound_image<Builder>& image_;
  const sample_image<V>& sample_;
  V origin_;
  V buffer_;
  std::array<V, 3> positions_{};
};

}  // namespace shlower::detail

// ---- shlower/passes/lower_images.hpp
// Turns image loads, stores, fetches, samples and queries into texel-buffer accesses.
//
// Out of range, a load gives zeros (with alpha 1 if the format has none) and a store changes nothing,
// as with Vulkan's robustImageAccess2. Nothing is approximated: what the descriptors cannot express
// is refused, here or when they are filled.

#include <optional>
#include <string_view>
#include <type_traits>

namespace shlower {

struct lower_images {
  static constexpr std::string_view name = "lower_images";

  image_preset preset = portable_images;
  std::optional<filter> known_filter{};  // of every sampler; by default each descriptor says

  static participation plan(auto& plan) {
    plan.represent(resource_kind::image, representation::texel_buffer);
    plan.represent(resource_kind::sampler, representation::descriptor);
    return participation::take_part;
  }

  template <class V>
  V rewrite(auto& b, const load_image<V>& load) const {
    if (!accepts(b, load.place)) return b.constant(load.type, 0);
    const detail::bound_image image(b, preset, load.place.image, load.place.shape);
    const detail::texel_address<V> at = detail::address_texel(image, load.place, load.level);
    const V buffer = image.buffer();
    const memory_access access =
        load.access.with(load.is_fetch ? qualifiers::readonly | qualifiers::reorderable : qualifiers::none);
    const auto load_element = [&](const V& element) {
      return b.emit(load_texel<V>{buffer, element, load.type, access, image.is_guarded()});
    };

    if (preset.hardware_checks()) return load_element(select(at.inside, at.element, rejected_element));
    const V outside = missing_texel(b, image, load.type);
    return b.choose(
        at.inside, [&] { return load_element(b.can_branch ? at.element : select(at.inside, at.element, 0)); },
        [&] { return outside; });
  }

  template <class V>
  void rewrite(auto& b, const store_image<V>& store) const {
    if (!accepts(b, store.place)) return;
    const detail::bound_image image(b, preset, store.place.image, store.place.shape);
    const detail::texel_address<V> at = detail::address_texel(image, store.place, store.level);
    const V buffer = image.buffer();
    const auto store_element = [&](const V& element) {
      b.emit(store_texel<V>{buffer, element, store.data, store.type, store.access, image.is_guarded()});
    };

    if (preset.hardware_checks()) return store_element(select(at.inside, at.element, rejected_element));
    b.when(at.inside, [&] { store_element(at.element); });
  }

  template <class V>
  V rewrite(auto& b, const sample_image<V>& sample) const {
    if (!accepts(b, sample.place, sample.projective)) return b.constant(sample.type, 0);
    const detail::bound_image image(b, preset, sample.place.image, sample.place.shape);
    const detail::texel_filter texels(image, sample);
    const V is_linear = filters_linearly(b, sample);
    const auto filtered = [&] {
      return b.choose(
          is_linear, [&] { return texels.linear(); }, [&] { return texels.nearest(); });
    };

    // The hardware rejects every element of an unbound image, but not those of its stand-in.
    if (preset.hardware_checks() && !detail::needs_index_check(sample.place.image)) return filtered();
    return b.choose(image.is_bound(), filtered, [&] { return b.constant(sample.type, 0); });
  }

  template <class V>
  V rewrite(auto& b, const query_image<V>& query) const {
    if (!accepts_shape(b, query.image, query.shape)) return b.constant(query.type, 0);
    const detail::bound_image image(b, preset, query.image, query.shape);
    if (query.property == image_property::levels) return select(image.is_bound(), b.constant(query.type, 1), 0);
    return b.vector(query.type.lanes,
                    [&](unsigned i) { return uresize(image.size(i), query.type.with_kind(scalar_kind::uint)); });
  }

 private:
  template <class V>
  static bool accepts_shape(auto& b, const resource<V>& image, image_shape shape) {
    if (shape.dimension != image_dimension::cube && !shape.multisampled && !(shape.arrayed && shape.axes() == 3))
      return true;
    b.refuse({error_code::unsupported_image_op, "the descriptor holds no cube, multisampled or arrayed 3D image",
              "use a 2D array, or leave images as they are", resource_name{resource_kind::image, image.id}});
    return false;
  }

  template <class V>
  static bool accepts(auto& b, const image_place<V>& place, bool projective = false) {
    if (!accepts_shape(b, place.image, place.shape)) return false;
    const unsigned extra = (place.shape.arrayed ? 1U : 0U) + (projective ? 1U : 0U);
    if (extra < 2 && place.coordinate_type.lanes >= place.shape.axes() + extra) return true;
    b.refuse({error_code::invalid_access, "the coordinates do not fit the image's shape", "validate the shader",
              resource_name{resource_kind::image, place.image.id}});
    return false;
  }

  template <class Builder>
  typename Builder::value missing_texel(Builder& b, const detail::bound_image<Builder>& image, type of) const {
    if (of.lanes < 4) return b.constant(of, 0);
    const auto alpha = select(is_nonzero(image.read(*preset.lacks_alpha)), number(b, of.scalar(), 1), 0);
    return b.vector(of.lanes, [&](unsigned i) { return i == 3 ? alpha : b.constant(of.scalar(), 0); });
  }

  // Integer texels cannot be blended, whatever the sampler says.
  template <class V>
  V filters_linearly(auto& b, const sample_image<V>& sample) const {
    if (!sample.type.is_float()) return b.constant(boolean, 0);
    if (known_filter) return b.constant(boolean, known_filter == filter::linear ? 1 : 0);
    const detail::checked_resource<V> sampler(b, sample.sampler);
    const V word = sampler.or_zero(b.emit(read_sampler_word<V>{sampler.safe(), preset.linear.word}));
    return is_nonzero(word & (low_bits(preset.linear.bits) << preset.linear.shift));
  }
};

}  // namespace shlower

// ---- shlower/ops/tile.hpp
// Accesses that the host makes itself, such as a cooperative-matrix load. The passes say where, and
// check the whole extent; the host repeats the instruction that is being rewritten at that place.

#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower {

// A matrix stored line by line. The operands are the same in all invocations that take part.
template <class V>
struct tile_shape {
  V rows;
  V columns;
  V by_columns;  // 0 or 1
  V stride;      // between lines, in `stride_unit` bytes
  std::uint32_t stride_unit;
  std::uint32_t component_bytes;

  template <class To>
  tile_shape<target_t<To>> convert(To& to) const {
    return {to(rows, u32), to(columns, u32), to(by_columns, u32), to(stride, u32), stride_unit, component_bytes};
  }
};

// Each op gives the loaded value, or for a store anything. Without a shape, the extent is not known.
template <class V>
struct tile_reference {
  static constexpr std::string_view name = "tile_reference";
  static constexpr shlower::type type = opaque;
  using result = V;

  reference<V> place;
  std::optional<tile_shape<V>> shape;
  bool is_store = false;

  template <class To>
  tile_reference<target_t<To>> convert(To& to) const {
    return {place.convert(to), shape ? std::optional(shape->convert(to)) : std::nullopt, is_store};
  }
};

template <class V>
struct tile_ssbo {
  static constexpr std::string_view name = "tile_ssbo";
  static constexpr shlower::type type = opaque;
  using result = V;

  resource<V> buffer;
  offset_t<V> offset;
  std::optional<tile_shape<V>> shape;
  bool is_store = false;
  alignment align{};
  memory_access access{};

  template <class To>
  tile_ssbo<target_t<To>> convert(To& to) const {
    return {buffer.convert(to),
            to.offset(offset),
            shape ? std::optional(shape->convert(to)) : std::nullopt,
            is_store,
            align,
            access};
  }
};

template <class V>
struct tile_global {
  static constexpr std::string_view name = "tile_global";
  static constexpr shlower::type type = opaque;
  using result = V;

  V address;
  alignment align{};
  memory_access access{};

  template <class To>
  tile_global<target_t<To>> convert(To& to) const {
    return {to(address, address64), align, access};
  }
};

// What a load that is out of range gives: the instruction's type, all zero.
template <class V>
struct zero_tile {
  static constexpr std::string_view name = "zero_tile";
  static constexpr shlower::type type = opaque;
  using result = V;

  template <class To>
  zero_tile<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

}  // namespace shlower

// ---- shlower/passes/references/location.hpp
// Follows a path through a block's layout to a byte offset.

#include <algorithm>
#include <cstdint>
#include <optional>

namespace shlower::detail {

// What is not a loop is unrolled, so it has to be bounded.
inline constexpr std::uint64_t whole_value_limit = 16384;

template <class V>
struct location {
  resource_kind kind;
  resource<V> buffer;
  resource_name name;  // as the source knows it
  memory_access access;
  offset_t<V> offset;
  const layout* node;
  alignment given{};     // by the host
  bool is_lane = false;  // one lane of `node`, which is a vector

  // What dynamic indices can reach, once there is one.
  bool is_dynamic = false;
  std::uint32_t range_start = 0;
  std::uint32_t range_size = UINT32_MAX;

  explicit location(const reference<V>& root)
      : kind(root.kind),
        buffer(root.buffer),
        name{root.kind, root.buffer.id},
        access(root.access),
        offset(),
        node(root.root) {}

  bool is_vector() const { return node->kind == layout_kind::vector; }
  type vector_type() const { return is_lane ? node->type.scalar() : node->type; }

  alignment align() const { return stronger(offset.align(), given); }

  void enter(std::uint32_t index) {
    given = given + node->part(index).offset;
    if (is_vector()) {
      is_lane = true;
      offset += index * node->stride;
    } else if (node->kind == layout_kind::structure) {
      const member_layout& member = node->members[index];
      offset += member.offset;
      access.flags |= member.flags;
      node = member.content;
    } else {
      offset.add_constant(index, node->stride);
      node = node->element;
    }
  }

  location part(std::uint32_t index) const {
    location inner = *this;
    inner.enter(index);
    return inner;
  }

  location element(const V& index) const {
    location inner = *this;
    inner.add_index(index);
    if (node->stride != 0) inner.given = given.capped(node->stride & (0 - node->stride));
    inner.node = node->element;
    return inner;
  }

  // Returns false, having refused, if the path does not fit the layout.
  bool follow(auto& b, const reference<V>& place) {
    for (const path_step<V>& step : place.path) {
      if (step.cast) {
        node = step.cast;
        is_lane = false;
      }
      const bool is_member = node->kind == layout_kind::structure;
      if (is_lane || (is_member && (step.index || step.constant >= node->count))) {
        b.refuse({error_code::invalid_access, "the path does not fit the block's type", "validate the shader", name});
        return false;
      }
      if (step.index) add_index(sresize(*step.index, u32));
      enter(step.constant);
    }
    given = place.align;
    return true;
  }

  // Returns false, having refused, if what is here cannot be read or written as one value.
  bool holds_whole_value(auto& b, bool by_loops) const {
    if (node->vectors == 0) {
      b.refuse({error_code::unsupported_input, "an array of unknown length is accessed as a whole",
                "access it element by element", name});
    } else if ((by_loops ? node->loop_vectors : node->vectors) > whole_value_limit ||
               node->depth > layout_depth_limit) {
      b.refuse({error_code::limit_exceeded,
                "a whole value would take more than 16384 accesses, or has more than 255 levels", "access it in parts",
                name});
    } else {
      return true;
    }
    return false;
  }

 private:
  void add_index(const V& index) {
    if (!is_dynamic && !index.literal()) {
      is_dynamic = true;
      range_start = offset.as_constant().value_or(0);
      // A row-major column lies across its matrix, and its own size says nothing of that.
      const std::uint64_t reach =
          is_vector() ? std::uint64_t{node->count - 1} * node->stride + node->type.scalar_bytes() : node->size;
      if (node->has_fixed_size()) range_size = static_cast<std::uint32_t>(std::min<std::uint64_t>(reach, UINT32_MAX));
    }
    offset.add(index, node->stride);
  }
};

}  // namespace shlower::detail

// ---- shlower/passes/references/merge.hpp
// Finds neighbouring parts of one value that a single access can serve.

#include <cstdint>

namespace shlower::detail {

struct merged_run {
  std::uint32_t parts = 1;
  type of = opaque;  // if there are several parts
};

// The parts from `first` on that are scalars or vectors of one type and qualifiers, have no gap
// between them, and lie within one row.
template <class V>
merged_run run_from(const location<V>& whole, std::uint32_t first) {
  const member_layout head = whole.node->part(first);
  const alignment start = whole.align() + head.offset;
  const type scalar = head.content->type.scalar();
  if (start.multiple < row_bytes || scalar.is_boolean() || scalar.kind >= scalar_kind::address) return {};

  std::uint32_t parts = 0;
  unsigned lanes = 0;
  for (; first + parts < whole.node->count; ++parts) {
    const member_layout next = whole.node->part(first + parts);
    const layout& content = *next.content;
    const unsigned total = lanes + content.count;
    if (content.type.scalar() != scalar || content.stride != scalar.scalar_bytes() || next.flags != head.flags ||
        next.offset != head.offset + lanes * scalar.scalar_bytes() || total > 4 ||
        start.offset % row_bytes + total * scalar.scalar_bytes() > row_bytes ||
        has(whole.access.flags | next.flags, qualifiers::is_volatile)) {
      break;
    }
    lanes = total;
  }
  return parts < 2 ? merged_run{} : merged_run{parts, scalar.with_lanes(lanes)};
}

// A checked SSBO takes each part as in or out of range on its own, which one access could not.
template <class V>
merged_run mergeable(auto& b, const location<V>& whole, std::uint32_t first) {
  const bool may_merge =
      whole.kind == resource_kind::ubo || (whole.kind == resource_kind::ssbo && b.facts().ssbos_are_unchecked);
  return may_merge ? run_from(whole, first) : merged_run{};
}

}  // namespace shlower::detail

// ---- shlower/passes/references/values.hpp
// Loads and stores what lies at a location, vector by vector. Padding is never touched.

#include <array>
#include <cstdint>

namespace shlower::detail {

// A row-major column is not contiguous, so its lanes are accessed one at a time.
template <class V>
bool is_scattered(const location<V>& at) {
  return at.vector_type().lanes > 1 && at.node->stride != at.node->type.scalar_bytes();
}

template <class V>
extent extent_of_lane(const location<V>& column, unsigned index) {
  const layout& node = *column.node;
  return {index * node.stride, (node.count - 1) * node.stride + node.type.scalar_bytes()};
}

template <class V>
V load_contiguous(auto& b, const location<V>& at, type of, extent whole = {}) {
  if (at.kind != resource_kind::ubo) {
    return b.emit(load_ssbo<V>{at.buffer, at.offset, of, at.align(), at.access, whole, at.kind});
  }
  const std::uint32_t start = at.is_dynamic ? at.range_start : at.offset.as_constant().value_or(0);
  return b.emit(load_ubo<V>{at.buffer, at.offset, of, at.align(), at.access.with(qualifiers::reorderable), start,
                            at.is_dynamic ? at.range_size : of.bytes()});
}

template <class V>
V load_vector(auto& b, const location<V>& at) {
  const type stored = at.vector_type().in_memory();
  const auto load_lane = [&](unsigned i) {
    return load_contiguous(b, at.part(i), stored.scalar(), extent_of_lane(at, i));
  };
  const V loaded = is_scattered(at) ? b.vector(stored.lanes, load_lane) : load_contiguous(b, at, stored);
  return at.vector_type().is_boolean() ? is_nonzero(loaded) : loaded;
}

// Reads rows and transposes them. Only for UBOs: in an SSBO each column is checked on its own.
template <class V>
V load_by_rows(auto& b, const location<V>& at) {
  const layout& column = *at.node->element;
  std::array<V, max_lanes> rows{};
  for (unsigned i = 0; i < column.count; ++i)
    rows[i] = load_contiguous(b, at.part(0).part(i), column.type.with_lanes(at.node->count));
  return b.aggregate(*at.node,
                     [&](unsigned c) { return b.vector(column.count, [&](unsigned r) { return lane(rows[r], c); }); });
}

template <class V>
V load_value(auto& b, const location<V>& at) {
  if (at.is_vector()) return load_vector(b, at);
  const layout& node = *at.node;
  if (node.kind == layout_kind::matrix && at.kind == resource_kind::ubo && node.count <= max_lanes &&
      !node.element->type.is_boolean() && node.stride == node.element->type.scalar_bytes()) {
    return load_by_rows(b, at);
  }
  V merged{};
  unsigned used = 0;
  std::uint32_t run_end = 0;
  return b.aggregate(node, [&](std::uint32_t i) {
    if (i >= run_end) {
      const merged_run run = mergeable(b, at, i);
      if (run.parts == 1) return load_value(b, at.part(i));
      merged = load_contiguous(b, at.part(i), run.of);
      used = 0;
      run_end = i + run.parts;
    }
    return b.vector(node.part(i).content->count, [&](unsigned /*lane*/) { return lane(merged, used++); });
  });
}

template <class V>
void store_vector(auto& b, const location<V>& at, const V& data, std::uint16_t write_mask = all_lanes) {
  const type stored = at.vector_type().in_memory();
  const V words = at.vector_type().is_boolean() ? select(data, b.constant(u32, 1), 0) : data;
  if (!is_scattered(at)) {
    return b.emit(store_ssbo<V>{at.buffer, at.offset, words, stored, at.align(), at.access, write_mask, {}, at.kind});
  }
  for (unsigned i = 0; i < stored.lanes; ++i) {
    if ((write_mask >> i & 1) == 0) continue;
    const location<V> cell = at.part(i);
    b.emit(store_ssbo<V>{at.buffer, cell.offset, lane(words, i), stored.scalar(), cell.align(), at.access, all_lanes,
                         extent_of_lane(at, i), at.kind});
  }
}

template <class V>
void store_value(auto& b, const location<V>& at, const V& data) {
  if (at.is_vector()) return store_vector(b, at, data);
  for (std::uint32_t i = 0; i < at.node->count;) {
    const merged_run run = mergeable(b, at, i);
    const location<V> first = at.part(i);
    V part = b.part(data, *at.node, i++);
    if (run.parts == 1) {
      store_value(b, first, part);
      continue;
    }
    unsigned used = 0;
    const V merged = b.vector(run.of.lanes, [&](unsigned /*lane*/) {
      if (used == part.type().lanes) {
        part = b.part(data, *at.node, i++);
        used = 0;
      }
      return lane(part, used++);
    });
    b.emit(store_ssbo<V>{first.buffer, first.offset, merged, run.of, first.align(), first.access});
  }
}

// Returns false, having refused, if the location is read-only by its nature.
template <class V>
bool is_writable(auto& b, const location<V>& at) {
  if (at.kind == resource_kind::ssbo || at.kind == resource_kind::workgroup) return true;
  b.refuse({error_code::invalid_access, "it cannot be written", "validate the shader", at.name});
  return false;
}

}  // namespace shlower::detail

// ---- shlower/passes/references/copy.hpp
// Copies vector by vector, so that the host needs no aggregate values and each side keeps its own
// layout and qualifiers. A value with a long array in it is a copy too, to or from a temporary.

#include <cstdint>
#include <optional>
#include <vector>

namespace shlower::detail {

template <class V>
using maybe_location = std::optional<location<V>>;

template <class V>
class copier {
 public:
  explicit copier(const copy_reference<V>& copy) : copy_(copy) {}

  // A side without a location is reached through its pointer. At least one has a location.
  void run(auto& b, const maybe_location<V>& to, const maybe_location<V>& from) {
    const location<V>& guide = to ? *to : *from;
    shape_ = guide.node;
    if (to && !is_writable(b, *to)) return;
    if (!copy_.bytes) {
      if (guide.holds_whole_value(b, b.can_loop)) copy(b, to, from);
    } else if (shape_->kind != layout_kind::array || shape_->stride == 0 || (to && from && !same_shape(*to, *from))) {
      b.refuse({error_code::invalid_access, "only arrays can be copied by length", "validate the shader", guide.name});
    } else if (guide.part(0).holds_whole_value(b, true)) {
      copy_elements(b, to, from, uresize(*copy_.bytes, u32) / shape_->stride);
    }
  }

 private:
  void copy(auto& b, const maybe_location<V>& to, const maybe_location<V>& from) {
    const location<V>& guide = to ? *to : *from;
    if (to && from && !same_shape(*to, *from)) {
      b.refuse({error_code::invalid_access, "the two sides of a copy have different types", "validate the shader",
                guide.name});
    } else if (guide.is_vector()) {
      const type of = guide.vector_type();
      const V data = from ? load_vector(b, *from) : b.emit(load_part<V>{part(copy_.from), of, access(copy_.from)});
      if (to) return store_vector(b, *to, data);
      b.emit(store_part<V>{part(copy_.to), data, of, access(copy_.to)});
    } else if (b.can_loop && guide.node->is_long_array()) {
      copy_elements(
          b, to, from,
          guide.node->host_length ? b.emit(read_host_length<V>{guide.node}) : b.constant(u32, guide.node->count));
    } else {
      for (std::uint32_t i = 0; i < guide.node->count; ++i) descend(b, to, from, {i});
    }
  }

  void copy_elements(auto& b, const maybe_location<V>& to, const maybe_location<V>& from, const V& count) {
    b.loop(count, [&](const V& index) { descend(b, to, from, {0, b.share(index)}); });
  }

  void descend(auto& b, const maybe_location<V>& to, const maybe_location<V>& from, const path_step<V>& step) {
    const auto inner = [&](const maybe_location<V>& at) -> maybe_location<V> {
      if (!at) return std::nullopt;
      return step.index ? at->element(*step.index) : at->part(step.constant);
    };
    const maybe_location<V> inner_to = inner(to);
    path_.push_back(step);
    copy(b, inner_to, inner(from));
    path_.pop_back();
  }

  static bool same_shape(const location<V>& a, const location<V>& b) {
    if (a.is_vector() || b.is_vector()) return a.is_vector() && b.is_vector() && a.vector_type() == b.vector_type();
    return a.node->kind == b.node->kind && a.node->count == b.node->count;
  }

  static memory_access access(const copy_side<V>& side) { return side.place ? side.place->access : side.access; }

  pointer_part<V> part(const copy_side<V>& side) const {
    pointer_part<V> found{side.pointer, path_, shape_};
    if (side.place) found.within = resource_name{side.place->kind, side.place->buffer.id};
    return found;
  }

  const copy_reference<V>& copy_;
  const layout* shape_ = nullptr;
  std::vector<path_step<V>> path_;
};

template <class V>
bool needs_temporary(auto& b, const location<V>& at) {
  return at.node->loop_vectors < at.node->vectors && b.can_loop && b.can_emit(make_temporary<V>{at.node});
}

template <class V>
V load_whole(auto& b, const location<V>& at) {
  if (!needs_temporary(b, at)) return at.holds_whole_value(b, false) ? load_value(b, at) : b.constant(u32, 0);
  const V temporary = b.emit(make_temporary<V>{at.node});
  copier<V>({{temporary}, {temporary}}).run(b, std::nullopt, at);
  return b.emit(load_part<V>{{temporary, {}, at.node}, opaque});
}

template <class V>
void store_whole(auto& b, const location<V>& at, const V& data) {
  if (!needs_temporary(b, at)) {
    if (at.holds_whole_value(b, false)) store_value(b, at, data);
    return;
  }
  const V temporary = b.emit(make_temporary<V>{at.node});
  b.emit(store_part<V>{{temporary, {}, at.node}, data, opaque});
  copier<V>({{temporary}, {temporary}}).run(b, at, std::nullopt);
}

}  // namespace shlower::detail

// ---- shlower/passes/lower_references.hpp
// Turns accesses through a path in a UBO or an SSBO into accesses at a byte offset.
//
// Each access gets the qualifiers of the variable and of every member on its path. Whole structs,
// arrays and matrices go vector by vector, long arrays in a loop, and a row-major column lane by lane.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower {

struct lower_references {
  static constexpr std::string_view name = "lower_references";

  bool ubos = true;
  bool ssbos = true;
  bool push_constants = false;
  bool workgroup = false;

  participation plan(auto& plan) const {
    for (const resource_kind kind :
         {resource_kind::ubo, resource_kind::ssbo, resource_kind::push_constant, resource_kind::workgroup}) {
      if (takes(kind)) plan.represent(kind, representation::bytes);
    }
    return participation::take_part;
  }

  template <class Op>
  bool matches(const Op& op) const {
    if constexpr (requires { op.from; }) {
      return (op.to.place && takes(op.to.place->kind)) || (op.from.place && takes(op.from.place->kind));
    } else {
      return takes(op.place.kind);
    }
  }

  template <class V>
  V rewrite(auto& b, const load_reference<V>& load) const {
    detail::location<V> at(load.place);
    return at.follow(b, load.place) ? detail::load_whole(b, at) : b.constant(u32, 0);
  }

  template <class V>
  void rewrite(auto& b, const store_reference<V>& store) const {
    detail::location<V> at(store.place);
    if (!at.follow(b, store.place) || !detail::is_writable(b, at)) return;
    if (at.is_vector()) return detail::store_vector(b, at, store.data, store.write_mask);
    detail::store_whole(b, at, store.data);
  }

  template <class V>
  void rewrite(auto& b, const copy_reference<V>& copy) const {
    detail::maybe_location<V> to;
    detail::maybe_location<V> from;
    const auto locate = [&](detail::maybe_location<V>& at, const std::optional<reference<V>>& place) {
      return !place || !takes(place->kind) || at.emplace(*place).follow(b, *place);
    };
    if (locate(to, copy.to.place) && locate(from, copy.from.place)) detail::copier<V>(copy).run(b, to, from);
  }

  template <class V>
  V rewrite(auto& b, const atomic_reference<V>& atomic) const {
    detail::location<V> at(atomic.place);
    if (!at.follow(b, atomic.place) || !detail::is_writable(b, at)) return b.constant(u32, 0);
    return b.emit(atomic_ssbo<V>{at.buffer, at.offset, atomic.update, atomic.type, at.access, at.kind});
  }

  template <class V>
  V rewrite(auto& b, const array_length<V>& length) const {
    detail::location<V> at(length.place);
    if (!at.follow(b, length.place)) return b.constant(u32, 0);
    const std::uint32_t stride = at.node->stride;
    if (at.node->kind != layout_kind::array || stride == 0) {
      return b.refuse(
          {error_code::invalid_access, "only an array with a stride has a length", "validate the shader", at.name});
    }
    const std::uint32_t granule = std::min({4U, at.align().bytes(), alignment{4, stride % 4}.bytes()});
    const V size = at.kind == resource_kind::ssbo ? b.emit(ssbo_size<V>{at.buffer, granule, at.access})
                                                  : b.emit(ubo_size<V>{at.buffer});
    return usub_sat(size, at.offset.evaluate(b)) / stride;
  }

  template <class V>
  V rewrite(auto& b, const locate_reference<V>& pointer) const {
    detail::location<V> at(pointer.place);
    if (!at.follow(b, pointer.place)) return b.constant(pointer.type, 0);
    V slot = at.buffer.index.value_or(b.constant(u32, 0)) + pointer.first_slot;
    if (detail::needs_index_check(at.buffer)) slot = select(*at.buffer.index < at.buffer.count, slot, UINT32_MAX);
    return b.vector(2, [&](unsigned i) { return i == 0 ? slot : at.offset.evaluate(b); });
  }

  template <class V>
  V rewrite(auto& b, const tile_reference<V>& tile) const {
    detail::location<V> at(tile.place);
    if (at.kind != resource_kind::ssbo) {
      return b.refuse({error_code::unsupported_input,
                       "a matrix is loaded or stored as a tile, and only an SSBO's can be lowered",
                       "leave this kind of memory as it is", at.name});
    }
    if (!at.follow(b, tile.place)) return b.constant(u32, 0);
    return b.emit(tile_ssbo<V>{at.buffer, at.offset, tile.shape, tile.is_store, at.align(), at.access});
  }

 private:
  bool takes(resource_kind kind) const {
    return (kind == resource_kind::ubo && ubos) || (kind == resource_kind::ssbo && ssbos) ||
           (kind == resource_kind::push_constant && push_constants) || (kind == resource_kind::workgroup && workgroup);
  }
};

}  // namespace shlower

// ---- shlower/passes/lower_ssbo.hpp
// Turns SSBO accesses into accesses by address.
//
// Unless told otherwise it checks each one, as Vulkan's robustBufferAccess2 does: out of range, a
// load or an atomic gives zero and no buffer changes. That holds for empty and unbound buffers, and
// for offsets near 2^32.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

namespace shlower {

enum class bounds_check : std::uint8_t {
  select_page,  // redirect a bad access to the zero or scratch page; branch if the host has no pages
  branch,
  unchecked,
};

struct lower_ssbo {
  static constexpr std::string_view name = "lower_ssbo";

  bounds_check bounds = bounds_check::select_page;
  std::uint32_t base_alignment = default_buffer_alignment;  // of every buffer and of both pages
  std::uint8_t address_bits = 64;                           // or 32

  lower_ssbo start(auto& plan) const {
    plan.facts.buffer_alignment = base_alignment;
    plan.facts.ssbos_are_unchecked = !checks();
    return *this;
  }

  participation plan(auto& plan) const {
    if (address_bits != 32 && address_bits != 64)
      plan.refuse({error_code::invalid_option, "an address has neither 32 nor 64 bits", "use one of those"});
    if (!std::has_single_bit(base_alignment) || base_alignment > page_bytes) {
      plan.refuse(
          {error_code::invalid_option, "the buffer alignment is not a power of two up to 4096", "use one that is"});
    }
    plan.represent(resource_kind::ssbo, representation::address);
    return participation::take_part;
  }

  template <class Op>
  requires requires(Op op) { op.kind; }
  static bool matches(const Op& op) { return op.kind == resource_kind::ssbo; }

  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& load) const {
    const target<V> at = locate(b, load, load.whole, load.type.bytes());
    const auto load_from = [&](const V& address) {
      return b.emit(load_global<V>{address, load.type, align(b, load), load.access});
    };
    if (uses_pages<V>(b)) return load_from(at.address_or(b, page::zeros));
    return b.branch(
        at.fits, [&] { return load_from(at.address(b)); }, [&] { return b.constant(load.type, 0); });
  }

  template <class V>
  void rewrite(auto& b, const store_ssbo<V>& store) const {
    const auto lanes = static_cast<std::uint32_t>(std::bit_width(store.write_mask & low_bits(store.type.lanes)));
    if (lanes == 0) return;
    const target<V> at = locate(b, store, store.whole, lanes * store.type.scalar_bytes());
    const auto store_to = [&](const V& address) {
      b.emit(store_global<V>{address, store.data, store.type, align(b, store), store.access, store.write_mask});
    };
    if (uses_pages<V>(b)) return store_to(at.address_or(b, page::scratch));
    b.when(at.fits, [&] { store_to(at.address(b)); });
  }

  template <class V>
  V rewrite(auto& b, const atomic_ssbo<V>& atomic) const {
    const target<V> at = locate(b, atomic, {}, atomic.type.bytes());
    const auto update = [&](const V& address) {
      return b.emit(atomic_global<V>{address, atomic.update, atomic.type, atomic.access});
    };
    if (uses_pages<V>(b)) return select(at.fits, update(at.address_or(b, page::scratch)), 0);
    return b.branch(
        at.fits, [&] { return update(at.address(b)); }, [&] { return b.constant(atomic.type, 0); });
  }

  template <class V>
  V rewrite(auto& b, const ssbo_size<V>& query) const {
    return size_of(b, detail::checked_resource<V>(b, query.buffer, checks()));
  }

  // A page is too small for a tile, so it is always checked by a branch.
  template <class V>
  V rewrite(auto& b, const tile_ssbo<V>& tile) const {
    const detail::checked_resource<V> buffer(b, tile.buffer, checks());
    const target<V> at{buffer.safe(), tile.offset.evaluate(b), b.constant(boolean, 1), address_type()};
    const auto access = [&] {
      return b.emit(tile_global<V>{at.address(b), tile.align.capped(base_alignment), tile.access});
    };
    if (!checks()) return access();
    if (!tile.shape) {
      return b.refuse({error_code::unsupported_input, "the extent of this access is opaque, so it cannot be checked",
                       "lower SSBOs unchecked", resource_name{resource_kind::ssbo, tile.buffer.id}});
    }
    const V fits = tile_fits(*tile.shape, usub_sat(size_of(b, buffer), at.offset));
    if (!tile.is_store) return b.branch(fits, access, [&] { return b.emit(zero_tile<V>{}); });
    b.when(fits, [&] { access(); });
    return fits;
  }

  // A path that is left would lead into a buffer that is no longer bound.
  template <class Op>
  static constexpr bool takes_path = requires(Op op) {
    op.place.kind;
  }
  || requires(Op op) { op.from; }
  || requires(Op op) { op.part; };

  template <class Op>
  requires takes_path<Op>
  bool matches(const Op& op) const {
    const auto is_ssbo = [](const auto& place) { return place && place->kind == resource_kind::ssbo; };
    if constexpr (requires { op.from; }) {
      return is_ssbo(op.to.place) || is_ssbo(op.from.place);
    } else if constexpr (requires { op.part; }) {
      return is_ssbo(op.part.within);
    } else {
      return is_ssbo(&op.place);
    }
  }

  template <class Op>
  requires takes_path<Op>
  typename Op::result rewrite(auto& b, const Op& /*op*/) const {
    return static_cast<typename Op::result>(
        b.refuse({error_code::missing_pass, "an SSBO is still reached through a path",
                  "put lower_references before lower_ssbo"}));
  }

 private:
  template <class V>
  struct target {
    resource<V> buffer;
    V offset;
    V fits;
    type address_type;

    V address(auto& b) const { return b.emit(read_ssbo_address<V>{buffer, address_type}) + offset; }
    V address_or(auto& b, page fallback) const {
      const V inside = address(b);
      return select(fits, inside, b.emit(read_page_address<V>{fallback, address_type}));
    }
  };

  bool checks() const { return bounds != bounds_check::unchecked; }

  type address_type() const { return address_bits == 32 ? address32 : address64; }

  // Divides where multiplying could wrap.
  template <class V>
  static V tile_fits(const tile_shape<V>& shape, const V& room) {
    const V by_columns = is_nonzero(shape.by_columns);
    const V further_lines = select(by_columns, shape.columns, shape.rows) - 1;
    const V line = select(by_columns, shape.rows, shape.columns) * shape.component_bytes;
    const V divisor = umax(further_lines, 1);
    const V largest_stride = usub_sat(room, line) / shape.stride_unit / divisor;
    const V is_one_line = equal(further_lines, 0);
    const V lines_fit = is_one_line | equal(usub_sat(shape.stride, largest_stride), 0);
    const V is_known_order = shape.by_columns < 2;
    return lines_fit & equal(usub_sat(line, room), 0) & is_known_order;
  }

  template <class V>
  bool uses_pages(auto& b) const {
    return bounds == bounds_check::select_page && b.can_emit(read_page_address<V>{page::zeros});
  }

  template <class V>
  static V size_of(auto& b, const detail::checked_resource<V>& buffer) {
    return buffer.or_zero(b.emit(read_ssbo_size<V>{buffer.safe()}));
  }

  // The subtraction saturates and the offset is not added to, so nothing can wrap.
  template <template <class> class Op, class V>
  target<V> locate(auto& b, const Op<V>& op, extent whole, std::uint32_t bytes) const {
    const detail::checked_resource<V> buffer(b, op.buffer, checks());
    if (!checks()) return {buffer.safe(), op.offset.evaluate(b), b.constant(boolean, 1), address_type()};

    const V limit = usub_sat(size_of(b, buffer), (whole.size != 0 ? whole.size : bytes) - 1);
    const V start = whole.size != 0 ? (op.offset - whole.before).evaluate_shared(b) : op.offset.evaluate(b);
    return {buffer.safe(), b.unshare(start) + whole.before, start < limit, address_type()};
  }

  // A buffer is always aligned for the scalars in it. A page is accessed at its start, whatever the offset.
  template <template <class> class Op, class V>
  alignment align(auto& b, const Op<V>& op) const {
    const alignment inside =
        stronger(op.align, op.offset.align()).capped(std::max(base_alignment, op.type.scalar_bytes()));
    return uses_pages<V>(b) ? alignment{inside.bytes()} : inside;
  }
};

}  // namespace shlower

// ---- shlower/passes/lower_texels.hpp
// Turns the texel-buffer accesses that `lower_images` emits into accesses by address, for a machine
// that has only loads and stores. Each texel is four 32-bit channels.

#include <string_view>

namespace shlower {

struct lower_texels {
  static constexpr std::string_view name = "lower_texels";

  image_preset preset = portable_images;  // the one that `lower_images` has

  static participation plan(auto& plan) {
    if (plan.form_of(resource_kind::image) != representation::texel_buffer) return participation::withdraw;
    plan.represent(resource_kind::image, representation::address);
    return participation::take_part;
  }

  template <class V>
  V rewrite(auto& b, const read_texel_buffer<V>& read) const {
    const auto word = [&](unsigned i) { return b.emit(read_image_word<V>{read.source, preset.address_word + i}); };
    return bitcast(b.vector(2, word), address64);
  }

  template <class V>
  V rewrite(auto& b, const load_texel<V>& load) const {
    return b.emit(load_global<V>{address_of(b, load), load.type, {plain_texel_bytes}, load.access});
  }

  template <class V>
  void rewrite(auto& b, const store_texel<V>& store) const {
    b.emit(store_global<V>{address_of(b, store), store.data, store.type, {plain_texel_bytes}, store.access});
  }

 private:
  // Plain memory rejects nothing, so an element must be inside a bound image before it gets here.
  template <template <class> class Op, class V>
  V address_of(auto& b, const Op<V>& op) const {
    if (!op.is_inside) {
      return b.refuse({error_code::missing_capability, "in plain memory, a texel can be checked only by a branch",
                       "use portable_images, on a host that can add branches"},
                      address64);
    }
    if (op.type.bits != 32 || op.type.lanes > 4) {
      return b.refuse(
          {error_code::unsupported_image_op, "plain memory holds only 32-bit channels", "access them as such"},
          address64);
    }
    return op.buffer + op.element * plain_texel_bytes;
  }
};

}  // namespace shlower

// ---- shlower/ops/uniform.hpp
// Loose uniforms, and the block that they move into.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace shlower {

// Loads from `base + offset`, in the units that `lower_uniforms` is given.
template <class V>
struct load_uniform {
  static constexpr std::string_view name = "load_uniform";
  using result = V;

  std::uint32_t base;
  std::optional<V> offset;
  shlower::type type;
  std::uint32_t range = 0;  // how many units the load can reach from `base`; 0 if not known

  template <class To>
  load_uniform<target_t<To>> convert(To& to) const {
    return {base, convert_optional(to, offset, u32), type, range};
  }
};

struct declared_block {
  std::uint32_t id = 0;  // as a UBO
  std::uint32_t size = 0;
};

struct uniform_placement {
  std::uint32_t id = 0;  // as a uniform
  std::uint32_t offset = 0;
};

// Asks the host to declare the default block, or to grow the one that it has.
struct default_block {
  std::optional<std::uint32_t> existing{};
  std::uint32_t size = 0;
  std::uint32_t unit_bytes = 0;
  std::span<const uniform_placement> members{};
  std::span<const std::uint32_t> initial{};  // the block's words, with zero where nothing says otherwise
};

}  // namespace shlower

// ---- shlower/passes/uniform_block.hpp
// Places loose uniforms in the default block, and works out its initial content.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace shlower::detail {

class uniform_block {
 public:
  explicit uniform_block(std::uint32_t size_limit) : size_limit_(size_limit) {}

  void reach(std::uint64_t end) { size_ = std::max(size_, std::min(end, layout_size_limit)); }
  bool is_too_large() const { return size_ > size_limit_; }
  const std::uint32_t* offset_of(std::uint32_t id) const { return offsets_.find({id}); }

  // One with no fixed offset goes to the end, so place those that have one first.
  std::optional<refusal> place(const resource_declaration& uniform) {
    const resource_name name{uniform.kind, uniform.id};
    const layout& content = *uniform.content;
    if (!content.has_fixed_size() || content.depth > layout_depth_limit) {
      return refusal{error_code::unsupported_input, "its size is not known, or its type has more than 255 levels",
                     "declare it with a fixed size", name};
    }
    if (uniform.lacks_place) return lacks_place(name);
    const std::uint64_t start =
        uniform.fixed_offset ? *uniform.fixed_offset : place_member(size_, content, packing::std140);
    if (start % content.alignment != 0)
      return refusal{error_code::invalid_option, "its given offset is not aligned for its type", "correct the layout",
                     name};

    const auto offset = static_cast<std::uint32_t>(start);
    reach(start + content.size);
    members_.push_back({uniform.id, offset});
    offsets_.assign({uniform.id}, offset);
    if (!uniform.initial.empty() && !is_too_large()) write_initial(uniform, offset);
    return std::nullopt;
  }

  default_block finish(std::optional<std::uint32_t> existing, std::uint32_t unit_bytes) {
    const auto size = static_cast<std::uint32_t>(round_up(std::max<std::uint64_t>(size_, 1), row_bytes));
    initial_.resize(size / 4);
    return {existing, size, unit_bytes, members_, initial_};
  }

 private:
  void write_initial(const resource_declaration& uniform, std::uint32_t offset) {
    initial_.resize(static_cast<std::size_t>(round_up(size_, 4) / 4));
    std::size_t next = 0;
    for_each_scalar(*uniform.content, offset, [&](type scalar, std::uint32_t at) {
      const std::uint64_t bits = next < uniform.initial.size() ? uniform.initial[next++] : 0;
      for (std::uint32_t byte = 0; byte < scalar.scalar_bytes() && (at + byte) / 4 < initial_.size(); ++byte) {
        initial_[(at + byte) / 4] |= static_cast<std::uint32_t>(bits >> 8 * byte & 0xFF) << 8 * ((at + byte) % 4);
      }
    });
  }

  std::uint32_t size_limit_;
  std::uint64_t size_ = 0;
  std::vector<uniform_placement> members_;
  flat_map<1, std::uint32_t> offsets_;
  std::vector<std::uint32_t> initial_;
};

}  // namespace shlower::detail

// ---- shlower/passes/lower_uniforms.hpp
// Moves loose uniforms into a UBO, the default block, and atomic counters into SSBOs.
//
// On a host that numbers its UBOs the block becomes UBO 0, and every other UBO moves up by one. A
// shader with no loose uniforms is left as it is, and one that has the block already keeps it, so
// running the pass twice is harmless.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower {

// Without it, the host puts the default block wherever there is room. `decode` goes on reporting the
// old numbers, so the host moves its declarations in `finish`.
template <class Host>
concept numbers_ubos = requires(Host& host) {
  host.shift_ubos();
};

struct lower_uniforms {
  std::uint32_t unit_bytes = 16;  // what `load_uniform` counts in: 4 or 16
  std::uint32_t size_limit = 65536;
  bool loads_rows = false;  // turn each `load_uniform` into `load_ubo_row`s

  class stage;
  template <class Host>
  stage start(planner<Host>& plan) const;
};

class lower_uniforms::stage {
 public:
  static constexpr std::string_view name = "lower_uniforms";

  template <class Host>
  stage(const lower_uniforms& options, planner<Host>& plan) : options_(options), content_(options.size_limit) {
    static_assert(
        requires(Host & host) { std::optional<declared_block>(host.find_default_block()); },
        "shlower: lower_uniforms needs `std::optional<declared_block> find_default_block()` in ir_traits");
    static_assert(
        requires(Host & host) { std::uint32_t(host.declare(default_block{})); },
        "shlower: lower_uniforms needs `std::uint32_t declare(const default_block&)` in ir_traits");
    if (options.unit_bytes != 4 && options.unit_bytes != 16) {
      plan.refuse({error_code::invalid_option, "lower_uniforms::unit_bytes is neither 4 nor 16", "use one of those"});
    }
    if (const std::optional<declared_block> found = plan.host().find_default_block()) {
      existing_ = found->id;
      content_.reach(found->size);
    }
    renumbers_ = numbers_ubos<Host> && !existing_;
    for (const bool is_fixed : {true, false}) {
      for (const resource_declaration& each : plan.resources()) {
        needed_ = needed_ || each.kind == resource_kind::uniform;
        has_counters_ = has_counters_ || each.kind == resource_kind::counter;
        // Without content, the host says why in an escape.
        if (each.kind != resource_kind::uniform || !each.content || each.fixed_offset.has_value() != is_fixed) continue;
        if (const std::optional<refusal> why = content_.place(each)) plan.refuse(*why);
      }
    }
    plan.redeclare(resource_kind::counter, resource_kind::ssbo);
  }

  participation plan(auto& plan) {
    renumbers_ = renumbers_ && needed_;
    if (has_counters_) plan.represent(resource_kind::counter, representation::ssbo);
    if (!needed_) return has_counters_ ? participation::take_part : participation::withdraw;
    if (content_.is_too_large()) {
      plan.refuse({error_code::limit_exceeded, "the default block is larger than its size limit",
                   "raise the limit, or move large uniforms into a buffer"});
    }
    plan.represent(resource_kind::uniform, representation::default_block);
    return participation::take_part;
  }

  template <class Host>
  void declare(Host& host) {
    if constexpr (numbers_ubos<Host>) {
      if (renumbers_) host.shift_ubos();
    }
    if (needed_) block_ = host.declare(content_.finish(existing_, options_.unit_bytes));
  }

  template <class Op>
  bool matches(const Op& op) const {
    if constexpr (requires { op.buffer; }) return renumbers_;
    if constexpr (requires { op.place; })
      return op.place.kind == resource_kind::counter ||
             (op.place.kind == resource_kind::uniform && !requires { op.update; });
    if constexpr (requires { op.from; }) return op.from.place && op.from.place->kind == resource_kind::uniform;
    if constexpr (requires { op.part; }) return op.part.within && op.part.within->kind == resource_kind::uniform;
    return true;
  }

  template <class V>
  V rewrite(auto& b, const load_uniform<V>& load) {
    const std::uint32_t unit = options_.unit_bytes;
    const std::uint64_t start = std::uint64_t{load.base} * unit;
    const std::uint64_t reach = std::max<std::uint64_t>(std::uint64_t{load.range} * unit, load.type.bytes());
    needed_ = true;
    content_.reach(start + reach);

    load_ubo<V> moved{.buffer = {block_}, .offset = {}, .type = load.type, .access = {qualifiers::reorderable}};
    moved.offset.add_constant(load.base, unit);
    if (load.offset) moved.offset.add(*load.offset, unit);
    moved.align = moved.offset.align();
    const std::optional<std::uint32_t> fixed = moved.offset.as_constant();
    moved.range_start = fixed.value_or(static_cast<std::uint32_t>(start));
    if (fixed || load.range != 0) moved.range_size = fixed ? load.type.bytes() : static_cast<std::uint32_t>(reach);
    return options_.loads_rows ? detail::row_reader<V>(moved).read(b) : b.emit(moved);
  }

  template <class V>
  V rewrite(auto& b, const load_reference<V>& load) const {
    const detail::maybe_location<V> at =
        load.place.kind == resource_kind::counter ? locate_counter(b, load.place) : locate(b, load.place);
    return at ? detail::load_whole(b, *at) : b.constant(u32, 0);
  }

  template <class V>
  V rewrite(auto& b, const atomic_reference<V>& atomic) const {
    const detail::maybe_location<V> at = locate_counter(b, atomic.place);
    return at ? b.emit(atomic_ssbo<V>{at->buffer, at->offset, atomic.update, atomic.type, at->access})
              : b.constant(u32, 0);
  }

  // The host splits the variable; this gives it the flat index.
  template <class V>
  V rewrite(auto& b, const member_handle<V>& member) const {
    return b.emit(member);
  }

  template <class V>
  void rewrite(auto& b, const copy_reference<V>& copy) const {
    if (copy.to.place) return refuse_mixed_copy(b);
    if (const auto from = locate(b, *copy.from.place)) detail::copier<V>(copy).run(b, std::nullopt, from);
  }

  template <class V>
  V rewrite(auto& b, const load_part<V>& load) const {
    refuse_mixed_copy(b);
    return b.constant(load.type, 0);
  }

  template <class V>
  V rewrite(auto& b, const load_ubo<V>& load) const {
    return b.emit(renumbered(load));
  }
  template <class V>
  V rewrite(auto& b, const load_ubo_row<V>& load) const {
    return b.emit(renumbered(load));
  }
  template <class V>
  V rewrite(auto& b, const ubo_size<V>& query) const {
    return b.emit(renumbered(query));
  }

  // A reference follows its declaration by itself, unless a later pass turns it into a number.
  template <class Op>
  requires requires(Op op) { op.place.kind; }
  Op amend(Op op) const {
    renumber(op.place);
    return op;
  }
  template <class V>
  copy_reference<V> amend(copy_reference<V> copy) const {
    if (copy.from.place) renumber(*copy.from.place);
    return copy;
  }

 private:
  template <class Op>
  static Op renumbered(Op op) {
    ++op.buffer.id;
    return op;
  }

  template <class V>
  void renumber(reference<V>& place) const {
    if (renumbers_ && place.kind == resource_kind::ubo) ++place.buffer.id;
  }

  static void refuse_mixed_copy(auto& b) {
    b.refuse(
        {error_code::unsupported_input, "a loose uniform is copied straight into a buffer", "load it, then store it"});
  }

  template <class V>
  detail::maybe_location<V> locate(auto& b, const reference<V>& place) const {
    const std::uint32_t* offset = content_.offset_of(place.buffer.id);
    detail::location<V> at(place);
    if (!offset) {
      b.refuse({error_code::missing_capability, "the host did not declare this uniform", "list it in for_each_resource",
                at.name});
      return std::nullopt;
    }
    at.kind = resource_kind::ubo;
    at.buffer = {block_};
    at.offset += *offset;
    return at.follow(b, place) ? std::optional(at) : std::nullopt;
  }

  // A counter's layout starts at its buffer's beginning.
  template <class V>
  static detail::maybe_location<V> locate_counter(auto& b, const reference<V>& place) {
    detail::location<V> at(place);
    at.kind = resource_kind::ssbo;
    return at.follow(b, place) ? std::optional(at) : std::nullopt;
  }

  lower_uniforms options_;
  detail::uniform_block content_;
  std::optional<std::uint32_t> existing_;
  std::uint32_t block_ = 0;
  bool needed_ = false;
  bool has_counters_ = false;
  bool renumbers_ = false;
};

template <class Host>
lower_uniforms::stage lower_uniforms::start(planner<Host>& plan) const {
  return {*this, plan};
}

}  // namespace shlower

// ---- shlower/shlower.hpp
// shlower: resource lowerings for any shader compiler. Adapters are included on their own.

#define SHLOWER_VERSION "0.1.0"

// Define this for reflection, which needs Boost.PFR.
#ifdef SHLOWER_WITH_REFLECT

// ---- shlower/reflect/block.hpp
// A C++ struct that stands for a shader block: its layout under any rule at compile time, and its
// bytes without hand-written padding.
//
// Members are numbers, `bool`, `vec`, `mat`, `std::array` and other such structs.

#include <array>
#include <bit>
#include <boost/pfr/core.hpp>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace shlower::reflect {

template <class T, std::size_t Lanes>
struct vec {
  std::array<T, Lanes> lanes;
};

// Always given by columns; `Order` says how it lies in the block.
template <class T, std::size_t Columns, std::size_t Rows, matrix_order Order = matrix_order::column_major>
struct mat {
  std::array<vec<T, Rows>, Columns> columns;
};

namespace detail {

template <class T>
constexpr type scalar_type() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "shlower: a shader has no such scalar");
  if (std::is_same_v<T, bool>) return boolean;
  const type signless = std::is_signed_v<T> ? i32 : u32;
  return (std::is_floating_point_v<T> ? f32 : signless).with_bits(8 * sizeof(T));
}

template <class T, packing Rule>
struct block {
  template <std::size_t... I>
  static constexpr auto place(std::index_sequence<I...> /*members*/) {
    std::array<member_layout, sizeof...(I)> placed{
        member_layout{&block<boost::pfr::tuple_element_t<I, T>, Rule>::shape}...};
    struct_layout(placed, Rule);
    return placed;
  }
  static constexpr auto members = place(std::make_index_sequence<boost::pfr::tuple_size_v<T>>{});
  static constexpr layout shape = placed_struct_layout(members, Rule);
};

template <class T, packing Rule>
requires std::is_arithmetic_v<T>
struct block<T, Rule> {
  static constexpr layout shape = vector_layout(scalar_type<T>(), Rule);
};

template <class T, std::size_t Lanes, packing Rule>
struct block<vec<T, Lanes>, Rule> {
  static constexpr layout shape = vector_layout(scalar_type<T>().with_lanes(Lanes), Rule);
};

template <class T, std::size_t Count, packing Rule>
struct block<std::array<T, Count>, Rule> {
  static constexpr layout shape = array_layout(block<T, Rule>::shape, Count, Rule);
};

template <class T, std::size_t Columns, std::size_t Rows, matrix_order Order, packing Rule>
struct block<mat<T, Columns, Rows, Order>, Rule> {
  static constexpr layout column = column_layout(scalar_type<T>().with_lanes(Rows), Columns, Order, Rule);
  static constexpr layout shape = matrix_layout(column, Columns, Order, Rule);
};

// A vector or a matrix has the parts of the array in it.
template <class T>
constexpr const auto& parts_of(const T& value) {
  return value;
}
template <class T, std::size_t Lanes>
constexpr const auto& parts_of(const vec<T, Lanes>& value) {
  return value.lanes;
}
template <class T, std::size_t Columns, std::size_t Rows, matrix_order Order>
constexpr const auto& parts_of(const mat<T, Columns, Rows, Order>& value) {
  return value.columns;
}

// Calls `visit(scalar, offset)` for each scalar of the value.
template <class T>
constexpr void for_each_number(const T& value, const layout* shape, std::uint32_t offset, auto&& visit) {
  if constexpr (std::is_arithmetic_v<T>) {
    visit(value, offset);
  } else {
    auto next = [&, index = 0U](const auto& part) mutable {
      const member_layout at = shape->part(index++);
      for_each_number(part, at.content, offset + at.offset, visit);
    };
    if constexpr (requires { parts_of(value).begin(); }) {
      for (const auto& part : parts_of(value)) next(part);
    } else {
      std::apply([&](const auto&... member) { (next(member), ...); }, boost::pfr::structure_tie(value));
    }
  }
}

template <class T>
union overlay {
  T value{};
  char bytes[sizeof(T)];  // NOLINT(modernize-avoid-c-arrays): an inactive member has no member functions
};

// Compares addresses, and so sees `alignas` too.
template <class T, packing Rule, std::size_t Member>
constexpr bool lines_up() {
  const overlay<T> both{};
  const member_layout member = block<T, Rule>::shape.part(Member);
  bool same = true;
  for_each_number(boost::pfr::get<Member>(both.value), member.content, member.offset,
                  [&](const auto& number, std::uint32_t offset) {
                    same = same && !std::is_same_v<decltype(number), const bool&> && offset < sizeof(T) &&
                           static_cast<const void*>(&number) == static_cast<const void*>(&both.bytes[offset]);
                  });
  return same;
}

}  // namespace detail

template <class T, packing Rule>
inline constexpr const layout& layout_of = detail::block<T, Rule>::shape;

// The block's bytes, with zeros for padding.
template <packing Rule, class T>
constexpr auto pack(const T& value) {
  std::array<std::byte, layout_of<T, Rule>.size> packed{};
  detail::for_each_number(value, &layout_of<T, Rule>, 0, [&]<class Number>(Number number, std::uint32_t offset) {
    using stored = std::conditional_t<std::is_same_v<Number, bool>, std::uint32_t, Number>;
    for (const std::byte byte : std::bit_cast<std::array<std::byte, sizeof(stored)>>(stored{number}))
      packed[offset++] = byte;
  });
  return packed;
}

inline constexpr int no_member = -1;

// The index of the first member that lies elsewhere in the C++ struct than in the block.
template <class T, packing Rule>
inline constexpr int first_misplaced_member = []<std::size_t... Member>(std::index_sequence<Member...>) {
  int first = no_member;
  ((first = first == no_member && !detail::lines_up<T, Rule, Member>() ? static_cast<int>(Member) : first), ...);
  return first;
}
(std::make_index_sequence<boost::pfr::tuple_size_v<T>>{});

namespace detail {

template <int MisplacedMember>
struct expect_no_misplaced_member {
  static_assert(MisplacedMember == no_member, "shlower: the member with this index does not line up with the block");
  static constexpr bool value = true;
};

}  // namespace detail

// `static_assert(can_copy_as_is<T, Rule>);` holds if copying the struct's own bytes fills the block.
// If not, the error gives the index of the first member that is out of place.
template <class T, packing Rule>
inline constexpr bool can_copy_as_is = detail::expect_no_misplaced_member<first_misplaced_member<T, Rule>>::value;

}  // namespace shlower::reflect

// ---- shlower/reflect/fields.hpp
// Operand visiting and printing for instructions that are plain structs.
//
// `Value` is the host's operand type, and must differ from the types of all other fields: wrap a
// plain integer in a struct or an enum. Operands are found in fields, optionals, containers, variants
// and nested structs. Use std::array, since Boost.PFR cannot tell a C array from its elements.

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <cstddef>
#include <iterator>
#include <ostream>
#include <string_view>
#include <type_traits>
#include <variant>

namespace shlower::reflect {

namespace detail {

template <class T>
concept variant_like = requires(T& any) {
  any.valueless_by_exception();
};
template <class T>
concept optional_like = requires(T& maybe) {
  maybe.has_value();
  *maybe;
};
template <class T>
concept container = requires(T& items) {
  std::begin(items);
};
template <class T>
concept printable = requires(std::ostream& out, const T& item) {
  out << item;
};

// The compiler's own spelling, without namespaces.
template <class T>
constexpr std::string_view type_name() {
#ifdef _MSC_VER
  std::string_view text = __FUNCSIG__;
  text = text.substr(0, text.rfind(">("));
#else
  std::string_view text = __PRETTY_FUNCTION__;
  text = text.substr(0, text.find_first_of(";]", text.find("T = ")));
#endif
  return text.substr(text.find_last_of(": ") + 1);
}

}  // namespace detail

// Calls `visit` with a reference to each operand, in the order of the fields.
template <class Value, class T>
constexpr void for_each_operand(T& item, auto&& visit) {
  if constexpr (std::is_same_v<std::remove_const_t<T>, Value>) {
    visit(item);
  } else if constexpr (detail::variant_like<T>) {
    std::visit([&](auto& held) { for_each_operand<Value>(held, visit); }, item);
  } else if constexpr (detail::optional_like<T>) {
    if (item) for_each_operand<Value>(*item, visit);
  } else if constexpr (detail::container<T>) {
    for (auto& element : item) for_each_operand<Value>(element, visit);
  } else if constexpr (std::is_aggregate_v<T>) {
    boost::pfr::for_each_field(item, [&](auto& field) { for_each_operand<Value>(field, visit); });
  }
}

// `code` is an instruction, or any container of them.
template <class Value>
constexpr void replace_uses(auto& code, const Value& from, const Value& to) {
  for_each_operand<Value>(code, [&](Value& operand) {
    if (operand == from) operand = to;
  });
}

// Prints a struct as its name and its fields. A field that has `<<` or `name_of` is printed by that.
template <class T>
void print(std::ostream& out, const T& item) {
  [[maybe_unused]] const char* separator = "";
  [[maybe_unused]] const auto list = [&](const auto& part) {
    out << separator;
    separator = ", ";
    print(out, part);
  };
  if constexpr (std::is_integral_v<T>) {
    out << +item;
  } else if constexpr (requires { name_of(item); }) {
    out << name_of(item);
  } else if constexpr (detail::printable<T>) {
    out << item;
  } else if constexpr (std::is_enum_v<T>) {
    out << +static_cast<std::underlying_type_t<T>>(item);
  } else if constexpr (detail::variant_like<T>) {
    std::visit([&](const auto& held) { print(out, held); }, item);
  } else if constexpr (detail::optional_like<T>) {
    item ? print(out, *item) : void(out << '_');
  } else if constexpr (detail::container<T>) {
    out << '[';
    std::for_each(std::begin(item), std::end(item), list);
    out << ']';
  } else {
    out << detail::type_name<T>() << '(';
    boost::pfr::for_each_field(item, list);
    out << ')';
  }
}

}  // namespace shlower::reflect

// ---- shlower/reflect/vector_host.hpp
// The bookkeeping half of an adapter, for a host whose code is a vector of variants of plain structs
// and whose values are positions in that vector.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace shlower::reflect {

// `Id` is an enum. `Pure` names the instructions to erase when lowering leaves them unused.
template <class Instruction, class Id, class... Pure>
class vector_host {
 public:
  using instruction = Id;
  using value = Id;

  explicit vector_host(std::vector<Instruction>& code) : code_(code), changes_(code.size()) {}

  void for_each_instruction(auto&& visit) const {
    for (std::size_t position = 0; position < code_.size(); ++position) visit(static_cast<Id>(position));
  }

  std::string describe(Id at) const {
    std::ostringstream text;
    print(text, (*this)[at]);
    return text.str();
  }

  void insert_before(Id at) {
    cursor_ = index(at);
    changes_[cursor_].first_added = added_.size();
  }
  void replace(Id at, Id with) { changes_[index(at)].replacement = with; }
  void remove(Id at) { replace(at, at); }

  // Puts the new instructions in place, and numbers everything afresh.
  void finish() {
    std::vector<Id> numbers(code_.size() + added_.size());
    std::vector<Instruction> merged;
    const auto append = [&](std::size_t old, Instruction& each) {
      numbers[old] = static_cast<Id>(merged.size());
      merged.push_back(std::move(each));
    };
    for (std::size_t position = 0; position < code_.size(); ++position) {
      const change& here = changes_[position];
      for (std::size_t i = here.first_added; i < here.first_added + here.added; ++i)
        append(code_.size() + i, added_[i]);
      if (!here.replacement) append(position, code_[position]);
    }
    for (std::size_t position = 0; position < code_.size(); ++position) {
      if (const auto& with = changes_[position].replacement) numbers[position] = numbers[index(*with)];
    }
    renumber(merged, numbers);
    code_ = without_dead(std::move(merged));
  }

 protected:
  const Instruction& operator[](Id at) const {
    return index(at) < code_.size() ? code_[index(at)] : added_[index(at) - code_.size()];
  }

  // Null if it is another kind of instruction.
  template <class T>
  const T* get(Id at) const {
    return std::get_if<T>(&(*this)[at]);
  }

  Id add(Instruction made) {
    added_.push_back(std::move(made));
    ++changes_[cursor_].added;
    return static_cast<Id>(code_.size() + added_.size() - 1);
  }

 private:
  struct change {
    std::size_t first_added = 0;
    std::size_t added = 0;
    std::optional<Id> replacement{};
  };

  static std::size_t index(Id at) { return static_cast<std::size_t>(at); }

  static void renumber(std::vector<Instruction>& code, const std::vector<Id>& numbers) {
    for_each_operand<Id>(code, [&](Id& operand) { operand = numbers[index(operand)]; });
  }

  // Only a phi uses a later instruction, and a phi is not pure, so one walk backwards finds all.
  static std::vector<Instruction> without_dead(std::vector<Instruction> code) {
    std::vector<std::size_t> uses(code.size());
    for_each_operand<Id>(code, [&](Id operand) { ++uses[index(operand)]; });
    const auto is_dead = [&](std::size_t at) {
      return uses[at] == 0 && (std::holds_alternative<Pure>(code[at]) || ...);
    };
    for (std::size_t position = code.size(); position-- > 0;) {
      if (is_dead(position)) for_each_operand<Id>(code[position], [&](Id operand) { --uses[index(operand)]; });
    }

    std::vector<Id> numbers(code.size());
    std::vector<Instruction> kept;
    for (std::size_t position = 0; position < code.size(); ++position) {
      numbers[position] = static_cast<Id>(kept.size());
      if (!is_dead(position)) kept.push_back(std::move(code[position]));
    }
    renumber(kept, numbers);
    return kept;
  }

  std::vector<Instruction>& code_;
  std::vector<Instruction> added_;
  std::vector<change> changes_;
  std::size_t cursor_ = 0;
};

// A value for a host that has no vectors at all: up to four scalars, side by side.
template <class Id>
struct scalars {
  std::array<Id, 4> lanes;

  scalars(Id first = {}, Id second = {}, Id third = {}, Id fourth = {}) : lanes{first, second, third, fourth} {}
  explicit scalars(const compose_vector<scalars>& op) : lanes{} {
    for (std::size_t i = 0; i < op.lanes.size() && i < lanes.size(); ++i) lanes[i] = op.lanes[i];
  }
  operator Id() const { return lanes[0]; }
};

}  // namespace shlower::reflect

// ---- shlower/reflect.hpp
// Reflection, on Boost.PFR 1.81 or later. Nothing else in shlower needs Boost.


#endif  // SHLOWER_WITH_REFLECT
