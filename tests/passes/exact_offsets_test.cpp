// An index times its stride never wraps: accesses agree with arithmetic in 128 bits.
#include <random>

#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

namespace {

__extension__ using exact = __int128;

// A path of one to four steps to a word, which starts after a header.
class random_path {
 public:
  random_path(eager_shader& s, std::mt19937_64& random) : s_(s), random_(random) {
    const layout& word = s.layouts.vector(u32, packing::scalar);
    const auto header = pick<std::uint32_t>({0, 0, 4, 16, 40});
    const bool by_pointer = random() % 2 == 0;
    offset = header;
    steps.push_back({0});
    const layout* inner = &word;
    for (auto count = 1 + random() % (random() % 2 == 0 ? 1 : 4); count != 0; --count) {
      const auto stride = pick<std::uint32_t>({4, 4, 8, 12, 16, 48, 4096, 1U << 20, 3U << 29});
      inner = &s.layouts.array(by_pointer ? word : *inner, 0, packing::scalar, stride);
      add_step(stride, by_pointer ? inner : nullptr);
    }
    root = &s.layouts.placed_structure(std::array{member_layout{inner, header}});
  }

  const layout* root;
  std::vector<path_step<ref>> steps;
  exact offset;
  bool is_hopeless = false;  // it has a negative index into an array
  bool strays_far = false;   // a step goes so far that it may count as out of range even if another takes it back

 private:
  template <class T>
  T pick(std::initializer_list<T> all) {
    return all.begin()[random_() % all.size()];
  }

  void add_step(std::uint32_t stride, const layout* cast) {
    const auto bits = pick<std::uint8_t>({8, 16, 32, 32, 32, 64, 64});
    const std::uint64_t wraps = (std::uint64_t{1} << pick({31, 32, 32, 63})) / (stride & (0 - stride));
    const auto cancels = static_cast<std::uint64_t>(-offset / stride);
    const auto far = pick<std::uint64_t>({0, 0, 0, wraps, 2 * wraps, 0 - wraps, cancels, random_()});
    const std::uint64_t index = (far + random_() % 5 - 1) & low_bits(bits);
    const auto number = static_cast<std::int64_t>(sign_extended(index, bits));
    offset += exact{number} * stride;
    is_hopeless = is_hopeless || (!cast && number < 0);
    strays_far = strays_far || (cast && stride >= 1U << 16 && (number >= 1 << 24 || number < -(1 << 24)));

    eager_value given{.of = u32.with_bits(bits), .bits = {index}, .is_constant = random_() % 4 == 0};
    if (bits == 32 && random_() % 2 == 0) given.terms = {s_.input(static_cast<std::uint32_t>(index) - 7), 7};
    steps.insert(steps.begin() + 1, {0, s_.make(given), bits, cast});
  }

  eager_shader& s_;
  std::mt19937_64& random_;
};

ref plus(eager_shader& s, ref index, std::uint32_t constant) {
  return s.make({.of = u32, .bits = {(s[index].bits[0] + constant) & UINT32_MAX}, .terms = sum<ref>{index, constant}});
}

// struct { uvec4 header; uvec2 a[]; }
reference<ref> element(eager_shader& s, resource_kind kind, ref index) {
  const packing rule = packing::std430;
  const std::array members{member_layout{&s.layouts.vector(u32.with_lanes(4), rule)},
                           member_layout{&s.layouts.array(s.layouts.vector(u32.with_lanes(2), rule), 0, rule)}};
  return s.place(kind, s.layouts.structure(members, rule), {{1}, {0, index}});
}

}  // namespace

