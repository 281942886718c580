#include "support/reference_sampler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "support/reference_formats.hpp"

namespace test {
namespace {

using shlower::filter, shlower::reduction, shlower::wrap;
using vector3 = std::array<double, 3>;
using texel_index = std::array<long, 3>;
using weighted = std::vector<std::pair<double, colour>>;

// The directions of s, t and the major axis on each face.
constexpr std::array<std::array<vector3, 3>, 6> faces{{{{{0, 0, -1}, {0, -1, 0}, {1, 0, 0}}},
                                                       {{{0, 0, 1}, {0, -1, 0}, {-1, 0, 0}}},
                                                       {{{1, 0, 0}, {0, 0, 1}, {0, 1, 0}}},
                                                       {{{1, 0, 0}, {0, 0, -1}, {0, -1, 0}}},
                                                       {{{1, 0, 0}, {0, -1, 0}, {0, 0, 1}}},
                                                       {{{-1, 0, 0}, {0, -1, 0}, {0, 0, -1}}}}};

double dot(const vector3& a, const vector3& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
vector3 first_three(const float4& of) { return {of[0], of[1], of[2]}; }
long modulo(long a, long b) { return (a % b + b) % b; }
long mirror(long n) { return n >= 0 ? n : -(1 + n); }

long wrapped(long i, long size, wrap mode) {
  switch (mode) {
    case wrap::repeat: return modulo(i, size);
    case wrap::mirrored_repeat: return size - 1 - mirror(modulo(i, 2 * size) - size);
    case wrap::clamp_to_edge: return std::clamp(i, 0L, size - 1);
    case wrap::clamp_to_border: return std::clamp(i, -1L, size);
    default: return std::clamp(mirror(i), 0L, size - 1);
  }
}

class sampler {
 public:
  sampler(const texture_op& op, const picture& image, const shlower::sampler_state& state, const texture_point& point)
      : op_(op),
        image_(image),
        state_(state),
        point_(point),
        format_(image.layout.format->name),
        view_(image.view()),
        axes_(op.shape.texel_axes()),
        reference_(point.reference) {}

  std::optional<colour> run() {
    if (op_.action == texture_action::fetch) return swizzled(fetched());
    vector3 at = first_three(point_.at);
    if (op_.projective) {
      for (double& each : at) each /= point_.at[axes_];
      reference_ /= point_.at[axes_];
    }
    if (format_.numeric == "unorm") reference_ = std::clamp(reference_, 0.0, 1.0);
    if (op_.shape.arrayed) {
      const long layers = view_.depth / (op_.shape.is_cube() ? 6 : 1);
      layer_ = std::clamp(std::lrint(point_.at[op_.shape.axes()]), 0L, layers - 1) * (op_.shape.is_cube() ? 6 : 1);
    }
    const colour found = op_.action == texture_action::gather ? gathered(at) : sampled(at);
    return is_unstable_ ? std::nullopt : std::optional(found);
  }

 private:
  void keep_away(double from_boundary, double margin = 1e-4) { is_unstable_ |= std::abs(from_boundary) < margin; }
  void keep_from_whole(double number) { keep_away(number - std::round(number)); }

  texel_index size(long level) const {
    const auto at_level = [&](std::uint32_t full) { return std::max(long{full} >> level, 1L); };
    return {at_level(view_.width), axes_ > 1 ? at_level(view_.height) : 1, axes_ > 2 ? at_level(view_.depth) : 1};
  }

  bool is_inside(long level, const texel_index& at) const {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (at[axis] < 0 || at[axis] >= size(level)[axis]) return false;
    }
    return true;
  }

  colour stored(long level, long layer, const texel_index& at) const {
    const shlower::level_layout where =
        image_.layout.level(image_.range.first_level + static_cast<std::uint32_t>(level));
    const auto [x, y, z] =
        std::array{static_cast<std::size_t>(at[0]), static_cast<std::size_t>(at[1]), static_cast<std::size_t>(at[2])};
    const std::size_t side = format_.block != 0 ? 4 : 1;
    const std::size_t row = (image_.range.first_layer + static_cast<std::size_t>(layer)) * image_.layout.layer_pitch() +
                            where.offset + z * where.slice_pitch + y / side * where.row_pitch;
    return format_.decode(&image_.content.at((row / side / side + x / side) * format_.bytes),
                          static_cast<unsigned>(y % side * 4 + x % side));
  }

  colour fetched() const {
    texel_index at{};
    for (std::size_t axis = 0; axis < axes_; ++axis) at[axis] = static_cast<long>(point_.at[axis]) + offset(axis);
    const auto level = static_cast<long>(point_.level);
    const long layer = op_.shape.arrayed ? static_cast<long>(point_.at[axes_]) : 0;
    const bool exists = level >= 0 && level < view_.levels && layer >= 0 && layer < view_.depth && is_inside(level, at);
    return exists ? stored(level, layer, at) : colour{0, 0, 0, format_.present < 4 ? 1.0 : 0.0};
  }

  colour border() const {
    colour made{0, 0, 0, 1};
    for (std::size_t i = 0; i < format_.present; ++i) {
      made[i] = std::bit_cast<float>(state_.border[i]);
      if (!format_.numeric.ends_with("float"))
        made[i] = std::clamp(made[i], format_.numeric == "snorm" ? -1.0 : 0.0, 1.0);
    }
    return made;
  }

  colour compared(const colour& texel) {
    if (!op_.compares) return texel;
    if (reference_ != texel[0]) keep_away(reference_ - texel[0], 1e-6);
    const double depth = texel[0];
    const std::array passes{false, reference_<depth, reference_ == depth, reference_ <= depth, reference_> depth,
                            reference_ != depth, reference_ >= depth, true};
    return {passes[static_cast<std::size_t>(state_.compare)] ? 1.0 : 0.0, 0, 0, 1};
  }

  colour swizzled(const colour& texel) const {
    colour made{};
    for (std::size_t i = 0; i < 4; ++i) {
      made[i] = std::array{texel[i], 0.0, 1.0, texel[0], texel[1], texel[2], texel[3]}[static_cast<std::size_t>(
          image_.swizzle.sources[i])];
    }
    return made;
  }

  std::size_t face_of(const vector3& direction) {
    vector3 sizes{std::abs(direction[0]), std::abs(direction[1]), std::abs(direction[2])};
    std::size_t best = 0;
    for (std::size_t face = 1; face < 6; ++face)
      best = dot(direction, faces[face][2]) >= dot(direction, faces[best][2]) ? face : best;
    std::ranges::sort(sizes);
    if (is_strict_) keep_away(sizes[2] - sizes[1], 1e-5);
    return best;
  }

  static vector3 on_face(std::size_t face, const vector3& direction) {
    const double major = dot(direction, faces[face][2]);
    return {dot(direction, faces[face][0]) / major / 2 + 0.5, dot(direction, faces[face][1]) / major / 2 + 0.5, 0};
  }

  // Folds the part that hangs over the edge down onto the next face.
  colour over_edge(long level, std::size_t face, const texel_index& at) {
    const auto side = static_cast<double>(size(level)[0]);
    vector3 parts{(static_cast<double>(at[0]) + 0.5) * 2 / side - 1, (static_cast<double>(at[1]) + 0.5) * 2 / side - 1,
                  1 - 1 / side};
    vector3 direction{};
    for (std::size_t part = 0; part < 3; ++part) {
      for (std::size_t i = 0; i < 3; ++i) direction[i] += std::clamp(parts[part], -1.0, 1.0) * faces[face][part][i];
    }
    const bool was_strict = std::exchange(is_strict_, false);
    const std::size_t next = face_of(direction);
    is_strict_ = was_strict;
    const vector3 there = on_face(next, direction);
    return compared(stored(level, layer_ + static_cast<long>(next),
                           {static_cast<long>(there[0] * side), static_cast<long>(there[1] * side), 0}));
  }

  colour seamless_texel(long level, std::size_t face, const texel_index& at) {
    const long last = size(level)[0] - 1;
    const texel_index nearest{std::clamp(at[0], 0L, last), std::clamp(at[1], 0L, last), 0};
    if (at == nearest) return compared(stored(level, layer_ + static_cast<long>(face), at));
    if (at[0] == nearest[0] || at[1] == nearest[1]) return over_edge(level, face, at);
    weighted three;
    for (const texel_index& each : {nearest, texel_index{at[0], nearest[1], 0}, texel_index{nearest[0], at[1], 0}}) {
      three.emplace_back(1.0 / 3, seamless_texel(level, face, each));
    }
    return reduced(three, reduction::weighted_average);
  }

  colour texel(long level, std::size_t face, texel_index at, filter mode) {
    const bool is_seamless = op_.shape.is_cube() && !state_.separate_faces;
    if (is_seamless && mode == filter::linear) return seamless_texel(level, face, at);
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      at[axis] =
          wrapped(at[axis] + offset(axis), size(level)[axis], is_seamless ? wrap::clamp_to_edge : state_.wraps[axis]);
    }
    return compared(is_inside(level, at) ? stored(level, layer_ + static_cast<long>(face), at) : border());
  }

