package dev.glovebox.runtime.fake;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;

/** The guest agent's answers about files. */
final class FileRequests {
    private final FakeFiles files;
    private final AgentStream stream;

    FileRequests(FakeFiles files, AgentStream stream) {
        this.files = files;
        this.stream = stream;
    }

    /** Gives the last record of the answer. */
    AgentRecord answer(HostRecord request) throws IOException {
        String home = request.text().endsWith("user") ? "/home/user" : "/root";
        Path workdir = Path.of(home).resolve(request.text());
        String given = request.text();
        String path = resolve(workdir, given);
        switch (request.tag) {
            case Wire.STAT -> {
                return entry(path, files.get(path));
            }
            case Wire.MAKE_DIRECTORY, Wire.PROVIDE -> {
                boolean missing = !files.exists(path);
                if (missing) {
                    files.put(path, FakeFiles.Node.DIRECTORY);
                }
                return AgentRecord.ok().flag(missing);
            }
            case Wire.LIST -> list(existing(path));
            case Wire.READ -> read(path);
            case Wire.WRITE -> write(path);
            case Wire.MOVE -> move(path, resolve(workdir, request.text()));
            case Wire.REMOVE -> files.remove(existing(path));
            case Wire.ARCHIVE -> archive(path, given.endsWith("/.") ? path + "/." : path);
            case Wire.EXTRACT -> extract(path);
            default -> throw AgentError.failed("the fake guest agent lacks request " + request.tag);
        }
        return AgentRecord.ok();
    }

    private String existing(String path) {
        if (!files.exists(path)) {
            throw AgentError.noFile(path);
        }
        return path;
    }

    private void list(String path) throws IOException {
        for (var child : files.under(path).entrySet()) {
            if (!child.getKey().contains("/")) {
                stream.send(entry(resolve(Path.of(path), child.getKey()), child.getValue()));
            }
        }
    }

    private void read(String path) throws IOException {
        if (files.get(path).isDirectory()) {
            throw AgentError.isDirectory(path);
        }
        sendContent(files.get(path));
    }

    private void write(String path) throws IOException {
        var content = new ByteArrayOutputStream();
        var _ = receiveContent(content);
        files.put(path, FakeFiles.Node.file(content.toByteArray()));
    }

    private void move(String from, String to) {
        files.put(to, files.get(from));
        files.under(from).forEach((name, node) -> files.put(to + "/" + name, node));
        files.remove(from);
    }

    private void archive(String path, String shownAs) throws IOException {
        stream.send(entry(shownAs, files.get(path)));
        sendContent(files.get(path));
        for (var child : files.under(path).entrySet()) {
            stream.send(entry(child.getKey(), child.getValue()));
            sendContent(child.getValue());
        }
    }

    private void extract(String directory) throws IOException {
        HostRecord record = stream.next();
        while (record.tag == Wire.ENTRY) {
            int mode = record.u32();
            // The owner, the group, the size and the time.
            record.skip(4 + 4 + 8 + 12);
            String path = resolve(Path.of(directory), "./" + record.text());
            var content = new ByteArrayOutputStream();
            record = receiveContent(content);
            files.put(path, new FakeFiles.Node(mode, content.toString(ISO_8859_1)));
        }
    }

    /** Gives the record that follows the content. */
    private HostRecord receiveContent(ByteArrayOutputStream content) throws IOException {
        HostRecord record = stream.next();
        for (; record.tag == Wire.BYTES; record = stream.next()) {
            content.writeBytes(record.rest());
        }
        return record;
    }

    private void sendContent(FakeFiles.Node node) throws IOException {
        for (var rest = new ByteArrayInputStream(node.bytes()); rest.available() > 0; ) {
            stream.send(new AgentRecord(Wire.BYTES).bytes(rest.readNBytes(Wire.MAX_PAYLOAD)));
        }
    }

    private static String resolve(Path directory, String path) {
        return directory.resolve(path).normalize().toString();
    }

    private static AgentRecord entry(String path, FakeFiles.Node node) {
        return new AgentRecord(Wire.ENTRY)
                .u32(node.mode())
                .u32(0)
                .u32(0)
                .u64(node.content().length())
                .time(Instant.EPOCH)
                .text(path)
                .text("")
                .text("root")
                .text("root");
    }
}
