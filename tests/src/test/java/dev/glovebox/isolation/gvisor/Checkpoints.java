package dev.glovebox.isolation.gvisor;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import com.google.common.primitives.Shorts;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.HeapMeter;
import dev.glovebox.isolation.MachineSpec;
import dev.glovebox.isolation.jail.Folders;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The fuzzer's way to the readers of gVisor's captures. An input is the length of pages_meta.img in two bytes, that
 * file, and then checkpoint.img.
 */
public final class Checkpoints {
    private static final String TMPFS = "pkg/sentry/fsimpl/tmpfs.";
    private static final byte[] PAGES = "content".getBytes(ISO_8859_1);

    private record Struct(String type, Map<String, Object> fields) {}

    /** A pointer to the object at this place in its graph, counted from 1. */
    private record To(int object) {}

    private Checkpoints() {}

    public static void read(byte[] input) throws IOException {
        int split = input.length < 2 ? 0 : Math.clamp(2L + Shorts.fromByteArray(input), 2, input.length);
        Path capture = Files.createTempDirectory("glovebox-fuzz");
        try {
            Files.write(capture.resolve("pages.img"), PAGES);
            Files.write(capture.resolve("pages_meta.img"), Arrays.copyOfRange(input, Math.min(2, split), split));
            Files.write(capture.resolve(SavedDisk.STATE), Arrays.copyOfRange(input, split, input.length));
            var heap = new AtomicLong();
            LayerExport.write(1 << 20, capture, OutputStream.nullOutputStream(), new HeapMeter(more -> {
                if (heap.addAndGet(more) > 160 << 20) {
                    throw Errors.tooLarge("It takes more than a key's heap.");
                }
            }));
            var mounts = List.of(new MachineSpec.Mount(capture, "/data", true));
            var _ = SavedVolumes.missingFile(new MachineSpec("a", capture, null, null, 1, 1, 1, mounts), capture);
            ClosedInterests.mute(capture);
            if (SavedDisk.stateSize(capture) != input.length - split) {
                throw new AssertionError("Muting has changed the file's length.");
            }
        } finally {
            Folders.delete(capture);
        }
    }

    public static List<byte[]> samples() {
        Struct segment = struct("s", "Start", 1, "End", 8, "Value", 0);
        Struct file = struct(TMPFS + "regularFile", "size", 9, "data", struct("d", "root", List.of(segment)));
        Struct link = struct(TMPFS + "symlink", "target", "a");
        Struct whiteout = struct(TMPFS + "deviceFile", "kind", 1, "major", 0, "minor", 0);
        Struct volume = struct(
                "pkg/sentry/fsimpl/gofer.filesystem",
                "iopts",
                struct("o", "UniqueID", struct("u", "Path", "/0")),
                "root",
                struct("g", "children", Map.of("a", struct("g", "children", 0, "impl", link)), "impl", link));
        Struct interest = struct("pkg/sentry/vfs.epollInterest", "epoll", new To(5), "mask", 300);
        return List.of(
                sample(folder(Map.of("a", new To(3), "b", new To(3))), dentry(file)),
                sample(
                        folder(Map.of("d", new To(3), ".wh.e", new To(4))),
                        folder(Map.of("f", new To(4))),
                        dentry(link)),
                sample(
                        folder(Map.of("gone", new To(3))),
                        dentry(whiteout),
                        interest,
                        struct("e", "interest", 0),
                        volume));
    }