  long offset(std::size_t axis) const { return op_.offset ? (*op_.offset)[axis] : 0; }

  double scale(long level, std::size_t axis) const {
    const bool is_unnormalized =
        op_.shape.dimension == shlower::image_dimension::rectangle || (state_.unnormalized && !op_.shape.is_cube());
    return is_unnormalized ? 1 : static_cast<double>(size(level)[axis]);
  }

  // With x changing fastest.
  weighted footprint(long level, vector3 at, filter mode, bool is_sharp) {
    const std::size_t face = op_.shape.is_cube() ? face_of(at) : 0;
    if (op_.shape.is_cube()) at = on_face(face, at);
    weighted texels;
    for (unsigned corner = 0; corner < (mode == filter::linear ? 1U << axes_ : 1U); ++corner) {
      texel_index index{};
      double weight = 1;
      for (std::size_t axis = 0; axis < axes_; ++axis) {
        const double u = at[axis] * scale(level, axis) - (mode == filter::linear ? 0.5 : 0);
        if (is_sharp || mode == filter::nearest) keep_from_whole(u);
        const bool is_upper = (corner >> axis) % 2 != 0;
        index[axis] = static_cast<long>(std::floor(u)) + (is_upper ? 1 : 0);
        if (mode == filter::linear) weight *= is_upper ? u - std::floor(u) : 1 - (u - std::floor(u));
      }
      texels.emplace_back(weight, texel(level, face, index, mode));
    }
    return texels;
  }

