package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.support.Errors;
import dev.glovebox.policy.yaml.Yaml;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Reads presets and the repository's file. Both have the version 1. */
final class YamlFiles {
    private static final int LARGEST = 256 * 1024;

    private YamlFiles() {}

    static Yaml read(Path file, List<String> keys) {
        if (!Files.isRegularFile(file)) {
            throw Errors.invalid("%s is not a file. Replace it with one, or remove it.", file);
        }
        try (InputStream content = Files.newInputStream(file)) {
            byte[] bytes = content.readNBytes(LARGEST + 1);
            if (bytes.length > LARGEST) {
                throw Errors.tooLarge(file + " is larger than the limit of 256KiB. Move long scripts out of it.");
            }
            return parse(file.toString(), new String(bytes, UTF_8), keys);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Yaml parse(String document, String text, List<String> keys) {
        Yaml root = Yaml.parse(document, text);
        // The version comes first: a later one may have keys that this one does not know.
        root.get("version").filter(version -> !version.text().equals("1")).ifPresent(version -> {
            throw version.error("this Glovebox reads version 1 of this file. Upgrade it, or write 'version: 1'.");
        });
        return root.only(keys);
    }
}
