# Sourced by other scripts, at the top of the repository. It brings .venv-test up to
# date and puts it on the PATH, and builds the sidecar unless SIDECAR_BINARY names one.

python3 -c 'import sys; sys.version_info >= (3, 11) or sys.exit("The tests need Python 3.11 or later.")'
# Compiling the frameworks anew for every process would double the time.
unset PYTHONDONTWRITEBYTECODE

venv=$PWD/.venv-test
wanted=$(pwd; python3 -V; cat adapters/pyproject.toml adapters/requirements-dev.txt)
installed=$(cat "$venv/installed" 2>/dev/null || true)
if [ "$wanted" != "$installed" ]; then
	echo "Installing the Python tools and frameworks into $venv"
	python3 -m venv --clear "$venv"
	"$venv/bin/pip" install --quiet --no-compile uv==0.13.15
fi
# uv installs in seconds what takes pip minutes, but does not read pip's settings.
index=${PIP_INDEX_URL:-$("$venv/bin/pip" config get global.index-url 2>/dev/null || true)}
if [ -n "$index" ]; then export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$index}"; fi
if [ "$wanted" != "$installed" ]; then
	"$venv/bin/uv" pip install --quiet --python "$venv" -r adapters/requirements-dev.txt -e ./adapters
	printf '%s\n' "$wanted" >"$venv/installed"
fi
PATH=$venv/bin:$PATH
