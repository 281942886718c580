// Says what arithmetic, a demote and a write outside any resource mean.
#pragma once

#include <cstdint>
#include <optional>

#include "shlower/adapters/spirv/decode/paths.hpp"
#include "shlower/ops/demote.hpp"

namespace shlower::spirv::detail {

class semantics_decoder {
 public:
  semantics_decoder(const module_index& module, path_decoder& paths) : module_(module), paths_(paths) {}

  void decode_write(instruction source, auto& found) {
    if (is_cooperative_store(source.opcode()) || source.opcode() == spv::OpExtInst)
      return found(other_store<id>{false});
    if (!is_atomic(source.opcode()) || source.opcode() == spv::OpAtomicStore) return found(other_store<id>{});
    const type of = value_type(module_, source.id_at(1));
    if (of != opaque && module_.type_of(source.id_at(2)) == source.id_at(1))
      found(other_atomic<id>{of, paths_.update_of(source).expected});
  }

  void decode(instruction source, auto& found) {
    paths_.unsupported = {};
    const auto report = [&](const auto& op) {
      if (paths_.unsupported.empty()) found(op);
    };
    if (const std::optional<alu_op> op = arithmetic_of(module_, source)) {
      const std::uint32_t first = source.opcode() == spv::OpExtInst ? 5 : 3;
      arithmetic<id> made{*op, paths_.checked_type(source.id_at(1)),
                          paths_.checked_type(module_.type_of(source.id_at(first))), source.id_at(first)};
      if (source.size() > first + 1) made.second = paths_.operand(source, first + 1);
      return report(paths_.with_result(source, made));
    }
    if (source.opcode() == spv::OpReturn) return found(leave_shader<id>{});
    if (source.opcode() == spv::OpDemoteToHelperInvocation) return found(demote<id>{});
    if (asks_if_helper(module_, source)) return report(paths_.with_result(source, is_helper<id>{}));
    decode_write(source, found);
  }

 private:
  const module_index& module_;
  path_decoder& paths_;
};

}  // namespace shlower::spirv::detail
