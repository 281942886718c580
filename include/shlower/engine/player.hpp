// Replays tapes on a host. Recording has refused whatever would need a member that the host lacks.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shlower/engine/fold.hpp"
#include "shlower/engine/stage.hpp"
#include "shlower/host/traits.hpp"

namespace shlower::detail {

// What players use, one after another.
template <class Host>
struct player_memory {
  word_map values;  // those of one function that may be reused
  word_map functions;
  std::uint64_t function_count = 0;
  std::vector<value_t<Host>> list;
  std::array<std::vector<path_step<value_t<Host>>>, 2> paths;
};

template <class Host>
class player {
  using handle = value_t<Host>;
  static constexpr std::size_t value_words = words_in<handle>;

 public:
  player(Host& host, player_memory<Host>& memory, const stage_ref* stages)
      : host_(host), memory_(memory), stages_(stages) {
    memory_.functions.clear();
    begin_function(0);
  }

  // The operands are in the tape's frame.
  SHLOWER_INLINE void replace(const instruction_t<Host>& old, const scope& where, tape& with) {
    if (where.function != function_) begin_function(where.function);
    here_ = &where;
    instruction_ = &old;
    host_.insert_before(old);
    if (with.function != memory_.function_count) set_up(with);
    play_here(with.steps, with.frame);
    if (offers<Host>(capability::overwriting) && is_overwritten_) return void(is_overwritten_ = false);
    with.yields_value ? void(host_.replace(old, from_words<handle>(with.frame + with.result)))
                      : void(host_.remove(old));
  }

  // For host steps.
  Host& host() const { return host_; }
  const instruction_t<Host>& instruction() const { return *instruction_; }
  void note_overwritten() { is_overwritten_ = true; }

  // An op has at most two paths, so they take turns.
  std::vector<path_step<handle>>& spare_path() {
    memory_.paths[0].swap(memory_.paths[1]);
    memory_.paths[0].clear();
    return memory_.paths[0];
  }

 private:
  void begin_function(std::uint32_t number) {
    memory_.values.clear();
    ++memory_.function_count;
    function_ = number;
  }

  SHLOWER_NOINLINE void set_up(tape& next) {
    next.function = memory_.function_count;
    play(next.setup, next.frame);
  }

  // For the steps that run once in a function.
  SHLOWER_NOINLINE void play(const step* next, std::uint64_t* frame) { play_here(next, frame); }

  SHLOWER_INLINE void play_here(const step* next, std::uint64_t* frame) {
    const auto in = [&](std::uint32_t at) SHLOWER_INLINE { return from_words<handle>(frame + at); };
    std::uint64_t* entry = nullptr;  // between `look_up` and `remember`
    for (;; ++next) {
      const step& s = *next;
      const auto result = [&]() SHLOWER_INLINE { return frame + s.result; };
      switch (s.kind) {
        case step_kind::end: return;
        case step_kind::multiply_add: *result() = (frame[s.a] * frame[s.b] + frame[s.c]) & UINT32_MAX; break;
        case step_kind::answer:
          *result() = stages_[s.c].answer(frame[s.a], static_cast<std::uint32_t>(frame[s.b]));
          break;
        case step_kind::hoist: hoist(*static_cast<prologue*>(const_cast<void*>(s.data)), frame); break;
        case step_kind::look_up:
          entry = find_entry(s, frame);
          if (reuse(entry, result())) next += 2;
          break;
        case step_kind::look_up_one:
          if (frame[s.b] == 0 || frame[s.b + 1] != frame[s.c]) {
            frame[s.b] = word_for(find_entry(s, frame));
            frame[s.b + 1] = frame[s.c];
          }
          entry = pointer_in<std::uint64_t>(frame[s.b]);
          if (reuse(entry, result())) next += 2;
          break;
        case step_kind::remember: remember(static_cast<visibility>(s.a), entry, result()); break;
        case step_kind::constant: put_words<handle>(result(), host_.constant(s.to, frame[s.a])); break;
        case step_kind::alu1: put_words(result(), arithmetic(s, std::array{in(s.a)})); break;
        case step_kind::alu2: put_words(result(), arithmetic(s, std::array{in(s.a), in(s.b)})); break;
        case step_kind::alu3: put_words(result(), arithmetic(s, std::array{in(s.a), in(s.b), in(s.c)})); break;
        case step_kind::add_constant: {
          const std::uint64_t bits = frame[s.b];
          const type of = s.op == alu_op::offset_address ? u32 : s.to;
          put_words(result(),
                    bits == 0 ? in(s.a) : arithmetic(s, std::array{in(s.a), handle(host_.constant(of, bits))}));
          break;
        }
        case step_kind::lane:
          if constexpr (emits<Host, extract_lane<handle>>)
            put_words<handle>(result(), host_.emit(extract_lane<handle>{in(s.a), s.b, s.to}));
          break;
        case step_kind::host: static_cast<const host_step*>(s.data)->run(this, s, frame); break;
        default: play_rare(s, frame);
      }
    }
  }

