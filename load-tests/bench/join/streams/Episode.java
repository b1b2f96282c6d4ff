import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * An episode as the store holds it: three numbers, then its events in the bytes that they came in,
 * so that adding one is a copy. Until its first inference it holds early signals alone.
 */
record Episode(byte[] bytes) {
  interface Visitor {
    void visit(byte[] bytes, int at, int length) throws IOException;
  }

  private static final int DEFINITION = 0, ARRIVED_AT = 8, LAST_INFERENCE_AT = 16, EVENTS = 24;
  private static final long UNOPENED = -1;

  static Episode unopened(long now) {
    return new Episode(ByteBuffer.allocate(EVENTS).putLong(UNOPENED).putLong(now).array());
  }

  static Episode opened(long definition, long now) {
    var head = ByteBuffer.allocate(EVENTS).putLong(definition).putLong(now).putLong(now);
    return new Episode(head.array());
  }

  boolean isOpen() {
    return definition() != UNOPENED;
  }

  /** The offset of the definition that it began under. */
  long definition() {
    return ByteBuffer.wrap(bytes).getLong(DEFINITION);
  }

  long arrivedAt() {
    return ByteBuffer.wrap(bytes).getLong(ARRIVED_AT);
  }

  long lastInferenceAt() {
    return ByteBuffer.wrap(bytes).getLong(LAST_INFERENCE_AT);
  }

  Episode with(byte[] event) {
    byte[] longer = Arrays.copyOf(bytes, bytes.length + Integer.BYTES + event.length);
    ByteBuffer.wrap(longer).position(bytes.length).putInt(event.length).put(event);
    return new Episode(longer);
  }

  Episode withInference(byte[] event, long now) {
    Episode longer = with(event);
    ByteBuffer.wrap(longer.bytes).putLong(LAST_INFERENCE_AT, now);
    return longer;
  }

  void forEachEvent(Visitor visitor) throws IOException {
    for (int at = EVENTS; at < bytes.length; ) {
      int length = ByteBuffer.wrap(bytes).getInt(at);
      visitor.visit(bytes, at + Integer.BYTES, length);
      at += Integer.BYTES + length;
    }
  }
}
