// Copies, links and erases the commonest instructions. NIR's own functions for that serve every kind of
// instruction, and would take most of a run's time.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "shlower/adapters/nir/shader.hpp"

namespace shlower::nir::detail {

// An instruction as Mesa's constructor made it, without its sources. So it has every field of any version.
template <class Instruction>
struct instruction_model {
  alignas(Instruction) std::array<std::byte, sizeof(Instruction)> bytes;

  static instruction_model of(const Instruction* made) {
    instruction_model model{};
    std::memcpy(model.bytes.data(), made, sizeof(Instruction));
    return model;
  }
};

// Mesa hands out each slab from its start, so what lies further on is likely to be wanted soon.
SHLOWER_INLINE inline void prefetch_after(const void* at) {
  SHLOWER_UNROLL
  for (const unsigned ahead : {3072U, 3136U, 3200U}) SHLOWER_PREFETCH(reinterpret_cast<std::uintptr_t>(at) + ahead);
}

class instruction_store {
 public:
  nir_builder& builder() { return b_; }
  void begin_function() { first_added_ = b_.impl->ssa_alloc; }

  // A copy of the model at the cursor, with `tail_bytes` for the caller to fill.
  template <class Instruction>
  SHLOWER_INLINE Instruction* stamp(const instruction_model<Instruction>& model, std::size_t tail_bytes) {
    auto* made = static_cast<Instruction*>(allocate(sizeof(Instruction) + tail_bytes));
    std::memcpy(static_cast<void*>(made), model.bytes.data(), sizeof(Instruction));
    made->def.parent_instr = &made->instr;
    made->def.index = b_.impl->ssa_alloc++;
    list_inithead(&made->def.uses);
    if (b_.cursor.option == nir_cursor_before_instr) [[likely]] {
      made->instr.block = b_.cursor.instr->block;
      exec_node_insert_node_before(&b_.cursor.instr->node, &made->instr.node);
    } else if (b_.cursor.option == nir_cursor_after_instr) {
      made->instr.block = b_.cursor.instr->block;
      exec_node_insert_after(&std::exchange(b_.cursor.instr, &made->instr)->node, &made->instr.node);
    } else {
      insert_at_edge(made->instr);
    }
    return made;
  }

  SHLOWER_INLINE static void use(nir_instr& user, nir_src& source, nir_def* def) {
    source.ssa = def;
    nir_src_set_parent_instr(&source, &user);
    list_addtail(&source.use_link, &def->uses);
  }
  SHLOWER_INLINE void release(const nir_src& source) {
    if (unlink(source)) erase_dead(source.ssa);
  }

  // An instruction whose result is an operand that the engine holds has to outlast its replacement.
  SHLOWER_INLINE static void forget_uses(nir_instr* at) { at->pass_flags = 0; }
  SHLOWER_INLINE static void retain(nir_def* operand) { operand->parent_instr->pass_flags = 1; }

  SHLOWER_INLINE void replace(nir_instr* old, nir_def* with) {
    nir_def* result = old->type == nir_instr_type_tex ? &nir_instr_as_tex(old)->def : &nir_instr_as_intrinsic(old)->def;
    const bool is_retained = old->pass_flags != 0;
    is_retained ? void(replaced_.emplace_back(result, with)) : move_uses(result, with);
    erase(old, !is_retained);
  }

  // Also erases the derefs, constants and arithmetic that only it used.
  SHLOWER_INLINE void erase(nir_instr* old, bool is_spare = true) {
    exec_node_remove(&old->node);
    if (old->type == nir_instr_type_tex) {
      nir_tex_instr* texture = nir_instr_as_tex(old);
      for (nir_tex_src& source : std::span(texture->src, texture->num_srcs)) release(source.src);
      if (is_spare) add_spare(old, sizeof(*texture));
      return;
    }
    nir_intrinsic_instr* call = nir_instr_as_intrinsic(old);
    const std::span sources(call->src, nir_intrinsic_infos[call->intrinsic].num_srcs);
    for (nir_src& source : sources) release(source);
    if (is_spare) add_spare(old, sizeof(*call) + sources.size_bytes());
  }

  // Memory that held an instruction of that size.
  SHLOWER_INLINE void add_spare(nir_instr* old, std::size_t bytes) {
    const std::size_t size = std::min(bytes / granule, spares_.size() - 1);
    old->block = reinterpret_cast<nir_block*>(std::exchange(spares_[size], old));
    spare_sizes_ |= 1U << size;
  }

