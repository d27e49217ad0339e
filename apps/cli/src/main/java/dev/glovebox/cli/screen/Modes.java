package dev.glovebox.cli.screen;

import static dev.glovebox.cli.screen.Sequences.CSI;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** The modes in which a program has put the terminal, so that they can be taken off and put on again. */
final class Modes {
    private static final Set<Integer> ON_AT_FIRST = Set.of(7, 25);
    private static final Set<Integer> MOUSE = Set.of(9, 1000, 1002, 1003);
    private static final Set<Integer> OTHERS =
            Set.of(1, 5, 12, 45, 66, 69, 1004, 1006, 1007, 1015, 1016, 2026, 2027, 2031);
    private static final int MOST_KEYBOARDS = 8;

    /** From the sequence that undoes each to the one that set it, oldest first. */
    private final Map<String, String> set = new LinkedHashMap<>();

    /**
     * Each screen's stack of the kitty keyboard protocol's flags. The terminal gets only the top one, so that one pop
     * undoes it.
     */
    private final Deque<Integer> mainKeyboard = new ArrayDeque<>();

    private final Deque<Integer> alternateKeyboard = new ArrayDeque<>();

    boolean isOn(int mode) {
        return set.containsKey(switched(mode, false));
    }

    static boolean knows(int mode) {
        return ON_AT_FIRST.contains(mode) || MOUSE.contains(mode) || OTHERS.contains(mode);
    }

    /** Each of these notes a change, and gives what to send to the terminal for it. */
    String change(String sequence, String undo) {
        set.remove(undo);
        if (!sequence.equals(undo)) {
            set.put(undo, sequence);
        }
        return sequence;
    }

    String changePrivate(int mode, boolean on) {
        if (!knows(mode)) {
            return "";
        }
        var sequences = new StringBuilder();
        if (MOUSE.contains(mode) && !on) { // To most terminals these are one mode.
            MOUSE.stream()
                    .filter(other -> other != mode && set.remove(switched(other, false)) != null)
                    .forEach(other -> sequences.append(switched(other, false)));
        }
        return sequences + change(switched(mode, on), switched(mode, ON_AT_FIRST.contains(mode)));
    }

    String changeKeyboard(Csi csi, boolean alternate) {
        Deque<Integer> stack = keyboard(alternate);
        String off = keyboardOff(alternate);
        int number = csi.number(0);
        if (csi.kind().equals("<u")) {
            for (int i = Math.clamp(number, 1, MOST_KEYBOARDS); i > 0; i--) {
                stack.pollLast();
            }
        } else {
            boolean replaces = csi.kind().equals("=u") || stack.size() == MOST_KEYBOARDS;
            int old = replaces && !stack.isEmpty() ? stack.removeLast() : 0;
            stack.addLast(csi.number(1) == 2 ? old | number : csi.number(1) == 3 ? old & ~number : number);
        }
        return off + keyboardOn(alternate);
    }

    String keyboardOn(boolean alternate) {
        return keyboard(alternate).isEmpty()
                ? ""
                : CSI + ">" + keyboard(alternate).getLast() + "u";
    }

    String keyboardOff(boolean alternate) {
        return keyboard(alternate).isEmpty() ? "" : CSI + "<u";
    }

    /** All but the keyboard protocol. Neither this nor {@link #off} moves the cursor. */
    String on() {
        return String.join("", set.values());
    }

    String off() {
        return String.join("", set.keySet());
    }

    /** What a soft reset undoes. It leaves the mouse and the keyboard protocols alone. */
    String resetSoftly() {
        var sequences = new StringBuilder();
        for (String undo :
                new String[] {CSI + "?1l", CSI + "?7h", CSI + "?25h", CSI + "4l", "\033>", "\033(B", "\017"}) {
            sequences.append(change(undo, undo));
        }
        return sequences.toString();
    }

    void forget() {
        set.clear();
        mainKeyboard.clear();
        alternateKeyboard.clear();
    }

    private Deque<Integer> keyboard(boolean alternate) {
        return alternate ? alternateKeyboard : mainKeyboard;
    }

    static String switched(int mode, boolean on) {
        return CSI + "?" + mode + (on ? "h" : "l");
    }
}
