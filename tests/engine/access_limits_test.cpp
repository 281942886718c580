#include <bit>
#include <random>

#include "support/bytes.hpp"
#include "support/catch.hpp"
#include "support/eager_host.hpp"

using namespace test;

TEST_CASE("any access is fitted to any limits, and touches only its own bytes") {
  const access_limits limits =
      GENERATE(access_limits(words_only), access_limits{.lanes = 4, .narrow_scalars = false, .wide_scalars = false},
               access_limits{.lanes = 2}, access_limits{.lanes = 4, .aligned_vectors = true}, access_limits(vec4_rows));
  std::mt19937_64 random(11);
  for (int trial = 0; trial < 600; ++trial) {
    const type of = u32.with_bits(8U << random() % 4).with_lanes(1 + random() % 4);
    const auto offset = static_cast<std::uint32_t>(random() % 12 * of.scalar_bytes());
    const auto multiple = static_cast<std::uint32_t>(of.scalar_bytes() << random() % 3);
    const auto mask = static_cast<std::uint16_t>(random());
    CAPTURE(of.bits, of.lanes, offset, multiple, mask);

    bare_shader s;
    s.limits = limits;
    bytes memory(128);
    for (std::uint8_t& byte : memory) byte = static_cast<std::uint8_t>(random());
    s.machine.ssbos[0] = s.machine.ubos[0] = memory;
    lanes data{};
    lanes before{};
    for (std::size_t i = 0; i < of.lanes; ++i) {
      data[i] = random() & low_bits(of.bits);
      std::memcpy(&before[i], &memory[offset + i * of.scalar_bytes()], of.scalar_bytes());
      if ((mask >> i & 1) != 0) std::memcpy(&memory[offset + i * of.scalar_bytes()], &data[i], of.scalar_bytes());
    }

    const alignment align{multiple, offset % multiple};
    const ref at = trial % 3 == 0 ? s.literal(offset) : s.input(offset);
    const ref loaded = s.add(load_ssbo<ref>{{0}, at, of, align});
    s.add(store_ssbo<ref>{{0}, at, s.input(of, data), of, align, {}, mask});
    const layout& cells =
        s.layouts.array(s.layouts.vector(of, packing::scalar), 64, packing::scalar, of.scalar_bytes());
    const ref index = trial % 3 == 0 ? s.literal(offset / of.scalar_bytes()) : s.input(offset / of.scalar_bytes());
    const ref from_ubo = s.add(load_reference<ref>{s.place(resource_kind::ubo, cells, {{0, index}})});
    REQUIRE(run(s) == no_problems);
    CHECK(s[loaded].bits == before);
    CHECK(s[from_ubo].bits == before);
    CHECK(s.machine.ssbos[0] == memory);
  }
}

TEST_CASE("a narrow store on a word-only target is atomic, unless it fills the word") {
  bare_shader s;
  s.limits = words_only;
  s.machine.ssbos[0] = bytes_of({0xAAAABBBB, 0});
  s.add(store_ssbo<ref>{{0}, s.literal(2), s.input(u16, {0x2222}), u16, {2}});
  s.add(store_ssbo<ref>{{0}, s.literal(4), s.input(u16.with_lanes(2), {1, 2}), u16.with_lanes(2), {2}});
  REQUIRE(run(s, {.ssbo = lower_ssbo{bounds_check::unchecked}}) == no_problems);
  CHECK(numbers_in(s.machine.ssbos[0]) == words{0x2222BBBB, 0x00020001});
  CHECK(s.count("atomic_global") == 2);
  CHECK(s.count("store_global") == 1);
  CHECK(s.count("load_global") == 0);
}

TEST_CASE("word-packed uniforms are read from two rows") {
  bare_shader s;
  s.limits = vec4_rows;
  s.machine.ubos[UINT32_MAX] = bytes_of<float>({1, 2, 3, 4, 5, 0, 0, 0});
  const ref b = s.add(load_uniform<ref>{2, {}, f32.with_lanes(3)});
  REQUIRE(run(s, {.uniforms = lower_uniforms{4}}) == no_problems);
  CHECK(numbers_in<float>(bytes_of(s.words(b))) == floats{3, 4, 5});
  CHECK(s.count("load_ubo_row") == 2);
}

TEST_CASE("what cannot be fitted is refused") {
  bare_shader s;
  s.limits = words_only;
  s.add(atomic_ssbo<ref>{{0}, s.input(0), {atomic_op::add, s.input(u64, {})}, u64});
  s.add(load_ssbo<ref>{{0}, s.input(1), u16, {1}});
  CHECK(try_lower(s).diagnostics.size() == 2);
}
