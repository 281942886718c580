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

// Aligned so that it travels in one register.
struct alignas(4) type {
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

// A number that differs for each type, and has 24 bits.
constexpr std::uint32_t type_word(type of) {
  return static_cast<std::uint32_t>(of.kind) | std::uint32_t{of.bits} << 8 | std::uint32_t{of.lanes} << 16;
}
constexpr type type_in(std::uint32_t word) {
  return {static_cast<scalar_kind>(word & 0xFF), static_cast<std::uint8_t>(word >> 8),
          static_cast<std::uint8_t>(word >> 16)};
}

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
  bool narrow_integer_atomics = true;
  bool short_addresses = true;   // of 32 bits
  bool aligned_scalars = false;  // a scalar must be aligned to its size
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

// ---- shlower/data/inlining.hpp
// For the few small functions that every op passes through. At -O2 compilers leave them as calls, though
// their opcode is a constant in each caller.

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define SHLOWER_INLINE __attribute__((always_inline))
#else
#define SHLOWER_INLINE
#endif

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
SHLOWER_INLINE inline std::optional<target_t<To>> convert_optional(To& to, const std::optional<V>& operand, type of) {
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
  SHLOWER_INLINE resource<target_t<To>> convert(To& to) const {
    if (!index) return {id, std::nullopt, count};
    return convert_indexed(to);
  }

  template <class To>
  resource<target_t<To>> convert_indexed(To& to) const {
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

inline constexpr std::size_t diagnostic_limit = 256;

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
#include <optional>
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
  ixor,
  ishl,  // the count has 32 bits, and is less than the width
  ushr,
  sshr,
  ieq,  // also of booleans
  ine,  // also of booleans
  ult,
  slt,
  select,   // condition, if true, if false
  uresize,  // truncates or zero-extends
  sresize,  // truncates or sign-extends
  bitcast,  // keeps the total number of bits; lane 0 holds the lowest

  fadd,
  fsub,
  fmul,
  fdiv,
  fsqrt,
  fmin,  // if one operand is NaN, gives the other
  fmax,
  feq,  // false if an operand is NaN
  flt,
  floor,
  round_even,
  fresize,
  u2f,
  s2f,
  f2u,  // of a value in range; rounds toward zero

  // Only a host that `supports` one of these is asked for it.
  umin,
  umax,
  usub_sat,
  ceil,
  fabs,
  ffma,            // a * b + c, fused or not
  flog2,           // of a positive, normal 32-bit number
  fexp2,           // of a 32-bit number from -126 to 127
  offset_address,  // an address plus an unsigned 32-bit offset

  clz,        // the width, for zero
  ctz,        // likewise
  ufind_msb,  // all ones, for zero
  sfind_msb,  // the highest bit that differs from the sign; all ones if none does
  uadd_sat,
  sadd_sat,
  ssub_sat,
  uabs_diff,
  sabs_diff,  // the result is unsigned
  uhadd,      // the average, rounded down
  shadd,
  urhadd,  // the average, rounded up
  srhadd,
  umul_32x16,  // takes only the low 16 bits of the second operand
  smul_32x16,
  half_to_float,     // from the low 16 bits of an integer, to 32 bits
  float_to_half,     // the reverse; rounds to nearest even
  unpack_half_2x16,  // one word to two floats
  pack_half_2x16,
  atan,
  atan2,  // y, x
};

inline constexpr std::size_t alu_op_count = static_cast<std::size_t>(alu_op::atan2) + 1;

constexpr bool is_optional(alu_op op) { return op >= alu_op::umin; }

// clang-format off
inline constexpr std::array<std::string_view, alu_op_count> alu_op_names{
    "iadd", "isub", "imul", "udiv", "iand", "ior", "ixor", "ishl", "ushr", "sshr", "ieq", "ine", "ult", "slt", "select",
    "uresize", "sresize", "bitcast", "fadd", "fsub", "fmul", "fdiv", "fsqrt", "fmin", "fmax", "feq", "flt", "floor",
    "round_even", "fresize", "u2f", "s2f", "f2u", "umin", "umax", "usub_sat", "ceil", "fabs", "ffma", "flog2", "fexp2",
    "offset_address", "clz", "ctz", "ufind_msb", "sfind_msb", "uadd_sat", "sadd_sat", "ssub_sat", "uabs_diff", "sabs_diff",
    "uhadd", "shadd", "urhadd", "srhadd", "umul_32x16", "smul_32x16", "half_to_float", "float_to_half",
    "unpack_half_2x16", "pack_half_2x16", "atan", "atan2"};
// clang-format on
static_assert(alu_op_names.back() == "atan2");

constexpr std::string_view name_of(alu_op op) { return alu_op_names[static_cast<std::size_t>(op)]; }

template <class V>
struct alu {
  static constexpr std::string_view name = "alu";
  using result = V;

  alu_op op;
  shlower::type type;
  std::span<const V> operands;
  shlower::type source;  // the first operand's type, which conversions and comparisons need
};

// An optional op in the host's own code, for `lower_alu`.
template <class V>
struct arithmetic {
  static constexpr std::string_view name = "arithmetic";
  using result = V;

  alu_op op;
  shlower::type type;
  shlower::type source;  // of the operands
  V first;
  std::optional<V> second{};

  template <class To>
  arithmetic<target_t<To>> convert(To& to) const {
    return {op, type, source, to(first, source), convert_optional(to, second, source)};
  }
};

}  // namespace shlower

// ---- shlower/core/traits.hpp
// The contract between shlower and a host. docs/contract.md explains each part with examples.

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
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

// A base of the builders' values, by which a rule in any namespace finds these functions.
struct with_operators {};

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
SHLOWER_INLINE inline auto number(auto& b, type of, Number n) {
  return b.constant(of, of.is_float() ? float_bits(static_cast<double>(n), of.bits) : static_cast<std::uint64_t>(n));
}

namespace detail {

template <builder_value V, class T>
SHLOWER_INLINE inline decltype(auto) as_value(const V& beside, type of, const T& operand) {
  if constexpr (std::same_as<T, V>) {
    return (operand);
  } else {
    return number(beside.builder(), of.scalar(), operand);
  }
}

template <builder_value V>
SHLOWER_INLINE inline V apply(alu_op op, type of, const V& a, const V& b) {
  return a.builder().alu(op, of.with_lanes(std::max(a.type().lanes, b.type().lanes)), a, b);
}

template <builder_value V>
SHLOWER_INLINE inline V binary(alu_op op, const V& a, const auto& b) {
  return apply(op, a.type(), a, as_value(a, a.type(), b));
}

template <builder_value V>
SHLOWER_INLINE inline V compare(alu_op op, const V& a, const auto& b) {
  return apply(op, boolean, a, as_value(a, a.type(), b));
}

template <builder_value V>
SHLOWER_INLINE inline V convert(alu_op op, type to, const V& a) {
  return a.builder().alu(op, to.with_lanes(a.type().lanes), a);
}

// An optional op. Its expansion stands where it is used, so that a pipeline holds only those it needs.
template <builder_value V>
V native_or(alu_op op, type to, auto&& expansion, const V& a, const std::same_as<V> auto&... more) {
  if (!a.builder().supports(op, a.type())) return expansion();
  return a.builder().alu(op, to.with_lanes(std::max({to.lanes, more.type().lanes...})), a, more...);
}

}  // namespace detail

// The number as a scalar constant of the same type as `beside`.
template <builder_value V, class Number>
V like(const V& beside, Number n) {
  return number(beside.builder(), beside.type().scalar(), n);
}

template <builder_value V>
V operator+(const V& a, const operand_for<V> auto& b) {
  if (a.type().kind == scalar_kind::address) {
    const V offset = detail::as_value(a, u32, b);
    const auto widened = [&] {
      return detail::apply(alu_op::iadd, a.type(), a, detail::convert(alu_op::uresize, a.type(), offset));
    };
    return detail::native_or(alu_op::offset_address, a.type(), widened, a, offset);
  }
  return detail::binary(a.type().is_float() ? alu_op::fadd : alu_op::iadd, a, b);
}
template <builder_value V>
V operator-(const V& a, const operand_for<V> auto& b) {
  return detail::binary(a.type().is_float() ? alu_op::fsub : alu_op::isub, a, b);
}
template <builder_value V>
V operator-(double a, const V& b) {
  return like(b, a) - b;
}
template <builder_value V>
V operator*(const V& a, const operand_for<V> auto& b) {
  return detail::binary(a.type().is_float() ? alu_op::fmul : alu_op::imul, a, b);
}
template <builder_value V>
V operator/(const V& a, const operand_for<V> auto& b) {
  return detail::binary(a.type().is_float() ? alu_op::fdiv : alu_op::udiv, a, b);
}
template <builder_value V>
V operator&(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::iand, a, b);
}
template <builder_value V>
V operator|(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::ior, a, b);
}
template <builder_value V>
V operator^(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::ixor, a, b);
}

template <builder_value V>
V operator!(const V& condition) {
  return detail::compare(alu_op::ieq, condition, 0);
}

template <builder_value V>
V operator<<(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::ishl, a.type(), a, detail::as_value(a, u32, count));
}
template <builder_value V>
V operator>>(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::ushr, a.type(), a, detail::as_value(a, u32, count));
}

template <builder_value V>
V sshr(const V& a, const operand_for<V> auto& count) {
  return detail::apply(alu_op::sshr, a.type(), a, detail::as_value(a, u32, count));
}

template <builder_value V>
V operator<(const V& a, const operand_for<V> auto& b) {
  return detail::compare(a.type().is_float() ? alu_op::flt : alu_op::ult, a, b);
}

template <builder_value V>
V operator>(const V& a, const operand_for<V> auto& b) {
  return detail::as_value(a, a.type(), b) < a;
}

template <builder_value V>
V slt(const V& a, const operand_for<V> auto& b) {
  return detail::compare(alu_op::slt, a, b);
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
  const V& other = detail::as_value(if_true, if_true.type(), if_false);
  const unsigned lanes = std::max({condition.type().lanes, if_true.type().lanes, other.type().lanes});
  return condition.builder().alu(alu_op::select, if_true.type().with_lanes(lanes), condition, if_true, other);
}

// For alternatives that are cheap and harmless. Unless the condition is known, both are computed.
template <builder_value V>
V either(const V& condition, auto&& if_true, auto&& if_false) {
  if (const auto known = condition.literal()) return *known != 0 ? if_true() : if_false();
  const V first = if_true();
  return select(condition, first, if_false());
}

// `value`, or where the condition holds, what `make` gives.
template <builder_value V>
V replaced(const V& value, const V& condition, auto&& make) {
  return either(condition, make, [&] { return value; });
}

// Both conditions. The second is not computed if the first is known to be false.
template <builder_value V>
V and_then(const V& condition, auto&& make) {
  return condition.literal() == 0U ? condition : condition & make();
}

template <builder_value V>
V umin(const V& a, const operand_for<V> auto& other) {
  const V b = detail::as_value(a, a.type(), other);
  return detail::native_or(
      alu_op::umin, a.type(), [&] { return select(a < b, a, b); }, a, b);
}

template <builder_value V>
V umax(const V& a, const operand_for<V> auto& other) {
  const V b = detail::as_value(a, a.type(), other);
  return detail::native_or(
      alu_op::umax, a.type(), [&] { return select(a < b, b, a); }, a, b);
}

template <builder_value V>
V usub_sat(const V& a, const operand_for<V> auto& other) {
  const V b = detail::as_value(a, a.type(), other);
  return detail::native_or(
      alu_op::usub_sat, a.type(), [&] { return umax(a, b) - b; }, a, b);
}

template <builder_value V>
V fmin(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::fmin, a, b);
}
template <builder_value V>
V fmax(const V& a, const operand_for<V> auto& b) {
  return detail::binary(alu_op::fmax, a, b);
}

// `a` has the result's type.
template <builder_value V>
V ffma(const V& a, const V& b, const V& c) {
  return detail::native_or(
      alu_op::ffma, a.type(), [&] { return a * b + c; }, a, b, c);
}

template <builder_value V>
V floor(const V& a) {
  return detail::convert(alu_op::floor, a.type(), a);
}
template <builder_value V>
V ceil(const V& a) {
  return detail::native_or(
      alu_op::ceil, a.type(), [&] { return -0.0 - floor(-0.0 - a); }, a);
}

template <builder_value V>
V fclamp(const V& a, const operand_for<V> auto& low, const operand_for<V> auto& high) {
  return fmin(fmax(a, low), high);
}

template <builder_value V>
V fsqrt(const V& a) {
  return detail::convert(alu_op::fsqrt, a.type(), a);
}

template <builder_value V>
V nan_to_zero(const V& a) {
  return select(equal(a, a), a, 0);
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
V as_bits(const V& a) {
  return bitcast(a, a.type().with_kind(scalar_kind::uint));
}

template <builder_value V>
V as_float(const V& a) {
  return bitcast(a, a.type().with_kind(scalar_kind::floating));
}

template <builder_value V>
V fabs(const V& a) {
  const auto masked = [&] { return as_float(as_bits(a) & ~std::uint64_t{0} >> (65 - a.type().bits)); };
  return detail::native_or(alu_op::fabs, a.type(), masked, a);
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
  std::uint8_t bits = 0;  // with none, there is no such field

  friend constexpr bool operator==(bit_field, bit_field) = default;

  constexpr bool exists() const { return bits != 0; }
  constexpr std::uint32_t read(std::span<const std::uint32_t> words) const {
    return static_cast<std::uint32_t>(words[word] >> shift & low_bits(bits));
  }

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
  increment_wrap,  // old >= data ? 0 : old + 1
  decrement_wrap,  // old == 0 || old > data ? data : old - 1
  min,             // of whatever kind the op's type is; for `lower_atomics`
  max,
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
      if ((changes_width || limits_.offset_counts_scalars || limits_.aligned_scalars) &&
          alignment_of(op).bytes() < needed)
        why = misaligned_scalar;
    }
    const bool is_atomic = op.access.order != ordering::none || requires { op.update; };
    if (is_atomic && (changes_width || (op.type.is_float() && !limits_.float_atomics && requires { op.update; }))) {
      why = {error_code::missing_capability, "the host has only 32-bit integer atomics in this memory",
             "lift its access limits"};
    }
    if (is_atomic && op.type.is_integer() && op.type.bits < 32 && !limits_.narrow_integer_atomics)
      why = {error_code::missing_capability, "the host has no atomics on 8- and 16-bit integers", "use 32 bits"};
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

inline constexpr std::uint32_t whole_image_words = 8;
inline constexpr std::uint32_t whole_sampler_words = 4;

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
  static constexpr bool only_changes_form = true;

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
    return word_of(b, read, resource_kind::image, whole_image_words);
  }
  template <class V>
  V rewrite(auto& b, const read_sampler_word<V>& read) const requires reads_descriptors {
    return word_of(b, read, resource_kind::sampler, whole_sampler_words);
  }
  template <class V>
  V rewrite(auto& b, const read_texel_buffer<V>& read) const requires reads_descriptors {
    const V descriptor =
        b.emit(read_descriptor<V>{read.source, resource_kind::image, u32.with_lanes(whole_image_words)});
    return b.vector(4, [&](unsigned i) { return lane(descriptor, i); });
  }

 private:
  template <template <class> class Op, class V>
  static V word_of(auto& b, const Op<V>& read, resource_kind kind, std::uint32_t words) {
    if (read.word < words) return lane(b.emit(read_descriptor<V>{read.source, kind, u32.with_lanes(words)}), read.word);
    return b.refuse(
        {error_code::invalid_option, "the preset's descriptors are longer than the host's", "use cdna_images"});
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

// ---- shlower/core/fold.hpp
// Constant folding. Floating-point arithmetic is left to the target, whose rounding may differ.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

namespace shlower::detail {

// The caller cuts the result to its width.
SHLOWER_INLINE constexpr std::optional<std::uint64_t> fold_binary(alu_op op, std::uint64_t a, std::uint64_t b) {
  switch (op) {
    case alu_op::iadd:
    case alu_op::offset_address: return a + b;
    case alu_op::isub: return a - b;
    case alu_op::imul: return a * b;
    case alu_op::udiv: return b == 0 ? std::nullopt : std::optional(a / b);
    case alu_op::iand: return a & b;
    case alu_op::ior: return a | b;
    case alu_op::ixor: return a ^ b;
    case alu_op::ishl: return a << (b & 63);
    case alu_op::ushr: return a >> (b & 63);
    case alu_op::ieq: return a == b;
    case alu_op::ine: return a != b;
    case alu_op::ult: return a < b;
    case alu_op::umin: return std::min(a, b);
    case alu_op::umax: return std::max(a, b);
    case alu_op::usub_sat: return a > b ? a - b : 0;
    default: return std::nullopt;
  }
}

constexpr std::optional<std::uint64_t> fold_unary(alu_op op, type to, type from, std::uint64_t a) {
  if (op == alu_op::uresize || (op == alu_op::bitcast && to.bits == from.bits)) return a;
  if (op == alu_op::sresize) return sign_extended(a, from.bits);
  if (op == alu_op::u2f && a <= 1U << 24) return std::bit_cast<std::uint32_t>(static_cast<float>(a));
  if (op == alu_op::f2u && a == 0) return 0;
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
    case alu_op::ixor:
    case alu_op::ushr:
    case alu_op::sshr:
    case alu_op::umax:
    case alu_op::usub_sat:
    case alu_op::offset_address: return b == 0;
    case alu_op::imul:
    case alu_op::udiv: return b == 1;
    case alu_op::iand: return b == low_bits(bits);
    case alu_op::fmul: return bits == 32 && b == std::bit_cast<std::uint32_t>(1.0F);
    default: return false;
  }
}

// Whether `x op b` is `b`, or for a comparison false.
constexpr bool is_annihilator(alu_op op, unsigned bits, std::uint64_t b) {
  if (op == alu_op::ior) return b == low_bits(bits);
  return b == 0 && (op == alu_op::imul || op == alu_op::iand || op == alu_op::umin || op == alu_op::ult);
}

// Whether the conversion changes no bit, and at most the kind of integer.
constexpr bool is_identity_conversion(alu_op op, type to, type from) {
  const bool converts =
      op == alu_op::uresize || op == alu_op::sresize || op == alu_op::fresize || op == alu_op::bitcast;
  return converts && to.bits == from.bits &&
         (to.kind == from.kind || (to.is_integer() && from.is_integer()) || (op == alu_op::uresize));
}

}  // namespace shlower::detail

// ---- shlower/core/routine.hpp
// What a rule needs to share code as a function of the host's.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace shlower {

// Everything that a routine's code depends on, but for its operands' values.
class routine_key {
 public:
  static constexpr std::size_t size = 24;

  constexpr void add(std::uint32_t word) {
    words_[count_ / 2] |= std::uint64_t{word} << 32 * (count_ % 2);
    ++count_;
  }

  // Up to four small things in one word.
  constexpr void add_bytes(auto... each) {
    std::uint32_t word = 0;
    ((word = word << 8 | static_cast<std::uint8_t>(each)), ...);
    add(word);
  }

  constexpr void add(const memory_access& access) {
    add_bytes(access.flags, access.scope, access.order);
    add(access.host_bits);
  }

  constexpr const std::array<std::uint64_t, size>& words() const { return words_; }

 private:
  std::array<std::uint64_t, size> words_{};
  std::size_t count_ = 0;
};

// The variables that hold a routine's operands.
template <class V>
class routine_operands {
 public:
  void add(V& operand) {
    operands_[count_++] = &operand;
    skip(1);
  }

  void add(std::optional<V>& operand) { operand ? add(*operand) : skip(0); }

  template <class T, std::size_t N>
  void add(std::array<T, N>& several) {
    for (T& each : several) add(each);
  }

  // Which were there, for the key.
  std::uint64_t presence() const { return presence_; }

  V* const* begin() const { return operands_.data(); }
  V* const* end() const { return operands_.data() + count_; }

 private:
  void skip(std::uint64_t is_present) { presence_ = presence_ << 1 | is_present; }

  std::array<V*, 64> operands_{};
  std::size_t count_ = 0;
  std::uint64_t presence_ = 0;
};

}  // namespace shlower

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
    term& added = terms_[term_count_++];
    added.index = index.builder().share(index);
    added.scale = scale;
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
    const auto marked = [&](const V& part) { return shared ? part : b.unshare(part); };
    if (term_count_ == 0)
      return marked(b.constant(u32, static_cast<std::uint32_t>(constant_) >> std::countr_zero(unit)));
    if (term_alignment() < unit) return compute(b, 1, shared) >> std::countr_zero(unit);
    return marked(sum_of_terms(unit)) + marked(b.constant(u32, constant_ >> std::countr_zero(unit)));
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
class value : with_operators {
 public:
  using symbolic_offset = basic_offset<value>;

  value() = default;

  shlower::type type() const { return type_in(static_cast<std::uint32_t>(traits_)); }
  detail::builder<Host>& builder() const { return *builder_; }
  std::optional<std::uint64_t> literal() const {
    return form() == value_form::literal ? std::optional(payload_[0]) : std::nullopt;
  }

 private:
  friend class detail::builder<Host>;

  static constexpr std::size_t payload_words = (sizeof(value_t<Host>) + 7) / 8;

  value(detail::builder<Host>& owner, shlower::type of, value_form form, reuse reused, std::uint64_t payload)
      : builder_(&owner), payload_{payload}, traits_(packed(of, form, reused)) {}

  value(detail::builder<Host>& owner, shlower::type of, value_t<Host> handle)
      : value(owner, of, value_form::host, reuse::none, 0) {
    std::memcpy(payload_.data(), &handle, sizeof(handle));  // NOLINT(bugprone-sizeof-expression)
  }

  value_t<Host> handle() const {
    std::array<std::byte, sizeof(value_t<Host>)> bytes{};  // NOLINT(bugprone-sizeof-expression)
    std::memcpy(bytes.data(), payload_.data(), bytes.size());
    return std::bit_cast<value_t<Host>>(bytes);
  }

  std::uint8_t byte(unsigned index) const { return static_cast<std::uint8_t>(traits_ >> 8 * index); }
  std::uint8_t lanes() const { return byte(2); }
  value_form form() const { return static_cast<value_form>(byte(3)); }
  reuse reach() const { return static_cast<reuse>(byte(4)); }

  void retype(shlower::type of) { traits_ = packed(of, form(), reach()); }
  void set_reach(reuse to) { traits_ = (traits_ & UINT32_MAX) | std::uint64_t{static_cast<std::uint8_t>(to)} << 32; }

  static std::uint64_t packed(shlower::type of, value_form form, reuse reused) {
    return type_word(of) | static_cast<std::uint64_t>(form) << 24 | static_cast<std::uint64_t>(reused) << 32;
  }

  // Whole words, since copying what was written byte by byte stalls the processor. They have no
  // initializers, so that arrays of values cost nothing to declare.
  detail::builder<Host>* builder_;
  std::array<std::uint64_t, payload_words> payload_;
  std::uint64_t traits_;
};

}  // namespace shlower::detail

// ---- shlower/core/flat_map.hpp
// A hash map from a few words to a value, which allocates only to grow and is cleared in one step.
// It never drops an entry by itself, so what it finds does not depend on how keys happen to hash.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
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
    if (is_full()) reserve(std::max<std::size_t>(16, 2 * size_));
    slot& found = slots_[position(name)];
    size_ += found.generation != generation_ ? 1 : 0;
    for (std::size_t i = 0; i < KeyWords; ++i) found.name[i] = name[i];
    found.value = value;
    found.generation = generation_;
  }

  bool is_full() const { return 2 * size_ >= slots_.size(); }

  void reserve(std::size_t count) {
    if (2 * count > slots_.size()) rebuild(count, [](const Value& /*each*/) { return true; });
  }

  // Leaves room for as many again.
  void keep_only(auto&& is_wanted) {
    const auto is_kept = [&](const slot& each) { return each.generation == generation_ && is_wanted(each.value); };
    rebuild(std::max<std::size_t>(32, 2 * static_cast<std::size_t>(std::ranges::count_if(slots_, is_kept))), is_wanted);
  }

  void clear() {
    ++generation_;
    size_ = 0;
  }

 private:
  static constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

  struct slot {
    key name;
    Value value;
    std::uint32_t generation;
  };

  std::size_t position(const key& wanted) const {
    std::uint64_t hash = 0;
    std::apply([&](auto... word) { ((hash = std::rotl(hash, 19) + (word ^ seed_)), ...); }, wanted);
    hash = (hash ^ hash >> 32) * golden_ratio;
    const std::size_t mask = slots_.size() - 1;
    for (auto at = static_cast<std::size_t>(hash >> 32);; ++at) {
      const slot& candidate = slots_[at & mask];
      if (candidate.generation != generation_ || same(candidate.name, wanted)) return at & mask;
    }
  }

  // Word by word: memcmp is a call, and wider loads would wait for the stores that made the key.
  static bool same(const key& a, const key& b) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) { return ((a[I] == b[I]) && ...); }
    (std::make_index_sequence<KeyWords>{});
  }

  void rebuild(std::size_t room, auto&& is_wanted) {
    slots_.swap(spare_);
    slots_.assign(std::max(std::bit_ceil(2 * room), spare_.size()), slot{});
    seed_ = reinterpret_cast<std::uintptr_t>(slots_.data()) * golden_ratio;
    size_ = 0;
    for (const slot& entry : spare_) {
      if (entry.generation != generation_ || !is_wanted(entry.value)) continue;
      slots_[position(entry.name)] = entry;
      ++size_;
    }
    if (spare_.size() < slots_.size()) spare_ = std::vector<slot>();
  }

  std::vector<slot> slots_;
  std::vector<slot> spare_;  // so that making room again and again allocates nothing
  std::uint64_t seed_ = 0;   // from an address, so that a shader cannot choose constants that all collide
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
    // What belongs to one block that has been left is of no more use.
    if (entries_.is_full() && here_.enter == here_.leave)
      entries_.keep_only([&](const entry& each) { return each.enter != each.leave || each.enter == here_.enter; });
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

// ---- shlower/data/enum_set.hpp
// A set of enumerators, each of which is below 64.

#include <cstdint>
#include <initializer_list>

namespace shlower {

template <class Enum>
class enum_set {
 public:
  constexpr enum_set() = default;
  constexpr enum_set(std::initializer_list<Enum> members) {
    for (const Enum each : members) insert(each);
  }

  // All from `first` to `last`.
  static constexpr enum_set range(Enum first, Enum last) {
    enum_set made;
    made.bits_ = (bit(last) - bit(first)) | bit(last);
    return made;
  }

  constexpr bool contains(Enum member) const { return (bits_ & bit(member)) != 0; }
  constexpr void insert(Enum member) { bits_ |= bit(member); }
  constexpr void erase(Enum member) { bits_ &= ~bit(member); }

  friend constexpr bool operator==(enum_set, enum_set) = default;

 private:
  static constexpr std::uint64_t bit(Enum member) { return std::uint64_t{1} << static_cast<unsigned>(member); }

