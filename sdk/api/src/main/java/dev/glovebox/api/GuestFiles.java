package dev.glovebox.api;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;

/** A guest's files, with one user's rights. Paths are the guest's; relative ones start at the working directory. */
public interface GuestFiles {
    FileInfo stat(String path);

    /** The entries of a directory. */
    List<FileInfo> list(String path);

    /** Opens a file. An error in mid-stream is thrown, so a partly read file never looks complete. */
    InputStream read(String path);

    /** Opens a file at an offset in bytes. Past the file's end the stream is empty. */
    default InputStream read(String path, long offset) {
        InputStream file = read(path);
        try {
            byte[] unwanted = new byte[8192];
            long left = offset;
            for (int count = 0; left > 0 && count >= 0; left -= count) {
                count = file.read(unwanted, 0, (int) Math.min(left, unwanted.length));
            }
            return file;
        } catch (IOException e) {
            try (file) {
                throw e;
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
        }
    }

    /** Makes or replaces a file, and makes its missing parents. A failure leaves the old content. */
    void write(String path, InputStream content);

    /** Makes a directory and its missing parents. False if it was there already. */
    boolean makeDirectory(String path);

    /** Renames, and makes the destination's missing parents. */
    void move(String source, String destination);

    /** Removes a file or a whole tree. The path must end in a name, so "", "." and "/" are refused. */
    void remove(String path);

    /** A tar stream of a file or tree, with modes and links. Its top entry has the path's last name. */
    InputStream archive(String path);

    /** Unpacks a tar stream into a directory, which is made if it is missing. A tar that is cut short changes nothing. */
    void extract(String directory, InputStream tar);
}
