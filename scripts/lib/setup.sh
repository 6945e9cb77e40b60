# shellcheck shell=bash
# What the scripts share: the list of packages, installing them, and building. Source it.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${COVEY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/covey}

build_packages=(g++ cmake ninja-build ccache libsleef-dev libhwy-dev libisal-dev libzip-dev
  libfmt-dev nlohmann-json3-dev libtomlplusplus-dev libcli11-dev libjpeg-dev libpng-dev zlib1g-dev
  libwebp-dev libtiff-dev libgif-dev liblmdb-dev libleveldb-dev libutf8proc-dev
  libprotozero-dev libpcre2-dev libssl-dev)
mpi_packages=(libopenmpi-dev openmpi-bin)
emulator_packages=(libboost-context-dev)
test_packages=(libgtest-dev librandom123-dev dataset-fashion-mnist fortunes iproute2 mpich)

# Off for users, whose compiler may know warnings that ours does not. CI turns it on.
export COVEY_WARNINGS_AS_ERRORS=${COVEY_WARNINGS_AS_ERRORS:-OFF}

say() { echo "covey: $*" >&2; }

# install_packages PACKAGE...: installs those that are missing. Without apt, lists them all.
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu, so nothing is installed for you."
    say "make sure that you have what Debian calls: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if (($(id -u) != 0)); then
    if ! command -v sudo >/dev/null; then
      say "packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
      exit 1
    fi
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying the lists at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# configure PRESET [CMAKE_ARGUMENT...]
configure() {
  install_packages "${build_packages[@]}"
  if command -v ccache >/dev/null; then
    # Other checkouts share the cache, also for builds with debug information.
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
  fi
  cmake -S "$root" --preset "$@" --log-level=WARNING \
    -DCOVEY_WARNINGS_AS_ERRORS="$COVEY_WARNINGS_AS_ERRORS" >/dev/null
}

# build PRESET [TARGET...]
build() {
  local preset=$1
  shift
  cmake --build "$root/build/$preset" --parallel "$(nproc)" --target "${@:-all}" >&2
}

# build_command: leaves build/release/covey and libcovey.so.
build_command() {
  configure release
  # To Ninja, "covey" is the command's file, not the library's target.
  build release covey_command libcovey.so
}

# python_environment NAME: makes or updates a virtual environment outside the checkout from
# requirements/NAME.txt, and prints its folder. uv is much faster than pip at this.
python_environment() {
  local folder=$cache/$1 requirements=$root/requirements/$1.txt
  if ! cat "$root"/requirements/*.txt | cmp -s - "$folder/installed.txt"; then
    install_packages python3 python3-venv python3-dev
    say "installing $requirements into $folder"
    [[ -x $folder/bin/pip ]] || PATH=/usr/bin:$PATH python3 -m venv "$folder" >&2 || exit
    "$folder/bin/pip" install --quiet uv >&2 || exit
    "$folder/bin/uv" pip install --quiet --python "$folder" --cache-dir "$cache/uv" \
      --requirement "$requirements" >&2 || exit
    cat "$root"/requirements/*.txt >"$folder/installed.txt"
  fi
  echo "$folder"
}

# conda_environment NAME PACKAGE: installs from conda-forge what Debian lacks, and prints the folder.
conda_environment() {
  local folder=$cache/$1 installer
  if [[ ! -e $folder/installed.txt ]]; then
    installer=$(command -v micromamba || command -v mamba || command -v conda) || {
      say "$2 comes from conda-forge; install micromamba, mamba or conda first"
      exit 1
    }
    "$installer" create --yes --quiet --prefix "$folder" --channel conda-forge "$2" >&2 || exit
    echo "$2" >"$folder/installed.txt"
  fi
  echo "$folder"
}

# arm_root: unpacks Debian's arm64 builds of Covey's libraries outside the checkout, and prints the
# folder. apt gets a state of its own for that, so the system's packages are left alone.
arm_root() {
  local folder=$cache/arm64 package link packages=(libc6-dev libstdc++6 libgtest-dev librandom123-dev)
  for package in "${build_packages[@]}"; do [[ $package != *-dev ]] || packages+=("$package"); done
  if [[ $(cat "$folder/installed.txt" 2>/dev/null) != "${packages[*]}" ]]; then
    say "unpacking arm64 packages into $folder"
    rm -rf "$folder"
    mkdir -p "$folder"/{apt/lists/partial,apt/archives/partial,root}
    touch "$folder/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
      -o APT::Sandbox::User="$(id -un)" -o Dir::State="$folder/apt" -o Dir::Cache="$folder/apt"
      -o Dir::State::status="$folder/apt/status")
    "${apt[@]}" update >&2 || say "some lists of packages for arm64 are missing"
    "${apt[@]}" install -y --download-only --no-install-recommends "${packages[@]}" >&2 || exit
    for package in "$folder"/apt/archives/*.deb; do dpkg-deb -x "$package" "$folder/root" || exit; done
    while IFS= read -r link; do
      ln -sfn "$folder/root$(readlink "$link")" "$link"
    done < <(find "$folder/root" -type l -lname '/*')
    rm -rf "$folder/apt"
    echo "${packages[*]}" >"$folder/installed.txt"
  fi
  echo "$folder/root"
}

# configure_with_emulator [CMAKE_ARGUMENT...]: also sets `tools` to the Python environment.
configure_with_emulator() {
  install_packages "${build_packages[@]}" "${emulator_packages[@]}"
  tools=$(python_environment tools)
  configure release -DCOVEY_BUILD_CUDA_EMULATOR=ON -DPython_EXECUTABLE="$tools/bin/python" "$@"
}

# build_for_tests: builds everything into build/release, and sets `tools` to the Python environment.
build_for_tests() {
  install_packages "${build_packages[@]}" "${test_packages[@]}" "${mpi_packages[@]}" \
    "${emulator_packages[@]}"
  configure_with_emulator -DCOVEY_BUILD_TESTS=ON -DCOVEY_BUILD_MPI=ON -DCOVEY_BUILD_PYTHON=ON
  build release
}
