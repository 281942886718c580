// Puts the lowered module together: old variables give way to their views wherever they are named,
// and what was added goes into its section.
#pragma once

#include "shlower/adapters/spirv/transform/pointer_types.hpp"
#include "shlower/adapters/spirv/transform/uniform_structs.hpp"
#include "shlower/adapters/spirv/transform/unused_capabilities.hpp"

namespace shlower::spirv::detail {

class assembler {
 public:
  explicit assembler(context& c) : c_(c), module_(c.module), views_(c.views.finish()) {}

  words assemble() {
    c_.branches.finish(c_.views.form_of(resource_kind::image) == representation::unchanged);
    for (const dependent& each : c_.uses.dependents()) {
      if (!each.is_value && goes(each)) erase_definition(each.where.position);
    }
    remove_images_from_structs(c_);
    if (c_.shifts_ubos) shift_ubos();
    if (!c_.settings.keep.empty()) forget_counter_buffers();
    for (std::uint32_t index = 0; index < c_.variables.all().size(); ++index) replace_variable(index);
    if (c_.views.form_of(resource_kind::counter) != representation::unchanged ||
        c_.views.form_of(resource_kind::image) == representation::address)
      widen_barriers();
    if (c_.uses.pointer_variable() && c_.views.form_of(resource_kind::ssbo) != representation::unchanged)
      first_declaration_ = rewrite_pointer_types(c_);
    update_interfaces();
    move_non_semantic_instructions();
    insert_additions();

    if (module_.bound() > id_bound_limit) {
      module_.fail(error_code::limit_exceeded, "the lowered module would have an id bound above 4194303",
                   "renumber with spirv-opt --compact-ids, or split it");
    }
    if (module_.error()) return {};
    words out = c_.edits.apply(module_.all_words());
    out[3] = module_.bound();
    drop_unused_capabilities(out);
    return out;
  }

 private:
  std::span<const view> views_of(std::uint32_t index) const {
    return {std::ranges::lower_bound(views_, index, {}, &view::variable),
            std::ranges::upper_bound(views_, index, {}, &view::variable)};
  }

  // A pointer to an array of images in a loose uniform goes with either.
  bool goes(const dependent& each) const {
    if (c_.views.is_replaced(c_.variables[each.variable])) return true;
    return c_.variables[each.variable].splits != 0 && each.where.path != 0 &&
           c_.views.is_replaced(c_.variables[c_.uses.path_at(each.where.path).variable]);
  }

  // The index of the variable that this id names, if it is going.
  std::optional<std::uint32_t> replaced(std::uint32_t operand) const {
    const std::uint32_t path = c_.uses.path_of(id{operand});
    if (path == 0) return std::nullopt;
    const std::uint32_t index = c_.uses.path_at(path).variable;
    return c_.views.is_replaced(c_.variables[index]) ? std::optional(index) : std::nullopt;
  }

  // Each of the heirs gets a copy of the result's name and decorations.
  void erase_definition(std::uint32_t position, std::span<const view> heirs = {}, bool is_rebound = false) {
    c_.edits.erase(position, module_.at(position).size());
    module_.for_each_annotation(module_.at(position).id_at(2), [&](instruction note, std::uint32_t at) {
      const bool is_aliasing =
          note.opcode() == spv::OpDecorate && (note[2] == spv::DecorationRestrict || note[2] == spv::DecorationAliased);
      const bool is_place =
          note.opcode() == spv::OpDecorate && note[2] >= spv::DecorationBinding && note[2] <= spv::DecorationOffset;
      const bool is_stale =
          note.opcode() == spv::OpDecorateId || (is_place && is_rebound) || (is_aliasing && heirs.size() > 1);
      c_.edits.rewrite(at, note.size(), [&](words& out) {
        for (const view& heir : is_stale ? heirs.first(0) : heirs)
          append(out, note.opcode(), heir.result, note.from(2));
      });
    });
  }

