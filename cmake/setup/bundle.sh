# shellcheck shell=bash
# Turns a build into a folder that runs wherever it is copied: an installation, and the shared libraries that it needs.

# glibc belongs to the node's loader, and libcuda to its driver.
node_libraries='^(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|util|resolv|anl|cuda|nvidia-ml)\.so.*)$'
# The probe lives in the user's process, whose C++ runtime it must not replace.
target_libraries='^lib(stdc\+\+|gcc_s)\.so'
# Where a node's own toolkit keeps the counter libraries, which libcupti loads by name.
toolkit_folders=/usr/local/cuda/lib64:/usr/local/cuda/extras/CUPTI/lib64
# Only a folder with this file at its top is ever replaced.
bundle_mark=BUNDLE.txt

is_elf() { cmp -s -n 4 "$1" <(printf '\177ELF'); }

# copy_libraries FILE FOLDER [PATTERN]: copies the libraries that FILE loads, except the node's and those that match.
copy_libraries() {
  local line name path
  while read -r line; do
    [[ $line == *' => '* ]] || continue
    name=${line%% *} path=${line#* => }
    [[ ! ${name##*/} =~ $node_libraries && ! $name =~ ${3:-^$} ]] || continue
    [[ $path != 'not found' ]] || fail "${1##*/} needs $name, which is not on this machine" "build again with ./setup build"
    install -D -m 644 -- "${path% (0x*}" "$2/$name"
  done < <(ldd "$1")
}

# DT_RPATH, unlike DT_RUNPATH, comes before LD_LIBRARY_PATH and also serves the libraries that this file loads.
set_rpath() { patchelf --force-rpath --set-rpath "$2" "$1"; }

copy_counter_libraries() {
  local cupti
  cupti=$(ldd "$1" | sed -n 's/.*libcupti.* => \(.*\) (0x.*/\1/p')
  [[ -z $cupti ]] || install -m 644 -t "$2" -- "$(dirname "$(realpath "$cupti")")"/libnvperf_{host,target}.so
}

# relocate FILE BUNDLE yes|no: makes one of our files load its libraries from the bundle, with or without counters.
relocate() {
  local file=$1 private=$2/lib/cubisect way
  way=\$ORIGIN/$(realpath -m --relative-to="${file%/*}" "$private")
  strip --strip-unneeded "$file"
  if [[ $file == *.so ]]; then
    copy_libraries "$file" "$private/cupti" "$target_libraries"
    [[ $3 == no ]] || copy_counter_libraries "$file" "$private/cupti"
    set_rpath "$file" "$way/cupti:$toolkit_folders"
  else
    copy_libraries "$file" "$private/runtime"
    set_rpath "$file" "$way/runtime"
  fi
}

# make_bundle BUILD_FOLDER OUTPUT yes|no: with or without the libraries for hardware counters.
make_bundle() {
  local from=$1 output files file
  output=$(realpath -m -- "$2")
  [[ -f $from/cmake_install.cmake ]] || fail "$from is no build folder" "leave out --from to build one"
  if [[ -e $output && ! -f $output/$bundle_mark && -n $(ls -A "$output") ]]; then
    fail "$output is there already, and is no bundle" "name another folder with --output"
  fi
  rm -rf -- "$output"
  mkdir -p "$output"/{bin,lib/cubisect,share/cubisect}
  echo "Made by ./setup bundle, which replaces this whole folder when it runs again." >"$output/$bundle_mark"
  cmake --install "$from" --component as_built --prefix "$output" >/dev/null
  mapfile -d '' files < <(find "$output/bin" "$output/lib" -type f -print0)
  ((${#files[@]})) || fail "nothing is built in $from" "build it first, or leave out --from"
  for file in "${files[@]}"; do
    if is_elf "$file"; then relocate "$file" "$output" "$3"; fi
  done
  # A library with a search path of its own would not use the program's.
  for file in "$output"/lib/cubisect/runtime/*; do
    [[ -f $file ]] || continue
    strip --strip-unneeded "$file"
    [[ -z $(patchelf --print-rpath "$file") ]] || patchelf --remove-rpath "$file"
  done
}
