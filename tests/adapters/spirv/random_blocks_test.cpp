// Seeded random block types, against glslang's offsets and the driver's own loads and stores.
#include <random>
#include <shlower/adapters/spirv/analysis/variables.hpp>
#include <shlower/adapters/spirv/binary/module_reader.hpp>

#include "support/catch.hpp"
#include "support/spirv.hpp"

using namespace test;
using namespace shlower;

namespace {

// A GLSL type. Arrays are written after the name that is declared.
struct glsl_type {
  std::string name;
  std::string arrays{};
  type vector = opaque;
  std::uint32_t columns = 0;
  std::uint32_t length = 0;
  std::vector<glsl_type> parts{};  // members, or the one element
};

class generator {
 public:
  explicit generator(unsigned seed) : random_(seed) {}

  std::string structs;

  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  glsl_type any(unsigned depth) {
    const std::uint32_t choice = below(depth == 0 ? 5 : 9);
    if (choice < 4) return any_vector();
    if (choice == 4) {
      const std::uint32_t columns = 2 + below(3);
      const std::uint32_t rows = 2 + below(3);
      const bool is_double = below(4) == 0;
      return {std::string(is_double ? "dmat" : "mat") + std::to_string(columns) + "x" + std::to_string(rows), "",
              (is_double ? f64 : f32).with_lanes(rows), columns};
    }
    if (choice < 7) return any_struct(depth - 1);
    const glsl_type element = any(depth - 1);
    const std::uint32_t length = 1 + below(3);
    return {element.name, "[" + std::to_string(length) + "]" + element.arrays, opaque, 0, length, {element}};
  }

  glsl_type any_struct(unsigned depth) {
    glsl_type made;
    std::string members;
    for (std::uint32_t i = 0, count = 1 + below(4); i < count; ++i) {
      const glsl_type& member = made.parts.emplace_back(any(depth));
      members += member.name + " m" + std::to_string(i) + member.arrays + "; ";
    }
    made.name = "S" + std::to_string(struct_count_++);
    structs += "struct " + made.name + " { " + members + "};\n";
    return made;
  }

  // Indices are constants, or come from `k`.
  std::string any_path(const glsl_type& from) {
    const auto index = [&](std::uint32_t count) {
      const std::string constant = std::to_string(below(count));
      return below(2) == 0 ? "[" + constant + "]" : "[(k + " + constant + ") % " + std::to_string(count) + "]";
    };
    if (below(6) == 0) return "";
    if (from.length != 0 || from.columns != 0) {
      const std::string step = index(from.length + from.columns);
      return step + any_path(from.length != 0 ? from.parts[0] : glsl_type{"", "", from.vector});
    }
    if (from.parts.empty()) return from.vector.lanes > 1 && below(2) == 0 ? index(from.vector.lanes) : "";
    const std::uint32_t member = below(from.parts.size());
    return ".m" + std::to_string(member) + any_path(from.parts[member]);
  }

 private:
  glsl_type any_vector() {
    struct scalar {
      const char* name;
      const char* prefix;
      type of;
    };
    const std::array<scalar, 8> scalars{{{"float", "", f32},
                                         {"int", "i", i32},
                                         {"uint", "u", u32},
                                         {"bool", "b", boolean},
                                         {"double", "d", f64},
                                         {"float16_t", "f16", f16},
                                         {"uint16_t", "u16", u16},
                                         {"uint8_t", "u8", u8}}};
    const scalar& chosen = scalars[below(scalars.size())];
    const std::uint32_t lanes = 1 + below(4);
    return {lanes == 1 ? chosen.name : chosen.prefix + ("vec" + std::to_string(lanes)), "",
            chosen.of.with_lanes(lanes)};
  }

  std::mt19937 random_;
  unsigned struct_count_ = 0;
};

const layout& lay_out(layout_pool& pool, const glsl_type& from, packing rule, matrix_order order) {
  if (from.length != 0) return pool.array(lay_out(pool, from.parts[0], rule, order), from.length, rule);
  if (from.columns != 0) return pool.matrix(from.vector, from.columns, order, rule);
  if (from.parts.empty()) return pool.vector(from.vector, rule);
  std::vector<member_layout> members(from.parts.size());
  std::ranges::transform(from.parts, members.begin(),
                         [&](const glsl_type& each) { return member_layout{&lay_out(pool, each, rule, order)}; });
  return pool.structure(members, rule);
}

words scalar_offsets(const layout& of) {
  words found;
  for_each_scalar(of, 0, [&](type /*scalar*/, std::uint32_t offset) { found.push_back(offset); });
  return found;
}

}  // namespace

TEST_CASE("random blocks have glslang's offsets, and are loaded and stored as the driver does") {
  const std::array<std::pair<const char*, packing>, 3> rules{
      {{"std140", packing::std140}, {"std430", packing::std430}, {"scalar", packing::scalar}}};
  for (unsigned seed = 0; seed < 48; ++seed) {
    generator random(seed);
    const glsl_type top = random.any_struct(3);
    const auto& [rule_name, rule] = rules[seed % 3];
    const matrix_order order = seed / 3 % 2 == 0 ? matrix_order::column_major : matrix_order::row_major;
    const std::string qualifiers =
        std::string("layout(") + rule_name + (order == matrix_order::row_major ? ", row_major" : "");

    std::string source = "// may be scalar\n" + random.structs;
    source.append(qualifiers).append(", binding = 0) uniform U { ").append(top.name).append(" v; } u;\n");
    source.append(qualifiers).append(", binding = 1) buffer A { ").append(top.name).append(" v; } a;\n");
    source.append(qualifiers).append(", binding = 2) buffer B { ").append(top.name).append(" v; } b;\n");
    source += "layout(binding = 3) buffer K { uint k; };\nvoid main() {\n";
    for (int statement = 0; statement < 6; ++statement) {
      const std::string path = random.any_path(top);
      source.append("b.v").append(path).append(statement % 2 == 0 ? " = u.v" : " = a.v").append(path).append(";\n");
    }
    source +=
        "k += 16 + uint(uint8_t(k) / uint8_t(3)) + uint(uint16_t(k) / uint16_t(3)) + uint(float16_t(k) * 2.0hf); }";  // enables whole narrow values
    CAPTURE(seed, source);

    const spirv_module input = compile(source);
    spirv::detail::module_index module = spirv::detail::module_reader::read(input.words);
    const spirv::options defaults;
    const spirv::detail::variable_list declared(module, defaults);
    layout_pool pool;
    const auto block =
        std::ranges::find(declared.all(), gpu::binding_point{0, 2}, [](const auto& each) { return each.at.value(); });
    CHECK(scalar_offsets(*block->content) == scalar_offsets(lay_out(pool, top, rule, order)));
    check_match(input, buffer_lowerings()[seed / 6 % 4]);
  }
}
