// Converts to and from 8- and 16-bit types with no capability that the input lacks.
//
// A module with only narrow storage may load, store and convert such values, and nothing else. So in
// between, a carrier of 32 bits holds them: an integer in its low bits, with anything above, and a
// half as the float of the same value.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include "shlower/adapters/spirv/emit/globals.hpp"

namespace shlower::spirv::detail {

constexpr bool is_narrow(type of) { return of.bits == 8 || of.bits == 16; }

template <class Writer>
class narrow_converter {
 public:
  narrow_converter(Writer& code, globals& added) : code_(code), globals_(added) {}

  // None if a plain OpBitcast does it.
  id convert(id operand, id actual, id wanted) {
    const numeric from = globals_.numeric_of(actual);
    const numeric to = globals_.numeric_of(wanted);
    // In an invalid module, the operand may be anything.
    const bool is_carrier = !from.is_encoded && (from.of.is_integer() || from.of.is_float());
    if (!is_narrow(from.of) && (!is_narrow(to.of) || !is_carrier)) return id::none;
    if (from.of.lanes != to.of.lanes) {
      for (const numeric& side : {from, to}) globals_.need_arithmetic(side.is_encoded ? opaque : side.of);
      return id::none;
    }
    if (from.of.bits == to.of.bits && !globals_.is_storage_only(from) && !globals_.is_storage_only(to)) return id::none;
    if (from.of.is_float() && to.of.is_float()) return code_.value(spv::OpFConvert, wanted, operand);
    if (from.of.is_integer() && to.of.is_integer() && !from.is_encoded && !to.is_encoded && from.of.bits != to.of.bits)
      return resized(operand, to.of, wanted);
    const id bits = bits_of(operand, from);
    return is_narrow(to.of) ? from_bits(bits, to, wanted) : code_.as(bits, wanted);
  }

  // Either side may be a carrier.
  id bitcast(id operand, id actual, type to) {
    const id bits = bits_of(operand, globals_.numeric_of(actual));
    if (!globals_.lacks_arithmetic(to) || (to.is_float() && !globals_.has_half_packing())) return code_.as(bits, to);
    return to.is_float() ? unpacked(bits, to.lanes) : bits;
  }

 private:
  using numeric = globals::numeric;

  // For a narrow float. If it does not, it is cast as a lane of a vector, which counts as arithmetic.
  bool goes_through_floats(const numeric& narrow) {
    if (!globals_.is_storage_only(narrow)) return false;
    if (!globals_.has_half_packing()) globals_.need_arithmetic(narrow.of);
    return globals_.has_half_packing();
  }

  // OpUConvert cannot give a signed type.
  id resized(id operand, type to, id wanted) {
    return code_.value(to.kind == scalar_kind::sint ? spv::OpSConvert : spv::OpUConvert, wanted, operand);
  }

  // As 32-bit integers.
  id bits_of(id operand, const numeric& from) {
    const unsigned lanes = from.of.lanes;
    const id word = globals_.type_id(u32);
    if (from.of.is_integer() && !from.is_encoded)
      return is_narrow(from.of) ? resized(operand, u32, globals_.vector_of(word, lanes)) : operand;
    if (!is_narrow(from.of) && !globals_.has_half_packing())
      return code_.as(code_.as(operand, from.of.with_bits(16)), u32.with_lanes(lanes));
    if (!is_narrow(from.of) || goes_through_floats(from)) {
      const id single = globals_.type_id(f32);
      return by_lane(code_.as(operand, f32.with_lanes(lanes)), lanes, single, word, [&](id lane) {
        const id pair =
            code_.value(spv::OpCompositeConstruct, globals_.vector_of(single, 2), lane, globals_.constant(f32, 0));
        return code_.value(spv::OpExtInst, word, globals_.glsl_instructions(), GLSLstd450PackHalf2x16, pair);
      });
    }
    const id whole_word = globals_.vector_of(from.scalar, 32U / from.of.bits);
    return by_lane(operand, lanes, from.scalar, word, [&](id lane) {
      const words copies(32U / from.of.bits, word_of(code_.resolved(lane)));
      return code_.value(spv::OpBitcast, word, code_.value(spv::OpCompositeConstruct, whole_word, copies));
    });
  }

  id from_bits(id bits, const numeric& to, id wanted) {
    if (to.of.is_integer() && !to.is_encoded) return resized(bits, to.of, wanted);
    if (goes_through_floats(to)) return code_.value(spv::OpFConvert, wanted, unpacked(bits, to.of.lanes));
    const id whole_word = globals_.vector_of(to.scalar, 32U / to.of.bits);
    return by_word(bits, to.of.lanes, to.scalar, [&](id word) {
      return code_.value(spv::OpCompositeExtract, to.scalar, code_.value(spv::OpBitcast, whole_word, word), 0);
    });
  }

  id unpacked(id bits, unsigned lanes) {
    const id single = globals_.type_id(f32);
    const id pair = globals_.vector_of(single, 2);
    return by_word(bits, lanes, single, [&](id word) {
      const id both = code_.value(spv::OpExtInst, pair, globals_.glsl_instructions(), GLSLstd450UnpackHalf2x16, word);
      return code_.value(spv::OpCompositeExtract, single, both, 0);
    });
  }

  id by_word(id bits, unsigned lanes, id to, auto&& convert_word) {
    const id unsigned_bits = code_.as(bits, u32.with_lanes(lanes));
    return by_lane(unsigned_bits, lanes, globals_.type_id(u32), to, convert_word);
  }

  // `from` and `to` are scalar types.
  id by_lane(id operand, unsigned lanes, id from, id to, auto&& convert_lane) {
    if (lanes == 1) return convert_lane(operand);
    words converted;
    for (std::uint32_t i = 0; i < lanes; ++i)
      converted.push_back(word_of(convert_lane(code_.value(spv::OpCompositeExtract, from, operand, i))));
    return code_.value(spv::OpCompositeConstruct, globals_.vector_of(to, lanes), converted);
  }

  Writer& code_;
  globals& globals_;
};

}  // namespace shlower::spirv::detail
