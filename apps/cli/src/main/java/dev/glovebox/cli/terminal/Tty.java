package dev.glovebox.cli.terminal;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.TerminalSize;
import java.io.Closeable;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Optional;
import org.jline.terminal.Attributes;
import org.jline.terminal.Attributes.ControlChar;
import org.jline.terminal.Attributes.InputFlag;
import org.jline.terminal.Attributes.LocalFlag;
import org.jline.terminal.Attributes.OutputFlag;
import org.jline.terminal.Size;
import org.jline.terminal.Terminal;
import org.jline.terminal.TerminalBuilder;
import org.jline.terminal.impl.ffm.FfmTerminalProvider;
import org.jline.terminal.spi.SystemStream;
import org.jspecify.annotations.Nullable;

/** The terminal that this process runs on. Its modes are restored when it is closed, and when the JVM shuts down. */
public final class Tty implements Closeable {
    public static final TerminalSize DEFAULT_SIZE = new TerminalSize(80, 24);

    /** JLine allows one for each process. */
    @GuardedBy("Tty.class")
    private static @Nullable Terminal system;

    private final Terminal terminal;
    private final Attributes original;

    @GuardedBy("this")
    private boolean closed;

    private Tty(Terminal terminal) {
        this.terminal = terminal;
        this.original = terminal.getAttributes();
    }

    public static boolean isInput() {
        return new FfmTerminalProvider().isSystemStream(SystemStream.Input);
    }

    public static boolean isOutput() {
        return new FfmTerminalProvider().isSystemStream(SystemStream.Output);
    }

    public static boolean isError() {
        return new FfmTerminalProvider().isSystemStream(SystemStream.Error);
    }

    static synchronized Optional<Tty> open() throws IOException {
        if (!isInput() || !(isOutput() || isError())) {
            return Optional.empty();
        }
        if (system == null) {
            system = TerminalBuilder.builder()
                    .system(true)
                    .provider("ffm")
                    .type("ansi") // Only modes and size are used, so nothing need be looked up or asked of the
                    // terminal.
                    .dumb(false)
                    .nativeSignals(false)
                    .graphemeCluster(false)
                    .paused(true)
                    .build();
        }
        var tty = new Tty(system);
        Runtime.getRuntime().addShutdownHook(new Thread(tty::close));
        return Optional.of(tty);
    }

    TerminalSize size() {
        Size size = terminal.getSize();
        return size.getColumns() > 0 && size.getRows() > 0
                ? new TerminalSize(size.getColumns(), size.getRows())
                : DEFAULT_SIZE;
    }

    /** In raw mode every key, Ctrl-C too, is passed on as it is typed, and output is shown as it is. */
    synchronized void raw(boolean raw) {
        var modes = new Attributes(original);
        if (raw) {
            modes.setLocalFlags(EnumSet.of(LocalFlag.ICANON, LocalFlag.ECHO, LocalFlag.ISIG, LocalFlag.IEXTEN), false);
            modes.setInputFlags(EnumSet.of(InputFlag.IXON, InputFlag.ICRNL, InputFlag.INLCR, InputFlag.BRKINT), false);
            modes.setOutputFlag(OutputFlag.OPOST, false);
            modes.setControlChar(ControlChar.VMIN, 1);
            modes.setControlChar(ControlChar.VTIME, 0);
        }
        if (!closed) {
            terminal.setAttributes(modes);
        }
    }

    /** Keys are read one by one and not shown, and so is a line that was begun. Ctrl-C still works. */
    synchronized void unbuffered() {
        var modes = new Attributes(original);
        modes.setLocalFlags(EnumSet.of(LocalFlag.ICANON, LocalFlag.ECHO), false);
        modes.setControlChar(ControlChar.VMIN, 1);
        modes.setControlChar(ControlChar.VTIME, 0);
        if (!closed) {
            terminal.setAttributes(modes);
        }
    }

    @Override
    public synchronized void close() {
        raw(false);
        closed = true;
    }
}
