package dev.glovebox.isolation.qemu;

import static dev.glovebox.isolation.qemu.PageMap.NOWHERE;
import static dev.glovebox.isolation.qemu.PageMap.PAGE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A guest's memory at one instant, as immutable files in one folder: layers of packed pages, which later images share,
 * and a {@link PageMap} into them.
 *
 * @param size in bytes
 */
record MemoryImage(long size, String map, List<String> layers) {
    static final int MAX_LAYERS = 8;
    private static final int WINDOW_PAGES = 512;
    private static final MemorySegment ZEROES = MemorySegment.ofArray(new byte[PAGE]);

    /** The memory of a stopped guest. */
    interface Source {
        /** Which of these pages, counted from the first, may differ from what the guest was started with. */
        BitSet written(int first, int count) throws IOException;

        void read(int first, MemorySegment into) throws IOException;
    }

    /** All zeros, once its map has been made as an empty file. */
    static MemoryImage blank(long size) {
        return new MemoryImage(size, Ids.next() + ".map", List.of());
    }

    List<String> files() {
        return Stream.concat(Stream.of(map), layers.stream()).toList();
    }

    /** Writes the memory as one sparse file, for an engine to map. */
    void flatten(Path folder, Path target) throws IOException {
        try (Arena arena = Arena.ofConfined();
                RandomAccessFile file = new RandomAccessFile(target.toFile(), "rw")) {
            file.setLength(size);
            List<MemorySegment> contents = mapLayers(folder, arena);
            for (PageMap.Run run : PageMap.read(folder.resolve(map), size).runs()) {
                for (int done = 0; done < run.length(); done += WINDOW_PAGES) {
                    MemorySegment pages =
                            stored(contents, run.place() + done, Math.min(WINDOW_PAGES, run.length() - done));
                    write(pages, file.getChannel(), (long) (run.page() + done) * PAGE);
                }
            }
        } catch (IndexOutOfBoundsException e) {
            throw new GloveboxException(
                    ErrorCode.SNAPSHOT_DAMAGED,
                    "The snapshot's memory map does not fit its layers. Use another snapshot.",
                    e);
        }
    }

    /** The image that follows this one, for a guest that was started from it or from one before it. */
    MemoryImage next(Source source, Path folder) throws IOException {
        PageMap before = PageMap.read(folder.resolve(map), size);
        PageMap after = new PageMap(size);
        String added = Ids.next() + ".pages";
        List<String> names = new ArrayList<>();
        int position = 0;
        try (Arena arena = Arena.ofConfined();
                FileChannel out = FileChannel.open(folder.resolve(added), CREATE_NEW, WRITE)) {
            List<MemorySegment> contents = mapLayers(folder, arena);
            int[] renumbered = new int[layers.size()];
            Arrays.fill(renumbered, -1);
            for (int layer : worthKeeping(before, contents)) {
                renumbered[layer] = names.size();
                names.add(layers.get(layer));
            }
            MemorySegment window = arena.allocate((long) WINDOW_PAGES * PAGE);
            for (int first = 0; first < before.pages(); first += WINDOW_PAGES) {
                int count = Math.min(WINDOW_PAGES, before.pages() - first);
                BitSet suspects = source.written(first, count);
                for (int i = 0; i < count; i++) {
                    int place = before.get(first + i);
                    if (place == NOWHERE) {
                        continue;
                    }
                    int layer = renumbered[PageMap.layer(place)];
                    if (layer < 0) {
                        suspects.set(i);
                    } else {
                        after.set(first + i, PageMap.place(layer, PageMap.position(place)));
                    }
                }
                read(source, first, suspects, window);
                // Changed pages are packed at the window's start, so that one write stores them.
                int packed = 0;
                for (int i = suspects.nextSetBit(0); i >= 0; i = suspects.nextSetBit(i + 1)) {
                    MemorySegment page = window.asSlice((long) i * PAGE, PAGE);
                    if (page.mismatch(ZEROES) < 0) {
                        after.set(first + i, NOWHERE);
                    } else if (after.get(first + i) == NOWHERE
                            || page.mismatch(stored(contents, before.get(first + i), 1)) >= 0) {
                        after.set(first + i, PageMap.place(names.size(), position + packed));
                        MemorySegment.copy(page, 0, window, (long) packed++ * PAGE, PAGE);
                    }
                }
                write(window.asSlice(0, (long) packed * PAGE), out, (long) position * PAGE);
                position += packed;
            }
        }
        names.add(added);
        MemoryImage image = new MemoryImage(size, Ids.next() + ".map", List.copyOf(names));
        after.write(folder.resolve(image.map));
        return image;
    }

    /** The layers with the most pages in use, less those that are mostly waste. The others' pages are stored again. */
    private List<Integer> worthKeeping(PageMap pages, List<MemorySegment> contents) {
        long[] used = new long[layers.size()];
        pages.runs().forEach(run -> used[PageMap.layer(run.place())] += (long) run.length() * PAGE);
        return IntStream.range(0, used.length)
                .filter(layer -> used[layer] * 4 > contents.get(layer).byteSize())
                .boxed()
                .sorted(Comparator.comparingLong(layer -> -used[layer]))
                .limit(MAX_LAYERS - 1)
                .toList();
    }

    private List<MemorySegment> mapLayers(Path folder, Arena arena) throws IOException {
        List<MemorySegment> contents = new ArrayList<>();
        for (String layer : layers) {
            try (FileChannel file = FileChannel.open(folder.resolve(layer))) {
                contents.add(file.map(FileChannel.MapMode.READ_ONLY, 0, file.size(), arena));
            }
        }
        return contents;
    }

    private static MemorySegment stored(List<MemorySegment> contents, int place, int pages) {
        return contents.get(PageMap.layer(place)).asSlice((long) PageMap.position(place) * PAGE, (long) pages * PAGE);
    }

    private static void read(Source source, int first, BitSet pages, MemorySegment window) throws IOException {
        int start = pages.nextSetBit(0);
        while (start >= 0) {
            int end = pages.nextClearBit(start);
            source.read(first + start, window.asSlice((long) start * PAGE, (long) (end - start) * PAGE));
            start = pages.nextSetBit(end);
        }
    }

    private static void write(MemorySegment pages, FileChannel file, long offset) throws IOException {
        ByteBuffer bytes = pages.asByteBuffer();
        while (bytes.hasRemaining()) {
            file.write(bytes, offset + bytes.position());
        }
    }
}
