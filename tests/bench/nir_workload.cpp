#include "nir_workload.hpp"

#include <algorithm>

namespace bench {
namespace {

const glsl_type* array_block(std::initializer_list<std::pair<const glsl_type*, int>> members, unsigned count,
                             unsigned stride) {
  std::array<glsl_struct_field, 5> fields{};
  std::size_t used = 0;
  for (const auto& [type, offset] : members) {
    fields[used] = glsl_struct_field(type, std::array{"a", "b", "c", "d", "e"}[used]);
    fields[used++].offset = offset;
  }
  glsl_struct_field all(
      glsl_array_type(glsl_struct_type(fields.data(), static_cast<unsigned>(used), "Element", false), count, stride),
      "all");
  all.offset = 0;
  return glsl_struct_type(&all, 1, "Block", false);
}

bool is_move(nir_op op) { return op == nir_op_mov || nir_op_is_vec(op); }

class builder {
 public:
  explicit builder(const shape& wanted) : wanted_(wanted) {}

  nir_shader* build() {
    b_.shader->num_uniforms = wanted_.skipped + wanted_.accesses + 64;
    b_.shader->info.num_ubos = b_.shader->info.num_ssbos = 4;
    const auto group = [&](std::uint32_t number, bool is_branch, auto&& add_accesses) {
      if (!is_branch) return add_accesses();
      nir_def* before = acc_;
      nir_push_if(&b_, nir_ine_imm(&b_, i_, number));
      add_accesses();
      nir_pop_if(&b_, nullptr);
      acc_ = nir_if_phi(&b_, acc_, before);
    };
    wanted_.for_each_group(group, [&](const access& each) { add(each); });
    intrinsic(nir_intrinsic_store_shared, {acc_, word(0)});
    while (clean_once(b_.shader)) {
    }
    return b_.shader;
  }

 private:
  nir_def* word(std::uint32_t number) { return nir_imm_int(&b_, static_cast<int>(number)); }

  nir_intrinsic_instr* intrinsic(nir_intrinsic_op op, std::initializer_list<nir_def*> sources) {
    nir_intrinsic_instr* made = nir_intrinsic_instr_create(b_.shader, op);
    std::ranges::transform(sources, made->src, nir_src_for_ssa);
    made->num_components = 4;
    if (nir_intrinsic_infos[op].has_dest) nir_def_init(&made->instr, &made->def, 4, 32);
    if (nir_intrinsic_has_align_mul(made)) nir_intrinsic_set_align(made, 16, 0);
    if (nir_intrinsic_has_range(made)) nir_intrinsic_set_range(made, UINT32_MAX);
    if (nir_intrinsic_has_write_mask(made)) nir_intrinsic_set_write_mask(made, 0xF);
    if (nir_intrinsic_has_image_dim(made)) nir_intrinsic_set_image_dim(made, GLSL_SAMPLER_DIM_2D);
    if (nir_intrinsic_has_dest_type(made)) nir_intrinsic_set_dest_type(made, nir_type_float32);
    nir_builder_instr_insert(&b_, &made->instr);
    return made;
  }

  nir_deref_instr* member(const access& each, nir_variable_mode mode, const glsl_type* block) {
    nir_deref_instr* root =
        nir_build_deref_cast(&b_, nir_imm_ivec2(&b_, static_cast<int>(each.slot), 0), mode, block, 0);
    nir_def* index = each.adds_invocation ? nir_iadd_imm(&b_, i_, each.index) : word(each.index);
    nir_deref_instr* found = nir_build_deref_struct(
        &b_, nir_build_deref_array(&b_, nir_build_deref_struct(&b_, root, 0), index), each.member);
    if (each.member < 2) return found;
    return nir_build_deref_array(&b_, found, each.adds_invocation ? nir_iand_imm(&b_, i_, 1) : word(each.inner));
  }

  nir_def* image(const access& each) {
    const bool samples = each.target == target::sample;
    nir_variable*& variable = images_[each.slot + (samples ? 4 : 0)];
    if (!variable) {
      variable = samples ? nir_variable_create(b_.shader, nir_var_uniform,
                                               glsl_sampler_type(GLSL_SAMPLER_DIM_2D, false, false, GLSL_TYPE_FLOAT),
                                               "texture")
                         : nir_variable_create(b_.shader, nir_var_image,
                                               glsl_image_type(GLSL_SAMPLER_DIM_2D, false, GLSL_TYPE_FLOAT), "image");
      variable->data.binding = static_cast<int>(each.slot);
    }
    return &nir_build_deref_var(&b_, variable)->def;
  }

