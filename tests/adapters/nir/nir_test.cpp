#include <shlower/adapters/nir.hpp>
#include <shlower/shlower.hpp>
#include <shlower/testing/conformance.hpp>

#include "adapters/nir/interpreter.hpp"
#include "support/bytes.hpp"
#include "support/catch.hpp"

extern "C" bool ac_nir_lower_image_opcodes(nir_shader* shader);

namespace {

using namespace shlower;
namespace kit = shlower::testing;

enum class reach { cast, variable, number, handle };

// Builds the conformance kit's shaders, and others like them.
class source {
 public:
  source() {
    glsl_type_singleton_init_or_ref();
    b = nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, &options_, "test");
    b.shader->num_uniforms = 4;
  }
  source(const kit::program& program, reach how) : source() {
    for (unsigned k = 0; k < program.accesses.size(); ++k) {
      const kit::access& what = program.accesses[k];
      if (nir_def* result = what.kind == resource_kind::image ? image_access(program.shape, what, k, how)
                                                              : buffer_access(what, k, how))
        output(k, result);
    }
    nir_validate_shader(b.shader, "before lowering");
  }
  source(const source&) = delete;
  source& operator=(const source&) = delete;
  ~source() {
    ralloc_free(b.shader);
    glsl_type_singleton_decref();
  }

  nir_def* intrinsic(nir_intrinsic_op op, std::initializer_list<nir_def*> sources, unsigned lanes) {
    last = nir_intrinsic_instr_create(b.shader, op);
    const nir_intrinsic_info& info = nir_intrinsic_infos[op];
    std::ranges::transform(sources, last->src, nir_src_for_ssa);
    if (!info.has_dest || info.dest_components == 0) last->num_components = static_cast<std::uint8_t>(lanes);
    if (info.has_dest) nir_def_init(&last->instr, &last->def, lanes, 32);
    if (nir_intrinsic_has_align_mul(last)) nir_intrinsic_set_align(last, 4, 0);
    if (nir_intrinsic_has_range(last)) nir_intrinsic_set_range(last, UINT32_MAX);
    if (nir_intrinsic_has_write_mask(last)) nir_intrinsic_set_write_mask(last, (1U << lanes) - 1);
    nir_builder_instr_insert(&b, &last->instr);
    return info.has_dest ? &last->def : nullptr;
  }

  nir_def* word(unsigned number) { return nir_imm_int(&b, static_cast<int>(number)); }
  nir_def* input(unsigned first, unsigned lanes = 1) {
    return intrinsic(nir_intrinsic_load_push_constant, {word(first)}, lanes);
  }
  void output(unsigned k, nir_def* result) {
    intrinsic(nir_intrinsic_store_shared, {result, word(k)}, result->num_components);
  }

  static const glsl_type* structure(std::initializer_list<std::pair<const glsl_type*, int>> members) {
    std::vector<glsl_struct_field> fields;
    for (const auto& [type, offset] : members) fields.emplace_back(type, "m").offset = offset;
    return glsl_struct_type(fields.data(), static_cast<unsigned>(fields.size()), "S", false);
  }

  nir_deref_instr* block(resource_kind kind, const glsl_type* type, reach how, nir_def* offset = nullptr) {
    const nir_variable_mode mode = kind == resource_kind::ubo ? nir_var_mem_ubo : nir_var_mem_ssbo;
    if (how == reach::variable) return nir_build_deref_var(&b, nir_variable_create(b.shader, mode, type, "block"));
    return nir_build_deref_cast(&b, nir_vec2(&b, word(0), offset ? offset : word(0)), mode, type, 0);
  }

  std::string run(kit::state& io, std::uint32_t ubo_slot = 1) const {
    nir_sweep(b.shader);  // frees whatever the shader does not own
    nir_validate_shader(b.shader, "after lowering");
    kit::run_on_machine(io, cdna_images, ubo_slot,
                        [&](kit::machine& memory) { test::interpret(b.shader, memory, io); });
    return io.fault;
  }

  nir_builder b{};
  nir_intrinsic_instr* last = nullptr;

