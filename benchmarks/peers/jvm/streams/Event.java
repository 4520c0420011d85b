import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;

/** A prediction, a label or both, read with Jackson's streaming parser. Absent fields stay empty. */
final class Event {
  private static final JsonFactory JSON = new JsonFactory();

  String id;
  String model;
  String version;
  int label;
  int prediction;

  static Event parse(byte[] json, boolean needsId) {
    var event = new Event();
    try (JsonParser parser = JSON.createParser(json)) {
      parser.nextToken();
      for (String name; (name = parser.nextFieldName()) != null; ) {
        parser.nextToken();
        switch (name) {
          case "id" -> event.id = needsId ? parser.getText() : null;
          case "model" -> event.model = parser.getText();
          case "version" -> event.version = parser.getText();
          case "label" -> event.label = parser.getIntValue();
          case "prediction" -> event.prediction = parser.getIntValue();
          default -> parser.skipChildren();
        }
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    return event;
  }

  boolean isLabel() {
    return model == null;
  }

  int cell(Counts counts) {
    return counts.cell(model, version, label, prediction);
  }
}
