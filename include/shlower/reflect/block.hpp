// A C++ struct that stands for a shader block: its layout under any rule at compile time, and its
// bytes without hand-written padding.
//
// Members are numbers, `bool`, `vec`, `mat`, `std::array` and other such structs.
#pragma once

#include <array>
#include <bit>
#include <boost/pfr/core.hpp>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "shlower/data/packing.hpp"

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
