from tests.support.daemon import Daemon, config_for, run_command, write_config
from tests.support.driver import pair
from tests.support.processes import free_port
from tests.support.serializers import avro_record, avro_writer

PASSWORD = "correct:horse"


def test_nothing_is_lost_while_the_registry_is_away_even_across_sigterm(broker, registry, tmp_path):
    topic = broker.create_topic(partitions=1)
    old = avro_writer(registry.url, avro_record(label="int", prediction="int"))(pair(1, 1))
    new = avro_writer(registry.url, avro_record(prediction="long", label="long"))(pair(0, 1))
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    config = config_for(broker, {"name": "fraud", "topic": topic, "format": "avro", "windows": ["1h"]})
    config["schema_registry"] = {"url": registry.url, "username": "me", "password_file": "password"}
    registry.login = f"me:{PASSWORD}"
    broker.produce(topic, [old])
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.scrape_after(1, "fraud")
        registry.login = "me:changed"
        broker.produce(topic, [new, old, new])
        daemon.wait_for_log("waiting", "HTTP 401", "schema_registry.username")
        assert daemon.status("/-/healthy") == 200
        assert daemon.stop() == 0
        assert "horse" not in daemon.log and "Basic" not in daemon.log

    registry.login, registry.status = f"me:{PASSWORD}", 503
    with Daemon.with_config(tmp_path, config) as daemon:
        daemon.wait_for_log("waiting", "HTTP 503")
        registry.status = None
        metrics = daemon.scrape_after(4, "fraud")
    assert (metrics.counts(), metrics.total("rejected_events_total")) == ((2, 2, 0, 0), 0)


def test_a_registry_that_cannot_be_reached_is_named(broker, tmp_path):
    topic, url = broker.create_topic(partitions=1), f"http://127.0.0.1:{free_port()}"
    broker.produce(topic, [b"\0\0\0\0\1\0"])
    config = config_for(broker, {"name": "fraud", "topic": topic, "format": "protobuf"})
    with Daemon.with_config(tmp_path, config | {"schema_registry": {"url": url}}) as daemon:
        daemon.wait_for_log(url, "cannot be reached")
        assert (daemon.status("/-/healthy"), daemon.status("/-/ready")) == (200, 503)


def test_a_password_in_the_url_is_refused_and_not_shown(broker, tmp_path):
    config = config_for(broker, {"name": "fraud", "topic": "events", "format": "avro"})
    config["schema_registry"] = {"url": "http://me:horse@127.0.0.1"}
    result = run_command(tmp_path, "run", "--config", write_config(tmp_path, config))
    assert result.returncode == 2 and "`username`" in result.stdout and "horse" not in result.stdout
