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
#include "shlower/adapters/nir/models.hpp"
#include "shlower/ops/composite.hpp"

namespace shlower::nir::detail {

template <class Op>
concept is_atomic = requires(Op op) {
  op.update;
};

class emitter : public model_maker {
 public:
  emitter(nir_shader* shader, const image_decoder& images) : model_maker(shader), images_(images) {}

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

  SHLOWER_INLINE value constant(type of, std::uint64_t bits) {
    return of.lanes == 1 && constant_model_ ? repeated(of.bits, 1, bits) : any_constant(of, bits);
  }

  SHLOWER_INLINE value stamp(const alu_model& model, const alu<value>& op) {
    if (op.operands.size() == 1 && op.op == alu_op::bitcast) return reinterpreted(op.operands[0], op.source, op.type);
    return arithmetic(model, op.operands);
  }

  template <class Op>
  SHLOWER_INLINE auto stamp(const intrinsic_model& model, const Op& op) {
    const auto sources = sources_of(op);
    const std::size_t count = is_atomic<Op> ? model.sources : sources.size();
    nir_intrinsic_instr* made = store_.stamp(model.instruction, count * sizeof(nir_src));
    if constexpr (requires { op.element; }) prefetch_after(made);
    for (std::size_t i = 0; i < count; ++i) instruction_store::use(made->instr, made->src[i], sources[i]);
    fill_holes(made->const_index, model, op);
    if constexpr (yields_value<Op>) return value(&made->def);
  }

  // The old intrinsic keeps its place and its uses, if it has room for the sources.
  SHLOWER_INLINE static bool can_overwrite(nir_instr* at, const intrinsic_model& model) {
    return at->type == nir_instr_type_intrinsic &&
           nir_intrinsic_infos[nir_instr_as_intrinsic(at)->intrinsic].num_srcs >= model.sources;
  }

