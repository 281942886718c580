#version 450
// 64 cached vec4 loads an invocation.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Sums { vec4 sums[]; };
layout(binding = 1) readonly buffer Values { vec4 values[]; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  vec4 sum = vec4(0);
  for (uint k = 0; k < 64; ++k) sum += values[(i + 67 * k) & 4095];
  if (sum.x < 0 || i < 256) sums[i & 255] = sum;
}
