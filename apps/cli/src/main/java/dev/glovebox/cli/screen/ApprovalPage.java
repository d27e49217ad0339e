package dev.glovebox.cli.screen;

import static dev.glovebox.cli.screen.Sequences.CSI;

import dev.glovebox.api.Approval;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.TerminalSize;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Glovebox's own page. It shows one approval at a time, and says when a key may answer it. */
final class ApprovalPage {
    /** A key that comes sooner after another, or after the page has changed, was meant for something else. */
    private static final Duration QUIET = Duration.ofSeconds(1);

    private static final int FEWEST_ROWS = 3;

    private final boolean detachable;
    private final Function<Approval, String> describe;
    private List<Approval> waiting = List.of();
    private boolean mayDecide;
    private @Nullable Approval shown;
    private boolean deciding;
    private String message = "";
    private int scrolled;
    private long quietSince;
    private boolean quiet;
    private boolean legible;

    ApprovalPage(boolean detachable, Function<Approval, String> describe, long now) {
        this.detachable = detachable;
        this.describe = describe;
        this.quietSince = now;
    }

    /** The approval that is shown stays for as long as it waits, whatever else arrives. */
    void update(List<Approval> approvals, boolean canDecide, long now) {
        waiting = approvals;
        mayDecide = canDecide;
        int index = index();
        if (index < 0 && shown != null && !deciding && message.isEmpty()) {
            message = "That was decided elsewhere, or has expired.";
        }
        show(Math.max(index, 0), now);
    }

    void next(long now) {
        message = "";
        show(index() + 1, now);
    }

    void scroll(int rows) {
        scrolled += rows;
    }

    void disturb(long now) {
        quiet = false;
        quietSince = now;
    }

    boolean isQuiet() {
        return quiet;
    }

    /** True if it has just become quiet. */
    boolean tick(long now) {
        boolean before = quiet;
        quiet = now - quietSince >= QUIET.toNanos();
        return quiet && !before;
    }

    /** The approval that an answer is for, or null if none counts now. No other counts until {@link #decided}. */
    @Nullable
    Approval answer() {
        if (!asks()) {
            return null;
        }
        deciding = true;
        message = "";
        return shown;
    }

    void decided(String outcome, long now) {
        deciding = false;
        message = outcome;
        disturb(now);
    }

    /** Draws each row in its place, so that nothing scrolls. */
    String draw(TerminalSize size) {
        int width = size.columns() - 1;
        List<String> foot = new ArrayList<>();
        for (String line : (SafeText.block(message) + "\n" + choices() + "\n" + otherKeys()).split("\n", -1)) {
            foot.addAll(wrap(line, width, ""));
        }
        int room = size.rows() - foot.size() - 2;
        if (!quiet) {
            legible = room >= FEWEST_ROWS;
        }
        String head = shown == null
                ? "glovebox: nothing waits for approval."
                : "glovebox: approval %d of %d".formatted(index() + 1, waiting.size());
        List<String> rows = new ArrayList<>(wrap(head, width, "").subList(0, 1));
        if (shown != null) {
            rows.addAll(
                    legible ? body(shown, width, Math.max(room, 1)) : wrap("Enlarge the window to decide.", width, ""));
        }
        rows.addAll(foot);
        var text = new StringBuilder();
        for (int row = 0; row < size.rows(); row++) {
            text.append(CSI + (row + 1) + "H" + CSI + "2K" + (row == 0 ? CSI + "7m" : ""))
                    .append(row < rows.size() ? rows.get(row) : "")
                    .append(CSI + "m");
        }
        return text.toString();
    }

    /** If not all fits, the request's content gives way to the lines that say where it goes. */
    private List<String> body(Approval approval, int width, int room) {
        List<String> rows = new ArrayList<>();
        int facts = 0;
        for (String line : describe.apply(approval).split("\n", -1)) {
            boolean content = line.startsWith("  |");
            rows.addAll(wrap(line.replace('\t', ' '), width, content ? "  | " : "    "));
            facts = content ? rows.size() : facts;
        }
        if (rows.size() <= room) {
            return rows;
        }
        int start = Math.min(facts, rows.size() - room);
        int first = Math.clamp((long) start + scrolled, 0, rows.size() - room);
        scrolled = first - start;
        List<String> seen = new ArrayList<>(rows.subList(first, first + room));
        String more = "(%d rows above and %d below: Up, Down)".formatted(first, rows.size() - room - first);
        seen.add(wrap(more, width, "").getFirst());
        return seen;
    }

    private String choices() {
        if (shown == null || deciding) {
            return "";
        } else if (!mayDecide) {
            return "Your key cannot decide. The operator or an approver can, in the console or with `glovebox approve %s`."
                    .formatted(SafeText.line(shown.id()));
        }
        return asks()
                ? "Send it? [y]es, yes for this [s]andbox, [n]o"
                : "An answer counts after a second with no key pressed.";
    }

    private String otherKeys() {
        return "Enter: back" + (waiting.size() > 1 ? "   Tab: next" : "") + (detachable ? "   d: detach" : "");
    }

    private boolean asks() {
        return shown != null && mayDecide && quiet && legible && !deciding;
    }

    private int index() {
        return shown == null ? -1 : waiting.stream().map(Approval::id).toList().indexOf(shown.id());
    }

    private void show(int index, long now) {
        Approval next = waiting.isEmpty() ? null : waiting.get(index % waiting.size());
        if (next != null && !next.equals(shown)) {
            scrolled = 0;
            disturb(now);
        }
        shown = next;
    }

    /** Terminals disagree on widths beyond ASCII, so each such character gets two columns. */
    static List<String> wrap(String line, int width, String indent) {
        List<String> rows = new ArrayList<>();
        var row = new StringBuilder();
        int used = 0;
        for (int c : line.codePoints().toArray()) {
            int columns = c < 0x80 ? 1 : 2;
            if (used + columns > width && used > indent.length()) {
                rows.add(row.toString());
                row = new StringBuilder(indent);
                used = indent.length();
            }
            row.appendCodePoint(c);
            used += columns;
        }
        rows.add(row.toString());
        return rows;
    }
}
