// A scalar IR with no vectors and no branches. Its instructions are plain structs, and a value is
// the position of the instruction that computes it.
#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <shlower/shlower.hpp>
#include <variant>
#include <vector>

namespace flat {

enum class Id : std::uint32_t {};
inline std::ostream& operator<<(std::ostream& out, Id id) { return out << '%' << static_cast<std::uint32_t>(id); }

using shlower::atomic_op;
using shlower::type;
using Slot = std::uint32_t;
using Texel = std::array<Id, 4>;

// clang-format off
struct Constant { std::uint64_t bits; };
struct Input { std::uint32_t index; };
struct Output { std::uint32_t index; Id value; };
struct Alu { shlower::alu_op op; type of, source; std::vector<Id> operands; };

// What a front end makes: paths, loose uniforms and images.
struct Variable { shlower::resource_kind kind; Slot slot; const shlower::layout* layout; };
struct Member { Id base; std::uint32_t index; };
struct Element { Id base, index; };
struct Load { Id pointer; };
struct Store { Id pointer, value; };
struct Atomic { atomic_op op; Id pointer, value; std::optional<Id> expected; };
struct Length { Id pointer; };
struct Uniform { std::uint32_t word; Id offset; };
struct ImageLoad { Slot image; shlower::image_shape shape; Id x, y, z; std::uint32_t channel; };
struct ImageSample { Slot image; shlower::image_shape shape; Id x, y, z; std::uint32_t channel; };
struct ImageStore { Slot image; shlower::image_shape shape; Id x, y, z; Texel texel; };

// Buffers by byte offset.
struct BufferLoad { Slot buffer; Id offset; type of; };
struct BufferStore { Slot buffer; Id offset, value; type of; };
struct BufferAtomic { atomic_op op; Slot buffer; Id offset, value; std::optional<Id> expected; };
struct UboLoad { Slot buffer; Id offset; type of; };

// What the machine has.
struct BufferAddress { Slot buffer; };
struct BufferSize { Slot buffer; };
struct PageAddress { shlower::page which; };
struct ImageWord { Slot image; std::uint32_t word; };
struct SamplerWord { Slot sampler; std::uint32_t word; };
struct GlobalLoad { Id address; type of; };
struct GlobalStore { Id address, value; type of; };
struct GlobalAtomic { atomic_op op; Id address, value; std::optional<Id> expected; };
struct TexelLoad { Id image, element; std::uint32_t channel; };
struct TexelStore { Id image, element; Texel texel; };
// clang-format on

using Instruction = std::variant<Constant, Input, Output, Alu, Variable, Member, Element, Load, Store, Atomic, Length,
                                 Uniform, ImageLoad, ImageSample, ImageStore, BufferLoad, BufferStore, BufferAtomic,
                                 UboLoad, BufferAddress, BufferSize, PageAddress, ImageWord, SamplerWord, GlobalLoad,
                                 GlobalStore, GlobalAtomic, TexelLoad, TexelStore>;

struct Code {
  std::vector<Instruction> instructions;

  Id add(const Instruction& made) {
    instructions.push_back(made);
    return static_cast<Id>(instructions.size() - 1);
  }
};

struct Shader {
  Code code;
  shlower::layout_pool layouts;
  bool has_default_block = false;
};

}  // namespace flat
