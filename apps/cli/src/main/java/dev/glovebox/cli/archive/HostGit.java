package dev.glovebox.cli.archive;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.Content;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.apache.commons.io.function.IOBiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Runs this machine's git. A repository may come from anyone, so hooks, monitors and transports are off. Filters are
 * not: a command that reads the content of working files must not be given the repository's own settings.
 *
 * <p>Git's names are bytes, so input and output have one char for each byte. {@link #text} and {@link #raw} convert.
 *
 * @param deadline when a command that still runs is killed
 */
public record HostGit(
        Path folder,
        List<String> options,
        Map<String, String> environment,
        @Nullable Instant deadline) {
    private static final int MOST_ERROR_BYTES = 1000;

    /** Git ended with an error. The message is git's own, and is safe to show. */
    public static final class Failed extends IOException {
        private static final long serialVersionUID = 1;
        private final int code;

        Failed(int code, String message) {
            super(message);
            this.code = code;
        }
    }

    public static HostGit in(Path folder) {
        return new HostGit(folder, List.of(), Map.of(), null);
    }

    /** Names both folders, since the repository's settings could name any other as its working tree. */
    public static HostGit ofCheckout(Path root) {
        return in(root).with("--git-dir=" + root.resolve(".git"), "--work-tree=" + root);
    }

    public static boolean isCheckout(Path folder) {
        Path git = folder.resolve(".git");
        return Files.isRegularFile(git) || Files.exists(git.resolve("HEAD"));
    }

    /** The top of the checkout in which a folder lies. */
    public static @Nullable Path checkoutAround(Path folder) {
        Path root = folder;
        while (root != null && !isCheckout(root)) {
            root = root.getParent();
        }
        return root;
    }

    /** With more options before the command. */
    public HostGit with(String... more) {
        return new HostGit(
                folder, Stream.concat(options.stream(), Stream.of(more)).toList(), environment, deadline);
    }

    public HostGit withVariable(String name, String value) {
        Map<String, String> more = new HashMap<>(environment);
        more.put(name, value);
        return new HostGit(folder, options, more, deadline);
    }

    /** Also reads the objects in another folder. */
    public HostGit withObjectsOf(Path objects) {
        String quoted = objects.toString().replace("\\", "\\\\").replace("\"", "\\\"");
        return withVariable("GIT_ALTERNATE_OBJECT_DIRECTORIES", '"' + quoted + '"');
    }

    public HostGit until(Instant end) {
        return new HostGit(folder, options, environment, end);
    }

    public String run(String... arguments) throws IOException {
        return talk((out, _) -> new String(out.readAllBytes(), ISO_8859_1), arguments);
    }

    /** The answer without its line's end, or nothing if git says no with the exit code 1. */
    public Optional<String> ask(String... arguments) throws IOException {
        try {
            return Optional.of(run(arguments).replaceFirst("\n\\z", ""));
        } catch (Failed e) {
            if (e.code == 1) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** The output's records, which end with a NUL if there is a {@code -z}, and else with a line feed. */
    public List<String> list(String... arguments) throws IOException {
        return records(run(arguments), end(arguments));
    }

    /** The same, with records as the input. */
    public List<String> list(Collection<String> input, String... arguments) throws IOException {
        char end = end(arguments);
        return records(pipe(in -> in.write(joined(input, end)), arguments), end);
    }

    /** The output for this input. */
    public String pipe(Content input, String... arguments) throws IOException {
        return talk(
                (out, in) -> {
                    feed(input, in);
                    return new String(out.readAllBytes(), ISO_8859_1);
                },
                arguments);
    }

    /** Writes the output for these lines to a file. */
    public void save(Collection<String> input, Path file, String... arguments) throws IOException {
        talk(
                (out, in) -> {
                    feed(stream -> stream.write(joined(input, '\n')), in);
                    return Files.copy(out, file);
                },
                arguments);
    }

    /** Gives git's output and input to a reader, and closes both afterwards. */
    public <T> T talk(IOBiFunction<InputStream, OutputStream, T> reader, String... arguments) throws IOException {
        Process git = start(arguments);
        var errors = new AtomicReference<>("");
        Thread listener = Thread.ofPlatform().daemon().start(() -> errors.set(head(git.getErrorStream())));
        var late = new AtomicBoolean();
        Instant end = deadline;
        if (end != null) {
            Thread.ofPlatform().daemon().start(() -> killAt(end, git, late));
        }
        try {
            T result;
            try (InputStream out = git.getInputStream()) {
                result = reader.apply(out, git.getOutputStream());
                feed(_ -> {}, git.getOutputStream());
            } catch (IOException e) {
                throw late.get() ? tooSlow() : e;
            }
            int code = git.waitFor();
            listener.join();
            if (code != 0) {
                throw late.get() ? tooSlow() : new Failed(code, "git " + arguments[0] + " failed: " + errors.get());
            }
            return result;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IOException("git was interrupted", e);
        } finally {
            git.toHandle().destroyForcibly();
        }
    }

    public static String text(String raw) {
        return new String(raw.getBytes(ISO_8859_1), UTF_8);
    }

    public static String raw(String text) {
        return new String(text.getBytes(UTF_8), ISO_8859_1);
    }

    public static byte[] joined(Collection<String> records, char end) {
        return (records.isEmpty() ? "" : String.join(String.valueOf(end), records) + end).getBytes(ISO_8859_1);
    }

    private static char end(String[] arguments) {
        return List.of(arguments).contains("-z") ? '\0' : '\n';
    }

    private static List<String> records(String output, char end) {
        List<String> parts = List.of(output.split(String.valueOf(end), -1));
        return parts.subList(0, parts.size() - 1);
    }

    private Process start(String... arguments) {
        List<String> command = new ArrayList<>(
                List.of("git", "--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"));
        command.addAll(options);
        command.addAll(List.of(arguments));
        var builder = new ProcessBuilder(command).directory(folder.toFile());
        Map<String, String> variables = builder.environment();
        variables.keySet().removeIf(name -> name.startsWith("GIT_") && !name.startsWith("GIT_CONFIG"));
        // A partial clone would fetch what it lacks, with a transport command of the folder's choice.
        variables.putAll(Map.of("GIT_ALLOW_PROTOCOL", "", "GIT_NO_LAZY_FETCH", "1", "GIT_OPTIONAL_LOCKS", "0"));
        variables.put("GIT_NO_REPLACE_OBJECTS", "1");
        variables.putAll(environment);
        try {
            return builder.start();
        } catch (IOException e) {
            throw Errors.invalid(e, "This needs git on this machine. Install it, or copy files with `glovebox cp`.");
        }
    }

    private static void feed(Content input, OutputStream in) {
        Thread.ofPlatform().daemon().start(() -> {
            try (in) {
                input.writeTo(in);
            } catch (IOException e) {
                // Git has ended early, and its exit code tells why.
            }
        });
    }

    /** Git's errors may quote the folder's files, with their escape codes. */
    private static String head(InputStream errors) {
        try (errors) {
            String head = new String(errors.readNBytes(MOST_ERROR_BYTES), UTF_8);
            errors.transferTo(OutputStream.nullOutputStream());
            return SafeText.line(head.strip().replace("\n", "; "));
        } catch (IOException e) {
            return "";
        }
    }

    private static void killAt(Instant end, Process git, AtomicBoolean late) {
        try {
            if (!git.waitFor(Duration.between(Instant.now(), end))) {
                late.set(true);
                git.toHandle().destroyForcibly();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static Failed tooSlow() {
        return new Failed(-1, "git took too long");
    }
}
