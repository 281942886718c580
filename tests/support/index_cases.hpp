// Seeded nested layouts, paths into them with extreme indices, and what exact arithmetic makes of each access.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "support/bytes.hpp"

namespace test {

// A word, or a vector, an array or a struct of earlier types.
struct nested_type {
  enum class form : std::uint8_t { word, vector, array, structure } kind = form::word;
  std::uint32_t size = 4;
  std::uint32_t count = 0;           // of lanes or elements; 0 for the array that ends the buffer
  std::vector<std::size_t> parts{};  // the members, or the one element
  words offsets{};                   // of the members
};

struct index_step {
  enum class widening : std::uint8_t { none, with_sign, with_zeros };

  std::size_t from = 0;  // types
  std::size_t to = 0;
  std::uint32_t member = 0;  // of a struct, which has none of the rest
  unsigned bits = 32;
  std::optional<std::size_t> input{};  // which of a round's inputs the index is, cut to `bits`
  std::uint64_t constant = 0;          // added to it, wrapping at `bits`
  widening widened = widening::none;   // to 64 bits, after that
};

// It has a word of its own in each round's results, which starts as what it stores or adds. A load or
// an atomic replaces that word by the last lane that it found.
struct indexed_access {
  enum class action : std::uint8_t { load, store, add } kind = action::load;
  std::vector<index_step> path{};
};

// One invocation makes all accesses in order, once in each round.
struct index_case {
  static constexpr std::size_t rounds = 24;

  // A pointer's step may go back. In an array, a negative index is out of range.
  enum class negative_index : std::uint8_t { steps_back, is_outside };

  index_case(unsigned seed, negative_index its_rule);

  // Compares with exact integer arithmetic, and names the first access that differs.
  void check(const bytes& buffer_after, const bytes& results_after) const;

  negative_index rule;
  std::vector<nested_type> types;  // the first is the word, and the last is the buffer's
  std::vector<indexed_access> accesses;
  std::size_t inputs_per_round = 0;
  std::vector<std::uint64_t> inputs;
  words buffer;
  words results;
};

}  // namespace test
