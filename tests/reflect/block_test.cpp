#include <shlower/reflect.hpp>

#include "support/catch.hpp"

namespace {

using namespace shlower::reflect;
using shlower::packing;

struct Inner {
  vec<float, 2> p;
  float q;
};
struct Block {
  float a;
  vec<float, 3> v;
  bool on;
  mat<float, 2, 2, shlower::matrix_order::row_major> m;
  std::array<Inner, 2> inner;
  float z;
};

template <packing Rule>
std::vector<std::uint32_t> offsets() {
  std::vector<std::uint32_t> found;
  for (const shlower::member_layout& member : layout_of<Block, Rule>.members) found.push_back(member.offset);
  return found;
}

struct Aligned {
  float a;
  alignas(16) vec<float, 3> v;
  float t;
};
struct Unaligned {
  float a;
  float b;
  vec<float, 3> v;
};
struct Array {
  vec<float, 4> first;
  std::array<float, 2> narrow;
};

}  // namespace

TEST_CASE("a struct has a layout under each rule") {
  using list = std::vector<std::uint32_t>;
  CHECK(offsets<packing::std140>() == list{0, 16, 28, 32, 64, 96});
  CHECK(offsets<packing::std430>() == list{0, 16, 28, 32, 48, 80});
  CHECK(offsets<packing::scalar>() == list{0, 4, 16, 20, 36, 60});
  CHECK(offsets<packing::cbuffer>() == list{0, 4, 16, 32, 64, 92});
}

TEST_CASE("pack pads, widens booleans and transposes, also at compile time") {
  constexpr auto packed = pack<packing::std430>(
      Block{1, {{2, 3, 4}}, true, {{{{{5, 6}}, {{7, 8}}}}}, {{{{{9, 10}}, 11}, {{{12, 13}}, 14}}}, 15});
  constexpr auto word_one = std::bit_cast<float>(1U);
  CHECK(std::bit_cast<std::array<float, 24>>(packed) ==
        std::array<float, 24>{1, 0, 0, 0, 2, 3, 4, word_one, 5, 7, 6, 8, 9, 10, 11, 0, 12, 13, 14, 0, 15, 0, 0, 0});
}

TEST_CASE("the first member that is out of place is found") {
  STATIC_REQUIRE(can_copy_as_is<Aligned, packing::std140>);
  STATIC_REQUIRE(can_copy_as_is<Unaligned, packing::scalar>);
  STATIC_REQUIRE(can_copy_as_is<Array, packing::std430>);
  STATIC_REQUIRE(first_misplaced_member<Aligned, packing::scalar> == 1);
  STATIC_REQUIRE(first_misplaced_member<Unaligned, packing::std430> == 2);
  STATIC_REQUIRE(first_misplaced_member<Array, packing::std140> == 1);
  STATIC_REQUIRE(first_misplaced_member<Block, packing::scalar> == 2);
}
