#include <map>

#include "ir.hpp"

namespace tree {
namespace {

std::string text_of(const Shader& shader, const Expr& node) {
  const auto operand = [&](std::size_t index) { return text_of(shader, *node.operands[index]); };
  const auto list = [&] {
    std::string text;
    for (const Expr* each : node.operands) text += (text.empty() ? "" : ", ") + text_of(shader, *each);
    return "(" + text + ")";
  };
  std::string number = std::to_string(node.number);
  const std::map<Kind, std::string> calls{{Kind::sequence, ""},
                                          {Kind::construct, "construct"},
                                          {Kind::atomic, "atomic"},
                                          {Kind::length, "length"},
                                          {Kind::uniform, "uniform" + number},
                                          {Kind::image_load, "imageLoad"},
                                          {Kind::image_store, "imageStore"},
                                          {Kind::image_sample, "texture"},
                                          {Kind::image_atomic, "imageAtomic"},
                                          {Kind::copy, "copy"},
                                          {Kind::barrier, "barrier"},
                                          {Kind::demote, "demote"},
                                          {Kind::is_helper, "isHelper"},
                                          {Kind::intrinsic, std::string(node.name) + "<" + number + ">"},
                                          {Kind::alu, std::string(name_of(node.alu))}};
  switch (node.kind) {
    case Kind::constant: return number;
    case Kind::variable: return shader.variables[node.number].name;
    case Kind::store:
    case Kind::assign: {
      const std::string mask = node.write_mask == shlower::all_lanes ? "" : ".mask" + std::to_string(node.write_mask);
      return operand(0) + mask + " = " + operand(1) + (node.operands.size() > 2 ? " if " + operand(2) : "");
    }
    case Kind::post_increment: return operand(0) + "++";
    case Kind::conditional: return "(" + operand(0) + " ? " + operand(1) + " : " + operand(2) + ")";
    case Kind::logical_and: return operand(0) + " && " + operand(1);
    case Kind::resource: return std::string(name_of(node.resource)) + number;
    case Kind::component:
    case Kind::member: return operand(0) + "._" + number;
    case Kind::element: return operand(0) + "[" + operand(1) + "]";
    case Kind::load: return operand(0);
    default: return calls.at(node.kind) + list();
  }
}

std::string text_of(const Shader& shader, const std::vector<Statement>& body, const std::string& indent) {
  std::string text;
  for (const Statement& each : body) {
    text += indent;
    if (each.kind == Statement::Kind::expression) {
      text += text_of(shader, *each.expression) + ";\n";
    } else {
      text +=
          (each.kind == Statement::Kind::if_then ? "if (" : "while (") + text_of(shader, *each.expression) + ") {\n";
      text.append(text_of(shader, each.body, indent + "  ")).append(indent).append("}\n");
    }
  }
  return text;
}

}  // namespace

std::string to_text(const Shader& shader) { return text_of(shader, shader.body, "  "); }

}  // namespace tree
