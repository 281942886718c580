// Emits NIR. Texel buffers and descriptors are AMD's intrinsics, as in Mesa's own CDNA lowering.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <new>
#include <utility>
#include <vector>

#include "shlower/adapters/nir/decode_images.hpp"
#include "shlower/adapters/nir/instruction_store.hpp"
#include "shlower/adapters/nir/opcodes.hpp"
#include "shlower/data/bits.hpp"
#include "shlower/ops/alu.hpp"
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/composite.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/global.hpp"
#include "shlower/ops/reference.hpp"
#include "shlower/ops/texel.hpp"

namespace shlower::nir::detail {

class emitter {
 public:
  explicit emitter(const image_decoder& images) : images_(images) {}

  static constexpr bool has_vector_alu = true;
  bool supports(alu_op op, type /*of*/) const {
    const nir_shader_compiler_options& options = *b_.shader->options;
    if (op == alu_op::usub_sat) return !options.lower_usub_sat;
    if (op == alu_op::ceil) return !options.lower_fceil;
    if (op == alu_op::ffma) return !options.lower_ffma16 && !options.lower_ffma32;
    if (op == alu_op::umin) return !options.lower_umin;
    if (op == alu_op::umax) return !options.lower_umax;
    return op <= alu_op::fexp2;
  }

  void at_entry(auto&& write) {
    const nir_cursor here = b_.cursor;
    b_.cursor = last_hoisted_ ? nir_after_instr(last_hoisted_) : nir_before_impl(b_.impl);
    write();
    if (b_.cursor.option == nir_cursor_after_instr) last_hoisted_ = b_.cursor.instr;
    b_.cursor = here;
  }

  value constant(type of, std::uint64_t bits) {
    auto* made = store_.make<nir_load_const_instr, nir_const_value>(nir_instr_type_load_const, of.lanes);
    // Each member of the union starts at its first byte.
    const std::uint64_t stored =
        std::endian::native == std::endian::little ? bits : bits << (64 - std::max<unsigned>(of.bits, 8));
    for (unsigned i = 0; i < of.lanes; ++i) made->value[i].u64 = stored;
    store_.insert(made->instr);
    return store_.define(made->instr, made->def, of);
  }

  value emit(const alu<value>& op) {
    if (op.op == alu_op::bitcast)
      return op.type.bits == op.source.bits ? op.operands[0]
                                            : nir_bitcast_vector(&b_, whole(op.operands[0]), op.type.bits);
    return arithmetic(opcode_for(op), op.operands, op.type);
  }
  value emit(const compose_vector<value>& op) { return arithmetic(nir_op_vec(op.type.lanes), op.lanes, op.type); }
  value emit(const extract_lane<value>& op) {
    if (op.lane < value::lane_limit) return {op.vector.def(), op.lane};
    return nir_channel(&b_, op.vector.def(), op.lane);
  }

  value emit(const load_ubo<value>& op) {
    nir_intrinsic_instr* made = located(nir_intrinsic_load_ubo, {number(op.buffer), op.offset}, op);
    nir_intrinsic_set_range_base(made, op.range_start);
    nir_intrinsic_set_range(made, op.range_size);
    return insert(made);
  }
  value emit(const load_ubo_row<value>& op) {
    const type loaded = op.dynamic_lane ? op.type.with_lanes(4) : op.type;
    nir_intrinsic_instr* made =
        intrinsic(nir_intrinsic_load_ubo_vec4, {number(op.buffer), op.row}, loaded, access_in(op.access));
    nir_intrinsic_set_base(made, static_cast<int>(op.first_row));
    nir_intrinsic_set_component(made, op.first_lane);
    const value row = insert(made);
    return op.dynamic_lane ? nir_vector_extract(&b_, row.def(), whole(*op.dynamic_lane)) : row;
  }
  value emit(const ubo_size<value>& op) {
    return insert(intrinsic(nir_intrinsic_get_ubo_size, {number(op.buffer)}, u32));
  }

