#!/bin/sh
# Install the programs that the tests run beside Python. Tests that need a missing one skip by name.
set -eu
cd "$(dirname "$0")/.."

have() { command -v "$1" >/dev/null 2>&1; }

if [ ! -x .tools/micropython/bin/micropython ]; then
    conda=$(command -v micromamba || command -v mamba || command -v conda || true)
    if [ -n "$conda" ]; then
        "$conda" create --yes --quiet --prefix "$PWD/.tools/micropython" \
            --override-channels --channel conda-forge micropython=1.29.0
    elif ! have micropython; then
        echo "Unix MicroPython 1.29 is missing. Install micromamba or conda, and it will be fetched."
    fi
fi
if [ -x .tools/micropython/bin/micropython ]; then
    mkdir -p .tools/bin
    ln -sf ../micropython/bin/micropython .tools/bin/micropython
fi

packages=""
have qemu-xtensa || packages="$packages qemu-user"
have chromium || packages="$packages chromium fonts-dejavu-core"
if [ -n "$packages" ]; then
    if have apt-get && [ "$(id -u)" = 0 ]; then
        apt-get update -qq
        # shellcheck disable=SC2086
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
    else
        echo "Some tests need more programs. On Debian: sudo apt-get install$packages"
    fi
fi
