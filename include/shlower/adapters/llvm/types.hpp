// LLVM's types to and from the library's. Offsets and strides are the module's own.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/DerivedTypes.h>
#include <llvm/Support/AtomicOrdering.h>

#include <array>
#include <cstdint>

#include "shlower/data/layout_pool.hpp"
#include "shlower/ops/access.hpp"

namespace shlower::llvm_ir::detail {

// `opaque` for anything but a scalar or a vector of whole bytes.
inline type type_of(llvm::Type* from, const llvm::DataLayout& data) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(from)) {
    const type scalar = type_of(vector->getElementType(), data);
    const bool fits = scalar != opaque && scalar != address64 && vector->getNumElements() > 1 &&
                      vector->getNumElements() <= max_lanes;
    return fits ? scalar.with_lanes(vector->getNumElements()) : opaque;
  }
  if (from->isPointerTy()) return data.getPointerTypeSizeInBits(from) == 64 ? address64 : opaque;
  if (from->isHalfTy() || from->isFloatTy() || from->isDoubleTy()) return f32.with_bits(from->getScalarSizeInBits());
  const bool is_whole = from->isIntegerTy(8) || from->isIntegerTy(16) || from->isIntegerTy(32) || from->isIntegerTy(64);
  return is_whole ? u32.with_bits(from->getScalarSizeInBits()) : opaque;
}

inline llvm::Type* type_in(llvm::LLVMContext& context, type of) {
  if (of.lanes > 1) return llvm::FixedVectorType::get(type_in(context, of.scalar()), of.lanes);
  if (!of.is_float()) return llvm::IntegerType::get(context, of.bits);
  if (of.bits == 16) return llvm::Type::getHalfTy(context);
  return of.bits == 32 ? llvm::Type::getFloatTy(context) : llvm::Type::getDoubleTy(context);
}

// Indexed by `ordering`.
inline constexpr std::array orderings{
    llvm::AtomicOrdering::NotAtomic,      llvm::AtomicOrdering::Monotonic,
    llvm::AtomicOrdering::Acquire,        llvm::AtomicOrdering::Release,
    llvm::AtomicOrdering::AcquireRelease, llvm::AtomicOrdering::SequentiallyConsistent};

inline ordering ordering_of(llvm::AtomicOrdering order) {
  const auto* found = std::ranges::find(orderings, order);
  return found == orderings.end() ? ordering::relaxed : static_cast<ordering>(found - orderings.begin());
}

// What `memory_access::host_bits` carries from an instruction to the accesses that replace it.
struct source_facts {
  std::uint8_t sync_scope = 0;
  std::uint32_t alignment = 0;  // the most that they may claim; 0 for an access that has no source

  constexpr std::uint32_t pack() const { return alignment << 8 | sync_scope; }
  static constexpr source_facts unpack(std::uint32_t bits) { return {static_cast<std::uint8_t>(bits), bits >> 8}; }
};

// What every part of a value is aligned to, if its start is aligned to `start`.
inline std::uint32_t alignment_of_parts(const layout& shape, std::uint32_t start) {
  if (shape.kind == layout_kind::vector) return start;
  if (shape.kind == layout_kind::array)
    return alignment_of_parts(*shape.element, (alignment{start} + shape.stride).bytes());
  for (std::uint32_t i = 0; i < shape.count; ++i)
    start = alignment_of_parts(*shape.part(i).content, (alignment{start} + shape.part(i).offset).bytes());
  return start;
}

class layout_reader : layout_pool {
 public:
  explicit layout_reader(const llvm::DataLayout& data) : data_(data) {}

  // Null if the type has a part that cannot be loaded on its own.
  const layout* of(llvm::Type* from) {
    if (const auto known = by_type_.find(from); known != by_type_.end()) return known->second;
    layout* made = build(from);
    if (made) made->host_type = reinterpret_cast<std::uintptr_t>(from);
    return by_type_[from] = made;
  }

  using layout_pool::strided;

  const layout& bytes(std::uint32_t count, std::uint32_t aligned) {
    layout& made = array(byte(), count, packing::scalar);
    made.alignment = aligned;
    return made;
  }

  static const layout& byte() {
    static constexpr layout one = vector_layout(u8, packing::scalar);
    return one;
  }

 private:
  layout* build(llvm::Type* from) {
    if (from->isAggregateType() && data_.getTypeAllocSize(from).getKnownMinValue() > UINT32_MAX) return nullptr;
    if (auto* array_type = llvm::dyn_cast<llvm::ArrayType>(from)) {
      const layout* element = of(array_type->getElementType());
      if (!element) return nullptr;
      return &array(*element, static_cast<std::uint32_t>(array_type->getNumElements()), packing::scalar,
                    static_cast<std::uint32_t>(data_.getTypeAllocSize(array_type->getElementType())));
    }
    if (auto* struct_type = llvm::dyn_cast<llvm::StructType>(from)) {
      llvm::SmallVector<member_layout, 8> members;
      for (unsigned i = 0; i < struct_type->getNumElements(); ++i) {
        members.push_back({of(struct_type->getElementType(i)),
                           static_cast<std::uint32_t>(data_.getStructLayout(struct_type)->getElementOffset(i))});
        if (!members.back().content) return nullptr;
      }
      return &placed_structure({members.data(), members.size()});
    }
    const type leaf = type_of(from, data_);
    return leaf == opaque ? nullptr : &vector(leaf, packing::scalar);
  }

  const llvm::DataLayout& data_;
  llvm::DenseMap<llvm::Type*, const layout*> by_type_;
};

}  // namespace shlower::llvm_ir::detail
