// What the rules emit for one shape of op, as steps that can be replayed with other operands.
//
// A tape has a frame of words. The first are the operands of the instruction being replayed; the rest
// are literals and the steps' results. A number takes one word, and a host's value as many as it needs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shlower/pass/offset.hpp"
#include "shlower/util/word_map.hpp"

namespace shlower::detail {

// A place in the frame. On a tape, an op has these for its operands, holes and layouts.
enum class slot : std::uint32_t {};

}  // namespace shlower::detail

template <>
struct shlower::field_types<shlower::detail::slot> {
  using offset = detail::slot;
  using immediate = detail::slot;
  using layout = detail::slot;
};

namespace shlower::detail {

// `a`, `b` and `c` are slots, unless noted.
enum class step_kind : std::uint8_t {
  end,

  // On numbers. These emit nothing.
  multiply_add,  // in 32 bits
  fold,          // any other op
  answer,        // of the stage numbered `c`, to the question in `a` about `b`

  at_entry,     // runs the steps in `data` there
  hoist,        // likewise for the `prologue` in `data`, unless this function has its results
  look_up,      // skips two steps if their result is visible; the key is the `a` slots in `data`
  look_up_one,  // the same, where only `c` varies; `b` and the next slot have the last entry, and its `c`
  remember,     // `a` is a `visibility`
  forget,       // the entries that the prologue in `data`, or else `b`, has from another function

  constant,
  alu1,
  alu2,
  alu3,
  add_constant,  // `b` is a number, which may be zero
  freeze,
  vector,     // of the `a` slots in `data`
  lane,       // number `b`
  aggregate,  // of the `a` slots in `data`; `b` holds the layout
  part,       // number `c`; likewise
  copy,
  host,  // `data` is a `host_step`

  begin_if,
  begin_else,
  end_if,
  phi,
  begin_loop,  // `data` is a `signature`, and the results are in a row
  end_loop,    // likewise; `a` says whether to go on
  call,        // `data` is a `signature`
};

enum class visibility : std::uint8_t { nowhere, scope, function };

struct step {
  step_kind kind = step_kind::end;
  alu_op op{};
  type to{};
  type from{};
  std::uint32_t result = 0;
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  const void* data = nullptr;  // of an ALU step, the host's model
};

// An op for the host. The op itself follows in a derived struct.
struct host_step {
  using function = void (*)(void* player, const step&, std::uint64_t* frame);

  function run;
  function run_last;  // for the step whose result replaces the instruction
};

struct tape;

struct signature {
  std::span<const type> types;
  std::span<const std::uint32_t> operands;
  const tape* routine = nullptr;
};

// The steps that are the same throughout a function, given the numbers in `inputs`.
struct prologue {
  const step* steps;
  std::span<const std::uint32_t> inputs;
  std::span<const std::uint32_t> outputs;

  // The inputs and outputs of recent runs in this function, each in a row that its inputs choose.
  static constexpr std::size_t rows = 16;
  std::uint64_t* recent;
  std::uint32_t filled_rows = 0;
};

// A tape holds only where its stages answer as they did when it was recorded.
struct premise {
  std::uint64_t question;
  std::uint32_t stage;
  std::uint32_t about;
  std::uint32_t answer;
  bool is_operand;  // `about` is the slot of an operand

  friend bool operator==(const premise&, const premise&) = default;
};

struct shape;

struct tape {
  static constexpr std::uint32_t least_operand_words = 4;  // so that most are copied without a loop

  shape* owner = nullptr;
  tape* next = nullptr;    // of the same shape
  std::uint64_t mode = 0;  // which stages took part
  std::span<const premise> premises{};
  const step* setup = nullptr;  // what no operand leads to
  std::uint64_t function = 0;   // the last one that has run it
  const step* steps = nullptr;
  std::uint64_t* frame = nullptr;
  std::uint32_t operand_words = 0;
  std::uint32_t result = 0;
  std::uint32_t growth = 0;    // the ops that reach the host, arithmetic aside
  std::uint32_t ran = 0;       // a bit for each stage whose rule ran; with none, the instruction is left alone
  std::uint32_t involved = 0;  // and for each that took or would have taken an op
  bool yields_value = false;
  bool is_kept = false;  // else it serves one instruction
};

// An operand that has to be computed first: a lane of a value, or the index into an array of arrays.
struct derived_operand {
  value result;
  value from;
  std::uint32_t lane;
  std::span<const outer_index<value>> outer;
};

struct known_sum {
  std::uint64_t whole;  // its slot
  std::array<value, 2> parts;
};

// The copy of a layout, and the slot that holds the shader's own.
struct layout_operand {
  const layout* copy;
  std::uint32_t original;
};

// An op without its operands. It is self-contained, so that it can be recorded in any later shader.
struct shape {
  tape* tapes = nullptr;
  op_ref op{};
  std::span<const derived_operand> derived{};
  std::span<const known_sum> sums{};
  std::span<const layout_operand> layouts{};
  tape unkept{};  // stands for a tape that has to be recorded for each instruction
};

}  // namespace shlower::detail
