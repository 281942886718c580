// The last stage of every pipeline. It fits the ops that passes emit to what the host can do, and
// never touches an instruction that no pass wanted.
#pragma once

#include <string_view>

#include "shlower/core/traits.hpp"
#include "shlower/core/ubo_rows.hpp"
#include "shlower/data/image_descriptor.hpp"
#include "shlower/ops/descriptor.hpp"

namespace shlower::detail {

template <class Host>
class legalize {
  static constexpr bool is_limited = has_access_limits<Host>;
  static constexpr bool reads_rows = !emits<Host, load_ubo<value_t<Host>>> && emits<Host, load_ubo_row<value_t<Host>>>;
  static constexpr bool reads_descriptors = emits<Host, read_descriptor<value_t<Host>>>;

 public:
  static constexpr std::string_view name = "legalize";

  explicit legalize(Host& host) : host_(&host) {}

  template <class V>
  V rewrite(auto& b, const load_ubo<V>& load) const requires(reads_rows || is_limited) {
    if constexpr (reads_rows) {
      return row_reader<V>(load, limits(memory_space::ubo).whole_rows).read(b);
    } else {
      return access_fitter(b, limits(memory_space::ubo)).load(load);
    }
  }

  template <class V>
  V rewrite(auto& b, const load_ssbo<V>& op) const requires is_limited {
    return access_fitter(b, limits(op.kind)).load(op);
  }
  template <class V>
  void rewrite(auto& b, const store_ssbo<V>& op) const requires is_limited {
    access_fitter(b, limits(op.kind)).store(op);
  }
  template <class V>
  V rewrite(auto& b, const atomic_ssbo<V>& op) const requires is_limited {
    return access_fitter(b, limits(op.kind)).atomic(op);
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
    return lane(whole(b, read.source, resource_kind::image, image_descriptor::bytes), read.word);
  }
  template <class V>
  V rewrite(auto& b, const read_sampler_word<V>& read) const requires reads_descriptors {
    return lane(whole(b, read.source, resource_kind::sampler, sampler_descriptor::bytes), read.word);
  }
  template <class V>
  V rewrite(auto& b, const read_texel_buffer<V>& read) const requires reads_descriptors {
    const V descriptor = whole(b, read.source, resource_kind::image, image_descriptor::bytes);
    return b.vector(4, [&](unsigned i) { return lane(descriptor, i); });
  }

 private:
  template <class V>
  static V whole(auto& b, const resource<V>& source, resource_kind kind, std::uint32_t bytes) {
    return b.emit(read_descriptor<V>{source, kind, u32.with_lanes(bytes / 4)});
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
