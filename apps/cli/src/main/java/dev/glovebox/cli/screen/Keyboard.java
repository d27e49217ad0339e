package dev.glovebox.cli.screen;

import static dev.glovebox.cli.screen.Sequences.CSI;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Tells apart what a terminal sends. Each character of a piece stands for one byte. */
final class Keyboard {
    enum Kind {
        KEY,
        /** Ctrl-], which opens the page. */
        PREFIX,
        /** Ctrl-Z. */
        SUSPEND,
        PASTE_MARK,
        PASTED,
        /** The answer to a query, or a change of focus. */
        REPLY,
        /** The mouse, or a key's release. */
        MOTION
    }

    /** The Escape key and Alt with a letter look like the start of a sequence, until nothing follows. */
    private static final Duration KEY_WAIT = Duration.ofMillis(25);

    private static final Duration STRING_WAIT = Duration.ofSeconds(1);
    private static final Set<String> REPLIES =
            Set.of("R", "?R", "?c", ">c", "n", "?n", "t", "?$y", "?u", ">m", "I", "O");
    /** Its code, its code on a US keyboard, its modifiers and its event. */
    private static final Pattern KITTY =
            Pattern.compile("\033\\[(\\d+)(?::\\d*(?::(\\d+))?)?;(\\d{1,3})(?::(\\d))?(?:;[\\d:]*)?u");

    private static final int CTRL = 4;
    private static final int LOCKS = 64 | 128;

    private final Sequences sequences = new Sequences(true, this::text, this::sequence, this::broken);
    private final BiConsumer<Kind, String> taker;
    private boolean pasting;
    private long lastFed;

    Keyboard(BiConsumer<Kind, String> taker) {
        this.taker = taker;
    }

    void feed(byte[] bytes, long now) {
        lastFed = now;
        sequences.feed(new String(bytes, ISO_8859_1));
    }

    /** True while it waits for time to pass. A control sequence with parameters is never a key that is whole. */
    boolean tick(long now) {
        String begun = sequences.begun();
        if (begun.isEmpty() || pasting || (begun.length() > 2 && begun.startsWith(CSI))) {
            return false;
        } else if (now - lastFed < (begun.length() > 2 ? STRING_WAIT : KEY_WAIT).toNanos()) {
            return true;
        }
        sequences.giveUp();
        return false;
    }

    private void text(String text) {
        if (pasting) {
            taker.accept(Kind.PASTED, text);
            return;
        }
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            taker.accept(c == '\035' ? Kind.PREFIX : c == '\032' ? Kind.SUSPEND : Kind.KEY, String.valueOf(c));
        }
    }

    private void broken(String piece) {
        taker.accept(pasting ? Kind.PASTED : Kind.KEY, piece);
    }

    private void sequence(String sequence) {
        if (sequence.equals(CSI + (pasting ? "201~" : "200~"))) {
            pasting = !pasting;
            taker.accept(Kind.PASTE_MARK, sequence);
        } else {
            taker.accept(pasting ? Kind.PASTED : kind(sequence), sequence);
        }
    }

    private static Kind kind(String sequence) {
        Csi csi = Csi.parse(sequence);
        Matcher kitty = KITTY.matcher(sequence);
        if (csi == null) {
            return sequence.length() > 3 && !sequence.startsWith(CSI) ? Kind.REPLY : Kind.KEY;
        } else if (REPLIES.contains(csi.kind())) {
            return Kind.REPLY;
        } else if (csi.kind().matches("(?s)<?M.*|<m") || (kitty.matches() && "3".equals(kitty.group(4)))) {
            return Kind.MOTION;
        } else if (kitty.matches() && ((csi.number(1) - 1) & ~LOCKS) == CTRL) {
            boolean latin = csi.number(0) < 128 || kitty.group(2) == null;
            return withCtrl(latin ? kitty.group(1) : kitty.group(2));
        } else if (csi.kind().equals("~") && csi.numbers().equals(List.of(27, CTRL + 1, csi.number(2)))) {
            return withCtrl(String.valueOf(csi.number(2)));
        }
        return Kind.KEY;
    }

    private static Kind withCtrl(String code) {
        return code.equals("93") ? Kind.PREFIX : code.equals("122") ? Kind.SUSPEND : Kind.KEY;
    }
}
