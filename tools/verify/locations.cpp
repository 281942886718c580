#include "locations.hpp"

namespace gpu {
namespace {

namespace spirv = shlower::spirv::detail;
using shlower::spirv::id;

struct location_reader {
  const spirv::module_index& module;
  std::optional<std::uint32_t> next;
  std::vector<std::uint32_t> path{};
  std::vector<located> found{};

  void read(id type) {
    const spirv::instruction declared = module.definition(type);
    const shlower::type vector = spirv::value_type(module, type);
    if (path.size() > 16) throw unsupported("an input or output is nested more than 16 levels deep");
    if (next.value_or(0) > 64) throw unsupported("it has more than 64 locations");
    if (declared.opcode() == spv::OpTypeStruct) {
      for (std::uint32_t member = 0; member + 2 < declared.size(); ++member) {
        module.for_each_annotation(type, [&](spirv::instruction note, std::uint32_t /*position*/) {
          if (note.opcode() == spv::OpMemberDecorate && note[2] == member && note[3] == spv::DecorationLocation)
            next = note[4];
        });
        read_part(declared.id_at(2 + member), member);
      }
    } else if (next && vector == shlower::opaque) {
      const std::uint64_t count =
          declared.opcode() == spv::OpTypeMatrix ? declared[3] : module.constant(declared.id_at(3)).value_or(1);
      for (std::uint32_t index = 0; index < count; ++index) read_part(declared.id_at(2), index);
    } else if (next) {
      if (vector.bits != 32) throw unsupported("an input or output is not 32 bits wide");
      found.push_back({(*next)++, type, path});
    }
  }

  void read_part(id type, std::uint32_t index) {
    path.push_back(index);
    read(type);
    path.pop_back();
  }
};

}  // namespace

std::vector<located> locations_of(const spirv::module_index& module, id variable) {
  location_reader reader{module, module.decoration(variable, spv::DecorationLocation)};
  reader.read(module.definition(module.type_of(variable)).id_at(3));
  return reader.found;
}

}  // namespace gpu
