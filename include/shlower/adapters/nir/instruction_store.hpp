// Makes, links and erases the commonest instructions. NIR's own functions for that serve every kind of
// instruction, and would take most of a run's time.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "shlower/adapters/nir/shader.hpp"
#include "shlower/data/inlining.hpp"
#include "shlower/data/type.hpp"

namespace shlower::nir::detail {

class instruction_store {
 public:
  explicit instruction_store(nir_builder& b) : b_(b) {}

  void begin_function() { first_added_ = b_.impl->ssa_alloc; }

  // All but its header is left for the caller to fill, and so are the `Tail`s after it.
  template <class Instruction, class Tail>
  Instruction* make(nir_instr_type kind, std::size_t tails) {
    const std::size_t bytes = sizeof(Instruction) + tails * sizeof(Tail);
    void* memory = nullptr;
    std::vector<spare>& from =
        kind == nir_instr_type_load_const && !spare_constants_.empty() ? spare_constants_ : spare_;
    if (!from.empty() && from.back().bytes >= bytes) {
      memory = from.back().memory;
      from.pop_back();
    } else {
      memory = gc_alloc_size(b_.shader->gctx, bytes, alignof(nir_const_value));
    }
    auto* made = static_cast<Instruction*>(memory);
    made->instr = {};
    made->instr.type = kind;
    return made;
  }

  static void use(nir_instr& user, nir_src& source, nir_def* def) {
    source.ssa = def;
    nir_src_set_parent_instr(&source, &user);
    list_addtail(&source.use_link, &def->uses);
  }

  nir_def* define(nir_instr& at, nir_def& def, type of) const {
    def.parent_instr = &at;
    list_inithead(&def.uses);
    def.index = b_.impl->ssa_alloc++;
    def.num_components = of.lanes;
    def.bit_size = of.bits;
    def.divergent = true;
    return &def;
  }

  // At the cursor, which moves past it.
  SHLOWER_INLINE void insert(nir_instr& made) {
    const nir_cursor here = b_.cursor;
    b_.cursor = nir_after_instr(&made);
    made.block = nir_cursor_current_block(here);
    if (here.option == nir_cursor_after_instr) return exec_node_insert_after(&here.instr->node, &made.node);
    if (here.option == nir_cursor_before_instr) return exec_node_insert_node_before(&here.instr->node, &made.node);
    if (here.option == nir_cursor_before_block) return exec_list_push_head(&here.block->instr_list, &made.node);
    exec_list_push_tail(&here.block->instr_list, &made.node);
  }

  // Also erases the derefs, constants and arithmetic that only it used.
  void erase(nir_instr* old) {
    exec_node_remove(&old->node);
    if (old->type == nir_instr_type_intrinsic) {
      nir_intrinsic_instr* call = nir_instr_as_intrinsic(old);
      const std::span sources(call->src, nir_intrinsic_infos[call->intrinsic].num_srcs);
      for (nir_src& source : sources) release(source);
      spare_.push_back({old, sizeof(*call) + sources.size_bytes()});
    } else if (old->type == nir_instr_type_deref) {
      nir_deref_instr* deref = nir_instr_as_deref(old);
      if (deref->deref_type == nir_deref_type_array || deref->deref_type == nir_deref_type_ptr_as_array)
        release(deref->arr.index);
      if (deref->deref_type != nir_deref_type_var) release(deref->parent);
      spare_.push_back({old, sizeof(*deref)});
    } else if (old->type == nir_instr_type_load_const) {
      spare_constants_.push_back({old, sizeof(nir_load_const_instr) + sizeof(nir_const_value)});
    } else {
      // Arithmetic is not used as a spare, since the builder may remember its address.
      const auto release_source = [](nir_src* source, void* self) {
        static_cast<instruction_store*>(self)->release(*source);
        return true;
      };
      nir_foreach_src(old, release_source, this);
    }
  }

  void finish() {
    first_added_ = UINT32_MAX;
    for (nir_def* each : unused_for_now_) {
      if (each->parent_instr->node.next && nir_def_is_unused(each)) erase(each->parent_instr);
    }
  }

 private:
  struct spare {
    void* memory;
    std::size_t bytes;
  };

  void release(nir_src& source) {
    list_del(&source.use_link);
    if (!nir_def_is_unused(source.ssa)) return;
    const nir_instr_type kind = source.ssa->parent_instr->type;
    if (kind != nir_instr_type_deref && kind != nir_instr_type_load_const && kind != nir_instr_type_alu &&
        kind != nir_instr_type_undef) {
      return;
    }
    // The builder may hand out what it has added again.
    source.ssa->index < first_added_ ? erase(source.ssa->parent_instr) : unused_for_now_.push_back(source.ssa);
  }

  nir_builder& b_;
  unsigned first_added_ = 0;
  std::vector<spare> spare_;
  std::vector<spare> spare_constants_;  // too small for anything else
  std::vector<nir_def*> unused_for_now_;
};

}  // namespace shlower::nir::detail
