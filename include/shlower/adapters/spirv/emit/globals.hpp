// The types, constants, decorations and capabilities that lowering adds. What the module has
// already is reused, as SPIR-V demands of scalar and vector types.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "shlower/adapters/spirv/analysis/type_reader.hpp"

namespace shlower::spirv::detail {

struct feature {
  std::uint32_t capability;
  std::string_view vulkan_name{};      // empty if every device has it
  std::string_view extension{};        // needed before SPIR-V 1.5
  std::string_view older_extension{};  // serves too, and may not be enabled beside it
};

namespace features {
inline constexpr std::string_view indexing = "SPV_EXT_descriptor_indexing";

inline constexpr feature addresses{spv::CapabilityPhysicalStorageBufferAddresses, "bufferDeviceAddress",
                                   "SPV_KHR_physical_storage_buffer", "SPV_EXT_physical_storage_buffer"};
inline constexpr feature variable_pointers{spv::CapabilityVariablePointers, "variablePointers"};
inline constexpr feature int8{spv::CapabilityInt8, "shaderInt8"};
inline constexpr feature int16{spv::CapabilityInt16, "shaderInt16"};
inline constexpr feature int64{spv::CapabilityInt64, "shaderInt64"};
inline constexpr feature int64_atomics{spv::CapabilityInt64Atomics};
inline constexpr feature read_without_format{spv::CapabilityStorageImageReadWithoutFormat,
                                             "shaderStorageImageReadWithoutFormat"};
inline constexpr feature float16{spv::CapabilityFloat16, "shaderFloat16"};

struct texel_buffer {
  feature basic;
  feature dynamic_index;
  feature non_uniform_index;
};
inline constexpr texel_buffer uniform_texels{
    {spv::CapabilitySampledBuffer},
    {spv::CapabilityUniformTexelBufferArrayDynamicIndexing, "shaderUniformTexelBufferArrayDynamicIndexing", indexing},
    {spv::CapabilityUniformTexelBufferArrayNonUniformIndexing, "shaderUniformTexelBufferArrayNonUniformIndexing",
     indexing}};
inline constexpr texel_buffer storage_texels{
    {spv::CapabilityImageBuffer},
    {spv::CapabilityStorageTexelBufferArrayDynamicIndexing, "shaderStorageTexelBufferArrayDynamicIndexing", indexing},
    {spv::CapabilityStorageTexelBufferArrayNonUniformIndexing, "shaderStorageTexelBufferArrayNonUniformIndexing",
     indexing}};
}  // namespace features

class globals {
 public:
  globals(module_index& module, bool allow_int64, bool has_half_packing = true)
      : module_(module), allow_int64_(allow_int64), has_half_packing_(has_half_packing) {}

  struct sections {
    words capabilities;
    words extensions;
    words imports;
    words annotations;
    words declarations;
    std::vector<std::string_view> vulkan_features;
  };
  const sections& added() const { return added_; }
  bool has_needed(const feature& wanted) const {
    return std::ranges::find(needed_, wanted.capability) != needed_.end();
  }

  void need(const feature& wanted) {
    if (has_needed(wanted)) return;
    needed_.push_back(wanted.capability);
    if (!wanted.extension.empty() && module_.spirv_version() < version(1, 5)) need_extension(wanted);
    if (module_.has_capability(wanted.capability)) return;
    append(added_.capabilities, spv::OpCapability, wanted.capability);
    if (!wanted.vulkan_name.empty()) need_of_device(wanted.vulkan_name);
  }

  void need_of_device(std::string_view vulkan_name) {
    if (std::ranges::count(added_.vulkan_features, vulkan_name) == 0) added_.vulkan_features.push_back(vulkan_name);
  }

  // A module may hold narrow types only to load, store and widen them.
  void need_arithmetic(type of) {
    if (of.bits == 16) need(of.is_float() ? features::float16 : features::int16);
    if (of.bits == 8) need(features::int8);
  }

