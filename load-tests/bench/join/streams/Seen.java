import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.PriorityQueue;
import org.apache.avro.util.Utf8;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * The ids that each conversation has had within the horizon. They share one value, oldest first,
 * so that the cache logs them once for each commit. Its cost grows with the conversation, but on
 * short ones it is much cheaper than a key for each id.
 */
final class Seen {
  enum Of { EVENT, CLOSED_EPISODE }

  private record Expiry(long time, byte[] conversation) {}

  /** An entry is when it expires, what it is of, the id's length and the id. */
  private static final int OF = 8, LENGTH = 9, ID = 13;
  private static final byte[] NONE = {};

  private final KeyValueStore<byte[], byte[]> store;
  private final long horizonMs;
  private final PriorityQueue<Expiry> expiries =
      new PriorityQueue<>(Comparator.comparingLong(Expiry::time));

  Seen(KeyValueStore<byte[], byte[]> store, long horizonMs) {
    this.store = store;
    this.horizonMs = horizonMs;
    try (var all = store.all()) {
      all.forEachRemaining(next -> expiries.add(new Expiry(0, next.key)));
    }
  }

  boolean has(Utf8 conversation, Of of, Utf8 id, long now) {
    return holds(entriesOf(conversation.getBytes()), of, id, now);
  }

  /** Remembers the id for one horizon from now, and says whether it was new. */
  boolean add(Utf8 conversation, Of of, Utf8 id, long now) {
    byte[] key = conversation.getBytes(), entries = entriesOf(key);
    if (entries == NONE) expiries.add(new Expiry(now + horizonMs, key));
    int live = firstLive(entries, now);
    var longer = ByteBuffer.allocate(entries.length - live + ID + id.getByteLength());
    longer.put(entries, live, entries.length - live).putLong(now + horizonMs);
    longer.put((byte) of.ordinal()).putInt(id.getByteLength()).put(id.getBytes());
    store.put(key, longer.array());
    return !holds(entries, of, id, now);
  }

  /** Deletes the conversations that have been silent for a horizon. */
  void sweep(long now) {
    while (!expiries.isEmpty() && expiries.peek().time <= now) {
      byte[] key = expiries.poll().conversation, entries = entriesOf(key);
      if (firstLive(entries, now) == entries.length) store.put(key, null);
      else expiries.add(new Expiry(now + horizonMs / 2, key));
    }
  }

  private byte[] entriesOf(byte[] conversation) {
    byte[] entries = store.get(conversation);
    return entries == null ? NONE : entries;
  }

  private static int firstLive(byte[] entries, long now) {
    var view = ByteBuffer.wrap(entries);
    int at = 0;
    while (at < entries.length && view.getLong(at) <= now) at += ID + view.getInt(at + LENGTH);
    return at;
  }

  private static boolean holds(byte[] entries, Of of, Utf8 id, long now) {
    var view = ByteBuffer.wrap(entries);
    for (int at = firstLive(entries, now), end; at < entries.length; at = end) {
      end = at + ID + view.getInt(at + LENGTH);
      boolean isSame = Arrays.equals(entries, at + ID, end, id.getBytes(), 0, id.getByteLength());
      if (isSame && entries[at + OF] == of.ordinal()) return true;
    }
    return false;
  }
}
