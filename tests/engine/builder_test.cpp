#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

namespace {

// uint cells[][3], as a UBO or an SSBO.
ref load_cell(eager_shader& s, resource_kind kind, ref row, ref column) {
  s.machine.ubos[0] = s.machine.ssbos[0] = offsets(240);
  const layout& cells =
      s.layouts.array(s.layouts.array(s.layouts.vector(u32, packing::scalar), 3, packing::scalar), 20, packing::scalar);
  return s.add(load_reference<ref>{s.place(kind, cells, {{0, row}, {0, column}})});
}

}  // namespace

TEST_CASE("constant paths need no arithmetic") {
  rich_shader s;
  const ref cell = load_cell(s, resource_kind::ubo, s.literal(5), s.literal(2));
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(cell) == words{68});
  CHECK(s.count("alu") == 0);
}

TEST_CASE("only the power of two in a stride counts as alignment") {
  rich_shader s;
  load_cell(s, resource_kind::ubo, s.input(5), s.literal(2));
  REQUIRE(run(s) == no_problems);
  CHECK(s.all("load_ubo").at(0).align == alignment{4, 0});
}

TEST_CASE("a scaled index is shared, also with the index plus a constant") {
  rich_shader s;
  const ref i = s.input(5);
  const ref before_i = s.make({.of = u32, .bits = {4}, .terms = sum<ref>{i, UINT32_MAX}});
  const ref first = load_cell(s, resource_kind::ssbo, i, s.literal(0));
  const ref second = load_cell(s, resource_kind::ssbo, before_i, s.literal(1));
  REQUIRE(run(s, {.ssbo = lower_ssbo{bounds_check::unchecked}}) == no_problems);
  CHECK(s.words(first) == words{60});
  CHECK(s.words(second) == words{52});
  CHECK(s.count("imul") == 1);
  CHECK(s.count("iadd") == 1);
}

TEST_CASE("a value is reused only where it is visible") {
  rich_shader s;
  const ref i = s.input(5);
  for (const scope where : {scope{0, 1, 4}, scope{0, 2, 3}, scope{0, 5, 6}, scope{0, 7, 8}, scope{1, 7, 8}}) {
    s.next_scope = where;
    load_cell(s, resource_kind::ssbo, i, s.literal(0));
  }
  REQUIRE(run(s, {.ssbo = lower_ssbo{GENERATE(bounds_check::select_page, bounds_check::branch)}}) == no_problems);
  CHECK(s.count("imul") == 4);
  // Once in each function, at its entry.
  for (const char* read : {"read_ssbo_address", "read_ssbo_size", "udiv"}) {
    CHECK(s.count(read) == 2);
    CHECK(s.all(read).at(0).at_entry);
  }
}

TEMPLATE_TEST_CASE("an offset can have any number of terms", "", rich_shader, bare_shader) {
  TestType s;
  s.machine.ubos[0] = offsets(4 * 729);
  const layout* nested = &s.layouts.vector(u32, packing::scalar);
  std::vector<path_step<ref>> path;
  for (const std::uint32_t index : {2U, 0U, 1U, 2U, 1U, 2U}) {
    nested = &s.layouts.array(*nested, 3, packing::scalar);
    path.push_back({0, s.input(index)});
  }
  const ref cell = s.add(load_reference<ref>{s.place(resource_kind::ubo, *nested, path)});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(cell) == words{4 * (2 * 243 + 27 + 2 * 9 + 3 + 2)});
}

TEST_CASE("folding agrees with evaluation") {
  const std::vector<std::uint64_t> edges{0, 1, 2, 7, 31, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF};
  for (int number = 0; number <= static_cast<int>(alu_op::offset_address); ++number) {
    const auto op = static_cast<alu_op>(number);
    for (const std::uint64_t a : edges) {
      for (const std::uint64_t b : edges) {
        if ((op == alu_op::ishl || op == alu_op::ushr) && b > 31) continue;
        CAPTURE(name_of(op), a, b);
        const std::uint64_t expected = testing::evaluate(op, u32, u32, std::array{lanes{a}, lanes{b}})[0];
        if (const auto folded = detail::fold_binary(op, a, b)) CHECK((*folded & UINT32_MAX) == expected);
        if (detail::is_identity(op, 32, b)) CHECK(expected == a);
        if (detail::is_annihilator(op, 32, b)) CHECK(expected == b);
      }
    }
  }
}
