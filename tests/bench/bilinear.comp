#version 450
// 16 bilinear samples an invocation. BY_HAND takes the steps of Mesa's CDNA lowering, on a texel buffer:
// one level, clamped to the edge, with the size and the filter read at run time.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Sums { vec4 sums[]; };

#ifdef BY_HAND
layout(binding = 1) uniform samplerBuffer texels;
layout(binding = 2) uniform Descriptor { uvec2 size; uint pitch; uint is_linear; };

vec4 texel(uvec2 at) { return texelFetch(texels, int(at.x + at.y * pitch)); }

vec4 sampled(vec2 at) {
  vec2 last = vec2(size - 1);
  vec2 position = at * vec2(size);
  if (is_linear == 0) return texel(uvec2(clamp(floor(position), vec2(0), last)));
  vec2 high = fract(position - 0.5);
  vec2 low = 1 - high;
  uvec2 a = uvec2(clamp(floor(position - 0.5), vec2(0), last));
  uvec2 b = uvec2(clamp(floor(position + 0.5), vec2(0), last));
  return texel(a) * (low.x * low.y) + texel(uvec2(b.x, a.y)) * (high.x * low.y) +
         texel(uvec2(a.x, b.y)) * (low.x * high.y) + texel(b) * (high.x * high.y);
}
#else
layout(binding = 1) uniform sampler2D picture;
vec4 sampled(vec2 at) { return textureLod(picture, at, 0); }
#endif

void main() {
  uint i = gl_GlobalInvocationID.x;
  vec2 start = vec2(i & 2047, i >> 11) / 2048;
  vec4 sum = vec4(0);
  for (int k = 0; k < 16; ++k) sum += sampled(start + k * vec2(0.0013, 0.0007));
  if (sum.x < 0 || i < 256) sums[i & 255] = sum;
}
