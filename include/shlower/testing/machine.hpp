// Memory and descriptors for hosts that are tested through an interpreter. Unlike a GPU it hides
// nothing: any access that is stray or misaligned is recorded as a fault.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "shlower/data/buffer_descriptor.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/access.hpp"
#include "shlower/testing/evaluate.hpp"

namespace shlower::testing {

using bytes = std::vector<std::uint8_t>;
using texel = std::array<std::uint32_t, 4>;

struct texel_buffer {
  image_descriptor descriptor{};
  std::vector<texel> texels{};
};

// Resources are known by slot: the id, plus the index if there is one. A missing one is unbound.
class machine {
 public:
  std::map<std::uint32_t, bytes> ssbos;
  std::map<std::uint32_t, bytes> ubos;
  std::map<std::uint32_t, texel_buffer> images;
  std::map<std::uint32_t, sampler_descriptor> samplers;
  bool rejects_bad_elements = false;  // as CDNA hardware does
  std::string fault;                  // the first one

  void report(std::string what) {
    if (fault.empty()) fault = std::move(what);
  }

  // Each buffer lies just below a multiple of 2^32, so that a lost carry shows.
  static std::uint64_t page_address(page which) { return base_of(which == page::zeros ? 0 : 1); }
  std::uint64_t ssbo_address(std::uint32_t slot) const {
    return ssbos.contains(slot) ? base_of(std::uint64_t{slot} + 2) : 0;
  }
  std::uint32_t ssbo_size(std::uint32_t slot) const {
    return ssbos.contains(slot) ? static_cast<std::uint32_t>(ssbos.at(slot).size()) : 0;
  }
  std::uint32_t image_word(std::uint32_t slot, std::uint32_t word) const {
    return images.contains(slot) ? images.at(slot).descriptor.words.at(word) : 0;
  }
  std::uint32_t sampler_word(std::uint32_t slot, std::uint32_t word) const {
    return samplers.contains(slot) ? samplers.at(slot).words.at(word) : 0;
  }

  lanes load(std::uint64_t address, type of, alignment align = {}) {
    check(address, align);
    const auto [memory, offset] = locate(address);
    return read(memory, offset, of);
  }

  lanes load_ubo(std::uint32_t slot, std::uint32_t offset, type of, alignment align = {}) {
    check(offset, align);
    return read(ubos.contains(slot) ? &ubos[slot] : nullptr, offset, of);
  }

  void store(std::uint64_t address, type of, const lanes& data, alignment align = {},
             std::uint16_t write_mask = all_lanes) {
    check(address, align);
    const auto [memory, offset] = locate(address);
    for (std::size_t byte = 0; byte < of.bytes(); ++byte) {
      const std::size_t lane = byte / of.scalar_bytes();
      if ((write_mask >> lane & 1) == 0) continue;
      if (!memory || memory == &zeros_ || offset + byte >= memory->size())
        return report("a store is outside every buffer");
      (*memory)[static_cast<std::size_t>(offset + byte)] =
          static_cast<std::uint8_t>(data[lane] >> byte % of.scalar_bytes() * 8);
    }
  }

  // Returns the old value.
  std::uint64_t atomic(atomic_op op, std::uint64_t address, type of, std::uint64_t data, std::uint64_t expected = 0) {
    const std::uint64_t old = load(address, of, {of.bytes()})[0];
    if (op >= atomic_op::min) report("an atomic has no signedness");
    store(address, of, {updated(op, of.bits, old, data, expected)});
    return old;
  }

  lanes load_texel(std::uint32_t slot, std::uint32_t element) {
    const texel* found = find_texel(slot, element);
    return found ? lanes{(*found)[0], (*found)[1], (*found)[2], (*found)[3]} : lanes{};
  }

  void store_texel(std::uint32_t slot, std::uint32_t element, const lanes& data) {
    if (texel* found = find_texel(slot, element)) {
      std::transform(data.begin(), data.begin() + 4, found->begin(),
                     [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); });
    }
  }

