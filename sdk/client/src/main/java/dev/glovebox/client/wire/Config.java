package dev.glovebox.client.wire;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A home's settings for clients. The daemon never reads them. */
public record Config(int format, List<Isolation> isolation) {
    private static final int FORMAT = 1;
    private static final String FILE = "config.json";

    public static Config of(List<Isolation> isolation) {
        return new Config(FORMAT, isolation);
    }

    public static Config load(Path home) {
        Path file = home.resolve(FILE);
        try {
            if (!Files.exists(file)) {
                return of(List.of());
            }
            Config config = Json.read(Files.readAllBytes(file), Config.class);
            if (config.format > FORMAT) {
                throw new IOException("A later release of Glovebox wrote it.");
            }
            return config;
        } catch (IOException | GloveboxException e) {
            throw Errors.invalid(
                    e, "Cannot read %s: %s Write it anew with `glovebox config set`.".formatted(file, e.getMessage()));
        }
    }

    public void save(Path home) throws IOException {
        Home.create(home);
        DurableFiles.replace(home.resolve(FILE), Json.writeIndented(this));
    }
}
