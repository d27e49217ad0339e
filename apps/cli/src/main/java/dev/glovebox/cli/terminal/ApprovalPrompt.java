package dev.glovebox.cli.terminal;

import dev.glovebox.api.Approval;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.client.Approvals;
import dev.glovebox.client.Feed;
import dev.glovebox.client.Glovebox;
import dev.glovebox.client.Sandbox;
import java.io.Closeable;
import java.time.Duration;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** While a command runs: asks about its sandbox's approvals on a terminal, and otherwise says what waits. */
final class ApprovalPrompt implements Closeable {
    /** A quick command ends before this, and so never pays for a second connection. */
    private static final Duration DELAY = Duration.ofMillis(200);

    private static final String CHOICES = "Send it? [y]es, yes for this [s]andbox, [n]o, or Enter to decide later: ";

    private final Approvals approvals;
    private final String sandbox;
    private final CommandStreams console;
    private final Set<String> told = ConcurrentHashMap.newKeySet();
    private final Map<String, CompletableFuture<Boolean>> settled = new ConcurrentHashMap<>();
    private final BlockingQueue<Approval> waiting = new LinkedBlockingQueue<>();
    private final Thread watcher =
            Thread.ofPlatform().daemon().name("approvals").unstarted(this::watch);
    private final Thread teller =
            Thread.ofPlatform().daemon().name("approval-prompt").unstarted(this::tellAll);
    private volatile @Nullable Feed<Approval> feed;
    private volatile boolean closed;

    private ApprovalPrompt(Approvals approvals, String sandbox, CommandStreams console) {
        this.approvals = approvals;
        this.sandbox = sandbox;
        this.console = console;
    }

    static Closeable start(Glovebox glovebox, Sandbox sandbox, CommandStreams console) {
        var prompt = new ApprovalPrompt(glovebox.approvals(), sandbox.id(), console);
        prompt.watcher.start();
        return prompt;
    }

    private void watch() {
        try {
            Thread.sleep(DELAY);
            try (Feed<Approval> opened = approvals.follow(sandbox)) {
                feed = opened;
                teller.start();
                while (!closed) {
                    Approval approval = opened.next();
                    if (approval.state() == Approval.State.PENDING) {
                        waiting.add(approval);
                    } else {
                        settled(approval).complete(true);
                    }
                }
            }
        } catch (InterruptedException | GloveboxException _) {
            // The command or the daemon has ended, which the stream of output reports.
        }
    }

    private void tellAll() {
        Set<String> seen = new HashSet<>();
        try {
            while (!closed) {
                Approval approval = waiting.take();
                if (!settled(approval).isDone() && seen.add(approval.id()) && !(mayAsk(approval) && ask(approval))) {
                    announceUnlessClosed(approval);
                }
            }
        } catch (InterruptedException _) {
            // The command has ended.
        }
    }

    private boolean mayAsk(Approval approval) {
        try {
            return console.canAsk() && approvals.get(approval.id()).state() == Approval.State.PENDING;
        } catch (GloveboxException _) {
            return false; // An agent's key cannot decide.
        }
    }

    /** False if it is left for later. The question is withdrawn if someone else decides, or it expires. */
    private boolean ask(Approval approval) throws InterruptedException {
        var answer = new CompletableFuture<String>();
        Thread asker = Thread.ofPlatform().daemon().start(() -> {
            try {
                answer.complete(console.ask("glovebox: this waits for approval.\n"
                                + ApprovalText.describe(approval, false) + "\n" + CHOICES)
                        .orElse(""));
            } catch (InterruptedException _) {
                answer.complete("");
            }
        });
        try {
            CompletableFuture.anyOf(answer, settled(approval)).get();
        } catch (ExecutionException e) {
            throw new IllegalStateException(e);
        } finally {
            asker.interrupt();
        }
        if (settled(approval).isDone()) {
            console.note("That was decided elsewhere, or has expired.");
            return true;
        }
        try {
            switch (answer.join().toLowerCase(Locale.ROOT)) {
                case "y", "yes" -> approvals.approve(approval.id(), Approval.Scope.ONCE);
                case "s", "sandbox" -> approvals.approve(approval.id(), Approval.Scope.SANDBOX);
                case "n", "no" -> approvals.deny(approval.id());
                default -> {
                    return false;
                }
            }
        } catch (GloveboxException e) {
            console.note(e.getMessage());
        }
        return true;
    }

    /** Closing waits for this, so the process cannot end between noting an approval as told and telling of it. */
    private synchronized void announceUnlessClosed(Approval approval) {
        if (!closed && told.add(approval.id())) {
            announce(approval);
        }
    }

    private void announce(Approval approval) {
        console.note(
                "%s waits for approval. See it with `glovebox approvals %s`, and allow it with `glovebox approve %2$s`."
                        .formatted(ApprovalText.shorten(ApprovalText.request(approval), 200), approval.id()));
    }

    private CompletableFuture<Boolean> settled(Approval approval) {
        return settled.computeIfAbsent(approval.id(), _ -> new CompletableFuture<>());
    }

    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        watcher.interrupt();
        teller.interrupt();
        Feed<Approval> opened = feed;
        try {
            if (opened != null) {
                opened.close();
            }
            // A request that is refused at once and kept may have ended its command before anyone heard of it.
            for (Approval approval : approvals.pending(sandbox)) {
                if (told.add(approval.id())) {
                    announce(approval);
                }
            }
        } catch (GloveboxException _) {
            // The sandbox or the daemon has gone, and so has what waited.
        }
    }
}
