#version 450
// Swirls a picture, sharpens it and tints it. Vulkan has no loose uniforms, so as it stands this
// shader runs only on OpenGL.
layout(local_size_x = 8, local_size_y = 8) in;

layout(location = 0) uniform float swirl;
layout(location = 1) uniform vec3 tint = vec3(1.0, 0.95, 0.85);

layout(std140, binding = 0) uniform Kernel {
  uvec2 size;
  layout(row_major) mat3 weights;
};
layout(binding = 1) uniform sampler2D picture;
layout(std430, binding = 2) writeonly buffer Pixels { vec4 pixels[]; };

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  vec2 from_centre = (vec2(pixel) + 0.5) / vec2(size) - 0.5;
  float turn = swirl * max(0.0, 0.25 - dot(from_centre, from_centre));
  vec2 at = 0.5 + from_centre + turn * vec2(-from_centre.y, from_centre.x);

  vec3 sum = vec3(0.0);
  for (int y = 0; y < 3; ++y) {
    for (int x = 0; x < 3; ++x) {
      sum += weights[x][y] * textureLod(picture, at + vec2(x - 1, y - 1) / 64.0, 0.0).rgb;
    }
  }
  pixels[pixel.y * size.x + pixel.x] = vec4(sum * tint, 1.0);
}