  nir_def* sample(const access& each) {
    nir_def* step = nir_imm_float(&b_, static_cast<float>(each.index) / 1024);
    nir_def* x = nir_fadd(&b_, f_, step);
    nir_tex_instr* made = nir_tex_instr_create(b_.shader, 4);
    made->op = nir_texop_txl;
    made->sampler_dim = GLSL_SAMPLER_DIM_2D;
    made->dest_type = nir_type_float32;
    made->coord_components = 2;
    made->src[0] = nir_tex_src_for_ssa(nir_tex_src_coord, nir_vec2(&b_, x, nir_fsub(&b_, f_, step)));
    made->src[1] = nir_tex_src_for_ssa(nir_tex_src_lod, word(0));
    made->src[2] = nir_tex_src_for_ssa(nir_tex_src_texture_deref, image(each));
    made->src[3] = nir_tex_src_for_ssa(nir_tex_src_sampler_deref, image(each));
    nir_def_init(&made->instr, &made->def, 4, 32);
    nir_builder_instr_insert(&b_, &made->instr);
    return &made->def;
  }

  nir_def* byte_offset(const access& each) {
    return each.adds_invocation ? nir_iadd_imm(&b_, nir_ishl_imm(&b_, i_, 4), 16 * each.index) : word(16 * each.index);
  }

  nir_def* texel(const access& each) {
    nir_def* x = nir_iadd_imm(&b_, i_, each.index);
    nir_def* y = nir_ixor(&b_, i_, word(each.index));
    return nir_vec4(&b_, x, y, word(0), word(0));
  }

  void store(const access& each) {
    if (each.target == target::particle)
      return nir_store_deref(&b_, member(each, nir_var_mem_ssbo, particles_), acc_, 0xF);
    if (each.target == target::texel) {
      intrinsic(nir_intrinsic_image_deref_store, {image(each), texel(each), word(0), acc_, word(0)});
    } else {
      intrinsic(nir_intrinsic_store_ssbo, {acc_, word(each.slot), byte_offset(each)});
    }
  }

  nir_def* load(const access& each) {
    switch (each.target) {
      case target::ssbo_offset: return &intrinsic(nir_intrinsic_load_ssbo, {word(each.slot), byte_offset(each)})->def;
      case target::ubo_offset: return &intrinsic(nir_intrinsic_load_ubo, {word(each.slot), byte_offset(each)})->def;
      case target::light: return nir_load_deref(&b_, member(each, nir_var_mem_ubo, lights_));
      case target::particle: return nir_load_deref(&b_, member(each, nir_var_mem_ssbo, particles_));
      case target::texel:
        return &intrinsic(nir_intrinsic_image_deref_load, {image(each), texel(each), word(0), word(0)})->def;
      case target::sample: return sample(each);
      default: {
        nir_intrinsic_instr* made = intrinsic(nir_intrinsic_load_uniform, {each.adds_invocation ? i_ : word(0)});
        nir_intrinsic_set_base(made, static_cast<int>(each.index));
        return &made->def;
      }
    }
  }

  void add(const access& each) {
    if (each.is_store) return store(each);
    acc_ = nir_fadd(&b_, acc_, load(each));
  }

  static inline const nir_shader_compiler_options options{};

  shape wanted_;
  nir_builder b_ = nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, &options, "workload");
  nir_def* i_ = nir_load_local_invocation_index(&b_);
  nir_def* f_ = nir_fmul_imm(&b_, nir_u2f32(&b_, i_), 1.0 / 1024);
  nir_def* acc_ = nir_vec4(&b_, f_, f_, f_, f_);
  const glsl_type* lights_ =
      array_block({{glsl_vec_type(3), 0},
                   {glsl_float_type(), 12},
                   {glsl_explicit_matrix_type(glsl_matrix_type(GLSL_TYPE_FLOAT, 4, 4), 16, false), 16},
                   {glsl_explicit_matrix_type(glsl_matrix_type(GLSL_TYPE_FLOAT, 3, 3), 16, true), 80},
                   {glsl_array_type(glsl_float_type(), 4, 16), 128}},
                  wanted_.light_count(), 192);
  const glsl_type* particles_ = array_block({{glsl_vec4_type(), 0}, {glsl_vec4_type(), 16}}, 0, 32);
  std::array<nir_variable*, 8> images_{};
};

}  // namespace

nir_shader* build_nir(const shape& wanted) { return builder(wanted).build(); }

bool clean_once(nir_shader* shader) {
  bool changed = nir_copy_prop(shader);
  changed |= nir_opt_constant_folding(shader);
  changed |= nir_opt_cse(shader);
  return nir_opt_dce(shader) || changed;
}

void optimize(nir_shader* shader) {
  for (bool changed = true; changed;) {
    changed = clean_once(shader);
    changed |= nir_opt_algebraic(shader);
  }
}

unsigned count_alu(nir_shader* shader) {
  unsigned count = 0;
  nir_foreach_block(block, nir_shader_get_entrypoint(shader)) {
    nir_foreach_instr(each, block) count +=
        each->type == nir_instr_type_alu && !is_move(nir_instr_as_alu(each)->op) ? 1 : 0;
  }
  return count;
}

}  // namespace bench
