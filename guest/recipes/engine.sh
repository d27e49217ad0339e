# shellcheck shell=bash disable=SC2154
# An engine root is all that a jailed engine sees: the named programs, the libraries that they load, and mount points.

stage=$work/stage
root=$out/content
libraries=/usr/lib/x86_64-linux-gnu

# Copies files from the unpacked packages, each to the same path.
keep_files() {
    local file
    for file; do
        install -D "$stage$file" "$root$file"
    done
}

keep_programs() {
    local program needed
    for program; do
        keep_files "$program"
        "$stage$libraries/ld-linux-x86-64.so.2" --inhibit-cache \
            --library-path "$stage$libraries" --list "$stage$program" >"$work/needed"
        while read -r needed; do
            [[ -e $root$libraries/$needed ]] || keep_files "$libraries/$needed"
        done < <(sed -nE 's/^\s*([^/ ]+) => .*/\1/p' "$work/needed")
    done
}

# engine_root PACKAGE...: unpacks these packages, and starts a root with the tools that every engine has.
engine_root() {
    debian_fetch "$work/debs" bubblewrap util-linux mount erofs-utils e2fsprogs dash coreutils "$@"
    debian_unpack "$work/debs" "$stage"
    mkdir -p "$root"/{dev,proc,sys,tmp,run,mnt,etc,var/tmp,usr/lib64}
    ln -s usr/bin usr/sbin usr/lib usr/lib64 "$root"
    ln -s ../lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 "$root/usr/lib64"
    keep_files "$libraries"/{ld-linux-x86-64.so.2,libgcc_s.so.1} /etc/mke2fs.conf
    keep_programs /usr/bin/{bwrap,setpriv,prlimit,unshare,nsenter,setsid,choom,mount,umount} \
        /usr/bin/{dash,sh,env,true,cat,sleep,mkfifo,mkfs.erofs,fsck.erofs,dump.erofs} \
        /usr/sbin/{mke2fs,e2fsck,debugfs,resize2fs}
}
