// The adapter for Mesa's NIR, from Mesa 23.3 to 24.3. For images, give `lower_images` the CDNA preset.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "shlower/adapters/nir/decode_buffers.hpp"
#include "shlower/adapters/nir/emitter.hpp"
#include "shlower/host/traits.hpp"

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

  static constexpr capability_set capabilities{
      capability::branches,       capability::vector_alu, capability::native_alu,    capability::scopes,
      capability::entry_cursor,   capability::sums,       capability::numbered_ubos, capability::instruction_text,
      capability::prepared_steps, capability::overwriting};
  explicit ir_traits(nir::shader<Pages>& shader) : emitter(shader.nir, images), shader_(shader), nir_(shader.nir) {}

  void for_each_instruction(auto&& visit) {
    nir_foreach_function_impl(function, nir_) {
      ++here_.function;
      lists_ = 0;
      walk(function->body, function->structured, visit);
    }
  }
  scope scope_of(instruction /*being visited*/) const { return here_; }
  static void retain(value operand) { nir::detail::instruction_store::retain(operand.def()); }

  SHLOWER_INLINE void decode(instruction at, auto&& found) {
    if (at->type == nir_instr_type_tex) return images.decode(*nir_instr_as_tex(at), found);
    nir_intrinsic_instr& call = *nir_instr_as_intrinsic(at);
    nir::detail::image_decoder::is_image_op(call) ? images.decode(call, found) : buffers.decode(call, found);
  }

  SHLOWER_INLINE static std::optional<std::uint64_t> as_constant(value operand) { return operand.as_constant(); }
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
      if (function != b_.impl) begin_function(function);
    }
    b_.cursor = nir_before_instr(at);
  }

  using emitter::emit;
  value emit(const read_page_address<value>& op) requires std::invocable<Pages&, nir_builder*, page> {
    return shader_.page_address(&b_, op.which);
  }

  SHLOWER_INLINE void replace(instruction at, value with) { store_.replace(at, whole(with)); }
  void remove(instruction at) { store_.erase(at); }

  void finish() {
    store_.finish();
    if (shifts_ubos_) move_ubos_up();
    if (default_rows_ != 0) declare_default_block();
    nir_foreach_function_impl(function, nir_) {
      nir_metadata_preserve(
          function, adds_branches() ? nir_metadata_none
                                    : static_cast<nir_metadata>(nir_metadata_block_index | nir_metadata_dominance));
    }
  }

 private:
  // What comes earlier in a list of blocks dominates the rest of it, so each list is a scope. That needs no metadata.
  void walk(exec_list& list, bool is_structured, auto& visit) {
    const std::uint32_t enter = ++lists_;
    const std::uint32_t leave = enter + nested_lists(list);
    foreach_list_typed(nir_cf_node, node, node, &list) {
      if (node->type != nir_cf_node_block) {
        for (exec_list* inner : lists_in(node)) walk(*inner, true, visit);
        continue;
      }
      here_.enter = is_structured ? enter : ++lists_;
      here_.leave = is_structured ? leave : here_.enter;
      for (exec_node* at = nir_cf_node_as_block(node)->instr_list.head_sentinel.next; at->next; at = at->next) {
        nir_instr* each = exec_node_data(nir_instr, at, node);
        if (each->type == nir_instr_type_intrinsic || each->type == nir_instr_type_tex) {
          nir::detail::instruction_store::forget_uses(each);
          visit(each);
        } else if (each->type == nir_instr_type_deref) {
          nir::detail::prefetch_after(each);
          store_.ubo_casts += nir::detail::instruction_store::is_ubo_cast(nir_instr_as_deref(each)) ? 1 : 0;
        }
      }
    }
  }

  static std::array<exec_list*, 2> lists_in(nir_cf_node* node) {
    if (node->type == nir_cf_node_if) return {&nir_cf_node_as_if(node)->then_list, &nir_cf_node_as_if(node)->else_list};
    return {&nir_cf_node_as_loop(node)->body, &nir_cf_node_as_loop(node)->continue_list};
  }

  static std::uint32_t nested_lists(exec_list& list) {
    std::uint32_t count = 0;
    foreach_list_typed(nir_cf_node, node, node, &list) {
      if (node->type == nir_cf_node_block) continue;
      for (exec_list* inner : lists_in(node)) count += 1 + nested_lists(*inner);
    }
    return count;
  }

  void move_ubos_up() {
    nir_foreach_variable_with_modes(variable, nir_, nir_var_mem_ubo) {
      ++variable->data.binding;
      if (variable->data.driver_location != UINT32_MAX) ++variable->data.driver_location;
      const bool is_array_of_blocks =
          glsl_type_is_array(variable->type) && glsl_without_array(variable->type) == variable->interface_type;
      if (is_array_of_blocks) ++variable->data.location;
    }
    ++nir_->info.num_ubos;

    if (store_.ubo_casts == 0) return;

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
  scope here_;
  std::uint32_t lists_ = 0;  // of this function, so far
  nir_block* block_ = nullptr;
  unsigned default_rows_ = 0;
  bool shifts_ubos_ = false;
};
static_assert(shlower::check_traits<shlower::nir::shader<>>());
