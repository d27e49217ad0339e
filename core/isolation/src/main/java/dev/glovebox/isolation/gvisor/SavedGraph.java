package dev.glovebox.isolation.gvisor;

import dev.glovebox.api.support.Errors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One graph of objects that gVisor has saved. It keeps where each object lies, and decodes one when it is asked for. */
final class SavedGraph {
    private static final int MOST_OBJECTS = 1 << 23;
    private static final int MOST_TYPES = 1 << 12;
    private static final int LONGEST_POINTER_CHAIN = 8;
    private static final long OBJECT_BYTES = Long.BYTES + Short.BYTES;

    private final WireReader reader;
    private final List<WireReader.Type> types = new ArrayList<>();
    private long[] positions = new long[16];
    private short[] structTypes = new short[16];

    /** Reads past the graph whose header was just read. */
    SavedGraph(WireReader reader, long header) {
        this.reader = reader;
        for (long left = header & Long.MAX_VALUE; left > 0; ) {
            long start = reader.position();
            switch (reader.read()) {
                case WireReader.Type type
                when types.size() < MOST_TYPES && type.fields().size() < 256 -> {
                    reader.heap()
                            .hold(reader.position()
                                    - start
                                    + WireReader.VALUE_BYTES * type.fields().size());
                    types.add(type);
                }
                case Long id
                when id < MOST_OBJECTS -> {
                    place(Math.toIntExact(id), reader.position(), reader.skip());
                    left--;
                }
                case Long _ ->
                    throw Errors.tooLarge(
                            "The snapshot has too many files to be read out. Remove some in the sandbox, and try again.");
                default -> throw new IllegalArgumentException("an object is unknown");
            }
        }
    }

    /** Whether a header begins a graph. Any other is a number of bytes in the file of pages. */
    static boolean begins(long header) {
        return header < 0;
    }

    Value root() {
        return object(1);
    }

    /** Every object that is a struct of this type. */
    Stream<Value> all(String type) {
        int number = types.stream().map(WireReader.Type::name).toList().indexOf(type) + 1;
        return IntStream.range(1, structTypes.length)
                .filter(id -> number > 0 && structTypes[id] == number)
                .mapToObj(id -> new Value(new WireReader.Pointer(id, List.of())));
    }

    private void place(int id, long position, long structType) {
        // Or else a few bytes could ask for the largest index, which only a large file waits its turn for.
        if (id > reader.size()) {
            throw new IllegalArgumentException("it numbers more objects than it has bytes");
        }
        if (id >= positions.length) {
            int old = positions.length;
            int length = 2 * Integer.highestOneBit(id);
            reader.heap().hold(OBJECT_BYTES * length);
            positions = Arrays.copyOf(positions, length);
            structTypes = Arrays.copyOf(structTypes, length);
            reader.heap().release(OBJECT_BYTES * old);
        }
        positions[id] = position;
        structTypes[id] = (short) structType;
    }

    private Value object(long id) {
        long position = positions[Math.toIntExact(id)];
        if (position == 0) {
            throw new IllegalArgumentException("object " + id + " is missing");
        }
        return new Value(reader.at(position).read());
    }

    /** A value in the graph. Pointers are followed, and a zero is also an empty string, list or struct. */
    final class Value {
        private final long id;
        private Object raw;

        private Value(Object raw) {
            this.raw = raw;
            id = raw instanceof WireReader.Pointer pointer ? pointer.object() : 0;
        }

        /** The number of the object that this points to. */
        long id() {
            return id;
        }

        /** Where the bytes lie of a field that is an unsigned number, in the struct that this points to. */
        List<Long> placesOfNumber(String name) {
            int index = definition((WireReader.Struct) target()).fields().indexOf(name);
            return index < 0 ? List.of() : reader.at(positions[(int) id]).placesOfNumber(index);
        }

        Value field(String name) {
            if (isZero()) {
                return this;
            }
            var struct = (WireReader.Struct) target();
            int index = definition(struct).fields().indexOf(name);
            if (index < 0) {
                throw new IllegalArgumentException("%s has no field %s".formatted(type(), name));
            }
            return new Value(struct.fields().get(index));
        }

        String type() {
            return target() instanceof WireReader.Struct struct && struct.type() > 0
                    ? definition(struct).name()
                    : "";
        }

        /** A number, also one in the struct that makes it atomic. */
        long number() {
            return (Long)
                    (target() instanceof WireReader.Struct ? field("value").target() : target());
        }

        String text() {
            return isZero() ? "" : (String) target();
        }

        /** The elements of an array or slice, or the keys and values of a map in turn. */
        List<Value> list() {
            List<?> elements = switch (target()) {
                case WireReader.Slice(long length, WireReader.Pointer array) ->
                    length == 0 ? List.of() : ((List<?>) new Value(array).target()).subList(0, Math.toIntExact(length));
                case Object other -> isZero() ? List.of() : (List<?>) other;
            };
            return elements.stream().map(Value::new).toList();
        }

        /** A map whose keys are strings. */
        NavigableMap<String, Value> pairs() {
            NavigableMap<String, Value> pairs = new TreeMap<>();
            for (Iterator<Value> parts = list().iterator(); parts.hasNext(); ) {
                pairs.put(parts.next().text(), parts.next());
            }
            return pairs;
        }

        private boolean isZero() {
            return target().equals(WireReader.ZERO);
        }

        private WireReader.Type definition(WireReader.Struct struct) {
            return types.get(Math.toIntExact(struct.type() - 1));
        }

        private Object target() {
            for (int hops = 0; raw instanceof WireReader.Pointer(long object, List<Object> steps); hops++) {
                if (hops > LONGEST_POINTER_CHAIN) {
                    throw new IllegalArgumentException("pointers go in a circle");
                }
                raw = object == 0 ? WireReader.ZERO : object(object).raw;
                for (Object step : steps.reversed()) {
                    if (raw instanceof WireReader.Struct struct) {
                        raw = struct.fields().get(definition(struct).fields().indexOf((String) step));
                    } else if (!raw.equals(WireReader.ZERO)) {
                        raw = ((List<?>) raw).get(Math.toIntExact((Long) step));
                    }
                }
            }
            return raw;
        }
    }
}
