"""What the Python tests share."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
