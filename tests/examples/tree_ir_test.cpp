#include <set>
#include <shlower/testing/conformance.hpp>

#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "tree_ir/adapter.hpp"

namespace {

using namespace shlower;
using namespace tree;
namespace kit = shlower::testing;

struct datum {
  kit::lanes bits{};
  std::vector<datum> parts{};

  std::uint32_t word() const { return static_cast<std::uint32_t>(bits[0]); }
};

// Knows no reference, uniform or image, so one that was not lowered is a fault.
struct interpreter {
  kit::machine& m;
  std::map<std::uint64_t, datum> variables{};

  void run(const std::vector<Statement>& body) {
    for (const Statement& each : body) {
      while (evaluate(*each.expression).word() != 0 && each.kind != Statement::Kind::expression) {
        run(each.body);
        if (each.kind == Statement::Kind::if_then) break;
      }
    }
  }

  datum evaluate(const Expr& node) {
    const auto operand = [&](std::size_t index) { return evaluate(*node.operands[index]); };
    if (node.kind == Kind::assign) return variables[node.operands[0]->number] = operand(1);
    if (node.kind == Kind::post_increment) return {{variables[node.operands[0]->number].bits[0]++}};
    if (node.kind == Kind::conditional) return operand(operand(0).word() != 0 ? 1 : 2);
    if (node.kind == Kind::logical_and) return operand(0).word() != 0 ? operand(1) : datum{};

    std::vector<datum> in;
    std::vector<kit::lanes> bits;
    for (const Expr* each : node.operands) bits.push_back(in.emplace_back(evaluate(*each)).bits);
    datum out;
    switch (node.kind) {
      case Kind::constant: out.bits.fill(node.number); return out;
      case Kind::variable: return variables.at(node.number);
      case Kind::sequence: return in.empty() ? out : in.back();
      case Kind::alu: return {kit::evaluate(node.alu, node.type, node.operands[0]->type, bits)};
      case Kind::component: return in[0].parts.empty() ? datum{{bits[0][node.number]}} : in[0].parts[node.number];
      case Kind::construct:
        if (node.type == opaque) return {{}, in};
        std::ranges::transform(in, out.bits.begin(), [](const datum& lane) { return lane.bits[0]; });
        return out;
      default: return {call(node, in)};
    }
  }

  kit::lanes call(const Expr& node, const std::vector<datum>& in) {
    const auto slot = static_cast<std::uint32_t>(node.number);
    if (node.name == "load_ubo") return m.load_ubo(slot, in[0].word(), node.type);
    if (node.name == "load_global") return m.load(in[0].bits[0], node.type);
    if (node.name == "atomic_global")
      return {m.atomic(static_cast<atomic_op>(slot), in[0].bits[0], node.type, in[1].bits[0], in[2].bits[0])};
    if (node.name == "load_texel") return m.load_texel(in[0].word(), in[1].word());
    if (node.name == "read_ssbo_address") return {m.ssbo_address(slot)};
    if (node.name == "read_ssbo_size") return {m.ssbo_size(slot)};
    if (node.name == "read_image_word") return {m.image_word(slot, in[0].word())};
    if (node.name == "read_sampler_word") return {m.sampler_word(slot, in[0].word())};
    if (node.name == "store_global") {
      m.store(in[0].bits[0], node.type, in[1].bits);
    } else if (node.name == "store_texel") {
      m.store_texel(in[0].word(), in[1].word(), in[2].bits);
    } else {
      m.report("a node was not lowered");
    }
    return {};
  }
};

void lower_all(Shader& s) { REQUIRE(lower(s, lower_references{}, lower_uniforms{}, lower_ssbo{}, lower_images{})); }

// Variables 3k to 3k + 2 are the indices, the data and the output of access `k`.
void build_access(Shader& s, const kit::program& source, const kit::access& what) {
  const Expr indices = s.variable((what.action == kit::action::sample_image ? f32 : u32).with_lanes(4));
  const Expr data = s.variable(what.type);
  const Expr output = s.variable(what.type);
  const auto lane = [&](const Expr& of, std::uint32_t index) {
    return s.make({Kind::component, of.type.scalar(), {s.make(of)}, index});
  };
  const auto index = [&](kit::step step) {
    return step.is_dynamic ? lane(indices, step.number) : s.constant(u32, step.number);
  };

  Expr* pointer =
      s.make({.kind = Kind::resource, .resource = what.kind, .layout = &kit::root_layout(s.layouts, what.kind)});
  for (const kit::step step : what.path)
    pointer = s.make(step.is_dynamic ? Expr{Kind::element, {}, {pointer, index(step)}}
                                     : Expr{Kind::member, {}, {pointer}, step.number});
  const std::map<kit::action, Expr> nodes{
      {kit::action::load, {Kind::load, what.type, {pointer}}},
      {kit::action::store, {Kind::store, what.type, {pointer, s.make(data)}}},
      {kit::action::length, {Kind::length, u32, {pointer}}},
      {kit::action::atomic, {Kind::atomic, what.type, {pointer, lane(data, 0), lane(data, 1)}}},
      {kit::action::load_image, {Kind::image_load, what.type, {s.make(indices)}}},
      {kit::action::store_image, {Kind::image_store, what.type, {s.make(indices), s.make(data)}}},
      {kit::action::sample_image, {Kind::image_sample, what.type, {s.make(indices)}}}};
  Expr* node = s.make(nodes.at(what.action));
  node->atomic = what.atomic;
  node->shape = source.shape;
  if (what.kind == resource_kind::uniform) {
    node = s.make({Kind::uniform, u32.with_lanes(4), {index(what.path[0])}});
    if (what.path.size() > 1) node = s.make({Kind::component, u32, {node}, what.path[1].number});
  }
  s.body.push_back({s.assign(output, node)});
}

// `uint a[]` in an SSBO, and the variables c, i and n.
struct indexing {
  Shader s;
  Expr c = s.variable(boolean);
  Expr i = s.variable(u32);
  Expr n = s.variable(u32);

