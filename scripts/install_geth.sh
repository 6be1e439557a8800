#!/bin/sh
# Build this version of geth into this directory, unless there is one on PATH or it is there already.
set -eu

version=$1 directory=$2

command -v geth >/dev/null && exit
"$directory/geth" version 2>/dev/null | grep -q "^Version: ${version#v}-" && exit
if ! command -v go >/dev/null; then
    echo "geth is not on PATH, nor Go to build it. Install geth $version or later, or Go 1.25 or later." >&2
    exit 1
fi
echo "Building geth $version, which takes a few minutes"
GOBIN=$directory go install "github.com/ethereum/go-ethereum/cmd/geth@$version"
