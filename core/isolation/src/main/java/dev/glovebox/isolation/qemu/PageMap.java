package dev.glovebox.isolation.qemu;

import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Where each page of a guest's memory is stored. A place is a layer's number and a page's position in that layer, in
 * one integer. On disk the map is a list of runs, each three big-endian integers: first page, length, first place.
 */
final class PageMap {
    static final int PAGE = 4096;

    /** The place of a page of zeroes, which no layer holds. */
    static final int NOWHERE = 0;

    private static final int POSITION_BITS = 27;
    static final long MAX_MEMORY = (1L << POSITION_BITS) * PAGE;

    private final int[] places;

    /** Pages that follow each other both in memory and in one layer. */
    record Run(int page, int length, int place) {}

    PageMap(long memory) {
        places = new int[Math.toIntExact(memory / PAGE)];
    }

    static PageMap read(Path file, long memory) throws IOException {
        PageMap map = new PageMap(memory);
        IntBuffer numbers = ByteBuffer.wrap(Files.readAllBytes(file)).asIntBuffer();
        while (numbers.remaining() >= 3) {
            Run run = new Run(numbers.get(), numbers.get(), numbers.get());
            for (int i = 0; i < run.length(); i++) {
                map.places[run.page() + i] = run.place() + i;
            }
        }
        return map;
    }

    void write(Path file) throws IOException {
        try (var out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file)))) {
            for (Run run : runs()) {
                out.writeInt(run.page());
                out.writeInt(run.length());
                out.writeInt(run.place());
            }
        }
    }

    static int place(int layer, int position) {
        return ((layer + 1) << POSITION_BITS) | position;
    }

    static int layer(int place) {
        return (place >>> POSITION_BITS) - 1;
    }

    static int position(int place) {
        return place & ((1 << POSITION_BITS) - 1);
    }

    int pages() {
        return places.length;
    }

    int get(int page) {
        return places[page];
    }

    void set(int page, int place) {
        places[page] = place;
    }

    List<Run> runs() {
        List<Run> runs = new ArrayList<>();
        int page = 0;
        while (page < places.length) {
            int first = page++;
            if (places[first] != NOWHERE) {
                while (page < places.length && places[page] == places[page - 1] + 1) {
                    page++;
                }
                runs.add(new Run(first, page - first, places[first]));
            }
        }
        return runs;
    }
}
