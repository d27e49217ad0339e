package dev.glovebox.isolation.gvisor;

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

    /** The most that the files may take. A volume that is over its size can still be opened, to delete some. */
    long quota() throws IOException {
        long size = Long.parseLong(Files.readString(storage.resolve("size")).strip());
        return Math.max(size, Folders.allocated(files()));
    }
}
