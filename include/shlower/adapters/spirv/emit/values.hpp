// Emits arithmetic, and builds and takes apart composites.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include <array>

#include "shlower/adapters/spirv/context.hpp"
#include "shlower/ops/composite.hpp"

namespace shlower::spirv::detail {

constexpr bool is_native(alu_op op) { return op <= alu_op::offset_address && op != alu_op::usub_sat; }

constexpr std::uint32_t glsl_instruction_for(alu_op op) {
  switch (op) {
    case alu_op::fmin: return GLSLstd450NMin;
    case alu_op::fmax: return GLSLstd450NMax;
    case alu_op::floor: return GLSLstd450Floor;
    case alu_op::ceil: return GLSLstd450Ceil;
    case alu_op::round_even: return GLSLstd450RoundEven;
    case alu_op::ffma: return GLSLstd450Fma;
    case alu_op::fabs: return GLSLstd450FAbs;
    case alu_op::fsqrt: return GLSLstd450Sqrt;
    case alu_op::flog2: return GLSLstd450Log2;
    case alu_op::fexp2: return GLSLstd450Exp2;
    case alu_op::umin: return GLSLstd450UMin;
    case alu_op::umax: return GLSLstd450UMax;
    default: return GLSLstd450Bad;
  }
}

constexpr spv::Op opcode_for(alu_op op, bool of_booleans) {
  switch (op) {
    case alu_op::iadd: return spv::OpIAdd;
    case alu_op::isub: return spv::OpISub;
    case alu_op::imul: return spv::OpIMul;
    case alu_op::udiv: return spv::OpUDiv;
    case alu_op::iand: return of_booleans ? spv::OpLogicalAnd : spv::OpBitwiseAnd;
    case alu_op::ior: return of_booleans ? spv::OpLogicalOr : spv::OpBitwiseOr;
    case alu_op::ixor: return spv::OpBitwiseXor;
    case alu_op::sshr: return spv::OpShiftRightArithmetic;
    case alu_op::slt: return spv::OpSLessThan;
    case alu_op::flt: return spv::OpFOrdLessThan;
    case alu_op::ishl: return spv::OpShiftLeftLogical;
    case alu_op::ushr: return spv::OpShiftRightLogical;
    case alu_op::ieq: return of_booleans ? spv::OpLogicalEqual : spv::OpIEqual;
    case alu_op::ine: return of_booleans ? spv::OpLogicalNotEqual : spv::OpINotEqual;
    case alu_op::ult: return spv::OpULessThan;
    case alu_op::uresize: return spv::OpUConvert;
    case alu_op::sresize: return spv::OpSConvert;
    case alu_op::fadd: return spv::OpFAdd;
    case alu_op::fsub: return spv::OpFSub;
    case alu_op::fmul: return spv::OpFMul;
    case alu_op::fdiv: return spv::OpFDiv;
    case alu_op::feq: return spv::OpFOrdEqual;
    case alu_op::fresize: return spv::OpFConvert;
    case alu_op::u2f: return spv::OpConvertUToF;
    case alu_op::s2f: return spv::OpConvertSToF;
    case alu_op::f2u: return spv::OpConvertFToU;
    default: return spv::OpNop;
  }
}

inline id emit_offset_address(context& c, id address, id offset) {
  const id word = c.added.type_id(u32);
  const id address_type = c.added.type_id(address64);
  if (c.added.addresses_are_integers())
    return c.code.value(spv::OpIAdd, address_type, address, c.code.value(spv::OpUConvert, address_type, offset));

  const id pair =
      c.added.once(globals::key_of(spv::OpIAddCarry), [&] { return c.added.new_type(spv::OpTypeStruct, word, word); });
  const auto half = [&](id of, std::uint32_t index) { return c.code.value(spv::OpCompositeExtract, word, of, index); };
  const id low = half(address, 0);
  const id high = half(address, 1);
  const id sum = c.code.value(spv::OpIAddCarry, pair, low, c.code.as(offset, word));
  const id new_low = half(sum, 0);
  const id new_high = c.code.value(spv::OpIAdd, word, high, half(sum, 1));
  return c.code.value(spv::OpCompositeConstruct, address_type, new_low, new_high);
}

inline id emit_select(context& c, const alu<id>& op) {
  id condition = op.operands[0];
  if (c.module.info(condition).opcode == spv::OpConstantFalse) return op.operands[2];
  const id of = c.added.type_id(c.added.carrier_of(op.type));
  // Before SPIR-V 1.4 a vector is selected by a vector.
  if (op.type == address64 && !c.added.addresses_are_integers() && c.module.spirv_version() < version(1, 4))
    condition = c.code.value(spv::OpCompositeConstruct, c.added.type_id(boolean.with_lanes(2)), condition, condition);
  const id if_true = c.code.as(op.operands[1], of);
  return c.code.value(spv::OpSelect, of, condition, if_true, c.code.as(op.operands[2], of));
}

inline id emit_as_typed(context& c, const alu<id>& op) {
  if (op.op == alu_op::offset_address) return emit_offset_address(c, op.operands[0], op.operands[1]);
  if (op.op == alu_op::uresize && op.source == address64 && op.type == u32 && !c.added.addresses_are_integers())
    return c.code.value(spv::OpCompositeExtract, c.added.type_id(u32), op.operands[0], 0);
  if (op.op == alu_op::select) return emit_select(c, op);
  if (op.op == alu_op::bitcast) return c.code.as(op.operands[0], op.type);

  // Most instructions take integers of either signedness; these do not.
  const bool is_unsigned = op.op == alu_op::udiv || op.op == alu_op::uresize || op.op == alu_op::f2u ||
                           op.op == alu_op::umax || op.op == alu_op::umin;
  const id of = c.added.type_id(is_unsigned ? op.type.with_kind(scalar_kind::uint) : op.type);
  std::array<std::uint32_t, 3> operands{};
  for (std::size_t i = 0; i < op.operands.size(); ++i)
    operands[i] = word_of(c.code.resolved(op.op == alu_op::udiv ? c.code.as(op.operands[i], of) : op.operands[i]));
  const auto used = std::span(operands).first(op.operands.size());
  if (const std::uint32_t extended = glsl_instruction_for(op.op))
    return c.code.value(spv::OpExtInst, of, c.added.glsl_instructions(), extended, used);
  return c.code.value(opcode_for(op.op, op.source.is_boolean()), of, used);
}

// The low bits of an integer, of which one side has 8 or 16.
inline id emit_narrow_resize(context& c, const alu<id>& op) {
  const type to = c.added.carrier_of(op.type).with_kind(scalar_kind::uint);
  id bits = op.operands[0];
  const globals::numeric held = c.added.numeric_of(c.module.type_of(bits));
  unsigned width = op.source.bits;
  if (width < 32 && (held.is_encoded || held.of.bits != width)) {
    const type carrier = u32.with_lanes(op.source.lanes);
    bits = c.code.as(bits, carrier);
    if (op.type.bits > width)
      bits =
          c.code.value(spv::OpBitwiseAnd, c.added.type_id(carrier), bits, c.added.constant(carrier, low_bits(width)));
    width = 32;
  }
  return width == to.bits ? bits : c.code.value(spv::OpUConvert, c.added.type_id(to), bits);
}

// Moving bits needs no arithmetic on narrow types. Any other op does, and gets its operands as they are typed.
inline id emit_narrow(context& c, alu<id> op) {
  if (op.op == alu_op::select) return emit_select(c, op);
  if (op.op == alu_op::uresize && op.source.is_integer()) return emit_narrow_resize(c, op);
  if (op.op == alu_op::bitcast && op.type.lanes == op.source.lanes &&
      (c.added.lacks_arithmetic(op.type) || c.added.lacks_arithmetic(op.source))) {
    return narrow_converter(c.code, c.added).bitcast(op.operands[0], c.module.type_of(op.operands[0]), op.type);
  }
  if (op.op != alu_op::sresize && op.op != alu_op::fresize) {
    c.added.need_arithmetic(op.type);
    c.added.need_arithmetic(op.source);
  }
  const bool shifts = op.op == alu_op::ishl || op.op == alu_op::ushr || op.op == alu_op::sshr;
  std::array<id, 3> typed{};
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    const globals::numeric held = c.added.numeric_of(c.module.type_of(op.operands[i]));
    const bool is_carried = op.source.bits < 32 && (held.is_encoded || held.of.bits == 32) && !(shifts && i == 1);
    typed[i] = is_carried ? c.code.as(op.operands[i], op.source) : op.operands[i];
  }
  op.operands = std::span(typed).first(op.operands.size());
  return emit_as_typed(c, op);
}