  SHLOWER_NOINLINE void play_rare(const step& s, std::uint64_t* frame) {
    [[maybe_unused]] const auto in = [&](std::uint32_t at) { return from_words<handle>(frame + at); };
    [[maybe_unused]] const auto give = [&](handle made) { put_words(frame + s.result, made); };
    [[maybe_unused]] const auto listed = [&] {
      return gather({static_cast<const std::uint32_t*>(s.data), s.a}, frame);
    };
    [[maybe_unused]] const auto node = [&] { return pointer_in<const layout>(frame[s.b]); };
    switch (s.kind) {
      case step_kind::fold: frame[s.result] = fold(s.op, s.to, frame[s.a], frame[s.b], frame[s.c]); return;
      case step_kind::forget:
        if (s.data) static_cast<prologue*>(const_cast<void*>(s.data))->filled_rows = 0;
        if (!s.data) frame[s.b] = 0;
        return;
      case step_kind::at_entry: return play_at_entry(static_cast<const step*>(s.data), frame);
      case step_kind::copy: return give(in(s.a));
      case step_kind::freeze:
        if constexpr (offers<Host>(capability::poison)) give(host_.freeze(in(s.a)));
        return;
      case step_kind::vector:
        if constexpr (emits<Host, compose_vector<handle>>) give(host_.emit(compose_vector<handle>{listed(), s.to}));
        return;
      case step_kind::aggregate:
        if constexpr (emits<Host, compose_aggregate<handle>>)
          give(host_.emit(compose_aggregate<handle>{listed(), node()}));
        return;
      case step_kind::part:
        if constexpr (emits<Host, extract_part<handle>>) give(host_.emit(extract_part<handle>{in(s.a), s.c, node()}));
        return;
      case step_kind::call:
        if constexpr (offers<Host>(capability::functions))
          give(call(*static_cast<const signature*>(s.data), s.to, frame));
        return;
      default:
        if constexpr (offers<Host>(capability::branches)) play_control(s, frame);
    }
  }

  void play_control(const step& s, std::uint64_t* frame) {
    const auto in = [&](std::uint32_t at) { return from_words<handle>(frame + at); };
    if (s.kind == step_kind::begin_if) host_.begin_if(in(s.a));
    if (s.kind == step_kind::begin_else) host_.begin_else();
    if (s.kind == step_kind::end_if) host_.end_if();
    if (s.kind == step_kind::phi) put_words<handle>(frame + s.result, host_.phi(s.to, in(s.a), in(s.b)));
    if constexpr (offers<Host>(capability::loops)) {
      if (s.kind != step_kind::begin_loop && s.kind != step_kind::end_loop) return;
      const auto& loop = *static_cast<const signature*>(s.data);
      const std::span<handle> carried = gather(loop.operands, frame);
      if (s.kind == step_kind::end_loop) return void(host_.end_loop(std::span<const handle>(carried), in(s.a)));
      host_.begin_loop(loop.types, carried);
      scatter(carried, frame + s.result);
    }
  }

  template <std::size_t N>
  SHLOWER_INLINE handle arithmetic(const step& s, const std::array<handle, N>& operands) {
    const alu<handle> op{s.op, s.to, operands, s.from};
    if constexpr (offers<Host>(capability::prepared_steps)) {
      return host_.stamp(*static_cast<const decltype(host_.prepare(op))*>(s.data), op);
    } else {
      return host_.emit(op);
    }
  }

  std::span<handle> gather(std::span<const std::uint32_t> slots, const std::uint64_t* frame) {
    memory_.list.clear();
    for (const std::uint32_t at : slots) memory_.list.push_back(from_words<handle>(frame + at));
    return memory_.list;
  }
  static void scatter(std::span<const handle> values, std::uint64_t* row) {
    for (std::size_t i = 0; i < values.size(); ++i) put_words(row + i * value_words, values[i]);
  }

