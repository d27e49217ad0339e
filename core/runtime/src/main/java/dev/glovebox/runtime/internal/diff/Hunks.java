package dev.glovebox.runtime.internal.diff;

import java.io.IOException;
import java.io.OutputStream;
import org.eclipse.jgit.diff.DiffFormatter;
import org.eclipse.jgit.diff.Edit;
import org.eclipse.jgit.diff.EditList;
import org.eclipse.jgit.diff.HistogramDiff;
import org.eclipse.jgit.diff.RawText;
import org.eclipse.jgit.diff.RawTextComparator;
import org.eclipse.jgit.diff.SequenceComparator;

/** The hunks between two texts. Where short hunks would take too long to find, one hunk replaces all that differs. */
final class Hunks extends SequenceComparator<RawText> {
    private static final int EFFORT_PER_LINE = 256;

    private long effortLeft;

    private static final class TooCostly extends RuntimeException {}

    private Hunks(long effort) {
        effortLeft = effort;
    }

    /** The heap that {@link #write} takes for each line's offset, hash and edit, and for its index of the older lines. */
    static long weight(byte[] before, byte[] after) {
        return before.length == 0 || after.length == 0
                ? 16 * (lines(before) + lines(after))
                : 64 * lines(before) + 32 * lines(after);
    }

    private static long lines(byte[] text) {
        long lines = 1;
        for (byte each : text) {
            lines += each == '\n' ? 1 : 0;
        }
        return lines;
    }

    static void write(byte[] before, byte[] after, OutputStream out) throws IOException {
        var older = new RawText(before);
        var newer = new RawText(after);
        var comparator = new Hunks((long) EFFORT_PER_LINE * (older.size() + newer.size()));
        var algorithm = new HistogramDiff();
        algorithm.setFallbackAlgorithm(null);
        EditList edits;
        try {
            edits = algorithm.diff(comparator, older, newer);
        } catch (TooCostly e) {
            var all = new Edit(0, older.size(), 0, newer.size());
            edits = EditList.singleton(new Hunks(Long.MAX_VALUE).reduceCommonStartEnd(older, newer, all));
        }
        try (var formatter = new DiffFormatter(out)) {
            formatter.format(edits, older, newer);
        }
    }

    @Override
    public boolean equals(RawText a, int aLine, RawText b, int bLine) {
        if (--effortLeft < 0) {
            throw new TooCostly();
        }
        return RawTextComparator.DEFAULT.equals(a, aLine, b, bLine);
    }

    @Override
    public int hash(RawText text, int line) {
        return RawTextComparator.DEFAULT.hash(text, line);
    }
}
