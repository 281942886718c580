// The instruction that each op becomes, made once by Mesa's own constructors. A model has no sources,
// and none of the op's holes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "shlower/adapters/nir/instruction_store.hpp"
#include "shlower/adapters/nir/opcodes.hpp"
#include "shlower/adapters/nir/vocabulary.hpp"
#include "shlower/ops/vocabulary.hpp"

namespace shlower::nir::detail {

struct alu_model {
  instruction_model<nir_alu_instr> instruction;
  std::array<std::byte, sizeof(nir_alu_src) - sizeof(nir_src)> after_source;  // such as the swizzle
};

struct intrinsic_model {
  instruction_model<nir_intrinsic_instr> instruction;
  std::uint8_t sources;

  // Where the holes go, counted from 1.
  std::uint8_t align_offset;
  std::uint8_t range_base;
  std::uint8_t range;
};

class model_maker {
 public:
  explicit model_maker(nir_shader* shader) { b_.shader = shader; }

  // A bitcast needs no model, and gets that of a move.
  alu_model prepare(const alu<value>& op) {
    return arithmetic_model(op.op == alu_op::bitcast ? nir_op_mov : opcode_for(op), op.type);
  }

  // clang-format off
  template <class V> intrinsic_model prepare(const load_ubo<V>& op) { return access_model(nir_intrinsic_load_ubo, op); }
  template <class V> intrinsic_model prepare(const load_ssbo<V>& op) { return access_model(nir_intrinsic_load_ssbo, op); }
  template <class V> intrinsic_model prepare(const store_ssbo<V>& op) { return access_model(nir_intrinsic_store_ssbo, op); }
  template <class V> intrinsic_model prepare(const load_global<V>& op) { return access_model(nir_intrinsic_load_global, op); }
  template <class V> intrinsic_model prepare(const store_global<V>& op) { return access_model(nir_intrinsic_store_global, op); }
  template <class V> intrinsic_model prepare(const load_texel<V>& op) { return access_model(nir_intrinsic_load_buffer_amd, op); }
  template <class V> intrinsic_model prepare(const store_texel<V>& op) { return access_model(nir_intrinsic_store_buffer_amd, op); }
  template <class V> intrinsic_model prepare(const ubo_size<V>& op) { return query_model(nir_intrinsic_get_ubo_size, op.buffer, u32); }
  template <class V> intrinsic_model prepare(const ssbo_size<V>& op) { return query_model(nir_intrinsic_get_ssbo_size, op.buffer, u32); }
  template <class V> intrinsic_model prepare(const read_ssbo_size<V>& op) { return query_model(nir_intrinsic_get_ssbo_size, op.source, u32); }
  // clang-format on

  template <class V>
  intrinsic_model prepare(const read_ssbo_address<V>& op) {
    return query_model(nir_intrinsic_load_ssbo_address, op.source, op.type);
  }
  template <class V>
  intrinsic_model prepare(const atomic_ssbo<V>& op) {
    return access_model(op.update.expected ? nir_intrinsic_ssbo_atomic_swap : nir_intrinsic_ssbo_atomic, op);
  }
  template <class V>
  intrinsic_model prepare(const atomic_global<V>& op) {
    return access_model(op.update.expected ? nir_intrinsic_global_atomic_swap : nir_intrinsic_global_atomic, op);
  }

 protected:
  alu_model arithmetic_model(nir_op opcode, type of) {
    nir_alu_instr* made = nir_alu_instr_create(b_.shader, opcode);
    nir_def_init(&made->instr, &made->def, of.lanes, of.bits);
    // NaN acts as zero only if the clamps and the test for it stay.
    made->exact = opcode == nir_op_fmin || opcode == nir_op_fmax || opcode == nir_op_feq;
    alu_model model{instruction_model<nir_alu_instr>::of(made), {}};
    static_assert(offsetof(nir_alu_src, src) == 0);
    std::memcpy(model.after_source.data(), &made->src[0].src + 1, model.after_source.size());
    store_.add_spare(&made->instr, sizeof(*made) + nir_op_infos[opcode].num_inputs * sizeof(nir_alu_src));
    return model;
  }

  // It has no sources yet.
  nir_intrinsic_instr* intrinsic(nir_intrinsic_op opcode, type of, gl_access_qualifier access) const {
    const nir_intrinsic_info& info = nir_intrinsic_infos[opcode];
    nir_intrinsic_instr* made = nir_intrinsic_instr_create(b_.shader, opcode);
    made->num_components = (info.has_dest ? info.dest_components == 0 : info.src_components[0] == 0) ? of.lanes : 0;
    if (info.has_dest) nir_def_init(&made->instr, &made->def, of.lanes, of.bits);
    if (nir_intrinsic_has_access(made)) nir_intrinsic_set_access(made, access);
    return made;
  }

  static gl_access_qualifier uniformity(const auto& resource) {
    return access_in({}, resource.non_uniform ? ACCESS_NON_UNIFORM : 0);
  }

  instruction_store store_;
  nir_builder& b_ = store_.builder();

 private:
  intrinsic_model model_of(nir_intrinsic_instr* made) {
    const nir_intrinsic_info& info = nir_intrinsic_infos[made->intrinsic];
    const intrinsic_model model{instruction_model<nir_intrinsic_instr>::of(made), info.num_srcs,
                                info.index_map[NIR_INTRINSIC_ALIGN_OFFSET], info.index_map[NIR_INTRINSIC_RANGE_BASE],
                                info.index_map[NIR_INTRINSIC_RANGE]};
    store_.add_spare(&made->instr, sizeof(*made) + model.sources * sizeof(nir_src));
    return model;
  }

  intrinsic_model query_model(nir_intrinsic_op opcode, const auto& buffer, type of) {
    return model_of(intrinsic(opcode, of, uniformity(buffer)));
  }

  template <class Op>
  intrinsic_model access_model(nir_intrinsic_op opcode, const Op& op) {
    constexpr bool is_texel = requires { op.element; };
    nir_intrinsic_instr* made = intrinsic(opcode, op.type, access_in(op.access, is_texel ? ACCESS_USES_FORMAT_AMD : 0));
    auto lanes = static_cast<unsigned>(low_bits(op.type.lanes));
    if constexpr (requires { op.write_mask; }) lanes &= op.write_mask;
    if constexpr (!yields_value<Op>) nir_intrinsic_set_write_mask(made, lanes);
    if constexpr (requires { op.align; }) nir_intrinsic_set_align(made, op.align.multiple, op.align.offset);
    if constexpr (requires { op.update; }) nir_intrinsic_set_atomic_op(made, atomic_in(op.update.op, op.type));
    if constexpr (is_texel) nir_intrinsic_set_memory_modes(made, nir_var_image);
    return model_of(made);
  }
};

}  // namespace shlower::nir::detail
