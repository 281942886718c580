// Passes from outside the library. Those that do not say `is_pure` are written by the manual of release 1.0, and
// their expected output is what that release gives.
#include "support/catch.hpp"
#include "support/printing_host.hpp"

using namespace test::printing;

namespace {

source_op load_from(std::uint32_t buffer, id offset = id{0}) { return load_ssbo<id>{{buffer}, offset, u32, {4}}; }

shader_base brief(std::vector<source_op> code, std::uint32_t next_ubo = 5) {
  return {std::move(code), {.next_ubo = next_ubo}, true};
}

// The driver has mirrored one SSBO as a UBO.
struct ssbo_as_ubo {
  std::uint32_t ssbo;
  std::uint32_t ubo;

  template <class V>
  bool matches(const load_ssbo<V>& load) const {
    return load.buffer.id == ssbo;
  }
  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& load) const {
    return b.emit(load_ubo<V>{{ubo}, load.offset, load.type, load.align, load.access});
  }
};

// Gives each load a word of its own in a new block.
struct word_for_each_load {
  std::uint32_t count = 0;
  std::uint32_t block = 0;

  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& /*load*/) {
    return b.emit(load_ubo_row<V>{{block}, b.constant(u32, count++), u32});
  }
  void declare(auto& host) {
    block = host.declare(default_block{.size = 16 * count});
    block += std::exchange(count, 0) * 100;
  }
};

// Uses every member that the manual lists.
struct sum_of_rows {
  struct stage {
    static constexpr bool only_changes_form = false;
    std::size_t resources;
    bool has_loads = false;

    template <class V>
    ssbo_size<V> amend(ssbo_size<V> query) const {
      query.buffer.id += static_cast<std::uint32_t>(resources);
      return query;
    }

    participation plan(auto& planner) const {
      if (!has_loads) return participation::withdraw;
      planner.represent(resource_kind::ssbo, representation::bytes);
      return participation::take_part;
    }

    template <class V>
    V rewrite(auto& b, const load_ssbo<V>& load) {
      has_loads = true;
      if (load.type != u32) return b.refuse({error_code::unsupported_input, "not a word", "load one"}, load.type);
      const auto row = [&](const V& index) { return b.emit(load_ubo_row<V>{{load.buffer.id + 1}, index, u32}); };
      V count = b.frozen(load.offset.evaluate(b));
      const V small = count < 2;
      b.when(small, [&] { b.emit(control_barrier<V>{}); });
      b.loop(count, [&](const auto& index) { row(index); });
      const V total =
          b.accumulate(count, 4, b.constant(u32, 0), [&](const V& i, const V& sum) { return sum + row(i); });
      const V first = b.branch(
          small, [&] { return total; }, [&] { return row(total); });
      const V second = b.choose(
          small, [&] { return umin(first, 9); }, [&] { return first; });
      V last = b.repeat(std::array{second}, [&](auto& state) {
        state[0] = state[0] >> 1;
        return is_nonzero(state[0]);
      })[0];
      routine_key key;
      key.add(1);
      routine_operands<V> operands;
      operands.add(last);
      const V tripled = b.routine(key, operands, u32, [&] { return last * 3; });
      return b.vector(2, [&](unsigned i) { return i == 0 ? tripled : count; });
    }
  };

  stage start(auto& planner) const { return {planner.resources().size()}; }
};

struct size_as_size {
  template <class V>
  V rewrite(auto& b, const ssbo_size<V>& query) const {
    return b.emit(query);
  }
};

// Gives the output of a fresh lowerer, which a kept one must repeat.
std::string twice(auto& kept, const shader_base& shader, const auto&... passes) {
  std::string fresh = output_of<plain_shader>([&](auto& each) { return lower(each, passes...); }, shader);
  for (int i = 0; i < 2; ++i) CHECK(output_of<plain_shader>(kept, shader) == fresh);
  return fresh;
}

}  // namespace

