// The last stage of every pipeline. It fits the ops that passes emit to what the host can do, and
// never touches an instruction that no pass wanted.
#pragma once

#include <string_view>
#include <type_traits>

#include "shlower/host/traits.hpp"
#include "shlower/pass/pass.hpp"

namespace shlower::detail {

struct legalize {
  static constexpr std::string_view name = "legalize";
  static constexpr bool is_pure = true;
  static constexpr bool only_changes_form = true;

  bool is_limited;
  bool reads_rows;
  bool reads_whole_descriptors;

  template <class Host>
  static legalize for_host() {
    using handle = value_t<Host>;
    return {offers<Host>(capability::access_limits),
            !emits<Host, load_ubo<handle>> && emits<Host, load_ubo_row<handle>>, emits<Host, read_descriptor<handle>>};
  }

  template <class Op>
  bool matches(const Op& op) const {
    if constexpr (descriptor_read<Op>) {
      return reads_whole_descriptors;
    } else if constexpr (requires { op.offset; }) {
      return is_limited || op.offset.can_overflow() || (reads_rows && std::is_same_v<Op, load_ubo<value>>);
    }
    return is_limited;
  }

  value rewrite(builder& b, const load_ubo<value>& load) const;
  static value rewrite(builder& b, const load_ssbo<value>& op);
  static void rewrite(builder& b, const store_ssbo<value>& op);
  static value rewrite(builder& b, const atomic_ssbo<value>& op);
  static value rewrite(builder& b, const load_global<value>& op);
  static void rewrite(builder& b, const store_global<value>& op);
  static value rewrite(builder& b, const atomic_global<value>& op);
  static value rewrite(builder& b, const read_image_word<value>& read);
  static value rewrite(builder& b, const read_sampler_word<value>& read);
  static value rewrite(builder& b, const read_texel_buffer<value>& read);
};

}  // namespace shlower::detail

#ifdef SHLOWER_DEFINES_FUNCTIONS
#include "shlower/engine/legalize_rules.hpp"
#endif
