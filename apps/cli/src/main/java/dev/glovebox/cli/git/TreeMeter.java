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
import java.util.Set;

/**
 * Refuses trees that pass git's own checks and would still do harm when they are shown or checked out: a few that name
 * each other many times stand for billions of files, and a link can take a folder's place where letter case is ignored.
 */
final class TreeMeter {
    private static final int DEEPEST = 256;
    private static final long MOST_NAME_BYTES = 128 * Sizes.MIB;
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

    /** A git that says how large an object is, and may go on with its content. */
    private record Reader(InputStream answers, OutputStream questions) {
        /** Negative if it is missing, as an old one may be in a partial clone. The new ones are known to be whole. */
        long size(String id) throws IOException {
            questions.write((id + "\n").getBytes(ISO_8859_1));
            questions.flush();
            var line = new StringBuilder();
            for (int next = answers.read(); next != '\n'; next = answers.read()) {
                if (next < 0) {
                    throw new EOFException("git cannot read the object " + id);
                }
                line.append((char) next);
            }
            return line.toString().endsWith("missing") ? -1 : Long.parseLong(line.toString());
        }
    }

    private final Reader trees;
    private final Reader files;
    private final Set<String> fresh;
    private final boolean partial;
    private final ArrivalLimits limits;
    private final Map<String, Extent> known = new HashMap<>();
    private final Map<String, Long> sizes = new HashMap<>();
    /** The files that this machine has already add to the limit, each once. */
    private long oldBytes;

    private TreeMeter(Reader trees, Reader files, Set<String> fresh, boolean partial, ArrivalLimits limits) {
        this.trees = trees;
        this.files = files;
        this.fresh = fresh;
        this.partial = partial;
        this.limits = limits;
    }

    /** The set has the objects that are new to this machine. All have passed git's checks. */
    static void check(HostGit git, Collection<String> roots, Set<String> fresh, boolean partial, ArrivalLimits limits)
            throws IOException {
        git.talk(
                (treeAnswers, treeQuestions) -> git.talk(
                        (answers, questions) -> {
                            var trees = new Reader(treeAnswers, treeQuestions);
                            var meter = new TreeMeter(trees, new Reader(answers, questions), fresh, partial, limits);
                            for (String root : roots) {
                                meter.measure(root, 0, MOST_TREE_BYTES);
                            }
                            return true;
                        },
                        "cat-file",
                        "--batch-check=%(objectsize)"),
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
        Map<String, Boolean> isLink = new HashMap<>();
        for (int at = 0; at < bytes.length; ) {
            int space = tree.indexOf(' ', at);
            int end = tree.indexOf('\0', space);
            String mode = tree.substring(tree.charAt(at) == '0' ? at + 1 : at, space);
            String name = tree.substring(space + 1, end);
            at = end + 1 + id.length() / 2;
            String child = HexFormat.of().formatHex(bytes, end + 1, at);
            Extent below = mode.equals(FOLDER) && depth <= DEEPEST
                    ? measure(child, depth + 1, room - bytes.length)
                    : new Extent();
            extent.paths += below.paths + 1;
            extent.nameBytes += below.nameBytes + (below.paths + 1) * (name.length() + 1);
            extent.contentBytes += below.contentBytes + (isFolder(mode) ? 0 : sizeOf(child));
            extent.depth = Math.max(extent.depth, below.depth + 1);
            if (extent.paths > limits.paths()
                    || extent.nameBytes > MOST_NAME_BYTES
                    || extent.contentBytes > limits.contentBytes() + oldBytes
                    || extent.depth > DEEPEST) {
                throw tooLarge();
            }
            if (fresh.contains(id) && (mode.equals(LINK) || isFolder(mode))) {
                Boolean twin = isLink.put(folded(name), mode.equals(LINK));
                if (twin != null && twin != mode.equals(LINK)) {
                    throw Errors.guestFailed("The work has a link and a folder that some systems both call '%s'."
                            .formatted(Names.of(HostGit.text(name))));
                }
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

    private long sizeOf(String file) throws IOException {
        Long size = sizes.get(file);
        if (size == null) {
            // In a partial clone, a look for a missing file would ask the remote.
            size = partial && !fresh.contains(file) ? 0 : Math.max(0, files.size(file));
            sizes.put(file, size);
            oldBytes += fresh.contains(file) ? 0 : size;
        }
        return size;
    }

    private byte[] read(String id, long room) throws IOException {
        long size = trees.size(id);
        if (size < 0) {
            return new byte[0];
        } else if (size > room) {
            throw tooLarge();
        }
        byte[] tree = trees.answers.readNBytes((int) size);
        trees.answers.skipNBytes(1);
        return tree;
    }

    private RuntimeException tooLarge() {
        return Errors.tooLarge("A commit of the work has more than %d paths, %d levels of folders or %s of new files."
                .formatted(limits.paths(), DEEPEST, Sizes.format(limits.contentBytes())));
    }
}
