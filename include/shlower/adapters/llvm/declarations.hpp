// Lists a module's resources for the passes, adds the globals that take their place, and retires them.
#pragma once

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include <bit>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "shlower/adapters/llvm/decoder.hpp"
#include "shlower/adapters/llvm/replace_base.hpp"
#include "shlower/host/diagnostic.hpp"
#include "shlower/ops/descriptor.hpp"
#include "shlower/ops/uniform.hpp"

namespace shlower::llvm_ir::detail {

class declarations {
 public:
  declarations(const shader& input, resource_list& resources, decoder& reader)
      : module_(input.module), options_(input.options), resources_(resources), reader_(reader) {}

  void for_each_resource(auto& found) {
    for (std::uint32_t id = 0; id < resources_.all().size(); ++id) {
      const buffer& each = resources_.all()[id];
      if (each.kind == resource_kind::ssbo) found(resource_declaration{each.kind, id});
      if (each.kind == resource_kind::uniform) found(declare_uniform(id));
    }
    count_slots();
    for (const resource_kind kind : {resource_kind::image, resource_kind::sampler}) {
      const std::uint32_t count = reader_.slot_counts[kind == resource_kind::image ? 0 : 1];
      if (count != 0) found(resource_declaration{kind, 0, count == heap_capacity ? 0 : count});
    }
  }

  // What keeps the module from being lowered, whatever the passes.
  void check(auto& refuse) const {
    const unsigned uniform_space = options_.uniform_space.value_or(0);
    if (options_.ssbo_space == 0 || options_.ubo_space == 0 || options_.uniform_space == 0U ||
        options_.ssbo_space == options_.ubo_space || uniform_space == options_.ssbo_space ||
        uniform_space == options_.ubo_space) {
      return refuse(refusal{error_code::invalid_option,
                            "each kind of resource needs an address space of its own, other than 0",
                            "name different ones"});
    }
    if (!std::has_single_bit(options_.ssbo_alignment))
      refuse(refusal{error_code::invalid_option, "the buffer alignment is not a power of two", "use one that is"});
    if (module_.getDataLayout().isBigEndian())
      refuse(refusal{error_code::unsupported_input, "the target is big-endian", "use a little-endian target"});
  }

  bool is_represented(resource_kind kind, representation form) const {
    return !resources_.has(kind) || is_marked(module_, kind, form);
  }
  void represent(resource_kind kind, representation form) { forms_.emplace_back(kind, form); }

  std::uint32_t declare(const descriptor_table& table) {
    for (const table_entry& entry : table.entries) {
      const resource_kind kind = entry.resource.kind;
      note(table_name,
           kind == resource_kind::ssbo ? resources_.all()[entry.resource.id].name() : std::string(name_of(kind)) + "s",
           entry.offset, entry.count);
      if (kind == resource_kind::ssbo) ssbo_entries_.push_back(entry);
    }
    table_ = add_global(table_name, std::vector<std::uint32_t>(table.size / 4));
    return resources_.add(table_, resource_kind::ubo);
  }

  std::uint32_t declare(const default_block& block) {
    for (const uniform_placement& placed : block.members)
      note(default_block_name, resources_.all()[placed.id].name(), placed.offset, size_of(resources_.all()[placed.id]));
    moved_uniforms_.assign(block.members.begin(), block.members.end());
    return resources_.add(add_global(default_block_name, block.initial), resource_kind::ubo);
  }

  // What is left of a pointer only moves or compares it. An SSBO's gets the real address.
  void retire() {
    for (const table_entry& entry : ssbo_entries_) {
      if (resources_.all()[entry.resource.id].has_content()) continue;  // nothing accesses it
      value base = resources_.all()[entry.resource.id].base;
      replace_base(base, [&](llvm::IRBuilder<>& b) {
        value word = b.CreateConstGEP2_32(table_->getValueType(), table_, 0, entry.offset / 4 + buffer_address_word);
        value address = b.CreateLoad(
            b.getInt64Ty(), b.CreatePointerCast(word, llvm::PointerType::get(b.getInt64Ty(), options_.ubo_space)));
        if (base->getType()->getPointerAddressSpace() == options_.ssbo_space)
          return b.CreateIntToPtr(address, base->getType());
        return b.CreatePointerCast(
            b.CreateIntToPtr(address, llvm::PointerType::get(b.getInt8Ty(), options_.ssbo_space)), base->getType());
      });
    }
    for (const uniform_placement& placed : moved_uniforms_) {
      value base = resources_.all()[placed.id].base;
      replace_base(base, [&](llvm::IRBuilder<>& /*b*/) { return llvm::Constant::getNullValue(base->getType()); });
    }
    for (const auto& [kind, form] : forms_) {
      // Texels are reached through the SSBO space as well.
      if (resources_.has(kind) || (kind == resource_kind::ssbo && table_))
        module_.getOrInsertNamedMetadata(mark_of(kind, form));
    }
  }

 private:
  std::uint32_t size_of(const buffer& uniform) const {
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(uniform.base);
    if (global && !global->getValueType()->isSized()) return 0;
    const std::uint64_t size = global ? module_.getDataLayout().getTypeAllocSize(global->getValueType())
                                      : bytes_read(*llvm::cast<llvm::Argument>(uniform.base));
    return size <= uniform_bytes_limit ? static_cast<std::uint32_t>(size) : 0;
  }