  static colour reduced(const weighted& texels, reduction mode) {
    colour made{};
    if (mode != reduction::weighted_average) made.fill((mode == reduction::minimum ? 1 : -1) * HUGE_VAL);
    for (const auto& [weight, each] : texels) {
      for (std::size_t i = 0; i < 4 && weight != 0; ++i) {
        if (mode == reduction::weighted_average) made[i] += weight * each[i];
        if (mode == reduction::minimum) made[i] = std::min(made[i], each[i]);
        if (mode == reduction::maximum) made[i] = std::max(made[i], each[i]);
      }
    }
    return made;
  }

  colour gathered(const vector3& at) {
    const weighted texels = footprint(0, at, filter::linear, true);
    const auto of = [&](std::size_t corner) { return swizzled(texels[corner].second)[op_.compares ? 0 : op_.channel]; };
    return {of(2), of(3), of(1), of(0)};
  }

  double length_in_texels(const vector3& at, vector3 change) {
    if (op_.shape.is_cube()) {
      const auto& [s, t, major] = faces[face_of(at)];
      const auto along = [&, r = major](const vector3& axis) {
        return (dot(at, r) * dot(change, axis) - dot(at, axis) * dot(change, r)) / dot(at, r) / dot(at, r) / 2;
      };
      change = {along(s), along(t), 0};
    }
    double sum = 0;
    for (std::size_t axis = 0; axis < axes_; ++axis) sum += std::pow(change[axis] * scale(0, axis), 2);
    return std::sqrt(sum);
  }

  double choose_detail(const vector3& at) {
    double base = point_.level;
    if (op_.action == texture_action::by_gradients) {
      const double along_x = length_in_texels(at, first_three(point_.dx));
      const double along_y = length_in_texels(at, first_three(point_.dy));
      const double ratio = std::max(along_x, along_y) / std::min(along_x, along_y);
      const double eta = std::min<double>(ratio, state_.max_anisotropy);
      if (ratio < state_.max_anisotropy + 1e-3 && state_.max_anisotropy > 1) keep_away(ratio - std::round(ratio), 1e-3);
      taps_ = static_cast<int>(std::ceil(eta));
      span_ = first_three(along_x > along_y ? point_.dx : point_.dy);
      base = std::log2(std::max(along_x, along_y) / eta);
    }
    const double detail = std::clamp<double>(base + state_.lod_bias, state_.min_lod, state_.max_lod);
    keep_from_whole(2 * (base + state_.lod_bias));
    return detail;
  }

  colour sampled(const vector3& at) {
    const double detail = choose_detail(at);
    const filter mode = detail <= 0 ? state_.magnify : state_.minify;
    const double level = std::clamp<double>(detail, 0, view_.levels - 1);
    const double first = state_.mip_filter == filter::linear ? std::floor(level) : std::ceil(level + 0.5) - 1;
    const double fraction = state_.mip_filter == filter::linear ? level - first : 0;
    weighted all;
    for (int step = 0; step < (fraction > 0 ? 2 : 1); ++step) {
      for (int tap = 1; tap <= taps_; ++tap) {
        vector3 moved = at;
        for (std::size_t i = 0; i < 3; ++i) moved[i] += span_[i] * (tap / (taps_ + 1.0) - 0.5);
        const weighted texels =
            footprint(static_cast<long>(first) + step, moved, mode, state_.reduce != reduction::weighted_average);
        all.emplace_back((step == 0 ? 1 - fraction : fraction) / taps_, reduced(texels, state_.reduce));
      }
    }
    return swizzled(reduced(all, state_.reduce));
  }

  const texture_op& op_;
  const picture& image_;
  const shlower::sampler_state& state_;
  const texture_point& point_;
  reference_format format_;
  shlower::image_view view_;
  std::size_t axes_;
  double reference_;
  long layer_ = 0;
  int taps_ = 1;
  vector3 span_{};
  bool is_strict_ = true;
  bool is_unstable_ = false;
};

}  // namespace

std::optional<colour> reference_sample(const texture_op& op, const picture& image, const shlower::sampler_state& state,
                                       const texture_point& point) {
  return sampler(op, image, state, point).run();
}

}  // namespace test
