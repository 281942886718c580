#include "support/tree_program.hpp"

using namespace test::trees;

TEST_CASE("a demoted invocation goes on computing, writes nothing, and is discarded at the end") {
  const bool demotes = GENERATE(false, true);
  program p;
  p.s.stage = shader_stage::fragment;
  const Expr helps = p.s.variable(boolean);
  const Expr read = p.s.variable(u32);
  p.add({Kind::store, u32, {p.member(1), p.word(5)}});
  p.s.body.push_back({p.s.constant(boolean, demotes ? 1 : 0), Statement::Kind::if_then, {{p.s.make({Kind::demote})}}});
  p.add({Kind::store, uvec4, {p.row(p.word(0)), p.s.constant(uvec4, 1)}});
  p.add({Kind::copy, opaque, {p.row(p.word(1)), p.row(p.word(0))}});
  p.add({.kind = Kind::atomic, .type = u32, .operands = {p.member(1), p.word(9)}, .atomic = atomic_op::increment_wrap});
  p.add({Kind::image_store, u32, {p.s.constant(uvec4, 0), p.word(1)}});
  p.add(*p.s.assign(helps, p.s.make({Kind::is_helper, boolean})));
  p.add(*p.s.assign(read, p.s.make({Kind::load, u32, {p.member(1)}})));

  testing::machine m;
  m.ssbos[0].resize(68);
  m.images[0] = {make_image_descriptor({}), {{}}};
  const ssa::Shader s = p.lowered();
  ssa::Interpreter run(s, m);
  run.run();
  const words memory = test::numbers_in(m.ssbos[0]);
  const std::uint32_t written = demotes ? 0 : 1;
  INFO(m.fault);
  CHECK(m.fault.empty());
  CHECK(words{memory[0], memory[4], memory[16], m.images[0].texels[0][0]} ==
        words{written, written, 5 + written, written});
  CHECK(run.local(0)[0] == 1 - written);
  CHECK(run.local(1)[0] == 5 + written);
  CHECK(run.is_discarded == demotes);
}

TEST_CASE("a shader that never demotes gets no guards") {
  program p;
  p.s.stage = shader_stage::fragment;
  p.add({Kind::store, u32, {p.member(1), p.word(5)}});
  const ssa::Shader s = p.lowered();
  CHECK(qualifiers_of<store_global<ssa::Id>>(s).size() == 1);
  CHECK(std::ranges::none_of(s.instructions, [](const ssa::Instruction& each) {
    return std::holds_alternative<read_demoted<ssa::Id>>(each.op) ||
           std::holds_alternative<discard_if<ssa::Id>>(each.op);
  }));
}
