#include "spirv_workload.hpp"

#include <bit>
#include <map>
#include <shlower/adapters/spirv/binary/instruction.hpp>

namespace bench {
namespace {

using shlower::spirv::detail::append;
using words = std::vector<std::uint32_t>;
using id = std::uint32_t;

class builder {
 public:
  explicit builder(const spirv_shape& wanted) : wanted_(wanted) {}

  words build() {
    declare_resources();
    words callees;
    for (std::uint32_t i = 0; i < wanted_.functions; ++i) callees.push_back(function([&] { accesses(); }));
    const id main = function([&] {
      for (const id each : callees) value(spv::OpFunctionCall, void_, each);
    });

    words module{spv::MagicNumber, 0x10300, 0, next_, 0};
    append(module, spv::OpCapability, spv::CapabilityShader);
    append(module, spv::OpMemoryModel, spv::AddressingModelLogical, spv::MemoryModelGLSL450);
    append(module, spv::OpEntryPoint, spv::ExecutionModelGLCompute, main, shlower::spirv::detail::string_words("main"),
           invocation_);
    append(module, spv::OpExecutionMode, main, spv::ExecutionModeLocalSize, 64, 1, 1);
    for (const words* section : {&annotations_, &globals_, &code_})
      module.insert(module.end(), section->begin(), section->end());
    return module;
  }

 private:
  id type(spv::Op opcode, const auto&... operands) {
    append(globals_, opcode, next_, operands...);
    return next_++;
  }

  id once(std::array<id, 3> key) {
    id& known = known_[key];
    if (known == 0 && key[0] == spv::OpTypePointer) known = type(spv::OpTypePointer, key[1], key[2]);
    if (known == 0) append(globals_, spv::OpConstant, key[1], known = next_++, key[2]);
    return known;
  }

  id pointer(id storage, id pointee) { return once({spv::OpTypePointer, storage, pointee}); }
  id word(std::uint32_t bits) { return once({spv::OpConstant, uint_, bits}); }
  id real(float number) { return once({spv::OpConstant, float_, std::bit_cast<id>(number)}); }

  id decorated(id target, const auto&... operands) {
    append(annotations_, spv::OpDecorate, target, operands...);
    return target;
  }

  id variable(id storage, id pointee) {
    const id of = pointer(storage, pointee);
    append(globals_, spv::OpVariable, of, next_, storage);
    return next_++;
  }

  id bound(id storage, id pointee) {
    return decorated(decorated(variable(storage, pointee), spv::DecorationDescriptorSet, 0), spv::DecorationBinding,
                     bindings_++);
  }

  id structure(const words& members, const words& offsets) {
    const id made = type(spv::OpTypeStruct, members);
    for (id i = 0; i < offsets.size(); ++i)
      append(annotations_, spv::OpMemberDecorate, made, i, spv::DecorationOffset, offsets[i]);
    return made;
  }

  id array(id element, std::uint32_t count, std::uint32_t stride) {
    return decorated(count == 0 ? type(spv::OpTypeRuntimeArray, element) : type(spv::OpTypeArray, element, word(count)),
                     spv::DecorationArrayStride, stride);
  }

  id block(id content) { return decorated(structure({content}, {0}), spv::DecorationBlock); }

  void declare_resources() {
    const id mat4 = type(spv::OpTypeMatrix, vec4_, 4);
    const id mat3 = type(spv::OpTypeMatrix, vec3_, 3);
    const id light = structure({vec3_, float_, mat4, mat3, array(float_, 4, 16)}, {0, 12, 16, 80, 128});
    for (const id member : {2U, 3U}) {
      append(annotations_, spv::OpMemberDecorate, light, member, spv::DecorationMatrixStride, 16);
      append(annotations_, spv::OpMemberDecorate, light, member,
             member == 2 ? spv::DecorationColMajor : spv::DecorationRowMajor);
    }
    lights_ = bound(spv::StorageClassUniform, block(array(light, wanted_.shape.light_count(), 192)));

    id particle = structure({vec4_, vec4_}, {0, 16});
    for (std::uint32_t i = 0; i < wanted_.nesting; ++i) particle = structure({particle}, {0});
    const id particles = block(array(particle, 0, 32));
    for (std::uint32_t i = 0; i < wanted_.buffers; ++i)
      buffers_.push_back(bound(spv::StorageClassStorageBuffer, particles));
    if (wanted_.copied_vectors != 0 || wanted_.copied_members != 0) {
      words offsets;
      while (offsets.size() < wanted_.copied_members) offsets.push_back(16 * static_cast<id>(offsets.size()));
      const id vectors = block(offsets.empty() ? array(vec4_, wanted_.copied_vectors, 16)
                                               : structure(words(offsets.size(), vec4_), offsets));
      copied_ = {bound(spv::StorageClassStorageBuffer, vectors), bound(spv::StorageClassStorageBuffer, vectors)};
    }
    if (wanted_.shape.kind < workload::images) return;
    image_ = type(spv::OpTypeImage, float_, spv::Dim2D, 0, 0, 0, 2, spv::ImageFormatRgba32f);
    texture_ =
        type(spv::OpTypeSampledImage, type(spv::OpTypeImage, float_, spv::Dim2D, 0, 0, 0, 1, spv::ImageFormatUnknown));
    for (std::size_t i = 0; i < 8; ++i)
      images_.push_back(bound(spv::StorageClassUniformConstant, i < 4 ? image_ : texture_));
  }

  id value(spv::Op opcode, id of, const auto&... operands) {
    append(code_, opcode, of, next_, operands...);
    return next_++;
  }

