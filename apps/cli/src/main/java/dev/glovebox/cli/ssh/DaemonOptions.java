package dev.glovebox.cli.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.FileErrors;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.wire.Home;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The daemon and the key with which {@code ssh-config} ran, for an editor that lacks the shell's variables. */
final class DaemonOptions {
    static final String KEY = "GLOVEBOX_API_KEY";
    private static final String HOME = "GLOVEBOX_HOME";
    private static final String URL = "GLOVEBOX_URL";
    private static final String CA_FILE = "GLOVEBOX_CA_FILE";

    @Option(names = "--home", paramLabel = "DIR", description = "In place of GLOVEBOX_HOME.")
    @Nullable
    String home;

    @Option(names = "--url", paramLabel = "URL", description = "In place of GLOVEBOX_URL.")
    @Nullable
    String url;

    @Option(names = "--ca-file", paramLabel = "FILE", description = "In place of GLOVEBOX_CA_FILE.")
    @Nullable
    String caFile;

    @Option(names = "--key-file", paramLabel = "FILE", description = "Holds the key, in place of GLOVEBOX_API_KEY.")
    @Nullable
    Path keyFile;

    /** The options that stand for these variables. */
    static List<String> arguments(Map<String, String> environment, Path keyFile) {
        List<String> words =
                new ArrayList<>(List.of(isSet(environment, URL) ? "--url" : "--home", daemon(environment)));
        if (isSet(environment, CA_FILE)) {
            words.addAll(List.of(
                    "--ca-file",
                    Path.of(value(environment, CA_FILE)).toAbsolutePath().toString()));
        }
        if (isSet(environment, KEY)) {
            words.addAll(List.of("--key-file", keyFile.toString()));
        }
        return words;
    }

    /** The URL or the home that these variables lead to. */
    static String daemon(Map<String, String> environment) {
        return isSet(environment, URL)
                ? value(environment, URL)
                : Home.locate(environment).normalize().toString();
    }

    /**
     * The variables for a client. Those that are set win, so that ssh agrees with the other commands of its shell. If they
     * name another daemon, no option counts, so that each key goes only to its own.
     */
    Map<String, String> fillIn(Map<String, String> environment) {
        Map<String, String> all = new HashMap<>(environment);
        if (!isSet(environment, HOME) && !isSet(environment, URL) && !isSet(environment, KEY)) {
            fill(all, HOME, home);
            fill(all, URL, url);
        }
        if (daemon(all).equals(url != null ? url : home)) {
            fill(all, CA_FILE, caFile);
            if (keyFile != null && !isSet(all, KEY)) {
                all.put(KEY, key(keyFile));
            }
        }
        return all;
    }

    /** A missing key is an error, since a client without one would act as the operator. */
    private static String key(Path file) {
        String why = file + " is empty";
        try {
            String key = new String(Files.readAllBytes(file), UTF_8).replace("\uFEFF", "");
            if (!key.isBlank()) {
                return key.strip();
            }
        } catch (IOException e) {
            why = FileErrors.describe(e);
        }
        throw Errors.unauthenticated(
                "There is no key: %s. Set GLOVEBOX_API_KEY, and run `glovebox ssh-config` again.".formatted(why));
    }

    private static void fill(Map<String, String> environment, String name, @Nullable String value) {
        if (value != null && !isSet(environment, name)) {
            environment.put(name, value);
        }
    }

    static boolean isSet(Map<String, String> environment, String name) {
        return !value(environment, name).isEmpty();
    }

    static String value(Map<String, String> environment, String name) {
        return environment.getOrDefault(name, "").strip();
    }
}
