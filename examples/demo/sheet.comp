#version 450
// One tile of the contact sheet.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Pixels { uint pixels[]; };
layout(binding = 1) uniform sampler2D picture;
layout(binding = 2) uniform samplerCube sky;
layout(push_constant) uniform Tile { uint scene; };

const uint tiled = 0, close_up = 1, ground = 2, mirror_ball = 3, panorama = 4;
const float size = 160;

vec2 on_ground(vec2 at) { return vec2(at.x - 0.5, 1) * 1.2 / (at.y + 0.04); }

vec4 shade(vec2 at) {
  vec2 centred = 2 * at - 1;
  if (scene == tiled) return textureLod(picture, 3 * at - 1.003, 0);
  if (scene == close_up) return textureLod(picture, 0.2 + 0.25 * at, 0);
  if (scene == ground) {
    vec2 here = on_ground(at);
    return textureGrad(picture, here, on_ground(at + vec2(1 / size, 0)) - here, on_ground(at + vec2(0, 1 / size)) - here);
  }
  if (scene == mirror_ball) {
    vec3 normal = vec3(centred.x, -centred.y, sqrt(max(0, 1 - dot(centred, centred))));
    return normal.z == 0 ? vec4(1) : textureLod(sky, reflect(vec3(0, 0, -1), normal), 0);
  }
  if (scene == panorama) {
    vec2 angle = centred * vec2(3.1416, -1.5708);
    return textureLod(sky, vec3(sin(angle.x) * cos(angle.y), sin(angle.y), cos(angle.x) * cos(angle.y)), 0);
  }
  // A corner, in a level of 4 x 4 texels a face.
  return textureLod(sky, vec3(1.01, 1, 1) + centred.x * vec3(0.7, 0, -0.7) + centred.y * vec3(0.4, -0.8, 0.4), scene == 5 ? 0 : 3);
}

void main() {
  uvec2 pixel = gl_GlobalInvocationID.xy;
  pixels[pixel.y * uint(size) + pixel.x] = packUnorm4x8(shade((vec2(pixel) + 0.5) / size));
}
