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

  // The bytes that an index into it can reach, or all ones. A row-major column lies across its matrix, and its
  // own size says nothing of that.
  constexpr std::uint32_t reach() const {
    const std::uint64_t bytes =
        kind == layout_kind::vector ? std::uint64_t{count - 1} * stride + type.scalar_bytes() : size;
    return has_fixed_size() && bytes < UINT32_MAX ? static_cast<std::uint32_t>(bytes) : UINT32_MAX;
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

// ---- shlower/util/inlining.hpp
// How the library's functions are compiled.

// For the few small functions that every op passes through, and that compilers would leave as calls.
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define SHLOWER_INLINE __attribute__((always_inline))
#define SHLOWER_NOINLINE __attribute__((noinline))
#define SHLOWER_UNROLL _Pragma("GCC unroll 3")
#define SHLOWER_PREFETCH(address) __builtin_prefetch(reinterpret_cast<void*>(address), 1)
#else
#define SHLOWER_UNROLL
#define SHLOWER_PREFETCH(address) void(address)
#define SHLOWER_INLINE
#define SHLOWER_NOINLINE
#endif

// With SHLOWER_SEPARATE_COMPILATION, the recorder and the rules are only declared, and the one file that
// also defines SHLOWER_IMPLEMENTATION compiles them.
#ifdef SHLOWER_SEPARATE_COMPILATION
#define SHLOWER_FUNCTION
#else
#define SHLOWER_FUNCTION inline
#endif
#if !defined(SHLOWER_SEPARATE_COMPILATION) || defined(SHLOWER_IMPLEMENTATION)
#define SHLOWER_DEFINES_FUNCTIONS
#endif

// ---- shlower/util/arena.hpp
// Memory for objects that need no destructor, and that are all given up at once.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

namespace shlower::detail {

class arena {
 public:
  struct position {
    std::size_t chunks = 0;
    std::uint64_t* next = nullptr;
  };

  SHLOWER_INLINE std::uint64_t* words(std::size_t count) {
    if (count > static_cast<std::size_t>(end_ - next_)) next_chunk(count);
    next_ += count;
    return next_ - count;
  }

  template <class T>
  std::span<T> copy(std::span<const T> items) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= sizeof(std::uint64_t));
    T* first = reinterpret_cast<T*>(words((items.size_bytes() + 7) / 8));
    std::uninitialized_copy(items.begin(), items.end(), first);
    return {first, items.size()};
  }
  template <class T>
  std::span<T> copy(const std::vector<T>& items) {
    return copy(std::span<const T>(items));
  }
  template <class T>
  T& keep(const T& item) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= sizeof(std::uint64_t));
    return *new (words((sizeof(T) + 7) / 8)) T(item);
  }

  // Gives up all that came after a position. The memory is used again.
  position here() const { return {used_, next_}; }
  void rewind(position to) {
    used_ = to.chunks;
    next_ = to.next;
    end_ = used_ == 0 ? nullptr : chunks_[used_ - 1].words.get() + chunks_[used_ - 1].size;
  }

  std::size_t bytes() const { return words_ * sizeof(std::uint64_t); }

 private:
  struct chunk {
    std::unique_ptr<std::uint64_t[]> words;  // NOLINT(modernize-avoid-c-arrays)
    std::size_t size;
  };

  SHLOWER_NOINLINE void next_chunk(std::size_t count) {
    while (used_ < chunks_.size() && chunks_[used_].size < count) ++used_;
    if (used_ == chunks_.size()) {
      const std::size_t size = std::max(count, std::clamp<std::size_t>(words_, 1024, 1 << 15));
      chunks_.push_back({decltype(chunk::words)(new std::uint64_t[size]), size});
      words_ += size;
    }
    rewind({used_ + 1, chunks_[used_].words.get()});
  }

  std::vector<chunk> chunks_;
  std::size_t used_ = 0;  // of the chunks
  std::size_t words_ = 0;
  std::uint64_t* next_ = nullptr;
  std::uint64_t* end_ = nullptr;
};

}  // namespace shlower::detail

// ---- shlower/util/flat_map.hpp
// A hash map from a few words to a value, which allocates only to grow.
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
    return found.is_filled ? &found.value : nullptr;
  }

  void assign(const key& name, const Value& value) {
    if (2 * size_ >= slots_.size()) reserve(std::max<std::size_t>(16, 2 * size_));
    slot& found = slots_[position(name)];
    size_ += found.is_filled ? 0 : 1;
    for (std::size_t i = 0; i < KeyWords; ++i) found.name[i] = name[i];
    found.value = value;
    found.is_filled = true;
  }

  void reserve(std::size_t count) {
    if (2 * count <= slots_.size()) return;
    const std::vector<slot> old = std::exchange(slots_, std::vector<slot>(std::bit_ceil(2 * count)));
    seed_ = reinterpret_cast<std::uintptr_t>(slots_.data()) * golden_ratio;
    for (const slot& entry : old) {
      if (entry.is_filled) slots_[position(entry.name)] = entry;
    }
  }

 private:
  static constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

  struct slot {
    key name;
    Value value;
    bool is_filled;
  };

  std::size_t position(const key& wanted) const {
    std::uint64_t hash = 0;
    std::apply([&](auto... word) { ((hash = std::rotl(hash, 19) + (word ^ seed_)), ...); }, wanted);
    hash = (hash ^ hash >> 32) * golden_ratio;
    const std::size_t mask = slots_.size() - 1;
    for (auto at = static_cast<std::size_t>(hash >> 32);; ++at) {
      const slot& candidate = slots_[at & mask];
      if (!candidate.is_filled || same(candidate.name, wanted)) return at & mask;
    }
  }

  // Word by word: memcmp is a call, and wider loads would wait for the stores that made the key.
  static bool same(const key& a, const key& b) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) { return ((a[I] == b[I]) && ...); }
    (std::make_index_sequence<KeyWords>{});
  }

  std::vector<slot> slots_;
  std::uint64_t seed_ = 0;  // from an address, so that a shader cannot choose constants that all collide
  std::size_t size_ = 0;
};

}  // namespace shlower::detail

// ---- shlower/data/layout_pool.hpp
// Storage for layouts that are built at run time. What it returns lives as long as the pool.

#include <cstdint>
#include <optional>
#include <span>

namespace shlower {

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

  // What a pointer's step casts to. The same arguments give the same layout, so each access may ask.
  const layout& strided(const layout& element, std::uint32_t stride, std::uint32_t count = 0) {
    const std::array<std::uint64_t, 2> key{reinterpret_cast<std::uintptr_t>(&element),
                                           std::uint64_t{count} << 32 | stride};
    if (const auto* known = strided_.find(key)) return **known;
    strided_.assign(key, &array(element, count, packing::scalar, stride));
    return **strided_.find(key);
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
    return keep(struct_layout(memory_.copy(members), rule));
  }

  // The members keep the offsets that the host gave them.
  layout& placed_structure(std::span<const member_layout> members) {
    return keep(placed_struct_layout(memory_.copy(members), packing::scalar));
  }

 private:
  layout& keep(const layout& node) { return memory_.keep(node); }

  detail::arena memory_;
  detail::flat_map<2, const layout*> strided_;
};

}  // namespace shlower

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

// ---- shlower/host/access_limits.hpp
// The loads and stores that a host can do in one kind of memory.

#include <cstddef>
#include <cstdint>

namespace shlower {

enum class memory_space : std::uint8_t { ubo, ssbo, global, push_constant, workgroup };
inline constexpr std::size_t memory_space_count = 5;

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

  friend constexpr bool operator==(const access_limits&, const access_limits&) = default;
};

// For a target that has nothing but 32-bit words.
inline constexpr access_limits words_only{.lanes = 1, .narrow_scalars = false, .wide_scalars = false};

// For a target that reads a UBO as vec4 registers.
inline constexpr access_limits vec4_rows{.whole_rows = true};

}  // namespace shlower

// ---- shlower/ops/operand.hpp
// What all ops have in common.
//
// An op is an aggregate, and a template over its operand type `V`: the host's value where it enters
// or leaves the pipeline, and `shlower::value` in between. It has
//   - `name`, for diagnostics and traces;
//   - `result`, which is `V` or `void`;
//   - `convert(to)`, which makes the same op over another operand type. It lists every field once, and
//     the key of the op's shape comes from that same list. An op with no field needs none.

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace shlower {

// What `decode` may use in place of the host's value, if an operand can be a literal or one lane of a value.
template <class Value>
struct operand {
  std::optional<Value> value{};
  std::uint64_t bits = 0;  // without a value: those of each lane
  std::optional<std::uint8_t> lane{};

  operand(Value whole) : value(whole) {}
  static operand literal(std::uint64_t bits) { return {std::nullopt, bits, std::nullopt}; }
  static operand lane_of(Value vector, std::uint8_t lane) { return {vector, 0, lane}; }

 private:
  operand(std::optional<Value> whole, std::uint64_t number, std::optional<std::uint8_t> which)
      : value(whole), bits(number), lane(which) {}
};

// The types of the fields that are not operands to a host, but that differ among the ops of one shape.
template <class V>
struct field_types {
  using offset = V;
  using immediate = std::uint32_t;
  using layout = const shlower::layout*;
};

// A byte offset: to a host, a 32-bit value like any other; to a rule, a constant plus scaled terms.
template <class V>
using offset_t = typename field_types<V>::offset;

// A number, such as a resource's id. To a rule it may be a hole, which each replay fills.
template <class V>
using immediate_t = typename field_types<V>::immediate;

template <class V>
using layout_t = typename field_types<V>::layout;

template <class Op>
concept yields_value = !std::is_void_v<typename Op::result>;

// How `convert` marks the fields whose type does not say what they are.
namespace field {

// A value, or an optional one. It comes with its type, because some hosts cannot report that.
template <class T>
struct operand_ref {
  const T& given;
  type of;
  bool steers;  // rules may do better if they know that it is a constant
};
template <class T>
struct offset_ref {
  const T& given;
};
template <class T>
struct immediate_ref {
  const T& given;
};
template <class T>
struct layout_ref {
  const T& given;
};

// clang-format off
template <class T> SHLOWER_INLINE inline operand_ref<T> input(const T& given, type of) { return {given, of, true}; }
template <class T> SHLOWER_INLINE inline operand_ref<T> data(const T& given, type of) { return {given, of, false}; }
template <class T> SHLOWER_INLINE inline offset_ref<T> bytes(const T& given) { return {given}; }
template <class T> SHLOWER_INLINE inline immediate_ref<T> number(const T& given) { return {given}; }
template <class T> SHLOWER_INLINE inline layout_ref<T> node(const T& given) { return {given}; }
// clang-format on

// A part of an op whose `convert` needs to be told more.
template <class T, class More>
struct part_ref {
  const T& given;
  More more;

  SHLOWER_INLINE auto convert(auto& to) const { return given.convert(to, more); }
};
template <class T, class More>
SHLOWER_INLINE inline part_ref<T, More> part(const T& given, More more) {
  return {given, more};
}

// A converter takes operands and the other marked fields, lists, and whole parts if it wants to. It
// is shown all the rest as `plain`.
template <class T>
SHLOWER_INLINE inline auto converted(auto& to, const T& given) {
  if constexpr (requires { to.take(given); }) {
    return to.take(given);
  } else if constexpr (requires { given.convert(to); }) {
    return given.convert(to);
  } else {
    to.plain(given);
    return given;
  }
}
template <class T>
SHLOWER_INLINE inline auto converted(auto& to, const std::optional<T>& given) {
  to.plain(given.has_value());
  const auto inner = [&](auto& part) SHLOWER_INLINE { return converted(part, *given); };
  return given ? std::optional(to.apart(inner)) : std::nullopt;
}
template <class T>
SHLOWER_INLINE inline auto converted(auto& to, const operand_ref<std::optional<T>>& optional) {
  const auto& [given, of, steers] = optional;
  return to.take_optional(given ? &*given : nullptr, of, steers);
}

}  // namespace field

// `Op` over the converter's operand type. Braces keep the fields in order.
template <template <class> class Op, class To>
SHLOWER_INLINE inline auto remake([[maybe_unused]] To& to, const auto&... fields) {
  return Op<typename To::target>{field::converted(to, fields)...};
}

}  // namespace shlower

// ---- shlower/ops/alu.hpp
// Arithmetic. Unless noted, it works lane by lane on operands of the result's width.

#include <array>
#include <cstddef>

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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<arithmetic>(to, op, type, source, field::input(first, source), field::input(second, source));
  }
};

}  // namespace shlower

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

// ---- shlower/data/heap_descriptor.hpp
// The table's entry for an array of resources with no constant length. It leads to the array's own
// entries, which have the usual form and lie anywhere in device memory.

#include <cstdint>

namespace shlower {

using heap_descriptor = descriptor<4>;

inline constexpr std::uint32_t heap_address_word = 0;
inline constexpr std::uint32_t heap_count_word = 2;
inline constexpr std::uint32_t heap_stride_word = 3;

inline constexpr std::uint32_t heap_alignment = 16;

// No heap has this many entries, since it is smaller than 4 GiB.
inline constexpr std::uint32_t heap_capacity = 1U << 28;

// `Entry` is `buffer_descriptor`, `image_descriptor` or `sampler_descriptor`.
template <class Entry>
constexpr heap_descriptor make_heap_descriptor(std::uint64_t address, std::uint64_t count,
                                               std::uint32_t stride = Entry::bytes) {
  if (stride < Entry::bytes) return {.error = "the heap's stride is smaller than an entry"};
  if (count > UINT32_MAX / stride) return {.error = "the heap is 4 GiB or larger"};
  if (address == 0 && count != 0) return {.error = "the heap has entries but no address"};
  if ((address | stride) % heap_alignment != 0)
    return {.error = "the heap's address or stride is not a multiple of 16"};
  heap_descriptor entry;
  entry.write_address(heap_address_word, address);
  entry.words[heap_count_word] = static_cast<std::uint32_t>(count);
  entry.words[heap_stride_word] = stride;
  return entry;
}

}  // namespace shlower

// ---- shlower/ops/resource.hpp
// Resources, and what a host says about them outside any one access.

#include <array>
#include <cstddef>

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

  SHLOWER_INLINE auto convert(auto& to) const { return remake<outer_index>(to, field::input(index, u32), stride); }
};

template <class V>
struct resource {
  immediate_t<V> id{};       // the host's choice; unique within a kind
  std::optional<V> index{};  // into an array of resources
  std::uint32_t count = 0;   // that array's length, or `heap_capacity` for a heap; with 0 no pass checks the index
  bool non_uniform = false;
  bool index_is_handle = false;             // the index is a bindless handle, or anything else but a number
  std::span<const outer_index<V>> outer{};  // for an array of arrays; rules see them added to `index`

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<resource>(to, field::number(id), field::input(index, index_is_handle ? opaque : u32), count,
                            non_uniform, index_is_handle, outer);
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
  std::uint32_t count = 1;                  // 0 for an array with no constant length, which gets a heap
  std::optional<std::uint32_t> alias_of{};  // the first resource of this kind on the same binding

  // For a loose uniform: its std140 layout, and its initializer's scalars in `for_each_scalar` order.
  const layout* content = nullptr;
  std::span<const std::uint64_t> initial{};

  std::optional<std::uint32_t> fixed_offset{};  // in the table or the default block, if the caller chose it
  bool lacks_place = false;                     // the caller's layout has none that fits it

  // Stands for whichever SSBO its index names, as a pointer that is a value does. See `table_entry::first_slot`.
  bool takes_slots = false;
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

// ---- shlower/util/member_names.hpp
// Tells whether a class has any member of some name, whatever its signature.

#include <type_traits>

namespace shlower::detail {

template <class First, class Second>
struct both_bases : First, Second {};

}  // namespace shlower::detail

// Defines `names_NAME<Class>`. Beside a second base that has the name too, looking it up is ambiguous.
#define SHLOWER_MEMBER_NAME(NAME)                               \
  struct with_##NAME {                                          \
    int NAME;                                                   \
  };                                                            \
  template <class Class>                                        \
  concept names_##NAME = !std::is_final_v<Class> && !requires { \
    &both_bases<Class, with_##NAME>::NAME;                      \
  }

// ---- shlower/host/capabilities.hpp
// What an adapter may offer beyond the required traits. It lists them in one line,
//
//   static constexpr capability_set capabilities{capability::branches, capability::scopes};
//
// and each claim is checked against its members. Each comment gives the members, and then what happens
// without them. What a host can emit needs no claim: a missing emitter is a diagnostic.

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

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

// ---- shlower/host/diagnostic.hpp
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

// For what no valid shader holds.
constexpr refusal invalid_access(std::string_view reason, std::optional<resource_name> resource = {}) {
  return {error_code::invalid_access, reason, "validate the shader", resource};
}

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

// ---- shlower/ops/composite.hpp
// Building vectors and whole structs, arrays and matrices, and taking them apart.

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

// ---- shlower/ops/barrier.hpp
// Barriers.

namespace shlower {

// GLSL's `barrier()`, whose meaning depends on the stage.
template <class V>
struct barrier {
  static constexpr std::string_view name = "barrier";
  using result = void;
};

enum class barrier_memory : std::uint8_t { shared, patch_outputs };

// Orders this invocation's accesses to that memory, for its workgroup or patch.
template <class V>
struct memory_barrier {
  static constexpr std::string_view name = "memory_barrier";
  using result = void;

  barrier_memory memory;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<memory_barrier>(to, memory); }
};

// Waits for the other invocations of the workgroup or patch.
template <class V>
struct control_barrier {
  static constexpr std::string_view name = "control_barrier";
  using result = void;
};

}  // namespace shlower

// ---- shlower/ops/access.hpp
// What a memory op carries besides its location.

#include <algorithm>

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

  SHLOWER_INLINE auto convert(auto& to, type of) const {
    return remake<atomic_update>(to, op, field::data(data, of), field::data(expected, of));
  }
};

}  // namespace shlower

// ---- shlower/ops/bounded.hpp
// Accesses to a buffer that is known by its address and its size, and not by a binding.
// `lower_texels` emits them, and `lower_ssbo` checks them as it does an SSBO's.

namespace shlower {

template <class V>
struct bounded_memory {
  V address;
  V bytes;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<bounded_memory>(to, field::data(address, address64), field::data(bytes, u32));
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_bounded>(to, buffer, field::bytes(offset), type, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_bounded>(to, buffer, field::bytes(offset), field::data(data, type), type, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_bounded>(to, buffer, field::bytes(offset), field::part(update, type), type, access);
  }
};

}  // namespace shlower

// ---- shlower/ops/buffer.hpp
// Accesses to a bound buffer at a byte offset.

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
  immediate_t<V> range_start = 0;
  immediate_t<V> range_size = UINT32_MAX;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_ubo>(to, buffer, field::bytes(offset), type, align, access, field::number(range_start),
                            field::number(range_size));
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_ubo_row>(to, buffer, field::data(row, u32), type, first_lane, field::input(dynamic_lane, u32),
                                access, first_row);
  }
};

template <class V>
struct ubo_size {
  static constexpr std::string_view name = "ubo_size";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> buffer;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<ubo_size>(to, buffer); }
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_ssbo>(to, buffer, field::bytes(offset), type, align, access, whole, kind);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_ssbo>(to, buffer, field::bytes(offset), field::data(data, type), type, align, access,
                              write_mask, whole, kind);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_ssbo>(to, buffer, field::bytes(offset), field::part(update, type), type, access, kind);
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

  SHLOWER_INLINE auto convert(auto& to) const { return remake<ssbo_size>(to, buffer, granule, access); }
};

}  // namespace shlower

// ---- shlower/ops/demote.hpp
// Demoting a fragment to a helper invocation, and what a host that has only discard does instead.

namespace shlower {

template <class V>
struct demote {
  static constexpr std::string_view name = "demote";
  using result = void;
};

// Whether the invocation is a helper by now. After `lower_demote`, that is whether it began as one.
// `lower_atomics` asks in any stage, and outside a fragment shader the answer is false.
template <class V>
struct is_helper {
  static constexpr std::string_view name = "is_helper";
  static constexpr shlower::type type = boolean;
  using result = V;
};

// A return from a fragment shader's entry point.
template <class V>
struct leave_shader {
  static constexpr std::string_view name = "leave_shader";
  using result = void;
};

// A write that other invocations can see, and that no other op describes. To emit one is to repeat
// the instruction that is being rewritten.
template <class V>
struct other_store {
  static constexpr std::string_view name = "other_store";
  using result = void;

  // Not if a group of invocations has to make it together, or if it also computes a result.
  bool can_be_skipped = true;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<other_store>(to, can_be_skipped); }
};

// The same, with a result.
template <class V>
struct other_atomic {
  static constexpr std::string_view name = "other_atomic";
  using result = V;

  shlower::type type;
  std::optional<V> expected{};  // of a compare-and-swap

  SHLOWER_INLINE auto convert(auto& to) const { return remake<other_atomic>(to, type, field::data(expected, type)); }
};

// Asks the host for a boolean that each invocation has to itself, and that starts as false.
struct demoted_flag {};

template <class V>
struct read_demoted {
  static constexpr std::string_view name = "read_demoted";
  static constexpr shlower::type type = boolean;
  using result = V;
};

template <class V>
struct set_demoted {
  static constexpr std::string_view name = "set_demoted";
  using result = void;
};

template <class V>
struct discard_if {
  static constexpr std::string_view name = "discard_if";
  using result = void;

  V condition;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<discard_if>(to, field::input(condition, boolean)); }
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

// ---- shlower/ops/descriptor.hpp
// Reads of what the driver supplies. A host either emits them in its own way, or lets
// `lower_descriptors` turn them into loads from a table.
//
// They give the same answer throughout a shader, so the builder reuses them. Within one `source`,
// `field()` tells them apart.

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
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_ssbo_address>(to, source, type); }
};

template <class V>
struct read_ssbo_size {
  static constexpr std::string_view name = "read_ssbo_size";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;

  constexpr std::uint32_t field() const { return 0x100; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_ssbo_size>(to, source); }
};

template <class V>
struct read_page_address {
  static constexpr std::string_view name = "read_page_address";
  using result = V;

  page which;
  shlower::type type = address64;
  resource<V> source{};  // none

  constexpr std::uint32_t field() const { return 0x200 + page_address_word(which); }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_page_address>(to, which, type); }
};

template <class V>
struct read_image_word {
  static constexpr std::string_view name = "read_image_word";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;
  std::uint32_t word;

  constexpr std::uint32_t field() const { return 0x300 + word; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_image_word>(to, source, word); }
};

template <class V>
struct read_sampler_word {
  static constexpr std::string_view name = "read_sampler_word";
  static constexpr shlower::type type = u32;
  using result = V;

  resource<V> source;
  std::uint32_t word;

  constexpr std::uint32_t field() const { return 0x400 + word; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_sampler_word>(to, source, word); }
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
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_descriptor>(to, source, kind, type); }
};

// Whatever the host's texel loads and stores take to name an image's texel buffer.
template <class V>
struct read_texel_buffer {
  static constexpr std::string_view name = "read_texel_buffer";
  static constexpr shlower::type type = opaque;
  using result = V;

  resource<V> source;

  constexpr std::uint32_t field() const { return 0x500; }
  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_texel_buffer>(to, source); }
};

struct table_entry {
  resource_name resource{};
  std::uint32_t offset = 0;
  std::uint32_t count = 1;       // 0 for a heap
  std::uint32_t first_slot = 0;  // of an SSBO: the index that leads to it, in a resource that takes slots

  constexpr bool is_heap() const { return count == 0; }
};

// Asks the host to declare the UBO that holds the descriptors, or the push constant that holds their
// address. Aliases share the first one's entry.
struct descriptor_table {
  std::uint32_t size = 0;
  std::span<const table_entry> entries{};
  std::uint32_t buffer_alignment = default_buffer_alignment;
  std::optional<std::uint32_t> push_constant_offset{};
};

// The room that each kind of resource takes in the table.
constexpr std::uint32_t table_entry_bytes(resource_kind kind) {
  switch (kind) {
    case resource_kind::ssbo: return buffer_descriptor::bytes;
    case resource_kind::image: return image_descriptor::bytes;
    case resource_kind::sampler: return sampler_descriptor::bytes;
    default: return 0;
  }
}

// What an array takes up in the table. A count of 0 is a heap.
constexpr std::uint64_t table_bytes(resource_kind kind, std::uint32_t count) {
  return count == 0 ? heap_descriptor::bytes : std::uint64_t{count} * table_entry_bytes(kind);
}

// A slot is a row of the table. Beyond those, each heap has `heap_capacity` of its own.
constexpr std::uint32_t first_slot_of_heap(std::size_t number) {
  return static_cast<std::uint32_t>(number + 1) * heap_capacity;
}

}  // namespace shlower

// ---- shlower/ops/global.hpp
// Accesses by address.

namespace shlower {

template <class V>
struct load_global {
  static constexpr std::string_view name = "load_global";
  using result = V;

  V address;
  shlower::type type;
  alignment align{};
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_global>(to, field::data(address, address64), type, align, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_global>(to, field::data(address, address64), field::data(data, type), type, align, access,
                                write_mask);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_global>(to, field::data(address, address64), field::part(update, type), type, access);
  }
};

}  // namespace shlower

// ---- shlower/ops/image.hpp
// Accesses to images.

#include <array>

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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<image_place>(to, image, shape, field::input(coordinates, coordinate_type), coordinate_type,
                               field::input(offset, i32.with_lanes(shape.axes())), field::input(sample, u32), known);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_image>(to, place, type, field::input(level, u32), is_fetch, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_image>(to, place, field::data(data, type), type, field::input(level, u32), access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_image>(to, place, field::part(update, type), type, access);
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

  SHLOWER_INLINE auto convert(auto& to, unsigned axes) const {
    const type gradient = f32.with_lanes(axes + spare_lanes);
    return remake<level_operands>(to, is_implicit, field::input(level, f32), field::input(bias, f32),
                                  field::input(minimum, f32), field::input(gradient_x, gradient),
                                  field::input(gradient_y, gradient), spare_lanes);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<sample_image>(to, place, sampler, type, projective, access, field::part(detail, place.shape.axes()),
                                field::input(reference, f32), kind, channel, offsets, known);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<query_image>(to, image, shape, property, type, field::input(level, u32), known);
  }
};

// Whether a sparse access found its texels. The access itself is reported as the ordinary one.
template <class V>
struct texels_resident {
  static constexpr std::string_view name = "texels_resident";
  static constexpr shlower::type type = boolean;
  using result = V;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<texels_resident>(to); }
};

// How a value changes from this fragment to the next, as `dFdx` or `dFdy` gives it.
template <class V>
struct derivative {
  static constexpr std::string_view name = "derivative";
  using result = V;

  V operand;
  shlower::type type;
  bool is_vertical = false;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<derivative>(to, field::input(operand, type), type, is_vertical);
  }
};

}  // namespace shlower

// ---- shlower/ops/initializer.hpp
// A variable's initializer.

namespace shlower {

// A host reports it at the top of the variable's function; for a global, at that of the entry point.
template <class V>
struct initialize {
  static constexpr std::string_view name = "initialize";
  using result = void;

  V pointer;
  layout_t<V> shape;                         // only its types and counts matter
  std::span<const std::uint64_t> scalars{};  // their bits, in `for_each_scalar` order; with none, all are zero

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<initialize>(to, field::data(pointer, opaque), field::node(shape), scalars);
  }
};

}  // namespace shlower

// ---- shlower/ops/texel.hpp
// Accesses to the texel buffers that images become. `buffer` is the result of a `read_texel_buffer`.

#include <array>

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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_texel>(to, field::data(buffer, opaque), field::data(element, u32), type, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_texel>(to, field::data(buffer, opaque), field::data(element, u32), field::data(data, type),
                               type, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_texel>(to, field::data(buffer, opaque), field::data(element, u32), field::part(update, type),
                                type, access);
  }
};

}  // namespace shlower

// ---- shlower/ops/reference.hpp
// Accesses through a path such as `lights[i].m[2]`.

#include <concepts>

namespace shlower {

// Selects a member, an element, a column or a lane. A member is always chosen by `constant`.
template <class V>
struct path_step {
  std::uint32_t constant = 0;
  std::optional<V> index{};  // added to the constant, in its own width
  std::uint8_t index_bits = 32;
  layout_t<V> cast{};      // what to take the current place for, before the step
  bool is_offset = false;  // the step has a cast, but counts up from the buffer's start

  // A step of a pointer may go back. In an array, a negative index is out of range.
  constexpr bool is_signed() const { return cast && !is_offset; }

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<path_step>(to, constant, field::input(index, i32.with_bits(index_bits)), index_bits,
                             field::node(cast), is_offset);
  }
};

template <class V>
struct reference {
  resource_kind kind = resource_kind::ubo;
  resource<V> buffer{};
  layout_t<V> root{};
  std::span<const path_step<V>> path{};
  memory_access access{};  // the variable's and the instruction's; members add their own
  alignment align{};       // what the host knows of the place, beyond what the path shows

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<reference>(to, kind, buffer, field::node(root), path, access, align);
  }
};

// The type of what a path leads to; `opaque` for an aggregate, and for a path that leads nowhere.
template <class V>
constexpr type type_at(const reference<V>& place) requires std::is_pointer_v<layout_t<V>> {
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

// On a tape, a layout is a slot, and operands need no type.
template <class V>
constexpr type type_at(const reference<V>& /*place*/) {
  return opaque;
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

  SHLOWER_INLINE auto convert(auto& to) const { return remake<load_reference>(to, place); }
};

template <class V>
struct store_reference {
  static constexpr std::string_view name = "store_reference";
  using result = void;

  reference<V> place;
  V data;
  std::uint16_t write_mask = all_lanes;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_reference>(to, place, field::data(data, type_at(place)), write_mask);
  }
};

template <class V>
struct atomic_reference {
  static constexpr std::string_view name = "atomic_reference";
  using result = V;

  reference<V> place;
  atomic_update<V> update;
  shlower::type type;

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<atomic_reference>(to, place, field::part(update, type), type);
  }
};

// The number of elements in the runtime array at `place`.
template <class V>
struct array_length {
  static constexpr std::string_view name = "array_length";
  static constexpr shlower::type type = u32;
  using result = V;

  reference<V> place;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<array_length>(to, place); }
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

  SHLOWER_INLINE auto convert(auto& to) const { return remake<locate_reference>(to, place, first_slot); }
};

// For a host that numbers its slots only when the table is declared: what to add to a `first_slot`.
template <class V>
struct read_first_slot {
  static constexpr std::string_view name = "read_first_slot";
  static constexpr shlower::type type = u32;
  using result = V;

  immediate_t<V> buffer;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_first_slot>(to, field::number(buffer)); }
};

// The host's pointer to an image or a sampler that was a member of a loose uniform.
template <class V>
struct member_handle {
  static constexpr std::string_view name = "member_handle";
  static constexpr shlower::type type = opaque;
  using result = V;

  resource<V> handle;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<member_handle>(to, handle); }
};

// One side of a copy. A side that no pass lowers is reached through the host's own pointer.
template <class V>
struct copy_side {
  V pointer;
  std::optional<reference<V>> place{};
  memory_access access{};  // used when there is no place
  bool is_shared = false;  // likewise: other invocations can see it

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<copy_side>(to, field::data(pointer, opaque), place, access, is_shared);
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

  SHLOWER_INLINE auto convert(auto& converter) const {
    return remake<copy_reference>(converter, to, from, field::input(bytes, u32.with_bits(bytes_bits)), bytes_bits);
  }
};

// A part of the object at a pointer of the host's.
template <class V>
struct pointer_part {
  V pointer;
  std::span<const path_step<V>> path{};  // each step has a constant or an index, never both
  layout_t<V> shape{};                   // of the object, as on the copy's other side
  std::optional<resource_name> within{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<pointer_part>(to, field::data(pointer, opaque), path, field::node(shape), within);
  }
};

// The length of an array whose layout has a `host_length`.
template <class V>
struct read_host_length {
  static constexpr std::string_view name = "read_host_length";
  static constexpr shlower::type type = u32;
  using result = V;

  layout_t<V> shape;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<read_host_length>(to, field::node(shape)); }
};

// A pointer to a new variable that can hold a whole value.
template <class V>
struct make_temporary {
  static constexpr std::string_view name = "make_temporary";
  static constexpr shlower::type type = opaque;
  using result = V;

  layout_t<V> shape;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<make_temporary>(to, field::node(shape)); }
};

template <class V>
struct load_part {
  static constexpr std::string_view name = "load_part";
  using result = V;

  pointer_part<V> part;
  shlower::type type;
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const { return remake<load_part>(to, part, type, access); }
};

template <class V>
struct store_part {
  static constexpr std::string_view name = "store_part";
  using result = void;

  pointer_part<V> part;
  V data;
  shlower::type type;
  memory_access access{};

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<store_part>(to, part, field::data(data, type), type, access);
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

// ---- shlower/ops/tile.hpp
// Accesses that the host makes itself, such as a cooperative-matrix load. The passes say where, and
// check the whole extent; the host repeats the instruction that is being rewritten at that place.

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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<tile_shape>(to, field::input(rows, u32), field::input(columns, u32), field::input(by_columns, u32),
                              field::input(stride, u32), stride_unit, component_bytes);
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

  SHLOWER_INLINE auto convert(auto& to) const { return remake<tile_reference>(to, place, shape, is_store); }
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<tile_ssbo>(to, buffer, field::bytes(offset), shape, is_store, align, access);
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

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<tile_global>(to, field::data(address, address64), align, access);
  }
};

// What a load that is out of range gives: the instruction's type, all zero.
template <class V>
struct zero_tile {
  static constexpr std::string_view name = "zero_tile";
  static constexpr shlower::type type = opaque;
  using result = V;

  SHLOWER_INLINE auto convert(auto& to) const { return remake<zero_tile>(to); }
};

}  // namespace shlower

// ---- shlower/ops/uniform.hpp
// Loose uniforms, and the block that they move into.

namespace shlower {

// Loads from `base + offset`, in the units that `lower_uniforms` is given.
template <class V>
struct load_uniform {
  static constexpr std::string_view name = "load_uniform";
  using result = V;

  immediate_t<V> base;
  std::optional<V> offset;
  shlower::type type;
  std::uint32_t range = 0;  // how many units the load can reach from `base`; 0 if not known

  SHLOWER_INLINE auto convert(auto& to) const {
    return remake<load_uniform>(to, field::number(base), field::input(offset, u32), type, range);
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

// ---- shlower/ops/vocabulary.hpp
// Every op that can pass from one stage to another, each with a number.

#include <cstddef>

namespace shlower::detail {

template <template <class> class Op>
struct op_tag {};

template <template <class> class... Ops>
struct op_list {
  static constexpr std::size_t size = sizeof...(Ops);

  template <template <class> class Op>
  static constexpr std::size_t number_of = [] {
    std::size_t number = 0;
    (void)((std::is_same_v<op_tag<Op>, op_tag<Ops>> || (++number, false)) || ...);
    return number;
  }();
};

using vocabulary =
    op_list<load_reference, store_reference, atomic_reference, copy_reference, array_length, locate_reference,
            read_first_slot, tile_reference, member_handle, load_part, store_part, make_temporary, read_host_length,
            load_uniform, load_ubo, load_ubo_row, ubo_size, load_ssbo, store_ssbo, atomic_ssbo, ssbo_size, tile_ssbo,
            load_bounded, store_bounded, atomic_bounded, load_global, store_global, atomic_global, tile_global,
            zero_tile, load_image, store_image, atomic_image, sample_image, query_image, texels_resident, derivative,
            load_texel, store_texel, atomic_texel, read_ssbo_address, read_ssbo_size, read_page_address,
            read_image_word, read_sampler_word, read_descriptor, read_texel_buffer, arithmetic, barrier, memory_barrier,
            control_barrier, initialize, demote, is_helper, leave_shader, other_store, other_atomic, read_demoted,
            set_demoted, discard_if>;

template <class Op>
struct op_traits;

template <template <class> class Op, class From>
struct op_traits<Op<From>> {
  static constexpr std::size_t number = vocabulary::number_of<Op>;
  static_assert(number < vocabulary::size, "shlower: this op is not listed in ops/vocabulary.hpp");

  template <class V>
  using over = Op<V>;
};

template <class Op, class V>
using rebind_t = typename op_traits<Op>::template over<V>;

template <class Op, class To>
SHLOWER_INLINE inline auto convert_op(const Op& op, To& to) {
  if constexpr (std::is_empty_v<Op>) return rebind_t<Op, typename To::target>{};
  if constexpr (!std::is_empty_v<Op>) return op.convert(to);
}

}  // namespace shlower::detail

// ---- shlower/host/traits.hpp
// The contract between shlower and a host. docs/contract.md explains each part with examples.

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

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

// ---- shlower/pass/facts.hpp
// What holds for a whole pipeline.

#include <array>
#include <cstddef>
#include <cstdint>

namespace shlower {

// What the host can do, and what one stage notes in `start` for all the others. A lowerer drops its
// tapes when any of it changes.
struct pipeline_facts {
  std::uint32_t buffer_alignment = default_buffer_alignment;
  bool ssbos_are_unchecked = false;
  std::uint8_t address_bits = 64;
  bool images_are_lowered = false;
  bool texels_are_plain = false;   // they lie in plain memory, where the shader converts formats
  bool texels_are_typed = false;   // the host's atomics on a texel must have the type of its format
  enum_set<alu_op> lacking_alu{};  // whatever the host says
  std::array<access_limits, memory_space_count> limits{};

  friend bool operator==(const pipeline_facts&, const pipeline_facts&) = default;

  type address_type() const { return address_bits == 32 ? address32 : address64; }
  const access_limits& limits_in(memory_space space) const { return limits[static_cast<std::size_t>(space)]; }
};

}  // namespace shlower

// ---- shlower/pass/value.hpp
// What rules compute with.

#include <cstdint>
#include <optional>

namespace shlower {

class builder;

namespace detail {

enum class value_form : std::uint8_t {
  slot,     // a value of the host's, which replay puts in that slot of the tape's frame
  lanes,    // separate scalars that have not been put together yet
  hole,     // a constant that differs from one replay to the next; its bits are in a slot
  literal,  // the same bits in each lane
};

// How far the results of arithmetic on a value are worth remembering. A result gets the least reuse
// among its operands.
enum class reuse : std::uint8_t {
  none,
  scope,     // wherever it is visible
  function,  // it is available at the entry, so results are computed there too
};

struct value_parts {
  std::uint64_t payload;  // a literal's bits, a slot, or the first of the lanes
  shlower::type type;
  value_form form;
  reuse reach;
  std::uint8_t zeros;  // a hole is a multiple of 2^zeros
  std::uint8_t width;  // and is below 2^width
};

}  // namespace detail

class value {
 public:
  value() = default;
  value(shlower::builder& owner, const detail::value_parts& parts) : builder_(&owner), parts_(parts) {}

  shlower::type type() const { return parts_.type; }
  shlower::builder& builder() const { return *builder_; }

  std::optional<std::uint64_t> literal() const {
    return parts_.form == detail::value_form::literal ? std::optional(parts_.payload) : std::nullopt;
  }
  // Whether it is a literal or a hole. Arithmetic on those emits nothing.
  bool is_constant() const { return parts_.form >= detail::value_form::hole; }

  // So a value that is at hand can stand where a callback gives one, as on a side of `branch` or `either`.
  value operator()() const { return *this; }

  // For the engine.
  bool exists() const { return builder_ != nullptr; }
  const detail::value_parts& parts() const { return parts_; }
  detail::value_parts& parts() { return parts_; }

 private:
  shlower::builder* builder_ = nullptr;
  detail::value_parts parts_{};
};

}  // namespace shlower

// ---- shlower/pass/immediate.hpp
// A number in an op, such as a resource's id, as a rule sees it.

#include <concepts>
#include <cstdint>

namespace shlower {

// It may be a hole. A rule can pass it on, add to it, and ask its stage about it. Converting it to an
// integer is allowed too, but then the rule has to run again for each instruction.
class immediate {
 public:
  immediate(std::uint32_t number = 0) : number_(number) {}
  explicit immediate(const value& constant)
      : builder_(constant.literal() ? nullptr : &constant.builder()),
        number_(static_cast<std::uint32_t>(constant.parts().payload)) {}

  inline operator std::uint32_t() const;
  inline value in(builder& b) const;

  template <std::integral Number>
  friend immediate operator+(const immediate& a, Number b) {
    return a.plus(static_cast<std::uint32_t>(b));
  }
  immediate& operator+=(std::uint32_t more) { return *this = plus(more); }
  immediate& operator++() { return *this += 1; }

 private:
  immediate plus(std::uint32_t more) const;

  builder* builder_ = nullptr;  // of a hole
  std::uint32_t number_;        // or its slot
};

class byte_offset;

template <>
struct field_types<value> {
  using offset = byte_offset;
  using immediate = shlower::immediate;
  using layout = const shlower::layout*;
};

}  // namespace shlower

// ---- shlower/pass/routine.hpp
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
    add_bytes(access.flags, access.scope, access.order, access.failure_order);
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

// ---- shlower/util/function_ref.hpp
// A callable that is borrowed for the length of a call, as C++26's std::function_ref is.

#include <type_traits>

namespace shlower::detail {

template <class Signature>
class function_ref;

template <class Result, class... Arguments>
class function_ref<Result(Arguments...)> {
 public:
  template <class Callable>
  requires(!std::is_same_v<std::remove_cvref_t<Callable>, function_ref>)
      function_ref(Callable&& callable)  // NOLINT(bugprone-forwarding-reference-overload)
      : callable_(const_cast<std::remove_cvref_t<Callable>*>(&callable)), call_([](void* self, Arguments... given) {
          return static_cast<Result>((*static_cast<std::remove_reference_t<Callable>*>(self))(given...));
        }) {}

  Result operator()(Arguments... given) const { return call_(callable_, given...); }

 private:
  void* callable_;
  Result (*call_)(void*, Arguments...);
};

}  // namespace shlower::detail

// ---- shlower/pass/builder.hpp
// What a rule knows as `b`. It knows no host: what a rule emits is recorded, and replayed later.
//
// It emits as little as it can. It folds constants, drops identities, puts a vector together only when
// the host needs it, and reuses whatever derives from descriptors and indices.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace shlower {

namespace detail {

template <class Op>
constexpr type result_type(const Op& op) {
  if constexpr (!yields_value<Op>) {
    return opaque;
  } else if constexpr (requires { op.type; }) {
    return op.type;
  } else {
    return type_at(op.place);
  }
}

// Any op over `value`.
struct op_ref {
  std::size_t number;
  std::string_view name;
  const void* op;
  type result;

  template <class Op>
  static op_ref to(const Op& op) {
    return {op_traits<Op>::number, Op::name, &op, result_type(op)};
  }
};

}  // namespace detail

class builder {
  template <class Signature>
  using callback = detail::function_ref<Signature>;

 public:
  using value = shlower::value;

  builder(const builder&) = delete;
  builder& operator=(const builder&) = delete;
  virtual ~builder() = default;

  const bool can_branch;
  const bool can_loop;
  const bool can_call;

  const pipeline_facts& facts() const { return facts_; }

  // Ops.

  // Gives the op to the next stage that takes it, or else to the host.
  template <class Op>
  typename Op::result emit(const Op& op) {
    const auto send_op = [&] { return send(detail::op_ref::to(op)); };
    if constexpr (descriptor_read<Op>) {
      return once(op, send_op);
    } else {
      return static_cast<typename Op::result>(send_op());
    }
  }

  // Whether a later stage or the host would take the op.
  template <class Op>
  bool can_emit(const Op& op) {
    return is_taken(detail::op_ref::to(op));
  }

  // For a value that is the same throughout a shader, and that `key` names as a descriptor read would.
  value once(const descriptor_read auto& key, callback<value()> make) {
    return read_once(key.source, key.field(), key.type, make);
  }

  // Refuses the shader, and gives a stand-in for the rule to return.
  virtual value refuse(const refusal& why, type of = u32) = 0;  // NOLINT(google-default-arguments)

  // What the rule's stage knows of this shader. Both call its `answer(question, about)`.

  // Is asked for each instruction, before `plan`. The rule runs again for each answer that is new.
  virtual std::uint32_t ask(std::uint64_t question, const immediate& about = {}) = 0;
  // Is asked after `declare`, and gives a hole. So one tape serves every answer.
  virtual immediate later(std::uint64_t question, const immediate& about = {}) = 0;

  // The bits of a literal or a hole. For a hole, the rule then has to run again for each instruction.
  virtual std::uint64_t bits_of(const value& constant) = 0;

  // Arithmetic. pass/math.hpp has it as operators and functions.

  value constant(type of, std::uint64_t bits) {
    return {*this, {bits & low_bits(of.bits), of, detail::value_form::literal, detail::reuse::function, 0, 0}};
  }
  virtual value alu(alu_op op, type to, const value& a) = 0;
  virtual value alu(alu_op op, type to, const value& a, const value& b) = 0;
  virtual value alu(alu_op op, type to, const value& a, const value& b, const value& c) = 0;

  // Whether the host has this optional op, for operands of this type.
  virtual bool supports(alu_op op, type of) = 0;

  // For what a bounds check looks at. Were it undefined, the check and the access could each see another number.
  virtual value frozen(const value& operand) = 0;

  // Marks a value as likely to recur, so that arithmetic on it is reused; and the opposite. Small
  // literals always are.
  static value share(value operand) {
    if (!operand.is_constant() && operand.parts().form != detail::value_form::lanes)
      operand.parts().reach = std::max(operand.parts().reach, detail::reuse::scope);
    return operand;
  }
  static value unshare(value operand) {
    detail::value_parts& parts = operand.parts();
    const bool is_large = operand.literal() ? parts.payload > UINT8_MAX : operand.is_constant();
    if (is_large || parts.reach == detail::reuse::scope) parts.reach = detail::reuse::none;
    return operand;
  }

  // If the shader computes `index` as a value plus a constant: that value, and the constant.
  virtual std::optional<std::array<value, 2>> as_sum(const value& index) = 0;

  // Vectors and aggregates.

  virtual value vector(unsigned lanes, callback<value(unsigned)> make_lane) = 0;
  virtual value lane(const value& whole, unsigned index) = 0;
  virtual value aggregate(const layout& shape, callback<value(std::uint32_t)> make_part) = 0;
  virtual value part(const value& whole, const layout& shape, std::uint32_t index) = 0;

  // Control flow.

  // Runs one side, and gives its value if the sides have one.
  template <class Then>
  auto branch(const value& condition, Then&& if_true, auto&& if_false) -> std::invoke_result_t<Then> {
    if constexpr (std::is_void_v<std::invoke_result_t<Then>>) {
      if_else(
          condition, [&] { return if_true(), value(); }, [&] { return if_false(), value(); });
    } else {
      return if_else(condition, if_true, if_false);
    }
  }
  void when(const value& condition, callback<void()> action) {
    branch(condition, action, [] {});
  }

  // Like `branch`, for sides that are harmless to compute when they are not wanted.
  value choose(const value& condition, callback<value()> if_true, callback<value()> if_false) {
    if (can_branch || condition.is_constant()) return if_else(condition, if_true, if_false);
    const value first = if_true();
    const value second = if_false();
    const type of = first.type().with_lanes(std::max(first.type().lanes, second.type().lanes));
    return alu(alu_op::select, of, condition, first, second);
  }

  // Runs `body(state)` on an array of values at least once. It updates them, and says whether to go on.
  template <std::size_t N>
  std::array<value, N> repeat(std::array<value, N> state, auto&& body) {
    do_while(state, [&] { return body(state); });
    return state;
  }

  // Runs `body(index)` for each index below `count`.
  void loop(const value& count, callback<void(const value&)> body) {
    when(alu(alu_op::ine, boolean, count, constant(u32, 0)), [&] {
      repeat(std::array{constant(u32, 0)}, [&](std::array<value, 1>& index) {
        body(index[0]);
        return advance(index[0], count);
      });
    });
  }

  // `total = step(index, total)` for each index below `count`, which is from 1 to `most`. On a host
  // with neither loops nor branches all `most` steps are computed, so each must be harmless.
  value accumulate(const value& count, unsigned most, value total, callback<value(const value&, const value&)> step) {
    if (count.literal() == 1U) return step(constant(u32, 0), total);
    if (can_loop) {
      return repeat(std::array{constant(u32, 0), total}, [&](std::array<value, 2>& state) {
        state[1] = step(state[0], state[1]);
        return advance(state[0], count);
      })[1];
    }
    for (unsigned i = 0; i < most; ++i) {
      const value is_due = i == 0 ? constant(boolean, 1) : alu(alu_op::ult, boolean, constant(u32, i), count);
      total = choose(
          is_due, [&] { return step(constant(u32, i), total); }, [&] { return total; });
    }
    return total;
  }

  // Shares what `body` emits among the calls with an equal key, if the host has functions. It must read
  // no value from outside but `operands`, which then hold the parameters.
  virtual value routine(routine_key key, const routine_operands<value>& operands, type result,
                        callback<value()> body) = 0;

  // Memory that lasts while the rule runs.
  virtual void* scratch(std::size_t bytes) = 0;

 protected:
  builder(const pipeline_facts& facts, bool has_branches, bool has_loops, bool has_functions)
      : can_branch(has_branches), can_loop(has_loops), can_call(has_functions), facts_(facts) {}

  virtual value send(detail::op_ref op) = 0;
  virtual bool is_taken(detail::op_ref op) = 0;
  virtual value read_once(const resource<value>& source, std::uint32_t field, type of, callback<value()> make) = 0;
  virtual value if_else(const value& condition, callback<value()> if_true, callback<value()> if_false) = 0;
  virtual void do_while(std::span<value> state, callback<value()> body) = 0;

 private:
  // Says whether the next index is still below the count.
  value advance(value& index, const value& count) {
    index = alu(alu_op::iadd, u32, index, constant(u32, 1));
    return alu(alu_op::ult, boolean, index, count);
  }

  pipeline_facts facts_;
};

value immediate::in(builder& b) const {
  if (!builder_) return b.constant(u32, number_);
  return {b, {number_, u32, detail::value_form::hole, detail::reuse::function, 0, 32}};
}

immediate::operator std::uint32_t() const {
  return builder_ ? static_cast<std::uint32_t>(builder_->bits_of(in(*builder_))) : number_;
}

inline immediate immediate::plus(std::uint32_t more) const {
  if (!builder_) return number_ + more;
  return immediate(builder_->alu(alu_op::iadd, u32, in(*builder_), builder_->constant(u32, more)));
}

}  // namespace shlower

// ---- shlower/pass/math.hpp
// Arithmetic on values, so that a rule reads like its formula.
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
value number(builder& b, type of, Number n) {
  return b.constant(of, of.is_float() ? float_bits(static_cast<double>(n), of.bits) : static_cast<std::uint64_t>(n));
}

// An operand that may be given as a C++ number.
class value_or_number {
 public:
  value_or_number(const value& given) : value_(&given) {}
  template <std::integral Number>
  value_or_number(Number n) : real_(static_cast<double>(n)), bits_(static_cast<std::uint64_t>(n)) {}
  value_or_number(double n) : real_(n), bits_(n >= 0 && n < 0x1p63 ? static_cast<std::uint64_t>(n) : 0) {}

  // A number becomes a scalar of type `of`.
  value beside(const value& other, type of) const {
    if (value_) return *value_;
    return other.builder().constant(of.scalar(), of.is_float() ? float_bits(real_, of.bits) : bits_);
  }

 private:
  const value* value_ = nullptr;
  double real_ = 0;
  std::uint64_t bits_ = 0;
};

namespace detail {

SHLOWER_NOINLINE inline value apply(alu_op op, type of, const value& a, const value_or_number& other, type of_other) {
  const value b = other.beside(a, of_other);
  return a.builder().alu(op, of.with_lanes(std::max(a.type().lanes, b.type().lanes)), a, b);
}

inline value binary(alu_op op, const value& a, const value_or_number& b) { return apply(op, a.type(), a, b, a.type()); }
inline value compare(alu_op op, const value& a, const value_or_number& b) { return apply(op, boolean, a, b, a.type()); }

inline value convert(alu_op op, type to, const value& a) {
  return a.builder().alu(op, to.with_lanes(a.type().lanes), a);
}

// An optional op. Its expansion stands where it is used, so that a program holds only those it needs.
value native_or(alu_op op, type to, function_ref<value()> expansion, const value& a,
                const std::same_as<value> auto&... more) {
  if (!a.builder().supports(op, a.type())) return expansion();
  return a.builder().alu(op, to.with_lanes(std::max({to.lanes, more.type().lanes...})), a, more...);
}

}  // namespace detail

// The number as a scalar constant of the same type as `beside`.
template <class Number>
value like(const value& beside, Number n) {
  return number(beside.builder(), beside.type().scalar(), n);
}

inline value operator+(const value& a, const value_or_number& b) {
  if (a.type().kind == scalar_kind::address) {
    const value offset = b.beside(a, u32);
    const auto widened = [&] {
      return detail::binary(alu_op::iadd, a, detail::convert(alu_op::uresize, a.type(), offset));
    };
    return detail::native_or(alu_op::offset_address, a.type(), widened, a, offset);
  }
  return detail::binary(a.type().is_float() ? alu_op::fadd : alu_op::iadd, a, b);
}
inline value operator-(const value& a, const value_or_number& b) {
  return detail::binary(a.type().is_float() ? alu_op::fsub : alu_op::isub, a, b);
}
inline value operator-(double a, const value& b) { return like(b, a) - b; }
inline value operator*(const value& a, const value_or_number& b) {
  return detail::binary(a.type().is_float() ? alu_op::fmul : alu_op::imul, a, b);
}
inline value operator/(const value& a, const value_or_number& b) {
  return detail::binary(a.type().is_float() ? alu_op::fdiv : alu_op::udiv, a, b);
}
inline value operator&(const value& a, const value_or_number& b) { return detail::binary(alu_op::iand, a, b); }
inline value operator|(const value& a, const value_or_number& b) { return detail::binary(alu_op::ior, a, b); }
inline value operator^(const value& a, const value_or_number& b) { return detail::binary(alu_op::ixor, a, b); }

inline value operator!(const value& condition) { return detail::compare(alu_op::ieq, condition, 0); }

inline value operator<<(const value& a, const value_or_number& count) {
  return detail::apply(alu_op::ishl, a.type(), a, count, u32);
}
inline value operator>>(const value& a, const value_or_number& count) {
  return detail::apply(alu_op::ushr, a.type(), a, count, u32);
}

inline value sshr(const value& a, const value_or_number& count) {
  return detail::apply(alu_op::sshr, a.type(), a, count, u32);
}

inline value operator<(const value& a, const value_or_number& b) {
  return detail::compare(a.type().is_float() ? alu_op::flt : alu_op::ult, a, b);
}

inline value operator>(const value& a, const value_or_number& b) { return b.beside(a, a.type()) < a; }

inline value slt(const value& a, const value_or_number& b) { return detail::compare(alu_op::slt, a, b); }
inline value equal(const value& a, const value_or_number& b) {
  return detail::compare(a.type().is_float() ? alu_op::feq : alu_op::ieq, a, b);
}
inline value is_nonzero(const value& a) { return detail::compare(alu_op::ine, a, 0); }

inline value select(const value& condition, const value& if_true, const value_or_number& if_false) {
  const value other = if_false.beside(if_true, if_true.type());
  const unsigned lanes = std::max({condition.type().lanes, if_true.type().lanes, other.type().lanes});
  return condition.builder().alu(alu_op::select, if_true.type().with_lanes(lanes), condition, if_true, other);
}

// For alternatives that are cheap and harmless. Unless the condition is known, both are computed.
inline value either(const value& condition, detail::function_ref<value()> if_true,
                    detail::function_ref<value()> if_false) {
  if (const auto known = condition.literal()) return *known != 0 ? if_true() : if_false();
  const value first = if_true();
  return select(condition, first, if_false());
}

// `kept`, or where the condition holds, what `make` gives.
inline value replaced(const value& kept, const value& condition, detail::function_ref<value()> make) {
  return either(condition, make, [&] { return kept; });
}

// Both conditions. The second is not computed if the first is known to be false.
inline value and_then(const value& condition, detail::function_ref<value()> make) {
  return condition.literal() == 0U ? condition : condition & make();
}

inline value umin(const value& a, const value_or_number& other) {
  const value b = other.beside(a, a.type());
  return detail::native_or(
      alu_op::umin, a.type(), [&] { return select(a < b, a, b); }, a, b);
}

inline value umax(const value& a, const value_or_number& other) {
  const value b = other.beside(a, a.type());
  return detail::native_or(
      alu_op::umax, a.type(), [&] { return select(a < b, b, a); }, a, b);
}

inline value usub_sat(const value& a, const value_or_number& other) {
  const value b = other.beside(a, a.type());
  return detail::native_or(
      alu_op::usub_sat, a.type(), [&] { return umax(a, b) - b; }, a, b);
}

inline value fmin(const value& a, const value_or_number& b) { return detail::binary(alu_op::fmin, a, b); }
inline value fmax(const value& a, const value_or_number& b) { return detail::binary(alu_op::fmax, a, b); }

// `a` has the result's type.
inline value ffma(const value& a, const value& b, const value& c) {
  return detail::native_or(
      alu_op::ffma, a.type(), [&] { return a * b + c; }, a, b, c);
}

inline value floor(const value& a) { return detail::convert(alu_op::floor, a.type(), a); }
inline value ceil(const value& a) {
  return detail::native_or(
      alu_op::ceil, a.type(), [&] { return -0.0 - floor(-0.0 - a); }, a);
}

inline value fclamp(const value& a, const value_or_number& low, const value_or_number& high) {
  return fmin(fmax(a, low), high);
}

inline value fsqrt(const value& a) { return detail::convert(alu_op::fsqrt, a.type(), a); }

inline value nan_to_zero(const value& a) { return select(equal(a, a), a, 0); }
inline value round_even(const value& a) { return detail::convert(alu_op::round_even, a.type(), a); }

inline value uresize(const value& a, type to) { return detail::convert(alu_op::uresize, to, a); }
inline value sresize(const value& a, type to) { return detail::convert(alu_op::sresize, to, a); }
inline value fresize(const value& a, type to) { return detail::convert(alu_op::fresize, to, a); }
inline value u2f(const value& a) { return detail::convert(alu_op::u2f, f32, a); }
inline value s2f(const value& a) { return detail::convert(alu_op::s2f, f32, a); }
inline value f2u(const value& a) { return detail::convert(alu_op::f2u, u32, a); }
inline value bitcast(const value& a, type to) { return a.builder().alu(alu_op::bitcast, to, a); }

inline value as_bits(const value& a) { return bitcast(a, a.type().with_kind(scalar_kind::uint)); }

inline value as_float(const value& a) { return bitcast(a, a.type().with_kind(scalar_kind::floating)); }

inline value fabs(const value& a) {
  const auto masked = [&] { return as_float(as_bits(a) & ~std::uint64_t{0} >> (65 - a.type().bits)); };
  return detail::native_or(alu_op::fabs, a.type(), masked, a);
}

inline value lane(const value& vector, unsigned index) { return vector.builder().lane(vector, index); }

}  // namespace shlower

// ---- shlower/pass/offset.hpp
// A byte offset, kept as a constant plus scaled terms until it leaves the pipeline. That shows its
// alignment, lets it be counted in larger units without a shift, and lets accesses share the terms.
//
// An offset that is made of indices is exact: however large they are, it never wraps into range.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

namespace shlower {

// The hole, known to be a multiple of `multiple` and below 2^width.
inline value bounded(value hole, std::uint32_t multiple, unsigned width) {
  hole.parts().zeros = static_cast<std::uint8_t>(std::countr_zero(multiple));
  hole.parts().width = static_cast<std::uint8_t>(width);
  return hole;
}

class byte_offset {
 public:
  struct term {
    value index;
    std::uint32_t scale;
    bool is_signed;
  };

  struct checked;

  byte_offset() = default;

  // An offset that the host has computed.
  explicit byte_offset(std::span<const term> bytes) : terms_(bytes), kind_(arithmetic::wrapping) {}

  // Adds `index * scale` in 32 bits, which may wrap.
  void add(const value& index, std::uint32_t scale) {
    kind_ = std::max(kind_, arithmetic::wrapping);
    if (const auto bits = index.literal()) {
      constant_ += sign_extended(*bits, 32) * scale;
    } else if (!add_hole(index, scale) && scale != 0) {
      push({builder::share(index), scale, false});
    }
  }

  // Adds `index * stride` exactly. The index has any width. Unless it is signed, a negative one is out of range.
  void add_index(const value& given, std::uint32_t stride, bool is_signed = false) {
    kind_ = arithmetic::exact;
    if (stride == 0 || add_hole(given, stride)) return;
    builder& b = given.builder();
    const value index =
        sresize(given.is_constant() ? b.constant(given.type(), b.bits_of(given)) : builder::share(given),
                given.type().bits > 32 ? u64 : u32);
    if (const auto bits = index.literal()) {
      // A product so large that sums of its like could overflow is kept as a term.
      const std::uint64_t number = is_signed ? sign_extended(*bits, index.type().bits) : *bits;
      if ((is_signed ? std::min(number, 0 - number) : number) <= (std::uint64_t{1} << 40) / stride) {
        constant_ += number * stride;
        return;
      }
    }
    push({index, stride, is_signed});
  }

  byte_offset& operator+=(std::uint64_t bytes) {
    constant_ += bytes;
    return *this;
  }
  friend byte_offset operator+(byte_offset offset, std::uint32_t bytes) { return offset += bytes; }
  friend byte_offset operator-(byte_offset offset, std::uint32_t bytes) { return offset += 0 - std::uint64_t{bytes}; }

  bool is_constant() const { return terms_.empty() && !can_overflow(); }
  std::optional<std::uint32_t> as_constant() const {
    return is_constant() ? std::optional<std::uint32_t>(constant_part()) : std::nullopt;
  }
  // All but the terms, in 32 bits.
  immediate constant_part() const {
    return hole_.exists() ? immediate(hole_) + constant_ : immediate(static_cast<std::uint32_t>(constant_));
  }

  // The host computes in 32 bits, so only powers of two can be inferred.
  alignment align() const {
    return alignment{variable_alignment(hole_scales_), 0} + static_cast<std::uint32_t>(constant_);
  }

  // Once the hole is filled, more is known: the alignment is that of the rest, plus the hole.
  const value& hole() const { return hole_; }
  alignment align_without_hole() const {
    return alignment{variable_alignment(0), 0} + static_cast<std::uint32_t>(constant_);
  }

  // The offset divided by `unit`, a power of two, and rounded down. One that does not fit saturates.
  value evaluate(builder& b, std::uint32_t unit = 1) const { return fitted(b, unit).compute(b, unit, false); }
  // The same, where several pieces of one access will ask for it.
  value evaluate_shared(builder& b, std::uint32_t unit = 1) const { return fitted(b, unit).compute(b, unit, true); }

  bool can_overflow() const { return kind_ != arithmetic::wrapping && (!terms_.empty() || !is_below(1ULL << 32)); }

  // The low 32 bits, for an access that is known to be in range.
  byte_offset wrapped() const {
    byte_offset low = *this;
    low.kind_ = arithmetic::wrapping;
    return low;
  }

  // Whether `bytes` from here lie within `size`.
  inline checked check(builder& b, const value& size, std::uint32_t bytes) const;

  // For a host that makes its own check: an access that does not fit 32 bits moves to their very end.
  // The result is a multiple of `unit`.
  inline byte_offset saturated(builder& b, std::uint32_t bytes, std::uint32_t unit) const;

  // Cheaper, for memory that is under 512 MiB: each index is clamped, so what does not fit ends up above that.
  inline std::optional<byte_offset> clamped() const;

 private:
  enum class arithmetic : std::uint8_t { constant, wrapping, exact };

  static byte_offset of(const value& units, std::uint32_t unit) {
    byte_offset made;
    made.add(units, unit);
    return made;
  }

  byte_offset fitted(builder& b, std::uint32_t unit) const { return can_overflow() ? saturated(b, unit, unit) : *this; }

  // Only a hole that is known to be small is kept apart, so that sums of holes are exact in 32 bits.
  bool add_hole(const value& index, std::uint32_t scale) {
    const detail::value_parts& known = index.parts();
    if (known.form != detail::value_form::hole || known.width >= 32) return false;
    const std::uint64_t limit = hole_limit_ + (low_bits(known.width) * scale);
    if (limit >= 1U << 31) return false;
    const value bytes = index * scale;
    hole_ = hole_.exists() ? hole_ + bytes : bytes;
    hole_limit_ = static_cast<std::uint32_t>(limit);
    hole_scales_ |= scale << known.zeros;
    return true;
  }

  // Whether the constant is surely from 0 to just under `limit`.
  bool is_below(std::uint64_t limit) const { return constant_ < limit && constant_ + hole_limit_ < limit; }

  // The constant, with the hole, over `unit`.
  value constant_in(builder& b, type of, std::uint32_t unit = 1) const {
    const int shift = std::countr_zero(unit);
    const value literal =
        b.constant(of, hole_.exists() || !terms_.empty() ? constant_ >> shift : (constant_ & UINT32_MAX) >> shift);
    if (!hole_.exists()) return literal;
    return uresize(hole_ >> shift, of) + literal;
  }

  value compute(builder& b, std::uint32_t unit, bool shared) const {
    const auto marked = [&](const value& part) { return shared ? part : builder::unshare(part); };
    if (variable_alignment(hole_scales_) < unit) return compute(b, 1, shared) >> std::countr_zero(unit);
    value number = constant_in(b, u32, unit);
    value total;
    for (const term& each : terms_) {
      value index = each.index;
      // `a[i + 1]` shares the scaled `i`.
      if (const auto sum = terms_.size() == 1 ? b.as_sum(index) : std::nullopt) {
        index = builder::share((*sum)[0]);
        number = (*sum)[1] * (each.scale / unit) + number;
      }
      const value scaled = uresize(index, u32) * (each.scale / unit);
      total = total.exists() ? total + scaled : scaled;
    }
    return total.exists() ? marked(total) + marked(number) : marked(number);
  }

  // Copies of an offset share their terms, so a change makes new ones.
  std::span<term> copy_terms(builder& b, std::size_t more) {
    term* copy = static_cast<term*>(b.scratch((terms_.size() + more) * sizeof(term)));
    std::uninitialized_fill_n(std::uninitialized_copy(terms_.begin(), terms_.end(), copy), more, term{});
    terms_ = {copy, terms_.size() + more};
    return {copy, terms_.size()};
  }
  void push(const term& added) { copy_terms(added.index.builder(), 1).back() = added; }

  std::uint32_t variable_alignment(std::uint32_t hole_scales) const {
    std::uint32_t scales = 1U << 30 | hole_scales;
    for (const term& each : terms_) scales |= each.scale;
    return scales & (0 - scales);
  }

  inline checked check_indices(builder& b, const value& size, std::uint32_t bytes) const;
  inline checked check_step(builder& b, const value& size, std::uint32_t bytes) const;
  inline checked check_sum(builder& b, const value& size, std::uint32_t bytes) const;

  // Has 64 bits, so that it is exact and a negative one stays negative when it is divided.
  std::uint64_t constant_ = 0;
  value hole_;  // more bytes that are constant
  std::span<const term> terms_;
  std::uint32_t hole_limit_ = 0;
  std::uint32_t hole_scales_ = 0;
  arithmetic kind_ = arithmetic::constant;
};

struct byte_offset::checked {
  byte_offset offset;  // to use where it fits
  value fits;
};

namespace detail {

// How many elements have their first `end` bytes within `size`. `end` is at least `least`. Both are even if `is_even`.
inline value elements_within(const value& size, const value& end, std::uint64_t least, bool is_even,
                             std::uint32_t stride) {
  if (least >= stride) return usub_sat(size, end - stride) / stride;
  // Counting pairs of bytes leaves room to round up.
  if (is_even && stride % 2 == 0 && end.literal()) return ((size >> 1) + (stride - least) / 2) / (stride / 2);
  if (is_even && stride % 2 == 0) return usub_sat((size >> 1) + stride / 2, end >> 1) / (stride / 2);
  const value further = usub_sat(size, end) / stride;
  return further + select(size < end, like(size, 0), 1);
}

}  // namespace detail

byte_offset::checked byte_offset::check(builder& b, const value& size, std::uint32_t bytes) const {
  if (!can_overflow()) {
    const value limit = usub_sat(size, bytes - 1);
    const value start = b.frozen(compute(b, 1, false));
    return {start.is_constant() ? wrapped() : of(start, 1), start < limit};
  }
  byte_offset at = *this;
  for (term& each : at.copy_terms(b, 0)) each.index = b.frozen(each.index);
  const bool is_near = is_below(1U << 28) || (!hole_.exists() && 0 - constant_ < 1U << 28);
  if (terms_.size() == 1 && terms_[0].is_signed && is_near) return at.check_step(b, size, bytes);
  if (std::ranges::any_of(terms_, &term::is_signed) || (!terms_.empty() && constant_ >> 63 != 0))
    return at.check_sum(b, size, bytes);
  if (!terms_.empty() && is_below((1ULL << 32) - bytes)) return at.check_indices(b, size, bytes);
  if (!hole_.exists()) return {{}, b.constant(boolean, 0)};

  // So far from the start, it matters what the hole is.
  at.constant_ += b.bits_of(hole_);
  at.hole_ = {};
  at.hole_limit_ = at.hole_scales_ = 0;
  return at.check(b, size, bytes);
}

// The first index is compared with a count, and each later one with the room that is left.
byte_offset::checked byte_offset::check_indices(builder& b, const value& size, std::uint32_t bytes) const {
  const value end = constant_in(b, u32) + bytes;
  const term& first = terms_[0];
  const value count =
      detail::elements_within(size, end, constant_ + bytes, ((constant_ + bytes) | hole_scales_) % 2 == 0, first.scale);
  value fits =
      (b.as_sum(first.index) ? builder::unshare(first.index) : first.index) < uresize(count, first.index.type());
  value room = terms_.size() > 1 ? size - end : size;
  for (std::size_t i = 1; i < terms_.size(); ++i) {
    room = room - uresize(terms_[i - 1].index, u32) * terms_[i - 1].scale;
    fits = select(uresize(room / terms_[i].scale, terms_[i].index.type()) < terms_[i].index, like(fits, 0), fits);
  }
  return {wrapped(), fits};
}

// One signed step. With the constant's whole elements added, it is an index like any other.
byte_offset::checked byte_offset::check_step(builder& b, const value& size, std::uint32_t bytes) const {
  const term& step = terms_[0];
  const std::uint64_t borrowed = constant_ >> 63 != 0 ? round_up(0 - constant_, step.scale) : 0;
  const value ahead = constant_in(b, u32) + borrowed;
  const value within = ahead - ahead / step.scale * step.scale;
  const value whole = uresize(ahead / step.scale, step.index.type()) - borrowed / step.scale;
  const value index = step.index + builder::unshare(whole);

  // Holes are whole elements wherever the stride divides them, and then the rest is known.
  const bool is_known = !hole_.exists() || (hole_scales_ & (0 - hole_scales_)) % step.scale == 0;
  const value rest = is_known ? b.constant(u32, (constant_ + borrowed) % step.scale) : within;
  if (rest.literal() > UINT32_MAX - bytes) return {{}, b.constant(boolean, 0)};
  const std::uint64_t end = rest.literal().value_or(0) + bytes;
  value count = detail::elements_within(size, rest + bytes, end, is_known && end % 2 == 0, step.scale);
  if (index.type().bits == 32 && step.scale < 4) count = umin(count, whole + 0x80000000);
  const value fits = index < uresize(count, index.type());
  byte_offset start = of(uresize(index, u32), step.scale);
  start.add(bounded(rest, 1, 28), 1);
  return {start, fits};
}

// Terms may cancel, so their sum is taken modulo the width. It is the true sum if its upper half is
// near what the indices' upper halves add up to.
byte_offset::checked byte_offset::check_sum(builder& b, const value& size, std::uint32_t bytes) const {
  std::uint64_t strides = hole_limit_ >> 16;
  bool has_wide = false;
  for (const term& each : terms_) {
    strides += each.scale;
    has_wide = has_wide || each.index.type().bits > 32;
  }
  const type wide = has_wide || strides >= 1U << 14 ? u64 : u32;
  const unsigned half = wide.bits / 2U;
  value total = builder::unshare(constant_in(b, wide));
  value upper = b.constant(wide, 0);
  value fits = b.constant(boolean, 1);
  std::uint64_t slack = 3 + (hole_limit_ >> 16);
  for (const term& each : terms_) {
    const value index = each.is_signed ? sresize(each.index, wide) : uresize(each.index, wide);
    total = index * each.scale + total;
    if (strides >= 1U << 30 && each.scale >= 1U << 16) {
      // Only a step of under 2^56 bytes can be taken back by another.
      fits = fits & (index + (1U << 24) < 1U << 25);
      slack += 1U << 24;
      continue;
    }
    if (each.index.type().bits == wide.bits)
      upper = (each.is_signed ? sshr(index, half) : index >> half) * each.scale + upper;
    slack += each.scale;
  }
  if (wide == u32 || has_wide) {
    const std::uint64_t centre = slack - sign_extended(constant_ >> half, 64 - half);
    fits = fits & ((wide == u32 ? total >> half : like(total, 0)) + centre - upper < 2 * slack);
  }
  const value within = total < uresize(usub_sat(size, bytes - 1), wide);
  return {of(uresize(total, u32), 1), fits & within};
}

byte_offset byte_offset::saturated(builder& b, std::uint32_t bytes, std::uint32_t unit) const {
  const checked at = check(b, b.constant(u32, UINT32_MAX), bytes);
  const std::uint64_t last = ((1ULL << 32) - round_up(bytes, unit)) / unit;
  return of(select(at.fits, at.offset.compute(b, unit, false), last), unit);
}

std::optional<byte_offset> byte_offset::clamped() const {
  constexpr std::uint32_t margin = 1U << 26;
  const auto is_awkward = [&](const term& each) {
    return each.scale > 1U << 20 || (each.is_signed && terms_.size() > 1);
  };
  if (terms_.empty() || terms_.size() > 4 || !is_below(margin) || std::ranges::any_of(terms_, is_awkward))
    return std::nullopt;
  byte_offset made = wrapped();
  std::uint32_t reach = 1U << 31;
  for (term& each : made.copy_terms(terms_[0].index.builder(), 0)) {
    const std::uint32_t last = (reach + margin) / each.scale & ~31U;
    const std::uint32_t bias = each.is_signed ? last / 2 : 0;
    each = {uresize(umin(each.index + bias, last), u32), each.scale, false};
    made.constant_ -= std::uint64_t{bias} * each.scale;
    reach = 1U << 29;
  }
  return made;
}

}  // namespace shlower

// ---- shlower/pass/plan.hpp
// What stages decide once every instruction has been recorded. Planning does not change the shader.

#include <array>
#include <cstddef>
#include <span>

namespace shlower {

// Stages plan in order, so each sees what the earlier ones decided.
class planning {
 public:
  planning(std::span<resource_declaration> resources, detail::function_ref<void(const refusal&)> refuse)
      : resources_(resources), refuse_(refuse) {}

  std::span<const resource_declaration> resources() const { return resources_; }

  void refuse(const refusal& why) const { refuse_(why); }

  // Changing a kind's representation also refuses every escape of that kind.
  void represent(resource_kind kind, representation form) { forms_[static_cast<std::size_t>(kind)] = form; }
  representation form_of(resource_kind kind) const { return forms_[static_cast<std::size_t>(kind)]; }

  // For a stage's `start`: later stages see these resources as the other kind.
  void redeclare(resource_kind from, resource_kind to) {
    for (resource_declaration& each : resources_) each.kind = each.kind == from ? to : each.kind;
  }

  pipeline_facts facts;

 private:
  std::span<resource_declaration> resources_;
  detail::function_ref<void(const refusal&)> refuse_;
  std::array<representation, resource_kind_count> forms_{};
};

// The same, for a stage that has to look at the host.
template <class Host>
class planner : public planning {
 public:
  planner(Host& host, const planning& common) : planning(common), host_(host) {}

  // For reading only.
  Host& host() const { return host_; }

 private:
  Host& host_;
};

// What a stage's `plan` returns. One that withdraws rewrites nothing.
enum class participation : bool { withdraw, take_part };

}  // namespace shlower

// ---- shlower/pass/pass.hpp
// What a pass is. docs/passes.md explains each member with examples.
//
// A pass holds options. Its `start(planner)` makes the stage that holds the state of one run; without
// it, the stage is a copy of the pass. A stage may have:
//   rewrite(b, op)           a rule, whose ops go to the later stages
//   matches(op)              whether the rule applies
//   amend(op)                adjusts an op that passes by, without being a reason to rewrite its instruction
//   answer(question, about)  serves the rules' `ask` and `later`
//   plan(planner)            may refuse, change a kind's representation, or withdraw
//   declare(host)            adds declarations, once every plan has succeeded
//   is_narrowed()            whether `matches` and `amend` now take less than they can; `plan` may turn it on
// and these constants:
//   name
//   is_pure                  its rules depend only on the op, the options, the facts and the answers. Then their
//                            tapes have holes and are kept; else they run for each instruction, and again after
//                            `declare`.
//   only_changes_form        it has nothing to do where the host `is_represented` already
//   leaves_none              an op that it matches must not reach the host

#include <optional>
#include <type_traits>

namespace shlower {

namespace detail {

template <class Stage, class Op>
concept has_rule = requires(Stage& stage, builder& b, const Op& op) {
  stage.rewrite(b, op);
};

template <class Stage, class Op>
concept amends = requires(Stage& stage, const Op& op) {
  stage.amend(op);
};

template <class Stage, class List = vocabulary>
inline constexpr bool takes_an_op = false;
template <class Stage, template <class> class... Ops>
inline constexpr bool takes_an_op<Stage, op_list<Ops...>> =
    ((has_rule<Stage, Ops<value>> || amends<Stage, Ops<value>>) || ...);

SHLOWER_MEMBER_NAME(rewrite);
SHLOWER_MEMBER_NAME(start);
SHLOWER_MEMBER_NAME(plan);
SHLOWER_MEMBER_NAME(declare);

template <class Pass>
inline constexpr bool is_pass = [] {
  if constexpr (std::is_class_v<Pass> && std::is_copy_constructible_v<Pass>) {
    return takes_an_op<Pass> || std::is_final_v<Pass> ||
           (!names_rewrite<Pass> && (names_start<Pass> || names_plan<Pass> || names_declare<Pass>));
  }
  return false;
}();
template <class Pass>
inline constexpr bool is_pass<std::optional<Pass>> = is_pass<Pass>;

}  // namespace detail

// A struct with a rule that takes one of the ops; or one with no rule that starts a stage, plans or declares.
// What `when` gives is a pass too.
template <class Pass>
concept pass = detail::is_pass<Pass>;

// The pass if `wanted`, else nothing: a choice made at run time.
template <class Pass>
std::optional<Pass> when(bool wanted, const Pass& chosen) {
  return wanted ? std::optional(chosen) : std::nullopt;
}

}  // namespace shlower

// ---- shlower/engine/legalize.hpp
// The last stage of every pipeline. It fits the ops that passes emit to what the host can do, and
// never touches an instruction that no pass wanted.

#include <string_view>
#include <type_traits>

namespace shlower::detail {

struct legalize {
  static constexpr std::string_view name = "legalize";
  static constexpr bool is_pure = true;
  static constexpr bool only_changes_form = true;

  bool is_limited;
  bool reads_rows;
  bool reads_whole_descriptors;

  template <class Host>
  static legalize for_host() {
    using handle = value_t<Host>;
    return {offers<Host>(capability::access_limits),
            !emits<Host, load_ubo<handle>> && emits<Host, load_ubo_row<handle>>, emits<Host, read_descriptor<handle>>};
  }

  template <class Op>
  bool matches(const Op& op) const {
    if constexpr (descriptor_read<Op>) {
      return reads_whole_descriptors;
    } else if constexpr (requires { op.offset; }) {
      return is_limited || op.offset.can_overflow() || (reads_rows && std::is_same_v<Op, load_ubo<value>>);
    }
    return is_limited;
  }

  value rewrite(builder& b, const load_ubo<value>& load) const;
  static value rewrite(builder& b, const load_ssbo<value>& op);
  static void rewrite(builder& b, const store_ssbo<value>& op);
  static value rewrite(builder& b, const atomic_ssbo<value>& op);
  static value rewrite(builder& b, const load_global<value>& op);
  static void rewrite(builder& b, const store_global<value>& op);
  static value rewrite(builder& b, const atomic_global<value>& op);
  static value rewrite(builder& b, const read_image_word<value>& read);
  static value rewrite(builder& b, const read_sampler_word<value>& read);
  static value rewrite(builder& b, const read_texel_buffer<value>& read);
};

}  // namespace shlower::detail


// ---- shlower/engine/attributes.hpp
// The plain fields of ops as bits, for keys. Each struct is taken apart by a structured binding, so that
// a new member cannot be forgotten.

#include <cstdint>
#include <type_traits>

namespace shlower::detail {

// Calls `put(bits, count)` for each member, with at most 32 bits.
template <class T>
SHLOWER_INLINE inline void for_each_attribute(const T& given, auto&& put) {
  const auto each = [&](const auto&... members) SHLOWER_INLINE { (for_each_attribute(members, put), ...); };
  if constexpr (std::is_same_v<T, bool>) {
    put(given ? 1U : 0U, 1U);
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    static_assert(sizeof(T) <= 4);
    put(static_cast<std::uint32_t>(given), 8 * unsigned{sizeof(T)});
  } else if constexpr (std::is_same_v<T, type>) {
    put(type_word(given), 24U);
  } else if constexpr (std::is_same_v<T, memory_access>) {
    const auto& [flags, scope, order, failure_order, host_bits] = given;
    each(flags, scope, order, failure_order, host_bits);
  } else if constexpr (std::is_same_v<T, image_shape>) {
    const auto& [dimension, arrayed, multisampled] = given;
    each(dimension, arrayed, multisampled);
  } else if constexpr (requires { given.begin(); }) {
    for (const auto& element : given) each(element);
  } else {
    const auto& [first, second] = given;
    each(first, second);
  }
}

}  // namespace shlower::detail

// ---- shlower/engine/fold.hpp
// Constant folding. Floating-point arithmetic is left to the target, whose rounding may differ.

#include <algorithm>
#include <array>
#include <bit>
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

// For an op that `fold_binary` takes, or a selection.
constexpr std::uint64_t fold(alu_op op, type to, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  if (op == alu_op::select) return a != 0 ? b : c;
  return fold_binary(op, a, b).value_or(0) & low_bits(to.bits);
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
  using enum alu_op;
  if (op == imul || op == udiv) return b == 1;
  if (op == iand) return b == low_bits(bits);
  if (op == fmul) return bits == 32 && b == std::bit_cast<std::uint32_t>(1.0F);
  constexpr std::array unchanged_by_zero{iadd, isub, ior, ixor, ishl, ushr, sshr, umax, usub_sat, offset_address};
  return b == 0 && std::ranges::find(unchanged_by_zero, op) != unchanged_by_zero.end();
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

// ---- shlower/util/word_map.hpp
// A hash map from any number of words to a few more. Entries never move, and all are dropped in one step.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace shlower::detail {

// Anything that is trivially copyable, to and from words.
template <class T>
inline constexpr std::size_t words_in = (sizeof(T) + 7) / 8;  // NOLINT(bugprone-sizeof-expression)

template <class T>
SHLOWER_INLINE inline void put_words(std::uint64_t* to, const T& item) {
  to[words_in<T> - 1] = 0;
  std::memcpy(to, &item, sizeof(item));  // NOLINT(bugprone-sizeof-expression)
}

template <class T>
SHLOWER_INLINE inline T from_words(const std::uint64_t* words) {
  struct {
    std::byte all[sizeof(T)];  // NOLINT(*-avoid-c-arrays,bugprone-sizeof-expression)
  } bytes;
  std::memcpy(&bytes, words, sizeof(bytes));
  return std::bit_cast<T>(bytes);
}

inline std::uint64_t word_for(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
template <class T>
T* pointer_in(std::uint64_t word) {
  return reinterpret_cast<T*>(static_cast<std::uintptr_t>(word));
}

class word_map {
 public:
  word_map() = default;
  word_map(const word_map&) = delete;
  word_map& operator=(const word_map&) = delete;

  struct entry {
    std::uint64_t* words;  // not initialized, if it is new
    bool is_new;
  };

  // The entry for the key `word_at(0)` to `word_at(size - 1)`. A new one has room for `count` words.
  SHLOWER_INLINE entry find_or_add(std::size_t size, auto&& word_at, std::size_t count) {
    std::uint64_t hash = 0;
    SHLOWER_UNROLL
    for (std::size_t i = 0; i < size; ++i) hash = std::rotl(hash, 23) + (word_at(i) ^ seed_) * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    const std::uint64_t tag = (hash & hash_bits) | generation_;
    for (auto at = static_cast<std::size_t>(hash >> 32);; ++at) {
      bucket& found = buckets_[at & mask_];
      if (found.tag == tag && found.key[0] == size) [[likely]] {
        std::size_t same = 0;
        while (same < size && found.key[same + 1] == word_at(same)) ++same;
        if (same == size) return {found.key + size + 1, false};
      } else if (static_cast<std::uint32_t>(found.tag) != generation_) {
        std::uint64_t* key = add(found, tag, size, count);
        SHLOWER_UNROLL
        for (std::size_t i = 0; i < size; ++i) key[i] = word_at(i);
        return {key + size, true};
      }
    }
  }
  SHLOWER_INLINE entry find_or_add(std::span<const std::uint64_t> key, std::size_t count) {
    return find_or_add(
        key.size(), [key](std::size_t i) SHLOWER_INLINE { return key[i]; }, count);
  }

  void clear() {
    // The next use is likely to be as dense, and buckets come into the cache faster in order than at random.
    for (std::size_t at = 0; at < mask_ && 16 * size_ > mask_; at += 4) SHLOWER_PREFETCH(buckets_ + at);
    if (++generation_ == 0) std::fill_n(buckets_, mask_ + 1, bucket{}), generation_ = 1;
    memory_.rewind({});
    size_ = 0;
  }

  std::size_t bytes() const { return memory_.bytes() + many_.size() * sizeof(bucket); }

 protected:
  static constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;

 private:
  static constexpr std::uint64_t hash_bits = ~std::uint64_t{UINT32_MAX};

  struct bucket {
    std::uint64_t tag;  // the hash's upper half, and the generation that it is filled in
    std::uint64_t* key;
  };

  SHLOWER_INLINE std::uint64_t* add(bucket& empty, std::uint64_t tag, std::size_t size, std::size_t count) {
    std::uint64_t* key = memory_.words(1 + size + count);
    key[0] = size;
    empty = {tag, key};
    if (++size_ > (mask_ < 1 << 14 ? mask_ / 4 + 4 : mask_ / 2)) grow();  // sparse while that is cheap
    return key + 1;
  }

  SHLOWER_NOINLINE void grow() {
    std::vector<bucket> old(4 * (mask_ + 1));
    old.swap(many_);
    const std::span<const bucket> filled(buckets_, mask_ + 1);
    buckets_ = many_.data();
    mask_ = many_.size() - 1;
    for (const bucket& each : filled) {
      if (static_cast<std::uint32_t>(each.tag) != generation_) continue;
      auto at = static_cast<std::size_t>(each.tag >> 32);
      while (buckets_[at & mask_].key) ++at;
      buckets_[at & mask_] = each;
    }
  }

  std::array<bucket, 16> few_{};
  std::vector<bucket> many_;
  bucket* buckets_ = few_.data();
  arena memory_;
  std::uint64_t seed_ = word_for(this) * golden_ratio;  // so that a shader cannot choose constants that all collide
  std::size_t mask_ = few_.size() - 1;
  std::size_t size_ = 0;
  std::uint32_t generation_ = 1;
};

// The same where a few keys are looked up again and again, none of which starts with another. A weak hash
// remembers their entries.
class hot_word_map : word_map {
 public:
  using word_map::bytes;

  SHLOWER_INLINE entry find_or_add(std::span<const std::uint64_t> key, std::size_t count) {
    const std::size_t size = key.size();
    const std::uint64_t hash = ((key[0] * golden_ratio + key[size / 2]) * golden_ratio + key[size - 1]) * golden_ratio;
    std::uint64_t*& recent = recent_[static_cast<std::size_t>(hash >> 56)];
    if (!recent) return search(key, count, recent);
    for (std::size_t i = 0; i != size; ++i) {
      if (recent[i] != key[i]) return search(key, count, recent);
    }
    return {recent + size, false};
  }

 private:
  SHLOWER_NOINLINE entry search(std::span<const std::uint64_t> key, std::size_t count, std::uint64_t*& recent) {
    const entry found = word_map::find_or_add(key, count);
    recent = found.words - key.size();
    return found;
  }

  std::array<std::uint64_t*, 256> recent_{};
};

}  // namespace shlower::detail

// ---- shlower/engine/tape.hpp
// What the rules emit for one shape of op, as steps that can be replayed with other operands.
//
// A tape has a frame of words. The first are the operands of the instruction being replayed; the rest
// are literals and the steps' results. A number takes one word, and a host's value as many as it needs.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace shlower::detail {

// A place in the frame. On a tape, an op has these for its operands, holes and layouts.
enum class slot : std::uint32_t {};

}  // namespace shlower::detail

template <>
struct shlower::field_types<shlower::detail::slot> {
  using offset = detail::slot;
  using immediate = detail::slot;
  using layout = detail::slot;
};

namespace shlower::detail {

// `a`, `b` and `c` are slots, unless noted.
enum class step_kind : std::uint8_t {
  end,

  // On numbers. These emit nothing.
  multiply_add,  // in 32 bits
  fold,          // any other op
  answer,        // of the stage numbered `c`, to the question in `a` about `b`

  at_entry,     // runs the steps in `data` there
  hoist,        // likewise for the `prologue` in `data`, unless this function has its results
  look_up,      // skips two steps if their result is visible; the key is the `a` slots in `data`
  look_up_one,  // the same, where only `c` varies; `b` and the next slot have the last entry, and its `c`
  remember,     // `a` is a `visibility`
  forget,       // the entries that the prologue in `data`, or else `b`, has from another function

  constant,
  alu1,
  alu2,
  alu3,
  add_constant,  // `b` is a number, which may be zero
  freeze,
  vector,     // of the `a` slots in `data`
  lane,       // number `b`
  aggregate,  // of the `a` slots in `data`; `b` holds the layout
  part,       // number `c`; likewise
  copy,
  host,  // `data` is a `host_step`

  begin_if,
  begin_else,
  end_if,
  phi,
  begin_loop,  // `data` is a `signature`, and the results are in a row
  end_loop,    // likewise; `a` says whether to go on
  call,        // `data` is a `signature`
};

enum class visibility : std::uint8_t { nowhere, scope, function };

struct step {
  step_kind kind = step_kind::end;
  alu_op op{};
  type to{};
  type from{};
  std::uint32_t result = 0;
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  const void* data = nullptr;  // of an ALU step, the host's model
};

// An op for the host. The op itself follows in a derived struct.
struct host_step {
  using function = void (*)(void* player, const step&, std::uint64_t* frame);

  function run;
  function run_last;  // for the step whose result replaces the instruction
};

struct tape;

struct signature {
  std::span<const type> types;
  std::span<const std::uint32_t> operands;
  const tape* routine = nullptr;
};

// The steps that are the same throughout a function, given the numbers in `inputs`.
struct prologue {
  const step* steps;
  std::span<const std::uint32_t> inputs;
  std::span<const std::uint32_t> outputs;

  // The inputs and outputs of recent runs in this function, each in a row that its inputs choose.
  static constexpr std::size_t rows = 16;
  std::uint64_t* recent;
  std::uint32_t filled_rows = 0;
};

// A tape holds only where its stages answer as they did when it was recorded.
struct premise {
  std::uint64_t question;
  std::uint32_t stage;
  std::uint32_t about;
  std::uint32_t answer;
  bool is_operand;  // `about` is the slot of an operand

  friend bool operator==(const premise&, const premise&) = default;
};

struct shape;

struct tape {
  static constexpr std::uint32_t least_operand_words = 4;  // so that most are copied without a loop

  shape* owner = nullptr;
  tape* next = nullptr;    // of the same shape
  std::uint64_t mode = 0;  // which stages took part
  std::span<const premise> premises{};
  const step* setup = nullptr;  // what no operand leads to
  std::uint64_t function = 0;   // the last one that has run it
  const step* steps = nullptr;
  std::uint64_t* frame = nullptr;
  std::uint32_t operand_words = 0;
  std::uint32_t result = 0;
  std::uint32_t growth = 0;    // the ops that reach the host, arithmetic aside
  std::uint32_t ran = 0;       // a bit for each stage whose rule ran; with none, the instruction is left alone
  std::uint32_t involved = 0;  // and for each that took or would have taken an op
  bool yields_value = false;
  bool is_kept = false;  // else it serves one instruction
};

// An operand that has to be computed first: a lane of a value, or the index into an array of arrays.
struct derived_operand {
  value result;
  value from;
  std::uint32_t lane;
  std::span<const outer_index<value>> outer;
};

struct known_sum {
  std::uint64_t whole;  // its slot
  std::array<value, 2> parts;
};

// The copy of a layout, and the slot that holds the shader's own.
struct layout_operand {
  const layout* copy;
  std::uint32_t original;
};

// An op without its operands. It is self-contained, so that it can be recorded in any later shader.
struct shape {
  tape* tapes = nullptr;
  op_ref op{};
  std::span<const derived_operand> derived{};
  std::span<const known_sum> sums{};
  std::span<const layout_operand> layouts{};
  tape unkept{};  // stands for a tape that has to be recorded for each instruction
};

}  // namespace shlower::detail

// ---- shlower/engine/stage.hpp
// A stage's rules behind plain function pointers, so that the recorder need not know the passes.

#include <array>
#include <cstdint>
#include <string_view>

namespace shlower::detail {

struct rule {
  using action = value (*)(void* stage, builder&, const void* op);

  bool (*matches)(const void* stage, const void* op) = nullptr;  // null if it always does
  action rewrite = nullptr;
  action amend = nullptr;
};

struct stage_table {
  std::string_view name = "unnamed pass";
  bool is_pure = false;
  bool leaves_none = false;
  std::uint32_t (*answer)(void* stage, std::uint64_t question, std::uint32_t about) = nullptr;
  std::array<rule, vocabulary::size> rules{};
};

struct stage_ref {
  void* stage;  // null if it takes no part
  const stage_table* table;

  std::uint32_t answer(std::uint64_t question, std::uint32_t about) const {
    return table->answer(stage, question, about);
  }

  bool matches(op_ref op) const {
    const rule& found = table->rules[op.number];
    return stage && found.rewrite && (!found.matches || found.matches(stage, op.op));
  }
};

// Gives a void action's result as a value that does not exist.
template <class Op>
value result_of(auto&& action) {
  if constexpr (yields_value<Op>) {
    return action();
  } else {
    action();
    return {};
  }
}

template <class Stage, class Op>
constexpr rule rule_for() {
  rule made;
  if constexpr (has_rule<Stage, Op>) {
    made.rewrite = [](void* stage, builder& b, const void* op) {
      return result_of<Op>([&] { return static_cast<Stage*>(stage)->rewrite(b, *static_cast<const Op*>(op)); });
    };
    if constexpr (requires(const Stage& stage, const Op& op) { stage.matches(op); }) {
      made.matches = [](const void* stage, const void* op) -> bool {
        return static_cast<const Stage*>(stage)->matches(*static_cast<const Op*>(op));
      };
    }
  }
  if constexpr (amends<Stage, Op>) {
    made.amend = [](void* stage, builder& b, const void* op) {
      return result_of<Op>([&] { return b.emit(static_cast<Stage*>(stage)->amend(*static_cast<const Op*>(op))); });
    };
  }
  return made;
}

template <class Stage, template <class> class... Ops>
constexpr stage_table table_for(op_list<Ops...> /*all*/) {
  stage_table made{.rules = {rule_for<Stage, Ops<value>>()...}};
  if constexpr (requires { Stage::name; }) made.name = Stage::name;
  if constexpr (requires { Stage::is_pure; }) made.is_pure = Stage::is_pure;
  if constexpr (requires { Stage::leaves_none; }) made.leaves_none = Stage::leaves_none;
  if constexpr (requires(Stage & stage) { stage.answer(std::uint64_t{}, std::uint32_t{}); }) {
    made.answer = [](void* stage, std::uint64_t question, std::uint32_t about) -> std::uint32_t {
      return static_cast<Stage*>(stage)->answer(question, about);
    };
  }
  return made;
}

template <class Stage>
inline constexpr stage_table table_of = table_for<Stage>(vocabulary{});

// The shape's tape for these stages and operands, if there is one. Asking is also how stages learn of the instruction.
SHLOWER_INLINE inline tape* find_tape(const shape& wanted, std::uint64_t mode, const stage_ref* stages,
                                      const std::uint64_t* operands) {
  const auto holds = [&](const tape& candidate) SHLOWER_INLINE {
    for (const premise& each : candidate.premises) {  // NOLINT(readability-use-anyofallof): that is not inlined
      const auto about = each.is_operand ? static_cast<std::uint32_t>(operands[each.about]) : each.about;
      if (stages[each.stage].answer(each.question, about) != each.answer) return false;
    }
    return true;
  };
  tape* found = wanted.tapes;
  while (found && (found->mode != mode || !holds(*found))) found = found->next;
  return found;
}

}  // namespace shlower::detail

// ---- shlower/engine/player.hpp
// Replays tapes on a host. Recording has refused whatever would need a member that the host lacks.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace shlower::detail {

// What players use, one after another.
template <class Host>
struct player_memory {
  word_map values;  // those of one function that may be reused
  word_map functions;
  std::uint64_t function_count = 0;
  std::vector<value_t<Host>> list;
  std::array<std::vector<path_step<value_t<Host>>>, 2> paths;
};

template <class Host>
class player {
  using handle = value_t<Host>;
  static constexpr std::size_t value_words = words_in<handle>;

 public:
  player(Host& host, player_memory<Host>& memory, const stage_ref* stages)
      : host_(host), memory_(memory), stages_(stages) {
    memory_.functions.clear();
    begin_function(0);
  }

  // The operands are in the tape's frame.
  SHLOWER_INLINE void replace(const instruction_t<Host>& old, const scope& where, tape& with) {
    if (where.function != function_) begin_function(where.function);
    here_ = &where;
    instruction_ = &old;
    host_.insert_before(old);
    if (with.function != memory_.function_count) set_up(with);
    play_here(with.steps, with.frame);
    if (offers<Host>(capability::overwriting) && is_overwritten_) return void(is_overwritten_ = false);
    with.yields_value ? void(host_.replace(old, from_words<handle>(with.frame + with.result)))
                      : void(host_.remove(old));
  }

  // For host steps.
  Host& host() const { return host_; }
  const instruction_t<Host>& instruction() const { return *instruction_; }
  void note_overwritten() { is_overwritten_ = true; }

  // An op has at most two paths, so they take turns.
  std::vector<path_step<handle>>& spare_path() {
    memory_.paths[0].swap(memory_.paths[1]);
    memory_.paths[0].clear();
    return memory_.paths[0];
  }

 private:
  void begin_function(std::uint32_t number) {
    memory_.values.clear();
    ++memory_.function_count;
    function_ = number;
  }

  SHLOWER_NOINLINE void set_up(tape& next) {
    next.function = memory_.function_count;
    play(next.setup, next.frame);
  }

  // For the steps that run once in a function.
  SHLOWER_NOINLINE void play(const step* next, std::uint64_t* frame) { play_here(next, frame); }

  SHLOWER_INLINE void play_here(const step* next, std::uint64_t* frame) {
    const auto in = [&](std::uint32_t at) SHLOWER_INLINE { return from_words<handle>(frame + at); };
    std::uint64_t* entry = nullptr;  // between `look_up` and `remember`
    for (;; ++next) {
      const step& s = *next;
      const auto result = [&]() SHLOWER_INLINE { return frame + s.result; };
      switch (s.kind) {
        case step_kind::end: return;
        case step_kind::multiply_add: *result() = (frame[s.a] * frame[s.b] + frame[s.c]) & UINT32_MAX; break;
        case step_kind::answer:
          *result() = stages_[s.c].answer(frame[s.a], static_cast<std::uint32_t>(frame[s.b]));
          break;
        case step_kind::hoist: hoist(*static_cast<prologue*>(const_cast<void*>(s.data)), frame); break;
        case step_kind::look_up:
          entry = find_entry(s, frame);
          if (reuse(entry, result())) next += 2;
          break;
        case step_kind::look_up_one:
          if (frame[s.b] == 0 || frame[s.b + 1] != frame[s.c]) {
            frame[s.b] = word_for(find_entry(s, frame));
            frame[s.b + 1] = frame[s.c];
          }
          entry = pointer_in<std::uint64_t>(frame[s.b]);
          if (reuse(entry, result())) next += 2;
          break;
        case step_kind::remember: remember(static_cast<visibility>(s.a), entry, result()); break;
        case step_kind::constant: put_words<handle>(result(), host_.constant(s.to, frame[s.a])); break;
        case step_kind::alu1: put_words(result(), arithmetic(s, std::array{in(s.a)})); break;
        case step_kind::alu2: put_words(result(), arithmetic(s, std::array{in(s.a), in(s.b)})); break;
        case step_kind::alu3: put_words(result(), arithmetic(s, std::array{in(s.a), in(s.b), in(s.c)})); break;
        case step_kind::add_constant: {
          const std::uint64_t bits = frame[s.b];
          const type of = s.op == alu_op::offset_address ? u32 : s.to;
          put_words(result(),
                    bits == 0 ? in(s.a) : arithmetic(s, std::array{in(s.a), handle(host_.constant(of, bits))}));
          break;
        }
        case step_kind::lane:
          if constexpr (emits<Host, extract_lane<handle>>)
            put_words<handle>(result(), host_.emit(extract_lane<handle>{in(s.a), s.b, s.to}));
          break;
        case step_kind::host: static_cast<const host_step*>(s.data)->run(this, s, frame); break;
        default: play_rare(s, frame);
      }
    }
  }

  SHLOWER_NOINLINE void play_rare(const step& s, std::uint64_t* frame) {
    [[maybe_unused]] const auto in = [&](std::uint32_t at) { return from_words<handle>(frame + at); };
    [[maybe_unused]] const auto give = [&](handle made) { put_words(frame + s.result, made); };
    [[maybe_unused]] const auto listed = [&] {
      return gather({static_cast<const std::uint32_t*>(s.data), s.a}, frame);
    };
    [[maybe_unused]] const auto node = [&] { return pointer_in<const layout>(frame[s.b]); };
    switch (s.kind) {
      case step_kind::fold: frame[s.result] = fold(s.op, s.to, frame[s.a], frame[s.b], frame[s.c]); return;
      case step_kind::forget:
        if (s.data) static_cast<prologue*>(const_cast<void*>(s.data))->filled_rows = 0;
        if (!s.data) frame[s.b] = 0;
        return;
      case step_kind::at_entry: return play_at_entry(static_cast<const step*>(s.data), frame);
      case step_kind::copy: return give(in(s.a));
      case step_kind::freeze:
        if constexpr (offers<Host>(capability::poison)) give(host_.freeze(in(s.a)));
        return;
      case step_kind::vector:
        if constexpr (emits<Host, compose_vector<handle>>) give(host_.emit(compose_vector<handle>{listed(), s.to}));
        return;
      case step_kind::aggregate:
        if constexpr (emits<Host, compose_aggregate<handle>>)
          give(host_.emit(compose_aggregate<handle>{listed(), node()}));
        return;
      case step_kind::part:
        if constexpr (emits<Host, extract_part<handle>>) give(host_.emit(extract_part<handle>{in(s.a), s.c, node()}));
        return;
      case step_kind::call:
        if constexpr (offers<Host>(capability::functions))
          give(call(*static_cast<const signature*>(s.data), s.to, frame));
        return;
      default:
        if constexpr (offers<Host>(capability::branches)) play_control(s, frame);
    }
  }

  void play_control(const step& s, std::uint64_t* frame) {
    const auto in = [&](std::uint32_t at) { return from_words<handle>(frame + at); };
    if (s.kind == step_kind::begin_if) host_.begin_if(in(s.a));
    if (s.kind == step_kind::begin_else) host_.begin_else();
    if (s.kind == step_kind::end_if) host_.end_if();
    if (s.kind == step_kind::phi) put_words<handle>(frame + s.result, host_.phi(s.to, in(s.a), in(s.b)));
    if constexpr (offers<Host>(capability::loops)) {
      if (s.kind != step_kind::begin_loop && s.kind != step_kind::end_loop) return;
      const auto& loop = *static_cast<const signature*>(s.data);
      const std::span<handle> carried = gather(loop.operands, frame);
      if (s.kind == step_kind::end_loop) return void(host_.end_loop(std::span<const handle>(carried), in(s.a)));
      host_.begin_loop(loop.types, carried);
      scatter(carried, frame + s.result);
    }
  }

  template <std::size_t N>
  SHLOWER_INLINE handle arithmetic(const step& s, const std::array<handle, N>& operands) {
    const alu<handle> op{s.op, s.to, operands, s.from};
    if constexpr (offers<Host>(capability::prepared_steps)) {
      return host_.stamp(*static_cast<const decltype(host_.prepare(op))*>(s.data), op);
    } else {
      return host_.emit(op);
    }
  }

  std::span<handle> gather(std::span<const std::uint32_t> slots, const std::uint64_t* frame) {
    memory_.list.clear();
    for (const std::uint32_t at : slots) memory_.list.push_back(from_words<handle>(frame + at));
    return memory_.list;
  }
  static void scatter(std::span<const handle> values, std::uint64_t* row) {
    for (std::size_t i = 0; i < values.size(); ++i) put_words(row + i * value_words, values[i]);
  }

  // An entry is the interval of scopes that see a value, and the value.
  SHLOWER_INLINE bool reuse(const std::uint64_t* entry, std::uint64_t* result) const {
    if (static_cast<std::uint32_t>(entry[0]) > here_->enter || entry[0] >> 32 < here_->leave) return false;
    std::copy_n(entry + 1, value_words, result);
    return true;
  }

  SHLOWER_NOINLINE std::uint64_t* find_entry(const step& s, std::uint64_t* frame) {
    const auto* key = static_cast<const std::uint32_t*>(s.data);
    const auto word_at = [=](std::size_t i) SHLOWER_INLINE { return frame[key[i]]; };
    // Most keys are an op and two operands, and a constant size unrolls the loops.
    const auto [entry, is_new] = s.a == 3 ? memory_.values.find_or_add(3, word_at, 1 + value_words)
                                          : memory_.values.find_or_add(s.a, word_at, 1 + value_words);
    if (is_new) entry[0] = UINT32_MAX;
    return entry;
  }

  SHLOWER_INLINE void remember(visibility reach, std::uint64_t* entry, const std::uint64_t* made) const {
    if (reach == visibility::nowhere) return;
    const scope where = reach == visibility::scope ? *here_ : scope{};
    entry[0] = std::uint64_t{where.leave} << 32 | where.enter;  // NOLINT(clang-analyzer-core.NullDereference)
    std::copy_n(made, value_words, entry + 1);
  }

  // Running a prologue again emits nothing new, so this only saves time.
  SHLOWER_INLINE void hoist(prologue& wanted, std::uint64_t* frame) {
    const std::uint64_t mixed = frame[wanted.inputs.front()] * 7 + (frame[wanted.inputs.back()] >> 4);
    const auto row = static_cast<std::size_t>(mixed % prologue::rows);
    std::uint64_t* words = wanted.recent + row * (wanted.inputs.size() + wanted.outputs.size());
    if ((wanted.filled_rows >> row & 1) == 0) return hoist_anew(wanted, frame, row, words);
    const std::uint64_t* next = words;
    for (const std::uint32_t at : wanted.inputs) {
      if (frame[at] != *next++) return hoist_anew(wanted, frame, row, words);
    }
    for (const std::uint32_t at : wanted.outputs) frame[at] = *next++;
  }

  SHLOWER_NOINLINE void hoist_anew(prologue& wanted, std::uint64_t* frame, std::size_t row, std::uint64_t* words) {
    play_at_entry(wanted.steps, frame);
    wanted.filled_rows |= 1U << row;
    for (const std::uint32_t at : wanted.inputs) *words++ = frame[at];
    for (const std::uint32_t at : wanted.outputs) *words++ = frame[at];
  }

  void play_at_entry([[maybe_unused]] const step* steps, [[maybe_unused]] std::uint64_t* frame) {
    if constexpr (offers<Host>(capability::entry_cursor)) host_.at_entry([&] { play(steps, frame); });
  }

  // A routine is defined where a shader first calls it, once for each type of handle.
  handle call(const signature& site, type result, const std::uint64_t* frame) {
    std::vector<std::uint64_t>& name = name_;
    name.assign(1, word_for(site.routine->owner));
    if constexpr (offers<Host>(capability::typed_handles)) {
      for (std::size_t i = 0; i < site.types.size(); ++i) {
        if (site.types[i] == opaque) name.push_back(host_.opaque_type_of(from_words<handle>(frame + site.operands[i])));
      }
    }
    const auto [function, is_new] = memory_.functions.find_or_add(name, value_words);
    if (is_new) {
      const tape& body = *site.routine;
      const std::span<handle> parameters = gather(site.operands, frame);
      host_.begin_function(site.types, parameters, result);
      scatter(parameters, body.frame);
      play(body.setup, body.frame);
      play(body.steps, body.frame);
      put_words<handle>(function, host_.end_function(from_words<handle>(body.frame + body.result)));
    }
    return host_.call(from_words<handle>(function), std::span<const handle>(gather(site.operands, frame)), result);
  }

  Host& host_;
  player_memory<Host>& memory_;
  const stage_ref* stages_;
  const instruction_t<Host>* instruction_ = nullptr;
  const scope* here_ = nullptr;
  std::uint32_t function_ = 0;
  bool is_overwritten_ = false;
  std::vector<std::uint64_t> name_;
};

}  // namespace shlower::detail

// ---- shlower/engine/recorder.hpp
// The builder as the rest of the engine sees it: it runs the rules on a shape, and gives a tape.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace shlower {

struct trace_event {
  std::string_view instruction;  // the one being rewritten
  std::string_view stage;        // a pass's name, or "host"
  std::string_view op;           // what the stage was given
  unsigned depth;                // 0 for the instruction's own op, 1 for what its rule emitted, and so on
};

using trace_hook = std::function<void(const trace_event&)>;

namespace detail {

class recorder;

// What the recorder has to know of a type of host.
struct host_table {
  capability_set capabilities;
  std::uint32_t value_words;
  bool composes_vectors;
  bool extracts_lanes;
  bool composes_aggregates;
  bool extracts_parts;
  bool (*supports)(void* host, alu_op, type);
  const void* (*prepare)(void* host, const step& arithmetic, arena&);  // null without prepared steps
  std::array<value (*)(recorder&, void* host, const void* op), vocabulary::size> emitters;  // null for those it lacks
};

// One run over a shader.
struct run_state {
  void* host;
  std::span<const stage_ref> stages;
  function_ref<void(const refusal&)> refuse;
  std::uint64_t mode = 0;
  bool keeps_tapes = false;
  bool is_replaying = false;
  std::uint64_t serial = 0;  // what is keyed by it is not used again
  const trace_hook* trace = nullptr;
  std::string_view instruction{};
};

struct supported_op {
  alu_op op;
  type of;
  bool is_supported;
};

// All that a lowerer keeps for one type of host. It holds no handle of any shader that is read again.
struct tape_store {
  arena memory;
  hot_word_map shapes;
  word_map routines;
  word_map models;                     // of ALU steps
  std::vector<supported_op> supports;  // what the host has said

  std::size_t bytes() const { return memory.bytes() + shapes.bytes() + routines.bytes() + models.bytes(); }
};

class recorder : public builder {
 public:
  // The tape is added to the shape if it can be kept. Else it lasts until `release`.
  virtual tape& record(const run_state& run, shape& wanted, const std::uint64_t* operands) = 0;
  virtual void release() = 0;

  // For an emitter. It begins a step, names what the step uses, and then adds it.
  virtual arena& memory() = 0;
  virtual std::uint32_t begin_step() = 0;
  virtual slot use(const value& operand) = 0;
  virtual slot use_number(const value& constant) = 0;
  virtual slot use_layout(const layout* node) = 0;
  virtual void use_attribute(std::uint64_t bits) = 0;
  virtual value add_step(std::uint32_t begun, host_step& op, std::optional<type> result) = 0;

 protected:
  using builder::builder;
};

SHLOWER_FUNCTION std::unique_ptr<recorder> make_recorder(const host_table& host, const pipeline_facts& facts,
                                                         tape_store& store);

}  // namespace detail
}  // namespace shlower

// ---- shlower/util/pod_list.hpp
// A list of plain structs that starts with room of its own, so that a short one allocates nothing.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace shlower::detail {

template <class T, std::size_t Room = 24>
class pod_list {
  static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= sizeof(std::uint64_t));

 public:
  pod_list() {}  // NOLINT(modernize-use-equals-default): that would let `{}` zero the room
  pod_list(const pod_list&) = delete;
  pod_list& operator=(const pod_list&) = delete;

  SHLOWER_INLINE std::uint32_t size() const { return static_cast<std::uint32_t>(end_ - first_); }
  SHLOWER_INLINE bool empty() const { return end_ == first_; }
  SHLOWER_INLINE T& operator[](std::size_t index) const { return first_[index]; }
  SHLOWER_INLINE T& back() const { return end_[-1]; }
  SHLOWER_INLINE std::span<const T> all() const { return {first_, end_}; }
  std::size_t bytes() const { return sizeof(T) * static_cast<std::size_t>(limit_ - first_); }

  SHLOWER_INLINE void clear() { end_ = first_; }
  SHLOWER_INLINE void truncate(std::size_t count) { end_ = first_ + count; }

  SHLOWER_INLINE const T& push(T item) {
    reserve_more(1);
    return *new (end_++) T(item);
  }

  // For those who have made room. What `append` gives is not initialized.
  SHLOWER_INLINE void reserve_more(std::size_t count) {
    if (count > static_cast<std::size_t>(limit_ - end_)) [[unlikely]]
      grow(count);
  }
  SHLOWER_INLINE T* append(std::size_t count) { return std::exchange(end_, end_ + count); }
  SHLOWER_INLINE void put(T item) { *end_++ = item; }

 private:
  SHLOWER_NOINLINE void grow(std::size_t count) {
    const std::size_t used = size();
    const std::size_t room = 2 * (used + count);
    decltype(more_) larger(new std::uint64_t[(room * sizeof(T) + 7) / 8]);
    std::memcpy(larger.get(), first_, used * sizeof(T));
    more_ = std::move(larger);
    first_ = reinterpret_cast<T*>(more_.get());
    end_ = first_ + used;
    limit_ = first_ + room;
  }

  T* first_ = reinterpret_cast<T*>(room_);
  T* end_ = first_;
  T* limit_ = first_ + Room;
  std::unique_ptr<std::uint64_t[]> more_;        // NOLINT(modernize-avoid-c-arrays)
  alignas(T) std::byte room_[Room * sizeof(T)];  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace shlower::detail

// ---- shlower/engine/split_operands.hpp
// Sorts an op's operands: a value or a hole goes to the list of operands, and a literal to the key.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>

namespace shlower::detail {

struct split_state {
  pod_list<std::uint64_t, 256> key;
  pod_list<std::uint64_t, 256> operands;  // of every instruction so far
  bool makes_holes = false;
  std::uint32_t residue_mask = 0;  // these bits of a constant offset steer the rules, and so are part of the shape
  std::uint64_t serial = 0;

  // While a model is built.
  builder* b = nullptr;
  arena* memory = nullptr;
  std::size_t first_operand = 0;
  pod_list<derived_operand, 4> derived;
  pod_list<known_sum, 4> sums;
  pod_list<layout_operand, 4> layouts;

  // Enough for a list of that many items, and for the rest of an op with two short paths. The key starts with that.
  static constexpr std::size_t short_list = 8;
  SHLOWER_INLINE void reserve(std::size_t items, std::size_t value_words) {
    key.reserve_more(12 * items + 256);
    operands.reserve_more(operand_room(items, value_words));
  }
  static constexpr std::size_t operand_room(std::size_t items, std::size_t value_words) {
    return (4 * (items + 2 * short_list) + 32) * value_words;
  }

  // A constant offset's code has its residue, and says how large the rest is. That is a hole, unless the code is 0.
  static constexpr unsigned code_bits = 8;
  static constexpr std::array<std::uint8_t, 4> hole_widths{0, 0, 24, 30};

  SHLOWER_INLINE std::uint32_t code_of(std::uint64_t bytes) const {
    if (!makes_holes || bytes >> 30 != 0) return 0;
    const std::uint32_t size = bytes <= residue_mask ? 1 : (bytes >> 24 == 0 ? 2 : 3);
    return size << 6 | (static_cast<std::uint32_t>(bytes) & residue_mask);
  }
  static std::uint32_t residue_in(std::uint32_t code) { return code & 63; }
};

// What stands for an operand where no model is built.
struct nothing {};

template <class Host, bool Models>
struct operand_splitter {
  using target = std::conditional_t<Models, value, nothing>;
  using handle = value_t<Host>;

  Host& host;
  split_state& state;

  SHLOWER_INLINE void reserve(std::size_t items) const { state.reserve(items, words_in<handle>); }

  // Only a constant that steers is worth a tape of its own. Without holes, there is one for each instruction anyway.
  SHLOWER_INLINE operand<handle> look(handle given, type of, bool steers) const {
    if ((steers || !state.makes_holes) && of.lanes == 1 && of.is_integer()) {
      if (const auto bits = host.as_constant(given)) return operand<handle>::literal(*bits & low_bits(of.bits));
    }
    return given;
  }
  SHLOWER_INLINE operand<handle> look(const operand<handle>& given, type of, bool steers) const {
    if (!given.value) return operand<handle>::literal(given.bits & low_bits(of.bits));
    return given.lane ? given : look(*given.value, of, steers);
  }

  // From 1 to 3. The caller puts it in the key.
  SHLOWER_INLINE static std::uint32_t form_of(const operand<handle>& seen) {
    return seen.value ? (seen.lane ? 2 : 1) : 3;
  }

  SHLOWER_INLINE target add(const operand<handle>& seen, type of) const {
    if (!seen.value) return add_literal(seen.bits, of);
    if (!seen.lane) return add_value(*seen.value, of);
    state.key.put(*seen.lane);
    const target vector = add_value(*seen.value, of.with_lanes(max_lanes));
    const target lane = add_derived(of);
    if constexpr (Models) state.derived.push({lane, vector, *seen.lane, {}});
    return lane;
  }

  SHLOWER_INLINE target add_value(handle given, type of) const {
    if constexpr (offers<Host>(capability::overwriting)) host.retain(given);
    put_words(state.operands.append(words_in<handle>), given);
    return in_slot(state.operands.size() - words_in<handle>, of, value_form::slot);
  }

  // Room for an operand that the tape computes first.
  SHLOWER_INLINE target add_derived(type of) const {
    for (std::size_t i = 0; i < words_in<handle>; ++i) state.operands.put(0);
    return in_slot(state.operands.size() - words_in<handle>, of, value_form::slot);
  }

  SHLOWER_INLINE target add_literal(std::uint64_t bits, [[maybe_unused]] type of) const {
    state.key.put(bits);
    if constexpr (Models) return state.b->constant(of, bits);
    return {};
  }

  SHLOWER_INLINE target add_number(std::uint32_t bits) const {
    if (!state.makes_holes) return add_literal(bits, u32);
    state.operands.put(bits);
    return in_slot(state.operands.size() - 1, u32, value_form::hole);
  }

  // All of a constant offset but the residue in its code. It has type `of` if it is a literal.
  SHLOWER_INLINE target add_constant(std::uint64_t bytes, std::uint32_t code, type of) const {
    if (code == 0) return add_literal(bytes, of);
    const unsigned size = code >> 6;
    if (size > 1) state.operands.put(bytes & ~std::uint64_t{state.residue_mask});
    if constexpr (Models) {
      if (size == 1) return state.b->constant(of, 0);
      return bounded(in_slot(state.operands.size() - 1, u32, value_form::hole), state.residue_mask + 1,
                     split_state::hole_widths[size]);
    }
    return {};
  }

  // If all indices are constants, so is the flat one. It saturates.
  value flat_index(const value& result, std::span<const outer_index<value>> outer, const value& last) const {
    std::optional<std::uint64_t> flat = last.literal();
    for (const outer_index<value>& each : outer) {
      flat = flat && each.index.literal()
                 ? std::optional(std::min<std::uint64_t>(*flat + *each.index.literal() * each.stride, UINT32_MAX))
                 : std::nullopt;
    }
    if (flat) return state.b->constant(u32, *flat);
    state.derived.push({result, last, 0, outer});
    return result;
  }

  SHLOWER_INLINE target in_slot([[maybe_unused]] std::size_t at, [[maybe_unused]] type of,
                                [[maybe_unused]] value_form form) const {
    if constexpr (Models) {
      const reuse reach = form == value_form::hole ? reuse::function : reuse::none;
      return {*state.b, {at - state.first_operand, of, form, reach, 0, of.bits}};
    }
    return {};
  }
};

}  // namespace shlower::detail

// ---- shlower/engine/emitters.hpp
// Puts the ops that leave the pipeline on a tape, and hands them to the host when it is replayed.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace shlower::detail {

// What the two converters below have in common.
template <class Derived>
struct step_converter {
  auto apart(auto&& convert) { return convert(static_cast<Derived&>(*this)); }

  template <class V>
  SHLOWER_INLINE auto take_optional(const V* given, type of, bool steers) {
    auto& self = static_cast<Derived&>(*this);
    self.plain(given != nullptr);
    return given ? std::optional(self.take(field::operand_ref<V>{*given, of, steers})) : std::nullopt;
  }
};

// From the rules' values to slots.
struct slot_writer : step_converter<slot_writer> {
  using target = slot;

  recorder& out;
  std::uint64_t bits = 0;
  unsigned used = 0;

  explicit slot_writer(recorder& owner) : out(owner) {}

  slot take(const field::operand_ref<value>& given) { return out.use(given.given); }
  slot take(const field::offset_ref<byte_offset>& offset) { return out.use(offset.given.evaluate(out)); }
  slot take(const field::immediate_ref<immediate>& number) { return out.use_number(number.given.in(out)); }
  slot take(const field::layout_ref<const layout*>& node) { return out.use_layout(node.given); }

  template <template <class> class Item>
  std::span<const Item<slot>> take(std::span<const Item<value>> items) {
    std::vector<Item<slot>> made;
    for (const Item<value>& each : items) made.push_back(each.convert(*this));
    return out.memory().copy(made);
  }
  std::span<const std::uint64_t> take(std::span<const std::uint64_t> words) { return out.memory().copy(words); }

  template <class Known>
  const Known* take(const Known* known) {
    return known ? &out.memory().keep(*known) : nullptr;
  }

  void plain(const auto& given) {
    for_each_attribute(given, [&](std::uint32_t more, unsigned count) { put(more, count); });
  }
  void put(std::uint32_t more, unsigned count) {
    if (used + count > 64) {
      out.use_attribute(bits);
      bits = used = 0;
    }
    bits |= std::uint64_t{more} << used;
    used += count;
  }
};

// From slots to the host's values.
template <class Host>
struct slot_reader : step_converter<slot_reader<Host>> {
  using target = value_t<Host>;

  player<Host>& owner;
  const std::uint64_t* frame;

  SHLOWER_INLINE const std::uint64_t* at(slot given) const { return frame + static_cast<std::uint32_t>(given); }
  SHLOWER_INLINE target take(const field::operand_ref<slot>& given) const {
    return from_words<target>(at(given.given));
  }
  SHLOWER_INLINE target take(const field::offset_ref<slot>& offset) const {
    return from_words<target>(at(offset.given));
  }
  SHLOWER_INLINE std::uint32_t take(const field::immediate_ref<slot>& number) const {
    return static_cast<std::uint32_t>(*at(number.given));
  }
  const layout* take(const field::layout_ref<slot>& node) const { return pointer_in<const layout>(*at(node.given)); }
  SHLOWER_INLINE std::span<const outer_index<target>> take(std::span<const outer_index<slot>> /*flat by now*/) const {
    return {};
  }

  std::span<const path_step<target>> take(std::span<const path_step<slot>> path) {
    std::vector<path_step<target>>& made = owner.spare_path();
    for (const path_step<slot>& each : path) made.push_back(each.convert(*this));
    return made;
  }

  SHLOWER_INLINE void plain(const auto& /*given*/) const {}
};

template <class Host, class Op>
concept prepares = offers<Host>(capability::prepared_steps) &&
    requires(Host& host, const rebind_t<Op, slot>& recorded) {
  host.prepare(recorded);
};

template <class Op>
concept has_aligned_offset = requires(Op op) {
  op.offset;
  op.align;
};

// `Op` is over the host's values.
template <class Host, class Op, class Model>
struct host_step_for : host_step {
  rebind_t<Op, slot> op;
  slot more_alignment;  // to add to that of an offset
  [[no_unique_address]] Model model;

  static const host_step_for& in(const step& next) {
    return static_cast<const host_step_for&>(*static_cast<const host_step*>(next.data));
  }

  SHLOWER_INLINE Op read(player<Host>& owner, const std::uint64_t* frame) const {
    slot_reader<Host> reader{{}, owner, frame};
    Op made = convert_op(op, reader);
    if constexpr (has_aligned_offset<Op>) made.align = made.align + reader.take(field::number(more_alignment));
    return made;
  }

  SHLOWER_NOINLINE static void emit(void* erased, const step& next, std::uint64_t* frame) {
    auto& owner = *static_cast<player<Host>*>(erased);
    const auto emitted = [&]() SHLOWER_INLINE {
      if constexpr (prepares<Host, Op>) {
        return owner.host().stamp(in(next).model, in(next).read(owner, frame));
      } else {
        return owner.host().emit(in(next).read(owner, frame));
      }
    };
    if constexpr (yields_value<Op>) {
      put_words<value_t<Host>>(frame + next.result, emitted());
    } else {
      emitted();
    }
  }

  static void emit_last(void* erased, const step& next, std::uint64_t* frame) {
    if constexpr (prepares<Host, Op> && offers<Host>(capability::overwriting)) {
      auto& owner = *static_cast<player<Host>*>(erased);
      if (owner.host().can_overwrite(owner.instruction(), in(next).model)) return overwrite(owner, next, frame);
    }
    emit(erased, next, frame);
  }

  SHLOWER_NOINLINE static void overwrite(player<Host>& owner, const step& next, const std::uint64_t* frame) {
    owner.note_overwritten();
    owner.host().overwrite(owner.instruction(), in(next).model, in(next).read(owner, frame));
  }
};

template <class Host, class Op>
value record_emit(recorder& out, [[maybe_unused]] void* host, const void* erased) {
  const auto& op = *static_cast<const rebind_t<Op, value>*>(erased);
  const std::uint32_t begun = out.begin_step();
  slot_writer writer(out);
  writer.put(op_traits<Op>::number, 8);
  rebind_t<Op, slot> recorded = convert_op(op, writer);
  slot more_alignment{};
  if constexpr (has_aligned_offset<Op>) {
    const bool knows_more = op.offset.hole().exists() && op.align == op.offset.align();
    if (knows_more) recorded.align = op.offset.align_without_hole();
    more_alignment = out.use_number(knows_more ? op.offset.hole() : out.constant(u32, 0));
  }
  out.use_attribute(writer.bits);
  const auto model = [&] {
    if constexpr (prepares<Host, Op>) {
      return static_cast<Host*>(host)->prepare(recorded);
    } else {
      return nothing{};
    }
  }();
  using made = host_step_for<Host, Op, std::remove_const_t<decltype(model)>>;
  host_step& kept = out.memory().keep(made{{made::emit, made::emit_last}, recorded, more_alignment, model});
  return out.add_step(begun, kept, yields_value<Op> ? std::optional(result_type(op)) : std::nullopt);
}

template <class Host, class Op>
constexpr auto emitter_for() -> value (*)(recorder&, void*, const void*) {
  if constexpr (emits<Host, Op>) return record_emit<Host, Op>;
  return nullptr;
}

template <class Host, template <class> class... Ops>
constexpr host_table host_table_for(op_list<Ops...> /*all*/) {
  using handle = value_t<Host>;
  host_table made{Host::capabilities,
                  words_in<handle>,
                  emits<Host, compose_vector<handle>>,
                  emits<Host, extract_lane<handle>>,
                  emits<Host, compose_aggregate<handle>>,
                  emits<Host, extract_part<handle>>,
                  nullptr,
                  nullptr,
                  {emitter_for<Host, Ops<handle>>()...}};
  if constexpr (offers<Host>(capability::native_alu))
    made.supports = [](void* host, alu_op op, type of) -> bool { return static_cast<Host*>(host)->supports(op, of); };
  if constexpr (offers<Host>(capability::prepared_steps)) {
    made.prepare = [](void* host, const step& each, arena& memory) -> const void* {
      return &memory.keep(static_cast<Host*>(host)->prepare(alu<handle>{each.op, each.to, {}, each.from}));
    };
  }
  return made;
}

template <class Host>
inline constexpr host_table host_table_of = host_table_for<Host>(vocabulary{});

}  // namespace shlower::detail

// ---- shlower/util/merge_sort.hpp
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

// ---- shlower/engine/report.hpp
// Collects refusals as diagnostics, once each, in the host's own words where it has them.

#include <cstddef>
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
  if constexpr (offers<Host>(capability::instruction_text)) {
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
    if constexpr (offers<Host>(capability::resource_text)) {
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

// ---- shlower/engine/path_splitter.hpp
// Keys a path by where it leads, not by how it gets there. Its constant steps become one hole, so all
// members of one type share a tape, in any block of any shader. The rules see an equal path of casts.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace shlower::detail {

// The nodes of an aggregate, each once. Which parts share a node is part of the shape, since the host may
// have two types where the content is the same.
class layout_nodes {
 public:
  static constexpr std::size_t node_limit = 32;
  static constexpr std::size_t member_limit = 96;

  // Returns false if there are too many to be worth keying.
  bool collect(const layout& root) {
    nodes_[0] = &root;
    std::size_t members = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      members += nodes_[i]->members.size();
      if (members > member_limit || (nodes_[i]->element && !add(nodes_[i]->element))) return false;
      for (const member_layout& each : nodes_[i]->members) {
        if (!add(each.content)) return false;
      }
    }
    return true;
  }

  // All but `host_type` goes to the key, and each node to the operands.
  void split(split_state& state, std::size_t value_words) const {
    state.reserve(node_limit, value_words);
    for (const layout* node : std::span(nodes_).first(count_)) {
      const auto& [kind, of, count, stride, element, members, alignment, depth, size, vectors, loop_vectors, host_type,
                   host_length] = *node;
      state.key.put(std::uint64_t{count} << 32 | type_word(of) << 8 | static_cast<unsigned>(kind) << 1 |
                    (host_length ? 1U : 0U));
      state.key.put(std::uint64_t{stride} << 32 | alignment);
      state.key.put(std::uint64_t{depth} << 32 | members.size() << 8 | index_of(element));
      for (const std::uint64_t each : {size, vectors, loop_vectors}) state.key.put(each);
      for (const auto& [content, offset, flags] : members)
        state.key.put(std::uint64_t{offset} << 32 | static_cast<unsigned>(flags) << 8 | index_of(content));
      state.operands.put(word_for(node));
    }
  }

  // Follows `split`.
  const layout* copy(split_state& state) const {
    pod_list<layout, node_limit> all;
    for (const layout* node : std::span(nodes_).first(count_)) all.push(*node);
    const std::span<layout> copies = state.memory->copy(all.all());
    auto original = static_cast<std::uint32_t>(state.operands.size() - state.first_operand - count_);
    for (layout& node : copies) {
      const std::span<member_layout> members = state.memory->copy(node.members);
      for (member_layout& each : members) each.content = &copies[index_of(each.content)];
      node.members = members;
      if (node.element) node.element = &copies[index_of(node.element)];
      node.host_type = 0;
      state.layouts.push({&node, original++});
    }
    return copies.data();
  }

 private:
  std::size_t index_of(const layout* node) const {
    std::size_t index = 0;
    while (index < count_ && nodes_[index] != node) ++index;
    return index;
  }
  bool add(const layout* node) {
    if (index_of(node) < count_) return true;
    if (count_ == node_limit) return false;
    nodes_[count_++] = node;
    return true;
  }

  std::array<const layout*, node_limit> nodes_;
  std::size_t count_ = 1;
};

template <class Host, bool Models>
class path_splitter {
  using operands = operand_splitter<Host, Models>;
  using target = typename operands::target;

 public:
  // Returns false, having written nothing, for a path that does not fit its layout or has an extreme constant.
  template <class V>
  SHLOWER_NOINLINE static bool flatten(operands out, const reference<V>& place, reference<target>* made) {
    return path_splitter(out).split(place, made);
  }

 private:
  explicit path_splitter(operands out) : out_(out) {}

  template <class V>
  SHLOWER_INLINE bool split(const reference<V>& place, [[maybe_unused]] reference<target>* made) {
    split_state& state = out_.state;
    if (!state.makes_holes) return false;
    if (place.path.size() > split_state::short_list) out_.reserve(place.path.size());
    const std::array<std::size_t, 4> before{state.key.size(), state.operands.size(), Models ? state.derived.size() : 0,
                                            Models ? state.sums.size() : 0};
    if (!follow(place)) {
      state.key.truncate(before[0]);
      state.operands.truncate(before[1]);
      if constexpr (Models) {
        state.derived.truncate(before[2]);
        state.sums.truncate(before[3]);
      }
      return false;
    }
    add_constant();
    const layout* leaf = add_leaf();
    if constexpr (Models) {
      steps_.push({.cast = strided(0, leaf)});
      made->root = leaf;
      made->path = state.memory->copy(steps_.all());
      made->access.flags |= flags_;
    }
    return true;
  }

  // The low bits of a word say what it is.
  static constexpr std::uint64_t constant_word = 1;
  static constexpr std::uint64_t index_word = 2;
  static constexpr std::uint64_t vector_word = 3;
  static constexpr std::uint64_t aggregate_word = 4;
  static constexpr std::uint64_t large_aggregate_word = 5;

  template <class V>
  SHLOWER_INLINE bool follow(const reference<V>& place) {
    // A UBO load says what its dynamic indices can reach, which starts where the first of them is.
    bool wants_range = place.kind == resource_kind::ubo || place.kind == resource_kind::uniform;
    node_ = place.root;
    for (const path_step<V>& step : place.path) {
      if (step.cast) {
        node_ = step.cast;
      } else if (is_lane_) {
        return false;
      }
      is_lane_ = node_->kind == layout_kind::vector;
      if (node_->kind == layout_kind::structure) {
        if (step.index || step.constant >= node_->count) return false;
        const member_layout& member = node_->members[step.constant];
        constant_ += member.offset;
        flags_ |= member.flags;
        node_ = member.content;
        continue;
      }
      std::uint64_t count = sign_extended(step.constant, 32);
      if (step.index) {
        const auto index = out_.look(*step.index, i32.with_bits(step.index_bits), true);
        if (index.value) add_index(step, index, std::exchange(wants_range, false), place.kind == resource_kind::ssbo);
        count = index.value ? 0 : count + sign_extended(index.bits, step.index_bits);
      }
      if (!add_elements(count, step.is_signed())) return false;
      if (!is_lane_) node_ = node_->element;
    }
    return true;
  }

  SHLOWER_INLINE bool add_elements(std::uint64_t count, bool is_signed) {
    constant_ += count * node_->stride;
    if (count <= UINT8_MAX) return true;
    const std::uint64_t size = is_signed ? std::min(count, 0 - count) : count;
    return size < 1U << 31 && size * node_->stride < std::uint64_t{1} << 40;
  }

  SHLOWER_INLINE void add_constant(std::uint32_t reach = 0) {
    const std::uint32_t code = out_.state.code_of(constant_);
    out_.state.key.put(std::uint64_t{reach} << 32 | static_cast<std::uint32_t>(flags_) << 16 | code << 3 |
                       constant_word);
    const target bytes = out_.add_constant(constant_, code, u64);
    if constexpr (Models) {
      if (bytes.literal() != 0U) steps_.push({0, bytes, bytes.type().bits, strided(1)});
      if (const std::uint32_t residue = split_state::residue_in(code))
        steps_.push({.constant = residue, .cast = strided(1)});
    }
    constant_ = 0;
  }

  template <class V>
  SHLOWER_INLINE void add_index(const path_step<V>& step, const operand<value_t<Host>>& index, bool has_range,
                                bool may_split) {
    split_state& state = out_.state;
    const std::uint32_t reach = has_range ? node_->reach() : UINT32_MAX;
    if (has_range) add_constant(reach);
    std::optional<sum<value_t<Host>>> parts;
    if constexpr (offers<Host>(capability::sums)) {
      if (may_split && step.index_bits == 32 && !index.lane) parts = out_.host.as_sum(*index.value);
    }
    state.key.put(std::uint64_t{node_->stride} << 32 | unsigned{step.index_bits} << 16 | (parts ? 1U << 8 : 0) |
                  (step.constant != 0 ? 1U << 7 : 0) | (has_range ? 1U << 6 : 0) | (step.is_signed() ? 1U << 5 : 0) |
                  operands::form_of(index) << 3 | index_word);
    if (step.constant != 0) state.key.put(step.constant);
    const target whole = out_.add(index, i32.with_bits(step.index_bits));
    if (parts) {
      const target rest = out_.add_value(parts->value, u32);
      const target added = out_.add_number(parts->constant);
      if constexpr (Models) state.sums.push({whole.parts().payload, {rest, added}});
    }
    if constexpr (Models)
      steps_.push({step.constant, whole, step.index_bits, strided(node_->stride, nullptr, reach), !step.is_signed()});
  }

  SHLOWER_INLINE const layout* add_leaf() {
    if (node_->kind != layout_kind::vector) return add_aggregate(out_.state, *node_);
    const type of = is_lane_ ? node_->type.scalar() : node_->type;
    const std::uint32_t stride = of.lanes == 1 ? of.scalar_bytes() : node_->stride;
    out_.state.key.put(std::uint64_t{stride} << 32 | type_word(of) << 3 | vector_word);
    if constexpr (!Models) return nullptr;
    layout& copy = out_.state.memory->keep(vector_layout(of, packing::scalar));
    copy.stride = stride;
    return &copy;
  }

  SHLOWER_NOINLINE static const layout* add_aggregate(split_state& state, const layout& whole) {
    layout_nodes nodes;
    if (nodes.collect(whole)) {
      state.key.put(aggregate_word);
      nodes.split(state, words_in<value_t<Host>>);
      return Models ? nodes.copy(state) : nullptr;
    }
    for (const std::uint64_t each : {large_aggregate_word, word_for(&whole), state.serial}) state.key.put(each);
    return &whole;
  }

  // An array to cast to. Every step is followed by another cast, so only the last needs a real element.
  const layout* strided(std::uint32_t stride, const layout* element = nullptr, std::uint32_t reach = UINT32_MAX) const {
    layout& made = out_.state.memory->keep(
        layout{.kind = layout_kind::array, .stride = stride, .element = element, .size = reach});
    if (!element) made.element = &made;
    return &made;
  }

  operands out_;
  const layout* node_ = nullptr;
  std::uint64_t constant_ = 0;
  qualifiers flags_ = qualifiers::none;
  bool is_lane_ = false;
  [[no_unique_address]] std::conditional_t<Models, pod_list<path_step<value>, 8>, nothing> steps_;
};

}  // namespace shlower::detail

// ---- shlower/engine/splitter.hpp
// Splits an op of the host's into the key of its shape and its operands.
//
// Every op goes through this once, so it only writes words. For a shape that is new, the same code runs
// again with `Models`, and then also builds the op that the rules see, with slots for its operands.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace shlower::detail {

// With `Flattens`, the constant steps of a path are merged. That is not done if the host may get the op back.
template <class Host, bool Models, bool Flattens>
class splitter {
  using operands = operand_splitter<Host, Models>;

 public:
  using target = typename operands::target;

  // A word of attributes comes before the words that it explains, so no two shapes have one key.
  SHLOWER_INLINE splitter(Host& host, split_state& state) : out_{host, state}, word_(reserve_word(state)) {}
  splitter(const splitter&) = delete;
  splitter& operator=(const splitter&) = delete;
  SHLOWER_INLINE ~splitter() { out_.state.key[word_] = bits_; }

  SHLOWER_INLINE void begin(std::size_t op_number) { put(static_cast<std::uint32_t>(op_number), 6); }
  static_assert(vocabulary::size <= 64);

  SHLOWER_INLINE void plain(const auto& given) {
    for_each_attribute(given, [&](std::uint32_t bits, unsigned count) SHLOWER_INLINE {
      // Most numbers are small, and a short key is quick to find. All ones say that the number has a word of its own.
      const unsigned kept = count == 8 ? 4 : (count == 16 || count == 32 ? 8 : count);
      const auto escape = static_cast<std::uint32_t>(low_bits(kept));
      const bool is_large = kept != count && bits >= escape;
      make_room(kept);
      if (is_large) [[unlikely]] {
        out_.state.key.put(bits);
        bits = escape;
      }
      put(bits, kept);
    });
  }

  // What is only sometimes there has words of its own, so that the compiler knows where all else goes.
  SHLOWER_INLINE auto apart(auto&& convert) {
    splitter inner(out_.host, out_.state);
    return convert(inner);
  }

  template <class V>
  SHLOWER_INLINE target take(const field::operand_ref<V>& given) {
    const auto seen = out_.look(given.given, given.of, given.steers);
    put(operands::form_of(seen), 2);
    return out_.add(seen, given.of);
  }

  template <class V>
  SHLOWER_INLINE std::optional<target> take_optional(const V* given, type of, bool steers) {
    const auto seen = given ? std::optional(out_.look(*given, of, steers)) : std::nullopt;
    put(seen ? operands::form_of(*seen) : 0, 2);
    return seen ? std::optional(out_.add(*seen, of)) : std::nullopt;
  }

  template <class V>
  SHLOWER_INLINE offset_t<target> take(const field::offset_ref<V>& offset) {
    const auto seen = out_.look(offset.given, u32, true);
    const std::uint32_t code = seen.value ? 0 : out_.state.code_of(seen.bits);
    put(code << 2 | operands::form_of(seen), 2 + split_state::code_bits);
    const target bytes = seen.value ? out_.add(seen, u32) : out_.add_constant(seen.bits, code, u32);
    if constexpr (Models) {
      if (seen.value) {
        const byte_offset::term whole{builder::share(bytes), 1, false};
        return byte_offset(std::span(&out_.state.memory->keep(whole), 1));
      }
      byte_offset made;
      made.add(bytes, 1);
      return made + split_state::residue_in(code);
    } else {
      return {};
    }
  }

  SHLOWER_INLINE immediate_t<target> take(const field::immediate_ref<std::uint32_t>& number) {
    const target hole = out_.add_number(number.given);
    if constexpr (Models) return immediate(hole);
    return {};
  }

  // A layout that is not copied can be used only as long as its shader.
  const layout* take(const field::layout_ref<const layout*>& node) {
    out_.state.key.put(word_for(node.given));
    out_.state.key.put(out_.state.serial);
    return node.given;
  }

  // An array of arrays of resources is one flat array.
  template <class V>
  SHLOWER_INLINE resource<target> take(const resource<V>& given) {
    resource<target> made = given.convert(*this);
    if (given.outer.empty()) return made;
    const target flat = out_.add_derived(u32);
    if constexpr (Models) {
      if (made.index) made.index = out_.flat_index(flat, made.outer, *made.index);
      made.outer = {};
    }
    return made;
  }

  template <class V>
  SHLOWER_INLINE reference<target> take(const reference<V>& place) requires Flattens {
    const auto& [kind, buffer, root, path, access, align] = place;
    plain(kind);
    plain(access);
    plain(align);
    reference<target> made{kind, take(buffer), root, {}, access, align};
    if (!path_splitter<Host, Models>::flatten(out_, place, Models ? &made : nullptr))
      made.path = split_raw(out_, root, path);
    return made;
  }

  template <template <class> class Item, class V>
  SHLOWER_INLINE std::span<const Item<target>> take(std::span<const Item<V>> items) {
    plain(items.empty());
    return items.empty() ? std::span<const Item<target>>() : split_list(out_, items);
  }

  std::span<const std::uint64_t> take(std::span<const std::uint64_t> words) {
    out_.reserve(words.size());
    out_.state.key.put(words.size());
    for (const std::uint64_t each : words) out_.state.key.put(each);
    return Models ? out_.state.memory->copy(words) : words;
  }

  SHLOWER_INLINE const known_image* take(const known_image* known) {
    plain(known != nullptr);
    return known ? split_known<image_field, image_field_count>(out_.state, *known) : nullptr;
  }
  SHLOWER_INLINE const known_sampler* take(const known_sampler* known) {
    plain(known != nullptr);
    if (known) out_.state.key.put(word_for(known->state.problem()));
    return known ? split_known<sampler_field, sampler_field_count>(out_.state, *known) : nullptr;
  }

 private:
  SHLOWER_INLINE static std::size_t reserve_word(split_state& state) {
    return static_cast<std::size_t>(state.key.append(1) - &state.key[0]);
  }

  SHLOWER_INLINE void make_room(unsigned count) {
    if (used_ + count <= 64) return;
    out_.state.key[word_] = bits_;
    word_ = reserve_word(out_.state);
    bits_ = used_ = 0;
  }

  SHLOWER_INLINE void put(std::uint32_t bits, unsigned count) {
    make_room(count);
    bits_ |= std::uint64_t{bits} << used_;
    used_ += count;
  }

  template <template <class> class Item, class V>
  SHLOWER_NOINLINE static std::span<const Item<target>> split_list(operands out, std::span<const Item<V>> items) {
    out.reserve(items.size());
    out.state.key.put(items.size());
    std::vector<Item<target>> made;
    for (const Item<V>& each : items) {
      splitter inner(out.host, out.state);
      const Item<target> converted = each.convert(inner);
      if constexpr (Models) made.push_back(converted);
    }
    if constexpr (Models) return out.state.memory->copy(made);
    return {};
  }

  template <class V>
  SHLOWER_NOINLINE static std::span<const path_step<target>> split_raw(operands out, const layout* root,
                                                                       std::span<const path_step<V>> path) {
    out.state.key.put(0);  // no flat path starts with this
    splitter inner(out.host, out.state);
    inner.take(field::node(root));
    return inner.take(path);
  }

  template <class Field, std::size_t Count, class Known>
  SHLOWER_NOINLINE static const Known* split_known(split_state& state, Known known) {
    for (unsigned index = 0; index < Count; ++index) {
      const std::optional<std::uint32_t> bits = known_bits(known, Field{} + index);
      state.key.put(bits ? std::uint64_t{*bits} + 1 : 0);
    }
    if constexpr (!Models) return nullptr;
    if constexpr (requires { known.format; })
      known.format = known.format ? &state.memory->keep(*known.format) : nullptr;
    return &state.memory->keep(known);
  }

  operands out_;
  std::size_t word_;
  std::uint64_t bits_ = 0;
  unsigned used_ = 0;
};

}  // namespace shlower::detail

// ---- shlower/engine/lowering.hpp
// One run over a shader: decode and record, plan, declare, replay. Only the last two change the shader, and
// they cannot fail.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace shlower {

// How many loads, stores and other ops, arithmetic aside, a run may emit.
inline constexpr std::uint64_t growth_allowance = 1 << 18;
inline constexpr std::uint64_t growth_per_instruction = 64;

namespace detail {

// An instruction to rewrite. With the operands, these are the list of ops that an analysis can work on.
template <class Host>
struct task {
  SHLOWER_INLINE explicit task(instruction_t<Host> old) : instruction(old) {}

  instruction_t<Host> instruction;
  tape* plays = nullptr;
  scope where;
  std::uint32_t position = 0;
};

// What one run leaves to the next: the tapes, and memory to work in.
template <class Host>
struct kept_state {
  explicit kept_state(const pipeline_facts& facts) : b(make_recorder(host_table_of<Host>, facts, store)) {
    split.residue_mask = std::clamp(std::bit_floor(facts.buffer_alignment), 16U, 64U) - 1;
    split.b = b.get();
    split.memory = &store.memory;
  }

  // Whether the rules would emit the same for this host and these facts.
  bool suits(Host& host, const pipeline_facts& facts) const {
    const auto still_holds = [&](const supported_op& each) {
      return host_table_of<Host>.supports(&host, each.op, each.of) == each.is_supported;
    };
    return facts == b->facts() && std::ranges::all_of(store.supports, still_holds);
  }

  std::size_t bytes() const {
    return store.bytes() + split.key.bytes() + split.operands.bytes() + tasks.capacity() * sizeof(task<Host>) +
           replay.values.bytes();
  }

  tape_store store;
  std::unique_ptr<recorder> b;
  split_state split;
  std::vector<task<Host>> tasks;
  player_memory<Host> replay;
};

// Each stage is an optional, and the last is `legalize`.
template <class Host, class... Stages>
class lowering {
  static constexpr std::size_t stage_count = sizeof...(Stages);
  static_assert(stage_count <= 32, "shlower: a pipeline has at most 31 passes");

 public:
  lowering(Host& host, std::tuple<std::optional<Stages>...>& stages, planner<Host>& plan, report<Host>& problems,
           kept_state<Host>& kept)
      : host_(host), stages_(stages), plan_(plan), problems_(problems), kept_(kept), split_(kept.split) {}

  result run(const trace_hook& trace) {
    const auto refuse = [&](const refusal& why) { problems_.add(why); };
    run_state state{&host_, refs_, refuse};
    run_ = &state;
    state.mode = take_roll();
    state.keeps_tapes = split_.makes_holes = are_pure();
    state.serial = ++split_.serial;

    decode_all();
    plan();
    if (!problems_.empty()) return {.diagnostics = problems_.take()};
    if (is_lowered_already()) return {};

    result done;
    done.changed = declare();
    state.is_replaying = true;
    state.serial = ++split_.serial;
    state.trace = trace ? &trace : nullptr;
    state.keeps_tapes = state.keeps_tapes && !trace;
    done.rewritten = replay();
    done.changed = done.changed || done.rewritten != 0;
    if (done.changed) finish();
    return problems_.empty() ? done : result{.diagnostics = problems_.take()};
  }

 private:
  // No code is made for the ops that no pass has a rule for.
  template <class Op>
  static constexpr bool is_handled = [] {
    constexpr std::array<bool, stage_count> rules{has_rule<Stages, rebind_t<Op, value>>...};
    return std::ranges::count(rules.begin(), rules.end() - 1, true) != 0;
  }();

  // Calls `action(optional_stage, number)`.
  void for_each_stage(auto&& action) {
    std::uint32_t number = 0;
    std::apply([&](auto&... stage) { (action(stage, number++), ...); }, stages_);
  }

  bool are_pure() const {
    return std::ranges::all_of(refs_, [](const stage_ref& each) { return !each.stage || each.table->is_pure; });
  }

  // Notes which stages take part. The low half of the result has a bit for each, and the high half if it is narrowed.
  std::uint64_t take_roll() {
    std::uint64_t mode = 0;
    for_each_stage([&]<class Stage>(std::optional<Stage>& stage, std::uint32_t number) {
      refs_[number] = {stage ? &*stage : nullptr, &table_of<Stage>};
      if (stage) mode |= std::uint64_t{1} << number;
      if constexpr (requires { stage->is_narrowed(); }) {
        if (stage && stage->is_narrowed()) mode |= std::uint64_t{1} << (32 + number);
      }
    });
    return mode;
  }

  void decode_all() {
    kept_.tasks.clear();
    split_.operands.clear();
    std::uint32_t position = 0;
    host_.for_each_instruction([&](instruction_t<Host> instruction) SHLOWER_INLINE {
      host_.decode(instruction, [&]<class Op>(const Op& op) SHLOWER_INLINE {
        if constexpr (std::is_same_v<Op, escape>) {
          escapes_.emplace_back(site<Host>{instruction, position}, op);
        } else if constexpr (is_handled<Op>) {
          if (room_ >= 0) take(op, instruction, position);
        }
      });
      ++position;
    });
    if (room_ >= 0) return;
    problems_.add({error_code::limit_exceeded,
                   "the shader would grow by more than 262144 accesses, and 64 for each that it has",
                   "access large structs in parts"});
  }

  template <class Op, bool Models>
  using splitter_for = splitter<Host, Models, !emits<Host, rebind_t<Op, value_t<Host>>>>;

  template <class Op>
  SHLOWER_INLINE void take(const Op& op, const instruction_t<Host>& instruction, std::uint32_t position) {
    const std::size_t first = split_.operands.size();
    split_.key.clear();
    split_.operands.reserve_more(split_state::operand_room(0, words_in<value_t<Host>>));
    {
      splitter_for<Op, false> to(host_, split_);
      to.begin(op_traits<Op>::number);
      convert_op(op, to);
    }
    if (std::uint64_t* unknown = add_known_task(instruction, position, first)) [[unlikely]] {
      add_new_task(model(op, first, unknown), instruction, position, first);
    }
  }

  // If the key's shape is new, gives the place for it instead.
  SHLOWER_NOINLINE std::uint64_t* add_known_task(instruction_t<Host> instruction, std::uint32_t position,
                                                 std::size_t first) {
    const auto [entry, is_new] = kept_.store.shapes.find_or_add(split_.key.all(), words_in<shape>);
    if (is_new) [[unlikely]]
      return entry;
    add_task(*std::launder(reinterpret_cast<shape*>(entry)), instruction, position, first);
    return nullptr;
  }
  SHLOWER_NOINLINE void add_new_task(shape& found, instruction_t<Host> instruction, std::uint32_t position,
                                     std::size_t first) {
    add_task(found, instruction, position, first);
  }

  template <class Op>
  SHLOWER_NOINLINE shape& model(const Op& op, std::size_t first, void* place) {
    split_.key.clear();
    split_.operands.truncate(split_.first_operand = first);
    split_.derived.clear();
    split_.sums.clear();
    split_.layouts.clear();
    arena& memory = kept_.store.memory;
    splitter_for<Op, true> to(host_, split_);
    const op_ref made = op_ref::to(memory.keep(convert_op(op, to)));
    shape& found = *new (place) shape{nullptr, made, memory.copy(split_.derived.all()), memory.copy(split_.sums.all()),
                                      memory.copy(split_.layouts.all())};
    found.unkept = {.owner = &found,
                    .operand_words = static_cast<std::uint32_t>(split_.operands.size() - first),
                    .involved = UINT32_MAX};
    return found;
  }

  SHLOWER_INLINE void add_task(shape& found, const instruction_t<Host>& instruction, std::uint32_t position,
                               std::size_t first) {
    tape& plays = tape_for(found, instruction, position, &split_.operands[first]);
    if (plays.ran == 0) return split_.operands.truncate(first);
    ran_ |= plays.ran;
    room_ += static_cast<std::int64_t>(growth_per_instruction) - plays.growth;
    task<Host>& added = kept_.tasks.emplace_back(instruction);
    added.plays = &plays;
    added.position = position;
    if constexpr (offers<Host>(capability::scopes)) {
      added.where = host_.scope_of(instruction);
    } else {
      added.where = {.function = position};
    }
  }

  SHLOWER_INLINE tape& tape_for(shape& found, const instruction_t<Host>& instruction, std::uint32_t position,
                                const std::uint64_t* operands) {
    tape* known = find_tape(found, run_->mode, refs_.data(), operands);
    return known ? *known : record(found, instruction, position, operands);
  }

  // Of a tape that cannot be kept, only its effects on the run are.
  SHLOWER_NOINLINE tape& record(shape& found, instruction_t<Host> instruction, std::uint32_t position,
                                const std::uint64_t* operands) {
    const site<Host> at{instruction, position};
    problems_.move_to(&at);
    tape& made = kept_.b->record(*run_, found, operands);
    problems_.move_to(nullptr);
    if (made.is_kept) return made;
    found.unkept.ran = made.ran;
    found.unkept.growth = made.growth;
    kept_.b->release();
    return found.unkept;
  }

  void plan() {
    for_each_stage([&](auto& stage, std::uint32_t /*number*/) {
      if constexpr (requires { stage->plan(plan_); }) {
        if (stage && stage->plan(plan_) == participation::withdraw) stage.reset();
      }
    });
    for (const auto& [at, use] : escapes_) {
      if (plan_.form_of(use.resource.kind) == representation::unchanged) continue;
      problems_.move_to(&at);
      problems_.add({error_code::unknown_use, use.reason, use.remedy, use.resource});
    }
    problems_.move_to(nullptr);

    // Tapes that a stage had a hand in are looked up again if it has withdrawn or narrowed.
    const std::uint64_t before = std::exchange(run_->mode, take_roll());
    const std::uint64_t changed = before ^ run_->mode;
    if (changed == 0 || !run_->keeps_tapes || !problems_.empty()) return;
    const std::uint64_t* operands = &split_.operands[0];
    for (task<Host>& each : kept_.tasks) {
      if ((each.plays->involved & (changed | changed >> 32)) != 0)
        each.plays = &tape_for(*each.plays->owner, each.instruction, each.position, operands);
      operands += each.plays->operand_words;
    }
  }

  // A host whose lowered form is again a path would otherwise be rewritten on every run.
  bool is_lowered_already() {
    if constexpr (offers<Host>(capability::lowered_forms)) {
      bool is_done = true;
      for_each_stage([&](auto& stage, std::uint32_t number) {
        const bool has_work = (ran_ >> number & 1) != 0 || requires { stage->declare(host_); };
        is_done = is_done && !(stage && has_work && !requires { stage->only_changes_form; });
      });
      for (std::size_t index = 0; is_done && index < resource_kind_count; ++index) {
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
    if constexpr (offers<Host>(capability::representations)) {
      for (std::size_t index = 0; index < resource_kind_count; ++index) {
        const auto kind = static_cast<resource_kind>(index);
        if (plan_.form_of(kind) != representation::unchanged) changed |= host_.represent(kind, plan_.form_of(kind));
      }
    }
    for_each_stage([&](auto& stage, std::uint32_t /*number*/) {
      if constexpr (requires { stage->declare(host_); }) {
        if (stage) stage->declare(host_);
        changed = changed || stage;
      }
    });
    return changed;
  }

  SHLOWER_NOINLINE std::size_t replay() {
    player<Host> out(host_, kept_.replay, refs_.data());
    const bool keeps_tapes = run_->keeps_tapes;
    std::size_t untouched = 0;
    for (std::uint32_t i = 0; i < tape::least_operand_words; ++i) split_.operands.push(0);
    const std::uint64_t* operands = &split_.operands[0];
    for (const task<Host>& each : kept_.tasks) {
      tape& plays = each.plays->is_kept && keeps_tapes ? *each.plays : record_again(each, operands);
      std::memcpy(plays.frame, operands, tape::least_operand_words * sizeof(*operands));
      for (std::uint32_t i = tape::least_operand_words; i < plays.operand_words; ++i) plays.frame[i] = operands[i];
      operands += plays.operand_words;
      plays.ran != 0 ? out.replace(each.instruction, each.where, plays) : void(++untouched);
      if (!plays.is_kept) kept_.b->release();
    }
    return kept_.tasks.size() - untouched;
  }

  SHLOWER_NOINLINE tape& record_again(const task<Host>& each, const std::uint64_t* operands) {
    const std::string text = run_->trace ? describe(host_, {each.instruction, each.position}) : "";
    run_->instruction = text;
    shape& wanted = *each.plays->owner;
    tape* known = run_->keeps_tapes ? find_tape(wanted, run_->mode, refs_.data(), operands) : nullptr;
    return known ? *known : kept_.b->record(*run_, wanted, operands);
  }

  // A host that has worked on a copy can still refuse.
  void finish() {
    if constexpr (std::is_void_v<decltype(host_.finish())>) {
      host_.finish();
    } else if (const std::optional<refusal> why = host_.finish()) {
      problems_.add(*why);
    }
  }

  Host& host_;
  std::tuple<std::optional<Stages>...>& stages_;
  planner<Host>& plan_;
  report<Host>& problems_;
  kept_state<Host>& kept_;
  split_state& split_;
  run_state* run_ = nullptr;
  std::array<stage_ref, stage_count> refs_{};
  std::uint32_t ran_ = 0;
  std::int64_t room_ = growth_allowance;
  std::vector<std::pair<site<Host>, escape>> escapes_;
};

}  // namespace detail
}  // namespace shlower

// ---- shlower/engine/lowerer.hpp
// `lowerer` runs passes over one shader after another, and `lower` over one.

#include <cstddef>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

namespace shlower {

// A lowerer that holds more than this after a run starts afresh.
inline constexpr std::size_t lowerer_memory_limit = std::size_t{16} << 20;

namespace detail {

// A pass that keeps state during a run has `start`, which makes the stage that holds it.
template <class Pass, class Host>
auto start_stage(const std::optional<Pass>& chosen, planner<Host>& plan) {
  if constexpr (requires { chosen->start(plan); }) {
    return chosen ? std::optional(chosen->start(plan)) : std::nullopt;
  } else {
    return chosen;
  }
}

template <class Pass, class Host>
auto start_stage(const Pass& chosen, planner<Host>& plan) {
  if constexpr (requires { chosen.start(plan); }) {
    return std::optional(chosen.start(plan));
  } else {
    return std::optional(chosen);
  }
}

template <class Host>
void note_facts([[maybe_unused]] Host& host, pipeline_facts& facts) {
  facts.texels_are_typed = offers<Host>(capability::typed_texels);
  if constexpr (offers<Host>(capability::access_limits)) {
    for (std::size_t space = 0; space < memory_space_count; ++space)
      facts.limits[space] = host.limits(static_cast<memory_space>(space));
  }
}

}  // namespace detail

// Runs the passes, in this order, in one walk over each shader that it is called with. It keeps what the
// rules emitted for each shape of access, so that they seldom run again; its output does not depend on
// what it lowered before. One lowerer serves one thread.
template <class... Passes>
class lowerer {
  static constexpr bool are_passes = (pass<Passes> && ...);
  static_assert(are_passes,
                "shlower: a pass is a struct with a `rewrite(builder&, op)` for at least one op, or with a `start`");

 public:
  explicit lowerer(const Passes&... passes) : passes_(passes...) {}

  // Tells `trace` of each op that a stage or the host is given.
  template <class Shader>
  result operator()(Shader& shader, const trace_hook& trace = {}) {
    if constexpr (are_passes && check_traits<Shader>()) {
      ir_traits<Shader> host(shader);
      return run(host, trace);
    } else {
      return {};
    }
  }

  // What it holds on to, but for a constant amount.
  std::size_t kept_bytes() const { return kept_bytes_; }

 private:
  template <class Host>
  result run(Host& host, const trace_hook& trace) {
    detail::report<Host> problems(host);
    const auto refuse = [&](const refusal& why) { problems.add(why); };
    if constexpr (offers<Host>(capability::input_checks)) {
      host.check(refuse);
      if (!problems.empty()) return {.diagnostics = problems.take()};
    }
    resources_.clear();
    if constexpr (offers<Host>(capability::declarations))
      host.for_each_resource([&](const resource_declaration& found) { resources_.push_back(found); });

    planner<Host> plan(host, {resources_, refuse});
    detail::note_facts(host, plan.facts);
    auto stages = std::apply(
        [&](const auto&... each) {
          return std::tuple{detail::start_stage(each, plan)..., std::optional(detail::legalize::for_host<Host>())};
        },
        passes_);
    if (!problems.empty()) return {.diagnostics = problems.take()};

    using state = detail::kept_state<Host>;
    const void* host_type = &detail::host_table_of<Host>;
    if (!kept_ || host_type != host_type_ || !static_cast<state*>(kept_.get())->suits(host, plan.facts)) {
      kept_ = {new state(plan.facts), [](void* old) { delete static_cast<state*>(old); }};
      host_type_ = host_type;
    }
    auto& kept = *static_cast<state*>(kept_.get());
    result done = detail::lowering(host, stages, plan, problems, kept).run(trace);
    kept_bytes_ = kept.bytes() + resources_.capacity() * sizeof(resource_declaration);
    if (kept_bytes_ > lowerer_memory_limit) forget();
    return done;
  }

  void forget() {
    kept_.reset();
    resources_ = std::vector<resource_declaration>();
    kept_bytes_ = 0;
  }

  std::tuple<Passes...> passes_;
  std::vector<resource_declaration> resources_;
  std::unique_ptr<void, void (*)(void*)> kept_{nullptr, nullptr};
  const void* host_type_ = nullptr;
  std::size_t kept_bytes_ = 0;
};

// A lowerer that is used once.
template <class Shader, class... Passes>
result lower(Shader& shader, const Passes&... passes) {
  return lowerer<Passes...>(passes...)(shader);
}

template <class Shader, class... Passes>
result lower_traced(Shader& shader, const trace_hook& trace, const Passes&... passes) {
  return lowerer<Passes...>(passes...)(shader, trace);
}

}  // namespace shlower

// ---- shlower/pass/expand/half.hpp
// Floats with five exponent bits, to and from 32-bit floats. No step makes a 32-bit subnormal, so
// the results are the same on a target that flushes those.

#include <cstdint>

namespace shlower {

// The exponent and `mantissa_bits` of the magnitude, rounded to nearest even.
inline value small_float_bits(const value& number, const value& mantissa_bits) {
  constexpr std::uint32_t bias_difference = 112U << 23;
  constexpr std::uint32_t least_normal = 113U << 23;
  const value dropped = 23 - mantissa_bits;
  const value infinity = like(mantissa_bits, 31) << mantissa_bits;
  const value magnitude = as_bits(number) & 0x7FFFFFFF;

  const value rebiased = magnitude - bias_difference;
  const value below_half = (like(dropped, 1) << (dropped - 1)) - 1;
  const value is_odd = (rebiased >> dropped) & 1;
  const value normal = umin((rebiased + below_half + is_odd) >> dropped, infinity);

  const value steps_in_one = as_float((mantissa_bits + 127 + 14) << 23);
  const value subnormal = f2u(round_even(as_float(umin(magnitude, least_normal)) * steps_in_one));
  const value finite = select(magnitude < least_normal, subnormal, normal);
  const value quiet_nan = infinity | (infinity >> 1);
  return select(magnitude > 0x7F800000, quiet_nan, finite);
}

inline value float_to_half(const value& number, type to = u32) {
  const auto by_bits = [&] {
    const value sign = (as_bits(number) >> 16) & 0x8000;
    return uresize(small_float_bits(number, number.builder().constant(u32, 10)) | sign, to);
  };
  return detail::native_or(alu_op::float_to_half, to.with_lanes(number.type().lanes), by_bits, number);
}

inline value half_to_float(const value& half) {
  const auto by_bits = [&] {
    const value word = uresize(half, u32);
    const value magnitude = word & 0x7FFF;
    const value rebias = select(magnitude < 0x7C00, like(word, 112U << 23), 224U << 23);
    const value normal = (magnitude << 13) + rebias;
    const value subnormal = as_bits(u2f(magnitude) * 0x1p-24);
    const value sign = (word & 0x8000) << 16;
    return as_float(select(magnitude < 0x400, subnormal, normal) | sign);
  };
  return detail::native_or(alu_op::half_to_float, f32.with_lanes(half.type().lanes), by_bits, half);
}

inline value pack_half_2x16(const value& pair) {
  const auto by_halves = [&] {
    const value halves = float_to_half(pair);
    const value high = lane(halves, 1) << 16;
    return lane(halves, 0) | high;
  };
  return detail::native_or(alu_op::pack_half_2x16, u32, by_halves, pair);
}

inline value unpack_half_2x16(const value& word) {
  const auto by_halves = [&] {
    return half_to_float(word.builder().vector(2, [&](unsigned i) { return word >> 16 * i; }));
  };
  return detail::native_or(alu_op::unpack_half_2x16, f32.with_lanes(2), by_halves, word);
}

}  // namespace shlower

// ---- shlower/pass/expand/integer.hpp
// The optional integer ops, for lanes of any width. Each is the host's own op if it has one.

namespace shlower {

enum class signedness : bool { is_unsigned, is_signed };

namespace detail {

inline value sign_mask(const value& a) { return sshr(a, a.type().bits - 1); }

inline value halved(const value& a, signedness kind) { return kind == signedness::is_signed ? sshr(a, 1) : a >> 1; }

// Where `overflow` is negative, the limit on the side of `a`.
inline value saturated(const value& wrapped, const value& a, const value& overflow) {
  const value limit = sign_mask(a) ^ low_bits(a.type().bits - 1U);
  return select(slt(overflow, 0), limit, wrapped);
}

constexpr alu_op by_sign(signedness kind, alu_op for_unsigned, alu_op for_signed) {
  return kind == signedness::is_signed ? for_signed : for_unsigned;
}

}  // namespace detail

// The low `bits` of `a`, as a signed number.
inline value sign_extend(const value& a, const value_or_number& bits) {
  const value unused = a.type().bits - bits.beside(a, u32);
  return sshr(a << unused, unused);
}

inline value ufind_msb(const value& a) {
  const auto search = [&] {
    if (a.builder().supports(alu_op::clz, a.type()))
      return a.type().bits - 1 - detail::convert(alu_op::clz, a.type(), a);
    value rest = a;
    value position = like(a, 0);
    for (unsigned step = a.type().bits / 2U; step != 0; step /= 2) {
      const value upper = rest >> step;
      const value is_higher = is_nonzero(upper);
      rest = select(is_higher, upper, rest);
      position = select(is_higher, like(a, step), 0) | position;
    }
    return position + rest - 1;
  };
  return detail::native_or(alu_op::ufind_msb, a.type(), search, a);
}

inline value sfind_msb(const value& a) {
  return detail::native_or(
      alu_op::sfind_msb, a.type(), [&] { return ufind_msb(a ^ detail::sign_mask(a)); }, a);
}

inline value clz(const value& a) {
  return detail::native_or(
      alu_op::clz, a.type(), [&] { return a.type().bits - 1 - ufind_msb(a); }, a);
}

inline value ctz(const value& a) {
  const auto by_mask = [&] {
    const value below = a - 1;
    return ufind_msb(below & (a ^ below)) + 1;
  };
  return detail::native_or(alu_op::ctz, a.type(), by_mask, a);
}

inline value add_sat(const value& a, const value& b, signedness kind) {
  const auto checked = [&] {
    const value sum = a + b;
    if (kind == signedness::is_unsigned) return select(sum < a, like(a, -1), sum);
    const value differs = a ^ sum;
    return detail::saturated(sum, a, differs & (b ^ sum));
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uadd_sat, alu_op::sadd_sat), a.type(), checked, a, b);
}

inline value ssub_sat(const value& a, const value& b) {
  const auto checked = [&] {
    const value difference = a - b;
    const value differs = a ^ difference;
    return detail::saturated(difference, a, differs & (a ^ b));
  };
  return detail::native_or(alu_op::ssub_sat, a.type(), checked, a, b);
}

inline value abs_diff(const value& a, const value& b, signedness kind) {
  const auto ordered = [&] {
    return either(
        kind == signedness::is_signed ? slt(a, b) : a < b, [&] { return b - a; }, [&] { return a - b; });
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uabs_diff, alu_op::sabs_diff), a.type(), ordered, a, b);
}

// The bits that both have count in full, and the others by half, so no sum can overflow.
inline value average_down(const value& a, const value& b, signedness kind) {
  const auto by_bits = [&] {
    const value half = detail::halved(a ^ b, kind);
    return (a & b) + half;
  };
  return detail::native_or(detail::by_sign(kind, alu_op::uhadd, alu_op::shadd), a.type(), by_bits, a, b);
}

inline value average_up(const value& a, const value& b, signedness kind) {
  const auto by_bits = [&] {
    const value half = detail::halved(a ^ b, kind);
    return (a | b) - half;
  };
  return detail::native_or(detail::by_sign(kind, alu_op::urhadd, alu_op::srhadd), a.type(), by_bits, a, b);
}

inline value mul_32x16(const value& a, const value& b, signedness kind) {
  const auto in_full = [&] {
    const unsigned bits = std::min<unsigned>(a.type().bits, 16);
    return a * (kind == signedness::is_signed ? sign_extend(b, bits) : b & low_bits(bits));
  };
  return detail::native_or(detail::by_sign(kind, alu_op::umul_32x16, alu_op::smul_32x16), a.type(), in_full, a, b);
}

}  // namespace shlower

// ---- shlower/pass/expand/transcendental.hpp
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
inline value polynomial(const value& x, std::span<const double> coefficients) {
  value sum = like(x, coefficients.back());
  for (std::size_t i = coefficients.size() - 1; i-- != 0;) sum = ffma(x, sum, like(x, coefficients[i]));
  return sum;
}

// The angle of a slope from 0 to 1, or of its reciprocal where `is_steep`.
inline value angle_of(const value& slope, const value& is_steep) {
  const value square = slope * slope;
  const value rest =
      slope.type().bits == 64 ? polynomial(square, atan_in_64_bits) : polynomial(square, atan_in_32_bits);
  const value angle = ffma(slope * square, rest, slope);
  return select(is_steep, pi / 2 - angle, angle);
}

// `magnitude` has no sign yet.
inline value with_sign_of(const value& source, const value& magnitude) {
  const value sign = as_bits(source) & ~low_bits(source.type().bits - 1U);
  return as_float(as_bits(magnitude) | sign);
}

// Halves lack the precision for the steps between.
inline value at_least_single(const value& a) { return a.type().bits < 32 ? fresize(a, f32) : a; }

}  // namespace detail

inline value flog2(const value& a) {
  const auto by_series = [&] {
    using detail::ln2;
    constexpr std::uint32_t root_of_half = 0x3F3504F3;
    const value exponent = sshr(as_bits(a) - root_of_half, 23);
    const value scaled = exponent << 23;
    const value mantissa = as_float(as_bits(a) - scaled);
    const value above_one = mantissa - 1;
    const value t = above_one / (mantissa + 1);
    const value sum =
        detail::polynomial(t * t, std::array{2 / ln2, 2 / ln2 / 3, 2 / ln2 / 5, 2 / ln2 / 7, 2 / ln2 / 9});
    return ffma(t, sum, s2f(exponent));
  };
  return detail::native_or(alu_op::flog2, a.type(), by_series, a);
}

inline value fexp2(const value& a) {
  const auto by_series = [&] {
    constexpr std::array reciprocal_factorials{1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040};
    const value whole = round_even(a);
    const value power = as_float(f2u(whole + 127) << 23);
    return detail::polynomial((a - whole) * detail::ln2, reciprocal_factorials) * power;
  };
  return detail::native_or(alu_op::fexp2, a.type(), by_series, a);
}

inline value atan(const value& a) {
  const auto reduced = [&] {
    const value wide = detail::at_least_single(a);
    const value magnitude = fabs(wide);
    const value is_steep = magnitude > 1;
    const value slope = select(is_steep, like(wide, 1) / magnitude, magnitude);
    return fresize(detail::with_sign_of(wide, detail::angle_of(slope, is_steep)), a.type());
  };
  return detail::native_or(alu_op::atan, a.type(), reduced, a);
}

inline value atan2(const value& y, const value& x) {
  const auto reduced = [&] {
    const value wide_y = detail::at_least_single(y);
    const value wide_x = detail::at_least_single(x);
    const value rise = fabs(wide_y);
    const value run = fabs(wide_x);
    // Selected, so that a NaN stays one.
    const value is_steep = run < rise;
    const value smaller = select(is_steep, run, rise);
    const value larger = select(is_steep, rise, run);

    // A GPU multiplies by the reciprocal, which has to be a normal number.
    const value up = select(larger < 0x1p-100, like(run, 0x1p60), 1);
    const value scale = select(larger > 0x1p100, like(run, 0x1p-8), up);
    const value divisor = larger * scale;
    const value quotient = smaller * scale / divisor;
    const value on_diagonal = select(equal(larger, 0), like(run, 0), 1);  // 0 / 0, or infinity / infinity
    const value angle = detail::angle_of(select(equal(smaller, larger), on_diagonal, quotient), is_steep);

    const value leftward = detail::pi - angle;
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
  static constexpr bool is_pure = true;

  enum_set<alu_op> ops = expandable_alu_ops;  // no pass emits these either

  lower_alu start(planning& plan) const {
    plan.facts.lacking_alu = ops;
    return *this;
  }

  bool matches(const arithmetic<value>& op) const { return ops.contains(op.op) && expandable_alu_ops.contains(op.op); }

  static value rewrite(builder& b, const arithmetic<value>& op);
};

}  // namespace shlower


// ---- shlower/passes/lower_atomics.hpp
// Gives min and max their signedness, and builds the atomics that a target lacks from compare-and-swap.
// It takes them at every level, from references and images down to addresses.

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
  static constexpr bool is_pure = true;

  // Any but `compare_exchange` can be among them.
  enum_set<atomic_op> by_swap{atomic_op::increment_wrap, atomic_op::decrement_wrap, atomic_op::fadd, atomic_op::fmin,
                              atomic_op::fmax};

  template <updates_memory Op>
  bool matches(const Op& op) const {
    return op.update.op >= atomic_op::min ||
           (by_swap.contains(op.update.op) && op.update.op != atomic_op::compare_exchange);
  }

  template <updates_memory Op>
  typename Op::result rewrite(builder& b, Op op) const {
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

    return by_swapping(b, op.update, op.type, [&](const atomic_update<value>& update, type of) {
      Op swap = op;
      swap.update = update;
      swap.type = of;
      access_of(swap).failure_order = ordering::relaxed;
      return b.emit(swap);
    });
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

  static value by_swapping(builder& b, const atomic_update<value>& update, type of,
                           detail::function_ref<value(const atomic_update<value>&, type)> swap);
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
  static constexpr bool is_pure = true;

  shader_stage stage = shader_stage::compute;

  void rewrite(builder& b, const barrier<value>& /*op*/) const {
    if (stage != shader_stage::tessellation_control && stage < shader_stage::compute) {
      b.refuse({error_code::invalid_access, "this stage has no invocations to wait for", "remove the barrier"});
      return;
    }
    b.emit(memory_barrier<value>{stage == shader_stage::tessellation_control ? barrier_memory::patch_outputs
                                                                             : barrier_memory::shared});
    b.emit(control_barrier<value>{});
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
  static constexpr bool is_pure = true;

  participation plan(planning& /*plan*/) const {
    return is_needed_ ? participation::take_part : participation::withdraw;
  }
  // The rules ask only to say that the shader demotes, or wants to know.
  std::uint32_t answer(std::uint64_t /*question*/, std::uint32_t /*about*/) {
    is_needed_ = true;
    return 0;
  }

  static void declare(auto& host) { host.declare(demoted_flag{}); }

  static void rewrite(builder& b, const demote<value>& op);
  static value rewrite(builder& b, const is_helper<value>& query);
  static void rewrite(builder& b, const leave_shader<value>& leave);
  static void rewrite(builder& b, const other_store<value>& store);
  static value rewrite(builder& b, const other_atomic<value>& atomic);

  // A copy out of a buffer goes on, since a helper still has to compute.
  static bool matches(const copy_reference<value>& copy) { return copy.to.place || copy.to.is_shared; }

  // An op that no later pass takes stays as the host has it. A compare-and-swap seems to succeed, so
  // that a loop around it ends.
  template <template <class> class Op>
  requires writes_memory<Op<value>>
  static typename Op<value>::result rewrite(builder& b, const Op<value>& op) {
    if constexpr (yields_value<Op<value>>) {
      return b.branch(
          is_live(b), [&] { return b.can_emit(op) ? b.emit(op) : b.emit(other_atomic<value>{op.type}); },
          [&] { return op.update.expected.value_or(b.constant(op.type, 0)); });
    } else {
      b.when(is_live(b), [&] { b.can_emit(op) ? b.emit(op) : b.emit(other_store<value>{}); });
    }
  }

 private:
  static value is_live(builder& b) { return !b.emit(read_demoted<value>{}); }

  bool is_needed_ = false;
};

}  // namespace shlower


// ---- shlower/passes/lower_descriptors.hpp
// Serves the descriptor reads of earlier passes from one UBO, the table.
//
// The table starts with the two pages. Each SSBO, image and sampler that those passes lower follows,
// whether the shader uses it or not: where the caller fixed it, or else in the order declared. An
// array has its entries in a row. One with no constant length has them in a heap, which its one entry
// in the table leads to. Past the end of a heap, entries are read from the zero page.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace shlower {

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
  static constexpr bool is_pure = true;

  template <class Host>
  stage(const lower_descriptors& options, planner<Host>& plan)
      : options_(options), buffer_alignment_(plan.facts.buffer_alignment) {
    static_assert(
        requires(Host & host) { std::uint32_t(host.declare(descriptor_table{})); },
        "shlower: lower_descriptors needs `std::uint32_t declare(const descriptor_table&)` in ir_traits");
    if constexpr (offers<Host>(capability::shared_table)) reserved_ = plan.host().reserved_table_bytes();
    list_entries(plan.resources());
  }

  participation plan(planning& plan);

  void declare(auto& host) {
    table_ = host.declare(
        descriptor_table{static_cast<std::uint32_t>(size_), placed_, buffer_alignment_, options_.push_constant_offset});
  }

  std::uint32_t answer(std::uint64_t question, std::uint32_t about);

  static bool matches(const read_texel_buffer<value>& read) {
    return read.source.index && !read.source.index_is_handle;
  }

  value rewrite(builder& b, const read_texel_buffer<value>& read) const;
  value rewrite(builder& b, const read_page_address<value>& read) const;
  value rewrite(builder& b, const read_ssbo_address<value>& read) const;
  value rewrite(builder& b, const read_ssbo_size<value>& read) const;
  value rewrite(builder& b, const read_image_word<value>& read) const;
  value rewrite(builder& b, const read_sampler_word<value>& read) const;

 private:
  // In place of an offset.
  static constexpr std::uint32_t unplaced = 0xFFFFFFF0;
  static constexpr std::uint32_t missing = 0xFFFFFFE0;

  static constexpr std::size_t slotted_heaps_limit = UINT32_MAX / heap_capacity;

  void list_entries(std::span<const resource_declaration> resources);
  void number_slots(planning& plan, table_entry& entry);

  static void check_push_constants(planning& plan, std::uint32_t offset);

  static std::array<std::uint64_t, 1> key(resource_name resource) {
    return {std::uint64_t{resource.id} << 8 | static_cast<std::uint8_t>(resource.kind)};
  }

  lower_descriptors options_;
  std::uint32_t buffer_alignment_;
  std::vector<table_entry> entries_;
  std::vector<table_entry> placed_;
  detail::flat_map<1, std::size_t> positions_;
  std::optional<std::uint32_t> slot_taker_;
  std::vector<std::size_t> slotted_heaps_;  // their positions
  std::uint32_t first_row_ = UINT32_MAX;    // of the SSBOs that are in the table itself
  std::uint32_t end_row_ = 0;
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
  bool is(Field field, std::uint32_t wanted) const { return is_known(field) && bits(field) == wanted; }
  std::uint32_t bits(Field field) const { return bits_[static_cast<std::size_t>(field)]; }

 private:
  enum_set<Field> known_{};
  enum_set<Field> held_{};
  std::array<std::uint32_t, Count> bits_{};
};

using known_image_fields = known_fields<image_field, image_field_count>;
using known_sampler_fields = known_fields<sampler_field, sampler_field_count>;

}  // namespace shlower::detail

// ---- shlower/passes/lower_images.hpp
// Turns every access to an image into texel-buffer accesses: a texture unit in shader code, after
// the chapter on image operations of the Vulkan specification.
//
// Out of range, a load gives zeros (with alpha 1 if the format has none) and a store changes nothing,
// as with Vulkan's robustImageAccess2. Nothing is approximated: what the descriptors cannot express
// is refused, here or when they are filled.

#include <string_view>

namespace shlower {

struct lower_images {
  image_preset preset = portable_images;
  // What holds for all of them. The rest is read from each descriptor, unless an op knows it.
  known_sampler samplers{};
  known_image images{};
  bool shares_routines = true;

  class stage;
  inline stage start(planning& plan) const;
};

namespace detail {
class bound_image;
}

class lower_images::stage : lower_images {
 public:
  static constexpr std::string_view name = "lower_images";
  static constexpr bool is_pure = true;

  explicit stage(const lower_images& options)
      : lower_images(options), of_images_(preset, images), of_samplers_(preset, samplers) {}

  participation plan(planning& plan) const {
    if (const char* problem = samplers.state.problem())
      plan.refuse({error_code::invalid_option, problem, "correct the known sampler"});
    plan.represent(resource_kind::image, representation::texel_buffer);
    plan.represent(resource_kind::sampler, representation::descriptor);
    return participation::take_part;
  }

  value rewrite(builder& b, const load_image<value>& load) const;
  void rewrite(builder& b, const store_image<value>& store) const;
  value rewrite(builder& b, const atomic_image<value>& atomic) const;
  value rewrite(builder& b, const sample_image<value>& sample) const;
  value rewrite(builder& b, const query_image<value>& query) const;
  static value rewrite(builder& b, const texels_resident<value>& query);

 private:
  detail::bound_image bind(builder& b, const image_place<value>& place) const;

  detail::known_image_fields of_images_;
  detail::known_sampler_fields of_samplers_;
};

lower_images::stage lower_images::start(planning& plan) const {
  plan.facts.images_are_lowered = true;
  return stage(*this);
}

}  // namespace shlower


// ---- shlower/passes/lower_initializers.hpp
// Turns a variable's initializer into one store for each vector in it; a matrix goes by columns.

#include <string_view>

namespace shlower {

struct lower_initializers {
  static constexpr std::string_view name = "lower_initializers";
  static constexpr bool is_pure = true;

  static void rewrite(builder& b, const initialize<value>& op);
};

}  // namespace shlower


// ---- shlower/passes/lower_references.hpp
// Turns accesses through a path in a UBO or an SSBO into accesses at a byte offset.
//
// Each access gets the qualifiers of the variable and of every member on its path. Whole structs,
// arrays and matrices go vector by vector, long arrays in a loop, and a row-major column lane by lane.

#include <string_view>

namespace shlower {

struct lower_references {
  static constexpr std::string_view name = "lower_references";
  static constexpr bool is_pure = true;
  static constexpr bool only_changes_form = true;

  bool ubos = true;
  bool ssbos = true;
  bool push_constants = false;
  bool workgroup = false;

  participation plan(planning& plan) const {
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

  static value rewrite(builder& b, const load_reference<value>& load);
  static void rewrite(builder& b, const store_reference<value>& store);
  void rewrite(builder& b, const copy_reference<value>& copy) const;
  static value rewrite(builder& b, const atomic_reference<value>& atomic);
  static value rewrite(builder& b, const array_length<value>& length);
  static value rewrite(builder& b, const locate_reference<value>& pointer);
  static value rewrite(builder& b, const tile_reference<value>& tile);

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
  static constexpr bool is_pure = true;
  static constexpr bool leaves_none = true;

  bounds_check bounds = bounds_check::select_page;
  std::uint32_t base_alignment = default_buffer_alignment;  // of every buffer and of both pages
  std::uint8_t address_bits = 64;                           // or 32
  bool ssbos = true;                                        // without them, it takes only what `lower_texels` emits

  lower_ssbo start(planning& plan) const {
    plan.facts.buffer_alignment = base_alignment;
    plan.facts.ssbos_are_unchecked = ssbos && !checks();
    plan.facts.address_bits = address_bits;
    return *this;
  }

  participation plan(planning& plan) const {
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

  value rewrite(builder& b, const load_ssbo<value>& load) const;
  void rewrite(builder& b, const store_ssbo<value>& store) const;
  value rewrite(builder& b, const atomic_ssbo<value>& atomic) const;
  value rewrite(builder& b, const load_bounded<value>& load) const;
  void rewrite(builder& b, const store_bounded<value>& store) const;
  value rewrite(builder& b, const atomic_bounded<value>& atomic) const;
  value rewrite(builder& b, const ssbo_size<value>& query) const;
  value rewrite(builder& b, const tile_ssbo<value>& tile) const;

  // A path that is left would lead into a buffer that is no longer bound.
  template <class Op>
  requires takes_path<Op>
  typename Op::result rewrite(builder& b, const Op& /*op*/) const {
    return static_cast<typename Op::result>(
        b.refuse({error_code::missing_pass, "an SSBO is still reached through a path",
                  "put lower_references before lower_ssbo"}));
  }

  bool checks() const { return bounds != bounds_check::unchecked; }
};

}  // namespace shlower


// ---- shlower/passes/lower_texels.hpp
// Turns the texel-buffer accesses that `lower_images` emits into loads and stores of plain memory, and
// converts formats in the shader. `lower_ssbo` then checks them against the image's size in bytes.

#include <string_view>

namespace shlower {

struct lower_texels {
  static constexpr std::string_view name = "lower_texels";
  static constexpr bool is_pure = true;
  static constexpr bool leaves_none = true;

  lower_texels start(planning& plan) const {
    plan.facts.texels_are_plain = true;
    return *this;
  }

  static participation plan(planning& plan) {
    if (plan.form_of(resource_kind::image) != representation::texel_buffer) return participation::withdraw;
    plan.represent(resource_kind::image, representation::address);
    return participation::take_part;
  }

  static value rewrite(builder& b, const load_texel<value>& load);
  static void rewrite(builder& b, const store_texel<value>& store);
  static value rewrite(builder& b, const atomic_texel<value>& atomic);
};

}  // namespace shlower


// ---- shlower/passes/buffers/uniform_block.hpp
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
      for (std::uint32_t byte = 0; byte < scalar.scalar_bytes() && (at + byte) / 4 < initial_.size(); ++byte)
        initial_[(at + byte) / 4] |= static_cast<std::uint32_t>(bits >> 8 * byte & 0xFF) << 8 * ((at + byte) % 4);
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

#include <cstdint>
#include <optional>
#include <string_view>

namespace shlower {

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
  static constexpr bool is_pure = true;

  template <class Host>
  stage(const lower_uniforms& options, planner<Host>& plan)
      : options_(options), facts_(&plan.facts), content_(options.size_limit) {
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
    renumbers_ = offers<Host>(capability::numbered_ubos) && !existing_;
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

  participation plan(planning& plan) {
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
    if constexpr (offers<Host>(capability::numbered_ubos)) {
      if (renumbers_) host.shift_ubos();
    }
    if (needed_) block_ = host.declare(content_.finish(existing_, options_.unit_bytes));
  }

  bool is_narrowed() const { return !renumbers_; }
  std::uint32_t answer(std::uint64_t question, std::uint32_t about);

  // Once images are lowered too, nothing needs the pointer to one that was in a uniform.
  bool matches(const member_handle<value>& /*op*/) const { return !facts_->images_are_lowered; }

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

  value rewrite(builder& b, const load_uniform<value>& load) const;
  static value rewrite(builder& b, const load_reference<value>& load);
  static value rewrite(builder& b, const atomic_reference<value>& atomic);
  static value rewrite(builder& b, const member_handle<value>& member);
  static void rewrite(builder& b, const copy_reference<value>& copy);
  static value rewrite(builder& b, const load_part<value>& load);
  static value rewrite(builder& b, const load_ubo<value>& load);
  static value rewrite(builder& b, const load_ubo_row<value>& load);
  static value rewrite(builder& b, const ubo_size<value>& query);

  // A reference follows its declaration by itself, unless a later pass turns it into a number.
  template <class Op>
  requires requires(Op op) { op.place.kind; }
  Op amend(Op op) const {
    renumber(op.place);
    return op;
  }
  copy_reference<value> amend(copy_reference<value> copy) const {
    if (copy.from.place) renumber(*copy.from.place);
    return copy;
  }

 private:
  template <class Op>
  static Op renumbered(Op op) {
    ++op.buffer.id;
    return op;
  }

  void renumber(reference<value>& place) const {
    if (renumbers_ && place.kind == resource_kind::ubo) ++place.buffer.id;
  }

  lower_uniforms options_;
  const pipeline_facts* facts_;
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

#ifdef SHLOWER_DEFINES_FUNCTIONS

// ---- shlower/engine/tape_writer.hpp
// Collects the steps and the frame of one tape, and sorts the steps by how often they have to run. It decides
// nothing about what is emitted.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

namespace shlower::detail {

class tape_writer {
 public:
  explicit tape_writer(std::uint32_t value_words) : value_words_(value_words) {}

  tape head;
  pod_list<premise> premises;
  reuse region = reuse::none;  // how far the steps that are added now are reused
  bool is_routine = false;

  // A tape this long is not worth its memory: a shader with many of them may yet be refused.
  static constexpr std::uint32_t growth_limit = 1024;

  void begin(const tape& started, const std::uint64_t* operands) {
    head = started;
    bits_.clear();
    roles_.clear();
    for (std::uint32_t i = 0; i < head.operand_words; ++i) new_word(operands[i], role::hole);
    while (!is_routine && bits_.size() < tape::least_operand_words) new_word(0, role::hole);
    clear_steps();
    inputs_.clear();
    outputs_.clear();
    premises.clear();
    region = reuse::none;
    is_discarded_ = false;
  }

  // The rest of the recording only looks for refusals.
  void discard() {
    head.is_kept = false;
    clear_steps();
    is_discarded_ = true;
  }

  // Slots.

  std::uint32_t new_number(std::uint64_t bits) { return new_word(bits, role::fixed); }
  std::uint32_t new_value() {
    if (is_discarded_) return 0;
    for (std::uint32_t i = 0; i < value_words_; ++i) new_word(0, role::local);
    return bits_.size() - value_words_;
  }
  // For the instruction that is being recorded.
  std::uint64_t bits_in(std::uint32_t at) const { return bits_[at]; }

  // Steps. What one uses is also its key, should it be reused. Operands may add steps of their own meanwhile.

  std::uint32_t begin_step() const { return uses_.size(); }
  std::uint32_t use_number(std::uint32_t at) { return uses_.push(at); }
  std::uint32_t use_value(std::uint32_t at) {
    for (std::uint32_t i = 0; i < value_words_; ++i) uses_.push(at + i);
    return at;
  }
  void use_attribute(std::uint64_t bits) {
    if (region != reuse::none) use_number(new_number(bits));
  }

  // With a `reach`, replay first looks for an equal step whose result is visible.
  void add(std::uint32_t begun, const step& made, arena& memory, std::optional<visibility> reach = {}) {
    if (is_discarded_) return uses_.truncate(begun);
    const bool varies = note_uses(begun);
    const bool is_hoisted = region == reuse::function;
    pod_list<step>& steps = is_hoisted ? (varies ? prologue_ : fixed_prologue_) : body_;
    if (is_hoisted) std::fill_n(&roles_[made.result], value_words_, varies ? role::hoisted : role::fixed);
    if (reach) steps.push(look_up(begun, made, memory));
    steps.push(made);
    if (reach) steps.push({step_kind::remember, {}, {}, {}, made.result, static_cast<std::uint32_t>(*reach)});
    uses_.truncate(begun);
  }

  // A step on numbers, which gives `bits` this time.
  std::uint32_t add_number(step made, std::uint64_t bits) {
    const auto varies = [&](std::uint32_t at) { return roles_[at] != role::fixed; };
    const bool is_hole = varies(made.a) || varies(made.b) || (made.kind != step_kind::answer && varies(made.c));
    made.result = new_word(bits, is_hole ? role::hole : role::fixed);
    if (!is_discarded_) (is_hole ? numbers_ : setup_).push(made);
    return made.result;
  }

  tape& finish(arena& memory) {
    if (head.yields_value && !is_discarded_) {
      use_value(head.result);
      note_uses(0);
      uses_.clear();
    }
    if (!is_routine && !body_.empty() && body_.back().kind == step_kind::host &&
        (!head.yields_value || body_.back().result == head.result)) {
      auto* last = static_cast<host_step*>(const_cast<void*>(body_.back().data));
      last->run = last->run_last;
    }
    if (!fixed_prologue_.empty()) setup_.push({.kind = step_kind::at_entry, .data = joined(memory, fixed_prologue_)});
    if (!prologue_.empty()) {
      const prologue* kept =
          &memory.keep(prologue{joined(memory, prologue_), memory.copy(inputs_.all()), memory.copy(outputs_.all()),
                                memory.words(prologue::rows * (inputs_.size() + outputs_.size()))});
      setup_.push({.kind = step_kind::forget, .data = kept});
      numbers_.push({.kind = step_kind::hoist, .data = kept});
    }
    head.setup = joined(memory, setup_);
    head.steps = joined(memory, numbers_, body_.all());
    head.premises = memory.copy(premises.all());
    head.frame = memory.copy(bits_.all()).data();
    return memory.keep(head);
  }

 private:
  // A word that is `fixed` is the same throughout a function.
  enum class role : std::uint8_t { fixed, local, hole, prologue_input, hoisted, prologue_output };

  std::uint32_t new_word(std::uint64_t bits, role is) {
    bits_.push(bits);
    roles_.push(is);
    return bits_.size() - 1;
  }

  void clear_steps() {
    for (pod_list<step>* steps : {&setup_, &fixed_prologue_, &numbers_, &prologue_, &body_}) steps->clear();
  }

  // Notes what passes into and out of the prologue. Returns whether any word is not fixed.
  bool note_uses(std::uint32_t begun) {
    const bool is_hoisted = region == reuse::function;
    bool varies = false;
    for (const std::uint32_t at : uses_.all().subspan(begun)) {
      varies = varies || roles_[at] != role::fixed;
      if (roles_[at] != (is_hoisted ? role::hole : role::hoisted)) continue;
      roles_[at] = is_hoisted ? role::prologue_input : role::prologue_output;
      (is_hoisted ? inputs_ : outputs_).push(at);
    }
    return varies;
  }

  step look_up(std::uint32_t begun, const step& made, arena& memory) {
    const bool is_hoisted = region == reuse::function;
    const std::span<const std::uint32_t> used = uses_.all().subspan(begun);
    auto* key = reinterpret_cast<std::uint32_t*>(memory.words(used.size() / 2 + 1));
    key[0] = new_number(std::uint64_t{type_word(made.to)} << 40 | std::uint64_t{type_word(made.from)} << 16 |
                        static_cast<unsigned>(made.op) << 8 | static_cast<unsigned>(made.kind) << 1 |
                        (is_hoisted ? 1U : 0U));
    std::ranges::copy(used, key + 1);
    step found{step_kind::look_up, {}, {}, {}, made.result, static_cast<std::uint32_t>(used.size() + 1), 0, 0, key};
    const auto varies = [&](std::uint32_t at) { return roles_[at] != role::fixed; };
    if (is_hoisted || std::ranges::count_if(used, varies) != 1) return found;
    found.kind = step_kind::look_up_one;
    found.c = *std::ranges::find_if(used, varies);
    found.b = new_number(0);
    new_number(0);
    setup_.push({.kind = step_kind::forget, .b = found.b});
    return found;
  }

  static const step* joined(arena& memory, const pod_list<step>& first, std::span<const step> second = {}) {
    auto* all = reinterpret_cast<step*>(memory.words((first.size() + second.size() + 1) * words_in<step>));
    new (std::uninitialized_copy(second.begin(), second.end(),
                                 std::uninitialized_copy(first.all().begin(), first.all().end(), all))) step();
    return all;
  }

  std::uint32_t value_words_;
  bool is_discarded_ = false;
  pod_list<std::uint64_t, 64> bits_;
  pod_list<role, 64> roles_;
  pod_list<step> setup_;           // once in a function: numbers,
  pod_list<step> fixed_prologue_;  // and then code
  pod_list<step> numbers_;         // for each instruction
  pod_list<step> prologue_;        // once in a function for each of the numbers that it takes
  pod_list<step> body_;
  pod_list<std::uint32_t> uses_;
  pod_list<std::uint32_t> inputs_;
  pod_list<std::uint32_t> outputs_;
};

}  // namespace shlower::detail

// ---- shlower/engine/value_recorder.hpp
// The recorder's half that deals in values: it folds arithmetic, keeps lanes apart, and marks what replay may reuse.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace shlower::detail {

class value_recorder : public recorder {
 public:
  value refuse(const refusal& why, type of) final {
    run_->refuse(why);
    out_->head.is_kept = false;
    return constant(of.scalar(), 0);
  }

  std::uint64_t bits_of(const value& known) final {
    if (const auto bits = known.literal()) return *bits;
    out_->head.is_kept = false;
    return out_->bits_in(slot_in(known));
  }

  value alu(alu_op op, type to, const value& a) final {
    if (is_identity_conversion(op, to, a.type())) return retyped(a, to);
    if (const auto bits = a.literal()) {
      if (const auto folded = fold_unary(op, to, a.type(), *bits)) return with_reach(constant(to, *folded), a);
    } else if (a.is_constant() && op == alu_op::uresize && to.bits > a.type().bits) {
      return retyped(a, to);
    }
    return unfolded(op, to, std::array{a});
  }

  value alu(alu_op op, type to, const value& a, const value& b) final {
    if (is_commutative(op) && a.parts().form > b.parts().form && a.is_constant()) return alu(op, to, b, a);
    const std::optional<std::uint64_t> right = b.literal();
    if (a.literal() && right) {
      if (const auto folded = fold_binary(op, *a.literal(), *right))
        return with_reach(with_reach(constant(to, *folded), a), b);
    } else if (right && a.type().lanes == to.lanes) {
      if (is_identity(op, to.bits, *right)) return a;
      if (is_annihilator(op, to.bits, *right)) return constant(to, *right);
      if ((op == alu_op::imul || op == alu_op::udiv) && !a.is_constant() && std::has_single_bit(*right)) {
        const value count = constant(u32, static_cast<unsigned>(std::countr_zero(*right)));
        return unfolded(op == alu_op::imul ? alu_op::ishl : alu_op::ushr, to, std::array{a, count});
      }
    }
    const bool folds = a.is_constant() && b.is_constant() && to.lanes == 1 && fold_binary(op, 1, 1) &&
                       (op != alu_op::udiv || right > 0U);
    return folds ? fold_holes(op, to, {a, b, b}) : unfolded(op, to, std::array{a, b});
  }

  value alu(alu_op op, type to, const value& a, const value& b, const value& c) final {
    if (op == alu_op::select && a.is_constant()) {
      if (!a.literal() && b.is_constant() && c.is_constant() && to.lanes == 1) return fold_holes(op, to, {a, b, c});
      return repeated(bits_of(a) != 0 ? b : c, to.lanes);
    }
    if (op == alu_op::select && b.literal() && b.literal() == c.literal()) return repeated(b, to.lanes);
    return unfolded(op, to, std::array{a, b, c});
  }

  bool supports(alu_op op, type of) final {
    if (!has(capability::native_alu) || facts().lacking_alu.contains(op)) return false;
    if (!has(capability::vector_alu)) of = of.scalar();
    for (const supported_op& each : store_.supports) {
      if (each.op == op && each.of == of) return each.is_supported;
    }
    return store_.supports.emplace_back(supported_op{op, of, host_.supports(run_->host, op, of)}).is_supported;
  }

  value frozen(const value& operand) final {
    if (!has(capability::poison) || operand.is_constant()) return operand;
    if (const auto parts = as_sum(operand)) {
      const value rest = frozen(share((*parts)[0]));
      const value whole = rest + unshare((*parts)[1]);
      sums_.push({whole.parts().payload, {rest, (*parts)[1]}});
      return whole;
    }
    return reused({freeze_tag, operand.type(), std::span(&operand, 1)}, operand.parts().reach, [&] {
      const std::uint32_t begun = begin_step();
      return add(begun, {.kind = step_kind::freeze, .to = operand.type(), .a = use_value(operand)});
    });
  }

  std::optional<std::array<value, 2>> as_sum(const value& index) final {
    if (index.parts().form != value_form::slot || out_->is_routine) return std::nullopt;
    for (const known_sum& each : sums_.all()) {
      if (each.whole == index.parts().payload && each.parts[0].parts().payload != each.whole) return each.parts;
    }
    return std::nullopt;
  }

  value vector(unsigned lanes, function_ref<value(unsigned)> make_lane) final {
    if (lanes == 1) return make_lane(0);
    const std::size_t first = loose_lanes_.size();
    for (unsigned i = 0; i <= lanes; ++i) loose_lanes_.push({});
    for (unsigned i = 0; i < lanes; ++i) {
      const value made = make_lane(i);
      loose_lanes_[first + i] = made;
    }
    // The place after the lanes holds the current branch, and later the composed vector.
    loose_lanes_[first + lanes] = constant(u32, branches_.back());
    return {*this, {first, loose_lanes_[first].type().with_lanes(lanes), value_form::lanes, reuse::none, 0, 0}};
  }

  value lane(const value& whole, unsigned index) final {
    const type scalar = whole.type().scalar();
    if (whole.type().lanes == 1 || whole.is_constant()) return retyped(whole, scalar);
    if (whole.parts().form == value_form::lanes) return retyped(loose_lanes_[slot_in(whole) + index], scalar);
    require(host_.extracts_lanes, "extract_lane");
    const std::uint32_t begun = begin_step();
    use_attribute(index);
    return add(begun, {.kind = step_kind::lane, .to = scalar, .a = use_value(whole), .b = index});
  }

  value aggregate(const layout& node, function_ref<value(std::uint32_t)> make_part) final {
    const std::uint32_t begun = begin_step();
    const std::span parts(static_cast<std::uint32_t*>(scratch(sizeof(std::uint32_t) * node.count)), node.count);
    for (std::uint32_t i = 0; i < node.count; ++i) parts[i] = use_value(make_part(i));
    require(host_.composes_aggregates, "compose_aggregate");
    ++out_->head.growth;
    return add(begun, {.kind = step_kind::aggregate,
                       .a = node.count,
                       .b = static_cast<std::uint32_t>(use_layout(&node)),
                       .data = memory().copy<std::uint32_t>(parts).data()});
  }

  value part(const value& whole, const layout& node, std::uint32_t index) final {
    const layout& content = *node.part(index).content;
    require(host_.extracts_parts, "extract_part");
    if (content.kind != layout_kind::vector) ++out_->head.growth;
    const std::uint32_t begun = begin_step();
    use_attribute(index);
    return add(begun, {.kind = step_kind::part,
                       .to = content.type,
                       .a = use_value(whole),
                       .b = static_cast<std::uint32_t>(use_layout(&node)),
                       .c = index});
  }

  void* scratch(std::size_t bytes) final { return scratch_.words((bytes + 7) / 8); }
  arena& memory() final { return store_.memory; }

  std::uint32_t begin_step() final { return out_->begin_step(); }
  slot use(const value& operand) final { return slot{use_value(operand)}; }
  slot use_number(const value& known) final { return slot{out_->use_number(number_slot(known))}; }
  void use_attribute(std::uint64_t bits) final { out_->use_attribute(bits); }

  // The rules see copies, and the host gets its own back.
  slot use_layout(const layout* node) final {
    const auto found = std::ranges::find(layouts_, node, &layout_operand::copy);
    const bool is_operand = found != layouts_.end() && !out_->is_routine;
    return slot{out_->use_number(is_operand ? found->original : out_->new_number(word_for(node)))};
  }

  value add_step(std::uint32_t begun, host_step& op, std::optional<type> result) final {
    if (++out_->head.growth > tape_writer::growth_limit && !run_->is_replaying && !out_->is_routine) out_->discard();
    if (result) return add(begun, {.kind = step_kind::host, .to = *result, .data = &op});
    add_statement(begun, {.kind = step_kind::host, .data = &op});
    return {};
  }

 protected:
  value_recorder(const host_table& host, const pipeline_facts& given, tape_store& store)
      : recorder(given, host.capabilities.contains(capability::branches), host.capabilities.contains(capability::loops),
                 host.capabilities.contains(capability::functions)),
        host_(host),
        store_(store) {}

  // Tags below these are ALU ops.
  static constexpr unsigned freeze_tag = 0x100;
  static constexpr unsigned constant_tag = 0x101;
  static constexpr unsigned answer_tag = 0x102;
  static constexpr unsigned descriptor_tag = 0x103;

  struct value_key {
    unsigned tag;
    type of;
    std::span<const value> operands;
  };

  bool has(capability wanted) const { return host_.capabilities.contains(wanted); }
  static std::uint32_t slot_in(const value& operand) { return static_cast<std::uint32_t>(operand.parts().payload); }
  value in_slot(std::uint32_t at, type of) { return {*this, {at, of, value_form::slot, reuse::none, 0, 0}}; }
  value hole_in(std::uint32_t at, type of) { return {*this, {at, of, value_form::hole, reuse::function, 0, of.bits}}; }
  std::uint32_t number_slot(const value& known) {
    return known.literal() ? out_->new_number(*known.literal()) : slot_in(known);
  }

  void begin_shape(const shape& wanted) {
    values_.clear();
    loose_lanes_.clear();
    scratch_.rewind({});
    sums_.clear();
    for (const known_sum& each : wanted.sums) sums_.push(each);
    layouts_ = wanted.layouts;
    branches_.assign(1, branch_count_ = 0);
  }

  // What is emitted inside a branch of our own is not visible after it. A routine sees nothing from outside.
  void enter_branch() { branches_.push_back(++branch_count_); }
  void leave_branch() { branches_.pop_back(); }
  std::vector<std::uint32_t> hide_values() { return std::exchange(branches_, {++branch_count_}); }
  void show_values(std::vector<std::uint32_t> hidden) { branches_ = std::move(hidden); }

  void require(bool is_emitted, std::string_view op) {
    if (is_emitted) return;
    const std::string name(op);
    refuse({error_code::missing_emitter, "the host cannot emit " + name,
            "add emit(const " + name + "<value>&) to the adapter, or a later pass that lowers it"},
           u32);
  }

  std::uint32_t use_value(const value& operand) { return out_->use_value(materialize(operand)); }

  std::uint32_t materialize(const value& operand) {
    if (operand.parts().form == value_form::slot) return slot_in(operand);
    return operand.is_constant() ? materialize_constant(operand) : materialize_lanes(operand);
  }

  value add(std::uint32_t begun, step made) {
    made.result = out_->new_value();
    std::optional<visibility> reach;
    if (out_->region == reuse::function) {
      reach = visibility::function;
    } else if (out_->region == reuse::scope && has(capability::scopes) && !out_->is_routine) {
      reach = branches_.size() == 1 ? visibility::scope : visibility::nowhere;
    }
    if (made.kind == step_kind::constant && has(capability::interned_constants)) reach.reset();
    out_->add(begun, made, memory(), reach);
    return in_slot(made.result, made.to);
  }

  // A step with no result to reuse. Whatever follows it stays where it is, too.
  void add_statement(std::uint32_t begun, const step& made) {
    out_->region = reuse::none;
    out_->add(begun, made, memory());
  }

  // Within this tape, `make` runs once for each key. Its steps are reused beyond the tape as far as `reach`.
  value reused(const value_key& key, reuse reach, function_ref<value()> make) {
    if (reach == reuse::none) return make();
    const auto [entry, is_new] = find(key);
    if (!is_new && std::ranges::find(branches_, entry[0]) != branches_.end()) return from_words<value>(entry + 1);
    entry[0] = UINT64_MAX;

    const bool hoists = reach == reuse::function && has(capability::entry_cursor) && !out_->is_routine;
    const reuse outer = std::exchange(out_->region, std::max(out_->region, hoists ? reuse::function : reuse::scope));
    value made = make();
    if (made.parts().form == value_form::lanes) made = in_slot(materialize(made), made.type());
    if (out_->region == reuse::none) return made;
    if (made.parts().form == value_form::slot) made.parts().reach = out_->region;
    entry[0] = std::exchange(out_->region, outer) == reuse::function ? branches_.front() : branches_.back();
    put_words(entry + 1, made);
    return made;
  }

  // A step on numbers is visible in all of its tape.
  value reused_number(const value_key& key, function_ref<value()> make) {
    const auto [entry, is_new] = find(key);
    if (is_new) put_words(entry + 1, make());
    return from_words<value>(entry + 1);
  }

  const host_table& host_;
  tape_store& store_;
  const run_state* run_ = nullptr;
  tape_writer* out_ = nullptr;

 private:
  static value retyped(value operand, type to) {
    operand.parts().type = to;
    return operand;
  }
  static value with_reach(value made, const value& operand) {
    made.parts().reach = std::min(made.parts().reach, operand.parts().reach);
    return made;
  }

  word_map::entry find(const value_key& key) {
    // A routine has keys of its own, or what its caller emits would depend on whether it was recorded before.
    std::array<std::uint64_t, 5> words{key.tag | std::uint64_t{type_word(key.of)} << 10, branches_.front()};
    for (std::size_t i = 0; i < key.operands.size(); ++i) {
      const value_parts& parts = key.operands[i].parts();
      // A constant's width matters to a conversion.
      words[0] |= (static_cast<std::uint64_t>(parts.form) << 7 | parts.type.bits) << (34 + 9 * i);
      words[i + 2] = parts.payload;
    }
    return values_.find_or_add(std::span(words).first(2 + key.operands.size()), 1 + words_in<value>);
  }

  value repeated(const value& operand, unsigned count) {
    if (operand.type().lanes == count) return operand;
    if (operand.is_constant()) return retyped(operand, operand.type().with_lanes(count));
    return vector(count, [&](unsigned /*lane*/) { return operand; });
  }

  value fold_holes(alu_op op, type to, const std::array<value, 3>& in) {
    value made = reused_number({static_cast<unsigned>(op), to, in}, [&] {
      step folding{step_kind::fold, op, to, {}, 0, number_slot(in[0]), number_slot(in[1])};
      folding.c = op == alu_op::select ? number_slot(in[2]) : folding.b;
      const std::uint64_t bits =
          fold(op, to, out_->bits_in(folding.a), out_->bits_in(folding.b), out_->bits_in(folding.c));
      if (to.bits == 32 && (op == alu_op::iadd || op == alu_op::imul)) {
        folding.kind = step_kind::multiply_add;
        (op == alu_op::iadd ? folding.b : folding.c) = out_->new_number(op == alu_op::iadd ? 1 : 0);
      }
      return hole_in(out_->add_number(folding, bits), to);
    });
    for (const value& each : in) made = with_reach(made, each);
    return made;
  }

  value unfolded(alu_op op, type to, std::span<const value> operands) {
    const type first = operands[0].type();
    const auto differs = [&](const value& each) { return each.type().lanes != to.lanes; };
    if (to.lanes > 1 && (!has(capability::vector_alu) || std::ranges::any_of(operands, differs)) &&
        ((op != alu_op::bitcast && op != alu_op::unpack_half_2x16) || to.lanes == first.lanes)) {
      return across_lanes(op, to, operands);
    }
    reuse least = reuse::function;
    for (const value& each : operands) least = std::min(least, each.parts().reach);
    return reused({static_cast<unsigned>(op), to, operands}, least, [&] {
      const std::uint32_t begun = begin_step();
      step made{static_cast<step_kind>(static_cast<unsigned>(step_kind::alu1) + operands.size() - 1), op, to, first};
      made.data = model_of(made);
      made.a = use_value(operands[0]);
      if ((op == alu_op::iadd || op == alu_op::offset_address) && to.lanes == 1 && out_->region == reuse::none &&
          operands[1].is_constant() && operands[1].parts().reach == reuse::none) {
        made.kind = step_kind::add_constant;
        made.b = number_slot(operands[1]);
      } else if (operands.size() > 1) {
        made.b = use_value(operands[1]);
      }
      if (operands.size() > 2) made.c = use_value(operands[2]);
      return add(begun, made);
    });
  }

  const void* model_of(const step& arithmetic) {
    if (!host_.prepare) return nullptr;
    const std::array key{std::uint64_t{type_word(arithmetic.to)} << 32 | type_word(arithmetic.from) << 8 |
                         static_cast<unsigned>(arithmetic.op)};
    const auto [entry, is_new] = store_.models.find_or_add(key, 1);
    if (is_new) *entry = word_for(host_.prepare(run_->host, arithmetic, models_));
    return pointer_in<const void>(*entry);
  }

  value across_lanes(alu_op op, type to, std::span<const value> operands) {
    std::array<value, 3> in;
    if (has(capability::vector_alu)) {
      for (std::size_t i = 0; i < operands.size(); ++i) in[i] = repeated(operands[i], to.lanes);
      return unfolded(op, to, std::span(in).first(operands.size()));
    }
    return vector(to.lanes, [&](unsigned index) {
      for (std::size_t i = 0; i < operands.size(); ++i) in[i] = lane(operands[i], index);
      if (operands.size() == 1) return alu(op, to.scalar(), in[0]);
      return operands.size() == 2 ? alu(op, to.scalar(), in[0], in[1]) : alu(op, to.scalar(), in[0], in[1], in[2]);
    });
  }

  std::uint32_t materialize_constant(const value& known) {
    const type of = known.type();
    if (of.lanes > 1 && !has(capability::vector_alu))
      return materialize(vector(of.lanes, [&](unsigned i) { return lane(known, i); }));
    return slot_in(reused({constant_tag, of, std::span(&known, 1)}, known.parts().reach, [&] {
      const std::uint32_t begun = begin_step();
      return add(begun, {.kind = step_kind::constant, .to = of, .a = out_->use_number(number_slot(known))});
    }));
  }

  std::uint32_t materialize_lanes(const value& whole) {
    const unsigned lanes = whole.type().lanes;
    const std::size_t memo = slot_in(whole) + lanes;
    if (!loose_lanes_[memo].literal()) return slot_in(loose_lanes_[memo]);

    const std::uint32_t begun = begin_step();
    std::array<std::uint32_t, max_lanes> parts{};
    for (unsigned i = 0; i < lanes; ++i) parts[i] = use_value(lane(whole, i));
    require(host_.composes_vectors, "compose_vector");
    const value made = add(begun, {.kind = step_kind::vector,
                                   .to = whole.type(),
                                   .a = lanes,
                                   .data = memory().copy<std::uint32_t>(std::span(parts).first(lanes)).data()});
    // Composed in another branch, it would not be visible to all later uses.
    if (loose_lanes_[memo].literal() == branches_.back()) loose_lanes_[memo] = made;
    return slot_in(made);
  }

  word_map values_;
  arena scratch_;
  arena models_;
  pod_list<value> loose_lanes_;
  pod_list<known_sum, 4> sums_;
  std::span<const layout_operand> layouts_;
  std::vector<std::uint32_t> branches_;  // the open ones, after one that stands for the whole tape
  std::uint32_t branch_count_ = 0;
};

}  // namespace shlower::detail

// ---- shlower/engine/pipeline.hpp
// The recorder's half that deals in ops and control flow. An op goes to the first stage that has a
// rule for it, what that rule emits goes to the stages after it, and what no stage takes goes to the host.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace shlower::detail {

class pipeline final : public value_recorder {
 public:
  pipeline(const host_table& host, const pipeline_facts& given, tape_store& store)
      : value_recorder(host, given, store), writer_(host.value_words) {}

  tape& record(const run_state& run, shape& wanted, const std::uint64_t* operands) override {
    run_ = &run;
    out_ = &writer_;
    start_ = memory().here();
    begin_shape(wanted);
    out_->begin(
        {.owner = &wanted, .mode = run.mode, .operand_words = wanted.unkept.operand_words, .is_kept = run.keeps_tapes},
        operands);
    next_stage_ = 0;
    if (!claims(wanted.op)) return finish({});
    for (const derived_operand& each : wanted.derived) derive(each);
    return finish(send(wanted.op));
  }

  void release() override { memory().rewind(start_); }

  std::uint32_t ask(std::uint64_t question, const immediate& about) override {
    const value subject = about.in(*this);
    const bool is_operand = !subject.literal() && slot_in(subject) < out_->head.operand_words;
    const auto number = static_cast<std::uint32_t>(is_operand ? out_->bits_in(slot_in(subject)) : bits_of(subject));
    const std::uint32_t answer = run_->stages[next_stage_ - 1].answer(question, number);
    add_premise({question, next_stage_ - 1, is_operand ? slot_in(subject) : number, answer, is_operand});
    return answer;
  }

  immediate later(std::uint64_t question, const immediate& about) override {
    const std::uint32_t stage = next_stage_ - 1;
    const std::array key{constant(u64, question), about.in(*this), constant(u32, stage)};
    return immediate(reused_number({answer_tag, u32, key}, [&] {
      const step made{.kind = step_kind::answer, .a = number_slot(key[0]), .b = number_slot(key[1]), .c = stage};
      const auto number = static_cast<std::uint32_t>(out_->bits_in(made.b));
      return hole_in(out_->add_number(made, run_->stages[stage].answer(question, number)), u32);
    }));
  }

  value routine(routine_key key, const routine_operands<value>& operands, type result,
                function_ref<value()> body) override {
    if (!can_call) return body();
    std::vector<type> types;
    std::vector<std::uint32_t> arguments;
    const std::uint32_t begun = begin_step();
    for (const value* each : operands) {
      types.push_back(each->type());
      arguments.push_back(use_value(*each));
    }
    std::vector<std::uint64_t> name(key.words().begin(), key.words().end());
    name.insert(name.end(), {operands.presence(), std::uint64_t{type_word(result)} << 8 | next_stage_,
                             run_->keeps_tapes ? 0 : run_->serial});
    for (const type each : types) name.push_back(type_word(each));
    const auto [entry, is_new] = store_.routines.find_or_add(name, words_in<shape>);
    shape& found = is_new ? *new (entry) shape() : *std::launder(reinterpret_cast<shape*>(entry));
    const tape* defined = find_tape(found, run_->mode, run_->stages.data(), nullptr);
    if (!defined) defined = &define(found, operands, body);

    for (const premise& each : defined->premises) add_premise(each);
    out_->head.ran |= defined->ran;
    out_->head.involved |= defined->involved;
    out_->head.is_kept = out_->head.is_kept && defined->is_kept;
    out_->region = reuse::none;
    return add(begun, {.kind = step_kind::call,
                       .to = result,
                       .data = &memory().keep(signature{memory().copy(types), memory().copy(arguments), defined})});
  }

 private:
  value send(op_ref op) override {
    const std::uint32_t from = next_stage_;
    for (std::uint32_t stage = from; stage < run_->stages.size(); ++stage) {
      const stage_ref& next = run_->stages[stage];
      const rule& found = next.table->rules[op.number];
      const bool rewrites = next.matches(op);
      if (!rewrites && !(next.stage && found.amend)) continue;
      out_->head.involved |= 1U << stage;
      out_->head.ran |= rewrites ? 1U << stage : 0;
      if (rewrites) trace(next.table->name, op);
      next_stage_ = stage + 1;
      depth_ += rewrites ? 1 : 0;
      const value made = (rewrites ? found.rewrite : found.amend)(next.stage, *this, op.op);
      depth_ -= rewrites ? 1 : 0;
      next_stage_ = from;
      return made;
    }
    return leave(op);
  }

  value leave(op_ref op) {
    const auto emitter = host_.emitters[op.number];
    const auto is_passed_over = [&](const stage_ref& each) {
      return (!emitter || each.table->leaves_none) && each.matches(op);
    };
    if (std::ranges::any_of(passes(), is_passed_over)) {
      out_->head.involved = UINT32_MAX;
      return refuse(
          {error_code::missing_pass, "a pass emits " + std::string(op.name) + " after the pass that lowers it",
           "give the passes in the order of the manual"},
          op.result);
    }
    require(emitter != nullptr, op.name);
    trace("host", op);
    return emitter ? emitter(*this, run_->host, op.op) : constant(op.result, 0);
  }

  bool is_taken(op_ref op) override { return host_.emitters[op.number] || claims(op); }

  // All stages but the last, which only fits ops to the host.
  std::span<const stage_ref> passes() const { return run_->stages.first(run_->stages.size() - 1); }

  // Whether a later pass would rewrite the op.
  bool claims(op_ref op) {
    for (std::uint32_t stage = next_stage_; stage < passes().size(); ++stage) {
      if (!passes()[stage].matches(op)) continue;
      out_->head.involved |= 1U << stage;
      return true;
    }
    return false;
  }

  void trace(std::string_view stage, op_ref op) const {
    if (run_->trace) (*run_->trace)({run_->instruction, stage, op.name, depth_});
  }

  void add_premise(const premise& found) {
    if (std::ranges::count(out_->premises.all(), found) == 0) out_->premises.push(found);
  }

  value read_once(const resource<value>& source, std::uint32_t field, type of, function_ref<value()> make) override {
    const std::array key{source.index ? share(*source.index) : constant(u32, 0), source.id.in(*this),
                         constant(u32, next_stage_ << 16 | field)};
    return reused({descriptor_tag + (source.non_uniform ? 1 : 0), of, key}, key[0].parts().reach, make);
  }

  value if_else(const value& condition, function_ref<value()> if_true, function_ref<value()> if_false) override {
    if (condition.is_constant()) return bits_of(condition) != 0 ? if_true() : if_false();
    if (!can_branch) {
      refuse({error_code::missing_capability, "this needs a branch, and the host cannot add one",
              "add begin_if, begin_else, end_if and phi to the adapter"},
             u32);
    }
    out_->region = reuse::none;
    const std::uint32_t begun = begin_step();
    add_statement(begun, {.kind = step_kind::begin_if, .a = use_value(condition)});
    step merge{step_kind::phi};
    const auto side = [&](function_ref<value()> make, std::uint32_t& result, step_kind closing) {
      enter_branch();
      const value made = make();
      if (made.exists()) result = use_value(made);
      leave_branch();
      add_statement(begin_step(), {closing});
      return made;
    };
    const value first = side(if_true, merge.a, step_kind::begin_else);
    side(if_false, merge.b, step_kind::end_if);
    merge.to = first.type();
    return first.exists() ? add(begun, merge) : first;
  }

  void do_while(std::span<value> state, function_ref<value()> body) override {
    if (!can_loop) {
      refuse({error_code::missing_capability, "this needs a loop, and the host cannot add one",
              "add begin_loop and end_loop to the adapter"},
             u32);
    }
    out_->region = reuse::none;
    std::vector<type> types;
    for (const value& each : state) types.push_back(each.type());
    const auto carry = [&] {
      std::vector<std::uint32_t> slots;
      for (const value& each : state) slots.push_back(use_value(each));
      return &memory().keep(signature{memory().copy(types), memory().copy(slots)});
    };
    const std::uint32_t begun = begin_step();
    step opening{.kind = step_kind::begin_loop, .data = carry()};
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = in_slot(out_->new_value(), types[i]);
    opening.result = slot_in(state[0]);
    add_statement(begun, opening);

    enter_branch();
    const std::uint32_t again = use_value(body());
    const signature* next = carry();
    leave_branch();
    add_statement(begun, {.kind = step_kind::end_loop, .a = again, .data = next});
    for (std::size_t i = 0; i < state.size(); ++i) state[i] = in_slot(next->operands[i], types[i]);
  }

  // A routine has a tape of its own, whose operands are the parameters.
  tape& define(shape& routine, const routine_operands<value>& operands, function_ref<value()> body) {
    tape_writer inner(host_.value_words);
    tape_writer* outer = std::exchange(out_, &inner);
    std::vector<std::uint32_t> hidden = hide_values();
    inner.is_routine = true;
    inner.begin({.owner = &routine, .mode = run_->mode, .is_kept = true}, nullptr);
    std::vector<value> arguments;
    for (value* each : operands)
      arguments.push_back(std::exchange(*each, share(in_slot(inner.new_value(), each->type()))));
    tape& made = finish(body());
    for (std::size_t i = 0; i < arguments.size(); ++i) *operands.begin()[i] = arguments[i];
    show_values(std::move(hidden));
    out_ = outer;
    if (made.is_kept) start_ = memory().here();
    return made;
  }

  void derive(const derived_operand& wanted) {
    value made;
    if (wanted.outer.empty()) {
      out_->region = reuse::scope;
      made = lane(wanted.from, wanted.lane);
      out_->region = reuse::none;
    } else {
      byte_offset flat;
      for (const outer_index<value>& each : wanted.outer) flat.add_index(each.index, each.stride);
      flat.add_index(wanted.from, 1);
      made = flat.evaluate_shared(*this);
    }
    const std::uint32_t begun = begin_step();
    add_statement(begun, {.kind = step_kind::copy, .result = slot_in(wanted.result), .a = use_value(made)});
  }

  tape& finish(const value& result) {
    tape& head = out_->head;
    head.yields_value = result.exists();
    if (result.exists()) head.result = materialize(result);
    head.next = head.owner->tapes;
    tape& made = out_->finish(memory());
    if (made.is_kept) made.owner->tapes = &made;
    return made;
  }

  tape_writer writer_;
  arena::position start_;
  std::uint32_t next_stage_ = 0;
  unsigned depth_ = 0;
};

SHLOWER_FUNCTION std::unique_ptr<recorder> make_recorder(
    const host_table& host, const pipeline_facts& facts,  // NOLINT(misc-definitions-in-headers)
    tape_store& store) {
  return std::make_unique<pipeline>(host, facts, store);
}

}  // namespace shlower::detail

// ---- shlower/engine/access_fitter.hpp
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

// The same access at an offset that fits 32 bits, and that is out of any range if its own is.
template <class Op>
Op without_overflow(builder& b, Op op) {
  if (!op.offset.can_overflow()) return op;
  bool is_small = true;
  if constexpr (requires { op.kind; }) is_small = op.kind != resource_kind::ssbo;
  if (const auto clamped = is_small ? op.offset.clamped() : std::nullopt) {
    op.offset = *clamped;
    return op;
  }
  alignment known = stronger(op.offset.align(), {op.type.scalar_bytes()});
  if constexpr (requires { op.align; }) known = alignment_of(op);
  op.offset = op.offset.saturated(b, op.type.bytes(), std::min(known.bytes(), row_bytes));
  if constexpr (requires { op.align; }) op.align = {std::min(known.bytes(), row_bytes)};
  return op;
}

// Stores part of a word. Another invocation may be writing the rest, so only the bits of the mask may change.
inline void store_bits(const value& mask, const value& bits, const value& shift, qualifiers flags,
                       function_ref<void(const atomic_update<value>&, memory_access)> update_word) {
  const memory_access access{.flags = flags, .scope = memory_scope::queue_family, .order = ordering::relaxed};
  update_word({atomic_op::bit_and, (mask << shift) ^ UINT32_MAX}, access);
  update_word({atomic_op::bit_or, bits << shift}, access);
}

class access_fitter {
 public:
  access_fitter(builder& b, const access_limits& limits) : b_(b), limits_(limits) {}

  template <class Op>
  value load(const Op& op) {
    if (!accepts(op)) return b_.constant(op.type, 0);
    if (is_too_narrow(op.type)) return load_narrow(op);
    if (is_too_wide(op.type)) {
      return b_.vector(op.type.lanes,
                       [&](unsigned i) { return bitcast(load(piece(op, 8 * i, word_pair)), op.type.scalar()); });
    }
    if (lanes_at(op, 0) == op.type.lanes) return emit(op);
    value loaded{};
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
  value atomic(const Op& op) {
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
        const value index = op.offset.evaluate(b_, op.type.scalar_bytes());
        op.offset = {};
        op.offset.add(b_.share(index), 1);
      }
    }
    return b_.emit(op);
  }

  template <class Op>
  struct word_access {
    Op op;
    value shift;     // of the first lane, in bits
    unsigned lanes;  // that lie in this word
  };

  // The word that holds lane `first`.
  template <class Op>
  word_access<Op> word_at(const Op& op, unsigned first) {
    Op word = piece(op, first * op.type.scalar_bytes(), u32);
    const bool is_known = word.align.multiple >= 4;
    const std::uint32_t known_byte = word.align.offset % 4;
    value byte = b_.constant(u32, known_byte);
    if constexpr (by_address<Op>) {
      if (!is_known) byte = uresize(word.address, u32) & 3;
      if (!is_known || known_byte != 0) word.address = word.address & ~std::uint64_t{3};
    } else if (is_known) {
      word.offset = word.offset - known_byte;
    } else {
      const value bytes = word.offset.evaluate(b_);
      byte = bytes & 3;
      word.offset = {};
      word.offset.add(b_.share(bytes >> 2), 4);
    }
    word.align = {4};
    return {word, byte * 8, is_known ? std::min(op.type.lanes - first, (4 - known_byte) / op.type.scalar_bytes()) : 1};
  }

  template <class Op>
  value load_narrow(const Op& op) {
    value word{};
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

  template <class Op>
  void store_narrow(const Op& op) {
    for (unsigned first = 0; first < op.type.lanes;) {
      word_access<Op> at = word_at(op, first);
      value bits = b_.constant(u32, 0);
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
        store_bits(b_.constant(u32, mask), bits, at.shift, op.access.flags,
                   [&](const atomic_update<value>& change, memory_access access) { update(at.op, change, access); });
      }
    }
  }

  template <class Op>
  void update(const Op& word, const atomic_update<value>& change, memory_access access) {
    if constexpr (by_address<Op>) {
      emit(atomic_global<value>{word.address, change, u32, access});
    } else {
      if (word.kind == resource_kind::workgroup) access.scope = memory_scope::workgroup;
      emit(atomic_ssbo<value>{word.buffer, word.offset, change, u32, access, word.kind});
    }
  }

  builder& b_;
  access_limits limits_;
};

}  // namespace shlower::detail

// ---- shlower/engine/ubo_rows.hpp
// Serves a UBO load by byte offset from 16-byte rows.

#include <algorithm>
#include <cstdint>

namespace shlower::detail {

class row_reader {
 public:
  explicit row_reader(const load_ubo<value>& load, bool whole_rows = false)
      : load_(load), align_(alignment_of(load)), whole_rows_(whole_rows) {}

  value read(builder& b) const {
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
  value words(builder& b, std::uint32_t at, type of) const {
    if (align_.multiple < row_bytes)
      return b.vector(of.lanes, [&](unsigned i) { return any_word(b, at + 4 * i, of.scalar()); });
    const std::uint32_t first = (align_ + at).offset % row_bytes / 4;
    const auto from_row = [&](unsigned i) {
      const std::uint32_t start = whole_rows_ ? 0 : (first + i) % 4;
      const unsigned count = whole_rows_ ? 4 : std::min(4 - start, of.lanes - i);
      const value row = (load_.offset + (at + 4 * i)).evaluate_shared(b, row_bytes);
      return b.emit(load_ubo_row<value>{load_.buffer, row, of.with_lanes(count), start, {}, load_.access});
    };
    value part = from_row(0);
    if (part.type().lanes == of.lanes && first + of.lanes <= 4) return part;
    return b.vector(of.lanes, [&](unsigned i) {
      if (i != 0 && (first + i) % 4 == 0) part = from_row(i);
      return lane(part, whole_rows_ || first + i >= 4 ? (first + i) % 4 : i);
    });
  }

  value any_word(builder& b, std::uint32_t at, type of) const {
    const value word = (load_.offset + at).evaluate(b, 4);
    const value row = word >> 2;
    const value index = word & 3;
    if (!whole_rows_) return b.emit(load_ubo_row<value>{load_.buffer, row, of, 0, index, load_.access});
    const value all = b.emit(load_ubo_row<value>{load_.buffer, row, of.with_lanes(4), 0, {}, load_.access});
    value chosen = lane(all, 0);
    for (unsigned i = 1; i < 4; ++i) {
      const value candidate = lane(all, i);
      chosen = select(equal(index, i), candidate, chosen);
    }
    return chosen;
  }

  value narrow(builder& b, std::uint32_t at) const {
    const alignment align = align_ + at;
    const value byte = align.multiple >= 4 ? b.constant(u32, align.offset % 4) : (load_.offset + at).evaluate(b) & 3;
    const value shift = byte * 8;
    return uresize(words(b, at, u32) >> shift, u32.with_bits(load_.type.bits));
  }

  const load_ubo<value>& load_;
  alignment align_;
  bool whole_rows_;
};

}  // namespace shlower::detail

// ---- shlower/engine/legalize_rules.hpp
// The rules of `legalize`.

namespace shlower::detail {

inline access_fitter fitter_for(builder& b, resource_kind kind) {
  if (kind == resource_kind::push_constant) return {b, b.facts().limits_in(memory_space::push_constant)};
  return {b, b.facts().limits_in(kind == resource_kind::workgroup ? memory_space::workgroup : memory_space::ssbo)};
}

inline access_fitter global_fitter(builder& b) { return {b, b.facts().limits_in(memory_space::global)}; }

inline value descriptor_word(builder& b, const read_descriptor<value>& whole, std::uint32_t word) {
  if (word < whole.type.lanes) return lane(b.emit(whole), word);
  return b.refuse(
      {error_code::invalid_option, "the preset's descriptors are longer than the host's", "use cdna_images"});
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const load_ubo<value>& load) const {
  const access_limits& limits = b.facts().limits_in(memory_space::ubo);
  const load_ubo<value> fitting = without_overflow(b, load);
  return reads_rows ? row_reader(fitting, limits.whole_rows).read(b) : access_fitter(b, limits).load(fitting);
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const load_ssbo<value>& op) {
  return fitter_for(b, op.kind).load(without_overflow(b, op));
}

SHLOWER_FUNCTION void legalize::rewrite(builder& b, const store_ssbo<value>& op) {
  fitter_for(b, op.kind).store(without_overflow(b, op));
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const atomic_ssbo<value>& op) {
  return fitter_for(b, op.kind).atomic(without_overflow(b, op));
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const load_global<value>& op) { return global_fitter(b).load(op); }

SHLOWER_FUNCTION void legalize::rewrite(builder& b, const store_global<value>& op) { global_fitter(b).store(op); }

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const atomic_global<value>& op) {
  return global_fitter(b).atomic(op);
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const read_image_word<value>& read) {
  return descriptor_word(b, {read.source, resource_kind::image, u32.with_lanes(whole_image_words)}, read.word);
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const read_sampler_word<value>& read) {
  return descriptor_word(b, {read.source, resource_kind::sampler, u32.with_lanes(whole_sampler_words)}, read.word);
}

SHLOWER_FUNCTION value legalize::rewrite(builder& b, const read_texel_buffer<value>& read) {
  const value descriptor =
      b.emit(read_descriptor<value>{read.source, resource_kind::image, u32.with_lanes(whole_image_words)});
  return b.vector(4, [&](unsigned i) { return lane(descriptor, i); });
}

}  // namespace shlower::detail

// ---- shlower/passes/alu/alu_rules.hpp
// The rule of `lower_alu`.

namespace shlower {

namespace detail {

inline bool is_well_typed(const arithmetic<value>& op) {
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

}  // namespace detail

SHLOWER_FUNCTION value lower_alu::rewrite(builder& b, const arithmetic<value>& op) {
  if (!detail::is_well_typed(op))
    return b.refuse(invalid_access("the operands or the result do not fit the op"), op.type);
  const value& x = op.first;
  const value y = op.second.value_or(x);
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

}  // namespace shlower

// ---- shlower/passes/alu/atomic_rules.hpp
// The compare-and-swap loop of `lower_atomics`.

namespace shlower {

namespace detail {

inline value updated(const value& old, const atomic_update<value>& update) {
  const value data = update.data.value_or(like(old, 1));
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
      const value next = old + 1;
      return select(old < data, next, 0);
    }
    // Zero wraps to the largest number, and so is above any limit too.
    case atomic_op::decrement_wrap: return umin(old - 1, data);
    default: return data;
  }
}

}  // namespace detail

// `swap` emits the same atomic with another update and type.
SHLOWER_FUNCTION value lower_atomics::by_swapping(builder& b, const atomic_update<value>& update, type of,
                                                  detail::function_ref<value(const atomic_update<value>&, type)> swap) {
  // A helper invocation's atomics change nothing and give undefined results, so its swap may never succeed.
  const value is_ignored = b.can_emit(is_helper<value>{}) ? b.emit(is_helper<value>{}) : b.constant(boolean, 0);

  // It compares bits, so a NaN or a negative zero ends the loop like any other value. The first guess
  // is zero, which is also what an access out of range gives.
  const type bits = of.is_float() ? of.with_kind(scalar_kind::uint) : of;
  const std::array found = b.repeat(std::array{b.constant(bits, 0)}, [&](std::array<value, 1>& state) {
    const value expected = state[0];
    state[0] = swap(
        {atomic_op::compare_exchange, bitcast(detail::updated(bitcast(expected, of), update), bits), expected}, bits);
    const value has_failed = !equal(state[0], expected);
    return select(is_ignored, b.constant(boolean, 0), has_failed);
  });
  return bitcast(found[0], of);
}

}  // namespace shlower

// ---- shlower/passes/control/demote_rules.hpp
// The rules of `lower_demote` that take one op each.

namespace shlower {

SHLOWER_FUNCTION void lower_demote::rewrite(builder& b, const demote<value>& /*op*/) {
  b.ask(0);
  b.emit(set_demoted<value>{});
}

SHLOWER_FUNCTION value lower_demote::rewrite(builder& b, const is_helper<value>& query) {
  b.ask(0);
  const value from_the_start = b.emit(query);
  return from_the_start | b.emit(read_demoted<value>{});
}

SHLOWER_FUNCTION void lower_demote::rewrite(builder& b, const leave_shader<value>& leave) {
  b.emit(discard_if<value>{b.emit(read_demoted<value>{})});
  b.emit(leave);
}

SHLOWER_FUNCTION void lower_demote::rewrite(builder& b, const other_store<value>& store) {
  if (!store.can_be_skipped) {
    b.refuse({error_code::unsupported_input,
              "a demoted invocation cannot skip this store, since it is cooperative or also gives a result",
              "use a plain store, or leave out lower_demote"});
  }
  b.when(is_live(b), [&] { b.emit(store); });
}

SHLOWER_FUNCTION value lower_demote::rewrite(builder& b, const other_atomic<value>& atomic) {
  return b.branch(
      is_live(b), [&] { return b.emit(atomic); }, atomic.expected.value_or(b.constant(atomic.type, 0)));
}

}  // namespace shlower

// ---- shlower/passes/buffers/table_reader.hpp
// Loads descriptor words from the table, or from the heaps that it leads to. Where an entry lies is
// known only after planning, so every offset here is a hole.

#include <optional>

namespace shlower::detail {

// What the rules ask their stage.
struct table_question {
  static constexpr std::uint64_t pages = 0;  // only says that they are read
  static constexpr std::uint64_t id = 1;
  static constexpr std::uint64_t size = 2;
  static constexpr std::uint64_t first_row = 3;  // of the SSBOs that are in the table itself
  static constexpr std::uint64_t rows = 4;
  static constexpr std::uint64_t slotted_heaps = 5;  // how many heaps a slot can name
  static constexpr std::uint64_t slotted_heap = 6;   // the offset of one
  // These are about a resource's id, and have its kind added.
  static constexpr std::uint64_t form = 7;
  static constexpr std::uint64_t offset = form + resource_kind_count;
};

enum class entry_form : std::uint8_t { none, row, heap, slots };

class table_reader {
 public:
  table_reader(builder& b, std::optional<std::uint32_t> push_constant_offset) : b_(b), pushed_(push_constant_offset) {}

  entry_form form_of(resource_kind kind, const immediate& id) const {
    return static_cast<entry_form>(b_.ask(table_question::form + static_cast<unsigned>(kind), id));
  }
  immediate offset_of(resource_kind kind, const immediate& id) const {
    return b_.later(table_question::offset + static_cast<unsigned>(kind), id);
  }

  value entry_word(resource_kind kind, const resource<value>& source, std::uint32_t word, type of) const {
    const entry_form form = form_of(kind, source.id);
    if (form == entry_form::none || (form == entry_form::slots && !source.index) || source.index_is_handle) {
      return b_.refuse({error_code::missing_capability, "only a declared resource has an entry in the table",
                        "list it in for_each_resource", resource_name{kind, source.id}},
                       of);
    }
    if (form == entry_form::row)
      return load(offset_of(kind, source.id), word, of, source.index, table_entry_bytes(kind));
    const value index = source.index ? b_.frozen(builder::share(*source.index)) : b_.constant(u32, 0);
    if (form == entry_form::slots) return load_by_slot(index, word, of);

    const immediate heap = offset_of(kind, source.id);
    value address = heap_entry(heap, index);
    if (kind != resource_kind::ssbo || !b_.facts().ssbos_are_unchecked) {
      const value exists = index < heap_word(heap, heap_count_word);
      address = select(exists, address, zero_page());
    }
    return load_at(address, word, of);
  }

  value heap_word(const immediate& heap, std::uint32_t word, type of = u32) const {
    return b_.once(shared_read{of, word, {heap}}, [&] { return load(heap, word, of); });
  }

  // From the entry `offset + index * stride` bytes into the table.
  value load(const immediate& entry, std::uint32_t word, type of, const std::optional<value>& index = {},
             std::uint32_t stride = 0) const {
    byte_offset offset;
    offset.add(bounded(entry.in(b_), row_bytes, 30), 1);
    offset += std::uint64_t{4} * word;
    if (index) offset.add(*index, stride);
    const immediate table = b_.later(table_question::id);
    if (!pushed_) {
      return b_.emit(load_ubo<value>{
          {table}, offset, of, offset.align(), {qualifiers::reorderable}, 0, b_.later(table_question::size)});
    }
    const value address = b_.once(shared_read{address64, 0xFF}, [&] {
      return b_.emit(load_ssbo<value>{
          {table}, byte_offset() + *pushed_, address64, {4}, constant, {}, resource_kind::push_constant});
    });
    return b_.emit(load_global<value>{address + offset.evaluate(b_), of, offset.align().capped(row_bytes), constant});
  }

 private:
  static constexpr memory_access constant{qualifiers::readonly | qualifiers::reorderable};

  // Names a value that is read once in a function.
  struct shared_read {
    shlower::type type;
    std::uint32_t number = 0;
    resource<value> source{};
    constexpr std::uint32_t field() const { return 0xF00 + number; }
  };

  // Where the slot names no buffer, the size is zero and the address is of no account.
  value load_by_slot(const value& slot, std::uint32_t word, type of) const {
    const std::uint32_t heaps = b_.ask(table_question::slotted_heaps);
    if (b_.facts().ssbos_are_unchecked && heaps == 0) return load(0, word, of, slot, buffer_descriptor::bytes);
    const value row = slot - b_.later(table_question::first_row).in(b_);
    const value is_row = row < b_.later(table_question::rows).in(b_);
    value found = load(0, word, of, select(is_row, slot, 0), buffer_descriptor::bytes);
    if (word == buffer_size_word) found = select(is_row, found, 0);
    if (heaps == 0) return found;

    value address = zero_page();
    for (std::uint32_t number = 0; number < heaps; ++number) {
      const immediate heap = b_.later(table_question::slotted_heap, number);
      const value index = slot - first_slot_of_heap(number);
      const value exists = index < heap_word(heap, heap_count_word);
      address = select(exists, heap_entry(heap, index), address);
    }
    return select(is_row, found, load_at(address, word, of));
  }

  // A heap is smaller than 4 GiB, so below its count the product cannot wrap.
  value heap_entry(const immediate& heap, const value& index) const {
    const value first = heap_word(heap, heap_address_word, b_.facts().address_type());
    return index.literal() == 0U ? first : first + index * heap_word(heap, heap_stride_word);
  }

  value zero_page() const {
    const type of = b_.facts().address_type();
    return b_.once(shared_read{of, 0xFE}, [&] { return load(0, page_address_word(page::zeros), of); });
  }

  value load_at(const value& entry, std::uint32_t word, type of) const {
    return b_.emit(load_global<value>{entry + std::uint64_t{4} * word, of, {of.bytes()}, constant});
  }

  builder& b_;
  std::optional<std::uint32_t> pushed_;
};

}  // namespace shlower::detail

// ---- shlower/passes/buffers/descriptor_rules.hpp
// How `lower_descriptors` places entries, and its rules.

namespace shlower {

SHLOWER_FUNCTION void lower_descriptors::stage::list_entries(std::span<const resource_declaration> resources) {
  for (const resource_declaration& declared : resources) {
    if (table_entry_bytes(declared.kind) == 0) continue;
    if (declared.takes_slots) {
      slot_taker_ = declared.id;
      continue;
    }
    const std::size_t* shared = declared.alias_of ? positions_.find(key({declared.kind, *declared.alias_of})) : nullptr;
    const std::size_t position = shared ? *shared : entries_.size();
    if (!shared)
      entries_.push_back({{declared.kind, declared.id}, declared.fixed_offset.value_or(unplaced), declared.count});
    table_entry& entry = entries_[position];
    // An alias may be too long for the place that the first one fits.
    if (!entry.is_heap() && (declared.count == 0 || declared.count > entry.count)) {
      entry.count = declared.count;
      if (!declared.fixed_offset && entry.offset != missing) entry.offset = unplaced;
    }
    if (declared.lacks_place) entry.offset = missing;
    positions_.assign(key({declared.kind, declared.id}), position);
  }
  for (std::size_t position = 0; slot_taker_ && position < entries_.size(); ++position) {
    if (entries_[position].resource.kind == resource_kind::ssbo && entries_[position].is_heap())
      slotted_heaps_.push_back(position);
  }
}

SHLOWER_FUNCTION participation lower_descriptors::stage::plan(planning& plan) {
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
      size_ = std::max(size_, entry.offset + table_bytes(kind, entry.count));
      if (slot_taker_ && kind == resource_kind::ssbo) number_slots(plan, entry);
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

SHLOWER_FUNCTION void lower_descriptors::stage::number_slots(planning& plan, table_entry& entry) {
  if (!entry.is_heap()) {
    entry.first_slot = entry.offset / buffer_descriptor::bytes;
    first_row_ = std::min(first_row_, entry.first_slot);
    end_row_ = std::max(end_row_, entry.first_slot + entry.count);
  } else if (slotted_heaps_.size() <= slotted_heaps_limit) {
    entry.first_slot = first_slot_of_heap(
        static_cast<std::size_t>(std::ranges::find(slotted_heaps_, static_cast<std::size_t>(&entry - entries_.data())) -
                                 slotted_heaps_.begin()));
  } else {
    plan.refuse({error_code::limit_exceeded, "pointers that are values may lead into more than 15 heaps",
                 "give some arrays of buffers a constant length"});
  }
}

SHLOWER_FUNCTION void lower_descriptors::stage::check_push_constants(planning& plan, std::uint32_t offset) {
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

SHLOWER_FUNCTION std::uint32_t lower_descriptors::stage::answer(std::uint64_t question, std::uint32_t about) {
  using asked = detail::table_question;
  using detail::entry_form;
  if (question >= asked::form) {
    const auto kind = static_cast<resource_kind>((question - asked::form) % resource_kind_count);
    const std::size_t* position = positions_.find(key({kind, about}));
    if (question >= asked::offset) return position ? entries_[*position].offset : 0;
    entry_form form =
        position ? (entries_[*position].is_heap() ? entry_form::heap : entry_form::row) : entry_form::none;
    if (kind == resource_kind::ssbo && about == slot_taker_) form = entry_form::slots;
    is_read_[static_cast<std::size_t>(kind)] |= form != entry_form::none;
    return static_cast<std::uint32_t>(form);
  }
  switch (question) {
    case asked::pages: reads_pages_ = true; return 0;
    case asked::id: return table_;
    case asked::size: return static_cast<std::uint32_t>(size_);
    case asked::first_row: return first_row_;
    case asked::rows: return end_row_ - std::min(first_row_, end_row_);
    case asked::slotted_heaps: return static_cast<std::uint32_t>(std::min(slotted_heaps_.size(), slotted_heaps_limit));
    default: return entries_[slotted_heaps_[about]].offset;
  }
}

// Texel buffers stay bound as an array. Past a heap's end none is accessed, but a wild index must not even name one.
SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_texel_buffer<value>& read) const {
  const detail::table_reader table(b, options_.push_constant_offset);
  read_texel_buffer<value> safe = read;
  if (table.form_of(resource_kind::image, read.source.id) == detail::entry_form::heap &&
      !read.source.index->literal()) {
    const value index = b.frozen(builder::share(*read.source.index));
    const immediate heap = table.offset_of(resource_kind::image, read.source.id);
    safe.source.index = select(index < table.heap_word(heap, heap_count_word), index, 0);
  }
  return b.emit(safe);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_page_address<value>& read) const {
  b.ask(detail::table_question::pages);
  return detail::table_reader(b, options_.push_constant_offset).load(0, page_address_word(read.which), read.type);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_ssbo_address<value>& read) const {
  return detail::table_reader(b, options_.push_constant_offset)
      .entry_word(resource_kind::ssbo, read.source, buffer_address_word, read.type);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_ssbo_size<value>& read) const {
  return detail::table_reader(b, options_.push_constant_offset)
      .entry_word(resource_kind::ssbo, read.source, buffer_size_word, read.type);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_image_word<value>& read) const {
  return detail::table_reader(b, options_.push_constant_offset)
      .entry_word(resource_kind::image, read.source, read.word, read.type);
}

SHLOWER_FUNCTION value lower_descriptors::stage::rewrite(builder& b, const read_sampler_word<value>& read) const {
  return detail::table_reader(b, options_.push_constant_offset)
      .entry_word(resource_kind::sampler, read.source, read.word, read.type);
}

}  // namespace shlower

// ---- shlower/passes/buffers/array_index.hpp
// An index past the end of an array of resources acts as an unbound resource.

namespace shlower::detail {

constexpr bool needs_index_check(const resource<value>& element) {
  return element.index && element.count != 0 && !element.index_is_handle;
}

class checked_resource {
 public:
  checked_resource(builder& b, const resource<value>& element, bool check = true)
      : safe_(element), exists_(b.constant(boolean, 1)) {
    // Only the stage that reads a heap knows its count, and it gives zeros past the end.
    if (!check || !needs_index_check(element) || element.count == heap_capacity) return;
    const value index = b.frozen(b.share(*element.index));
    exists_ = index < element.count;
    safe_.index = select(exists_, index, 0);
    safe_.count = 0;
  }

  // The same element, or the first in place of one that does not exist.
  const resource<value>& safe() const { return safe_; }

  // A word of its descriptor, as an unbound resource would have it.
  value or_zero(const value& word) const { return select(exists_, word, 0); }

 private:
  resource<value> safe_;
  value exists_;
};

}  // namespace shlower::detail

// ---- shlower/passes/formats/format_view.hpp
// A row of the format table as the shader sees it. If the format is known, all of it folds.

namespace shlower::detail {

inline value field_of(const value& word, bit_field field) {
  const value shifted = word >> field.shift;
  return field.shift + field.bits == 32 ? shifted : shifted & low_bits(field.bits);
}

// One that the texel lacks is 0, or 1 for alpha.
inline value channel_of(const value& texel, unsigned i) {
  return i < texel.type().lanes ? lane(texel, i) : like(texel, i == 3 ? 1 : 0);
}

// `source->format_word(i)` gives one of `texel_format::words`, and is called only for those that are needed.
class format_view {
 public:
  template <class Source>
  explicit format_view(const Source* source)
      : source_(source),
        word_at_([](const void* self, unsigned i) { return static_cast<const Source*>(self)->format_word(i); }) {}

  value is(texel_encoding encoding) const {
    return equal(read(format_field::encoding), static_cast<unsigned>(encoding));
  }
  value is(texel_compression kind) const { return equal(read(format_field::compression), static_cast<unsigned>(kind)); }
  value is_compressed() const { return is_nonzero(read(format_field::compression)); }
  value bytes() const { return read(format_field::bytes); }
  value width(unsigned channel) const { return read(format_field::width(channel)); }
  value offset(unsigned channel) const { return read(format_field::offset(channel)); }
  value has(unsigned channel) const { return is_nonzero(width(channel)); }

  value is_unsigned_normalized() const {
    const value is_linear = is(texel_encoding::unorm);
    return is_linear | is(texel_encoding::srgb);
  }

  // A texel of type `of`: `channel(i)` where the format has one, and else 0, or 1 for alpha.
  value filled(builder& b, type of, function_ref<value(unsigned)> channel) const {
    return b.vector(of.lanes, [&](unsigned i) {
      return i == 0 ? channel(0U)
                    : replaced(number(b, of.scalar(), i == 3 ? 1 : 0), has(i), [&] { return channel(i); });
    });
  }

 private:
  value read(bit_field field) const { return field_of(word_at_(source_, field.word), field); }

  const void* source_;
  value (*word_at_)(const void* source, unsigned word);
};

}  // namespace shlower::detail

// ---- shlower/passes/images/bound_descriptor.hpp
// An image's or a sampler's descriptor as the shader sees it. A field that is known, or that the
// preset lacks, is a constant, so the code for its other values is never emitted.

#include <optional>

namespace shlower::detail {

class bound_image {
 public:
  // What the op knows comes before what is known of every image.
  bound_image(shlower::builder& b, const image_preset& preset, const resource<value>& image, image_shape shape,
              const known_image* own, const known_image_fields& common)
      : b_(b), preset_(preset), image_(b, image), shape_(shape), known_(common) {
    if (own) known_.add(*own);
  }

  shlower::builder& builder() const { return b_; }
  image_shape shape() const { return shape_; }
  bool is_plain() const { return b_.facts().texels_are_plain; }

  bool is_checked_by_hardware() const { return preset_.hardware_checks; }
  bool holds(image_field field) const { return known_.is_held(field); }
  bool is_known_as(image_field field, std::uint32_t bits) const { return known_.is(field, bits); }

  value read(image_field field) const {
    if (known_.is_known(field)) return b_.constant(u32, known_.bits(field));
    return field_of(word(field), preset_[field]);
  }

  value is_bound() const { return is_nonzero(read(image_field::width)); }

  // A swizzle that is read needs no care: an unbound image's is the identity.
  bool is_known_to_swizzle_one() const {
    bool found = false;
    for (unsigned channel = 0; channel < 4; ++channel) {
      const std::uint32_t source = known_.bits(image_field::swizzle) >> swizzle::bits_each * channel;
      found |= (source & low_bits(swizzle::bits_each)) == static_cast<unsigned>(component::one);
    }
    return found;
  }

  bool may_have_levels() const {
    return !known_.is(image_field::levels, 1) && !shape_.multisampled &&
           shape_.dimension != image_dimension::rectangle && shape_.dimension != image_dimension::buffer;
  }

  format_view format() const { return format_view(this); }
  value format_word(unsigned i) const { return read(image_field::format_kind + i); }

  // Reads what `access` needs, before any branch around it.
  void open() {
    if (!is_plain()) {
      buffer_ = b_.emit(read_texel_buffer<value>{image_.safe()});
      return;
    }
    const bool is_short = b_.facts().address_bits == 32;
    const value words = b_.vector(is_short ? 1 : 2, [&](unsigned i) { return read(image_field::address_low + i); });
    buffer_ = bitcast(words, is_short ? address32 : address64);
  }

  // Emits a texel op, whose buffer it fills in.
  template <class Op>
  typename Op::result access(Op op) const {
    op.buffer = buffer_;
    if (!is_plain()) return b_.emit(op);
    const plain_texels<value> plain{
        read(image_field::bytes),
        {read(image_field::format_kind), read(image_field::format_widths), read(image_field::format_offsets)}};
    op.plain = &plain;
    return b_.emit(op);
  }

  // Makes all that is not known an operand of a routine.
  void pass_to(routine_key& key, routine_operands<value>& operands) {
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
  value word(image_field field) const {
    const std::uint8_t index = preset_[field].word;
    if (words_[index]) return *words_[index];
    const value bits = b_.emit(read_image_word<value>{image_.safe(), index});
    return field == image_field::row_pitch || field == image_field::slice_pitch ? bits : image_.or_zero(bits);
  }

  shlower::builder& b_;
  const image_preset& preset_;
  checked_resource image_;
  image_shape shape_;
  known_image_fields known_;
  value buffer_{};
  std::array<std::optional<value>, image_descriptor::bytes / 4> words_;
};

class bound_sampler {
 public:
  bound_sampler(builder& b, const image_preset& preset, const resource<value>& sampler, const known_sampler* own,
                const known_sampler_fields& common)
      : b_(b), preset_(preset), sampler_(sampler), known_(common) {
    if (own) known_.add(*own);
  }

  const known_sampler_fields& known() const { return known_; }

  template <class Enum>
  bool may_be(sampler_field field, Enum wanted) const {
    return !known_.is_known(field) || known_.bits(field) == static_cast<std::uint32_t>(wanted);
  }

  bool has_one_filter() const {
    if (known_.is_known(sampler_field::magnify))
      return known_.is(sampler_field::minify, known_.bits(sampler_field::magnify));
    return !known_.is_known(sampler_field::minify) && preset_[sampler_field::magnify] == preset_[sampler_field::minify];
  }

  value read(sampler_field field) const {
    if (known_.is_known(field)) return b_.constant(u32, known_.bits(field));
    return field_of(word(field), preset_[field]);
  }

  value real(sampler_field field) const { return as_float(read(field)); }

  value is_set(sampler_field field) const {
    if (known_.is_known(field)) return b_.constant(boolean, known_.bits(field) != 0 ? 1 : 0);
    return is_nonzero(word(field) & (low_bits(preset_[field].bits) << preset_[field].shift));
  }

  template <class Enum>
  value is(sampler_field field, Enum wanted) const {
    return equal(read(field), static_cast<unsigned>(wanted));
  }

  void pass_to(routine_key& key, routine_operands<value>& operands, bool with_border) {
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
  value word(sampler_field field) const {
    const std::uint8_t index = preset_[field].word;
    if (words_[index]) return *words_[index];
    const checked_resource sampler(b_, sampler_);
    return sampler.or_zero(b_.emit(read_sampler_word<value>{sampler.safe(), index}));
  }

  builder& b_;
  const image_preset& preset_;
  const resource<value>& sampler_;
  known_sampler_fields known_;
  std::array<std::optional<value>, sampler_descriptor::bytes / 4> words_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/addressing.hpp
// Where a texel lies in its buffer. data/image_layout.hpp is the driver's half of this.

#include <optional>

namespace shlower::detail {

// One level of an image. Coordinates are numbered as in the op: the axes, then the layer.
class image_level {
 public:
  // `index` must be one of the image's levels. With none, it is the first.
  explicit image_level(const bound_image& image, const std::optional<value>& index = {})
      : image_(image), index_(image.may_have_levels() && index && index->literal() != 0U ? index : std::nullopt) {
    for (unsigned axis = 0; axis < axes(); ++axis) sizes_[axis] = size_at(axis, index_);
  }

  unsigned axes() const { return image_.shape().texel_axes(); }
  value size(unsigned coordinate) const {
    return coordinate < axes() ? sizes_[coordinate] : image_.read(image_field::depth);
  }

  // The element of texel (0, 0, 0). `distance` is for use after it.
  value origin() {
    block_shift_ = may_be_compressed() ? select(image_.format().is_compressed(), word(block_side_shift), 0) : word(0);
    block_mask_ = (word(1) << block_shift_) - 1;
    if (axes() > 1) row_pitch_ = image_.read(image_field::row_pitch);
    if (axes() == 3) slice_pitch_ = image_.read(image_field::slice_pitch);
    const value first = first_element();
    if (!index_) return first;

    // The first level may have pitches of its own only if it is the only one.
    const value is_later = is_nonzero(*index_);
    if (axes() > 1) row_pitch_ = select(is_later, least_row_pitch(sizes_[0]), row_pitch_);
    if (axes() == 3) slice_pitch_ = select(is_later, row_pitch_ * rows(sizes_[1]), slice_pitch_);
    const auto skip_level = [&](const value& level, const value& element) { return element + texels_in(level); };
    builder& b = image_.builder();
    return b.choose(
        is_later, [&] { return b.accumulate(*index_, level_limit - 1, first, skip_level); }, first);
  }

  // How far `texels` along one coordinate move the element.
  value distance(unsigned coordinate, const value& texels) const {
    if (coordinate == axes()) return texels * image_.read(image_field::slice_pitch);
    if (coordinate == 2) return texels * slice_pitch_;
    const value within = texels & block_mask_;
    if (coordinate == 0) return ((texels ^ within) << block_shift_) | within;
    const value whole = (texels >> block_shift_) * row_pitch_;
    return whole + (within << block_shift_);
  }

  value sample_distance(const value& sample) const { return sample * (row_pitch_ * sizes_[1]); }

 private:
  value word(std::uint32_t bits) const { return image_.builder().constant(u32, bits); }

  bool may_be_compressed() const {
    return image_.is_plain() && !image_.shape().multisampled && image_.shape().dimension != image_dimension::buffer;
  }

  // An unbound image's sizes stay zero.
  value size_at(unsigned axis, const std::optional<value>& level) const {
    const value full = image_.read(image_field::width + axis);
    if (!level) return full;
    const value least = umin(full, 1);
    return umax(full >> *level, least);
  }

  value first_element() const {
    const value layer = image_.read(image_field::first_layer);
    const value element = image_.read(image_field::first_element);
    return layer.literal() == 0U ? element : element + distance(axes(), layer);
  }

  value least_row_pitch(const value& width) const {
    return row_pitch_for(width, (word(1) << image_.read(image_field::row_alignment_shift)) - 1, block_shift_);
  }

  value rows(const value& height) const { return rows_for(height, block_mask_, block_shift_); }

  value texels_in(const value& level) const {
    value texels = least_row_pitch(size_at(0, level));
    if (axes() > 1) texels = texels * rows(size_at(1, level));
    return axes() > 2 ? texels * size_at(2, level) : texels;
  }

  const bound_image& image_;
  std::optional<value> index_;
  std::array<value, 3> sizes_{};
  value block_shift_{};
  value block_mask_{};
  value row_pitch_{};
  value slice_pitch_{};
};

// A level that the shader names, and the one to compute with in place of one that does not exist.
struct checked_level {
  value exists;
  std::optional<value> safe{};
};

inline checked_level check_level(const bound_image& image, const std::optional<value>& level) {
  if (!level || level->literal() == 0U) return {image.builder().constant(boolean, 1)};
  const value named = image.builder().frozen(*level);
  if (!image.may_have_levels()) return {equal(named, 0)};
  const value exists = named < image.read(image_field::levels);
  return {exists, select(exists, named, 0)};
}

struct texel_address {
  value element;
  value inside;
};

// A negative coordinate is a huge unsigned one, so one comparison checks both ends.
inline texel_address address_texel(const bound_image& image, const image_place<value>& place,
                                   const std::optional<value>& level_index) {
  const checked_level named = check_level(image, level_index);
  image_level level(image, named.safe);
  texel_address at{level.origin(), named.exists};
  for (unsigned i = 0; i < level.axes() + (place.shape.has_layers() ? 1 : 0); ++i) {
    value texel = image.builder().frozen(sresize(lane(place.coordinates, i), u32));
    if (place.offset && i < level.axes()) texel = texel + lane(*place.offset, i);
    at.element = at.element + level.distance(i, texel);
    at.inside = at.inside & (texel < level.size(i));
  }
  if (place.sample && place.shape.multisampled) {
    const value sample = image.builder().frozen(*place.sample);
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
inline value border_texel(const bound_image& image, const bound_sampler& sampler, type of) {
  const format_view format = image.format();
  return format.filled(image.builder(), of, [&](unsigned channel) {
    const value bits = sampler.read(sampler_field::border_red + channel);
    if (!of.is_float()) return of.kind == scalar_kind::sint ? sresize(bits, of) : uresize(bits, of);
    const value number = as_float(bits);
    const value is_signed = format.is(texel_encoding::snorm);
    const auto clamped = [&] { return fclamp(number, select(is_signed, like(number, -1), 0), 1); };
    return fresize(replaced(number, is_signed | format.is_unsigned_normalized(), clamped), of);
  });
}

inline value clamped_reference(const bound_image& image, const value& reference) {
  return replaced(reference, image.format().is(texel_encoding::unorm), [&] { return fclamp(reference, 0, 1); });
}

// 1 if the comparison passes, else 0. As in C, a NaN is only unequal.
inline value compared(const value& op, const value& reference, const value& depth, type of) {
  const auto passes = [&](compare_op bits) {
    return equal(op & static_cast<unsigned>(bits), static_cast<unsigned>(bits));
  };
  const auto unless_equal = [&] {
    return either(passes(compare_op::equal), op.builder().constant(boolean, 1),
                  [&] { return !equal(reference, depth); });
  };
  const auto by_order = [&] {
    value any = and_then(passes(compare_op::less), [&] { return reference < depth; });
    any = any | and_then(passes(compare_op::equal), [&] { return equal(reference, depth); });
    return any | and_then(passes(compare_op::greater), [&] { return depth < reference; });
  };
  return select(either(passes(compare_op::not_equal), unless_equal, by_order), number(op.builder(), of, 1), 0);
}

// One channel of the view. A scalar stands for a texel that has only red.
inline value swizzled_channel(const bound_image& image, const value& texel, unsigned channel) {
  const value source =
      (image.read(image_field::swizzle) >> swizzle::bits_each * channel) & low_bits(swizzle::bits_each);
  const auto is = [&](component wanted) { return equal(source, static_cast<unsigned>(wanted)); };
  if (const auto known = source.literal(); known >= static_cast<unsigned>(component::red))
    return channel_of(texel, static_cast<unsigned>(*known) - static_cast<unsigned>(component::red));
  value found = either(
      is(component::identity), [&] { return channel_of(texel, channel); },
      [&] { return select(is(component::one), like(texel, 1), 0); });
  for (unsigned index = 0; index < 4; ++index) {
    found = replaced(found, equal(source, static_cast<unsigned>(component::red) + index),
                     [&] { return channel_of(texel, index); });
  }
  return found;
}

// The first `lanes` channels of the view. Weights sum to one, so this can follow the filter.
inline value swizzled(const bound_image& image, const value& texel, unsigned lanes) {
  builder& b = image.builder();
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

namespace shlower::detail {

using triple = std::array<value, 3>;

class cube_face {
 public:
  // In a tie, z comes before y and y before x.
  explicit cube_face(const triple& direction) {
    const triple size{fabs(direction[0]), fabs(direction[1]), fabs(direction[2])};
    const value is_not_z = size[2] < fmax(size[0], size[1]);
    is_z_ = !is_not_z;
    is_y_ = is_not_z & !(size[1] < size[0]);
    is_negative_ = major(direction) < 0;
    sign_ = select(is_negative_, like(size[0], -1), 1);
  }

  // In Vulkan's order: +x, -x, +y, -y, +z, -z.
  value number() const {
    const value zero = sign_.builder().constant(u32, 0);
    const value axis = major({zero, zero + 2, zero + 4});
    return axis | select(is_negative_, zero + 1, 0);
  }

  // A vector's parts along the face's s and t, and out of the cube.
  triple project(const triple& vector) const {
    const auto& [x, y, z] = vector;
    const value signed_z = z * sign_;
    const value s = major({-0.0 - signed_z, x, x * sign_});
    const value t = select(is_y_, signed_z, -0.0 - y);
    return {s, t, major(vector) * sign_};
  }

  triple unproject(const triple& parts) const {
    const auto& [s, t, out] = parts;
    const value signed_s = s * sign_;
    const value signed_out = out * sign_;
    const value x = major({signed_out, s, signed_s});
    const value y = select(is_y_, signed_out, -0.0 - t);
    return {x, y, major({-0.0 - signed_s, t * sign_, signed_out})};
  }

  // From 0 to 1 across the face.
  std::array<value, 2> coordinates(const triple& direction) const {
    const triple parts = project(direction);
    const value half = like(sign_, 0.5);
    return {ffma(parts[0] / parts[2], half, half), ffma(parts[1] / parts[2], half, half)};
  }

  // How the coordinates change with the direction: the quotient rule.
  std::array<value, 2> gradient(const triple& direction, const triple& change) const {
    const triple parts = project(direction);
    const triple changes = project(change);
    const auto along = [&](unsigned axis) {
      return (changes[axis] - parts[axis] / parts[2] * changes[2]) / parts[2] * 0.5;
    };
    return {along(0), along(1)};
  }

 private:
  value major(const triple& by_axis) const { return select(is_z_, by_axis[2], select(is_y_, by_axis[1], by_axis[0])); }

  value is_z_;
  value is_y_;
  value is_negative_;
  value sign_;
};

struct cube_texel {
  value face;
  std::array<value, 2> at;  // floats, to be clamped and rounded down
};

// The texel that stands in for one just past the edge of `face`. Measured in half texels from the cube's
// centre, that texel is one further out than the face itself, and so points at the neighbour.
inline cube_texel over_the_edge(const cube_face& face, const std::array<value, 2>& texel, const value& last) {
  const triple direction = face.unproject({texel[0] * 2 - last, texel[1] * 2 - last, last + 1});
  const cube_face next(direction);
  const triple parts = next.project(direction);
  return {next.number(), {(parts[0] + last) * 0.5, (parts[1] + last) * 0.5}};
}

}  // namespace shlower::detail

// ---- shlower/passes/images/float_index.hpp
// The one way from a float to an index. The result is in range whatever the target makes of NaN,
// infinity or a conversion that overflows.

namespace shlower::detail {

// For a float that is from 0 to `last` unless the target is lax. Rounds down.
inline value index_up_to(const value& number, const value_or_number& last) {
  return umin(number.builder().frozen(f2u(number)), last);
}

// For any float. NaN acts as zero.
inline value clamped_index(const value& number, const value& size) {
  const value last = usub_sat(size, 1);
  return index_up_to(fclamp(number, 0, u2f(last)), last);
}

}  // namespace shlower::detail

// ---- shlower/passes/images/mip_selection.hpp
// From a sample's operands to its level of detail, and from that to levels, a filter and taps.

#include <bit>
#include <optional>

namespace shlower::detail {

using optional_triple = std::array<std::optional<value>, 3>;

inline triple present(const optional_triple& some) {
  return {some[0].value_or(value()), some[1].value_or(value()), some[2].value_or(value())};
}

// A sample's operands as 32-bit floats, after projection. Those that cannot matter are left out.
struct sample_operands {
  optional_triple position{};
  optional_triple offset{};
  std::optional<value> layer{};
  std::optional<value> reference{};
  std::optional<value> level{};
  std::optional<value> bias{};
  std::optional<value> minimum{};
  std::array<optional_triple, 2> gradients{};

  void pass_to(routine_operands<value>& operands) {
    operands.add(position);
    operands.add(offset);
    for (std::optional<value>* each : {&layer, &reference, &level, &bias, &minimum}) operands.add(*each);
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

inline level_needs needs_of(const bound_image& image, const bound_sampler& sampler, const sample_image<value>& op) {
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

inline value is_unnormalized(const bound_image& image, const bound_sampler& sampler) {
  const image_shape shape = image.shape();
  if (shape.is_cube() || shape.dimension == image_dimension::rectangle)
    return image.builder().constant(boolean, shape.is_cube() ? 0 : 1);
  return sampler.is_set(sampler_field::unnormalized);
}

class mip_selection {
 public:
  struct taps {
    value count;
    triple span;  // from the footprint's one end to the other
  };

  mip_selection(const bound_image& image, const bound_sampler& sampler, const sample_operands& in, level_needs needs)
      : image_(image), sampler_(sampler), in_(in), needs_(needs) {
    std::optional<value> base = in.level;
    if (in.gradients[0][0]) base = from_gradients();
    if (!needs.level && !needs.filter) return;

    value bias = sampler.real(sampler_field::lod_bias);
    if (in.bias) bias = fclamp(nan_to_zero(*in.bias) + bias, -lod_bias_limit, lod_bias_limit);
    unclamped_ = base.value_or(bias);
    if (in.level) unclamped_ = nan_to_zero(unclamped_);
    if (base && (in.bias || !sampler.known().is(sampler_field::lod_bias, 0))) unclamped_ = unclamped_ + bias;
    value least = sampler.real(sampler_field::min_lod);
    if (in.minimum) least = fmax(least, nan_to_zero(*in.minimum));
    detail_ = fclamp(unclamped_, least, sampler.real(sampler_field::max_lod));
  }

  const value& unclamped() const { return unclamped_; }
  const std::optional<taps>& anisotropy() const { return taps_; }

  value is_linear() const {
    const value when_magnified = sampler_.is_set(sampler_field::magnify);
    if (!needs_.filter) return when_magnified;
    return replaced(when_magnified, detail_ > 0, [&] { return sampler_.is_set(sampler_field::minify); });
  }

  value last_level() const { return usub_sat(image_.read(image_field::levels), 1); }

  // A float. Only where the mip filter is linear can it have a fraction.
  value level(const value& blends_levels, const value& last) const {
    const value exact = fclamp(detail_, 0, u2f(last));
    return either(blends_levels, exact, [&] { return ceil(exact + 0.5) - 1; });
  }

 private:
  // The square of the distance, in texels, that one pixel covers. It is kept finite and above zero.
  value squared_length(const triple& gradient) const {
    const image_shape shape = image_.shape();
    triple across = gradient;
    if (face_) std::ranges::copy(face_->gradient(present(in_.position), gradient), across.begin());
    const value unnormalized = is_unnormalized(image_, sampler_);
    std::optional<value> sum;
    for (unsigned axis = 0; axis < shape.texel_axes(); ++axis) {
      const auto size = [&] { return u2f(image_.read(image_field::width + axis)); };
      const value texels = across[axis] * either(unnormalized, like(across[0], 1), size);
      sum = sum ? ffma(texels, texels, *sum) : texels * texels;
    }
    return fclamp(sum.value_or(value()), 0x1p-100, 0x1p100);
  }

  std::optional<value> from_gradients() {
    if (image_.shape().is_cube()) face_.emplace(present(in_.position));
    const std::array gradients{present(in_.gradients[0]), present(in_.gradients[1])};
    const value along_x = squared_length(gradients[0]);
    const value along_y = squared_length(gradients[1]);
    if (!needs_.taps) return flog2(fmax(along_x, along_y)) * 0.5;

    const value longer = fsqrt(fmax(along_x, along_y));
    const value most =
        ffma(u2f(sampler_.read(sampler_field::max_anisotropy)), like(longer, 1.0 / anisotropy_steps), like(longer, 1));
    const value ratio = fclamp(longer / fsqrt(fmin(along_x, along_y)), 1, most);
    // Rounding must not make a round footprint take two taps.
    const value more = index_up_to(ceil(ratio - (1 + 0x1p-12)), anisotropy_limit - 1);
    taps& made = taps_.emplace(taps{more + 1, {}});
    const value has_several = made.count > 1;
    const value follows_x = along_y < along_x;
    for (unsigned axis = 0; axis < image_.shape().axes(); ++axis)
      made.span[axis] = select(has_several, select(follows_x, gradients[0][axis], gradients[1][axis]), 0);
    return needs_.level || needs_.filter ? std::optional(flog2(longer / ratio)) : std::nullopt;
  }

  const bound_image& image_;
  const bound_sampler& sampler_;
  const sample_operands& in_;
  level_needs needs_;
  std::optional<cube_face> face_;
  std::optional<taps> taps_;
  value unclamped_{};
  value detail_{};
};

}  // namespace shlower::detail

// ---- shlower/passes/images/wrapping.hpp
// From a coordinate to the texels around it, along one axis.
//
// It is done in floats, so that no coordinate or offset is too large, and NaN acts as zero. But a target
// may assume that floats are finite, so what keeps a texel inside the image is a last clamp on integers.

#include <optional>

namespace shlower::detail {

struct wrapped_texel {
  value index;  // always inside
  value is_border;
  value unwrapped;  // a float
};

struct neighbours {
  std::array<wrapped_texel, 2> texels;
  value weight;  // of the second
};

class wrapped_axis {
 public:
  // `mode` is a `wrap`. `offset` is a whole number of texels, as a float.
  wrapped_axis(const value& mode, const value& size, const value& unnormalized, const std::optional<value>& offset)
      : mode_(mode),
        size_(size),
        unnormalized_(unnormalized),
        offset_(offset),
        last_texel_(usub_sat(size, 1)),
        last_(u2f(last_texel_)),
        scale_(either(unnormalized, like(last_, 1), [&] { return u2f(size); })) {}

  wrapped_texel nearest(const value& coordinate) const {
    if (only_clamps() && !offset_) return clamped(coordinate * scale_);
    // Adding the offset first could round the position up into the next texel.
    return wrapped(floor(range_reduced(coordinate) * scale_));
  }

  // With `ceil`, a texel of weight zero is never read. So an infinity in it cannot leak, and a minimum
  // or maximum leaves it out.
  neighbours linear(const value& coordinate) const {
    if (!only_clamps() || offset_) return unclamped(coordinate, false);
    const value position = fclamp(from_centres(coordinate), 0, last_);
    const value above = ceil(position);
    // The upper texel goes first, so that the weight needs no `floor`.
    return {{inside(above, above), inside(position, position)}, above - position};
  }

  // For a gather, or a cube: `unwrapped` may be past the edge.
  neighbours unclamped(const value& coordinate, bool are_distinct) const {
    const value position = from_centres(range_reduced(coordinate));
    const value below = floor(position);
    return {{wrapped(below), wrapped(are_distinct ? below + 1 : ceil(position))}, position - below};
  }

 private:
  bool only_clamps() const { return mode_.literal() == static_cast<unsigned>(wrap::clamp_to_edge); }
  value is(wrap mode) const { return equal(mode_, static_cast<unsigned>(mode)); }
  value repeats() const { return mode_ < static_cast<unsigned>(wrap::clamp_to_edge); }

  value from_centres(const value& coordinate) const { return ffma(coordinate, scale_, like(scale_, -0.5)); }

  // Taking whole periods off is exact, and leaves more bits for the weight.
  value range_reduced(const value& coordinate) const {
    const value finite = fclamp(nan_to_zero(coordinate), -0x1p40, 0x1p40);
    return replaced(finite, and_then(repeats(), [&] { return !unnormalized_; }),
                    [&] { return finite - round_even(finite * 0.5) * 2; });
  }

  wrapped_texel inside(const value& index, const value& unwrapped) const {
    return {index_up_to(index, last_texel_), index.builder().constant(boolean, 0), unwrapped};
  }

  wrapped_texel clamped(const value& position) const { return inside(fclamp(position, 0, last_), position); }

  wrapped_texel wrapped(value whole) const {
    if (offset_) whole = whole + *offset_;
    value folded = replaced(whole, is(wrap::mirror_clamp_to_edge), [&] { return fmax(whole, -1.0 - whole); });
    folded = replaced(folded, repeats(), [&] { return repeated(whole); });
    const value index = fclamp(folded, 0, last_);
    wrapped_texel made = inside(index, whole);
    made.is_border = and_then(is(wrap::clamp_to_border), [&] { return !equal(index, folded); });
    return made;
  }

  value repeated(const value& whole) const {
    const value is_mirrored = is(wrap::mirrored_repeat);
    const value period = u2f(size_ << select(is_mirrored, like(size_, 1), 0));
    // The half keeps the quotient away from whole numbers, where its rounding would matter.
    const value within = whole - floor((whole + 0.5) / period) * period;
    return replaced(within, is_mirrored, [&] { return fmin(within, period - 1 - within); });
  }

  value mode_;
  value size_;
  value unnormalized_;
  std::optional<value> offset_;
  value last_texel_;
  value last_;
  value scale_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/filtering.hpp
// The texels around one place in one level, and what a filter or a gather makes of them.

#include <optional>

namespace shlower::detail {

// Joins texels by the sampler's reduction mode.
class reducer {
 public:
  explicit reducer(const bound_sampler& sampler) : sampler_(sampler) {}

  // `average` is the weighted average of the two.
  value join(const value& a, const value& b, function_ref<value()> average) const {
    return either(is(reduction::weighted_average), average, [&] {
      return either(
          is(reduction::minimum), [&] { return fmin(a, b); }, [&] { return fmax(a, b); });
    });
  }

  // For a sum that starts with `texel` where `is_first`.
  value add(const value& total, const value& texel, const value& weight, const value& is_first) const {
    const value extreme = replaced(total, and_then(!is(reduction::weighted_average), is_first), texel);
    return join(extreme, texel, [&] { return ffma(texel, fresize(weight, texel.type()), total); });
  }

 private:
  value is(reduction mode) const { return sampler_.is(sampler_field::reduce, mode); }

  const bound_sampler& sampler_;
};

// All that is the same for each footprint of one sample.
struct texel_source {
  const bound_image& image;
  const bound_sampler& sampler;
  const sample_operands& in;
  type texel;
  memory_access access;
  std::optional<value> border{};
  std::optional<value> reference{};
  std::optional<value> layer{};  // a cube's first

  // A compared texel is a scalar.
  value read(const value& element, const value& is_border) const {
    value found = image.access(load_texel<value>{{}, element, texel, access});
    if (reference) found = fresize(lane(found, 0), f32);
    if (border) found = select(is_border, *border, found);
    return reference ? compared(sampler.read(sampler_field::compare), *reference, found, texel.scalar()) : found;
  }
};

class footprint {
 public:
  // `origin` is the level's.
  footprint(const texel_source& source, const image_level& level, const value& origin, const triple& position)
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

  value nearest() const {
    value element = origin_;
    value is_border = b_.constant(boolean, 0);
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      const wrapped_texel texel = along(axis).nearest(coordinates_[axis]);
      element = element + level_.distance(axis, texel.index);
      is_border = is_border | texel.is_border;
    }
    return source_.read(element, is_border);
  }

  value linear() const {
    std::array<neighbours, 3> around{};
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      around[axis] =
          crosses_edges() ? along(axis).unclamped(coordinates_[axis], false) : along(axis).linear(coordinates_[axis]);
    }
    std::array<value, 8> texels = read(around);
    const reducer reduce(source_.sampler);
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      const value high_weight = fresize(around[axis].weight, source_.texel);
      const value low_weight = 1.0 - high_weight;
      for (std::size_t i = 0; i < std::size_t{1} << (level_.axes() - 1 - axis); ++i) {
        const value low = texels[2 * i];
        const value high = texels[2 * i + 1];
        texels[i] = reduce.join(low, high, [&] { return ffma(high, high_weight, low * low_weight); });
      }
    }
    return texels[0];
  }

  // With x changing fastest.
  std::array<value, 8> gathered(unsigned count) const {
    return read({along(0).unclamped(coordinates_[0], true), along(1).unclamped(coordinates_[1], true)}, count);
  }

 private:
  bool crosses_edges() const { return is_seamless_.literal() != 0U; }

  wrapped_axis along(unsigned axis) const {
    const value mode = either(is_seamless_, b_.constant(u32, static_cast<unsigned>(wrap::clamp_to_edge)),
                              [&] { return source_.sampler.read(sampler_field::wrap_u + axis); });
    return {mode, level_.size(axis), is_unnormalized(source_.image, source_.sampler), source_.in.offset[axis]};
  }

  // The clamp is for a view whose layers are no whole cubes.
  value face_origin(const value& face) const {
    const value last = usub_sat(level_.size(2), 1);
    return level_origin_ + level_.distance(2, umin(source_.layer ? *source_.layer + face : face, last));
  }

  std::array<value, 8> read(const std::array<neighbours, 3>& around, unsigned count = 8) const {
    std::array<value, 8> elements{origin_};
    std::array<value, 8> are_border{b_.constant(boolean, 0)};
    unsigned known = 1;
    for (unsigned axis = 0; axis < level_.axes(); ++axis) {
      for (unsigned side = count > 1 ? 2 : 1; side-- != 0;) {
        const wrapped_texel& texel = around[axis].texels[side];
        const value distance = level_.distance(axis, texel.index);
        for (unsigned i = 0; i < known; ++i) {
          elements[side * known + i] = elements[i] + distance;
          are_border[side * known + i] = are_border[i] | texel.is_border;
        }
      }
      if (count > 1) known *= 2;
    }
    std::array<value, 4> are_corner{};
    std::array<value, 8> texels{};
    for (unsigned i = 0; i < known; ++i) {
      if (crosses_edges()) are_corner[i] = cross_edge(around[0].texels[i % 2], around[1].texels[i / 2], elements[i]);
      texels[i] = source_.read(elements[i], are_border[i]);
    }
    if (crosses_edges() && known == 4 && source_.texel.is_float()) fill_corner(texels, are_corner);
    return texels;
  }

  // Moves the element to the next face if need be. Returns whether it is past a corner.
  value cross_edge(const wrapped_texel& x, const wrapped_texel& y, value& element) const {
    const auto is_past = [&](const wrapped_texel& texel) {
      return is_seamless_ & !equal(u2f(texel.index), texel.unwrapped);
    };
    const value past_x = is_past(x);
    const value past_y = is_past(y);
    const auto on_next_face = [&] {
      const value last = u2f(usub_sat(level_.size(0), 1));
      const cube_texel next = over_the_edge(*face_, {x.unwrapped, y.unwrapped}, last);
      value moved = face_origin(next.face);
      for (unsigned axis = 0; axis < 2; ++axis)
        moved = moved + level_.distance(axis, clamped_index(next.at[axis], level_.size(axis)));
      return moved;
    };
    element = b_.choose(past_x | past_y, on_next_face, element);
    return past_x & past_y;
  }

  // Three faces meet at a corner. The fourth texel is the average of theirs.
  static void fill_corner(std::array<value, 8>& texels, const std::array<value, 4>& are_corner) {
    value sum = select(are_corner[0], like(texels[0], 0), texels[0]);
    for (std::size_t i = 1; i < 4; ++i) sum = select(are_corner[i], sum, sum + texels[i]);
    const value average = sum * (1.0 / 3);
    for (std::size_t i = 0; i < 4; ++i) texels[i] = select(are_corner[i], average, texels[i]);
  }

  builder& b_;
  const texel_source& source_;
  const image_level& level_;
  value level_origin_;
  value origin_;
  triple coordinates_;
  value is_seamless_;
  std::optional<cube_face> face_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/sampling.hpp
// One sample, gather or level query, from its operands to its result.

#include <optional>

namespace shlower::detail {

class sampling {
 public:
  // Derivatives are taken here, before any branch.
  sampling(bound_image& image, bound_sampler& sampler, const sample_image<value>& op)
      : b_(image.builder()), image_(image), sampler_(sampler), op_(op), needs_(needs_of(image, sampler, op)) {
    read_place();
    if (needs_.any()) read_detail();
    if (op.kind != sample_kind::query_level) image.open();
  }

  // Whether texels that are all zeros give a result that is.
  bool keeps_zeros() const {
    return !image_.is_known_to_swizzle_one() && !op_.reference && !may_meet_border() &&
           op_.kind != sample_kind::query_level;
  }

  // `is_guarded` is whether an unbound image needs a check.
  value result(bool is_guarded, bool may_share) {
    if (!op_.offsets) return run(op_.type, is_guarded, may_share);
    return b_.vector(op_.type.lanes, [&](unsigned i) {
      for (unsigned axis = 0; axis < 2; ++axis) in_.offset[axis] = number(b_, f32, (*op_.offsets)[i % 4][axis]);
      return run(op_.type.scalar(), is_guarded, may_share);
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
    const image_place<value>& place = op_.place;
    const auto coordinate = [&](unsigned i) { return b_.frozen(fresize(lane(place.coordinates, i), f32)); };
    const std::optional<value> divisor = op_.projective ? std::optional(coordinate(shape().axes())) : std::nullopt;
    const auto projected = [&](const value& number) { return divisor ? number / *divisor : number; };
    for (unsigned axis = 0; axis < shape().axes(); ++axis) {
      in_.position[axis] = shape().is_cube() ? nan_to_zero(coordinate(axis)) : projected(coordinate(axis));
      if (place.offset && !shape().is_cube()) in_.offset[axis] = s2f(lane(*place.offset, axis));
    }
    if (shape().arrayed && op_.kind != sample_kind::query_level) in_.layer = coordinate(shape().axes());
    if (op_.reference) in_.reference = projected(*op_.reference);
  }

  void read_detail() {
    const level_operands<value>& given = op_.detail;
    if (given.level) in_.level = b_.frozen(*given.level);
    in_.bias = given.bias;
    in_.minimum = given.minimum;
    for (const bool is_vertical : {false, true}) {
      const std::optional<value>& gradient = is_vertical ? given.gradient_y : given.gradient_x;
      for (unsigned axis = 0; axis < shape().axes() && (gradient || given.is_implicit); ++axis) {
        in_.gradients[is_vertical ? 1 : 0][axis] =
            gradient ? b_.frozen(lane(*gradient, axis))
                     : b_.emit(derivative<value>{present(in_.position)[axis], f32, is_vertical});
      }
    }
  }

  // A short path stays where it is, so that what it computes from descriptors can be hoisted.
  bool is_long() const {
    return needs_.any() || shape().is_cube() || !sampler_.known().is_known(sampler_field::wrap_u) || op_.offsets;
  }

  value run(type of, bool is_guarded, bool may_share) {
    const auto computed = [&] { return compute(of); };
    const auto body = [&] {
      return is_guarded ? b_.choose(image_.is_bound(), computed, b_.constant(of, 0)) : computed();
    };
    if (!b_.can_call || !may_share || !is_long() || op_.kind == sample_kind::query_level) return body();

    routine_key key;
    routine_operands<value> operands;
    in_.pass_to(operands);
    image_.pass_to(key, operands);
    sampler_.pass_to(key, operands, may_meet_border());
    key.add(op_.access);
    key.add_bytes(shape().dimension, op_.kind, op_.channel, is_guarded);
    key.add_bytes(needs_.level, needs_.filter, needs_.taps, op_.offsets.has_value());
    return b_.routine(key, operands, of, body);
  }

  value compute(type of) const {
    if (op_.kind == sample_kind::query_level) return queried(of);
    const texel_source source = make_source(of.with_lanes(4));
    if (op_.kind == sample_kind::gather) return gathered(source, of);
    return swizzled(image_, filtered(source), of.lanes);
  }

  value blends_levels() const {
    return op_.type.is_float() ? sampler_.is_set(sampler_field::mip_filter) : b_.constant(boolean, 0);
  }

  value queried(type of) const {
    const mip_selection mips(image_, sampler_, in_, needs_);
    const value last = mips.last_level();
    return b_.vector(of.lanes, [&](unsigned i) {
      return fresize(i == 0 ? mips.level(blends_levels(), last) : mips.unclamped(), of);
    });
  }

  texel_source make_source(type texel) const {
    texel_source source{image_, sampler_, in_, texel, op_.access.with(qualifiers::readonly | qualifiers::reorderable)};
    if (may_meet_border()) source.border = border_texel(image_, sampler_, in_.reference ? f32 : texel);
    if (in_.reference) source.reference = clamped_reference(image_, *in_.reference);
    if (in_.layer) {
      const unsigned faces = shape().is_cube() ? 6 : 1;
      const value layers = image_.read(image_field::depth) / faces;
      source.layer = clamped_index(round_even(*in_.layer), layers) * faces;
    }
    return source;
  }

  value gathered(const texel_source& source, type of) const {
    image_level level(image_);
    const value origin = level.origin();
    const std::array<value, 8> texels =
        footprint(source, level, origin, present(in_.position)).gathered(op_.offsets ? 1 : 4);
    constexpr std::array<std::size_t, 4> counterclockwise{2, 3, 1, 0};
    return b_.vector(of.lanes, [&](unsigned i) {
      return swizzled_channel(image_, texels[op_.offsets ? 0 : counterclockwise[i % 4]],
                              in_.reference ? 0 : op_.channel);
    });
  }

  value nothing_yet() const { return b_.constant(op_.type.with_lanes(in_.reference ? 1 : 4), 0); }

  value filtered(const texel_source& source) const {
    const mip_selection mips(image_, sampler_, in_, needs_);
    const value is_linear = op_.type.is_float() ? mips.is_linear() : b_.constant(boolean, 0);
    const auto in_level = [&](const std::optional<value>& index) {
      return filtered_level(source, index, is_linear, mips.anisotropy());
    };
    if (!needs_.level) return in_level({});

    const value blends = blends_levels();
    const value last = mips.last_level();
    const value exact = mips.level(blends, last);
    const value first = index_up_to(exact, last);
    if (blends.literal() == 0U) return in_level(first);
    const value fraction = exact - floor(exact);
    const value count = select(fraction > 0, b_.constant(u32, 2), 1);
    return b_.accumulate(count, 2, nothing_yet(), [&](const value& step, const value& total) {
      const value is_first = equal(step, 0);
      const value texel = in_level(umin(first + step, last));
      const value weight = replaced(fraction, is_first, [&] { return 1.0 - fraction; });
      return reducer(sampler_).add(total, texel, weight, is_first);
    });
  }

  value filtered_level(const texel_source& source, const std::optional<value>& index, const value& is_linear,
                       const std::optional<mip_selection::taps>& taps) const {
    image_level level(image_, index);
    const value origin = level.origin();
    const auto at = [&](const triple& position) {
      const footprint texels(source, level, origin, position);
      return b_.choose(
          is_linear, [&] { return texels.linear(); }, [&] { return texels.nearest(); });
    };
    if (!taps) return at(present(in_.position));

    const value count = u2f(taps->count);
    const value weight = like(count, 1) / count;
    const value spacing = like(count, 1) / (count + 1);
    return b_.accumulate(taps->count, anisotropy_limit, nothing_yet(), [&](const value& tap, const value& total) {
      const value share = ffma(u2f(tap + 1), spacing, like(count, -0.5));
      triple position = present(in_.position);
      for (unsigned axis = 0; axis < shape().axes(); ++axis)
        position[axis] = ffma(taps->span[axis], share, position[axis]);
      const value texel = at(position);
      return reducer(sampler_).add(total, texel, weight, equal(tap, 0));
    });
  }

  builder& b_;
  bound_image& image_;
  bound_sampler& sampler_;
  const sample_image<value>& op_;
  level_needs needs_;
  sample_operands in_;
};

}  // namespace shlower::detail

// ---- shlower/passes/images/image_rules.hpp
// The rules of `lower_images`.

namespace shlower {

namespace detail {

inline value refuse_image(builder& b, const resource<value>& image, std::string_view reason, std::string_view remedy,
                          type of = u32) {
  return b.refuse({error_code::unsupported_image_op, reason, remedy, resource_name{resource_kind::image, image.id}},
                  of);
}

inline unsigned texel_coordinates(image_shape shape) { return shape.texel_axes() + (shape.has_layers() ? 1 : 0); }

inline bool accepts(const bound_image& image, const image_place<value>& place, type texel, unsigned coordinates) {
  builder& b = image.builder();
  const image_shape shape = place.shape;
  const bool is_texel = (texel.is_float() || texel.is_integer()) && texel.lanes <= 4;
  if (!is_texel || place.coordinate_type.lanes < coordinates || (shape.arrayed && shape.texel_axes() == 3) ||
      (shape.multisampled && shape.axes() != 2)) {
    b.refuse(invalid_access("the texel or the coordinates do not fit the image",
                            resource_name{resource_kind::image, place.image.id}));
  } else if ((shape.multisampled && !image.holds(image_field::samples)) ||
             (image.is_plain() && !image.holds(image_field::bytes))) {
    refuse_image(b, place.image, "the preset holds no multisampled image, and none in plain memory",
                 "use portable_images");
  } else {
    return true;
  }
  return false;
}

inline bool suits_shape(builder& b, const sample_image<value>& op) {
  const image_shape shape = op.place.shape;
  const bool is_sampled = !shape.multisampled && shape.dimension != image_dimension::buffer;
  const bool is_real = op.type.is_float() || (!op.reference && op.kind != sample_kind::query_level);
  const bool gathers = op.kind == sample_kind::gather;
  if (is_sampled && is_real && !(op.projective && shape.has_layers()) && op.channel < 4 &&
      (gathers ? shape.texel_axes() == 2 : !op.offsets) &&
      op.detail.gradient_x.has_value() == op.detail.gradient_y.has_value()) {
    return true;
  }
  b.refuse(invalid_access("an image of this shape or type cannot be sampled in this way",
                          resource_name{resource_kind::image, op.place.image.id}));
  return false;
}

// Out of range, an atomic gives zero.
template <class Op>
typename Op::result write_texel(bound_image image, const image_place<value>& place, const std::optional<value>& level,
                                Op op) {
  builder& b = image.builder();
  const auto nothing = [&] {
    if constexpr (yields_value<Op>) return b.constant(op.type, 0);
  };
  if (!accepts(image, place, op.type, texel_coordinates(place.shape))) return nothing();
  const texel_address at = address_texel(image, place, level);
  image.open();
  op.element = image.is_checked_by_hardware() ? select(at.inside, at.element, rejected_element) : at.element;
  if (image.is_checked_by_hardware()) return image.access(op);
  return b.branch(
      at.inside, [&] { return image.access(op); }, nothing);
}

inline value missing_texel(builder& b, const bound_image& image, type of) {
  if (of.lanes < 4) return b.constant(of, 0);
  const value lacks_alpha = and_then(!image.format().has(3), [&] { return image.is_bound(); });
  if (lacks_alpha.literal() == 0U) return b.constant(of, 0);
  const value alpha = select(lacks_alpha, number(b, of.scalar(), 1), 0);
  return b.vector(of.lanes, [&](unsigned i) { return i == 3 ? alpha : b.constant(of.scalar(), 0); });
}

}  // namespace detail

SHLOWER_FUNCTION detail::bound_image lower_images::stage::bind(builder& b, const image_place<value>& place) const {
  return {b, preset, place.image, place.shape, place.known, of_images_};
}

SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const load_image<value>& load) const {
  detail::bound_image image = bind(b, load.place);
  if (!detail::accepts(image, load.place, load.type, detail::texel_coordinates(load.place.shape)))
    return b.constant(load.type, 0);
  // Only a sampled image can have a swizzle.
  const bool may_swizzle = load.is_fetch && load.place.shape.dimension != image_dimension::buffer &&
                           !image.is_known_as(image_field::swizzle, 0);
  const type loaded = may_swizzle ? load.type.with_lanes(4) : load.type;
  const memory_access access =
      load.access.with(load.is_fetch ? qualifiers::readonly | qualifiers::reorderable : qualifiers::none);
  const detail::texel_address at = detail::address_texel(image, load.place, load.level);
  image.open();
  const auto load_element = [&](const value& element) {
    return image.access(load_texel<value>{{}, element, loaded, access});
  };

  value texel{};
  if (preset.hardware_checks) {
    texel = load_element(select(at.inside, at.element, rejected_element));
  } else {
    const value outside = detail::missing_texel(b, image, loaded);
    texel = b.choose(
        at.inside, [&] { return load_element(b.can_branch ? at.element : select(at.inside, at.element, 0)); }, outside);
  }
  if (!may_swizzle) return texel;
  const value seen = detail::swizzled(image, texel, load.type.lanes);
  return image.is_known_to_swizzle_one() ? select(image.is_bound(), seen, 0) : seen;
}

SHLOWER_FUNCTION void lower_images::stage::rewrite(builder& b, const store_image<value>& store) const {
  detail::write_texel(bind(b, store.place), store.place, store.level,
                      store_texel<value>{{}, {}, store.data, store.type, store.access});
}

SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const atomic_image<value>& atomic) const {
  return detail::write_texel(bind(b, atomic.place), atomic.place, {},
                             atomic_texel<value>{{}, {}, atomic.update, atomic.type, atomic.access});
}

SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const sample_image<value>& sample) const {
  detail::bound_image image = bind(b, sample.place);
  detail::bound_sampler sampler(b, preset, sample.sampler, sample.known, of_samplers_);
  const bool has_layer = sample.place.shape.arrayed && sample.kind != sample_kind::query_level;
  if (!detail::accepts(image, sample.place, sample.type,
                       sample.place.shape.axes() + (has_layer || sample.projective ? 1 : 0)) ||
      !detail::suits_shape(b, sample)) {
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
    return detail::refuse_image(b, sample.place.image,
                                "the preset holds no format for a border or a comparison, and no compare op",
                                "make them known", sample.type);
  }
  // The hardware rejects every element of an unbound image, but not those of its stand-in.
  const bool is_left_to_hardware =
      preset.hardware_checks && !detail::needs_index_check(sample.place.image) && unit.keeps_zeros();
  return unit.result(!is_left_to_hardware, shares_routines);
}

SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const query_image<value>& query) const {
  const detail::bound_image image(b, preset, query.image, query.shape, query.known, of_images_);
  const type scalar = query.type.with_kind(scalar_kind::uint).scalar();
  if (query.property != image_property::size) {
    const value count =
        image.read(query.property == image_property::levels ? image_field::levels : image_field::samples);
    return uresize(count.literal() ? select(image.is_bound(), count, 0) : count, scalar);
  }
  const detail::checked_level named = detail::check_level(image, query.level);
  const detail::image_level level(image, named.safe);
  return b.vector(query.type.lanes, [&](unsigned i) {
    const value size = level.size(i) / (query.shape.is_cube() && i == 2 ? 6U : 1U);
    return uresize(select(named.exists, size, 0), scalar);
  });
}

// No texel is sparse any more.
SHLOWER_FUNCTION value lower_images::stage::rewrite(builder& b, const texels_resident<value>& /*query*/) {
  return b.constant(boolean, 1);
}

}  // namespace shlower

// ---- shlower/passes/buffers/location.hpp
// Follows a path through a block's layout to a byte offset.

namespace shlower::detail {

// What is not a loop is unrolled, so it has to be bounded.
inline constexpr std::uint64_t whole_value_limit = 16384;

struct location {
  resource_kind kind;
  resource<value> buffer;
  resource_kind source_kind;  // as the source knows it
  immediate source_id;
  memory_access access;
  byte_offset offset;
  const layout* node;
  alignment given{};     // by the host
  bool is_lane = false;  // one lane of `node`, which is a vector

  // What dynamic indices can reach, once there is one.
  bool is_dynamic = false;
  immediate range_start = 0;
  std::uint32_t range_size = UINT32_MAX;

  explicit location(const reference<value>& root)
      : kind(root.kind),
        buffer(root.buffer),
        source_kind(root.kind),
        source_id(root.buffer.id),
        access(root.access),
        node(root.root) {}

  resource_name name() const { return {source_kind, source_id}; }
  bool is_vector() const { return node->kind == layout_kind::vector; }
  type vector_type() const { return is_lane ? node->type.scalar() : node->type; }

  immediate constant_offset() const { return offset.is_constant() ? offset.constant_part() : immediate(); }
  alignment align() const { return stronger(offset.align(), given); }

  void enter(std::uint32_t index) {
    if (node->kind == layout_kind::structure) {
      const member_layout& member = node->members[index];
      offset += member.offset;
      access.flags |= member.flags;
      node = member.content;
      return;
    }
    offset += std::uint64_t{index} * node->stride;
    is_lane = is_vector();
    if (!is_lane) node = node->element;
  }

  location part(std::uint32_t index) const {
    location inner = *this;
    inner.given = given + node->part(index).offset;
    inner.enter(index);
    return inner;
  }

  location element(const value& index) const {
    location inner = *this;
    inner.add_index(index);
    if (node->stride != 0) inner.given = given.capped(node->stride & (0 - node->stride));
    inner.node = node->element;
    return inner;
  }

  // Returns false, having refused, if the path does not fit the layout.
  bool follow(builder& b, const reference<value>& place) {
    for (const path_step<value>& step : place.path) {
      if (step.cast) {
        node = step.cast;
        is_lane = false;
      }
      const bool is_member = node->kind == layout_kind::structure;
      if (is_lane || (is_member && (step.index || step.constant >= node->count))) {
        b.refuse(invalid_access("the path does not fit the block's type", name()));
        return false;
      }
      if (!is_member) {
        const value index = step.index ? sresize(*step.index, step.index_bits > 32 ? u64 : u32) : b.constant(u32, 0);
        add_index(index + sign_extended(step.constant, 32), step.is_signed());
      }
      enter(is_member ? step.constant : 0);
    }
    given = place.align;
    return true;
  }

  // Returns false, having refused, if what is here cannot be read or written as one value.
  bool holds_whole_value(builder& b, bool by_loops) const {
    if (node->vectors == 0) {
      b.refuse({error_code::unsupported_input, "an array of unknown length is accessed as a whole",
                "access it element by element", name()});
    } else if ((by_loops ? node->loop_vectors : node->vectors) > whole_value_limit ||
               node->depth > layout_depth_limit) {
      b.refuse({error_code::limit_exceeded,
                "a whole value would take more than 16384 accesses, or has more than 255 levels", "access it in parts",
                name()});
    } else {
      return true;
    }
    return false;
  }

 private:
  void add_index(const value& index, bool is_signed = false) {
    if (!is_dynamic && !index.is_constant()) {
      is_dynamic = true;
      range_start = constant_offset();
      range_size = node->reach();
    }
    offset.add_index(index, node->stride, is_signed);
  }
};

}  // namespace shlower::detail

// ---- shlower/passes/control/initializer_rules.hpp
// The rule of `lower_initializers`.

namespace shlower {

namespace detail {

struct filler {
  const initialize<value>& op;
  std::span<const std::uint64_t> rest;
  std::vector<path_step<value>> path{};

  void fill(builder& b, const layout& node) {
    if (node.kind == layout_kind::vector)
      return b.emit(store_part<value>{{op.pointer, path, op.shape}, next(b, node.type), node.type});
    if (op.scalars.empty() && b.can_loop && node.is_long_array())
      return b.loop(b.constant(u32, node.count), [&](const value& index) { descend(b, *node.element, {0, index}); });
    for (std::uint32_t i = 0; i < node.count; ++i) descend(b, *node.part(i).content, {i});
  }

  void descend(builder& b, const layout& part, const path_step<value>& step) {
    path.push_back(step);
    fill(b, part);
    path.pop_back();
  }

  value next(builder& b, type of) {
    if (op.scalars.empty()) return b.constant(of, 0);
    const std::span<const std::uint64_t> lanes = rest.first(of.lanes);
    rest = rest.subspan(of.lanes);
    if (std::ranges::count(lanes, lanes[0]) == of.lanes) return b.constant(of, lanes[0]);
    return b.vector(of.lanes, [&](unsigned i) { return b.constant(of.scalar(), lanes[i]); });
  }
};

}  // namespace detail

SHLOWER_FUNCTION void lower_initializers::rewrite(builder& b, const initialize<value>& op) {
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
    b.refuse(invalid_access("the initializer does not have one number for each scalar"));
    return;
  }
  detail::filler{op, op.scalars}.fill(b, *op.shape);
}

}  // namespace shlower

// ---- shlower/passes/buffers/merge.hpp
// Finds neighbouring parts of one value that a single access can serve.

namespace shlower::detail {

struct merged_run {
  std::uint32_t parts = 1;
  type of = opaque;  // if there are several parts
};

// The parts from `first` on that are scalars or vectors of one type and qualifiers, have no gap
// between them, and lie within one row.
inline merged_run run_from(const location& whole, std::uint32_t first) {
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
inline merged_run mergeable(builder& b, const location& whole, std::uint32_t first) {
  const bool may_merge =
      whole.kind == resource_kind::ubo || (whole.kind == resource_kind::ssbo && b.facts().ssbos_are_unchecked);
  return may_merge ? run_from(whole, first) : merged_run{};
}

}  // namespace shlower::detail

// ---- shlower/passes/buffers/values.hpp
// Loads and stores what lies at a location, vector by vector. Padding is never touched.

namespace shlower::detail {

// A row-major column is not contiguous, so its lanes are accessed one at a time.
inline bool is_scattered(const location& at) {
  return at.vector_type().lanes > 1 && at.node->stride != at.node->type.scalar_bytes();
}

inline extent extent_of_lane(const location& column, unsigned index) {
  const layout& node = *column.node;
  return {index * node.stride, (node.count - 1) * node.stride + node.type.scalar_bytes()};
}

inline value load_contiguous(builder& b, const location& at, type of, extent whole = {}) {
  if (at.kind != resource_kind::ubo)
    return b.emit(load_ssbo<value>{at.buffer, at.offset, of, at.align(), at.access, whole, at.kind});
  const immediate start = at.is_dynamic ? at.range_start : at.constant_offset();
  return b.emit(load_ubo<value>{at.buffer, at.offset, of, at.align(), at.access.with(qualifiers::reorderable), start,
                                at.is_dynamic ? at.range_size : of.bytes()});
}

inline value load_vector(builder& b, const location& at) {
  const type stored = at.vector_type().in_memory();
  const auto load_lane = [&](unsigned i) {
    return load_contiguous(b, at.part(i), stored.scalar(), extent_of_lane(at, i));
  };
  const value loaded = is_scattered(at) ? b.vector(stored.lanes, load_lane) : load_contiguous(b, at, stored);
  return at.vector_type().is_boolean() ? is_nonzero(loaded) : loaded;
}

// Reads rows and transposes them. Only for UBOs: in an SSBO each column is checked on its own.
inline value load_by_rows(builder& b, const location& at) {
  const layout& column = *at.node->element;
  std::array<value, max_lanes> rows{};
  for (unsigned i = 0; i < column.count; ++i)
    rows[i] = load_contiguous(b, at.part(0).part(i), column.type.with_lanes(at.node->count));
  return b.aggregate(*at.node,
                     [&](unsigned c) { return b.vector(column.count, [&](unsigned r) { return lane(rows[r], c); }); });
}

inline value load_value(builder& b, const location& at) {
  if (at.is_vector()) return load_vector(b, at);
  const layout& node = *at.node;
  if (node.kind == layout_kind::matrix && at.kind == resource_kind::ubo && node.count <= max_lanes &&
      !node.element->type.is_boolean() && node.stride == node.element->type.scalar_bytes()) {
    return load_by_rows(b, at);
  }
  value merged{};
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

inline void store_vector(builder& b, const location& at, const value& data, std::uint16_t write_mask = all_lanes) {
  const type stored = at.vector_type().in_memory();
  const value words = at.vector_type().is_boolean() ? select(data, b.constant(u32, 1), 0) : data;
  if (!is_scattered(at)) {
    return b.emit(
        store_ssbo<value>{at.buffer, at.offset, words, stored, at.align(), at.access, write_mask, {}, at.kind});
  }
  for (unsigned i = 0; i < stored.lanes; ++i) {
    if ((write_mask >> i & 1) == 0) continue;
    const location cell = at.part(i);
    b.emit(store_ssbo<value>{at.buffer, cell.offset, lane(words, i), stored.scalar(), cell.align(), at.access,
                             all_lanes, extent_of_lane(at, i), at.kind});
  }
}

inline void store_value(builder& b, const location& at, const value& data) {
  if (at.is_vector()) return store_vector(b, at, data);
  for (std::uint32_t i = 0; i < at.node->count;) {
    const merged_run run = mergeable(b, at, i);
    const location first = at.part(i);
    value part = b.part(data, *at.node, i++);
    if (run.parts == 1) {
      store_value(b, first, part);
      continue;
    }
    unsigned used = 0;
    const value merged = b.vector(run.of.lanes, [&](unsigned /*lane*/) {
      if (used == part.type().lanes) {
        part = b.part(data, *at.node, i++);
        used = 0;
      }
      return lane(part, used++);
    });
    b.emit(store_ssbo<value>{first.buffer, first.offset, merged, run.of, first.align(), first.access});
  }
}

// Returns false, having refused, if the location is read-only by its nature.
inline bool is_writable(builder& b, const location& at) {
  if (at.kind == resource_kind::ssbo || at.kind == resource_kind::workgroup) return true;
  b.refuse(invalid_access("it cannot be written", at.name()));
  return false;
}

}  // namespace shlower::detail

// ---- shlower/passes/buffers/copy.hpp
// Copies vector by vector, so that the host needs no aggregate values and each side keeps its own
// layout and qualifiers. A value with a long array in it is a copy too, to or from a temporary.

#include <optional>
#include <vector>

namespace shlower::detail {

using maybe_location = std::optional<location>;

class copier {
 public:
  copier(builder& b, const copy_reference<value>& copy) : b_(b), copy_(copy) {}

  // A side without a location is reached through its pointer. At least one has a location.
  void run(const maybe_location& to, const maybe_location& from) {
    const location& guide = to ? *to : *from;
    shape_ = guide.node;
    if (to && !is_writable(b_, *to)) return;
    if (!copy_.bytes) {
      if (guide.holds_whole_value(b_, b_.can_loop)) copy(to, from);
    } else if (shape_->kind != layout_kind::array || shape_->stride == 0 || (to && from && !same_shape(*to, *from))) {
      b_.refuse(invalid_access("only arrays can be copied by length", guide.name()));
    } else if (guide.part(0).holds_whole_value(b_, true)) {
      copy_elements(to, from, uresize(at_most_a_word(*copy_.bytes), u32) / shape_->stride);
    }
  }

 private:
  static value at_most_a_word(const value& bytes) { return bytes.type().bits > 32 ? umin(bytes, UINT32_MAX) : bytes; }

  void copy(const maybe_location& to, const maybe_location& from) {
    const location& guide = to ? *to : *from;
    if (to && from && !same_shape(*to, *from)) {
      b_.refuse(invalid_access("the two sides of a copy have different types", guide.name()));
    } else if (guide.is_vector()) {
      const type of = guide.vector_type();
      const value data =
          from ? load_vector(b_, *from) : b_.emit(load_part<value>{part(copy_.from), of, access(copy_.from)});
      if (to) return store_vector(b_, *to, data);
      b_.emit(store_part<value>{part(copy_.to), data, of, access(copy_.to)});
    } else if (b_.can_loop && guide.node->is_long_array()) {
      copy_elements(
          to, from,
          guide.node->host_length ? b_.emit(read_host_length<value>{guide.node}) : b_.constant(u32, guide.node->count));
    } else {
      for (std::uint32_t i = 0; i < guide.node->count; ++i) descend(to, from, {i});
    }
  }

  void copy_elements(const maybe_location& to, const maybe_location& from, const value& count) {
    b_.loop(count, [&](const value& index) { descend(to, from, {0, b_.share(index)}); });
  }

  void descend(const maybe_location& to, const maybe_location& from, const path_step<value>& step) {
    const auto inner = [&](const maybe_location& at) -> maybe_location {
      if (!at) return std::nullopt;
      return step.index ? at->element(*step.index) : at->part(step.constant);
    };
    const maybe_location inner_to = inner(to);
    path_.push_back(step);
    copy(inner_to, inner(from));
    path_.pop_back();
  }

  static bool same_shape(const location& a, const location& b) {
    if (a.is_vector() || b.is_vector()) return a.is_vector() && b.is_vector() && a.vector_type() == b.vector_type();
    return a.node->kind == b.node->kind && a.node->count == b.node->count;
  }

  static memory_access access(const copy_side<value>& side) { return side.place ? side.place->access : side.access; }

  pointer_part<value> part(const copy_side<value>& side) const {
    pointer_part<value> found{side.pointer, path_, shape_};
    if (side.place) found.within = resource_name{side.place->kind, side.place->buffer.id};
    return found;
  }

  builder& b_;
  const copy_reference<value>& copy_;
  const layout* shape_ = nullptr;
  std::vector<path_step<value>> path_;
};

inline bool needs_temporary(builder& b, const location& at) {
  return at.node->loop_vectors < at.node->vectors && b.can_loop && b.can_emit(make_temporary<value>{at.node});
}

inline value load_whole(builder& b, const location& at) {
  if (!needs_temporary(b, at)) return at.holds_whole_value(b, false) ? load_value(b, at) : b.constant(u32, 0);
  const value temporary = b.emit(make_temporary<value>{at.node});
  copier(b, {{temporary}, {temporary}}).run(std::nullopt, at);
  return b.emit(load_part<value>{{temporary, {}, at.node}, opaque});
}

inline void store_whole(builder& b, const location& at, const value& data) {
  if (!needs_temporary(b, at)) {
    if (at.holds_whole_value(b, false)) store_value(b, at, data);
    return;
  }
  const value temporary = b.emit(make_temporary<value>{at.node});
  b.emit(store_part<value>{{temporary, {}, at.node}, data, opaque});
  copier(b, {{temporary}, {temporary}}).run(at, std::nullopt);
}

}  // namespace shlower::detail

// ---- shlower/passes/buffers/reference_rules.hpp
// The rules of `lower_references`.

namespace shlower {

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const load_reference<value>& load) {
  detail::location at(load.place);
  return at.follow(b, load.place) ? detail::load_whole(b, at) : b.constant(u32, 0);
}

SHLOWER_FUNCTION void lower_references::rewrite(builder& b, const store_reference<value>& store) {
  detail::location at(store.place);
  if (!at.follow(b, store.place) || !detail::is_writable(b, at)) return;
  if (at.is_vector()) return detail::store_vector(b, at, store.data, store.write_mask);
  detail::store_whole(b, at, store.data);
}

SHLOWER_FUNCTION void lower_references::rewrite(builder& b, const copy_reference<value>& copy) const {
  detail::maybe_location to;
  detail::maybe_location from;
  const auto locate = [&](detail::maybe_location& at, const std::optional<reference<value>>& place) {
    return !place || !takes(place->kind) || at.emplace(*place).follow(b, *place);
  };
  if (locate(to, copy.to.place) && locate(from, copy.from.place)) detail::copier(b, copy).run(to, from);
}

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const atomic_reference<value>& atomic) {
  detail::location at(atomic.place);
  if (!at.follow(b, atomic.place) || !detail::is_writable(b, at)) return b.constant(u32, 0);
  return b.emit(atomic_ssbo<value>{at.buffer, at.offset, atomic.update, atomic.type, at.access, at.kind});
}

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const array_length<value>& length) {
  detail::location at(length.place);
  if (!at.follow(b, length.place)) return b.constant(u32, 0);
  const std::uint32_t stride = at.node->stride;
  if (at.node->kind != layout_kind::array || stride == 0)
    return b.refuse(invalid_access("only an array with a stride has a length", at.name()));
  const std::uint32_t granule = std::min({4U, at.align().bytes(), alignment{4, stride % 4}.bytes()});
  const value size = at.kind == resource_kind::ssbo ? b.emit(ssbo_size<value>{at.buffer, granule, at.access})
                                                    : b.emit(ubo_size<value>{at.buffer});
  return usub_sat(size, at.offset.evaluate(b)) / stride;
}

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const locate_reference<value>& pointer) {
  detail::location at(pointer.place);
  if (!at.follow(b, pointer.place)) return b.constant(pointer.type, 0);
  value slot = at.buffer.index.value_or(b.constant(u32, 0)) + pointer.first_slot;
  if (const read_first_slot<value> read{at.buffer.id}; b.can_emit(read)) slot = b.emit(read) + slot;
  if (detail::needs_index_check(at.buffer)) slot = select(*at.buffer.index < at.buffer.count, slot, UINT32_MAX);
  if (at.offset.can_overflow() && !b.facts().ssbos_are_unchecked) {
    const auto [offset, fits] = at.offset.check(b, b.constant(u32, UINT32_MAX), 1);
    slot = select(fits, slot, UINT32_MAX);
    at.offset = offset;
  }
  return b.vector(2, [&](unsigned i) { return i == 0 ? slot : at.offset.wrapped().evaluate(b); });
}

SHLOWER_FUNCTION value lower_references::rewrite(builder& b, const tile_reference<value>& tile) {
  detail::location at(tile.place);
  if (at.kind != resource_kind::ssbo) {
    return b.refuse({error_code::unsupported_input,
                     "a matrix is loaded or stored as a tile, and only an SSBO's can be lowered",
                     "leave this kind of memory as it is", at.name()});
  }
  if (!at.follow(b, tile.place)) return b.constant(u32, 0);
  return b.emit(tile_ssbo<value>{at.buffer, at.offset, tile.shape, tile.is_store, at.align(), at.access});
}

}  // namespace shlower

// ---- shlower/passes/buffers/ssbo_rules.hpp
// The rules of `lower_ssbo`.

namespace shlower {

namespace detail {

inline value size_of(builder& b, const checked_resource& buffer) {
  return buffer.or_zero(b.emit(read_ssbo_size<value>{buffer.safe()}));
}

// Divides where multiplying could wrap.
inline value tile_fits(const tile_shape<value>& shape, const value& room) {
  const value by_columns = is_nonzero(shape.by_columns);
  const value further_lines = select(by_columns, shape.columns, shape.rows) - 1;
  const value line = select(by_columns, shape.rows, shape.columns) * shape.component_bytes;
  const value divisor = umax(further_lines, 1);
  const value largest_stride = usub_sat(room, line) / shape.stride_unit / divisor;
  const value is_one_line = equal(further_lines, 0);
  const value lines_fit = is_one_line | equal(usub_sat(shape.stride, largest_stride), 0);
  const value is_known_order = shape.by_columns < 2;
  return lines_fit & equal(usub_sat(line, room), 0) & is_known_order;
}

// One access and its check. What does not fit goes to a page instead, or is skipped by a branch.
class buffer_access {
 public:
  buffer_access(builder& b, const lower_ssbo& options, const resource<value>& named, const byte_offset& offset,
                extent whole, std::uint32_t bytes)
      : buffer_access(b, options, offset, options.base_alignment) {
    const checked_resource buffer(b, named, options.checks());
    buffer_ = buffer.safe();
    if (!options.checks()) {
      offset_ = offset.wrapped().evaluate(b);
      return;
    }
    const auto [start, fits] =
        (offset - whole.before).check(b, size_of(b, buffer), whole.size != 0 ? whole.size : bytes);
    offset_ = (start + whole.before).evaluate(b);
    fits_ = fits;
  }

  buffer_access(builder& b, const lower_ssbo& options, const bounded_memory<value>& memory, const byte_offset& offset,
                std::uint32_t bytes)
      : buffer_access(b, options, offset, std::min(options.base_alignment, plain_texel_alignment)) {
    base_ = memory.address;
    offset_ = b.frozen(offset.evaluate(b));
    // Without branches, a texel is also read as the formats that it does not have.
    if (options.checks() || !b.can_branch) fits_ = offset_ < usub_sat(memory.bytes, bytes - 1);
  }

  value load(type of, memory_access access, alignment given = {}) const {
    const auto load_from = [&](const value& at) {
      return b_.emit(load_global<value>{at, of, align(given, of), access});
    };
    if (uses_pages_) return load_from(address_or(page::zeros));
    return b_.branch(
        fits_, [&] { return load_from(address()); }, b_.constant(of, 0));
  }

  void store(const value& data, type of, memory_access access, alignment given = {},
             std::uint16_t mask = all_lanes) const {
    const auto store_to = [&](const value& at) {
      b_.emit(store_global<value>{at, data, of, align(given, of), access, mask});
    };
    if (uses_pages_) return store_to(address_or(page::scratch));
    b_.when(fits_, [&] { store_to(address()); });
  }

  value update(const atomic_update<value>& change, type of, memory_access access) const {
    const auto update_at = [&](const value& at) { return b_.emit(atomic_global<value>{at, change, of, access}); };
    if (uses_pages_) return select(fits_, update_at(address_or(page::scratch)), 0);
    return b_.branch(
        fits_, [&] { return update_at(address()); }, b_.constant(of, 0));
  }

 private:
  buffer_access(builder& b, const lower_ssbo& options, const byte_offset& offset, std::uint32_t base_alignment)
      : b_(b),
        fits_(b.constant(boolean, 1)),
        offset_align_(offset.align()),
        base_alignment_(base_alignment),
        uses_pages_(options.bounds == bounds_check::select_page && b.can_emit(read_page_address<value>{page::zeros})) {}

  // A buffer is always aligned for the scalars in it. A page is accessed at its start, whatever the offset.
  alignment align(alignment given, type of) const {
    const alignment inside = stronger(given, offset_align_).capped(std::max(base_alignment_, of.scalar_bytes()));
    return uses_pages_ ? alignment{inside.bytes()} : inside;
  }

  value address() const {
    return (base_.exists() ? base_ : b_.emit(read_ssbo_address<value>{buffer_, b_.facts().address_type()})) + offset_;
  }
  value address_or(page fallback) const {
    const value inside = address();
    return select(fits_, inside, b_.emit(read_page_address<value>{fallback, b_.facts().address_type()}));
  }

  builder& b_;
  resource<value> buffer_;
  value base_;  // in place of a buffer
  value offset_;
  value fits_;
  alignment offset_align_;
  std::uint32_t base_alignment_;
  bool uses_pages_;
};

}  // namespace detail

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const load_ssbo<value>& load) const {
  const detail::buffer_access at(b, *this, load.buffer, load.offset, load.whole, load.type.bytes());
  return at.load(load.type, load.access, load.align);
}

SHLOWER_FUNCTION void lower_ssbo::rewrite(builder& b, const store_ssbo<value>& store) const {
  const auto lanes = static_cast<std::uint32_t>(std::bit_width(store.write_mask & low_bits(store.type.lanes)));
  if (lanes == 0) return;
  const detail::buffer_access at(b, *this, store.buffer, store.offset, store.whole, lanes * store.type.scalar_bytes());
  at.store(store.data, store.type, store.access, store.align, store.write_mask);
}

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const atomic_ssbo<value>& atomic) const {
  const detail::buffer_access at(b, *this, atomic.buffer, atomic.offset, {}, atomic.type.bytes());
  return at.update(atomic.update, atomic.type, atomic.access);
}

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const load_bounded<value>& load) const {
  return detail::buffer_access(b, *this, load.buffer, load.offset, load.type.bytes()).load(load.type, load.access);
}

SHLOWER_FUNCTION void lower_ssbo::rewrite(builder& b, const store_bounded<value>& store) const {
  const detail::buffer_access at(b, *this, store.buffer, store.offset, store.type.bytes());
  at.store(store.data, store.type, store.access);
}

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const atomic_bounded<value>& atomic) const {
  const detail::buffer_access at(b, *this, atomic.buffer, atomic.offset, atomic.type.bytes());
  return at.update(atomic.update, atomic.type, atomic.access);
}

SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const ssbo_size<value>& query) const {
  return detail::size_of(b, detail::checked_resource(b, query.buffer, checks()));
}

// A page is too small for a tile, so it is always checked by a branch.
SHLOWER_FUNCTION value lower_ssbo::rewrite(builder& b, const tile_ssbo<value>& tile) const {
  const detail::checked_resource buffer(b, tile.buffer, checks());
  const value offset = (checks() ? tile.offset : tile.offset.wrapped()).evaluate(b);
  const auto access = [&] {
    const value address = b.emit(read_ssbo_address<value>{buffer.safe(), b.facts().address_type()}) + offset;
    return b.emit(tile_global<value>{address, tile.align.capped(base_alignment), tile.access});
  };
  if (!checks()) return access();
  if (!tile.shape) {
    return b.refuse({error_code::unsupported_input, "the extent of this access is opaque, so it cannot be checked",
                     "lower SSBOs unchecked", resource_name{resource_kind::ssbo, tile.buffer.id}});
  }
  const value fits = detail::tile_fits(*tile.shape, usub_sat(detail::size_of(b, buffer), offset));
  if (!tile.is_store) return b.branch(fits, access, [&] { return b.emit(zero_tile<value>{}); });
  b.when(fits, [&] { access(); });
  return fits;
}

}  // namespace shlower

// ---- shlower/passes/formats/channel_codec.hpp
// One channel's bits to a number, and back. Widths are values, so that the same code serves a format
// that is known and one that is read from a descriptor.

namespace shlower::detail {

// Any width from 32 on gives a whole word. So does 0, whose channel is not used.
inline value low_mask(const value& width) { return like(width, UINT32_MAX) >> ((32 - umin(width, 32)) & 31); }

// For 8 bits, the reciprocal gives 0 and 1 exactly, and all else to the last bit but one.
inline value normalized(const value& number, const value& largest) {
  return largest.literal() == 255U ? number * (1.0 / 255) : number / u2f(largest);
}

inline value from_unorm(const value& bits, const value& width) {
  const value number = u2f(bits);
  return normalized(number, low_mask(width));
}

inline value signed_channel(const value& bits, const value& width) {
  return sign_extend(bits, umax(umin(width, 32), 1));
}

inline value from_snorm(const value& bits, const value& width) {
  const value number = s2f(signed_channel(bits, width));
  return fmax(normalized(number, low_mask(width) >> 1), -1);
}

inline value to_unorm(const value& number, const value& width) {
  const value scale = u2f(low_mask(width) & 0xFFFFFF);
  return f2u(round_even(fclamp(number, 0, 1) * scale));
}

inline value to_snorm(const value& number, const value& width) {
  const value largest = (low_mask(width) >> 1) & 0x7FFF;
  const value scale = u2f(largest);
  return f2u(round_even(fclamp(nan_to_zero(number), -1, 1) * scale) + scale) - largest;
}

// The nearest integer that a channel of at most 32 bits holds. `number` has 32 bits or 64.
inline value clamped_to_channel(const value& number, const value& width, const value& is_signed) {
  const value mask = uresize(low_mask(width), number.type());
  const auto as_signed = [&] {
    const value largest = mask >> 1;
    const value overflows = number + (largest + 1) > mask;
    return select(overflows, sshr(number, number.type().bits - 1) ^ largest, number);
  };
  return uresize(either(is_signed, as_signed, [&] { return umin(number, mask); }), u32);
}

inline value from_srgb(const value& encoded) {
  const value curved = fexp2(flog2(ffma(encoded, like(encoded, 1 / 1.055), like(encoded, 0.055 / 1.055))) * 2.4);
  const value straight = encoded * (1 / 12.92);
  const value below_one = select(encoded > 0.04045, curved, straight);
  return select(encoded < 1, below_one, 1);
}

inline value to_srgb(const value& linear) {
  const value curved =
      ffma(fexp2(flog2(fclamp(linear, 0.003, 1)) * (1 / 2.4)), like(linear, 1.055), like(linear, -0.055));
  const value straight = linear * 12.92;
  return select(linear > 0.0031308, curved, straight);
}

// Floats of 10 and 11 bits are halves without a sign and with a shorter mantissa.
inline value from_small_float(const value& bits, const value& width) {
  return half_to_float(bits << usub_sat(like(width, 15), width));
}

// Without a sign, a negative number is zero, and a finite one stays finite.
inline value to_small_float(const value& number, const value& width) {
  const value has_sign = width > 15;
  const value mantissa_bits = umax(umin(width, 15), 6) - 5;
  const value magnitude = small_float_bits(number, mantissa_bits);
  return either(
      has_sign, [&] { return magnitude | ((as_bits(number) >> 16) & 0x8000); },
      [&] {
        const value largest = (like(width, 31) << mantissa_bits) - 1;
        const value is_finite = (as_bits(number) & 0x7FFFFFFF) < 0x7F800000;
        const value limited = select(is_finite, umin(magnitude, largest), magnitude);
        return select(number < 0, like(width, 0), limited);
      });
}

// These two work on words, so that the target needs no 64-bit types. What would be subnormal is zero.
inline constexpr std::uint32_t double_bias_difference = 1023 - 127;

inline value from_double(const value& low, const value& high) {
  const value upper = high & 0x7FFFFFFF;
  const value kept = (upper - (double_bias_difference << 20)) << 3;
  const value truncated = kept | (low >> 29);
  const value half_or_more = (low & 0x1FFFFFFF) + 0x0FFFFFFF;
  value bits = truncated + ((half_or_more + (truncated & 1)) >> 29);
  bits = select(upper < (double_bias_difference + 1) << 20, like(low, 0), bits);
  bits = select(upper < (double_bias_difference + 255) << 20, bits, 0x7F800000);
  bits = select((upper | umin(low, 1)) > 0x7FF00000, like(low, 0x7FC00000), bits);
  return as_float(bits | (high & 0x80000000));
}

inline std::array<value, 2> to_double(const value& number) {
  const value bits = as_bits(number);
  const value magnitude = bits & 0x7FFFFFFF;
  const value is_zero = magnitude < 0x800000;
  const value rebias = select(magnitude < 0x7F800000, like(bits, double_bias_difference << 20), 0x70000000);
  const value upper = select(is_zero, like(bits, 0), (magnitude >> 3) + rebias);
  return {select(is_zero, like(bits, 0), bits << 29), upper | (bits & 0x80000000)};
}

// Three mantissas of 9 bits, and a 5-bit exponent above them.
inline constexpr unsigned shared_exponent_offset = 27;

inline value shared_exponent_step(const value& exponent) { return as_float((exponent + (127 - 15 - 9)) << 23); }

inline value to_shared_exponent(const value& colour) {
  std::array<value, 3> channels{};
  for (unsigned i = 0; i < 3; ++i) channels[i] = fclamp(lane(colour, i), 0, 65408);
  const value largest = as_bits(fmax(fmax(channels[0], channels[1]), channels[2])) & 0x7FFFFFFF;
  // Rounding to 9 bits first lets a carry raise the exponent.
  const value exponent = usub_sat((largest + 0x4000) >> 23, 127 - 16);
  const value steps_in_one = as_float((127 + 15 + 9 - exponent) << 23);
  value word = exponent << shared_exponent_offset;
  for (unsigned i = 0; i < 3; ++i) word = word | (f2u(channels[i] * steps_in_one * 2) + 1) >> 1 << 9 * i;
  return word;
}

}  // namespace shlower::detail

// ---- shlower/passes/formats/blocks.hpp
// One texel of a block in BC1 to BC5. A block is one or two halves, each of two words.

namespace shlower::detail {

using block_half = std::array<value, 2>;

inline value between(const value& first, const value& second, const value& share) {
  const value from_first = first * (1.0 - share);
  return ffma(second, share, from_first);
}

// Indices 0 and 1 are the two ends, and the others step evenly from the first to the second.
inline value ramp_share(const value& index, const value& steps) {
  const value inner = u2f(index - 1) / steps;
  const value end = u2f(index);
  return select(index < 2, end, inner);
}

// Two 5-6-5 colours and 2-bit indices. Only BC1 has the form with a midpoint and transparent black.
inline std::array<value, 4> block_colour(const block_half& half, const value& texel, const value& is_bc1) {
  const value first = half[0] & 0xFFFF;
  const value second = half[0] >> 16;
  const value index = (half[1] >> texel * 2) & 3;
  const value has_midpoint = and_then(is_bc1, [&] { return !(second < first); });
  const value is_transparent = and_then(has_midpoint, [&] { return equal(index, 3); });
  const value one = number(texel.builder(), f32, 1);
  const value share = ramp_share(index, select(has_midpoint, like(one, 2), 3));
  const auto channel = [&](bit_field field) {
    const value low = from_unorm(field_of(first, field), like(texel, field.bits));
    const value high = from_unorm(field_of(second, field), like(texel, field.bits));
    return select(is_transparent, like(one, 0), between(low, high, share));
  };
  return {channel({0, 11, 5}), channel({0, 5, 6}), channel({0, 0, 5}), select(is_transparent, like(one, 0), one)};
}

// Two bytes and 3-bit indices. If the bytes do not descend, indices 6 and 7 are the extremes.
inline value block_ramp(const block_half& half, const value& texel, const value& is_signed) {
  const value eight = like(texel, 8);
  const auto end = [&](const value& bits) {
    return either(
        is_signed, [&] { return from_snorm(bits, eight); }, [&] { return from_unorm(bits, eight); });
  };
  const value first = half[0] & 0xFF;
  const value second = (half[0] >> 8) & 0xFF;
  const value sign = select(is_signed, like(texel, 0x80), 0);
  const value ordered_first = first ^ sign;
  const value descends = (second ^ sign) < ordered_first;

  // Each row of 24 bits holds eight indices.
  const value upper_row = half[1] >> 8;
  const value lower_end = half[0] >> 16;
  const value lower_row = lower_end | (half[1] << 16);
  const value row = select(texel < 8, lower_row, upper_row);
  const value index = (row >> (texel & 7) * 3) & 7;

  const value low = end(first);
  const value high = end(second);
  const value blended = between(low, high, ramp_share(index, select(descends, like(low, 7), 5)));
  const value least = select(is_signed, like(low, -1), 0);
  const value extreme = select(equal(index, 6), least, 1);
  return select(descends | (index < 6), blended, extreme);
}

inline value block_nibble(const block_half& half, const value& texel) {
  const value word = select(texel < 8, half[0], half[1]);
  return from_unorm((word >> (texel & 7) * 4) & 15, like(texel, 4));
}

// Four 32-bit floats. In a block of one half, `first` and `last` are the same.
inline value decode_block(builder& b, const format_view& format, const block_half& first, const block_half& last,
                          const value& texel) {
  const auto ramps = [&] {
    const value is_signed = format.is(texel_encoding::snorm);
    return format.filled(b, f32.with_lanes(4), [&](unsigned i) {
      return i < 2 ? block_ramp(i == 0 ? first : last, texel, is_signed) : number(b, f32, i - 2);
    });
  };
  const auto colours = [&] {
    const value is_bc1 = format.is(texel_compression::bc1);
    const std::array<value, 4> colour = block_colour(last, texel, is_bc1);
    const auto own_alpha = [&] {
      return either(
          format.is(texel_compression::bc2), [&] { return block_nibble(first, texel); },
          [&] { return block_ramp(first, texel, b.constant(boolean, 0)); });
    };
    return format.filled(b, f32.with_lanes(4), [&](unsigned i) {
      if (i == 3) return either(is_bc1, colour[3], own_alpha);
      return replaced(colour[i], format.is(texel_encoding::srgb), [&] { return from_srgb(colour[i]); });
    });
  };
  return b.choose(format.has(2), colours, ramps);
}

}  // namespace shlower::detail

// ---- shlower/passes/formats/texel_words.hpp
// The memory of one texel or block. It is accessed in whole words, so the target needs no other type.

#include <optional>

namespace shlower::detail {

class texel_words {
 public:
  // `index` counts texels, or blocks.
  texel_words(builder& b, const format_view& format, const bounded_memory<value>& memory, const value& index,
              memory_access access)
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
  byte_offset offset_of(const value& bit) const {
    byte_offset offset;
    if (word_count_ != 0) offset.add(index_, 4 * word_count_);
    offset.add(word_count_ != 0 ? bit >> 5 : (start_ + (bit >> 3)) >> 2, 4);
    return offset;
  }

  value shift_of(const value& bit) const { return (word_count_ != 0 ? bit : bit + (start_ << 3)) & 31; }

  // A word, moved down so that it starts with this bit of the texel.
  value from_bit(const value& bit) {
    if (word_count_ != 0) {
      const auto word = static_cast<unsigned>(bit.literal().value_or(0) / 32);
      std::optional<value>& loaded = loaded_[word / 4];
      if (!loaded) loaded = load(like(bit, word / 4 * 128), std::min(word_count_ - word / 4 * 4, 4U));
      return lane(*loaded, word % 4) >> shift_of(bit);
    }
    const auto shifted = [&](const value& first) {
      const value word = load(first, 1);
      return word >> shift_of(first);
    };
    if (bytes_.literal().value_or(4) > 2) return shifted(bit);
    if (!loaded_[0]) loaded_[0] = shifted(like(bit, 0));
    return *loaded_[0] >> bit;
  }

  void store(const value& bit, const value& words) const {
    b_.emit(store_bounded<value>{memory_, offset_of(bit), words, words.type(), access_});
  }

  void store_part(const value& bit, const value& mask, const value& bits) const {
    const byte_offset offset = offset_of(bit);
    store_bits(mask, bits, shift_of(bit), access_.flags, [&](const atomic_update<value>& change, memory_access access) {
      b_.emit(atomic_bounded<value>{memory_, offset, change, u32, access});
    });
  }

 private:
  value load(const value& bit, unsigned words) const {
    return b_.emit(load_bounded<value>{memory_, offset_of(bit), u32.with_lanes(words), access_});
  }

  builder& b_;
  const bounded_memory<value>& memory_;
  value index_;
  memory_access access_;
  value bytes_;
  value start_{};
  unsigned word_count_ = 0;
  std::array<std::optional<value>, 2> loaded_;
};

}  // namespace shlower::detail

// ---- shlower/passes/formats/decode.hpp
// Reads one texel from plain memory, and converts it from its format.

namespace shlower::detail {

class texel_decoder {
 public:
  texel_decoder(builder& b, const format_view& format, const bounded_memory<value>& memory, memory_access access,
                type of)
      : b_(b), format_(format), memory_(memory), access_(access), of_(of) {}

  value decode(const value& element) {
    if (!of_.is_float()) return uncompressed(element);
    return b_.choose(
        format_.is_compressed(), [&] { return compressed(element); }, [&] { return uncompressed(element); });
  }

 private:
  value compressed(const value& element) const {
    texel_words words(b_, format_, memory_, element >> 2 * block_side_shift, access_);
    const value last_bit = format_.bytes() * 8 - 64;
    const block_half first{words.from_bit(like(element, 0)), words.from_bit(like(element, 32))};
    const block_half last{words.from_bit(last_bit), words.from_bit(last_bit + 32)};
    const value texel = decode_block(b_, format_, first, last, element & 15);
    return b_.vector(of_.lanes, [&](unsigned i) { return fresize(lane(texel, i), of_); });
  }

  value uncompressed(const value& element) {
    texel_words words(b_, format_, memory_, element, access_);
    // Every load comes before the branches on the encoding, which only 64-bit channels add to.
    for (unsigned i = 0; i < of_.lanes; ++i) {
      if (format_.has(i).literal() == 0U) continue;
      const value word = words.from_bit(format_.offset(i));
      bits_[i] = word & low_mask(format_.width(i));
      if (i == 0) first_word_ = word;
    }
    const auto wide = [&] {
      return each([&](unsigned i) { return from_pair(bits_[i], words.from_bit(format_.offset(i) + 32)); });
    };
    if (!of_.is_float() && of_.bits <= 32) return integers();
    return b_.choose(format_.width(0) > 32, wide, [&] { return of_.is_float() ? floats() : integers(); });
  }

  value each(function_ref<value(unsigned)> channel) const { return format_.filled(b_, of_, channel); }

  value from_pair(const value& low, const value& high) const {
    if (of_.bits < 64) return fresize(from_double(low, high), of_);
    return bitcast(b_.vector(2, [&](unsigned i) { return i == 0 ? low : high; }), of_.scalar());
  }

  value integers() const {
    const value is_signed = format_.is(texel_encoding::sint);
    return each([&](unsigned i) {
      return either(
          is_signed, [&] { return sresize(signed_channel(bits_[i], format_.width(i)), of_); },
          [&] { return uresize(bits_[i], of_); });
    });
  }

  value float_channel(texel_encoding encoding, unsigned i) const {
    const value& bits = bits_[i];
    const value width = format_.width(i);
    if (encoding == texel_encoding::floating)
      return either(
          width < 32, [&] { return from_small_float(bits, width); }, [&] { return as_float(bits); });
    if (encoding == texel_encoding::snorm) return from_snorm(bits, width);
    if (encoding == texel_encoding::shared_exponent) {
      const value step = shared_exponent_step(first_word_ >> shared_exponent_offset);
      return u2f(bits) * step;
    }
    return encoding == texel_encoding::srgb && i < 3 ? from_srgb(from_unorm(bits, width)) : from_unorm(bits, width);
  }

  // Tests for each encoding from `tried` on. The last one needs no test.
  value floats(std::size_t tried = 0) const {
    constexpr std::array order{texel_encoding::floating, texel_encoding::srgb, texel_encoding::snorm,
                               texel_encoding::shared_exponent, texel_encoding::unorm};
    const texel_encoding encoding = order[tried];
    const auto decoded = [&] { return each([&](unsigned i) { return fresize(float_channel(encoding, i), of_); }); };
    if (tried + 1 == order.size()) return decoded();
    return b_.choose(format_.is(encoding), decoded, [&] { return floats(tried + 1); });
  }

  builder& b_;
  format_view format_;
  const bounded_memory<value>& memory_;
  memory_access access_;
  type of_;
  std::array<value, 4> bits_{};
  value first_word_{};
};

}  // namespace shlower::detail

// ---- shlower/passes/formats/encode.hpp
// Converts one texel to its format, and writes it to plain memory. No neighbour changes.

namespace shlower::detail {

class texel_encoder {
 public:
  texel_encoder(builder& b, const format_view& format, const bounded_memory<value>& memory, memory_access access,
                const value& element)
      : b_(b), format_(format), words_(b, format, memory, element, access) {}

  // A compressed image is not written.
  void encode(const value& texel) {
    b_.when(!format_.is_compressed(), [&] {
      b_.branch(
          format_.width(0) < 32, [&] { store_narrow(texel); }, [&] { store_wide(texel); });
    });
  }

 private:
  void for_each_channel(function_ref<void(unsigned)> action) const {
    for (unsigned i = 0; i < 4; ++i) {
      if (format_.has(i).literal() != 0U) action(i);
    }
  }

  value word_of(const value& number) const {
    if (number.type().is_float()) return as_bits(fresize(number, f32));
    return either(
        format_.is(texel_encoding::sint), [&] { return sresize(number, u32); }, [&] { return uresize(number, u32); });
  }

  // For a channel of `width` bits, at most 32.
  value fitted(const value& number, const value& width) const {
    if (number.type().is_float() || width.literal() >= number.type().bits) return word_of(number);
    const value whole = number.type().bits == 64 ? uresize(number, u64) : word_of(number);
    return clamped_to_channel(whole, width, format_.is(texel_encoding::sint));
  }

  value whole_word(const value& texel, unsigned i) const { return fitted(channel_of(texel, i), b_.constant(u32, 32)); }

  std::array<value, 2> pair_of(const value& number) const {
    if (number.type().bits == 64) {
      const value words = bitcast(number, u32.with_lanes(2));
      return {lane(words, 0), lane(words, 1)};
    }
    if (number.type().is_float()) return to_double(fresize(number, f32));
    const value low = word_of(number);
    return {low, replaced(like(low, 0), format_.is(texel_encoding::sint), [&] { return sshr(low, 31); })};
  }

  void store_wide(const value& texel) const {
    if (const unsigned count = words_.word_count(); count != 0 && format_.width(0).literal() == 32U)
      return words_.store(b_.constant(u32, 0), b_.vector(count, [&](unsigned i) { return whole_word(texel, i); }));
    for_each_channel([&](unsigned i) {
      const auto as_pair = [&] {
        const std::array<value, 2> pair = pair_of(channel_of(texel, i));
        words_.store(format_.offset(i), pair[0]);
        words_.store(format_.offset(i) + 32, pair[1]);
      };
      const auto as_word = [&] {
        const value word = whole_word(texel, i);
        words_.store(format_.offset(i), word);
      };
      b_.when(format_.has(i), [&] { b_.branch(format_.width(0) > 32, as_pair, as_word); });
    });
  }

  value narrow_bits(const value& texel, unsigned i) const {
    const value width = format_.width(i);
    if (!texel.type().is_float()) return fitted(channel_of(texel, i), width);
    const value number = fresize(channel_of(texel, i), f32);
    const auto as_unorm = [&] {
      const value is_curved = i < 3 ? format_.is(texel_encoding::srgb) : b_.constant(boolean, 0);
      const auto curved = [&] { return to_srgb(number); };
      return to_unorm(b_.choose(is_curved, curved, number), width);
    };
    const auto as_snorm = [&] { return to_snorm(number, width); };
    const auto as_normalized = [&] { return b_.choose(format_.is(texel_encoding::snorm), as_snorm, as_unorm); };
    const auto as_small_float = [&] { return to_small_float(number, width); };
    return b_.choose(format_.is(texel_encoding::floating), as_small_float, as_normalized);
  }

  void store_narrow(const value& texel) const {
    const value is_shared =
        texel.type().is_float() ? format_.is(texel_encoding::shared_exponent) : b_.constant(boolean, 0);
    const auto as_shared = [&] {
      const value colour = b_.vector(3, [&](unsigned i) { return fresize(channel_of(texel, i), f32); });
      words_.store(b_.constant(u32, 0), to_shared_exponent(colour));
    };
    b_.branch(is_shared, as_shared, [&] {
      std::array<value, 4> bits{};
      std::array<value, 4> masks{};
      for_each_channel([&](unsigned i) {
        const value unmasked = narrow_bits(texel, i);
        masks[i] = low_mask(format_.width(i));
        const value masked = unmasked & masks[i];
        bits[i] = select(format_.has(i), masked, 0);
      });
      b_.branch(
          equal(format_.bytes() & 3, 0), [&] { store_words(bits); },
          [&] {
            for_each_channel([&](unsigned i) {
              b_.when(format_.has(i), [&] { words_.store_part(format_.offset(i), masks[i], bits[i]); });
            });
          });
    });
  }

  // Narrow channels fill one word or two.
  void store_words(const std::array<value, 4>& bits) const {
    const auto packed = [&](unsigned index) {
      value word = b_.constant(u32, 0);
      for_each_channel([&](unsigned i) {
        const value offset = format_.offset(i);
        word = word | replaced(like(word, 0), equal(offset >> 5, index), [&] { return bits[i] << (offset & 31); });
      });
      return word;
    };
    const value first_bit = b_.constant(u32, 0);
    words_.store(first_bit, b_.vector(std::max(words_.word_count(), 1U), packed));
    if (words_.word_count() == 0) b_.when(format_.bytes() > 4, [&] { words_.store(first_bit + 32, packed(1)); });
  }

  builder& b_;
  format_view format_;
  texel_words words_;
};

}  // namespace shlower::detail

// ---- shlower/passes/formats/texel_rules.hpp
// The rules of `lower_texels`.

namespace shlower {

namespace detail {

struct texel_operands {
  bounded_memory<value> memory;
  value element;
  std::array<value, 3> format_words;
  std::optional<value> data{};

  template <template <class> class Op>
  explicit texel_operands(const Op<value>& op)
      : memory{op.buffer, op.plain->bytes}, element(op.element), format_words(op.plain->format) {}

  value format_word(unsigned i) const { return format_words[i]; }

  byte_offset scalar_offset(type of) const {
    byte_offset offset;
    offset.add(element, of.bytes());
    return offset;
  }

  // The code for a format that is not known is long, and the same for every image.
  value shared(builder& b, const auto& op, type result, function_ref<value()> body) {
    if (format_words[0].literal() || !b.can_call) return body();
    routine_key key;
    key.add(op.access);
    key.add_bytes(op.type.kind, op.type.bits, op.type.lanes);
    routine_operands<value> all;
    for (value* each : {&memory.address, &memory.bytes, &element}) all.add(*each);
    all.add(format_words);
    all.add(data);
    return b.routine(key, all, result, body);
  }
};

}  // namespace detail

SHLOWER_FUNCTION value lower_texels::rewrite(builder& b, const load_texel<value>& load) {
  detail::texel_operands in(load);
  // An atomic load is of one scalar, which needs no conversion.
  if (load.access.order != ordering::none)
    return b.emit(load_bounded<value>{in.memory, in.scalar_offset(load.type), load.type, load.access});
  return in.shared(b, load, load.type, [&] {
    return detail::texel_decoder(b, detail::format_view(&in), in.memory, load.access, load.type).decode(in.element);
  });
}

SHLOWER_FUNCTION void lower_texels::rewrite(builder& b, const store_texel<value>& store) {
  detail::texel_operands in(store);
  in.data = store.data;
  if (store.access.order != ordering::none)
    return b.emit(store_bounded<value>{in.memory, in.scalar_offset(store.type), store.data, store.type, store.access});
  in.shared(b, store, boolean, [&] {
    detail::texel_encoder(b, detail::format_view(&in), in.memory, store.access, in.element).encode(*in.data);
    return b.constant(boolean, 1);
  });
}

SHLOWER_FUNCTION value lower_texels::rewrite(builder& b, const atomic_texel<value>& atomic) {
  const detail::texel_operands in(atomic);
  return b.emit(
      atomic_bounded<value>{in.memory, in.scalar_offset(atomic.type), atomic.update, atomic.type, atomic.access});
}

}  // namespace shlower

// ---- shlower/passes/buffers/uniform_rules.hpp
// The rules of `lower_uniforms`.

namespace shlower {

namespace detail {

// What the rules ask their stage.
inline constexpr std::uint64_t block_question = 0;  // its id
inline constexpr std::uint64_t place_question = 1;  // of a uniform: 0 if it has none, else its `offset_class`
inline constexpr std::uint64_t rows_question = 2;   // its offset, but for the place in a row
inline constexpr std::uint64_t base_question = 3;  // plus the bytes that a load reaches: the `offset_class` of its base

// What steers the rules: the bits that the number may have, above its place in a row.
constexpr std::uint32_t offset_class(std::uint32_t number, std::uint32_t unit, std::uint32_t places) {
  const auto shift = static_cast<unsigned>(std::countr_zero(unit));
  const unsigned width = number >> (24 - shift) == 0 ? 24 - shift : 32;
  return width * places + (number & (row_bytes / unit - 1));
}

inline constexpr refusal mixed_copy{error_code::unsupported_input, "a loose uniform is copied straight into a buffer",
                                    "load it, then store it"};

inline maybe_location locate_uniform(builder& b, const reference<value>& place) {
  const std::uint32_t known = b.ask(place_question, place.buffer.id);
  location at(place);
  if (known == 0) {
    b.refuse({error_code::missing_capability, "the host did not declare this uniform", "list it in for_each_resource",
              at.name()});
    return std::nullopt;
  }
  at.kind = resource_kind::ubo;
  at.buffer = {b.later(block_question)};
  at.offset.add_index(bounded(b.later(rows_question, place.buffer.id).in(b), row_bytes, known / row_bytes), 1);
  at.offset += known % row_bytes;
  return at.follow(b, place) ? std::optional(at) : std::nullopt;
}

// A counter's layout starts at its buffer's beginning.
inline maybe_location locate_counter(builder& b, const reference<value>& place) {
  location at(place);
  at.kind = resource_kind::ssbo;
  return at.follow(b, place) ? std::optional(at) : std::nullopt;
}

}  // namespace detail

SHLOWER_FUNCTION std::uint32_t lower_uniforms::stage::answer(std::uint64_t question, std::uint32_t about) {
  if (question == detail::block_question) return block_;
  if (question >= detail::base_question) {
    needed_ = true;
    content_.reach(std::uint64_t{about} * options_.unit_bytes + question - detail::base_question);
    return options_.unit_bytes == 4 ? detail::offset_class(about, 4, 4) : detail::offset_class(about, 16, 4);
  }
  const std::uint32_t* offset = content_.offset_of(about);
  if (!offset) return 0;
  return question == detail::rows_question ? *offset & ~(row_bytes - 1) : detail::offset_class(*offset, 1, row_bytes);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_uniform<value>& load) const {
  const std::uint32_t unit = options_.unit_bytes;
  const std::uint64_t reach = std::max<std::uint64_t>(std::uint64_t{load.range} * unit, load.type.bytes());
  const std::uint32_t known = b.ask(detail::base_question + reach, load.base);
  const std::uint32_t in_row = known % 4;

  load_ubo<value> moved{{b.later(detail::block_question)}, {}, load.type, {}, {qualifiers::reorderable}};
  moved.offset.add_index(bounded(load.base.in(b)-in_row, row_bytes / unit, known / 4), unit);
  moved.offset += std::uint64_t{in_row} * unit;
  moved.range_start = moved.offset.constant_part();
  if (load.offset) moved.offset.add_index(*load.offset, unit, true);
  moved.align = moved.offset.align();
  if (moved.offset.is_constant()) {
    moved.range_start = moved.offset.constant_part();
    moved.range_size = load.type.bytes();
  } else if (load.range != 0) {
    moved.range_size = static_cast<std::uint32_t>(reach);
  }
  return options_.loads_rows ? detail::row_reader(detail::without_overflow(b, moved)).read(b) : b.emit(moved);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_reference<value>& load) {
  const detail::maybe_location at = load.place.kind == resource_kind::counter ? detail::locate_counter(b, load.place)
                                                                              : detail::locate_uniform(b, load.place);
  return at ? detail::load_whole(b, *at) : b.constant(u32, 0);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const atomic_reference<value>& atomic) {
  const detail::maybe_location at = detail::locate_counter(b, atomic.place);
  return at ? b.emit(atomic_ssbo<value>{at->buffer, at->offset, atomic.update, atomic.type, at->access})
            : b.constant(u32, 0);
}

// The host splits the variable; this gives it the flat index.
SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const member_handle<value>& member) {
  return b.emit(member);
}

SHLOWER_FUNCTION void lower_uniforms::stage::rewrite(builder& b, const copy_reference<value>& copy) {
  if (copy.to.place) return void(b.refuse(detail::mixed_copy));
  if (const auto from = detail::locate_uniform(b, *copy.from.place)) detail::copier(b, copy).run(std::nullopt, from);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_part<value>& load) {
  return b.refuse(detail::mixed_copy, load.type);
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_ubo<value>& load) {
  return b.emit(renumbered(load));
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const load_ubo_row<value>& load) {
  return b.emit(renumbered(load));
}

SHLOWER_FUNCTION value lower_uniforms::stage::rewrite(builder& b, const ubo_size<value>& query) {
  return b.emit(renumbered(query));
}

}  // namespace shlower

#endif  // SHLOWER_DEFINES_FUNCTIONS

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