  std::uint32_t atomic_texel(atomic_op op, std::uint32_t slot, std::uint32_t element, std::uint64_t data,
                             std::uint64_t expected = 0) {
    texel* found = find_texel(slot, element);
    return found ? std::exchange(found->front(),
                                 static_cast<std::uint32_t>(updated(op, 32, found->front(), data, expected)))
                 : 0;
  }

 private:
  static constexpr unsigned region_bits = 36;
  static constexpr std::uint64_t region_start = 0xFFFFFFF0;
  static constexpr std::uint64_t base_of(std::uint64_t region) { return ((region + 1) << region_bits) + region_start; }

  std::pair<bytes*, std::uint64_t> locate(std::uint64_t address) {
    const std::uint64_t region = (address >> region_bits) - 1;
    const std::uint64_t offset = address - base_of(region);
    if (region < 2) return {region == 0 ? &zeros_ : &scratch_, offset};
    const auto slot = static_cast<std::uint32_t>(region - 2);
    return {ssbos.contains(slot) ? &ssbos[slot] : nullptr, offset};
  }

  void check(std::uint64_t location, alignment align) {
    if (location % align.multiple != align.offset) report("an access is less aligned than it claims");
  }

  lanes read(const bytes* memory, std::uint64_t offset, type of) {
    lanes out{};
    if (!memory || offset > memory->size() || offset + of.bytes() > memory->size()) {
      report("a load is outside every buffer");
      return out;
    }
    for (std::size_t byte = 0; byte < of.bytes(); ++byte) {
      out[byte / of.scalar_bytes()] |= std::uint64_t{(*memory)[static_cast<std::size_t>(offset + byte)]}
                                       << byte % of.scalar_bytes() * 8;
    }
    return out;
  }

  texel* find_texel(std::uint32_t slot, std::uint32_t element) {
    if (images.contains(slot) && element < images[slot].texels.size()) return &images[slot].texels[element];
    if (!rejects_bad_elements) report("element " + std::to_string(element) + " is outside its texel buffer");
    return nullptr;
  }

  static std::uint64_t updated(atomic_op op, unsigned bits, std::uint64_t old, std::uint64_t data,
                               std::uint64_t expected) {
    const bool old_is_less =
        static_cast<std::int64_t>(sign_extended(old, bits)) < static_cast<std::int64_t>(sign_extended(data, bits));
    const auto real = [&](alu_op arithmetic) { return detail::evaluate_lane(arithmetic, bits, bits, old, data, 0); };
    switch (op) {
      case atomic_op::add: return old + data;
      case atomic_op::sub: return old - data;
      case atomic_op::increment: return old + 1;
      case atomic_op::decrement: return old - 1;
      case atomic_op::smin: return old_is_less ? old : data;
      case atomic_op::smax: return old_is_less ? data : old;
      case atomic_op::umin: return std::min(old, data);
      case atomic_op::umax: return std::max(old, data);
      case atomic_op::bit_and: return old & data;
      case atomic_op::bit_or: return old | data;
      case atomic_op::bit_xor: return old ^ data;
      case atomic_op::exchange: return data;
      case atomic_op::compare_exchange: return old == expected ? data : old;
      case atomic_op::fadd: return real(alu_op::fadd);
      case atomic_op::fmin: return real(alu_op::fmin);
      case atomic_op::fmax: return real(alu_op::fmax);
      case atomic_op::increment_wrap: return old >= data ? 0 : old + 1;
      case atomic_op::decrement_wrap: return old == 0 || old > data ? data : old - 1;
      case atomic_op::min:
      case atomic_op::max: break;
    }
    return old;
  }

  bytes zeros_ = bytes(page_bytes);
  bytes scratch_ = bytes(page_bytes, 0x5C);
};

}  // namespace shlower::testing
