package dev.glovebox.runtime.internal.diff;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.glovebox.api.GuestFiles;
import dev.glovebox.isolation.HeapMeter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** The fuzzer's way to the tar index, and to the diff and the patch that are made from it. */
public final class LayerInputs {
    private static final int BLOCK = TarIndex.BLOCK;
    private static final int MAGIC = 257;

    /** Only listings are asked of an image that is empty. */
    private static final GuestFiles EMPTY_IMAGE = (GuestFiles) Proxy.newProxyInstance(
            GuestFiles.class.getClassLoader(), new Class<?>[] {GuestFiles.class}, (_, _, _) -> List.of());

    private LayerInputs() {}

    public static List<byte[]> samples() {
        return List.of(
                tar("5w/", "", "0w/.gitignore", "*.o\n", "0w/a.o", "\0", "1w/b", "w/a.o", "2w/c", "b", "6w/d", ""),
                tar("5w/", "", "0w/.wh..wh..opq", "", "0.wh.a", "", "Llong", "w/long\0", "0w/short", "a\nb"),
                tar("5w/", "", "xpax", "16 path=w/.wh.a\n22 GLOVEBOX.literal=1\n9 size=1\n8 uid=7\n", "0a", "b"),
                tar("5w/", "", "5w/.git/", "", "0w/.git/HEAD", "", "0w/.git/config", "[core]\nignorecase=true\n"));
    }

    /** Each entry is its type and name, and then its content or its link's target. */
    private static byte[] tar(String... entries) {
        var tar = new ByteArrayOutputStream();
        for (int i = 0; i < entries.length; i += 2) {
            boolean isLink = entries[i].startsWith("1") || entries[i].startsWith("2");
            byte[] content = isLink ? new byte[0] : entries[i + 1].getBytes(ISO_8859_1);
            byte[] header = new byte[BLOCK];
            put(header, 0, entries[i].substring(1));
            put(header, 100, "0000644");
            put(header, 124, "%011o".formatted(content.length));
            put(header, 156, entries[i].charAt(0) + (isLink ? entries[i + 1] : ""));
            put(header, MAGIC, "ustar");
            tar.writeBytes(header);
            tar.writeBytes(Arrays.copyOf(content, Math.ceilDiv(content.length, BLOCK) * BLOCK));
        }
        return tar.toByteArray();
    }

    private static void put(byte[] into, int offset, String text) {
        System.arraycopy(text.getBytes(ISO_8859_1), 0, into, offset, text.length());
    }

    /** A fuzzer seldom hits a checksum, so each block that looks like a header gets the right one. */
    public static void read(byte[] input) throws IOException {
        byte[] tar = Arrays.copyOf(input, input.length + BLOCK);
        for (int at = 0; at + BLOCK <= input.length; at += BLOCK) {
            if (tar[at + MAGIC] == 'u') {
                put(tar, at + 148, " ".repeat(8));
                int sum = 0;
                for (int i = 0; i < BLOCK; i++) {
                    sum += tar[at + i] & 0xff;
                }
                put(tar, at + 148, "%06o\0".formatted(sum));
            }
        }
        Path layer = Files.write(Files.createTempFile("glovebox-fuzz", ".tar"), tar);
        try {
            var diff = new Diff(null, layer, EMPTY_IMAGE, "/w", List.of(), HeapMeter.unlimited());
            var _ = diff.changes();
            diff.patch(false, OutputStream.nullOutputStream());
        } finally {
            Files.delete(layer);
        }
    }
}
