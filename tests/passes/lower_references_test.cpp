#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

namespace {

// struct Light { vec3 v; float t; row_major mat2x3 r; mat2x3 c; bool on[2]; };
// block { uint n; coherent Light lights[]; };
const layout& lights_block(eager_shader& s, packing rule, std::uint32_t count = 0) {
  layout_pool& t = s.layouts;
  const type vec3 = u32.with_lanes(3);
  const std::vector<member_layout> light{{&t.vector(vec3, rule)},
                                         {&t.vector(u32, rule), 0, qualifiers::is_volatile},
                                         {&t.matrix(vec3, 2, matrix_order::row_major, rule)},
                                         {&t.matrix(vec3, 2, matrix_order::column_major, rule)},
                                         {&t.array(t.vector(boolean, rule), 2, rule)}};
  const std::vector<member_layout> block{{&t.vector(u32, rule)},
                                         {&t.array(t.structure(light, rule), count, rule), 0, qualifiers::coherent}};
  return t.structure(block, rule);
}

// In std140 a Light has v at 0, t at 12, r at 16, c at 64 and `on` at 96, and takes 128 bytes.
// In std430 r has rows 8 apart, c is at 48 and `on` at 80, and it takes 96.
reference<ref> in_ubo(eager_shader& s, std::vector<path_step<ref>> path) {
  s.machine.ubos[0] = offsets(16 + 3 * 128);
  return s.place(resource_kind::ubo, lights_block(s, packing::std140, 3), std::move(path));
}

reference<ref> in_ssbo(eager_shader& s, std::vector<path_step<ref>> path, std::uint32_t size = 16 + 2 * 96) {
  s.machine.ssbos[0] = offsets(size);
  return s.place(resource_kind::ssbo, lights_block(s, packing::std430), std::move(path));
}

}  // namespace

TEMPLATE_TEST_CASE("paths lead to the right bytes", "", rich_shader, bare_shader) {
  TestType s;
  const bool is_dynamic = GENERATE(false, true);
  const auto index = [&](std::uint32_t value) {
    return path_step<ref>{0, is_dynamic ? s.input(value) : s.literal(value)};
  };
  const auto ubo = [&](std::vector<path_step<ref>> path) {
    return s.add(load_reference<ref>{in_ubo(s, std::move(path))});
  };
  const auto ssbo = [&](std::vector<path_step<ref>> path) {
    return s.add(load_reference<ref>{in_ssbo(s, std::move(path))});
  };

  const std::vector<std::pair<ref, words>> loads{{ubo({{1}, index(2), {0}}), {272, 276, 280}},
                                                 {ubo({{1}, index(2), {0}, index(1)}), {276}},
                                                 {ubo({{1}, index(1), {2}, index(1)}), {164, 180, 196}},
                                                 {ubo({{1}, index(1), {2}, index(1), index(2)}), {196}},
                                                 {ubo({{1}, index(1), {3}, index(1)}), {224, 228, 232}},
                                                 {ubo({{1}, index(1), {4}, index(1)}), {1}},
                                                 {ssbo({{1}, index(1), {2}, index(1)}), {132, 140, 148}},
                                                 {ssbo({{1}, index(1), {3}, index(1), index(2)}), {184}}};
  REQUIRE(run(s) == no_problems);
  for (const auto& [loaded, expected] : loads) CHECK(s.words(loaded) == expected);
}

TEST_CASE("a whole struct is read leaf by leaf, with row-major columns 4 bytes apart") {
  rich_shader s;
  const ref from_ubo = s.add(load_reference<ref>{in_ubo(s, {{1}, {0}})});
  const ref from_ssbo = s.add(load_reference<ref>{in_ssbo(s, {{1}, {0}})});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(from_ubo) == words{16, 20, 24, 28, 32, 48, 64, 36, 52, 68, 80, 84, 88, 96, 100, 104, 1, 1});
  CHECK(s.words(from_ssbo) == words{16, 20, 24, 28, 32, 40, 48, 36, 44, 52, 64, 68, 72, 80, 84, 88, 1, 1});
}

TEST_CASE("a whole struct is written without its padding") {
  rich_shader s;
  const ref light = s.add(load_reference<ref>{in_ubo(s, {{1}, {0}})});
  s.add(store_reference<ref>{in_ssbo(s, {{1}, {0}}, 112), light});
  REQUIRE(run(s) == no_problems);
  CHECK(numbers_in(s.machine.ssbos[0]) == words{0,  4,  8,  12, 16, 20, 24, 28,  32,  36, 48, 52, 64,  68,
                                                56, 60, 80, 84, 88, 76, 96, 100, 104, 92, 1,  1,  104, 108});
}

