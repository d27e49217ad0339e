package dev.glovebox.cli.screen;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.Approval;
import dev.glovebox.api.TerminalSize;
import dev.glovebox.cli.terminal.ApprovalText;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A screen of 80 by 24 whose clock stands still. In the texts of a test, {@code ^} stands for ESC. */
final class FakeWorld implements SharedScreen.World {
    final StringBuilder sent = new StringBuilder();
    final List<String> calls = new ArrayList<>();
    final SharedScreen screen;
    private final StringBuilder shown = new StringBuilder();
    private long now;

    FakeWorld(boolean detachable) {
        screen = new SharedScreen(this, new TerminalSize(80, 24), detachable, () -> now);
        screen.tick();
        shown.setLength(0);
    }

    static Approval approval(String id, String body) {
        return new Approval(
                id,
                Approval.Kind.REQUEST,
                Approval.State.PENDING,
                "box",
                "operator",
                "POST",
                "http://a.test/" + id,
                List.of(),
                "",
                "rule",
                body,
                body.length(),
                "digest",
                Approval.Scope.ONCE,
                Instant.EPOCH,
                null,
                null);
    }

    /** Each of these gives what the terminal was sent since the last one. The output comes byte by byte. */
    @CanIgnoreReturnValue
    String output(String text) throws InterruptedException {
        for (byte next : text.replace('^', '\033').getBytes(UTF_8)) {
            screen.output(new byte[] {next});
        }
        return shown();
    }

    @CanIgnoreReturnValue
    String type(String text) {
        screen.input(text.replace('^', '\033').getBytes(ISO_8859_1));
        return shown();
    }

    @CanIgnoreReturnValue
    String waiting(String... ids) {
        screen.approvals(Stream.of(ids).map(id -> approval(id, "")).toList(), true);
        return shown();
    }

    @CanIgnoreReturnValue
    String pass(int millis) {
        now += Duration.ofMillis(millis).toNanos();
        screen.tick();
        return shown();
    }

    @CanIgnoreReturnValue
    String shown() {
        String text = shown.toString().replace('\033', '^');
        shown.setLength(0);
        return text;
    }

    @Override
    public void show(String text) {
        shown.append(text);
    }

    @Override
    public void send(byte[] keys) {
        sent.append(new String(keys, ISO_8859_1).replace('\033', '^'));
    }

    @Override
    public void resize(TerminalSize size) {
        calls.add(size.columns() + "x" + size.rows());
    }

    @Override
    public void wake() {
        calls.add("wake");
    }

    @Override
    public void decide(Approval approval, Approval.@Nullable Scope scope) {
        calls.add(approval.id() + " " + (scope == null ? "DENIED" : scope));
    }

    @Override
    public void detach() {
        calls.add("detach");
    }

    @Override
    public String describe(Approval approval) {
        return ApprovalText.describe(approval, false);
    }
}
