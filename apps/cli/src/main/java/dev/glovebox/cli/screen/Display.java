package dev.glovebox.cli.screen;

import static dev.glovebox.cli.screen.Sequences.CSI;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.SafeText;
import dev.glovebox.api.TerminalSize;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What the terminal is sent. Of a program's output, only whole characters and known sequences pass, so Glovebox can
 * write between any two pieces and undo every mode. The terminal itself keeps the picture: no emulator would match its
 * colours, its widths of characters and its scrollback.
 */
final class Display {
    private static final String SAVE = "\0337";
    private static final String RESTORE = "\0338";
    private static final String END_LINK = "\033]8;;\033\\";
    private static final String PLAIN = CSI + "m";
    /** Restoring a cursor also restores a character set, so this is sent whatever the modes say. */
    private static final String ASCII = "\017\033(B";

    private static final String CLEAR = CSI + "H" + CSI + "2J";
    private static final String PUSH_TITLE = CSI + "22;0t";
    /** A terminal that has no stack of titles is left with an empty one. */
    private static final String POP_TITLE = "\033]0;\007" + CSI + "23;0t";

    private static final Pattern COLOUR_QUERY = Pattern.compile("(1[0-9]|4;[0-9]{1,3});\\?");
    private static final Pattern WEB_LINK = Pattern.compile("8;[!-:<-~]*;https?://[!-~]+");
    private static final int ORIGIN = 6;
    private static final int MARGINS = 69;
    private static final int ALTERNATE = 1049;
    private static final int PASTE = 2004;
    private static final int MOST_REDRAWN = 1 << 20;
    private static final int FEWEST_ROWS = 4;