  void replace_variable(std::uint32_t index) {
    const variable& old = c_.variables[index];
    const std::span<const view> heirs = views_of(index);
    const bool is_rebound = old.origin != origin::declared || old.kind == resource_kind::counter ||
                            (old.kind == resource_kind::ubo && c_.shifts_ubos);
    if (old.origin == origin::declared && c_.views.is_replaced(old)) erase_definition(old.position, heirs, is_rebound);
    for (const view& heir : heirs) {
      if (heirs.size() > 1) c_.added.decorate(heir.result, spv::DecorationAliased);
      if (!is_rebound || !old.at) continue;
      c_.added.decorate(heir.result, spv::DecorationDescriptorSet, old.at->set);
      c_.added.decorate(heir.result, spv::DecorationBinding, old.at->binding);
    }
  }

  // A buffer that is kept may name one that is not as its HLSL counter.
  void forget_counter_buffers() {
    module_.for_each_note([&](instruction note, std::uint32_t at) {
      if (note.opcode() == spv::OpDecorateId && note[2] == spv::DecorationCounterBuffer && replaced(note[3]))
        c_.edits.erase(at, note.size());
    });
  }

  void shift_ubos() {
    for (const std::uint32_t position : module_.layout().variables) {
      const instruction old = module_.at(position);
      const bool is_ubo =
          old[3] == spv::StorageClassUniform &&
          module_.decoration(without_arrays(module_, module_.pointee_of(old.id_at(2))), spv::DecorationBlock);
      if (!is_ubo || module_.decoration(old.id_at(2), spv::DecorationDescriptorSet).value_or(0) != 0) continue;
      if (const auto index = replaced(old[2])) {
        std::optional<binding_point>& at = c_.variables.edit(*index).at;
        if (at) ++at->binding;
        continue;
      }
      module_.for_each_annotation(old.id_at(2), [&](instruction note, std::uint32_t at) {
        if (note.opcode() == spv::OpDecorate && note[2] == spv::DecorationBinding)
          c_.edits.set_word(at + 3, note[3] + 1);
      });
    }
  }

  // A barrier on counters or on images, or an atomic that orders them, has to cover the buffers that now hold them.
  void widen_barriers() {
    const auto widen = [&](instruction each, std::uint32_t position, std::uint32_t operand) {
      const std::optional<std::uint64_t> old = module_.constant(each.id_at(operand));
      const std::uint32_t widened = c_.views.semantics(static_cast<std::uint32_t>(old.value_or(0)));
      if (old && widened != old) c_.edits.set_word(position + operand, word_of(c_.added.word(widened)));
    };
    module_.for_each_local([&](instruction each, std::uint32_t position) {
      const std::uint32_t opcode = each.opcode();
      if (opcode == spv::OpMemoryBarrier || opcode == spv::OpControlBarrier) widen(each, position, each.size() - 1);
      const std::uint32_t pointer = opcode == spv::OpAtomicStore ? 1 : 3;
      if (!is_atomic(opcode) || replaced(each[pointer])) return;
      widen(each, position, pointer + 2);
      if (opcode == spv::OpAtomicCompareExchange) widen(each, position, pointer + 3);
    });
  }

  // Whether an entry point that did not use the variable may now.
  bool serves_all(std::uint32_t index) const {
    const variable& each = c_.variables[index];
    return each.origin != origin::declared || each.table_address ||
           (each.kind == resource_kind::ssbo && c_.uses.pointer_variable());
  }

  // An entry point lists its inputs, and from SPIR-V 1.4 on every global that it uses.
  void update_interfaces() {
    words for_all;
    if (module_.spirv_version() >= version(1, 4)) {
      for (const view& each : views_) {
        if (serves_all(each.variable)) for_all.push_back(word_of(each.result));
      }
      for (const id flag : {c_.demoted, c_.helper_copy}) {
        if (flag != id::none) for_all.push_back(word_of(flag));
      }
    } else if (c_.helper == id::none) {
      return;
    }
    if (std::uint64_t{for_all.size()} * module_.layout().entry_points.size() > id_bound_limit)
      return module_.fail(error_code::limit_exceeded, "the entry points would list too many variables",
                          "split the module");
    for (const std::uint32_t position : module_.layout().entry_points) update_interface(position, for_all);
  }

