// Fills the table from the manifest with the library's descriptor functions. A driver or an engine
// does the same wherever it writes descriptors.
#include "driver.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <shlower/data/buffer_descriptor.hpp>
#include <shlower/data/heap_descriptor.hpp>
#include <shlower/data/image_descriptor.hpp>

#include "job.hpp"

namespace gpu {
namespace {

using shlower::spirv::manifest;

const manifest::entry* find_entry(const std::vector<manifest::entry>& entries, const resource& bound) {
  const auto found = std::ranges::find(entries, bound.at, &manifest::entry::at);
  return found == entries.end() ? nullptr : &*found;
}

class binder {
 public:
  // An entry that stays zero is an unbound resource.
  binder(job& to, const manifest& lowered)
      : job_(to), manifest_(lowered), table_(lowered.table ? lowered.table->size : 0) {}

  // Returns the memory that holds the resource's content.
  std::span<const std::uint8_t> bind(const resource& bound) {
    if (bound.type == color_output) return job_.bind(bound);
    if (bound.type == default_block) return job_.make_buffer(bound.content).memory;
    if (bound.type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER) {
      resource moved = bound;
      const bool is_shifted =
          manifest_.uniforms && manifest_.uniforms->placement == shlower::spirv::block_placement::first_binding;
      if (is_shifted && moved.at.set == 0) ++moved.at.binding;
      return job_.bind(moved);
    }

    const manifest::entry* sampler = find_entry(manifest_.samplers, bound);
    // The two halves of a combined binding need not be declared equally long.
    const bool is_combined = bound.type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    const manifest::entry* image = bound.image.format ? find_entry(manifest_.images, bound) : nullptr;
    const auto holds = [&](const manifest::entry* half) {
      return half && (half->is_heap() || bound.element < half->count);
    };
    if (is_combined && holds(sampler) && !holds(image)) image = nullptr;
    if (sampler && (holds(sampler) || !is_combined || !holds(image))) {
      write(*sampler, bound,
            shlower::make_sampler_descriptor(bound.sampler, shlower::portable_images, sampler->sampler));
    }

    if (const manifest::entry* entry = find_entry(manifest_.buffers, bound)) {
      const buffer memory = job_.make_buffer(bound.content);
      write(*entry, bound,
            shlower::make_buffer_descriptor(memory.address, memory.memory.size(), manifest_.buffer_alignment));
      return memory.memory;
    }

    if (image) return bind_image(*image, bound);

    return sampler ? std::span<const std::uint8_t>() : job_.bind(bound);
  }

  // Returns the zero page, which no shader may change.
  std::span<const std::uint8_t> bind_table(program& shader) {
    if (!manifest_.table) return {};
    const bytes page(shlower::page_bytes);
    const buffer zeros = job_.make_buffer(page);
    const buffer scratch = job_.make_buffer(page);
    write(table_, 0, shlower::make_pages_descriptor(zeros.address, scratch.address, manifest_.buffer_alignment));
    bind_heaps<shlower::buffer_descriptor>(manifest_.buffers);
    bind_heaps<shlower::image_descriptor>(manifest_.images);
    bind_heaps<shlower::sampler_descriptor>(manifest_.samplers);
    if (const auto& offset = manifest_.table->push_constant_offset) {
      const VkDeviceAddress address = job_.make_buffer(table_).address;
      shader.push_constants.resize(std::max(shader.push_constants.size(), *offset + sizeof(address)));
      std::memcpy(&shader.push_constants[*offset], &address, sizeof(address));
    } else {
      job_.bind({VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, manifest_.table->at, table_});
    }
    return zeros.memory;
  }

 private:
  std::span<const std::uint8_t> bind_image(const manifest::entry& entry, const resource& bound) {
    const shlower::image_layout layout = bound.image.layout();
    if (!layout.error().empty()) throw unsupported(std::string(layout.error()));
    shlower::image_view view = layout.view(bound.image.range);
    view.swizzle = bound.image.swizzle;
    if (entry.is_plain) {
      const buffer memory = job_.make_buffer(bound.content);
      view.address = memory.address;
      write(entry, bound, shlower::make_image_descriptor(view, shlower::portable_images, entry.image));
      return memory.memory;
    }
    write(entry, bound, shlower::make_image_descriptor(view, shlower::portable_images, entry.image));
    resource texels = bound;
    texels.type = entry.is_storage ? VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
    return job_.bind(texels);
  }

  // A heap reaches as far as the last element that is bound.
  template <class Entry>
  void bind_heaps(const std::vector<manifest::entry>& entries) {
    for (const manifest::entry& entry : entries) {
      if (!heaps_.contains(&entry)) continue;
      const buffer heap = job_.make_buffer(heaps_[&entry]);
      write(table_, entry.offset,
            shlower::make_heap_descriptor<Entry>(heap.address, heap.memory.size() / Entry::bytes));
    }
  }

  template <std::size_t Words>
  void write(const manifest::entry& entry, const resource& bound, const shlower::descriptor<Words>& descriptor) {
    const std::size_t offset = std::size_t{bound.element} * descriptor.bytes;
    if (entry.is_heap()) {
      bytes& heap = heaps_[&entry];
      heap.resize(std::max(heap.size(), offset + descriptor.bytes));
      return write(heap, offset, descriptor);
    }
    if (bound.element >= entry.count)
      throw std::runtime_error("an array of resources is longer than its part of the table");
    write(table_, entry.offset + offset, descriptor);
  }

  template <std::size_t Words>
  static void write(bytes& to, std::size_t offset, const shlower::descriptor<Words>& descriptor) {
    if (!descriptor) throw unsupported(std::string(descriptor.error));
    if (offset + descriptor.bytes > to.size()) throw std::runtime_error("the manifest has an entry outside its table");
    std::memcpy(&to[offset], descriptor.words.data(), descriptor.bytes);
  }

  job& job_;
  const manifest& manifest_;
  bytes table_;
  std::map<const manifest::entry*, bytes> heaps_;
};

// The default block is the UBO that the caller gave for it, or else has its initial content.
void bind_default_block(job& to, const manifest::uniform_block& block, const resource* given, program& shader) {
  bytes content(block.size);
  if (!block.initial.empty())
    std::memcpy(content.data(), block.initial.data(), std::min(content.size(), block.initial.size() * 4));
  if (given) content = given->content;
  if (block.placement == shlower::spirv::block_placement::push_constants) {
    shader.push_constants = content;
  } else {
    to.bind({VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, block.at, content});
  }
}

}  // namespace

std::vector<resource> execute(const device& on, program shader, const manifest& manifest,
                              std::vector<resource> resources) {
  job work(on, !shader.timings.empty());
  binder table(work, manifest);
  std::vector<std::span<const std::uint8_t>> results;
  results.reserve(resources.size());
  for (const resource& each : resources) results.push_back(table.bind(each));
  const std::span<const std::uint8_t> zeros = table.bind_table(shader);
  const auto uniforms = std::ranges::find(resources, default_block, &resource::type);
  if (manifest.uniforms)
    bind_default_block(work, *manifest.uniforms, uniforms == resources.end() ? nullptr : &*uniforms, shader);

  work.run(shader);

  if (std::ranges::any_of(zeros, [](std::uint8_t byte) { return byte != 0; }))
    throw std::runtime_error("it wrote to the zero page");
  for (std::size_t i = 0; i < resources.size(); ++i) resources[i].content.assign(results[i].begin(), results[i].end());
  return resources;
}

}  // namespace gpu