  // Whether such values can only be loaded, stored and converted with the capabilities that the input has.
  bool lacks_arithmetic(type of) {
    if (of.bits != 8 && of.bits != 16) return false;
    index_module();
    return !(of.bits == 8 ? has_int8_ : (of.is_float() ? has_float16_ : has_int16_));
  }

  // The type that holds such a value between its load and its store; see narrow_values.hpp.
  type carrier_of(type of) { return lacks_arithmetic(of) ? of.with_bits(32) : of; }

  // What a scalar or vector type stands for, and the type of its lanes.
  struct numeric {
    type of = opaque;
    id scalar = id::none;
    bool is_encoded = false;  // a float such as bfloat16, which `of` gives as an integer
  };
  numeric numeric_of(id type_id) const {
    if (const numeric* made = numerics_.find({word_of(type_id)})) return *made;
    const type of = value_type(module_, type_id);
    const id scalar = of.lanes > 1 ? part_type(module_, type_id, 0) : type_id;
    return {of, scalar, of.is_integer() && module_.info(scalar).opcode == spv::OpTypeFloat};
  }
  bool is_storage_only(const numeric& what) { return !what.is_encoded && lacks_arithmetic(what.of); }
  bool has_narrow_types() {
    index_module();
    return has_narrow_types_;
  }
  bool has_half_packing() const { return has_half_packing_; }
  bool declares_bytes() { return has_narrow_types() && narrow_scalars_[0] != id::none; }

  id vector_of(id scalar, unsigned lanes) {
    if (lanes == 1) return scalar;
    const id made = intern_type(spv::OpTypeVector, word_of(scalar), lanes);
    if (const numeric lane = numeric_of(scalar); lane.of != opaque)
      numerics_.assign({word_of(made)}, {lane.of.with_lanes(lanes), scalar, lane.is_encoded});
    return made;
  }

  // The type to load or store. A module that has narrow floats and no narrow integers may not declare one.
  id memory_type_id(type of) {
    const id declared = of.is_integer() && lacks_arithmetic(of) ? narrow_scalars_[of.bits / 16] : id::none;
    return module_.info(declared).opcode == spv::OpTypeFloat ? vector_of(declared, of.lanes) : type_id(of);
  }

  bool addresses_are_integers() {
    index_module();
    return has_int64_ || allow_int64_ || casts_only_integers_;
  }

  SHLOWER_INLINE id type_id(type of) {
    recent_type& recent = recent_types_[type_word(of) * 0x9E3779B1U >> 27];
    if (recent.word != type_word(of)) recent = {type_word(of), intern(of)};
    return recent.made;
  }

  id pointer(std::uint32_t storage, id pointee) { return intern_type(spv::OpTypePointer, storage, word_of(pointee)); }

  id forward_pointer(std::uint32_t storage, id block) {
    const id made = module_.new_id(spv::OpTypePointer);
    append(added_.declarations, spv::OpTypeForwardPointer, made, storage);
    append(added_.declarations, spv::OpTypePointer, made, storage, block);
    return made;
  }

  id texel_buffer_type(id sampled_type, std::uint32_t usage, std::uint32_t format) {
    return once(key_of(spv::OpTypeImage, word_of(sampled_type), usage, format),
                [&] { return new_type(spv::OpTypeImage, sampled_type, spv::DimBuffer, 0, 0, 0, usage, format); });
  }

  id constant(type of, std::uint64_t bits) {
    if (of != u32 || bits >= small_words_.size()) return intern(of, bits);
    id& known = small_words_[static_cast<std::size_t>(bits)];
    return known != id::none ? known : known = intern(of, bits);
  }
  id word(std::uint32_t value) { return constant(u32, value); }

  id glsl_instructions() {
    if (glsl_ == id::none) {
      constexpr std::string_view name = "GLSL.std.450";
      glsl_ = find_import(spv::OpExtInstImport, name).id_at(1);
      if (glsl_ == id::none)
        append(added_.imports, spv::OpExtInstImport, glsl_ = module_.new_id(spv::OpExtInstImport), string_words(name));
    }
    return glsl_;
  }

