package dev.glovebox.runtime.internal.diff;

import com.google.common.hash.Funnels;
import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import com.google.common.io.ByteSource;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.Sizes;
import dev.glovebox.isolation.HeapMeter;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;
import java.util.zip.DeflaterOutputStream;
import org.apache.commons.io.output.CloseShieldOutputStream;
import org.eclipse.jgit.util.io.BinaryHunkOutputStream;
import org.jspecify.annotations.Nullable;

/** One file's part of a git patch. */
final class FilePatch {
    private static final long LARGEST_TEXT = 4 * Sizes.MIB;
    /** A file counts as binary if it could rewrite the terminal that shows the patch, or reorder its lines. */
    private static final Pattern NOT_TEXT =
            Pattern.compile("[\\p{Cc}\\x{202a}-\\x{202e}\\x{2066}-\\x{2069}\\x{fffd}&&[^\\t\\n\\f\\r]]|\\r(?!\\n)");

    private final String older;
    private final String newer;
    private final OutputStream out;
    private final HeapMeter heap;

    FilePatch(String name, OutputStream out, HeapMeter heap) {
        this.heap = heap;
        older = GuestPaths.quoted("a/" + name);
        newer = GuestPaths.quoted("b/" + name);
        this.out = out;
    }

    static String mode(Inode inode) {
        return inode.type() == FileInfo.Type.LINK ? "120000" : (inode.mode() & 0100) == 0 ? "100644" : "100755";
    }

    static void line(OutputStream out, String ascii) throws IOException {
        out.write(GuestPaths.bytes(ascii + "\n"));
    }

    /** If the path exists both before and after, it is a file both times or a link both times. */
    void write(@Nullable Inode before, @Nullable Inode after) throws IOException {
        line(out, "diff --git " + older + " " + newer);
        String keptMode = "";
        if (before != null && after != null) {
            if (mode(before).equals(mode(after))) {
                keptMode = " " + mode(after);
            } else {
                line(out, "old mode " + mode(before) + "\nnew mode " + mode(after));
            }
        } else if (after != null) {
            line(out, "new file mode " + mode(after));
        } else if (before != null) {
            line(out, "deleted file mode " + mode(before));
        }
        long content = weight(before) + weight(after);
        heap.borrow(content);
        Blob was = Blob.of(before);
        Blob is = Blob.of(after);
        if (was.id().equals(is.id())) {
            return;
        }
        line(out, "index " + was.id() + ".." + is.id() + keptMode);
        if (!was.isText() || !is.isText()) {
            binary(is);
        } else if (was.size() + is.size() > 0) {
            line(out, "--- " + (before == null ? "/dev/null" : older));
            line(out, "+++ " + (after == null ? "/dev/null" : newer));
            byte[] from = was.content().read();
            byte[] to = is.content().read();
            heap.borrow(content + Hunks.weight(from, to));
            Hunks.write(from, to, out);
        }
    }

    /** A small file is held twice as bytes, and once as text. */
    private static long weight(@Nullable Inode inode) {
        return inode == null || inode.size() > LARGEST_TEXT ? 0 : 4 * inode.size();
    }

    private void binary(Blob blob) throws IOException {
        line(out, "GIT binary patch\nliteral " + blob.size());
        OutputStream keptOpen = CloseShieldOutputStream.wrap(out);
        try (var deflated = new DeflaterOutputStream(new BinaryHunkOutputStream(keptOpen))) {
            blob.content().copyTo(deflated);
        }
        line(out, "");
    }

    /** A file's content, in memory if it is small. Git checks a binary patch by the ids. */
    private record Blob(String id, long size, ByteSource content, boolean isText) {
        @SuppressWarnings("deprecation") // Git names content by SHA-1.
        static Blob of(@Nullable Inode inode) throws IOException {
            if (inode == null) {
                return new Blob("0".repeat(40), 0, ByteSource.empty(), true);
            }
            ByteSource content = inode.content().slice(0, inode.size());
            boolean isText = false;
            if (inode.size() <= LARGEST_TEXT) {
                byte[] bytes = content.read();
                content = ByteSource.wrap(bytes);
                isText = !NOT_TEXT.matcher(new String(bytes, StandardCharsets.UTF_8))
                        .find();
            }
            Hasher id = Hashing.sha1().newHasher().putBytes(GuestPaths.bytes("blob " + inode.size() + "\0"));
            content.copyTo(Funnels.asOutputStream(id));
            return new Blob(id.hash().toString(), inode.size(), content, isText);
        }
    }
}
