#!/bin/sh
# Builds the release archives. `make dist` runs this.
# usage: dist.sh FOLDER VERSION OS/ARCH...
set -eu

mkdir -p -- "$1"
dist=$(CDPATH='' cd -- "$1" && pwd)
version=${2#v}
shift 2
if ! printf '%s\n' "$version" | grep -Eqx '(0|[1-9][0-9]*)(\.(0|[1-9][0-9]*)){2}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?'; then
	echo "VERSION must be like 1.2.3 or 1.2.3-rc.1, not '$version'" >&2
	exit 1
fi
cd -- "$(dirname -- "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# archive FILE FOLDER NAME... leaves out the builder's user, and the extra files that macOS would add.
archive() {
	file=$dist/$1 folder=$2
	shift 2
	COPYFILE_DISABLE=1 tar -czf "$file" --owner=0 --group=0 --numeric-owner -C "$folder" "$@"
	echo "$file"
}

for platform; do
	os=${platform%/*} arch=${platform#*/}
	suffix=v$version-$os-$arch.tar.gz
	exe=$(GOOS=$os GOARCH=$arch go env GOEXE)
	stage=$work/$os-$arch
	mkdir -p "$stage/metrostate-plugins"
	GOOS=$os GOARCH=$arch go build -o "$stage/metrostate-plugins/" \
		-ldflags "-s -w -X github.com/metrostate-io/metrostate/units.version=$version" ./cmd/...
	mv "$stage/metrostate-plugins/metrostate$exe" "$stage"
	archive "metrostate-$suffix" "$stage" "metrostate$exe" metrostate-plugins
	for kind in language resource; do
		archive "pulumi-$kind-metrostate-$suffix" "$stage/metrostate-plugins" "pulumi-$kind-metrostate$exe"
	done
	rm -rf "$stage"
done

cd "$dist"
shasum -a 256 -- *metrostate-v"$version"-*.tar.gz >"metrostate-v$version-checksums.txt"
