# shellcheck shell=bash
# Fetches Debian 13 packages through the host's apt: its mirror, proxy settings and keyring, but a state folder of our
# own. It needs no root and changes nothing in the system. Source it.

cache=${GLOVEBOX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/glovebox}
debian_suite=trixie
debian_keyring=${GLOVEBOX_DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}
debian_state=$cache/apt

# Steps and complaints go to descriptor 3, so that a caller can send everything else to a log.
[[ -e /dev/fd/3 ]] || exec 3>&2

step() {
    printf 'glovebox: %s\n' "$*" >&3
}

fail() {
    printf '%s\n' "$@" >&3
    exit 125
}

# Prints the mirror that the host's apt has for a label. The pattern finds it by suite where apt has no lists yet.
debian_mirror() {
    local label=$1 suites=$2
    {
        # shellcheck disable=SC2016
        apt-get indextargets --format '$(REPO_URI)' "Label: $label" 'Identifier: Packages'
        # shellcheck disable=SC2016
        apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' 'Component: main' |
            sed -nE "s/^(bullseye|bookworm|trixie|forky|oldstable|stable|testing)$suites //p"
    } | sed -n 1p
}

debian_configure() {
    local mirror security options="[arch=amd64 signed-by=$debian_keyring]"
    [[ $(uname -sm) == 'Linux x86_64' ]] ||
        fail "Sandboxes need Linux on x86_64, and this is $(uname -sm). Set GLOVEBOX_URL to a daemon elsewhere."
    type apt-get dpkg-deb >/dev/null 2>&1 ||
        fail 'Glovebox fetches its engines and images with apt-get and dpkg-deb. Install the packages apt and dpkg.'
    [[ -r $debian_keyring ]] ||
        fail "Debian's keyring $debian_keyring is missing. Run: sudo apt-get install debian-archive-keyring"
    mirror=${GLOVEBOX_DEBIAN_MIRROR:-$(debian_mirror Debian -updates)}
    security=${GLOVEBOX_DEBIAN_SECURITY_MIRROR:-$(debian_mirror Debian-Security -security)}
    [[ -n $mirror ]] ||
        fail "This host's apt knows no Debian mirror. Name one: export GLOVEBOX_DEBIAN_MIRROR=http://HOST/debian"
    mkdir -p "$debian_state"/{lists/partial,archives/partial,none}
    : >>"$debian_state/status"
    {
        echo "deb $options $mirror $debian_suite main"
        [[ -z $security ]] || echo "deb $options $security $debian_suite-security main"
    } >"$debian_state/sources.list"
    cat >"$debian_state/apt.conf" <<END
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
#clear APT::Architectures;
#clear DPkg;
APT::Architecture "amd64";
APT::Architectures { "amd64"; };
APT::Install-Recommends "false";
APT::Install-Suggests "false";
APT::Update::Error-Mode "any";
Acquire::Languages "none";
Acquire::GzipIndexes "false";
Acquire::Retries "3";
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
Acquire::IndexTargets::deb::CNF::DefaultEnabled "false";
Acquire::IndexTargets::deb::Contents-deb::DefaultEnabled "false";
Debug::NoLocking "true";
Dir::State "$debian_state";
Dir::State::lists "$debian_state/lists";
Dir::State::status "$debian_state/status";
Dir::Cache "$debian_state";
Dir::Cache::pkgcache "";
Dir::Cache::srcpkgcache "packages.bin";
Dir::Log "$debian_state";
Dir::Etc::sourcelist "$debian_state/sources.list";
Dir::Etc::sourceparts "$debian_state/none";
Dir::Etc::preferences "$debian_state/none/preferences";
Dir::Etc::preferencesparts "$debian_state/none";
END
}

# debian_apt PROGRAM ARGUMENT...: runs apt-get or apt-cache on a package list that is at most an hour old.
debian_apt() (
    mkdir -p "$debian_state"
    exec 8>"$debian_state/lock"
    flock 8
    if [[ -z $(find "$debian_state" -maxdepth 1 -name fresh -mmin -60) ]]; then
        debian_configure
        step "Reading Debian 13's package list"
        apt-get -c "$debian_state/apt.conf" -q update >"$debian_state/log" 2>&1 ||
            fail "Debian 13's package list could not be read:" "$(grep -E '^(E|W):' "$debian_state/log" | tail -n 4)" \
                "Check the network and apt's proxy settings. If a key is missing, run:" \
                '  sudo apt-get update && sudo apt-get install debian-archive-keyring'
        touch "$debian_state/fresh"
    fi
    if ! "$1" -c "$debian_state/apt.conf" "${@:2}" 2>"$debian_state/log"; then
        rm -f "$debian_state/fresh"
        fail "Debian's packages could not be fetched:" "$(grep '^E:' "$debian_state/log" | tail -n 4)" \
            "Check the network and the free space in $cache, then try again."
    fi
)

# debian_fetch FOLDER ARGUMENT...: downloads packages with all that they depend on.
debian_fetch() {
    mkdir -p "$1/partial"
    debian_apt apt-get -qq -o "Dir::Cache::archives=$1" install --download-only "${@:2}"
}

# debian_download FOLDER PACKAGE...: downloads these packages alone.
debian_download() (
    mkdir -p "$1"
    cd "$1" || exit
    debian_apt apt-get -qq download "${@:2}"
)

# debian_unpack FOLDER ROOT: unpacks the packages in a folder, and runs none of their scripts.
debian_unpack() {
    local name
    for name in bin sbin lib lib64; do
        mkdir -p "$2/usr/$name"
        ln -sfn "usr/$name" "$2/$name"
    done
    # shellcheck disable=SC2016
    printf '%s\0' "$1"/*.deb | xargs -0 -n 1 -P "$(nproc)" bash -o pipefail -c \
        'dpkg-deb --fsys-tarfile "$2" |
            tar -x -p --no-same-owner --keep-directory-symlink --exclude=./usr/share/{doc,man,info,locale} -C "$1"' \
        unpack "$2"
}

# debian_run ROOT PROGRAM ARGUMENT...: runs a program of an unpacked root on the host, with that root's libraries.
debian_run() {
    local libraries=$1/usr/lib/x86_64-linux-gnu
    "$libraries/ld-linux-x86-64.so.2" --inhibit-cache --library-path "$libraries" "$1$2" "${@:3}"
}
