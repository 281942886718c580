// Holes change no result: a shader computes the same whether the rules see its constants or not.
#include <random>

#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

namespace {

// Accesses to `struct { uint head; struct { vec3 v; mat3 m; uint words[5]; } items[40]; }`. A wild one may be
// anywhere, and so is checked.
class access_generator {
 public:
  access_generator(eager_shader& s, std::uint32_t seed, bool is_wild) : s_(s), random_(seed), is_wild_(is_wild) {
    const packing rule = std::array{packing::std140, packing::std430, packing::scalar}[below(3)];
    const type column = u32.with_lanes(3);
    const layout& word = s.layouts.vector(u32, rule);
    const layout& matrix =
        s.layouts.matrix(column, 3, below(2) == 0 ? matrix_order::row_major : matrix_order::column_major, rule);
    words_ = &s.layouts.array(word, 5, rule);
    const layout& item = s.layouts.structure(
        std::array<member_layout, 3>{{{&s.layouts.vector(column, rule)}, {&matrix}, {words_}}}, rule);
    root_ = &s.layouts.structure(std::array<member_layout, 2>{{{&word}, {&s.layouts.array(item, 40, rule)}}}, rule);
    for (std::uint32_t id = 0; id < 2; ++id)
      s.machine.ubos[id] = s.machine.ssbos[id] =
          offsets(static_cast<std::uint32_t>(root_->size) - (is_wild ? below(200) : 0));
  }

  // Gives the loaded value, if it is a load.
  std::optional<ref> add() {
    if (below(4) == 0) {
      const std::uint32_t bytes = 4 * number(200);
      return s_.add(load_ssbo<ref>{
          {below(2)}, below(2) == 0 ? s_.literal(bytes) : s_.input(bytes), u32.with_lanes(1 + below(4)), {4}});
    }
    const std::uint32_t member = below(3);
    std::vector<path_step<ref>> path{{1}, step(40), {member}};
    if (member != 0) path.push_back(step(member == 1 ? 3 : 5));
    if (member != 2 && below(2) == 0) path.push_back(step(3));
    for (std::uint32_t count = is_wild_ ? below(3) : 0; count != 0; --count) path.emplace_back(step(5)).cast = words_;

    const bool is_ubo = !is_wild_ && below(2) == 0;
    const reference<ref> place = s_.place(is_ubo ? resource_kind::ubo : resource_kind::ssbo, *root_, path, below(2));
    if (is_ubo || below(3) != 0) return s_.add(load_reference<ref>{place});
    s_.add(store_reference<ref>{place, s_.input(type_at(place), {below(99), below(99), below(99)})});
    return std::nullopt;
  }

 private:
  std::uint32_t below(std::uint32_t count) { return static_cast<std::uint32_t>(random_() % count); }

  std::uint32_t number(std::uint32_t count) {
    if (!is_wild_ || below(3) != 0) return below(count);
    const std::uint32_t far = std::array{0U, 64U, 1U << 15, 1U << 22, 1U << 28, 1U << 31}[below(6)] + below(3);
    return below(2) == 0 ? far : 0 - far;
  }

  path_step<ref> step(std::uint32_t count) {
    const std::uint32_t index = number(count);
    const std::uint32_t part = below(2) == 0 ? index : number(count);
    switch (below(6)) {
      case 0: return {index};
      case 1: return {0, s_.literal(index)};
      case 2: return {index - part, s_.literal(part)};
      case 3: return {0, s_.make({.of = u32, .bits = {index}, .terms = sum<ref>{s_.input(part), index - part}})};
      case 4: {
        const eager_value narrow{.of = u16, .bits = {part & 0xFFFF}, .is_constant = below(2) == 0};
        return {index - static_cast<std::uint32_t>(sign_extended(part & 0xFFFF, 16)), s_.make(narrow), 16};
      }
      default: return {0, s_.input(index)};
    }
  }

  eager_shader& s_;
  std::mt19937 random_;
  bool is_wild_;
  const layout* words_;
  const layout* root_;
};

// What it loads, and then what its buffers hold.
template <class Shader>
std::vector<words> outcome(std::uint32_t seed, passes chosen) {
  Shader s;
  const bool is_wild = seed % 2 != 0;
  chosen.ssbo = lower_ssbo{static_cast<bounds_check>(seed / 2 % (is_wild ? 2 : 3))};
  if (std::is_same_v<Shader, bare_shader> && chosen.ssbo->checks()) chosen.ssbo = lower_ssbo{};
  access_generator accesses(s, seed, is_wild);
  std::vector<ref> loaded;
  for (int i = 0; i < 20; ++i) {
    if (const std::optional<ref> made = accesses.add()) loaded.push_back(*made);
  }
  REQUIRE(run(s, chosen) == no_problems);
  std::vector<words> found(loaded.size());
  std::ranges::transform(loaded, found.begin(), [&](ref each) { return s.words(each); });
  for (const auto& [id, content] : s.machine.ssbos) found.push_back(numbers_in(content));
  return found;
}

}  // namespace

TEMPLATE_TEST_CASE("holes and traces change no result", "", rich_shader, bare_shader) {
  for (std::uint32_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const std::vector<words> expected = outcome<TestType>(seed, {.has_holes = false});
    for (const trace_hook& trace : {trace_hook(), trace_hook([](const trace_event& /*event*/) {})}) {
      const std::vector<words> found = outcome<TestType>(seed, {.trace = trace});
      for (std::size_t i = 0; i < found.size(); ++i) REQUIRE(found[i] == expected[i]);
    }
  }
}
