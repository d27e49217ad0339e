# shellcheck shell=bash disable=SC2154 source-path=SCRIPTDIR
# Made from: qemu.sh engine.sh
. "$recipes/engine.sh"

step 'Fetching QEMU and the jail'
engine_root qemu-system-x86 qemu-utils
keep_programs /usr/bin/{qemu-system-x86_64,qemu-system-x86_64-microvm,qemu-img}
keep_files /usr/share/qemu/{qboot.rom,linuxboot.bin,linuxboot_dma.bin,pvh.bin,kvmvapic.bin}
keep_files /usr/share/seabios/{bios-microvm.bin,bios-256k.bin}
