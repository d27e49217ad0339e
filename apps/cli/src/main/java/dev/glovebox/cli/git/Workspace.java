package dev.glovebox.cli.git;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.client.Content;
import dev.glovebox.client.Sandbox;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.commons.io.output.ThresholdingOutputStream;

/** The guest's folder with the repository. */
interface Workspace {
    String PATH = RepositoryUpload.WORKSPACE;
    Duration PATIENCE = Duration.ofMinutes(10);
    int LONGEST_ANSWER = 1 << 20;

    void extract(Content tar) throws IOException;

    /** Runs a program in the folder, and gives its exit code. */
    int run(List<String> argv, OutputStream stdout, OutputStream stderr) throws IOException;

    static Workspace of(Sandbox sandbox) {
        return new Workspace() {
            @Override
            public void extract(Content tar) {
                sandbox.files().extract(PATH, tar);
            }

            @Override
            public int run(List<String> argv, OutputStream stdout, OutputStream stderr) {
                return sandbox.run(CommandSpec.of(argv).withWorkdir(PATH).withTimeout(PATIENCE), stdout, stderr)
                        .code();
            }
        };
    }

    /** Runs an action of {@code repository.sh}, and gives the lines that it prints. */
    default List<String> ask(List<String> arguments) throws IOException {
        var answer = new ByteArrayOutputStream();
        stream(arguments, answer, LONGEST_ANSWER);
        return answer.toString(UTF_8).lines().toList();
    }

    /** Runs an action, and ends it once it has printed too much. */
    default void stream(List<String> arguments, OutputStream out, int mostBytes) throws IOException {
        List<String> argv = new ArrayList<>(List.of("/bin/sh", "-c"));
        try (InputStream script = Objects.requireNonNull(Workspace.class.getResourceAsStream("repository.sh"))) {
            argv.add(new String(script.readAllBytes(), UTF_8));
        }
        argv.add("glovebox");
        argv.addAll(arguments);
        var errors = new ByteArrayOutputStream();
        int code = run(argv, atMost(mostBytes, out), atMost(LONGEST_ANSWER, errors));
        if (code != 0) {
            List<String> lines = errors.toString(UTF_8).strip().lines().toList();
            String last = String.join("; ", lines.subList(Math.max(0, lines.size() - 2), lines.size()));
            throw Errors.guestFailed(
                    switch (code) {
                        case 124 -> "git did not end within %d minutes in the sandbox.".formatted(PATIENCE.toMinutes());
                        case 127 -> "The sandbox's image has no git. Use one that has.";
                        default ->
                            "git failed in the sandbox: %s."
                                    .formatted(SafeText.line(last.substring(0, Math.min(500, last.length()))));
                    });
        }
    }

    private static OutputStream atMost(int bytes, OutputStream out) {
        return new ThresholdingOutputStream(
                bytes,
                _ -> {
                    throw Errors.tooLarge("The sandbox sent more than " + Sizes.format(bytes) + ".");
                },
                _ -> out);
    }
}