TEST_CASE("a pass may match on a resource's id", "[own]") {
  const ssbo_as_ubo pass{1, 7};
  lowerer kept(pass);
  CHECK(twice(kept, brief({load_from(0), load_from(1, literal(20)), load_from(2)}), pass) ==
        "%1 = load_ubo @7 20\nreplace %1\n");
  CHECK(twice(kept, brief({load_from(2, literal(20)), load_from(1)}), pass) == "%1 = load_ubo @7 in0\nreplace %1\n");
}

TEST_CASE("a pass may count in its rule, and use an id that it declared", "[own]") {
  const word_for_each_load pass;
  lowerer kept(pass);
  CHECK(twice(kept, brief({load_from(0), load_from(0), load_from(0)}), pass) ==
        "declare\n%1 = load_ubo_row @305 0\nreplace %1\n%2 = load_ubo_row @305 1\nreplace %2\n"
        "%3 = load_ubo_row @305 2\nreplace %3\n");
  CHECK(twice(kept, brief({load_from(0)}, 6), pass) == "declare\n%1 = load_ubo_row @106 0\nreplace %1\n");
}

TEST_CASE("a pass may start, plan, amend and use all of the builder", "[own]") {
  lowerer kept(sum_of_rows{}, size_as_size{});
  const auto output = [&](std::vector<source_op> code) {
    return twice(kept, brief(std::move(code)), sum_of_rows{}, size_as_size{});
  };
  CHECK(output({load_from(2), ssbo_size<id>{{1}}}) == R"(%1 = ult in0 2
if %1
control_barrier
else
end_if
%2 = ine in0 0
if %2
loop 0
%3 = carried
%4 = load_ubo_row @3 %3
%5 = iadd %3 1
%6 = ult %5 in0
end_loop %5 %6
else
end_if
loop 0 0
%7 = carried
%8 = carried
%9 = load_ubo_row @3 %7
%10 = iadd %8 %9
%11 = iadd %7 1
%12 = ult %11 in0
end_loop %11 %10 %12
if %1
else
%13 = load_ubo_row @3 %10
end_if
%14 = phi %10 %13
if %1
%15 = ult %14 9
%16 = select %15 %14 9
else
end_if
%17 = phi %16 %14
loop %17
%18 = carried
%19 = ushr %18 1
%20 = ine %19 0
end_loop %19 %20
function
%21 = parameter
%22 = imul %21 3
return %22
%23 = end_function
%24 = call %23 %19
%25 = compose_vector %24 in0
replace %25
%26 = ssbo_size @10
replace %26
)");
  CHECK(output({ssbo_size<id>{{1}}}) == "%1 = ssbo_size @1\nreplace %1\n");
  CHECK(output({load_ssbo<id>{{0}, id{0}, f32}}) == "[unsupported-input] instruction 0: not a word; load one\n");
}

namespace {

// Odd buffers are mirrored in a block that it declares, each at 16 times its id.
struct mirror_odd_buffers {
  static constexpr bool is_pure = true;
  enum question : std::uint8_t { is_odd, block_id, row_of };

  unsigned* rule_runs;
  std::uint32_t block = 0;

  std::uint32_t answer(std::uint64_t asked, std::uint32_t about) const {
    if (asked == is_odd) return about % 2;
    return asked == block_id ? block : 16 * about;
  }
  void declare(auto& host) { block = host.declare(default_block{}); }

  value rewrite(builder& b, const load_ssbo<value>& load) const {
    ++*rule_runs;
    if (b.ask(is_odd, load.buffer.id) == 0) return b.emit(load);
    return b.emit(load_ubo_row<value>{{b.later(block_id)}, b.later(row_of, load.buffer.id).in(b), u32});
  }
};

// Needs the same constant before, in and after a routine.
struct around_routine {
  static constexpr bool is_pure = true;