  id function(auto&& body) {
    const id made = value(spv::OpFunction, void_, 0, signature_);
    append(code_, spv::OpLabel, label_ = next_++);
    body();
    append(code_, spv::OpReturn);
    append(code_, spv::OpFunctionEnd);
    return made;
  }

  void accesses() {
    i_ = value(spv::OpLoad, uint_, invocation_);
    parity_ = value(spv::OpBitwiseAnd, uint_, i_, word(1));
    f_ = value(spv::OpConvertUToF, float_, i_);
    acc_ = value(spv::OpCompositeConstruct, vec4_, f_, f_, f_, f_);
    const auto group = [&](std::uint32_t number, bool is_branch, auto&& add_accesses) {
      if (!is_branch) return add_accesses();
      const std::array before{acc_, label_};
      const id condition = value(spv::OpINotEqual, bool_, i_, word(number));
      const id inside = next_++;
      const id merge = next_++;
      append(code_, spv::OpSelectionMerge, merge, 0);
      append(code_, spv::OpBranchConditional, condition, inside, merge);
      append(code_, spv::OpLabel, inside);
      add_accesses();
      append(code_, spv::OpBranch, merge);
      append(code_, spv::OpLabel, label_ = merge);
      acc_ = value(spv::OpPhi, vec4_, acc_, inside, before);
    };
    wanted_.shape.for_each_group(group, [&](const access& each) { add(each); });
    if (!copied_.empty()) append(code_, spv::OpCopyMemory, copied_);
    append(code_, spv::OpStore, shared_, acc_);
  }

  id index_of(const access& each) {
    return each.adds_invocation ? value(spv::OpIAdd, uint_, i_, word(each.index)) : word(each.index);
  }

  id light(const access& each) {
    const id of = std::array{vec3_, float_, vec4_, vec3_, float_}[each.member];
    words path{lights_, word(0), index_of(each), word(each.member)};
    if (each.member >= 2) path.push_back(each.adds_invocation ? parity_ : word(each.inner));
    const id loaded = value(spv::OpLoad, of, value(spv::OpAccessChain, pointer(spv::StorageClassUniform, of), path));
    if (of == float_) return value(spv::OpCompositeConstruct, vec4_, words(4, loaded));
    return of == vec4_ ? loaded : value(spv::OpVectorShuffle, vec4_, loaded, loaded, 0, 1, 2, 2);
  }

  id particle(const access& each) {
    words path{buffers_[each.index / 2 % buffers_.size()], word(0), index_of(each)};
    path.insert(path.end(), wanted_.nesting, word(0));
    path.push_back(word(each.member));
    return value(spv::OpAccessChain, pointer(spv::StorageClassStorageBuffer, vec4_), path);
  }

  words texel(const access& each) {
    const words at{value(spv::OpIAdd, uint_, i_, word(each.index)),
                   value(spv::OpBitwiseXor, uint_, i_, word(each.index))};
    return {value(spv::OpLoad, image_, images_[each.slot]), value(spv::OpCompositeConstruct, uvec2_, at)};
  }

  id sample(const access& each) {
    const id step = real(static_cast<float>(each.index) / 1024);
    const words at{value(spv::OpFAdd, float_, f_, step), value(spv::OpFSub, float_, f_, step)};
    const words operands{value(spv::OpLoad, texture_, images_[4 + each.slot]),
                         value(spv::OpCompositeConstruct, vec2_, at), spv::ImageOperandsLodMask, real(0)};
    return value(spv::OpImageSampleExplicitLod, vec4_, operands);
  }

  void add(const access& each) {
    if (each.target < target::light) return;
    if (each.is_store && each.target == target::particle) return append(code_, spv::OpStore, particle(each), acc_);
    if (each.is_store) return append(code_, spv::OpImageWrite, texel(each), acc_);
    id loaded = 0;
    if (each.target == target::light) loaded = light(each);
    if (each.target == target::particle) loaded = value(spv::OpLoad, vec4_, particle(each));
    if (each.target == target::texel) loaded = value(spv::OpImageRead, vec4_, texel(each));
    if (each.target == target::sample) loaded = sample(each);
    acc_ = value(spv::OpFAdd, vec4_, acc_, loaded);
  }

  spirv_shape wanted_;
  id next_ = 1;
  std::uint32_t bindings_ = 0;
  words annotations_;
  words globals_;
  words code_;
  std::map<std::array<id, 3>, id> known_;

  id void_ = type(spv::OpTypeVoid);
  id signature_ = type(spv::OpTypeFunction, void_);
  id bool_ = type(spv::OpTypeBool);
  id uint_ = type(spv::OpTypeInt, 32, 0);
  id float_ = type(spv::OpTypeFloat, 32);
  id uvec2_ = type(spv::OpTypeVector, uint_, 2);
  id vec2_ = type(spv::OpTypeVector, float_, 2);
  id vec3_ = type(spv::OpTypeVector, float_, 3);
  id vec4_ = type(spv::OpTypeVector, float_, 4);
  id invocation_ =
      decorated(variable(spv::StorageClassInput, uint_), spv::DecorationBuiltIn, spv::BuiltInLocalInvocationIndex);
  id shared_ = variable(spv::StorageClassWorkgroup, vec4_);
  id lights_ = 0;
  id image_ = 0;
  id texture_ = 0;
  words buffers_;
  words images_;
  words copied_;

  id label_ = 0;
  id i_ = 0;
  id parity_ = 0;
  id f_ = 0;
  id acc_ = 0;
};

}  // namespace

std::vector<std::uint32_t> build_spirv(const spirv_shape& wanted) { return builder(wanted).build(); }

}  // namespace bench
