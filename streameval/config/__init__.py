"""The configuration: its pydantic models, and reading it from YAML."""

from streameval.config.daemon import Config, KafkaConfig
from streameval.config.loading import load_config, validate
from streameval.config.monitor import MonitorConfig

__all__ = ["Config", "KafkaConfig", "MonitorConfig", "load_config", "validate"]
