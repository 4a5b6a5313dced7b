"""Cores, memory and compiled code."""
