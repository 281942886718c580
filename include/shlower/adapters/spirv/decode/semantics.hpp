// Says what arithmetic, a demote and a write outside any resource mean.
#pragma once

#include <optional>

#include "shlower/adapters/spirv/decode/paths.hpp"
#include "shlower/ops/demote.hpp"

namespace shlower::spirv::detail {

void decode_write(path_decoder& paths, instruction source, auto& found) {
  if (is_cooperative_store(source.opcode()) || source.opcode() == spv::OpExtInst) return found(other_store<id>{false});
  if (!is_atomic(source.opcode()) || source.opcode() == spv::OpAtomicStore) return found(other_store<id>{});
  const type of = value_type(paths.module, source.id_at(1));
  if (of != opaque && paths.module.type_of(source.id_at(2)) == source.id_at(1))
    found(other_atomic<id_operand>{of, paths.update_of(source).expected});
}

void decode_semantics(path_decoder& paths, instruction source, auto& found) {
  paths.unsupported = {};
  const auto report = [&](const auto& op) {
    if (paths.unsupported.empty()) found(op);
  };
  if (const std::optional<alu_op> op = arithmetic_of(paths.module, source)) {
    const std::uint32_t first = source.opcode() == spv::OpExtInst ? 5 : 3;
    arithmetic<id> made{*op, paths.checked_type(source.id_at(1)),
                        paths.checked_type(paths.module.type_of(source.id_at(first))), source.id_at(first)};
    if (source.size() > first + 1) made.second = paths.operand(source, first + 1);
    return report(paths.with_result(source, made));
  }
  if (source.opcode() == spv::OpReturn) return found(leave_shader<id>{});
  if (source.opcode() == spv::OpDemoteToHelperInvocation) return found(demote<id>{});
  if (asks_if_helper(paths.module, source)) return report(paths.with_result(source, is_helper<id>{}));
  decode_write(paths, source, found);
}

}  // namespace shlower::spirv::detail
