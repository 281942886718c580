// The last stage of every pipeline. It fits the ops that passes emit to what the host can do, and
// never touches an instruction that no pass wanted.
#pragma once

#include <string_view>

#include "shlower/core/traits.hpp"
#include "shlower/core/ubo_rows.hpp"
#include "shlower/ops/descriptor.hpp"

namespace shlower::detail {

// The same access at an offset that fits 32 bits, and that is out of any range if its own is.
template <class Op>
Op without_overflow(auto& b, Op op) {
  if (!op.offset.can_overflow()) return op;
  bool is_small = true;
  if constexpr (requires { op.kind; }) is_small = op.kind != resource_kind::ssbo;
  if (const auto clamped = is_small ? op.offset.clamped() : std::nullopt) {
    op.offset = *clamped;
    return op;
  }
  alignment known = stronger(op.offset.align(), {op.type.scalar_bytes()});
  if constexpr (requires { op.align; }) known = alignment_of(op);
  op.offset = op.offset.saturated(b, op.type.bytes(), std::min(known.bytes(), row_bytes));
  if constexpr (requires { op.align; }) op.align = {std::min(known.bytes(), row_bytes)};
  return op;
}

template <class Host>
class legalize {
  static constexpr bool is_limited = has_access_limits<Host>;
  static constexpr bool reads_rows = !emits<Host, load_ubo<value_t<Host>>> && emits<Host, load_ubo_row<value_t<Host>>>;
  static constexpr bool reads_descriptors = emits<Host, read_descriptor<value_t<Host>>>;

 public:
  static constexpr std::string_view name = "legalize";
  static constexpr bool only_changes_form = true;

  explicit legalize(Host& host) : host_(&host) {}

  template <class V>
  V rewrite(auto& b, const load_ubo<V>& given) const {
    const load_ubo<V> load = without_overflow(b, given);
    if constexpr (reads_rows) {
      return row_reader<V>(load, limits(memory_space::ubo).whole_rows).read(b);
    } else {
      return access_fitter(b, limits(memory_space::ubo)).load(load);
    }
  }

  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& op) const {
    return access_fitter(b, limits(op.kind)).load(without_overflow(b, op));
  }
  template <class V>
  void rewrite(auto& b, const store_ssbo<V>& op) const {
    access_fitter(b, limits(op.kind)).store(without_overflow(b, op));
  }
  template <class V>
  V rewrite(auto& b, const atomic_ssbo<V>& op) const {
    return access_fitter(b, limits(op.kind)).atomic(without_overflow(b, op));
  }
  template <class V>
  V rewrite(auto& b, const load_global<V>& op) const requires is_limited {
    return access_fitter(b, limits(memory_space::global)).load(op);
  }
  template <class V>
  void rewrite(auto& b, const store_global<V>& op) const requires is_limited {
    access_fitter(b, limits(memory_space::global)).store(op);
  }
  template <class V>
  V rewrite(auto& b, const atomic_global<V>& op) const requires is_limited {
    return access_fitter(b, limits(memory_space::global)).atomic(op);
  }

  template <class V>
  V rewrite(auto& b, const read_image_word<V>& read) const requires reads_descriptors {
    return word_of(b, read, resource_kind::image, whole_image_words);
  }
  template <class V>
  V rewrite(auto& b, const read_sampler_word<V>& read) const requires reads_descriptors {
    return word_of(b, read, resource_kind::sampler, whole_sampler_words);
  }
  template <class V>
  V rewrite(auto& b, const read_texel_buffer<V>& read) const requires reads_descriptors {
    const V descriptor =
        b.emit(read_descriptor<V>{read.source, resource_kind::image, u32.with_lanes(whole_image_words)});
    return b.vector(4, [&](unsigned i) { return lane(descriptor, i); });
  }

 private:
  template <template <class> class Op, class V>
  static V word_of(auto& b, const Op<V>& read, resource_kind kind, std::uint32_t words) {
    if (read.word < words) return lane(b.emit(read_descriptor<V>{read.source, kind, u32.with_lanes(words)}), read.word);
    return b.refuse(
        {error_code::invalid_option, "the preset's descriptors are longer than the host's", "use cdna_images"});
  }

  access_limits limits([[maybe_unused]] memory_space space) const {
    if constexpr (is_limited) return host_->limits(space);
    return {};
  }
  access_limits limits(resource_kind kind) const {
    if (kind == resource_kind::push_constant) return limits(memory_space::push_constant);
    return limits(kind == resource_kind::workgroup ? memory_space::workgroup : memory_space::ssbo);
  }

  Host* host_;
};

}  // namespace shlower::detail
