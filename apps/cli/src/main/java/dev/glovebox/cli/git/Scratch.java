package dev.glovebox.cli.git;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;

/** A private folder that goes when it is closed, or when the command is interrupted. */
record Scratch(Path folder, Thread onInterrupt) implements AutoCloseable {
    static Scratch create() throws IOException {
        return of(Files.createTempDirectory("glovebox-git"));
    }

    static Scratch of(Path folder) {
        var hook = new Thread(() -> FileUtils.deleteQuietly(folder.toFile()));
        Runtime.getRuntime().addShutdownHook(hook);
        return new Scratch(folder, hook);
    }

    @Override
    public void close() {
        FileUtils.deleteQuietly(folder.toFile());
        try {
            Runtime.getRuntime().removeShutdownHook(onInterrupt);
        } catch (IllegalStateException e) {
            // The hook is running.
        }
    }
}
