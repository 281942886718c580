// The tree's translation to SSA.
#include <map>
#include <random>

#include "support/reference_alu.hpp"
#include "support/tree_program.hpp"

using namespace test::trees;

namespace {

// Variables 0 to 2 are vectors, and 3 to 5 scalars.
class generator : public program {
 public:
  explicit generator(std::uint32_t seed) : random_(seed) {
    for (std::size_t i = 0; i < 6; ++i) {
      variables_.push_back(s.variable(i < 3 ? uvec4 : u32));
      s.variables[i].initializer =
          i < 3 ? std::vector<std::uint64_t>{any(), any(), any(), any()} : std::vector<std::uint64_t>{any()};
    }
    s.body = statements(3);
  }

 private:
  std::uint32_t below(std::size_t count) { return static_cast<std::uint32_t>(random_() % count); }
  std::uint32_t any() {
    return std::array{below(6), 0 - below(6), 0x80000000 - below(3), static_cast<std::uint32_t>(random_())}[below(4)];
  }
  Expr* variable(type of) { return s.make(variables_[(of == u32 ? 3 : 0) + below(3)]); }
  // Sometimes past the end of the buffer.
  Expr* any_row(int depth) { return row(s.alu(alu_op::iand, u32, {value(u32, depth), word(7)})); }

  Expr* condition(int depth) {
    if (below(4) == 0) return s.make({Kind::logical_and, boolean, {condition(depth - 1), condition(depth - 1)}});
    return s.alu(alu_op::ult, boolean, {value(u32, depth - 1), value(u32, depth - 1)});
  }

  Expr* value(type of, int depth) {
    const alu_op op = test::integer_ops()[below(test::integer_ops().size())];
    switch (depth <= 0 ? below(2) : below(9)) {
      case 0: return variable(of);
      case 1: return s.constant(of, any());
      case 2:
        return s.make({Kind::conditional, of, {condition(depth - 1), value(of, depth - 1), value(of, depth - 1)}});
      case 3:
        return s.make(of == u32 ? Expr{Kind::component, u32, {value(uvec4, depth - 1)}, below(4)}
                                : Expr{Kind::load, uvec4, {any_row(depth - 1)}});
      case 4:
        return of == u32
                   ? s.make({Kind::post_increment, u32, {variable(u32)}})
                   : s.make(
                         {Kind::construct, of, {value(u32, 0), value(u32, depth - 1), value(u32, 0), value(u32, 0)}});
      case 5: return of == u32 ? atomic(depth) : assignment(depth);
      default:
        return s.alu(op, of,
                     test::is_unary(op) ? std::vector{value(of, depth - 1)}
                                        : std::vector{value(of, depth - 1), value(of, depth - 1)});
    }
  }

  Expr* atomic(int depth) {
    const atomic_op op = std::array{atomic_op::add, atomic_op::min, atomic_op::max, atomic_op::increment_wrap,
                                    atomic_op::decrement_wrap}[below(5)];
    return s.make({.kind = Kind::atomic,
                   .type = below(2) == 0 ? u32 : i32,
                   .operands = {member(1), value(u32, depth - 1)},
                   .atomic = op});
  }

  Expr* assignment(int depth) {
    const bool stores = below(2) == 0;
    Expr made{stores ? Kind::store : Kind::assign,
              uvec4,
              {stores ? any_row(depth - 1) : variable(uvec4), value(uvec4, depth - 1)}};
    if (below(2) == 0) made.operands.push_back(condition(depth - 1));
    if (below(2) == 0) made.write_mask = static_cast<std::uint16_t>(below(16));
    return s.make(made);
  }

  std::vector<Statement> statements(int depth) {
    std::vector<Statement> made;
    for (std::uint32_t count = 2 + below(3); count != 0; --count) {
      const std::uint32_t kind = below(depth > 1 ? 5 : 3);
      if (kind < 2) made.push_back({assignment(3)});
      if (kind == 2) made.push_back({s.assign(*variable(u32), value(u32, 3))});
      if (kind == 3) made.push_back({condition(2), Statement::Kind::if_then, statements(depth - 1)});
      if (kind != 4) continue;
      const Expr turns = s.variable(u32);
      s.variables.back().initializer = std::vector<std::uint64_t>{};
      made.push_back({s.alu(alu_op::ult, boolean, {s.make({Kind::post_increment, u32, {s.make(turns)}}), word(3)}),
                      Statement::Kind::while_loop, statements(depth - 1)});
    }
    return made;
  }

  std::mt19937 random_;
  std::vector<Expr> variables_;
};

// What such a program means, with no pass involved.
struct meaning {
  using vector4 = std::array<std::uint32_t, 4>;

  std::vector<vector4> variables;
  std::array<vector4, row_count + 1> memory;  // the last has only the counter

  void run(const std::vector<Statement>& body) {
    for (const Statement& each : body) {
      while (of(*each.expression)[0] != 0 && each.kind != Statement::Kind::expression) {
        run(each.body);
        if (each.kind == Statement::Kind::if_then) break;
      }
    }
  }

  vector4 assign(const Expr& node) {
    const std::uint32_t index = node.kind == Kind::store ? of(*node.operands[0]->operands[1])[0] : 0;
    const vector4 data = of(*node.operands[1]);
    const bool is_wanted = node.operands.size() == 2 || of(*node.operands[2])[0] != 0;
    // The buffer ends after the counter, which a store of one lane can reach.
    const bool fits = index < row_count || (index == row_count && node.write_mask == 1);
    for (std::size_t i = 0; i < 4 && is_wanted && fits; ++i) {
      if ((node.write_mask >> i) % 2 != 0)
        (node.kind == Kind::store ? memory[index] : variables[node.operands[0]->number])[i] = data[i];
    }
    return data;
  }