  // An argument has no size unless an attribute gives one. Else it is as large as what is read at
  // constant offsets, if that is all that is read.
  std::uint64_t bytes_read(llvm::Argument& argument) const {
    const llvm::DataLayout& data = module_.getDataLayout();
    bool unused = false;
    if (const std::uint64_t declared = argument.getPointerDereferenceableBytes(data, unused, unused)) return declared;
    const auto is_unmoved = [&](value each, bool /*is_root*/) {
      return each == &argument || llvm::isa<llvm::LoadInst>(each);
    };
    std::uint64_t end = 1;
    for (llvm::Instruction& each : llvm::instructions(argument.getParent())) {
      auto* load = llvm::dyn_cast<llvm::LoadInst>(&each);
      auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(&each);
      value pointer = load ? load->getPointerOperand() : nullptr;
      if (copy) pointer = copy->getRawSource();
      if (!pointer || !llvm::is_contained(resources_.origins(pointer), resources_.id_of(&argument))) continue;

      llvm::APInt offset(data.getIndexTypeSizeInBits(pointer->getType()), 0);
      const auto* length = copy ? llvm::dyn_cast<llvm::ConstantInt>(copy->getLength()) : nullptr;
      if (!all_sources(pointer->stripAndAccumulateConstantOffsets(data, offset, true), is_unmoved) || (copy && !length))
        return 0;
      const std::uint64_t bytes = length ? length->getLimitedValue(UINT32_MAX) : data.getTypeStoreSize(load->getType());
      end = std::max(end, offset.getLimitedValue(UINT32_MAX) + bytes);
    }
    return end;
  }

  // A uniform keeps the module's own layout, so to the pass it is so many bytes.
  resource_declaration declare_uniform(std::uint32_t id) {
    const buffer& uniform = resources_.all()[id];
    const std::uint32_t size = size_of(uniform);
    std::vector<std::uint64_t>& initial = initializers_.emplace_back();
    auto* global = llvm::dyn_cast<llvm::GlobalVariable>(uniform.base);
    for (std::uint32_t offset = 0; global && global->hasInitializer() && offset < size; ++offset) {
      const llvm::Constant* byte =
          llvm::ConstantFoldLoadFromConst(global->getInitializer(), llvm::Type::getInt8Ty(module_.getContext()),
                                          llvm::APInt(64, offset), module_.getDataLayout());
      initial.push_back(
          llvm::isa_and_nonnull<llvm::ConstantInt>(byte) ? llvm::cast<llvm::ConstantInt>(byte)->getZExtValue() : 0);
    }
    const std::uint64_t aligned =
        global ? uniform.base->getPointerAlignment(module_.getDataLayout()).value() : row_bytes;
    return {resource_kind::uniform,
            id,
            1,
            {},
            &reader_.layouts().bytes(size, static_cast<std::uint32_t>(std::min<std::uint64_t>(aligned, row_bytes))),
            initial};
  }

  void count_slots() {
    const std::uint32_t capacity = options_.image_capacity == 0 ? heap_capacity : options_.image_capacity;
    for (llvm::Function& function : module_) {
      for (llvm::User* user : function.users()) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
        const std::optional<builtin> what = call ? builtin_of(*call) : std::nullopt;
        if (!what || what->kind == builtin_kind::buffer_size) continue;
        for (unsigned i = 0; i < (what->takes_sampler() ? 2U : 1U) && i < call->arg_size(); ++i) {
          const auto* slot = llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(i));
          reader_.slot_counts[i] =
              std::max(reader_.slot_counts[i],
                       slot ? static_cast<std::uint32_t>(slot->getLimitedValue(heap_capacity - 2) + 1) : capacity);
        }
      }
    }
  }

  llvm::GlobalVariable* add_global(std::string_view name, std::span<const std::uint32_t> words) {
    llvm::Constant* content =
        llvm::ConstantDataArray::get(module_.getContext(), llvm::ArrayRef<std::uint32_t>(words.data(), words.size()));
    auto* made = new llvm::GlobalVariable(module_, content->getType(), false, llvm::GlobalValue::ExternalLinkage,
                                          content, llvm::StringRef(name), nullptr, llvm::GlobalValue::NotThreadLocal,
                                          options_.ubo_space, true);
    made->setAlignment(llvm::Align(row_bytes));
    return made;
  }

  void note(std::string_view list, const std::string& name, std::uint32_t offset, std::uint32_t amount) {
    llvm::LLVMContext& context = module_.getContext();
    const auto number = [&](std::uint32_t n) {
      return llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), n));
    };
    module_.getOrInsertNamedMetadata(list)->addOperand(
        llvm::MDNode::get(context, {llvm::MDString::get(context, name), number(offset), number(amount)}));
  }

  static constexpr std::uint64_t uniform_bytes_limit = 1 << 20;

  llvm::Module& module_;
  const options& options_;
  resource_list& resources_;
  decoder& reader_;
  llvm::GlobalVariable* table_ = nullptr;
  std::vector<std::pair<resource_kind, representation>> forms_;
  std::vector<table_entry> ssbo_entries_;
  std::vector<uniform_placement> moved_uniforms_;
  std::deque<std::vector<std::uint64_t>> initializers_;
};

}  // namespace shlower::llvm_ir::detail
