#include "support/index_cases.hpp"

#include <algorithm>
#include <array>
#include <random>
#include <span>
#include <string>

#include "support/catch.hpp"

namespace test {
namespace {

__extension__ using exact = __int128;
using form = nested_type::form;
using widening = index_step::widening;

std::uint64_t cut(std::uint64_t number, unsigned bits) { return number & UINT64_MAX >> (64 - bits); }

exact index_of(const index_step& step, std::span<const std::uint64_t> inputs) {
  const exact bits = cut(step.constant + (step.input ? inputs[*step.input] : 0), step.bits);
  const bool is_negative = step.widened != widening::with_zeros && bits >> (step.bits - 1) != 0;
  return is_negative ? bits - (exact{1} << step.bits) : bits;
}

exact offset_of(const index_case& all, const indexed_access& access, std::span<const std::uint64_t> inputs) {
  exact sum = 0;
  for (const index_step& step : access.path) {
    const nested_type& from = all.types[step.from];
    sum += from.kind == form::structure ? from.offsets[step.member] : index_of(step, inputs) * all.types[step.to].size;
  }
  return sum;
}

std::string describe(const index_case& all, const indexed_access& access, std::span<const std::uint64_t> inputs) {
  std::string text = std::array{"load", "store", "add"}[static_cast<std::size_t>(access.kind)] + std::string(" at 0");
  for (const index_step& step : access.path) {
    const nested_type& from = all.types[step.from];
    if (from.kind == form::structure) {
      text += " + " + std::to_string(from.offsets[step.member]);
      continue;
    }
    text += " + " + std::to_string(static_cast<std::int64_t>(index_of(step, inputs))) + " (" +
            std::to_string(step.bits) +
            (step.input ? " bits, with " + std::to_string(step.constant) + " added) * " : " bits, constant) * ") +
            std::to_string(all.types[step.to].size);
  }
  return text;
}

class case_writer {
 public:
  case_writer(index_case& made, unsigned seed) : made_(made), random_(seed) {}

  void write() {
    made_.types.emplace_back();
    const std::size_t header = any_type(2, 64);
    const std::size_t element = any_type(3, 1U << 28);
    add_struct({header, add({form::array, 0, 0, {element}})});
    made_.buffer = any_words(100 + below(200));
    made_.accesses.resize(12);
    std::ranges::generate(made_.accesses, [&] { return any_access(); });
    made_.results = any_words(index_case::rounds * made_.accesses.size());
    made_.inputs.resize(index_case::rounds * made_.inputs_per_round);
    for (std::size_t round = 0; round < index_case::rounds; ++round) {
      for (const indexed_access& each : made_.accesses)
        draw_inputs(each, std::span(made_.inputs).subspan(round * made_.inputs_per_round));
    }
  }

 private:
  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  words any_words(std::size_t count) {
    words made(count);
    std::ranges::generate(made, [&] { return 1 + below(UINT32_MAX); });
    return made;
  }

  std::size_t add(const nested_type& type) {
    made_.types.push_back(type);
    return made_.types.size() - 1;
  }

  std::size_t add_struct(const std::vector<std::size_t>& members) {
    nested_type made{form::structure, 0, 0, members};
    for (const std::size_t each : members) {
      made.offsets.push_back(made.size + 4 * below(3));
      made.size = made.offsets.back() + made_.types[each].size;
    }
    return add(made);
  }

  // Of about `most` bytes at most. One array in six is as long as that allows.
  std::size_t any_type(unsigned depth, std::uint32_t most) {
    const std::uint32_t choice = depth == 0 ? below(2) : 1 + below(6);
    if (choice == 0) return 0;
    if (choice == 1) {
      const std::uint32_t lanes = 2U << below(2);
      return add({form::vector, 4 * lanes, lanes, {0}});
    }
    if (choice < 4) return add_struct({any_type(depth - 1, most / 2), any_type(depth - 1, most / 2)});
    const std::size_t element = any_type(depth - 1, most / 4);
    const std::uint32_t stride = made_.types[element].size;
    const std::uint32_t count = below(6) == 0 ? std::max(most / stride, 1U) : 1 + below(4);
    return add({form::array, stride * count, count, {element}});
  }

  // Near a power of two, or its negative.
  std::uint64_t extreme(unsigned bits) {
    const std::uint64_t power = std::uint64_t{1} << (below(2) == 0 ? bits - 1 - below(5) : below(bits));
    const std::uint64_t near = power + below(4) - 1;
    return cut(below(2) == 0 ? near : 0 - near, bits);
  }

