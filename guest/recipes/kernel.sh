# shellcheck shell=bash disable=SC2154
# Made from: kernel.sh
# A virtual machine's kernel: `vmlinuz`, its `version`, `modules/NAME.ko`, and lists of modules in an order that loads.

stage=$work/stage
kernel=$out/content

# add_module LIST NAME: unpacks a module after those that it depends on. One that is built in needs nothing.
add_module() {
    local list=$kernel/$1 name=${2//-/_} packed dependency
    if grep -qx "$name.ko" "$list" || grep -q "/${name//_/[-_]}.ko$" "$stage"/usr/lib/modules/*/modules.builtin; then
        return
    fi
    packed=$(find "$stage/usr/lib/modules" -name "${name//_/[-_]}.ko.xz")
    debian_run "$stage" /usr/bin/xz -dc "$packed" >"$kernel/modules/$name.ko"
    for dependency in $(tr '\0' '\n' <"$kernel/modules/$name.ko" | sed -n 's/^depends=//p' | tr , ' '); do
        add_module "$1" "$dependency"
    done
    echo "$name.ko" >>"$list"
}

step 'Fetching the guest kernel'
package=$(debian_apt apt-cache depends linux-image-cloud-amd64 | sed -n 's/^ *Depends: \(linux-image-\)/\1/p')
debian_download "$work/debs" "$package" xz-utils liblzma5 libc6
debian_unpack "$work/debs" "$stage"
mkdir -p "$kernel/modules"
cp "$stage"/boot/vmlinuz-* "$kernel/vmlinuz"
echo "${package#linux-image-}" >"$kernel/version"
touch "$kernel"/{boot.order,nested.order}
for module in crc32c_generic virtio_mmio virtio_blk virtio_console erofs overlay ext4; do
    add_module boot.order "$module"
done
for module in kvm_amd loop; do
    add_module nested.order "$module"
done
