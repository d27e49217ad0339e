package dev.glovebox.channel;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.BlockInput;
import dev.glovebox.api.support.Errors;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;

/** Reads a tar on the host, since an image may have no program for it, and sends the agent its entries. */
final class TarUpload {
    /** The parser keeps an entry's names and attributes in memory, whatever size the tar claims for them. */
    private static final int LONGEST_HEADER = 64 << 10;

    private TarUpload() {}

    static void send(InputStream source, Upload upload) {
        var metered = new Metered(new BufferedInputStream(source, WireFormat.MAX_PAYLOAD));
        var tar = new WholeTar(metered);
        try {
            for (TarArchiveEntry header; (header = tar.getNextEntry()) != null; ) {
                if (!header.isCheckSumOK()) {
                    throw new IOException("a header is damaged");
                }
                metered.allowance = Long.MAX_VALUE;
                if (!header.isCharacterDevice() && !header.isBlockDevice()) {
                    Entry entry = entry(header, tar.name(header), tar.link(header));
                    // A snapshot's layer has a file's extended attributes in this record.
                    String attributes = header.getExtraPaxHeader("GLOVEBOX.xattrs");
                    upload.add(
                            attributes == null
                                    ? entry.toMessage()
                                    : entry.toMessage().text(attributes));
                    if (entry.type() == FileInfo.Type.FILE) {
                        upload.addContent(tar);
                    }
                }
                metered.allowance = LONGEST_HEADER;
            }
        } catch (IOException e) {
            throw Errors.invalid(
                    e,
                    "The archive cannot be read: %s. Send a whole tar that is not compressed."
                            .formatted(AgentErrors.shown(String.valueOf(e.getMessage()))));
        }
        upload.finish();
    }

    private static Entry entry(TarArchiveEntry header, String name, String link) {
        int type = header.isDirectory()
                ? Entry.DIRECTORY
                : header.isSymbolicLink()
                        ? Entry.LINK
                        : header.isFIFO() ? Entry.FIFO : header.isLink() ? 0 : Entry.FILE;
        if (name.length() > Entry.LONGEST_PATH || link.length() > Entry.LONGEST_PATH) {
            throw refused(name, "is longer than a path can be");
        }
        return new Entry(
                type | (header.getMode() & Entry.PERMISSIONS),
                (int) header.getLongUserId(),
                (int) header.getLongGroupId(),
                header.getRealSize(),
                header.getLastModifiedTime().toInstant(),
                inside(name),
                header.isLink() ? inside(link) : link,
                "",
                "");
    }

    private static String inside(String name) {
        if (Entry.climbs(name)) {
            throw refused(name, "leads out of the directory");
        }
        return name;
    }

    private static GloveboxException refused(String name, String why) {
        return Errors.invalid(
                "The archive's entry '%s' %s. Pack it again without that entry.",
                AgentErrors.shown(new String(name.getBytes(ISO_8859_1), UTF_8)), why);
    }

    private static final class Metered extends BlockInput {
        private final InputStream source;
        long allowance = LONGEST_HEADER;

        Metered(InputStream source) {
            this.source = source;
        }

        @Override
        protected int readSome(byte[] into, int offset, int most) throws IOException {
            if (allowance <= 0) {
                throw new IOException("a header is larger than " + Sizes.format(LONGEST_HEADER));
            }
            int count = source.read(into, offset, most);
            allowance -= Math.max(count, 0);
            return count;
        }
    }
}
