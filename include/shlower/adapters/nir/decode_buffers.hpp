// Says what the intrinsics on UBOs, SSBOs and loose uniforms mean.
//
// A buffer's id plus its index is its number. A deref starts at a variable, whose binding is that
// number, or at a cast of (number, offset), as nir_address_format_32bit_index_offset has it.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "shlower/adapters/nir/vocabulary.hpp"
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/reference.hpp"
#include "shlower/ops/uniform.hpp"

namespace shlower::nir::detail {

inline std::optional<resource_kind> kind_of(const nir_deref_instr* deref) {
  if (nir_deref_mode_is(deref, nir_var_mem_ssbo)) return resource_kind::ssbo;
  return nir_deref_mode_is(deref, nir_var_mem_ubo) ? std::optional(resource_kind::ubo) : std::nullopt;
}

class buffer_decoder {
 public:
  SHLOWER_INLINE void decode(nir_intrinsic_instr& at, auto& found) {
    const auto source = [&](unsigned index) { return value(at.src[index].ssa); };
    const auto access = [&] { return access_of(nir_intrinsic_access(&at)); };
    const auto buffer = [&](unsigned index) SHLOWER_INLINE {
      resource<value> made;
      number_buffer(made, at.src[index].ssa, nir_intrinsic_has_access(&at) ? nir_intrinsic_access(&at) : 0);
      return made;
    };
    const auto align = [&] {
      return alignment{std::max(nir_intrinsic_align_mul(&at), 1U), nir_intrinsic_align_offset(&at)};
    };
    switch (at.intrinsic) {
      case nir_intrinsic_load_uniform: {
        const unsigned range = nir_intrinsic_range(&at);
        return found(load_uniform<value>{static_cast<std::uint32_t>(nir_intrinsic_base(&at)), source(0),
                                         type_of(at.def), range == UINT32_MAX ? 0 : range});
      }
      case nir_intrinsic_load_ubo:
        return found(load_ubo<value>{buffer(0), source(1), type_of(at.def), align(), access(),
                                     nir_intrinsic_range_base(&at), nir_intrinsic_range(&at)});
      case nir_intrinsic_load_ubo_vec4:
        return found(load_ubo_row<value>{buffer(0),
                                         source(1),
                                         type_of(at.def),
                                         nir_intrinsic_component(&at),
                                         {},
                                         access(),
                                         static_cast<std::uint32_t>(nir_intrinsic_base(&at))});
      case nir_intrinsic_get_ubo_size: return found(ubo_size<value>{buffer(0)});
      case nir_intrinsic_load_ssbo:
        return found(load_ssbo<value>{buffer(0), source(1), type_of(at.def), align(), access()});
      case nir_intrinsic_store_ssbo:
        return found(store_ssbo<value>{buffer(1), source(2), source(0), type_of(*at.src[0].ssa), align(), access(),
                                       write_mask(at)});
      case nir_intrinsic_ssbo_atomic:
      case nir_intrinsic_ssbo_atomic_swap:
        return found(atomic_ssbo<value>{buffer(0), source(1), update(at, 2), atomic_type(at), access()});
      case nir_intrinsic_load_deref:
      case nir_intrinsic_store_deref:
      case nir_intrinsic_deref_atomic:
      case nir_intrinsic_deref_atomic_swap:
      case nir_intrinsic_deref_buffer_array_length: return decode_deref(at, found);
      case nir_intrinsic_copy_deref: return decode_copy(at, found);
      default: return decode_other(at, found);
    }
  }

 private:
  SHLOWER_INLINE static void number_buffer(resource<value>& buffer, value number, unsigned access) {
    if (const auto bits = number.as_constant()) {
      buffer.id = static_cast<std::uint32_t>(*bits);
    } else {
      buffer = {0, number, 0, (access & ACCESS_NON_UNIFORM) != 0};
    }
  }

  static std::uint16_t write_mask(nir_intrinsic_instr& at) {
    return static_cast<std::uint16_t>(nir_intrinsic_write_mask(&at));
  }
  static type atomic_type(nir_intrinsic_instr& at) {
    return type_of(at.def, nir_atomic_op_type(nir_intrinsic_atomic_op(&at)));
  }

