package dev.glovebox.tests.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** A real terminal with one pane: a tmux server on a socket of its own. Closing it hangs up on what runs there. */
public final class Tmux implements AutoCloseable {
    private final Path folder;
    private final int columns;
    private final int rows;
    private boolean running;

    public Tmux(Path parent, int columns, int rows) throws IOException {
        this.folder = Files.createTempDirectory(parent, "t");
        this.columns = columns;
        this.rows = rows;
    }

    /** Starts the command in its folder and environment. When it ends, the pane shows {@code [exit N]} and stays. */
    public void run(ProcessBuilder command) throws IOException {
        String line = command.command().stream()
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" "));
        Path script =
                Files.writeString(folder.resolve("run"), "trap : INT\n" + line + "\necho \"[exit $?]\"\nexec cat\n");
        Path settings = Files.writeString(folder.resolve("conf"), "set -g status off\nset -g history-limit 50000\n");
        ProcessBuilder server = tmux(
                        "-f",
                        "" + settings,
                        "new-session",
                        "-d",
                        "-x",
                        "" + columns,
                        "-y",
                        "" + rows,
                        "sh",
                        "" + script)
                .directory(command.directory());
        server.environment().clear();
        server.environment().putAll(command.environment());
        server.environment().remove("TMUX");
        finish(server);
        running = true;
    }

    /** What the pane shows, a line for each row. */
    public String screen() {
        return call("capture-pane", "-p");
    }

    /** The same with its colours and styles, as escape sequences. */
    public String styledScreen() {
        return call("capture-pane", "-p", "-e");
    }

    /** What has scrolled off, and then the screen. */
    public String history() {
        return call("capture-pane", "-p", "-S", "-");
    }

    /** Expands one of tmux's formats, such as {@code #{pane_title}}. */
    public String format(String format) {
        return call("display-message", "-p", format).strip();
    }

    public void type(String text) {
        call("send-keys", "-l", "--", text);
    }

    /** Keys by tmux's names, such as {@code Enter} and {@code C-]}. */
    public void press(String... keys) {
        for (String key : keys) {
            call("send-keys", key);
        }
    }

    public void paste(String text) {
        call("set-buffer", "--", text, ";", "paste-buffer", "-p");
    }

    public void resize(int newColumns, int newRows) {
        call("resize-window", "-x", "" + newColumns, "-y", "" + newRows);
    }

    public void await(String text) {
        until(() -> assertThat(screen()).contains(text));
    }

    public void awaitGone(String text) {
        until(() -> assertThat(screen()).doesNotContain(text));
    }

    public void until(ThrowingRunnable assertion) {
        Awaitility.await()
                .atMost(TestDaemon.PATIENCE)
                .pollInterval(Duration.ofMillis(50))
                .untilAsserted(assertion);
    }

    @Override
    public void close() {
        if (running) {
            running = false;
            call("kill-server");
        }
    }

    @CanIgnoreReturnValue
    private String call(String... arguments) {
        return finish(tmux(arguments));
    }

    private ProcessBuilder tmux(String... arguments) {
        List<String> line = new ArrayList<>(List.of("tmux", "-u", "-S", folder + "/s"));
        line.addAll(List.of(arguments));
        return new ProcessBuilder(line).redirectErrorStream(true);
    }

    @CanIgnoreReturnValue
    private static String finish(ProcessBuilder builder) {
        try {
            Process process = builder.start();
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            assertThat(process.waitFor())
                    .as("%s: %s", builder.command(), output)
                    .isZero();
            return output;
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(e);
        }
    }
}
