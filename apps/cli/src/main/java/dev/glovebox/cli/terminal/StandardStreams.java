package dev.glovebox.cli.terminal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** This process's streams while a guest's command prints to them. Glovebox can interrupt with a note or a question. */
final class StandardStreams implements Closeable {

    private static final Duration RETRY = Duration.ofMillis(20);

    /** How long no key must be pressed, once a question is shown, before it takes an answer. */
    private static final Duration QUIET = Duration.ofMillis(1500);

    /**
     * Undoes what a guest's output could have set up to hide a question. In order: an unfinished sequence, held-back
     * drawing, styles, another character set, lines that do not wrap, a scrolling region, and text below the cursor.
     */
    private static final String PLAIN_SCREEN =
            "\030" + "\033[?2026l" + "\033[0m" + "\017\033(B" + "\033[?7h" + "\0337\033[r\0338" + "\n\033[J";

    private final StandardInput stdin;
    private final @Nullable Tty tty;

    /** Held while output is written, and for the whole of a question, so that the guest cannot draw over it. */
    private final ReentrantLock screen = new ReentrantLock(true);

    private final AtomicBoolean reading = new AtomicBoolean();
    private final AtomicLong lastKey = new AtomicLong();
    private volatile @Nullable Tty asking; // Written with screen held.
    private volatile @Nullable OutputStream guest; // Written only by feed().
    private volatile @Nullable CompletableFuture<String> answer; // Written with screen held.
    private volatile boolean inputEnded; // Only ever set to true.

    StandardStreams(boolean wantsTerminal) throws IOException {
        this(wantsTerminal, new StandardInput());
    }

    StandardStreams(boolean wantsTerminal, StandardInput stdin) throws IOException {
        this.stdin = stdin;
        tty = wantsTerminal ? Tty.open().orElse(null) : null;
        asking = tty;
    }

    /** The terminal, if the command runs on one and so does this process. */
    @Nullable
    Tty tty() {
        return tty;
    }

    /** Starts to forward standard input, key by key if both sides are terminals. */
    void feed(OutputStream commandInput) {
        if (tty != null) {
            tty.raw(true);
        }
        guest = commandInput;
        startReading();
    }

    void show(OutputStream stream, byte[] bytes) throws IOException {
        screen.lock();
        try {
            stream.write(bytes);
        } finally {
            screen.unlock();
        }
    }

    /** Prints a message on stderr, between two pieces of the guest's output. */
    void note(String message) {
        screen.lock();
        try {
            String text = Output.noted(message) + "\n";
            System.err.print(isRaw() ? "\r\n" + text.replace("\n", "\r\n") : text);
        } finally {
            screen.unlock();
        }
    }

    /** Whether a person is there to answer, whose keys are not all the command's. */
    boolean canAsk() {
        return !inputEnded && !isRaw() && Tty.isInput() && Tty.isError();
    }

    /**
     * Shows a question and waits for a line, which the guest never sees. The guest's output is held meanwhile. Empty if
     * the input has ended, or once {@code withdrawn} completes.
     */
    String ask(String question, String choices, CompletableFuture<?> withdrawn) throws InterruptedException {
        screen.lockInterruptibly();

        try {
            if (withdrawn.isDone()) {
                return "";
            }
            answer = CompletableFuture.completedFuture("");
            showAndDropKeys(question, withdrawn);
            var line = new CompletableFuture<String>();
            answer = line;
            if (!inputEnded && !withdrawn.isDone()) {
                System.err.print(choices);
                CompletableFuture.anyOf(line, withdrawn).get();
            }
            return line.getNow("");
        } catch (IOException e) {
            return "";
        } catch (ExecutionException e) {
            throw new IllegalStateException(e);
        } finally {
            answer = null;

            screen.unlock();
        }
    }

    /**
     * What is typed before a question could be read must not answer it. It was meant for the question before, or for
     * one that the guest printed.
     */
    private void showAndDropKeys(String question, CompletableFuture<?> withdrawn)
            throws IOException, InterruptedException {
        Tty keys = asking == null ? Tty.open().orElseThrow(IOException::new) : asking;
        asking = keys;
        keys.unbuffered();
        try {
            System.err.print(PLAIN_SCREEN + SafeText.block(question));
            lastKey.set(System.nanoTime());
            startReading();
            while (!withdrawn.isDone()
                    && !inputEnded
                    && (System.nanoTime() - lastKey.get() < QUIET.toNanos() || System.in.available() > 0)) {
                Thread.sleep(RETRY);
            }
        } finally {
            keys.raw(false);
        }
    }

    private boolean isRaw() {
        return tty != null && guest != null;
    }

    private void startReading() {
        if (!reading.getAndSet(true)) {
            Thread.ofPlatform().daemon().name("stdin").start(this::read);
        }
    }

    private void read() {
        stdin.read(this::deliver);
        inputEnded = true;
        CompletableFuture<String> waiting = answer;
        if (waiting != null) {
            waiting.complete("");
        }
        OutputStream input = guest;
        if (input != null && stdin.isOpen()) {
            try {
                input.close();
            } catch (IOException | GloveboxException e) {
                // The command has ended.
            }
        }
    }

    private void deliver(byte[] bytes) throws IOException {
        CompletableFuture<String> waiting = answer;
        OutputStream input = guest;
        if (waiting != null) {
            lastKey.set(System.nanoTime());
            waiting.complete(new String(bytes, UTF_8).strip());
        } else if (input != null) {
            try {
                input.write(bytes);
            } catch (GloveboxException e) {
                throw new IOException("The command takes no more input.", e);
            }
        }
    }

    @Override
    public void close() throws IOException {
        try (stdin) {
            Tty opened = asking;
            if (opened != null) {
                opened.close();
            }
        }
    }
}
