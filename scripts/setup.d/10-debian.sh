# shellcheck shell=bash
# The Debian packages that the build and the tests need on the host, each after the program that shows it is there.
wanted=(gcc:gcc make:make mvn:maven mypy:mypy pyflakes3:pyflakes3 git:git npm:npm openssl:openssl)
if ${NEEDS_GUESTS:-true}; then
    wanted+=(chromium:chromium chromedriver:chromium-driver busybox:busybox-static docker-registry:docker-registry
        setpriv:util-linux)
fi

missing=()
for pair in "${wanted[@]}"; do
    type "${pair%%:*}" >/dev/null 2>&1 || missing+=("${pair#*:}")
done
((${#missing[@]} > 0)) || exit 0
if ((EUID != 0)); then
    echo "The tests need more packages. Run: sudo apt-get install ${missing[*]}" >&2
    exit 1
fi
apt-get update -qq || echo 'Some package lists could not be read; trying with the others.' >&2
DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
