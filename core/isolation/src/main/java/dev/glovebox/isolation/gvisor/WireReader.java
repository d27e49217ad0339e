package dev.glovebox.isolation.gvisor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.HeapMeter;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Decodes the values in which gVisor saves its kernel (its package {@code pkg/state/wire}). A number is a Long, a
 * string has one char for each byte, an array is a List, and so is a map, with each key before its value. What is
 * malformed throws an unchecked exception.
 */
final class WireReader {
    /** Stands for any value that is all zeroes. */
    static final Long ZERO = 0L;

    /** The heap that a decoded value takes, with its place in a list and a map. */
    static final long VALUE_BYTES = 128;

    private static final ValueLayout.OfInt FRAME = ValueLayout.JAVA_INT_UNALIGNED.withOrder(ByteOrder.BIG_ENDIAN);
    private static final int DEEPEST = 64;
    private static final int MOST_VALUES = 1 << 20;

    /** A pointer: to an object, and from there through field names and array indexes, last first. */
    record Pointer(long object, List<Object> steps) {}

    record Slice(long length, Pointer array) {}

    record Struct(long type, List<?> fields) {}

    record Type(String name, List<String> fields) {}

    private record Fields(List<Object> values) {}

    private enum Kind {
        BOOL,
        INT,
        UINT,
        FLOAT32,
        FLOAT64,
        NIL,
        POINTER,
        STRING,
        SLICE,
        ARRAY,
        MAP,
        STRUCT,
        NO_FIELDS,
        FIELDS,
        INTERFACE,
        COMPLEX64,
        COMPLEX128,
        TYPE
    }

    private static final Kind[] KINDS = Kind.values();

    private final MemorySegment bytes;
    private final boolean framed;
    private final HeapMeter heap;
    private long position;
    private int kept;
    private boolean skipping;

    /** @param framed whether a length stands before each string, and before each byte of a number */
    WireReader(MemorySegment bytes, boolean framed, long position, HeapMeter heap) {
        this.heap = heap;
        this.bytes = bytes;
        this.framed = framed;
        this.position = position;
    }

    WireReader at(long other) {
        return new WireReader(bytes, framed, other, heap);
    }

    HeapMeter heap() {
        return heap;
    }

    /** Where the bytes lie of a field of the struct that is next. There are none unless it is an unsigned number. */
    List<Long> placesOfNumber(int field) {
        kind();
        number();
        kind();
        count();
        for (int i = 0; i < field; i++) {
            skip();
        }
        List<Long> places = new ArrayList<>();
        for (boolean more = kind() == Kind.UINT; more; more = bytes.get(JAVA_BYTE, places.getLast()) < 0) {
            places.add(take(1));
        }
        return places;
    }

    /** Passes over what gVisor wrote at once, and gives its position. */
    private long take(long length) {
        if (framed && bytes.get(FRAME, position) != length) {
            throw new IllegalArgumentException("a value does not fill its frame");
        }
        position += (framed ? FRAME.byteSize() : 0) + length;
        return position - length;
    }

    long position() {
        return position;
    }

    long size() {
        return bytes.byteSize();
    }

    boolean hasMore() {
        return position < bytes.byteSize();
    }

    Object read() {
        kept = 0;
        return value(kind(), 0);
    }

    /** Passes over a value of any size, and gives its type's number if it is a struct, or else 0. */
    long skip() {
        skipping = true;
        Object value = read();
        skipping = false;
        return value instanceof Struct struct ? struct.type() : 0;
    }

    long number() {
        long number = 0;
        for (int shift = 0; shift < Long.SIZE; shift += 7) {
            byte next = bytes.get(JAVA_BYTE, take(1));
            number |= (next & 0x7fL) << shift;
            if (next >= 0) {
                return number;
            }
        }
        throw new IllegalArgumentException("a number has no end");
    }

    private Object value(Kind kind, int depth) {
        if (depth > DEEPEST) {
            throw new IllegalArgumentException("values are nested too deeply");
        }
        return switch (kind) {
            case BOOL, UINT, FLOAT32, FLOAT64 -> number();
            case INT -> signed();
            case NIL -> ZERO;
            case POINTER -> pointer();
            case STRING -> text(number());
            case SLICE -> {
                long length = number();
                number();
                yield new Slice(length, pointer());
            }
            case ARRAY -> sequence(1, depth);
            case MAP -> sequence(2, depth);
            case STRUCT -> {
                long type = number();
                Object fields = value(kind(), depth + 1);
                yield new Struct(type, fields instanceof Fields(List<Object> values) ? values : List.of(fields));
            }
            case NO_FIELDS -> new Fields(List.of());
            case FIELDS -> {
                List<Object> values = new ArrayList<>();
                for (long left = count(); left > 0; left--) {
                    keep(values, value(kind(), depth + 1));
                }
                yield new Fields(values);
            }
            case INTERFACE -> {
                skipTypeSpec();
                yield value(kind(), depth + 1);
            }
            case COMPLEX64, COMPLEX128 -> List.of(number(), number());
            case TYPE -> {
                String name = text(number());
                List<String> fields = new ArrayList<>();
                for (long left = count(); left > 0; left--) {
                    keep(fields, text(number()));
                }
                yield new Type(name, fields);
            }
        };
    }

    /** Only the first element, or the first key and value, say what kind they are. */
    private List<Object> sequence(int width, int depth) {
        List<Object> values = new ArrayList<>();
        Kind[] kinds = new Kind[width];
        for (long i = 0, count = count(); i < count; i++) {
            long before = position;
            for (int column = 0; column < width; column++) {
                if (i == 0) {
                    kinds[column] = kind();
                }
                keep(values, value(kinds[column], depth + 1));
            }
            if (skipping && position == before) {
                break;
            }
        }
        return values;
    }

    private Pointer pointer() {
        long object = number();
        List<Object> steps = new ArrayList<>();
        long count = count();
        for (long i = 0; i < count; i++) {
            long step = signed();
            keep(steps, step >= 0 ? (Object) step : text(-step));
        }
        if (count > 0) {
            skipTypeSpec();
        }
        return new Pointer(object, steps);
    }

    /** A type is a number, a pointer, an array, a slice, a map or nil, in the order of their tags. */
    private void skipTypeSpec() {
        for (long open = 1; open > 0; ) {
            long tag = number();
            if (tag == 0 || tag == 2) {
                number();
            }
            open += tag == 4 ? 1 : tag == 0 || tag == 5 ? -1 : 0;
        }
    }

    private <T> void keep(List<T> list, T value) {
        if (!skipping) {
            weigh(1);
            list.add(value);
        }
    }

    private String text(long length) {
        MemorySegment text = bytes.asSlice(take(length), length);
        if (skipping) {
            return "";
        }
        weigh(length / 64);
        return new String(text.toArray(JAVA_BYTE), StandardCharsets.ISO_8859_1);
    }

    private void weigh(long values) {
        if (values > MOST_VALUES - kept) {
            throw Errors.tooLarge("A folder or file in the snapshot has too many parts to be compared.");
        }
        kept += (int) values;
        heap.borrow(kept * VALUE_BYTES);
    }

    private long count() {
        long count = number();
        if (count < 0) {
            throw new IllegalArgumentException("a count is out of range");
        }
        return count;
    }

    private long signed() {
        long number = number();
        return (number >>> 1) ^ -(number & 1);
    }

    private Kind kind() {
        return KINDS[Math.toIntExact(number())];
    }
}