 private:
  nir_def* buffer_access(const kit::access& what, unsigned k, reach how) {
    const auto index = [&](kit::step step) { return step.is_dynamic ? input(8 * k + step.number) : word(step.number); };
    if (what.kind == resource_kind::uniform) {
      nir_def* row = intrinsic(nir_intrinsic_load_uniform, {index(what.path[0])}, 4);
      return what.path.size() > 1 ? nir_channel(&b, row, what.path[1].number) : row;
    }
    const glsl_type* item = structure({{glsl_uvec4_type(), 0},
                                       {glsl_vector_type(GLSL_TYPE_UINT, 2), 16},
                                       {glsl_int_type(), 24},
                                       {glsl_float_type(), 28}});
    nir_deref_instr* deref = block(
        what.kind,
        structure({{glsl_uint_type(), 0}, {glsl_array_type(item, what.kind == resource_kind::ubo ? 4 : 0, 32), 16}}),
        how);
    for (const kit::step step : what.path)
      deref = glsl_type_is_struct(deref->type) ? nir_build_deref_struct(&b, deref, step.number)
                                               : nir_build_deref_array(&b, deref, index(step));

    if (what.action == kit::action::load) return nir_load_deref(&b, deref);
    if (what.action == kit::action::length) return intrinsic(nir_intrinsic_deref_buffer_array_length, {&deref->def}, 1);
    nir_def* data = input(8 * k + 4, what.type.lanes);
    if (what.action == kit::action::store)
      return intrinsic(nir_intrinsic_store_deref, {&deref->def, data}, what.type.lanes);
    nir_def* old = what.atomic == atomic_op::compare_exchange
                       ? intrinsic(nir_intrinsic_deref_atomic_swap, {&deref->def, input(8 * k + 5), data}, 1)
                       : intrinsic(nir_intrinsic_deref_atomic, {&deref->def, data}, 1);
    const std::map<atomic_op, nir_atomic_op> ops{{atomic_op::add, nir_atomic_op_iadd},
                                                 {atomic_op::smin, nir_atomic_op_imin},
                                                 {atomic_op::umax, nir_atomic_op_umax},
                                                 {atomic_op::compare_exchange, nir_atomic_op_cmpxchg}};
    nir_intrinsic_set_atomic_op(last, ops.at(what.atomic));
    return old;
  }

  nir_def* image_access(image_shape shape, const kit::access& what, unsigned k, reach how) {
    const glsl_sampler_dim dimension =
        std::array{GLSL_SAMPLER_DIM_1D, GLSL_SAMPLER_DIM_2D, GLSL_SAMPLER_DIM_3D}[shape.axes() - 1];
    const bool samples = what.action == kit::action::sample_image;
    const glsl_type* type = samples ? glsl_sampler_type(dimension, false, shape.arrayed, GLSL_TYPE_FLOAT)
                                    : glsl_image_type(dimension, shape.arrayed, GLSL_TYPE_FLOAT);
    nir_def* image = how == reach::handle ? nir_imm_int64(&b, 0) : word(0);
    if (how < reach::number)
      image = &nir_build_deref_var(
                   &b, nir_variable_create(b.shader, samples ? nir_var_uniform : nir_var_image, type, "image"))
                   ->def;
    if (samples) return sample(image, dimension, shape, how);

    const auto pick = [&](nir_intrinsic_op by_deref, nir_intrinsic_op by_number, nir_intrinsic_op by_handle) {
      return std::array{by_deref, by_deref, by_number, by_handle}[static_cast<std::size_t>(how)];
    };
    nir_def* at = input(8 * k, 4);
    nir_def* result =
        what.action == kit::action::load_image
            ? intrinsic(
                  pick(nir_intrinsic_image_deref_load, nir_intrinsic_image_load, nir_intrinsic_bindless_image_load),
                  {image, at, word(0), word(0)}, 4)
            : intrinsic(
                  pick(nir_intrinsic_image_deref_store, nir_intrinsic_image_store, nir_intrinsic_bindless_image_store),
                  {image, at, word(0), input(8 * k + 4, 4), word(0)}, 4);
    nir_intrinsic_set_image_dim(last, dimension);
    nir_intrinsic_set_image_array(last, shape.arrayed);
    return result;
  }

  nir_def* sample(nir_def* image, glsl_sampler_dim dimension, image_shape shape, reach how) {
    nir_tex_instr* made = nir_tex_instr_create(b.shader, how == reach::number ? 2 : 4);
    made->op = nir_texop_txl;
    made->sampler_dim = dimension;
    made->is_array = shape.arrayed;
    made->dest_type = nir_type_float32;
    made->coord_components = shape.axes() + (shape.arrayed ? 1 : 0);
    made->src[0] = nir_tex_src_for_ssa(nir_tex_src_coord, input(0, made->coord_components));
    made->src[1] = nir_tex_src_for_ssa(nir_tex_src_lod, word(0));
    if (how != reach::number) {
      made->src[2] =
          nir_tex_src_for_ssa(how == reach::handle ? nir_tex_src_texture_handle : nir_tex_src_texture_deref, image);
      made->src[3] =
          nir_tex_src_for_ssa(how == reach::handle ? nir_tex_src_sampler_handle : nir_tex_src_sampler_deref, image);
    }
    nir_def_init(&made->instr, &made->def, 4, 32);
    nir_builder_instr_insert(&b, &made->instr);
    return &made->def;
  }

