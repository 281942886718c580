// The adapter for Mesa's NIR, as of Mesa 23.3. For images, give `lower_images` the CDNA preset.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shlower/adapters/nir/decode_buffers.hpp"
#include "shlower/adapters/nir/emitter.hpp"
#include "shlower/core/traits.hpp"

namespace shlower::nir::detail {

// A base class, so that it is constructed before the emitter.
struct decoders {
  buffer_decoder buffers;
  image_decoder images;
};

}  // namespace shlower::nir::detail

template <class Pages>
struct shlower::ir_traits<shlower::nir::shader<Pages>> : private nir::detail::decoders, nir::detail::emitter {
  using instruction = nir_instr*;
  using value = nir::detail::value;

  explicit ir_traits(nir::shader<Pages>& shader) : emitter(images), shader_(shader), nir_(shader.nir) {}

  void for_each_instruction(auto&& visit) {
    nir_foreach_function_impl(function, nir_) {
      nir_metadata_require(function, nir_metadata_dominance);
      functions_.push_back(function);
      nir_foreach_block(block, function) {
        nir_foreach_instr(each, block) {
          if (each->type == nir_instr_type_intrinsic || each->type == nir_instr_type_tex) visit(each);
        }
      }
    }
  }

  scope scope_of(instruction at) const {
    return {static_cast<std::uint32_t>(functions_.size()), at->block->dom_pre_index, at->block->dom_post_index};
  }

  void decode(instruction at, auto&& found) {
    if (at->type == nir_instr_type_tex) return images.decode(*nir_instr_as_tex(at), found);
    nir_intrinsic_instr& call = *nir_instr_as_intrinsic(at);
    nir::detail::image_decoder::is_image_op(call) ? images.decode(call, found) : buffers.decode(call, found);
  }

  static std::optional<std::uint64_t> as_constant(value operand) {
    return nir_scalar_is_const(operand.scalar()) ? std::optional(nir_scalar_as_uint(operand.scalar())) : std::nullopt;
  }

  static std::optional<sum<value>> as_sum(value operand) {
    const nir_scalar whole = operand.scalar();
    for (unsigned side = 0; side < 2 && nir_scalar_is_alu(whole) && nir_scalar_alu_op(whole) == nir_op_iadd; ++side) {
      const nir_scalar added = nir_scalar_chase_alu_src(whole, side);
      const nir_scalar rest = nir_scalar_chase_alu_src(whole, 1 - side);
      if (nir_scalar_is_const(added) && !nir_scalar_is_const(rest) && rest.comp < value::lane_limit) {
        return sum<value>{{rest.def, rest.comp}, static_cast<std::uint32_t>(nir_scalar_as_uint(added))};
      }
    }
    return std::nullopt;
  }

  static std::string describe(instruction at) {
    char* printed = nir_instr_as_str(at, nullptr);
    std::string text = printed;
    ralloc_free(printed);
    return text;
  }

  std::optional<declared_block> find_default_block() const {
    return nir_->info.first_ubo_is_default_ubo ? std::optional(declared_block{}) : std::nullopt;
  }
  void shift_ubos() { shifts_ubos_ = true; }
  std::uint32_t declare(const default_block& block) {
    default_rows_ = static_cast<unsigned>(
        round_up(std::max<std::uint64_t>(block.size, std::uint64_t{nir_->num_uniforms} * block.unit_bytes), row_bytes) /
        row_bytes);
    return 0;
  }

  void insert_before(instruction at) {
    if (std::exchange(block_, at->block) != at->block) {
      nir_function_impl* function = nir_cf_node_get_function(&at->block->cf_node);
      if (function != builder()->impl) begin_function(function);
    }
    builder()->cursor = nir_before_instr(at);
  }

  using emitter::emit;
  value emit(const read_page_address<value>& op) requires std::invocable<Pages&, nir_builder*, page> {
    return shader_.page_address(builder(), op.which);
  }

  void replace(instruction at, value with) {
    nir_def_rewrite_uses(nir_instr_def(at), whole(with));
    remove(at);
  }
  void remove(instruction at) { store().erase(at); }

  void finish() {
    store().finish();
    if (shifts_ubos_) move_ubos_up();
    if (default_rows_ != 0) declare_default_block();
    for (nir_function_impl* function : functions_) {
      nir_metadata_preserve(
          function, adds_branches() ? nir_metadata_none
                                    : static_cast<nir_metadata>(nir_metadata_block_index | nir_metadata_dominance));
    }
  }

 private:
  void move_ubos_up() {
    nir_foreach_variable_with_modes(variable, nir_, nir_var_mem_ubo) {
      ++variable->data.binding;
      if (variable->data.driver_location != UINT32_MAX) ++variable->data.driver_location;
      const bool is_array_of_blocks =
          glsl_type_is_array(variable->type) && glsl_without_array(variable->type) == variable->interface_type;
      if (is_array_of_blocks) ++variable->data.location;
    }
    ++nir_->info.num_ubos;

    // Derefs that were not lowered have the number in the cast that they start at.
    const auto move_cast = [](nir_builder* b, nir_instr* at, void* /*state*/) {
      nir_deref_instr* cast = at->type == nir_instr_type_deref ? nir_instr_as_deref(at) : nullptr;
      if (!cast || cast->deref_type != nir_deref_type_cast || !nir_deref_mode_is(cast, nir_var_mem_ubo) ||
          nir_deref_instr_parent(cast) || cast->def.num_components != 2 || cast->def.bit_size != 32) {
        return false;
      }
      b->cursor = nir_before_instr(at);
      nir_src_rewrite(&cast->parent, nir_iadd(b, cast->parent.ssa, nir_imm_ivec2(b, 1, 0)));
      return true;
    };
    nir_shader_instructions_pass(nir_, move_cast, nir_metadata_all, nullptr);
  }

  void declare_default_block() {
    nir_variable* block = nullptr;
    nir_foreach_variable_with_modes(variable, nir_, nir_var_mem_ubo) {
      if (variable->data.binding == 0) block = variable;
    }
    if (block && (!glsl_type_is_array(block->type) || glsl_get_length(block->type) >= default_rows_)) return;
    const glsl_type* rows = glsl_array_type(glsl_vec4_type(), default_rows_, row_bytes);
    if (!block) block = nir_variable_create(nir_, nir_var_mem_ubo, rows, "default_block");
    const glsl_struct_field field(rows, "rows");
    block->type = rows;
    block->interface_type = glsl_interface_type(&field, 1, GLSL_INTERFACE_PACKING_STD140, false, "default_block");
    block->data.explicit_binding = true;
    nir_->info.first_ubo_is_default_ubo = true;
  }

  nir::shader<Pages>& shader_;
  nir_shader* nir_;
  std::vector<nir_function_impl*> functions_;
  nir_block* block_ = nullptr;
  unsigned default_rows_ = 0;
  bool shifts_ubos_ = false;
};
static_assert(shlower::check_traits<shlower::nir::shader<>>());