  void update_interface(std::uint32_t position, const words& for_all) {
    const instruction entry = module_.at(position);
    const std::uint32_t first = std::min(entry.skip_string(3), entry.size());
    c_.edits.rewrite(position, entry.size(), [&](words& out) {
      const std::size_t start = out.size();
      out.push_back(spv::OpEntryPoint);
      append_operand(out, entry.from(1).first(first - 1));
      for (const std::uint32_t operand : entry.from(first)) {
        const std::optional<std::uint32_t> index = replaced(operand);
        if (!index) out.push_back(operand);
        if (!index || serves_all(*index)) continue;
        for (const view& heir : views_of(*index)) out.push_back(word_of(heir.result));
      }
      append_operand(out, for_all);
      const bool lacks_helper =
          entry[1] == spv::ExecutionModelFragment && std::ranges::count(entry.from(first), word_of(c_.helper)) == 0;
      if (c_.helper != id::none && lacks_helper) out.push_back(word_of(c_.helper));
      if (out.size() - start > max_instruction_words)
        module_.fail(error_code::limit_exceeded, "an entry point would list more than 65535 words",
                     "use fewer resources");
      close_instruction(out, start);
    });
  }

  // Debug information names variables, and so has to come after the new ones.
  void move_non_semantic_instructions() {
    constexpr std::uint32_t debug_global_variable = 18;
    constexpr std::uint32_t variable_operand = 12;
    for (const std::uint32_t position : module_.layout().global_ext_insts) {
      const instruction old = module_.at(position);
      const bool has_literals = set_of(module_, old) == instruction_set::opencl_debug_info;
      c_.operands.assign(old.from(1).begin(), old.from(1).end());
      for (std::uint32_t operand = 5; operand < old.size(); ++operand) {
        if (has_literals && (old[4] != debug_global_variable || operand != variable_operand)) continue;
        if (const auto index = replaced(old[operand])) c_.operands[operand - 1] = word_of(stand_in(*index, old));
      }
      c_.edits.erase(position, old.size());
      append(non_semantic_, old.opcode(), c_.operands);
    }
  }

  id stand_in(std::uint32_t index, instruction user) {
    constexpr std::uint32_t debug_info_none = 0;
    if (!views_of(index).empty()) return views_of(index).front().result;
    if (!is_debug_info(module_, user)) return c_.added.word(0);
    return c_.added.once(globals::key_of(spv::OpExtInst, user[3]), [&] {
      const id none = module_.new_id(spv::OpExtInst, user.id_at(1));
      append(non_semantic_, spv::OpExtInst, user[1], none, user[3], debug_info_none);
      return none;
    });
  }

  void insert_additions() {
    const module_index::landmarks& at = module_.layout();
    const globals::sections& added = c_.added.added();
    c_.edits.insert(at.capabilities_end, added.capabilities);
    c_.edits.insert(at.capabilities_end, added.extensions);
    c_.edits.insert(at.imports_end, added.imports);
    c_.edits.insert(at.globals, added.annotations);
    c_.edits.insert(at.globals, first_declaration_);
    c_.edits.insert(at.functions, added.declarations);
    c_.edits.insert(at.functions, non_semantic_);
    if (c_.added.has_needed(features::addresses))
      c_.edits.set_word(at.memory_model + 1, spv::AddressingModelPhysicalStorageBuffer64);
  }

  context& c_;
  module_index& module_;
  const std::vector<view>& views_;
  words first_declaration_;
  words non_semantic_;
};

}  // namespace shlower::spirv::detail