TEMPLATE_TEST_CASE("a copy needs no aggregate values, and each side keeps its layout and qualifiers", "", rich_shader,
                   bare_shader) {
  TestType s;
  const ref pointer = s.input(0);
  s.add(copy_reference<ref>{{pointer}, {pointer, in_ubo(s, {{1}, {1}, {2}})}});
  s.add(copy_reference<ref>{{pointer, in_ssbo(s, {{1}, {0}, {3}}, 96)}, {pointer, {}, {qualifiers::non_temporal}}});
  s.add(copy_reference<ref>{{pointer, in_ssbo(s, {{1}, {0}, {0}}, 96)}, {pointer, in_ubo(s, {{1}, {2}, {0}})}});
  REQUIRE(run(s) == no_problems);
  const words stored = numbers_in(s.machine.ssbos[0]);
  CHECK(words(stored.begin() + 4, stored.begin() + 8) == words{272, 276, 280, 28});
  CHECK(words(stored.begin() + 16, stored.end()) == words{160, 176, 192, 76, 164, 180, 196, 92});
  CHECK(s.all("store_global").at(0).access.flags == qualifiers::coherent);
  CHECK(s.all("load_part").at(0).access.flags == qualifiers::non_temporal);
}

TEMPLATE_TEST_CASE("a row-major column is in or out of range as a whole", "", rich_shader, bare_shader) {
  TestType s;
  const ref inside = s.add(load_reference<ref>{in_ssbo(s, {{1}, {0}, {2}, {0, s.input(0)}}, 52)});
  const ref straddling = s.add(load_reference<ref>{in_ssbo(s, {{1}, {0}, {2}, {0, s.input(1)}}, 52)});
  s.add(store_reference<ref>{in_ssbo(s, {{1}, {0}, {2}, {1}}, 52), s.input(u32.with_lanes(3), {1, 2, 3})});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(inside) == words{32, 40, 48});
  CHECK(s.words(straddling) == words{0, 0, 0});
  CHECK(s.machine.ssbos[0] == offsets(52));
}

TEMPLATE_TEST_CASE("indices are signed, of any width, and may be loaded values", "", rich_shader, bare_shader) {
  TestType s;
  const layout& array = s.layouts.array(s.layouts.vector(u32, packing::std430), 5, packing::std430);
  s.machine.ssbos[0] = bytes_of({3, 11, 12, 13, 14});
  const auto load = [&](path_step<ref> step) {
    return s.add(load_reference<ref>{s.place(resource_kind::ssbo, array, {step})});
  };
  const ref negative = load({0, s.input(static_cast<std::uint32_t>(-3))});
  const ref narrow = load({4, s.input(u16, {0xFFFE}), 16});
  const ref wide = load({0, s.input(u64, {4}), 64});
  const ref indirect = load({0, load({0})});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(negative) == words{0});
  CHECK(s.words(narrow) == words{12});
  CHECK(s.words(wide) == words{14});
  CHECK(s.words(indirect) == words{13});
}

TEST_CASE("an access has the qualifiers of its variable and of each member on its path") {
  rich_shader s;
  const auto qualified = [&](std::vector<path_step<ref>> path) {
    reference<ref> place = in_ssbo(s, std::move(path));
    place.access.flags = qualifiers::restricted;
    return place;
  };
  s.add(load_reference<ref>{qualified({{0}})});
  s.add(store_reference<ref>{qualified({{1}, {0}, {0}, {0}}), s.input(1)});
  s.add(atomic_reference<ref>{qualified({{1}, {0}, {1}}), {atomic_op::increment}, u32});
  REQUIRE(run(s) == no_problems);
  CHECK(s.all("load_global").at(0).access.flags == qualifiers::restricted);
  CHECK(s.all("store_global").at(0).access.flags == (qualifiers::restricted | qualifiers::coherent));
  CHECK(s.all("atomic_global").at(0).access.flags ==
        (qualifiers::restricted | qualifiers::coherent | qualifiers::is_volatile));
}

TEMPLATE_TEST_CASE("a runtime array's length counts whole elements", "", rich_shader, bare_shader) {
  using size_and_length = std::pair<std::uint32_t, std::uint32_t>;
  const size_and_length expected =
      GENERATE(size_and_length{64, 3}, size_and_length{60, 2}, size_and_length{8, 0}, size_and_length{0, 0});
  TestType s;
  s.machine.ssbos[0] = offsets(expected.first);
  const packing rule = packing::std430;
  const std::vector<member_layout> block{{&s.layouts.vector(u32, rule)},
                                         {&s.layouts.array(s.layouts.vector(f32.with_lanes(3), rule), 0, rule)}};
  const ref length = s.add(array_length<ref>{s.place(resource_kind::ssbo, s.layouts.structure(block, rule), {{1}})});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(length) == words{expected.second});
}

