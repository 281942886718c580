#include "compare.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <set>
#include <shlower/testing/evaluate.hpp>
#include <sstream>

#include "driver.hpp"
#include "exact_levels.hpp"
#include "known_json.hpp"
#include "mirror.hpp"
#include "seeding.hpp"
#include "variation.hpp"

namespace verify {
namespace {

using shlower::testing::from_double;
using shlower::testing::to_double;
using resources = std::vector<gpu::resource>;

// Before a difference is blamed on lowering, the original runs this often again.
constexpr std::uint32_t seed_count = 4;
constexpr int race_repeats = 4;
constexpr std::uint32_t nudged_repeats = 8;

// How far two correct samplers may be apart. A shader can magnify that, as `pow` does after a normal map.
constexpr double sampling_error = 1e-5;

std::uint64_t bits_at(const gpu::bytes& content, const scalar& at) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &content[at.offset], at.type.bytes());
  return bits;
}

// A NaN's payload is the device's choice. With a tolerance, rounding to a narrow format may differ too.
bool agree(const scalar& at, std::uint64_t a, std::uint64_t b, double tolerance) {
  if (at.packed) {
    return std::ranges::all_of(std::array{0U, 1U, 2U, 3U}, [&](unsigned i) {
      const auto channel = [&](std::uint64_t texel) {
        return texel >> at.packed->offsets[i] & shlower::low_bits(at.packed->widths[i]);
      };
      return channel(a) == channel(b) || agree({0, at.type, at.is_normalized}, channel(a), channel(b), tolerance);
    });
  }
  if (at.is_normalized) return tolerance > 0 && std::max(a, b) - std::min(a, b) <= 1;
  if (!at.type.is_float()) return false;
  const double x = to_double(a, at.type.bits);
  const double y = to_double(b, at.type.bits);
  if (std::isnan(x) && std::isnan(y)) return true;
  const double allowed = at.type.bits == 16 ? std::max(tolerance, 1e-3) : tolerance;
  return tolerance > 0 && std::isfinite(x) && std::abs(x - y) <= allowed * std::max(1.0, std::abs(x));
}

std::string describe(const gpu::resource& where, const scalar& at, std::uint64_t original, std::uint64_t lowered) {
  std::ostringstream text;
  if (where.type == gpu::color_output) {
    text << "output " << where.at.binding;
  } else {
    text << "set " << where.at.set << ", binding " << where.at.binding;
    if (where.element != 0) text << ", element " << where.element;
  }
  text << ", offset " << at.offset << ": " << std::hex << std::showbase;
  const auto show = [&](std::uint64_t bits) {
    text << bits;
    if (at.type.is_float()) text << " (" << to_double(bits, at.type.bits) << ")";
  };
  show(original);
  text << " in the original, ";
  show(lowered);
  text << " after lowering";
  return text.str();
}

// Moves each 32-bit float that a sampler can read up or down by the sampling error.
inputs with_nudged_texels(const interface& wanted, inputs given, std::uint32_t seed) {
  std::mt19937 random(seed);
  for (std::size_t index = 0; index < wanted.slots.size(); ++index) {
    gpu::resource& image = given.resources[index];
    if (image.type != VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER && image.type != VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE)
      continue;
    for (const scalar& at : wanted.slots[index].scalars) {
      if (at.type != shlower::f32 || at.packed) continue;
      const double step = random() % 2 == 0 ? sampling_error : -sampling_error;
      const auto moved = static_cast<float>(to_double(bits_at(image.content, at), 32) + step);
      std::memcpy(&image.content[at.offset], &moved, sizeof(moved));
    }
  }
  return given;
}

// Whether the original's own answer moves as far.
bool moves_as_far(const scalar& at, std::uint64_t original, std::uint64_t lowered, const gpu::bytes& nudged) {
  if (!at.type.is_float() || at.packed) return false;
  const auto distance = [&](std::uint64_t bits) {
    return std::abs(to_double(bits, at.type.bits) - to_double(original, at.type.bits));
  };
  const double moved = distance(bits_at(nudged, at));
  return std::isfinite(moved) && distance(lowered) <= moved;
}

// Padding is compared too, byte by byte. `nudged` are runs of the original on nearly the same texels.
std::optional<std::string> first_difference(const interface& wanted, const resources& original,
                                            const resources& lowered, double tolerance,
                                            std::span<const resources> nudged = {}) {
  for (std::size_t index = 0; index < wanted.slots.size(); ++index) {
    const gpu::bytes& a = original[index].content;
    const gpu::bytes& b = lowered[index].content;
    if (a == b) continue;
    std::vector<const scalar*> starts(a.size());
    for (const scalar& each : wanted.slots[index].scalars) starts[each.offset] = &each;
    std::string first;
    std::size_t count = 0;
    for (std::uint32_t offset = 0; offset < a.size();) {
      const scalar at = starts[offset] ? *starts[offset] : scalar{offset, shlower::u8};
      const std::uint64_t x = bits_at(a, at);
      const std::uint64_t y = bits_at(b, at);
      const auto explains = [&](const resources& each) { return moves_as_far(at, x, y, each[index].content); };
      if (x != y && !agree(at, x, y, tolerance) && std::ranges::none_of(nudged, explains) && count++ == 0)
        first = describe(original[index], at, x, y);
      offset += at.type.bytes();
    }
    // A few are typical of a GPU's rounding at the edge of a texel, and many of a fault.
    if (count != 0) return first + ", and in " + std::to_string(count - 1) + " more there";
  }
  return std::nullopt;
}