  value emit(const load_ssbo<value>& op) {
    return insert(located(nir_intrinsic_load_ssbo, {number(op.buffer), op.offset}, op));
  }
  void emit(const store_ssbo<value>& op) {
    insert(located(nir_intrinsic_store_ssbo, {op.data, number(op.buffer), op.offset}, op));
  }
  value emit(const atomic_ssbo<value>& op) {
    if (op.update.expected)
      return atomic(nir_intrinsic_ssbo_atomic_swap,
                    {number(op.buffer), op.offset, *op.update.expected, *op.update.data}, op);
    return atomic(nir_intrinsic_ssbo_atomic, {number(op.buffer), op.offset, *op.update.data}, op);
  }
  value emit(const ssbo_size<value>& op) { return size_of(op.buffer); }
  value emit(const read_ssbo_size<value>& op) { return size_of(op.source); }
  value emit(const read_ssbo_address<value>& op) {
    return insert(intrinsic(nir_intrinsic_load_ssbo_address, {number(op.source)}, op.type));
  }

  value emit(const load_global<value>& op) { return insert(located(nir_intrinsic_load_global, {op.address}, op)); }
  void emit(const store_global<value>& op) { insert(located(nir_intrinsic_store_global, {op.data, op.address}, op)); }
  value emit(const atomic_global<value>& op) {
    if (op.update.expected)
      return atomic(nir_intrinsic_global_atomic_swap, {op.address, *op.update.expected, *op.update.data}, op);
    return atomic(nir_intrinsic_global_atomic, {op.address, *op.update.data}, op);
  }

  value emit(const load_part<value>& op) {
    return nir_load_deref_with_access(&b_, deref_of(op.part), access_in(op.access));
  }
  void emit(const store_part<value>& op) {
    nir_store_deref_with_access(&b_, deref_of(op.part), whole(op.data), all_lanes, access_in(op.access));
  }

  value emit(const derivative<value>& op) {
    return arithmetic(op.is_vertical ? nir_op_fddy : nir_op_fddx, std::span(&op.operand, 1), op.type);
  }

  value emit(const load_texel<value>& op) {
    const value zero = constant(u32, 0);
    return insert(texel_op(nir_intrinsic_load_buffer_amd, {op.buffer, zero, zero, op.element}, op));
  }
  void emit(const store_texel<value>& op) {
    const value zero = constant(u32, 0);
    nir_intrinsic_instr* made =
        texel_op(nir_intrinsic_store_buffer_amd, {op.data, op.buffer, zero, zero, op.element}, op);
    nir_intrinsic_set_write_mask(made, static_cast<unsigned>(low_bits(op.type.lanes)));
    insert(made);
  }

  value emit(const read_descriptor<value>& op) {
    const image_source& from = images_.source(op.source.id);
    nir_def* operand = op.source.index ? whole(*op.source.index) : nullptr;
    if (from.how == image_source::by::variable) {
      nir_deref_instr* deref = nir_build_deref_var(&b_, from.variable);
      operand =
          &(operand ? nir_build_deref_array(&b_, deref, nir_i2iN(&b_, operand, deref->def.bit_size)) : deref)->def;
    }
    if (from.is_texture) return texture_descriptor(op, from, operand);

    constexpr std::array opcodes{nir_intrinsic_image_descriptor_amd, nir_intrinsic_image_deref_descriptor_amd,
                                 nir_intrinsic_image_deref_descriptor_amd, nir_intrinsic_bindless_image_descriptor_amd};
    nir_intrinsic_instr* made =
        intrinsic(opcodes[static_cast<std::size_t>(from.how)], {operand}, op.type, uniformity(op.source));
    nir_intrinsic_set_image_dim(made, from.dimension);
    nir_intrinsic_set_image_array(made, from.is_array);
    return insert(made);
  }

