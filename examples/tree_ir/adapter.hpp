// The adapter for a tree. A reference becomes, in place, a sequence that assigns to temporaries and
// ends with its value. Nothing moves out of its expression, so `c && b.a[i++] > 0` and a loop's
// condition still evaluate the index exactly when the source would.
//
// A node that is used twice would run twice, so every value that the passes see is a temporary.
#pragma once

#include <optional>
#include <vector>

#include "ir.hpp"

template <>
struct shlower::ir_traits<tree::Shader> {
  using instruction = tree::Expr*;
  using value = tree::Expr*;
  using Kind = tree::Kind;

  static constexpr capability_set capabilities{capability::branches, capability::vector_alu,
                                               capability::interned_constants, capability::numbered_ubos};

  explicit ir_traits(tree::Shader& shader) : shader_(shader) {}

  // Inner expressions come first, so an index is lowered before the reference that holds it.
  void for_each_instruction(auto&& visit) const { walk(shader_.body, visit); }

  void decode(instruction at, auto&& found) {
    const std::vector<value>& in = at->operands;
    const auto slot = static_cast<std::uint32_t>(at->number);
    const auto texel = [&] { return image_place<value>{{slot}, at->shape, in[0], in[0]->type}; };
    switch (at->kind) {
      case Kind::load: return found(load_reference<value>{place(in[0])});
      case Kind::store:
        if (in.size() == 2 && at->write_mask == all_lanes) return found(store_reference<value>{place(in[0]), in[1]});
        [[fallthrough]];
      case Kind::copy:
        return found(escape{
            {resource_kind::ssbo}, "the tree has no masked or conditional store by address", "translate it to SSA"});
      case Kind::image_atomic: return found(escape{{resource_kind::image, slot}});
      case Kind::length: return found(array_length<value>{place(in[0])});
      case Kind::atomic:
        return found(atomic_reference<value>{
            place(in[0]), {at->atomic, in[1], in.size() > 2 ? std::optional(in[2]) : std::nullopt}, at->type});
      case Kind::uniform: return found(load_uniform<value>{slot, in[0], at->type});
      case Kind::image_load: return found(load_image<value>{texel(), at->type, {}, false, access_of_image(*at)});
      case Kind::image_store: return found(store_image<value>{texel(), in[1], in[1]->type, {}, access_of_image(*at)});
      case Kind::image_sample: return found(sample_image<value>{texel(), {slot}, at->type});
      case Kind::intrinsic:
        if (at->name == load_ubo<value>::name) found(load_ubo<value>{{slot}, in[0], at->type});
        return;
      default: return;
    }
  }

  static std::optional<std::uint64_t> as_constant(value v) {
    return v->kind == Kind::constant ? std::optional(v->number) : std::nullopt;
  }

  std::optional<declared_block> find_default_block() const {
    return shader_.has_default_block ? std::optional(declared_block{}) : std::nullopt;
  }
  std::uint32_t declare(const default_block& /*block*/) {
    shader_.has_default_block = true;
    return 0;
  }
  void shift_ubos() { shifts_ubos_ = true; }

  void insert_before(instruction at) {
    sequences_.assign(1, shader_.make({Kind::sequence}));
    evaluate_operands(at);
  }

  value constant(type of, std::uint64_t bits) { return shader_.constant(of, bits); }
  value emit(const alu<value>& op) {
    return temporary({Kind::alu, op.type, {op.operands.begin(), op.operands.end()}, 0, op.op});
  }
  value emit(const compose_vector<value>& op) {
    return temporary({Kind::construct, op.type, {op.lanes.begin(), op.lanes.end()}});
  }
  value emit(const compose_aggregate<value>& op) {
    return temporary({Kind::construct, opaque, {op.parts.begin(), op.parts.end()}});
  }
  value emit(const extract_lane<value>& op) { return shader_.make({Kind::component, op.type, {op.vector}, op.lane}); }
  value emit(const extract_part<value>& op) {
    return shader_.make({Kind::component, op.shape->part(op.index).content->type, {op.aggregate}, op.index});
  }