  static atomic_update<value> update(nir_intrinsic_instr& at, unsigned first) {
    const atomic_op op = atomic_of(nir_intrinsic_atomic_op(&at));
    if (op == atomic_op::compare_exchange) return {op, at.src[first + 1].ssa, at.src[first].ssa};
    return {op, at.src[first].ssa};
  }

  SHLOWER_INLINE static void index_by(path_step<value>& step, nir_scalar index) {
    if (nir_scalar_is_const(index) && (index.def->bit_size <= 32 || nir_scalar_as_uint(index) <= INT32_MAX)) {
      step.constant = static_cast<std::uint32_t>(nir_scalar_as_int(index));
    } else {
      step.index.emplace(index.def, index.comp);
      step.index_bits = index.def->bit_size;
    }
  }

  // Each of these returns false if the deref cannot be followed.

  // The steps are found last to first, and so fill their storage from its end.
  SHLOWER_NOINLINE bool follow(nir_deref_instr* whole, reference<value>& place, std::vector<path_step<value>>& steps) {
    path_step<value>* const end = steps.data() + steps.size();
    path_step<value>* first = end;
    bool has_dynamic_cast = false;
    for (nir_deref_instr* deref = whole;; --first) {
      if (first == steps.data()) {
        steps.resize(2 * steps.size() + 8);
        return follow(whole, place, steps);
      }
      path_step<value>& step = first[-1] = {};
      if (deref->deref_type == nir_deref_type_struct) {
        step.constant = deref->strct.index;
        deref = nir_instr_as_deref(deref->parent.ssa->parent_instr);
        continue;
      }
      nir_deref_instr* parent = nir_deref_instr_parent(deref);
      const bool picks_block = parent && parent->deref_type == nir_deref_type_var && glsl_type_is_array(parent->type) &&
                               deref->type == parent->var->interface_type;
      if (!parent || picks_block) {
        if (!(deref->deref_type == nir_deref_type_cast ? follow_cast(deref, place, step)
                                                       : follow_variable(deref, place)))
          return false;
        place.path = {step.cast ? first - 1 : first, end};
        // Behind a cast, only NIR's own record says how aligned a place is.
        if (has_dynamic_cast || step.index)
          nir_get_explicit_deref_align(whole, true, &place.align.multiple, &place.align.offset);
        return true;
      }
      if (deref->deref_type == nir_deref_type_array) {
        index_by(step, nir_get_scalar(deref->arr.index.ssa, 0));
      } else if (read_cast(deref, step)) {
        has_dynamic_cast = has_dynamic_cast || step.index;
      } else {
        return false;
      }
      deref = parent;
    }
  }

  bool read_cast(nir_deref_instr* deref, path_step<value>& step) {
    const bool steps_over = deref->deref_type == nir_deref_type_ptr_as_array;
    if (steps_over) index_by(step, nir_get_scalar(deref->arr.index.ssa, 0));
    const layout* content = steps_over || deref->deref_type == nir_deref_type_cast ? layouts_.of(deref->type) : nullptr;
    if (content) step.cast = layouts_.array(*content, steps_over ? nir_deref_instr_array_stride(deref) : 0);
    return content != nullptr;
  }

  bool follow_variable(nir_deref_instr* deref, reference<value>& place) {
    const nir_deref_instr* array = nir_deref_instr_parent(deref);
    const nir_variable& variable = *(array ? array : deref)->var;
    place.buffer.id = static_cast<std::uint32_t>(variable.data.binding);
    place.access.flags |= access_of(variable.data.access).flags;
    if (array) {
      if (deref->deref_type != nir_deref_type_array || deref->arr.index.ssa->bit_size != 32) return false;
      place.buffer = {place.buffer.id, deref->arr.index.ssa, glsl_get_length(array->type),
                      (place.access.host_bits & ACCESS_NON_UNIFORM) != 0};
    }
    return (place.root = layouts_.of(deref->type)) != nullptr;
  }

