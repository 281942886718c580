// Lowers a loop whose condition has a side effect in an index: in the tree itself, and by way of SSA.
#include <iostream>

#include "adapter.hpp"
#include "ssa/interpreter.hpp"
#include "translate.hpp"

int main() {  // NOLINT(bugprone-exception-escape)
  using shlower::alu_op, shlower::boolean, shlower::u32, tree::Kind;
  tree::Shader s;
  const shlower::layout& array =
      s.layouts.array(s.layouts.vector(u32, shlower::packing::std430), 0, shlower::packing::std430);
  const tree::Expr c = s.variable(boolean, "c");
  const tree::Expr i = s.variable(u32, "i");
  const tree::Expr n = s.variable(u32, "n");

  // while (c && a[i++] > 0) n++;
  tree::Expr* a = s.make({.kind = Kind::resource, .resource = shlower::resource_kind::ssbo, .layout = &array});
  tree::Expr* element = s.make({Kind::element, u32, {a, s.make({Kind::post_increment, u32, {s.make(i)}})}});
  tree::Expr* is_positive = s.alu(alu_op::ult, boolean, {s.constant(u32, 0), s.make({Kind::load, u32, {element}})});
  s.body.push_back({s.make({Kind::logical_and, boolean, {s.make(c), is_positive}}),
                    tree::Statement::Kind::while_loop,
                    {{s.make({Kind::post_increment, u32, {s.make(n)}})}}});

  s.variables[c.number].initializer = {1};
  s.variables[i.number].initializer = s.variables[n.number].initializer = {0};

  ssa::Shader translated = translate(s);
  if (!ssa::lower(translated, {})) return 1;
  shlower::testing::machine memory;
  memory.ssbos[0] = {7, 0, 0, 0, 9, 0, 0, 0};
  ssa::Interpreter machine(translated, memory);
  machine.run();
  std::cout << "as SSA, over the array {7, 9}: n = " << machine.local(n.number)[0] << '\n';

  std::cout << "before:\n" << to_text(s);
  const shlower::result result = shlower::lower(s, shlower::lower_references{}, shlower::lower_ssbo{});
  std::cout << "after:\n" << to_text(s);
  return result ? 0 : 1;
}