  value emit(const load_ubo<value>& op) { return call(op, {op.offset}, op.buffer.id); }
  value emit(const load_global<value>& op) { return call(op, {op.address}); }
  void emit(const store_global<value>& op) { call(op, {op.address, op.data}); }
  value emit(const atomic_global<value>& op) {
    return call(op, {op.address, *op.update.data, op.update.expected.value_or(*op.update.data)},
                static_cast<std::uint32_t>(op.update.op));
  }
  value emit(const load_texel<value>& op) { return call(op, {op.buffer, op.element}); }
  void emit(const store_texel<value>& op) { call(op, {op.buffer, op.element, op.data}); }
  value emit(const read_ssbo_address<value>& op) { return call(op, {}, op.source.id); }
  value emit(const read_ssbo_size<value>& op) { return call(op, {}, op.source.id); }
  value emit(const read_image_word<value>& op) { return call(op, {constant(u32, op.word)}, op.source.id); }
  value emit(const read_sampler_word<value>& op) { return call(op, {constant(u32, op.word)}, op.source.id); }
  value emit(const read_texel_buffer<value>& op) { return constant(u32, op.source.id); }

  // A branch is `condition ? (...) : (...)`, and a phi is a temporary that both sides assign.
  void begin_if(value condition) {
    value branch = shader_.make(
        {Kind::conditional, opaque, {condition, shader_.make({Kind::sequence}), shader_.make({Kind::sequence})}});
    append(branch);
    sequences_.push_back(branch->operands[1]);
  }
  void begin_else() { sequences_.back() = sequences_.end()[-2]->operands.back()->operands[2]; }
  void end_if() { sequences_.pop_back(); }
  value phi(type of, value if_true, value if_false) {
    const tree::Expr merged = shader_.variable(of);
    value branch = sequences_.back()->operands.back();
    branch->operands[1]->operands.push_back(shader_.assign(merged, if_true));
    branch->operands[2]->operands.push_back(shader_.assign(merged, if_false));
    return shader_.make(merged);
  }

  void replace(instruction at, value with) {
    append(with);
    remove(at);
  }
  void remove(instruction at) { *at = {Kind::sequence, at->type, sequences_.front()->operands}; }

  // Temporaries were shared while they were used; a tree gives each use a node of its own.
  void finish() {
    unshare(shader_.body);
    for (tree::Expr& node : shader_.nodes) {
      if (shifts_ubos_ && node.kind == Kind::resource && node.resource == resource_kind::ubo) ++node.number;
    }
  }

 private:
  static void walk(const std::vector<tree::Statement>& body, auto& visit) {
    for (const tree::Statement& each : body) {
      walk(each.expression, visit);
      walk(each.body, visit);
    }
  }
  static void walk(value node, auto& visit) {
    for (value operand : node->operands) walk(operand, visit);
    visit(node);
  }

  void unshare(std::vector<tree::Statement>& body) {
    for (tree::Statement& each : body) {
      unshare(each.expression);
      unshare(each.body);
    }
  }
  void unshare(value node) {
    for (value& operand : node->operands) unshare(operand = shader_.make(*operand));
  }

  reference<value> place(value pointer) {
    path_.clear();
    return place_of(*pointer, path_, [](value index) { return index; });
  }

  // Each operand runs once and in order, even if the passes turn out not to need it. Its node then
  // stands for the temporary, so the handle that `decode` gave out stays good. A variable is copied
  // too, since a later operand may change it.
  void evaluate_operands(value node) {
    for (value operand : node->operands) {
      if (operand->kind == Kind::member || operand->kind == Kind::element) {
        evaluate_operands(operand);
      } else if (operand->kind != Kind::resource && operand->kind != Kind::constant) {
        *operand = *temporary(*operand);
      }
    }
  }

  void append(value node) { sequences_.back()->operands.push_back(node); }

  value temporary(const tree::Expr& node) {
    const tree::Expr variable = shader_.variable(node.type);
    append(shader_.assign(variable, shader_.make(node)));
    return shader_.make(variable);
  }

  template <class Op>
  value call(const Op& op, const std::vector<value>& operands, std::uint32_t number = 0) {
    const tree::Expr node{
        .kind = Kind::intrinsic, .type = op.type, .operands = operands, .number = number, .name = Op::name};
    if constexpr (yields_value<Op>) return temporary(node);
    append(shader_.make(node));
    return nullptr;
  }

  tree::Shader& shader_;
  std::vector<value> sequences_;  // the reference's own, then the sides of the open branches
  std::vector<path_step<value>> path_;
  bool shifts_ubos_ = false;
};
static_assert(shlower::check_traits<tree::Shader>());
