#include "support/ssa_images.hpp"

using namespace test;
using namespace test::images;

namespace {

using values = std::vector<std::uint64_t>;

std::uint64_t nearest_code(std::uint64_t given, type of, unsigned width) {
  if (of.kind == scalar_kind::uint) return std::min(given, low_bits(width));
  const auto largest = static_cast<std::int64_t>(low_bits(width - 1));
  const auto number = static_cast<std::int64_t>(sign_extended(given, of.bits));
  return static_cast<std::uint64_t>(std::clamp(number, -largest - 1, largest)) & low_bits(width);
}

}  // namespace

TEST_CASE("an integer that does not fit its channel is clamped") {
  const bool is_signed = GENERATE(false, true);
  const type of = GENERATE(u8, u16, u32, u64).with_kind(is_signed ? scalar_kind::sint : scalar_kind::uint);
  for (const texel_format& format : texel_formats) {
    if (format.encoding != (is_signed ? texel_encoding::sint : texel_encoding::uint)) continue;
    const reference_format parsed(format.name);
    for (const std::uint64_t bits : std::vector<std::uint64_t>{2, 127, 300, 0x18000, 0x80000000, 0x100000001,
                                                               1ULL << 63, ~0ULL - 2, ~0ULL - 128}) {
      const std::uint64_t given = bits & low_bits(of.bits);
      for (const texel_format* known : {&format, static_cast<const texel_format*>(nullptr)}) {
        storage t{{{&format, 2}}};
        t.s.add(store_image<Id>{t.at({}, {1, 0, 0}), t.s.add(ssa::Input{0}, of.with_lanes(4)), of.with_lanes(4)});
        t.run({}, {{given, given, given, given}}, {known});
        CAPTURE(format.name, of.bits, given, known);
        REQUIRE(std::ranges::all_of(parsed.channels, [&](const auto& each) {
          return each.read(&t.image.content[format.bytes]) == nearest_code(given, of, each.width);
        }));
      }
    }
  }
}

TEST_CASE("wide channels are stored and loaded as they are, or converted") {
  struct wide {
    const char* format;
    type of;
    std::uint64_t given, in_memory;
  };
  const wide each = GENERATE(
      wide{"r64g64_uint", u64, 0x8877665544332211, 0x8877665544332211},
      wide{"r64_sint", i32, 0xFFFFFFFE, UINT64_MAX - 1}, wide{"r64g64b64_sfloat", f32, 0xC0490FDB, 0xC00921FB60000000},
      wide{"r64_sfloat", f32, 0x7F800000, 0x7FF0000000000000},
      wide{"r64g64b64a64_sfloat", f64, 0x400921FB54442D18, 0x400921FB54442D18},
      wide{"r32g32b32_sint", i32, 0x80000001, 0x80000001}, wide{"r32_sfloat", f16, 0xC100, 0xC0200000});
  storage t{{{find_format(each.format), 2}}};
  t.s.add(store_image<Id>{t.at({}, {1, 0, 0}), t.s.add(ssa::Input{0}, each.of), each.of});
  const Id loaded = t.s.add(load_image<Id>{t.at({}, {1, 0, 0}), each.of});
  CAPTURE(each.format);
  CHECK(t.run({loaded}, {{each.given}}, {GENERATE(false, true) ? t.image.layout.format : nullptr}) ==
        values{each.given});
  const reference_format format(each.format);
  CHECK(format.channels[0].read(&t.image.content[format.bytes]) == each.in_memory);
  CHECK(std::ranges::count(std::span(t.image.content).first(format.bytes), 0) == format.bytes);
}

TEST_CASE("a known format that is wider than the image's stays inside its memory") {
  storage t{{{find_format("r8_uint"), 4, 4}, offsets(16)}};
  t.s.add(store_image<Id>{t.at({}, {3, 3, 0}), t.constant(1), u32});
  CHECK(t.run({t.s.add(load_image<Id>{t.at({}, {3, 3, 0}), u32})}, {}, {find_format("r32g32b32a32_uint")}) ==
        values{0});
  CHECK(t.image.content == offsets(16));
}
