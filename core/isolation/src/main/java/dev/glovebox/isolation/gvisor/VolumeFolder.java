package dev.glovebox.isolation.gvisor;

import dev.glovebox.api.Sizes;
import dev.glovebox.isolation.jail.Folders;
import dev.glovebox.isolation.jail.Jail;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;

/** A volume's storage: its files as plain files of the host, and beside them its size. */
record VolumeFolder(Path storage) {
    Path files() {
        return storage.resolve("files");
    }

    void create(long size) throws IOException {
        Files.setPosixFilePermissions(Files.createDirectories(files()), PosixFilePermissions.fromString("rwxrwxrwx"));
        Jail.own(files());
        Files.writeString(
                storage.resolve("size"), Long.toString(size), StandardOpenOption.CREATE_NEW, StandardOpenOption.SYNC);
    }

    long size() throws IOException {
        return Long.parseLong(Files.readString(storage.resolve("size")).strip());
    }

    /**
     * The use of the host's disk that shows an engine to have got past the {@link VolumeGuard}. It allows for a file
     * system that rounds up or allocates ahead, and for a volume that is over its size already.
     */
    long quota() throws IOException {
        return 2 * Math.max(size(), Folders.allocated(files())) + 64 * Sizes.MIB;
    }
}
