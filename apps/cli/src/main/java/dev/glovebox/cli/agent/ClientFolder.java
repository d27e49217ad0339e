package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Ids;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.client.wire.Home;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import java.util.Objects;

/** The folder {@code agents} in this client's home, wherever the daemon is. It holds locks, and one random value. */
record ClientFolder(Path path) {
    static ClientFolder of(Map<String, String> environment) {
        return new ClientFolder(Home.locate(environment).resolve("agents"));
    }

    /** Waits for other processes. The notice runs first if that takes any time. Close the result to unlock. */
    Closeable lock(String name, boolean shared, Runnable notice) throws IOException {
        FileChannel file = FileChannel.open(
                file(name + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE);
        try {
            if (file.tryLock(0, Long.MAX_VALUE, shared) == null) {
                notice.run();
                file.lock(0, Long.MAX_VALUE, shared);
            }
            return file;
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    /** A value that no guest knows, and that stays the same. */
    byte[] salt() {
        try (Closeable _ = lock("salt", false, () -> {})) {
            Path file = file("salt");
            if (!Files.exists(file) || Files.size(file) == 0) {
                DurableFiles.replace(file, (Ids.next() + Ids.next()).getBytes(UTF_8));
            }
            return Files.readAllBytes(file);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Path file(String name) throws IOException {
        Home.create(Objects.requireNonNull(path.getParent()));
        return Files.createDirectories(path).resolve(name);
    }
}
