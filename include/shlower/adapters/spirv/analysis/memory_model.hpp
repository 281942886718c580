// Scopes, semantics and the operands of memory and image instructions, to and from `memory_access`.
#pragma once

#include <array>
#include <bit>
#include <utility>

#include "shlower/adapters/spirv/binary/module_index.hpp"
#include "shlower/ops/access.hpp"

namespace shlower::spirv::detail {

// Indexed by spv::Scope.
inline constexpr std::array scopes{memory_scope::system,     memory_scope::device,     memory_scope::workgroup,
                                   memory_scope::subgroup,   memory_scope::invocation, memory_scope::queue_family,
                                   memory_scope::shader_call};

inline std::uint32_t scope_word(memory_scope scope) {
  return static_cast<std::uint32_t>(std::ranges::find(scopes, scope) - scopes.begin());
}

// Returns false if the scope is not a known constant.
inline bool read_scope(const module_index& module, id operand, memory_access& access) {
  const std::uint64_t word = module.constant(operand).value_or(scopes.size());
  if (word < scopes.size()) access.scope = scopes[static_cast<std::size_t>(word)];
  return word < scopes.size();
}

// The orderings from `acquire` on are bits 1 to 4 of the semantics. The other bits travel in
// `host_bits`: those for a failed compare-exchange in the upper half.
inline constexpr std::uint32_t ordering_bits = 0x1E;

constexpr ordering ordering_of(std::uint32_t semantics) {
  const auto bit = static_cast<unsigned>(std::bit_width(semantics & ordering_bits));
  return bit == 0 ? ordering::relaxed : static_cast<ordering>(bit);
}

constexpr std::uint32_t semantics_word(ordering order, std::uint32_t other_bits) {
  return (order > ordering::relaxed ? 1U << (static_cast<unsigned>(order) - 1) : 0) | (other_bits & 0xFFFF);
}
static_assert(semantics_word(ordering::acquire, 0) == spv::MemorySemanticsAcquireMask &&
              ordering_of(spv::MemorySemanticsSequentiallyConsistentMask) == ordering::sequential);

constexpr std::uint32_t with_counters_in_buffers(std::uint64_t semantics) {
  const auto bits = static_cast<std::uint32_t>(semantics);
  constexpr std::uint32_t counters = spv::MemorySemanticsAtomicCounterMemoryMask;
  return (bits & counters) != 0 ? (bits & ~counters) | spv::MemorySemanticsUniformMemoryMask : bits;
}

// The bits of an operand mask that say how memory is accessed.
struct mask_bits {
  std::uint32_t available;
  std::uint32_t visible;
  std::array<std::pair<std::uint32_t, qualifiers>, 3> flags;

  constexpr qualifiers read(std::uint32_t mask) const {
    qualifiers found = (mask & (available | visible)) != 0 ? qualifiers::coherent : qualifiers::none;
    for (const auto& [bit, flag] : flags) found |= (mask & bit) != 0 ? flag : qualifiers::none;
    return found;
  }
};

inline constexpr mask_bits pointer_mask{spv::MemoryAccessMakePointerAvailableMask,
                                        spv::MemoryAccessMakePointerVisibleMask,
                                        {{{spv::MemoryAccessVolatileMask, qualifiers::is_volatile},
                                          {spv::MemoryAccessNontemporalMask, qualifiers::non_temporal},
                                          {spv::MemoryAccessNonPrivatePointerMask, qualifiers::non_private}}}};

inline constexpr mask_bits texel_mask{spv::ImageOperandsMakeTexelAvailableMask,
                                      spv::ImageOperandsMakeTexelVisibleMask,
                                      {{{spv::ImageOperandsVolatileTexelMask, qualifiers::is_volatile},
                                        {spv::ImageOperandsNontemporalMask, qualifiers::non_temporal},
                                        {spv::ImageOperandsNonPrivateTexelMask, qualifiers::non_private}}}};

// Reads the memory operands at `next`, and moves past them. Returns false for an unknown scope.
inline bool read_memory_operands(const module_index& module, instruction source, std::uint32_t& next,
                                 memory_access& access) {
  const std::uint32_t mask = source[next++];
  access.flags |= pointer_mask.read(mask);
  if ((mask & spv::MemoryAccessAlignedMask) != 0) ++next;
  for (const std::uint32_t bit : {pointer_mask.available, pointer_mask.visible}) {
    if ((mask & bit) != 0 && !read_scope(module, source.id_at(next++), access)) return false;
  }
  // What remains are aliasing hints, with one id each.
  next += static_cast<std::uint32_t>(std::popcount(mask >> 16));
  return true;
}

// Indexed by atomic_op. The wrapping ops have no instruction, and no module holds one.
inline constexpr std::array<std::uint32_t, 16> atomic_opcodes{spv::OpAtomicIAdd,
                                                              spv::OpAtomicISub,
                                                              spv::OpAtomicIIncrement,
                                                              spv::OpAtomicIDecrement,
                                                              spv::OpAtomicSMin,
                                                              spv::OpAtomicUMin,
                                                              spv::OpAtomicSMax,
                                                              spv::OpAtomicUMax,
                                                              spv::OpAtomicAnd,
                                                              spv::OpAtomicOr,
                                                              spv::OpAtomicXor,
                                                              spv::OpAtomicExchange,
                                                              spv::OpAtomicCompareExchange,
                                                              spv::OpAtomicFAddEXT,
                                                              spv::OpAtomicFMinEXT,
                                                              spv::OpAtomicFMaxEXT};

}  // namespace shlower::spirv::detail
