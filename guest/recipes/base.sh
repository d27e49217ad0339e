# shellcheck shell=bash disable=SC2154 source-path=SCRIPTDIR
# Made from: base.sh image.sh image-setup.sh
. "$recipes/image.sh"

step 'Building the image base, which is done once: fetching its packages'
debian_fetch "$work/essential" '?essential' mawk
debian_unpack "$work/essential" "$root" &
unpacking=$!
# apt fetches only what the folder lacks, and the links are then taken away again.
mkdir "$work/debs"
ln "$work"/essential/*.deb "$work/debs"
debian_fetch "$work/debs" '?essential' mawk apt passwd ca-certificates netbase procps less iproute2 git curl \
    gcc libc6-dev make patch unzip xz-utils jq python3 python3-pip python3-venv python-is-python3 nodejs npm
find "$work/debs" -name '*.deb' -links +1 -delete
wait "$unpacking"
make_image base