  Expr* a(Expr* index) {
    const layout& array = s.layouts.array(s.layouts.vector(u32, packing::std430), 0, packing::std430);
    return s.make({Kind::element,
                   u32,
                   {s.make({.kind = Kind::resource, .resource = resource_kind::ssbo, .layout = &array}), index}});
  }
  Expr* load(Expr* index) { return s.make({Kind::load, u32, {a(index)}}); }
  Expr* increment(const Expr& variable) { return s.make({Kind::post_increment, u32, {s.make(variable)}}); }
  Expr* guarded_test() {
    return s.make({Kind::logical_and,
                   boolean,
                   {s.make(c), s.alu(alu_op::ult, boolean, {s.constant(u32, 0), load(increment(i))})}});
  }

  // Gives i and n, then the array.
  test::words run(bool condition) {
    lower_all(s);
    kit::machine m;
    m.ssbos[0] = test::bytes_of({2, 5, 1, 0, 9});
    interpreter machine{m, {{0, {{condition}}}, {1, {}}, {2, {}}}};
    machine.run(s.body);
    CHECK_EMPTY(m.fault);
    test::words all = test::numbers_in(m.ssbos[0]);
    all.insert(all.begin(), {machine.variables[1].word(), machine.variables[2].word()});
    return all;
  }
};

bool shares_nodes(const Expr* node, std::set<const Expr*>& seen) {
  return !seen.insert(node).second ||
         std::ranges::any_of(node->operands, [&](const Expr* each) { return shares_nodes(each, seen); });
}

}  // namespace

TEST_CASE("the tree host conforms") {
  for (const kit::conformance_case& each : kit::conformance_cases()) {
    Shader s;
    for (const kit::access& what : each.shader.accesses) build_access(s, each.shader, what);
    lower_all(s);
    std::set<const Expr*> seen;
    CHECK_FALSE(shares_nodes(s.body[0].expression, seen));
    CHECK_EMPTY(each.check([&](kit::state& io) {
      kit::run_on_machine(io, portable_images, 1, [&](kit::machine& m) {
        interpreter machine{m};
        for (std::size_t k = 0; k < io.inputs.size(); ++k) {
          std::ranges::copy(io.inputs[k].indices, machine.variables[3 * k].bits.begin());
          std::ranges::copy(io.inputs[k].data, machine.variables[3 * k + 1].bits.begin());
        }
        machine.run(s.body);
        for (std::size_t i = 0; i < 8; ++i)
          io.outputs[i / 4][i % 4] = static_cast<std::uint32_t>(machine.variables[3 * (i / 4) + 2].bits[i % 4]);
      });
    }));
  }
}

TEST_CASE("an index after && is evaluated once, and only if the left side holds") {
  const bool condition = GENERATE(false, true);
  indexing t;
  t.s.body.push_back({t.guarded_test(), Statement::Kind::if_then, {{t.increment(t.n)}}});
  CHECK(t.run(condition) == test::words{condition, condition, 2, 5, 1, 0, 9});
}

TEST_CASE("an index in a loop's condition is evaluated on each turn") {
  indexing t;
  t.s.body.push_back({t.guarded_test(), Statement::Kind::while_loop, {{t.increment(t.n)}}});
  CHECK(t.run(true) == test::words{4, 3, 2, 5, 1, 0, 9});
}

TEST_CASE("operands keep their order, and an index may be a reference") {
  indexing t;
  t.s.body.push_back(
      {t.s.make({Kind::store, u32, {t.a(t.s.make(t.i)), t.load(t.load(t.increment(t.i)))}})});  // a[i] = a[a[i++]]
  CHECK(t.run(true) == test::words{1, 0, 1, 5, 1, 0, 9});
}

TEST_CASE("a whole matrix is assembled in a temporary, and its index is evaluated once") {
  indexing t;
  const layout& matrices = t.s.layouts.array(
      t.s.layouts.matrix(u32.with_lanes(2), 2, matrix_order::row_major, packing::std430), 0, packing::std430);
  Expr* root = t.s.make({.kind = Kind::resource, .resource = resource_kind::ssbo, .layout = &matrices});
  Expr* matrix = t.s.make({Kind::load, opaque, {t.s.make({Kind::element, opaque, {root, t.increment(t.i)}})}});
  t.s.body.push_back({t.s.assign(
      t.n, t.s.make({Kind::component, u32, {t.s.make({Kind::component, u32.with_lanes(2), {matrix}, 1})}, 0}))});
  CHECK(t.run(true) == test::words{1, 5, 2, 5, 1, 0, 9});
}
