// Says what a call to one of the image functions means.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "shlower/adapters/llvm/builtins.hpp"
#include "shlower/adapters/llvm/types.hpp"

namespace shlower::llvm_ir::detail {

class image_decoder {
  using value = llvm::Value*;

 public:
  image_decoder(llvm::CallBase& call, builtin what, std::array<std::uint32_t, 2> slot_counts)
      : call_(call), what_(what), slot_counts_(slot_counts) {}

  void decode(auto& found) const {
    const builtin_kind kind = what_.kind;
    if (kind == builtin_kind::load && fits({"vni", "vnin"}))
      return found(load_image<value>{texel(2), result(), level(2)});
    if (kind == builtin_kind::store && fits({"-niv", "-nivn"}))
      return found(store_image<value>{texel(3), call_.getArgOperand(2), type_at(2), level(3)});
    if (kind == builtin_kind::atomic && fits({what_.atomic == atomic_op::compare_exchange ? "nninn" : "nnin"})) {
      const memory_access access{
          .order = ordering::relaxed, .failure_order = ordering::relaxed, .host_bits = llvm::SyncScope::System};
      return found(atomic_image<value>{place(1), {what_.atomic, argument(2), argument(3)}, u32, access});
    }
    if (kind == builtin_kind::size && fits({"in", "inn"})) return found(query(image_property::size));
    if (kind == builtin_kind::levels && fits({"nn"}))
      return found(query(what_.shape.multisampled ? image_property::samples : image_property::levels));
    if (const std::optional<sample_image<value>> op = what_.takes_sampler() ? sample() : std::nullopt)
      return found(*op);
    found(escape{{resource_kind::image, 0},
                 "there is no image function of this name and type",
                 "declare it as docs/llvm.md does"});
  }

 private:
  type result() const { return type_of(call_.getType(), call_.getModule()->getDataLayout()); }
  type type_at(unsigned index) const {
    return type_of(call_.getArgOperand(index)->getType(), call_.getModule()->getDataLayout());
  }
  std::optional<value> argument(unsigned index) const {
    return index < call_.arg_size() ? std::optional(call_.getArgOperand(index)) : std::nullopt;
  }

  // A letter for the result and for each argument: an integer (n), a float (s), four integers (i),
  // four floats (f), either vector (v), or anything.
  bool fits(std::initializer_list<std::string_view> signatures) const {
    const auto is = [](type of, char wanted) {
      if (wanted == 'n' || wanted == 's') return of == (wanted == 'n' ? u32 : f32);
      return wanted == '-' || (of.bits == 32 && of.lanes == 4 && (wanted == 'v' || of.is_float() == (wanted == 'f')));
    };
    return std::ranges::any_of(signatures, [&](std::string_view signature) {
      bool all = call_.arg_size() + 1 == signature.size() && is(result(), signature[0]);
      for (unsigned i = 0; all && i < call_.arg_size(); ++i) all = is(type_at(i), signature[i + 1]);
      return all;
    });
  }

  resource<value> element(unsigned index) const { return {0, call_.getArgOperand(index), slot_counts_[index]}; }
  image_place<value> place(unsigned index) const {
    return {element(0), what_.shape, call_.getArgOperand(index), type_at(index)};
  }

  // The last argument is a level, or in a multisampled image a sample.
  std::optional<value> level(unsigned last) const { return what_.shape.multisampled ? std::nullopt : argument(last); }
  image_place<value> texel(unsigned last) const {
    image_place<value> made = place(1);
    made.sample = argument(last);
    return made;
  }

  query_image<value> query(image_property property) const {
    return {element(0), what_.shape, property, result(), argument(1)};
  }

  std::optional<sample_image<value>> sample() const {
    const bool compares = what_.kind == builtin_kind::compare;
    const bool gathers = what_.kind == builtin_kind::gather;
    if (compares && !fits({"snnfs", "snnfss", "snnfsff"})) return std::nullopt;
    if (gathers && !fits({"vnnfn", "fnnfs"})) return std::nullopt;
    if (!compares && !gathers && !fits({"vnnf", "vnnfs", "vnnfff"})) return std::nullopt;

    sample_image<value> made{place(2), element(1), result()};
    const unsigned detail = compares || gathers ? 4 : 3;
    if (detail == 4 && type_at(3) == f32) made.reference = argument(3);
    (argument(detail + 1) ? made.detail.gradient_x : made.detail.level) = argument(detail);
    made.detail.gradient_y = argument(detail + 1);
    made.detail.spare_lanes = static_cast<std::uint8_t>(4 - what_.shape.axes());
    if (gathers) made.kind = sample_kind::gather;
    if (!gathers || made.reference) return made;

    const auto* channel = llvm::dyn_cast<llvm::ConstantInt>(call_.getArgOperand(3));
    if (!channel) return std::nullopt;
    made.channel = static_cast<std::uint8_t>(channel->getLimitedValue(4));
    return made;
  }

  llvm::CallBase& call_;
  builtin what_;
  std::array<std::uint32_t, 2> slot_counts_;
};

}  // namespace shlower::llvm_ir::detail
