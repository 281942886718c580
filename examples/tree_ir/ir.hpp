// Typed expression trees and statements with no SSA, as a GLSL front end has them. As in GLSL, an
// assignment is an expression, operands are evaluated left to right, and `(a, b)` gives `b`.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <shlower/shlower.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tree {

enum class Kind : std::uint8_t {
  constant,
  variable,        // number: which
  assign,          // to a variable; a third operand is a condition
  post_increment,  // of a variable
  sequence,
  conditional,  // evaluates only one side
  logical_and,  // evaluates the right side only if the left is true
  alu,
  construct,  // a vector or an aggregate
  component,  // number: which part of a value

  resource,  // number: the slot
  member,    // number: which
  element,
  load,
  store,   // a third operand is a condition
  copy,    // to, from: each a pointer or a variable
  atomic,  // pointer, data, and perhaps the expected value
  length,
  uniform,  // number: the first vec4; operand: how many further
  image_load,
  image_store,
  image_sample,
  image_atomic,  // coordinates, data, and perhaps the expected value

  barrier,
  demote,
  is_helper,

  intrinsic,  // what the machine has; number: a slot
};

struct Expr {
  Kind kind;
  shlower::type type = shlower::opaque;
  std::vector<Expr*> operands{};
  std::uint64_t number = 0;

  shlower::alu_op alu{};
  shlower::atomic_op atomic{};
  shlower::image_shape shape{};
  shlower::resource_kind resource{};
  const shlower::layout* layout = nullptr;
  std::string_view name{};  // of an intrinsic

  shlower::qualifiers qualifiers{};               // of a resource
  std::uint16_t write_mask = shlower::all_lanes;  // of an assignment or a store
  const Expr* image = nullptr;                    // the resource, or its member, that an image op is on
};

struct Statement {
  enum class Kind : std::uint8_t { expression, if_then, while_loop };

  Expr* expression;  // or the condition
  Kind kind = Kind::expression;
  std::vector<Statement> body{};
};

struct Variable {
  std::string name;
  const shlower::layout* layout;
  std::optional<std::vector<std::uint64_t>> initializer{};  // the bits of each scalar
};

struct Shader {
  shlower::shader_stage stage = shlower::shader_stage::compute;
  std::vector<Statement> body;
  std::vector<Variable> variables;
  shlower::layout_pool layouts;
  bool has_default_block = false;
  std::deque<Expr> nodes;

  Expr* make(const Expr& node) { return &nodes.emplace_back(node); }
  Expr* constant(shlower::type of, std::uint64_t bits) { return make({Kind::constant, of, {}, bits}); }
  Expr* alu(shlower::alu_op op, shlower::type of, const std::vector<Expr*>& operands) {
    return make({Kind::alu, of, operands, 0, op});
  }
  Expr* assign(const Expr& variable, Expr* value) { return make({Kind::assign, value->type, {make(variable), value}}); }

  // Each use needs a node of its own, from `make`.
  Expr variable(shlower::type of, const std::string& name = "") {
    variables.push_back({name.empty() ? "t" + std::to_string(variables.size()) : name,
                         of == shlower::opaque ? nullptr : &layouts.vector(of, shlower::packing::scalar)});
    return {Kind::variable, of, {}, variables.size() - 1};
  }
};

// Follows a pointer to its resource. `index_of` gives the value of an element's index.
template <class V>
shlower::reference<V> place_of(const Expr& pointer, std::vector<shlower::path_step<V>>& path, auto&& index_of) {
  if (pointer.kind == Kind::resource) {
    return {pointer.resource, {static_cast<std::uint32_t>(pointer.number)}, pointer.layout, {}, {pointer.qualifiers}};
  }
  shlower::reference<V> place = place_of(*pointer.operands[0], path, index_of);
  path.push_back({static_cast<std::uint32_t>(pointer.number)});
  if (pointer.kind == Kind::element) path.back().index = index_of(pointer.operands[1]);
  place.path = path;
  return place;
}

// Those of the image's variable, and of each member on the way to it.
inline shlower::memory_access access_of_image(const Expr& op) {
  std::vector<shlower::path_step<const Expr*>> path;
  return {op.image ? qualifiers_at(place_of(*op.image, path, [](const Expr* index) { return index; }))
                   : shlower::qualifiers::none};
}

std::string to_text(const Shader& shader);

}  // namespace tree
