#!/bin/sh
# Create .venv with the given interpreter, or else with the first suitable one on PATH.
set -eu

[ $# -gt 0 ] || set -- python3 python3.13 python3.12 python3.11 python3.14 python

advice="Python 3.11 or later is needed. Install it, or name it: make PYTHON=/path/to/python3"
for python in "$@"; do
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
    if "$python" -c 'import ensurepip' 2>/dev/null; then
        echo "Creating .venv with $("$python" --version)"
        exec "$python" -m venv .venv
    fi
    # Debian and Ubuntu ship this part of the standard library apart.
    version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
    advice="Python $version cannot create virtual environments. Run: sudo apt-get install python$version-venv"
done
echo "$advice" >&2
exit 1
