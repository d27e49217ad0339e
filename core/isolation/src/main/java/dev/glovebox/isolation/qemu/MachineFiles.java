package dev.glovebox.isolation.qemu;

import com.google.common.io.MoreFiles;
import dev.glovebox.api.Ids;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.isolation.jail.Jail;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A machine's folder. The engine reads {@code files/}, and writes to those of them that are also linked into {@code
 * scratch/}. The daemon opens nothing through {@code scratch/}, where the engine could have put a symbolic link.
 */
record MachineFiles(Path folder) {
    /** The file that the engine maps as the guest's memory. */
    static final String MEMORY = "memory";

    static MachineFiles create(Path folder) throws IOException {
        MachineFiles made = new MachineFiles(folder);
        Files.setPosixFilePermissions(Files.createDirectories(folder), PosixFilePermissions.fromString("rwx------"));
        for (Path part : List.of(made.files(), made.scratch(), made.sockets())) {
            Files.setPosixFilePermissions(Files.createDirectory(part), PosixFilePermissions.fromString("rwxr-xr-x"));
        }
        return made;
    }

    Path files() {
        return folder.resolve("files");
    }

    Path scratch() {
        return folder.resolve("scratch");
    }

    Path sockets() {
        return folder.resolve("sockets");
    }

    Path file(String name) {
        return files().resolve(name);
    }

    /** Lets any engine that is given this file read it, whatever the umask. */
    static void share(Path file) throws IOException {
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
    }

    static void link(List<String> names, Path from, Path to) throws IOException {
        for (String name : names) {
            Files.createLink(to.resolve(name), from.resolve(name));
        }
    }

    /** Lets the engine write to a file. */
    void lend(String name) throws IOException {
        share(file(name));
        Jail.own(file(name));
        Files.createLink(scratch().resolve(name), file(name));
    }

    /** Makes an empty disk layer that the engine may write to, and gives its name. */
    String newLayer(String blank) throws IOException {
        String name = Ids.next() + ".qcow2";
        Files.copy(file(blank), file(name));
        lend(name);
        return name;
    }

    /** Waits until the manifest would be found after a crash of the host, with its new top layer. */
    void sync(VmManifest manifest) throws IOException {
        Path level = folder.resolve("..");
        for (Path part : List.of(
                file(manifest.disk().getLast()),
                files(),
                folder.resolve(VmManifest.FILE),
                folder,
                level,
                level.resolve(".."))) {
            DurableFiles.sync(part);
        }
    }

    /** Links a dead machine's disk into an empty folder, as a capture, and says when it was last written to. */
    Instant salvage(Path capture) throws IOException {
        VmManifest disk = VmManifest.read(folder).withoutMemory();
        link(disk.files(), files(), capture);
        disk.withSizesIn(capture).write(capture);
        return Instant.ofEpochMilli(disk.disk().stream()
                .mapToLong(layer -> file(layer).toFile().lastModified())
                .max()
                .orElseThrow());
    }

    /** Deletes the files that the manifest does not name, and takes back all that were lent but the top layer. */
    void prune(VmManifest manifest, String top) throws IOException {
        Set<String> kept = new HashSet<>(manifest.files());
        kept.addAll(manifest.memory().files());
        kept.add(MEMORY);
        for (Path file : MoreFiles.listFiles(files())) {
            String name = file.getFileName().toString();
            if (!name.equals(top)) {
                Files.deleteIfExists(scratch().resolve(name));
            }
            if (!kept.contains(name)) {
                Files.delete(file);
            }
        }
    }
}
