import java.util.Arrays;

/** The programs of benches/heap, which describes them. A request is `STEPS PROGRAM SIZE`. */
public final class Heap {
    static final class Random {
        long state;

        Random(long seed) {
            state = seed;
        }

        int below(int bound) {
            state = state * 6364136223846793005L + 1;
            return (int) (((state >>> 32) * bound) >>> 32);
        }
    }

    /** The gaps in one thread's progress. */
    static final class Gaps {
        static final int STEPS = 64;
        final long[] gaps;
        long last;

        Gaps(long steps) {
            gaps = new long[(int) (steps / STEPS)];
            last = System.nanoTime();
        }

        void after(long step) {
            if ((step + 1) % STEPS == 0) {
                long now = System.nanoTime();
                gaps[(int) (step / STEPS)] = now - last;
                last = now;
            }
        }

        static String report(long checksum, Gaps... threads) {
            long time = Arrays.stream(threads).mapToLong(it -> Arrays.stream(it.gaps).sum()).max().orElse(0);
            long[] all = Arrays.stream(threads).flatMapToLong(it -> Arrays.stream(it.gaps)).sorted().toArray();
            return time + " " + all[all.length - 1] + " " + all[(int) (all.length * 999L / 1000)] + " " + checksum;
        }
    }

    static final class Server implements Driver.Workload {
        static final int PAYLOAD = 72, ITEMS = 32, REPLACE_EVERY = 4;

        static final class Entry {
            byte[] payload;
            long key, version;
        }

        record Item(Item next, long value) {}

        final Entry[] table;
        final int threads;
        long seed;

        Server(int size, int threads) {
            this.threads = threads;
            table = new Entry[size];
            for (int key = 0; key < size; key++) {
                replace(key);
            }
        }

        void put(int key, Entry entry) {
            Entry old = table[key];
            entry.version = old == null ? 0 : old.version + 1;
            table[key] = entry;
        }

        void replace(int key) {
            Entry entry = new Entry();
            entry.payload = new byte[PAYLOAD];
            Arrays.fill(entry.payload, (byte) (key % 100));
            entry.key = key;
            if (threads > 1) {
                synchronized (table) {
                    put(key, entry);
                }
            } else {
                put(key, entry);
            }
        }

        long respond(int key) {
            Entry entry;
            if (threads > 1) {
                synchronized (table) {
                    entry = table[key];
                }
            } else {
                entry = table[key];
            }
            Item list = null;
            for (int at = 0; at < ITEMS; at++) {
                list = new Item(list, entry.payload[at]);
            }
            long sum = entry.key;
            for (Item item = list; item != null; item = item.next) {
                sum += item.value;
            }
            return sum;
        }

        long work(long seed, long steps, Gaps gaps) {
            Random random = new Random(seed);
            long sum = 0;
            for (long step = 0; step < steps; step++) {
                int key = random.below(table.length);
                sum += respond(key);
                if (step % REPLACE_EVERY == 0) {
                    replace(key);
                }
                gaps.after(step);
            }
            return sum;
        }

        public String run(long steps) throws InterruptedException {
            seed += threads;
            Gaps[] gaps = new Gaps[threads];
            long[] sums = new long[threads];
            Thread[] workers = new Thread[threads];
            for (int i = 0; i < threads; i++) {
                int me = i;
                workers[me] = Thread.ofPlatform().start(() -> {
                    gaps[me] = new Gaps(steps / threads);
                    sums[me] = work(seed + me, steps / threads, gaps[me]);
                });
            }
            for (Thread worker : workers) {
                worker.join();
            }
            long versions = Arrays.stream(table).mapToLong(entry -> entry.version).sum();
            return Gaps.report(Arrays.stream(sums).sum() + versions, gaps);
        }
    }

    static final class Window implements Driver.Workload {
        static final int MESSAGE = 1024;
        final byte[][] ring;
        long sent;

        Window(int size) {
            ring = new byte[size][];
            for (int i = 0; i < size; i++) {
                push();
            }
        }

        long push() {
            byte[] message = new byte[MESSAGE];
            Arrays.fill(message, (byte) (sent % 101));
            int at = (int) (sent++ % ring.length);
            byte[] oldest = ring[at];
            ring[at] = message;
            return oldest == null ? 0 : oldest[MESSAGE - 1];
        }

        public String run(long steps) {
            Gaps gaps = new Gaps(steps);
            long sum = 0;
            for (long step = 0; step < steps; step++) {
                sum += push();
                gaps.after(step);
            }
            return Gaps.report(sum, gaps);
        }
    }

    static final class Graph implements Driver.Workload {
        static final class Vertex {
            Vertex left, right;
            Label label;
            long id;
        }

        record Label(long step, long weight) {}

        final Vertex[] vertices;
        final Random random = new Random(1);

        Graph(int size) {
            vertices = new Vertex[size];
            for (int id = 0; id < size; id++) {
                vertices[id] = new Vertex();
                vertices[id].id = id;
            }
            for (int at = 0; at < 2 * size; at++) {
                rewire(at % size, 0);
            }
        }

        long rewire(int at, long step) {
            Vertex vertex = vertices[at];
            int target = random.below(vertices.length);
            long lostEdge = vertex.left == null ? 0 : vertex.left.id;
            long lostLabel = vertex.label == null ? 0 : vertex.label.step + vertex.label.weight;
            vertex.left = vertex.right;
            vertex.right = vertices[target];
            vertex.label = new Label(step, target);
            return lostEdge + lostLabel;
        }

        public String run(long steps) {
            Gaps gaps = new Gaps(steps);
            long sum = 0;
            for (long step = 0; step < steps; step++) {
                sum += rewire(random.below(vertices.length), step);
                gaps.after(step);
            }
            return Gaps.report(sum, gaps);
        }
    }

    public static void main(String[] unused) {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        Driver.serve((name, args) -> {
            int size = Integer.parseInt(args[0]);
            return switch (name) {
                case "server" -> new Server(size, 1);
                case "server_threads" -> new Server(size, 2);
                case "window" -> new Window(size);
                case "graph" -> new Graph(size);
                default -> throw new IllegalArgumentException(name);
            };
        });
    }
}
