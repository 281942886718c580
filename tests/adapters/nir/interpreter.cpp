#include "adapters/nir/interpreter.hpp"

extern "C" {
#include <nir_constant_expressions.h>
}

#include <bit>
#include <map>
#include <shlower/adapters/nir/vocabulary.hpp>

namespace test {
namespace {

namespace kit = shlower::testing;
using kit::lanes;
using shlower::nir::detail::type_of;

class interpreter {
 public:
  interpreter(kit::machine& memory, kit::state& io) : m_(memory), io_(io) {}

  void run(exec_list* nodes) {
    foreach_list_typed(nir_cf_node, node, node, nodes) {
      if (node->type == nir_cf_node_if) {
        nir_if* branch = nir_cf_node_as_if(node);
        run(word(branch->condition) != 0 ? &branch->then_list : &branch->else_list);
        continue;
      }
      nir_foreach_instr(each, nir_cf_node_as_block(node)) values_[nir_instr_def(each)] = execute(each);
      previous_ = nir_cf_node_as_block(node);
    }
  }

 private:
  const lanes& at(const nir_src& source) const { return values_.at(source.ssa); }
  std::uint32_t word(const nir_src& source) const { return static_cast<std::uint32_t>(at(source)[0]); }

  lanes execute(nir_instr* instruction) {
    switch (instruction->type) {
      case nir_instr_type_alu: return arithmetic(*nir_instr_as_alu(instruction));
      case nir_instr_type_intrinsic: return intrinsic(*nir_instr_as_intrinsic(instruction));
      case nir_instr_type_phi: return at(nir_phi_get_src_from_block(nir_instr_as_phi(instruction), previous_)->src);
      case nir_instr_type_load_const:
        return from_nir(nir_instr_as_load_const(instruction)->value, *nir_instr_def(instruction));
      case nir_instr_type_deref: {
        // An image's slot; or where a local variable's part lies, four bits to a level.
        const nir_deref_instr& deref = *nir_instr_as_deref(instruction);
        if (deref.deref_type == nir_deref_type_var) return {static_cast<std::uint32_t>(deref.var->data.binding), 1};
        const std::uint32_t index =
            deref.deref_type == nir_deref_type_struct ? deref.strct.index : word(deref.arr.index);
        return {at(deref.parent)[0] + index, at(deref.parent)[1] * 16 + index};
      }
      case nir_instr_type_tex: {
        const nir_tex_instr& read = *nir_instr_as_tex(instruction);
        if (read.op != nir_texop_descriptor_amd && read.op != nir_texop_sampler_descriptor_amd)
          m_.report("a texture instruction was not lowered");
        return descriptor(read.num_srcs != 0 ? word(read.src[0].src) : read.texture_index,
                          read.op == nir_texop_sampler_descriptor_amd);
      }
      default: return {};
    }
  }

  static lanes from_nir(const nir_const_value* values, const nir_def& def) {
    lanes out{};
    for (unsigned i = 0; i < def.num_components; ++i) out[i] = nir_const_value_as_uint(values[i], def.bit_size);
    return out;
  }

  lanes arithmetic(const nir_alu_instr& alu) const {
    const nir_op_info& info = nir_op_infos[alu.op];
    std::array<std::array<nir_const_value, NIR_MAX_VEC_COMPONENTS>, NIR_MAX_VEC_COMPONENTS + 1> values{};
    std::array<nir_const_value*, NIR_MAX_VEC_COMPONENTS> sources{};
    unsigned bits = nir_alu_type_get_type_size(info.output_type) == 0 ? alu.def.bit_size : 0;
    for (unsigned i = 0; i < info.num_inputs; ++i) {
      const nir_alu_src& source = alu.src[i];
      if (bits == 0 && nir_alu_type_get_type_size(info.input_types[i]) == 0) bits = source.src.ssa->bit_size;
      for (unsigned lane = 0; lane < nir_ssa_alu_instr_src_components(&alu, i); ++lane) {
        values[i][lane] = nir_const_value_for_raw_uint(at(source.src)[source.swizzle[lane]], source.src.ssa->bit_size);
      }
      sources[i] = values[i].data();
    }
    nir_eval_const_opcode(alu.op, values.back().data(), alu.def.num_components, bits == 0 ? 32 : bits, sources.data(),
                          0);
    return from_nir(values.back().data(), alu.def);
  }

