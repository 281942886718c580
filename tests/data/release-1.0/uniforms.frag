#version 460
struct Material { sampler2D maps[2]; mat2 turn; };
layout(location = 0) uniform Material material;
layout(location = 8) uniform vec3 tint = vec3(0.25, 0.5, 1);
layout(binding = 0) uniform atomic_uint drawn;
layout(location = 0) out vec4 colour;
void main() {
  colour = texture(material.maps[1], material.turn * gl_FragCoord.xy) * tint.xyzz * atomicCounterIncrement(drawn);
}
