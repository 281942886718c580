#include <random>

#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

namespace {

constexpr type uvec4 = u32.with_lanes(4);

template <class Shader>
passes any_check() {
  const bool by_branch = GENERATE(false, true);
  return {.ssbo = lower_ssbo{by_branch && std::is_same_v<Shader, rich_shader> ? bounds_check::branch
                                                                              : bounds_check::select_page}};
}

}  // namespace

TEMPLATE_TEST_CASE("an SSBO access is in or out of range as a whole", "", rich_shader, bare_shader) {
  const passes chosen = any_check<TestType>();
  std::mt19937 random(7);
  for (int trial = 0; trial < 400; ++trial) {
    const auto size = static_cast<std::uint32_t>(random() % 20 * 4);
    const auto offset = static_cast<std::uint32_t>(random() % 32 * 4 - 32);  // also just below 2^32
    const type of = u32.with_lanes(1 + random() % 4);
    CAPTURE(size, offset, of.lanes);

    TestType s;
    s.machine.ssbos[0] = offsets(size);
    const ref at = trial % 2 == 0 ? s.input(offset) : s.literal(offset);
    const ref loaded = s.add(load_ssbo<ref>{{0}, at, of});
    s.add(store_ssbo<ref>{{0}, at, s.input(of, {101, 102, 103, 104}), of});
    REQUIRE(run(s, chosen) == no_problems);

    words expected_load(of.lanes);
    words expected_buffer = numbers_in(offsets(size));
    for (std::uint32_t i = 0; std::uint64_t{offset} + of.bytes() <= size && i < of.lanes; ++i) {
      expected_load[i] = offset + 4 * i;
      expected_buffer[offset / 4 + i] = 101 + i;
    }
    CHECK(s.words(loaded) == expected_load);
    CHECK(numbers_in(s.machine.ssbos[0]) == expected_buffer);
  }
}

TEMPLATE_TEST_CASE("empty and unbound buffers are never touched", "", rich_shader, bare_shader) {
  TestType s;
  s.machine.ssbos[0] = {};
  const std::uint32_t buffer = GENERATE(0U, 1U);
  const ref loaded = s.add(load_ssbo<ref>{{buffer}, s.input(0), u32});
  s.add(store_ssbo<ref>{{buffer}, s.input(0), s.input(9), u32});
  const ref old =
      s.add(atomic_ssbo<ref>{{buffer}, s.input(0), {atomic_op::compare_exchange, s.input(9), s.input(0)}, u32});
  const ref size = s.add(ssbo_size<ref>{{buffer}});
  REQUIRE(run(s, any_check<TestType>()) == no_problems);
  CHECK(s.words(loaded) == words{0});
  CHECK(s.words(old) == words{0});
  CHECK(s.words(size) == words{0});
}

TEMPLATE_TEST_CASE("atomics keep their signedness", "", rich_shader, bare_shader) {
  using outcome = std::pair<atomic_op, std::uint32_t>;
  const outcome expected = GENERATE(outcome{atomic_op::smax, 3}, outcome{atomic_op::umax, 0xFFFFFFFB},
                                    outcome{atomic_op::smin, 0xFFFFFFFB}, outcome{atomic_op::umin, 3});
  TestType s;
  s.machine.ssbos[0] = bytes_of({1, 0xFFFFFFFB});
  const ref old = s.add(atomic_ssbo<ref>{{0}, s.input(4), {expected.first, s.input(3)}, u32});
  const ref outside = s.add(atomic_ssbo<ref>{{0}, s.input(0xFFFFFFFC), {expected.first, s.input(3)}, u32});
  REQUIRE(run(s, any_check<TestType>()) == no_problems);
  CHECK(s.words(old) == words{0xFFFFFFFB});
  CHECK(s.words(outside) == words{0});
  CHECK(numbers_in(s.machine.ssbos[0]) == words{1, expected.second});
}

TEMPLATE_TEST_CASE("a masked store writes only its lanes, and needs room only for them", "", rich_shader, bare_shader) {
  TestType s;
  s.machine.ssbos[0] = offsets(12);
  s.add(store_ssbo<ref>{
      .buffer = {0}, .offset = s.input(0), .data = s.input(uvec4, {1, 2, 3, 4}), .type = uvec4, .write_mask = 0b0101});
  REQUIRE(run(s) == no_problems);
  CHECK(numbers_in(s.machine.ssbos[0]) == words{1, 4, 3});
}

TEMPLATE_TEST_CASE("an index past an array of buffers acts as an unbound buffer", "", rich_shader, bare_shader) {
  const std::uint32_t index = GENERATE(0U, 1U, 2U, 0xFFFFFFFFU);
  TestType s;
  for (std::uint32_t slot = 0; slot < 4; ++slot) s.machine.ssbos[slot] = bytes_of({10 + slot});
  const resource<ref> element{1, GENERATE(false, true) ? s.literal(index) : s.input(index), 2};
  const ref loaded = s.add(load_ssbo<ref>{element, s.literal(0), u32});
  const ref size = s.add(ssbo_size<ref>{element});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(loaded) == words{index < 2 ? 11 + index : 0});
  CHECK(s.words(size) == words{index < 2 ? 4U : 0U});
}

