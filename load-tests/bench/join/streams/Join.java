import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.PriorityQueue;
import org.apache.avro.util.Utf8;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * Folds one partition of observations into rewards, on the log's time. Every signal must name its
 * episode. Deadlines and definitions are indexed on the heap, and rebuilt from the stores.
 */
final class Join implements Processor<byte[], byte[], byte[], byte[]> {
  static final String EPISODES = "episodes", DEFINITIONS = "definitions", SEEN = "seen";
  static final String REWARDS = "rewards", PLACEMENTS = "placements";

  private record Deadline(long time, byte[] key) {}

  /** The latest tick is kept among the definitions, for the wait that it carries. */
  private static final long TICK = -1;

  private final Wire wire;
  private final long horizonMs;
  private final PriorityQueue<Deadline> deadlines =
      new PriorityQueue<>(Comparator.comparingLong(Deadline::time));
  private final Map<Long, Wire.Definition> byOffset = new HashMap<>();
  private final Map<Utf8, Long> current = new HashMap<>();
  private ProcessorContext<byte[], byte[]> context;
  private KeyValueStore<byte[], byte[]> episodes;
  private KeyValueStore<Long, byte[]> definitions;
  private Seen seen;
  private long now, earlyWaitMs, timestamp;

  Join(Wire.SchemaIds schemas, long horizonMs) {
    this.wire = new Wire(schemas);
    this.horizonMs = horizonMs;
  }

