package dev.glovebox.channel;

import dev.glovebox.api.FileInfo;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;

/**
 * A file as the wire has it.
 *
 * @param mode with the type's bits; a hard link has none
 */
record Entry(
        int mode,
        int uid,
        int gid,
        long size,
        Instant modifiedAt,
        String path,
        String target,
        String owner,
        String group) {
    static final int LONGEST_PATH = 4095;

    static final int TYPE = 0170000;
    static final int FILE = 0100000;
    static final int DIRECTORY = 0040000;
    static final int LINK = 0120000;
    static final int FIFO = 0010000;
    static final int PERMISSIONS = 07777;

    /** In an archive, names are ISO 8859-1, which keeps any bytes as they are. */
    static Entry read(AgentReply reply, Charset names) {
        return new Entry(
                reply.u32(),
                reply.u32(),
                reply.u32(),
                reply.u64(),
                reply.time(),
                reply.text(names),
                reply.text(names),
                reply.text(),
                reply.text());
    }

    Message toMessage() {
        return new Message(WireFormat.ENTRY)
                .u32(mode)
                .u32(uid)
                .u32(gid)
                .u64(size)
                .u64(modifiedAt.getEpochSecond())
                .u32(modifiedAt.getNano())
                .text(path, StandardCharsets.ISO_8859_1)
                .text(target, StandardCharsets.ISO_8859_1);
    }

    FileInfo.Type type() {
        return switch (mode & TYPE) {
            case FILE -> FileInfo.Type.FILE;
            case DIRECTORY -> FileInfo.Type.DIRECTORY;
            case LINK -> FileInfo.Type.LINK;
            default -> FileInfo.Type.OTHER;
        };
    }

    /** Reads an entry of a listing, which ends with its attributes. */
    static FileInfo readInfo(AgentReply reply) {
        Entry entry = read(reply, StandardCharsets.UTF_8);
        Map<String, String> attributes = new HashMap<>();
        while (reply.hasMore()) {
            attributes.put(reply.text(), reply.text());
        }
        return new FileInfo(
                "/" + String.join("/", entry.names()),
                entry.type(),
                entry.size,
                entry.mode & PERMISSIONS,
                entry.owner,
                entry.group,
                entry.modifiedAt,
                entry.type() == FileInfo.Type.LINK ? entry.target : null,
                Map.copyOf(attributes));
    }

    /** The path's names, with no dots among them. */
    Deque<String> names() {
        Deque<String> names = new ArrayDeque<>();
        for (String name : path.split("/", -1)) {
            if (name.equals("..")) {
                names.pollLast();
            } else if (!name.isEmpty() && !name.equals(".")) {
                names.add(name);
            }
        }
        return names;
    }

    static boolean climbs(String path) {
        return ("/" + path + "/").contains("/../");
    }
}
