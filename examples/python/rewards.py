"""Reports three completions straight to Kafka, and prints the reward that each one earns."""

import argparse
import json
import time
import uuid
from collections.abc import Iterator
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient, record_subject_name_strategy
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

Record = dict[str, Any]

OUTCOMES = ("accepted", "rejected", "not_shown")
TIMEOUT_SECONDS = 120


def episode(conversation: str, outcome: str) -> list[tuple[str, Record]]:
    """One completion's events, each with its type. A field that has a default may be left out."""
    head = {"conversation_id": conversation, "episode_id": "turn-1"}
    inference = {
        "policy": "tab",
        "checkpoint": "base",
        "prompt_tokens": [17, 4, 256],
        "completion_tokens": [9, 31],
        "logprobs": [-0.25, -1.5],
    }
    return [
        ("inference", {**head, "id": "call-1", **inference}),
        ("suggestion", {**head, "id": "outcome-1", "outcome": outcome}),
        ("close", {**head, "id": "close-1"}),
    ]


def serializer_for(registry: SchemaRegistryClient, event_type: str) -> AvroSerializer:
    schema = registry.get_latest_version(f"onpolicy.{event_type}").schema
    settings = {
        "subject.name.strategy": record_subject_name_strategy,
        "auto.register.schemas": False,
    }
    serializer: AvroSerializer = AvroSerializer(registry, schema, conf=settings)
    return serializer


def send(
    brokers: str, topic: str, registry: SchemaRegistryClient, events: list[tuple[str, Record]]
) -> None:
    """Returns once Kafka has acknowledged every event."""
    producer = Producer(
        {
            "bootstrap.servers": brokers,
            # librdkafka's default would put a conversation elsewhere than the gateway does.
            "partitioner": "murmur2_random",
            # A retry must not overtake an earlier event of its conversation.
            "enable.idempotence": True,
        }
    )

    def check_delivery(error: KafkaError | None, _message: Message) -> None:
        if error is not None:
            raise KafkaException(error)

    serializers = {name: serializer_for(registry, name) for name in dict(events)}
    context = SerializationContext(topic, MessageField.VALUE)
    for event_type, event in events:
        value = serializers[event_type](event, context)
        producer.produce(topic, value, event["conversation_id"], on_delivery=check_delivery)
    if producer.flush(TIMEOUT_SECONDS) > 0:
        raise TimeoutError(f"Kafka at {brokers} did not take every event")


def rewards_of(
    brokers: str, topic: str, registry: SchemaRegistryClient, conversations: set[str]
) -> Iterator[Record]:
    """Yields the first reward of each conversation."""
    consumer = Consumer(
        {
            "bootstrap.servers": brokers,
            # A trainer would keep one group, and commit once a reward is safe with it.
            "group.id": f"onpolicy-example-{uuid.uuid4()}",
            "enable.auto.commit": False,
            "auto.offset.reset": "earliest",
            # Otherwise it would also see the rewards of a transaction that was aborted.
            "isolation.level": "read_committed",
        }
    )
    deserialize = AvroDeserializer(registry)
    context = SerializationContext(topic, MessageField.VALUE)
    waiting = set(conversations)
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        consumer.subscribe([topic])
        while waiting:
            if time.monotonic() > deadline:
                raise TimeoutError(f"no reward for {sorted(waiting)}: see the dead_letters view")
            if (message := consumer.poll(1)) is None:
                continue
            if (error := message.error()) is not None:
                raise KafkaException(error)
            reward = deserialize(message.value(), context)
            if isinstance(reward, dict) and reward["conversation_id"] in waiting:
                waiting.remove(reward["conversation_id"])
                yield reward
    finally:
        consumer.close()


def read_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--brokers", default="127.0.0.1:9092")
    parser.add_argument("--registry", default="http://127.0.0.1:4400/registry")
    parser.add_argument("--topic-prefix", default="onpolicy.")
    return parser.parse_args()


def main() -> None:
    options = read_options(__doc__)
    registry = SchemaRegistryClient({"url": options.registry})
    outcomes = {f"example-{uuid.uuid4()}": outcome for outcome in OUTCOMES}
    events = [event for pair in outcomes.items() for event in episode(*pair)]
    send(options.brokers, f"{options.topic_prefix}usage", registry, events)
    topic = f"{options.topic_prefix}rewards"
    for reward in rewards_of(options.brokers, topic, registry, set(outcomes)):
        shown = ("conversation_id", "suggestion_outcome", "reward")
        print(json.dumps({name: reward[name] for name in shown}))


if __name__ == "__main__":
    main()
