#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0, std430) buffer Data { uint value; } data[];
void main() { data[0].value = data[data[0].value].value + 200u; }
