#include "nir_import.hpp"

#include <compiler/spirv/nir_spirv.h>

#include <cstring>
#include <map>
#include <spirv/unified1/spirv.hpp>

#include "nir_workload.hpp"

extern "C" gl_shader_stage vtn_stage_for_execution_model(spv::ExecutionModel model);

namespace bench {
namespace {

nir_shader* translate([[maybe_unused]] std::span<const std::uint32_t> module) {
#ifdef SHLOWER_HAS_MESA_SPIRV
  static const nir_shader_compiler_options compiler{};
  spirv_to_nir_options options{};
  std::memset(&options.caps, 1, sizeof options.caps);
  options.ubo_addr_format = options.ssbo_addr_format = nir_address_format_32bit_index_offset;
  options.phys_ssbo_addr_format = options.global_addr_format = options.constant_addr_format =
      nir_address_format_64bit_global;
  options.push_const_addr_format = options.shared_addr_format = options.task_payload_addr_format =
      options.temp_addr_format = nir_address_format_32bit_offset;
  options.skip_os_break_in_debug_build = true;
  for (std::size_t at = 5; at + 3 < module.size() && module[at] >> 16 != 0; at += module[at] >> 16) {
    if ((module[at] & spv::OpCodeMask) != spv::OpEntryPoint) continue;
    return spirv_to_nir(module.data(), module.size(), nullptr, 0,
                        vtn_stage_for_execution_model(static_cast<spv::ExecutionModel>(module[at + 1])),
                        reinterpret_cast<const char*>(&module[at + 3]), &options, &compiler);
  }
#endif
  return nullptr;
}

void inline_into_entry_point(nir_shader* shader) {
  nir_lower_variable_initializers(shader, nir_var_function_temp);
  nir_lower_returns(shader);
  nir_inline_functions(shader);
  nir_copy_prop(shader);
  nir_opt_deref(shader);
  nir_remove_non_entrypoints(shader);
  nir_lower_variable_initializers(shader, nir_var_all);
  nir_split_var_copies(shader);
  nir_split_per_member_structs(shader);
  nir_lower_var_copies(shader);
  nir_lower_global_vars_to_local(shader);
}

// What a pipeline layout would do. A buffer is `(number, offset)`, and each binding has room for an array.
using binding_order = std::map<std::pair<unsigned, unsigned>, std::size_t>;

bool number_buffer(nir_builder* b, nir_intrinsic_instr* found, void* bindings) {
  b->cursor = nir_before_instr(&found->instr);
  nir_def* buffer = nullptr;
  if (found->intrinsic == nir_intrinsic_vulkan_resource_index) {
    auto& order = *static_cast<binding_order*>(bindings);
    const std::size_t place =
        order.try_emplace({nir_intrinsic_desc_set(found), nir_intrinsic_binding(found)}, order.size()).first->second;
    buffer = nir_vec2(b, nir_iadd_imm(b, found->src[0].ssa, 16 * place), nir_imm_int(b, 0));
  } else if (found->intrinsic == nir_intrinsic_vulkan_resource_reindex) {
    buffer = nir_vec2(b, nir_iadd(b, nir_channel(b, found->src[0].ssa, 0), found->src[1].ssa), nir_imm_int(b, 0));
  } else if (found->intrinsic == nir_intrinsic_load_vulkan_descriptor) {
    buffer = found->src[0].ssa;
  } else {
    return false;
  }
  // An acceleration structure is a scalar, and no buffer.
  if (found->def.num_components != 2) return true;
  nir_def_rewrite_uses(&found->def, buffer);
  nir_instr_remove(&found->instr);
  return true;
}

}  // namespace

nir_shader* import_spirv(std::span<const std::uint32_t> module) {
  nir_shader* shader = translate(module);
  if (!shader) return nullptr;
  inline_into_entry_point(shader);
  binding_order bindings;
  nir_shader_intrinsics_pass(shader, number_buffer, nir_metadata_none, &bindings);
  for (bool changed = true; changed;) {
    changed = nir_lower_vars_to_ssa(shader);
    optimize(shader);
    changed |= nir_opt_remove_phis(shader);
    changed |= nir_opt_dead_cf(shader);
    changed |= nir_opt_deref(shader);
  }
  nir_remove_dead_variables(shader, nir_var_function_temp, nullptr);
  nir_validate_shader(shader, "after importing");
  return shader;
}

bool has_buffer_references(nir_shader* shader) {
  constexpr auto buffers = static_cast<nir_variable_mode>(nir_var_mem_ubo | nir_var_mem_ssbo);
  nir_foreach_block(block, nir_shader_get_entrypoint(shader)) {
    nir_foreach_instr(each, block) {
      if (each->type == nir_instr_type_deref && nir_deref_mode_is_in_set(nir_instr_as_deref(each), buffers))
        return true;
    }
  }
  return false;
}

}  // namespace bench