  // An entry is the interval of scopes that see a value, and the value.
  SHLOWER_INLINE bool reuse(const std::uint64_t* entry, std::uint64_t* result) const {
    if (static_cast<std::uint32_t>(entry[0]) > here_->enter || entry[0] >> 32 < here_->leave) return false;
    std::copy_n(entry + 1, value_words, result);
    return true;
  }

  SHLOWER_NOINLINE std::uint64_t* find_entry(const step& s, std::uint64_t* frame) {
    const auto* key = static_cast<const std::uint32_t*>(s.data);
    const auto word_at = [=](std::size_t i) SHLOWER_INLINE { return frame[key[i]]; };
    // Most keys are an op and two operands, and a constant size unrolls the loops.
    const auto [entry, is_new] = s.a == 3 ? memory_.values.find_or_add(3, word_at, 1 + value_words)
                                          : memory_.values.find_or_add(s.a, word_at, 1 + value_words);
    if (is_new) entry[0] = UINT32_MAX;
    return entry;
  }

  SHLOWER_INLINE void remember(visibility reach, std::uint64_t* entry, const std::uint64_t* made) const {
    if (reach == visibility::nowhere) return;
    const scope where = reach == visibility::scope ? *here_ : scope{};
    entry[0] = std::uint64_t{where.leave} << 32 | where.enter;  // NOLINT(clang-analyzer-core.NullDereference)
    std::copy_n(made, value_words, entry + 1);
  }

  // Running a prologue again emits nothing new, so this only saves time.
  SHLOWER_INLINE void hoist(prologue& wanted, std::uint64_t* frame) {
    const std::uint64_t mixed = frame[wanted.inputs.front()] * 7 + (frame[wanted.inputs.back()] >> 4);
    const auto row = static_cast<std::size_t>(mixed % prologue::rows);
    std::uint64_t* words = wanted.recent + row * (wanted.inputs.size() + wanted.outputs.size());
    if ((wanted.filled_rows >> row & 1) == 0) return hoist_anew(wanted, frame, row, words);
    const std::uint64_t* next = words;
    for (const std::uint32_t at : wanted.inputs) {
      if (frame[at] != *next++) return hoist_anew(wanted, frame, row, words);
    }
    for (const std::uint32_t at : wanted.outputs) frame[at] = *next++;
  }

  SHLOWER_NOINLINE void hoist_anew(prologue& wanted, std::uint64_t* frame, std::size_t row, std::uint64_t* words) {
    play_at_entry(wanted.steps, frame);
    wanted.filled_rows |= 1U << row;
    for (const std::uint32_t at : wanted.inputs) *words++ = frame[at];
    for (const std::uint32_t at : wanted.outputs) *words++ = frame[at];
  }

  void play_at_entry([[maybe_unused]] const step* steps, [[maybe_unused]] std::uint64_t* frame) {
    if constexpr (offers<Host>(capability::entry_cursor)) host_.at_entry([&] { play(steps, frame); });
  }

  // A routine is defined where a shader first calls it, once for each type of handle.
  handle call(const signature& site, type result, const std::uint64_t* frame) {
    std::vector<std::uint64_t>& name = name_;
    name.assign(1, word_for(site.routine->owner));
    if constexpr (offers<Host>(capability::typed_handles)) {
      for (std::size_t i = 0; i < site.types.size(); ++i) {
        if (site.types[i] == opaque) name.push_back(host_.opaque_type_of(from_words<handle>(frame + site.operands[i])));
      }
    }
    const auto [function, is_new] = memory_.functions.find_or_add(name, value_words);
    if (is_new) {
      const tape& body = *site.routine;
      const std::span<handle> parameters = gather(site.operands, frame);
      host_.begin_function(site.types, parameters, result);
      scatter(parameters, body.frame);
      play(body.setup, body.frame);
      play(body.steps, body.frame);
      put_words<handle>(function, host_.end_function(from_words<handle>(body.frame + body.result)));
    }
    return host_.call(from_words<handle>(function), std::span<const handle>(gather(site.operands, frame)), result);
  }

  Host& host_;
  player_memory<Host>& memory_;
  const stage_ref* stages_;
  const instruction_t<Host>* instruction_ = nullptr;
  const scope* here_ = nullptr;
  std::uint32_t function_ = 0;
  bool is_overwritten_ = false;
  std::vector<std::uint64_t> name_;
};

}  // namespace shlower::detail
