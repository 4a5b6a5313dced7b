"""The parts of scripts/benchmark.py, and the two peers that ilcseg is measured against."""