  id new_type(std::uint32_t opcode, const auto&... operands) {
    const id made = module_.new_id(opcode);
    append(added_.declarations, opcode, made, operands...);
    return made;
  }
  id new_value(std::uint32_t opcode, id of, const auto&... operands) {
    const id made = module_.new_id(opcode, of);
    append(added_.declarations, opcode, of, made, operands...);
    return made;
  }
  // Takes a declaration out, for one who puts it elsewhere.
  void withdraw(id declared) {
    words& all = added_.declarations;
    for (auto at = all.begin(); at != all.end(); at += *at >> 16) {
      if (at[1] == word_of(declared) && (*at & 0xFFFF) == module_.info(declared).opcode)
        return void(all.erase(at, at + (*at >> 16)));
    }
  }
  void redefine(std::uint32_t opcode, const auto&... operands) { append(added_.declarations, opcode, operands...); }
  void decorate(id target, const auto&... operands) {
    append(added_.annotations, spv::OpDecorate, target, operands...);
  }
  void decorate_member(id target, const auto&... operands) {
    append(added_.annotations, spv::OpMemberDecorate, target, 0, operands...);
  }

  using key = std::array<std::uint64_t, 2>;
  static key key_of(std::uint32_t opcode, std::uint32_t a = 0, std::uint32_t b = 0, std::uint32_t c = 0) {
    return {std::uint64_t{opcode} << 32 | a, std::uint64_t{b} << 32 | c};
  }

  // What `make` gave for this key, the first time.
  template <class Make>
  id once(const key& name, Make&& make) {
    if (!indexed_) index_module();
    if (const id* known = known_.find(name)) return *known;
    const id made = make();
    known_.assign(name, made);
    return made;
  }

 private:
  struct recent_type {
    std::uint32_t word;
    id made;
  };

  id intern(type of) {
    if (of.lanes > 1) return vector_of(type_id(of.scalar()), of.lanes);
    const id made = intern_scalar(of);
    has_narrow_types_ = has_narrow_types_ || of.bits == 8 || of.bits == 16;
    if (of.kind != scalar_kind::address) numerics_.assign({word_of(made)}, {of, made});
    return made;
  }

  id intern_scalar(type of) {
    switch (of.kind) {
      case scalar_kind::boolean: return intern_type(spv::OpTypeBool);
      case scalar_kind::floating: return intern_type(spv::OpTypeFloat, of.bits);
      case scalar_kind::address: return type_id(addresses_are_integers() ? u64 : u32.with_lanes(2));
      default:
        if (of.bits == 64) need(features::int64);
        return intern_type(spv::OpTypeInt, of.bits, of.kind == scalar_kind::sint ? 1U : 0U);
    }
  }

  id intern(type of, std::uint64_t bits) {
    if (lacks_arithmetic(of) && (bits == 0 || of.is_integer())) return constant(carrier_of(of), bits);
    const id of_type = type_id(of);
    const auto low = static_cast<std::uint32_t>(of.kind == scalar_kind::sint ? sign_extended(bits, of.bits) : bits);
    const auto high = static_cast<std::uint32_t>(bits >> 32);
    return once(key_of(spv::OpConstant, word_of(of_type), low, high), [&] {
      need_arithmetic(of);
      if (of.lanes > 1)
        return new_value(spv::OpConstantComposite, of_type, words(of.lanes, word_of(constant(of.scalar(), bits))));
      if (of.is_boolean()) return new_value(bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, of_type);
      if (of.kind == scalar_kind::address && !addresses_are_integers())
        return new_value(spv::OpConstantComposite, of_type, std::array{word_of(word(low)), word_of(word(high))});
      return of.bits == 64 ? new_value(spv::OpConstant, of_type, low, high) : new_value(spv::OpConstant, of_type, low);
    });
  }

  template <class... Words>
  id intern_type(std::uint32_t opcode, Words... operands) {
    return once(key_of(opcode, operands...), [&] { return new_type(opcode, operands...); });
  }