struct run {
  inputs before;
  resources after;
};

// Whether both runs wrote some scalar, and wrote different numbers. A NaN says nothing of its inputs.
bool output_follows_seed(const interface& wanted, const run& a, const run& b) {
  for (std::size_t index = 0; index < wanted.slots.size(); ++index) {
    if (a.after[index].image.format != b.after[index].image.format ||
        a.after[index].content.size() != b.after[index].content.size())
      continue;
    for (const scalar& at : wanted.slots[index].scalars) {
      const std::uint64_t x = bits_at(a.after[index].content, at);
      const std::uint64_t y = bits_at(b.after[index].content, at);
      const bool written =
          x != bits_at(a.before.resources[index].content, at) && y != bits_at(b.before.resources[index].content, at);
      if (written && x != y && !agree(at, x, y, 0)) return true;
    }
  }
  return false;
}

bool writes_nan(const interface& wanted, const run& done) {
  for (std::size_t index = 0; index < wanted.slots.size(); ++index) {
    const gpu::resource& after = done.after[index];
    const slot& declared = wanted.slots[index];
    if (after.image.format != declared.resource.image.format || after.content == done.before.resources[index].content)
      continue;
    if (std::ranges::any_of(declared.scalars, [&](const scalar& at) {
          return at.type.is_float() && std::isnan(to_double(bits_at(after.content, at), at.type.bits));
        }))
      return true;
  }
  return false;
}

inputs make_inputs(const interface& wanted, const run_options& options, std::uint32_t seed) {
  inputs made = seed_inputs(wanted, seed, options.max_integer);
  gpu::program& program = made.program;
  program.groups = options.groups;
  if (const auto& given = options.push_constants) {
    program.push_constants.assign(std::max(program.push_constants.size(), given->size() * 4), 0);
    std::memcpy(program.push_constants.data(), given->data(), given->size() * 4);
  }
  for (const auto& [number, value] : options.specialization) {
    const auto declared = wanted.specialization.find(number);
    if (declared == wanted.specialization.end())
      throw gpu::unsupported("it has no specialization constant " + std::to_string(number));
    const shlower::type of = declared->second;
    const std::uint64_t bits =
        of.is_float() ? from_double(value, of.bits) : static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
    gpu::bytes& encoded = program.specialization[number];
    encoded.resize(of.bytes());
    std::memcpy(encoded.data(), &bits, encoded.size());
  }
  return made;
}

// The reference has its loose uniforms in a block of its own, which moves to the lowered module's.
void move_default_block(const interface& wanted, const shlower::spirv::manifest::uniform_block& block,
                        resources& bound) {
  if (wanted.default_uniforms.empty()) throw gpu::unsupported("the reference has no default uniform block");
  const gpu::binding_point from = wanted.default_uniforms.begin()->second.block;
  gpu::resource& source = *std::ranges::find_if(bound, [&](const gpu::resource& each) {
    return each.type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER && each.at == from;
  });
  gpu::bytes content(block.size);
  for (const auto& member : block.members) {
    const auto found = wanted.default_uniforms.find(member.name);
    if (found == wanted.default_uniforms.end() || member.offset + found->second.size > block.size) {
      throw gpu::unsupported("the reference has no uniform like \"" + member.name + "\"");
    }
    std::copy_n(&source.content[found->second.offset], found->second.size, &content[member.offset]);
  }
  source.type = gpu::default_block;
  source.content = content;
}

resources run_lowered(const gpu::device& on, const interface& wanted, const shlower::spirv::shader& lowered,
                      const inputs& given) try {
  inputs moved = given;
  moved.program.words = lowered.words;
  if (lowered.manifest.uniforms) move_default_block(wanted, *lowered.manifest.uniforms, moved.resources);
  resources after = gpu::execute(on, moved.program, lowered.manifest, moved.resources);
  for (std::size_t index = 0; index < after.size(); ++index) {
    if (after[index].type == gpu::default_block) after[index] = given.resources[index];
  }
  return after;
} catch (const gpu::lacks_format&) {
  throw;
} catch (const gpu::unsupported& reason) {
  throw gpu::unsupported(std::string("after lowering, ") + reason.what());
}

class comparison {
 public:
  comparison(const gpu::device& on, const shlower::spirv::shader& lowered, const run_options& options,
             const std::function<void(bool)>& on_lowered)
      : device_(on), lowered_(lowered), options_(options), on_lowered_(on_lowered) {}

