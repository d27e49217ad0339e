#!/bin/bash
# build.sh RECIPE: builds an asset in the user's cache unless it is there, and prints its folder. That holds `content`
# and its `hash`. A recipe is a script that writes $out/content, with $work to do it in. It is given by its path, or
# by its name if it lies beside this one.
set -euo pipefail
umask 022
export LC_ALL=C PATH=$PATH:/usr/sbin:/sbin
recipes=$(dirname "$(readlink -f "$0")")
exec 3>&2
# shellcheck source-path=SCRIPTDIR
. "$recipes/debian.sh"

if [[ $1 == */* ]]; then recipe=$(readlink -f "$1"); else recipe=$recipes/$1.sh; fi
name=$(basename "$recipe" .sh)
read -ra inputs < <(sed -n 's/^# Made from: //p' "$recipe")
entry=$cache/assets/$name-$(cd "${recipe%/*}" && cat "${inputs[@]}" | sha256sum | cut -c 1-16)
draft=$cache/assets/$name.draft
log=$cache/assets/$name.log
out=$draft/out
work=$draft/work

# Prints the folder of another recipe's asset.
need() {
    bash "$recipes/build.sh" "$1" 2>&3 9>&-
}

discard_draft() {
    [[ ! -e $draft ]] || { chmod -R u+rwX "$draft" && rm -rf "$draft"; }
}

# A file's hash is that of its bytes; a folder's is that of a tar without times or owners.
content_hash() {
    if [[ -d $1 ]]; then
        tar -c --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -C "$1" . | sha256sum
    elif type openssl >/dev/null 2>&1; then
        openssl dgst -sha256 -r <"$1"
    else
        sha256sum <"$1"
    fi | cut -c 1-64
}

# Shows the other build's steps meanwhile, from the log that it keeps of them.
wait_for_other_build() {
    local shown='' latest
    step "Waiting for another build of $name"
    until flock -w 1 9; do
        latest=$(sed -n 's/^glovebox: //p' "$log" 2>/dev/null | tail -n 1) || true
        [[ $latest == "$shown" || -z $latest ]] || step "$latest"
        shown=$latest
    done
}

finish() {
    local status=$?
    discard_draft
    if ((status != 0 && status != 125)); then
        fail "Building $name failed:" "$(tail -n 8 "$log")" "The whole log is $log. Nothing was kept, so try again."
    fi
}

if [[ ! -e $entry/hash ]]; then
    mkdir -p "$cache/assets" || fail "Set GLOVEBOX_CACHE to a folder that you can write to."
    exec 9>"$cache/assets/$name.lock"
    flock -n 9 || wait_for_other_build
fi
if [[ ! -e $entry/hash ]]; then
    trap finish EXIT
    trap 'exit 125' HUP INT TERM
    discard_draft
    mkdir -p "$out" "$work"
    : >"$log"
    # shellcheck disable=SC2094 # Both only append.
    (
        # Steps go to the log as well. A reader that has gone does not end a build that others may be waiting for.
        exec 3> >(tee --append --output-error=warn-nopipe "$log" >&3 9>&-)
        # shellcheck source=/dev/null
        . "$recipe"
        find "$out/content" -type f -exec chmod a+r,a-w {} +
        content_hash "$out/content" >"$out/hash"
        find "$out" -type f -exec sync {} +
    ) </dev/null >>"$log" 2>&1
    find "$cache/assets" -maxdepth 1 -name "$name-*" -mtime +30 -exec rm -rf {} +
    rm -rf "$entry"
    mv -T "$out" "$entry"
fi
echo "$entry"
