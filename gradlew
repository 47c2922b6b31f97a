#!/bin/sh
# Runs the pinned Gradle, installing it first if need be. The stock wrapper can only download from
# gradle.org; this takes Gradle from conda-forge where micromamba is installed.
set -eu

version=9.3.1
sha256=b266d5ff6b90eada6dc3b20cb090e3731302e553a27c5d3e4df1f0d76beaff06
home="${XDG_CACHE_HOME:-$HOME/.cache}/sluice/gradle-$version"

if [ ! -x "$home/bin/gradle" ]; then
  mkdir -p "$(dirname "$home")"
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --no-deps --prefix "$home" --channel conda-forge "gradle=$version"
  else
    download=$(mktemp -d)
    trap 'rm -rf "$download"' EXIT
    curl --fail --location --output "$download/gradle.zip" \
      "https://services.gradle.org/distributions/gradle-$version-bin.zip"
    echo "$sha256  $download/gradle.zip" | shasum --algorithm 256 --check --quiet
    unzip -q "$download/gradle.zip" -d "$download"
    mv "$download/gradle-$version" "$home"
  fi
fi

"$home/bin/gradle" --project-dir "$(dirname "$0")" "$@"
