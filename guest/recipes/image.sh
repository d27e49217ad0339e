# shellcheck shell=bash disable=SC2154
# Builds a root file system without root. Packages are installed in a user namespace with one user and no network,
# fakeroot remembers the owners that dpkg sets, and a tar carries them into the EROFS file.

root=$work/root
tools=$(need gvisor)/content

in_namespace() {
    debian_run "$tools" /usr/bin/bwrap --unshare-all --unshare-user --uid 0 --gid 0 --hostname glovebox \
        --die-with-parent --clearenv "$@"
}

in_namespace --ro-bind "$tools" / --proc /proc /usr/bin/true ||
    fail "This host does not let $(id -un) make a user namespace, which images and the jail need. Run:" \
        '  sudo sysctl -e kernel.unprivileged_userns_clone=1 kernel.apparmor_restrict_unprivileged_userns=0' \
        'In a container, its runtime has to allow user namespaces and a new /proc.'
(($(df --output=avail -B 1M "$work" | tail -n 1) >= 4096)) ||
    fail "Building an image needs 4 GiB free in $cache. Free some space, or set GLOVEBOX_CACHE to another folder."

# make_image NAME: installs $work/debs into $root, and packs it.
make_image() {
    debian_download "$work/fakeroot" fakeroot libfakeroot libeatmydata1
    debian_unpack "$work/fakeroot" "$work/helpers"
    cp "$recipes/image-setup.sh" "$work"
    mkdir -p "$root"/{dev,proc,mnt}
    in_namespace --cap-add ALL --bind "$root" / --dev /dev --proc /proc --bind "$work" /mnt --chdir / \
        --setenv PATH /usr/sbin:/usr/bin --setenv FAKEROOTDONTTRYCHOWN 1 \
        /bin/sh /mnt/helpers/usr/bin/fakeroot-sysv --faked /mnt/helpers/usr/bin/faked-sysv \
        --lib /mnt/helpers/usr/lib/x86_64-linux-gnu/libfakeroot/libfakeroot-sysv.so \
        /bin/bash /mnt/image-setup.sh "$1"
    # gVisor reads neither extended attributes nor data that is stored inside an inode.
    debian_run "$tools" /usr/bin/mkfs.erofs --quiet --tar=f -b4096 -x-1 -Enoinline_data "$out/content" "$work/root.tar"
    mv "$work/owners" "$out"
}
