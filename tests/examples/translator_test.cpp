// The tree's translation to SSA, and the rules that make its meaning explicit.
#include <map>
#include <random>

#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/reference_alu.hpp"
#include "tree_ir/ssa/interpreter.hpp"
#include "tree_ir/translate.hpp"

using namespace shlower;
using namespace tree;
using test::words;

namespace {

constexpr type uvec4 = u32.with_lanes(4);
constexpr std::uint32_t row_count = 4;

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

template <class Op>
std::vector<qualifiers> qualifiers_of(const ssa::Shader& s) {
  std::vector<qualifiers> found;
  for (const ssa::Instruction& each : s.instructions) {
    if (const auto* op = std::get_if<Op>(&each.op)) found.push_back(op->access.flags);
  }
  return found;
}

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
