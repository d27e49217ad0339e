package dev.glovebox.channel;

import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Each call is one process in the guest, with the user's rights and no others.
 *
 * @param attributes for each file that is written: names and values in turn
 */
record RemoteFiles(
        Guest guest, @Nullable String user, @Nullable String workdir, List<String> attributes) implements GuestFiles {
    private static final int MOST_LISTED = 100_000;

    RemoteFiles(Guest guest, @Nullable String user, @Nullable String workdir) {
        this(guest, user, workdir, List.of());
    }

    @Override
    public FileInfo stat(String path) {
        return Entry.readInfo(ask(WireFormat.STAT, path).answer(WireFormat.ENTRY));
    }

    @Override
    public List<FileInfo> list(String path) {
        List<FileInfo> entries =
                ask(WireFormat.LIST, path).entries(MOST_LISTED, "'" + AgentErrors.shown(path) + "'", Entry::readInfo);
        entries.sort(Comparator.comparing(FileInfo::path));
        return entries;
    }

    @Override
    public InputStream read(String path) {
        return new Download(ask(WireFormat.READ, path)).begun();
    }

    /** An older guest agent ignores the offset, and a pipe cannot seek. What the agent has not skipped is dropped here. */
    @Override
    public InputStream read(String path, long offset) {
        if (offset <= 0) {
            return read(path);
        }
        return new Download(guest.ask(request(WireFormat.READ, path).u64(offset))) {
            private long unwanted = offset;

            @Override
            byte[] convert(AgentReply reply) {
                if (reply.tag == WireFormat.SKIPPED && unwanted == offset) {
                    unwanted = 0;
                    return new byte[0];
                }
                byte[] bytes = super.convert(reply);
                int dropped = (int) Math.min(unwanted, bytes.length);
                unwanted -= dropped;
                return Arrays.copyOfRange(bytes, dropped, bytes.length);
            }
        }.begun();
    }

    @Override
    public void write(String path, InputStream content) {
        try (var upload = new Upload(guest.ask(request(WireFormat.WRITE, path).texts(attributes)))) {
            upload.addContent(content);
            upload.finish();
        } catch (IOException e) {
            throw Errors.invalid(
                    e,
                    "The content for '%s' broke off: %s. Send it again."
                            .formatted(AgentErrors.shown(path), e.getMessage()));
        }
    }

    @Override
    public boolean makeDirectory(String path) {
        return ask(WireFormat.MAKE_DIRECTORY, path).answer(WireFormat.OK).u8() != 0;
    }

    @Override
    public void move(String source, String destination) {
        guest.ask(request(WireFormat.MOVE, named(source)).text(named(destination)))
                .answer(WireFormat.OK);
    }

    @Override
    public void remove(String path) {
        ask(WireFormat.REMOVE, named(path)).answer(WireFormat.OK);
    }

    @Override
    public InputStream archive(String path) {
        return new TarDownload(ask(WireFormat.ARCHIVE, path)).begun();
    }

    @Override
    public void extract(String directory, InputStream tar) {
        try (var upload = new Upload(ask(WireFormat.EXTRACT, directory))) {
            TarUpload.send(tar, upload);
        }
    }

    /** Such a path is what is left when a caller's variable is empty, and stands for a whole directory. */
    private static String named(String path) {
        String trimmed = path.replaceFirst("(?<!/)/++\\z", "");
        String name = trimmed.substring(trimmed.lastIndexOf('/') + 1);
        if (name.isEmpty() || name.equals(".") || name.equals("..") || trimmed.equals("~")) {
            throw Errors.invalid(
                    "'%s' does not end in a name, so nothing was moved or removed. Name the file or the directory.",
                    AgentErrors.shown(path));
        }
        return path;
    }

    Message request(int operation, String path) {
        return new Message(operation).text(user).text(workdir).text(path);
    }

    private AgentRequest ask(int operation, String path) {
        return guest.ask(request(operation, path));
    }
}