inline id emit(context& c, const alu<id>& op) {
  return is_narrow(op.type) || is_narrow(op.source) ? emit_narrow(c, op) : emit_as_typed(c, op);
}

inline id construct(context& c, id of, std::span<const id> parts, auto&& type_of_part) {
  c.operands.clear();
  for (std::uint32_t i = 0; i < parts.size(); ++i)
    c.operands.push_back(word_of(c.code.resolved(c.code.as(parts[i], type_of_part(i)))));
  return c.code.value(spv::OpCompositeConstruct, of, c.operands);
}

inline id emit(context& c, const compose_vector<id>& op) {
  const type carrier = c.added.carrier_of(op.type);
  const id scalar = c.added.type_id(carrier.scalar());
  return construct(c, c.added.type_id(carrier), op.lanes, [&](std::uint32_t /*lane*/) { return scalar; });
}

inline id emit(context& c, const extract_lane<id>& op) {
  // The vector's own scalar type, which may differ in signedness. A pointer that is a value holds two words.
  const globals::numeric held = c.added.numeric_of(c.module.type_of(op.vector));
  if (c.added.is_storage_only(held)) {
    const type carrier = held.of.with_bits(32);
    const id whole = c.code.as(op.vector, carrier);
    return c.code.value(spv::OpCompositeExtract, c.added.type_id(carrier.scalar()), whole, op.lane);
  }
  const id of = held.of != opaque ? held.scalar : c.added.type_id(c.uses.path_of(op.vector) != 0 ? u32 : op.type);
  return c.code.value(spv::OpCompositeExtract, of, op.vector, op.lane);
}

// A matrix has no carrier, so one of narrow floats cannot be built or split without their arithmetic.
inline id usable_part_type(context& c, id whole, std::uint32_t index) {
  const id part = part_type(c.module, whole, index);
  if (const globals::numeric held = c.added.has_narrow_types() ? c.added.numeric_of(part) : globals::numeric{};
      !held.is_encoded)
    c.added.need_arithmetic(held.of);
  return part;
}

inline id emit(context& c, const compose_aggregate<id>& op) {
  const id of = host_type(*op.shape);
  return construct(c, of, op.parts, [&](std::uint32_t index) { return usable_part_type(c, of, index); });
}

inline id emit(context& c, const extract_part<id>& op) {
  const id of = usable_part_type(c, host_type(*op.shape), op.index);
  return c.code.value(spv::OpCompositeExtract, of, op.aggregate, op.index);
}

}  // namespace shlower::spirv::detail
