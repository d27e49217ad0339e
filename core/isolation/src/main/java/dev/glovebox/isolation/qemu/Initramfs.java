package dev.glovebox.isolation.qemu;

import dev.glovebox.isolation.EngineAssets;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.apache.commons.compress.archivers.cpio.CpioArchiveEntry;
import org.apache.commons.compress.archivers.cpio.CpioArchiveOutputStream;
import org.apache.commons.compress.archivers.cpio.CpioConstants;

/** The first file system of a guest: the guest agent as {@code /init}, and the modules that it loads. */
final class Initramfs {
    private Initramfs() {}

    static Path kernelFolder(EngineAssets assets) {
        return Objects.requireNonNull(assets.kernel(), "a virtual machine's engine assets have a kernel")
                .path();
    }

    static void write(EngineAssets assets, Path target) throws IOException {
        Path kernel = kernelFolder(assets);
        try (var archive = new CpioArchiveOutputStream(new BufferedOutputStream(Files.newOutputStream(target)))) {
            add(
                    archive,
                    "init",
                    CpioConstants.C_ISREG,
                    Files.readAllBytes(assets.agent().path()));
            add(archive, "modules", CpioConstants.C_ISDIR, new byte[0]);
            int position = 100;
            for (String module : Files.readAllLines(kernel.resolve("boot.order"))) {
                byte[] content = Files.readAllBytes(kernel.resolve("modules").resolve(module));
                add(archive, "modules/" + position++ + "-" + module, CpioConstants.C_ISREG, content);
            }
        }
    }

    private static void add(CpioArchiveOutputStream archive, String name, int type, byte[] content) throws IOException {
        CpioArchiveEntry entry = new CpioArchiveEntry(name, content.length);
        entry.setMode(type | 0755);
        archive.putArchiveEntry(entry);
        archive.write(content);
        archive.closeArchiveEntry();
    }
}
