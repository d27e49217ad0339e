# shellcheck shell=bash disable=SC2154 source-path=SCRIPTDIR
# Made from: base.sh image.sh image-setup.sh gvisor.sh engine.sh
. "$recipes/image.sh"

step 'Building the image base, which is done once: fetching its packages'
debian_fetch "$work/essential" '?essential' mawk
debian_unpack "$work/essential" "$root" &
unpacking=$!
# apt fetches only what the folder lacks, and the links are then taken away again.
mkdir "$work/debs"
ln "$work"/essential/*.deb "$work/debs"
debian_fetch "$work/debs" '?essential' mawk apt passwd ca-certificates netbase procps less iproute2 git curl \
    adduser wget openssh-client openssh-sftp-server rsync p11-kit-modules nano vim-tiny ripgrep patch unzip xz-utils jq \
    gcc g++ libc6-dev make pkg-config python3 python3-dev python3-pip python3-venv python-is-python3 \
    nodejs libnode-dev npm node-corepack
find "$work/debs" -name '*.deb' -links +1 -delete
wait "$unpacking"
make_image base
