package dev.glovebox.channel;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.api.FileInfo;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Objects;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.jspecify.annotations.Nullable;

/** Writes a tar from the agent's entries. The first has the tree's own path, and the others are relative to it. */
final class TarDownload extends Download {
    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private final TarArchiveOutputStream tar = new TarArchiveOutputStream(written, ISO_8859_1.name());
    private @Nullable String top;

    TarDownload(AgentRequest request) {
        super(request);
        // A pax header could not hold a name that is not UTF-8.
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
    }

    @Override
    byte[] convert(AgentReply reply) {
        try {
            if (reply.tag == WireFormat.BYTES) {
                tar.write(reply.payload());
            } else {
                if (top != null) {
                    tar.closeArchiveEntry();
                }
                if (reply.tag == WireFormat.OK) {
                    tar.finish();
                } else {
                    tar.putArchiveEntry(header(Entry.read(reply.expect(WireFormat.ENTRY), ISO_8859_1)));
                }
            }
        } catch (IOException | IllegalStateException | IllegalArgumentException e) {
            throw AgentReply.malformed();
        }
        byte[] bytes = written.toByteArray();
        written.reset();
        return bytes;
    }

    private TarArchiveEntry header(Entry entry) {
        if (entry.path().length() > Entry.LONGEST_PATH || entry.target().length() > Entry.LONGEST_PATH) {
            throw AgentReply.malformed();
        }
        String name;
        if (top == null) {
            top = entry.path().endsWith("/.")
                    ? "."
                    : Objects.requireNonNullElse(entry.names().peekLast(), ".");
            name = top;
        } else if (Entry.climbs(entry.path())) {
            throw AgentReply.malformed();
        } else {
            name = top + "/" + String.join("/", entry.names());
        }
        TarArchiveEntry header = switch (entry.type()) {
            case FILE -> new TarArchiveEntry(name, TarConstants.LF_NORMAL);
            case DIRECTORY -> new TarArchiveEntry(name + "/", TarConstants.LF_DIR);
            case LINK -> new TarArchiveEntry(name, TarConstants.LF_SYMLINK);
            case OTHER -> throw AgentReply.malformed();
        };
        header.setSize(entry.type() == FileInfo.Type.FILE ? entry.size() : 0);
        header.setUserId(Integer.toUnsignedLong(entry.uid()));
        header.setGroupId(Integer.toUnsignedLong(entry.gid()));
        header.setLinkName(entry.target());
        header.setMode(entry.mode() & Entry.PERMISSIONS);
        // Whole seconds, since a fraction costs each entry a header of its own.
        header.setLastModifiedTime(
                FileTime.from(Instant.ofEpochSecond(entry.modifiedAt().getEpochSecond())));
        return header;
    }
}