  void index_module() {
    if (std::exchange(indexed_, true)) return;
    known_.reserve((module_.layout().functions - module_.layout().globals) / 4 + 16);
    added_.declarations.reserve(256);
    added_.annotations.reserve(128);
    has_int64_ = module_.has_capability(spv::CapabilityInt64);
    casts_only_integers_ = module_.spirv_version() < version(1, 5) &&
                           has_extension(features::addresses.older_extension) &&
                           !has_extension(features::addresses.extension);
    has_int16_ = module_.has_capability(spv::CapabilityInt16);
    has_int8_ = module_.has_capability(spv::CapabilityInt8);
    has_float16_ = module_.has_capability(spv::CapabilityFloat16);
    module_.for_each_global([&](instruction each) {
      switch (const std::uint32_t opcode = each.opcode()) {
        case spv::OpTypeFloat:
        case spv::OpTypeInt:
          if (each[2] == 8 || each[2] == 16) note_narrow_scalar(each);
          if (opcode == spv::OpTypeFloat && each.size() > 3) return;  // another encoding
          [[fallthrough]];
        case spv::OpTypeBool:
        case spv::OpTypeVector: return known_.assign(key_of(opcode, each[2], each[3]), each.id_at(1));
        case spv::OpTypePointer:
          // Pointers into SSBOs may become structs.
          if (each[2] != spv::StorageClassInput && each[2] != spv::StorageClassOutput &&
              each[2] != spv::StorageClassStorageBuffer)
            known_.assign(key_of(opcode, each[2], each[3]), each.id_at(1));
          return;
        case spv::OpTypeImage:
          if (each[3] == spv::DimBuffer && (each[4] | each[5] | each[6]) == 0)
            known_.assign(key_of(opcode, each[2], each[7], each[8]), each.id_at(1));
          return;
        case spv::OpConstant: return known_.assign(key_of(opcode, each[1], each[3], each[4]), each.id_at(2));
        default: return;
      }
    });
  }

  // To stand for an integer of its width, an integer is best, and then a float with an encoding.
  void note_narrow_scalar(instruction declared) {
    has_narrow_types_ = true;
    id& best = narrow_scalars_[declared[2] / 16];
    if (best == id::none || (module_.info(best).opcode != spv::OpTypeInt && declared.size() > 3))
      best = declared.id_at(1);
  }

  instruction find_import(std::uint32_t opcode, std::string_view name) const {
    instruction found = module_.definition(id::none);
    module_.for_each_in(module_.layout().capabilities_end, module_.layout().imports_end, [&](instruction each) {
      if (each.opcode() == opcode && each.string_at(opcode == spv::OpExtension ? 1 : 2) == name) found = each;
    });
    return found;
  }

  bool has_extension(std::string_view name) const { return find_import(spv::OpExtension, name).opcode() != spv::OpNop; }

  void need_extension(const feature& wanted) {
    const std::string_view name = wanted.extension;
    if (std::ranges::find(extensions_, name) != extensions_.end()) return;
    extensions_.push_back(name);
    if (!has_extension(name) && !has_extension(wanted.older_extension))
      append(added_.extensions, spv::OpExtension, string_words(name));
  }

  module_index& module_;
  bool allow_int64_;
  bool has_half_packing_;
  bool has_int64_ = false;
  bool casts_only_integers_ = false;  // to pointers, under the older extension
  bool has_int16_ = false;
  bool has_int8_ = false;
  bool has_float16_ = false;
  bool has_narrow_types_ = false;
  bool indexed_ = false;
  std::array<id, 2> narrow_scalars_{};              // of 8 and of 16 bits
  shlower::detail::flat_map<1, numeric> numerics_;  // of the types that were asked for
  std::array<recent_type, 32> recent_types_{};
  std::array<id, 64> small_words_{};
  id glsl_ = id::none;
  shlower::detail::flat_map<2, id> known_;
  std::vector<std::uint32_t> needed_;
  std::vector<std::string_view> extensions_;
  sections added_;
};

}  // namespace shlower::spirv::detail