  void begin_if(value condition) {
    nir_push_if(&b_, whole(condition));
    adds_branches_ = true;
  }
  void begin_else() {
    sides_.push_back(b_.cursor);
    nir_push_else(&b_, nullptr);
  }
  void end_if() {
    closed_ = {sides_.back(), b_.cursor};
    sides_.pop_back();
    nir_pop_if(&b_, nullptr);
  }
  value phi(type /*of*/, value if_true, value if_false) {
    const nir_cursor here = std::exchange(b_.cursor, closed_[0]);
    nir_def* first = whole(if_true);
    b_.cursor = closed_[1];
    nir_def* second = whole(if_false);
    b_.cursor = here;
    return nir_if_phi(&b_, first, second);
  }

 protected:
  nir_builder* builder() { return &b_; }
  instruction_store& store() { return store_; }
  bool adds_branches() const { return adds_branches_; }

  void begin_function(nir_function_impl* function) {
    b_ = nir_builder_create(function);
    store_.begin_function();
    last_hoisted_ = nullptr;
    numbers_ = {};
  }

  nir_def* whole(value operand) {
    return operand.is_lane() ? nir_channel(&b_, operand.def(), operand.scalar().comp) : operand.def();
  }

 private:
  value arithmetic(nir_op opcode, std::span<const value> operands, type of) {
    constexpr std::array<std::uint8_t, NIR_MAX_VEC_COMPONENTS> in_order{0, 1, 2,  3,  4,  5,  6,  7,
                                                                        8, 9, 10, 11, 12, 13, 14, 15};
    auto* made = store_.make<nir_alu_instr, nir_alu_src>(nir_instr_type_alu, operands.size());
    made->op = opcode;
    made->no_signed_wrap = made->no_unsigned_wrap = false;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      nir_alu_src& source = made->src[i];
      instruction_store::use(made->instr, source.src, operands[i].def());
      std::memcpy(source.swizzle, in_order.data(), in_order.size());
      source.swizzle[0] = static_cast<std::uint8_t>(operands[i].scalar().comp);
    }
    // Clamping and the test for NaN are what keep a wild coordinate inside its image.
    made->exact = opcode == nir_op_fmin || opcode == nir_op_fmax || opcode == nir_op_feq;
    store_.insert(made->instr);
    return store_.define(made->instr, made->def, of);
  }

  value number(const resource<value>& buffer) {
    if (buffer.index) return buffer.id == 0 ? *buffer.index : nir_iadd_imm(&b_, whole(*buffer.index), buffer.id);
    if (buffer.id >= numbers_.size()) return constant(u32, buffer.id);
    nir_def*& known = numbers_[buffer.id];
    if (!known) {
      const nir_cursor here = std::exchange(b_.cursor, nir_before_impl(b_.impl));
      known = constant(u32, buffer.id).def();
      // Whatever is being hoisted has to come after it.
      if (!last_hoisted_) last_hoisted_ = known->parent_instr;
      if (here.option != nir_cursor_before_block || here.block != nir_start_block(b_.impl)) b_.cursor = here;
    }
    return known;
  }

  static gl_access_qualifier uniformity(const resource<value>& of) {
    return access_in({}, of.non_uniform ? ACCESS_NON_UNIFORM : 0);
  }
  value size_of(const resource<value>& buffer) {
    return insert(intrinsic(nir_intrinsic_get_ssbo_size, {number(buffer)}, u32, uniformity(buffer)));
  }

  nir_intrinsic_instr* intrinsic(nir_intrinsic_op opcode, std::initializer_list<value> sources, type of,
                                 gl_access_qualifier access = {}) {
    const nir_intrinsic_info& info = nir_intrinsic_infos[opcode];
    auto* made = store_.make<nir_intrinsic_instr, nir_src>(nir_instr_type_intrinsic, sources.size());
    made->intrinsic = opcode;
    std::memset(made->const_index, 0, sizeof(made->const_index));
    nir_src* next = made->src;
    for (const value each : sources) instruction_store::use(made->instr, *next++, whole(each));
    made->num_components = (info.has_dest ? info.dest_components == 0 : info.src_components[0] == 0) ? of.lanes : 0;
    info.has_dest ? void(store_.define(made->instr, made->def, of)) : void(made->def = {});
    if (nir_intrinsic_has_access(made)) nir_intrinsic_set_access(made, access);
    return made;
  }

