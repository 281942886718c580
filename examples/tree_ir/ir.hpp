// Typed expression trees and statements with no SSA, as a GLSL front end has them. As in GLSL, an
// assignment is an expression, operands are evaluated left to right, and `(a, b)` gives `b`.
#pragma once

#include <cstdint>
#include <deque>
#include <shlower/shlower.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tree {

enum class Kind : std::uint8_t {
  constant,
  variable,        // number: which
  assign,          // to a variable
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
  store,
  atomic,  // pointer, data, and perhaps the expected value
  length,
  uniform,  // number: the first vec4; operand: how many further
  image_load,
  image_store,
  image_sample,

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
};

struct Statement {
  enum class Kind : std::uint8_t { expression, if_then, while_loop };

  Expr* expression;  // or the condition
  Kind kind = Kind::expression;
  std::vector<Statement> body{};
};

struct Shader {
  std::vector<Statement> body;
  std::vector<std::string> variables;  // their names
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
    variables.push_back(name.empty() ? "t" + std::to_string(variables.size()) : name);
    return {Kind::variable, of, {}, variables.size() - 1};
  }
};

std::string to_text(const Shader& shader);

}  // namespace tree
