import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.util.Utf8;

/**
 * The records of schemas/, in Confluent's wire format. It codes field by field with one reused
 * decoder and encoder, which is Avro's fastest way, and leaves strings as UTF-8.
 */
final class Wire {
  record SchemaIds(int tick, int policy, int inference, int signal, int reward, int placement) {}

  enum Kind { TOOL_CALL, EDIT, EDIT_CHECK, FOLLOW_UP, SUGGESTION, FEEDBACK, CLOSE, INFERENCE }

  enum CloseReason { CLOSE, WINDOW, MAX_AGE }

  enum Placement { COUNTED, LATE, ORPHANED }

  /** What every event begins with, which is all that its arrival needs. */
  record Head(
      Utf8 id, Utf8 conversation, long arrivedAt, long at, Utf8 episode, Kind kind, Utf8 policy) {}

  record Inference(
      Head head, Utf8 checkpoint, Utf8 user, Utf8 scope, int source, Utf8 group, Utf8 rollout,
      Utf8 arm, Map<Utf8, Utf8> attributes, Integer sequence, Double latencyMs, Utf8 reply,
      int completionLength, Utf8 untrainable) {}

  record Signal(
      Head head, Utf8 refersTo, boolean isPrivate, Utf8 outcome, Double value, Double weight) {}

  record Tick(long time, long earlyWaitMs) {}

  record Term(String measure, Utf8 name, double weight, double missing, Double scale, Double low) {}

  record Definition(
      Utf8 policy, long windowMs, long maxAgeMs, Utf8 version, double minimum, List<Term> terms) {}

  private static final int HEADER_BYTES = 5;
  private static final Kind[] KINDS = Kind.values();

  final SchemaIds ids;
  private final ByteArrayOutputStream written = new ByteArrayOutputStream();
  private final BinaryEncoder out = EncoderFactory.get().binaryEncoder(written, null);
  private BinaryDecoder in;

  Wire(SchemaIds ids) {
    this.ids = ids;
  }

  /** Begins to read a record, and gives its schema's id. */
  int open(byte[] bytes, int at, int length) {
    in = DecoderFactory.get().binaryDecoder(bytes, at + HEADER_BYTES, length - HEADER_BYTES, in);
    return ByteBuffer.wrap(bytes).getInt(at + 1);
  }

  Head head(int schemaId) throws IOException {
    Utf8 id = text(), conversation = text();
    long arrivedAt = in.readLong(), at = in.readLong();
    return schemaId == ids.inference
        ? new Head(id, conversation, arrivedAt, at, text(), Kind.INFERENCE, text())
        : new Head(id, conversation, arrivedAt, at, maybeText(), KINDS[in.readEnum()], null);
  }

  Inference inference(Head head) throws IOException {
    Utf8 checkpoint = text(), user = maybeText(), scope = maybeText();
    int source = in.readEnum();
    Utf8 group = maybeText(), rollout = maybeText(), arm = maybeText();
    var attributes = new LinkedHashMap<Utf8, Utf8>();
    for (long left = in.readMapStart(); left > 0; left = left > 1 ? left - 1 : in.mapNext()) {
      attributes.put(text(), text());
    }
    Integer sequence = maybeInt();
    Double latencyMs = maybeNumber();
    skipMaybeText(); // finish_reason
    Utf8 reply = maybeText();
    skipMaybeText(); // parent_id
    maybeInt(); // prefix_length
    maybeInt(); // checksum
    maybeInt(); // parent_checksum
    in.readLong(); // prompt_length
    return new Inference(
        head, checkpoint, user, scope, source, group, rollout, arm, attributes, sequence,
        latencyMs, reply, in.readInt(), maybeText());
  }

  Signal signal(Head head) throws IOException {
    Utf8 refersTo = maybeText();
    boolean isPrivate = in.readBoolean();
    skipMaybeText(); // name
    return new Signal(head, refersTo, isPrivate, maybeText(), maybeNumber(), maybeNumber());
  }

  Tick tick() throws IOException {
    return new Tick(in.readLong(), in.readLong());
  }

