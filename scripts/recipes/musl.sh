# shellcheck shell=bash disable=SC2154
# Made from: musl.sh
# The C library of the guest agent: its headers and the kernel's, static libraries, and the file that makes gcc use them.

step 'Fetching musl for the guest agent'
debian_download "$work/debs" musl-dev linux-libc-dev
debian_unpack "$work/debs" "$work/stage"
mkdir "$out/content"
mv "$work/stage/usr/include/x86_64-linux-musl" "$out/content/include"
mv "$work/stage/usr/lib/x86_64-linux-musl" "$out/content/lib"
cp -rL "$work"/stage/usr/include/{linux,asm-generic,x86_64-linux-gnu/asm} "$out/content/include"
