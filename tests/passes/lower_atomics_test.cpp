#include "support/tree_program.hpp"

using namespace test::trees;

TEST_CASE("a helper invocation leaves a compare-and-swap loop after one attempt") {
  program p;
  p.s.stage = shader_stage::fragment;
  p.add({Kind::store, u32, {p.member(1), p.word(5)}});
  p.add({.kind = Kind::atomic, .type = u32, .operands = {p.member(1), p.word(9)}, .atomic = atomic_op::increment_wrap});

  // This machine carries out a helper's swaps too. The first guess is wrong, so only a second attempt would count.
  testing::machine m;
  m.ssbos[0].resize(68);
  const ssa::Shader s = p.lowered();
  ssa::Interpreter run(s, m);
  run.is_helper = GENERATE(false, true);
  run.run();
  CHECK(test::numbers_in(m.ssbos[0])[16] == (run.is_helper ? 5 : 6));
}

TEST_CASE("an atomic gives the old value and leaves the new one, natively or by swapping") {
  struct row {
    atomic_op op;
    type of;
    std::uint32_t old, data, updated;
  };
  constexpr std::uint32_t one = 0x3F800000;
  constexpr std::uint32_t two = 0x40000000;
  constexpr std::uint32_t nan = 0x7FC00000;
  const row each = GENERATE(values<row>({{atomic_op::min, u32, 3, ~0U, 3},
                                         {atomic_op::min, i32, 3, ~0U, ~0U},
                                         {atomic_op::max, u32, 3, ~0U, ~0U},
                                         {atomic_op::max, i32, 3, ~0U, 3},
                                         {atomic_op::max, f32, one, two, two},
                                         {atomic_op::fmin, f32, nan, two, two},
                                         {atomic_op::fadd, f32, one, one, two},
                                         {atomic_op::increment_wrap, u32, 4, 5, 5},
                                         {atomic_op::increment_wrap, u32, 5, 5, 0},
                                         {atomic_op::decrement_wrap, u32, 5, 5, 4},
                                         {atomic_op::decrement_wrap, u32, 0, 5, 5},
                                         {atomic_op::decrement_wrap, u32, 9, 5, 5}}));
  ssa::Lowering how;
  if (GENERATE(false, true))
    how.atomics.by_swap = enum_set<atomic_op>::range(atomic_op::add, atomic_op::decrement_wrap);

  static constexpr layout word = vector_layout(u32, packing::std430);
  ssa::Shader s;
  const ssa::Id data = s.add(ssa::Constant{each.data}, each.of);
  const ssa::Id old =
      s.add(atomic_reference<ssa::Id>{{resource_kind::ssbo, {0}, &word}, {each.op, data}, each.of}, each.of);
  REQUIRE(ssa::lower(s, how));
  testing::machine m;
  m.ssbos[0] = test::bytes_of({each.old});
  ssa::Interpreter run(s, m);
  run.run();
  CAPTURE(each.op, each.old, m.fault);
  CHECK(m.fault.empty());
  CHECK(run[old][0] == each.old);
  CHECK(test::numbers_in(m.ssbos[0]) == words{each.updated});
}