  index_step any_index(std::size_t from) {
    index_step made{from, made_.types[from].parts[0], 0, std::array{8U, 16U, 32U, 32U, 64U, 64U}[below(6)]};
    if (below(5) != 0) made.input = made_.inputs_per_round++;
    if (!made.input || below(3) == 0)
      made.constant = below(2) == 0 ? cut(std::uint64_t{below(5)} - 2, made.bits) : extreme(made.bits);
    if (made.input && made.bits < 64 && below(3) == 0)
      made.widened = below(2) == 0 ? widening::with_sign : widening::with_zeros;
    return made;
  }

  indexed_access any_access() {
    indexed_access made{static_cast<indexed_access::action>(below(3))};
    for (std::size_t at = made_.types.size() - 1; at != 0; at = made.path.back().to) {
      const nested_type& from = made_.types[at];
      if (from.kind == form::vector && made.kind != indexed_access::action::add && below(2) == 0) break;
      const std::uint32_t member = std::min(below(made.path.empty() ? 6 : 2), 1U);
      made.path.push_back(from.kind == form::structure ? index_step{at, from.parts[member], member} : any_index(at));
    }
    return made;
  }

  // Chance alone would hardly ever hit the buffer. So the indices are small or extreme, and then some
  // are aimed at a place in it or at its ends, exactly or after wrapping at 32 or 64 bits.
  void draw_inputs(const indexed_access& access, std::span<std::uint64_t> inputs) {
    const bool is_all_small = below(5) == 0;
    const unsigned small_in_four = made_.rule == index_case::negative_index::is_outside ? 3 : 1;
    for (const index_step& step : access.path) {
      if (step.input)
        inputs[*step.input] =
            (is_all_small || below(4) < small_in_four ? below(3) : extreme(step.bits)) - step.constant;
    }
    if (is_all_small || below(8) == 0) return;
    const auto size = static_cast<exact>(made_.buffer.size()) * 4;
    const exact wrap = std::array<exact, 4>{0, 0, exact{1} << 32, exact{1} << 64}[below(4)];
    exact aim = std::array<exact, 4>{-4, size - 4 * exact{below(5)}, 0,
                                     4 * exact{below(made_.buffer.size())}}[std::min(below(8), 3U)];
    aim += below(2) == 0 ? wrap : -wrap;
    for (const index_step& step : access.path) {
      if (!step.input || (&step != &access.path.back() && below(2) == 0)) continue;
      inputs[*step.input] +=
          static_cast<std::uint64_t>((aim - offset_of(made_, access, inputs)) / made_.types[step.to].size);
    }
  }

  index_case& made_;
  std::mt19937 random_;
};

}  // namespace

index_case::index_case(unsigned seed, negative_index its_rule) : rule(its_rule) { case_writer(*this, seed).write(); }

void index_case::check(const bytes& buffer_after, const bytes& results_after) const {
  const words found = numbers_in(results_after);
  words memory = buffer;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const indexed_access& access = accesses[i % accesses.size()];
    const auto given = std::span(inputs).subspan(i / accesses.size() * inputs_per_round);
    const exact offset = offset_of(*this, access, given);
    const std::size_t lanes = types[access.path.back().to].size / 4;
    const bool is_rejected =
        rule == negative_index::is_outside &&
        std::ranges::any_of(access.path, [&](const index_step& step) { return index_of(step, given) < 0; });
    const bool is_inside =
        !is_rejected && offset >= 0 && offset / 4 + static_cast<exact>(lanes) <= static_cast<exact>(memory.size());
    const std::span<std::uint32_t> place =
        is_inside ? std::span(memory).subspan(static_cast<std::size_t>(offset / 4), lanes) : std::span<std::uint32_t>();
    const std::uint32_t old = is_inside ? place.back() : 0;
    if (access.kind == indexed_access::action::store) {
      std::ranges::fill(place, results[i]);
      continue;
    }
    if (access.kind == indexed_access::action::add) std::ranges::fill(place, old + results[i]);
    if (found.at(i) != old)
      FAIL(describe(*this, access, given)
           << " of " << 4 * memory.size() << " bytes gives " << found[i] << ", not " << old);
  }
  REQUIRE(numbers_in(buffer_after) == memory);
}

}  // namespace test
