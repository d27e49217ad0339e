package dev.glovebox.isolation.qemu;

import static dev.glovebox.isolation.qemu.PageMap.PAGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MemoryImageTest {
    private static final int PAGES = 1300;

    @TempDir
    Path folder;

    private final byte[] memory = new byte[PAGES * PAGE];
    private final BitSet written = new BitSet();
    private final Random random = new Random(1);
    private final MemoryImage.Source source = new MemoryImage.Source() {
        @Override
        public BitSet written(int first, int count) {
            return written.get(first, first + count);
        }

        @Override
        public void read(int first, MemorySegment into) {
            into.copyFrom(MemorySegment.ofArray(memory).asSlice((long) first * PAGE, into.byteSize()));
        }
    };

    @Test
    void everyImageOfALongChainHoldsItsInstantInFewLayers() throws IOException {
        MemoryImage image = blank();
        for (int round = 0; round < 30; round++) {
            for (int run = 0; run < 5; run++) {
                write(random.nextInt(PAGES - 40), 1 + random.nextInt(40), random.nextInt(4) == 0);
            }

            image = image.next(source, folder);

            Path flat = folder.resolve("flat" + round);
            image.flatten(folder, flat);
            assertThat(Arrays.mismatch(Files.readAllBytes(flat), memory))
                    .as("round %d", round)
                    .isEqualTo(-1);
            assertThat(image.layers()).hasSizeLessThanOrEqualTo(MemoryImage.MAX_LAYERS);
            if (random.nextBoolean()) {
                // A restore maps the image afresh.
                written.clear();
            }
        }
    }

    @Test
    void onlyPagesThatChangedAndAreNotZeroAreStored() throws IOException {
        write(0, 1000, false);
        MemoryImage first = blank().next(source, folder);
        write(510, 3, false);
        write(20, 5, true);

        MemoryImage second = first.next(source, folder);

        assertThat(second.layers()).hasSize(2).startsWith(first.layers().getFirst());
        assertThat(folder.resolve(second.layers().getLast())).hasSize(3 * PAGE);
    }

    @Test
    void aLayerThatIsCutShortIsReportedAsDamage() throws IOException {
        write(0, 10, false);
        MemoryImage image = blank().next(source, folder);
        Files.write(folder.resolve(image.layers().getFirst()), new byte[PAGE]);

        assertThatThrownBy(() -> image.flatten(folder, folder.resolve("flat")))
                .isInstanceOfSatisfying(
                        GloveboxException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.SNAPSHOT_DAMAGED));
    }

    private void write(int first, int count, boolean zeroes) {
        byte[] bytes = new byte[count * PAGE];
        if (!zeroes) {
            random.nextBytes(bytes);
        }
        System.arraycopy(bytes, 0, memory, first * PAGE, bytes.length);
        written.set(first, first + count);
    }

    private MemoryImage blank() throws IOException {
        MemoryImage image = MemoryImage.blank(memory.length);
        Files.createFile(folder.resolve(image.map()));
        return image;
    }
}
