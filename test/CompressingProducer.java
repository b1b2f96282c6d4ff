import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends 50 records in each codec with Kafka's own client. Arguments: the brokers and the topic. */
public class CompressingProducer {
  public static void main(String[] args) {
    for (String codec : new String[] {"gzip", "snappy", "lz4", "zstd"}) {
      Map<String, Object> config = Map.of(
          "bootstrap.servers", args[0],
          "compression.type", codec,
          "batch.size", 500_000,
          "linger.ms", 1000);
      try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
        for (int n = 0; n < 50; n++) {
          // Long enough that a batch spans several of a codec's blocks.
          String key = codec + "-\u00e9-" + n;
          producer.send(new ProducerRecord<>(args[1], key, key.repeat(1000)));
        }
      }
    }
  }
}