    /** The first of these is the overlay's upper folder, and object 2 of the kernel. */
    private static byte[] sample(Object... objects) {
        var meta = new Encoder(false);
        meta.graph(List.of(struct("pkg/sentry/kernel.privateMemoryFileMetadata")));
        Struct range = struct("r", "Start", 0, "Value", struct("v", "knownCommitted", 1));
        meta.graph(List.of(struct("pkg/sentry/pgalloc.memAcctSet", "root", List.of(range))));
        meta.number(PAGES.length);

        List<Object> kernel = new ArrayList<>(List.of(objects));
        kernel.addFirst(
                struct(TMPFS + "filesystem", "mf", Bundle.GUEST_DISK, "root", folder(Map.of("upper", new To(2)))));
        var state = new Encoder(true);
        state.out.writeBytes(Arrays.copyOf("gVisorSF".getBytes(ISO_8859_1), 48));
        state.graph(List.of(0));
        state.graph(kernel);
        return Bytes.concat(
                Shorts.toByteArray((short) meta.out.size()), meta.out.toByteArray(), state.out.toByteArray());
    }

    private static Struct folder(Map<String, To> children) {
        return dentry(struct(TMPFS + "directory", "childMap", children));
    }

    private static Struct dentry(Struct file) {
        Struct inode = struct("i", "impl", file, "xattrs", struct("x", "xattrs", Map.of("user.a", "y")));
        List.of("mode", "uid", "gid", "mtime", "nlink", "ino").forEach(name -> inode.fields.put(name, 2));
        return struct("n", "inode", inode);
    }

    private static Struct struct(String type, Object... namesAndValues) {
        Map<String, Object> fields = new TreeMap<>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            fields.put((String) namesAndValues[i], namesAndValues[i + 1]);
        }
        return new Struct(type, fields);
    }

    /** Writes the part of gVisor's format that the samples need. The kinds are numbered as in {@link WireReader}. */
    private static final class Encoder {
        final ByteArrayOutputStream out = new ByteArrayOutputStream();
        private final boolean framed;
        private final List<Struct> types = new ArrayList<>();

        Encoder(boolean framed) {
            this.framed = framed;
        }

        void graph(List<Object> objects) {
            var body = new Encoder(framed);
            for (int i = 0; i < objects.size(); i++) {
                body.value(i + 1, true);
                body.value(objects.get(i), true);
            }
            number(Long.MIN_VALUE | objects.size());
            for (Struct type : body.types) {
                number(17);
                text(type.type);
                number(type.fields.size());
                type.fields.keySet().forEach(this::text);
            }
            out.writeBytes(body.out.toByteArray());
        }

        void number(long number) {
            for (; (number & ~0x7fL) != 0; number >>>= 7) {
                write((byte) (number | 0x80));
            }
            write((byte) number);
        }

        private void text(String text) {
            number(text.length());
            write(text.getBytes(ISO_8859_1));
        }

        private void write(byte... bytes) {
            out.writeBytes(framed ? Bytes.concat(Ints.toByteArray(bytes.length), bytes) : bytes);
        }

        private void start(boolean withKind, int kind, long first) {
            if (withKind) {
                number(kind);
            }
            number(first);
        }

        private void value(Object value, boolean withKind) {
            switch (value) {
                case Integer number -> start(withKind, 2, number);
                case To(int object) -> {
                    start(withKind, 6, object);
                    number(0);
                }
                case String text -> {
                    start(withKind, 7, text.length());
                    write(text.getBytes(ISO_8859_1));
                }
                case List<?> list -> {
                    start(withKind, 9, 1);
                    value(list.getFirst(), true);
                }
                case Map<?, ?> map -> {
                    start(withKind, 10, map.size());
                    boolean first = true;
                    for (var pair : new TreeMap<>(map).entrySet()) {
                        value(pair.getKey(), first);
                        value(pair.getValue(), first);
                        first = false;
                    }
                }
                case Struct struct -> {
                    if (types.stream().noneMatch(known -> known.type.equals(struct.type))) {
                        types.add(struct);
                    }
                    start(
                            withKind,
                            11,
                            types.stream().map(Struct::type).toList().indexOf(struct.type) + 1);
                    start(true, 13, struct.fields.size());
                    struct.fields.values().forEach(field -> value(field, true));
                }
                default -> throw new IllegalArgumentException(value.toString());
            }
        }
    }
}
