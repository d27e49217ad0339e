package dev.glovebox.cli.git;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.archive.HostGit;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.text.Normalizer;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;

/**
 * Refuses trees that pass git's own checks and would still do harm when they are shown or checked out: a few that name
 * each other many times stand for billions of files, and a link can take a folder's place where letter case is ignored.
 */
final class TreeMeter {
    private static final int DEEPEST = 256;
    private static final long MOST_NAME_BYTES = 256 * Sizes.MIB;
    /** For a tree and those above it, which are in memory together. */
    private static final long MOST_TREE_BYTES = 32 * Sizes.MIB;

    private static final String FOLDER = "40000";
    private static final String LINK = "120000";

    /** What a tree unfolds to. */
    private static final class Extent {
        long paths;
        long nameBytes;
        long contentBytes;
        int depth;
    }

    private final InputStream answers;
    private final OutputStream questions;
    private final Map<String, Long> fresh;
    private final ArrivalLimits limits;
    private final Map<String, Extent> known = new HashMap<>();

    private TreeMeter(InputStream answers, OutputStream questions, Map<String, Long> fresh, ArrivalLimits limits) {
        this.answers = answers;
        this.questions = questions;
        this.fresh = fresh;
        this.limits = limits;
    }

    /** The map has the size of each object that is new to this machine. All have passed git's checks. */
    static void check(HostGit git, Collection<String> trees, Map<String, Long> fresh, ArrivalLimits limits)
            throws IOException {
        git.talk(
                (answers, questions) -> {
                    var meter = new TreeMeter(answers, questions, fresh, limits);
                    for (String tree : trees) {
                        meter.measure(tree, 0, MOST_TREE_BYTES);
                    }
                    return true;
                },
                "cat-file",
                "--batch=%(objectsize)");
    }

    private Extent measure(String id, int depth, long room) throws IOException {
        Extent extent = known.get(id);
        if (extent != null) {
            return extent;
        }
        extent = new Extent();
        byte[] bytes = read(id, room);
        String tree = new String(bytes, ISO_8859_1);
        Map<String, String> modes = new HashMap<>();
        for (int at = 0; at < bytes.length; ) {
            int space = tree.indexOf(' ', at);
            int end = tree.indexOf('\0', space);
            String mode = tree.substring(at, space).replaceFirst("^0+", "");
            String name = tree.substring(space + 1, end);
            at = end + 1 + id.length() / 2;
            String child = HexFormat.of().formatHex(bytes, end + 1, at);
            Extent below = mode.equals(FOLDER) && depth <= DEEPEST
                    ? measure(child, depth + 1, room - bytes.length)
                    : new Extent();
            extent.paths += below.paths + 1;
            extent.nameBytes += below.nameBytes + (below.paths + 1) * (name.length() + 1);
            extent.contentBytes += below.contentBytes + (mode.equals(FOLDER) ? 0 : fresh.getOrDefault(child, 0L));
            extent.depth = Math.max(extent.depth, below.depth + 1);
            if (extent.paths > limits.paths()
                    || extent.nameBytes > MOST_NAME_BYTES
                    || extent.contentBytes > limits.contentBytes()
                    || extent.depth > DEEPEST) {
                throw tooLarge();
            }
            String twin = fresh.containsKey(id) ? modes.put(folded(name), mode) : null;
            if (twin != null && ((twin.equals(LINK) && isFolder(mode)) || (isFolder(twin) && mode.equals(LINK)))) {
                throw Errors.guestFailed("The work has a link and a folder that some systems both call '%s'."
                        .formatted(Names.of(HostGit.text(name))));
            }
        }
        known.put(id, extent);
        return extent;
    }

    private static boolean isFolder(String mode) {
        return mode.equals(FOLDER) || mode.equals("160000");
    }

    private static String folded(String name) {
        return Normalizer.normalize(HostGit.text(name), Normalizer.Form.NFD).toLowerCase(Locale.ROOT);
    }

    private byte[] read(String id, long room) throws IOException {
        questions.write((id + "\n").getBytes(ISO_8859_1));
        questions.flush();
        var line = new StringBuilder();
        for (int next = answers.read(); next != '\n'; next = answers.read()) {
            if (next < 0) {
                throw new EOFException("git cannot read the tree " + id);
            }
            line.append((char) next);
        }
        if (line.toString().endsWith("missing")) {
            return new byte[0]; // A partial clone lacks old trees. The new ones are known to be whole.
        }
        long size = Long.parseLong(line.toString());
        if (size > room) {
            throw tooLarge();
        }
        byte[] tree = answers.readNBytes((int) size);
        answers.skipNBytes(1);
        return tree;
    }

    private RuntimeException tooLarge() {
        return Errors.tooLarge("A commit of the work has more than %d paths, %d levels of folders or %s of new files."
                .formatted(limits.paths(), DEEPEST, Sizes.format(limits.contentBytes())));
    }
}
