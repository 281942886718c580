// A view of one instruction's words. The whole adapter builds on this file, and on the standard headers below.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "shlower/util/inlining.hpp"

namespace shlower::spirv {

enum class id : std::uint32_t { none = 0 };

constexpr std::uint32_t word_of(id value) { return static_cast<std::uint32_t>(value); }

namespace detail {

using words = std::vector<std::uint32_t>;

inline constexpr std::uint32_t header_words = 5;
inline constexpr std::uint32_t max_instruction_words = 0xFFFF;

// Newer than the oldest headers that this builds with.
inline constexpr std::uint32_t op_tensor_write = 4165;
inline constexpr std::uint32_t op_type_untyped_pointer = 4417;
inline constexpr std::uint32_t op_untyped_variable = 4418;
inline constexpr std::uint32_t op_untyped_access_chain = 4419;
inline constexpr std::uint32_t op_ext_inst_with_forward_refs = 4433;
inline constexpr std::uint32_t op_cooperative_load = 4457;
inline constexpr std::uint32_t op_cooperative_store = 4458;
inline constexpr std::uint32_t op_vector_outer_product_accumulate = 5290;
inline constexpr std::uint32_t op_vector_reduce_sum_accumulate = 5291;
inline constexpr std::uint32_t op_vector_store = 5303;
inline constexpr std::uint32_t op_cooperative_load_tensor = 5367;
inline constexpr std::uint32_t op_cooperative_store_tensor = 5368;
inline constexpr std::uint32_t capability_graph = 4191;
inline constexpr std::uint32_t capability_descriptor_heap = 5128;
inline constexpr std::uint32_t capability_half_vector_atomics = 5404;

constexpr std::uint32_t version(std::uint32_t major, std::uint32_t minor) { return major << 16 | minor << 8; }

// Operands past the end read as zero, which is no id, so a short instruction is never overrun.
class instruction {
 public:
  explicit instruction(const std::uint32_t* first) : first_(first) {}

  std::uint32_t opcode() const { return *first_ & 0xFFFF; }
  std::uint32_t size() const { return *first_ >> 16; }
  std::uint32_t operator[](std::uint32_t index) const { return index < size() ? first_[index] : 0; }
  id id_at(std::uint32_t index) const { return id{(*this)[index]}; }

  std::span<const std::uint32_t> from(std::uint32_t index) const {
    return {first_ + std::min(index, size()), first_ + size()};
  }

  std::string string_at(std::uint32_t index) const {
    std::string text;
    for (const std::uint32_t word : from(index)) {
      for (unsigned shift = 0; shift < 32; shift += 8) {
        if ((word >> shift & 0xFF) == 0) return text;
        text += static_cast<char>(word >> shift);
      }
    }
    return text;
  }

  bool has_prefix(std::uint32_t index, std::string_view text) const {
    for (std::uint32_t i = 0; i < text.size(); ++i) {
      if (static_cast<char>((*this)[index + i / 4] >> 8 * (i % 4)) != text[i]) return false;
    }
    return true;
  }

  // The index of the operand after the string at `index`.
  std::uint32_t skip_string(std::uint32_t index) const {
    while ((*this)[index] >> 24 != 0) ++index;
    return index + 1;
  }

 private:
  const std::uint32_t* first_;
};

inline void append_operand(words& out, std::span<const std::uint32_t> more) {
  out.insert(out.end(), more.begin(), more.end());
}

inline void close_instruction(words& out, std::size_t start) {
  out[start] |= static_cast<std::uint32_t>(out.size() - start) << 16;
}

template <class Operand>
SHLOWER_INLINE inline std::size_t word_count(const Operand& operand) {
  if constexpr (requires { operand.begin(); }) return static_cast<std::size_t>(operand.end() - operand.begin());
  return 1;
}

template <class Operand>
SHLOWER_INLINE inline void write_operand(std::uint32_t*& next, const Operand& operand) {
  if constexpr (requires { operand.begin(); }) {
    for (const std::uint32_t word : operand) *next++ = word;
  } else {
    *next++ = static_cast<std::uint32_t>(operand);
  }
}

// Operands are ids, literal words, and spans of literal words.
void append(words& out, std::uint32_t opcode, const auto&... operands) {
  const auto count = (std::size_t{1} + ... + word_count(operands));
  out.resize(out.size() + count);
  std::uint32_t* next = out.data() + out.size() - count;
  *next++ = static_cast<std::uint32_t>(count) << 16 | opcode;
  (write_operand(next, operands), ...);
}

inline words string_words(std::string_view text) {
  words packed(text.size() / 4 + 1);
  for (std::size_t i = 0; i < text.size(); ++i)
    packed[i / 4] |= std::uint32_t{static_cast<unsigned char>(text[i])} << 8 * (i % 4);
  return packed;
}

}  // namespace detail
}  // namespace shlower::spirv
