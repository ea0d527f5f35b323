"""librdkafka's mock cluster, which speaks Kafka's protocol on loopback, and a producer for it."""

from __future__ import annotations

import ctypes
from ctypes import c_char_p, c_int, c_int32, c_int64, c_size_t, c_ssize_t, c_void_p

LIBRARY = ctypes.CDLL("librdkafka.so.1")
COPY, OFFSET_COMMIT = 2, 8  # a flag of a message, and the number of a request
TOPIC, PARTITION, VALUE, KEY, FLAGS, TIMESTAMP, HEADER = 1, 3, 4, 5, 7, 8, 9


def call(name: str, *arguments: object, gives: type = c_int):
    function = getattr(LIBRARY, f"rd_kafka_{name}")
    function.restype = gives
    result = function(*arguments)
    return c_void_p(result) if gives is c_void_p else result


class Kafka:
    def __enter__(self) -> Kafka:
        conf, cause = call("conf_new", gives=c_void_p), ctypes.create_string_buffer(256)
        for name, value in ((b"test.mock.num.brokers", b"1"), (b"log_level", b"0"), (b"linger.ms", b"1")):
            assert call("conf_set", conf, name, value, cause, c_size_t(256)) == 0, cause.value
        self._producer = call("new", 0, conf, cause, c_size_t(256), gives=c_void_p)
        self._cluster = call("handle_mock_cluster", self._producer, gives=c_void_p)
        self.brokers = call("mock_cluster_bootstraps", self._cluster, gives=c_char_p).decode()
        return self

    def __exit__(self, *_: object) -> None:
        call("destroy", self._producer)

    def create_topic(self, topic: str, partitions: int) -> None:
        assert call("mock_topic_create", self._cluster, topic.encode(), partitions, 1) == 0

    def produce(self, topic: str, partition: int, values: list[str], key: str = "", time_ms: int = 0) -> None:
        """Each message has the header origin=test."""
        for value in (text.encode() for text in values):
            fields = [TOPIC, topic.encode(), PARTITION, c_int32(partition), FLAGS, COPY]
            fields += [VALUE, value, c_size_t(len(value)), KEY, key.encode(), c_size_t(len(key))]
            fields += [TIMESTAMP, c_int64(time_ms), HEADER, b"origin", b"test", c_ssize_t(4)]
            assert call("producev", self._producer, *fields, 0) == 0
        assert call("flush", self._producer, 20000) == 0

    def answer_commits(self, *codes: int) -> None:
        """The next commits of offsets get these of Kafka's error codes; 0 lets one pass."""
        call("mock_push_request_errors", self._cluster, OFFSET_COMMIT, c_size_t(len(codes)), *codes)
