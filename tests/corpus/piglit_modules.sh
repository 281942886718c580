#!/usr/bin/env bash
# Makes SPIR-V modules for OpenGL from one of piglit's tests: its SPIR-V sections as they are, and its
# GLSL sections that use uniforms or buffers, brought up to GLSL 4.60. What does not compile is left out.
# usage: piglit_modules.sh OUTPUT_FOLDER TEST
set -euo pipefail
name=${2##*/tests/}
prefix=$1/${name//\//_}

section() { awk -v wanted="[$1]" '/^\[/ { inside = ($0 == wanted); next } inside' "$2"; }

modernize() {
  local direction=out
  [[ $1 == frag ]] && direction=in
  echo '#version 460'
  grep -E '^\s*#\s*extension' <<<"$2" | sed 's/require/enable/' || true
  cat <<END
layout(std140) uniform;
layout(std430) buffer;
#define attribute in
#define varying $direction
#define texture1D texture
#define texture2D texture
#define texture3D texture
#define textureCube texture
#define texture2DLod textureLod
#define texture2DProj textureProj
#define texture2DRect texture
#define ftransform() legacy_Vertex
END
  local declaration
  for declaration in 'out vec4 FragColor' 'out vec4 FragData[4]' 'in vec4 Vertex' 'in vec4 Color' 'out vec4 FrontColor' \
    "$direction vec4 TexCoord[4]" 'in vec4 MultiTexCoord0' 'uniform mat4 ModelViewProjectionMatrix'; do
    local variable=${declaration##* }
    if grep -qwE "gl_${variable%[*}|ftransform" <<<"$2"; then echo "${declaration% *} legacy_$variable;"; fi
  done
  sed -E '/^\s*#\s*(version|extension)/d
    s/\bgl_(FragColor|FragData|Vertex|Color|FrontColor|TexCoord|MultiTexCoord0|ModelViewProjectionMatrix)\b/legacy_\1/g' <<<"$2"
}

for stage in vert:vertex 'tesc:tessellation control' 'tese:tessellation evaluation' geom:geometry frag:fragment comp:compute; do
  output=$prefix.${stage%%:*}.spv
  grep -qF "[${stage#*:} shader" "$2" || continue
  assembly=$(section "${stage#*:} shader spirv" "$2" | sed '/^\s*#/d')
  source=$(section "${stage#*:} shader" "$2")
  if [[ -n $assembly ]]; then
    spirv-as --target-env opengl4.5 - -o "$output" <<<"$assembly"
  elif grep -qwE 'uniform|buffer' <<<"$source"; then
    modernize "${stage%%:*}" "$source" |
      glslangValidator -G --aml --amb --stdin -S "${stage%%:*}" -o "$output" >/dev/null 2>&1 || rm -f "$output"
  fi
done
