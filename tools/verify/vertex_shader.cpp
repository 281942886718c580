#include "vertex_shader.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <shlower/adapters/spirv/binary/module_reader.hpp>

#include "locations.hpp"

namespace gpu {
namespace {

namespace spirv = shlower::spirv::detail;
using shlower::spirv::id;
using spirv::append;
using spirv::words;

class vertex_writer {
 public:
  explicit vertex_writer(const program& fragment)
      : fragment_(fragment), module_(spirv::module_reader::read(fragment.words)) {}

  words write() {
    const std::uint32_t position = variable(spv::StorageClassOutput, vector_of(shlower::scalar_kind::floating));
    append(decorations_, spv::OpDecorate, position, spv::DecorationBuiltIn, spv::BuiltInPosition);
    append(body_, spv::OpStore, position, load_attribute(0, shlower::scalar_kind::floating));
    for (const varying& each : fragment_.varyings)
      attributes_[each.location] = load_attribute(static_cast<std::uint32_t>(attributes_.size() + 1), each.kind);
    for (const std::uint32_t at : module_.layout().entry_points) {
      const spirv::instruction entry = module_.at(at);
      if (entry[1] != spv::ExecutionModelFragment || entry.string_at(3) != fragment_.entry_point) continue;
      for (const std::uint32_t each : entry.from(entry.skip_string(3))) {
        if (module_.definition(id{each})[3] == spv::StorageClassInput) feed(id{each});
      }
    }
    return assemble();
  }

 private:
  static constexpr std::uint32_t main = 1;

  std::uint32_t new_type(spv::Op opcode, const words& operands = {}) {
    append(globals_, opcode, next_id_, operands);
    return next_id_++;
  }
  std::uint32_t type(spv::Op opcode, const words& operands = {}) {
    std::uint32_t& known = types_[{opcode, operands}];
    return known != 0 ? known : known = new_type(opcode, operands);
  }
  std::uint32_t value(words& section, spv::Op opcode, std::uint32_t of, const auto&... operands) {
    append(section, opcode, of, next_id_, operands...);
    return next_id_++;
  }
  std::uint32_t word(std::uint32_t number) {
    return value(globals_, spv::OpConstant, type(spv::OpTypeInt, {32, 0}), number);
  }
  std::uint32_t variable(spv::StorageClass storage, std::uint32_t of) {
    return interface_.emplace_back(value(globals_, spv::OpVariable, type(spv::OpTypePointer, {storage, of}), storage));
  }
  std::uint32_t vector_of(shlower::scalar_kind kind) {
    const std::uint32_t scalar = kind == shlower::scalar_kind::floating
                                     ? type(spv::OpTypeFloat, {32})
                                     : type(spv::OpTypeInt, {32, kind == shlower::scalar_kind::sint ? 1U : 0U});
    return type(spv::OpTypeVector, {scalar, 4});
  }

  std::uint32_t load_attribute(std::uint32_t number, shlower::scalar_kind kind) {
    const std::uint32_t input = variable(spv::StorageClassInput, vector_of(kind));
    append(decorations_, spv::OpDecorate, input, spv::DecorationLocation, number);
    return value(body_, spv::OpLoad, vector_of(kind), input);
  }

  void copy_decorations(id from, std::uint32_t to) {
    module_.for_each_annotation(from, [&](spirv::instruction note, std::uint32_t /*position*/) {
      const bool is_member = note.opcode() == spv::OpMemberDecorate;
      const std::uint32_t decoration = note[is_member ? 3 : 2];
      if ((is_member || note.opcode() == spv::OpDecorate) &&
          (decoration == spv::DecorationLocation || decoration == spv::DecorationComponent ||
           decoration == spv::DecorationBlock))
        append(decorations_, note.opcode(), to, note.from(2));
    });
  }

  std::uint32_t copy_type(id original) {
    const spirv::instruction declared = module_.definition(original);
    const auto opcode = static_cast<spv::Op>(declared.opcode());
    words operands(declared.from(2).begin(), declared.from(2).end());
    if (opcode == spv::OpTypeStruct) {
      for (std::uint32_t& member : operands) member = copy_type(id{member});
      const std::uint32_t made = new_type(opcode, operands);
      copy_decorations(original, made);
      return made;
    }
    if (opcode != spv::OpTypeInt && opcode != spv::OpTypeFloat) operands.at(0) = copy_type(declared.id_at(2));
    if (opcode == spv::OpTypeArray)
      operands.at(1) = word(static_cast<std::uint32_t>(module_.constant(declared.id_at(3)).value_or(1)));
    return type(opcode, operands);
  }

  void feed(id input) {
    const std::vector<located> parts = locations_of(module_, input);
    if (parts.empty()) return;
    const std::uint32_t output =
        variable(spv::StorageClassOutput, copy_type(module_.definition(module_.type_of(input)).id_at(3)));
    copy_decorations(input, output);
    for (const located& part : parts) {
      if (!attributes_.contains(part.location)) continue;
      const std::uint32_t whole = attributes_[part.location];
      const std::uint32_t of = copy_type(part.type);
      words lanes(spirv::value_type(module_, part.type).lanes);
      std::iota(lanes.begin(), lanes.end(), module_.decoration(input, spv::DecorationComponent).value_or(0));
      const std::uint32_t data = lanes.size() == 1 ? value(body_, spv::OpCompositeExtract, of, whole, lanes)
                                                   : value(body_, spv::OpVectorShuffle, of, whole, whole, lanes);
      words indices;
      for (const std::uint32_t index : part.path) indices.push_back(word(index));
      const std::uint32_t pointer = type(spv::OpTypePointer, {spv::StorageClassOutput, of});
      append(body_, spv::OpStore, value(body_, spv::OpAccessChain, pointer, output, indices), data);
    }
  }

  words assemble() {
    const std::uint32_t nothing = type(spv::OpTypeVoid);
    const std::uint32_t signature = type(spv::OpTypeFunction, {nothing});
    words module{spv::MagicNumber, 0x10000, 0, next_id_ + 1, 0};
    append(module, spv::OpCapability, spv::CapabilityShader);
    append(module, spv::OpMemoryModel, spv::AddressingModelLogical, spv::MemoryModelGLSL450);
    append(module, spv::OpEntryPoint, spv::ExecutionModelVertex, main, spirv::string_words("main"), interface_);
    module.insert(module.end(), decorations_.begin(), decorations_.end());
    module.insert(module.end(), globals_.begin(), globals_.end());
    append(module, spv::OpFunction, nothing, main, spv::FunctionControlMaskNone, signature);
    append(module, spv::OpLabel, next_id_);
    module.insert(module.end(), body_.begin(), body_.end());
    append(module, spv::OpReturn);
    append(module, spv::OpFunctionEnd);
    return module;
  }

  const program& fragment_;
  spirv::module_index module_;
  std::uint32_t next_id_ = main + 1;
  words interface_;
  words decorations_;
  words globals_;
  words body_;
  std::map<std::pair<spv::Op, words>, std::uint32_t> types_;
  std::map<std::uint32_t, std::uint32_t> attributes_;  // by location
};

}  // namespace

std::vector<std::uint32_t> vertex_shader(const program& fragment) { return vertex_writer(fragment).write(); }

}  // namespace gpu