TEMPLATE_TEST_CASE("host-given offsets, with narrow, wide and row-crossing members", "", rich_shader, bare_shader) {
  TestType s;
  s.machine.ubos[0] = bytes_of({0x3C000007, 0x42004000, 0x100, 4, 5, 6, 7, 8});
  const auto member = [&](type of, std::uint32_t offset) {
    return member_layout{&s.layouts.vector(of, packing::scalar), offset};
  };
  const std::vector members{
      member(u32.with_lanes(3), 12), member(u8, 0), member(f16.with_lanes(3), 2), member(boolean, 8), member(u64, 24),
      member(u8.with_lanes(4), 2)};
  const auto load = [&](std::vector<path_step<ref>> path) {
    return s.add(
        load_reference<ref>{s.place(resource_kind::ubo, s.layouts.placed_structure(members), std::move(path))});
  };
  const std::vector loads{load({{0}}), load({{1}}), load({{2}}),
                          load({{3}}), load({{4}}), load({{5}, {0, s.input(3)}})};
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(loads[0]) == words{4, 5, 6});
  CHECK(s.words(loads[1]) == words{7});
  CHECK(s.words(loads[2]) == words{0x3C00, 0x4000, 0x4200});
  CHECK(s.words(loads[3]) == words{1});
  CHECK(s[loads[4]].bits[0] == 0x800000007);
  CHECK(s.words(loads[5]) == words{0x40});
}

TEST_CASE("a UBO load says which bytes it can reach") {
  rich_shader s;
  s.add(load_reference<ref>{in_ubo(s, {{1}, {1}, {1}})});
  s.add(load_reference<ref>{in_ubo(s, {{1}, {1}, {4}, {0, s.input(1)}})});
  REQUIRE(run(s) == no_problems);
  const auto loads = s.all("load_ubo");
  CHECK(words{loads.at(0).range_start, loads.at(0).range_size} == words{156, 4});
  CHECK(words{loads.at(1).range_start, loads.at(1).range_size} == words{240, 32});
}

TEST_CASE("accesses that make no sense are refused") {
  rich_shader s;
  s.add(load_reference<ref>{in_ubo(s, {{2}})});
  s.add(store_reference<ref>{in_ubo(s, {{0}}), s.input(1)});
  s.add(load_reference<ref>{in_ssbo(s, {{1}})});
  s.add(load_reference<ref>{s.place(
      resource_kind::ssbo, s.layouts.array(s.layouts.vector(u32, packing::std430), UINT32_MAX, packing::std430), {})});
  std::vector<error_code> codes;
  for (const diagnostic& each : try_lower(s).diagnostics) codes.push_back(each.code);
  CHECK(codes == std::vector{error_code::invalid_access, error_code::invalid_access, error_code::unsupported_input,
                             error_code::limit_exceeded});
}

TEST_CASE("neighbours within one value are merged, wherever that changes no result") {
  const bool is_checked = GENERATE(false, true);
  rich_shader s;
  s.machine.ubos[0] = offsets(32);
  s.machine.ssbos[0] = offsets(is_checked ? 8 : 32);
  const layout& scalar = s.layouts.vector(u32, packing::std430);
  const layout& block = s.layouts.structure(
      std::vector<member_layout>{
          {&scalar}, {&scalar}, {&s.layouts.vector(u32.with_lanes(2), packing::std430)}, {&scalar}},
      packing::std430);
  const ref from_ubo = s.add(load_reference<ref>{s.place(resource_kind::ubo, block, {})});
  const ref from_ssbo = s.add(load_reference<ref>{s.place(resource_kind::ssbo, block, {})});
  s.add(store_reference<ref>{s.place(resource_kind::ssbo, block, {}), from_ubo});
  REQUIRE(run(s, {.ssbo = lower_ssbo{is_checked ? bounds_check::select_page : bounds_check::unchecked}}) ==
          no_problems);
  CHECK(s.words(from_ubo) == words{0, 4, 8, 12, 16});
  CHECK(s.words(from_ssbo) == (is_checked ? words{0, 4, 0, 0, 0} : words{0, 4, 8, 12, 16}));
  CHECK(s.machine.ssbos[0] == offsets(is_checked ? 8 : 32));
  CHECK(s.count("load_ubo") == 2);
  CHECK(s.count("load_global") == (is_checked ? 4 : 2));
  CHECK(s.count("store_global") == (is_checked ? 4 : 2));
}

TEMPLATE_TEST_CASE("an array of arrays of buffers is one flat array", "", rich_shader, bare_shader) {
  TestType s;
  for (std::uint32_t slot = 0; slot < 6; ++slot) s.machine.ssbos[slot] = bytes_of({100 + slot});
  reference<ref> place = s.place(resource_kind::ssbo, s.layouts.vector(u32, packing::std430), {});
  const std::array outer{outer_index<ref>{s.input(1), 3}};
  place.buffer = {.id = 0, .index = s.input(2), .count = 6, .outer = outer};
  const ref loaded = s.add(load_reference<ref>{place});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(loaded) == words{105});
}
