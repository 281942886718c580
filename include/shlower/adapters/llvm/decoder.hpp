// Says what an instruction does with resources, as an op or an escape.
#pragma once

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

#include <array>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "shlower/adapters/llvm/decode_arithmetic.hpp"
#include "shlower/adapters/llvm/decode_images.hpp"
#include "shlower/adapters/llvm/merged_pointers.hpp"
#include "shlower/adapters/llvm/stray_pointers.hpp"
#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/ops/buffer.hpp"
#include "shlower/ops/reference.hpp"

namespace shlower::llvm_ir::detail {

using value = llvm::Value*;

inline constexpr std::uint32_t unknown_resource = UINT32_MAX;

inline constexpr auto atomic_ops = std::to_array<std::pair<llvm::AtomicRMWInst::BinOp, atomic_op>>({
  {llvm::AtomicRMWInst::Add, atomic_op::add}, {llvm::AtomicRMWInst::Sub, atomic_op::sub},
      {llvm::AtomicRMWInst::Min, atomic_op::smin}, {llvm::AtomicRMWInst::UMin, atomic_op::umin},
      {llvm::AtomicRMWInst::Max, atomic_op::smax}, {llvm::AtomicRMWInst::UMax, atomic_op::umax},
      {llvm::AtomicRMWInst::And, atomic_op::bit_and}, {llvm::AtomicRMWInst::Or, atomic_op::bit_or},
      {llvm::AtomicRMWInst::Xor, atomic_op::bit_xor}, {llvm::AtomicRMWInst::Xchg, atomic_op::exchange},
      {llvm::AtomicRMWInst::FAdd, atomic_op::fadd},
#if LLVM_VERSION_MAJOR >= 16
      {llvm::AtomicRMWInst::FMin, atomic_op::fmin}, {llvm::AtomicRMWInst::FMax, atomic_op::fmax},
      {llvm::AtomicRMWInst::UIncWrap, atomic_op::increment_wrap},
      {llvm::AtomicRMWInst::UDecWrap, atomic_op::decrement_wrap},
#endif
});

class decoder {
 public:
  decoder(const shader& input, const resource_list& resources, merged_pointers& merged)
      : options_(input.options),
        data_(input.module.getDataLayout()),
        resources_(resources),
        merged_(merged),
        strays_(input.module, resources),
        layouts_(data_) {}

  // How many images and samplers the table has. Each kind is one array.
  std::array<std::uint32_t, 2> slot_counts{};

  layout_reader& layouts() { return layouts_; }

