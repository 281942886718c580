// Small programs in the example tree IR, lowered by way of its SSA form.
#pragma once

#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "tree_ir/ssa/interpreter.hpp"
#include "tree_ir/translate.hpp"

namespace test::trees {

using namespace shlower;
using namespace tree;
using test::words;

inline constexpr type uvec4 = u32.with_lanes(4);
inline constexpr std::uint32_t row_count = 4;

// Variables, and `struct { uvec4 rows[4]; uint counter; }` in SSBO 0. The rows are coherent, the counter volatile.
struct program {
  Shader s;
  const layout& rows = s.layouts.array(s.layouts.vector(uvec4, packing::std430), row_count, packing::std430);
  const layout& block = s.layouts.structure(
      std::array<member_layout, 2>{
          {{&rows, 0, qualifiers::coherent}, {&s.layouts.vector(u32, packing::std430), 0, qualifiers::is_volatile}}},
      packing::std430);

  Expr* member(std::uint32_t index, qualifiers of_variable = qualifiers::none, std::uint32_t slot = 0) {
    Expr* root = s.make({.kind = Kind::resource,
                         .number = slot,
                         .resource = resource_kind::ssbo,
                         .layout = &block,
                         .qualifiers = of_variable});
    return s.make({Kind::member, opaque, {root}, index});
  }
  Expr* row(Expr* index) { return s.make({Kind::element, uvec4, {member(0), index}}); }
  Expr* word(std::uint32_t bits) { return s.constant(u32, bits); }
  Expr* add(const Expr& statement) { return s.body.emplace_back(Statement{s.make(statement)}).expression; }

  ssa::Shader lowered() const {
    ssa::Shader made = translate(s);
    const result done = ssa::lower(made, {});
    INFO((done ? "" : done.diagnostics[0].text()));
    REQUIRE(done);
    return made;
  }
};

template <class Op>
std::vector<qualifiers> qualifiers_of(const ssa::Shader& s) {
  std::vector<qualifiers> found;
  for (const ssa::Instruction& each : s.instructions) {
    if (const auto* op = std::get_if<Op>(&each.op)) found.push_back(op->access.flags);
  }
  return found;
}

}  // namespace test::trees
