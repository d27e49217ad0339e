package dev.glovebox.isolation.assets;

import dev.glovebox.api.FileErrors;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Progress;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.Asset;
import dev.glovebox.isolation.jail.Folders;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** What one user has built from recipes, shared by all of that user's homes. build.sh locks it and writes to it. */
record Cache(Path folder) {
    private static final String STEP = "glovebox: ";

    static Path defaultFolder() {
        return variable("GLOVEBOX_CACHE")
                .orElseGet(() -> variable("XDG_CACHE_HOME")
                        .orElseGet(() -> variable("HOME")
                                .orElseGet(() -> Path.of(System.getProperty("user.home")))
                                .resolve(".cache"))
                        .resolve("glovebox"));
    }

    private static Optional<Path> variable(String name) {
        return Optional.ofNullable(System.getenv(name))
                .filter(value -> !value.isEmpty())
                .map(Path::of);
    }

    Optional<Asset> find(Recipe recipe) {
        Path entry = folder.resolve("assets").resolve(recipe.key());
        try {
            return Optional.of(new Asset(Files.readString(entry.resolve("hash")).strip(), entry.resolve("content")));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (IOException e) {
            throw unusable(e);
        }
    }

    /** Runs a recipe, or waits for whoever is running it already. */
    Asset build(Recipe recipe, Progress progress) {
        try {
            Path scripts = Files.createTempDirectory(Files.createDirectories(folder), "recipes");
            try {
                Recipe.unpackAll(scripts);
                run(scripts.resolve("build.sh"), recipe, progress);
            } finally {
                Folders.delete(scripts);
            }
        } catch (IOException e) {
            throw unusable(e);
        }
        return find(recipe).orElseThrow();
    }

    private void run(Path script, Recipe recipe, Progress progress) throws IOException {
        ProcessBuilder builder = new ProcessBuilder("bash", script.toString(), recipe.toString())
                .directory(folder.toFile())
                .redirectOutput(ProcessBuilder.Redirect.DISCARD);
        builder.environment().put("GLOVEBOX_CACHE", folder.toString());
        Process build = builder.start();
        build.getOutputStream().close();
        List<String> complaint = new ArrayList<>();
        try (BufferedReader lines = build.errorReader(StandardCharsets.UTF_8)) {
            for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                if (line.startsWith(STEP)) {
                    progress.step(line.substring(STEP.length()));
                } else {
                    complaint.add(line);
                }
            }
            int status = build.onExit().join().exitValue();
            if (status != 0) {
                throw Errors.engineFailed(
                        complaint.isEmpty()
                                ? "Building %s was cut short (status %d). Try again.".formatted(recipe, status)
                                : String.join("\n", complaint));
            }
        } finally {
            build.descendants().forEach(ProcessHandle::destroy);
            build.destroy();
        }
    }

    private GloveboxException unusable(IOException cause) {
        return Errors.internal(
                cause,
                "The cache %s cannot be used: %s. Set GLOVEBOX_CACHE to a folder that you can write to."
                        .formatted(folder, FileErrors.describe(cause)));
    }
}
