package dev.glovebox.cli.commands.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.Exit;
import dev.glovebox.api.FileErrors;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.cli.terminal.Tty;
import dev.glovebox.cli.terminal.Unattended;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.regex.Pattern;

/**
 * Prints a guest's output in whole lines. On a terminal, and behind a prefix, its control characters are escaped, so
 * that it cannot hide or imitate the report that follows. Anywhere else it is exact.
 */
final class Transcript {
    private static final int LONGEST_LINE = 64 * 1024;
    private static final Pattern COLOUR_OR_CR = Pattern.compile("\\e\\[[0-9;]*m|\\r$");

    private final Unattended output;
    private final String prefix;
    private final Lines stdout;
    private final Lines stderr;
    private boolean cut;

    /** The guest's stdout goes to {@code results}, and its stderr to ours. */
    Transcript(Unattended output, OutputStream results, String prefix) {
        this.output = output;
        this.prefix = prefix;
        this.stdout = new Lines(results);
        this.stderr = new Lines(Output.STDERR);
    }

    /** Reads to the end even if nothing can be printed, since the work must still come home. */
    Exit copy(Command command) {
        while (true) {
            switch (command.next()) {
                case CommandEvent.Stdout(byte[] bytes) -> stdout.add(bytes);
                case CommandEvent.Stderr(byte[] bytes) -> stderr.add(bytes);
                case CommandEvent.Skipped(long bytes) ->
                    output.note(prefix + Sizes.format(bytes) + " of output are no longer kept.");
                case CommandEvent.Idle() -> {}
                case CommandEvent.Ended(Exit exit) -> {
                    stdout.flush();
                    stderr.flush();
                    return exit;
                }
            }
        }
    }

    private final class Lines {
        private final OutputStream target;
        private final boolean exact;
        private final ByteArrayOutputStream line = new ByteArrayOutputStream();

        Lines(OutputStream target) {
            this.target = target;
            this.exact = prefix.isEmpty() && !(target.equals(Output.STDOUT) ? Tty.isOutput() : Tty.isError());
        }

        void add(byte[] bytes) {
            if (exact) {
                write(bytes);
                return;
            }
            for (byte next : bytes) {
                boolean startsCharacter = (next & 0xc0) != 0x80;
                if (next == '\n' || line.size() >= LONGEST_LINE + (startsCharacter ? 0 : 3)) {
                    print();
                }
                if (next != '\n') {
                    line.write(next);
                }
            }
        }

        void flush() {
            if (line.size() > 0) {
                print();
            }
        }

        private void print() {
            String text =
                    SafeText.block(COLOUR_OR_CR.matcher(line.toString(UTF_8)).replaceAll(""));
            line.reset();
            write((prefix + text + "\n").getBytes(UTF_8));
        }

        private void write(byte[] bytes) {
            try {
                output.print(target, bytes);
            } catch (IOException e) {
                if (!cut) {
                    output.note(prefix + "No more output is printed, and the work goes on. " + FileErrors.describe(e)
                            + ".");
                }
                cut = true;
            }
        }
    }
}
