#version 460
// Reaches as many rules as one shader can, so that each compiler's order of evaluation shows.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_scalar_block_layout : require

struct Item { vec3 place; bool is_on; mat3x2 turn; double mass; float steps[40]; };
layout(binding = 0, row_major) uniform Constants { Item fixed_items[2]; f16vec3 small; };
layout(binding = 1, scalar) buffer Items { float total; uint count; u8vec3 bytes; int16_t half_word; Item items[]; };
layout(binding = 2) buffer Lists { uint numbers[]; } lists[3];
layout(push_constant) uniform Pushed { ivec4 n; };
layout(binding = 3) uniform sampler2D flats[2];
layout(binding = 4) uniform samplerCubeArrayShadow shadows;
layout(binding = 5) uniform sampler3D volume;
layout(binding = 6) uniform isampler2DMSArray samples;
layout(binding = 7, r32ui) uniform uimage2D counts;
layout(binding = 8) writeonly uniform image2DArray layers;
layout(binding = 9) uniform samplerCube sky;
layout(location = 0) in vec4 p;
layout(location = 0) out vec4 colour;

void main() {
  if (p.w < 0) demote;
  items[n.x] = fixed_items[n.y];
  items[n.y].turn[n.z] += items[n.z].place.xy * float(small[n.x]) + float(items[n.w].mass);
  bytes[n.x] += uint8_t(half_word++);
  lists[nonuniformEXT(n.y)].numbers[n.z] = atomicMax(count, lists[n.x].numbers.length()) + findMSB(n.x) + findMSB(count);
  atomicAdd(total, atan(p.x) + atan(p.y, p.z) + unpackHalf2x16(packHalf2x16(p.xy) + 1).y);

  colour = texture(flats[n.x], p.xy, p.z) + textureProjGradOffset(volume, p, p.xyz, p.yzw, ivec3(1, -2, 3));
  colour += texture(shadows, p, p.x) + textureGather(shadows, p, p.y) + textureGatherOffset(flats[1], p.xy, n.xy, 2);
  colour += texture(sky, p.xyz) + textureQueryLod(sky, p.xyz).xyxy + textureSize(volume, n.x).xyzz + textureQueryLevels(sky);
  colour += texelFetch(samples, n.xyz, n.w) + texelFetch(volume, n.xyz, n.w) + imageAtomicAdd(counts, n.xy, 1);
  imageStore(layers, n.xyz, helperInvocationEXT() ? p : colour);
}
