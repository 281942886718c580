// Says what image intrinsics and texture instructions mean.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "shlower/adapters/nir/vocabulary.hpp"

namespace shlower::nir::detail {

// How a descriptor is reached. A resource's id is an index into the list of these.
struct image_source {
  enum class by : std::uint8_t { number, variable, deref, handle };

  by how;
  bool is_texture;  // read by a texture instruction, not by an intrinsic
  nir_variable* variable = nullptr;
  unsigned first = 0;  // a texture's or sampler's number
  glsl_sampler_dim dimension = GLSL_SAMPLER_DIM_2D;
  bool is_array = false;
};

class image_decoder {
 public:
  const image_source& source(std::uint32_t id) const { return sources_[id]; }

  static bool is_image_op(const nir_intrinsic_instr& at) { return nir_intrinsic_has_image_dim(&at); }

  void decode(nir_intrinsic_instr& at, auto& found) {
    const nir_deref_instr* deref = nir_src_as_deref(at.src[0]);
    const glsl_sampler_dim dimension = deref ? glsl_get_sampler_dim(deref->type) : nir_intrinsic_image_dim(&at);
    const bool is_array = deref ? glsl_sampler_type_is_array(deref->type) : nir_intrinsic_image_array(&at);
    const std::optional<image_shape> shape = shape_of(dimension, is_array);
    if (!shape || std::ranges::count(descriptor_reads, at.intrinsic) != 0) return;

    const nir_variable* variable = deref ? nir_deref_instr_get_variable(deref) : nullptr;
    const memory_access access = access_of(nir_intrinsic_access(&at) | (variable ? variable->data.access : 0U));
    const resource<value> image = reached(
        at.src[0].ssa, !deref && std::string_view(nir_intrinsic_infos[at.intrinsic].name).starts_with("bindless"),
        {{}, false, nullptr, 0, dimension, is_array}, (access.host_bits & ACCESS_NON_UNIFORM) != 0);
    const auto place = [&] { return image_place<value>{image, *shape, at.src[1].ssa, type_of(*at.src[1].ssa)}; };
    switch (at.intrinsic) {
      case nir_intrinsic_image_load:
      case nir_intrinsic_image_deref_load:
      case nir_intrinsic_bindless_image_load:
        if (!is_word_or_constant(at.src[3].ssa)) break;
        return found(
            load_image<value>{place(), type_of(at.def, nir_intrinsic_dest_type(&at)), at.src[3].ssa, false, access});
      case nir_intrinsic_image_store:
      case nir_intrinsic_image_deref_store:
      case nir_intrinsic_bindless_image_store:
        if (!is_word_or_constant(at.src[4].ssa)) break;
        return found(store_image<value>{place(), at.src[3].ssa, type_of(*at.src[3].ssa), at.src[4].ssa, access});
      case nir_intrinsic_image_size:
      case nir_intrinsic_image_deref_size:
      case nir_intrinsic_bindless_image_size:
        if (!is_word_or_constant(at.src[1].ssa)) break;
        return found(query_image<value>{image, *shape, image_property::size, type_of(at.def), at.src[1].ssa});
      default: break;
    }
    found(escape{{resource_kind::image, image.id},
                 "only loads, stores and size queries with a 32-bit level are lowered"});
  }

  void decode(nir_tex_instr& at, auto& found) {
    const std::optional<image_shape> shape = shape_of(at.sampler_dim, at.is_array);
    if (!shape || at.op == nir_texop_descriptor_amd || at.op == nir_texop_sampler_descriptor_amd) return;

    std::array<nir_def*, nir_num_tex_src_types> given{};
    for (unsigned i = 0; i < at.num_srcs; ++i) given[at.src[i].src_type] = at.src[i].src.ssa;
    const auto reach = [&](nir_tex_src_type deref, nir_tex_src_type handle, nir_tex_src_type offset, unsigned first,
                           bool non_uniform) {
      nir_def* operand = given[deref] ? given[deref] : given[offset];
      return reached(given[handle] ? given[handle] : operand, given[handle] != nullptr,
                     {{}, true, nullptr, first, at.sampler_dim, at.is_array}, non_uniform);
    };
    const resource<value> image = reach(nir_tex_src_texture_deref, nir_tex_src_texture_handle,
                                        nir_tex_src_texture_offset, at.texture_index, at.texture_non_uniform);
    const auto optional = [&](nir_tex_src_type kind) {
      return given[kind] ? std::optional<value>(given[kind]) : std::nullopt;
    };
    const auto place = [&](nir_alu_type coordinate) {
      return image_place<value>{image, *shape, given[nir_tex_src_coord], type_of(*given[nir_tex_src_coord], coordinate),
                                optional(nir_tex_src_offset)};
    };
    const type result = type_of(at.def, at.dest_type);
    const auto sampler = [&] {
      return reach(nir_tex_src_sampler_deref, nir_tex_src_sampler_handle, nir_tex_src_sampler_offset, at.sampler_index,
                   at.sampler_non_uniform);
    };
    const bool is_plain = !at.is_sparse && !given[nir_tex_src_projector] && !given[nir_tex_src_plane] &&
                          std::ranges::all_of(word_sources, [&](nir_tex_src_type kind) {
                            return !given[kind] || given[kind]->bit_size == 32;
                          });
    switch (is_plain ? at.op : nir_texop_txf_ms) {
      case nir_texop_tg4:
        if (given[nir_tex_src_bias] || at.is_gather_implicit_lod) break;
        [[fallthrough]];
      case nir_texop_tex:
      case nir_texop_txb:
      case nir_texop_txl:
      case nir_texop_txd:
      case nir_texop_lod: {
        sample_image<value> made{place(nir_type_float), sampler(), result};
        made.detail = {nir_tex_instr_has_implicit_derivative(&at) && has_derivatives(at),
                       optional(nir_tex_src_lod),
                       optional(nir_tex_src_bias),
                       optional(nir_tex_src_min_lod),
                       optional(nir_tex_src_ddx),
                       optional(nir_tex_src_ddy)};
        made.reference = optional(nir_tex_src_comparator);
        read_kind(at, made);
        return found(made);
      }
      case nir_texop_txf: return found(load_image<value>{place(nir_type_int), result, optional(nir_tex_src_lod), true});
      case nir_texop_txs:
        return found(query_image<value>{image, *shape, image_property::size, result, optional(nir_tex_src_lod)});
      case nir_texop_query_levels: return found(query_image<value>{image, *shape, image_property::levels, result});
      default: break;
    }
    found(
        escape{{resource_kind::image, image.id},
               "projectors, planes, sparse and multisampled accesses, and levels or offsets of 16 bits are not lowered",
               "run nir_lower_tex first if it is a projector; else leave images as they are"});
  }