  // The hardware's part of an image's descriptor is just its slot.
  lanes descriptor(std::uint32_t slot, bool of_sampler) const {
    lanes words{slot};
    for (std::uint32_t i = of_sampler ? 0 : 4; i < (of_sampler ? 4U : 8U); ++i)
      words[i] = of_sampler ? m_.sampler_word(slot, i) : m_.image_word(slot, i);
    return words;
  }

  lanes intrinsic(nir_intrinsic_instr& call) {
    const nir_src* in = call.src;
    const auto align = [&] {
      return shlower::alignment{nir_intrinsic_align_mul(&call), nir_intrinsic_align_offset(&call)};
    };
    const auto atomic = [&](const nir_src& data) {
      return lanes{m_.atomic(shlower::nir::detail::atomic_of(nir_intrinsic_atomic_op(&call)), at(in[0])[0],
                             type_of(call.def), at(data)[0], at(in[1])[0])};
    };
    lanes out{};
    switch (call.intrinsic) {
      case nir_intrinsic_load_push_constant:
        std::copy_n(std::bit_cast<std::array<std::uint32_t, 16>>(io_.inputs).begin() + word(in[0]), call.num_components,
                    out.begin());
        return out;
      case nir_intrinsic_store_shared:
        for (unsigned i = 0; i < call.num_components; ++i)
          io_.outputs.at(word(in[1]))[i] = static_cast<std::uint32_t>(at(in[0])[i]);
        return out;
      case nir_intrinsic_load_ubo: return m_.load_ubo(word(in[0]), word(in[1]), type_of(call.def), align());
      case nir_intrinsic_load_ubo_vec4:
        return m_.load_ubo(
            word(in[0]),
            16 * (word(in[1]) + static_cast<unsigned>(nir_intrinsic_base(&call))) + 4 * nir_intrinsic_component(&call),
            type_of(call.def));
      case nir_intrinsic_get_ubo_size: return {m_.ubos[word(in[0])].size()};
      case nir_intrinsic_get_ssbo_size: return {m_.ssbo_size(word(in[0]))};
      case nir_intrinsic_load_ssbo_address: return {m_.ssbo_address(word(in[0]))};
      case nir_intrinsic_load_global: return m_.load(at(in[0])[0], type_of(call.def), align().capped(16));
      case nir_intrinsic_store_global:
        m_.store(at(in[1])[0], type_of(*in[0].ssa), at(in[0]), align().capped(16),
                 static_cast<std::uint16_t>(nir_intrinsic_write_mask(&call)));
        return out;
      case nir_intrinsic_global_atomic: return atomic(in[1]);
      case nir_intrinsic_global_atomic_swap: return atomic(in[2]);
      case nir_intrinsic_image_descriptor_amd:
      case nir_intrinsic_image_deref_descriptor_amd:
      case nir_intrinsic_bindless_image_descriptor_amd: return descriptor(word(in[0]), false);
      case nir_intrinsic_load_buffer_amd: return m_.load_texel(word(in[0]), word(in[3]));
      case nir_intrinsic_store_buffer_amd: m_.store_texel(word(in[1]), word(in[4]), at(in[0])); return out;
      case nir_intrinsic_load_deref: return locals_.at(at(in[0])[1]);
      case nir_intrinsic_store_deref: locals_[at(in[0])[1]] = at(in[1]); return out;
      default: m_.report(std::string(nir_intrinsic_infos[call.intrinsic].name) + " was not lowered"); return out;
    }
  }

  kit::machine& m_;
  kit::state& io_;
  std::map<const nir_def*, lanes> values_;
  std::map<std::uint64_t, lanes> locals_;
  nir_block* previous_ = nullptr;
};

}  // namespace

void interpret(nir_shader* shader, kit::machine& memory, kit::state& io) {
  interpreter(memory, io).run(&nir_shader_get_entrypoint(shader)->body);
}

}  // namespace test
