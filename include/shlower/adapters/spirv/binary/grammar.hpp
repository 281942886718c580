// What the SPIR-V grammar says of an instruction: its name, and the kinds of its operands.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "shlower/adapters/spirv/binary/grammar_table.hpp"

namespace shlower::spirv::detail {

// A signature has a letter for each operand. The last letter stands for all further operands too.
enum class operand_kind : char {
  result_type = 't',
  result = 'r',
  declared_type = 'd',  // the result of an OpType instruction
  id = 'i',
  literal = 'l',
  string = 's',
  memory_access = 'm',  // a mask, perhaps an alignment, and an id for each of some bits
  switch_case = 'c',    // a literal as wide as the selector, and a label
};

enum class result_kind : std::uint8_t { unknown, none, untyped, type, value };

namespace grammar {

// For each opcode, one more than the index of its signature, or 0.
inline constexpr auto signature_numbers = [] {
  std::array<std::uint8_t, opcode_runs.back() + 1> all{};
  for (std::size_t run = 0, entry = 0; run < opcode_runs.size(); run += 2) {
    for (std::size_t opcode = opcode_runs[run]; opcode <= opcode_runs[run + 1]; ++opcode)
      all[opcode] = static_cast<std::uint8_t>(signature_indices[entry++] + 1);
  }
  return all;
}();

constexpr std::size_t signature_number(std::uint32_t opcode) {
  return opcode < signature_numbers.size() ? signature_numbers[opcode] : 0;
}

// By signature number.
inline constexpr auto result_kinds = [] {
  std::array<result_kind, signatures.size() + 1> all{};
  for (std::size_t index = 0; index < signatures.size(); ++index) {
    switch (signatures[index].empty() ? operand_kind::literal : operand_kind{signatures[index].front()}) {
      case operand_kind::result_type: all[index + 1] = result_kind::value; break;
      case operand_kind::result: all[index + 1] = result_kind::untyped; break;
      case operand_kind::declared_type: all[index + 1] = result_kind::type; break;
      default: all[index + 1] = result_kind::none;
    }
  }
  return all;
}();

}  // namespace grammar

constexpr result_kind result_kind_of(std::uint32_t opcode) {
  return grammar::result_kinds[grammar::signature_number(opcode)];
}

// Any operand of an instruction that is newer than the grammar may be an id.
constexpr std::string_view signature_of(std::uint32_t opcode) {
  const std::size_t number = grammar::signature_number(opcode);
  return number != 0 ? grammar::signatures[number - 1] : "i";
}

inline std::string opcode_name(std::uint32_t opcode) {
  using grammar::opcode_runs;
  if (grammar::signature_number(opcode) == 0) return "an unknown instruction (number " + std::to_string(opcode) + ")";
  std::size_t entry = 0;
  for (std::size_t run = 0; run < opcode_runs.size() && opcode_runs[run] < opcode; run += 2)
    entry += std::min<std::size_t>(opcode, opcode_runs[run + 1] + 1U) - opcode_runs[run];
  std::string_view rest = grammar::names.substr(grammar::name_offsets[entry / 16]);
  for (std::size_t skipped = 0; skipped < entry % 16; ++skipped) rest.remove_prefix(rest.find(' ') + 1);
  return std::string("Op").append(rest.substr(0, rest.find(' ')));
}

}  // namespace shlower::spirv::detail