  SHLOWER_INLINE bool follow_cast(nir_deref_instr* cast, reference<value>& place, path_step<value>& start) {
    nir_def* address = cast->parent.ssa;
    if (nir_deref_instr_parent(cast)) return false;
    place.root = layouts_.of(cast->type);
    if (!place.root || address->num_components != 2 || address->bit_size != 32) return false;
    if (address->parent_instr->type == nir_instr_type_load_const) {
      const nir_const_value* known = nir_instr_as_load_const(address->parent_instr)->value;
      place.buffer.id = known[0].u32;
      if (known[1].u32 == 0) return true;
    }
    const auto lane = [&](unsigned index) SHLOWER_INLINE {
      const nir_scalar given = nir_get_scalar(address, index);
      const nir_scalar resolved = nir_scalar_is_alu(given) ? nir_scalar_chase_movs(given) : given;
      return resolved.comp < value::lane_limit ? resolved : given;
    };
    const nir_scalar number = lane(0);
    const nir_scalar offset = lane(1);
    number_buffer(place.buffer, value(number.def, number.comp), place.access.host_bits);
    index_by(start, offset);
    start.is_offset = true;
    if (start.index || start.constant != 0) start.cast = layouts_.array(*place.root, 1);
    return true;
  }

  // Fills the op's own place, which is too large to copy for each access.
  SHLOWER_INLINE bool locate(reference<value>& place, nir_deref_instr* deref, unsigned access, unsigned side = 0) {
    place.kind = *kind_of(deref);
    place.access = access_of(access);
    return follow(deref, place, steps_[side]);
  }

  static escape unfollowed(resource_kind kind) {
    return {{kind, 0},
            "the deref has no explicit layout, or starts at neither a variable nor a cast of (index, offset)",
            "give the types explicit layouts"};
  }

  void decode_deref(nir_intrinsic_instr& at, auto& found) {
    nir_deref_instr* deref = nir_src_as_deref(at.src[0]);
    if (!kind_of(deref)) return decode_other(at, found);
    const auto report = [&](auto op) {
      locate(op.place, deref, nir_intrinsic_access(&at)) ? found(op) : found(unfollowed(*kind_of(deref)));
    };
    switch (at.intrinsic) {
      case nir_intrinsic_load_deref: return report(load_reference<value>{});
      case nir_intrinsic_store_deref: return report(store_reference<value>{{}, at.src[1].ssa, write_mask(at)});
      case nir_intrinsic_deref_buffer_array_length: return report(array_length<value>{});
      default: return report(atomic_reference<value>{{}, update(at, 1), atomic_type(at)});
    }
  }

  SHLOWER_NOINLINE void decode_copy(nir_intrinsic_instr& at, auto& found) {
    std::array<copy_side<value>, 2> sides{{{at.src[0].ssa, {}, access_of(nir_intrinsic_dst_access(&at))},
                                           {at.src[1].ssa, {}, access_of(nir_intrinsic_src_access(&at))}}};
    for (unsigned i = 0; i < sides.size(); ++i) {
      nir_deref_instr* deref = nir_src_as_deref(at.src[i]);
      if (!kind_of(deref)) continue;
      if (!locate(sides[i].place.emplace(), deref, sides[i].access.host_bits, i)) return decode_other(at, found);
    }
    found(copy_reference<value>{sides[0], sides[1]});
  }

  SHLOWER_NOINLINE static void decode_other(nir_intrinsic_instr& at, auto& found) {
    for (unsigned i = 0; i < nir_intrinsic_infos[at.intrinsic].num_srcs; ++i) {
      const nir_deref_instr* deref = nir_src_as_deref(at.src[i]);
      if (deref && kind_of(deref)) found(escape{{*kind_of(deref), 0}});
    }
    if (at.intrinsic == nir_intrinsic_load_ssbo_block_intel || at.intrinsic == nir_intrinsic_store_ssbo_block_intel)
      found(escape{{resource_kind::ssbo, 0}});
  }

  layout_reader layouts_;
  std::array<std::vector<path_step<value>>, 2> steps_;
};

}  // namespace shlower::nir::detail