  std::uint32_t update(const Expr& node) {
    const std::uint32_t data = of(*node.operands[1])[0];
    const std::uint32_t old = memory[row_count][0];
    const bool is_less = node.type == i32 ? static_cast<int>(old) < static_cast<int>(data) : old < data;
    const std::map<atomic_op, std::uint32_t> results{
        {atomic_op::add, old + data},
        {atomic_op::min, is_less ? old : data},
        {atomic_op::max, is_less ? data : old},
        {atomic_op::increment_wrap, old >= data ? 0 : old + 1},
        {atomic_op::decrement_wrap, old == 0 || old > data ? data : old - 1}};
    memory[row_count][0] = results.at(node.atomic);
    return old;
  }

  vector4 compute(const Expr& node) {
    vector4 a = of(*node.operands[0]);
    const vector4 b = node.operands.size() > 1 ? of(*node.operands[1]) : a;
    if (node.alu == alu_op::ult) return {a[0] < b[0] ? 1U : 0U};
    if (node.alu == alu_op::iand) return {a[0] & b[0]};
    for (std::size_t i = 0; i < 4; ++i)
      a[i] = static_cast<std::uint32_t>(test::reference_integer(node.alu, 32, a[i], b[i]));
    return a;
  }

  vector4 of(const Expr& node) {
    const auto operand = [&](std::size_t index) { return of(*node.operands[index]); };
    const auto number = static_cast<std::uint32_t>(node.number);
    switch (node.kind) {
      case Kind::constant: return {number, number, number, number};
      case Kind::variable: return variables[number];
      case Kind::post_increment: return {variables[node.operands[0]->number][0]++};
      case Kind::conditional: return operand(operand(0)[0] != 0 ? 1 : 2);
      case Kind::logical_and: return operand(0)[0] != 0 ? operand(1) : vector4{};
      case Kind::component: return {operand(0)[number]};
      case Kind::construct: return {operand(0)[0], operand(1)[0], operand(2)[0], operand(3)[0]};
      case Kind::load: {
        const std::uint32_t index = of(*node.operands[0]->operands[1])[0];
        return index < row_count ? memory[index] : vector4{};
      }
      case Kind::atomic: return {update(node)};
      case Kind::alu: return compute(node);
      default: return assign(node);
    }
  }
};

}  // namespace

TEST_CASE("a seeded tree and its translation compute the same values") {
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    const generator source(seed);
    meaning expected{std::vector<meaning::vector4>(source.s.variables.size()),
                     {{{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}, {13, 14, 15, 16}, {seed}}}};
    for (std::size_t i = 0; i < 6; ++i) {
      std::ranges::transform(source.s.variables[i].initializer.value(), expected.variables[i].begin(),
                             [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); });
    }
    const auto buffer = [&] {
      test::bytes content = test::bytes_of(std::vector(expected.memory.begin(), expected.memory.end()));
      content.resize(16 * row_count + 4);
      return content;
    };
    testing::machine m;
    m.ssbos[0] = buffer();
    const ssa::Shader translated = source.lowered();
    ssa::Interpreter found(translated, m);
    found.run();
    expected.run(source.s.body);

    INFO("seed " << seed << '\n' << to_text(source.s));
    INFO(m.fault);
    REQUIRE(m.fault.empty());
    REQUIRE(m.ssbos[0] == buffer());
    for (std::size_t i = 0; i < 6; ++i)
      REQUIRE(std::ranges::equal(std::span(found.local(i)).first(i < 3 ? 4 : 1),
                                 std::span(expected.variables[i]).first(i < 3 ? 4 : 1)));
  }
}

TEST_CASE("the qualifiers of the variable and of each member reach every op") {
  constexpr qualifiers own = qualifiers::restricted;
  constexpr qualifiers of_rows = own | qualifiers::coherent;
  constexpr qualifiers of_counter = own | qualifiers::is_volatile;
  using list = std::vector<qualifiers>;
  program p;
  p.add({Kind::store, u32, {p.member(1, own), p.s.make({Kind::load, u32, {p.member(1, qualifiers::readonly, 1)}})}});
  p.add({Kind::copy, opaque, {p.member(0, own), p.member(0, qualifiers::readonly, 1)}});
  p.add({.kind = Kind::atomic,
         .type = u32,
         .operands = {p.member(1, own), p.word(1)},
         .atomic = atomic_op::increment_wrap});
  const Expr* image = p.member(1, own);
  for (const Kind kind : {Kind::image_load, Kind::image_store, Kind::image_atomic}) {
    p.add({.kind = kind, .type = u32, .operands = {p.s.constant(uvec4, 0), p.word(1)}, .image = image});
  }
  const ssa::Shader s = p.lowered();
  constexpr qualifiers read_rows = qualifiers::readonly | qualifiers::coherent;
  CHECK(qualifiers_of<load_global<ssa::Id>>(s) ==
        list{qualifiers::readonly | qualifiers::is_volatile, read_rows, read_rows, read_rows, read_rows});
  CHECK(qualifiers_of<store_global<ssa::Id>>(s) == list{of_counter, of_rows, of_rows, of_rows, of_rows});
  CHECK(qualifiers_of<atomic_global<ssa::Id>>(s) == list{of_counter});
  CHECK(qualifiers_of<load_texel<ssa::Id>>(s) == list{of_counter});
  CHECK(qualifiers_of<store_texel<ssa::Id>>(s) == list{of_counter});
  CHECK(qualifiers_of<atomic_texel<ssa::Id>>(s) == list{of_counter});
}
