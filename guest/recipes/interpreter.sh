# shellcheck shell=bash disable=SC2154 source-path=SCRIPTDIR
# Made from: interpreter.sh base.sh image.sh image-setup.sh
. "$recipes/image.sh"

base=$(need base)
step 'Building the image interpreter, which is done once: fetching its packages'
debian_run "$tools" /usr/bin/fsck.erofs --extract="$root" --preserve-perms --no-preserve-owner "$base/content"
cp "$base/owners" "$work/owners"
debian_fetch "$work/debs" -o "Dir::State::status=$root/var/lib/dpkg/status" \
    python3-numpy python3-pandas python3-matplotlib
make_image interpreter
