#!/bin/bash
# Runs inside the new root, under fakeroot, with the build's folder at /mnt. It leaves /mnt/root.tar and /mnt/owners.
set -euo pipefail
image=$1
export DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 HOME=/root
no_sync=/mnt/helpers/usr/lib/x86_64-linux-gnu/libeatmydata.so
export LD_PRELOAD=$LD_PRELOAD:$no_sync

step() {
    printf 'glovebox: Building the image %s: %s\n' "$image" "$*" >&3
}

bootstrap() {
    mkdir -p /var/lib/dpkg /etc/dpkg/dpkg.cfg.d
    touch /var/lib/dpkg/status
    cat >/etc/dpkg/dpkg.cfg.d/glovebox <<'END'
force-unsafe-io
path-exclude=/usr/share/doc/*
path-include=/usr/share/doc/*/copyright
path-exclude=/usr/share/info/*
path-exclude=/usr/share/locale/*
path-exclude=/usr/share/man/*
path-include=/usr/share/man/man[1-9]
END
    printf '#!/bin/sh\n# No init system runs here, so packages start no services.\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    ln -s mawk /usr/bin/awk
    dpkg --force-depends --install /mnt/essential/base-passwd_*.deb
    rm /mnt/essential/base-passwd_*.deb
    dpkg --force-depends --install /mnt/essential/*.deb
}

install_packages() {
    local all=(/mnt/debs/*.deb) package others=() modules=()
    step "unpacking ${#all[@]} packages"
    for package in "${all[@]}"; do
        if [[ $package == */node-* ]]; then modules+=("$package"); else others+=("$package"); fi
    done
    dpkg --force-depends --unpack "${others[@]}"
    # Node's modules are most of the files and all belong to root, so they are spared fakeroot's cost for each call.
    ((${#modules[@]} == 0)) || LD_PRELOAD=$no_sync dpkg --force-depends --unpack "${modules[@]}"
    step 'setting them up'
    dpkg --configure --pending
}

set_up_base() {
    useradd --create-home --uid 1000 --user-group --groups sudo --shell /bin/bash user
    chmod 755 /home/user
    # The guest agent mounts its own over these.
    truncate --size 0 /etc/hostname /etc/hosts /etc/resolv.conf
    printf 'APT::Install-Recommends "false";\nAcquire::Languages "none";\n' >/etc/apt/apt.conf.d/50glovebox
    echo 'debconf debconf/frontend select Noninteractive' | debconf-set-selections
    # The whole machine is the user's to change, so pip may install outside a virtual environment.
    echo "path-exclude=/usr/lib/python3*/EXTERNALLY-MANAGED" >>/etc/dpkg/dpkg.cfg.d/glovebox
    rm /usr/lib/python3*/EXTERNALLY-MANAGED
}

# These lead to files that each sandbox is given when it starts, so an image holds no address and no certificate.
link_run_time_files() {
    ln -sf /run/glovebox/agent /usr/bin/sudo
    ln -sf /run/glovebox/sources.list /etc/apt/sources.list
    ln -sf /run/glovebox/mavenrc /etc/mavenrc
    ln -sf /run/glovebox/ca.pem /usr/local/share/ca-certificates/glovebox.crt
    ln -sf /run/glovebox/ca.pem /etc/ssl/certs/glovebox.pem
    # OpenSSL looks a certificate up by the hash of its subject, which is the same in every home.
    ln -sf /run/glovebox/ca.pem /etc/ssl/certs/1d7c19f4.0
}

set_up_interpreter() {
    # Without its list of fonts, the first plot of every sandbox would take seconds.
    HOME=/home/user python3 -c 'import matplotlib.font_manager'
    chown -R user:user /home/user
}

if [[ $image == base ]]; then
    step 'installing the essential packages'
    bootstrap
else
    while read -r owner path; do chown -h "$owner" "$path"; done </mnt/owners
fi
install_packages
if [[ $image == base ]]; then set_up_base; else set_up_interpreter; fi
link_run_time_files

step 'packing it'
rm -rf /var/cache/debconf/*-old /var/lib/dpkg/*-old /var/log/*.log /tmp/*
find / -xdev \( -path /mnt -o -path /dev -o -path /proc \) -prune -o \( ! -uid 0 -o ! -gid 0 \) \
    -printf '%U:%G %p\n' >/mnt/owners
tar -c -f /mnt/root.tar --numeric-owner --anchored --exclude='./mnt/*' --exclude='./dev/*' --exclude='./proc/*' -C / .
