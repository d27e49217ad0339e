package dev.glovebox.cli.git;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.client.Content;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A repository in {@code host} with the files a and b, and the folder {@code guest} as a sandbox's workspace. */
abstract class GitFixture {
    private static final String HELPERS = """
            commit() { echo "${2:-$1}" >"$1"; git add -f "$1"; git commit -qm "$1"; }
            new() { git init -q -b main "$@"; cd "$1"; git config user.name Ada; git config user.email ada@example.com; }
            """;

    @TempDir
    Path folder;

    Path host;

    final Workspace workspace = new Workspace() {
        @Override
        public void extract(Content tar) throws IOException {
            try (OutputStream out = Files.newOutputStream(folder.resolve("sent.tar"))) {
                tar.writeTo(out);
            }
            guest("tar xf ../sent.tar");
        }

        @Override
        public int run(List<String> argv, OutputStream stdout, OutputStream stderr) throws IOException {
            Path errors = folder.resolve("errors");
            Process process = builder(argv, folder.resolve("guest"))
                    .redirectError(errors.toFile())
                    .start();
            process.getInputStream().transferTo(stdout);
            int code = process.onExit().join().exitValue();
            Files.copy(errors, stderr);
            return code;
        }
    };

    @BeforeEach
    void makeRepository() throws IOException {
        folder = folder.toRealPath();
        host = folder.resolve("host");
        sh(folder, "mkdir guest; new host; echo b >b; git add b; commit a");
    }

    String host(String script) throws IOException {
        return sh(host, script);
    }

    String guest(String script) throws IOException {
        return sh(folder.resolve("guest"), script);
    }

    String sh(Path where, String script) throws IOException {
        Path errors = folder.resolve("script-errors");
        Process process = builder(List.of("sh", "-ec", HELPERS + script), where)
                .redirectError(errors.toFile())
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.onExit().join().exitValue())
                .as("%s%n%s%s", script, output, Files.readString(errors))
                .isZero();
        return output.stripTrailing();
    }

    /** Gives the notes. */
    String send(String... include) throws IOException {
        List<Path> paths = Stream.of(include).map(host::resolve).toList();
        try (var upload = RepositoryUpload.prepare(Checkout.find(host), paths)) {
            return String.join("\n", upload.send(workspace));
        }
    }

    Homecoming bring() throws IOException {
        return returnFrom(workspace).bring(ArrivalLimits.USUAL);
    }

    boolean isHome() throws IOException {
        return returnFrom(workspace).isHome();
    }

    WorkReturn returnFrom(Workspace source) throws IOException {
        return new WorkReturn(source, Checkout.find(host), "id", "fix");
    }

    /** Every name and every file's content below a folder. */
    String contentOf(Path top) throws IOException {
        return sh(top, "find . -type d | sort; find . -type f -exec cksum {} + | sort -k 3");
    }

    /** Gives the host the submodule lib, which has the submodule deep. */
    void addSubmodules() throws IOException {
        sh(folder, """
                (new deep; commit d)
                (new lib; commit l; git submodule -q add ../deep; git commit -qm deep)
                cd host; git submodule -q add ../lib; git submodule -q update --init --recursive; git commit -qm lib
                """);
    }

    /** With a git that has reftable, {@code GIT_DEFAULT_REF_FORMAT=reftable} runs these tests on it. */
    private ProcessBuilder builder(List<String> argv, Path where) {
        var builder = new ProcessBuilder(argv).directory(where.toFile());
        builder.environment().keySet().removeIf(name -> !name.matches("PATH|GIT_DEFAULT_REF_FORMAT"));
        builder.environment()
                .putAll(Map.of(
                        "HOME", folder.toString(),
                        "GIT_CONFIG_NOSYSTEM", "1",
                        "GIT_EDITOR", "true",
                        "GIT_CONFIG_COUNT", "1",
                        "GIT_CONFIG_KEY_0", "protocol.file.allow",
                        "GIT_CONFIG_VALUE_0", "always"));
        return builder;
    }
}
