#include "support/tree_program.hpp"

using namespace test::trees;

TEST_CASE("initializers become stores at the top, a matrix by columns") {
  program p;
  const layout& matrix = p.s.layouts.matrix(f16.with_lanes(3), 2, matrix_order::column_major, packing::scalar);
  const layout& zeros = p.s.layouts.array(p.s.layouts.vector(uvec4, packing::scalar), 100000, packing::scalar);
  const Expr m = p.s.variable(opaque);
  p.s.variables[0] = {"m", &matrix, {{0x3C00, 0x4000, 0x4200, 0xBC00, 0xBC00, 0xBC00}}};
  p.s.variables.push_back({"zeros", &zeros, std::vector<std::uint64_t>{}});
  const Expr column = p.s.variable(f16.with_lanes(3));
  p.add(*p.s.assign(column, p.s.make({Kind::component, column.type, {p.s.make(m)}, 0})));

  testing::machine memory;
  const ssa::Shader s = p.lowered();
  ssa::Interpreter run(s, memory);
  run.local(1, {99999}) = {1, 1, 1, 1};
  run.run();
  CHECK(run.local(2) == testing::lanes{0x3C00, 0x4000, 0x4200});
  CHECK(run.local(0, {1}) == testing::lanes{0xBC00, 0xBC00, 0xBC00});
  CHECK(run.local(1, {99999}) == testing::lanes{});
  CHECK(qualifiers_of<store_part<ssa::Id>>(s).size() == 3);

  p.s.variables[0].initializer = {1, 2};
  ssa::Shader refused = translate(p.s);
  CHECK(ssa::lower(refused, {}).diagnostics.at(0).code == error_code::invalid_access);
}

TEST_CASE("initializers of one type keep their own values") {
  program p;
  for (std::uint64_t i = 0; i < 3; ++i) {
    p.s.variable(uvec4);
    p.s.variables.back().initializer = std::vector<std::uint64_t>{1, 2, 3, i};
  }
  testing::machine m;
  const ssa::Shader s = p.lowered();
  ssa::Interpreter run(s, m);
  run.run();
  for (std::uint64_t i = 0; i < 3; ++i) CHECK(run.local(i) == testing::lanes{1, 2, 3, i});
}
