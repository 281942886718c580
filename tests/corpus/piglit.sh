#!/usr/bin/env bash
# Lowers piglit's shaders, and runs its arb_gl_spirv tests on llvmpipe with --lower-references spliced in.
# usage: piglit.sh WORK_FOLDER
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"

# Installed, the package takes 2 GB, so only what is needed is unpacked.
if [[ ! -e .complete ]]; then
  rm -rf ./*.deb files modules
  mkdir files modules
  apt-get download -qq piglit
  dpkg-deb --fsys-tarfile piglit_*.deb | tar x -C files --wildcards \
    '*/bin/shader_runner' '*/lib/libpiglitutil*' '*/piglit/tests/*.shader_test'
  grep -rlwE 'uniform|buffer|spirv' --include='*.shader_test' files |
    xargs -P "$(getconf _NPROCESSORS_ONLN)" -n 1 "$here/piglit_modules.sh" modules
  touch .complete
fi

for passes in '--lower-references --lower-uniforms --lower-ssbo' --lower-references --lower-uniforms --lower-ssbo \
  --lower-images '--lower-images --plain-memory' ''; do
  # shellcheck disable=SC2086 # several options
  spirv-corpus --opengl $passes modules
done

cat >lowering-assembler <<'END'
#!/usr/bin/env bash
set -o pipefail
spirv-as "$@" | shlower-spirv --lower-references - -o -
END
chmod +x lowering-assembler
root=$(dirname "$(find "$PWD/files" -name shader_runner)")/..
passes() {
  LD_LIBRARY_PATH=$root/lib PIGLIT_PLATFORM=surfaceless_egl LIBGL_ALWAYS_SOFTWARE=1 \
    PIGLIT_SPIRV_AS_BINARY=$PWD/lowering-assembler "$root/bin/shader_runner" "$1" -auto -fbo >run.log 2>&1 &&
    grep -q '"result": "pass"' run.log
}

# A lowered block has one member. A test that asks for the members has to pass without those questions.
member_queries='^verify .*(GL_NUM_ACTIVE_VARIABLES|GL_ACTIVE_UNIFORMS|GL_BUFFER_DATA_SIZE)'
whole=0 trimmed=0 failed=0
while read -r test; do
  name=${test#*/arb_gl_spirv/}
  grep -vE "$member_queries" "$test" >trimmed.shader_test
  if passes "$test"; then
    whole=$((whole + 1))
  elif grep -qxF "${name%.shader_test}" "$here/piglit_member_queries.txt" && passes trimmed.shader_test; then
    trimmed=$((trimmed + 1))
  else
    echo "FAILED: $name"
    cat run.log
    failed=$((failed + 1))
  fi
done < <(find "$root/tests/spec/arb_gl_spirv" -name '*.shader_test' | sort)
echo "arb_gl_spirv: $whole pass, $trimmed pass without their queries of members, $failed fail"
((failed == 0 && whole > 0))