TEST_CASE("type, qualifiers and ordering reach the global op") {
  rich_shader s;
  s.machine.ssbos[0] = offsets(128);
  const memory_access access{qualifiers::coherent | qualifiers::is_volatile, memory_scope::workgroup,
                             ordering::acquire};
  s.add(load_ssbo<ref>{{0}, s.input(72), u16.with_lanes(3), {64, 8}, access});
  const bool by_branch = GENERATE(false, true);
  REQUIRE(run(s, {.ssbo = lower_ssbo{by_branch ? bounds_check::branch : bounds_check::select_page}}) == no_problems);
  const emitted_op load = s.all("load_global").at(0);
  CHECK(load.of == u16.with_lanes(3));
  CHECK(load.align == (by_branch ? alignment{16, 8} : alignment{8, 0}));  // true of the base, and of the page
  CHECK(load.access.flags == access.flags);
  CHECK(load.access.scope == memory_scope::workgroup);
  CHECK(load.access.order == ordering::acquire);
}

TEST_CASE("unchecked, a host needs neither branches nor pages") {
  bare_shader s;
  s.machine.ssbos[0] = offsets(8);
  const ref loaded = s.add(load_ssbo<ref>{{0}, s.input(4), u32});
  REQUIRE(run(s, {.ssbo = lower_ssbo{bounds_check::unchecked}}) == no_problems);
  CHECK(s.words(loaded) == words{4});
  CHECK(s.count("read_page_address") == 0);
}

TEST_CASE("unchecked, an access is one addition") {
  rich_shader s;
  s.machine.ssbos[0] = offsets(64);
  const ref loaded = s.add(load_ssbo<ref>{{0}, s.input(32), uvec4});
  REQUIRE(run(s, {.ssbo = lower_ssbo{bounds_check::unchecked}}) == no_problems);
  CHECK(s.words(loaded) == words{32, 36, 40, 44});
  CHECK(s.count("alu") == 1);
  CHECK(s.count("read_ssbo_size") == 0);
}

TEST_CASE("a path into an SSBO cannot be left behind") {
  rich_shader s;
  s.add(load_reference<ref>{s.place(resource_kind::ssbo, s.layouts.vector(u32, packing::std430), {})});
  CHECK_CONTAINS(run(s, {.references = std::nullopt}), "[missing-pass]");
}

TEMPLATE_TEST_CASE("addresses can have 32 bits", "", rich_shader, bare_shader) {
  TestType s;
  s.machine.ssbos[0] = offsets(64);
  const ref inside = s.add(load_ssbo<ref>{{0}, s.input(48), uvec4});
  const ref outside = s.add(load_ssbo<ref>{{0}, s.input(0xFFFFFFF8), uvec4});
  REQUIRE(run(s, {.ssbo = lower_ssbo{.address_bits = 32}}) == no_problems);
  CHECK(s.words(inside) == words{48, 52, 56, 60});
  CHECK(s.words(outside) == words(4));
  CHECK(s.all("read_ssbo_address").at(0).of == address32);
}

TEST_CASE("a tile is checked over its whole extent, and nothing wraps") {
  std::mt19937 random(3);
  int inside = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const auto small = [&](std::uint32_t limit) { return static_cast<std::uint32_t>(random() % limit); };
    const auto wild = [&](std::uint32_t limit) {
      return small(4) != 0 ? small(limit) : (small(16) << 28) - small(3) + small(limit);
    };
    const std::uint32_t size = small(300);
    const std::uint32_t offset = wild(64);
    const std::uint32_t rows = 1 + small(5);
    const std::uint32_t columns = 1 + small(5);
    const std::uint32_t by_columns = small(2);
    const std::uint32_t stride = wild(12);
    CAPTURE(size, offset, rows, columns, by_columns, stride);

    rich_shader s;
    s.machine.ssbos[0].resize(size);
    const ref ran = s.add(
        tile_ssbo<ref>{{0},
                       s.input(offset),
                       tile_shape<ref>{s.input(rows), s.literal(columns), s.input(by_columns), s.input(stride), 8, 2}});
    REQUIRE(run(s) == no_problems);
    const std::uint64_t end = offset + std::uint64_t{stride} * 8 * ((by_columns != 0 ? columns : rows) - 1) +
                              std::uint64_t{2} * (by_columns != 0 ? rows : columns);
    REQUIRE((s[ran].bits[0] == 1) == (end <= size));
    inside += end <= size ? 1 : 0;
  }
  CHECK(inside > 300);
}

TEST_CASE("a tile of unknown extent is refused, unless checks are off") {
  rich_shader s;
  s.add(tile_ssbo<ref>{{0}, s.input(0), std::nullopt});
  CHECK_CONTAINS(run(s), "cannot be checked");
  CHECK(run(s, {.ssbo = lower_ssbo{bounds_check::unchecked}}) == no_problems);
}