TEMPLATE_TEST_CASE("an access is in range only if its exact offset is", "", rich_shader, bare_shader) {
  std::mt19937_64 random(12);
  int in_range = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    TestType s;
    const auto size = static_cast<std::uint32_t>(random() % 4 == 0 ? random() % 24 : 160) / 4 * 4;
    s.machine.ssbos[0] = offsets(size);
    const random_path path(s, random);
    const ref loaded = s.add(load_reference<ref>{s.place(resource_kind::ssbo, *path.root, path.steps)});
    s.add(store_reference<ref>{s.place(resource_kind::ssbo, *path.root, path.steps), s.input(999)});
    CAPTURE(trial);
    REQUIRE(run(s) == no_problems);

    words expected = numbers_in(offsets(size));
    const bool is_given_up = path.strays_far && numbers_in(s.machine.ssbos[0]) == expected;
    const bool fits = !path.is_hopeless && !is_given_up && path.offset >= 0 && path.offset + 4 <= size;
    if (fits) expected[static_cast<std::size_t>(path.offset / 4)] = 999;
    REQUIRE(s.words(loaded) == words{fits ? static_cast<std::uint32_t>(path.offset) : 0});
    REQUIRE(numbers_in(s.machine.ssbos[0]) == expected);
    in_range += fits ? 1 : 0;
  }
  CHECK(in_range > 400);
}

TEST_CASE("the shader's own sum still wraps") {
  rich_shader s;
  s.machine.ssbos[0] = offsets(32);
  const ref loaded = s.add(load_reference<ref>{element(s, resource_kind::ssbo, plus(s, s.input(UINT32_MAX), 1))});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(loaded) == words{16, 20});
}

TEST_CASE("an exact check costs one comparison") {
  rich_shader s;
  s.machine.ssbos[0] = offsets(64);
  const ref i = s.input(1);
  for (const ref index : {i, plus(s, i, 1), plus(s, i, 2)})
    s.add(load_reference<ref>{element(s, resource_kind::ssbo, index)});
  REQUIRE(run(s) == no_problems);
  const auto hoisted =
      std::ranges::count_if(s.emitted, [](const emitted_op& op) { return op.at_entry && op.name == "usub_sat"; });
  CHECK(hoisted == 1);
  CHECK(s.count("ishl") == 1);
  for (const char* op : {"iadd", "ult", "offset_address", "select"}) CHECK(s.count(op) == 3);
}

TEST_CASE("an offset that is handed on does not wrap either") {
  rich_shader s;
  const std::uint32_t index = GENERATE(0x20000000U, 0x80000000U, 0xFFFFFFFEU, 0xFFFFFFFFU);
  const ref given = GENERATE(false, true) ? s.input(index) : s.literal(index);
  s.add(load_reference<ref>{element(s, resource_kind::ubo, given)});
  s.add(load_uniform<ref>{1, given, u32});
  REQUIRE(try_lower(s));
  const std::vector<emitted_op> loads = s.all("load_ubo");
  CHECK(loads.at(0).offset >= 1U << 30);
  // A loose uniform's offset may go back to its block's start.
  CHECK((index == UINT32_MAX ? loads.at(1).offset == 0 : loads.at(1).offset >= 1U << 30));
}

TEST_CASE("the indices of an array of arrays of buffers do not wrap") {
  rich_shader s;
  s.machine.ssbos[1] = bytes_of({7});
  const std::uint32_t outer = GENERATE(0U, 0x80000000U);
  const std::array indices{outer_index<ref>{s.input(outer), 2}};
  const ref loaded = s.add(load_ssbo<ref>{{.index = s.input(1), .count = 4, .outer = indices}, s.input(0), u32});
  REQUIRE(run(s) == no_problems);
  CHECK(s.words(loaded) == words{outer == 0 ? 7U : 0U});
}

TEST_CASE("passes in the wrong order are refused") {
  rich_shader s;
  const type vec4 = f32.with_lanes(4);
  s.add(load_image<ref>{{{0}, {image_dimension::d2}, s.input(u32.with_lanes(2), {}), u32.with_lanes(2)}, vec4});
  const result refused = GENERATE(false, true) ? lower(s, lower_texels{}, lower_images{}, lower_ssbo{})
                                               : lower(s, lower_images{}, lower_ssbo{}, lower_texels{});
  REQUIRE_FALSE(refused);
  CHECK(refused.diagnostics[0].code == error_code::missing_pass);
  CHECK(s.emitted.empty());
}