  nir_shader_compiler_options options_{};
};

nir_def* page_address(nir_builder* b, page which) {
  return nir_imm_int64(b, static_cast<std::int64_t>(kit::machine::page_address(which)));
}

result lower_all(nir_shader* input, bool has_pages = false, const lower_uniforms& uniforms = {}) {
  const auto run = [&](auto shader) {
    return lower(shader, lower_references{}, uniforms, lower_ssbo{}, lower_images{cdna_images});
  };
  return has_pages ? run(nir::shader<decltype(&page_address)>{input, page_address}) : run(nir::shader<>{input});
}

void lower_with_mesa(nir_shader* shader) {
  nir_lower_explicit_io(shader, static_cast<nir_variable_mode>(nir_var_mem_ubo | nir_var_mem_ssbo),
                        nir_address_format_32bit_index_offset);
  nir_lower_uniforms_to_ubo(shader, false, false);
  nir_lower_ssbo(shader);
#ifdef SHLOWER_HAS_MESA_AMD
  ac_nir_lower_image_opcodes(shader);
  nir_metadata_preserve(nir_shader_get_entrypoint(shader), nir_metadata_none);
#endif
}

}  // namespace

TEST_CASE("the NIR adapter conforms") {
  const reach how = GENERATE(reach::cast, reach::variable, reach::number, reach::handle);
  const bool has_pages = GENERATE(false, true);
  for (const kit::conformance_case& each : kit::conformance_cases()) {
    const source shader(each.shader, how);
    REQUIRE(lower_all(shader.b.shader, has_pages, {.loads_rows = has_pages}).changed);
    CHECK_EMPTY(each.check([&](kit::state& io) { shader.run(io); }));
  }
}

// Mesa checks no SSBO access, adds the first layer only in arrays and before the range check, and
// has no answer for NaN. So this compares what stays in range, with no first layer.
TEST_CASE("addresses and values agree with those from Mesa's passes") {
  int compared = 0;
  for (const kit::conformance_case& each : kit::conformance_cases()) {
#ifndef SHLOWER_HAS_MESA_AMD
    if (each.shader.accesses[0].kind == resource_kind::image) continue;
#endif
    const source ours(each.shader, reach::cast);
    const source theirs(each.shader, reach::cast);
    REQUIRE(lower_all(ours.b.shader));
    lower_with_mesa(theirs.b.shader);

    for (std::size_t index = 0; index < each.runs.size(); ++index) {
      const auto outcome = [&](const source& shader) {
        kit::state io = each.runs[index];
        kit::machine memory;
        memory.ssbos[0] = io.storage;
        memory.ubos = {{0, io.tints}, {1, io.constants}};
        memory.images[0] = {make_image_descriptor({io.picture.width, io.picture.height, io.picture.depth}, cdna_images),
                            io.picture.texels};
        memory.samplers[0] = make_sampler_descriptor({io.filter, io.filter}, cdna_images);
        memory.rejects_bad_elements = true;
        test::interpret(shader.b.shader, memory, io);
        return std::pair(io.outputs, memory);
      };
      const auto [expected, expected_memory] = outcome(theirs);
      const auto coordinates = std::bit_cast<std::array<float, 4>>(each.runs[index].inputs[0].indices);
      const bool samples = each.shader.accesses[0].action == kit::action::sample_image;
      if (test::contains(expected_memory.fault, "outside") || (samples && !std::isfinite(coordinates[0]))) continue;
      const auto [found, found_memory] = outcome(ours);
      CAPTURE(each.shader.name, index);
      for (std::size_t i = 0; samples && i < 4; ++i)
        CHECK(std::abs(std::bit_cast<float>(found[0][i]) - std::bit_cast<float>(expected[0][i])) < 1e-6F);
      CHECK((samples || found == expected));
      CHECK(found_memory.ssbos == expected_memory.ssbos);
      CHECK(found_memory.images.at(0).texels == expected_memory.images.at(0).texels);
      ++compared;
    }
  }
#ifdef SHLOWER_HAS_MESA_AMD
  CHECK(compared >= 60);
#else
  CHECK(compared >= 35);
#endif
}

