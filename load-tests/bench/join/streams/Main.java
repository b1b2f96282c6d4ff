import java.util.Arrays;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/** The rewarder's join as a Kafka Streams job. It prints a line once it owns its partitions. */
public final class Main {
  /** Takes the brokers, the application id, the topics' prefix, the horizon and the schema ids. */
  public static void main(String[] args) {
    int[] ids = Arrays.stream(args, 4, 10).mapToInt(Integer::parseInt).toArray();
    var schemas = new Wire.SchemaIds(ids[0], ids[1], ids[2], ids[3], ids[4], ids[5]);
    var topology = topology(args[2], Long.parseLong(args[3]), schemas);
    var streams = new KafkaStreams(topology, settings(args[0], args[1]));
    streams.setStateListener(
        (state, former) -> {
          if (state == KafkaStreams.State.RUNNING) System.out.println("running");
          if (state == KafkaStreams.State.ERROR) System.exit(1);
        });
    streams.start();
  }

  private static Topology topology(String prefix, long horizonMs, Wire.SchemaIds schemas) {
    return new Topology()
        .addSource("observations", prefix + "observations")
        .addProcessor("join", () -> new Join(schemas, horizonMs), "observations")
        .addStateStore(store(Join.EPISODES, Serdes.ByteArray()), "join")
        .addStateStore(store(Join.SEEN, Serdes.ByteArray()), "join")
        .addStateStore(store(Join.DEFINITIONS, Serdes.Long()), "join")
        .addSink(Join.REWARDS, prefix + "rewards", "join")
        .addSink(Join.PLACEMENTS, prefix + "placements", "join");
  }

  /** In memory, which is cheaper here than RocksDB. The cache logs a key once for each commit. */
  private static <K> StoreBuilder<?> store(String name, Serde<K> keys) {
    var supplier = Stores.inMemoryKeyValueStore(name);
    return Stores.keyValueStoreBuilder(supplier, keys, Serdes.ByteArray()).withCachingEnabled();
  }

  /** Tuned for throughput: large fetches and batches, and a tenth of the default's commits. */
  private static Properties settings(String brokers, String applicationId) {
    var settings = new Properties();
    settings.putAll(
        Map.of(
            StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, brokers,
            StreamsConfig.APPLICATION_ID_CONFIG, applicationId,
            StreamsConfig.STATE_DIR_CONFIG, "state",
            StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2,
            StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, 1000,
            StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 128 << 20,
            StreamsConfig.BUFFERED_RECORDS_PER_PARTITION_CONFIG, 20_000,
            StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class,
            StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class));
    settings.putAll(
        Map.of(
            StreamsConfig.consumerPrefix("max.poll.records"), 10_000,
            StreamsConfig.consumerPrefix("max.partition.fetch.bytes"), 2 << 20,
            StreamsConfig.consumerPrefix("receive.buffer.bytes"), -1,
            // The rewarder does not check them either.
            StreamsConfig.consumerPrefix("check.crcs"), false,
            StreamsConfig.producerPrefix("batch.size"), 256 << 10,
            StreamsConfig.producerPrefix("buffer.memory"), 64 << 20,
            StreamsConfig.producerPrefix("send.buffer.bytes"), -1,
            StreamsConfig.producerPrefix("transaction.timeout.ms"), 60_000));
    return settings;
  }
}