  void decode(llvm::Instruction& at, auto& found) {
    unsupported_ = {};
    remedy_ = "inline calls, and access buffers directly";
    const auto report = [&](const auto& op) { unsupported_.empty() ? found(op) : report_escapes(at, found); };
    auto* call = llvm::dyn_cast<llvm::CallBase>(&at);
    if (const std::optional<builtin> known = call ? builtin_of(*call) : std::nullopt) {
      if (known->kind == builtin_kind::buffer_size) return report(decode_size(*call));
      return decode_image(*call, *known, found);
    }
    if (call && is_foreign_image_call(*call)) {
      return found(escape{{resource_kind::image, 0},
                          "the image functions of OpenCL and of targets are not lowered",
                          "call the shlower_image functions, or leave images as they are"});
    }
    if (const auto op = arithmetic_of(at)) return found(*op);
    report_strays(at, found);
    if (!uses_resource(at)) return;

    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&at))
      return report(load_reference<value>{accessed(*load, load->getType())});
    if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&at)) return decode_store(*store, report);
    if (auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&at)) return report(decode_atomic(*update));
    if (auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&at)) return report(decode_atomic(*exchange));
    if (llvm::isa<llvm::MemCpyInst>(at) || llvm::isa<llvm::MemSetInst>(at))
      return report(decode_copy(llvm::cast<llvm::MemIntrinsic>(at)));
    name_unknown_use(at);
    report_escapes(at, found);
  }

 private:
  static constexpr std::string_view unfit_term =
      "an index has more than 64 bits, or an element has 4 GiB or no fixed size";

  void decode_image(llvm::CallBase& call, const builtin& what, auto& found) {
    check_addresses();
    if (call.isTerminator() || call.getFunction()->hasFnAttribute(llvm::Attribute::StrictFP)) {
      unsupported_ = "the call may throw, or is in a function with strict floats";
      remedy_ = "declare it noexcept, and use the default floating-point model";
    }
    if (unsupported_.empty()) return image_decoder(call, what, slot_counts).decode(found);
    found(escape{{resource_kind::image, 0}, unsupported_, remedy_});
  }

  void name_unknown_use(const llvm::Instruction& at) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&at);
    unsupported_ = call ? "it is passed to a function" : "its pointer is used in a way that cannot be followed";
    if (llvm::isa<llvm::AddrSpaceCastInst>(at)) unsupported_ = "its pointer is cast to another address space";
    if (!call || !call->getCalledFunction() || !call->getCalledFunction()->isDeclaration()) return;
    unsupported_ = "it is passed to a function that is built in or external, so its accesses cannot be checked";
    remedy_ = "use plain accesses and C's __atomic built-ins, or link the function in and inline it";
  }

  void report_strays(llvm::Instruction& at, auto& found) const {
    strays_.for_each_kind(at, [&](resource_kind kind) {
      found(escape{{kind, unknown_resource},
                   "it may be reached through a pointer that is made from an integer, read from memory, or in the "
                   "wrong address space",
                   "pass each buffer as an argument of its own, keep it a pointer, and optimize first"});
    });
  }

  // Pointers stay real addresses, so moving, merging and comparing them needs no lowering.
  bool uses_resource(llvm::Instruction& at) const {
    if (llvm::isa<llvm::AddrSpaceCastInst>(at))
      return kind_behind(at.getOperand(0)) && kind_behind(at.getOperand(0)) != resources_.kind_of(&at);
    if (derived_from(&at) ||
        llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::ICmpInst, llvm::PtrToIntInst, llvm::AssumeInst>(at))
      return false;
    return llvm::any_of(at.operands(), [&](value operand) { return kind_behind(operand).has_value(); });
  }

  // Also sees a global behind a constant cast to another address space.
  std::optional<resource_kind> kind_behind(value operand) const {
    for (; llvm::isa<llvm::ConstantExpr>(operand) && operand->getType()->isPointerTy();
         operand = llvm::cast<llvm::User>(operand)->getOperand(0)) {
      if (resources_.kind_of(operand)) break;
    }
    return resources_.kind_of(operand);
  }

  // A UBO keeps its declaration, so nothing is lost if a use of one stays as it is.
  void report_escapes(llvm::Instruction& at, auto& found) const {
    for (value operand : at.operands()) {
      const std::optional<resource_kind> kind = kind_behind(operand);
      if (!kind || kind == resource_kind::ubo) continue;
      const auto origins = resources_.origins(operand);
      found(escape{{*kind, origins.empty() ? unknown_resource : origins[0]}, unsupported_, remedy_});
    }
  }

  // Adds a step for each term of the GEPs, and returns the pointer that they start from.
  value add_steps(value pointer, std::vector<path_step<value>>& steps) {
    const auto add_term = [&](const gep_term& term) {
      steps.push_back({0, term.index, static_cast<std::uint8_t>(term.bits()), &strided(term.stride)});
    };
    for (; derived_from(pointer); pointer = derived_from(pointer)) {
      auto* gep = llvm::dyn_cast<llvm::GEPOperator>(pointer);
      if (gep && !for_each_term(*gep, data_, add_term)) unsupported_ = unfit_term;
    }
    return pointer;
  }

  const layout& strided(std::uint32_t stride) { return layouts_.strided(layout_reader::byte(), stride); }

  void check_origins(llvm::ArrayRef<std::uint32_t> origins, resource_kind kind) {
    if (origins.empty()) unsupported_ = "the pointer does not come from a global or a kernel's argument";
    if (!resources_.are_all(origins, kind)) unsupported_ = "its pointer is cast from another address space";
    if (origins.size() > 1 && kind == resource_kind::uniform)
      unsupported_ = "the pointer may lead into several uniforms";
    if (kind != resource_kind::ssbo) return;
    if (llvm::any_of(origins, [&](std::uint32_t id) { return resources_.all()[id].has_content(); })) {
      unsupported_ = "it has an initializer, which a bound buffer would lose";
      remedy_ = "move it to another address space";
    }
    check_addresses();
  }

  void check_addresses() {
    if (!data_.isNonIntegralAddressSpace(options_.ssbo_space)) return;
    unsupported_ = "the target's SSBO pointers are not plain addresses";
    remedy_ = "use an integral address space";
  }

  reference<value> place_of(value pointer, const layout* content, llvm::Align aligned, unsigned buffer = 0) {
    std::vector<path_step<value>>& steps = steps_[buffer];
    steps.clear();
    value root = add_steps(pointer, steps);
    reference<value> place{.kind = resources_.kind_of(pointer).value_or(resource_kind::ssbo),
                           .root = &layout_reader::byte()};
    if (const auto id = resources_.id_of(root)) {
      check_origins(*id, place.kind);
      place.buffer.id = *id;
    } else {
      const merged_pointer& merged = merged_.of(pointer);
      check_origins(merged.origins, place.kind);
      if (!merged.has_exact_offset) unsupported_ = unfit_term;
      place.buffer = merged.origins.size() == 1 ? resource<value>{merged.origins[0]}
                                                : resource<value>{resources_.first_of(place.kind), merged.slot.get()};
      steps.assign({{0, merged.offset.get(), 64, &strided(1)}});
    }
    if (!content) unsupported_ = "it is accessed as a type that has no layout";
    const layout& accessed = content ? *content : layout_reader::byte();
    steps.push_back({.cast = &layouts_.strided(accessed, 0)});
    place.path = steps;
    place.align = {static_cast<std::uint32_t>(std::min<std::uint64_t>(aligned.value(), default_buffer_alignment))};
    const std::uint32_t of_buffer = place.kind == resource_kind::ssbo ? options_.ssbo_alignment : 1;
    const std::uint32_t most = std::max(alignment_of_parts(accessed, place.align.multiple), of_buffer);
    place.access.host_bits = source_facts{.alignment = std::min(most, default_buffer_alignment)}.pack();
    return place;
  }

  reference<value> accessed(auto& at, llvm::Type* content) {
    reference<value> place = place_of(at.getPointerOperand(), layouts_.of(content), at.getAlign());
    if (at.isVolatile()) place.access.flags |= qualifiers::is_volatile;
    if (at.hasMetadata(llvm::LLVMContext::MD_nontemporal)) place.access.flags |= qualifiers::non_temporal;
    place.access.host_bits |= source_facts{at.getSyncScopeID()}.pack();
    if constexpr (requires { at.getOrdering(); }) place.access.order = ordering_of(at.getOrdering());
    return place;
  }

  void decode_store(llvm::StoreInst& store, auto& report) {
    if (kind_behind(store.getValueOperand())) {
      if (pointer_variable(store.getPointerOperand())) return;
      unsupported_ = "its pointer is stored in memory";
      return report(escape{});
    }
    report(store_reference<value>{accessed(store, store.getValueOperand()->getType()), store.getValueOperand()});
  }

  atomic_reference<value> decode_atomic(llvm::AtomicRMWInst& at) {
    const auto* known = std::ranges::find(atomic_ops, at.getOperation(), [](const auto& each) { return each.first; });
    if (known == atomic_ops.end() || at.getType()->isPointerTy())
      unsupported_ = "the atomic operation is not one that shaders have";
    return {accessed(at, at.getType()),
            {unsupported_.empty() ? known->second : atomic_op::add, at.getValOperand()},
            type_of(at.getType(), data_)};
  }

  atomic_reference<value> decode_atomic(llvm::AtomicCmpXchgInst& at) {
    llvm::Type* content = at.getNewValOperand()->getType();
    if (content->isPointerTy()) unsupported_ = "the atomic operation is not one that shaders have";
    reference<value> place = accessed(at, content);
    place.access.order = ordering_of(at.getSuccessOrdering());
    place.access.failure_order = ordering_of(at.getFailureOrdering());
    return {
        place, {atomic_op::compare_exchange, at.getNewValOperand(), at.getCompareOperand()}, type_of(content, data_)};
  }

  // By words if length and alignment allow, else by bytes. A memset copies from its byte.
  copy_reference<value> decode_copy(llvm::MemIntrinsic& at) {
    auto* copy = llvm::dyn_cast<llvm::MemCpyInst>(&at);
    const llvm::Align aligned =
        std::min(at.getDestAlign().valueOrOne(), copy ? copy->getSourceAlign().valueOrOne() : llvm::Align(4));
    const std::uint32_t chunk =
        aligned >= 4 && llvm::computeKnownBits(at.getLength(), data_).countMinTrailingZeros() >= 2 ? 4 : 1;
    const auto* length = llvm::dyn_cast<llvm::ConstantInt>(at.getLength());
    const auto count =
        static_cast<std::uint32_t>(length && length->getValue().isIntN(31) ? length->getZExtValue() / chunk : 0);
    const layout& content =
        layouts_.strided(*layouts_.of(llvm::IntegerType::get(at.getContext(), 8 * chunk)), chunk, count);

    const auto side = [&](value pointer, unsigned buffer) {
      copy_side<value> made{pointer, {}, {.flags = at.isVolatile() ? qualifiers::is_volatile : qualifiers::none}};
      if (resources_.kind_of(pointer)) made.place = place_of(pointer, &content, llvm::Align(chunk), buffer);
      if (made.place) made.place->access.flags = made.access.flags;
      if (!made.place && kind_behind(pointer)) unsupported_ = "its pointer is cast to another address space";
      return made;
    };
    return {side(at.getRawDest(), 0), side(at.getArgOperand(1), 1),
            count == 0 ? std::optional(at.getLength()) : std::nullopt,
            static_cast<std::uint8_t>(at.getLength()->getType()->getScalarSizeInBits())};
  }

  ssbo_size<value> decode_size(llvm::CallBase& call) {
    if (!call.isTerminator() && call.arg_size() == 1 && call.getType()->isIntegerTy(32) &&
        resources_.kind_of(call.getArgOperand(0)) == resource_kind::ssbo) {
      return {place_of(call.getArgOperand(0), &layout_reader::byte(), {}).buffer};
    }
    unsupported_ = "shlower_buffer_size takes a pointer into an SSBO, gives a 32-bit integer, and does not throw";
    return {};
  }

  const options& options_;
  const llvm::DataLayout& data_;
  const resource_list& resources_;
  merged_pointers& merged_;
  stray_pointers strays_;
  layout_reader layouts_;
  std::array<std::vector<path_step<value>>, 2> steps_;
  std::string_view unsupported_;
  std::string_view remedy_;
};

}  // namespace shlower::llvm_ir::detail
