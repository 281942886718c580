#include <shlower/data/layout_pool.hpp>
#include <vector>

#include "support/catch.hpp"

namespace {

using namespace shlower;
using offsets = std::vector<std::uint32_t>;

class types {
 public:
  explicit types(packing rule) : rule_(rule) {}

  const layout* vec(unsigned lanes, type of = f32) { return &pool_.vector(of.with_lanes(lanes), rule_); }
  const layout* mat(unsigned columns, unsigned rows, matrix_order order = matrix_order::column_major) {
    return &pool_.matrix(f32.with_lanes(rows), columns, order, rule_);
  }
  const layout* array(const layout* element, unsigned count) { return &pool_.array(*element, count, rule_); }
  const layout* block(const std::vector<const layout*>& contents) {
    std::vector<member_layout> members(contents.size());
    std::ranges::transform(contents, members.begin(), [](const layout* content) { return member_layout{content}; });
    return &pool_.structure(members, rule_);
  }

 private:
  layout_pool pool_;
  packing rule_;
};

offsets members_of(const layout* block) {
  offsets found;
  for (const member_layout& member : block->members) found.push_back(member.offset);
  return found;
}

std::uint32_t offset_at(const layout* node, const offsets& path) {
  std::uint32_t offset = 0;
  for (const std::uint32_t index : path) {
    offset += node->part(index).offset;
    node = node->part(index).content;
  }
  return offset;
}

struct expectation {
  packing rule;
  offsets members;
  std::uint32_t inner = 0;
};

}  // namespace

TEST_CASE("a scalar fills the gap after a vec3") {
  const expectation expected = GENERATE(expectation{packing::std140, {0, 16, 28, 32, 64}, 48},
                                        expectation{packing::std430, {0, 16, 28, 32, 64}, 48},
                                        expectation{packing::scalar, {0, 4, 16, 20, 44}, 32});
  types t(expected.rule);
  const layout* block = t.block({t.vec(1), t.vec(3), t.vec(1), t.array(t.vec(3), 2), t.vec(1)});
  CHECK(members_of(block) == expected.members);
  CHECK(offset_at(block, {3, 1}) == expected.inner);
}

TEST_CASE("the column stride of a mat3x2 depends on the rule") {
  const expectation expected =
      GENERATE(expectation{packing::std140, {0, 16, 64}, 52}, expectation{packing::std430, {0, 8, 32}, 28},
               expectation{packing::scalar, {0, 4, 28}, 24});
  types t(expected.rule);
  const layout* block = t.block({t.vec(1), t.mat(3, 2), t.vec(1)});
  CHECK(members_of(block) == expected.members);
  CHECK(offset_at(block, {1, 2, 1}) == expected.inner);
}

TEST_CASE("matrices that are not square") {
  types t(packing::std430);
  const layout* block = t.block({t.mat(4, 2), t.mat(2, 4), t.vec(1)});
  CHECK(members_of(block) == offsets{0, 32, 64});
  CHECK(offset_at(block, {0, 1}) == 8);
  CHECK(offset_at(block, {1, 1}) == 48);
}

TEST_CASE("row-major beside column-major") {
  types t(packing::std140);
  const layout* block = t.block({t.mat(2, 4, matrix_order::row_major), t.mat(2, 4), t.vec(1)});
  CHECK(members_of(block) == offsets{0, 64, 96});
  CHECK(offset_at(block, {0, 1, 2}) == 36);
  CHECK(offset_at(block, {1, 1, 2}) == 88);
}

TEST_CASE("a struct's tail is padded, except in scalar layout") {
  const expectation expected = GENERATE(expectation{packing::std140, {0, 16}}, expectation{packing::std430, {0, 16}},
                                        expectation{packing::scalar, {0, 12}});
  types t(expected.rule);
  CHECK(members_of(t.block({t.block({t.vec(2), t.vec(1)}), t.vec(1)})) == expected.members);
}

TEST_CASE("a boolean takes a word") {
  const expectation expected =
      GENERATE(expectation{packing::std140, {0, 16, 28, 32}, 48}, expectation{packing::std430, {0, 16, 28, 32}, 36},
               expectation{packing::scalar, {0, 4, 16, 20}, 24});
  types t(expected.rule);
  const layout* block =
      t.block({t.vec(1, boolean), t.vec(3, boolean), t.vec(1, boolean), t.array(t.vec(1, boolean), 2)});
  CHECK(members_of(block) == expected.members);
  CHECK(offset_at(block, {3, 1}) == expected.inner);
}

TEST_CASE("8-, 16- and 64-bit members") {
  types t(packing::scalar);
  const layout* block = t.block({t.vec(1, u16), t.array(t.block({t.vec(1, f64), t.vec(1, u8)}), 3), t.vec(1, u8)});
  CHECK(members_of(block) == offsets{0, 8, 49});
  CHECK(offset_at(block, {1, 2, 1}) == 48);

  const auto narrow = [](types of) {
    return members_of(of.block({of.vec(1, u8), of.vec(3, f16), of.vec(1, f16), of.vec(3, u8), of.vec(1, u8)}));
  };
  CHECK(narrow(types(packing::scalar)) == offsets{0, 2, 8, 10, 13});
  CHECK(narrow(types(packing::std430)) == offsets{0, 8, 14, 16, 19});
}

TEST_CASE("a cbuffer packs into rows, and uses the tail of an array or a matrix") {
  types t(packing::cbuffer);
  CHECK(members_of(t.block({t.array(t.vec(2), 3), t.vec(1)})) == offsets{0, 40});
  CHECK(members_of(t.block({t.mat(2, 3), t.vec(1)})) == offsets{0, 28});
  CHECK(members_of(t.block({t.vec(2), t.vec(1), t.vec(2), t.vec(1), t.vec(1), t.vec(3)})) ==
        offsets{0, 8, 16, 24, 28, 32});
  CHECK(members_of(t.block({t.vec(2), t.vec(1), t.vec(1), t.vec(1), t.vec(3)})) == offsets{0, 8, 12, 16, 20});
  // As in DXC's CGHLSLMS.cpp: a struct starts a row, and is not padded.
  CHECK(members_of(t.block({t.vec(1), t.block({t.vec(2)}), t.vec(1)})) == offsets{0, 16, 24});
}

TEST_CASE("sizes saturate instead of wrapping") {
  types t(packing::std430);
  const layout* huge = t.array(t.array(t.array(t.vec(4), UINT32_MAX), UINT32_MAX), UINT32_MAX);
  CHECK(t.block({huge, huge})->size >= layout_size_limit);
  CHECK(huge->vectors == layout_size_limit);
}

TEST_CASE("layouts can be worked out at compile time") {
  static constexpr layout vec3 = vector_layout(f32.with_lanes(3), packing::std140);
  STATIC_REQUIRE(array_layout(vec3, 5, packing::std140).size == 80);
}