    private final StringBuilder out = new StringBuilder();
    private final Modes modes = new Modes();
    private final Sequences sequences = new Sequences(false, this::text, this::sequence, _ -> {});
    private final CharsetDecoder decoder = UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);
    private ByteBuffer undecoded = ByteBuffer.allocate(0);

    private TerminalSize size;
    private boolean reserved;
    private boolean replaying;
    private boolean alternate;
    private boolean origin;
    private boolean wantsPastes;
    private boolean cursorSaved;
    private int top;
    private int bottom;
    private String margins = "";
    private String title = "";
    private String notice = "";
    private boolean noticeStale;

    /** All that was drawn on the alternate screen, which the page overwrites. Null if that would not bring it back. */
    private @Nullable StringBuilder drawn;

    /** Pastes are always marked, so that none can pass for keys. */
    Display(TerminalSize size) {
        this.size = size;
        out.append(PUSH_TITLE).append(Modes.switched(PASTE, true));
    }

    /** What has gathered for the terminal. */
    String take() {
        String text = out.toString();
        out.setLength(0);
        return text;
    }

    TerminalSize size() {
        return size;
    }

    TerminalSize programSize() {
        return new TerminalSize(size.columns(), rows());
    }

    boolean wantsPastes() {
        return wantsPastes;
    }

    void output(byte[] bytes) {
        undecoded = ByteBuffer.allocate(undecoded.remaining() + bytes.length)
                .put(undecoded)
                .put(bytes)
                .flip();
        CharBuffer text = CharBuffer.allocate(undecoded.remaining());
        decoder.decode(undecoded, text, false);
        sequences.feed(text.flip().toString());
    }

    /** Old output follows, on an empty screen. It rings no bell, and its queries were answered long ago. */
    void beginReplay() {
        replaying = true;
        out.append("\n".repeat(rows())).append(CSI + "H");
    }

    void endReplay() {
        replaying = false;
    }

    /** Takes the last row from the program, as if its window had shrunk. False if that was done before. */
    boolean reserveRow() {
        if (reserved) {
            return false;
        }
        reserved = true;
        fit();
        return true;
    }

    void resize(TerminalSize newSize) {
        size = newSize;
        drawn = null;
        fit();
    }

    /** Shows a line in the reserved row and in the title. An empty one takes it away. */
    void notice(String line, boolean ring) {
        if (!line.equals(notice)) {
            notice = line;
            noticeStale = true;
            out.append(
                    line.isEmpty() && title.isEmpty() ? POP_TITLE + PUSH_TITLE : titled(line.isEmpty() ? title : line));
        }
        out.append(ring ? "\007" : "");
    }

    boolean isNoticeStale() {
        return noticeStale;
    }

    /** A terminal saves one cursor, and drawing the notice overwrites one that the program has yet to return to. */
    boolean isCursorSaved() {
        return cursorSaved;
    }

    void drawNotice() {
        if (noticeStale && rows() < size.rows()) {
            out.append(SAVE + Modes.switched(ORIGIN, false) + CSI + size.rows() + "H" + PLAIN)
                    .append(ASCII + CSI + "2K" + CSI + "7m")
                    .append(ApprovalPage.wrap(notice, size.columns() - 1, "").getFirst())
                    .append(RESTORE);
        }
        noticeStale = false;
    }

    /** Gives Glovebox the alternate screen in its first state. No output may be given until {@link #uncover}. */
    void cover() {
        out.append(modes.keyboardOff(alternate) + modes.off())
                .append(alternate ? "" : SAVE + Modes.switched(ALTERNATE, true))
                .append(Modes.switched(ORIGIN, false) + PLAIN + ASCII + Modes.switched(25, false));
    }

    /** False if the program must draw its screen again. */
    boolean uncover() {
        out.append(PLAIN + CLEAR + Modes.switched(25, true));
        if (!alternate) {
            out.append(Modes.switched(ORIGIN, origin) + Modes.switched(ALTERNATE, false) + RESTORE);
        } else {
            out.append(drawn != null ? drawn : Modes.switched(ORIGIN, origin));
        }
        out.append(modes.on()).append(modes.keyboardOn(alternate));
        out.append(margins.isEmpty() ? "" : SAVE + margins + RESTORE);
        noticeStale = true;
        return !alternate || drawn != null;
    }

    /** Leaves the terminal as a shell expects it. A program that has not ended may have drawn below the cursor. */
    void close(boolean ended) {
        switchScreen(false);
        out.append(modes.keyboardOff(false) + modes.off() + Modes.switched(PASTE, false));
        out.append(origin ? Modes.switched(ORIGIN, false) + CSI + rows() + "H" : "");
        out.append(PLAIN + ASCII + SAVE + CSI + "r");
        out.append(rows() < size.rows() ? CSI + size.rows() + "H" + CSI + "2K" : "");
        out.append(RESTORE + POP_TITLE).append(ended ? "" : "\r\n" + CSI + "J");
    }

    private int rows() {
        return reserved && size.rows() >= FEWEST_ROWS ? size.rows() - 1 : size.rows();
    }

    private void fit() {
        top = bottom = 0;
        margins = "";
        draw(reserved ? keepOffLastRow() : "");
        noticeStale = true;
    }

    /** Going down and up again scrolls only if the cursor is in the last row. */
    private String keepOffLastRow() {
        String leave = rows() < size.rows() ? SAVE + CSI + "r" + RESTORE + "\033D" + CSI + "A" : "";
        return leave + SAVE + region() + RESTORE;
    }

    private String region() {
        int last = bottom == 0 ? rows() : Math.min(bottom, rows());
        return top <= 1 && last == size.rows() ? CSI + "r" : CSI + Math.max(top, 1) + ";" + last + "r";
    }

    private void draw(String text) {
        out.append(text);
        if (drawn != null && drawn.append(text).length() > MOST_REDRAWN) {
            drawn = null;
        }
    }

    /** What has an effect beyond the picture, and so must happen only once. */
    private void once(String text) {
        out.append(replaying ? "" : text);
    }

    private void text(String text) {
        int start = 0;
        for (int at = 0; at < text.length(); at++) {
            char c = text.charAt(at);
            if ((c < ' ' && (c < '\b' || c > '\r')) || (c >= 0x7f && c < 0xa0)) {
                draw(text.substring(start, at));
                start = at + 1;
                if (c == '\007') {
                    once("\007");
                } else if (c == '\016' || c == '\017') {
                    draw(modes.change(String.valueOf(c), "\017"));
                }
            }
        }
        draw(text.substring(start));
    }

    private void sequence(String sequence) {
        Csi csi = Csi.parse(sequence);
        if (csi != null) {
            control(csi, sequence);
        } else if (sequence.charAt(1) == ']') {
            command(sequence.substring(2, sequence.length() - (sequence.endsWith("\007") ? 1 : 2)), sequence);
        } else {
            switch (sequence.substring(1)) {
                case "D", "E", "M" -> draw(sequence);
                case "7", "8" -> saveCursor(sequence.equals(SAVE));
                case "=", ">" -> draw(modes.change(sequence, "\033>"));
                case "(0", "(B", ")0", ")B" -> draw(modes.change(sequence, sequence.substring(0, 2) + "B"));
                case "c" -> reset();
                default -> {}
            }
        }
    }

    private void control(Csi csi, String sequence) {
        int first = csi.number(0);
        switch (csi.kind()) {
            case "m",
                    "@",
                    "A",
                    "B",
                    "C",
                    "D",
                    "E",
                    "F",
                    "G",
                    "I",
                    "K",
                    "L",
                    "M",
                    "P",
                    "S",
                    "T",
                    "X",
                    "Z",
                    "`",
                    "a",
                    "b" -> draw(sequence);
            case "H", "f" -> draw(first <= rows() ? sequence : CSI + rows() + ";" + Math.max(csi.number(1), 1) + "H");
            case "d" -> draw(first <= rows() ? sequence : CSI + rows() + "d");
            case "J" -> {
                if (first == 3) {
                    out.append(sequence); // The scrollback, which inline programs erase before they draw it all again.
                } else {
                    draw(sequence);
                }
                noticeStale |= !notice.isEmpty();
            }
            case "r" -> {
                if (Math.max(first, 1) < Math.min(csi.number(1) == 0 ? rows() : csi.number(1), rows())) {
                    top = first;
                    bottom = csi.number(1);
                    draw(region());
                }
            }
            case "s" -> {
                if (modes.isOn(MARGINS)) {
                    margins = sequence;
                    draw(sequence);
                } else {
                    saveCursor(true);
                }
            }
            case "u" -> saveCursor(false);
            case "$x", "$z" -> {
                draw(sequence);
                noticeStale |= !notice.isEmpty();
            }
            case "h", "l" -> draw(first == 4 ? modes.change(CSI + "4" + csi.kind(), CSI + "4l") : "");
            case "?h", "?l" ->
                csi.numbers().forEach(mode -> switchMode(mode, csi.kind().equals("?h")));
            case " q" -> draw(modes.change(CSI + first + " q", CSI + "0 q"));
            case ">m" -> draw(first == 4 ? modes.change(sequence, CSI + ">4m") : "");
            case ">u", "<u", "=u" -> out.append(modes.changeKeyboard(csi, alternate));
            case "!p" -> resetSoftly();
            // Queries. None of their answers holds text that a program can choose.
            case "c", ">c", ">q", "?u", "?m" -> once(sequence);
            case "n", "?n" ->
                once(first == 5 || first == 6 || first == 996 ? CSI + csi.kind().replace("n", first + "n") : "");
            case "t" -> once(first == 14 || first == 16 ? CSI + first + "t" : "");
            case "?$p" ->
                once(Modes.knows(first) || first == PASTE || first == ALTERNATE ? CSI + "?" + first + "$p" : "");
            default -> {}
        }
    }

    private void command(String body, String sequence) {
        if (body.startsWith("0;") || body.startsWith("2;")) {
            title = SafeText.line(body.substring(2));
            out.append(notice.isEmpty() ? titled(title) : "");
        } else if (body.startsWith("8;")) {
            draw(modes.change(WEB_LINK.matcher(body).matches() ? sequence : END_LINK, END_LINK));
        } else if (COLOUR_QUERY.matcher(body).matches()) {
            once(sequence);
        }
    }

    private static String titled(String text) {
        return "\033]0;" + text + "\007";
    }

    private void saveCursor(boolean save) {
        cursorSaved = save;
        draw(save ? SAVE : RESTORE);
    }

    private void switchMode(int mode, boolean on) {
        switch (mode) {
            case 47, 1047, ALTERNATE -> switchScreen(on);
            case 1048 -> saveCursor(on);
            case PASTE -> wantsPastes = on;
            case MARGINS -> {
                margins = on ? margins : "";
                draw(modes.changePrivate(mode, on));
            }
            case ORIGIN -> {
                origin = on;
                draw(Modes.switched(ORIGIN, on));
            }
            // Turning these on makes the terminal report at once, which drawing again must not repeat.
            case 1004, 2031 -> out.append(modes.changePrivate(mode, on));
            default -> draw(modes.changePrivate(mode, on));
        }
    }

    private void switchScreen(boolean toAlternate) {
        if (alternate == toAlternate) {
            return;
        }
        out.append(
                modes.keyboardOff(alternate) + Modes.switched(ALTERNATE, toAlternate) + modes.keyboardOn(toAlternate));
        alternate = toAlternate;
        drawn = alternate ? new StringBuilder(modes.on() + region() + Modes.switched(ORIGIN, origin)) : null;
        // Some terminals keep a region for each screen, and the main one may not have given up its last row yet.
        out.append(alternate ? SAVE + region() + RESTORE + CSI + "H" : keepOffLastRow());
        cursorSaved = false;
        noticeStale = true;
    }

    private void resetSoftly() {
        top = bottom = 0;
        switchMode(MARGINS, false);
        draw(modes.resetSoftly() + PLAIN + SAVE + region() + RESTORE);
        if (origin) {
            switchMode(ORIGIN, false);
        }
    }

    /** The terminal's own reset would also undo what Glovebox has set. */
    private void reset() {
        switchScreen(false);
        resetSoftly();
        draw(modes.keyboardOff(false) + modes.off() + CLEAR);
        modes.forget();
        wantsPastes = false;
        noticeStale = true;
    }
}