  @Override
  public void init(ProcessorContext<byte[], byte[]> context) {
    this.context = context;
    episodes = context.getStateStore(EPISODES);
    definitions = context.getStateStore(DEFINITIONS);
    seen = new Seen(context.getStateStore(SEEN), horizonMs);
    try (var stored = definitions.all(); var held = episodes.all()) {
      while (stored.hasNext()) {
        var next = stored.next();
        wire.open(next.value, 0, next.value.length);
        if (next.key == TICK) earlyWaitMs = wire.tick().earlyWaitMs();
        else index(next.key, wire.definition());
      }
      held.forEachRemaining(next -> schedule(next.key, new Episode(next.value)));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    byte[] bytes = record.value();
    timestamp = record.timestamp();
    try {
      int schemaId = wire.open(bytes, 0, bytes.length);
      if (schemaId == wire.ids.tick()) {
        var tick = wire.tick();
        if (tick.earlyWaitMs() != earlyWaitMs) definitions.put(TICK, bytes);
        earlyWaitMs = tick.earlyWaitMs();
        advance(tick.time());
        seen.sweep(now);
      } else if (schemaId == wire.ids.policy()) {
        define(wire.definition(), bytes);
      } else if (schemaId == wire.ids.inference() || schemaId == wire.ids.signal()) {
        admit(wire.head(schemaId), bytes);
      } else {
        throw new IOException("unknown schema id " + schemaId);
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private void define(Wire.Definition definition, byte[] bytes) {
    if (definition.equals(byOffset.get(current.get(definition.policy())))) return;
    long offset = context.recordMetadata().orElseThrow().offset();
    definitions.put(offset, bytes);
    index(offset, definition);
  }

  private void index(long offset, Wire.Definition definition) {
    byOffset.put(offset, definition);
    current.put(definition.policy(), offset);
  }

  private void admit(Wire.Head event, byte[] bytes) throws IOException {
    advance(event.arrivedAt());
    if (seen.add(event.conversation(), Seen.Of.EVENT, event.id(), now)) place(event, bytes);
  }

  private void place(Wire.Head event, byte[] bytes) throws IOException {
    byte[] key = keyOf(event.conversation(), event.episode());
    byte[] stored = episodes.get(key);
    Episode episode = stored == null ? null : new Episode(stored);
    boolean isInference = event.kind() == Wire.Kind.INFERENCE;
    if (episode == null && hasClosed(event)) {
      rememberClosed(event);
      report(event, Wire.Placement.LATE);
    } else if (episode != null && episode.isOpen()) {
      if (event.kind() == Wire.Kind.CLOSE) close(key, episode, now, Wire.CloseReason.CLOSE);
      else if (isInference) episodes.put(key, episode.withInference(bytes, now).bytes());
      else episodes.put(key, episode.with(bytes).bytes());
    } else if (isInference) {
      hold(key, Episode.opened(current.get(event.policy()), now).with(bytes));
      if (episode != null) release(episode, byOffset.get(current.get(event.policy())).windowMs());
    } else if (episode == null) {
      hold(key, Episode.unopened(now).with(bytes));
    } else {
      episodes.put(key, episode.with(bytes).bytes());
    }
  }

  /** Places early signals again, but for those that have waited `limitMs`. */
  private void release(Episode early, long limitMs) throws IOException {
    early.forEachEvent(
        (bytes, at, length) -> {
          var signal = wire.head(wire.open(bytes, at, length));
          if (now - signal.arrivedAt() >= limitMs) report(signal, Wire.Placement.ORPHANED);
          else place(signal, Arrays.copyOfRange(bytes, at, at + length));
        });
  }

  private void hold(byte[] key, Episode episode) {
    episodes.put(key, episode.bytes());
    schedule(key, episode);
  }

  private void schedule(byte[] key, Episode episode) {
    deadlines.add(new Deadline(deadlineOf(episode), key));
  }

  private long deadlineOf(Episode episode) {
    if (!episode.isOpen()) return episode.arrivedAt() + earlyWaitMs;
    return Math.min(quietAt(episode), episode.arrivedAt() + definitionOf(episode).maxAgeMs());
  }

  private long quietAt(Episode episode) {
    return episode.lastInferenceAt() + definitionOf(episode).windowMs();
  }

  private Wire.Definition definitionOf(Episode episode) {
    return byOffset.get(episode.definition());
  }

  private void advance(long time) throws IOException {
    now = Math.max(now, time);
    while (!deadlines.isEmpty() && deadlines.peek().time() <= now) {
      byte[] key = deadlines.poll().key();
      byte[] stored = episodes.get(key);
      if (stored == null) continue;
      var episode = new Episode(stored);
      long due = deadlineOf(episode);
      if (due > now) {
        schedule(key, episode);
      } else if (episode.isOpen()) {
        boolean isQuiet = due == quietAt(episode);
        close(key, episode, due, isQuiet ? Wire.CloseReason.WINDOW : Wire.CloseReason.MAX_AGE);
      } else {
        episodes.put(key, null);
        release(episode, earlyWaitMs);
      }
    }
  }

  private void close(byte[] key, Episode episode, long time, Wire.CloseReason why)
      throws IOException {
    episodes.put(key, null);
    var inferences = new ArrayList<Wire.Inference>();
    var signals = new ArrayList<Wire.Signal>();
    episode.forEachEvent(
        (bytes, at, length) -> {
          var head = wire.head(wire.open(bytes, at, length));
          if (head.kind() == Wire.Kind.INFERENCE) inferences.add(wire.inference(head));
          else signals.add(wire.signal(head));
        });
    var reward = new Reward(definitionOf(episode), inferences, signals);
    var first = inferences.get(0).head();
    rememberClosed(first);
    emit(REWARDS, first, wire.reward(reward, episode.arrivedAt(), time, why));
  }

  private void report(Wire.Head event, Wire.Placement outcome) throws IOException {
    emit(PLACEMENTS, event, wire.placement(event, outcome));
  }

  private void emit(String sink, Wire.Head event, byte[] value) {
    context.forward(new Record<>(event.conversation().getBytes(), value, timestamp), sink);
  }

  private boolean hasClosed(Wire.Head event) {
    return seen.has(event.conversation(), Seen.Of.CLOSED_EPISODE, event.episode(), now);
  }

  private void rememberClosed(Wire.Head event) {
    seen.add(event.conversation(), Seen.Of.CLOSED_EPISODE, event.episode(), now);
  }

  /** The id leads, so that a comparison of two keys ends early. */
  private static byte[] keyOf(Utf8 conversation, Utf8 id) {
    return ByteBuffer.allocate(id.getByteLength() + conversation.getByteLength() + Integer.BYTES)
        .put(id.getBytes())
        .put(conversation.getBytes())
        .putInt(id.getByteLength())
        .array();
  }
}
