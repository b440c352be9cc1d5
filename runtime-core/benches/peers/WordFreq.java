import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** The wordfreq example in Java. `count THREADS HASH FILE` checks the top twenty against HASH. */
public final class WordFreq {
    static final int PIECE = 64 << 10, BATCH_WORDS = 1 << 14, TOP = 20;

    static final class Entry {
        String word;
        int hash;
        long count;
        Entry next;
    }

    static final class Table {
        Entry[] buckets = new Entry[16];
        int size;

        static int bucket(int hash, Entry[] buckets) {
            return (hash ^ hash >> 16) & (buckets.length - 1);
        }

        static void link(Entry entry, Entry[] buckets) {
            int index = bucket(entry.hash, buckets);
            entry.next = buckets[index];
            buckets[index] = entry;
        }

        synchronized int add(String word, long count) {
            int hash = word.hashCode();
            for (Entry entry = buckets[bucket(hash, buckets)]; entry != null; entry = entry.next) {
                if (entry.hash == hash && entry.word.equals(word)) {
                    entry.count += count;
                    return size;
                }
            }
            if (size > buckets.length / 2) {
                Entry[] larger = new Entry[buckets.length * 2];
                entries().forEach(entry -> link(entry, larger));
                buckets = larger;
            }
            Entry entry = new Entry();
            entry.word = word;
            entry.hash = hash;
            entry.count = count;
            link(entry, buckets);
            return ++size;
        }

        synchronized List<Entry> entries() {
            List<Entry> all = new ArrayList<>(size);
            for (Entry entry : buckets) {
                for (; entry != null; entry = entry.next) {
                    all.add(entry);
                }
            }
            return all;
        }

        synchronized void merge(Table from) {
            from.entries().forEach(entry -> add(entry.word, entry.count));
        }
    }

    /** Unicode's White_Space, which `Character.isWhitespace` is not. */
    static boolean isSpace(char c) {
        if (c < 0x80) {
            return c <= ' ' && (c == ' ' || c >= 9 && c <= 13);
        }
        return c == 0x85 || Character.isSpaceChar(c);
    }

    final Table total = new Table();
    final AtomicLong bytesDone = new AtomicLong();
    final CharsetDecoder decoder = StandardCharsets.UTF_8.newDecoder();
    final ByteBuffer bytes = ByteBuffer.allocate(PIECE);
    final FileChannel file;
    String rest = "";
    int finished;

    WordFreq(FileChannel file) {
        this.file = file;
    }

    /** Fills `text` with the next piece, which ends between words. */
    boolean nextPiece(CharBuffer text) throws IOException {
        synchronized (file) {
            boolean last = file.read(bytes) < 0;
            text.clear().put(rest);
            Driver.check(!decoder.decode(bytes.flip(), text, false).isError(), "the encoding");
            bytesDone.addAndGet(bytes.position());
            bytes.compact();
            int end = text.position(), cut = end;
            while (!last && cut > 0 && !isSpace(text.get(cut - 1))) {
                cut--;
            }
            rest = new String(text.array(), cut, end - cut);
            text.position(cut);
            return end > 0 || !last;
        }
    }

    Table count(char[] text, int end, Table batch) {
        for (int at = 0; at < end; at++) {
            int start = at;
            while (at < end && !isSpace(text[at])) {
                at++;
            }
            if (at > start && batch.add(new String(text, start, at - start), 1) == BATCH_WORDS) {
                total.merge(batch);
                batch = new Table();
            }
        }
        return batch;
    }

    void work() {
        try {
            Table batch = new Table();
            for (CharBuffer text = CharBuffer.allocate(4 * PIECE); nextPiece(text); ) {
                batch = count(text.array(), text.position(), batch);
            }
            total.merge(batch);
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1);
        }
        synchronized (this) {
            finished++;
            notifyAll();
        }
    }

    synchronized String run(int threads) throws InterruptedException {
        for (int i = 0; i < threads; i++) {
            Thread.ofPlatform().start(this::work);
        }
        while (finished < threads) {
            wait(100);
        }
        Comparator<Entry> order = Comparator.<Entry>comparingLong(entry -> -entry.count).thenComparing(entry -> entry.word);
        var best = new java.util.PriorityQueue<>(order.reversed());
        for (Entry entry : total.entries()) {
            if (best.size() < TOP || order.compare(entry, best.peek()) < 0 && best.poll() != null) {
                best.add(entry);
            }
        }
        StringBuilder out = new StringBuilder();
        best.stream().sorted(order).forEach(entry -> out.append(entry.count + "\t" + entry.word + "\n"));
        return out.toString();
    }

    public static void main(String[] unused) {
        Driver.serve((name, args) -> iterations -> {
            Path path = Path.of(String.join(" ", List.of(args).subList(2, args.length)));
            long start = System.nanoTime();
            for (long i = 0; i < iterations; i++) {
                try (FileChannel file = FileChannel.open(path)) {
                    String table = new WordFreq(file).run(Integer.parseInt(args[0]));
                    Driver.check(table.hashCode() == Integer.parseInt(args[1]), "the table");
                }
            }
            return System.nanoTime() - start;
        });
    }
}
