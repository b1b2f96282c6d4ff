"""Makes three mistakes that a producer can make, to show how `dead_letters` reports each."""

from confluent_kafka import Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.serialization import MessageField, SerializationContext

from rewards import TIMEOUT_SECONDS, read_options, serializer_for


def main() -> None:
    options = read_options(__doc__)
    topic = f"{options.topic_prefix}usage"

    placed = Producer({"bootstrap.servers": options.brokers, "partitioner": "murmur2_random"})
    placed.produce(topic, b'{"type": "close"}', "garbage")
    placed.produce(topic, b"\0" + (999_999).to_bytes(4) + b"\0", "unknown-id")

    # The default partitioner is right about some keys by chance, so it is given several.
    misplaced = Producer({"bootstrap.servers": options.brokers})
    serialize = serializer_for(SchemaRegistryClient({"url": options.registry}), "close")
    context = SerializationContext(topic, MessageField.VALUE)
    for conversation in (f"misplaced-{number}" for number in range(12)):
        value = serialize({"id": "close-1", "conversation_id": conversation}, context)
        misplaced.produce(topic, value, conversation)
    if placed.flush(TIMEOUT_SECONDS) + misplaced.flush(TIMEOUT_SECONDS) > 0:
        raise TimeoutError(f"Kafka at {options.brokers} did not take every record")


if __name__ == "__main__":
    main()