  static value rewrite(builder& b, const load_ssbo<value>& load) {
    value operand = load.offset.evaluate(b) * 3;
    routine_operands<value> operands;
    operands.add(operand);
    return b.routine({}, operands, u32, [&] { return operand * 3; }) * 3;
  }
};

// Takes loads, and then thinks again.
template <bool IsPure>
struct withdrawing {
  static constexpr bool is_pure = IsPure;
  static participation plan(planning& /*plan*/) { return participation::withdraw; }
  static value rewrite(builder& b, const load_reference<value>& /*load*/) { return b.constant(u32, 1); }
};

// Emits a path, which the rich host lacks.
struct needs_paths {
  static constexpr bool is_pure = true;
  static value rewrite(builder& b, const load_reference<value>& load) { return b.emit(load); }
};

}  // namespace

TEST_CASE("a pure rule runs once for each answer to `ask`, and `later` fills its holes", "[own]") {
  unsigned runs = 0;
  lowerer kept(mirror_odd_buffers{&runs});
  CHECK(output_of<plain_shader>(kept, brief({load_from(1), load_from(2), load_from(3)})) ==
        "declare\n%1 = load_ubo_row @5 16\nreplace %1\n%2 = load_ssbo @2 in0\nreplace %2\n"
        "%3 = load_ubo_row @5 48\nreplace %3\n");
  CHECK(output_of<plain_shader>(kept, brief({load_from(4), load_from(7)}, 6)) ==
        "declare\n%1 = load_ssbo @4 in0\nreplace %1\n%2 = load_ubo_row @6 112\nreplace %2\n");
  CHECK(runs == 2);
}

TEST_CASE("the code around a routine does not depend on whether that was recorded before", "[own]") {
  lowerer kept(around_routine{});
  twice(kept, {{load_ssbo<id>{{0}, id{0}, i32}}}, around_routine{});
  twice(kept, {{load_from(0)}}, around_routine{});
}

TEMPLATE_TEST_CASE("an op that a withdrawn pass would have taken is refused if the host lacks it", "[own]",
                   withdrawing<true>, withdrawing<false>) {
  static constexpr layout word = vector_layout(u32, packing::std430);
  const std::string output = output_of<rich_shader>(lowerer(needs_paths{}, TestType{}),
                                                    brief({load_reference<id>{{resource_kind::ssbo, {0}, &word}}}));
  CHECK_CONTAINS(output, "[missing-pass]");
}

TEST_CASE("an operand may be a literal, or one lane of a value", "[own]") {
  using given = operand<id>;
  lowerer kept(lower_references{}, lower_ssbo{bounds_check::unchecked});
  const auto output = [&](const source_op& op) {
    return twice(kept, brief({op}), lower_references{}, lower_ssbo{bounds_check::unchecked});
  };
  CHECK(output(load_ssbo<given>{{1}, given::literal(20), u32}) == output(load_ssbo<id>{{1}, literal(20), u32}));
  CHECK(output(load_ssbo<given>{{1}, id{2}, u32}) == output(load_ssbo<id>{{1}, id{2}, u32}));
  CHECK_CONTAINS(output(store_ssbo<given>{{1}, id{2}, given::literal(77), u32}), " 77\nremove");

  static constexpr layout word = vector_layout(u32, packing::std430);
  static constexpr layout array = array_layout(word, 0, packing::std430);
  for (const std::uint8_t lane : std::array<std::uint8_t, 2>{1, 3}) {
    const given index = given::lane_of(id{2}, lane);
    const std::array path{path_step<given>{0, index}};
    for (const source_op& op :
         std::array<source_op, 3>{load_ssbo<given>{{1}, index, u32}, store_ssbo<given>{{1}, id{3}, index, u32},
                                  load_reference<given>{{resource_kind::ssbo, {1}, &array, path}}}) {
      // The lane is the first thing made, and the vector has no other use.
      const std::string text = output_of<plain_shader>(kept, {{op}});
      CHECK(text.starts_with("%1 = extract_lane in2 " + std::to_string(lane) + " "));
      CHECK(text.find("in2") == text.rfind("in2"));
      CHECK_CONTAINS(text, " %1");
    }
  }
}