  Definition definition() throws IOException {
    Utf8 policy = text();
    long windowMs = in.readLong(), maxAgeMs = in.readLong();
    Utf8 version = text();
    double minimum = in.readDouble();
    in.readEnum(); // on_invalid_call
    var terms = new ArrayList<Term>();
    for (long left = in.readArrayStart(); left > 0; left = left > 1 ? left - 1 : in.arrayNext()) {
      Utf8 name = text();
      double weight = in.readDouble(), missing = in.readDouble();
      Double scale = maybeNumber();
      skipMaybeText(); // combine
      terms.add(new Term(name.toString(), name, weight, missing, scale, maybeNumber()));
      maybeNumber(); // high
    }
    return new Definition(policy, windowMs, maxAgeMs, version, minimum, terms);
  }

  byte[] placement(Head event, Placement outcome) throws IOException {
    begin(ids.placement);
    out.writeString(event.conversation);
    out.writeString(event.id);
    out.writeLong(event.arrivedAt);
    put(outcome == Placement.ORPHANED ? null : event.episode);
    out.writeEnum(outcome.ordinal());
    return end();
  }

  byte[] reward(Reward reward, long arrivedAt, long closedAt, CloseReason why) throws IOException {
    Inference first = reward.inferences.get(0);
    begin(ids.reward);
    out.writeString(first.head.conversation);
    out.writeString(first.head.episode);
    out.writeInt(0); // revision
    out.writeString(reward.definition.policy);
    out.writeString(first.checkpoint);
    put(reward.firstGiven(Inference::user));
    put(reward.firstGiven(Inference::scope));
    out.writeEnum(first.source);
    put(reward.firstGiven(Inference::group));
    put(reward.firstGiven(Inference::rollout));
    put(reward.firstGiven(Inference::arm));
    out.setItemCount(reward.attributes.size());
    for (var attribute : reward.attributes.entrySet()) {
      out.writeString(attribute.getKey());
      out.writeString(attribute.getValue());
    }
    out.writeMapEnd();
    out.writeLong(first.head.at);
    out.writeLong(arrivedAt);
    out.writeLong(closedAt);
    out.writeEnum(why.ordinal());
    out.writeDouble(reward.total);
    put(reward.terms);
    put(reward.measures);
    out.writeMapEnd(); // step_rewards
    out.writeString(reward.definition.version);
    put(reward.persistence);
    put(reward.editSize);
    put(reward.dissatisfied);
    out.writeInt(reward.edits);
    out.writeInt(reward.calls);
    out.writeInt(reward.invalidCalls);
    out.writeInt(reward.declinedCalls);
    out.writeBoolean(reward.endedOnInvalidCall);
    put(reward.latencyMs);
    out.writeLong(reward.completionLength);
    put(reward.inferences.get(reward.inferences.size() - 1).reply);
    put(reward.suggestion);
    put(reward.exclusion());
    out.setItemCount(reward.inferences.size());
    for (Inference inference : reward.inferences) out.writeString(inference.head.id);
    out.writeArrayEnd();
    return end();
  }

  private Utf8 text() throws IOException {
    return in.readString(null);
  }

  private Utf8 maybeText() throws IOException {
    return in.readIndex() == 0 ? null : text();
  }

  private void skipMaybeText() throws IOException {
    if (in.readIndex() != 0) in.skipString();
  }

  private Integer maybeInt() throws IOException {
    return in.readIndex() == 0 ? null : in.readInt();
  }

  private Double maybeNumber() throws IOException {
    return in.readIndex() == 0 ? null : in.readDouble();
  }

  private void begin(int schemaId) throws IOException {
    written.reset();
    out.writeFixed(ByteBuffer.allocate(HEADER_BYTES).putInt(1, schemaId).array());
  }

  private byte[] end() throws IOException {
    out.flush();
    return written.toByteArray();
  }

  private void put(Utf8 text) throws IOException {
    out.writeIndex(text == null ? 0 : 1);
    if (text != null) out.writeString(text);
  }

  private void put(Double number) throws IOException {
    out.writeIndex(number == null ? 0 : 1);
    if (number != null) out.writeDouble(number);
  }

  private void put(List<Reward.Named> numbers) throws IOException {
    out.setItemCount(numbers.size());
    for (var number : numbers) {
      out.writeString(number.name());
      out.writeDouble(number.value());
    }
    out.writeMapEnd();
  }
}
