import java.util.List;
import java.util.Properties;
import java.util.UUID;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.processor.api.Processor;

/**
 * Kafka Streams, tuned by hand for this one event shape.
 *
 * <p>Fault tolerance: none. Offsets are committed every 30 s, but the counts are in plain arrays, which
 * spares it a repartition, a state store and a changelog.
 */
public final class StreamsPeer {
  public static void main(String[] arguments) throws Exception {
    Peer.run(arguments, StreamsPeer::start);
  }

  private static AutoCloseable start(Peer peer, Counts counts) {
    var builder = new StreamsBuilder();
    var topics = peer.joins() ? List.of(peer.topic(), peer.labelsTopic()) : List.of(peer.topic());
    Serde<Event> json = Serdes.serdeFrom(
        (topic, event) -> {
          throw new UnsupportedOperationException("events are only read");
        },
        (topic, value) -> Event.parse(value, peer.joins()));
    KStream<byte[], Event> events = builder.stream(topics, Consumed.with(Serdes.ByteArray(), json));
    if (!peer.joins()) {
      countPairs(events, counts);
    } else if (Boolean.getBoolean("shared.map")) {
      new StreamsJoin(counts).throughSharedMap(events);
    } else {
      new StreamsJoin(counts).throughRepartition(events);
    }
    var streams = new KafkaStreams(builder.build(), settings(peer));
    streams.setUncaughtExceptionHandler(error -> {
      Peer.die(error);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.start();
    return streams;
  }

  private static void countPairs(KStream<byte[], Event> events, Counts counts) {
    events.process(() -> (Processor<byte[], Event, Void, Void>) record -> {
      counts.cellsAt(Counts.stepOf(record.timestamp())).incrementAndGet(record.value().cell(counts));
      counts.events.increment();
    });
  }

  private static Properties settings(Peer peer) {
    var settings = new Properties();
    settings.put("bootstrap.servers", peer.brokers());
    // A new id for each pass, so that it starts at the first offset.
    settings.put("application.id", System.getProperty("application.prefix") + UUID.randomUUID());
    settings.put("num.stream.threads", 2);
    settings.put("max.task.idle.ms", -1); // the order across partitions does not matter
    settings.put("consumer.isolation.level", "read_committed");
    settings.put("consumer.fetch.max.wait.ms", 10);
    settings.put("consumer.receive.buffer.bytes", -1); // Linux sizes it
    settings.put("buffered.records.per.partition", 20_000); // or it keeps pausing partitions
    settings.put("poll.ms", 10);
    settings.put("producer.batch.size", 256 << 10);
    return settings;
  }
}
