#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

namespace {

constexpr std::uint32_t before_shift = UINT32_MAX;  // the slot that becomes 0

passes in_units_of(std::uint32_t bytes) { return {.uniforms = lower_uniforms{bytes}}; }

}  // namespace

TEMPLATE_TEST_CASE("a uniform load reads UBO 0 at unit * (base + offset)", "", rich_shader, bare_shader) {
  const std::uint32_t unit = GENERATE(4U, 16U);
  TestType s;
  s.machine.ubos[before_shift] = offsets(256);
  const ref fixed = s.add(load_uniform<ref>{2, {}, u32.with_lanes(3)});
  const ref moving = s.add(load_uniform<ref>{3, s.input(5), u32.with_lanes(2), 8});
  REQUIRE(run(s, in_units_of(unit)) == no_problems);
  CHECK(s.words(fixed) == words{2 * unit, 2 * unit + 4, 2 * unit + 8});
  CHECK(s.words(moving) == words{8 * unit, 8 * unit + 4});
  CHECK(s.default_block.value().size == (unit == 4 ? 48 : 176));
}

TEST_CASE("alignment and range are scaled by the unit") {
  rich_shader s;
  s.machine.ubos[before_shift] = offsets(256);
  s.add(load_uniform<ref>{3, s.input(1), u32, 4});
  s.add(load_uniform<ref>{3, s.literal(2), u32});
  REQUIRE(run(s, in_units_of(16)) == no_problems);
  const auto loads = s.all("load_ubo");
  CHECK(loads.at(0).align == alignment{16, 0});
  CHECK(words{loads.at(0).range_start, loads.at(0).range_size} == words{48, 64});
  CHECK(loads.at(1).align.offset == 80);
}

TEST_CASE("every way of naming a UBO moves up by one") {
  rich_shader s;
  s.machine.ubos = {{before_shift, bytes_of({100})}, {0, bytes_of({10})}, {1, bytes_of({20, 21})}};
  const std::vector results{
      s.add(load_uniform<ref>{0, {}, u32}),
      s.add(load_ubo<ref>{{0}, s.literal(0), u32}),
      s.add(load_ubo<ref>{{0, s.input(1)}, s.literal(0), u32}),
      s.add(load_ubo_row<ref>{{1}, s.literal(0), u32, 1}),
      s.add(ubo_size<ref>{{1}}),
      s.add(load_reference<ref>{s.place(resource_kind::ubo, s.layouts.vector(u32, packing::std140), {})})};
  // Either order of the two passes must do.
  REQUIRE((GENERATE(false, true) ? try_lower(s) : lower(s, lower_uniforms{}, lower_references{})));
  words found;
  for (const ref each : results) found.push_back(s.words(each).at(0));
  CHECK(found == words{100, 10, 20, 21, 8, 10});
  CHECK(s.shifts == 1);
}

TEST_CASE("with no loose uniforms nothing changes, and a later run still renumbers") {
  rich_shader s;
  s.machine.ubos = {{before_shift, bytes_of({100})}, {0, bytes_of({10})}};
  const ref from_ubo = s.add(load_ubo<ref>{{0}, s.literal(0), u32});
  CHECK_FALSE(try_lower(s).changed);
  CHECK_FALSE(s.default_block);

  s.add(load_uniform<ref>{0, {}, u32});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(from_ubo) == words{10});
  CHECK(s.shifts == 1);
}

TEST_CASE("a second run with new loads uses the same block") {
  rich_shader s;
  s.machine.ubos[before_shift] = offsets(64);
  s.add(load_uniform<ref>{0, {}, u32});
  REQUIRE(run(s) == no_problems);
  CHECK_FALSE(try_lower(s).changed);

  const ref later = s.add(load_uniform<ref>{2, {}, u32});
  s.add(load_ubo<ref>{{1}, s.literal(0), u32});
  CHECK(try_lower(s).rewritten == 1);
  CHECK(s.words(later) == words{32});
  CHECK(s.declarations == 1);
  CHECK(s.shifts == 1);
  CHECK(s.default_block.value().size == 48);
}

TEST_CASE("declared uniforms are placed by std140, with their initializers") {
  rich_shader s;
  s.machine.ubos[before_shift] = offsets(32);
  const layout& vec3 = s.layouts.vector(u32.with_lanes(3), packing::std140);
  const layout& scalar = s.layouts.vector(u32, packing::std140);
  const std::vector<std::uint64_t> gain{25};
  const std::vector<std::uint64_t> tint{1, 2, 3};
  s.resources = {{resource_kind::uniform, 7, 1, {}, &scalar, gain},
                 {resource_kind::uniform, 8, 1, {}, &vec3, tint},
                 {resource_kind::uniform, 9, 1, {}, &scalar}};
  const ref lane = s.add(load_reference<ref>{s.place(resource_kind::uniform, vec3, {{0, s.input(2)}}, 8)});
  const ref last = s.add(load_reference<ref>{s.place(resource_kind::uniform, scalar, {}, 9)});
  REQUIRE(run(s, {.references = std::nullopt}) == no_problems);
  CHECK(s.words(lane) == words{24});
  CHECK(s.words(last) == words{28});
  CHECK(s.initial == words{25, 0, 0, 0, 1, 2, 3, 0});
}

TEST_CASE("a bad unit and an oversized block are refused") {
  rich_shader s;
  s.add(load_uniform<ref>{4096, {}, u32});
  CHECK_CONTAINS(run(s, in_units_of(8)), "[invalid-option]");
  CHECK_CONTAINS(run(s), "[limit-exceeded]");
  CHECK(s.shifts == 0);
}