TEST_CASE("row-major matrices, booleans, copies and a cast with a run-time offset") {
  source s;
  const glsl_type* matrix = glsl_explicit_matrix_type(glsl_matrix_type(GLSL_TYPE_FLOAT, 3, 2), 8, true);
  const glsl_type* type = source::structure({{glsl_bool_type(), 0}, {matrix, 8}});
  nir_deref_instr* root = s.block(resource_kind::ssbo, type, reach::cast, s.input(0));
  nir_deref_instr* local =
      nir_build_deref_var(&s.b, nir_local_variable_create(s.b.impl, glsl_get_bare_type(type), "local"));
  nir_copy_deref(&s.b, local, root);
  s.output(0, nir_load_deref(&s.b, nir_build_deref_array_imm(&s.b, nir_build_deref_struct(&s.b, local, 1), 1)));
  s.output(1, nir_b2i32(&s.b, nir_load_deref(&s.b, nir_build_deref_struct(&s.b, root, 0))));
  REQUIRE(lower_all(s.b.shader));

  kit::state io = kit::conformance_cases().front().runs.front();
  io.storage = test::offsets(64);
  io.inputs[0].indices[0] = 16;
  CHECK_EMPTY(s.run(io));
  CHECK(io.outputs == std::array<kit::words4, 2>{{{28, 36, 44}, {1}}});
}

TEST_CASE("every use of a UBO is renumbered, once") {
  source s;
  nir_variable* declared = nir_variable_create(s.b.shader, nir_var_mem_ubo, glsl_uint_type(), "ubo");
  nir_def* loaded = nir_load_deref(&s.b, s.block(resource_kind::ubo, glsl_uint_type(), reach::cast, s.word(4)));
  nir_def* row = s.intrinsic(nir_intrinsic_load_ubo_vec4, {s.input(0), s.word(1)}, 1);
  nir_intrinsic_set_base(s.last, 2);
  s.output(0, nir_vec3(&s.b, loaded, row, s.intrinsic(nir_intrinsic_get_ubo_size, {s.word(0)}, 1)));
  nir::shader<> shader{s.b.shader};
  CHECK_FALSE(lower(shader, lower_uniforms{}).changed);
  CHECK_FALSE(s.b.shader->info.first_ubo_is_default_ubo);

  for (int run = 0; run < 2; ++run) {
    s.output(1, s.intrinsic(nir_intrinsic_load_uniform, {s.word(1)}, 1));
    REQUIRE(lower(shader, lower_uniforms{}));
  }
  REQUIRE(lower_all(s.b.shader));
  CHECK(declared->data.binding == 1);
  CHECK(s.b.shader->info.num_ubos == 1);
  CHECK(exec_list_length(&s.b.shader->variables) == 2);

  kit::state io = kit::conformance_cases().front().runs.front();
  io.constants = test::offsets(80);
  io.tints = test::bytes_of({0, 0, 0, 0, 77});
  CHECK_EMPTY(s.run(io));
  CHECK(io.outputs == std::array<kit::words4, 2>{{{4, 48, 80}, {77}}});
}

TEST_CASE("16-bit linear sampling is valid, and added branches invalidate dominance") {
  const source s({"", {{kit::action::sample_image, resource_kind::image, {}, f32.with_lanes(4)}}}, reach::variable);
  nir_foreach_instr(each, nir_start_block(s.b.impl)) {
    if (each->type != nir_instr_type_tex) continue;
    nir_instr_as_tex(each)->dest_type = nir_type_float16;
    nir_instr_as_tex(each)->def.bit_size = 16;
  }
  REQUIRE(lower_all(s.b.shader));
  nir_sweep(s.b.shader);
  nir_validate_shader(s.b.shader, "after lowering");
  CHECK((s.b.impl->valid_metadata & nir_metadata_dominance) == 0);
}

TEST_CASE("another image op is refused, and the shader stays as it was") {
  source s({"", {{kit::action::load, resource_kind::ssbo, {{0}}}}}, reach::cast);
  s.intrinsic(nir_intrinsic_image_samples, {s.word(0)}, 1);
  const std::string before = nir_shader_as_str(s.b.shader, s.b.shader);
  CHECK_CONTAINS(lower_all(s.b.shader).diagnostics.at(0).text(), "image_samples");
  CHECK(nir_shader_as_str(s.b.shader, s.b.shader) == before);
}
