package dev.glovebox.isolation.qemu;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.channel.Guest;
import dev.glovebox.isolation.MachineSpec;
import java.nio.file.Path;

/** Boots a kernel on a disk: an empty one for a template, or one that an earlier guest has used. */
final class ColdBoot {
    private static final String INITRAMFS = "initramfs";

    private ColdBoot() {}

    /** Gives a machine whose guest agent has answered, or leaves nothing behind. */
    static QemuMachine run(QemuStarter starter, MachineSpec spec, Path folder, VmManifest disk) {
        QemuMachine machine = starter.launch(spec, folder, disk.withoutMemory(), (files, command) -> {
            Initramfs.write(spec.assets(), files.file(INITRAMFS));
            MachineFiles.share(files.file(INITRAMFS));
            command.boot(spec.assets());
            command.add("-initrd", QemuCommand.FILES + "/" + INITRAMFS);
        });
        try {
            Guest.handshake(machine.connect());
            machine.shortenDisk();
            return machine;
        } catch (GloveboxException e) {
            GloveboxException explained = machine.cause()
                    .map(cause -> new GloveboxException(
                            ErrorCode.ENGINE_FAILED, "The virtual machine did not boot. " + cause, e))
                    .orElse(e);
            machine.destroy();
            throw explained;
        }
    }
}