  value insert(nir_intrinsic_instr* made) {
    store_.insert(made->instr);
    return &made->def;
  }

  template <class Op>
  nir_intrinsic_instr* located(nir_intrinsic_op opcode, std::initializer_list<value> sources, const Op& op) {
    nir_intrinsic_instr* made = intrinsic(opcode, sources, op.type, access_in(op.access));
    nir_intrinsic_set_align(made, op.align.multiple, op.align.offset);
    if constexpr (requires { op.write_mask; })
      nir_intrinsic_set_write_mask(made, static_cast<unsigned>(op.write_mask & low_bits(op.type.lanes)));
    return made;
  }

  value atomic(nir_intrinsic_op opcode, std::initializer_list<value> sources, const auto& op) {
    nir_intrinsic_instr* made = intrinsic(opcode, sources, op.type, access_in(op.access));
    nir_intrinsic_set_atomic_op(made, atomic_in(op.update.op, op.type));
    return insert(made);
  }

  nir_intrinsic_instr* texel_op(nir_intrinsic_op opcode, std::initializer_list<value> sources, const auto& op) {
    nir_intrinsic_instr* made = intrinsic(opcode, sources, op.type, access_in(op.access, ACCESS_USES_FORMAT_AMD));
    nir_intrinsic_set_memory_modes(made, nir_var_image);
    return made;
  }

  value texture_descriptor(const read_descriptor<value>& op, const image_source& from, nir_def* operand) {
    constexpr std::array textures{nir_tex_src_texture_offset, nir_tex_src_texture_deref, nir_tex_src_texture_deref,
                                  nir_tex_src_texture_handle};
    constexpr std::array samplers{nir_tex_src_sampler_offset, nir_tex_src_sampler_deref, nir_tex_src_sampler_deref,
                                  nir_tex_src_sampler_handle};
    const bool is_sampler = op.kind == resource_kind::sampler;
    nir_tex_instr* made = nir_tex_instr_create(b_.shader, operand ? 1 : 0);
    if (operand)
      made->src[0] =
          nir_tex_src_for_ssa((is_sampler ? samplers : textures)[static_cast<std::size_t>(from.how)], operand);
    made->op = is_sampler ? nir_texop_sampler_descriptor_amd : nir_texop_descriptor_amd;
    made->sampler_dim = from.dimension;
    made->is_array = from.is_array;
    made->texture_index = made->sampler_index = from.first;
    made->texture_non_uniform = made->sampler_non_uniform = op.source.non_uniform;
    made->dest_type = nir_type_int32;
    nir_def_init(&made->instr, &made->def, op.type.lanes, 32);
    nir_builder_instr_insert(&b_, &made->instr);
    return &made->def;
  }

  nir_deref_instr* deref_of(const pointer_part<value>& part) {
    nir_deref_instr* deref = nir_instr_as_deref(part.pointer.def()->parent_instr);
    for (const path_step<value>& step : part.path) {
      deref = glsl_type_is_struct_or_ifc(deref->type) ? nir_build_deref_struct(&b_, deref, step.constant)
                                                      : nir_build_deref_array_imm(&b_, deref, step.constant);
    }
    return deref;
  }

  const image_decoder& images_;
  nir_builder b_{};
  instruction_store store_{b_};
  nir_instr* last_hoisted_ = nullptr;
  std::array<nir_def*, 32> numbers_{};  // of buffers, at the start of the function
  std::vector<nir_cursor> sides_;
  std::array<nir_cursor, 2> closed_{};
  bool adds_branches_ = false;
};

}  // namespace shlower::nir::detail