 private:
  static constexpr std::array descriptor_reads{nir_intrinsic_image_descriptor_amd,
                                               nir_intrinsic_image_deref_descriptor_amd,
                                               nir_intrinsic_bindless_image_descriptor_amd};
  static constexpr std::array word_sources{nir_tex_src_offset,    nir_tex_src_lod, nir_tex_src_bias,
                                           nir_tex_src_min_lod,   nir_tex_src_ddx, nir_tex_src_ddy,
                                           nir_tex_src_comparator};

  static bool has_derivatives(nir_tex_instr& at) {
    return nir_shader_supports_implicit_lod(nir_cf_node_get_function(&at.instr.block->cf_node)->function->shader);
  }

  static void read_kind(nir_tex_instr& at, sample_image<value>& made) {
    if (at.op == nir_texop_lod) made.kind = sample_kind::query_level;
    if (at.op != nir_texop_tg4) return;
    made.kind = sample_kind::gather;
    made.channel = at.component;
    if (!nir_tex_instr_has_explicit_tg4_offsets(&at)) return;
    gather_offsets& offsets = made.offsets.emplace();
    for (std::size_t i = 0; i < offsets.size(); ++i) std::ranges::copy(at.tg4_offsets[i], offsets[i].begin());
  }

  static bool is_word_or_constant(nir_def* level) {
    return level->bit_size == 32 || level->parent_instr->type == nir_instr_type_load_const;
  }

  // A variable, or an element of one, is known without its deref, so its descriptor can be hoisted.
  resource<value> reached(nir_def* operand, bool is_handle, image_source from, bool non_uniform) {
    resource<value> made{.non_uniform = non_uniform};
    if (operand) made.index = operand;
    from.how = is_handle ? image_source::by::handle : image_source::by::number;
    if (operand && operand->parent_instr->type == nir_instr_type_deref) {
      nir_deref_instr* deref = nir_instr_as_deref(operand->parent_instr);
      const bool is_element = deref->deref_type == nir_deref_type_array && deref->arr.index.ssa->bit_size == 32;
      const nir_deref_instr* root = is_element ? nir_deref_instr_parent(deref) : deref;
      from.how = root->deref_type == nir_deref_type_var ? image_source::by::variable : image_source::by::deref;
      if (from.how == image_source::by::variable) {
        from.variable = root->var;
        made.index = is_element ? std::optional<value>(deref->arr.index.ssa) : std::nullopt;
        made.count = is_element ? glsl_get_length(root->type) : 0;
      }
    }
    made.index_is_handle = from.how >= image_source::by::deref || (made.index && made.index->def()->bit_size != 32);

    const std::array<std::uint64_t, 2> key{
        reinterpret_cast<std::uintptr_t>(from.variable),
        std::uint64_t{from.first} << 32 | static_cast<unsigned>(from.dimension) << 8 |
            static_cast<unsigned>(from.how) << 2 | (from.is_texture ? 2U : 0U) | (from.is_array ? 1U : 0U)};
    const std::uint32_t* known = ids_.find(key);
    made.id = known ? *known : static_cast<std::uint32_t>(sources_.size());
    if (known) return made;
    ids_.assign(key, made.id);
    sources_.push_back(from);
    return made;
  }

  std::vector<image_source> sources_;
  shlower::detail::flat_map<2, std::uint32_t> ids_;
};

}  // namespace shlower::nir::detail
