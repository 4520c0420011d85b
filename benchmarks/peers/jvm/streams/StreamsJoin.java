import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.ProcessorSupplier;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/**
 * The join by id, either side first, in two ways. Neither has fault tolerance: there is no changelog.
 * Both forget an id once it pairs, so unlike streameval they know no repeats, corrections or expiry.
 */
final class StreamsJoin {
  private final Counts counts;

  StreamsJoin(Counts counts) {
    this.counts = counts;
  }

  /** The way of Kafka Streams, which scales out: a repartition by id, then a store for each task. */
  void throughRepartition(KStream<byte[], Event> events) {
    // lruMap hashes its keys, where inMemoryKeyValueStore sorts them. At this size it evicts nothing.
    var map = Stores.lruMap("waiting", Integer.getInteger("ids.per.task"));
    var store = Stores.keyValueStoreBuilder(map, Serdes.String(), Serdes.Long()).withLoggingDisabled();
    events
        .process(Rekey::new)
        .repartition(Repartitioned.with(Serdes.String(), Serdes.Long()).withName("by-id"))
        .process(new ProcessorSupplier<String, Long, Void, Void>() {
          @Override
          public Processor<String, Long, Void, Void> get() {
            return new Match();
          }

          @Override
          public Set<StoreBuilder<?>> stores() {
            return Set.of(store);
          }
        });
  }

  /** A short cut that holds only in a single process: all tasks share one map. */
  void throughSharedMap(KStream<byte[], Event> events) {
    Map<String, Long> waiting = new ConcurrentHashMap<>();
    events.process(() -> (Processor<byte[], Event, Void, Void>) record -> {
      long side = side(record);
      Long other = waiting.putIfAbsent(record.value().id, side);
      if (other != null) {
        waiting.remove(record.value().id);
      }
      count(side, other);
    });
  }

  private long side(Record<byte[], Event> record) {
    Event event = record.value();
    return event.isLabel()
        ? Side.ofLabel(record.timestamp(), event.label)
        : Side.ofPrediction(record.timestamp(), event.cell(counts));
  }

  private void count(long side, Long other) {
    if (other != null) {
      counts.cellsAt(Side.step(side, other)).incrementAndGet(Side.cell(side, other));
    }
    counts.pending.add((Side.isLabel(side) ? 0 : 1) - (other == null ? 0 : 1));
    counts.events.increment();
  }

  private final class Rekey implements Processor<byte[], Event, String, Long> {
    private ProcessorContext<String, Long> context;

    @Override
    public void init(ProcessorContext<String, Long> context) {
      this.context = context;
    }

    @Override
    public void process(Record<byte[], Event> record) {
      context.forward(new Record<>(record.value().id, side(record), record.timestamp()));
    }
  }

  private final class Match implements Processor<String, Long, Void, Void> {
    private KeyValueStore<String, Long> waiting;

    @Override
    public void init(ProcessorContext<Void, Void> context) {
      waiting = context.getStateStore("waiting");
    }

    @Override
    public void process(Record<String, Long> record) {
      Long other = waiting.putIfAbsent(record.key(), record.value());
      if (other != null) {
        waiting.delete(record.key());
      }
      count(record.value(), other);
    }
  }
}
