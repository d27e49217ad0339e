package dev.glovebox.runtime.internal.diff;

import com.google.common.io.ByteSource;
import dev.glovebox.api.FileInfo;
import java.io.IOException;

/**
 * What a path holds. Times are left out, since a guest can set them to anything.
 *
 * @param content a file's bytes, a link's target, or a special file's kind and numbers
 */
record Inode(FileInfo.Type type, int mode, long uid, long gid, long size, ByteSource content) {
    static Inode of(FileInfo.Type type, int mode, long uid, long gid, String rawContent) {
        ByteSource content = rawContent.isEmpty() ? ByteSource.empty() : ByteSource.wrap(GuestPaths.bytes(rawContent));
        return new Inode(type, mode, uid, gid, rawContent.length(), content);
    }

    /** Whether git can hold it. */
    boolean isBlob() {
        return type == FileInfo.Type.FILE || type == FileInfo.Type.LINK;
    }

    boolean sameAs(Inode other) throws IOException {
        return type == other.type
                && (mode == other.mode || type == FileInfo.Type.LINK)
                && uid == other.uid
                && gid == other.gid
                && sameContent(other);
    }

    boolean sameContent(Inode other) throws IOException {
        return size == other.size && (size == 0 || content.contentEquals(other.content));
    }
}