  bool follows_seed() const { return follows_seed_; }

  std::string explain_no_output(const interface& wanted) const {
    std::string reason = "the original writes nothing that changes with the seed";
    if (std::ranges::any_of(runs_, [&](const run& each) { return writes_nan(wanted, each); }))
      reason += ", other than NaNs";
    return wanted.writes_depth ? reason + ", except perhaps its depth, which is not read back" : reason;
  }

  // Nothing if both modules agree.
  std::optional<verdict> run_round(const variation& states, std::uint32_t seed) {
    const interface& wanted = states.varied;
    const bool has_sampled = wanted.samples && !lowered_.manifest.samplers.empty();
    const double tolerance =
        lowered_.manifest.images.empty() ? 0 : std::max(states.tolerance, has_sampled ? options_.tolerance : 0);
    run next{make_inputs(wanted, options_, seed), {}};
    if (has_sampled && wanted.has_gradients)
      next.before.program.words = with_exact_levels(next.before.program, next.before.resources);
    next.after = run_original(next.before);
    on_lowered_(true);
    const resources after_lowering = run_lowered(device_, wanted, lowered_, next.before);
    auto difference = first_difference(wanted, next.after, after_lowering, tolerance);
    if ((difference || runs_.size() < seed_count) && races(wanted, next, difference ? race_repeats : 1)) {
      return verdict{outcome::not_compared,
                     "the original races or reads something undefined: its result changes when it runs again, in "
                     "another order if it can"};
    }
    if (difference && has_sampled && tolerance > 0)
      difference = first_difference(wanted, next.after, after_lowering, tolerance, run_nudged(wanted, next.before));
    if (difference) {
      std::string with = states.format.empty() ? "" : ", " + states.format;
      const auto sampler = std::ranges::find_if(
          next.after, [](const gpu::resource& each) { return each.type <= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER; });
      if (has_sampled && sampler != next.after.end()) with += ", " + tool::to_text(sampler->sampler);
      return verdict{outcome::failed, "differs at " + *difference + " (seed " + std::to_string(seed) + with + ")"};
    }
    follows_seed_ = follows_seed_ || std::ranges::any_of(runs_, [&](const run& earlier) {
                      return output_follows_seed(wanted, earlier, next);
                    });
    if (runs_.size() < seed_count) runs_.push_back(std::move(next));
    return std::nullopt;
  }

 private:
  resources run_original(const inputs& given) const try {
    on_lowered_(false);
    return gpu::execute(device_, given.program, {}, given.resources);
  } catch (const gpu::unsupported&) {
    throw;
  } catch (const std::runtime_error& failure) {
    throw gpu::unsupported(std::string("the original does not run: ") + failure.what());
  }

  std::vector<resources> run_nudged(const interface& wanted, const inputs& given) const {
    std::vector<resources> all;
    while (all.size() < nudged_repeats)
      all.push_back(run_original(with_nudged_texels(wanted, given, static_cast<std::uint32_t>(all.size()))));
    return all;
  }

  bool races(const interface& wanted, const run& first, int repeats) const {
    inputs again = first.before;
    again.program.words = mirror_invocations(again.program).value_or(again.program.words);
    for (int i = 0; i < repeats; ++i) {
      if (first_difference(wanted, first.after, run_original(again), 0)) return true;
    }
    return false;
  }

  const gpu::device& device_;
  const shlower::spirv::shader& lowered_;
  const run_options& options_;
  const std::function<void(bool)>& on_lowered_;
  std::vector<run> runs_;
  bool follows_seed_ = false;
};

}  // namespace

verdict compare(const gpu::device& on, std::span<const std::uint32_t> original, const shlower::spirv::shader& lowered,
                const run_options& options, const std::function<void(bool)>& on_lowered) try {
  const interface wanted = read_interface(original, options);
  comparison both(on, lowered, options, on_lowered);
  const bool sweeps = options.sweeps && !lowered.manifest.images.empty();
  std::set<std::string> formats;
  std::uint32_t states = 0;
  for (std::uint32_t round = 0; round < seed_count + (sweeps ? sweep_rounds : 0);
       round += round < seed_count ? 1 : options.sweep_stride)
    try {
      const variation next = vary(wanted, on, lowered.manifest, round, options.seed + round, round >= seed_count);
      if (const std::optional<verdict> found = both.run_round(next, options.seed + round)) return *found;
      formats.insert(next.format);
      ++states;
    } catch (const gpu::lacks_format&) {
      if (round < seed_count) throw;
    }
  if (!both.follows_seed()) return {outcome::not_compared, both.explain_no_output(wanted)};
  return {outcome::matched,
          sweeps ? std::to_string(states) + " states, " + std::to_string(formats.size()) + " formats" : ""};
} catch (const gpu::unsupported& reason) {
  return {outcome::not_compared, reason.what()};
} catch (const std::runtime_error& failure) {
  return {outcome::failed, failure.what()};
}

}  // namespace verify