  void finish() {
    for (std::size_t i = replaced_.size(); i-- != 0;) move_uses(replaced_[i].first, replaced_[i].second);
    first_added_ = UINT32_MAX;
    for (nir_def* each : unused_for_now_) {
      if (each->parent_instr->node.next && list_is_empty(&each->uses)) erase_dead(each);
    }
  }

  static bool is_ubo_cast(const nir_deref_instr* deref) {
    return deref->deref_type == nir_deref_type_cast && nir_deref_mode_may_be(deref, nir_var_mem_ubo);
  }
  std::size_t ubo_casts = 0;  // that are left

 private:
  static constexpr std::size_t granule = 8;

  // Returns whether that was its value's last use.
  SHLOWER_INLINE static bool unlink(const nir_src& source) {
    list_head* before = source.use_link.prev;
    list_head* after = source.use_link.next;
    before->next = after;
    after->prev = before;
    return before == after;
  }

  // A chain of derefs goes in one loop.
  SHLOWER_NOINLINE void erase_dead(nir_def* def) {
    for (;;) {
      if (def->index >= first_added_) return unused_for_now_.push_back(def);  // the engine may hand it out again
      nir_instr* at = def->parent_instr;
      if (at->type != nir_instr_type_deref) return erase_arithmetic(at);
      nir_deref_instr* deref = nir_instr_as_deref(at);
      exec_node_remove(&at->node);
      add_spare(at, sizeof(*deref));
      if (deref->deref_type == nir_deref_type_var) return;
      if (deref->deref_type == nir_deref_type_array || deref->deref_type == nir_deref_type_ptr_as_array)
        release(deref->arr.index);
      ubo_casts -= is_ubo_cast(deref) ? 1 : 0;
      if (!unlink(deref->parent)) return;
      def = deref->parent.ssa;
    }
  }

  SHLOWER_INLINE void erase_arithmetic(nir_instr* at) {
    if (at->type != nir_instr_type_load_const && at->type != nir_instr_type_alu && at->type != nir_instr_type_undef)
      return;
    exec_node_remove(&at->node);
    if (at->type == nir_instr_type_load_const)
      return add_spare(at, sizeof(nir_load_const_instr) + sizeof(nir_const_value));
    if (at->type == nir_instr_type_undef) return;
    nir_alu_instr* arithmetic = nir_instr_as_alu(at);
    const std::span sources(arithmetic->src, nir_op_infos[arithmetic->op].num_inputs);
    for (nir_alu_src& source : sources) release(source.src);
    add_spare(at, sizeof(*arithmetic) + sources.size_bytes());
  }

  // The smallest spare that is large enough, or else new memory.
  SHLOWER_INLINE void* allocate(std::size_t bytes) {
    const std::size_t least = (bytes + granule - 1) / granule;
    const std::uint32_t fitting = least < spares_.size() ? spare_sizes_ >> least : 0;
    if (fitting == 0) return gc_alloc_size(b_.shader->gctx, bytes, alignof(nir_const_value));
    const std::size_t size = least + static_cast<unsigned>(std::countr_zero(fitting));
    nir_instr* spare = spares_[size];
    spares_[size] = reinterpret_cast<nir_instr*>(spare->block);
    if (!spares_[size]) spare_sizes_ &= ~(1U << size);
    return spare;
  }

  SHLOWER_NOINLINE void insert_at_edge(nir_instr& made) {
    const nir_cursor here = std::exchange(b_.cursor, nir_after_instr(&made));
    made.block = here.block;
    if (here.option == nir_cursor_before_block) return exec_list_push_head(&here.block->instr_list, &made.node);
    exec_list_push_tail(&here.block->instr_list, &made.node);
  }

  SHLOWER_INLINE static void move_uses(nir_def* from, nir_def* to) {
    nir_foreach_use_including_if(each, from) each->ssa = to;
    list_splicetail(&from->uses, &to->uses);
  }

  nir_builder b_{};
  unsigned first_added_ = 0;
  std::uint32_t spare_sizes_ = 0;
  std::array<nir_instr*, 32> spares_{};  // by size, each a list through `block`
  std::vector<nir_def*> unused_for_now_;
  std::vector<std::pair<nir_def*, nir_def*>> replaced_;
};

}  // namespace shlower::nir::detail