  template <class Op>
  SHLOWER_INLINE void overwrite(nir_instr* at, const intrinsic_model& model, const Op& op) {
    nir_intrinsic_instr* old = nir_instr_as_intrinsic(at);
    const unsigned had = nir_intrinsic_infos[old->intrinsic].num_srcs;
    const auto sources = sources_of(op);
    const std::size_t count = is_atomic<Op> ? model.sources : sources.size();
    std::array<nir_src*, sources.size()> changed{};
    // All new uses are linked before any old one goes, since a value may only be moving to another source.
    std::array<nir_src, sources.size()> lost;
    for (std::size_t i = 0; i < count; ++i) {
      if (old->src[i].ssa == sources[i]) continue;
      changed[i] = &lost[i];
      lost[i].ssa = old->src[i].ssa;
      list_replace(&old->src[i].use_link, &lost[i].use_link);
      instruction_store::use(*at, old->src[i], sources[i]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (changed[i]) store_.release(*changed[i]);
    }
    for (std::size_t i = count; i < had; ++i) store_.release(old->src[i]);

    // All but the instruction's links and its result.
    constexpr std::size_t result = offsetof(nir_intrinsic_instr, def);
    auto* bytes = reinterpret_cast<std::byte*>(old);
    std::memcpy(bytes + sizeof(nir_instr), &model.instruction.bytes[sizeof(nir_instr)], result - sizeof(nir_instr));
    std::memcpy(bytes + result + sizeof(nir_def), &model.instruction.bytes[result + sizeof(nir_def)],
                sizeof(*old) - result - sizeof(nir_def));
    fill_holes(old->const_index, model, op);
  }

  template <class Op>
  auto emit(const Op& op) -> decltype(void(prepare(op)), typename Op::result(std::declval<value>())) {
    return stamp(prepare(op), op);
  }

  value emit(const compose_vector<value>& op) {
    if (!vector_model_ || vector_model_->first != op.type)
      vector_model_ = {op.type, arithmetic_model(nir_op_vec(op.type.lanes), op.type)};
    return arithmetic(vector_model_->second, op.lanes);
  }
  value emit(const extract_lane<value>& op) {
    if (op.lane < value::lane_limit) return {op.vector.def(), op.lane};
    return nir_channel(&b_, op.vector.def(), op.lane);
  }

  value emit(const load_ubo_row<value>& op) {
    const type loaded = op.dynamic_lane ? op.type.with_lanes(4) : op.type;
    nir_intrinsic_instr* made = intrinsic(nir_intrinsic_load_ubo_vec4, loaded, access_in(op.access));
    nir_intrinsic_set_base(made, static_cast<int>(op.first_row));
    nir_intrinsic_set_component(made, op.first_lane);
    nir_def* row = insert(made, {number(op.buffer), whole(op.row)});
    return op.dynamic_lane ? nir_vector_extract(&b_, row, whole(*op.dynamic_lane)) : row;
  }

  value emit(const load_part<value>& op) {
    return nir_load_deref_with_access(&b_, deref_of(op.part), access_in(op.access));
  }
  void emit(const store_part<value>& op) {
    nir_store_deref_with_access(&b_, deref_of(op.part), whole(op.data), all_lanes, access_in(op.access));
  }

  value emit(const derivative<value>& op) {
    return arithmetic(arithmetic_model(op.is_vertical ? nir_op_fddy : nir_op_fddx, op.type), std::span(&op.operand, 1));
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
    nir_intrinsic_instr* made = intrinsic(opcodes[static_cast<std::size_t>(from.how)], op.type, uniformity(op.source));
    nir_intrinsic_set_image_dim(made, from.dimension);
    nir_intrinsic_set_image_array(made, from.is_array);
    return insert(made, {operand});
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
  bool adds_branches() const { return adds_branches_; }

  void begin_function(nir_function_impl* function) {
    b_ = nir_builder_create(function);
    store_.begin_function();
    last_hoisted_ = nullptr;
    words_ = {};
  }

  SHLOWER_INLINE nir_def* whole(value operand) { return operand.is_lane() ? moved_lane(operand) : operand.def(); }

 private:
  SHLOWER_NOINLINE nir_def* moved_lane(value lane) { return nir_channel(&b_, lane.def(), lane.scalar().comp); }

  SHLOWER_NOINLINE value reinterpreted(value operand, type from, type to) {
    return to.bits == from.bits ? operand : nir_bitcast_vector(&b_, whole(operand), to.bits);
  }

  SHLOWER_INLINE value repeated(std::uint8_t width, std::uint8_t lanes, std::uint64_t bits) {
    nir_load_const_instr* made = store_.stamp(*constant_model_, lanes * sizeof(nir_const_value));
    made->def.num_components = lanes;
    made->def.bit_size = width;
    // Each member of the union starts at its first byte.
    for (unsigned i = 0; i < lanes; ++i)
      made->value[i].u64 =
          std::endian::native == std::endian::little ? bits : bits << (64 - std::max<unsigned>(width, 8));
    return &made->def;
  }

  SHLOWER_NOINLINE value any_constant(type of, std::uint64_t bits) {
    if (!constant_model_) {
      nir_load_const_instr* made = nir_load_const_instr_create(b_.shader, 1, 32);
      constant_model_ = instruction_model<nir_load_const_instr>::of(made);
      store_.add_spare(&made->instr, sizeof(*made) + sizeof(nir_const_value));
    }
    return repeated(of.bits, of.lanes, bits);
  }

  SHLOWER_INLINE value arithmetic(const alu_model& model, std::span<const value> operands) {
    nir_alu_instr* made = store_.stamp(model.instruction, operands.size() * sizeof(nir_alu_src));
    prefetch_after(made);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      nir_alu_src& source = made->src[i];
      instruction_store::use(made->instr, source.src, operands[i].def());
      std::memcpy(reinterpret_cast<std::byte*>(&source) + sizeof(nir_src), model.after_source.data(),
                  model.after_source.size());
      if (operands[i].is_lane()) [[unlikely]]
        source.swizzle[0] = static_cast<std::uint8_t>(operands[i].scalar().comp);
    }
    return &made->def;
  }

  // clang-format off
  SHLOWER_INLINE auto sources_of(const load_ubo<value>& op) { return std::array{number(op.buffer), whole(op.offset)}; }
  SHLOWER_INLINE auto sources_of(const load_ssbo<value>& op) { return std::array{number(op.buffer), whole(op.offset)}; }
  SHLOWER_INLINE auto sources_of(const store_ssbo<value>& op) { return std::array{whole(op.data), number(op.buffer), whole(op.offset)}; }
  SHLOWER_INLINE auto sources_of(const load_global<value>& op) { return std::array{whole(op.address)}; }
  SHLOWER_INLINE auto sources_of(const store_global<value>& op) { return std::array{whole(op.data), whole(op.address)}; }
  SHLOWER_INLINE auto sources_of(const load_texel<value>& op) { return std::array{whole(op.buffer), word(0), word(0), whole(op.element)}; }
  SHLOWER_INLINE auto sources_of(const store_texel<value>& op) { return std::array{whole(op.data), whole(op.buffer), word(0), word(0), whole(op.element)}; }
  auto sources_of(const ubo_size<value>& op) { return std::array{number(op.buffer)}; }
  auto sources_of(const ssbo_size<value>& op) { return std::array{number(op.buffer)}; }
  auto sources_of(const read_ssbo_size<value>& op) { return std::array{number(op.source)}; }
  auto sources_of(const read_ssbo_address<value>& op) { return std::array{number(op.source)}; }
  // clang-format on

  // Only a swap has the last source.
  auto sources_of(const atomic_ssbo<value>& op) {
    return std::array{number(op.buffer), whole(op.offset), whole(op.update.expected.value_or(*op.update.data)),
                      op.update.expected ? whole(*op.update.data) : nullptr};
  }
  auto sources_of(const atomic_global<value>& op) {
    return std::array{whole(op.address), whole(op.update.expected.value_or(*op.update.data)),
                      op.update.expected ? whole(*op.update.data) : nullptr};
  }

  template <class Op>
  SHLOWER_INLINE static void fill_holes([[maybe_unused]] int* indices, [[maybe_unused]] const intrinsic_model& model,
                                        [[maybe_unused]] const Op& op) {
    if constexpr (
        requires { op.offset; } && requires { op.align; })
      indices[model.align_offset - 1] = static_cast<int>(op.align.offset);
    if constexpr (requires { op.range_start; }) {
      indices[model.range_base - 1] = static_cast<int>(op.range_start);
      indices[model.range - 1] = static_cast<int>(op.range_size);
    }
  }

  SHLOWER_INLINE nir_def* number(const resource<value>& buffer) {
    if (!buffer.index) return word(buffer.id);
    return buffer.id == 0 ? whole(*buffer.index) : number_plus(*buffer.index, buffer.id);
  }
  SHLOWER_NOINLINE nir_def* number_plus(value index, std::uint32_t id) { return nir_iadd_imm(&b_, whole(index), id); }

  // A small one is made once, at the start of the function.
  SHLOWER_INLINE nir_def* word(std::uint32_t bits) {
    return bits < words_.size() && words_[bits] ? words_[bits] : new_word(bits);
  }
  SHLOWER_NOINLINE nir_def* new_word(std::uint32_t bits) {
    if (bits >= words_.size()) return constant(u32, bits).def();
    const nir_cursor here = std::exchange(b_.cursor, nir_before_impl(b_.impl));
    nir_def* made = words_[bits] = constant(u32, bits).def();
    // Whatever is being hoisted has to come after it.
    if (!last_hoisted_) last_hoisted_ = made->parent_instr;
    if (here.option != nir_cursor_before_block || here.block != nir_start_block(b_.impl)) b_.cursor = here;
    return made;
  }

  nir_def* insert(nir_intrinsic_instr* made, std::initializer_list<nir_def*> sources) {
    std::ranges::transform(sources, made->src, nir_src_for_ssa);
    nir_builder_instr_insert(&b_, &made->instr);
    return &made->def;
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
  std::optional<instruction_model<nir_load_const_instr>> constant_model_;
  std::optional<std::pair<type, alu_model>> vector_model_;  // the last one
  nir_instr* last_hoisted_ = nullptr;
  std::array<nir_def*, 32> words_{};
  std::vector<nir_cursor> sides_;
  std::array<nir_cursor, 2> closed_{};
  bool adds_branches_ = false;
};

}  // namespace shlower::nir::detail