  std::uint64_t bits_ = 0;
};

}  // namespace shlower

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

  builder(Host& host, enum_set<alu_op> lacking) : host_(host), lacking_(lacking) {}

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

  SHLOWER_INLINE handle materialize(const value& operand) {
    if (operand.form() == value_form::host) return operand.handle();
    return operand.form() == value_form::literal ? materialize_literal(operand) : materialize_lanes(operand);
  }

  // Arithmetic.

  SHLOWER_INLINE value constant(type of, std::uint64_t bits, reuse reach = reuse::function) {
    return {*this, of, value_form::literal, reach, bits & low_bits(of.bits)};
  }

  value alu(alu_op op, type to, const value& a) {
    if (is_identity_conversion(op, to, a.type())) return retyped(a, to);
    if (const auto bits = a.literal()) {
      if (const auto folded = fold_unary(op, to, a.type(), *bits)) return constant(to, *folded, a.reach());
    }
    return unfolded(op, to, a);
  }

  SHLOWER_INLINE value alu(alu_op op, type to, const value& a, const value& b) {
    return a.literal() || b.literal() ? with_literal(op, to, a, b) : unfolded(op, to, a, b);
  }

  value alu(alu_op op, type to, const value& a, const value& b, const value& c) {
    if (op == alu_op::select && a.literal()) return repeated(a.literal() != 0U ? b : c, to.lanes);
    if (op == alu_op::select && b.literal() && b.literal() == c.literal()) return repeated(b, to.lanes);
    return unfolded(op, to, a, b, c);
  }

  // Whether the host has this optional op, for operands of this type.
  bool supports([[maybe_unused]] alu_op op, [[maybe_unused]] type of) const {
    if constexpr (has_native_alu<Host>) {
      return !lacking_.contains(op) && host_.supports(op, has_vector_alu<Host> ? of : of.scalar());
    }
    return false;
  }

  // Moves what is constant in `index` into the result, sign-extended, and leaves the rest.
  std::uint64_t split_constant(value& index) {
    if (const auto bits = index.literal()) return sign_extended(*bits, 32);
    if constexpr (has_sums<Host>) {
      // Only the source's own sums: one of ours may have no other use, and would be left dead.
      if (const auto parts = index.reach() == reuse::none ? host_.as_sum(index.handle()) : std::nullopt) {
        index = adopt(parts->value, u32);
        return sign_extended(parts->constant, 32);
      }
    }
    return 0;
  }

  // Marks a value as likely to recur, so that arithmetic on it is reused; and the opposite. Small
  // constants always are.
  value share(value operand) {
    if (operand.form() == value_form::host) operand.set_reach(std::max(operand.reach(), reuse::scope));
    return operand;
  }
  value unshare(value operand) {
    if (operand.reach() == reuse::scope || operand.literal() > small_constant_limit) operand.set_reach(reuse::none);
    return operand;
  }

  // For what a bounds check looks at. Were it undefined, the check and the access could each see another number.
  SHLOWER_INLINE value frozen(const value& operand) {
    if constexpr (has_poison<Host>) {
      if (operand.literal()) return operand;
      const auto make = [&] { return adopt(host_.freeze(materialize(operand)), operand.type()); };
      return operand.reach() == reuse::none
                 ? make()
                 : reused(key_of(freeze_tag, operand.type(), operand), operand.reach(), make);
    }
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
    if (whole.lanes() == 1 || whole.form() == value_form::literal) return retyped(whole, scalar);
    if (whole.form() == value_form::lanes) return retyped(loose_lanes_[first_lane(whole) + index], scalar);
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

  // Runs `body(state)`, which updates the state and says whether to go round again.
  template <std::size_t N>
  std::array<value, N> repeat(std::array<value, N> state, [[maybe_unused]] auto&& body) {
    if constexpr (has_loops<Host>) {
      const auto types = std::apply([](const auto&... each) { return std::array{each.type()...}; }, state);
      const auto adopt_all = [&](const std::array<handle, N>& handles) {
        for (std::size_t i = 0; i < N; ++i) state[i] = adopt(handles[i], types[i]);
      };
      std::array<handle, N> carried = materialize_all(state);
      host_.begin_loop(std::span<const type>(types), std::span<handle>(carried));
      adopt_all(carried);
      cache_.enter_branch();
      const handle again = materialize(body(state));
      carried = materialize_all(state);
      cache_.leave_branch();
      host_.end_loop(std::span<const handle>(carried), again);
      adopt_all(carried);
    }
    return state;
  }

  // Calls the function that `name` stands for. The first time, `body` defines it: it must read no
  // value from outside but `operands`, which then hold the parameters.
  value call([[maybe_unused]] routine_key name, [[maybe_unused]] const routine_operands<value>& operands,
             [[maybe_unused]] type result, auto&& body) {
    if constexpr (has_functions<Host>) {
      std::vector<handle> arguments = std::move(spare_arguments_);
      arguments.clear();
      for (const value* each : operands) {
        arguments.push_back(materialize(*each));
        if constexpr (requires { host_.opaque_type_of(arguments.back()); }) {
          if (each->type() == opaque) name.add(host_.opaque_type_of(arguments.back()));
        }
      }
      if (!routines_.find(name.words())) routines_.assign(name.words(), define(operands, arguments, result, body));
      const handle made =
          host_.call(routines_.find(name.words())->handle(), std::span<const handle>(arguments), result);
      spare_arguments_ = std::move(arguments);
      return adopt(made, result);
    } else {
      return body();
    }
  }

  // Emits the read through `make`, unless the same stage asked for it before.
  template <descriptor_read Op>
  value read_once(const Op& read, std::size_t stage, auto&& make) {
    const value index = read.source.index ? share(*read.source.index) : constant(u32, 0);
    const key name = key_of(descriptor_tag + (read.source.non_uniform ? 1 : 0), read.type, index,
                            constant(u32, read.source.id), constant(u32, stage << 16 | read.field()));
    return reused(name, index.reach(), make);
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

  static constexpr std::uint64_t small_constant_limit = 255;

  // Tags below these are ALU ops.
  static constexpr unsigned freeze_tag = 0xFC;
  static constexpr unsigned constant_tag = 0xFD;
  static constexpr unsigned descriptor_tag = 0xFE;

  static value retyped(value operand, type to) {
    operand.retype(to);
    return operand;
  }

  static std::size_t first_lane(const value& whole) { return static_cast<std::size_t>(whole.payload_[0]); }

  value repeated(const value& operand, unsigned count) {
    if (operand.lanes() == count) return operand;
    if (operand.literal()) return retyped(operand, operand.type().with_lanes(count));
    return vector(count, [&](unsigned /*lane*/) { return operand; });
  }

  template <std::size_t N>
  std::array<handle, N> materialize_all(const std::array<value, N>& all) {
    return std::apply([&](const auto&... each) { return std::array{materialize(each)...}; }, all);
  }

  value define(const routine_operands<value>& operands, std::vector<handle> parameters, type result, auto&& body) {
    std::vector<type> types;
    for (const value* each : operands) types.push_back(each->type());
    host_.begin_function(std::span<const type>(types), std::span<handle>(parameters), result);
    std::vector<value> outer;
    for (value* each : operands)
      outer.push_back(std::exchange(*each, share(adopt(parameters[outer.size()], each->type()))));

    cache outer_cache = std::exchange(cache_, {});
    const bool was_in_routine = std::exchange(in_routine_, true);
    const handle function = host_.end_function(materialize(body()));
    in_routine_ = was_in_routine;
    cache_ = std::move(outer_cache);
    for (std::size_t i = 0; i < outer.size(); ++i) *operands.begin()[i] = outer[i];
    return adopt(function, opaque);
  }

  value with_literal(alu_op op, type to, const value& a, const value& b) {
    if (!b.literal()) return is_commutative(op) ? with_literal(op, to, b, a) : unfolded(op, to, a, b);
    const std::uint64_t right = b.payload_[0];
    if (a.literal()) {
      if (const auto folded = fold_binary(op, a.payload_[0], right))
        return constant(to, *folded, std::min(a.reach(), b.reach()));
    } else if (a.lanes() == to.lanes) {
      if (is_identity(op, to.bits, right)) return a;
      if (is_annihilator(op, to.bits, right)) return constant(to, right);
      if ((op == alu_op::imul || op == alu_op::udiv) && (right & (right - 1)) == 0 && right != 0) {
        const value count = constant(u32, static_cast<unsigned>(std::countr_zero(right)));
        return unfolded(op == alu_op::imul ? alu_op::ishl : alu_op::ushr, to, a, count);
      }
    }
    return unfolded(op, to, a, b);
  }

  template <class... Values>
  value unfolded(alu_op op, type to, const value& first, const Values&... more) {
    if (to.lanes > 1 && (!has_vector_alu<Host> || first.lanes() != to.lanes || ((more.lanes() != to.lanes) || ...)) &&
        ((op != alu_op::bitcast && op != alu_op::unpack_half_2x16) || to.lanes == first.lanes())) {
      return across_lanes(op, to, std::array{first, more...});
    }
    const auto make = [&]() SHLOWER_INLINE {
      const std::array handles{materialize(first), materialize(more)...};
      return adopt(host_.emit(shlower::alu<handle>{op, to, handles, first.type()}), to);
    };
    const reuse least = std::min({first.reach(), more.reach()...});
    return least == reuse::none ? make() : reused(key_of(static_cast<unsigned>(op), to, first, more...), least, make);
  }

  template <std::size_t N>
  value across_lanes(alu_op op, type to, std::array<value, N> operands) {
    if constexpr (has_vector_alu<Host>) {
      for (value& operand : operands) operand = repeated(operand, to.lanes);
      return std::apply([&](const auto&... each) { return this->unfolded(op, to, each...); }, operands);
    } else {
      return vector(to.lanes, [&](unsigned i) {
        std::array<value, N> scalars = operands;
        for (value& operand : scalars) operand = lane(operand, i);
        return std::apply([&](const auto&... each) { return this->alu(op, to.scalar(), each...); }, scalars);
      });
    }
  }

  SHLOWER_INLINE static key key_of(unsigned tag, type of, const auto&... operands) {
    key name{tag | type_word(of) << 8};
    std::size_t count = 0;
    const auto add = [&](const value& operand) SHLOWER_INLINE {
      // A literal's width matters to a conversion; the same bits as a host value are something else.
      if (operand.literal()) name[0] |= std::uint64_t{operand.type().bits} << (32 + 8 * count);
      for (std::size_t i = 0; i < value::payload_words; ++i)
        name[1 + count * value::payload_words + i] = operand.payload_[i];
      ++count;
    };
    (add(operands), ...);
    return name;
  }

  SHLOWER_INLINE value reused(const key& name, reuse extent, auto&& make) {
    const value* known = cache_.find(name);
    return known ? *known : remembered(name, extent, make);
  }

  value remembered(const key& name, [[maybe_unused]] reuse extent, auto&& make) {
    const auto make_for = [&](reuse reach) {
      value made = make();
      if (made.form() == value_form::lanes) made = adopt(materialize(made), made.type());
      if (made.form() == value_form::host) made.set_reach(reach);
      return made;
    };
    if constexpr (has_entry_cursor<Host>) {
      if (extent == reuse::function && !in_routine_) {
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
    if (interns_constants<Host> || literal.reach() == reuse::none) return host_.constant(of, literal.payload_[0]);
    const auto make = [&] { return adopt(host_.constant(of, literal.payload_[0]), of); };
    return reused(key_of(constant_tag, of, literal), reuse::function, make).handle();
  }

  handle materialize_lanes(const value& whole) {
    const std::size_t memo = first_lane(whole) + whole.lanes();
    if (!loose_lanes_[memo].literal()) return loose_lanes_[memo].handle();

    const std::size_t first = parts_.size();
    for (unsigned i = 0; i < whole.lanes(); ++i) parts_.push_back(materialize(lane(whole, i)));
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
  enum_set<alu_op> lacking_;
  cache cache_;
  flat_map<routine_key::size, value> routines_;
  std::vector<handle> spare_arguments_;
  std::vector<value> loose_lanes_;
  std::vector<handle> parts_;
  bool at_entry_ = false;
  bool in_routine_ = false;
};

}  // namespace shlower::detail

// ---- shlower/ops/reference.hpp
// Accesses through a path such as `lights[i].m[2]`.

#include <concepts>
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
  SHLOWER_INLINE path_step<target_t<To>> convert(To& to) const {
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

// The variable's qualifiers, and those of each member on the path: for an op on an image in a struct.
template <class V>
constexpr qualifiers qualifiers_at(const reference<V>& place) {
  qualifiers found = place.access.flags;
  const layout* node = place.root;
  for (const path_step<V>& step : place.path) {
    if (!node || (node->kind == layout_kind::structure && step.constant >= node->count)) break;
    found |= node->part(step.constant).flags;
    node = node->part(step.constant).content;
  }
  return found;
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
  bool is_shared = false;  // likewise: other invocations can see it

  template <class To>
  copy_side<target_t<To>> convert(To& to) const {
    if (!place) return {to(pointer, opaque), std::nullopt, access, is_shared};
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

// Whether a path of the op leads into a resource of this kind.
template <class Op>
requires std::same_as<decltype(Op::place.kind), resource_kind>
constexpr bool reaches(const Op& op, resource_kind kind) { return op.place.kind == kind; }

template <class V>
constexpr bool reaches(const copy_reference<V>& op, resource_kind kind) {
  return (op.to.place && op.to.place->kind == kind) || (op.from.place && op.from.place->kind == kind);
}

template <class Op>
requires requires(Op op) { op.part.within; }
constexpr bool reaches(const Op& op, resource_kind kind) { return op.part.within && op.part.within->kind == kind; }

template <class Op>
concept takes_path = requires(const Op& op) {
  reaches(op, resource_kind::ssbo);
};

}  // namespace shlower

// ---- shlower/core/convert.hpp
// Converts an op's operands where it enters the pipeline and where it leaves.

#include <array>
#include <cstddef>
#include <new>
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
    if (steps.size() < path.size()) steps.resize(path.size());
    for (std::size_t i = 0; i < path.size(); ++i) new (&steps[i]) path_step<V>(path[i].convert(to));
    return {steps.data(), path.size()};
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

// ---- shlower/core/merge_sort.hpp
// A stable sort that is quick on a few long runs, where a quicksort is at its worst. Clang 19 warns of the
// std::stable_sort in libstdc++ 12.

#include <algorithm>
#include <functional>
#include <vector>

namespace shlower::detail {

template <class T, class Key = std::identity>
void merge_sort(std::vector<T>& items, Key key = {}) {
  const auto less = [&](const T& a, const T& b) { return std::invoke(key, a) < std::invoke(key, b); };
  std::vector<T> merged;
  while (!std::is_sorted(items.begin(), items.end(), less)) {
    merged.resize(items.size());
    auto out = merged.begin();
    for (auto first = items.begin(); first != items.end();) {
      const auto middle = std::is_sorted_until(first, items.end(), less);
      const auto last = std::is_sorted_until(middle, items.end(), less);
      out = std::merge(first, middle, middle, last, out, less);
      first = last;
    }
    items.swap(merged);
  }
}

}  // namespace shlower::detail

// ---- shlower/core/report.hpp
// Collects refusals as diagnostics, once each, in the host's own words where it has them.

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
    if (all_.size() == diagnostic_limit) return;
    diagnostic found{.code = why.code, .reason = std::string(why.reason), .remedy = std::string(why.remedy)};
    if (where_) found.position = where_->position;
    if (why.resource) found.resource = describe(*why.resource);

    for (std::size_t end = all_.size(); end != 0 && all_[end - 1].position == found.position; --end) {
      if (all_[end - 1].reason == found.reason && all_[end - 1].resource == found.resource) return;
    }
    if (where_) found.instruction = detail::describe(host_, *where_);
    all_.push_back(std::move(found));
  }

  bool empty() const { return all_.empty(); }

  std::vector<diagnostic> take() {
    merge_sort(all_, &diagnostic::position);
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
  std::uint8_t address_bits = 64;
  bool texels_are_plain = false;   // they lie in plain memory, where the shader converts formats
  bool texels_are_typed = false;   // the host's atomics on a texel must have the type of its format
  enum_set<alu_op> lacking_alu{};  // whatever the host says
};

// Stages plan in order, so each sees what the earlier ones decided.
template <class Host>
class planner {
 public:
  planner(Host& host, std::span<resource_declaration> resources, detail::report<Host>& problems)
      : host_(host), resources_(resources), problems_(problems) {
    facts.texels_are_typed = has_typed_texels<Host>;
  }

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
// The builder that rules run on during the survey. It emits nothing and knows none of the shader's
// constants, so a rule takes its most general path, and everything that could refuse the shader
// does so before anything changes.

#include <array>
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

  class value : with_operators {
   public:
    using symbolic_offset = basic_offset<value>;

    value() = default;
    value(survey_builder& owner, shlower::type of) : builder_(&owner), traits_(type_word(of)) {}
    value(survey_builder& owner, shlower::type of, std::uint64_t bits)
        : builder_(&owner), traits_(type_word(of) | is_known | (bits & low_bits(of.bits)) << 32) {}

    shlower::type type() const { return type_in(static_cast<std::uint32_t>(traits_)); }
    survey_builder& builder() const { return *builder_; }
    // Only a rule's own booleans and words are known, so that a path which options rule out asks for nothing.
    std::optional<std::uint64_t> literal() const {
      return (traits_ & is_known) != 0 ? std::optional(traits_ >> 32) : std::nullopt;
    }

   private:
    friend survey_builder;

    static constexpr std::uint64_t is_known = 1U << 24;

    survey_builder* builder_ = nullptr;
    std::uint64_t traits_ = 0;
  };

  explicit survey_builder(report<Host>& problems) : problems_(problems) {}

  void refuse(const refusal& why) { problems_.add(why); }

  // Counts the ops that would reach the host, other than those on scalars and vectors.
  void count_op() { ++ops_; }
  std::uint64_t ops() const { return ops_; }

  value placeholder(type of) { return {*this, of}; }
  value lift(handle /*operand*/, type of) { return placeholder(of); }
  SHLOWER_INLINE value constant(type of, std::uint64_t bits) {
    return of == boolean || of == u32 ? value(*this, of, bits) : vector_result(of);
  }
  value alu(alu_op /*op*/, type to, const value& /*a*/) { return vector_result(to); }

  SHLOWER_INLINE value alu(alu_op op, type to, const value& a, const value& b) {
    return a.literal() || (b.literal() && is_annihilator(op, to.bits, bits_of(b))) ? with_literal(op, to, a, b)
                                                                                   : vector_result(to);
  }

  value alu(alu_op op, type to, const value& a, const value& b, const value& c) {
    if (op == alu_op::select && a.literal() && to.lanes == 1) return a.literal() != 0U ? b : c;
    return vector_result(to);
  }

  static bool supports(alu_op /*op*/, type /*of*/) { return true; }

  static std::uint64_t split_constant(value& index) { return sign_extended(bits_of(index), 32); }
  static value frozen(value operand) { return operand; }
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
    count_op();
    return placeholder(opaque);
  }

  value part(const value& /*whole*/, const layout& shape, std::uint32_t index) {
    require<extract_part<handle>>();
    if (shape.part(index).content->kind != layout_kind::vector) count_op();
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

  template <std::size_t N>
  std::array<value, N> repeat(std::array<value, N> state, auto&& body) {
    if constexpr (!has_loops<Host>) {
      refuse({error_code::missing_capability, "this needs a loop, and the host cannot add one",
              "add begin_loop and end_loop to the adapter"});
    }
    for (value& each : state) each = placeholder(each.type());
    std::array<value, N> next = state;
    body(next);
    return state;
  }

  // A routine asks the same of the host each time.
  value call(const routine_key& name, const routine_operands<value>& operands, type result, auto&& body) {
    if (routines_.find(name.words())) return placeholder(result);
    routines_.assign(name.words(), true);
    for (value* each : operands) *each = placeholder(each->type());
    return body();
  }

  value read_once(const auto& /*read*/, std::size_t /*stage*/, auto&& make) { return make(); }

  template <class Op>
  void require() {
    if constexpr (!emits<Host, Op>) refuse_missing(Op::name);
  }

 private:
  // Unknown values read as zero.
  SHLOWER_INLINE static std::uint64_t bits_of(const value& operand) { return operand.traits_ >> 32; }

  value with_literal(alu_op op, type to, value a, value b) {
    if (a.literal() && b.literal()) {
      if (const auto folded = fold_binary(op, bits_of(a), bits_of(b))) return constant(to, *folded);
    }
    const value known = a.literal() && is_commutative(op) ? a : b;
    return known.literal() && is_annihilator(op, to.bits, bits_of(known)) ? constant(to, bits_of(known))
                                                                          : vector_result(to);
  }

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
  flat_map<routine_key::size, bool> routines_;
  std::uint64_t ops_ = 0;
};

}  // namespace shlower::detail

// ---- shlower/core/pipeline.hpp
// Passes, fused at compile time. An op goes to the first stage that has a rule for it, what that
// rule emits goes to the stages after it, and what no stage takes goes to the host.

#include <array>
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
  static constexpr bool can_call = has_functions<typename base::host_type>;
  static constexpr bool can_loop = has_loops<typename base::host_type>;

  explicit rule_builder(Pipeline& pipeline) : pipeline_(pipeline) {}

  template <class Op>
  typename Op::result emit(const Op& op) {
    const auto send = [&] { return pipeline_.template send<Pipeline::template first_from<Stage + 1, Op>()>(op); };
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
  value frozen(const value& operand) { return core().frozen(operand); }
  value share(const value& operand) { return core().share(operand); }
  value unshare(const value& operand) { return core().unshare(operand); }

  auto branch(const value& condition, auto&& if_true, auto&& if_false) {
    return core().branch(condition, if_true, if_false);
  }
  void when(const value& condition, auto&& action) {
    branch(condition, action, [] {});
  }

  // Runs `body(state)` on an array of values at least once. It updates them, and says whether to go on.
  template <std::size_t N>
  std::array<value, N> repeat(const std::array<value, N>& state, auto&& body) {
    return core().repeat(state, body);
  }

  // Runs `body(index)` for each index below `count`.
  void loop(const value& count, auto&& body) {
    when(is_nonzero(count), [&] {
      repeat(std::array{constant(u32, 0)}, [&](auto& index) {
        body(index[0]);
        index[0] = index[0] + 1;
        return index[0] < count;
      });
    });
  }

  // `total = step(index, total)` for each index below `count`, which is from 1 to `most`. On a host
  // with neither loops nor branches all `most` steps are computed, so each must be harmless.
  value accumulate(const value& count, unsigned most, value total, auto&& step) {
    if (count.literal() == 1U) return step(constant(u32, 0), total);
    if constexpr (can_loop) {
      return repeat(std::array{constant(u32, 0), total}, [&](auto& state) {
        state[1] = step(state[0], state[1]);
        state[0] = state[0] + 1;
        return state[0] < count;
      })[1];
    } else {
      for (unsigned i = 0; i < most; ++i) {
        const value is_due = i == 0 ? constant(boolean, 1) : count > i;
        total = choose(
            is_due, [&] { return step(constant(u32, i), total); }, [&] { return total; });
      }
      return total;
    }
  }

  // Shares what `body` emits among the calls with an equal key, if the host has functions.
  value routine(routine_key key, const routine_operands<value>& operands, type result, auto&& body) {
    key.add(static_cast<std::uint32_t>(operands.presence()));
    key.add(static_cast<std::uint32_t>(operands.presence() >> 32));
    key.add_bytes(Stage, result.kind, result.bits, result.lanes);
    return core().call(key, operands, result, body);
  }

  // Like `branch`, for sides that are harmless to compute when they are not wanted.
  value choose(const value& condition, auto&& if_true, auto&& if_false) {
    if constexpr (can_branch)
      return branch(condition, if_true, if_false);
    else
      return either(condition, if_true, if_false);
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

  template <std::size_t Stage, class Op>
  static constexpr bool amends = requires(stage_t<Stage>& stage, const rebind_t<Op, typename Builder::value>& op) {
    stage.amend(op);
  };

 public:
  using builder_type = Builder;

  pipeline(Builder& b, Stages& stages, const pipeline_facts& facts)
      : b_(b), facts_(facts), stages_(stages), lifter_(b), materializer_(b) {}

  Builder& builder() { return b_; }
  const pipeline_facts& facts() const { return facts_; }

  // In the survey: which stages have had a rule run.
  const std::array<bool, stage_count>& has_run() const { return has_run_; }

  void trace(const trace_hook& hook, std::string_view instruction) {
    hook_ = &hook;
    instruction_ = instruction;
  }

  // The first stage from this one on that may look at such an op. No code is made for those before it.
  template <std::size_t Stage, class Op>
  static consteval std::size_t first_from() {
    if constexpr (Stage < stage_count) {
      if constexpr (!has_rule<Stage, Op> && !amends<Stage, Op>) return first_from<Stage + 1, Op>();
    }
    return Stage;
  }

  // Whether a pass, from `Stage` on, would rewrite the op.
  template <std::size_t Stage = 0, class Op>
  bool claims([[maybe_unused]] const Op& op) const {
    constexpr std::size_t first = first_from<Stage, Op>();
    if constexpr (first + 1 >= stage_count) {
      return false;
    } else {
      return matches<first>(op) || claims<first + 1>(op);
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
    return send<first_from<0, Op>()>(op.convert(lifter_));
  }

  template <std::size_t Stage, class Op>
  typename Op::result send(const Op& op) {
    if constexpr (Stage == stage_count) {
      return leave(op);
    } else {
      auto& stage = std::get<Stage>(stages_);
      if constexpr (has_rule<Stage, Op>) {
        if (matches<Stage>(op)) {
          if constexpr (Builder::is_survey) has_run_[Stage] = true;
          const trace_level level(*this, stage_name<Stage>(), Op::name);
          rule_builder<pipeline, Stage> b(*this);
          return stage->rewrite(b, op);
        }
      }
      // A stage can adjust an op that passes by, without being a reason to rewrite its instruction.
      constexpr std::size_t next = first_from<Stage + 1, Op>();
      if constexpr (amends<Stage, Op>) {
        if (stage) return send<next>(stage->amend(op));
      }
      return send<next>(op);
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
      b_.count_op();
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
  std::array<bool, stage_count> has_run_{};
};

}  // namespace detail
}  // namespace shlower

// ---- shlower/core/lower.hpp
// `lower`: survey, plan, rewrite. Only the last changes the shader, and it cannot fail.

#include <array>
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

// How many loads, stores and other ops, arithmetic aside, a run may emit.
inline constexpr std::uint64_t growth_allowance = 1 << 18;
inline constexpr std::uint64_t growth_per_instruction = 64;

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
    if (is_lowered_already()) return {};

    result done;
    done.changed = declare();
    done.rewritten = rewrite(trace);
    done.changed = done.changed || done.rewritten != 0;
    if (done.changed) finish();
    return problems_.empty() ? done : result{.diagnostics = problems_.take()};
  }

 private:
  struct task {
    SHLOWER_INLINE task(site<Host> its_site, scope its_scope) : at(its_site), where(its_scope) {}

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
    const auto is_too_large = [&] { return b.ops() > growth_allowance + growth_per_instruction * tasks_.size(); };
    host_.for_each_instruction([&](instruction_t<Host> instruction) {
      if (is_too_large()) return;
      const site<Host> at{instruction, position++};
      host_.decode(instruction, [&]<class Op>(const Op& op) {
        if constexpr (std::is_same_v<Op, escape>) {
          escapes_.emplace_back(at, op);
        } else if constexpr (handles<Op>) {
          if (!rules.claims(op)) return;
          problems_.move_to(&at);
          rules.run(op);
          problems_.move_to(nullptr);
          tasks_.emplace_back(at, scope_of(at));
        }
      });
    });
    has_run_ = rules.has_run();
    if (!is_too_large()) return;
    problems_.add({error_code::limit_exceeded,
                   "the shader would grow by more than 262144 accesses, and 64 for each that it has",
                   "access large structs in parts"});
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

  // A host whose lowered form is again a path would otherwise be rewritten on every run.
  bool is_lowered_already() {
    if constexpr (requires { host_.is_represented(resource_kind::ssbo, representation::bytes); }) {
      bool is_done = true;
      std::size_t index = 0;
      const auto check = [&](auto& stage) {
        const bool has_work = has_run_[index++] || requires { stage->declare(host_); };
        is_done = is_done && !(stage && has_work && !requires { stage->only_changes_form; });
      };
      std::apply([&](auto&... stage) { (check(stage), ...); }, stages_);
      for (index = 0; is_done && index < resource_kind_count; ++index) {
        const auto kind = static_cast<resource_kind>(index);
        is_done = plan_.form_of(kind) == representation::unchanged || host_.is_represented(kind, plan_.form_of(kind));
      }
      return is_done;
    }
    return false;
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
    builder<Host> b(host_, plan_.facts.lacking_alu);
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

  // A host that has worked on a copy can still refuse.
  void finish() {
    if constexpr (std::is_void_v<decltype(host_.finish())>) {
      host_.finish();
    } else if (const std::optional<refusal> why = host_.finish()) {
      problems_.add(*why);
    }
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
  std::array<bool, std::tuple_size_v<Stages>> has_run_{};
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
    for (const T& each : items) chunk.push_back(each);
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

// ---- shlower/core/expand/half.hpp
// Floats with five exponent bits, to and from 32-bit floats. No step makes a 32-bit subnormal, so
// the results are the same on a target that flushes those.

#include <cstdint>

namespace shlower {

// The exponent and `mantissa_bits` of the magnitude, rounded to nearest even.
template <builder_value V>
V small_float_bits(const V& number, const V& mantissa_bits) {
  constexpr std::uint32_t bias_difference = 112U << 23;
  constexpr std::uint32_t least_normal = 113U << 23;
  const V dropped = 23 - mantissa_bits;
  const V infinity = like(mantissa_bits, 31) << mantissa_bits;
  const V magnitude = as_bits(number) & 0x7FFFFFFF;

  const V rebiased = magnitude - bias_difference;
  const V below_half = (like(dropped, 1) << (dropped - 1)) - 1;
  const V is_odd = (rebiased >> dropped) & 1;
  const V normal = umin((rebiased + below_half + is_odd) >> dropped, infinity);

  const V steps_in_one = as_float((mantissa_bits + 127 + 14) << 23);
  const V subnormal = f2u(round_even(as_float(umin(magnitude, least_normal)) * steps_in_one));
  const V finite = select(magnitude < least_normal, subnormal, normal);
  const V quiet_nan = infinity | (infinity >> 1);
  return select(magnitude > 0x7F800000, quiet_nan, finite);
}

template <builder_value V>
V float_to_half(const V& number, type to = u32) {
  const auto by_bits = [&] {
    const V sign = (as_bits(number) >> 16) & 0x8000;
    return uresize(small_float_bits(number, number.builder().constant(u32, 10)) | sign, to);
  };
  return detail::native_or(alu_op::float_to_half, to.with_lanes(number.type().lanes), by_bits, number);
}

template <builder_value V>
V half_to_float(const V& half) {
  const auto by_bits = [&] {
    const V word = uresize(half, u32);
    const V magnitude = word & 0x7FFF;
    const V rebias = select(magnitude < 0x7C00, like(word, 112U << 23), 224U << 23);
    const V normal = (magnitude << 13) + rebias;
    const V subnormal = as_bits(u2f(magnitude) * 0x1p-24);
    const V sign = (word & 0x8000) << 16;
    return as_float(select(magnitude < 0x400, subnormal, normal) | sign);
  };
  return detail::native_or(alu_op::half_to_float, f32.with_lanes(half.type().lanes), by_bits, half);
}

template <builder_value V>
V pack_half_2x16(const V& pair) {
  const auto by_halves = [&] {
    const V halves = float_to_half(pair);
    const V high = lane(halves, 1) << 16;
    return lane(halves, 0) | high;
  };
  return detail::native_or(alu_op::pack_half_2x16, u32, by_halves, pair);
}

template <builder_value V>
V unpack_half_2x16(const V& word) {
  const auto by_halves = [&] {
    return half_to_float(word.builder().vector(2, [&](unsigned i) { return word >> 16 * i; }));
  };
  return detail::native_or(alu_op::unpack_half_2x16, f32.with_lanes(2), by_halves, word);
}

}  // namespace shlower

// ---- shlower/core/expand/integer.hpp
// The optional integer ops, for lanes of any width. Each is the host's own op if it has one.

namespace shlower {

enum class signedness : bool { is_unsigned, is_signed };

namespace detail {

template <builder_value V>
V sign_mask(const V& a) {
  return sshr(a, a.type().bits - 1);
}

template <builder_value V>
V halved(const V& a, signedness kind) {
  return kind == signedness::is_signed ? sshr(a, 1) : a >> 1;
}

// Where `overflow` is negative, the limit on the side of `a`.
template <builder_value V>
V saturated(const V& wrapped, const V& a, const V& overflow) {
  const V limit = sign_mask(a) ^ low_bits(a.type().bits - 1U);
  return select(slt(overflow, 0), limit, wrapped);
}

constexpr alu_op by_sign(signedness kind, alu_op for_unsigned, alu_op for_signed) {
  return kind == signedness::is_signed ? for_signed : for_unsigned;
}

}  // namespace detail

// The low `bits` of `a`, as a signed number.
template <builder_value V>
V sign_extend(const V& a, const operand_for<V> auto& bits) {
  const V unused = a.type().bits - detail::as_value(a, u32, bits);
  return sshr(a << unused, unused);
}

template <builder_value V>
V ufind_msb(const V& a) {
  const auto search = [&] {
    if (a.builder().supports(alu_op::clz, a.type()))
      return a.type().bits - 1 - detail::convert(alu_op::clz, a.type(), a);
    V rest = a;
    V position = like(a, 0);
    for (unsigned step = a.type().bits / 2U; step != 0; step /= 2) {
      const V upper = rest >> step;
      const V is_higher = is_nonzero(upper);
      rest = select(is_higher, upper, rest);
      position = select(is_higher, like(a, step), 0) | position;
    }
    return position + rest - 1;
  };
  return detail::native_or(alu_op::ufind_msb, a.type(), search, a);
}

template <builder_value V>
V sfind_msb(const V& a) {
  return detail::native_or(
      alu_op::sfind_msb, a.type(), [&] { return ufind_msb(a ^ detail::sign_mask(a)); }, a);
}

template <builder_value V>
V clz(const V& a) {
  return detail::native_or(
      alu_op::clz, a.type(), [&] { return a.type().bits - 1 - ufind_msb(a); }, a);
}

template <builder_value V>
V ctz(const V& a) {
  const auto by_mask = [&] {
    const V below = a - 1;
    return ufind_msb(below & (a ^ below)) + 1;
  };
  return detail::native_or(alu_op::ctz, a.type(), by_mask, a);
}

template <builder_value V>
V add_sat(const V& a, const V& b, signedness kind) {
  const auto checked = [&] {
    const V sum = a + b;
    if (kind == signedness::is_unsigned) return select(sum < a, like(a, -1), sum);
    const V differs = a ^ sum;
    return detail::saturated(sum, a, differs & (b ^ sum));
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uadd_sat, alu_op::sadd_sat), a.type(), checked, a, b);
}

template <builder_value V>
V ssub_sat(const V& a, const V& b) {
  const auto checked = [&] {
    const V difference = a - b;
    const V differs = a ^ difference;
    return detail::saturated(difference, a, differs & (a ^ b));
  };
  return detail::native_or(alu_op::ssub_sat, a.type(), checked, a, b);
}

template <builder_value V>
V abs_diff(const V& a, const V& b, signedness kind) {
  const auto ordered = [&] {
    return either(
        kind == signedness::is_signed ? slt(a, b) : a < b, [&] { return b - a; }, [&] { return a - b; });
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uabs_diff, alu_op::sabs_diff), a.type(), ordered, a, b);
}

// The bits that both have count in full, and the others by half, so no sum can overflow.
template <builder_value V>
V average_down(const V& a, const V& b, signedness kind) {
  const auto by_bits = [&] {
    const V half = detail::halved(a ^ b, kind);
    return (a & b) + half;
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uhadd, alu_op::shadd), a.type(), by_bits, a, b);
}

template <builder_value V>
V average_up(const V& a, const V& b, signedness kind) {
  const auto by_bits = [&] {
    const V half = detail::halved(a ^ b, kind);
    return (a | b) - half;
  };
  return detail::native_or(detail::by_sign(kind, alu_op::urhadd, alu_op::srhadd), a.type(), by_bits, a, b);
}

template <builder_value V>
V mul_32x16(const V& a, const V& b, signedness kind) {
  const auto in_full = [&] {
    const unsigned bits = std::min<unsigned>(a.type().bits, 16);
    return a * (kind == signedness::is_signed ? sign_extend(b, bits) : b & low_bits(bits));
  };
  return detail::native_or(detail::by_sign(kind, alu_op::umul_32x16, alu_op::smul_32x16), a.type(), in_full, a, b);
}

}  // namespace shlower

// ---- shlower/core/expand/transcendental.hpp
// Logarithm, exponential and arctangent, as polynomials. Each is the host's own op if it has one.

#include <array>
#include <cstdint>
#include <span>

namespace shlower {
namespace detail {

inline constexpr double pi = 3.14159265358979323846;
inline constexpr double ln2 = 0.69314718055994530942;

// (atan(t) / t - 1) / t^2 in powers of t^2, interpolated at the Chebyshev nodes of [0, 1].
inline constexpr std::array atan_in_32_bits{-0.333333317, 0.199997393,  -0.142785687, 0.110337641,   -0.0865688043,
                                            0.0625016944, -0.035871539, 0.0135077714, -0.00238699732};
inline constexpr std::array atan_in_64_bits{-0.33333333333333331,    0.19999999999999554,    -0.14285714285648404,
                                            0.11111111107234799,     -0.090909089695574027,  0.076923053546786552,
                                            -0.066666364357776925,   0.058820749563712943,   -0.052612657357094542,
                                            0.04752086773576656,     -0.04308119655330471,   0.038726402140426323,
                                            -0.033750132001619734,   0.027567942297344678,   -0.020238706986393518,
                                            0.012756172907694298,    -0.006575683344151699,  0.0026229778919060892,
                                            -0.00075184725269738227, 0.00013687248531481222, -1.1832505417555695e-05};

// The constant term comes first.
template <builder_value V>
V polynomial(const V& x, std::span<const double> coefficients) {
  V sum = like(x, coefficients.back());
  for (std::size_t i = coefficients.size() - 1; i-- != 0;) sum = ffma(x, sum, like(x, coefficients[i]));
  return sum;
}

// The angle of a slope from 0 to 1, or of its reciprocal where `is_steep`.
template <builder_value V>
V angle_of(const V& slope, const V& is_steep) {
  const V square = slope * slope;
  const V rest = slope.type().bits == 64 ? polynomial(square, atan_in_64_bits) : polynomial(square, atan_in_32_bits);
  const V angle = ffma(slope * square, rest, slope);
  return select(is_steep, pi / 2 - angle, angle);
}

// `magnitude` has no sign yet.
template <builder_value V>
V with_sign_of(const V& source, const V& magnitude) {
  const V sign = as_bits(source) & ~low_bits(source.type().bits - 1U);
  return as_float(as_bits(magnitude) | sign);
}

// Halves lack the precision for the steps between.
template <builder_value V>
V at_least_single(const V& a) {
  return a.type().bits < 32 ? fresize(a, f32) : a;
}

}  // namespace detail

template <builder_value V>
V flog2(const V& a) {
  const auto by_series = [&] {
    using detail::ln2;
    constexpr std::uint32_t root_of_half = 0x3F3504F3;
    const V exponent = sshr(as_bits(a) - root_of_half, 23);
    const V scaled = exponent << 23;
    const V mantissa = as_float(as_bits(a) - scaled);
    const V above_one = mantissa - 1;
    const V t = above_one / (mantissa + 1);
    const V sum = detail::polynomial(t * t, std::array{2 / ln2, 2 / ln2 / 3, 2 / ln2 / 5, 2 / ln2 / 7, 2 / ln2 / 9});
    return ffma(t, sum, s2f(exponent));
  };
  return detail::native_or(alu_op::flog2, a.type(), by_series, a);
}

template <builder_value V>
V fexp2(const V& a) {
  const auto by_series = [&] {
    constexpr std::array reciprocal_factorials{1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040};
    const V whole = round_even(a);
    const V power = as_float(f2u(whole + 127) << 23);
    return detail::polynomial((a - whole) * detail::ln2, reciprocal_factorials) * power;
  };
  return detail::native_or(alu_op::fexp2, a.type(), by_series, a);
}

template <builder_value V>
V atan(const V& a) {
  const auto reduced = [&] {
    const V wide = detail::at_least_single(a);
    const V magnitude = fabs(wide);
    const V is_steep = magnitude > 1;
    const V slope = select(is_steep, like(wide, 1) / magnitude, magnitude);
    return fresize(detail::with_sign_of(wide, detail::angle_of(slope, is_steep)), a.type());
  };
  return detail::native_or(alu_op::atan, a.type(), reduced, a);
}

template <builder_value V>
V atan2(const V& y, const V& x) {
  const auto reduced = [&] {
    const V wide_y = detail::at_least_single(y);
    const V wide_x = detail::at_least_single(x);
    const V rise = fabs(wide_y);
    const V run = fabs(wide_x);
    // Selected, so that a NaN stays one.
    const V is_steep = run < rise;
    const V smaller = select(is_steep, run, rise);
    const V larger = select(is_steep, rise, run);

    // A GPU multiplies by the reciprocal, which has to be a normal number.
    const V up = select(larger < 0x1p-100, like(run, 0x1p60), 1);
    const V scale = select(larger > 0x1p100, like(run, 0x1p-8), up);
    const V divisor = larger * scale;
    const V quotient = smaller * scale / divisor;
    const V on_diagonal = select(equal(larger, 0), like(run, 0), 1);  // 0 / 0, or infinity / infinity
    const V angle = detail::angle_of(select(equal(smaller, larger), on_diagonal, quotient), is_steep);

    const V leftward = detail::pi - angle;
    return fresize(detail::with_sign_of(wide_y, select(slt(as_bits(wide_x), 0), leftward, angle)), y.type());
  };
  return detail::native_or(alu_op::atan2, y.type(), reduced, y, x);
}

}  // namespace shlower

// ---- shlower/passes/lower_alu.hpp
// Builds the arithmetic that a target lacks from the ops that every target has. The expansions are
// those that the other passes use.

#include <string_view>

namespace shlower {

inline constexpr enum_set<alu_op> expandable_alu_ops = [] {
  auto all = enum_set<alu_op>::range(alu_op::clz, alu_op::atan2);
  all.insert(alu_op::usub_sat);
  return all;
}();

struct lower_alu {
  static constexpr std::string_view name = "lower_alu";

  enum_set<alu_op> ops = expandable_alu_ops;  // no pass emits these either

  lower_alu start(auto& plan) const {
    plan.facts.lacking_alu = ops;
    return *this;
  }

  template <class V>
  bool matches(const arithmetic<V>& op) const {
    return ops.contains(op.op) && expandable_alu_ops.contains(op.op);
  }

  template <class V>
  static V rewrite(auto& b, const arithmetic<V>& op) {
    if (!is_well_typed(op)) {
      return b.refuse(
          {error_code::invalid_access, "the operands or the result do not fit the op", "validate the shader"}, op.type);
    }
    const V& x = op.first;
    const V y = op.second.value_or(x);
    constexpr signedness is_signed = signedness::is_signed;
    constexpr signedness is_unsigned = signedness::is_unsigned;
    switch (op.op) {
      case alu_op::clz: return uresize(clz(x), op.type);
      case alu_op::ctz: return uresize(ctz(x), op.type);
      case alu_op::ufind_msb: return sresize(ufind_msb(x), op.type);
      case alu_op::sfind_msb: return sresize(sfind_msb(x), op.type);
      case alu_op::uadd_sat: return add_sat(x, y, is_unsigned);
      case alu_op::sadd_sat: return add_sat(x, y, is_signed);
      case alu_op::usub_sat: return usub_sat(x, y);
      case alu_op::ssub_sat: return ssub_sat(x, y);
      case alu_op::uabs_diff: return abs_diff(x, y, is_unsigned);
      case alu_op::sabs_diff: return abs_diff(x, y, is_signed);
      case alu_op::uhadd: return average_down(x, y, is_unsigned);
      case alu_op::shadd: return average_down(x, y, is_signed);
      case alu_op::urhadd: return average_up(x, y, is_unsigned);
      case alu_op::srhadd: return average_up(x, y, is_signed);
      case alu_op::umul_32x16: return mul_32x16(x, y, is_unsigned);
      case alu_op::smul_32x16: return mul_32x16(x, y, is_signed);
      case alu_op::half_to_float: return fresize(half_to_float(as_bits(x)), op.type);
      case alu_op::float_to_half: return bitcast(float_to_half(x, op.type.with_kind(scalar_kind::uint)), op.type);
      case alu_op::unpack_half_2x16: return unpack_half_2x16(x);
      case alu_op::pack_half_2x16: return pack_half_2x16(x);
      case alu_op::atan: return atan(x);
      default: return atan2(x, y);
    }
  }

 private:
  template <class V>
  static bool is_well_typed(const arithmetic<V>& op) {
    const type from = op.source;
    const type to = op.type;
    const bool same_lanes = from.lanes == to.lanes;
    switch (op.op) {
      case alu_op::half_to_float:
        return same_lanes && to.is_float() && to.bits >= 32 &&
               (from.is_integer() ? from.bits >= 16 : from.scalar() == f16);
      case alu_op::float_to_half:
        return same_lanes && from.scalar() == f32 && (to.is_integer() ? to.bits >= 16 : to.scalar() == f16);
      case alu_op::unpack_half_2x16:
        return from.with_kind(scalar_kind::uint) == u32 && from.is_integer() && to == f32.with_lanes(2);
      case alu_op::pack_half_2x16:
        return to.with_kind(scalar_kind::uint) == u32 && to.is_integer() && from == f32.with_lanes(2);
      case alu_op::atan:
      case alu_op::atan2: return from.is_float() && from == to && op.second.has_value() == (op.op == alu_op::atan2);
      default: {
        const bool counts = op.op >= alu_op::clz && op.op <= alu_op::sfind_msb;
        return same_lanes && from.is_integer() && to.is_integer() && (counts || (from.bits == to.bits && op.second));
      }
    }
  }
};

}  // namespace shlower

// ---- shlower/passes/lower_atomics.hpp
// Gives min and max their signedness, and builds the atomics that a target lacks from compare-and-swap.
// It takes them at every level, from references and images down to addresses.

#include <array>
#include <string_view>

namespace shlower {

template <class Op>
concept updates_memory = requires(Op op) {
  op.update.expected;
};

// clang-format off
template <class Op>
concept is_on_texel = requires(Op op) { op.element; } || requires(Op op) { op.place.image; };
// clang-format on

struct lower_atomics {
  static constexpr std::string_view name = "lower_atomics";

  // Any but `compare_exchange` can be among them.
  enum_set<atomic_op> by_swap{atomic_op::increment_wrap, atomic_op::decrement_wrap, atomic_op::fadd, atomic_op::fmin,
                              atomic_op::fmax};

  template <updates_memory Op>
  bool matches(const Op& op) const {
    return op.update.op >= atomic_op::min ||
           (by_swap.contains(op.update.op) && op.update.op != atomic_op::compare_exchange);
  }

  template <updates_memory Op>
  typename Op::result rewrite(auto& b, Op op) const {
    op.update.op = with_signedness(op.update.op, op.type);
    if (!by_swap.contains(op.update.op)) return b.emit(op);
    if (!b.can_emit(op)) {
      return b.refuse({error_code::missing_pass, "the host cannot compare and swap in this resource as it is declared",
                       "lower its kind too: workgroup memory, buffers or images"},
                      op.type);
    }
    if (is_on_texel<Op> && op.type.is_float() && b.facts().texels_are_typed && !b.facts().texels_are_plain) {
      return b.refuse({error_code::missing_capability, "the host cannot compare and swap a texel of floats",
                       "put images in plain memory"},
                      op.type);
    }

    // It compares bits, so a NaN or a negative zero ends the loop like any other value. The first guess
    // is zero, which is also what an access out of range gives.
    Op swap = op;
    swap.type = op.type.is_float() ? op.type.with_kind(scalar_kind::uint) : op.type;
    access_of(swap).failure_order = ordering::relaxed;
    const std::array found = b.repeat(std::array{b.constant(swap.type, 0)}, [&](auto& state) {
      const auto expected = state[0];
      swap.update = {atomic_op::compare_exchange, bitcast(updated(bitcast(expected, op.type), op.update), swap.type),
                     expected};
      state[0] = b.emit(swap);
      return !equal(state[0], expected);
    });
    return bitcast(found[0], op.type);
  }

 private:
  static constexpr atomic_op with_signedness(atomic_op op, type of) {
    if (op < atomic_op::min) return op;
    const bool is_min = op == atomic_op::min;
    if (of.is_float()) return is_min ? atomic_op::fmin : atomic_op::fmax;
    if (of.kind == scalar_kind::sint) return is_min ? atomic_op::smin : atomic_op::smax;
    return is_min ? atomic_op::umin : atomic_op::umax;
  }

  static memory_access& access_of(auto& op) {
    if constexpr (requires { op.access; }) {
      return op.access;
    } else {
      return op.place.access;
    }
  }

  template <class V>
  static V updated(const V& old, const atomic_update<V>& update) {
    const V data = update.data.value_or(like(old, 1));
    switch (update.op) {
      case atomic_op::add:
      case atomic_op::increment:
      case atomic_op::fadd: return old + data;
      case atomic_op::sub:
      case atomic_op::decrement: return old - data;
      case atomic_op::smin: return select(slt(old, data), old, data);
      case atomic_op::smax: return select(slt(old, data), data, old);
      case atomic_op::umin: return umin(old, data);
      case atomic_op::umax: return umax(old, data);
      case atomic_op::bit_and: return old & data;
      case atomic_op::bit_or: return old | data;
      case atomic_op::bit_xor: return old ^ data;
      case atomic_op::fmin: return fmin(old, data);
      case atomic_op::fmax: return fmax(old, data);
      case atomic_op::increment_wrap: {
        const V next = old + 1;
        return select(old < data, next, 0);
      }
      // Zero wraps to the largest number, and so is above any limit too.
      case atomic_op::decrement_wrap: return umin(old - 1, data);
      default: return data;
    }
  }
};

}  // namespace shlower

// ---- shlower/ops/barrier.hpp
// Barriers.

#include <cstdint>
#include <string_view>

namespace shlower {

// GLSL's `barrier()`, whose meaning depends on the stage.
template <class V>
struct barrier {
  static constexpr std::string_view name = "barrier";
  using result = void;

  template <class To>
  barrier<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

enum class barrier_memory : std::uint8_t { shared, patch_outputs };

// Orders this invocation's accesses to that memory, for its workgroup or patch.
template <class V>
struct memory_barrier {
  static constexpr std::string_view name = "memory_barrier";
  using result = void;

  barrier_memory memory;

  template <class To>
  memory_barrier<target_t<To>> convert(To& /*to*/) const {
    return {memory};
  }
};

// Waits for the other invocations of the workgroup or patch.
template <class V>
struct control_barrier {
  static constexpr std::string_view name = "control_barrier";
  using result = void;

  template <class To>
  control_barrier<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

}  // namespace shlower

// ---- shlower/passes/lower_barriers.hpp
// Turns GLSL's `barrier()` into the memory and control barriers that its stage needs.

#include <cstdint>
#include <string_view>

namespace shlower {

enum class shader_stage : std::uint8_t {
  vertex,
  tessellation_control,
  tessellation_evaluation,
  geometry,
  fragment,
  compute,
  task,
  mesh
};

struct lower_barriers {
  static constexpr std::string_view name = "lower_barriers";

  shader_stage stage = shader_stage::compute;

  template <class V>
  void rewrite(auto& b, const barrier<V>& /*op*/) const {
    if (stage != shader_stage::tessellation_control && stage < shader_stage::compute) {
      b.refuse({error_code::invalid_access, "this stage has no invocations to wait for", "remove the barrier"});
      return;
    }
    b.emit(memory_barrier<V>{stage == shader_stage::tessellation_control ? barrier_memory::patch_outputs
                                                                         : barrier_memory::shared});
    b.emit(control_barrier<V>{});
  }
};

}  // namespace shlower

// ---- shlower/ops/demote.hpp
// Demoting a fragment to a helper invocation, and what a host that has only discard does instead.

#include <optional>
#include <string_view>

namespace shlower {

template <class V>
struct demote {
  static constexpr std::string_view name = "demote";
  using result = void;

  template <class To>
  demote<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

// From a host, whether the invocation is a helper by now. To a host, whether it began as one.
template <class V>
struct is_helper {
  static constexpr std::string_view name = "is_helper";
  static constexpr shlower::type type = boolean;
  using result = V;

  template <class To>
  is_helper<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

// A return from a fragment shader's entry point.
template <class V>
struct leave_shader {
  static constexpr std::string_view name = "leave_shader";
  using result = void;

  template <class To>
  leave_shader<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

// A write that other invocations can see, and that no other op describes. To emit one is to repeat
// the instruction that is being rewritten.
template <class V>
struct other_store {
  static constexpr std::string_view name = "other_store";
  using result = void;

  template <class To>
  other_store<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

// The same, with a result.
template <class V>
struct other_atomic {
  static constexpr std::string_view name = "other_atomic";
  using result = V;

  shlower::type type;
  std::optional<V> expected{};  // of a compare-and-swap

  template <class To>
  other_atomic<target_t<To>> convert(To& to) const {
    return {type, convert_optional(to, expected, type)};
  }
};

// Asks the host for a boolean that each invocation has to itself, and that starts as false.
struct demoted_flag {};

template <class V>
struct read_demoted {
  static constexpr std::string_view name = "read_demoted";
  static constexpr shlower::type type = boolean;
  using result = V;

  template <class To>
  read_demoted<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

template <class V>
struct set_demoted {
  static constexpr std::string_view name = "set_demoted";
  using result = void;

  template <class To>
  set_demoted<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

template <class V>
struct discard_if {
  static constexpr std::string_view name = "discard_if";
  using result = void;

  V condition;

  template <class To>
  discard_if<target_t<To>> convert(To& to) const {
    return {to(condition, boolean)};
  }
};

}  // namespace shlower

// ---- shlower/passes/lower_demote.hpp
// Builds demote-to-helper from discard. A demoted invocation runs on to the end, so its neighbours'
// derivatives stay right; its stores and atomics are skipped, and it is discarded as it returns.

#include <string_view>

namespace shlower {

// Every store, copy and atomic, at whatever level.
// clang-format off
template <class Op>
concept writes_memory = (requires(Op op) { op.data; } && !requires(Op op) { op.part; }) ||
                        requires(Op op) { op.update; } || requires(Op op) { op.to.place; };
// clang-format on

class lower_demote {
 public:
  static constexpr std::string_view name = "lower_demote";

  participation plan(auto& /*plan*/) const { return is_needed_ ? participation::take_part : participation::withdraw; }
  static void declare(auto& host) { host.declare(demoted_flag{}); }

  template <class V>
  void rewrite(auto& b, const demote<V>& /*op*/) {
    is_needed_ = true;
    b.emit(set_demoted<V>{});
  }

  template <class V>
  V rewrite(auto& b, const is_helper<V>& query) {
    is_needed_ = true;
    const V from_the_start = b.emit(query);
    return from_the_start | b.emit(read_demoted<V>{});
  }

  template <class V>
  static void rewrite(auto& b, const leave_shader<V>& leave) {
    b.emit(discard_if<V>{b.emit(read_demoted<V>{})});
    b.emit(leave);
  }

  template <class V>
  static void rewrite(auto& b, const other_store<V>& store) {
    b.when(is_live<V>(b), [&] { b.emit(store); });
  }

  template <class V>
  static V rewrite(auto& b, const other_atomic<V>& atomic) {
    return b.branch(
        is_live<V>(b), [&] { return b.emit(atomic); },
        [&] { return atomic.expected.value_or(b.constant(atomic.type, 0)); });
  }

  // A copy out of a buffer goes on, since a helper still has to compute.
  template <class V>
  static bool matches(const copy_reference<V>& copy) {
    return copy.to.place || copy.to.is_shared;
  }

  // An op that no later pass takes stays as the host has it. A compare-and-swap seems to succeed, so
  // that a loop around it ends.
  template <template <class> class Op, class V>
  requires writes_memory<Op<V>>
  static typename Op<V>::result rewrite(auto& b, const Op<V>& op) {
    if constexpr (yields_value<Op<V>>) {
      return b.branch(
          is_live<V>(b), [&] { return b.can_emit(op) ? b.emit(op) : b.emit(other_atomic<V>{op.type}); },
          [&] { return op.update.expected.value_or(b.constant(op.type, 0)); });
    } else {
      b.when(is_live<V>(b), [&] { b.can_emit(op) ? b.emit(op) : b.emit(other_store<V>{}); });
    }
  }

 private:
  template <class V>
  static V is_live(auto& b) {
    return !b.emit(read_demoted<V>{});
  }

  bool is_needed_ = false;
};

}  // namespace shlower

// ---- shlower/data/texel_format.hpp
// The table of texel formats, under Vulkan's names and numbers. A row says all that the shader needs
// to know of a format, so a descriptor can hold the row itself.

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace shlower {

// Floats of fewer than 16 bits have no sign. Alpha is never sRGB.
enum class texel_encoding : std::uint8_t { unorm, snorm, uint, sint, floating, srgb, shared_exponent };
enum class texel_compression : std::uint8_t { none, bc1, bc2, bc3, bc4, bc5 };

// A compressed block is 4 by 4 texels.
inline constexpr std::uint32_t block_side_shift = 2;

// A row, as three words.
namespace format_field {
inline constexpr bit_field encoding{0, 0, 4};
inline constexpr bit_field compression{0, 4, 4};
inline constexpr bit_field bytes{0, 8, 8};
constexpr bit_field width(unsigned channel) { return {1, static_cast<std::uint8_t>(8 * channel), 8}; }
constexpr bit_field offset(unsigned channel) { return {2, static_cast<std::uint8_t>(8 * channel), 8}; }
}  // namespace format_field

struct texel_format {
  using per_channel = std::array<std::uint8_t, 4>;

  std::string_view name;
  std::uint32_t vulkan;  // its VkFormat
  texel_encoding encoding;
  std::uint8_t bytes;   // of a texel, or of a block
  per_channel widths;   // in bits, of red, green, blue and alpha; 0 for one that it lacks
  per_channel offsets;  // in bits
  texel_compression compression = texel_compression::none;

  constexpr bool is_integer() const { return encoding == texel_encoding::uint || encoding == texel_encoding::sint; }
  constexpr bool is_compressed() const { return compression != texel_compression::none; }
  constexpr bool is_depth() const { return vulkan >= 124 && vulkan <= 126; }
  constexpr std::uint32_t block_shift() const { return is_compressed() ? block_side_shift : 0; }
  constexpr std::uint64_t bytes_of(std::uint64_t texels) const { return (texels >> 2 * block_shift()) * bytes; }

  constexpr std::array<std::uint32_t, 3> words() const {
    std::array<std::uint32_t, 3> made{};
    format_field::encoding.write(made, static_cast<std::uint32_t>(encoding));
    format_field::compression.write(made, static_cast<std::uint32_t>(compression));
    format_field::bytes.write(made, bytes);
    for (unsigned channel = 0; channel < 4; ++channel) {
      format_field::width(channel).write(made, widths[channel]);
      format_field::offset(channel).write(made, offsets[channel]);
    }
    return made;
  }
};

// Whether it is not null. With -fsanitize=null, GCC cannot tell that of an inline variable at compile time.
constexpr bool is_given(const texel_format* format) {
#if defined(__GNUC__) && !defined(__clang__)
  if (std::is_constant_evaluated() && !__builtin_constant_p(format != nullptr)) return true;
#endif
  return format != nullptr;
}

namespace detail::format_table {

using enum texel_encoding;

constexpr texel_format in_lanes(std::string_view name, std::uint32_t vulkan, texel_encoding encoding, unsigned channels,
                                std::uint8_t bits) {
  texel_format made{name, vulkan, encoding, static_cast<std::uint8_t>(channels * bits / 8), {}, {}};
  for (unsigned channel = 0; channel < channels; ++channel) {
    made.widths[channel] = bits;
    made.offsets[channel] = static_cast<std::uint8_t>(channel * bits);
  }
  return made;
}

constexpr texel_format packed(std::string_view name, std::uint32_t vulkan, texel_encoding encoding,
                              texel_format::per_channel widths, texel_format::per_channel offsets) {
  const bool fits_16_bits = widths[0] + widths[1] + widths[2] + widths[3] <= 16;
  return {name, vulkan, encoding, static_cast<std::uint8_t>(fits_16_bits ? 2 : 4), widths, offsets};
}

constexpr texel_format in_blocks(std::string_view name, std::uint32_t vulkan, texel_encoding encoding,
                                 unsigned channels, texel_compression compression) {
  texel_format made = in_lanes(name, vulkan, encoding, channels, 8);
  made.bytes = compression == texel_compression::bc1 || compression == texel_compression::bc4 ? 8 : 16;
  made.compression = compression;
  return made;
}

// clang-format off
inline constexpr std::array<texel_format, 101> rows{
    packed("r4g4b4a4_unorm_pack16", 2, unorm, {4, 4, 4, 4}, {12, 8, 4, 0}),
    packed("b4g4r4a4_unorm_pack16", 3, unorm, {4, 4, 4, 4}, {4, 8, 12, 0}),
    packed("r5g6b5_unorm_pack16", 4, unorm, {5, 6, 5}, {11, 5, 0}),
    packed("b5g6r5_unorm_pack16", 5, unorm, {5, 6, 5}, {0, 5, 11}),
    packed("r5g5b5a1_unorm_pack16", 6, unorm, {5, 5, 5, 1}, {11, 6, 1, 0}),
    packed("b5g5r5a1_unorm_pack16", 7, unorm, {5, 5, 5, 1}, {1, 6, 11, 0}),
    packed("a1r5g5b5_unorm_pack16", 8, unorm, {5, 5, 5, 1}, {10, 5, 0, 15}), in_lanes("r8_unorm", 9, unorm, 1, 8),
    in_lanes("r8_snorm", 10, snorm, 1, 8), in_lanes("r8_uint", 13, uint, 1, 8),
    in_lanes("r8_sint", 14, sint, 1, 8), in_lanes("r8_srgb", 15, srgb, 1, 8),
    in_lanes("r8g8_unorm", 16, unorm, 2, 8), in_lanes("r8g8_snorm", 17, snorm, 2, 8),
    in_lanes("r8g8_uint", 20, uint, 2, 8), in_lanes("r8g8_sint", 21, sint, 2, 8),
    in_lanes("r8g8_srgb", 22, srgb, 2, 8), in_lanes("r8g8b8_unorm", 23, unorm, 3, 8),
    in_lanes("r8g8b8_snorm", 24, snorm, 3, 8), in_lanes("r8g8b8_uint", 27, uint, 3, 8),
    in_lanes("r8g8b8_sint", 28, sint, 3, 8), in_lanes("r8g8b8_srgb", 29, srgb, 3, 8),
    in_lanes("r8g8b8a8_unorm", 37, unorm, 4, 8), in_lanes("r8g8b8a8_snorm", 38, snorm, 4, 8),
    in_lanes("r8g8b8a8_uint", 41, uint, 4, 8), in_lanes("r8g8b8a8_sint", 42, sint, 4, 8),
    in_lanes("r8g8b8a8_srgb", 43, srgb, 4, 8), packed("b8g8r8a8_unorm", 44, unorm, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("b8g8r8a8_snorm", 45, snorm, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("b8g8r8a8_uint", 48, uint, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("b8g8r8a8_sint", 49, sint, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("b8g8r8a8_srgb", 50, srgb, {8, 8, 8, 8}, {16, 8, 0, 24}),
    packed("a2r10g10b10_unorm_pack32", 58, unorm, {10, 10, 10, 2}, {20, 10, 0, 30}),
    packed("a2r10g10b10_snorm_pack32", 59, snorm, {10, 10, 10, 2}, {20, 10, 0, 30}),
    packed("a2r10g10b10_uint_pack32", 62, uint, {10, 10, 10, 2}, {20, 10, 0, 30}),
    packed("a2r10g10b10_sint_pack32", 63, sint, {10, 10, 10, 2}, {20, 10, 0, 30}),
    packed("a2b10g10r10_unorm_pack32", 64, unorm, {10, 10, 10, 2}, {0, 10, 20, 30}),
    packed("a2b10g10r10_snorm_pack32", 65, snorm, {10, 10, 10, 2}, {0, 10, 20, 30}),
    packed("a2b10g10r10_uint_pack32", 68, uint, {10, 10, 10, 2}, {0, 10, 20, 30}),
    packed("a2b10g10r10_sint_pack32", 69, sint, {10, 10, 10, 2}, {0, 10, 20, 30}),
    in_lanes("r16_unorm", 70, unorm, 1, 16), in_lanes("r16_snorm", 71, snorm, 1, 16),
    in_lanes("r16_uint", 74, uint, 1, 16), in_lanes("r16_sint", 75, sint, 1, 16),
    in_lanes("r16_sfloat", 76, floating, 1, 16), in_lanes("r16g16_unorm", 77, unorm, 2, 16),
    in_lanes("r16g16_snorm", 78, snorm, 2, 16), in_lanes("r16g16_uint", 81, uint, 2, 16),
    in_lanes("r16g16_sint", 82, sint, 2, 16), in_lanes("r16g16_sfloat", 83, floating, 2, 16),
    in_lanes("r16g16b16_unorm", 84, unorm, 3, 16), in_lanes("r16g16b16_snorm", 85, snorm, 3, 16),
    in_lanes("r16g16b16_uint", 88, uint, 3, 16), in_lanes("r16g16b16_sint", 89, sint, 3, 16),
    in_lanes("r16g16b16_sfloat", 90, floating, 3, 16), in_lanes("r16g16b16a16_unorm", 91, unorm, 4, 16),
    in_lanes("r16g16b16a16_snorm", 92, snorm, 4, 16), in_lanes("r16g16b16a16_uint", 95, uint, 4, 16),
    in_lanes("r16g16b16a16_sint", 96, sint, 4, 16), in_lanes("r16g16b16a16_sfloat", 97, floating, 4, 16),
    in_lanes("r32_uint", 98, uint, 1, 32), in_lanes("r32_sint", 99, sint, 1, 32),
    in_lanes("r32_sfloat", 100, floating, 1, 32), in_lanes("r32g32_uint", 101, uint, 2, 32),
    in_lanes("r32g32_sint", 102, sint, 2, 32), in_lanes("r32g32_sfloat", 103, floating, 2, 32),
    in_lanes("r32g32b32_uint", 104, uint, 3, 32), in_lanes("r32g32b32_sint", 105, sint, 3, 32),
    in_lanes("r32g32b32_sfloat", 106, floating, 3, 32), in_lanes("r32g32b32a32_uint", 107, uint, 4, 32),
    in_lanes("r32g32b32a32_sint", 108, sint, 4, 32), in_lanes("r32g32b32a32_sfloat", 109, floating, 4, 32),
    in_lanes("r64_uint", 110, uint, 1, 64), in_lanes("r64_sint", 111, sint, 1, 64),
    in_lanes("r64_sfloat", 112, floating, 1, 64), in_lanes("r64g64_uint", 113, uint, 2, 64),
    in_lanes("r64g64_sint", 114, sint, 2, 64), in_lanes("r64g64_sfloat", 115, floating, 2, 64),
    in_lanes("r64g64b64_uint", 116, uint, 3, 64), in_lanes("r64g64b64_sint", 117, sint, 3, 64),
    in_lanes("r64g64b64_sfloat", 118, floating, 3, 64), in_lanes("r64g64b64a64_uint", 119, uint, 4, 64),
    in_lanes("r64g64b64a64_sint", 120, sint, 4, 64), in_lanes("r64g64b64a64_sfloat", 121, floating, 4, 64),
    packed("b10g11r11_ufloat_pack32", 122, floating, {11, 11, 10}, {0, 11, 22}),
    packed("e5b9g9r9_ufloat_pack32", 123, shared_exponent, {9, 9, 9}, {0, 9, 18}),
    in_lanes("d16_unorm", 124, unorm, 1, 16), packed("x8_d24_unorm_pack32", 125, unorm, {24}, {0}),
    in_lanes("d32_sfloat", 126, floating, 1, 32),
    in_blocks("bc1_rgb_unorm_block", 131, unorm, 3, texel_compression::bc1),
    in_blocks("bc1_rgb_srgb_block", 132, srgb, 3, texel_compression::bc1),
    in_blocks("bc1_rgba_unorm_block", 133, unorm, 4, texel_compression::bc1),
    in_blocks("bc1_rgba_srgb_block", 134, srgb, 4, texel_compression::bc1),
    in_blocks("bc2_unorm_block", 135, unorm, 4, texel_compression::bc2),
    in_blocks("bc2_srgb_block", 136, srgb, 4, texel_compression::bc2),
    in_blocks("bc3_unorm_block", 137, unorm, 4, texel_compression::bc3),
    in_blocks("bc3_srgb_block", 138, srgb, 4, texel_compression::bc3),
    in_blocks("bc4_unorm_block", 139, unorm, 1, texel_compression::bc4),
    in_blocks("bc4_snorm_block", 140, snorm, 1, texel_compression::bc4),
    in_blocks("bc5_unorm_block", 141, unorm, 2, texel_compression::bc5),
    in_blocks("bc5_snorm_block", 142, snorm, 2, texel_compression::bc5),
};
// clang-format on

}  // namespace detail::format_table

inline constexpr const auto& texel_formats = detail::format_table::rows;

// Null if the table has no such format. A name is Vulkan's in lower case: "r8g8b8a8_unorm".
constexpr const texel_format* find_format(std::string_view name) {
  for (const texel_format& each : texel_formats) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

constexpr const texel_format* find_format(std::uint32_t vulkan) {
  for (const texel_format& each : texel_formats) {
    if (each.vulkan == vulkan) return &each;
  }
  return nullptr;
}

inline constexpr const texel_format* rgba32f = find_format("r32g32b32a32_sfloat");

}  // namespace shlower

// ---- shlower/data/image_layout.hpp
// Where an image's texels lie. Each layer holds its whole chain of levels, largest first, or else one
// plane for each sample. Positions and pitches count texels, also in a compressed image, where the
// 16 of one block are numbered in a row.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower {

inline constexpr std::uint32_t level_limit = 17;

// These two serve both the driver, on numbers, and the shader, on values.
template <class N>
constexpr N row_pitch_for(const N& width, const N& alignment_mask, const N& block_shift) {
  return (((width - 1U) | alignment_mask) + 1U) << block_shift;
}

template <class N>
constexpr N rows_for(const N& height, const N& block_mask, const N& block_shift) {
  return (height + block_mask) >> block_shift;
}

enum class component : std::uint8_t { identity, zero, one, red, green, blue, alpha };

struct swizzle {
  static constexpr unsigned bits_each = 3;

  std::array<component, 4> sources{};

  // Zero if it changes nothing.
  constexpr std::uint32_t bits() const {
    std::uint32_t all = 0;
    for (unsigned i = 0; i < 4; ++i) {
      const auto source = static_cast<std::uint32_t>(sources[i]);
      if (source != static_cast<unsigned>(component::red) + i) all |= source << bits_each * i;
    }
    return all;
  }
};

// What a shader sees of an image. `image_layout::view` makes one; so can a driver with a linear
// image of its own.
struct image_view {
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;  // or the number of layers, six to a cube
  std::uint32_t first_layer = 0;
  std::uint32_t row_pitch = 0;    // 0 stands for the least
  std::uint32_t slice_pitch = 0;  // or from layer to layer
  std::uint32_t levels = 1;
  std::uint32_t samples = 1;
  const texel_format* format = rgba32f;
  shlower::swizzle swizzle{};
  bool is_3d = false;
  std::uint32_t row_alignment = 1;  // in texels; a power of two
  std::uint32_t first_element = 0;  // of the view's first level, in the image's first layer

  std::array<std::uint32_t, 4> typed_buffer{};  // words 0 to 3, where the hardware checks
  std::uint64_t address = 0;                    // of element 0, in plain memory
};

// What is known of a view at compile time.
struct known_image {
  const texel_format* format = nullptr;
  std::optional<shlower::swizzle> swizzle{};
  std::optional<std::uint32_t> levels{};
};

struct level_layout {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t depth = 0;
  std::uint64_t offset = 0;     // from the start of its layer
  std::uint64_t row_pitch = 0;  // from one row of texels, or of blocks, to the next
  std::uint64_t slice_pitch = 0;

  constexpr std::uint64_t end() const { return offset + slice_pitch * depth; }
};

struct image_range {
  std::uint32_t first_level = 0;
  std::uint32_t levels = 0;  // 0 stands for all that remain
  std::uint32_t first_layer = 0;
  std::uint32_t layers = 0;
};

// `format->bytes_of` turns a position or a pitch into bytes.
struct image_layout {
  const texel_format* format = rgba32f;
  std::uint32_t width = 1;
  std::uint32_t height = 1;
  std::uint32_t depth = 1;
  std::uint32_t layers = 1;
  std::uint32_t levels = 1;
  std::uint32_t samples = 1;
  std::uint32_t row_alignment = 1;  // in texels; a power of two

  // Empty if there can be such an image. The other members may be called only then.
  constexpr std::string_view error() const {
    if (!is_given(format)) return "the format is not in the table";
    if (width == 0 || height == 0 || depth == 0 || layers == 0 || levels == 0) return "the image is empty";
    if (depth > 1 && layers > 1) return "a 3D image has no layers";
    if (std::max({height, depth, layers}) > 0xFFFF || (width > 0xFFFF && height * levels > 1)) {
      return "only an image of one row and one level may be larger than 65535";
    }
    if (levels > static_cast<std::uint32_t>(std::bit_width(std::max({width, height, depth})))) {
      return "the image has more levels than its size allows";
    }
    if (!std::has_single_bit(samples) || samples > 64) return "the sample count is not a power of two up to 64";
    if (samples > 1 && (levels > 1 || depth > 1 || format->is_compressed())) {
      return "a multisampled image is 2D and uncompressed, with one level";
    }
    if (!std::has_single_bit(row_alignment) || row_alignment > 1U << 15) {
      return "the row alignment is not a power of two up to 32768";
    }
    return layer_pitch() * layers < UINT32_MAX ? "" : "the image has too many texels for a 32-bit index";
  }

  constexpr std::uint32_t aligned_texels() const { return std::max(row_alignment, 1U << format->block_shift()); }

  constexpr level_layout level(std::uint32_t index) const {
    const auto halved = [index](std::uint32_t size) { return std::max(size >> index, 1U); };
    const std::uint64_t shift = format->block_shift();
    level_layout made{halved(width), halved(height), halved(depth), index == 0 ? 0 : level(index - 1).end()};
    made.row_pitch = row_pitch_for<std::uint64_t>(made.width, aligned_texels() - 1, shift);
    made.slice_pitch = made.row_pitch * rows_for<std::uint64_t>(made.height, low_bits(format->block_shift()), shift);
    return made;
  }

  constexpr std::uint64_t layer_pitch() const { return level(levels - 1).end() * samples; }

  // In whole words, since that is how plain memory is accessed.
  constexpr std::uint64_t bytes() const { return round_up(format->bytes_of(layer_pitch() * layers), 4); }

  // If there is no such image or range, the view is empty, and no descriptor can be made of it.
  constexpr image_view view(image_range range = {}) const {
    if (!error().empty() || range.first_level >= levels || range.first_layer >= layers ||
        range.levels > levels - range.first_level || range.layers > layers - range.first_layer) {
      return {.width = 0};
    }
    const level_layout first = level(range.first_level);
    const std::uint32_t viewed_layers = range.layers != 0 ? range.layers : layers - range.first_layer;
    return {.width = first.width,
            .height = first.height,
            .depth = depth > 1 ? first.depth : viewed_layers,
            .first_layer = range.first_layer,
            .row_pitch = static_cast<std::uint32_t>(first.row_pitch),
            .slice_pitch = static_cast<std::uint32_t>(depth > 1 ? first.slice_pitch : layer_pitch()),
            .levels = range.levels != 0 ? range.levels : levels - range.first_level,
            .samples = samples,
            .format = format,
            .is_3d = depth > 1,
            .row_alignment = row_alignment,
            .first_element = static_cast<std::uint32_t>(first.offset)};
  }
};

}  // namespace shlower

// ---- shlower/data/sampler_state.hpp
// A sampler's state, with Vulkan's meanings and numbers, and the part of it that is known at compile time.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace shlower {

enum class filter : std::uint8_t { nearest, linear };
enum class wrap : std::uint8_t { repeat, mirrored_repeat, clamp_to_edge, clamp_to_border, mirror_clamp_to_edge };
enum class reduction : std::uint8_t { weighted_average, minimum, maximum };

// Bit 0 passes a reference that is less than the texel, bit 1 an equal one, and bit 2 a greater one.
enum class compare_op : std::uint8_t {
  never,
  less,
  equal,
  less_or_equal,
  greater,
  not_equal,
  greater_or_equal,
  always
};

// The bits of four floats; for an integer image, four integers.
using border_colour = std::array<std::uint32_t, 4>;

constexpr border_colour float_border(float red, float green, float blue, float alpha) {
  return std::bit_cast<border_colour>(std::array{red, green, blue, alpha});
}

inline constexpr border_colour transparent_black{};
inline constexpr border_colour opaque_black = float_border(0, 0, 0, 1);
inline constexpr border_colour opaque_white = float_border(1, 1, 1, 1);
inline constexpr border_colour integer_opaque_black{0, 0, 0, 1};
inline constexpr border_colour integer_opaque_white{1, 1, 1, 1};

inline constexpr float lod_bias_limit = 16;
inline constexpr unsigned anisotropy_limit = 16;
inline constexpr unsigned anisotropy_steps = 512;  // from one whole number to the next

// clang-format off
enum class sampler_field : std::uint8_t {
  magnify, minify, mip_filter, wrap_u, wrap_v, wrap_w, compare, reduce, unnormalized, separate_faces, max_anisotropy,
  lod_bias, min_lod, max_lod, border_red, border_green, border_blue, border_alpha
};
// clang-format on
inline constexpr std::size_t sampler_field_count = 18;

constexpr sampler_field operator+(sampler_field first, unsigned distance) {
  return static_cast<sampler_field>(static_cast<unsigned>(first) + distance);
}

struct sampler_state {
  filter magnify = filter::nearest;
  filter minify = filter::nearest;
  filter mip_filter = filter::nearest;
  std::array<wrap, 3> wraps{wrap::clamp_to_edge, wrap::clamp_to_edge, wrap::clamp_to_edge};
  compare_op compare = compare_op::never;  // for the samples that have a reference
  reduction reduce = reduction::weighted_average;
  bool unnormalized = false;
  bool separate_faces = false;  // a cube's faces wrap as 2D images do, instead of joining seamlessly
  float max_anisotropy = 1;
  float lod_bias = 0;
  float min_lod = 0;
  float max_lod = 1000;
  border_colour border = transparent_black;

  // Why no shader could honour it; null if one can.
  constexpr const char* problem() const {
    if (!(max_anisotropy >= 1 && max_anisotropy <= anisotropy_limit)) return "the anisotropy is not from 1 to 16";
    if (!(lod_bias >= -lod_bias_limit && lod_bias <= lod_bias_limit)) return "the LOD bias is not from -16 to 16";
    return min_lod <= max_lod ? nullptr : "the minimum LOD is not at most the maximum";
  }

  // As a descriptor holds it.
  constexpr std::uint32_t bits(sampler_field field) const {
    const auto from = [field](sampler_field first) {
      return static_cast<std::size_t>(field) - static_cast<std::size_t>(first);
    };
    switch (field) {
      case sampler_field::magnify: return static_cast<std::uint32_t>(magnify);
      case sampler_field::minify: return static_cast<std::uint32_t>(minify);
      case sampler_field::mip_filter: return static_cast<std::uint32_t>(mip_filter);
      case sampler_field::wrap_u:
      case sampler_field::wrap_v:
      case sampler_field::wrap_w: return static_cast<std::uint32_t>(wraps[from(sampler_field::wrap_u)]);
      case sampler_field::compare: return static_cast<std::uint32_t>(compare);
      case sampler_field::reduce: return static_cast<std::uint32_t>(reduce);
      case sampler_field::unnormalized: return unnormalized ? 1 : 0;
      case sampler_field::separate_faces: return separate_faces ? 1 : 0;
      case sampler_field::max_anisotropy:
        return (static_cast<std::uint32_t>((max_anisotropy - 1) * 2 * anisotropy_steps) + 1) / 2;
      case sampler_field::lod_bias: return std::bit_cast<std::uint32_t>(lod_bias);
      case sampler_field::min_lod: return std::bit_cast<std::uint32_t>(min_lod);
      case sampler_field::max_lod: return std::bit_cast<std::uint32_t>(max_lod);
      default: return border[from(sampler_field::border_red)];
    }
  }
};

using sampler_fields = enum_set<sampler_field>;
inline constexpr sampler_fields all_sampler_fields =
    sampler_fields::range(sampler_field::magnify, sampler_field::border_alpha);

// The shader takes the `fixed` fields from `state`, and has code for those values alone.
struct known_sampler {
  sampler_state state{};
  sampler_fields fixed{};

  constexpr std::optional<std::uint32_t> bits(sampler_field field) const {
    return fixed.contains(field) ? std::optional(state.bits(field)) : std::nullopt;
  }

  // `other`, with the fixed fields as they are here.
  constexpr sampler_state applied_to(sampler_state other) const {
    const auto take = [&](sampler_field field, auto member) {
      other.*member = (fixed.contains(field) ? state : other).*member;
    };
    take(sampler_field::magnify, &sampler_state::magnify);
    take(sampler_field::minify, &sampler_state::minify);
    take(sampler_field::mip_filter, &sampler_state::mip_filter);
    take(sampler_field::compare, &sampler_state::compare);
    take(sampler_field::reduce, &sampler_state::reduce);
    take(sampler_field::unnormalized, &sampler_state::unnormalized);
    take(sampler_field::separate_faces, &sampler_state::separate_faces);
    take(sampler_field::max_anisotropy, &sampler_state::max_anisotropy);
    take(sampler_field::lod_bias, &sampler_state::lod_bias);
    take(sampler_field::min_lod, &sampler_state::min_lod);
    take(sampler_field::max_lod, &sampler_state::max_lod);
    for (unsigned i = 0; i < 4; ++i) {
      if (i < 3 && fixed.contains(sampler_field::wrap_u + i)) other.wraps[i] = state.wraps[i];
      if (fixed.contains(sampler_field::border_red + i)) other.border[i] = state.border[i];
    }
    return other;
  }
};

}  // namespace shlower

// ---- shlower/data/image_descriptor.hpp
// Image and sampler descriptors. One preset says where each field lies, both to `lower_images` and
// to the functions that a driver fills descriptors with.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace shlower {

using image_descriptor = descriptor<12>;
using sampler_descriptor = descriptor<8>;

// No texel buffer is this long, so hardware that checks elements rejects it.
inline constexpr std::uint32_t rejected_element = 0xFFFFFFFF;

inline constexpr std::uint32_t plain_texel_alignment = 16;

// clang-format off
enum class image_field : std::uint8_t {
  width, height, depth, first_layer, row_pitch, slice_pitch, first_element, levels, samples, row_alignment_shift,
  swizzle, format_kind, format_widths, format_offsets, address_low, address_high, bytes
};
// clang-format on
inline constexpr std::size_t image_field_count = 17;

constexpr image_field operator+(image_field first, unsigned distance) {
  return static_cast<image_field>(static_cast<unsigned>(first) + distance);
}

// A field that a preset lacks is taken to be as in `image_view{}` or `sampler_state{}`.
struct image_preset {
  std::array<bit_field, image_field_count> image;  // in the order of the enumerators
  std::array<bit_field, sampler_field_count> sampler;
  // Words 0 to 3 are the hardware's typed-buffer descriptor, and it rejects `rejected_element`.
  bool hardware_checks = false;

  constexpr bit_field operator[](image_field field) const { return image[static_cast<std::size_t>(field)]; }
  constexpr bit_field operator[](sampler_field field) const { return sampler[static_cast<std::size_t>(field)]; }
};

// clang-format off
// AMD CDNA, as Mesa's drivers fill it: eight words for an image, and four for a sampler.
inline constexpr image_preset cdna_images{
    {{{4, 0, 16}, {4, 16, 16}, {5, 0, 16}, {5, 16, 16}, {6, 0, 32}, {7, 0, 32}}},
    {{{2, 20, 1}, {2, 20, 1}}},
    true};

// Holds any view and any sampler.
inline constexpr image_preset portable_images{
    {{{4, 0, 32}, {5, 0, 16}, {5, 16, 16}, {}, {6, 0, 32}, {7, 0, 32}, {8, 0, 32}, {9, 0, 8}, {9, 8, 8}, {9, 16, 4},
      {9, 20, 12}, {0, 0, 32}, {1, 0, 32}, {10, 0, 32}, {2, 0, 32}, {3, 0, 32}, {11, 0, 32}}},
    {{{0, 0, 1}, {0, 1, 1}, {0, 2, 1}, {0, 3, 3}, {0, 6, 3}, {0, 9, 3}, {0, 12, 3}, {0, 15, 2}, {0, 17, 1}, {0, 18, 1},
      {0, 19, 13}, {1, 0, 32}, {2, 0, 32}, {3, 0, 32}, {4, 0, 32}, {5, 0, 32}, {6, 0, 32}, {7, 0, 32}}}};
// clang-format on

constexpr bool is_format(image_field field) {
  return field >= image_field::format_kind && field <= image_field::format_offsets;
}

constexpr std::optional<std::uint32_t> known_bits(const known_image& known, image_field field) {
  if (field == image_field::levels) return known.levels;
  if (field == image_field::swizzle && known.swizzle) return known.swizzle->bits();
  if (!is_format(field) || !is_given(known.format)) return std::nullopt;
  return known.format->words()[static_cast<std::size_t>(field) - static_cast<std::size_t>(image_field::format_kind)];
}

inline constexpr auto default_image_fields = [] {
  std::array<std::uint32_t, image_field_count> bits{};
  for (unsigned i = 0; i < bits.size(); ++i)
    bits[i] = known_bits({rgba32f, swizzle{}, 1}, image_field{} + i)
                  .value_or(image_field{} + i == image_field::samples ? 1 : 0);
  return bits;
}();

constexpr std::uint32_t default_bits(image_field field) {
  return default_image_fields[static_cast<std::size_t>(field)];
}

constexpr std::optional<std::uint32_t> known_bits(const known_sampler& known, sampler_field field) {
  return known.bits(field);
}
constexpr std::uint32_t default_bits(sampler_field field) { return sampler_state{}.bits(field); }

namespace detail {

struct view_extent {
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;
  std::uint64_t end = 0;  // the element after its last
  std::string_view error{};
};

constexpr view_extent measure(const image_view& view, const image_layout& own) {
  const level_layout least = own.level(0);
  const std::uint64_t row = view.row_pitch != 0 ? view.row_pitch : least.row_pitch;
  const std::uint64_t rows = least.slice_pitch / least.row_pitch;
  const bool is_one_plane = view.levels == 1 && view.samples == 1;
  std::uint64_t used = is_one_plane ? row * (rows - 1) + least.row_pitch : row * rows * view.samples;
  if (view.levels > 1 && !view.is_3d) used = own.layer_pitch();
  const std::uint64_t slice = view.slice_pitch != 0 ? view.slice_pitch : std::max(used, row * rows);

  if (row < least.row_pitch || slice < used) return {.error = "a pitch is smaller than what it spans"};
  if (view.levels > 1 && (row != least.row_pitch || (view.is_3d && slice != least.slice_pitch))) {
    return {.error = "a view of several levels needs the pitches that image_layout gives"};
  }
  if (((row | slice | view.first_element) & low_bits(2 * view.format->block_shift())) != 0) {
    return {.error = "a pitch or the first element is not a whole number of blocks"};
  }
  const std::uint64_t start = view.first_element + slice * view.first_layer;
  return {row, slice, start + (view.levels > 1 && view.is_3d ? own.layer_pitch() : slice * (view.depth - 1) + used)};
}

}  // namespace detail

// `known` is what the shader was lowered with. A view that contradicts it is refused.
constexpr image_descriptor make_image_descriptor(const image_view& view, const image_preset& preset = portable_images,
                                                 const known_image& known = {}) {
  const image_layout own{
      view.format, view.width,   view.height,       view.is_3d ? view.depth : 1, view.is_3d ? 1 : view.depth,
      view.levels, view.samples, view.row_alignment};
  if (!own.error().empty()) return {.error = own.error()};
  const detail::view_extent extent = detail::measure(view, own);
  if (!extent.error.empty()) return {.error = extent.error};
  const std::uint64_t bytes = view.address != 0 ? round_up(view.format->bytes_of(extent.end), 4) : 0;
  if (std::max({extent.end, extent.row_pitch, extent.slice_pitch, bytes}) >= UINT32_MAX) {
    return {.error = "the image is too large for a 32-bit index or offset"};
  }
  if (view.address % plain_texel_alignment != 0) return {.error = "the texels' address is not a multiple of 16"};
  if (view.format->is_compressed() && view.address == 0) return {.error = "a compressed image needs plain memory"};

  const std::uint32_t own_layer = preset[image_field::first_layer].exists() ? view.first_layer : 0;
  const std::array<std::uint32_t, 3> format = view.format->words();
  const std::array<std::uint64_t, image_field_count> values{
      view.width,
      view.height,
      view.depth,
      own_layer,
      extent.row_pitch,
      extent.slice_pitch,
      view.first_element + extent.slice_pitch * (view.first_layer - own_layer),
      view.levels,
      view.samples,
      view.levels > 1 ? static_cast<unsigned>(std::countr_zero(own.aligned_texels())) : 0U,
      view.swizzle.bits(),
      format[0],
      format[1],
      format[2],
      view.address & UINT32_MAX,
      view.address >> 32,
      bytes};

  image_descriptor entry;
  if (preset.hardware_checks) std::ranges::copy(view.typed_buffer, entry.words.begin());
  for (unsigned index = 0; index < values.size(); ++index) {
    const image_field field = image_field{} + index;
    const auto value = static_cast<std::uint32_t>(values[index]);
    const std::optional<std::uint32_t> fixed = known_bits(known, field);
    if (fixed && fixed != value) return {.error = "the shader was lowered for another format, swizzle or level count"};
    if (preset[field].exists()) {
      if (!preset[field].holds(value)) return {.error = "a size or the first layer is too large for its field"};
      preset[field].write(entry.words, value);
    } else if (!fixed && !is_format(field) && value != default_bits(field)) {
      return {.error = "this preset holds only one level and one sample, with no swizzle, first element or address"};
    }
  }
  return entry;
}

// `known` is what the shader was lowered with. A state that contradicts it is refused.
constexpr sampler_descriptor make_sampler_descriptor(const sampler_state& state,
                                                     const image_preset& preset = portable_images,
                                                     const known_sampler& known = {}) {
  if (state.problem()) return {.error = state.problem()};
  sampler_descriptor entry;
  for (unsigned index = 0; index < sampler_field_count; ++index) {
    preset.sampler[index].write(entry.words, state.bits(sampler_field{} + index));
  }
  // With one level and one filter, the choice of level changes nothing.
  const bool ignores_levels = !preset[image_field::levels].exists() && state.magnify == state.minify;
  for (unsigned index = 0; index < sampler_field_count; ++index) {
    const sampler_field field = sampler_field{} + index;
    if (known.fixed.contains(field)) {
      if (known.bits(field) != state.bits(field)) return {.error = "the shader was lowered for another sampler state"};
      continue;
    }
    const bool is_level =
        field == sampler_field::mip_filter || (field >= sampler_field::lod_bias && field <= sampler_field::max_lod);
    const std::uint32_t seen = preset[field].exists() ? preset[field].read(entry.words) : default_bits(field);
    if (seen != state.bits(field) && !(is_level && ignores_levels)) {
      return {.error = "this preset holds only one filter for both directions; fix the rest at compile time"};
    }
  }
  return entry;
}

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
// Accesses to images.

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower {

enum class image_dimension : std::uint8_t { d1, d2, d3, rectangle, cube, buffer };

struct image_shape {
  image_dimension dimension = image_dimension::d2;
  bool arrayed = false;
  bool multisampled = false;

  // The coordinates before the layer.
  constexpr unsigned axes() const {
    if (dimension == image_dimension::d1 || dimension == image_dimension::buffer) return 1;
    return dimension == image_dimension::d3 || dimension == image_dimension::cube ? 3 : 2;
  }

  constexpr bool is_cube() const { return dimension == image_dimension::cube; }
  constexpr bool has_layers() const { return arrayed || is_cube(); }
  // Those of one layer or face.
  constexpr unsigned texel_axes() const { return is_cube() ? 2 : axes(); }
};

// A place in an image: the axes, then the layer or the projective divisor. Spare lanes are ignored.
// Where a cube is not sampled, its third coordinate is six times the layer plus the face.
template <class V>
struct image_place {
  resource<V> image;
  image_shape shape;
  V coordinates;
  type coordinate_type;
  std::optional<V> offset{};  // in texels: one signed 32-bit lane for each axis
  std::optional<V> sample{};  // of a multisampled image
  const known_image* known = nullptr;

  template <class To>
  image_place<target_t<To>> convert(To& to) const {
    return {image.convert(to),
            shape,
            to(coordinates, coordinate_type),
            coordinate_type,
            convert_optional(to, offset, i32.with_lanes(shape.axes())),
            convert_optional(to, sample, u32),
            known};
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

template <class V>
struct atomic_image {
  static constexpr std::string_view name = "atomic_image";
  using result = V;

  image_place<V> place;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};

  template <class To>
  atomic_image<target_t<To>> convert(To& to) const {
    return {place.convert(to), update.convert(to, type), type, access};
  }
};

// How a sample's level of detail comes about; with nothing set, it is 0. All are 32-bit floats.
template <class V>
struct level_operands {
  bool is_implicit = false;  // from the derivatives of the coordinates
  std::optional<V> level{};
  std::optional<V> bias{};
  std::optional<V> minimum{};
  std::optional<V> gradient_x{};  // one lane for each axis
  std::optional<V> gradient_y{};
  std::uint8_t spare_lanes = 0;  // of the gradients

  template <class To>
  level_operands<target_t<To>> convert(To& to, unsigned axes) const {
    const type gradient = f32.with_lanes(axes + spare_lanes);
    return {is_implicit,
            convert_optional(to, level, f32),
            convert_optional(to, bias, f32),
            convert_optional(to, minimum, f32),
            convert_optional(to, gradient_x, gradient),
            convert_optional(to, gradient_y, gradient),
            spare_lanes};
  }
};

enum class sample_kind : std::uint8_t {
  filter,
  gather,       // one channel of the four texels around the place, in the first level
  query_level,  // two floats: the level that would be read, and the level of detail before its clamps
};

// Each lane of a gather is then the first texel of a footprint of its own.
using gather_offsets = std::array<std::array<std::int32_t, 2>, 4>;

template <class V>
struct sample_image {
  static constexpr std::string_view name = "sample_image";
  using result = V;

  image_place<V> place;
  resource<V> sampler;
  shlower::type type;
  bool projective = false;
  memory_access access{};
  level_operands<V> detail{};
  std::optional<V> reference{};  // a 32-bit float to compare each texel with
  sample_kind kind = sample_kind::filter;
  std::uint8_t channel = 0;  // of a gather
  std::optional<gather_offsets> offsets{};
  const known_sampler* known = nullptr;

  template <class To>
  sample_image<target_t<To>> convert(To& to) const {
    return {place.convert(to),
            sampler.convert(to),
            type,
            projective,
            access,
            detail.convert(to, place.shape.axes()),
            convert_optional(to, reference, f32),
            kind,
            channel,
            offsets,
            known};
  }
};

enum class image_property : std::uint8_t { size, levels, samples };

template <class V>
struct query_image {
  static constexpr std::string_view name = "query_image";
  using result = V;

  resource<V> image;
  image_shape shape;
  image_property property;
  shlower::type type;
  std::optional<V> level{};  // of a size
  const known_image* known = nullptr;

  template <class To>
  query_image<target_t<To>> convert(To& to) const {
    return {image.convert(to), shape, property, type, convert_optional(to, level, u32), known};
  }
};

// Whether a sparse access found its texels. The access itself is reported as the ordinary one.
template <class V>
struct texels_resident {
  static constexpr std::string_view name = "texels_resident";
  static constexpr shlower::type type = boolean;
  using result = V;

  template <class To>
  texels_resident<target_t<To>> convert(To& /*to*/) const {
    return {};
  }
};

// How a value changes from this fragment to the next, as `dFdx` or `dFdy` gives it.
template <class V>
struct derivative {
  static constexpr std::string_view name = "derivative";
  using result = V;

  V operand;
  shlower::type type;
  bool is_vertical = false;

  template <class To>
  derivative<target_t<To>> convert(To& to) const {
    return {to(operand, type), type, is_vertical};
  }
};

}  // namespace shlower

// ---- shlower/ops/texel.hpp
// Accesses to the texel buffers that images become. `buffer` is the result of a `read_texel_buffer`.

#include <array>
#include <string_view>

namespace shlower {

// For `lower_texels`, which no host sees. With it, `buffer` is the texels' address.
template <class V>
struct plain_texels {
  V bytes;
  std::array<V, 3> format;  // `texel_format::words`
};

template <class V>
struct load_texel {
  static constexpr std::string_view name = "load_texel";
  using result = V;

  V buffer;
  V element;
  shlower::type type;
  memory_access access{};
  const plain_texels<V>* plain = nullptr;

  template <class To>
  load_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), type, access};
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
  const plain_texels<V>* plain = nullptr;

  template <class To>
  store_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), to(data, type), type, access};
  }
};

template <class V>
struct atomic_texel {
  static constexpr std::string_view name = "atomic_texel";
  using result = V;

  V buffer;
  V element;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};
  const plain_texels<V>* plain = nullptr;

  template <class To>
  atomic_texel<target_t<To>> convert(To& to) const {
    return {to(buffer, opaque), to(element, u32), update.convert(to, type), type, access};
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
    const V index = b.frozen(b.share(*element.index));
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

// ---- shlower/passes/formats/format_view.hpp
// A row of the format table as the shader sees it. If the format is known, all of it folds.

#include <array>

namespace shlower::detail {

template <class V>
V field_of(const V& word, bit_field field) {
  const V shifted = word >> field.shift;
  return field.shift + field.bits == 32 ? shifted : shifted & low_bits(field.bits);
}

// `word_at(i)` gives one of `texel_format::words`, and is called only for those that are needed.
template <class WordAt>
class format_view {
 public:
  explicit format_view(WordAt word_at) : word_at_(word_at) {}

  auto is(texel_encoding encoding) const {
    return equal(read(format_field::encoding), static_cast<unsigned>(encoding));
  }
  auto is(texel_compression kind) const { return equal(read(format_field::compression), static_cast<unsigned>(kind)); }
  auto is_compressed() const { return is_nonzero(read(format_field::compression)); }
  auto bytes() const { return read(format_field::bytes); }
  auto width(unsigned channel) const { return read(format_field::width(channel)); }
  auto offset(unsigned channel) const { return read(format_field::offset(channel)); }
  auto has(unsigned channel) const { return is_nonzero(width(channel)); }

  auto is_unsigned_normalized() const {
    const auto is_linear = is(texel_encoding::unorm);
    return is_linear | is(texel_encoding::srgb);
  }

  // A texel of type `of`: `channel(i)` where the format has one, and else 0, or 1 for alpha.
  auto filled(auto& b, type of, auto&& channel) const {
    return b.vector(of.lanes, [&](unsigned i) {
      if (i == 0) return channel(0U);
      return either(
          has(i), [&] { return channel(i); }, [&] { return number(b, of.scalar(), i == 3 ? 1 : 0); });
    });
  }

 private:
  auto read(bit_field field) const { return field_of(word_at_(field.word), field); }

  WordAt word_at_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/known_fields.hpp
// The fields of a descriptor that the shader need not read: those that are given, and those that the
// preset lacks. Every step of a sample asks, so the answers are worked out once.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace shlower::detail {

template <class Field, std::size_t Count>
class known_fields {
 public:
  known_fields(const image_preset& preset, const auto& given) {
    for (unsigned index = 0; index < Count; ++index) {
      const Field field = Field{} + index;
      (preset[field].exists() ? held_ : known_).insert(field);
      bits_[index] = default_bits(field);
    }
    add(given);
  }

  // It comes before what was known so far.
  void add(const auto& given) {
    for (unsigned index = 0; index < Count; ++index) {
      const Field field = Field{} + index;
      const std::optional<std::uint32_t> fixed = known_bits(given, field);
      if (!fixed) continue;
      bits_[index] = *fixed;
      known_.insert(field);
      held_.insert(field);
    }
  }

  // Whether it can be other than its default.
  bool is_held(Field field) const { return held_.contains(field); }
  bool is_known(Field field) const { return known_.contains(field); }
  bool is(Field field, std::uint32_t value) const { return is_known(field) && bits(field) == value; }
  std::uint32_t bits(Field field) const { return bits_[static_cast<std::size_t>(field)]; }

 private:
  enum_set<Field> known_{};
  enum_set<Field> held_{};
  std::array<std::uint32_t, Count> bits_{};
};

using known_image_fields = known_fields<image_field, image_field_count>;
using known_sampler_fields = known_fields<sampler_field, sampler_field_count>;

}  // namespace shlower::detail

// ---- shlower/passes/images/bound_descriptor.hpp
// An image's or a sampler's descriptor as the shader sees it. A field that is known, or that the
// preset lacks, is a constant, so the code for its other values is never emitted.

#include <array>
#include <optional>

namespace shlower::detail {

template <class Builder>
class bound_image {
  using V = typename Builder::value;

 public:
  // What the op knows comes before what is known of every image.
  bound_image(Builder& b, const image_preset& preset, const resource<V>& image, image_shape shape,
              const known_image* own, const known_image_fields& common)
      : b_(b), preset_(preset), image_(b, image), shape_(shape), known_(common) {
    if (own) known_.add(*own);
  }

  Builder& builder() const { return b_; }
  image_shape shape() const { return shape_; }
  bool is_plain() const { return b_.facts().texels_are_plain; }

  bool holds(image_field field) const { return known_.is_held(field); }
  bool is_known_as(image_field field, std::uint32_t bits) const { return known_.is(field, bits); }

  V read(image_field field) const {
    if (known_.is_known(field)) return b_.constant(u32, known_.bits(field));
    return field_of(word(field), preset_[field]);
  }

  V is_bound() const { return is_nonzero(read(image_field::width)); }

  bool may_have_levels() const {
    return !known_.is(image_field::levels, 1) && !shape_.multisampled &&
           shape_.dimension != image_dimension::rectangle && shape_.dimension != image_dimension::buffer;
  }

  auto format() const {
    return format_view([this](unsigned word) { return read(image_field::format_kind + word); });
  }

  // Reads what `access` needs, before any branch around it.
  void open() {
    if (!is_plain()) {
      buffer_ = b_.emit(read_texel_buffer<V>{image_.safe()});
      return;
    }
    const bool is_short = b_.facts().address_bits == 32;
    const V words = b_.vector(is_short ? 1 : 2, [&](unsigned i) { return read(image_field::address_low + i); });
    buffer_ = bitcast(words, is_short ? address32 : address64);
  }

  // Emits a texel op, whose buffer it fills in.
  template <class Op>
  typename Op::result access(Op op) const {
    op.buffer = buffer_;
    if (!is_plain()) return b_.emit(op);
    const plain_texels<V> plain{
        read(image_field::bytes),
        {read(image_field::format_kind), read(image_field::format_widths), read(image_field::format_offsets)}};
    op.plain = &plain;
    return b_.emit(op);
  }

  // Makes all that is not known an operand of a routine.
  void pass_to(routine_key& key, routine_operands<V>& operands) {
    for (unsigned index = 0; index < image_field_count; ++index) {
      const image_field field = image_field{} + index;
      const bool is_known = known_.is_known(field);
      const bool is_used = field < image_field::format_offsets ||
                           (is_plain() && field != image_field::address_low && field != image_field::address_high);
      if (!is_known && is_used) words_[preset_[field].word] = word(field);
      if (field == image_field::levels || field == image_field::swizzle || is_format(field))
        key.add(is_known ? known_.bits(field) + 1 : 0);
    }
    operands.add(words_);
    operands.add(buffer_);
  }

 private:
  // Nothing of an unbound image is accessed, so its pitches need not be zeroed.
  V word(image_field field) const {
    const std::uint8_t index = preset_[field].word;
    if (words_[index]) return *words_[index];
    const V bits = b_.emit(read_image_word<V>{image_.safe(), index});
    return field == image_field::row_pitch || field == image_field::slice_pitch ? bits : image_.or_zero(bits);
  }

  Builder& b_;
  const image_preset& preset_;
  checked_resource<V> image_;
  image_shape shape_;
  known_image_fields known_;
  V buffer_{};
  std::array<std::optional<V>, image_descriptor::bytes / 4> words_;
};

template <class Builder>
class bound_sampler {
  using V = typename Builder::value;

 public:
  bound_sampler(Builder& b, const image_preset& preset, const resource<V>& sampler, const known_sampler* own,
                const known_sampler_fields& common)
      : b_(b), preset_(preset), sampler_(sampler), known_(common) {
    if (own) known_.add(*own);
  }

  const known_sampler_fields& known() const { return known_; }

  template <class Enum>
  bool may_be(sampler_field field, Enum value) const {
    return !known_.is_known(field) || known_.bits(field) == static_cast<std::uint32_t>(value);
  }

  bool has_one_filter() const {
    if (known_.is_known(sampler_field::magnify))
      return known_.is(sampler_field::minify, known_.bits(sampler_field::magnify));
    return !known_.is_known(sampler_field::minify) && preset_[sampler_field::magnify] == preset_[sampler_field::minify];
  }

  V read(sampler_field field) const {
    if (known_.is_known(field)) return b_.constant(u32, known_.bits(field));
    return field_of(word(field), preset_[field]);
  }

  V real(sampler_field field) const { return as_float(read(field)); }

  V is_set(sampler_field field) const {
    if (known_.is_known(field)) return b_.constant(boolean, known_.bits(field) != 0 ? 1 : 0);
    return is_nonzero(word(field) & (low_bits(preset_[field].bits) << preset_[field].shift));
  }

  template <class Enum>
  V is(sampler_field field, Enum value) const {
    return equal(read(field), static_cast<unsigned>(value));
  }

  void pass_to(routine_key& key, routine_operands<V>& operands, bool with_border) {
    std::uint32_t fixed = 0;
    for (unsigned index = 0; index < sampler_field_count; ++index) {
      const sampler_field field = sampler_field{} + index;
      const bool is_known = known_.is_known(field);
      if (!is_known && (with_border || field < sampler_field::border_red)) words_[preset_[field].word] = word(field);
      key.add(is_known ? known_.bits(field) : 0);
      fixed = fixed << 1 | (is_known ? 1 : 0);
    }
    key.add(fixed);
    operands.add(words_);
  }

 private:
  V word(sampler_field field) const {
    const std::uint8_t index = preset_[field].word;
    if (words_[index]) return *words_[index];
    const checked_resource<V> sampler(b_, sampler_);
    return sampler.or_zero(b_.emit(read_sampler_word<V>{sampler.safe(), index}));
  }

  Builder& b_;
  const image_preset& preset_;
  const resource<V>& sampler_;
  known_sampler_fields known_;
  std::array<std::optional<V>, sampler_descriptor::bytes / 4> words_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/addressing.hpp
// Where a texel lies in its buffer. data/image_layout.hpp is the driver's half of this.

#include <array>
#include <optional>

namespace shlower::detail {

// One level of an image. Coordinates are numbered as in the op: the axes, then the layer.
template <class Builder>
class image_level {
  using V = typename Builder::value;

 public:
  // `index` must be one of the image's levels. With none, it is the first.
  explicit image_level(const bound_image<Builder>& image, const std::optional<V>& index = {})
      : image_(image), index_(image.may_have_levels() && index && index->literal() != 0U ? index : std::nullopt) {
    for (unsigned axis = 0; axis < axes(); ++axis) sizes_[axis] = size_at(axis, index_);
  }

  unsigned axes() const { return image_.shape().texel_axes(); }
  V size(unsigned coordinate) const {
    return coordinate < axes() ? sizes_[coordinate] : image_.read(image_field::depth);
  }

  // The element of texel (0, 0, 0). `distance` is for use after it.
  V origin() {
    block_shift_ = may_be_compressed() ? select(image_.format().is_compressed(), word(block_side_shift), 0) : word(0);
    block_mask_ = (word(1) << block_shift_) - 1;
    if (axes() > 1) row_pitch_ = image_.read(image_field::row_pitch);
    if (axes() == 3) slice_pitch_ = image_.read(image_field::slice_pitch);
    const V first = first_element();
    if (!index_) return first;

    // The first level may have pitches of its own only if it is the only one.
    const V is_later = is_nonzero(*index_);
    if (axes() > 1) row_pitch_ = select(is_later, least_row_pitch(sizes_[0]), row_pitch_);
    if (axes() == 3) slice_pitch_ = select(is_later, row_pitch_ * rows(sizes_[1]), slice_pitch_);
    const auto skip_level = [&](const V& level, const V& element) { return element + texels_in(level); };
    Builder& b = image_.builder();
    return b.choose(
        is_later, [&] { return b.accumulate(*index_, level_limit - 1, first, skip_level); }, [&] { return first; });
  }

  // How far `texels` along one coordinate move the element.
  V distance(unsigned coordinate, const V& texels) const {
    if (coordinate == axes()) return texels * image_.read(image_field::slice_pitch);
    if (coordinate == 2) return texels * slice_pitch_;
    const V within = texels & block_mask_;
    if (coordinate == 0) return ((texels ^ within) << block_shift_) | within;
    const V whole = (texels >> block_shift_) * row_pitch_;
    return whole + (within << block_shift_);
  }

  V sample_distance(const V& sample) const { return sample * (row_pitch_ * sizes_[1]); }

 private:
  V word(std::uint32_t bits) const { return image_.builder().constant(u32, bits); }

  bool may_be_compressed() const {
    return image_.is_plain() && !image_.shape().multisampled && image_.shape().dimension != image_dimension::buffer;
  }

  // An unbound image's sizes stay zero.
  V size_at(unsigned axis, const std::optional<V>& level) const {
    const V full = image_.read(image_field::width + axis);
    if (!level) return full;
    const V least = umin(full, 1);
    return umax(full >> *level, least);
  }

  V first_element() const {
    const V layer = image_.read(image_field::first_layer);
    const V element = image_.read(image_field::first_element);
    return layer.literal() == 0U ? element : element + distance(axes(), layer);
  }

  V least_row_pitch(const V& width) const {
    return row_pitch_for(width, (word(1) << image_.read(image_field::row_alignment_shift)) - 1, block_shift_);
  }

  V rows(const V& height) const { return rows_for(height, block_mask_, block_shift_); }

  V texels_in(const V& level) const {
    V texels = least_row_pitch(size_at(0, level));
    if (axes() > 1) texels = texels * rows(size_at(1, level));
    return axes() > 2 ? texels * size_at(2, level) : texels;
  }

  const bound_image<Builder>& image_;
  std::optional<V> index_;
  std::array<V, 3> sizes_{};
  V block_shift_{};
  V block_mask_{};
  V row_pitch_{};
  V slice_pitch_{};
};

// A level that the shader names, and the one to compute with in place of one that does not exist.
template <class V>
struct checked_level {
  V exists;
  std::optional<V> safe{};
};

template <class Builder, class V>
checked_level<V> check_level(const bound_image<Builder>& image, const std::optional<V>& level) {
  if (!level || level->literal() == 0U) return {image.builder().constant(boolean, 1)};
  const V named = image.builder().frozen(*level);
  if (!image.may_have_levels()) return {equal(named, 0)};
  const V exists = named < image.read(image_field::levels);
  return {exists, select(exists, named, 0)};
}

template <class V>
struct texel_address {
  V element;
  V inside;
};

// A negative coordinate is a huge unsigned one, so one comparison checks both ends.
template <class Builder, class V>
texel_address<V> address_texel(const bound_image<Builder>& image, const image_place<V>& place,
                               const std::optional<V>& level_index) {
  const checked_level<V> named = check_level(image, level_index);
  image_level<Builder> level(image, named.safe);
  texel_address<V> at{level.origin(), named.exists};
  for (unsigned i = 0; i < level.axes() + (place.shape.has_layers() ? 1 : 0); ++i) {
    V texel = image.builder().frozen(sresize(lane(place.coordinates, i), u32));
    if (place.offset && i < level.axes()) texel = texel + lane(*place.offset, i);
    at.element = at.element + level.distance(i, texel);
    at.inside = at.inside & (texel < level.size(i));
  }
  if (place.sample && place.shape.multisampled) {
    const V sample = image.builder().frozen(*place.sample);
    at.element = at.element + level.sample_distance(sample);
    at.inside = at.inside & (sample < image.read(image_field::samples));
  }
  return at;
}

}  // namespace shlower::detail

// ---- shlower/passes/images/channels.hpp
// What happens to a texel between its load and the filter, and to the result after it: border
// colours, depth comparison and swizzles.

namespace shlower::detail {

// The sampler's colour, as a texel of the image's format would give it.
template <class Builder>
auto border_texel(const bound_image<Builder>& image, const bound_sampler<Builder>& sampler, type of) {
  const auto format = image.format();
  return format.filled(image.builder(), of, [&](unsigned channel) {
    const auto bits = sampler.read(sampler_field::border_red + channel);
    if (!of.is_float()) return of.kind == scalar_kind::sint ? sresize(bits, of) : uresize(bits, of);
    const auto number = as_float(bits);
    const auto is_signed = format.is(texel_encoding::snorm);
    const auto clamped = [&] { return fclamp(number, select(is_signed, like(number, -1), 0), 1); };
    return fresize(replaced(number, is_signed | format.is_unsigned_normalized(), clamped), of);
  });
}

template <class Builder, class V>
V clamped_reference(const bound_image<Builder>& image, const V& reference) {
  return replaced(reference, image.format().is(texel_encoding::unorm), [&] { return fclamp(reference, 0, 1); });
}

// 1 if the comparison passes, else 0. As in C, a NaN is only unequal.
template <class V>
V compared(const V& op, const V& reference, const V& depth, type of) {
  const auto passes = [&](compare_op bits) {
    return equal(op & static_cast<unsigned>(bits), static_cast<unsigned>(bits));
  };
  const auto unless_equal = [&] {
    return either(
        passes(compare_op::equal), [&] { return op.builder().constant(boolean, 1); },
        [&] { return !equal(reference, depth); });
  };
  const auto by_order = [&] {
    V any = and_then(passes(compare_op::less), [&] { return reference < depth; });
    any = any | and_then(passes(compare_op::equal), [&] { return equal(reference, depth); });
    return any | and_then(passes(compare_op::greater), [&] { return depth < reference; });
  };
  return select(either(passes(compare_op::not_equal), unless_equal, by_order), number(op.builder(), of, 1), 0);
}

// One channel of the view. A scalar stands for a texel that has only red.
template <class Builder, class V>
V swizzled_channel(const bound_image<Builder>& image, const V& texel, unsigned channel) {
  const auto stored = [&](unsigned index) {
    return index < texel.type().lanes ? lane(texel, index) : like(texel, index == 3 ? 1 : 0);
  };
  const V source = (image.read(image_field::swizzle) >> swizzle::bits_each * channel) & low_bits(swizzle::bits_each);
  const auto is = [&](component wanted) { return equal(source, static_cast<unsigned>(wanted)); };
  if (const auto known = source.literal(); known >= static_cast<unsigned>(component::red)) {
    return stored(static_cast<unsigned>(*known) - static_cast<unsigned>(component::red));
  }
  V found = either(
      is(component::identity), [&] { return stored(channel); },
      [&] { return select(is(component::one), like(texel, 1), 0); });
  for (unsigned index = 0; index < 4; ++index) {
    found =
        replaced(found, equal(source, static_cast<unsigned>(component::red) + index), [&] { return stored(index); });
  }
  return found;
}

// The first `lanes` channels of the view. Weights sum to one, so this can follow the filter.
template <class Builder, class V>
V swizzled(const bound_image<Builder>& image, const V& texel, unsigned lanes) {
  Builder& b = image.builder();
  const auto as_stored = [&] {
    return lanes == texel.type().lanes ? texel : b.vector(lanes, [&](unsigned i) { return lane(texel, i); });
  };
  const auto by_channel = [&] {
    return b.vector(lanes, [&](unsigned i) { return swizzled_channel(image, texel, i); });
  };
  return b.choose(is_nonzero(image.read(image_field::swizzle)), by_channel, as_stored);
}

}  // namespace shlower::detail

// ---- shlower/passes/images/cube.hpp
// From a direction to a face of a cube, and from one face over its edge to the next.

#include <array>

namespace shlower::detail {

template <class V>
using triple = std::array<V, 3>;

template <class V>
class cube_face {
 public:
  // In a tie, z comes before y and y before x.
  explicit cube_face(const triple<V>& direction) {
    const triple<V> size{fabs(direction[0]), fabs(direction[1]), fabs(direction[2])};
    const V is_not_z = size[2] < fmax(size[0], size[1]);
    is_z_ = !is_not_z;
    is_y_ = is_not_z & !(size[1] < size[0]);
    is_negative_ = major(direction) < 0;
    sign_ = select(is_negative_, like(size[0], -1), 1);
  }

  // In Vulkan's order: +x, -x, +y, -y, +z, -z.
  V number() const {
    const V zero = sign_.builder().constant(u32, 0);
    const V axis = major({zero, zero + 2, zero + 4});
    return axis | select(is_negative_, zero + 1, 0);
  }

  // A vector's parts along the face's s and t, and out of the cube.
  triple<V> project(const triple<V>& vector) const {
    const auto& [x, y, z] = vector;
    const V signed_z = z * sign_;
    const V s = major({-0.0 - signed_z, x, x * sign_});
    const V t = select(is_y_, signed_z, -0.0 - y);
    return {s, t, major(vector) * sign_};
  }

  triple<V> unproject(const triple<V>& parts) const {
    const auto& [s, t, out] = parts;
    const V signed_s = s * sign_;
    const V signed_out = out * sign_;
    const V x = major({signed_out, s, signed_s});
    const V y = select(is_y_, signed_out, -0.0 - t);
    return {x, y, major({-0.0 - signed_s, t * sign_, signed_out})};
  }

  // From 0 to 1 across the face.
  std::array<V, 2> coordinates(const triple<V>& direction) const {
    const triple<V> parts = project(direction);
    const V half = like(sign_, 0.5);
    return {ffma(parts[0] / parts[2], half, half), ffma(parts[1] / parts[2], half, half)};
  }

  // How the coordinates change with the direction: the quotient rule.
  std::array<V, 2> gradient(const triple<V>& direction, const triple<V>& change) const {
    const triple<V> parts = project(direction);
    const triple<V> changes = project(change);
    const auto along = [&](unsigned axis) {
      return (changes[axis] - parts[axis] / parts[2] * changes[2]) / parts[2] * 0.5;
    };
    return {along(0), along(1)};
  }

 private:
  V major(const triple<V>& by_axis) const { return select(is_z_, by_axis[2], select(is_y_, by_axis[1], by_axis[0])); }

  V is_z_;
  V is_y_;
  V is_negative_;
  V sign_;
};

template <class V>
struct cube_texel {
  V face;
  std::array<V, 2> at;  // floats, to be clamped and rounded down
};

// The texel that stands in for one just past the edge of `face`. Measured in half texels from the cube's
// centre, that texel is one further out than the face itself, and so points at the neighbour.
template <class V>
cube_texel<V> over_the_edge(const cube_face<V>& face, const std::array<V, 2>& texel, const V& last) {
  const triple<V> direction = face.unproject({texel[0] * 2 - last, texel[1] * 2 - last, last + 1});
  const cube_face<V> next(direction);
  const triple<V> parts = next.project(direction);
  return {next.number(), {(parts[0] + last) * 0.5, (parts[1] + last) * 0.5}};
}

}  // namespace shlower::detail

// ---- shlower/passes/images/level_choice.hpp
// From a sample's operands to its level of detail, and from that to levels, a filter and taps.

#include <algorithm>
#include <bit>
#include <optional>

namespace shlower::detail {

template <class V>
using optional_triple = std::array<std::optional<V>, 3>;

template <class V>
triple<V> present(const optional_triple<V>& some) {
  return {some[0].value_or(V{}), some[1].value_or(V{}), some[2].value_or(V{})};
}

// A sample's operands as 32-bit floats, after projection. Those that cannot matter are left out.
template <class V>
struct sample_operands {
  optional_triple<V> position{};
  optional_triple<V> offset{};
  std::optional<V> layer{};
  std::optional<V> reference{};
  std::optional<V> level{};
  std::optional<V> bias{};
  std::optional<V> minimum{};
  std::array<optional_triple<V>, 2> gradients{};

  void pass_to(routine_operands<V>& operands) {
    operands.add(position);
    operands.add(offset);
    for (std::optional<V>* each : {&layer, &reference, &level, &bias, &minimum}) operands.add(*each);
    operands.add(gradients);
  }
};

// What can depend on the level of detail, given what is known.
struct level_needs {
  bool level = false;
  bool filter = false;
  bool taps = false;

  constexpr bool any() const { return level || filter || taps; }
};

template <class Builder, class V>
level_needs needs_of(const bound_image<Builder>& image, const bound_sampler<Builder>& sampler,
                     const sample_image<V>& op) {
  if (op.kind != sample_kind::filter)
    return {op.kind == sample_kind::query_level, false,
            op.kind == sample_kind::query_level && !sampler.known().is(sampler_field::max_anisotropy, 0)};
  const bool may_minify = !sampler.known().is_known(sampler_field::max_lod) ||
                          std::bit_cast<float>(sampler.known().bits(sampler_field::max_lod)) > 0;
  // Integer texels cannot be blended, whatever the sampler says.
  const bool blends = op.type.is_float();
  return {may_minify && image.may_have_levels(), may_minify && blends && !sampler.has_one_filter(),
          blends && (op.detail.is_implicit || op.detail.gradient_x) &&
              !sampler.known().is(sampler_field::max_anisotropy, 0)};
}

template <class V>
V is_unnormalized(const auto& image, const auto& sampler) {
  const image_shape shape = image.shape();
  if (shape.is_cube() || shape.dimension == image_dimension::rectangle) {
    return image.builder().constant(boolean, shape.is_cube() ? 0 : 1);
  }
  return sampler.is_set(sampler_field::unnormalized);
}

template <class Builder>
class level_choice {
  using V = typename Builder::value;

 public:
  struct taps {
    V count;
    triple<V> span;  // from the footprint's one end to the other
  };

  level_choice(const bound_image<Builder>& image, const bound_sampler<Builder>& sampler, const sample_operands<V>& in,
               level_needs needs)
      : image_(image), sampler_(sampler), in_(in), needs_(needs) {
    std::optional<V> base = in.level;
    if (in.gradients[0][0]) base = from_gradients();
    if (!needs.level && !needs.filter) return;

    V bias = sampler.real(sampler_field::lod_bias);
    if (in.bias) bias = fclamp(nan_to_zero(*in.bias) + bias, -lod_bias_limit, lod_bias_limit);
    unclamped_ = base.value_or(bias);
    if (in.level) unclamped_ = nan_to_zero(unclamped_);
    if (base && (in.bias || !sampler.known().is(sampler_field::lod_bias, 0))) unclamped_ = unclamped_ + bias;
    V least = sampler.real(sampler_field::min_lod);
    if (in.minimum) least = fmax(least, nan_to_zero(*in.minimum));
    detail_ = fclamp(unclamped_, least, sampler.real(sampler_field::max_lod));
  }

  const V& unclamped() const { return unclamped_; }
  const std::optional<taps>& anisotropy() const { return taps_; }

  V is_linear() const {
    const V when_magnified = sampler_.is_set(sampler_field::magnify);
    return needs_.filter ? either(
                               detail_ > 0, [&] { return sampler_.is_set(sampler_field::minify); },
                               [&] { return when_magnified; })
                         : when_magnified;
  }

  // A float. Only where the mip filter is linear can it have a fraction.
  V level(const V& blends_levels) const {
    const V exact = fclamp(detail_, 0, u2f(usub_sat(image_.read(image_field::levels), 1)));
    return either(
        blends_levels, [&] { return exact; }, [&] { return ceil(exact + 0.5) - 1; });
  }

 private:
  // The square of the distance, in texels, that one pixel covers. It is kept finite and above zero.
  V squared_length(const triple<V>& gradient) const {
    const image_shape shape = image_.shape();
    triple<V> across = gradient;
    if (face_) std::ranges::copy(face_->gradient(present(in_.position), gradient), across.begin());
    const V unnormalized = is_unnormalized<V>(image_, sampler_);
    std::optional<V> sum;
    for (unsigned axis = 0; axis < shape.texel_axes(); ++axis) {
      const V texels = across[axis] * either(
                                          unnormalized, [&] { return like(across[0], 1); },
                                          [&] { return u2f(image_.read(image_field::width + axis)); });
      sum = sum ? ffma(texels, texels, *sum) : texels * texels;
    }
    return fclamp(sum.value_or(V{}), 0x1p-100, 0x1p100);
  }

  std::optional<V> from_gradients() {
    if (image_.shape().is_cube()) face_.emplace(present(in_.position));
    const std::array gradients{present(in_.gradients[0]), present(in_.gradients[1])};
    const V along_x = squared_length(gradients[0]);
    const V along_y = squared_length(gradients[1]);
    if (!needs_.taps) return flog2(fmax(along_x, along_y)) * 0.5;

    const V longer = fsqrt(fmax(along_x, along_y));
    const V most =
        ffma(u2f(sampler_.read(sampler_field::max_anisotropy)), like(longer, 1.0 / anisotropy_steps), like(longer, 1));
    const V ratio = fclamp(longer / fsqrt(fmin(along_x, along_y)), 1, most);
    // Rounding must not make a round footprint take two taps.
    taps& made = taps_.emplace(taps{f2u(ceil(ratio - 0x1p-12)), {}});
    const V has_several = made.count > 1;
    const V follows_x = along_y < along_x;
    for (unsigned axis = 0; axis < image_.shape().axes(); ++axis) {
      made.span[axis] = select(has_several, select(follows_x, gradients[0][axis], gradients[1][axis]), 0);
    }
    return needs_.level || needs_.filter ? std::optional(flog2(longer / ratio)) : std::nullopt;
  }

  const bound_image<Builder>& image_;
  const bound_sampler<Builder>& sampler_;
  const sample_operands<V>& in_;
  level_needs needs_;
  std::optional<cube_face<V>> face_;
  std::optional<taps> taps_;
  V unclamped_{};
  V detail_{};
};

}  // namespace shlower::detail

// ---- shlower/passes/images/wrapping.hpp
// From a coordinate to the texels around it, along one axis.
//
// All of it is done in floats, and ends with a clamp. So no coordinate or offset can leave the image,
// however large, and NaN acts as zero.

#include <array>
#include <optional>

namespace shlower::detail {

template <class V>
V last_index(const V& size) {
  return u2f(usub_sat(size, 1));
}

template <class V>
struct wrapped_texel {
  V index;  // always inside
  V is_border;
  V unwrapped;  // a float
};

template <class V>
struct neighbours {
  std::array<wrapped_texel<V>, 2> texels;
  V weight;  // of the second
};

template <class V>
class wrapped_axis {
 public:
  // `mode` is a `wrap`. `offset` is a whole number of texels, as a float.
  wrapped_axis(const V& mode, const V& size, const V& unnormalized, const std::optional<V>& offset)
      : mode_(mode),
        size_(size),
        unnormalized_(unnormalized),
        offset_(offset),
        last_(last_index(size)),
        scale_(either(
            unnormalized, [&] { return like(last_, 1); }, [&] { return u2f(size); })) {}

  wrapped_texel<V> nearest(const V& coordinate) const {
    if (only_clamps() && !offset_) return clamped(coordinate * scale_);
    // Adding the offset first could round the position up into the next texel.
    return wrapped(floor(tamed(coordinate) * scale_));
  }

  // With `ceil`, a texel of weight zero is never read. So an infinity in it cannot leak, and a minimum
  // or maximum leaves it out.
  neighbours<V> linear(const V& coordinate) const {
    if (!only_clamps() || offset_) return unclamped(coordinate, false);
    const V position = fclamp(from_centres(coordinate), 0, last_);
    const V below = floor(position);
    const V above = ceil(position);
    return {{inside(below, below), inside(above, above)}, position - below};
  }

  // For a gather, or a cube: `unwrapped` may be past the edge.
  neighbours<V> unclamped(const V& coordinate, bool are_distinct) const {
    const V position = from_centres(tamed(coordinate));
    const V below = floor(position);
    return {{wrapped(below), wrapped(are_distinct ? below + 1 : ceil(position))}, position - below};
  }

 private:
  bool only_clamps() const { return mode_.literal() == static_cast<unsigned>(wrap::clamp_to_edge); }
  V is(wrap mode) const { return equal(mode_, static_cast<unsigned>(mode)); }
  V repeats() const { return mode_ < static_cast<unsigned>(wrap::clamp_to_edge); }

  V from_centres(const V& coordinate) const { return ffma(coordinate, scale_, like(scale_, -0.5)); }

  // Taking whole periods off is exact, and leaves more bits for the weight.
  V tamed(const V& coordinate) const {
    const V finite = fclamp(nan_to_zero(coordinate), -0x1p40, 0x1p40);
    return replaced(finite, and_then(repeats(), [&] { return !unnormalized_; }),
                    [&] { return finite - round_even(finite * 0.5) * 2; });
  }

  wrapped_texel<V> inside(const V& index, const V& unwrapped) const {
    return {f2u(index), index.builder().constant(boolean, 0), unwrapped};
  }

  wrapped_texel<V> clamped(const V& position) const { return inside(fclamp(position, 0, last_), position); }

  wrapped_texel<V> wrapped(V whole) const {
    if (offset_) whole = whole + *offset_;
    V folded = replaced(whole, is(wrap::mirror_clamp_to_edge), [&] { return fmax(whole, -1.0 - whole); });
    folded = replaced(folded, repeats(), [&] { return repeated(whole); });
    const V index = fclamp(folded, 0, last_);
    wrapped_texel<V> made = inside(index, whole);
    made.is_border = and_then(is(wrap::clamp_to_border), [&] { return !equal(index, folded); });
    return made;
  }

  V repeated(const V& whole) const {
    const V is_mirrored = is(wrap::mirrored_repeat);
    const V period = u2f(size_ << select(is_mirrored, like(size_, 1), 0));
    // The half keeps the quotient away from whole numbers, where its rounding would matter.
    const V within = whole - floor((whole + 0.5) / period) * period;
    return replaced(within, is_mirrored, [&] { return fmin(within, period - 1 - within); });
  }

  V mode_;
  V size_;
  V unnormalized_;
  std::optional<V> offset_;
  V last_;
  V scale_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/filtering.hpp
// The texels around one place in one level, and what a filter or a gather makes of them.

#include <array>
#include <optional>

namespace shlower::detail {

// Joins texels by the sampler's reduction mode.
template <class Builder>
class reducer {
  using V = typename Builder::value;

 public:
  explicit reducer(const bound_sampler<Builder>& sampler) : sampler_(sampler) {}

  // `average` is the weighted average of the two.
  V join(const V& a, const V& b, auto&& average) const {
    return either(is(reduction::weighted_average), average, [&] {
      return either(
          is(reduction::minimum), [&] { return fmin(a, b); }, [&] { return fmax(a, b); });
    });
  }

  // For a sum that starts with `texel` where `is_first`.
  V add(const V& total, const V& texel, const V& weight, const V& is_first) const {
    const V extreme =
        replaced(total, and_then(!is(reduction::weighted_average), [&] { return is_first; }), [&] { return texel; });
    return join(extreme, texel, [&] { return ffma(texel, fresize(weight, texel.type()), total); });
  }

 private:
  V is(reduction mode) const { return sampler_.is(sampler_field::reduce, mode); }

  const bound_sampler<Builder>& sampler_;
};

// All that is the same for each footprint of one sample.
template <class Builder>
struct texel_source {
  using V = typename Builder::value;

  const bound_image<Builder>& image;
  const bound_sampler<Builder>& sampler;
  const sample_operands<V>& in;
  type texel;
  memory_access access;
  std::optional<V> border{};
  std::optional<V> reference{};
  std::optional<V> layer{};  // a cube's first

  // A compared texel is a scalar.
  V read(const V& element, const V& is_border) const {
    V found = image.access(load_texel<V>{{}, element, texel, access});
    if (reference) found = fresize(lane(found, 0), f32);
    if (border) found = select(is_border, *border, found);
    return reference ? compared(sampler.read(sampler_field::compare), *reference, found, texel.scalar()) : found;
  }
};

template <class Builder>
class footprint {
  using V = typename Builder::value;

 public:
  // `origin` is the level's.
  footprint(const texel_source<Builder>& source, const image_level<Builder>& level, const V& origin,
            const triple<V>& position)
      : b_(source.image.builder()),
        source_(source),
        level_(level),
        level_origin_(origin),
        origin_(origin),
        coordinates_(position),
        is_seamless_(b_.constant(boolean, 0)) {
    if (source.image.shape().is_cube()) {
      face_.emplace(position);
      std::ranges::copy(face_->coordinates(position), coordinates_.begin());
      is_seamless_ = !source.sampler.is_set(sampler_field::separate_faces);
      origin_ = face_origin(face_->number());
    } else if (source.layer) {
      origin_ = origin + level.distance(level.axes(), *source.layer);
    }
  }

  V nearest() const {
    V element = origin_;
    V is_border = b_.constant(boolean, 0);
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      const wrapped_texel<V> texel = along(axis).nearest(coordinates_[axis]);
      element = element + level_.distance(axis, texel.index);
      is_border = is_border | texel.is_border;
    }
    return source_.read(element, is_border);
  }

  V linear() const {
    std::array<neighbours<V>, 3> around{};
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      around[axis] =
          crosses_edges() ? along(axis).unclamped(coordinates_[axis], false) : along(axis).linear(coordinates_[axis]);
    }
    std::array<V, 8> texels = read(around);
    const reducer reduce(source_.sampler);
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      const V high_weight = fresize(around[axis].weight, source_.texel);
      const V low_weight = 1.0 - high_weight;
      for (std::size_t i = 0; i < std::size_t{1} << (level_.axes() - 1 - axis); ++i) {
        const V low = texels[2 * i];
        const V high = texels[2 * i + 1];
        texels[i] = reduce.join(low, high, [&] { return ffma(high, high_weight, low * low_weight); });
      }
    }
    return texels[0];
  }

  // With x changing fastest.
  std::array<V, 8> gathered(unsigned count) const {
    return read({along(0).unclamped(coordinates_[0], true), along(1).unclamped(coordinates_[1], true)}, count);
  }

 private:
  bool crosses_edges() const { return is_seamless_.literal() != 0U; }

  wrapped_axis<V> along(unsigned axis) const {
    const V mode = either(
        is_seamless_, [&] { return b_.constant(u32, static_cast<unsigned>(wrap::clamp_to_edge)); },
        [&] { return source_.sampler.read(sampler_field::wrap_u + axis); });
    return {mode, level_.size(axis), is_unnormalized<V>(source_.image, source_.sampler), source_.in.offset[axis]};
  }

  // The clamp is for a view whose layers are no whole cubes.
  V face_origin(const V& face) const {
    const V last = usub_sat(level_.size(2), 1);
    return level_origin_ + level_.distance(2, umin(source_.layer ? *source_.layer + face : face, last));
  }

  std::array<V, 8> read(const std::array<neighbours<V>, 3>& around, unsigned count = 8) const {
    std::array<V, 8> elements{origin_};
    std::array<V, 8> are_border{b_.constant(boolean, 0)};
    unsigned known = 1;
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      for (unsigned side = count > 1 ? 2 : 1; side-- != 0;) {
        const wrapped_texel<V>& texel = around[axis].texels[side];
        const V distance = level_.distance(axis, texel.index);
        for (unsigned i = 0; i < known; ++i) {
          elements[side * known + i] = elements[i] + distance;
          are_border[side * known + i] = are_border[i] | texel.is_border;
        }
      }
      if (count > 1) known *= 2;
    }
    std::array<V, 4> are_corner{};
    std::array<V, 8> texels{};
    for (unsigned i = 0; i < known; ++i) {
      if (crosses_edges()) are_corner[i] = cross_edge(around[0].texels[i % 2], around[1].texels[i / 2], elements[i]);
      texels[i] = source_.read(elements[i], are_border[i]);
    }
    if (crosses_edges() && known == 4 && source_.texel.is_float()) fill_corner(texels, are_corner);
    return texels;
  }

  // Moves the element to the next face if need be. Returns whether it is past a corner.
  V cross_edge(const wrapped_texel<V>& x, const wrapped_texel<V>& y, V& element) const {
    const auto is_past = [&](const wrapped_texel<V>& texel) {
      return is_seamless_ & !equal(u2f(texel.index), texel.unwrapped);
    };
    const V past_x = is_past(x);
    const V past_y = is_past(y);
    const auto on_next_face = [&] {
      const cube_texel<V> next = over_the_edge(*face_, {x.unwrapped, y.unwrapped}, last_index(level_.size(0)));
      V moved = face_origin(next.face);
      for (unsigned axis = 0; axis < 2; ++axis) {
        moved = moved + level_.distance(axis, f2u(fclamp(next.at[axis], 0, last_index(level_.size(axis)))));
      }
      return moved;
    };
    element = b_.choose(past_x | past_y, on_next_face, [&] { return element; });
    return past_x & past_y;
  }

  // Three faces meet at a corner. The fourth texel is the average of theirs.
  static void fill_corner(std::array<V, 8>& texels, const std::array<V, 4>& are_corner) {
    V sum = select(are_corner[0], like(texels[0], 0), texels[0]);
    for (std::size_t i = 1; i < 4; ++i) sum = select(are_corner[i], sum, sum + texels[i]);
    const V average = sum * (1.0 / 3);
    for (std::size_t i = 0; i < 4; ++i) texels[i] = select(are_corner[i], average, texels[i]);
  }

  Builder& b_;
  const texel_source<Builder>& source_;
  const image_level<Builder>& level_;
  V level_origin_;
  V origin_;
  triple<V> coordinates_;
  V is_seamless_;
  std::optional<cube_face<V>> face_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/sampling.hpp
// One sample, gather or level query, from its operands to its result.

#include <array>
#include <optional>

namespace shlower::detail {

template <class Builder>
class sampling {
  using V = typename Builder::value;

 public:
  // Derivatives are taken here, before any branch.
  sampling(bound_image<Builder>& image, bound_sampler<Builder>& sampler, const sample_image<V>& op)
      : b_(image.builder()), image_(image), sampler_(sampler), op_(op), needs_(needs_of(image, sampler, op)) {
    read_place();
    if (needs_.any()) read_detail();
    if (op.kind != sample_kind::query_level) image.open();
  }

  // `is_guarded` is whether an unbound image needs a check.
  V result(bool is_guarded, bool may_share) {
    const auto once = [&](type of) { return run(of, is_guarded, may_share); };
    if (!op_.offsets) return once(op_.type);
    return b_.vector(op_.type.lanes, [&](unsigned i) {
      for (unsigned axis = 0; axis < 2; ++axis) in_.offset[axis] = number(b_, f32, (*op_.offsets)[i % 4][axis]);
      return once(op_.type.scalar());
    });
  }

  bool may_meet_border() const {
    if (op_.kind == sample_kind::query_level) return false;
    bool found = false;
    for (unsigned axis = 0; axis < shape().texel_axes(); ++axis)
      found |= sampler_.may_be(sampler_field::wrap_u + axis, wrap::clamp_to_border);
    return found && (!shape().is_cube() || sampler_.may_be(sampler_field::separate_faces, true));
  }

 private:
  image_shape shape() const { return op_.place.shape; }

  void read_place() {
    const image_place<V>& place = op_.place;
    const auto coordinate = [&](unsigned i) { return b_.frozen(fresize(lane(place.coordinates, i), f32)); };
    const std::optional<V> divisor = op_.projective ? std::optional(coordinate(shape().axes())) : std::nullopt;
    const auto projected = [&](const V& number) { return divisor ? number / *divisor : number; };
    for (unsigned axis = 0; axis < shape().axes(); ++axis) {
      in_.position[axis] = shape().is_cube() ? nan_to_zero(coordinate(axis)) : projected(coordinate(axis));
      if (place.offset && !shape().is_cube()) in_.offset[axis] = s2f(lane(*place.offset, axis));
    }
    if (shape().arrayed && op_.kind != sample_kind::query_level) in_.layer = coordinate(shape().axes());
    if (op_.reference) in_.reference = projected(*op_.reference);
  }

  void read_detail() {
    const level_operands<V>& given = op_.detail;
    if (given.level) in_.level = b_.frozen(*given.level);
    in_.bias = given.bias;
    in_.minimum = given.minimum;
    for (const bool is_vertical : {false, true}) {
      const std::optional<V>& gradient = is_vertical ? given.gradient_y : given.gradient_x;
      for (unsigned axis = 0; axis < shape().axes() && (gradient || given.is_implicit); ++axis) {
        in_.gradients[is_vertical ? 1 : 0][axis] =
            gradient ? b_.frozen(lane(*gradient, axis))
                     : b_.emit(derivative<V>{present(in_.position)[axis], f32, is_vertical});
      }
    }
  }

  // A short path stays where it is, so that what it computes from descriptors can be hoisted.
  bool is_long() const {
    return needs_.any() || shape().is_cube() || !sampler_.known().is_known(sampler_field::wrap_u) || op_.offsets;
  }

  V run(type of, bool is_guarded, bool may_share) {
    const auto body = [&] {
      if (!is_guarded) return compute(of);
      return b_.choose(
          image_.is_bound(), [&] { return compute(of); }, [&] { return b_.constant(of, 0); });
    };
    if (!Builder::can_call || !may_share || !is_long() || op_.kind == sample_kind::query_level) return body();

    routine_key key;
    routine_operands<V> operands;
    in_.pass_to(operands);
    image_.pass_to(key, operands);
    sampler_.pass_to(key, operands, may_meet_border());
    key.add(op_.access);
    key.add_bytes(shape().dimension, op_.kind, op_.channel, is_guarded);
    key.add_bytes(needs_.level, needs_.filter, needs_.taps, op_.offsets.has_value());
    return b_.routine(key, operands, of, body);
  }

  V compute(type of) const {
    if (op_.kind == sample_kind::query_level) return queried(of);
    const texel_source<Builder> source = make_source(of.with_lanes(4));
    if (op_.kind == sample_kind::gather) return gathered(source, of);
    return swizzled(image_, filtered(source), of.lanes);
  }

  V blends_levels() const {
    return op_.type.is_float() ? sampler_.is_set(sampler_field::mip_filter) : b_.constant(boolean, 0);
  }

  V queried(type of) const {
    const level_choice<Builder> choice(image_, sampler_, in_, needs_);
    return b_.vector(
        of.lanes, [&](unsigned i) { return fresize(i == 0 ? choice.level(blends_levels()) : choice.unclamped(), of); });
  }

  texel_source<Builder> make_source(type texel) const {
    texel_source<Builder> source{image_, sampler_, in_, texel,
                                 op_.access.with(qualifiers::readonly | qualifiers::reorderable)};
    if (may_meet_border()) source.border = border_texel(image_, sampler_, in_.reference ? f32 : texel);
    if (in_.reference) source.reference = clamped_reference(image_, *in_.reference);
    if (in_.layer) {
      const unsigned faces = shape().is_cube() ? 6 : 1;
      const V last = last_index(image_.read(image_field::depth) / faces);
      source.layer = f2u(fclamp(round_even(*in_.layer), 0, last)) * faces;
    }
    return source;
  }

  V gathered(const texel_source<Builder>& source, type of) const {
    image_level<Builder> level(image_);
    const V origin = level.origin();
    const std::array<V, 8> texels =
        footprint(source, level, origin, present(in_.position)).gathered(op_.offsets ? 1 : 4);
    constexpr std::array<std::size_t, 4> counterclockwise{2, 3, 1, 0};
    return b_.vector(of.lanes, [&](unsigned i) {
      return swizzled_channel(image_, texels[op_.offsets ? 0 : counterclockwise[i % 4]],
                              in_.reference ? 0 : op_.channel);
    });
  }

  V nothing_yet() const { return b_.constant(op_.type.with_lanes(in_.reference ? 1 : 4), 0); }

  V filtered(const texel_source<Builder>& source) const {
    const level_choice<Builder> choice(image_, sampler_, in_, needs_);
    const V is_linear = op_.type.is_float() ? choice.is_linear() : b_.constant(boolean, 0);
    const auto in_level = [&](const std::optional<V>& index) {
      return filtered_level(source, index, is_linear, choice.anisotropy());
    };
    if (!needs_.level) return in_level({});

    const V blends = blends_levels();
    const V exact = choice.level(blends);
    const V first = f2u(exact);
    if (blends.literal() == 0U) return in_level(first);
    const V fraction = exact - floor(exact);
    const V count = select(fraction > 0, b_.constant(u32, 2), 1);
    return b_.accumulate(count, 2, nothing_yet(), [&](const V& step, const V& total) {
      const V is_first = equal(step, 0);
      const V texel = in_level(first + (b_.can_branch ? step : umin(step, count - 1)));
      return reducer(sampler_).add(total, texel,
                                   either(
                                       is_first, [&] { return 1.0 - fraction; }, [&] { return fraction; }),
                                   is_first);
    });
  }

  V filtered_level(const texel_source<Builder>& source, const std::optional<V>& index, const V& is_linear,
                   const auto& taps) const {
    image_level<Builder> level(image_, index);
    const V origin = level.origin();
    const auto at = [&](const triple<V>& position) {
      const footprint<Builder> texels(source, level, origin, position);
      return b_.choose(
          is_linear, [&] { return texels.linear(); }, [&] { return texels.nearest(); });
    };
    if (!taps) return at(present(in_.position));

    const V count = u2f(taps->count);
    const V weight = like(count, 1) / count;
    const V spacing = like(count, 1) / (count + 1);
    return b_.accumulate(taps->count, anisotropy_limit, nothing_yet(), [&](const V& tap, const V& total) {
      const V share = ffma(u2f(tap + 1), spacing, like(count, -0.5));
      triple<V> position = present(in_.position);
      for (unsigned axis = 0; axis < shape().axes(); ++axis)
        position[axis] = ffma(taps->span[axis], share, position[axis]);
      const V texel = at(position);
      return reducer(sampler_).add(total, texel, weight, equal(tap, 0));
    });
  }

  Builder& b_;
  bound_image<Builder>& image_;
  bound_sampler<Builder>& sampler_;
  const sample_image<V>& op_;
  level_needs needs_;
  sample_operands<V> in_;
};

}  // namespace shlower::detail

// ---- shlower/passes/lower_images.hpp
// Turns every access to an image into texel-buffer accesses: a texture unit in shader code, after
// the chapter on image operations of the Vulkan specification.
//
// Out of range, a load gives zeros (with alpha 1 if the format has none) and a store changes nothing,
// as with Vulkan's robustImageAccess2. Nothing is approximated: what the descriptors cannot express
// is refused, here or when they are filled.

#include <optional>
#include <string_view>

namespace shlower {

struct lower_images {
  image_preset preset = portable_images;
  // What holds for all of them. The rest is read from each descriptor, unless an op knows it.
  known_sampler samplers{};
  known_image images{};
  bool shares_routines = true;

  class stage;
  template <class Host>
  stage start(planner<Host>& plan) const;
};

class lower_images::stage : lower_images {
 public:
  static constexpr std::string_view name = "lower_images";

  explicit stage(const lower_images& options)
      : lower_images(options), of_images_(preset, images), of_samplers_(preset, samplers) {}

  participation plan(auto& plan) const {
    if (const char* problem = samplers.state.problem())
      plan.refuse({error_code::invalid_option, problem, "correct the known sampler"});
    plan.represent(resource_kind::image, representation::texel_buffer);
    plan.represent(resource_kind::sampler, representation::descriptor);
    return participation::take_part;
  }

  template <class V>
  V rewrite(auto& b, const load_image<V>& load) const {
    auto image = bind(b, load.place);
    if (!accepts(image, load.place, load.type, texel_coordinates(load.place.shape))) return b.constant(load.type, 0);
    // Only a sampled image can have a swizzle.
    const bool may_swizzle = load.is_fetch && load.place.shape.dimension != image_dimension::buffer &&
                             !image.is_known_as(image_field::swizzle, 0);
    const type loaded = may_swizzle ? load.type.with_lanes(4) : load.type;
    const memory_access access =
        load.access.with(load.is_fetch ? qualifiers::readonly | qualifiers::reorderable : qualifiers::none);
    const detail::texel_address<V> at = detail::address_texel(image, load.place, load.level);
    image.open();
    const auto load_element = [&](const V& element) {
      return image.access(load_texel<V>{{}, element, loaded, access});
    };

    V texel{};
    if (preset.hardware_checks) {
      texel = load_element(select(at.inside, at.element, rejected_element));
    } else {
      const V outside = missing_texel(b, image, loaded);
      texel = b.choose(
          at.inside, [&] { return load_element(b.can_branch ? at.element : select(at.inside, at.element, 0)); },
          [&] { return outside; });
    }
    return may_swizzle ? detail::swizzled(image, texel, load.type.lanes) : texel;
  }

  template <class V>
  void rewrite(auto& b, const store_image<V>& store) const {
    write(b, store.place, store.level, store_texel<V>{{}, {}, store.data, store.type, store.access});
  }

  template <class V>
  V rewrite(auto& b, const atomic_image<V>& atomic) const {
    return write(b, atomic.place, {}, atomic_texel<V>{{}, {}, atomic.update, atomic.type, atomic.access});
  }

  template <class V>
  V rewrite(auto& b, const sample_image<V>& sample) const {
    auto image = bind(b, sample.place);
    detail::bound_sampler sampler(b, preset, sample.sampler, sample.known, of_samplers_);
    const bool has_layer = sample.place.shape.arrayed && sample.kind != sample_kind::query_level;
    if (!accepts(image, sample.place, sample.type,
                 sample.place.shape.axes() + (has_layer || sample.projective ? 1 : 0)) ||
        !suits_shape(b, sample)) {
      return b.constant(sample.type, 0);
    }
    if (const char* problem = sample.known ? sample.known->state.problem() : nullptr) {
      return b.refuse({error_code::invalid_option, problem, "correct the known sampler",
                       resource_name{resource_kind::sampler, sample.sampler.id}},
                      sample.type);
    }
    detail::sampling unit(image, sampler, sample);
    const bool lacks_format = (sample.reference || unit.may_meet_border()) && !image.holds(image_field::format_kind);
    if (lacks_format || (sample.reference && !sampler.known().is_held(sampler_field::compare))) {
      return refuse(b, sample.place.image, "the preset holds no format for a border or a comparison, and no compare op",
                    "make them known", sample.type);
    }
    // The hardware rejects every element of an unbound image, but not those of its stand-in.
    return unit.result(!preset.hardware_checks || detail::needs_index_check(sample.place.image), shares_routines);
  }

  template <class V>
  V rewrite(auto& b, const query_image<V>& query) const {
    const detail::bound_image image(b, preset, query.image, query.shape, query.known, of_images_);
    const type scalar = query.type.with_kind(scalar_kind::uint).scalar();
    if (query.property != image_property::size) {
      const V count = image.read(query.property == image_property::levels ? image_field::levels : image_field::samples);
      return uresize(count.literal() ? select(image.is_bound(), count, 0) : count, scalar);
    }
    const detail::checked_level<V> named = detail::check_level(image, query.level);
    const detail::image_level level(image, named.safe);
    return b.vector(query.type.lanes, [&](unsigned i) {
      const V size = level.size(i) / (query.shape.is_cube() && i == 2 ? 6U : 1U);
      return uresize(select(named.exists, size, 0), scalar);
    });
  }

  // No texel is sparse any more.
  template <class V>
  static V rewrite(auto& b, const texels_resident<V>& /*query*/) {
    return b.constant(boolean, 1);
  }

 private:
  template <class Builder, class V>
  detail::bound_image<Builder> bind(Builder& b, const image_place<V>& place) const {
    return {b, preset, place.image, place.shape, place.known, of_images_};
  }

  template <class V>
  static V refuse(auto& b, const resource<V>& image, std::string_view reason, std::string_view remedy, type of = u32) {
    return b.refuse({error_code::unsupported_image_op, reason, remedy, resource_name{resource_kind::image, image.id}},
                    of);
  }

  static unsigned texel_coordinates(image_shape shape) { return shape.texel_axes() + (shape.has_layers() ? 1 : 0); }

  template <class V>
  static bool accepts(const auto& image, const image_place<V>& place, type texel, unsigned coordinates) {
    auto& b = image.builder();
    const image_shape shape = place.shape;
    const bool is_texel = (texel.is_float() || texel.is_integer()) && texel.lanes <= 4;
    if (!is_texel || place.coordinate_type.lanes < coordinates || (shape.arrayed && shape.texel_axes() == 3) ||
        (shape.multisampled && shape.axes() != 2)) {
      b.refuse({error_code::invalid_access, "the texel or the coordinates do not fit the image", "validate the shader",
                resource_name{resource_kind::image, place.image.id}});
    } else if ((shape.multisampled && !image.holds(image_field::samples)) ||
               (image.is_plain() && !image.holds(image_field::bytes))) {
      refuse(b, place.image, "the preset holds no multisampled image, and none in plain memory", "use portable_images");
    } else {
      return true;
    }
    return false;
  }

  template <class V>
  static bool suits_shape(auto& b, const sample_image<V>& op) {
    const image_shape shape = op.place.shape;
    const bool is_sampled = !shape.multisampled && shape.dimension != image_dimension::buffer;
    const bool is_real = op.type.is_float() || (!op.reference && op.kind != sample_kind::query_level);
    const bool gathers = op.kind == sample_kind::gather;
    if (is_sampled && is_real && !(op.projective && shape.has_layers()) && op.channel < 4 &&
        (gathers ? shape.texel_axes() == 2 : !op.offsets) &&
        op.detail.gradient_x.has_value() == op.detail.gradient_y.has_value()) {
      return true;
    }
    b.refuse({error_code::invalid_access, "an image of this shape or type cannot be sampled in this way",
              "validate the shader", resource_name{resource_kind::image, op.place.image.id}});
    return false;
  }

  // Out of range, an atomic gives zero.
  template <class V, class Op>
  typename Op::result write(auto& b, const image_place<V>& place, const std::optional<V>& level, Op op) const {
    const auto nothing = [&] {
      if constexpr (yields_value<Op>) return b.constant(op.type, 0);
    };
    auto image = bind(b, place);
    if (!accepts(image, place, op.type, texel_coordinates(place.shape))) return nothing();
    const detail::texel_address<V> at = detail::address_texel(image, place, level);
    image.open();
    op.element = preset.hardware_checks ? select(at.inside, at.element, rejected_element) : at.element;
    if (preset.hardware_checks) return image.access(op);
    return b.branch(
        at.inside, [&] { return image.access(op); }, nothing);
  }

  template <class Builder>
  static typename Builder::value missing_texel(Builder& b, const detail::bound_image<Builder>& image, type of) {
    if (of.lanes < 4) return b.constant(of, 0);
    const auto lacks_alpha = and_then(!image.format().has(3), [&] { return image.is_bound(); });
    if (lacks_alpha.literal() == 0U) return b.constant(of, 0);
    const auto alpha = select(lacks_alpha, number(b, of.scalar(), 1), 0);
    return b.vector(of.lanes, [&](unsigned i) { return i == 3 ? alpha : b.constant(of.scalar(), 0); });
  }

  detail::known_image_fields of_images_;
  detail::known_sampler_fields of_samplers_;
};

template <class Host>
lower_images::stage lower_images::start(planner<Host>& /*plan*/) const {
  return stage(*this);
}

}  // namespace shlower

// ---- shlower/ops/initializer.hpp
// A variable's initializer.

#include <cstdint>
#include <span>
#include <string_view>

namespace shlower {

// A host reports it at the top of the variable's function; for a global, at that of the entry point.
template <class V>
struct initialize {
  static constexpr std::string_view name = "initialize";
  using result = void;

  V pointer;
  const layout* shape;                       // only its types and counts matter
  std::span<const std::uint64_t> scalars{};  // their bits, in `for_each_scalar` order; with none, all are zero

  template <class To>
  initialize<target_t<To>> convert(To& to) const {
    return {to(pointer, opaque), shape, scalars};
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

  SHLOWER_INLINE void enter(std::uint32_t index) {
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
    inner.given = given + node->part(index).offset;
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

// ---- shlower/passes/lower_initializers.hpp
// Turns a variable's initializer into one store for each vector in it; a matrix goes by columns.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace shlower {

struct lower_initializers {
  static constexpr std::string_view name = "lower_initializers";

  template <class V>
  static void rewrite(auto& b, const initialize<V>& op) {
    const bool loops = op.scalars.empty() && b.can_loop;
    if (!op.shape->has_fixed_size() || (loops ? op.shape->loop_vectors : op.shape->vectors) >
                                           std::max<std::uint64_t>(detail::whole_value_limit, op.scalars.size())) {
      b.refuse({error_code::limit_exceeded, "the variable has no fixed size, or is too large to fill without a loop",
                "make it smaller"});
      return;
    }
    std::size_t scalars = 0;
    if (!op.scalars.empty()) for_each_scalar(*op.shape, 0, [&](type /*of*/, std::uint32_t /*offset*/) { ++scalars; });
    if (scalars != op.scalars.size()) {
      b.refuse({error_code::invalid_access, "the initializer does not have one number for each scalar",
                "validate the shader"});
      return;
    }
    filler<V>{op, op.scalars}.fill(b, *op.shape);
  }

 private:
  template <class V>
  struct filler {
    const initialize<V>& op;
    std::span<const std::uint64_t> rest;
    std::vector<path_step<V>> path{};

    void fill(auto& b, const layout& node) {
      if (node.kind == layout_kind::vector)
        return b.emit(store_part<V>{{op.pointer, path, op.shape}, next(b, node.type), node.type});
      if (op.scalars.empty() && b.can_loop && node.is_long_array()) {
        return b.loop(b.constant(u32, node.count), [&](const V& index) { descend(b, *node.element, {0, index}); });
      }
      for (std::uint32_t i = 0; i < node.count; ++i) descend(b, *node.part(i).content, {i});
    }

    void descend(auto& b, const layout& part, const path_step<V>& step) {
      path.push_back(step);
      fill(b, part);
      path.pop_back();
    }

    V next(auto& b, type of) {
      if (op.scalars.empty()) return b.constant(of, 0);
      const std::span<const std::uint64_t> lanes = rest.first(of.lanes);
      rest = rest.subspan(of.lanes);
      if (std::ranges::count(lanes, lanes[0]) == of.lanes) return b.constant(of, lanes[0]);
      return b.vector(of.lanes, [&](unsigned i) { return b.constant(of.scalar(), lanes[i]); });
    }
  };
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
  static constexpr bool only_changes_form = true;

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

// ---- shlower/ops/bounded.hpp
// Accesses to a buffer that is known by its address and its size, and not by a binding.
// `lower_texels` emits them, and `lower_ssbo` checks them as it does an SSBO's.

#include <string_view>

namespace shlower {

template <class V>
struct bounded_memory {
  V address;
  V bytes;

  template <class To>
  bounded_memory<target_t<To>> convert(To& to) const {
    return {to(address, address64), to(bytes, u32)};
  }
};

template <class V>
struct load_bounded {
  static constexpr std::string_view name = "load_bounded";
  using result = V;

  bounded_memory<V> buffer;
  offset_t<V> offset;
  shlower::type type;
  memory_access access{};

  template <class To>
  load_bounded<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), type, access};
  }
};

template <class V>
struct store_bounded {
  static constexpr std::string_view name = "store_bounded";
  using result = void;

  bounded_memory<V> buffer;
  offset_t<V> offset;
  V data;
  shlower::type type;
  memory_access access{};

  template <class To>
  store_bounded<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), to(data, type), type, access};
  }
};

template <class V>
struct atomic_bounded {
  static constexpr std::string_view name = "atomic_bounded";
  using result = V;

  bounded_memory<V> buffer;
  offset_t<V> offset;
  atomic_update<V> update;
  shlower::type type;
  memory_access access{};

  template <class To>
  atomic_bounded<target_t<To>> convert(To& to) const {
    return {buffer.convert(to), to.offset(offset), update.convert(to, type), type, access};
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
  bool ssbos = true;                                        // without them, it takes only what `lower_texels` emits

  lower_ssbo start(auto& plan) const {
    plan.facts.buffer_alignment = base_alignment;
    plan.facts.ssbos_are_unchecked = ssbos && !checks();
    plan.facts.address_bits = address_bits;
    return *this;
  }

  participation plan(auto& plan) const {
    if (address_bits != 32 && address_bits != 64)
      plan.refuse({error_code::invalid_option, "an address has neither 32 nor 64 bits", "use one of those"});
    if (!std::has_single_bit(base_alignment) || base_alignment > page_bytes) {
      plan.refuse(
          {error_code::invalid_option, "the buffer alignment is not a power of two up to 4096", "use one that is"});
    }
    if (ssbos) plan.represent(resource_kind::ssbo, representation::address);
    return participation::take_part;
  }

  template <class Op>
  bool matches(const Op& op) const {
    if constexpr (takes_path<Op>) {
      return ssbos && reaches(op, resource_kind::ssbo);
    } else if constexpr (requires { op.kind; }) {
      return ssbos && op.kind == resource_kind::ssbo;
    } else {
      return ssbos || requires { op.buffer.address; };
    }
  }

  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& op) const {
    return load(b, op, locate(b, op, op.whole, op.type.bytes()), align(b, op, op.align, base_alignment));
  }

  template <class V>
  void rewrite(auto& b, const store_ssbo<V>& op) const {
    const auto lanes = static_cast<std::uint32_t>(std::bit_width(op.write_mask & low_bits(op.type.lanes)));
    if (lanes == 0) return;
    store(b, op, locate(b, op, op.whole, lanes * op.type.scalar_bytes()), align(b, op, op.align, base_alignment),
          op.write_mask);
  }

  template <class V>
  V rewrite(auto& b, const atomic_ssbo<V>& op) const {
    return update(b, op, locate(b, op, {}, op.type.bytes()));
  }

  template <class V>
  V rewrite(auto& b, const load_bounded<V>& op) const {
    return load(b, op, locate(b, op), align(b, op, {}, std::min(base_alignment, plain_texel_alignment)));
  }

  template <class V>
  void rewrite(auto& b, const store_bounded<V>& op) const {
    store(b, op, locate(b, op), align(b, op, {}, std::min(base_alignment, plain_texel_alignment)), all_lanes);
  }

  template <class V>
  V rewrite(auto& b, const atomic_bounded<V>& op) const {
    return update(b, op, locate(b, op));
  }

  template <class V>
  V rewrite(auto& b, const ssbo_size<V>& query) const {
    return size_of(b, detail::checked_resource<V>(b, query.buffer, checks()));
  }

  // A page is too small for a tile, so it is always checked by a branch.
  template <class V>
  V rewrite(auto& b, const tile_ssbo<V>& tile) const {
    const detail::checked_resource<V> buffer(b, tile.buffer, checks());
    const target<V, resource<V>> at{buffer.safe(), tile.offset.evaluate(b), b.constant(boolean, 1), address_type()};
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
  requires takes_path<Op>
  typename Op::result rewrite(auto& b, const Op& /*op*/) const {
    return static_cast<typename Op::result>(
        b.refuse({error_code::missing_pass, "an SSBO is still reached through a path",
                  "put lower_references before lower_ssbo"}));
  }

 private:
  // `Buffer` is a resource, or bounded memory.
  template <class V, class Buffer>
  struct target {
    Buffer buffer;
    V offset;
    V fits;
    type address_type;

    V address(auto& b) const {
      if constexpr (requires { buffer.address; }) {
        return buffer.address + offset;
      } else {
        return b.emit(read_ssbo_address<V>{buffer, address_type}) + offset;
      }
    }

    V address_or(auto& b, page fallback) const {
      const V inside = address(b);
      return select(fits, inside, b.emit(read_page_address<V>{fallback, address_type}));
    }
  };

  template <class V, class Buffer>
  V load(auto& b, const auto& op, const target<V, Buffer>& at, alignment aligned) const {
    const auto load_from = [&](const V& address) {
      return b.emit(load_global<V>{address, op.type, aligned, op.access});
    };
    if (uses_pages<V>(b)) return load_from(at.address_or(b, page::zeros));
    return b.branch(
        at.fits, [&] { return load_from(at.address(b)); }, [&] { return b.constant(op.type, 0); });
  }

  template <class V, class Buffer>
  void store(auto& b, const auto& op, const target<V, Buffer>& at, alignment aligned, std::uint16_t write_mask) const {
    const auto store_to = [&](const V& address) {
      b.emit(store_global<V>{address, op.data, op.type, aligned, op.access, write_mask});
    };
    if (uses_pages<V>(b)) return store_to(at.address_or(b, page::scratch));
    b.when(at.fits, [&] { store_to(at.address(b)); });
  }

  template <class V, class Buffer>
  V update(auto& b, const auto& op, const target<V, Buffer>& at) const {
    const auto update_at = [&](const V& address) {
      return b.emit(atomic_global<V>{address, op.update, op.type, op.access});
    };
    if (uses_pages<V>(b)) return select(at.fits, update_at(at.address_or(b, page::scratch)), 0);
    return b.branch(
        at.fits, [&] { return update_at(at.address(b)); }, [&] { return b.constant(op.type, 0); });
  }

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
  target<V, resource<V>> locate(auto& b, const Op<V>& op, extent whole, std::uint32_t bytes) const {
    const detail::checked_resource<V> buffer(b, op.buffer, checks());
    if (!checks()) return {buffer.safe(), op.offset.evaluate(b), b.constant(boolean, 1), address_type()};

    const V limit = usub_sat(size_of(b, buffer), (whole.size != 0 ? whole.size : bytes) - 1);
    const V start = b.frozen(whole.size != 0 ? (op.offset - whole.before).evaluate_shared(b) : op.offset.evaluate(b));
    return {buffer.safe(), b.unshare(start) + whole.before, start < limit, address_type()};
  }

  template <template <class> class Op, class V>
  target<V, bounded_memory<V>> locate(auto& b, const Op<V>& op) const {
    const V offset = b.frozen(op.offset.evaluate(b));
    // Without branches, a texel is also read as the formats that it does not have.
    const V fits =
        checks() || !b.can_branch ? offset < usub_sat(op.buffer.bytes, op.type.bytes() - 1) : b.constant(boolean, 1);
    return {op.buffer, offset, fits, address_type()};
  }

  // A buffer is always aligned for the scalars in it. A page is accessed at its start, whatever the offset.
  template <template <class> class Op, class V>
  alignment align(auto& b, const Op<V>& op, alignment given, std::uint32_t of_base) const {
    const alignment inside = stronger(given, op.offset.align()).capped(std::max(of_base, op.type.scalar_bytes()));
    return uses_pages<V>(b) ? alignment{inside.bytes()} : inside;
  }
};

}  // namespace shlower

// ---- shlower/passes/formats/channel_codec.hpp
// One channel's bits to a number, and back. Widths are values, so that the same code serves a format
// that is known and one that is read from a descriptor.

#include <array>

namespace shlower::detail {

// Any width from 32 on gives a whole word. So does 0, whose channel is not used.
template <class V>
V low_mask(const V& width) {
  return like(width, UINT32_MAX) >> ((32 - umin(width, 32)) & 31);
}

// For 8 bits, the reciprocal gives 0 and 1 exactly, and all else to the last bit but one.
template <class V>
V normalized(const V& number, const V& largest) {
  return largest.literal() == 255U ? number * (1.0 / 255) : number / u2f(largest);
}

template <class V>
V from_unorm(const V& bits, const V& width) {
  const V number = u2f(bits);
  return normalized(number, low_mask(width));
}

template <class V>
V signed_channel(const V& bits, const V& width) {
  return sign_extend(bits, umax(umin(width, 32), 1));
}

template <class V>
V from_snorm(const V& bits, const V& width) {
  const V number = s2f(signed_channel(bits, width));
  return fmax(normalized(number, low_mask(width) >> 1), -1);
}

template <class V>
V to_unorm(const V& number, const V& width) {
  const V scale = u2f(low_mask(width) & 0xFFFFFF);
  return f2u(round_even(fclamp(number, 0, 1) * scale));
}

template <class V>
V to_snorm(const V& number, const V& width) {
  const V largest = (low_mask(width) >> 1) & 0x7FFF;
  const V scale = u2f(largest);
  return f2u(round_even(fclamp(nan_to_zero(number), -1, 1) * scale) + scale) - largest;
}

template <class V>
V from_srgb(const V& encoded) {
  const V curved = fexp2(flog2(ffma(encoded, like(encoded, 1 / 1.055), like(encoded, 0.055 / 1.055))) * 2.4);
  const V straight = encoded * (1 / 12.92);
  const V below_one = select(encoded > 0.04045, curved, straight);
  return select(encoded < 1, below_one, 1);
}

template <class V>
V to_srgb(const V& linear) {
  const V curved = ffma(fexp2(flog2(fclamp(linear, 0.003, 1)) * (1 / 2.4)), like(linear, 1.055), like(linear, -0.055));
  const V straight = linear * 12.92;
  return select(linear > 0.0031308, curved, straight);
}

// Floats of 10 and 11 bits are halves without a sign and with a shorter mantissa.
template <class V>
V from_small_float(const V& bits, const V& width) {
  return half_to_float(bits << usub_sat(like(width, 15), width));
}

// Without a sign, a negative number is zero, and a finite one stays finite.
template <class V>
V to_small_float(const V& number, const V& width) {
  const V has_sign = width > 15;
  const V mantissa_bits = umax(umin(width, 15), 6) - 5;
  const V magnitude = small_float_bits(number, mantissa_bits);
  return either(
      has_sign, [&] { return magnitude | ((as_bits(number) >> 16) & 0x8000); },
      [&] {
        const V largest = (like(width, 31) << mantissa_bits) - 1;
        const V is_finite = (as_bits(number) & 0x7FFFFFFF) < 0x7F800000;
        const V limited = select(is_finite, umin(magnitude, largest), magnitude);
        return select(number < 0, like(width, 0), limited);
      });
}

// These two work on words, so that the target needs no 64-bit types. What would be subnormal is zero.
inline constexpr std::uint32_t double_bias_difference = 1023 - 127;

template <class V>
V from_double(const V& low, const V& high) {
  const V upper = high & 0x7FFFFFFF;
  const V kept = (upper - (double_bias_difference << 20)) << 3;
  const V truncated = kept | (low >> 29);
  const V half_or_more = (low & 0x1FFFFFFF) + 0x0FFFFFFF;
  V bits = truncated + ((half_or_more + (truncated & 1)) >> 29);
  bits = select(upper < (double_bias_difference + 1) << 20, like(low, 0), bits);
  bits = select(upper < (double_bias_difference + 255) << 20, bits, 0x7F800000);
  bits = select((upper | umin(low, 1)) > 0x7FF00000, like(low, 0x7FC00000), bits);
  return as_float(bits | (high & 0x80000000));
}

template <class V>
std::array<V, 2> to_double(const V& number) {
  const V bits = as_bits(number);
  const V magnitude = bits & 0x7FFFFFFF;
  const V is_zero = magnitude < 0x800000;
  const V rebias = select(magnitude < 0x7F800000, like(bits, double_bias_difference << 20), 0x70000000);
  const V upper = select(is_zero, like(bits, 0), (magnitude >> 3) + rebias);
  return {select(is_zero, like(bits, 0), bits << 29), upper | (bits & 0x80000000)};
}

// Three mantissas of 9 bits, and a 5-bit exponent above them.
inline constexpr unsigned shared_exponent_offset = 27;

template <class V>
V shared_exponent_step(const V& exponent) {
  return as_float((exponent + (127 - 15 - 9)) << 23);
}

template <class V>
V to_shared_exponent(const V& colour) {
  std::array<V, 3> channels{};
  for (unsigned i = 0; i < 3; ++i) channels[i] = fclamp(lane(colour, i), 0, 65408);
  const V largest = as_bits(fmax(fmax(channels[0], channels[1]), channels[2])) & 0x7FFFFFFF;
  // Rounding to 9 bits first lets a carry raise the exponent.
  const V exponent = usub_sat((largest + 0x4000) >> 23, 127 - 16);
  const V steps_in_one = as_float((127 + 15 + 9 - exponent) << 23);
  V word = exponent << shared_exponent_offset;
  for (unsigned i = 0; i < 3; ++i) word = word | (f2u(channels[i] * steps_in_one * 2) + 1) >> 1 << 9 * i;
  return word;
}

}  // namespace shlower::detail

// ---- shlower/passes/formats/blocks.hpp
// One texel of a block in BC1 to BC5. A block is one or two halves, each of two words.

#include <array>

namespace shlower::detail {

template <class V>
using block_half = std::array<V, 2>;

template <class V>
V between(const V& first, const V& second, const V& share) {
  const V from_first = first * (1.0 - share);
  return ffma(second, share, from_first);
}

// Indices 0 and 1 are the two ends, and the others step evenly from the first to the second.
template <class V>
V ramp_share(const V& index, const V& steps) {
  const V inner = u2f(index - 1) / steps;
  const V end = u2f(index);
  return select(index < 2, end, inner);
}

// Two 5-6-5 colours and 2-bit indices. Only BC1 has the form with a midpoint and transparent black.
template <class V>
std::array<V, 4> block_colour(const block_half<V>& half, const V& texel, const V& is_bc1) {
  const V first = half[0] & 0xFFFF;
  const V second = half[0] >> 16;
  const V index = (half[1] >> texel * 2) & 3;
  const V has_midpoint = and_then(is_bc1, [&] { return !(second < first); });
  const V is_transparent = and_then(has_midpoint, [&] { return equal(index, 3); });
  const V one = number(texel.builder(), f32, 1);
  const V share = ramp_share(index, select(has_midpoint, like(one, 2), 3));
  const auto channel = [&](bit_field field) {
    const V low = from_unorm(field_of(first, field), like(texel, field.bits));
    const V high = from_unorm(field_of(second, field), like(texel, field.bits));
    return select(is_transparent, like(one, 0), between(low, high, share));
  };
  return {channel({0, 11, 5}), channel({0, 5, 6}), channel({0, 0, 5}), select(is_transparent, like(one, 0), one)};
}

// Two bytes and 3-bit indices. If the bytes do not descend, indices 6 and 7 are the extremes.
template <class V>
V block_ramp(const block_half<V>& half, const V& texel, const V& is_signed) {
  const V eight = like(texel, 8);
  const auto end = [&](const V& bits) {
    return either(
        is_signed, [&] { return from_snorm(bits, eight); }, [&] { return from_unorm(bits, eight); });
  };
  const V first = half[0] & 0xFF;
  const V second = (half[0] >> 8) & 0xFF;
  const V sign = select(is_signed, like(texel, 0x80), 0);
  const V ordered_first = first ^ sign;
  const V descends = (second ^ sign) < ordered_first;

  // Each row of 24 bits holds eight indices.
  const V upper_row = half[1] >> 8;
  const V lower_end = half[0] >> 16;
  const V lower_row = lower_end | (half[1] << 16);
  const V row = select(texel < 8, lower_row, upper_row);
  const V index = (row >> (texel & 7) * 3) & 7;

  const V low = end(first);
  const V high = end(second);
  const V blended = between(low, high, ramp_share(index, select(descends, like(low, 7), 5)));
  const V least = select(is_signed, like(low, -1), 0);
  const V extreme = select(equal(index, 6), least, 1);
  return select(descends | (index < 6), blended, extreme);
}

template <class V>
V block_nibble(const block_half<V>& half, const V& texel) {
  const V word = select(texel < 8, half[0], half[1]);
  return from_unorm((word >> (texel & 7) * 4) & 15, like(texel, 4));
}

// Four 32-bit floats. In a block of one half, `first` and `last` are the same.
template <class V>
V decode_block(auto& b, const auto& format, const block_half<V>& first, const block_half<V>& last, const V& texel) {
  const auto ramps = [&] {
    const V is_signed = format.is(texel_encoding::snorm);
    return format.filled(b, f32.with_lanes(4), [&](unsigned i) {
      return i < 2 ? block_ramp(i == 0 ? first : last, texel, is_signed) : number(b, f32, i - 2);
    });
  };
  const auto colours = [&] {
    const V is_bc1 = format.is(texel_compression::bc1);
    const std::array<V, 4> colour = block_colour(last, texel, is_bc1);
    const auto own_alpha = [&] {
      return either(
          format.is(texel_compression::bc2), [&] { return block_nibble(first, texel); },
          [&] { return block_ramp(first, texel, b.constant(boolean, 0)); });
    };
    return format.filled(b, f32.with_lanes(4), [&](unsigned i) {
      if (i == 3)
        return either(
            is_bc1, [&] { return colour[3]; }, own_alpha);
      return replaced(colour[i], format.is(texel_encoding::srgb), [&] { return from_srgb(colour[i]); });
    });
  };
  return b.choose(format.has(2), colours, ramps);
}

}  // namespace shlower::detail

// ---- shlower/passes/formats/texel_words.hpp
// The memory of one texel or block. It is accessed in whole words, so the target needs no other type.

#include <algorithm>
#include <array>
#include <optional>

namespace shlower::detail {

template <class Builder, class Format>
class texel_words {
  using V = typename Builder::value;

 public:
  // `index` counts texels, or blocks.
  texel_words(Builder& b, const Format& format, const bounded_memory<V>& memory, const V& index, memory_access access)
      : b_(b), memory_(memory), index_(index), access_(access), bytes_(format.bytes()) {
    if (const auto known = bytes_.literal(); known && *known % 4 == 0) {
      word_count_ = static_cast<unsigned>(*known / 4);
    } else {
      start_ = index * bytes_;
    }
  }

  // A texel of a known number of whole words is accessed in vectors.
  unsigned word_count() const { return word_count_; }

  // Of the word that holds this bit of the texel.
  offset_t<V> offset_of(const V& bit) const {
    offset_t<V> offset;
    if (word_count_ != 0) offset.add(index_, 4 * word_count_);
    offset.add(word_count_ != 0 ? bit >> 5 : (start_ + (bit >> 3)) >> 2, 4);
    return offset;
  }

  V shift_of(const V& bit) const { return (word_count_ != 0 ? bit : bit + (start_ << 3)) & 31; }

  // A word, moved down so that it starts with this bit of the texel.
  V from_bit(const V& bit) {
    if (word_count_ != 0) {
      const auto word = static_cast<unsigned>(bit.literal().value_or(0) / 32);
      std::optional<V>& loaded = loaded_[word / 4];
      if (!loaded) loaded = load(like(bit, word / 4 * 128), std::min(word_count_ - word / 4 * 4, 4U));
      return lane(*loaded, word % 4) >> shift_of(bit);
    }
    const auto shifted = [&](const V& first) {
      const V word = load(first, 1);
      return word >> shift_of(first);
    };
    if (bytes_.literal().value_or(4) > 2) return shifted(bit);
    if (!loaded_[0]) loaded_[0] = shifted(like(bit, 0));
    return *loaded_[0] >> bit;
  }

  void store(const V& bit, const V& words) const {
    b_.emit(store_bounded<V>{memory_, offset_of(bit), words, words.type(), access_});
  }

  // Another invocation may be writing the rest of the word, so only these bits may change.
  void store_bits(const V& bit, const V& mask, const V& bits) const {
    const offset_t<V> offset = offset_of(bit);
    const V shift = shift_of(bit);
    const memory_access access{.flags = access_.flags, .scope = memory_scope::queue_family, .order = ordering::relaxed};
    b_.emit(atomic_bounded<V>{memory_, offset, {atomic_op::bit_and, (mask << shift) ^ UINT32_MAX}, u32, access});
    b_.emit(atomic_bounded<V>{memory_, offset, {atomic_op::bit_or, bits << shift}, u32, access});
  }

 private:
  V load(const V& bit, unsigned words) const {
    return b_.emit(load_bounded<V>{memory_, offset_of(bit), u32.with_lanes(words), access_});
  }

  Builder& b_;
  const bounded_memory<V>& memory_;
  V index_;
  memory_access access_;
  V bytes_;
  V start_{};
  unsigned word_count_ = 0;
  std::array<std::optional<V>, 2> loaded_;
};

}  // namespace shlower::detail

// ---- shlower/passes/formats/decode.hpp
// Reads one texel from plain memory, and converts it from its format.

#include <array>

namespace shlower::detail {

template <class Builder, class Format>
class texel_decoder {
  using V = typename Builder::value;

 public:
  texel_decoder(Builder& b, const Format& format, const bounded_memory<V>& memory, memory_access access, type of)
      : b_(b), format_(format), memory_(memory), access_(access), of_(of) {}

  V decode(const V& element) {
    if (!of_.is_float()) return uncompressed(element);
    return b_.choose(
        format_.is_compressed(), [&] { return compressed(element); }, [&] { return uncompressed(element); });
  }

 private:
  V compressed(const V& element) const {
    texel_words words(b_, format_, memory_, element >> 2 * block_side_shift, access_);
    const V last_bit = format_.bytes() * 8 - 64;
    const block_half<V> first{words.from_bit(like(element, 0)), words.from_bit(like(element, 32))};
    const block_half<V> last{words.from_bit(last_bit), words.from_bit(last_bit + 32)};
    const V texel = decode_block(b_, format_, first, last, element & 15);
    return b_.vector(of_.lanes, [&](unsigned i) { return fresize(lane(texel, i), of_); });
  }

  V uncompressed(const V& element) {
    texel_words words(b_, format_, memory_, element, access_);
    // Every load comes before the branches on the encoding, which only 64-bit channels add to.
    for (unsigned i = 0; i < of_.lanes; ++i) {
      if (format_.has(i).literal() == 0U) continue;
      const V word = words.from_bit(format_.offset(i));
      bits_[i] = word & low_mask(format_.width(i));
      if (i == 0) first_word_ = word;
    }
    const auto wide = [&] {
      return each([&](unsigned i) { return from_pair(bits_[i], words.from_bit(format_.offset(i) + 32)); });
    };
    if (!of_.is_float() && of_.bits <= 32) return integers();
    return b_.choose(format_.width(0) > 32, wide, [&] { return of_.is_float() ? floats() : integers(); });
  }

  V each(auto&& channel) const { return format_.filled(b_, of_, channel); }

  V from_pair(const V& low, const V& high) const {
    if (of_.bits < 64) return fresize(from_double(low, high), of_);
    return bitcast(b_.vector(2, [&](unsigned i) { return i == 0 ? low : high; }), of_.scalar());
  }

  V integers() const {
    const V is_signed = format_.is(texel_encoding::sint);
    return each([&](unsigned i) {
      return either(
          is_signed, [&] { return sresize(signed_channel(bits_[i], format_.width(i)), of_); },
          [&] { return uresize(bits_[i], of_); });
    });
  }

  V floats() const {
    const auto by = [&](auto&& convert) {
      return [this, convert] {
        return each([&](unsigned i) { return fresize(convert(i, bits_[i], format_.width(i)), of_); });
      };
    };
    const auto unorm = by([](unsigned /*i*/, const V& bits, const V& width) { return from_unorm(bits, width); });
    const auto snorm = by([](unsigned /*i*/, const V& bits, const V& width) { return from_snorm(bits, width); });
    const auto srgb = by([](unsigned i, const V& bits, const V& width) {
      return i < 3 ? from_srgb(from_unorm(bits, width)) : from_unorm(bits, width);
    });
    const auto floating = by([](unsigned /*i*/, const V& bits, const V& width) {
      return either(
          width < 32, [&] { return from_small_float(bits, width); }, [&] { return as_float(bits); });
    });
    const auto shared = by([this](unsigned /*i*/, const V& bits, const V& /*width*/) {
      const V step = shared_exponent_step(first_word_ >> shared_exponent_offset);
      return u2f(bits) * step;
    });
    const auto unless = [&](texel_encoding encoding, auto&& decode, auto&& other) {
      return [this, encoding, decode, other] { return b_.choose(format_.is(encoding), decode, other); };
    };
    return unless(
        texel_encoding::floating, floating,
        unless(texel_encoding::srgb, srgb,
               unless(texel_encoding::snorm, snorm, unless(texel_encoding::shared_exponent, shared, unorm))))();
  }

  Builder& b_;
  const Format& format_;
  const bounded_memory<V>& memory_;
  memory_access access_;
  type of_;
  std::array<V, 4> bits_{};
  V first_word_{};
};

}  // namespace shlower::detail

// ---- shlower/passes/formats/encode.hpp
// Converts one texel to its format, and writes it to plain memory. No neighbour changes.

#include <algorithm>
#include <array>

namespace shlower::detail {

template <class Builder, class Format>
class texel_encoder {
  using V = typename Builder::value;

 public:
  texel_encoder(Builder& b, const Format& format, const bounded_memory<V>& memory, memory_access access,
                const V& element)
      : b_(b), format_(format), words_(b, format, memory, element, access) {}

  // A compressed image is not written.
  void encode(const V& texel) {
    b_.when(!format_.is_compressed(), [&] {
      b_.branch(
          format_.width(0) < 32, [&] { store_narrow(texel); }, [&] { store_wide(texel); });
    });
  }

 private:
  // One that the shader does not give is 0, or 1 for alpha.
  static V channel(const V& texel, unsigned i) {
    return i < texel.type().lanes ? lane(texel, i) : like(texel, i == 3 ? 1 : 0);
  }

  void for_each_channel(auto&& action) const {
    for (unsigned i = 0; i < 4; ++i) {
      if (format_.has(i).literal() != 0U) action(i);
    }
  }

  V word_of(const V& number) const {
    if (number.type().is_float()) return as_bits(fresize(number, f32));
    return either(
        format_.is(texel_encoding::sint), [&] { return sresize(number, u32); }, [&] { return uresize(number, u32); });
  }

  std::array<V, 2> pair_of(const V& number) const {
    if (number.type().bits == 64) {
      const V words = bitcast(number, u32.with_lanes(2));
      return {lane(words, 0), lane(words, 1)};
    }
    if (number.type().is_float()) return to_double(fresize(number, f32));
    const V low = word_of(number);
    return {low, replaced(like(low, 0), format_.is(texel_encoding::sint), [&] { return sshr(low, 31); })};
  }

  void store_wide(const V& texel) const {
    if (const unsigned count = words_.word_count(); count != 0 && format_.width(0).literal() == 32U) {
      return words_.store(b_.constant(u32, 0),
                          b_.vector(count, [&](unsigned i) { return word_of(channel(texel, i)); }));
    }
    for_each_channel([&](unsigned i) {
      const auto as_pair = [&] {
        const std::array<V, 2> pair = pair_of(channel(texel, i));
        words_.store(format_.offset(i), pair[0]);
        words_.store(format_.offset(i) + 32, pair[1]);
      };
      const auto as_word = [&] {
        const V word = word_of(channel(texel, i));
        words_.store(format_.offset(i), word);
      };
      b_.when(format_.has(i), [&] { b_.branch(format_.width(0) > 32, as_pair, as_word); });
    });
  }

  V narrow_bits(const V& texel, unsigned i) const {
    const V width = format_.width(i);
    if (!texel.type().is_float()) return word_of(channel(texel, i));
    const V number = fresize(channel(texel, i), f32);
    const auto as_unorm = [&] {
      const V is_curved = i < 3 ? format_.is(texel_encoding::srgb) : b_.constant(boolean, 0);
      return to_unorm(b_.choose(
                          is_curved, [&] { return to_srgb(number); }, [&] { return number; }),
                      width);
    };
    return b_.choose(
        format_.is(texel_encoding::floating), [&] { return to_small_float(number, width); },
        [&] {
          return b_.choose(
              format_.is(texel_encoding::snorm), [&] { return to_snorm(number, width); }, as_unorm);
        });
  }

  void store_narrow(const V& texel) const {
    const V is_shared = texel.type().is_float() ? format_.is(texel_encoding::shared_exponent) : b_.constant(boolean, 0);
    const auto as_shared = [&] {
      const V colour = b_.vector(3, [&](unsigned i) { return fresize(channel(texel, i), f32); });
      words_.store(b_.constant(u32, 0), to_shared_exponent(colour));
    };
    b_.branch(is_shared, as_shared, [&] {
      std::array<V, 4> bits{};
      std::array<V, 4> masks{};
      for_each_channel([&](unsigned i) {
        const V unmasked = narrow_bits(texel, i);
        masks[i] = low_mask(format_.width(i));
        const V masked = unmasked & masks[i];
        bits[i] = select(format_.has(i), masked, 0);
      });
      b_.branch(
          equal(format_.bytes() & 3, 0), [&] { store_words(bits); },
          [&] {
            for_each_channel([&](unsigned i) {
              b_.when(format_.has(i), [&] { words_.store_bits(format_.offset(i), masks[i], bits[i]); });
            });
          });
    });
  }

  // Narrow channels fill one word or two.
  void store_words(const std::array<V, 4>& bits) const {
    const auto packed = [&](unsigned index) {
      V word = b_.constant(u32, 0);
      for_each_channel([&](unsigned i) {
        const V offset = format_.offset(i);
        word = word | replaced(like(word, 0), equal(offset >> 5, index), [&] { return bits[i] << (offset & 31); });
      });
      return word;
    };
    const V first_bit = b_.constant(u32, 0);
    words_.store(first_bit, b_.vector(std::max(words_.word_count(), 1U), packed));
    if (words_.word_count() == 0) b_.when(format_.bytes() > 4, [&] { words_.store(first_bit + 32, packed(1)); });
  }

  Builder& b_;
  const Format& format_;
  texel_words<Builder, Format> words_;
};

}  // namespace shlower::detail

// ---- shlower/passes/lower_texels.hpp
// Turns the texel-buffer accesses that `lower_images` emits into loads and stores of plain memory, and
// converts formats in the shader. `lower_ssbo` then checks them against the image's size in bytes.

#include <array>
#include <optional>
#include <string_view>

namespace shlower {

struct lower_texels {
  static constexpr std::string_view name = "lower_texels";

  lower_texels start(auto& plan) const {
    plan.facts.texels_are_plain = true;
    return *this;
  }

  static participation plan(auto& plan) {
    if (plan.form_of(resource_kind::image) != representation::texel_buffer) return participation::withdraw;
    plan.represent(resource_kind::image, representation::address);
    return participation::take_part;
  }

  template <class V>
  static V rewrite(auto& b, const load_texel<V>& load) {
    operands<V> in(load);
    // An atomic load is of one scalar, which needs no conversion.
    if (load.access.order != ordering::none)
      return b.emit(load_bounded<V>{in.memory, in.scalar_offset(load.type), load.type, load.access});
    return in.shared(b, load, load.type, [&] {
      const auto format = in.format();
      return detail::texel_decoder(b, format, in.memory, load.access, load.type).decode(in.element);
    });
  }

  template <class V>
  static void rewrite(auto& b, const store_texel<V>& store) {
    operands<V> in(store);
    in.data = store.data;
    if (store.access.order != ordering::none)
      return b.emit(store_bounded<V>{in.memory, in.scalar_offset(store.type), store.data, store.type, store.access});
    in.shared(b, store, boolean, [&] {
      const auto format = in.format();
      detail::texel_encoder(b, format, in.memory, store.access, in.element).encode(*in.data);
      return b.constant(boolean, 1);
    });
  }

  template <class V>
  static V rewrite(auto& b, const atomic_texel<V>& atomic) {
    const operands<V> in(atomic);
    return b.emit(
        atomic_bounded<V>{in.memory, in.scalar_offset(atomic.type), atomic.update, atomic.type, atomic.access});
  }

 private:
  template <class V>
  struct operands {
    bounded_memory<V> memory;
    V element;
    std::array<V, 3> format_words;
    std::optional<V> data{};

    template <template <class> class Op>
    explicit operands(const Op<V>& op)
        : memory{op.buffer, op.plain->bytes}, element(op.element), format_words(op.plain->format) {}

    auto format() const {
      return detail::format_view([this](unsigned word) { return format_words[word]; });
    }

    offset_t<V> scalar_offset(type of) const {
      offset_t<V> offset;
      offset.add(element, of.bytes());
      return offset;
    }

    // The code for a format that is not known is long, and the same for every image.
    V shared(auto& b, const auto& op, type result, auto&& body) {
      if (format_words[0].literal() || !b.can_call) return body();
      routine_key key;
      key.add(op.access);
      key.add_bytes(op.type.kind, op.type.bits, op.type.lanes);
      routine_operands<V> all;
      for (V* each : {&memory.address, &memory.bytes, &element}) all.add(*each);
      all.add(format_words);
      all.add(data);
      return b.routine(key, all, result, body);
    }
  };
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

#define SHLOWER_VERSION "1.0.0"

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
