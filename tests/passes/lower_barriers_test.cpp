#include "support/tree_program.hpp"

using namespace test::trees;

TEST_CASE("a barrier covers the memory that its stage shares") {
  program p;
  p.add({Kind::barrier});
  const auto barriers = [&](shader_stage stage) {
    p.s.stage = stage;
    testing::machine m;
    const ssa::Shader s = p.lowered();
    ssa::Interpreter run(s, m);
    run.run();
    return run.barriers;
  };
  using list = std::vector<std::string>;
  CHECK(barriers(shader_stage::compute) == list{"shared", "control"});
  CHECK(barriers(shader_stage::mesh) == list{"shared", "control"});
  CHECK(barriers(shader_stage::tessellation_control) == list{"patch outputs", "control"});
  p.s.stage = shader_stage::vertex;
  ssa::Shader refused = translate(p.s);
  CHECK(ssa::lower(refused, {}).diagnostics.at(0).code == error_code::invalid_access);
}

TEST_CASE("a barrier is refused in each stage that has no group") {
  program p;
  p.add({Kind::barrier});
  p.s.stage = GENERATE(shader_stage::tessellation_evaluation, shader_stage::geometry, shader_stage::fragment);
  ssa::Shader refused = translate(p.s);
  CHECK(ssa::lower(refused, {}).diagnostics.at(0).code == error_code::invalid_access);
}
