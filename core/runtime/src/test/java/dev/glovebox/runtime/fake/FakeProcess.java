package dev.glovebox.runtime.fake;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.Exit;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** One run of a {@link Program}. All of its output is kept, so writing never waits for a reader. */
public final class FakeProcess {
    private static final int LONGEST_CHUNK = 32 << 10;

    private final FakeGuest guest;
    private final int pid;
    private final Launch launch;
    private final boolean restored;
    private final Map<String, String> memory;
    private final Pipe stdin = new Pipe();
    private final Thread thread = Thread.ofVirtual().unstarted(this::run);

    @GuardedBy("this")
    private final List<Chunk> output;

    @GuardedBy("this")
    private @Nullable Exit exit;

    record Launch(List<String> argv, Map<String, String> env, String user, String workdir, boolean stdin, Instant at) {}

    /** A piece of stdout or stderr, with one character for each byte. */
    record Chunk(int tag, String bytes) {}

    /** What a capture holds of a process. */
    record Saved(
            int pid,
            Launch launch,
            Map<String, String> memory,
            List<Chunk> output,
            @Nullable Exit exit) {}

    FakeProcess(FakeGuest guest, Saved state, boolean restored) {
        this.guest = guest;
        this.restored = restored;
        pid = state.pid();
        launch = state.launch();
        memory = new ConcurrentHashMap<>(state.memory());
        output = new ArrayList<>(state.output());
        exit = state.exit();
        if (!launch.stdin()) {
            stdin.end();
        }
    }

    public int pid() {
        return pid;
    }

    public List<String> argv() {
        return launch.argv();
    }

    public Map<String, String> env() {
        return launch.env();
    }

    public String user() {
        return launch.user();
    }

    public String workdir() {
        return launch.workdir();
    }

    public FakeGuest guest() {
        return guest;
    }

    /** Whether it was started in another machine, before a capture. */
    public boolean restored() {
        return restored;
    }

    /** Each machine that is restored from a capture gets a copy of this. */
    public Map<String, String> memory() {
        return memory;
    }

    public InputStream stdin() {
        return stdin;
    }

    /** The next line of stdin, or null at its end. */
    public @Nullable String readLine() throws IOException {
        var line = new ByteArrayOutputStream();
        for (int octet = stdin.read(); octet != '\n'; octet = stdin.read()) {
            if (octet < 0) {
                return line.size() == 0 ? null : line.toString(UTF_8);
            }
            line.write(octet);
        }
        return line.toString(UTF_8);
    }

    public void print(String text) {
        append(Wire.BYTES, text);
    }

    public void println(String line) {
        print(line + "\n");
    }

    public void printError(String text) {
        append(Wire.STDERR, text);
    }

    /** Opens a TCP connection, which the host's proxy takes. */
    public Duplex dial(String host, int port) {
        return guest.session().dial(host, port);
    }

    public synchronized boolean isRunning() {
        return exit == null;
    }

    /** Ends it from outside its program, unless it has ended. */
    public synchronized void end(Exit how) {
        if (exit == null) {
            exit = how;
            thread.interrupt();
            notifyAll();
        }
    }

    void kill(int signal) {
        end(new Exit(128 + signal, Exit.Reason.SIGNALLED));
    }

    synchronized void begin() {
        if (exit == null && thread.getState() == Thread.State.NEW) {
            thread.start();
        }
    }

    Pipe stdinPipe() {
        return stdin;
    }

    synchronized Saved save() {
        return new Saved(pid, launch, Map.copyOf(memory), List.copyOf(output), exit);
    }

    /** The chunk with this index, once there is one, or null if the process ends first. */
    synchronized @Nullable Chunk awaitChunk(int index) throws InterruptedException {
        while (index >= output.size() && exit == null) {
            wait();
        }
        return index < output.size() ? output.get(index) : null;
    }

    private synchronized void append(int tag, String text) {
        if (exit == null && !text.isEmpty()) {
            Splitter.fixedLength(LONGEST_CHUNK)
                    .split(new String(text.getBytes(UTF_8), ISO_8859_1))
                    .forEach(bytes -> output.add(new Chunk(tag, bytes)));
            notifyAll();
        }
    }

    private void run() {
        int code = 1;
        try {
            code = guest.host().program(argv().getFirst()).orElseThrow().run(this);
        } catch (Exception | AssertionError e) {
            printError(e + "\n");
        }
        end(new Exit(code, Exit.Reason.EXITED));
    }
}
