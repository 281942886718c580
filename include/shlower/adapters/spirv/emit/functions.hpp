// Adds functions, and calls them. An image may not be an argument, so its pointer goes in its place.
#pragma once

#include <cstddef>
#include <map>

#include "shlower/adapters/spirv/emit/texels.hpp"

namespace shlower::spirv::detail {

class function_writer {
 public:
  explicit function_writer(context& c) : c_(c) {}

  void begin(std::span<const type> types, std::span<id> operands, type result) {
    words signature{word_of(c_.added.type_id(result))};
    for (std::size_t i = 0; i < types.size(); ++i) {
      signature.push_back(word_of(types[i] == opaque ? c_.module.type_of(pointer_behind(c_, operands[i]).pointer)
                                                     : c_.added.type_id(types[i])));
    }
    const id of = function_type(signature);
    c_.code.begin_function();
    open_.push_back(c_.code.value(spv::OpFunction, id{signature[0]}, spv::FunctionControlMaskNone, of));
    signatures_[open_.back()] = signature;
    const std::vector<id> arguments(operands.begin(), operands.end());
    for (std::size_t i = 0; i < types.size(); ++i)
      operands[i] = c_.code.value(spv::OpFunctionParameter, id{signature[i + 1]});
    c_.branches.enter_function();
    for (std::size_t i = 0; i < types.size(); ++i) {
      if (types[i] != opaque) continue;
      operands[i] = load_texel_buffer(c_, {operands[i], pointer_behind(c_, arguments[i]).non_uniform});
    }
  }

  id end(id result) {
    const id function = open_.back();
    open_.pop_back();
    c_.code.statement(spv::OpReturnValue, c_.code.as(result, c_.module.type_of(function)));
    c_.code.statement(spv::OpFunctionEnd);
    c_.branches.leave_function();
    c_.code.end_function();
    return function;
  }

  id call(id function, std::span<const id> arguments) {
    const words& signature = signatures_[function];
    c_.operands.clear();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const id wanted{signature[i + 1]};
      const id passed = c_.texel_buffers.find({word_of(arguments[i])}) ? pointer_behind(c_, arguments[i]).pointer
                                                                       : c_.code.as(arguments[i], wanted);
      c_.operands.push_back(word_of(c_.code.resolved(passed)));
    }
    return c_.code.value(spv::OpFunctionCall, id{signature[0]}, function, c_.operands);
  }

  std::uint32_t opaque_type_of(id buffer) const {
    return word_of(c_.module.type_of(buffer)) << 1 | (pointer_behind(c_, buffer).non_uniform ? 1 : 0);
  }

 private:
  // No two may be the same.
  id function_type(const words& signature) {
    if (types_.empty()) {
      c_.module.for_each_global([&](instruction each) {
        if (each.opcode() == spv::OpTypeFunction) types_[{each.from(2).begin(), each.from(2).end()}] = each.id_at(1);
      });
    }
    id& known = types_[signature];
    if (known == id::none) known = c_.added.new_type(spv::OpTypeFunction, signature);
    return known;
  }

  context& c_;
  std::vector<id> open_;
  std::map<id, words> signatures_;
  std::map<words, id> types_;
};

}  // namespace shlower::spirv::detail
