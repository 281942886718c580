#include "translate.hpp"

#include <stdexcept>
#include <utility>

namespace tree {
namespace {

using namespace shlower;
using ssa::Id;

class Translator {
 public:
  explicit Translator(ssa::Shader& out) : out_(out) {}

  void translate(const Shader& shader) {
    out_.stage = shader.stage;
    for (std::size_t i = 0; i < shader.variables.size(); ++i) out_.add(ssa::Local{});
    for (std::uint32_t i = 0; i < shader.variables.size(); ++i) {
      const Variable& each = shader.variables[i];
      if (each.initializer) out_.add(initialize<Id>{Id{i}, each.layout, *each.initializer});
    }
    translate(shader.body);
    if (shader.stage == shader_stage::fragment) out_.add(leave_shader<Id>{});
  }

 private:
  // What `write` adds, as a block of its own.
  ssa::Ids block(auto&& write) {
    ssa::Ids outer = std::exchange(out_.body, {});
    write();
    return std::exchange(out_.body, outer);
  }

  void translate(const std::vector<Statement>& body) {
    for (const Statement& each : body) {
      Id condition{};
      const auto once = [&] {
        condition = value(each.expression);
        if (each.kind != Statement::Kind::expression)
          out_.add(ssa::If{condition, block([&] { translate(each.body); })});
      };
      if (each.kind != Statement::Kind::while_loop) {
        once();
        continue;
      }
      const ssa::Ids round = block(once);
      out_.add(ssa::Loop{.body = round, .again = condition});
    }
  }

  Id choice(Id condition, type of, auto&& if_true, auto&& if_false) {
    ssa::Phi merged{};
    const ssa::Ids first = block([&] { merged.on_true = if_true(); });
    merged.branch = out_.add(ssa::If{condition, first, block([&] { merged.on_false = if_false(); })});
    return out_.add(merged, of);
  }

  ssa::Ids values(std::span<Expr* const> nodes) {
    ssa::Ids all;
    for (const Expr* each : nodes) all.push_back(value(each));
    return all;
  }

  reference<Id> place(const Expr* pointer) {
    return place_of(*pointer, out_.paths.emplace_back(), [&](const Expr* index) { return value(index); });
  }

  // A variable, or a column or a member of one.
  pointer_part<Id> part(const Expr* node) {
    std::vector<path_step<Id>>& path = out_.paths.emplace_back();
    for (; node->kind == Kind::component; node = node->operands[0])
      path.insert(path.begin(), {static_cast<std::uint32_t>(node->number)});
    return {Id{static_cast<std::uint32_t>(node->number)}, path};
  }

  copy_side<Id> side(const Expr* node) {
    if (node->kind == Kind::variable) return {part(node).pointer};
    return {{}, place(node)};
  }

  // The target's indices and the value are computed whatever the condition.
  Id assignment(const Expr& node) {
    const Expr* target = node.operands[0];
    const reference<Id> to = node.kind == Kind::store ? place(target) : reference<Id>{};
    const Id data = value(node.operands[1]);
    ssa::Op store = store_reference<Id>{to, data, node.write_mask};
    if (node.kind == Kind::assign) store = ssa::MaskedStore{part(target).pointer, data, node.write_mask};
    out_.add(node.operands.size() > 2 ? ssa::If{value(node.operands[2]), {out_.make(store)}} : store);
    return data;
  }

  static atomic_update<Id> update(const Expr& node, const ssa::Ids& data) {
    return {node.atomic, data[0], data.size() > 1 ? std::optional(data[1]) : std::nullopt};
  }

  Id image_op(const Expr& node) {
    const ssa::Ids in = values(node.operands);
    const resource<Id> image{static_cast<std::uint32_t>(node.number)};
    const image_place<Id> at{image, node.shape, in[0], node.operands[0]->type};
    const memory_access access = access_of_image(node);
    switch (node.kind) {
      case Kind::image_load: return out_.add(load_image<Id>{at, node.type, {}, false, access}, node.type);
      case Kind::image_store: return out_.add(store_image<Id>{at, in[1], node.operands[1]->type, {}, access});
      case Kind::image_sample: return out_.add(sample_image<Id>{at, image, node.type, false, access}, node.type);
      default:
        return out_.add(atomic_image<Id>{at, update(node, {in.begin() + 1, in.end()}), node.type, access}, node.type);
    }
  }

  Id computed(const Expr& node) {
    const ssa::Ids in = values(node.operands);
    const type source = node.operands[0]->type;
    if (!expandable_alu_ops.contains(node.alu)) return out_.add(ssa::Alu{node.alu, source, in}, node.type);
    return out_.add(
        arithmetic<Id>{node.alu, node.type, source, in[0], in.size() > 1 ? std::optional(in[1]) : std::nullopt},
        node.type);
  }

  Id value(const Expr* pointer) {
    const Expr& node = *pointer;
    const std::vector<Expr*>& in = node.operands;
    const auto add = [&](const ssa::Op& op) { return out_.add(op, node.type); };
    const auto number = static_cast<std::uint32_t>(node.number);
    switch (node.kind) {
      case Kind::constant: return add(ssa::Constant{node.number});
      case Kind::variable: return add(load_part<Id>{part(&node), node.type});
      case Kind::component:
        return add(in[0]->type == opaque ? ssa::Op(load_part<Id>{part(&node), node.type})
                                         : ssa::Lane{value(in[0]), number});
      case Kind::assign:
      case Kind::store: return assignment(node);
      case Kind::post_increment: {
        const Id old = value(in[0]);
        const Id next = add(ssa::Alu{alu_op::iadd, node.type, {old, add(ssa::Constant{1})}});
        out_.add(store_part<Id>{part(in[0]), next, node.type});
        return old;
      }
      case Kind::sequence: return values(in).back();
      case Kind::conditional:
        return choice(
            value(in[0]), node.type, [&] { return value(in[1]); }, [&] { return value(in[2]); });
      case Kind::logical_and:
        return choice(
            value(in[0]), boolean, [&] { return value(in[1]); }, [&] { return add(ssa::Constant{0}); });
      case Kind::alu: return computed(node);
      case Kind::construct: return add(ssa::Vector{values(in)});
      case Kind::load: return add(load_reference<Id>{place(in[0])});
      case Kind::copy: return add(copy_reference<Id>{side(in[0]), side(in[1])});
      case Kind::atomic:
        return add(atomic_reference<Id>{place(in[0]), update(node, values(std::span(in).subspan(1))), node.type});
      case Kind::length: return add(array_length<Id>{place(in[0])});
      case Kind::uniform: return add(load_uniform<Id>{number, value(in[0]), node.type});
      case Kind::image_load:
      case Kind::image_store:
      case Kind::image_sample:
      case Kind::image_atomic: return image_op(node);
      case Kind::barrier: return add(barrier<Id>{});
      case Kind::demote: return add(demote<Id>{});
      case Kind::is_helper: return add(is_helper<Id>{});
      default: throw std::invalid_argument("a pointer or an intrinsic has no value in SSA");
    }
  }

  ssa::Shader& out_;
};

}  // namespace

ssa::Shader translate(const Shader& shader) {
  ssa::Shader out;
  Translator(out).translate(shader);
  return out;
}

}  // namespace tree
