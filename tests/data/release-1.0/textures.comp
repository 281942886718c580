#version 460
layout(local_size_x = 4) in;
layout(binding = 0, std430) buffer Results { vec4 results[]; };
layout(binding = 1, std430) readonly buffer Places { vec2 at; } places[2];
layout(binding = 2) uniform sampler2D colours;
layout(binding = 3, r32ui) uniform uimage2D counts;
layout(binding = 4) uniform Gain { float gain; };
void main() {
  uint lane = gl_LocalInvocationIndex;
  results[lane] = gain * textureLod(colours, places[1].at + 0.27 * lane, 0);
  imageAtomicAdd(counts, ivec2(lane, 0), 16u);
}
