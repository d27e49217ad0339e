package dev.glovebox.runtime.internal.diff;

import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GuestFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** An image that is a folder of the test's, in which everything belongs to root. */
record FolderFiles(Path root) implements GuestFiles {
    @Override
    public FileInfo stat(String path) {
        try {
            Path file = Path.of(root + path);
            FileInfo.Type type = Files.isSymbolicLink(file)
                    ? FileInfo.Type.LINK
                    : Files.isDirectory(file) ? FileInfo.Type.DIRECTORY : FileInfo.Type.FILE;
            return new FileInfo(
                    path,
                    type,
                    (Long) Files.getAttribute(file, "size", LinkOption.NOFOLLOW_LINKS),
                    (Integer) Files.getAttribute(file, "unix:mode", LinkOption.NOFOLLOW_LINKS) & 07777,
                    "root",
                    "root",
                    Instant.EPOCH,
                    type == FileInfo.Type.LINK ? Files.readSymbolicLink(file).toString() : null,
                    Map.of());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public List<FileInfo> list(String path) {
        try (Stream<Path> entries = Files.list(Path.of(root + path))) {
            return entries.map(entry -> stat("/" + root.relativize(entry))).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public InputStream read(String path) {
        try {
            return Files.newInputStream(Path.of(root + path));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void write(String path, InputStream content) {
        throw new UnsupportedOperationException();
    }

    @Override
    public boolean makeDirectory(String path) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void move(String source, String destination) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void remove(String path) {
        throw new UnsupportedOperationException();
    }

    @Override
    public InputStream archive(String path) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void extract(String directory, InputStream tar) {
        throw new UnsupportedOperationException();
    }
}
