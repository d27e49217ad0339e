package dev.glovebox.channel;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.HashSet;
import java.util.Set;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.archivers.zip.ZipEncodingHelper;
import org.jspecify.annotations.Nullable;

/** Reads a tar without the parser's two losses: it takes a cut for the end, and garbles names that are not UTF-8. */
final class WholeTar extends TarArchiveInputStream {
    private static final int TYPE_OFFSET = 156;
    private static final int MOST_GARBLED = 10_000;

    private final Set<Integer> garbled = new HashSet<>();
    private String plainName = "";
    private String plainLink = "";
    private boolean afterExtension;
    private boolean afterLongName;
    private boolean extended;
    private boolean ended;

    WholeTar(InputStream source) {
        super(source, ISO_8859_1.name());
    }

    /** The current entry's name, with a character for each byte. */
    String name(TarArchiveEntry entry) throws IOException {
        String name = entry.getName();
        if (name.indexOf('\uFFFD') >= 0 && (!garbled.add(name.hashCode()) || garbled.size() > MOST_GARBLED)) {
            throw new IOException(
                    "'%s' is not UTF-8 as a pax header must be, and could stand for several names".formatted(name));
        }
        return bytesOf(name, plainName);
    }

    String link(TarArchiveEntry entry) {
        return bytesOf(entry.getLinkName(), plainLink);
    }

    /** The parser has decoded a name as UTF-8 if it came from a pax header, and not from the plain one after that. */
    private String bytesOf(String name, String plain) {
        boolean decoded = extended && !name.equals(plain) && !name.equals(plain + "/");
        return decoded ? new String(name.getBytes(UTF_8), ISO_8859_1) : name;
    }

    @Override
    protected byte @Nullable [] readRecord() throws IOException {
        byte[] block = super.readRecord();
        if (block == null && !ended) {
            throw new IOException("it is cut short");
        }
        ended = isEOFRecord(block);
        if (block != null && !ended) {
            byte type = block[TYPE_OFFSET];
            // A long name in GNU's form is read as bytes, also beside a pax header.
            extended = afterExtension && !afterLongName;
            afterExtension =
                    type == TarConstants.LF_PAX_EXTENDED_HEADER_LC || type == TarConstants.LF_PAX_EXTENDED_HEADER_UC;
            afterLongName = type == TarConstants.LF_GNUTYPE_LONGNAME || (afterLongName && afterExtension);
            if (extended) {
                var plain = new TarArchiveEntry(block, ZipEncodingHelper.getZipEncoding(ISO_8859_1), true);
                plainName = plain.getName();
                plainLink = plain.getLinkName();
            }
        }
        return block;
    }
}
